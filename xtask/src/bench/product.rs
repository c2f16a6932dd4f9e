//! The product alone, against fixed limits.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::dataset::{Dataset, SURICATA};
use super::questions;
use super::report::{Report, show};
use super::stdio::{IndexCost, milliseconds};
use crate::style::heading;

pub(super) const PEAK_MB: f64 = 500.0;
pub(super) const IDLE_MB: f64 = 50.0;

pub(super) struct Indexed {
    pub(super) alerts: IndexCost,
    pub(super) indicators: IndexCost,
    pub(super) disk_mb: f64,
}

/// First the alerts alone, then the rest, put in the folder while the server runs.
pub(super) fn index(dataset: &Dataset, report: &mut Report) -> Result<Indexed> {
    heading("Indexing");
    let mut server = dataset.serve("data")?;
    let alerts = server.index(dataset.counts.alerts)?;
    report.at_least(
        "alerts indexed",
        dataset.counts.alerts as f64 / alerts.seconds,
        10_000.0,
        "/s",
    );
    let mut details = |cost: &IndexCost, disk_mb| {
        show("  time", cost.seconds, "s");
        show("  processor time", cost.cpu_seconds, "s");
        report.under("  peak private memory", cost.peak_mb, PEAK_MB, "MB");
        show("  index on disk", disk_mb, "MB");
    };
    let of_alerts = dataset.megabytes("data-state/index");
    details(&alerts, of_alerts);
    let of_input = of_alerts / dataset.megabytes("data");

    let indicators = server.index(dataset.add_other_records()?)?;
    let disk_mb = dataset.megabytes("data-state/index");
    show("indicators indexed", dataset.indicators as f64 / indicators.seconds, "/s");
    details(&indicators, disk_mb - of_alerts);
    report.under("index of alerts, against the input", of_input, 0.6, "times");
    std::thread::sleep(Duration::from_secs(3));
    report.under(
        "private memory, idle after indexing",
        server.process().private_mb()?,
        IDLE_MB,
        "MB",
    );
    Ok(Indexed { alerts, indicators, disk_mb })
}

pub(super) fn run(dataset: &Dataset, report: &mut Report) -> Result<()> {
    heading("Calls over stdio");
    let mut server = dataset.serve("data")?;
    server.process().wait_until_idle()?;
    let ((), peak) = server.process().peak_memory_during(|| {
        for question in questions::all(&dataset.counts) {
            report.under(question.name, question.time(&mut server)?, question.target_ms, "ms");
        }
        Ok(())
    })?;
    report.under("peak private memory during these", peak, PEAK_MB, "MB");
    drop(server);

    heading("Following and restarting");
    report.under("an appended line is found, slowest of 27", follow(dataset)?, 2_000.0, "ms");
    let (start_ms, idle_mb) = dataset.restart()?;
    report.under("start to first answer", start_ms, 200.0, "ms");
    report.under("private memory, idle after that", idle_mb, IDLE_MB, "MB");

    heading("One JSON array beside JSON Lines");
    array(dataset, dataset.counts.suricata / 2, report)
}

fn follow(dataset: &Dataset) -> Result<f64> {
    let mut server = dataset.serve("data")?;
    let line = dataset.lines(SURICATA)?.next().context("no alerts")??;
    let mut log = File::options().append(true).open(dataset.path(SURICATA))?;
    let mut slowest = 0f64;
    for run in 0..27 {
        let marker = format!("appended-{run}-line");
        log.write_all(format!("{}\n", line.replace("eth1", &marker)).as_bytes())?;
        let began = Instant::now();
        while server.call("search_alerts", &json!({"query": marker}))?.get("total")
            != Some(&json!(1))
        {
            ensure!(began.elapsed().as_secs() < 60, "an appended line was never found");
            std::thread::sleep(Duration::from_millis(5));
        }
        slowest = slowest.max(milliseconds(began));
    }
    Ok(slowest)
}

fn array(dataset: &Dataset, alerts: u64, report: &mut Report) -> Result<()> {
    let (mut lines, mut array) =
        (dataset.create("lines/eve.json")?, dataset.create("array/eve.json")?);
    for (number, line) in (0..alerts).zip(dataset.lines(SURICATA)?) {
        let line = line?;
        writeln!(lines, "{line}")?;
        write!(array, "{}{line}", if number == 0 { '[' } else { ',' })?;
    }
    write!(array, "]")?;
    lines.flush().and(array.flush())?;
    let peak = |data| anyhow::Ok(dataset.serve(data)?.index(alerts)?.peak_mb);
    let (of_lines, of_array) = (peak("lines")?, peak("array")?);
    show(&format!("peak private memory, {alerts} lines"), of_lines, "MB");
    show("the same alerts as an array on one line", of_array, "MB");
    // Two runs on the same file differ by about this factor, as memory is only sampled.
    report.under("the array's memory against the lines'", of_array / of_lines, 1.15, "times");
    Ok(())
}

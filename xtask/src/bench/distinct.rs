//! Alerts whose hosts and titles all differ, so that each is a triage group of its own.

use std::io::Write;
use std::thread;

use anyhow::{Context, Result, ensure};
use mcp_check::wire::Target;
use serde_json::json;

use super::dataset::Dataset;
use super::report::{Report, show};
use super::usage::Process;
use crate::style::heading;

const FOLDER: &str = "distinct";
const CALLERS: usize = 4;
/// The store's budget for all calls, and what the process holds besides.
const BUDGET_MB: f64 = 400.0;

pub(super) fn run(dataset: &Dataset, report: &mut Report) -> Result<()> {
    let alerts = dataset.counts.alerts;
    heading(&format!("{alerts} alerts whose hosts and titles all differ"));
    write(dataset, alerts)?;
    let mut server = dataset.serve(FOLDER)?;
    server.index(alerts + ASSETS)?;
    drop(server);

    let mut server = dataset.serve(FOLDER)?;
    let process = server.process();
    let ((answer, ms), peak) =
        process.peak_memory_during(|| server.time("triage_alerts", &json!({})))?;
    // The last asset is the only critical one.
    let first = answer.pointer("/groups/0/host");
    let is_right =
        answer.get("total") == Some(&json!(alerts)) && first == Some(&json!(host(ASSETS)));
    ensure!(is_right, "triage: {answer}");
    report.under("triage of all-different alerts", ms, 1_000.0, "ms");
    show("  peak private memory", peak, "MB");
    let (answer, ms) = server.time("investigate_entity", &json!({"entity": host(alerts / 2)}))?;
    ensure!(answer.get("alert_total") == Some(&json!(1)), "investigate_entity: {answer}");
    report.under("investigate_entity: a host with one alert", ms, 10.0, "ms");
    drop(server);

    let server = dataset.serve_http_on(FOLDER)?;
    let target = Target::http(server.url());
    let triage = || {
        let reply = target.connect()?.call_tool("triage_alerts", json!({}))?;
        let total = reply.structured().and_then(|answer| answer.get("total"));
        ensure!(total == Some(&json!(alerts)), "triage: {}", reply.text());
        Ok(reply.elapsed.as_secs_f64() * 1e3)
    };
    let (slowest, peak) = Process(server.process_id()).peak_memory_during(|| {
        thread::scope(|scope| {
            let mut callers = [(); CALLERS].map(|()| scope.spawn(triage)).into_iter();
            callers.try_fold(0.0, |most, it| {
                Ok(it.join().ok().context("a caller panicked")??.max(most))
            })
        })
    })?;
    show("four such triages at once, the slowest", slowest, "ms");
    report.under("  peak private memory of the four", peak, BUDGET_MB, "MB");
    Ok(())
}

const ASSETS: u64 = 5_000;

fn host(number: u64) -> String {
    format!("host-{number}")
}

/// All are of one severity, so that none is ruled out by it.
fn write(dataset: &Dataset, alerts: u64) -> Result<()> {
    let mut log = dataset.create(&format!("{FOLDER}/alerts.jsonl"))?;
    for n in 0..alerts {
        let time = format!("2025-03-{:02}T{:02}:{:02}:00Z", 1 + n % 28, n % 24, n % 60);
        let (id, title) = (format!("A-{n}"), format!("Rule number {n} fired"));
        let alert = json!({"id": id, "timestamp": time, "severity": "HIGH", "title": title, "host": host(n)});
        writeln!(log, "{alert}")?;
    }
    let mut assets = dataset.create(&format!("{FOLDER}/assets.csv"))?;
    writeln!(assets, "hostname,owner,criticality")?;
    for n in 1..=ASSETS {
        writeln!(assets, "{},it,{}", host(n), if n == ASSETS { "CRITICAL" } else { "LOW" })?;
    }
    Ok(log.flush().and(assets.flush())?)
}

//! Ten times the alerts and five times the indicators: nothing may grow faster than the data.

use anyhow::Result;

use super::dataset::Dataset;
use super::product::{self, Indexed};
use super::questions;
use super::report::{Report, show};
use crate::style::heading;

const ALERTS_TIMES: u64 = 10;
const INDICATORS_TIMES: u64 = 5;
const CALLS_MB: f64 = 150.0;
/// Two runs of the same work differ by up to this factor.
pub(super) const NOISE: f64 = 1.25;

pub(super) fn run(small: &Dataset, before: &Indexed, report: &mut Report) -> Result<()> {
    let alerts = small.counts.alerts * ALERTS_TIMES;
    let large =
        Dataset::generate(&small.binary, alerts, small.indicators * INDICATORS_TIMES, false)?;
    let after = product::index(&large, report)?;

    heading("Growth: before, after, and the one against the other");
    let mut compare = |name: &str, before: f64, after: f64, unit: &str, times: f64| {
        show(name, before, unit);
        show("  on the larger data", after, unit);
        report.under(&format!("  growth, {name}"), after / before, times, "times");
    };
    let [as_alerts, as_indicators] = [ALERTS_TIMES, INDICATORS_TIMES].map(|it| it as f64 * NOISE);
    let (was, is) = (&before.alerts, &after.alerts);
    compare("indexing alerts", was.seconds, is.seconds, "s", as_alerts);
    compare("peak memory for alerts", was.peak_mb, is.peak_mb, "MB", NOISE);
    let (was, is) = (&before.indicators, &after.indicators);
    compare("indexing indicators", was.seconds, is.seconds, "s", as_indicators);
    compare("peak memory for indicators", was.peak_mb, is.peak_mb, "MB", NOISE);
    compare("index on disk", before.disk_mb, after.disk_mb, "MB", as_alerts);
    let (was, is) = (small.restart()?, large.restart()?);
    compare("start to first answer", was.0, is.0, "ms", as_alerts);

    let (was_calls, is_calls) = (time_all(small)?, time_all(&large)?);
    for ((name, was), (_, is)) in was_calls.0.into_iter().zip(is_calls.0) {
        let is_strict = name.starts_with("triage") || name.starts_with("count");
        compare(name, was, is, "ms", if is_strict { ALERTS_TIMES as f64 } else { as_alerts });
    }
    show("peak private memory during calls", was_calls.1, "MB");
    report.under("  during calls on the larger data", is_calls.1, CALLS_MB, "MB");
    show("private memory when idle", was.1, "MB");
    report.under("  when idle on the larger data", is.1, product::IDLE_MB, "MB");
    Ok(())
}

/// Each question's time, and the peak of private memory meanwhile.
fn time_all(dataset: &Dataset) -> Result<(Vec<(&'static str, f64)>, f64)> {
    let mut server = dataset.serve("data")?;
    server.process().wait_until_idle()?;
    server.process().peak_memory_during(|| {
        let questions = questions::all(&dataset.counts).into_iter();
        questions.map(|question| Ok((question.name, question.time(&mut server)?))).collect()
    })
}

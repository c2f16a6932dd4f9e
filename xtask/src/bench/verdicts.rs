//! Triage under many verdicts, beside the same without any.

use std::io::Write;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::dataset::Dataset;
use super::report::{Report, median, show};
use super::stdio::{StdioServer, milliseconds};
use crate::style::heading;

const LOG: &str = "data-state/verdicts/verdicts.jsonl";
const ROUNDS: usize = 31;

/// One alert in ten gets a verdict of its own. Every other verdict is `undecided`, so that triage
/// has nearly as many alerts as before.
pub(super) fn run(dataset: &Dataset, report: &mut Report) -> Result<()> {
    heading("Verdicts");
    let mut plain = dataset.serve("data")?;
    let count = write_log(dataset, &mut plain, dataset.counts.alerts / 10)?;
    show("verdicts", count as f64, "");
    show("  their log", dataset.megabytes("data-state/verdicts"), "MB");

    let began = Instant::now();
    let mut judged = dataset.serve_with("data", "[verdicts]")?;
    let answer = judged.call("triage_alerts", &json!({}))?;
    show("start to the first triage", milliseconds(began), "ms");
    let open = dataset.counts.alerts - count / 2;
    ensure!(answer.get("alert_total") == Some(&json!(open)), "expected {open} open: {answer}");
    ensure!(answer.to_string().contains("precedent"), "no group has a precedent: {answer}");

    for (name, arguments) in [("all", json!({})), ("Suricata", json!({"source": "eve.json"}))] {
        // In turns, so that a slow moment of the machine hits both.
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            before.push(plain.timed_call("triage_alerts", &arguments)?.1);
            after.push(judged.timed_call("triage_alerts", &arguments)?.1);
        }
        let (before, after) = (median(before), median(after));
        show(&format!("triage: {name}, without verdicts"), before, "ms");
        show("  with them", after, "ms");
        report.under(&format!("triage: {name}, slower by"), after / before, 1.2, "times");
    }
    show("private memory with them", judged.process().private_mb()?, "MB");
    show("  without", plain.process().private_mb()?, "MB");
    Ok(std::fs::remove_file(dataset.path(LOG))?)
}

/// Spreads about so many verdicts over the days, and gives their number.
fn write_log(dataset: &Dataset, server: &mut StdioServer, wanted: u64) -> Result<u64> {
    let days = server.call("count_alerts", &json!({"interval": "day", "limit": 50}))?;
    let days = days.get("buckets").and_then(Value::as_array).context("no buckets")?;
    let (mut log, mut count) = (dataset.create(LOG)?, 0);
    for (done, day) in (1..).zip(days.iter().rev()) {
        let mut arguments = json!({"since": day.get("key"), "order": "oldest", "limit": 50});
        let mut left = day.get("count").and_then(Value::as_u64).context("no count")?;
        left = left.min(wanted * done / days.len() as u64 - count);
        while left > 0 {
            let page = server.call("search_alerts", &arguments)?;
            let alerts = page.get("alerts").and_then(Value::as_array).context("no alerts")?;
            for alert in alerts.iter().take(usize::try_from(left)?) {
                writeln!(log, "{}", entry(alert, count).context("an alert has no derived id")?)?;
                (count, left) = (count + 1, left - 1);
            }
            let arguments = arguments.as_object_mut().context("no object")?;
            arguments.insert("cursor".into(), json!(page.get("next_cursor")));
        }
    }
    log.flush()?;
    Ok(count)
}

fn entry(alert: &Value, number: u64) -> Option<Value> {
    let id = alert.get("id")?.as_str()?;
    let sole_id = format!("key64:{}", id.rsplit_once(':')?.1);
    let verdict = ["undecided", "benign", "undecided", "true_positive"].get(number as usize % 4)?;
    let host = alert.get("host").filter(|host| !host.is_null());
    let target = json!({
        "kind": "alerts", "id": id, "sole_id": sole_id, "source": "generated", "title": alert.get("title"),
        "host": host, "src_ip": alert.get("src_ip").filter(|_| host.is_none()),
        "severity": alert.get("severity"), "was_closed": false, "whole_group": false, "count": 1,
    });
    let approval = json!({
        "verdict": verdict, "decided_by": "lead", "decided": "2025-04-01T00:00:00Z",
        "reason": format!("The nightly backup job reads every share at this hour; see change {number}."),
    });
    let approved = json!({
        "id": format!("act-{number:010x}"), "target": target, "requested_by": ["assistant"],
        "approval": approval, "members": [sole_id],
    });
    Some(json!({"v": 1, "entry": {"approved": approved}}))
}

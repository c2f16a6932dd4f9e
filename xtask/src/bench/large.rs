//! Answers about very large records, which must cost by what they show.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use bench_generator::random::domain;
use serde_json::json;
use tempfile::TempDir;

use super::report::Report;
use super::stdio::StdioServer;
use crate::project::target_dir;
use crate::style::heading;

const RECORDS: u64 = 50;
const RECORD_BYTES: usize = 3_600_000;
const TARGET_MS: f64 = 1_000.0;
/// The last word of each record.
const LAST: &str = "Zugzwang";

pub(super) fn run(binary: &Path, report: &mut Report) -> Result<()> {
    heading(&format!("{RECORDS} alerts of {} MB each", RECORD_BYTES as f64 / 1e6));
    fs::create_dir_all(target_dir())?;
    let folder = TempDir::with_prefix_in("bench-", target_dir())?;
    let data = folder.path().join("alerts.jsonl");
    write(&data)?;
    let mut command = Command::new(binary);
    command.arg("stdio").arg("--data").arg(data).arg("--state").arg(folder.path().join("state"));
    let mut server = StdioServer::start(&mut command)?;
    server.index(RECORDS)?;
    server.process().wait_until_idle()?;

    let calls = [
        ("search by host", "search_alerts", json!({"host": "big", "limit": RECORDS}), "/count"),
        (
            "search for the last word",
            "search_alerts",
            json!({"query": LAST, "limit": RECORDS}),
            "/count",
        ),
        (
            "search with a field",
            "search_alerts",
            json!({"host": "big", "fields": "description", "limit": RECORDS}),
            "/total",
        ),
        ("triage", "triage_alerts", json!({"limit": RECORDS}), "/total"),
        ("timeline", "build_timeline", json!({"host": "big", "limit": RECORDS}), "/alerts"),
    ];
    for (name, tool, arguments, pointer) in calls {
        let (answer, milliseconds) = server.time(tool, &arguments)?;
        ensure!(answer.pointer(pointer) == Some(&json!(RECORDS)), "{name}: {answer}");
        report.under(name, milliseconds, TARGET_MS, "ms");
    }
    Ok(())
}

fn write(path: &Path) -> Result<()> {
    let words = Vec::from_iter((0..5_000).map(|number| domain(number).replace('.', " ") + " "));
    let (mut out, mut rng) = (BufWriter::new(File::create(path)?), fastrand::Rng::with_seed(18));
    for number in 0..RECORDS {
        let mut text = String::new();
        while text.len() < RECORD_BYTES {
            text.extend(rng.choice(&words).map(String::as_str));
        }
        let alert = json!({
            "id": format!("BIG-{number}"),
            "timestamp": format!("2025-03-01T00:{number:02}:00Z"),
            "severity": "HIGH",
            "host": "big",
            "title": format!("Dump of {}", domain(number)),
            "description": text + LAST,
        });
        writeln!(out, "{alert}")?;
    }
    Ok(out.into_inner()?.sync_all()?)
}

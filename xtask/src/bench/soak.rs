//! Cheap and expensive calls at once over HTTP, while a log grows.

use std::fs::File;
use std::io::Write;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mcp_check::wire::{Client, Target};
use serde_json::{Value, json};

use super::dataset::{Dataset, SURICATA};
use super::questions;
use super::report::{Report, median, quantile, show};
use super::usage::Process;
use crate::style::heading;

const TICK: Duration = Duration::from_millis(100);
const LINES_A_TICK: usize = 20;
const MARKER: &str = "soak-interface";

type Call = (&'static str, Value);

pub(super) fn run(dataset: &Dataset, length: Duration, report: &mut Report) -> Result<()> {
    heading(&format!("Soak, {} minutes", length.as_secs() / 60));
    let server = dataset.serve_http()?;
    let (target, process) = (Target::http(server.url()), Process(server.process_id()));
    let lookups = questions::lookups(dataset.indicators, 20_000).into_iter();
    let cheap: Vec<Call> = lookups.map(|arguments| ("get_threat_intel", arguments)).collect();
    let mixed: Vec<Call> =
        questions::all(&dataset.counts).into_iter().map(|it| (it.tool, it.arguments)).collect();

    let end = Instant::now() + length;
    let (cheap_ms, mixed_ms, appended, memory) = thread::scope(|scope| {
        let callers = [(); 2].map(|()| scope.spawn(|| call(&target, &mixed, Duration::ZERO, end)));
        let lookup_caller = scope.spawn(|| call(&target, &cheap, Duration::from_millis(10), end));
        let writer = scope.spawn(|| append(dataset, end));
        let mut memory = Vec::new();
        while Instant::now() < end {
            memory.push(process.private_mb()?);
            thread::sleep(TICK);
        }
        let mixed_ms = callers.into_iter().map(joined).collect::<Result<Vec<_>>>()?.concat();
        anyhow::Ok((joined(lookup_caller)?, mixed_ms, joined(writer)?, memory))
    })?;

    thread::sleep(Duration::from_secs(2));
    let (answer, _) = answer(&mut target.connect()?, &("count_alerts", json!({"query": MARKER})))?;
    ensure!(answer.get("total") == Some(&json!(appended)), "{appended} were appended: {answer}");
    show("alerts appended, and all found", appended as f64, "");
    show("calls of every kind, none failed", mixed_ms.len() as f64, "");
    show("  99th percentile", quantile(mixed_ms, 0.99), "ms");
    show("lookups beside them, none failed", cheap_ms.len() as f64, "");
    show("  median", median(cheap_ms.clone()), "ms");
    report.under("  99th percentile of lookups", quantile(cheap_ms, 0.99), 50.0, "ms");

    // The first fifth is the warm-up.
    let fifths: Vec<_> =
        memory.chunks(memory.len().div_ceil(5)).map(|it| median(it.into())).collect();
    for (number, megabytes) in (1..).zip(&fifths) {
        show(&format!("private memory, median of fifth {number}"), *megabytes, "MB");
    }
    show("  peak", memory.into_iter().fold(0.0, f64::max), "MB");
    let growth = fifths.last().zip(fifths.get(1)).map_or(f64::NAN, |(last, second)| last / second);
    report.under("memory, last fifth against second", growth, 1.15, "times");
    Ok(())
}

fn joined<T>(thread: ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().ok().context("a thread of the soak panicked")?
}

fn answer(client: &mut Client, (tool, arguments): &Call) -> Result<(Value, Duration)> {
    let reply = client.call_tool(tool, arguments.clone())?;
    let is_complete = |answer: &&Value| answer.pointer("/coverage/complete") == Some(&json!(true));
    let answer = reply.structured().filter(is_complete).cloned();
    Ok((answer.with_context(|| format!("{tool}: {}", reply.text()))?, reply.elapsed))
}

/// Makes the calls in turn until the end, and gives the milliseconds of each.
fn call(target: &Target, calls: &[Call], pause: Duration, end: Instant) -> Result<Vec<f64>> {
    let mut client = target.connect()?;
    let time = |call| {
        thread::sleep(pause);
        Ok(answer(&mut client, call)?.1.as_secs_f64() * 1e3)
    };
    calls.iter().cycle().take_while(|_| Instant::now() < end).map(time).collect()
}

/// Appends the log's own lines again, marked, and gives their number.
fn append(dataset: &Dataset, end: Instant) -> Result<usize> {
    let mut lines = dataset.lines(SURICATA)?;
    let mut log = File::options().append(true).open(dataset.path(SURICATA))?;
    let mut appended = 0;
    while Instant::now() < end {
        for line in lines.by_ref().take(LINES_A_TICK) {
            let line = line?.replacen("\"in_iface\":\"", &format!("\"in_iface\":\"{MARKER}-"), 1);
            log.write_all(format!("{line}\n").as_bytes())?;
            appended += 1;
        }
        thread::sleep(TICK);
    }
    Ok(appended)
}

//! Calls over HTTP while a feed is polled, logs rotate and their records expire. The data soon
//! stops growing, so whatever still grows is a leak.

mod callers;
mod feed;
mod logs;
mod resources;

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mcp_check::wire::{Client, Target};
use serde_json::{Value, json};

use self::callers::{Behind, Call, Load};
use self::feed::Feed;
use self::logs::Log;
use self::resources::Sample;
use super::dataset::Dataset;
use super::questions;
use super::report::{Report, median, quantile, show};
use super::usage::Process;
use crate::project;
use crate::server::HttpServer;
use crate::style::{BAD, heading};

/// How long a change may take to show, on a machine that has other work.
const LAG: Duration = Duration::from_secs(8);
const SECOND: Duration = Duration::from_secs(1);
const BETWEEN_CHECKS: Duration = Duration::from_secs(5);
const FAULTS_SHOWN: u32 = 10;

/// When the soak ends: at its time, or as soon as one of its threads does.
struct Running {
    end: Instant,
    is_stopped: AtomicBool,
    faults: AtomicU32,
    behind: AtomicU32,
}

impl Running {
    fn goes_on(&self) -> bool {
        Instant::now() < self.end && !self.is_stopped.load(Ordering::Relaxed)
    }

    /// A wrong answer fails the soak only at its end, so that it does not cost the other figures.
    fn note<T>(&self, outcome: Result<T>) -> Option<T> {
        let tell = |error: &anyhow::Error| {
            if error.is::<Behind>() {
                self.behind.fetch_add(1, Ordering::Relaxed);
            } else if self.faults.fetch_add(1, Ordering::Relaxed) < FAULTS_SHOWN {
                anstream::println!("{BAD}WRONG{BAD:#} {error:#}");
            }
        };
        outcome.inspect_err(tell).ok()
    }

    fn repeat<T>(&self, pause: Duration, mut step: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
        let mut paused = || step().inspect(|_| thread::sleep(pause));
        let results = std::iter::from_fn(|| self.goes_on().then(&mut paused)).collect();
        self.is_stopped.store(true, Ordering::Relaxed);
        results
    }
}

pub(super) fn run(dataset: &Dataset, length: Duration, report: &mut Report) -> Result<()> {
    // The data has its full size within the first fifth, which is not judged.
    let retention = (length / 10).max(LAG * 5 / 2);
    let (minutes, seconds) = (length.as_secs() / 60, retention.as_secs());
    heading(&format!("Soak, {minutes} minutes, with a retention of {seconds} s"));
    let (feed, logs) = (Feed::start()?, Log::both(dataset, retention)?);
    let server = start(dataset, &feed, &logs)?;
    let (target, process) = (Target::http(server.url()), Process(server.process_id()));
    let mut checker = target.connect()?;
    let lasting = lasting_records(&mut checker)?;
    let index = dataset.path("soak-state/index").canonicalize()?;
    let at_first = Sample::of(process, &index)?;
    let mut check = || {
        logs.iter().try_for_each(|log| log.check(&mut checker))?;
        feed.check(&mut checker)?;
        let now = lasting_records(&mut checker)?;
        ensure!(now == lasting, "the files without a retention had {lasting:?}, and have {now:?}");
        Ok(())
    };

    let lookups = questions::lookups(dataset.indicators, 20_000).into_iter();
    let cheap: Vec<Call> = lookups.map(|arguments| ("get_threat_intel", arguments)).collect();
    let mixed = callers::mixed(&dataset.counts);
    let load = Load::from_now(process)?;
    let running = Running {
        end: Instant::now() + length,
        is_stopped: false.into(),
        faults: 0.into(),
        behind: 0.into(),
    };
    let (cheap_ms, mixed_ms, checks, samples) = thread::scope(|scope| {
        let call = |calls: &[Call], load| callers::call(&target, calls, load, &running);
        let (cheap, mixed, load) = (&cheap, &mixed, &load);
        let mixed = [(); 2].map(|()| scope.spawn(move || call(mixed, Some(load))));
        let cheap = scope.spawn(move || call(cheap, None));
        let writers = logs.each_ref().map(|log| scope.spawn(|| log.write(dataset, &running)));
        let checks = scope.spawn(|| running.repeat(BETWEEN_CHECKS, || Ok(running.note(check()))));
        let samples = running.repeat(SECOND / 2, || Sample::of(process, &index));
        writers.into_iter().try_for_each(joined)?;
        let mixed_ms = mixed.into_iter().map(joined).collect::<Result<Vec<_>>>()?.concat();
        anyhow::Ok((
            joined(cheap)?,
            mixed_ms,
            joined(checks)?.into_iter().flatten().count(),
            samples?,
        ))
    })?;
    let cores = load.cores()?;
    // This one covers the last lines too.
    thread::sleep(LAG);
    let checks = checks + running.note(check()).iter().count();
    let behind = f64::from(running.behind.into_inner());
    let behind = 100.0 * behind / (behind + (cheap_ms.len() + mixed_ms.len() + checks) as f64);

    logs.iter().for_each(|log| log.show(report));
    show("polls of the feed, each with changes", feed.polls() as f64, "");
    show("checks that all is kept or gone as it should be", checks as f64, "");
    show("calls of every kind", mixed_ms.len() as f64, "");
    show("  99th percentile", quantile(mixed_ms, 0.99), "ms");
    show("lookups beside them", cheap_ms.len() as f64, "");
    show("  median", median(cheap_ms.clone()), "ms");
    report.under("  99th percentile of lookups", quantile(cheap_ms, 0.99), 50.0, "ms");
    report.under("calls and checks that failed", running.faults.into_inner().into(), 1.0, "");
    report.under("those that found the index behind", behind, 1.0, "%");
    show("processor time of the server and the soak", cores, "cores");
    resources::judge(&at_first, &samples, report);
    Ok(())
}

/// The server, with all that is there at first polled and indexed.
fn start(dataset: &Dataset, feed: &Feed, logs: &[Log]) -> Result<HttpServer> {
    let sources = String::from_iter(logs.iter().map(Log::source).chain([feed.source()]));
    fs::write(dataset.path("soak.toml"), format!("[http]\ncalls_per_second = 0\n{sources}"))?;
    let flags = [("--data", "data"), ("--state", "soak-state"), ("--config", "soak.toml")];
    let flags = flags.map(|(flag, name)| [flag.into(), dataset.path(name)]).concat();
    for command in ["sync", "index"] {
        project::output(Command::new(&dataset.binary).arg(command).args(&flags))?;
    }
    HttpServer::start(&dataset.binary, &flags)
}

/// The name and the number of records of each of the dataset's own files.
fn lasting_records(client: &mut Client) -> Result<Vec<(String, u64)>> {
    let (answer, _) = callers::answer(client, &("list_sources", json!({})))?;
    let rows = answer.get("sources").and_then(Value::as_array).into_iter().flatten();
    let row = |row: &Value| {
        let name = row.get("name")?.as_str().filter(|name| !name.starts_with("live-"))?;
        Some((name.to_owned(), row.get("records")?.as_u64()?))
    };
    let files = Vec::from_iter(rows.filter_map(row));
    ensure!(!files.is_empty(), "no file is served: {answer}");
    Ok(files)
}

fn joined<T>(thread: ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().ok().context("a thread of the soak panicked")?
}

//! Events: indexing and calls against fixed limits, their growth, and DuckDB and ClickHouse beside.

mod answers;
mod calls;
mod data;
mod indexing;
mod peers;
mod questions;

use std::path::Path;

use anyhow::{Result, ensure};
use clap::value_parser;

use self::calls::Timed;
pub(super) use self::data::{DAYS, Data};
use self::peers::Peer;
use self::questions::{Against, Question};
use super::growth::NOISE;
use super::product::PEAK_MB;
use super::report::{Report, show};
use crate::style::heading;

const CALL_MS: f64 = 2_000.0;

#[derive(clap::Args)]
pub(super) struct EventArgs {
    /// How many events to generate, a multiple of ten. The targets are set for the default
    #[arg(long, default_value_t = 10_000_000, value_parser = value_parser!(u64).range(20_000..))]
    events: u64,
    /// Measure events without DuckDB and ClickHouse
    #[arg(long)]
    no_peers: bool,
    /// Use the index of events that an earlier run kept, and do not measure indexing
    #[arg(long, requires = "keep")]
    reuse_index: bool,
}

impl EventArgs {
    pub(super) fn generate(&self, keep: bool) -> Result<Data> {
        ensure!(self.events.is_multiple_of(DAYS), "--events must be a multiple of {DAYS}");
        Data::generate(self.events, keep)
    }
}

pub(super) fn run(binary: &Path, data: &Data, args: &EventArgs, report: &mut Report) -> Result<()> {
    // The peers come first, so that their files do not push our index out of the system's cache.
    let peers = if args.no_peers {
        Vec::new()
    } else {
        peers::ask(data, &questions::all(data, DAYS, &[]))?
    };
    indexing::real_events(binary, data, report)?;
    let small = indexing::index(binary, data, 1, args.reuse_index, report)?;
    let large = indexing::index(binary, data, DAYS, args.reuse_index, report)?;
    if let Some((small, large)) = small.zip(large) {
        let limit = DAYS as f64 * NOISE;
        report.under("  growth of the time", large.seconds / small.seconds, limit, "times");
    }

    heading(&format!("Calls on {} events", data.events));
    if args.no_peers {
        println!("Without the peers, answers are checked only against what the generator knows.");
    }
    let before = calls::time_all(binary, data, 1, &[])?;
    let after = calls::time_all(binary, data, DAYS, &peers)?;
    for ((_, before), (question, after)) in before.into_iter().zip(after) {
        match before.and_then(|before| Ok((before, after?))) {
            Ok((before, after)) => judge(&question, &before, &after, &peers, report),
            Err(error) => report.wrong(question.name, &error),
        }
    }
    Ok(())
}

fn judge(question: &Question, before: &Timed, after: &Timed, peers: &[Peer], report: &mut Report) {
    let name = question.name;
    report.under(name, after.ms, CALL_MS, "ms");
    if after.was_refused {
        println!("  refused as too large");
    }
    report.about(name, |report| {
        report.under("  slowest call", after.slowest_ms, CALL_MS, "ms");
        report.under("  peak private memory", after.peak_mb, PEAK_MB, "MB");
        report.under("  growth from a tenth", after.ms / before.ms, DAYS as f64 * NOISE, "times");
        let Against::Peers(target) = question.against else { return };
        let times =
            peers.iter().filter_map(|peer| Some((peer.name, peer.questions.get(name)?.ms?)));
        let times = Vec::from_iter(times);
        times.iter().for_each(|(peer, ms)| show(&format!("  {peer}"), *ms, "ms"));
        let Some(better) = times.iter().map(|(_, ms)| *ms).reduce(f64::min) else { return };
        let (label, lead) = ("  faster than the better", better / after.ms);
        match target {
            Some(target) => report.at_least(label, lead, target, "times"),
            None => show(label, lead, "times"),
        }
    });
}

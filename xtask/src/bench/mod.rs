//! Measures the release binary through MCP on generated data, beside its peers, and fails if a
//! target is missed or an answer is wrong.

mod alerts;
mod cluster;
mod console;
mod dataset;
mod distinct;
mod engines;
mod events;
mod failover;
mod growth;
mod investigation;
mod large;
mod lookups;
mod outcomes;
mod polling;
mod product;
mod questions;
mod records;
mod report;
mod soak;
mod stdio;
mod usage;
mod verdicts;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::{ValueEnum, value_parser};

use self::dataset::Dataset;
use self::report::Report;
use crate::project;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Indexing, every tool, following a log and restarting, against fixed limits
    Product,
    /// Intel lookups over HTTP and stdio, and the start, beside FastMCP and an idle rmcp server
    Lookups,
    /// Indexing and search beside SQLite FTS5 and DuckDB
    Engines,
    /// Triage of alerts whose hosts and titles all differ, alone and four at once
    Distinct,
    /// Mixed calls over HTTP while a feed is polled, logs rotate and records expire
    Soak,
    /// The same work on ten times the data
    Growth,
    /// Alerts in OpenSearch as Wazuh keeps them, in daily indexes, against fixed limits
    Cluster,
    /// The alerts in two OpenSearch nodes, of which one is killed during the calls
    Failover,
    /// Indexing events and asking about them, against fixed limits and beside DuckDB and ClickHouse
    Events,
    /// Related alerts, timelines and the hunt for intel, on the alerts and the events together
    Investigation,
    /// A first poll of a feed and of a TAXII server, beside reading the same records from a file
    Polling,
    /// Triage with a verdict on one alert in ten, beside triage without any
    Verdicts,
    /// The console's pages over a long audit trail and many sources
    Console,
    /// Searches, triage and a timeline of 50 alerts of 3.6 MB each
    Large,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The parts to run
    #[arg(long, value_delimiter = ',', default_value = "product,lookups,engines,distinct")]
    parts: Vec<Part>,
    /// How many alerts to generate. The targets are set for the default
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(20_000..))]
    alerts: u64,
    /// How many indicators to generate
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1_000..))]
    indicators: u64,
    /// How many records each polled service has
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1_000..))]
    polled: u64,
    /// How many calls the console's audit trail holds
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(5_000..))]
    calls: u64,
    #[command(flatten)]
    events: events::EventArgs,
    /// How long the soak lasts
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u64).range(1..=1_440))]
    soak_minutes: u64,
    /// Run the parts so many times, and end with the range of each figure that has a target
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u64).range(1..=100))]
    runs: u64,
    /// Measure this binary instead of building one
    #[arg(long)]
    binary: Option<PathBuf>,
    /// Leave the data and the index under target/ afterwards. The part `events` also reuses what it
    /// left there: the data, and the peers' databases, answers and times
    #[arg(long)]
    keep: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let binary = args.binary.clone().map_or_else(|| project::build_optimised("soc-mcp"), Ok)?;
    let mut report = Report::default();
    for _ in 0..args.runs {
        run_once(&args, &binary, &mut report)?;
    }
    if args.runs > 1 {
        report.show_ranges();
    }
    report.verdict()
}

fn run_once(args: &Args, binary: &Path, report: &mut Report) -> Result<()> {
    let runs = |part| args.parts.contains(&part);
    if runs(Part::Polling) {
        polling::run(binary, args.polled, report)?;
    }
    if runs(Part::Console) {
        console::run(binary, args.calls, report)?;
    }
    if runs(Part::Large) {
        large::run(binary, report)?;
    }
    let needs_events = runs(Part::Events) || runs(Part::Investigation);
    let events = needs_events.then(|| args.events.generate(args.keep)).transpose()?;
    if let Some(data) = events.as_ref().filter(|_| runs(Part::Events)) {
        events::run(binary, data, &args.events, report)?;
    }
    if runs(Part::Cluster) {
        cluster::run(binary, args.alerts, report)?;
    }
    let has_own_data = |part: &Part| {
        matches!(part, Part::Cluster | Part::Console | Part::Events | Part::Large | Part::Polling)
    };
    if args.parts.iter().all(has_own_data) {
        return Ok(());
    }
    let dataset = Dataset::generate(binary, args.alerts, args.indicators, args.keep)?;
    if runs(Part::Failover) {
        failover::run(&dataset)?;
    }
    if args.parts.iter().all(|part| has_own_data(part) || *part == Part::Failover) {
        return Ok(());
    }
    let indexed = product::index(&dataset, report)?;
    // These come first, as the others append to the log.
    if let Some(events) = events.as_ref().filter(|_| runs(Part::Investigation)) {
        investigation::run(&dataset, events, report)?;
    }
    if runs(Part::Verdicts) {
        verdicts::run(&dataset, report)?;
    }
    if runs(Part::Engines) {
        engines::run(&dataset, &indexed.alerts, report)?;
    }
    if runs(Part::Lookups) {
        lookups::run(&dataset, report)?;
    }
    if runs(Part::Distinct) {
        distinct::run(&dataset, report)?;
    }
    if runs(Part::Growth) {
        growth::run(&dataset, &indexed, report)?;
    }
    if runs(Part::Product) {
        product::run(&dataset, report)?;
    }
    if runs(Part::Soak) {
        soak::run(&dataset, Duration::from_mins(args.soak_minutes), report)?;
    }
    Ok(())
}

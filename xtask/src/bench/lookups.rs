//! Intel lookups beside a FastMCP server with the same tool, and an rmcp server that does nothing.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::dataset::{Dataset, FEED};
use super::questions;
use super::report::{Report, median, show};
use super::stdio::{StdioServer, milliseconds, tool_call};
use super::usage::Process;
use crate::server::HttpServer;
use crate::style::heading;
use crate::{install, project};

const TOOL: &str = "get_threat_intel";
/// The servers are measured in turn, and each one's median over the rounds counts.
const ROUNDS: usize = 3;

pub(super) fn run(dataset: &Dataset, report: &mut Report) -> Result<()> {
    let calls = questions::lookups(dataset.indicators, 20_000);
    over_stdio(dataset, calls.get(..3_000).unwrap_or_default(), report)?;
    start(dataset, report)?;
    over_http(dataset, &calls, report)
}

fn fastmcp(transport: &str, feed: &Path) -> Result<Command> {
    let mut command = Command::new(install::python()?);
    command.arg(project::root().join("xtask/peers/fastmcp_server.py")).arg(transport).arg(feed);
    command.env("FASTMCP_CHECK_FOR_UPDATES", "off");
    Ok(command)
}

fn over_stdio(dataset: &Dataset, calls: &[Value], report: &mut Report) -> Result<()> {
    heading(&format!("One lookup over stdio, median of {}", calls.len()));
    let mut product = dataset.serve("data")?;
    product.process().wait_until_idle()?;
    let (ours, our_ms) = product.time_each(TOOL, calls)?;
    let mut peer = StdioServer::start(&mut fastmcp("stdio", &dataset.path(FEED))?)?;
    let (theirs, their_ms) = peer.time_each(TOOL, calls)?;
    for (ours, theirs) in ours.iter().zip(&theirs) {
        let agree = |name: &&str| ours.get(name) == theirs.get(name);
        let fields = ["ioc", "classification", "confidence"];
        ensure!(fields.iter().all(agree), "the product says {ours}, FastMCP {theirs}");
    }
    let listed = ours.iter().filter(|it| it.get("classification") == Some(&json!("malicious")));
    show("listed among them", listed.count() as f64 * 100.0 / calls.len() as f64, "%");
    show("soc-mcp", our_ms, "ms");
    show("FastMCP", their_ms, "ms");
    report.at_least("one lookup, faster than FastMCP", their_ms / our_ms, 15.0, "times");
    Ok(())
}

fn start(dataset: &Dataset, report: &mut Report) -> Result<()> {
    heading("Start to first answer, median of 5");
    let mut short_feed = dataset.create("short.jsonl")?;
    for line in dataset.lines(FEED)?.take(10) {
        writeln!(short_feed, "{}", line?)?;
    }
    short_feed.flush()?;
    let mut command = fastmcp("stdio", &dataset.path("short.jsonl"))?;
    let time = |_| {
        let began = Instant::now();
        let mut peer = StdioServer::start(&mut command)?;
        peer.call(TOOL, &json!({"ioc": "192.0.2.1"}))?;
        Ok(milliseconds(began))
    };
    let their_ms = median((0..5).map(time).collect::<Result<_>>()?);
    let (our_ms, _) = dataset.restart()?;
    show("soc-mcp, searching all the alerts", our_ms, "ms");
    show("FastMCP, with 10 indicators", their_ms, "ms");
    report.at_least("start, faster than FastMCP", their_ms / our_ms, 50.0, "times");
    Ok(())
}

/// What xtask/peers/load.lua prints.
#[derive(Deserialize)]
struct Load {
    rate: f64,
    p99_ms: f64,
    failures: u64,
}

fn over_http(dataset: &Dataset, calls: &[Value], report: &mut Report) -> Result<()> {
    let (wrk, rmcp) = (install::debian("wrk", "wrk")?, project::build_optimised("rmcp-peer")?);
    heading("Lookups over HTTP, 32 connections");
    let mut requests = dataset.create("requests.jsonl")?;
    for (id, arguments) in (1..).zip(calls) {
        writeln!(requests, "{}", tool_call(id, TOOL, arguments))?;
    }
    requests.flush()?;
    let load = |server: &HttpServer| {
        let mut wrk = Command::new(&wrk);
        wrk.args(["--threads=1", "--connections=32", "--duration=5s", "--timeout=5s", "--script"]);
        wrk.arg(project::root().join("xtask/peers/load.lua")).arg(server.url());
        let printed = project::output(wrk.arg("--").arg(dataset.path("requests.jsonl")))?;
        let load: Load = serde_json::from_str(printed.lines().last().context("wrk is silent")?)?;
        ensure!(load.failures == 0, "{} calls failed:\n{printed}", load.failures);
        Ok(load)
    };

    let mut servers = [
        ("soc-mcp", dataset.serve_http()?, Vec::new()),
        ("FastMCP", HttpServer::spawn(&mut fastmcp("http", &dataset.path(FEED))?)?, Vec::new()),
        ("rmcp, doing nothing", HttpServer::spawn(&mut Command::new(rmcp))?, Vec::new()),
    ];
    for _ in 0..ROUNDS {
        for (_, server, loads) in &mut servers {
            Process(server.process_id()).wait_until_idle()?;
            loads.push(load(server)?);
        }
    }
    let [ours, fastmcp, rmcp] = servers.map(|(name, _, loads)| {
        let rate = median(loads.iter().map(|load| load.rate).collect());
        show(name, rate, "/s");
        show("  99th percentile", median(loads.iter().map(|load| load.p99_ms).collect()), "ms");
        rate
    });
    report.at_least("lookups a second, against FastMCP", ours / fastmcp, 20.0, "times");
    report.at_least("lookups a second, against idle rmcp", ours / rmcp * 100.0, 60.0, "%");
    Ok(())
}

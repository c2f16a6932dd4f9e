//! The console's pages over a long audit trail and many sources.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::alerts;
use super::dataset::megabytes;
use super::report::{Report, median, show};
use super::stdio::{StdioServer, milliseconds};
use super::usage::Process;
use crate::project::{self, target_dir};
use crate::server::HttpServer;
use crate::style::heading;

const PAGE_MS: f64 = 300.0;
const SOURCES: u64 = 500;
/// So many calls are to one tool, evenly spread, so that a page of them reads all over the trail.
const RARE: u64 = 50;
const FLAGS: [&str; 6] = ["--data", "logs", "--config", "soc.toml", "--state", "state"];

struct Console {
    server: HttpServer,
    bearer: String,
}

pub(super) fn run(binary: &Path, calls: u64, report: &mut Report) -> Result<()> {
    heading(&format!("The console, at {calls} calls and {SOURCES} sources"));
    let (binary, folder) = (binary.canonicalize()?, tempfile::tempdir_in(target_dir())?);
    let product = |command: &str| {
        let mut product = Command::new(&binary);
        product.current_dir(folder.path()).env_remove("SOC_MCP_CONFIG").arg(command);
        product
    };
    let printed = project::output(product("token").args(["new", "lead", "--scope", "approve"]))?;
    let paragraph = |number| printed.split("\n\n").nth(number).context("no token was printed");
    let config = format!("[audit]\nkey_file = \"key\"\n{}", paragraph(3)?);
    fs::write(folder.path().join("soc.toml"), config)?;
    fs::write(folder.path().join("key"), "k".repeat(32))?;
    write_sources(&folder.path().join("logs"), calls / 10)?;
    project::output(product("index").args(FLAGS))?;

    let mut assistant = StdioServer::start(product("stdio").args(FLAGS))?;
    for number in 0..calls {
        let (tool, arguments) = call(number, calls);
        assistant.timed_call(tool, &arguments)?;
    }
    let audit = folder.path().join("state/audit");
    show("the trail on disk", megabytes(&audit), "MB");
    let oldest =
        fs::read_dir(&audit)?.flatten().map(|entry| entry.path()).min().context("no trail")?;
    let early =
        BufReader::new(File::open(&oldest)?).lines().nth(500).context("a short trail")??;
    let early: Value = serde_json::from_str(&early)?;
    let early = early.get("ts").and_then(Value::as_str).context("no time")?;

    let server = HttpServer::spawn(product("http").args(["--port", "0"]).args(FLAGS))?;
    let process = Process(server.process_id());
    let console = Console { server, bearer: format!("Bearer {}", paragraph(1)?.trim()) };
    process.wait_until_idle()?;
    let (before_mb, began) = (process.private_mb()?, Instant::now());
    report.under("the first view after a start", console.get("/activity")?.1, 2_000.0, "ms");
    show("  until the chain is verified", console.wait_for("Intact", began)?, "s");
    process.wait_until_idle()?;
    show("  more private memory", process.private_mb()? - before_mb, "MB");

    let mut page = |name: &str, path: &str, words: &str| {
        let mut times = Vec::new();
        for _ in 0..9 {
            // Each view finds that the trail has grown.
            assistant.call("get_threat_intel", &json!({"ioc": "192.0.2.1"}))?;
            let (page, time) = console.get(path)?;
            ensure!(page.replace(',', "").contains(words), "{path} does not say {words}");
            times.push(time);
        }
        report.under(name, median(times), PAGE_MS, "ms");
        anyhow::Ok(())
    };
    page("the newest calls, and the chain's state", "/activity", "Intact")?;
    let last = format!("/activity?upto={calls}&page={}", calls.div_ceil(50));
    page("the last page", &last, "/activity/1\"")?;
    page("a rare tool", "/activity?tool=list_sources", &format!(">{RARE} calls"))?;
    page("refusals", "/activity?outcome=turned+down", &format!(">{} calls", calls / 100))?;
    page("no match", "/activity?tool=list_sources&outcome=turned+down", "No call matches")?;
    page("an old time range", &format!("/activity?until={early}"), ">500 calls")?;
    page("an old call", "/activity/2", "search_alerts")?;
    page("the sources, with 25 charts", "/sources?page=5", "class=\"history\"")?;

    for (name, path, header) in [("JSON Lines", "jsonl", 0), ("CSV", "csv", 1)] {
        let (began, path) = (Instant::now(), format!("/activity.{path}?upto={calls}"));
        let export = || {
            BufReader::new(console.open(&path)?.into_reader())
                .lines()
                .try_fold(0, |count, line| anyhow::Ok(line.map(|_| count + 1)?))
        };
        let (lines, peak_mb): (u64, _) = process.peak_memory_during(export)?;
        ensure!(lines == calls + header, "the export as {name} has {lines} lines");
        show(&format!("all calls as {name}"), began.elapsed().as_secs_f64(), "s");
        report.under("  more private memory than at the start", peak_mb - before_mb, 100.0, "MB");
    }

    File::options().write(true).open(oldest)?.write_all_at(b"#", 20)?;
    show(
        "an edit of the first record shows after",
        console.wait_for("Broken", Instant::now())?,
        "s",
    );
    Ok(())
}

fn write_sources(folder: &Path, count: u64) -> Result<()> {
    let mut lines = Vec::new();
    // Three in five are Suricata's.
    alerts::write(count * 5 / 3, &mut lines, &mut std::io::sink())?;
    let lines: Vec<_> = lines.split_inclusive(|byte| *byte == b'\n').collect();
    fs::create_dir(folder)?;
    fs::write(folder.join("intel.csv"), "ioc,classification\n192.0.2.1,malicious\n")?;
    for (number, part) in lines.chunks(lines.len().div_ceil(SOURCES as usize)).enumerate() {
        fs::write(folder.join(format!("sensor{number}-eve.json")), part.concat())?;
    }
    Ok(())
}

/// Mostly lookups, as they are the quickest to make. One call in a hundred is refused.
fn call(number: u64, calls: u64) -> (&'static str, Value) {
    let spacing = calls / RARE / 100 * 100;
    match number % 100 {
        0 if number.is_multiple_of(spacing) && number / spacing < RARE => {
            ("list_sources", json!({}))
        }
        1 => ("search_alerts", json!({"min_severity": "LOW", "limit": 5})),
        99 => ("get_alert", json!({})),
        _ => ("get_threat_intel", json!({"ioc": format!("host-{number}.example.com")})),
    }
}

impl Console {
    fn open(&self, path: &str) -> Result<ureq::Body> {
        let url = self.server.url().replace("/mcp", "/console") + path;
        Ok(ureq::get(url).header("Authorization", &self.bearer).call()?.into_body())
    }

    /// The page, and its time in milliseconds.
    fn get(&self, path: &str) -> Result<(String, f64)> {
        let began = Instant::now();
        Ok((self.open(path)?.read_to_string()?, milliseconds(began)))
    }

    /// The seconds from `began` until the page of activity has these words.
    fn wait_for(&self, words: &str, began: Instant) -> Result<f64> {
        while !self.get("/activity")?.0.contains(words) {
            ensure!(began.elapsed() < Duration::from_mins(5), "the console never said {words}");
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(began.elapsed().as_secs_f64())
    }
}

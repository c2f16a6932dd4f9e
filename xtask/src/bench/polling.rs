//! A first poll of a stand-in on loopback, beside reading the same records from a file.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use bench_generator::random::domain;
use serde_json::Value;
use soc_poll::stand_in::{Response, Server};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::alerts;
use super::dataset::megabytes;
use super::product::PEAK_MB;
use super::report::{Report, show};
use super::usage::Process;
use crate::project::target_dir;
use crate::style::heading;

const FILE: &str = "records.json";
const PAGE: u64 = 1_000;
/// Memory is flat if this many times the records take under [`FLAT`] times as much.
const STEP: u64 = 4;
const FLAT: f64 = 1.25;

/// Writes so many records to a file, serves the same, and gives the keys of the source.
type StandIn = fn(&Path, u64) -> Result<(Server, &'static str)>;

pub(super) fn run(binary: &Path, records: u64, report: &mut Report) -> Result<()> {
    let services: [(_, StandIn); 2] = [("alerts in one feed", feed), ("TAXII indicators", taxii)];
    for (what, stand_in) in services {
        let title = format!("Polling {records} {what}");
        heading(&title);
        let fewer = Lab::new(binary, stand_in, records / STEP)?.sync()?;
        let lab = Lab::new(binary, stand_in, records)?;
        let of_file = lab.index(["--data", FILE, "--state", "file-state"])?;
        fs::remove_dir_all(lab.path("file-state"))?;
        let first = lab.sync()?;
        let copy_mb = megabytes(&lab.path("state/services"));
        let seconds = first.seconds + lab.index(Lab::POLLED)?.seconds;
        let before = lab.stored()?;
        let second = lab.sync()?;
        let written = lab.stored()?.symmetric_difference(&before).count();
        report.about(&title, |report| {
            show("indexing them from a file", of_file.seconds, "s");
            show("the first poll", first.seconds, "s");
            show("  and indexing its copy", seconds, "s");
            report.under("  against the file", seconds / of_file.seconds, 2.0, "times");
            show("the copy on disk", copy_mb, "MB");
            report.under("peak private memory of the poll", first.peak_mb, PEAK_MB, "MB");
            let name = format!("  against {} records", records / STEP);
            report.under(&name, first.peak_mb / fewer.peak_mb, FLAT, "times");
            show("a poll that finds nothing new", second.seconds, "s");
            report.under("  files of the copy that it changes", written as f64, 1.0, "");
        });
    }
    Ok(())
}

/// It sends no ETag, so each poll must compare all of it.
fn feed(file: &Path, records: u64) -> Result<(Server, &'static str)> {
    let mut out = BufWriter::new(File::create(file)?);
    // Two in five are Wazuh's.
    alerts::write(records.div_ceil(2) * 5, &mut std::io::sink(), &mut out)?;
    out.into_inner()?.sync_all()?;
    let file = file.to_owned();
    let server = Server::start(move |_| Response::new(200, fs::read(&file).unwrap_or_default()))?;
    Ok((server, "service = 'feed'"))
}

/// A later poll gets the last page again, as its overlap makes a real server send it.
fn taxii(file: &Path, records: u64) -> Result<(Server, &'static str)> {
    // Made beforehand, or the stand-in's work would count as the poll's.
    let all = Vec::from_iter((0..records).map(indicator));
    let mut out = BufWriter::new(File::create(file)?);
    all.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    out.into_inner()?.sync_all()?;
    let server = Server::start(move |request| {
        if request.parameter("match[type]").is_some_and(|types| types != "indicator") {
            return Response::new(200, "{}");
        }
        let resumed = request.parameter("added_after").map(|_| records.saturating_sub(PAGE));
        let next = request.parameter("next").and_then(|next| next.parse().ok());
        let start = next.or(resumed).unwrap_or(0);
        let end = records.min(start + PAGE);
        let page = all.get(start as usize..end as usize).unwrap_or_default();
        let (more, objects) = (end < records, page.join(","));
        Response::new(200, format!(r#"{{"more":{more},"next":"{end}","objects":[{objects}]}}"#))
            .header("X-TAXII-Date-Added-Last", "2025-03-01T00:00:00Z")
    })?;
    Ok((server, "service = 'taxii'\ncollection = 'all'"))
}

fn indicator(number: u64) -> String {
    let time = "2025-02-01T00:00:00.000Z";
    format!(
        r#"{{"type":"indicator","spec_version":"2.1","id":"indicator--00000000-0000-4000-8000-{number:012}","created":"{time}","modified":"{time}","valid_from":"{time}","indicator_types":["malicious-activity"],"pattern_type":"stix","pattern":"[domain-name:value = 'n{number}.{}']"}}"#,
        domain(number)
    )
}

/// A folder with the records in a file, and a configuration that polls them.
struct Lab<'b> {
    binary: &'b Path,
    records: u64,
    folder: TempDir,
    _server: Server,
}

struct Cost {
    seconds: f64,
    peak_mb: f64,
}

impl<'b> Lab<'b> {
    const POLLED: [&'static str; 4] = ["--config", "soc.toml", "--state", "state"];

    fn new(binary: &'b Path, stand_in: StandIn, records: u64) -> Result<Self> {
        fs::create_dir_all(target_dir())?;
        let folder = TempDir::with_prefix_in("bench-", target_dir())?;
        // The feed's generator gives an even number.
        let records = records.next_multiple_of(2);
        let (server, keys) = stand_in(&folder.path().join(FILE), records)?;
        let config = format!("[[source]]\n{keys}\nurl = '{}/records'\n", server.url());
        fs::write(folder.path().join("soc.toml"), config)?;
        Ok(Self { binary, records, folder, _server: server })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn sync(&self) -> Result<Cost> {
        self.measure("sync", Self::POLLED, "/services/0/records")
    }

    fn index(&self, flags: [&str; 4]) -> Result<Cost> {
        self.measure("index", flags, "/files/0/records")
    }

    /// Runs a command, whose report must have the number of all records at `pointer`.
    fn measure(&self, name: &str, flags: [&str; 4], pointer: &str) -> Result<Cost> {
        let mut command = Command::new(std::path::absolute(self.binary)?);
        command.args([name, "--json"]).args(flags).current_dir(self.folder.path());
        let began = Instant::now();
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let ((output, seconds), peak_mb) = Process(child.id()).peak_memory_during(|| {
            Ok((child.wait_with_output()?, began.elapsed().as_secs_f64()))
        })?;
        let said = || String::from_utf8_lossy(&output.stderr).into_owned();
        let report: Value = serde_json::from_slice(&output.stdout).with_context(said)?;
        let is_whole = report.pointer(pointer).and_then(Value::as_u64) == Some(self.records);
        ensure!(
            output.status.success() && is_whole,
            "{name} of {} records: {report}",
            self.records
        );
        Ok(Cost { seconds, peak_mb })
    }

    /// Each file of the copy and its time, but for the one that says when the last poll was.
    fn stored(&self) -> Result<BTreeSet<(PathBuf, SystemTime)>> {
        let mut files = BTreeSet::new();
        for entry in WalkDir::new(self.path("state/services")) {
            let entry = entry?;
            if entry.file_type().is_file() && entry.file_name() != "state.json" {
                files.insert((entry.path().to_owned(), entry.metadata()?.modified()?));
            }
        }
        Ok(files)
    }
}

//! Ten days of generated events in a folder under target/, and the product serving them.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use bench_generator::events::{self, LOGS, Output, PLANTED, rare_domain};
use bench_generator::random::domain;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::bench::dataset::megabytes;
use crate::bench::report::show;
use crate::bench::stdio::StdioServer;
use crate::install::filled;
use crate::project::{files_below, root, target_dir};
use crate::style::heading;

pub(in crate::bench) const DAYS: u64 = 10;
/// The rare domains, and as many of the commonest.
const INDICATORS: u64 = 2 * PLANTED;

pub(in crate::bench) struct Data {
    pub(in crate::bench) events: u64,
    /// It changes with anything that changes the events.
    pub(super) recipe: String,
    pub(in crate::bench) days: Vec<Facts>,
    folder: PathBuf,
    _unless_kept: Option<TempDir>,
}

/// The generator's [`events::Facts`], kept beside the data.
#[derive(Deserialize, Serialize)]
pub(in crate::bench) struct Facts {
    pub(super) connections: u64,
    pub(in crate::bench) trees: Vec<(String, String)>,
}

impl Data {
    pub(super) fn generate(events: u64, keep: bool) -> Result<Self> {
        heading(&format!("Generating {events} events"));
        fs::create_dir_all(target_dir())?;
        let temporary = (!keep).then(|| TempDir::with_prefix_in("bench-", target_dir()));
        let temporary = temporary.transpose()?;
        let kept = || target_dir().join(format!("bench-events-{events}"));
        let folder = temporary.as_ref().map_or_else(kept, |folder| folder.path().into());
        let recipe = format!("{events} {}", digest_of("xtask/generator", "rs")?);
        let mut data = Self { events, recipe, days: Vec::new(), folder, _unless_kept: temporary };

        let began = Instant::now();
        let is_new = filled(&data.path("generated"), &data.recipe, |_| {
            let days = each_day(|day| data.write_logs(day))?;
            let listed = (0..PLANTED).flat_map(|n| [rare_domain(n), domain(n)]).map(|name| {
                format!("{{\"type\":\"domain\",\"value\":\"{name}\",\"classification\":\"malicious\"}}\n")
            });
            fs::write(data.logs(1).join("intel.jsonl"), String::from_iter(listed))?;
            Ok(fs::write(data.path("generated/facts.json"), serde_json::to_vec(&days)?)?)
        })?;
        if is_new {
            show("time", began.elapsed().as_secs_f64(), "s");
        } else {
            println!("Reused from an earlier run: {}", data.path("generated").display());
        }
        show("events", megabytes(&data.logs(DAYS)), "MB");
        data.days = serde_json::from_slice(&fs::read(data.path("generated/facts.json"))?)?;
        fs::write(data.path("unlimited.toml"), "[http]\ncalls_per_second = 0\n")?;
        Ok(data)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The folder of the first day, or that of all days.
    pub(in crate::bench) fn logs(&self, days: u64) -> PathBuf {
        self.path(if days == 1 { "generated/logs/day-0" } else { "generated/logs" })
    }

    pub(in crate::bench) fn state(&self, days: u64) -> PathBuf {
        self.path(&format!("state-{days}"))
    }

    pub(in crate::bench) fn records(&self, days: u64) -> u64 {
        days * self.events_a_day() + INDICATORS
    }

    pub(super) fn serve(&self, binary: &Path, logs: &Path, state: &Path) -> Result<StdioServer> {
        let mut command = Command::new(binary);
        command.arg("stdio").arg("--data").arg(logs).arg("--state").arg(state);
        StdioServer::start(command.arg("--config").arg(self.path("unlimited.toml")))
    }

    pub(super) fn events_a_day(&self) -> u64 {
        self.events / DAYS
    }

    /// Writes the same events as rows, and gives the files in the order of time.
    pub(super) fn write_rows(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        each_day(|day| {
            let path = folder.join(format!("day-{day}.tsv"));
            let mut file = BufWriter::with_capacity(1 << 20, File::create(&path)?);
            events::write_day(day, self.events_a_day(), Output::Rows(&mut file))?;
            file.into_inner()?;
            Ok(path)
        })
    }

    fn write_logs(&self, day: u64) -> Result<Facts> {
        let folder = self.logs(DAYS).join(format!("day-{day}"));
        fs::create_dir_all(&folder)?;
        let create = |log| Ok(BufWriter::with_capacity(1 << 20, File::create(folder.join(log))?));
        let files: Vec<_> = LOGS.into_iter().map(create).collect::<Result<_>>()?;
        let mut files: [_; LOGS.len()] = files.try_into().ok().context("a file for each log")?;
        let output = Output::Logs(files.each_mut().map(|file| file as _));
        let events::Facts { connections, trees } =
            events::write_day(day, self.events_a_day(), output)?;
        for file in files {
            // Otherwise the kernel's write-back would compete with the indexing.
            file.into_inner()?.sync_all()?;
        }
        Ok(Facts { connections, trees })
    }
}

fn each_day<T: Send>(work: impl Fn(u64) -> Result<T> + Sync) -> Result<Vec<T>> {
    at_once(0..DAYS, work)
}

/// Does the work for each input on a thread of its own.
pub(super) fn at_once<I: Send, T: Send>(
    inputs: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(inputs.into_iter().map(|input| scope.spawn(|| work(input))));
        threads.into_iter().map(|thread| thread.join().ok().context("a thread panicked")?).collect()
    })
}

/// A digest of the checkout's files with this extension below a folder.
pub(super) fn digest_of(folder: &str, extension: &str) -> Result<String> {
    let (folder, mut digest) = (root().join(folder), Sha256::new());
    for file in files_below(&folder)? {
        if file.extension().is_some_and(|own| own == extension) {
            digest.update(fs::read(folder.join(file))?);
        }
    }
    Ok(hex::encode(digest.finalize()))
}

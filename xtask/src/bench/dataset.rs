//! A folder of generated records under target/, and the product serving it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use super::alerts::{self, Counts, HOSTS, RARE};
use super::records;
use super::report::{median, show};
use super::stdio::{StdioServer, milliseconds};
use crate::project::target_dir;
use crate::server::HttpServer;
use crate::style::heading;

pub(super) const SURICATA: &str = "data/eve.json";
pub(super) const WAZUH: &str = "data/wazuh.json";
/// Where the feed is once [`Dataset::add_other_records`] has run.
pub(super) const FEED: &str = "data/later/intel.jsonl";

pub(super) fn megabytes(folder: &Path) -> f64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.metadata().ok()?.len() as f64 / 1e6)).sum()
}

pub(super) struct Dataset {
    pub(super) binary: PathBuf,
    pub(super) counts: Counts,
    pub(super) indicators: u64,
    folder: TempDir,
}

impl Dataset {
    /// At first only the alerts are where the product looks.
    pub(super) fn generate(
        binary: &Path,
        alerts: u64,
        indicators: u64,
        keep: bool,
    ) -> Result<Self> {
        heading(&format!("Generating {alerts} alerts and {indicators} indicators"));
        fs::create_dir_all(target_dir())?;
        let mut folder = tempfile::Builder::new();
        let folder = folder.prefix("bench-").disable_cleanup(keep).tempdir_in(target_dir())?;
        let mut dataset =
            Self { binary: binary.into(), counts: Counts::default(), indicators, folder };

        let (mut eve, mut wazuh) = (dataset.create(SURICATA)?, dataset.create(WAZUH)?);
        dataset.counts = alerts::write(alerts, &mut eve, &mut wazuh)?;
        let mut intel = dataset.create("later/intel.jsonl")?;
        let mut incidents = dataset.create("later/incidents.jsonl")?;
        let mut assets = dataset.create("later/assets.csv")?;
        records::write_intel(indicators, &mut intel)?;
        records::write_incidents(&dataset.counts.ids, &mut incidents)?;
        records::write_assets(&mut assets)?;
        for file in [eve, wazuh, intel, incidents, assets] {
            // Otherwise the kernel's write-back would compete with the indexing.
            file.into_inner()?.sync_all()?;
        }
        fs::write(dataset.path("unlimited.toml"), "[http]\ncalls_per_second = 0\n")?;
        show("alerts", dataset.megabytes("data"), "MB");
        show("intel, incidents and assets", dataset.megabytes("later"), "MB");
        Ok(dataset)
    }

    /// Moves the intel, incidents and assets in, and gives the number of all records.
    pub(super) fn add_other_records(&self) -> Result<u64> {
        fs::rename(self.path("later"), self.path("data/later"))?;
        Ok(self.records())
    }

    pub(super) fn records(&self) -> u64 {
        self.counts.alerts + self.indicators + records::INCIDENTS + HOSTS
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn create(&self, name: &str) -> Result<BufWriter<File>> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        Ok(BufWriter::new(File::create(path)?))
    }

    pub(super) fn lines(&self, name: &str) -> Result<impl Iterator<Item = Result<String>> + use<>> {
        Ok(BufReader::new(File::open(self.path(name))?).lines().map(|line| Ok(line?)))
    }

    pub(super) fn megabytes(&self, folder: &str) -> f64 {
        megabytes(&self.path(folder))
    }

    /// The product over stdio, on one of this dataset's folders.
    pub(super) fn serve(&self, data: &str) -> Result<StdioServer> {
        StdioServer::start(Command::new(&self.binary).arg("stdio").args(self.flags(data)))
    }

    /// The same under this configuration.
    pub(super) fn serve_with(&self, data: &str, config: &str) -> Result<StdioServer> {
        fs::write(self.path("own.toml"), config)?;
        let flags = self.flags_with(data, "own.toml");
        StdioServer::start(Command::new(&self.binary).arg("stdio").args(flags))
    }

    pub(super) fn serve_http(&self) -> Result<HttpServer> {
        self.serve_http_on("data")
    }

    pub(super) fn serve_http_on(&self, data: &str) -> Result<HttpServer> {
        HttpServer::start(&self.binary, self.flags(data))
    }

    fn flags(&self, data: &str) -> impl Iterator<Item = PathBuf> {
        self.flags_with(data, "unlimited.toml")
    }

    fn flags_with(&self, data: &str, config: &str) -> impl Iterator<Item = PathBuf> {
        let state = format!("{data}-state");
        let flags = [("--data", data), ("--state", &state), ("--config", config)];
        flags.map(|(flag, name)| [flag.into(), self.path(name)]).into_iter().flatten()
    }

    /// Starts the product five times. Gives the median milliseconds to the answer of a search, and
    /// the most private memory when idle after that.
    pub(super) fn restart(&self) -> Result<(f64, f64)> {
        let (mut times, mut idle) = (Vec::new(), 0f64);
        for _ in 0..5 {
            let began = Instant::now();
            let mut server = self.serve("data")?;
            let answer = server.call("search_alerts", &json!({"query": RARE}))?;
            times.push(milliseconds(began));
            ensure!(answer.get("total") == Some(&json!(self.counts.rare)), "restarted: {answer}");
            std::thread::sleep(Duration::from_secs(1));
            idle = idle.max(server.process().private_mb()?);
        }
        Ok((median(times), idle))
    }
}

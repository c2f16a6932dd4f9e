//! A source with a state folder and a clock of its own.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use soc_core::record::{Record, Time};
use soc_poll::{Failure, Limits, Polled, ServiceSource};
use tempfile::TempDir;

/// It is in the file `secret`, so give `api_key_file = "secret"` or the like.
pub(crate) const SECRET: &str = "hunter_two_Secret";
/// Where each clock starts.
pub(crate) const START: &str = "2026-03-01T12:00:00Z";

pub(crate) struct Setup {
    pub(crate) source: ServiceSource,
    folder: TempDir,
    clock: Arc<Mutex<Time>>,
}

/// The usual limits, but a pause of one second takes a millisecond.
pub(crate) fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.pause_divisor = 1000;
    limits
}

impl Setup {
    pub(crate) fn new(keys: Value) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("secret"), format!("{SECRET}\n")).unwrap();
        let clock = Arc::new(Mutex::new(START.parse().unwrap()));
        Self { source: source(keys, folder.path(), &clock), folder, clock }
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    pub(crate) fn now(&self) -> Time {
        *self.clock.lock().unwrap()
    }

    pub(crate) fn wait(&self, time: Duration) {
        *self.clock.lock().unwrap() = self.now().plus(time);
    }

    pub(crate) fn poll(&self) -> Result<Polled, Failure> {
        self.source.poll(&self.state(), |_| ControlFlow::Continue(()))
    }

    /// Every record of the copy as a store would read it, versions and copies too.
    pub(crate) fn records(&self) -> Vec<Record> {
        let mut records = Vec::new();
        for files in self.source.files(&self.state()) {
            for entry in std::fs::read_dir(files.path()).unwrap() {
                let file = std::fs::File::open(entry.unwrap().path()).unwrap();
                let report = soc_formats::read(file, &Default::default(), |event| {
                    if let soc_formats::Event::Record { record, .. } = event {
                        records.push(record);
                    }
                    ControlFlow::Continue(())
                });
                assert_eq!(report.unwrap().skipped, 0);
            }
        }
        records
    }

    /// The same folder and clock, with other keys.
    pub(crate) fn reconfigure(&mut self, keys: Value) {
        self.source = source(keys, self.folder.path(), &self.clock);
    }

    pub(crate) fn limit(&mut self, change: impl FnOnce(&mut Limits)) {
        let mut limits = limits();
        change(&mut limits);
        self.source = self.source.clone().with_limits(limits);
    }

    /// Each file of records, and when it was written.
    pub(crate) fn stamps(&self) -> BTreeMap<PathBuf, SystemTime> {
        let stamp = |path: PathBuf| (path.clone(), path.metadata().unwrap().modified().unwrap());
        files_below(&self.source.folder(&self.state()).join("records"))
            .into_iter()
            .map(stamp)
            .collect()
    }

    /// Dates every file of records back, so that a write shows however coarse the clock is.
    pub(crate) fn age_files(&self) -> BTreeMap<PathBuf, SystemTime> {
        for path in self.stamps().keys() {
            let file = std::fs::File::options().write(true).open(path).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30)).unwrap();
        }
        self.stamps()
    }

    /// The values of its indicators, sorted.
    pub(crate) fn indicators(&self) -> Vec<String> {
        let value = |record| match record {
            Record::Intel(intel) => Some(intel.indicator.text().raw().to_owned()),
            _ => None,
        };
        let mut values: Vec<_> = self.records().into_iter().filter_map(value).collect();
        values.sort();
        values
    }
}

fn source(keys: Value, folder: &Path, clock: &Arc<Mutex<Time>>) -> ServiceSource {
    let (source, clock) = (serde_json::from_value::<ServiceSource>(keys).unwrap(), clock.clone());
    source.relative_to(folder).with_limits(limits()).with_clock(move || *clock.lock().unwrap())
}

pub(crate) fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

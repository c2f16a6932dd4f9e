//! A source with a state folder and a clock of its own.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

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

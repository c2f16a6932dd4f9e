//! A data folder and a state folder, and the means to change and question them.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use soc_core::port::{AlertFilter, SourceStatus, Store};
use soc_core::record::Indicator;
use soc_store::{EmbeddedStore, FileSource, read_sources};
use tempfile::TempDir;

use crate::suite::{Suite, cx, needle, paged};

pub(crate) struct Sandbox {
    root: TempDir,
    pub(crate) sources: Vec<FileSource>,
}

impl Sandbox {
    /// With these paths, below the data folder, as its sources.
    pub(crate) fn new(paths: &[&str]) -> Self {
        let mut sandbox = Self { root: TempDir::new().unwrap(), sources: Vec::new() };
        fs::create_dir(sandbox.path("")).unwrap();
        for path in paths {
            sandbox.add_source(json!({ "path": path }));
        }
        sandbox
    }

    pub(crate) fn add_source(&mut self, keys: Value) {
        let source: FileSource = serde_json::from_value(keys).unwrap();
        self.sources.push(source.relative_to(&self.path("")));
    }

    pub(crate) fn root(&self) -> &Path {
        self.root.path()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root().join("data").join(name)
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.root().join("state")
    }

    /// Writes over the file in place.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Puts a new file in its place, in one step.
    pub(crate) fn replace(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write(".new", content);
        self.rename(".new", name);
    }

    pub(crate) fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        let mut file = File::options().create(true).append(true).open(self.path(name)).unwrap();
        file.write_all(content.as_ref()).unwrap();
    }

    pub(crate) fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub(crate) fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub(crate) fn gzip(&self, name: &str) {
        self.write(&format!("{name}.gz"), gzipped(&fs::read(self.path(name)).unwrap()));
        self.remove(name);
    }

    pub(crate) fn open(&self) -> EmbeddedStore {
        EmbeddedStore::open(self.sources.clone(), &self.state())
    }

    /// A store that has read everything.
    pub(crate) fn indexed(&self) -> EmbeddedStore {
        let store = self.open();
        store.wait_until_indexed(|_| {}).unwrap();
        store
    }

    pub(crate) fn indexes(&self) -> Vec<PathBuf> {
        listing(&self.state().join("index"))
    }

    pub(crate) fn segments(&self) -> Vec<PathBuf> {
        let mut files = listing(&self.indexes()[0]);
        files.retain(|path| path.extension().is_some_and(|ending| ending == "segment"));
        files
    }

    /// Once it has caught up, the store holds what a fresh read of the files gives.
    pub(crate) fn assert_fresh(&self, store: &EmbeddedStore, indicators: &[&str]) {
        store.wait_until_indexed(|_| {}).unwrap();
        let model = &read_sources(self.sources.clone());
        let suite = Suite { store, model, same_ids: true };
        suite.check_filter(&AlertFilter::default());
        suite.check_other_records(indicators);
        assert_eq!(statuses(store), statuses(model));
    }
}

fn listing(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

pub(crate) fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// Native alerts, one a line, with the ids `A-<n>`.
pub(crate) fn alerts(numbers: impl IntoIterator<Item = u32>) -> String {
    let line = |n: u32| {
        let time = format!("2025-03-01T{:02}:{:02}:00Z", n / 60 % 24, n % 60);
        let (id, title, host) =
            (format!("A-{n}"), format!("Rule {}", n % 7), format!("wks-{}", n % 5));
        json!({"id": id, "timestamp": time, "title": title, "host": host, "severity": "HIGH"})
    };
    lines(numbers.into_iter().map(line))
}

pub(crate) fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

pub(crate) fn statuses(store: &dyn Store) -> Vec<SourceStatus> {
    store.sources(&cx()).unwrap().to_vec()
}

pub(crate) fn total(store: &dyn Store) -> u64 {
    store.search(&cx(), &AlertFilter::default(), None, 0).unwrap().total
}

pub(crate) fn ids_with(store: &dyn Store, text: &str) -> Vec<String> {
    let found = paged(store, &needle(text), 50);
    found.iter().map(|alert| alert.identity.id().raw().to_owned()).collect()
}

pub(crate) fn is_listed(store: &dyn Store, indicator: &str) -> bool {
    !store.intel(&cx(), &[Indicator::parse(indicator)], 0).unwrap()[0].covering.is_empty()
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub(crate) fn seeded(cases: u32) -> Config {
    let rng_seed = RngSeed::Fixed(3);
    Config { cases, rng_seed, failure_persistence: None, max_shrink_iters: 60, ..Config::default() }
}

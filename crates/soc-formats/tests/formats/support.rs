use std::io::{Cursor, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use soc_core::record::{Alert, Collection, FieldName, Record, Searchable};
use soc_formats::{Event, ReadOptions, Report};

pub(crate) struct Outcome {
    pub(crate) records: Vec<(u64, Record)>,
    pub(crate) report: Report,
}

impl Outcome {
    pub(crate) fn alerts(&self) -> Vec<&Alert> {
        let alerts = self.records.iter().map(|(_, record)| match record {
            Record::Alert(alert) => alert,
            other => panic!("not an alert: {other:?}"),
        });
        alerts.collect()
    }

    /// For each event, its values under a common name or a path, between bars.
    pub(crate) fn values(&self, field: &str) -> Vec<String> {
        let name = FieldName::parse(field, Collection::Events);
        let values = self.records.iter().map(|(_, record)| match record {
            Record::Event(event) => {
                let values = Searchable::from(event).values(&name);
                Vec::from_iter(values.iter().map(|value| value.raw())).join("|")
            }
            other => panic!("not an event: {other:?}"),
        });
        values.collect()
    }

    /// One field of each record, as `summary` shows it.
    pub(crate) fn column(&self, field: &str) -> Value {
        self.records.iter().map(|(_, record)| summary(record)[field].clone()).collect()
    }

    pub(crate) fn summaries(&self) -> Value {
        self.records.iter().map(|(_, record)| summary(record)).collect()
    }

    pub(crate) fn problem_lines(&self) -> Vec<u64> {
        self.report.problems.iter().map(|problem| problem.line.unwrap_or(0)).collect()
    }

    #[track_caller]
    pub(crate) fn assert_problem(&self, words: &str) {
        let [problem] = self.report.problems.as_slice() else { panic!("{:?}", self.report) };
        assert!(problem.message.raw().contains(words), "{problem:?}");
    }

    #[track_caller]
    pub(crate) fn clean(self) -> Self {
        assert_eq!((self.report.skipped, self.report.problems.as_slice()), (0, &[][..]));
        self
    }
}

pub(crate) fn root() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub(crate) fn fixture(name: &str) -> String {
    std::fs::read_to_string(root().join("fixtures/formats").join(name)).unwrap()
}

/// The name and text of each fixture.
pub(crate) fn fixtures() -> Vec<(String, String)> {
    let entries = std::fs::read_dir(root().join("fixtures/formats")).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    assert!(names.len() > 30);
    names.into_iter().map(|name| (name.clone(), fixture(&name))).chain(samples()).collect()
}

/// The first sample of each format that is recognised without being named.
fn samples() -> impl Iterator<Item = (String, String)> {
    format_files().into_iter().filter_map(|(name, text)| {
        let format: toml::Table = text.parse().unwrap();
        let sample = format["sample"][0]["text"].as_str().unwrap().to_owned();
        let is_by_syntax = ["access-log.toml", "auditd.toml", "syslog.toml"].contains(&&*name);
        (format.contains_key("recognise") || format.contains_key("line") || is_by_syntax)
            .then_some((name, sample))
    })
}

/// The name and text of each built-in format's file.
pub(crate) fn format_files() -> Vec<(String, String)> {
    let entries = std::fs::read_dir(root().join("crates/soc-formats/formats")).unwrap();
    let file = |entry: std::fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap())
    };
    let mut files: Vec<_> = entries.map(Result::unwrap).map(file).collect();
    files.sort();
    assert!(files.len() > 30);
    files
}

pub(crate) fn options(settings: Value) -> ReadOptions {
    let options = ReadOptions::new(serde_json::from_value(settings).unwrap()).unwrap();
    options.modified("2025-06-01T00:00:00Z".parse().unwrap())
}

pub(crate) fn plain() -> ReadOptions {
    options(json!({}))
}

pub(crate) fn read(bytes: impl AsRef<[u8]>) -> Outcome {
    read_with(bytes, &plain())
}

/// Also checks that the events and the report agree.
pub(crate) fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Outcome {
    let (mut records, mut ignored, mut problems) = (Vec::new(), 0, Vec::new());
    let report = soc_formats::read(Cursor::new(bytes), options, |event| {
        match event {
            Event::Record { record, line } => records.push((line, record)),
            Event::Ignored { .. } => ignored += 1,
            Event::Problem(problem) => problems.push(problem),
            _ => {}
        }
        ControlFlow::Continue(())
    });
    let report = report.unwrap();
    assert_eq!((report.records, report.ignored), (records.len() as u64, ignored));
    assert_eq!(report.problems, problems);
    Outcome { records, report }
}

/// A record's mapped fields, without those that are empty or as by default. Its `id` is the shown
/// one, unless that is a hash.
pub(crate) fn summary(record: &Record) -> Value {
    let mut value = match record {
        Record::Alert(alert) => json!(alert),
        Record::Incident(incident) => json!(incident),
        Record::Intel(intel) => json!(intel),
        Record::Asset(asset) => json!(asset),
        Record::Event(event) => json!(event),
        other => panic!("{other:?}"),
    };
    let fields = value.as_object_mut().unwrap();
    fields.remove("fields");
    // The samples in each format's file assert these.
    if matches!(record, Record::Alert(_)) {
        fields.remove("common");
        fields.remove("entities");
    }
    if let Some(identity) = fields.remove("identity") {
        let hash = format!("{:016x}", identity["key"].as_u64().unwrap());
        let is_hashed = identity["id"].as_str().unwrap().ends_with(&hash);
        let name = if is_hashed { "original" } else { "id" };
        fields.insert(name.into(), identity[name].clone());
    }
    let defaults = [
        json!(null),
        json!(""),
        json!([]),
        json!(false),
        json!(0),
        json!("open"),
        json!("UNKNOWN"),
    ];
    fields.retain(|_, value| !defaults.contains(value));
    value
}

/// A native alert as one line of JSON, without its line end.
pub(crate) fn alert(id: &str) -> String {
    format!(
        r#"{{"id":"{id}","timestamp":"2025-03-04T10:00:00Z","title":"Scan","more":{{"a":[1]}}}}"#
    )
}

pub(crate) fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

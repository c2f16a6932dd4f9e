//! What must hold for any bytes that are read as a file.

use std::io::Cursor;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use fastrand::Rng;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use soc_core::record::Record;
use soc_formats::{Event, MAX_PROBLEMS, ReadOptions, Report, Resumed};

/// A source as `--data` gives it, one that keeps events among its alerts, and one of any events.
pub(crate) static OPTIONS: LazyLock<[ReadOptions; 3]> = LazyLock::new(|| {
    [json!({}), json!({"events": true}), json!({"kind": "events"})].map(|settings| {
        let options = ReadOptions::new(serde_json::from_value(settings).unwrap()).unwrap();
        options.modified("2025-06-01T00:00:00Z".parse().unwrap())
    })
});

#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// Each with its line.
    pub(crate) records: Vec<(u64, Record)>,
    pub(crate) ignored_lines: Vec<u64>,
    pub(crate) report: Report,
}

impl Outcome {
    fn take(&mut self, event: Event) -> ControlFlow<()> {
        match event {
            Event::Record { record, line } => self.records.push((line, record)),
            Event::Ignored { line } => self.ignored_lines.push(line),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

/// The length chooses, so that an input is a plain file and most mutations keep the choice.
pub(crate) fn options_for(input: &[u8]) -> &'static ReadOptions {
    &OPTIONS[input.len() % OPTIONS.len()]
}

/// Gives the same choices whenever the input is run.
pub(crate) fn random_for(input: &[u8]) -> Rng {
    Rng::with_seed(crc32fast::hash(input).into())
}

/// Also checks that the report counts what was given, and says why it skipped anything.
pub(crate) fn read(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Outcome {
    let mut read = Outcome::default();
    read.report = soc_formats::read(Cursor::new(bytes), options, |it| read.take(it)).unwrap();
    let report = &read.report;
    assert_eq!(report.records, read.records.len() as u64);
    assert_eq!(report.ignored, read.ignored_lines.len() as u64);
    assert!(report.problems.len() <= MAX_PROBLEMS);
    assert!(report.skipped == 0 || !report.problems.is_empty());
    read
}

pub(crate) fn check(input: &[u8]) {
    checked(input, options_for(input));
}

pub(crate) fn checked(bytes: &[u8], options: &ReadOptions) -> Outcome {
    let whole = read(bytes, options);
    whole.records.iter().for_each(|(_, record)| survives_storing(record));
    reads_alike_in_two_pieces(bytes, options, &whole);
    whole
}

pub(crate) fn survives_storing(record: &Record) {
    fn again<T: Serialize + DeserializeOwned + Into<Record>>(record: &T) -> Record {
        postcard::from_bytes::<T>(&postcard::to_stdvec(record).unwrap()).unwrap().into()
    }
    let stored = match record {
        Record::Alert(alert) => again(alert),
        Record::Incident(incident) => again(incident),
        Record::Intel(intel) => again(intel),
        Record::Asset(asset) => again(asset),
        Record::Event(event) => again(event),
        _ => return,
    };
    assert_eq!(&stored, record);
}

fn reads_alike_in_two_pieces(bytes: &[u8], options: &ReadOptions, whole: &Outcome) {
    let mut random = random_for(bytes);
    let mut cut = random.usize(..=bytes.len());
    if random.bool() {
        cut = bytes[..cut].iter().rposition(|byte| *byte == b'\n').map_or(cut, |end| end + 1);
    }
    let mut both = read(&bytes[..cut], &options.clone().growing(random.u8(..4) > 0));
    let Some(checkpoint) = both.report.checkpoint.take() else { return };
    let stored = serde_json::from_slice(&serde_json::to_vec(&checkpoint).unwrap()).unwrap();
    let resumed = soc_formats::resume(Cursor::new(bytes), options, &stored, |it| both.take(it));
    let Resumed::Read(mut report) = resumed.unwrap() else { return };
    report.checkpoint.clone_from(&whole.report.checkpoint);
    assert_eq!(both.records, whole.records, "resumed after {cut} bytes");
    assert_eq!(report, whole.report, "resumed after {cut} bytes");
}

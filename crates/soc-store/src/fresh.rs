//! Reads sources once, into memory. This is what the index must always equal.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::ops::ControlFlow;

use soc_core::MemoryStore;
use soc_core::port::Problem;
use soc_core::record::{Identity, Record, RecordKind, Time};
use soc_formats::{Event, ReadOptions, Report, make_event_repeat, make_repeat};

use crate::FileSource;
use crate::source::{
    FileState, Location, Polls, Retention, is_expired, scan, statuses, unreadable,
};

/// Reads the files of these sources as they are now. What cannot be read shows in the store's
/// [`sources`](soc_core::port::Store::sources).
pub fn read_sources(sources: impl IntoIterator<Item = FileSource>) -> MemoryStore {
    let sources: Vec<_> = sources.into_iter().map(FileSource::absolute).collect();
    let polls = Polls::read(&sources);
    let files = scan(&sources, &[]);
    let mut records = Records::default();
    let mut read = Vec::new();
    for file in &files {
        let input = file.stamp.as_ref().ok().zip(sources.get(file.location.source));
        read.push(input.map(|(stamp, source)| {
            records.read(File::open(&file.path), source, &file.location, Some(stamp.modified))
        }));
    }
    let states = files.iter().zip(&read).map(|(file, read)| match read {
        Some(read) => read.added_to(FileState::of(file)),
        None => FileState::of(file),
    });
    let statuses = polls.added_to(statuses(&sources, &states.collect::<Vec<_>>()).into());
    records.into_store().with_sources(statuses.iter().cloned())
}

/// Reads contents that are in memory, each as if it were the file of its source. It is served
/// under the source's name, or else under its path as given, and no file is opened.
pub fn read_named<'c>(contents: impl IntoIterator<Item = (FileSource, &'c [u8])>) -> MemoryStore {
    let (sources, contents): (Vec<_>, Vec<_>) = contents.into_iter().unzip();
    let location = |(number, source): (usize, &FileSource)| {
        let path = source.path().to_string_lossy().into_owned();
        let name = source.name().map_or_else(|| path.clone(), str::to_owned);
        Location { name, path, source: number, sibling: false }
    };
    let mut files: Vec<_> =
        sources.iter().enumerate().map(location).zip(sources.iter().zip(contents)).collect();
    files.sort_by(|a, b| a.0.cmp(&b.0));
    let mut records = Records::default();
    let mut read = Vec::new();
    for (location, (source, content)) in &files {
        read.push((location, records.read(Ok(Cursor::new(content)), source, location, None)));
    }
    let states: Vec<_> = read
        .iter()
        .map(|(location, read)| read.added_to(FileState::new(location, &location.path)))
        .collect();
    records.into_store().with_sources(statuses(&sources, &states))
}

/// What reading one file showed.
struct Reading {
    report: Report,
    kinds: BTreeSet<RecordKind>,
    expired: BTreeMap<RecordKind, u64>,
}

impl Reading {
    fn added_to<'f>(&'f self, mut state: FileState<'f>) -> FileState<'f> {
        state.expired.clone_from(&self.expired);
        state.read(&self.report, &self.kinds)
    }
}

/// Each record, and for an incident the time of its file.
#[derive(Default)]
struct Records(Vec<(Option<Time>, Record)>);

impl Records {
    fn read(
        &mut self,
        input: io::Result<impl Read + Seek>,
        source: &FileSource,
        location: &Location,
        modified: Option<Time>,
    ) -> Reading {
        let options = modified.into_iter().fold(source.options().clone(), ReadOptions::modified);
        let options = options.named(location.file_name());
        let (mut kinds, mut seen) = (BTreeSet::new(), HashMap::new());
        let (cutoff, mut expired) = (source.retention().map(Retention::cutoff), BTreeMap::new());
        let on_event = |event| {
            if let Event::Record { mut record, .. } = event
                && location.takes(record.kind())
            {
                kinds.insert(record.kind());
                if is_expired(&record, cutoff) {
                    *expired.entry(record.kind()).or_default() += 1;
                    return ControlFlow::Continue(());
                }
                let mut earlier = |identity: &Identity| {
                    *seen.entry(identity.key()).and_modify(|count| *count += 1).or_insert(0)
                };
                match &mut record {
                    Record::Alert(alert) => make_repeat(alert, earlier(&alert.identity)),
                    Record::Event(event) => make_event_repeat(event, earlier(&event.identity)),
                    _ => {}
                }
                *record.source_mut() = location.name.as_str().into();
                self.0.push((modified.filter(|_| record.kind() == RecordKind::Incidents), record));
            }
            ControlFlow::Continue(())
        };
        let report = input.and_then(|input| soc_formats::read(input, &options, on_event));
        Reading { report: report.unwrap_or_else(|error| failed(&error)), kinds, expired }
    }

    /// Among equal versions the store serves the one that it is given last.
    fn into_store(mut self) -> MemoryStore {
        self.0.sort_by_key(|(file_time, _)| *file_time);
        MemoryStore::new(self.0.into_iter().map(|(_, record)| record))
    }
}

/// The report on a file that could not be read.
pub(crate) fn failed(error: &io::Error) -> Report {
    let mut report = Report::default();
    report.problems.push(Problem::new(None, unreadable(error)));
    report
}

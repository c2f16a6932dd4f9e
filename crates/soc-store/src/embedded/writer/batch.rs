//! Records on their way into segments.
//!
//! Adding a record to a segment takes about as long as parsing it. So in a long read, one
//! run of them is added on a second thread while the next is parsed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{io, mem};

use postcard::experimental::serialized_size;
use soc_core::record::{Fields, Record, RecordKind};

use crate::embedded::folder::Folder;
use crate::embedded::segment::{Builder, Origin, Segment};

/// A run ends at about this much memory. Less input than this starts no thread.
const RUN_BYTES: usize = 1 << 20;
/// A batch is full at about this much memory, which bounds what indexing takes.
const MEMORY: usize = 128 << 20;

type Builders = BTreeMap<RecordKind, Builder>;

#[derive(Default)]
pub(super) struct Batch {
    /// The thread that is adding the last run. It hands the builders back when it ends.
    helper: Option<JoinHandle<io::Result<Builders>>>,
    run: Vec<(Record, Origin)>,
    run_bytes: usize,
    docs: BTreeMap<RecordKind, u32>,
}

impl Batch {
    /// Whether the batch is now full.
    pub(super) fn add(&mut self, record: Record, origin: Origin) -> io::Result<bool> {
        let docs = self.docs.entry(record.kind()).or_default();
        *docs += 1;
        let mut is_full = *docs >= Builder::capacity(record.kind());
        self.run_bytes += memory_of(&record);
        self.run.push((record, origin));
        if self.run_bytes >= RUN_BYTES {
            let (builders, run) = self.take()?;
            is_full |= builders.values().map(Builder::memory).sum::<usize>() >= MEMORY;
            let helper = thread::Builder::new().name("index helper".into());
            self.helper = Some(helper.spawn(|| add_all(builders, run))?);
        }
        Ok(is_full)
    }

    /// Writes and opens the segments, which empties the batch.
    pub(super) fn write(&mut self, folder: &Folder) -> io::Result<Vec<Arc<Segment>>> {
        self.docs.clear();
        let (builders, run) = self.take()?;
        let write = |builder: Builder| folder.open(builder.write(folder.path())?).map(Arc::new);
        add_all(builders, run)?.into_values().map(write).collect()
    }

    /// The builders with all earlier runs in them, and the present run.
    fn take(&mut self) -> io::Result<(Builders, Vec<(Record, Origin)>)> {
        let builders = match self.helper.take() {
            Some(helper) => helper.join().map_err(|_| io::ErrorKind::Other)??,
            None => Builders::new(),
        };
        self.run_bytes = 0;
        Ok((builders, mem::take(&mut self.run)))
    }
}

fn add_all(mut builders: Builders, run: Vec<(Record, Origin)>) -> io::Result<Builders> {
    for kind in BTreeSet::from_iter(run.iter().map(|(record, _)| record.kind())) {
        builders.entry(kind).or_insert_with(|| Builder::new(kind)).add_all(&run)?;
    }
    Ok(builders)
}

fn memory_of(record: &Record) -> usize {
    let text = |fields: &Fields| fields.raw().map(|it| it.name.len() + it.value.len()).sum();
    let held: usize = match record {
        Record::Alert(alert) => text(&alert.original()),
        Record::Event(event) => text(&event.fields),
        Record::Incident(incident) => serialized_size(incident).unwrap_or(0),
        Record::Intel(intel) => serialized_size(intel).unwrap_or(0),
        Record::Asset(asset) => serialized_size(asset).unwrap_or(0),
        _ => 0,
    };
    size_of::<Record>() + held
}

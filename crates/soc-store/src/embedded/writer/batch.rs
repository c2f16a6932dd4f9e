//! Records on their way into segments.
//!
//! In a long read, one run of them is added on a second thread while the next is parsed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{io, mem};

use postcard::experimental::serialized_size;
use rayon::ThreadPoolBuilder;
use soc_core::record::{Fields, Record, RecordKind};

use crate::embedded::folder::Folder;
use crate::embedded::segment::{Builder, Origin, Segment};

/// A run ends at about this much memory. Less input than this starts no thread.
const RUN_BYTES: usize = 1 << 20;
/// A batch is full at about this much memory, which bounds what indexing takes.
const MEMORY: usize = 128 << 20;
/// Writing takes one more thread for so many records.
const DOCS_A_THREAD: usize = 1000;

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
        let docs = mem::take(&mut self.docs).into_values().max().unwrap_or(0) as usize;
        let (builders, run) = self.take()?;
        let write = |builder: Builder| folder.open(builder.write(folder.path())?).map(Arc::new);
        let builders = add_all(builders, run)?;
        // Threads of its own, which end: one that lives on keeps what it allocated, though another
        // has freed it. Nor does a call then wait behind this work.
        let threads = rayon::current_num_threads().min(1 + docs / DOCS_A_THREAD);
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(io::Error::other)?.install(|| builders.into_values().map(write).collect())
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
    for (record, origin) in run {
        let kind = record.kind();
        builders.entry(kind).or_insert_with(|| Builder::new(kind)).add(&record, origin)?;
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

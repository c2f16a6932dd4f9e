//! Records on their way into segments.
//!
//! Adding an alert to a segment takes longer than parsing it. So in a long read, one run of alerts
//! is added on a second thread while the next is parsed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{io, mem};

use soc_core::record::{Alert, Record, RecordKind};

use crate::embedded::folder::Folder;
use crate::embedded::segment::{Builder, Origin, Segment};

/// A run ends at about this much memory. Less input than this starts no thread.
const RUN_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Batch {
    builders: BTreeMap<RecordKind, Builder>,
    /// The thread that is adding the last run. It hands the builder of alerts back when it ends.
    helper: Option<JoinHandle<io::Result<Builder>>>,
    run: Vec<(Record, Origin)>,
    run_bytes: usize,
    alerts: u32,
}

impl Batch {
    /// Whether the batch is now full.
    pub(super) fn add(&mut self, record: Record, origin: Origin) -> io::Result<bool> {
        let Record::Alert(alert) = &record else {
            let kind = record.kind();
            let builder = self.builders.entry(kind).or_insert_with(|| Builder::new(kind));
            builder.add(&record, origin)?;
            return Ok(builder.is_full());
        };
        self.run_bytes += memory_of(alert);
        self.run.push((record, origin));
        self.alerts += 1;
        let mut is_full = self.alerts >= Builder::capacity(RecordKind::Alerts);
        if self.run_bytes >= RUN_BYTES {
            let (builder, run) = self.take_alerts()?;
            is_full |= builder.is_full();
            let helper = thread::Builder::new().name("index helper".into());
            self.helper = Some(helper.spawn(|| add_all(builder, run))?);
        }
        Ok(is_full)
    }

    /// Writes and opens the segments, which empties the batch.
    pub(super) fn write(&mut self, folder: &Folder) -> io::Result<Vec<Arc<Segment>>> {
        if mem::take(&mut self.alerts) > 0 {
            let (builder, run) = self.take_alerts()?;
            self.builders.insert(RecordKind::Alerts, add_all(builder, run)?);
        }
        let write = |builder: Builder| folder.open(builder.write(folder.path())?).map(Arc::new);
        mem::take(&mut self.builders).into_values().map(write).collect()
    }

    /// The builder with all earlier runs in it, and the present run.
    fn take_alerts(&mut self) -> io::Result<(Builder, Vec<(Record, Origin)>)> {
        let builder = match self.helper.take() {
            Some(helper) => helper.join().map_err(|_| io::ErrorKind::Other)??,
            None => Builder::new(RecordKind::Alerts),
        };
        self.run_bytes = 0;
        Ok((builder, mem::take(&mut self.run)))
    }
}

fn add_all(mut builder: Builder, run: Vec<(Record, Origin)>) -> io::Result<Builder> {
    for (record, origin) in &run {
        builder.add(record, *origin)?;
    }
    Ok(builder)
}

fn memory_of(alert: &Alert) -> usize {
    let original = alert.original();
    let text: usize = original.raw().map(|field| field.name.len() + field.value.len()).sum();
    size_of::<Record>() + text
}

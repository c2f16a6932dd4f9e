//! The demo's records, with the times of today and the ids of their files.

use std::io::Cursor;
use std::ops::ControlFlow;

use anyhow::ensure;
use soc_core::MemoryStore;
use soc_core::port::{Caller, Context, Store};
use soc_core::record::{Identity, Record, Time};
use soc_formats::{Event, ReadOptions};
use soc_store::FileSource;

use super::clock::{Shift, WRITTEN_END};

macro_rules! bundled {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../data/records/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &bundled![
    "alerts.jsonl",
    "assets.csv",
    "eve.json",
    "feodo.json",
    "incidents.json",
    "intel.json",
    "malwarebazaar.json",
    "sysmon.jsonl",
    "threatfox.json",
    "urlhaus.csv"
];

/// The bundled records, as if they had ended at `end`.
pub(crate) fn store(end: Time) -> anyhow::Result<MemoryStore> {
    let named = FILES.iter().map(|(name, text)| (FileSource::new(name), text.as_bytes()));
    let as_written = soc_store::read_named(named);
    if end == WRITTEN_END.parse()? {
        return Ok(as_written);
    }
    let (shift, mut records) = (Shift::ending_at(end)?, Vec::new());
    for (name, text) in FILES {
        let (written, moved) = (read(name, text)?, read(name, &shift.apply(text))?);
        ensure!(written.len() == moved.len(), "the demo's {name} cannot be moved to {end}");
        for (mut written, mut record) in written.into_iter().zip(moved) {
            // An id is a hash of the content, times included, and verdicts hold on to it.
            if let Some((own, first)) = identity(&mut record).zip(identity(&mut written)) {
                std::mem::swap(own, first);
            }
            *record.source_mut() = (*name).into();
            records.push(record);
        }
    }
    let cx = Context::new(Caller::local("cli"), "demo", end);
    let sources = as_written.sources(&cx)?;
    Ok(MemoryStore::new(records).with_sources(sources.iter().cloned()))
}

fn read(name: &str, text: &str) -> std::io::Result<Vec<Record>> {
    let mut records = Vec::new();
    soc_formats::read(Cursor::new(text), &ReadOptions::default().named(name), |event| {
        if let Event::Record { record, .. } = event {
            records.push(record);
        }
        ControlFlow::Continue(())
    })?;
    Ok(records)
}

fn identity(record: &mut Record) -> Option<&mut Identity> {
    match record {
        Record::Alert(alert) => Some(&mut alert.identity),
        Record::Event(event) => Some(&mut event.identity),
        Record::Incident(incident) => Some(&mut incident.identity),
        _ => None,
    }
}

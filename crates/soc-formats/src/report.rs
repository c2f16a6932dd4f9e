//! The events of a read, and its final report.

use std::collections::BTreeMap;

use soc_core::port::Problem;
use soc_core::record::{Record, RecordKind};

use crate::Checkpoint;

/// How many problems of one file are reported. The rest are only counted, in [`Report::skipped`].
pub const MAX_PROBLEMS: usize = 20;

/// One step of a read. Lines count from 1.
#[derive(Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "nearly every event is a record")]
pub enum Event {
    /// A record. Its `source` is empty, for the caller to set.
    Record {
        /// What was read.
        record: Record,
        /// Where its entry starts.
        line: u64,
    },
    /// An entry that is by design no record, such as a Suricata flow event.
    Ignored {
        /// Where it starts.
        line: u64,
    },
    /// Something could not be read. The report lists the same problems.
    Problem(Problem),
    /// Comes about once a megabyte, also during a first pass that yields no records.
    Progress {
        /// How many bytes of the input, as stored, have been read.
        bytes: u64,
        /// A point to [`resume`](crate::resume) from, after all the events so far.
        checkpoint: Option<Box<Checkpoint>>,
    },
}

/// What a file held. After [`resume`](crate::resume) it covers the file from its start.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The formats that were recognised, in order of appearance. None in an empty or unknown file.
    pub formats: Vec<String>,
    /// For the format `guessed`: each native field, and the column or path taken for it.
    pub guessed: BTreeMap<String, String>,
    /// What the first of them holds.
    pub kind: Option<RecordKind>,
    /// How many records were given, counting copies and old versions.
    pub records: u64,
    /// How many of those are events.
    #[serde(default)]
    pub events: u64,
    /// How many entries are by design no record.
    pub ignored: u64,
    /// How many entries could not be read.
    pub skipped: u64,
    /// The first [`MAX_PROBLEMS`] problems. Some cost no record, such as an ambiguous date.
    pub problems: Vec<Problem>,
    /// Whether the callback stopped the read.
    pub stopped: bool,
    /// Whether a half-written last entry was left unread because the file is
    /// [growing](crate::ReadOptions::growing). A read that is not `growing` reports it.
    pub unfinished: bool,
    /// Where to go on after an append. There is none after a stop, nor for a file that must be
    /// read whole (gzip, a JSON array or bundle, an unknown layout): read that anew when it changes.
    pub checkpoint: Option<Box<Checkpoint>>,
}

impl Report {
    pub(crate) fn count(&mut self, record: &Record) {
        self.records += 1;
        self.events += u64::from(record.kind() == RecordKind::Events);
    }

    /// The names of the formats as one text, such as `wazuh` or `wazuh, suricata`.
    pub fn format(&self) -> Option<String> {
        (!self.formats.is_empty()).then(|| self.formats.join(", "))
    }
}

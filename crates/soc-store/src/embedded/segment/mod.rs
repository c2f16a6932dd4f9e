//! A segment: an immutable file of records of one kind. Alerts and events are kept in columns, and
//! other records whole and compressed. A document is a record's number in its segment.
//!
//! | Part | Holds | Serves |
//! |---|---|---|
//! | [fields] | For each field, its different values and each document's code among them | `query`, `where`, counts, and an answer's rows |
//! | [`Number`] | Time, key, severity, status and origin | Filters and order |
//! | [`Label`] | Titles, hosts, users, addresses and techniques, each with its alerts | Filters and triage |
//! | [terms] | Ids, entities, mentions and the keys of intel | Whole matches |
//! | [records] | Incidents, intel and assets | Their rows |

mod among;
mod blocks;
mod build;
mod coded;
mod column;
mod fields;
mod grams;
mod labels;
mod map;
mod pack;
mod postings;
mod records;
mod schema;
mod strings;
mod terms;

use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use soc_core::record::{Alert, Identity, Key, Record, RecordKind, Severity, Status, Time};

use self::among::KnownSets;
use self::blocks::Blocks;
pub(super) use self::build::Builder;
use self::column::Column;
use self::fields::Fields;
pub(super) use self::fields::{
    AlertMentions, Columns, Entry, FieldColumn, Matcher, Place, TextReader,
};
pub(super) use self::labels::Labels;
use self::pack::{Digest, Pack};
use self::records::Records;
pub(super) use self::schema::{
    Label, Lookup, Number, address_bytes, bytes_address, number_time, time_number,
};
pub(super) use self::terms::Term;
use self::terms::Terms;
use super::damaged;

/// The ending of a segment's file name.
pub(super) const EXTENSION: &str = "segment";

/// What it takes to open a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SegmentFile {
    /// Random, so that a rebuilt index never reuses the name of a file that a reader has mapped.
    pub(super) id: u64,
    pub(super) kind: RecordKind,
    pub(super) docs: u32,
    pub(super) digest: Digest,
}

impl SegmentFile {
    fn name_of(id: u64) -> String {
        format!("{id:016x}.{EXTENSION}")
    }

    pub(super) fn name(&self) -> String {
        Self::name_of(self.id)
    }
}

/// Where a record was read.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) part: u64,
    /// How many records of its file came before it.
    pub(super) position: u64,
    pub(super) repeat_of: Option<Key>,
}

pub(super) struct Segment {
    pub(super) file: SegmentFile,
    pub(super) fields: Fields,
    numbers: Vec<Column>,
    labels: Vec<Labels>,
    terms: Terms,
    records: Records,
    blocks: Arc<Blocks>,
    known_sets: KnownSets,
}

impl Segment {
    pub(super) fn open(folder: &Path, file: SegmentFile) -> io::Result<Self> {
        let pack = Pack::open(folder.join(file.name()), file.digest)?;
        let column = |name| Column::open(&pack, name);
        let labels = |label| Labels::open(&pack, label);
        Ok(Self {
            file,
            fields: Fields::open(&pack, file.kind)?,
            numbers: Number::NAMES.into_iter().map(column).collect::<io::Result<_>>()?,
            labels: Label::ALL.into_iter().map(labels).collect::<io::Result<_>>()?,
            terms: Terms::open(&pack)?,
            records: Records::open(&pack)?,
            blocks: pack.blocks,
            known_sets: KnownSets::default(),
        })
    }

    /// Whether what has been read from it can be relied on. If not, it must be opened again, which
    /// fails if it is damaged.
    pub(super) fn is_sound(&self) -> bool {
        self.blocks.is_sound()
    }

    /// Whether its file is still there. One that has been touched makes it unsound.
    pub(super) fn check_file(&self) -> bool {
        self.blocks.check_file()
    }

    /// Whether its file is there as it was opened, and no read has met damage.
    pub(super) fn is_intact(&self) -> bool {
        self.check_file() && self.is_sound()
    }

    #[expect(clippy::indexing_slicing, reason = "`open` reads a column for every variant")]
    pub(super) fn column(&self, number: Number) -> &Column {
        &self.numbers[number as usize]
    }

    #[expect(clippy::indexing_slicing, reason = "`open` reads a column for every variant")]
    pub(super) fn labels(&self, label: Label) -> &Labels {
        &self.labels[label as usize]
    }

    #[inline]
    pub(super) fn number(&self, number: Number, doc: u32) -> u64 {
        self.column(number).get(doc)
    }

    /// The first and the last moment that a document covers. Both are 0 if it has no time.
    #[inline]
    pub(super) fn span(&self, doc: u32) -> (u64, u64) {
        let time = self.number(Number::Time, doc);
        let [before, after] = [Number::Before, Number::After].map(|it| self.number(it, doc));
        (time.saturating_sub(before), time.saturating_add(after))
    }

    pub(super) fn origin(&self, doc: u32) -> Origin {
        Origin {
            part: self.number(Number::Part, doc),
            position: self.number(Number::Position, doc),
            repeat_of: Some(self.number(Number::RepeatOf, doc)).filter(|key| *key != 0).map(Key),
        }
    }

    /// False for nearly every term that no document has, and for no other.
    #[inline]
    pub(super) fn may_contain(&self, term: Term) -> bool {
        self.terms.may_contain(term)
    }

    /// The documents that have the term, served or not.
    #[inline]
    pub(super) fn postings(&self, term: Term) -> impl Iterator<Item = u32> {
        self.terms.postings(term)
    }

    /// A stored record. Its `source` is not set: a file's name can change while its records stay.
    pub(super) fn stored<T: DeserializeOwned>(&self, doc: u32) -> io::Result<T> {
        self.records.get(doc)
    }

    /// An event's ids.
    pub(super) fn identity(&self, doc: u32) -> io::Result<Identity> {
        self.fields.identity(doc, Key(self.number(Number::Key, doc)))
    }

    /// When a record's activity began and was last seen, where that is not its time.
    fn seen(&self, doc: u32) -> (Option<Time>, Option<Time>) {
        let ((first, last), time) = (self.span(doc), self.number(Number::Time, doc));
        (number_time(first).filter(|_| first < time), number_time(last).filter(|_| last > time))
    }

    /// Without its `source`, likewise. `texts` must be a reader of this segment's fields.
    pub(super) fn alert(&self, doc: u32, texts: &mut TextReader<'_>) -> io::Result<Alert> {
        let number = |number| self.number(number, doc);
        let mut alert = self.fields.alert(doc, Key(number(Number::Key)), texts)?;
        alert.timestamp = number_time(number(Number::Time));
        (alert.first_seen, alert.last_seen) = self.seen(doc);
        alert.updated = number_time(number(Number::Updated));
        let severity = Severity::ALL.get(number(Number::Severity) as usize);
        let words = severity.zip(Status::ALL.get(number(Number::Status) as usize));
        let (severity, status) = words.ok_or_else(|| damaged("an alert has no status"))?;
        (alert.severity, alert.status) = (*severity, *status);
        Ok(alert)
    }

    /// A record of any kind, likewise.
    pub(super) fn record(&self, doc: u32, texts: &mut TextReader<'_>) -> io::Result<Record> {
        match self.file.kind {
            RecordKind::Events => {
                let time = number_time(self.number(Number::Time, doc));
                let time = time.ok_or_else(|| damaged("an event has no time"))?;
                let key = Key(self.number(Number::Key, doc));
                let mut event = self.fields.event(doc, key, time, texts)?;
                (event.first_seen, event.last_seen) = self.seen(doc);
                Ok(Record::Event(event))
            }
            RecordKind::Alerts => self.alert(doc, texts).map(Record::Alert),
            RecordKind::Incidents => self.stored(doc).map(Record::Incident),
            RecordKind::Intel => self.stored(doc).map(Record::Intel),
            RecordKind::Assets => self.stored(doc).map(Record::Asset),
            _ => Err(damaged("a segment is of no known kind")),
        }
    }
}

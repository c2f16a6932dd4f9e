//! A column for every field of a segment's alerts or events.
//!
//! A column has a dictionary of its different values, and for each document the code of its value.
//! So a condition is tried once on each different value, and a field that a question does not name
//! is never read. Neither is stored in another form: [`alerts`] and [`shapes`] put one together again.

mod alert_mentions;
mod alerts;
mod build;
mod column;
mod digits;
mod matcher;
mod mentions;
mod scan;
mod shapes;
mod text_blocks;
mod texts;
mod write;

use std::io;

use soc_core::record::{Common, FieldName, Indicator, RecordKind};

pub(in crate::embedded) use self::alert_mentions::AlertMentions;
pub(super) use self::build::FieldsBuilder;
pub(in crate::embedded) use self::column::{Entry, FieldColumn};
pub(in crate::embedded) use self::matcher::{Matcher, Place};
use self::shapes::Shapes;
pub(in crate::embedded) use self::texts::TextReader;
use self::texts::{Candidates, Texts};
use super::blocks::Section;
use super::pack::Pack;
use super::strings::Strings;
use crate::embedded::bitset::BitSet;

/// A column's key is one of these bytes, and then its name.
const COMMON: u8 = b'c';
const SEARCHED: u8 = b's';
/// Dumps, and the values of JSON in a string, which `query` finds in that string.
const UNSEARCHED: u8 = b'u';
/// An alert's id, if `query` finds a part of it. This column and the next have no name.
const ID: u8 = b'i';
/// The texts of alerts that are no value of any field.
const HIDDEN: u8 = b'h';

fn key(tag: u8, name: &str) -> Vec<u8> {
    [&[tag], name.as_bytes()].concat()
}

/// Whether `query` looks in the column of this key.
fn is_searched(kind: RecordKind, key: &[u8]) -> bool {
    match kind {
        RecordKind::Alerts => matches!(key, [SEARCHED | ID, ..] | b"cdecoded"),
        _ => !matches!(key, [UNSEARCHED, ..] | b"csource"),
    }
}

/// Whether the column of this key is a field's.
fn is_named(key: &[u8]) -> bool {
    !matches!(key, [ID | HIDDEN])
}

/// Which of a segment's columns are meant.
pub(in crate::embedded) enum Columns {
    Of(FieldName),
    Searched,
}

pub(in crate::embedded) struct Fields {
    kind: RecordKind,
    /// In ascending order. A column's number is its place here.
    keys: Strings,
    /// Where each column's parts are in the sections below.
    layouts: Section,
    codes: Section,
    listed: Section,
    integers: Section,
    addresses: Section,
    texts: Texts,
    /// The keys that the texts of events mention.
    event_mentions: Option<Strings>,
    pub(in crate::embedded) alert_mentions: Option<AlertMentions>,
    shapes: Shapes,
}

impl Fields {
    pub(super) fn open(pack: &Pack, kind: RecordKind) -> io::Result<Self> {
        let of_events =
            (kind == RecordKind::Events).then(|| Strings::open(pack, mentions::SECTION));
        let of_alerts = (kind == RecordKind::Alerts).then(|| AlertMentions::open(pack));
        Ok(Self {
            kind,
            keys: Strings::open(pack, "fields.keys")?,
            layouts: pack.section("fields.layouts")?,
            codes: pack.section("fields.codes")?,
            listed: pack.section("fields.listed")?,
            integers: pack.section("fields.integers")?,
            addresses: pack.section("fields.addresses")?,
            texts: Texts::open(pack, kind)?,
            event_mentions: of_events.transpose()?,
            alert_mentions: of_alerts.transpose()?,
            shapes: Shapes::open(pack)?,
        })
    }

    pub(in crate::embedded) fn reader(&self) -> TextReader<'_> {
        TextReader::new(&self.texts)
    }

    fn number_of(&self, key: &[u8]) -> Option<usize> {
        let number = self.keys.partition_point(|own| own < key);
        (self.keys.get(number) == key).then_some(number)
    }

    fn all_where(&self, test: impl Fn(&[u8]) -> bool) -> Vec<FieldColumn<'_>> {
        let (key, numbers) = (self.keys.reader(), 0..self.keys.len());
        numbers.filter(|number| test(key(*number))).map(|it| FieldColumn::new(self, it)).collect()
    }

    fn searched(&self) -> Vec<FieldColumn<'_>> {
        self.all_where(|key| is_searched(self.kind, key))
    }

    /// The columns that hold a field's values. That of `source` holds the numbers of parts.
    pub(in crate::embedded) fn columns_of(&self, field: &FieldName) -> Vec<FieldColumn<'_>> {
        let keys = match field {
            FieldName::Common(name) => vec![key(COMMON, name.as_str())],
            FieldName::Original(path) => {
                [SEARCHED, UNSEARCHED].map(|it| key(it, path.raw())).into()
            }
            FieldName::Any => {
                let is_left_out = |name: Common| name == Common::Source || name.is_of_alerts();
                return self
                    .all_where(|key| is_named(key) && !common_of(key).is_some_and(is_left_out));
            }
        };
        let numbers = keys.iter().filter_map(|key| self.number_of(key));
        numbers.map(|number| FieldColumn::new(self, number)).collect()
    }

    /// Every field that has a column. One that has two comes twice.
    pub(in crate::embedded) fn names(&self) -> impl Iterator<Item = FieldName> {
        (0..self.keys.len()).map(self.keys.reader()).filter_map(|key| match key {
            [COMMON, ..] => common_of(key).map(FieldName::Common),
            _ if !is_named(key) => None,
            _ => Some(FieldName::Original(str::from_utf8(key.get(1..)?).ok()?.into())),
        })
    }

    /// Adds to `found` those of `docs` that have a matching value, and maybe others that do.
    pub(in crate::embedded) fn find(
        &self,
        columns: &Columns,
        matcher: &Matcher,
        docs: &BitSet,
        found: &mut BitSet,
    ) {
        let of_field = match columns {
            Columns::Of(field) => Some(self.columns_of(field)),
            Columns::Searched => None,
        };
        if of_field.as_ref().is_some_and(Vec::is_empty) {
            return;
        }
        let candidates = matcher.candidates(&self.texts);
        if candidates.is_empty() && matcher.is_for_texts_only() {
            return;
        }
        let (mut columns, mut reader) =
            (of_field.unwrap_or_else(|| self.searched()), self.reader());
        if self.texts.postings().is_some() {
            // What a small dictionary finds need not be looked for in a large one.
            columns.sort_by_key(FieldColumn::len);
        }
        for column in columns {
            let mut codes = matcher.fixed_codes(&column);
            let mut search = Search { matcher, docs, found, codes: &mut codes };
            search.in_texts(&self.texts, &column, &candidates, &mut reader);
            column.find(&codes, docs, found);
        }
    }

    /// Whether any document has a text in this field that passes both the matcher and the test.
    pub(in crate::embedded) fn has_text(
        &self,
        field: &FieldName,
        matcher: &Matcher,
        test: impl Fn(&str) -> bool,
    ) -> bool {
        let (mut reader, candidates) = (self.reader(), matcher.candidates(&self.texts));
        let mut buffer = String::new();
        for column in self.columns_of(field) {
            for number in self.texts.among(column.texts(), &candidates).flat_map(|(_, run)| run) {
                let text = reader.get(number);
                if matcher.passes(text, &mut buffer) && test(text) {
                    return true;
                }
            }
        }
        false
    }

    /// As [`Fields::find`], for the events that mention an indicator, given the texts that do, in order.
    pub(in crate::embedded) fn find_mention(
        &self,
        indicator: &Indicator,
        texts: &[u32],
        docs: &BitSet,
        found: &mut BitSet,
    ) {
        let address = indicator.key().parse::<std::net::Ipv4Addr>().ok();
        if texts.is_empty() && address.is_none() {
            return;
        }
        for column in self.searched() {
            let mut codes = scan::Codes::default();
            if let Some(address) = address {
                codes.add_all(column.addresses_between(address, address));
            }
            let own = column.texts();
            let later = texts.iter().skip(texts.partition_point(|text| *text < own.start));
            later
                .take_while(|text| own.contains(text))
                .for_each(|it| codes.add(column.code_of(*it)));
            column.find(&codes, docs, found);
        }
    }
}

/// The search of one column.
struct Search<'s> {
    matcher: &'s Matcher,
    docs: &'s BitSet,
    found: &'s mut BitSet,
    /// The matching values whose documents are yet to be found in the column's array.
    codes: &'s mut scan::Codes,
}

impl Search<'_> {
    fn in_texts(
        &mut self,
        texts: &Texts,
        column: &FieldColumn<'_>,
        candidates: &Candidates,
        reader: &mut TextReader<'_>,
    ) {
        let (postings, mut buffer) = (texts.postings(), String::new());
        for (block, run) in texts.among(column.texts(), candidates) {
            let is_open = |doc| self.docs.contains(doc) && !self.found.contains(doc);
            // guard: frequent_texts_are_read
            let listed = postings.filter(|_| !texts.has_frequent(block));
            if listed.is_some_and(|it| !it.of(run.start as usize..run.end as usize).any(is_open)) {
                continue;
            }
            self.matcher.for_each_passing(&reader.run(block, run), &mut buffer, |number| {
                let own = postings.map(|it| it.of(number as usize..number as usize + 1));
                match own.filter(|docs| docs.len() > 0) {
                    Some(docs) => self.found.extend(docs),
                    None => self.codes.add(column.code_of(number)),
                }
            });
        }
    }
}

fn common_of(key: &[u8]) -> Option<Common> {
    Common::from_word(str::from_utf8(key.strip_prefix(&[COMMON])?).ok()?)
}

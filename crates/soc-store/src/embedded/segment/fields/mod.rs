//! A column for every field of a segment's alerts or events.
//!
//! A column has a dictionary of its different values, and for each document the code of its value.
//! So a condition is tried once on each different value, and a field that a question does not name
//! is never read. Events are stored in no other form: [`shapes`] puts one together again.

mod build;
mod column;
mod matcher;
mod mentions;
mod scan;
mod shapes;
mod texts;

use std::io;

use soc_core::record::{Common, FieldName, Indicator};

pub(super) use self::build::FieldsBuilder;
pub(in crate::embedded) use self::column::{Entry, FieldColumn};
pub(in crate::embedded) use self::matcher::{Matcher, Place};
use self::shapes::Shapes;
pub(in crate::embedded) use self::texts::TextReader;
use self::texts::Texts;
use super::blocks::Section;
use super::pack::Pack;
use super::strings::Strings;
use crate::embedded::bitset::BitSet;

/// A column's key is one of these bytes, and then its name.
const COMMON: u8 = b'c';
const SEARCHED: u8 = b's';
/// Dumps, and the values of JSON in a string, which `query` finds in that string.
const UNSEARCHED: u8 = b'u';

fn key(tag: u8, name: &str) -> Vec<u8> {
    [&[tag], name.as_bytes()].concat()
}

/// Whether `query` looks in an event's column of this key.
fn is_searched(key: &[u8]) -> bool {
    !matches!(key, [UNSEARCHED, ..] | b"csource")
}

/// Which of a segment's columns are meant.
pub(in crate::embedded) enum Columns {
    Of(FieldName),
    Searched,
}

pub(in crate::embedded) struct Fields {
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
    mentions: Strings,
    shapes: Shapes,
}

impl Fields {
    pub(super) fn open(pack: &Pack) -> io::Result<Self> {
        Ok(Self {
            keys: Strings::open(pack, "fields.keys")?,
            layouts: pack.section("fields.layouts")?,
            codes: pack.section("fields.codes")?,
            listed: pack.section("fields.listed")?,
            integers: pack.section("fields.integers")?,
            addresses: pack.section("fields.addresses")?,
            texts: Texts::open(pack)?,
            mentions: Strings::open(pack, mentions::SECTION)?,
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

    /// The columns that hold a field's values. That of `source` holds the numbers of parts.
    pub(in crate::embedded) fn columns_of(&self, field: &FieldName) -> Vec<FieldColumn<'_>> {
        let keys = match field {
            FieldName::Common(name) => vec![key(COMMON, name.as_str())],
            FieldName::Original(path) => {
                [SEARCHED, UNSEARCHED].map(|it| key(it, path.raw())).into()
            }
            FieldName::Any => {
                let is_left_out = |name: Common| name == Common::Source || name.is_of_alerts();
                return self.all_where(|key| !common_of(key).is_some_and(is_left_out));
            }
        };
        let numbers = keys.iter().filter_map(|key| self.number_of(key));
        numbers.map(|number| FieldColumn::new(self, number)).collect()
    }

    /// Every field that has a column. One that has two comes twice.
    pub(in crate::embedded) fn names(&self) -> impl Iterator<Item = FieldName> {
        (0..self.keys.len()).map(self.keys.reader()).filter_map(|key| match key {
            [COMMON, ..] => common_of(key).map(FieldName::Common),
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
        let columns = match columns {
            Columns::Of(field) => self.columns_of(field),
            Columns::Searched => self.all_where(is_searched),
        };
        if columns.is_empty() {
            return;
        }
        let (mut reader, candidates) = (self.reader(), matcher.candidates(&self.texts));
        for column in columns {
            column.find(&matcher.codes(&column, &candidates, &mut reader), docs, found);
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
        let (mut has, mut buffer) = (false, String::new());
        for column in self.columns_of(field) {
            reader.for_each(column.texts(), &candidates, |_, text| {
                has = has || (matcher.passes(text, &mut buffer) && test(text));
            });
        }
        has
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
        for column in self.all_where(is_searched) {
            let mut codes = scan::Codes::default();
            if let Some(address) = address {
                codes.add_all(column.addresses_between(address, address));
            }
            let own = column.texts();
            let later = texts.iter().skip(texts.partition_point(|text| *text < own.start));
            later.take_while(|text| **text < own.end).for_each(|it| codes.add(column.code_of(*it)));
            column.find(&codes, docs, found);
        }
    }
}

fn common_of(key: &[u8]) -> Option<Common> {
    Common::from_word(str::from_utf8(key.strip_prefix(&[COMMON])?).ok()?)
}

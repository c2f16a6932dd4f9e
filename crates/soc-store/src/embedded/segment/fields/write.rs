//! Writes the values that were gathered as columns.

#![expect(clippy::indexing_slicing, reason = "each list is sized for what it is indexed by")]

use std::io;
use std::net::Ipv4Addr;

use rayon::prelude::*;
use soc_core::record::RecordKind;

use super::build::{FieldsBuilder, NameUse, Values};
use super::column::{Entry, Layout, code_width};
use super::text_blocks::{self, Keep, Text};
use super::{alert_mentions, is_searched, mentions, texts};
use crate::embedded::FastMap;
use crate::embedded::segment::pack::PackWriter;
use crate::embedded::segment::{Term, coded, column, postings, strings};

/// A column gets an array if one in so many documents has a value.
const DENSE: usize = 10;
/// A text lists its alerts unless more than one in so many has it. Reading the array is then quicker.
const LISTED: u32 = 32;

impl FieldsBuilder {
    /// Returns the term of each mention: with an alert that has it, or with a text of events.
    pub(in crate::embedded::segment) fn write(
        self,
        pack: &mut PackWriter,
        kind: RecordKind,
        docs: u32,
    ) -> io::Result<Vec<(Term, u32)>> {
        let mut keys = Vec::from_iter(self.keys.entries());
        keys.sort_unstable();
        self.write_names(pack, &keys)?;

        let (different, of_key) = self.without_copies(&keys);
        let encode = |values| Encoded::new(values, docs, kind == RecordKind::Alerts);
        let mut columns: Vec<_> = different.into_par_iter().map(encode).collect();
        for ((key, _), column) in keys.iter().zip(&of_key) {
            columns[*column].is_searched |= is_searched(kind, key);
        }
        let mut last = Layout::default();
        for column in &mut columns {
            column.layout = column.layout_after(&last);
            last = column.layout.clone();
        }
        let layouts = of_key.iter().flat_map(|column| columns[*column].layout.to_numbers());
        pack.numbers("fields.layouts", &Vec::from_iter(layouts))?;
        pack.section("fields.codes", columns.iter().map(|it| &it.array))?;
        pack.section("fields.listed", columns.iter().map(|it| it.listed.as_flattened()))?;
        pack.section("fields.integers", columns.iter().map(|it| it.integers.as_flattened()))?;
        pack.section("fields.addresses", columns.iter().map(|it| it.addresses.as_flattened()))?;

        let all = Vec::from_iter(columns.iter().flat_map(Encoded::marked_texts));
        if kind != RecordKind::Alerts {
            let found = text_blocks::write(pack, &all, Keep::Texts)?;
            return mentions::write(pack, found);
        }
        let found = text_blocks::write(pack, &all, Keep::Nothing)?;
        let plain = Vec::from_iter(all.iter().map(|it| it.text));
        coded::write(pack, texts::SECTION, &plain, columns.iter().map(|it| it.texts.len()))?;
        let mut listed = Vec::new();
        columns.iter().for_each(|column| column.add_postings(&mut listed));
        postings::write(pack, texts::SECTION, all.len(), listed.iter().copied())?;
        columns.retain(|column| column.is_searched);
        alert_mentions::write(pack, docs, &columns, found, &self.own_mentions)
    }

    fn write_names(&self, pack: &mut PackWriter, keys: &[(&[u8], u32)]) -> io::Result<()> {
        strings::write(pack, "fields.keys", keys.iter().map(|(key, _)| *key))?;
        let mut places = vec![0; keys.len()];
        (0..).zip(keys).for_each(|(place, (_, column))| places[*column as usize] = place);
        let place = |name: &NameUse| places.get(name.column as usize).copied().unwrap_or(0);
        strings::write(pack, "names", self.names.entries().map(|(name, _)| name))?;
        pack.numbers("names.columns", &Vec::from_iter(self.uses.iter().map(place)))?;
        strings::write(pack, "shapes", self.shapes.entries().map(|(shape, _)| shape))?;
        column::write(pack, "shape", &self.shape_of_doc)
    }

    /// The different columns, and the place among them of each key's. A common name mostly has just
    /// what one original field has, and the two are then written once.
    fn without_copies(&self, keys: &[(&[u8], u32)]) -> (Vec<&Values>, Vec<usize>) {
        let (mut different, mut known) = (Vec::new(), FastMap::default());
        let place = |(_, column): &(_, u32)| {
            let values = &self.columns[*column as usize];
            *known.entry((&values.pairs, values.different.content())).or_insert_with(|| {
                different.push(values);
                different.len() - 1
            })
        };
        let places = keys.iter().map(place).collect();
        (different, places)
    }
}

/// A column as it is written.
#[derive(Default)]
pub(super) struct Encoded<'v> {
    pairs: &'v [(u32, u32)],
    /// By a value's number in the order in which they came.
    codes: Vec<u32>,
    array: Vec<u8>,
    listed: Vec<[u8; 8]>,
    integers: Vec<[u8; 8]>,
    addresses: Vec<[u8; 4]>,
    texts: Vec<&'v str>,
    /// For each text of alerts, whether it is too frequent to list them.
    frequent: Vec<bool>,
    docs: u32,
    is_searched: bool,
    layout: Layout,
}

impl<'v> Encoded<'v> {
    fn new(values: &'v Values, docs: u32, is_of_alerts: bool) -> Self {
        let mut column = Self { pairs: &values.pairs, ..Self::default() };
        let (mut integers, mut addresses, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (bytes, number) in values.different.entries() {
            match Entry::of(str::from_utf8(bytes).unwrap_or_default()) {
                Entry::Integer(integer) => integers.push((integer, number)),
                Entry::Address(address) => addresses.push((address.to_bits(), number)),
                Entry::Text(text) => texts.push((text, number)),
            }
        }
        integers.sort_unstable_by_key(|(integer, _)| *integer);
        addresses.sort_unstable_by_key(|(address, _)| *address);
        if is_of_alerts {
            // Similar texts come together, so that a block holds few different sequences.
            texts.sort_by_cached_key(|(text, _)| sort_prefix(text));
        }
        column.integers.extend(integers.iter().map(|(integer, _)| integer.to_le_bytes()));
        column.addresses.extend(addresses.iter().map(|(address, _)| address.to_be_bytes()));
        column.texts.extend(texts.iter().map(|(text, _)| text));
        let fixed = integers.iter().map(|it| it.1).chain(addresses.iter().map(|it| it.1));
        column.codes = vec![0; values.different.len()];
        for (code, number) in (1..).zip(fixed.chain(texts.iter().map(|it| it.1))) {
            column.codes[number as usize] = code;
        }
        if is_of_alerts && !texts.is_empty() {
            let mut counts = vec![0u32; values.different.len()];
            values.pairs.iter().for_each(|(_, number)| counts[*number as usize] += 1);
            let most = (docs / LISTED).max(2);
            column.frequent.extend(texts.iter().map(|(_, number)| counts[*number as usize] > most));
        }
        column.place_codes(docs);
        column
    }

    fn place_codes(&mut self, docs: u32) {
        let by_doc = || self.pairs.chunk_by(|a, b| a.0 == b.0);
        self.docs = by_doc().count() as u32;
        let width = code_width(self.codes.len());
        let is_dense = self.docs as usize * DENSE >= docs as usize;
        if is_dense {
            self.array = vec![0; docs.next_multiple_of(64) as usize * width];
        }
        let mut last = None;
        for (doc, number) in self.pairs {
            let (code, at) = (self.codes[*number as usize], *doc as usize * width);
            match width {
                _ if !is_dense || last.replace(doc) == Some(doc) => {
                    self.listed.push((u64::from(code) << 32 | u64::from(*doc)).to_le_bytes());
                }
                1 => self.array[at] = code as u8,
                2 => self.array[at..at + 2].copy_from_slice(&(code as u16).to_le_bytes()),
                _ => self.array[at..at + 4].copy_from_slice(&code.to_le_bytes()),
            }
        }
    }

    fn layout_after(&self, last: &Layout) -> Layout {
        let after = |last: &std::ops::Range<u32>, len: usize| last.end..last.end + len as u32;
        Layout {
            codes: after(&last.codes, self.array.len()),
            listed: after(&last.listed, self.listed.len()),
            integers: after(&last.integers, self.integers.len()),
            addresses: after(&last.addresses, self.addresses.len()),
            texts: after(&last.texts, self.texts.len()),
            docs: self.docs,
        }
    }

    fn marked_texts(&self) -> impl Iterator<Item = Text<'v>> {
        self.texts.iter().enumerate().map(|(place, text)| Text {
            text,
            is_searched: self.is_searched,
            is_frequent: self.frequent.get(place) == Some(&true),
        })
    }

    /// Adds the number of each text that lists its alerts, with each of those.
    fn add_postings(&self, all: &mut Vec<(u32, u32)>) {
        let fixed = (self.integers.len() + self.addresses.len()) as u32;
        if self.frequent.contains(&false) {
            all.extend(self.pairs.iter().filter_map(|(doc, number)| {
                let place = (self.codes[*number as usize] - 1).checked_sub(fixed)?;
                (!self.frequent[place as usize]).then_some((self.layout.texts.start + place, *doc))
            }));
        }
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = Ipv4Addr> {
        self.addresses.iter().copied().map(Ipv4Addr::from)
    }

    /// The numbers of its texts among all those of the segment.
    pub(super) fn texts(&self) -> std::ops::Range<u32> {
        self.layout.texts.clone()
    }

    /// Each document that has an address or a text, with that one's place among both.
    pub(super) fn addresses_and_texts(&self) -> impl Iterator<Item = (u32, usize)> {
        self.pairs.iter().filter_map(|(doc, number)| {
            Some((
                *doc,
                (self.codes[*number as usize] as usize - 1).checked_sub(self.integers.len())?,
            ))
        })
    }
}

/// A text's first bytes, as a number that sorts as they do.
fn sort_prefix(text: &str) -> [u64; 2] {
    let mut bytes = [[0; 8]; 2];
    bytes.as_flattened_mut().iter_mut().zip(text.bytes()).for_each(|(byte, own)| *byte = own);
    bytes.map(u64::from_be_bytes)
}

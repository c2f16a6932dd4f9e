//! Gathers the values of alerts or events by field, and writes them as columns.

use std::io;

use rayon::prelude::*;
use soc_core::record::{Alert, Common, Event, FieldName, Fields, Searchable};

use super::column::{Entry, Layout, code_width};
use super::shapes::FORMAT;
use super::{COMMON, SEARCHED, UNSEARCHED, is_searched, key, texts};
use crate::embedded::segment::pack::PackWriter;
use crate::embedded::segment::strings::{self, Interner};
use crate::embedded::segment::{Term, column};

/// A column gets an array if one in so many documents has a value.
const DENSE: usize = 10;
/// Roughly what a name, a column or a different value takes besides its text, until it is written.
const NAME_BYTES: usize = 64;
const COLUMN_BYTES: usize = 640;
const VALUE_BYTES: usize = 56;

#[derive(Default)]
pub(in crate::embedded::segment) struct FieldsBuilder {
    /// A tag and a name as written. What is known of each stands at its number in `uses`.
    names: Interner,
    uses: Vec<NameUse>,
    last_name: u32,
    keys: Interner,
    columns: Vec<Values>,
    shapes: Interner,
    shape_of_doc: Vec<u32>,
    /// The shape of the event that is being added.
    shape: Vec<u8>,
    memory: usize,
}

struct NameUse {
    column: u32,
    /// The name that came after it last time. It nearly always does again, which spares a look-up.
    next: u32,
}

#[derive(Default)]
struct Values {
    different: Interner,
    /// A document and the number of one of its values.
    pairs: Vec<(u32, u32)>,
}

#[expect(clippy::indexing_slicing, reason = "names and columns are numbered as they are added")]
impl FieldsBuilder {
    pub(in crate::embedded::segment) fn memory(&self) -> usize {
        self.memory
    }

    pub(in crate::embedded::segment) fn add_alert(&mut self, doc: u32, part: u64, alert: &Alert) {
        Searchable::from(alert).for_each_common(|name, value| {
            if name != Common::Source {
                self.add(doc, COMMON, name.as_str(), value);
            }
        });
        self.add(doc, COMMON, Common::Source.as_str(), &part.to_string());
        self.add_original(doc, &alert.original());
        self.shape.clear();
    }

    pub(in crate::embedded::segment) fn add_event(&mut self, doc: u32, part: u64, event: &Event) {
        let format = event.identity.id().raw().rsplit_once(':').map_or("", |(format, _)| format);
        let format = self.name(FORMAT, format);
        self.shape.extend_from_slice(&format.to_le_bytes());
        for (name, value) in event.common.raw() {
            self.add(doc, COMMON, name.as_str(), value);
        }
        let written = self.add_original(doc, &event.fields);
        let known = self.shapes.len();
        self.shape_of_doc.push(self.shapes.number_of(&self.shape[..written]));
        self.memory += if self.shapes.len() > known { written + NAME_BYTES } else { 4 };
        for decoded in Searchable::from(event).decoded().iter().filter(|text| !text.is_empty()) {
            self.add(doc, COMMON, Common::Decoded.as_str(), decoded);
        }
        self.add(doc, COMMON, Common::Source.as_str(), &part.to_string());
        self.shape.clear();
    }

    /// Returns where the shape ends. The values of JSON in a string come after those that were
    /// written, so that a column gives those first.
    fn add_original(&mut self, doc: u32, fields: &Fields) -> usize {
        let mut may_hold_json = Vec::new();
        for field in fields.raw().filter(|field| !field.value.is_empty()) {
            self.add(
                doc,
                if field.searched { SEARCHED } else { UNSEARCHED },
                field.name,
                field.value,
            );
            if field.value.trim_ascii_start().starts_with(['{', '[']) {
                may_hold_json.push(field);
            }
        }
        let written = self.shape.len();
        for field in may_hold_json {
            FieldName::for_each_embedded(field.name, field.value, |path, value| {
                self.add(doc, UNSEARCHED, path, value);
            });
        }
        written
    }

    fn add(&mut self, doc: u32, tag: u8, name: &str, value: &str) {
        let name = self.name(tag, name);
        self.shape.extend_from_slice(&name.to_le_bytes());
        let Values { different, pairs } =
            &mut self.columns[self.uses[name as usize].column as usize];
        let known = different.len();
        let number = match pairs.last() {
            Some((_, last)) if different.get(*last) == value.as_bytes() => *last,
            _ => different.number_of(value.as_bytes()),
        };
        pairs.push((doc, number));
        self.memory += 12 + if different.len() > known { value.len() + VALUE_BYTES } else { 0 };
    }

    fn name(&mut self, tag: u8, name: &str) -> u32 {
        let expected = self.uses.get(self.last_name as usize).map(|last| last.next);
        let is_it =
            |number: &u32| self.names.get(*number).split_first() == Some((&tag, name.as_bytes()));
        self.last_name = expected.filter(is_it).unwrap_or_else(|| self.look_up(tag, name));
        self.last_name
    }

    fn look_up(&mut self, tag: u8, name: &str) -> u32 {
        let number = self.names.number_of(&key(tag, name));
        if number as usize == self.uses.len() {
            let column = match FieldName::original(name) {
                FieldName::Original(path) if tag != FORMAT => self.column(&key(tag, path.raw())),
                _ => u32::MAX,
            };
            self.uses.push(NameUse { column, next: 0 });
            self.memory += name.len() + NAME_BYTES;
        }
        self.uses[self.last_name as usize].next = number;
        number
    }

    fn column(&mut self, key: &[u8]) -> u32 {
        let number = self.keys.number_of(key);
        if number as usize == self.columns.len() {
            self.columns.push(Values::default());
            self.memory += key.len() + COLUMN_BYTES;
        }
        number
    }

    /// Returns each indicator's term with the number of a text that mentions it, for events.
    pub(in crate::embedded::segment) fn write(
        self,
        pack: &mut PackWriter,
        docs: u32,
    ) -> io::Result<Vec<(Term, u32)>> {
        let mut keys = Vec::from_iter(self.keys.entries());
        keys.sort_unstable();
        strings::write(pack, "fields.keys", keys.iter().map(|(key, _)| *key))?;
        let mut places = vec![0; keys.len()];
        (0..).zip(&keys).for_each(|(place, (_, column))| places[*column as usize] = place);
        let is_of_events = !self.shape_of_doc.is_empty();
        let named = if is_of_events { self.uses.len() } else { 0 };
        let place = |name: &NameUse| places.get(name.column as usize).copied().unwrap_or(0);
        strings::write(pack, "names", self.names.entries().take(named).map(|(name, _)| name))?;
        pack.numbers("names.columns", &Vec::from_iter(self.uses.iter().take(named).map(place)))?;
        strings::write(pack, "shapes", self.shapes.entries().map(|(shape, _)| shape))?;
        column::write(pack, "shape", &self.shape_of_doc)?;

        let encode = |(_, column): &(_, u32)| Encoded::new(&self.columns[*column as usize], docs);
        let columns: Vec<_> = keys.par_iter().map(encode).collect();
        let (mut layouts, mut last) = (Vec::new(), Layout::default());
        for column in &columns {
            last = column.layout_after(&last);
            layouts.extend(last.to_numbers());
        }
        pack.numbers("fields.layouts", &layouts)?;
        pack.section("fields.codes", columns.iter().map(|it| &it.codes))?;
        pack.section("fields.listed", columns.iter().map(|it| it.listed.as_flattened()))?;
        pack.section("fields.integers", columns.iter().map(|it| it.integers.as_flattened()))?;
        pack.section("fields.addresses", columns.iter().map(|it| it.addresses.as_flattened()))?;
        let mut texts = Vec::new();
        for ((key, _), column) in keys.iter().zip(columns) {
            let has_mentions = is_of_events && is_searched(key);
            texts.extend(column.texts.into_iter().map(|text| (text, has_mentions)));
        }
        texts::write(pack, &texts)
    }
}

/// A column as it is written.
#[derive(Default)]
struct Encoded<'v> {
    codes: Vec<u8>,
    listed: Vec<[u8; 8]>,
    integers: Vec<[u8; 8]>,
    addresses: Vec<[u8; 4]>,
    texts: Vec<&'v str>,
    docs: u32,
}

impl<'v> Encoded<'v> {
    #[expect(
        clippy::indexing_slicing,
        reason = "there is a code for each value, and a place for each document"
    )]
    fn new(values: &'v Values, docs: u32) -> Self {
        let mut column = Self::default();
        let (mut integers, mut addresses, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (bytes, number) in values.different.entries() {
            match Entry::of(str::from_utf8(bytes).unwrap_or_default()) {
                Entry::Integer(integer) => integers.push((integer, number)),
                Entry::Address(address) => addresses.push((address.to_bits(), number)),
                Entry::Text(text) => {
                    column.texts.push(text);
                    texts.push(number);
                }
            }
        }
        integers.sort_unstable();
        addresses.sort_unstable();
        column.integers.extend(integers.iter().map(|(integer, _)| integer.to_le_bytes()));
        column.addresses.extend(addresses.iter().map(|(address, _)| address.to_be_bytes()));
        let in_order =
            integers.iter().map(|it| it.1).chain(addresses.iter().map(|it| it.1)).chain(texts);
        let mut codes = vec![0u32; values.different.len()];
        (1..).zip(in_order).for_each(|(code, number)| codes[number as usize] = code);

        let by_doc = || values.pairs.chunk_by(|a, b| a.0 == b.0);
        column.docs = by_doc().count() as u32;
        let width = code_width(codes.len());
        let is_dense = column.docs as usize * DENSE >= docs as usize;
        if is_dense {
            column.codes = vec![0; docs.next_multiple_of(64) as usize * width];
        }
        for (place, (doc, number)) in by_doc().flat_map(|own| own.iter().enumerate()) {
            let code = codes[*number as usize];
            if is_dense && place == 0 {
                let bytes = column.codes[*doc as usize * width..].iter_mut();
                bytes.zip(code.to_le_bytes()).take(width).for_each(|(byte, own)| *byte = own);
            } else {
                column.listed.push((u64::from(code) << 32 | u64::from(*doc)).to_le_bytes());
            }
        }
        column
    }

    fn layout_after(&self, last: &Layout) -> Layout {
        let after = |last: &std::ops::Range<u32>, len: usize| last.end..last.end + len as u32;
        Layout {
            codes: after(&last.codes, self.codes.len()),
            listed: after(&last.listed, self.listed.len()),
            integers: after(&last.integers, self.integers.len()),
            addresses: after(&last.addresses, self.addresses.len()),
            texts: after(&last.texts, self.texts.len()),
            docs: self.docs,
        }
    }
}

//! Gathers the values of alerts or events by field.

use soc_core::record::{Common, Event, FieldName, Fields, Searchable};

use super::mentions::MentionsBuilder;
use super::shapes::FORMAT;
use super::{COMMON, SEARCHED, UNSEARCHED, key};
use crate::embedded::segment::strings::Interner;

/// Roughly what a name, a column or a different value takes besides its text, until it is written.
const NAME_BYTES: usize = 64;
const COLUMN_BYTES: usize = 640;
const VALUE_BYTES: usize = 56;

#[derive(Default)]
pub(in crate::embedded::segment) struct FieldsBuilder {
    /// A tag and a name as written. What is known of each stands at its number in `uses`.
    pub(super) names: Interner,
    pub(super) uses: Vec<NameUse>,
    last_name: u32,
    pub(super) keys: Interner,
    pub(super) columns: Vec<Values>,
    pub(super) shapes: Interner,
    pub(super) shape_of_doc: Vec<u32>,
    /// The shape of the record that is being added.
    pub(super) shape: Vec<u8>,
    /// The mentions that alerts have apart from their values, each with its document.
    pub(super) own_mentions: MentionsBuilder,
    pub(super) memory: usize,
}

pub(super) struct NameUse {
    pub(super) column: u32,
    /// The name that came after it last time. It nearly always does again, which spares a look-up.
    next: u32,
}

#[derive(Default)]
pub(super) struct Values {
    pub(super) different: Interner,
    /// A document and the number of one of its values.
    pub(super) pairs: Vec<(u32, u32)>,
    /// How many of the pairs are of the last document.
    of_last_doc: u32,
}

/// Where a value has been put.
#[derive(Clone, Copy)]
pub(super) struct Added {
    pub(super) name: u32,
    /// How many values its document had in that column before.
    pub(super) place: u32,
    /// Its number in the column's dictionary.
    number: u32,
}

#[expect(clippy::indexing_slicing, reason = "names and columns are numbered as they are added")]
impl FieldsBuilder {
    pub(in crate::embedded::segment) fn memory(&self) -> usize {
        self.memory + self.own_mentions.memory()
    }

    pub(in crate::embedded::segment) fn add_event(&mut self, doc: u32, part: u64, event: &Event) {
        let format = event.identity.id().raw().rsplit_once(':').map_or("", |(format, _)| format);
        let format = self.name(FORMAT, format);
        self.shape.extend_from_slice(&format.to_le_bytes());
        for (name, value) in event.common.raw() {
            let added = self.add(doc, COMMON, name.as_str(), value);
            self.shape.extend_from_slice(&added.name.to_le_bytes());
        }
        for field in event.fields.raw().filter(|field| !field.value.is_empty()) {
            let added = self.add(doc, tag_of(field.searched), field.name, field.value);
            self.shape.extend_from_slice(&added.name.to_le_bytes());
        }
        self.end_shape();
        self.add_embedded(doc, &event.fields);
        for decoded in Searchable::from(event).decoded().iter().filter(|text| !text.is_empty()) {
            self.add(doc, COMMON, Common::Decoded.as_str(), decoded);
        }
        self.add_part(doc, part);
    }

    pub(super) fn end_shape(&mut self) {
        let known = self.shapes.len();
        self.shape_of_doc.push(self.shapes.number_of(&self.shape));
        self.memory += if self.shapes.len() > known { self.shape.len() + NAME_BYTES } else { 4 };
        self.shape.clear();
    }

    pub(super) fn add_part(&mut self, doc: u32, part: u64) {
        self.add(doc, COMMON, Common::Source.as_str(), itoa::Buffer::new().format(part));
    }

    /// The values of JSON in a string. They come after those that were written, so that a column
    /// gives those first.
    pub(super) fn add_embedded(&mut self, doc: u32, fields: &Fields) {
        for field in fields.raw().filter(|it| it.value.trim_ascii_start().starts_with(['{', '['])) {
            FieldName::for_each_embedded(field.name, field.value, |path, value| {
                self.add(doc, UNSEARCHED, path, value);
            });
        }
    }

    pub(super) fn add(&mut self, doc: u32, tag: u8, name: &str, value: &str) -> Added {
        let name = self.name(tag, name);
        let Values { different, pairs, of_last_doc } =
            &mut self.columns[self.uses[name as usize].column as usize];
        let known = different.len();
        let number = match pairs.last() {
            Some((_, last)) if different.get(*last) == value.as_bytes() => *last,
            _ => different.number_of(value.as_bytes()),
        };
        let place =
            if pairs.last().is_some_and(|(last, _)| *last == doc) { *of_last_doc } else { 0 };
        *of_last_doc = place + 1;
        pairs.push((doc, number));
        self.memory += 12 + if different.len() > known { value.len() + VALUE_BYTES } else { 0 };
        Added { name, place, number }
    }

    pub(super) fn value_of(&self, added: Added) -> &[u8] {
        self.columns[self.uses[added.name as usize].column as usize].different.get(added.number)
    }

    pub(super) fn name(&mut self, tag: u8, name: &str) -> u32 {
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
}

pub(super) fn tag_of(is_searched: bool) -> u8 {
    if is_searched { SEARCHED } else { UNSEARCHED }
}

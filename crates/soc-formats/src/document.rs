//! One entry of any container, flattened to named values.

mod key;
mod name;

use std::cell::Cell;
use std::ops::Range;

use crate::kind::Kind;
pub(crate) use name::{Name, NameBits, is_array_index, push_normal};
use name::{NameSet, short_hash};

/// Long names over many values can make a small record flatten to terabytes.
const MAX_FLAT_BYTES: usize = 64 << 20;

/// What stands under a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Text,
    /// A null, an empty cell, or a column of a header.
    Null,
    /// A text that is worked out for an event's common names, and is none of its fields.
    Hidden,
    Object,
    /// An array that is empty or holds objects.
    List,
}

#[derive(Clone, Copy)]
struct Span {
    start: usize,
    name_end: usize,
    normal_end: usize,
    end: usize,
    hash: u32,
    shape: Shape,
}

/// One named value.
#[derive(Clone, Copy)]
pub(crate) struct Item<'d> {
    pub(crate) index: usize,
    pub(crate) name: &'d str,
    pub(crate) normal: &'d str,
    pub(crate) value: &'d str,
    pub(crate) shape: Shape,
}

/// The items of one entry. One document is reused for all entries of a file.
#[derive(Default)]
pub(crate) struct Document {
    text: String,
    spans: Vec<Span>,
    names: NameSet,
    /// The values that count towards the key in place of those of the items at these indexes.
    key_values: Vec<(usize, String)>,
    /// Where the items start that were worked out from the entry, rather than written in it.
    derived_from: Option<usize>,
    /// The derived items that count among the record's fields all the same.
    pub(crate) shown: Range<usize>,
    /// The format, where the container implies it.
    pub(crate) format: Option<&'static str>,
    /// The index of the mapping whose `line` took it apart.
    pub(crate) mapping: Option<usize>,
    /// The index of the mapping that was found to claim it, and how many items it had then.
    pub(crate) claimed: Cell<Option<(usize, usize)>>,
    /// The kind that the name of the list around it suggests.
    pub(crate) listed_as: Option<Kind>,
    /// Whether it is a table's row, whose cells have to hold lists as text.
    pub(crate) is_row: bool,
    /// Whether the values that hold further values have been unpacked.
    pub(crate) unpacked: bool,
}

impl Document {
    pub(crate) fn clear(&mut self) {
        let Self { mut text, mut spans, .. } = std::mem::take(self);
        text.clear();
        spans.clear();
        *self = Self { text, spans, ..Self::default() };
    }

    /// Adds a text, or a null if it is empty.
    pub(crate) fn push(&mut self, name: &str, value: &str) {
        let shape = if value.is_empty() { Shape::Null } else { Shape::Text };
        self.push_item(name, Name::new(name).as_str(), value, shape);
    }

    pub(crate) fn push_hidden(&mut self, name: &str, value: &str) {
        self.push_item(name, Name::new(name).as_str(), value, Shape::Hidden);
    }

    /// Adds a text that an earlier release read as `value_for_key`. Ids are built on that.
    pub(crate) fn push_corrected(&mut self, name: &str, value: &str, value_for_key: &str) {
        if value != value_for_key {
            self.key_values.push((self.spans.len(), value_for_key.to_owned()));
        }
        self.push(name, value);
    }

    /// Adds an item, unless the document [is full](Self::is_full).
    pub(crate) fn push_item(&mut self, name: &str, normal: &str, value: &str, shape: Shape) {
        if self.is_full() {
            return;
        }
        let (start, hash) = (self.text.len(), short_hash(normal));
        let (name_end, normal_end) = (start + name.len(), start + name.len() + normal.len());
        self.text.push_str(name);
        self.text.push_str(normal);
        self.text.push_str(value);
        self.spans.push(Span { start, name_end, normal_end, end: self.text.len(), hash, shape });
        self.names.insert(hash);
    }

    pub(crate) fn is_full(&self) -> bool {
        // guard: format_flattened_size
        self.text.len() + self.spans.len() * size_of::<Span>() > MAX_FLAT_BYTES
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(crate) fn reshape(&mut self, index: usize, shape: Shape) {
        if let Some(span) = self.spans.get_mut(index) {
            span.shape = shape;
        }
    }

    /// From here on, items are no part of the original.
    pub(crate) fn start_derived(&mut self) {
        self.derived_from.get_or_insert(self.spans.len());
    }

    pub(crate) fn is_derived(&self, item: &Item<'_>) -> bool {
        self.derived_from.is_some_and(|first| item.index >= first)
    }

    #[inline]
    pub(crate) fn item(&self, index: usize) -> Option<Item<'_>> {
        let span = self.spans.get(index)?;
        Some(Item {
            index,
            name: self.text.get(span.start..span.name_end)?,
            normal: self.text.get(span.name_end..span.normal_end)?,
            value: self.text.get(span.normal_end..span.end)?,
            shape: span.shape,
        })
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = Item<'_>> {
        (0..self.len()).filter_map(|index| self.item(index))
    }

    pub(crate) fn named<'d>(&'d self, name: &Name) -> impl Iterator<Item = Item<'d>> {
        let spans = if self.may_be_named(name) { self.spans.as_slice() } else { &[] };
        let same_hash = spans.iter().enumerate().filter(|(_, span)| span.hash == name.hash);
        same_hash
            .filter_map(|(index, _)| self.item(index))
            .filter(|item| item.normal == name.normal)
    }

    /// Whether it has only names, as a table's header does.
    pub(crate) fn is_header(&self) -> bool {
        !self.is_row && self.spans.iter().all(|span| span.shape == Shape::Null)
    }

    /// False if it lacks the name.
    #[inline]
    pub(crate) fn may_be_named(&self, name: &Name) -> bool {
        self.names.contains(name.hash)
    }

    /// False if it lacks one of the names.
    #[inline]
    pub(crate) fn may_have_all(&self, names: NameBits) -> bool {
        self.names.contains_all(names)
    }

    /// Whether there is a value somewhere under `name`.
    pub(crate) fn is_filled_under(&self, name: &Name) -> bool {
        let (text, name) = (self.text.as_bytes(), name.as_str().as_bytes());
        self.spans.iter().any(|span| {
            let normal = text.get(span.name_end..span.normal_end).unwrap_or_default();
            normal.get(name.len()) == Some(&b'.')
                && span.end > span.normal_end
                && normal.starts_with(name)
        })
    }

    /// The bytes that the names and values take, as they were written.
    pub(crate) fn written_bytes(&self) -> usize {
        self.text.len() - self.spans.iter().map(|it| it.normal_end - it.name_end).sum::<usize>()
    }

    pub(crate) fn has(&self, name: &Name) -> bool {
        self.named(name).next().is_some()
    }

    /// The first value under `name` that is not blank, trimmed.
    pub(crate) fn first(&self, name: &Name) -> Option<&str> {
        self.named(name).map(|item| item.value.trim()).find(|value| !value.is_empty())
    }
}

//! A column of strings. A document holds each as its index in a sorted list, and each string
//! has a postings list.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use soc_core::text::fold;

use super::column::{self, Column};
use super::pack::{Pack, PackWriter};
use super::postings::{self, Postings};
use super::schema::Label;
use super::strings::{self, Interner, Strings};

#[derive(Default)]
pub(super) struct LabelsBuilder {
    strings: Interner,
    /// Pairs of a string's number and a document that holds it, in the documents' order.
    pairs: Vec<(u32, u32)>,
}

impl LabelsBuilder {
    pub(super) fn add(&mut self, doc: u32, text: &[u8]) {
        self.pairs.push((self.strings.number_of(text), doc));
    }

    pub(super) fn memory(&self) -> usize {
        self.strings.memory() + self.pairs.len() * 16
    }

    #[expect(clippy::indexing_slicing, reason = "each list is sized for what it is indexed by")]
    pub(super) fn write(
        mut self,
        pack: &mut PackWriter,
        label: Label,
        docs: u32,
    ) -> io::Result<()> {
        let name = label.name();
        let keyed = |(text, number)| (key_of(label, text), text, number);
        let mut sorted: Vec<_> = self.strings.entries().map(keyed).collect();
        sorted.sort_unstable();
        strings::write(pack, name, sorted.iter().map(|(_, text, _)| *text))?;
        if label.ignores_case() {
            strings::write(pack, &format!("{name}.keys"), sorted.iter().map(|(key, ..)| &**key))?;
        }
        strings::renumber(&mut self.pairs, sorted.iter().map(|(.., number)| *number));
        postings::write(pack, name, sorted.len(), self.pairs.iter().copied())?;

        let mut slots = vec![0u32; docs as usize + 1];
        if label.is_list() {
            for (_, doc) in &self.pairs {
                slots[*doc as usize] += 1;
            }
            slots.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            column::write(pack, &format!("{name}.lists"), &slots)?;
            slots = self.pairs.iter().map(|(number, _)| number + 1).collect();
        } else {
            for (number, doc) in &self.pairs {
                slots[*doc as usize] = number + 1;
            }
        }
        column::write(pack, &format!("{name}.slots"), &slots)
    }
}

fn key_of(label: Label, text: &[u8]) -> Cow<'_, [u8]> {
    match label.ignores_case().then(|| str::from_utf8(text).map(fold)) {
        Some(Ok(Cow::Owned(folded))) => folded.into_bytes().into(),
        _ => text.into(),
    }
}

pub(in crate::embedded) struct Labels {
    /// A string's number plus one, or 0 for none.
    slots: Column,
    /// Where each document's slots start. Without this, a document has the one slot of its number.
    lists: Option<Column>,
    /// No list is longer, whatever a damaged start says. Slots that are all alike take no room.
    longest: usize,
    pub(in crate::embedded) strings: Strings,
    /// What each string is sorted and compared by: itself, or its fold.
    pub(in crate::embedded) keys: Strings,
    pub(in crate::embedded) postings: Postings,
}

impl Labels {
    pub(super) fn open(pack: &Pack, label: Label) -> io::Result<Self> {
        let name = label.name();
        let keys = if label.ignores_case() { &format!("{name}.keys") } else { name };
        let lists = label.is_list().then(|| Column::open(pack, &format!("{name}.lists")));
        let slots = Column::open(pack, &format!("{name}.slots"))?;
        Ok(Self {
            longest: slots.len().max(1),
            slots,
            lists: lists.transpose()?,
            strings: Strings::open(pack, name)?,
            keys: Strings::open(pack, keys)?,
            postings: Postings::open(pack, name)?,
        })
    }

    /// The number of the document's string, in a column that is no list.
    #[inline]
    pub(in crate::embedded) fn of(&self, doc: u32) -> Option<usize> {
        (self.slots.get(doc) as u32 as usize).checked_sub(1)
    }

    /// The same, for a loop.
    pub(in crate::embedded) fn reader(&self) -> impl Fn(u32) -> Option<usize> + Copy {
        let slot = self.slots.reader();
        move |doc| (slot(doc) as u32 as usize).checked_sub(1)
    }

    #[inline]
    pub(in crate::embedded) fn all_of(&self, doc: u32) -> impl Iterator<Item = usize> {
        let start = |doc| self.lists.as_ref().map_or(doc, |lists| lists.get(doc) as u32);
        (start(doc)..start(doc + 1)).take(self.longest).filter_map(|slot| self.of(slot))
    }

    /// The numbers of the strings whose keys are from `least` to `most`.
    pub(in crate::embedded) fn between(&self, least: &[u8], most: &[u8]) -> Range<usize> {
        self.keys.partition_point(|key| key < least)..self.keys.partition_point(|key| key <= most)
    }
}

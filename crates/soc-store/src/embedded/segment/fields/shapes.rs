//! The shapes of alerts and events, and how an event is put together from the columns.
//!
//! An event's shape is its format, and then the names of its values in their order. Few events
//! differ in that, so each shape is kept once.

use std::io;

use soc_core::record::{Event, Identity, Key, Time};

use super::{COMMON, FieldColumn, Fields, SEARCHED, TextReader, common_of};
use crate::embedded::segment::blocks::Section;
use crate::embedded::segment::column::Column;
use crate::embedded::segment::pack::{Pack, numbers};
use crate::embedded::segment::strings::Strings;
use crate::embedded::{FastMap, damaged};

/// Marks a name that has no column: that of a format, or of an alert's field without a value.
pub(super) const FORMAT: u8 = b'f';

pub(super) struct Shapes {
    /// A column's tag, and then a name as it was written, with its array positions.
    names: Strings,
    column_of_name: Section,
    /// An event's is a run of the numbers of names. For an alert's, see [`super::alerts`].
    shapes: Strings,
    shape_of_doc: Column,
}

impl Shapes {
    pub(super) fn open(pack: &Pack) -> io::Result<Self> {
        Ok(Self {
            names: Strings::open(pack, "names")?,
            column_of_name: pack.section("names.columns")?,
            shapes: Strings::open(pack, "shapes")?,
            shape_of_doc: Column::open(pack, "shape")?,
        })
    }

    pub(super) fn bytes_of(&self, doc: u32) -> &[u8] {
        self.shapes.get(self.shape_of_doc.get(doc) as usize)
    }

    fn of(&self, doc: u32) -> impl Iterator<Item = usize> {
        self.bytes_of(doc).as_chunks().0.iter().map(|name| u32::from_le_bytes(*name) as usize)
    }

    pub(super) fn column_of(&self, name: usize) -> usize {
        numbers(&self.column_of_name, name..name + 1).next().unwrap_or(0)
    }

    pub(super) fn tag_of(&self, name: usize) -> Option<u8> {
        self.names.get(name).first().copied()
    }

    pub(super) fn text_of(&self, name: usize) -> io::Result<&str> {
        str::from_utf8(self.names.get(name).get(1..).unwrap_or_default()).map_err(damaged)
    }
}

impl Fields {
    pub(in crate::embedded::segment) fn identity(
        &self,
        doc: u32,
        key: Key,
    ) -> io::Result<Identity> {
        let format = self.shapes.of(doc).next().ok_or_else(|| damaged("an event has no shape"))?;
        Ok(Identity::hashed(self.shapes.text_of(format)?, None, key))
    }

    pub(in crate::embedded::segment) fn event(
        &self,
        doc: u32,
        key: Key,
        time: Time,
        texts: &mut TextReader<'_>,
    ) -> io::Result<Event> {
        let mut event = Event::with_identity(self.identity(doc, key)?, time);
        let mut columns = FastMap::default();
        for name in self.shapes.of(doc).skip(1) {
            let number = self.shapes.column_of(name);
            let (column, read) =
                columns.entry(number).or_insert_with(|| (FieldColumn::new(self, number), 0));
            let code =
                column.code_at(doc, *read).ok_or_else(|| damaged("an event lacks a value"))?;
            *read += 1;
            let value = column.entry(code, texts).text();
            match self.shapes.names.get(name) {
                key @ [COMMON, ..] => {
                    common_of(key).into_iter().for_each(|it| event.common.push(it, &value))
                }
                key => event.fields.push(
                    self.shapes.text_of(name)?,
                    &value,
                    key.starts_with(&[SEARCHED]),
                ),
            }
        }
        Ok(event)
    }
}

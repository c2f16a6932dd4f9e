//! One field's values in the selected documents of one segment.

use std::collections::BTreeMap;

use soc_core::record::{Common, FieldName};
use soc_core::text::Untrusted;

use crate::embedded::segment::{Entry, FieldColumn, Segment, TextReader};
use crate::embedded::snapshot::Snapshot;

/// The dictionaries of a field's columns, one after another under one set of codes.
pub(in crate::embedded::query) struct Dictionary<'s> {
    /// Each column, with what is added to its codes.
    columns: Vec<(FieldColumn<'s>, u32)>,
    /// For `source`, whose column holds the numbers of parts, their names by code.
    names: BTreeMap<u32, Untrusted>,
    texts: TextReader<'s>,
    /// The highest code.
    pub(in crate::embedded::query) len: u32,
}

/// The codes of some documents, each known by its place among them: its row.
pub(in crate::embedded::query) struct Codes {
    /// Each row's first code, or 0.
    pub(in crate::embedded::query) first: Vec<u32>,
    /// A row and a further code of it, in the order of the rows.
    pub(in crate::embedded::query) more: Vec<(u32, u32)>,
}

impl Codes {
    pub(super) fn more_of(&self, row: u32) -> impl Iterator<Item = u32> {
        let later = self.more.iter().skip(self.more.partition_point(|(own, _)| *own < row));
        later.map_while(move |(own, code)| (*own == row).then_some(*code))
    }

    pub(in crate::embedded::query) fn all(&self) -> impl Iterator<Item = u32> {
        self.first.iter().copied().chain(self.more.iter().map(|(_, code)| *code))
    }
}

impl<'s> Dictionary<'s> {
    pub(in crate::embedded::query) fn new(
        snapshot: &Snapshot,
        segment: &'s Segment,
        field: &FieldName,
    ) -> Self {
        let (mut columns, mut len) = (Vec::new(), 0);
        let (mut names, mut texts) = (BTreeMap::new(), segment.fields.reader());
        for column in segment.fields.columns_of(field) {
            if *field == FieldName::Common(Common::Source) {
                column.for_each_entry(
                    &mut texts,
                    |_| true,
                    |code, entry| {
                        if let Entry::Integer(part) = entry {
                            names.insert(code, snapshot.name_of(part.cast_unsigned()));
                        }
                    },
                );
            }
            let offset = len;
            len += column.len();
            columns.push((column, offset));
        }
        Self { columns, names, texts, len }
    }

    /// The codes of these documents, which are in ascending order.
    pub(in crate::embedded::query) fn codes(&self, docs: &[u32]) -> Codes {
        let array = self.columns.first().and_then(|(column, _)| column.first_codes(docs));
        let mut codes =
            Codes { first: array.unwrap_or_else(|| vec![0; docs.len()]), more: Vec::new() };
        let mut add = |row: usize, code: u32| match codes.first.get_mut(row) {
            Some(first @ 0) => *first = code,
            _ => codes.more.push((row as u32, code)),
        };
        for (column, offset) in &self.columns {
            if *offset != 0 {
                let array = column.first_codes(docs).into_iter().flatten().enumerate();
                array
                    .filter(|(_, code)| *code != 0)
                    .for_each(|(row, code)| add(row, offset + code));
            }
            let mut row = 0;
            for (doc, code) in column.listed() {
                while docs.get(row).is_some_and(|own| *own < doc) {
                    row += 1;
                }
                if docs.get(row) == Some(&doc) {
                    add(row, offset + code);
                }
            }
        }
        codes.more.sort_by_key(|(row, _)| *row);
        codes
    }

    /// For each code, `read` of it and its value, or the default if it is not among those used.
    pub(in crate::embedded::query) fn read_used<T: Clone + Default>(
        &mut self,
        used: Option<&Codes>,
        mut read: impl FnMut(u32, Entry<'_>) -> T,
    ) -> Vec<T> {
        let mut is_used = vec![used.is_none(); self.len as usize + 1];
        for codes in used.iter() {
            codes.all().for_each(|code| {
                is_used.get_mut(code as usize).into_iter().for_each(|it| *it = true)
            });
        }
        let mut table = vec![T::default(); is_used.len()];
        for (column, offset) in &self.columns {
            let is_wanted = |code| is_used.get((offset + code) as usize) == Some(&true);
            column.for_each_entry(&mut self.texts, is_wanted, |code, entry| {
                let entry = self.names.get(&code).map_or(entry, |name| Entry::Text(name.raw()));
                if let Some(place) = table.get_mut((offset + code) as usize) {
                    *place = read(offset + code, entry);
                }
            });
        }
        table
    }

    /// The value of one code, as it was written.
    pub(in crate::embedded::query) fn text(&mut self, code: u32) -> Untrusted {
        if let Some(name) = self.names.get(&code) {
            return name.clone();
        }
        let own = self.columns.iter().rfind(|(_, offset)| *offset < code);
        own.map(|(column, offset)| {
            column.entry(code - offset, &mut self.texts).text().as_ref().into()
        })
        .unwrap_or_default()
    }
}

//! Which fields the matching records have, and examples of their values.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;
use soc_core::port::{Context, FieldCounts, PortError, Question};
use soc_core::record::{Collection, FieldName, Value};
use soc_core::text::Untrusted;

use super::Answer;
use super::count::Dictionary;
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{Number, Segment};
use crate::embedded::snapshot::Snapshot;

/// Examples are taken from at most this many segments that have any, so that a field with one value
/// is not read to its end.
const EXAMPLE_SEGMENTS: usize = 3;

impl Snapshot {
    pub(in crate::embedded) fn fields(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Answer<FieldCounts> {
        let selected = self.select_in(cx, of, question)?;
        let each = selected.par_iter().map(|(segment, docs)| {
            cx.go_on()?;
            let is_whole = docs.count() == segment.file.docs;
            let counts =
                segment.fields.names().map(|name| (having(segment, &name, docs, is_whole), name));
            let counts = counts.filter(|(count, _)| *count > 0).map(|(count, name)| (name, count));
            Ok::<_, PortError>(FieldCounts::from_iter(counts))
        });
        Ok(each.try_reduce(FieldCounts::new, |mut all, more| {
            more.into_iter().for_each(|(name, count)| *all.entry(name).or_default() += count);
            Ok(all)
        })?)
    }

    pub(in crate::embedded) fn examples(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        fields: &[FieldName],
        limit: usize,
    ) -> Answer<Vec<Vec<Untrusted>>> {
        let mut selected = self.select_in(cx, of, question)?;
        selected.sort_by_key(|(segment, _)| std::cmp::Reverse(segment.column(Number::Time).most));
        let of_field = |field: &FieldName| {
            let (mut examples, mut values, mut segments) = (Vec::new(), HashSet::new(), 0);
            for (segment, docs) in &selected {
                cx.go_on()?;
                let mut dictionary = Dictionary::new(self, segment, field);
                if dictionary.len == 0 {
                    continue;
                }
                let (codes, mut seen) = (dictionary.codes(&docs.to_vec()), BTreeSet::from([0]));
                let texts =
                    codes.all().filter(|code| seen.insert(*code)).map(|code| dictionary.text(code));
                let new = texts.filter(|text| values.insert(Value::of(text.raw())));
                examples.extend(new.take(limit - examples.len()));
                segments += usize::from(seen.len() > 1);
                if examples.len() == limit || segments == EXAMPLE_SEGMENTS {
                    break;
                }
            }
            Ok(examples)
        };
        Ok(fields.par_iter().map(of_field).collect::<Result<_, PortError>>()?)
    }
}

/// How many of the documents have the field.
fn having(segment: &Segment, field: &FieldName, docs: &BitSet, is_whole: bool) -> u64 {
    match segment.fields.columns_of(field).as_slice() {
        [column] if is_whole => column.docs().into(),
        // A set of documents for each of a million rare fields would take far longer than they do.
        [column] if !column.has_array() => {
            let mut last = None;
            let own = column.listed().filter(|(doc, _)| last.replace(*doc) != Some(*doc));
            own.filter(|(doc, _)| docs.contains(*doc)).count() as u64
        }
        columns => {
            let mut found = BitSet::none(segment.file.docs);
            columns.iter().for_each(|column| column.find_any(docs, &mut found));
            found.intersect(docs);
            found.count().into()
        }
    }
}

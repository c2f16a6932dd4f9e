//! Counts by any field, on all cores.
//!
//! Each segment is grouped by its own codes, and only its groups are merged into one table. That
//! holds no text: the keys are read for the groups that may be given, and for no others.

mod combinations;
mod rows;
mod slots;
mod table;
mod values;
mod winners;

use rayon::prelude::*;
use soc_core::port::{Context, Count, Counts, PortError, Question};
use soc_core::record::{Collection, Number};

use self::rows::Rows;
use self::table::Table;
pub(super) use self::values::{Codes, Dictionary};
use super::budget::MEMORY;
use super::{Answer, Times};
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::Segment;
use crate::embedded::snapshot::Snapshot;

/// What the segments' records come to, besides their groups.
#[derive(Default)]
struct Overall {
    times: Times,
    sum: Number,
    without_value: u64,
    not_numbers: u64,
    /// Whether a key holds a text that may have other spellings.
    has_cased_key: bool,
}

impl Overall {
    fn plus(mut self, other: Self) -> Result<Self, PortError> {
        self.times.merge(other.times);
        self.sum = add(self.sum, other.sum)?;
        self.without_value += other.without_value;
        self.not_numbers += other.not_numbers;
        self.has_cased_key |= other.has_cased_key;
        Ok(self)
    }
}

fn add(a: Number, b: Number) -> Result<Number, PortError> {
    a.checked_add(b).ok_or(PortError::TooLarge)
}

impl Snapshot {
    /// What its table may take if no two segments share a group.
    fn most_memory(&self, selected: &[(&Segment, BitSet)], count: &Count) -> usize {
        let of_segment = |(segment, docs): &(&Segment, BitSet)| {
            let (docs, values) =
                (docs.count() as usize, |it| Dictionary::new(self, segment, it).len as usize);
            let buckets =
                if count.interval.is_some() && !count.group_by.is_empty() { docs } else { 1 };
            let groups = count.group_by.iter().map(values).fold(buckets, usize::saturating_mul);
            let distinct = count.distinct.iter().map(|it| values(it).saturating_mul(groups));
            Table::memory_for(groups.min(docs), distinct.sum::<usize>().min(docs))
        };
        selected.iter().map(of_segment).sum::<usize>().min(Table::MOST_MEMORY)
    }

    pub(in crate::embedded) fn count(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        count: &Count,
    ) -> Answer<Counts> {
        if count.group_by.len() > Count::MAX_KEYS {
            return Err(PortError::Unsupported.into());
        }
        let (selected, table) = (self.select_in(cx, of, question)?, Table::default());
        let _room = MEMORY.reserve(cx, self.most_memory(&selected, count))?;
        let each =
            selected.par_iter().enumerate().with_max_len(1).map(|(index, (segment, docs))| {
                cx.go_on()?;
                let mut overall = Overall::default();
                overall.times.add_all(segment, docs);
                let is_absent = |field| segment.fields.columns_of(field).is_empty();
                if count.sum.is_none() && count.group_by.iter().any(is_absent) {
                    overall.without_value = overall.times.count;
                } else if count.has_groups() || count.sum.is_some() || count.distinct.is_some() {
                    Rows::new(self, segment, docs).count(
                        count,
                        index as u32,
                        &table,
                        &mut overall,
                    )?;
                }
                Ok(overall)
            });
        let overall = each.try_reduce(Overall::default, Overall::plus)?;

        let mut counts = Counts::default();
        (counts.totals.span, counts.totals.sum) = (overall.times.span(), overall.sum);
        (counts.without_value, counts.not_numbers) = (overall.without_value, overall.not_numbers);
        if !count.has_groups() {
            counts.totals.distinct = table.distinct();
            return Ok(counts);
        }
        self.choose_groups(cx, &selected, question, count, table, &mut counts)?;
        if overall.has_cased_key {
            self.respell(cx, &selected, count, &mut counts.groups)?;
        }
        Ok(counts)
    }
}

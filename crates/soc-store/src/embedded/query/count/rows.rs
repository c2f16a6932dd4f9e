//! Counts the selected documents of one segment.
//!
//! The work is done a field at a time over all rows. A document is one row, and gets further rows
//! if it counts in several groups.

#![expect(clippy::indexing_slicing, reason = "each array is sized for all rows, codes or slots")]

use std::collections::HashSet;
use std::time::Duration;

use foldhash::fast::RandomState;
use soc_core::port::{Count, PortError};
use soc_core::record::{FieldName, Number, Value};

use super::combinations::add_combinations;
use super::slots::{NO_SLOT, Slots};
use super::table::{Found, Running, Table};
use super::values::{Codes, Dictionary};
use super::{Overall, add};
use crate::embedded::FastMap;
use crate::embedded::bitset::BitSet;
use crate::embedded::query::Times;
use crate::embedded::query::ids::Id;
use crate::embedded::segment::{self, Entry, Segment, number_time};
use crate::embedded::snapshot::Snapshot;

pub(super) struct Rows<'s> {
    snapshot: &'s Snapshot,
    segment: &'s Segment,
    docs: Vec<u32>,
}

/// A field of `group_by`, or the bucket: each row's code, and what each code stands for.
pub(super) struct Key {
    pub(super) codes: Codes,
    pub(super) ids: Vec<Id>,
}

/// Each row's sum is the number of its code. A row with several values has a code of its own.
struct Sums {
    codes: Vec<u32>,
    numbers: Vec<Number>,
}

impl Sums {
    /// Adds the number of each code to the sum of the slot that comes with it.
    fn add_to<'r>(
        &self,
        sums: &mut [Number],
        rows: impl Iterator<Item = (&'r u32, &'r u32)>,
    ) -> Result<(), PortError> {
        for (slot, code) in rows {
            sums[*slot as usize] = add(sums[*slot as usize], self.numbers[*code as usize])?;
        }
        Ok(())
    }
}

impl<'s> Rows<'s> {
    pub(super) fn new(snapshot: &'s Snapshot, segment: &'s Segment, docs: &BitSet) -> Self {
        Self { snapshot, segment, docs: docs.to_vec() }
    }

    pub(super) fn count(
        &self,
        count: &Count,
        segment: u32,
        table: &Table,
        overall: &mut Overall,
    ) -> Result<(), PortError> {
        let Count { interval, group_by, sum, distinct, smallest_first: _, new_since: _, limit: _ } =
            count;
        let sums = sum.as_ref().map(|field| self.sums(field, overall)).transpose()?;
        if !count.has_groups() {
            if let Some(sums) = sums {
                let total = std::slice::from_mut(&mut overall.sum);
                sums.add_to(total, sums.codes.iter().map(|code| (&0, code)))?;
            }
            return distinct
                .iter()
                .try_for_each(|it| table.add_values(&self.ids(it, table), |_| {}));
        }
        let distinct = distinct.as_ref().map(|field| self.key(field, table, &mut false));
        let by_field =
            group_by.iter().map(|field| self.key(field, table, &mut overall.has_cased_key));
        let mut keys = Vec::from_iter(by_field);
        keys.extend(interval.map(|width| self.buckets(width, table)));
        let copied = add_combinations(&mut keys)?;
        let original =
            |row: usize| row.checked_sub(self.docs.len()).map_or(row, |it| copied[it] as usize);

        let Some((first, others)) = keys.split_first() else { return Ok(()) };
        let Slots { of_rows: slots, codes: codes_of } = Slots::of(first, others);
        let (own_slots, copied_slots) = slots.split_at(self.docs.len());

        let mut found = Found { times: vec![Times::default(); codes_of.len()], ..Found::default() };
        let time = self.segment.column(segment::Number::Time).reader();
        for (slot, doc) in own_slots.iter().zip(&self.docs) {
            found.times[*slot as usize].add(time(*doc));
        }
        for (slot, row) in copied_slots.iter().zip(&copied) {
            found.times[*slot as usize].add(time(self.docs[*row as usize]));
        }
        overall.without_value += std::mem::take(&mut found.times[NO_SLOT as usize]).count;
        let id = |(codes, times): (&[u32; _], &Times)| {
            let ids = others.iter().zip(&codes[1..]).map(|(key, code)| key.ids[*code as usize]);
            match times.count {
                0 => Id::default(),
                _ => ids.fold(first.ids[codes[0] as usize], |all, id| table.ids.hash((all, id))),
            }
        };
        found.ids = codes_of.iter().zip(&found.times).map(id).collect();
        if let Some(sums) = sums {
            found.sums.resize(codes_of.len(), Number::default());
            sums.add_to(&mut found.sums, own_slots.iter().zip(&sums.codes))?;
            // So far each document is in one slot.
            overall.sum = found.sums.iter().copied().try_fold(Number::default(), add)?;
            let codes = copied.iter().map(|row| &sums.codes[*row as usize]);
            sums.add_to(&mut found.sums, copied_slots.iter().zip(codes))?;
        }
        if let Some(Key { codes, ids: values }) = distinct {
            let (mut seen, mut pairs, mut owners) =
                (HashSet::<_, RandomState>::default(), Vec::new(), Vec::new());
            for (row, slot) in slots.iter().enumerate().filter(|(_, slot)| **slot != NO_SLOT) {
                let row = original(row);
                for code in codes.more_of(row as u32).chain([codes.first[row]]) {
                    if code != 0 && seen.insert(u64::from(*slot) << 32 | u64::from(code)) {
                        pairs.push(
                            table.ids.hash((found.ids[*slot as usize], values[code as usize])),
                        );
                        owners.push(*slot);
                    }
                }
            }
            found.distinct.resize(codes_of.len(), 0);
            table.add_values(&pairs, |pair| found.distinct[owners[pair] as usize] += 1)?;
        }
        table.add_groups(&found, |slot| {
            let [codes @ .., _] = codes_of[slot];
            Running { segment, codes, ..Running::default() }
        })
    }

    fn key(&self, field: &FieldName, table: &Table, is_cased: &mut bool) -> Key {
        let mut dictionary = Dictionary::new(self.snapshot, self.segment, field);
        let codes = dictionary.codes(&self.docs);
        let ids = dictionary.read_used(self.used(&codes), |_, entry| table.id_of(entry, is_cased));
        Key { codes, ids }
    }

    /// The codes, unless all documents are selected, which between them use every code.
    fn used<'c>(&self, codes: &'c Codes) -> Option<&'c Codes> {
        (self.docs.len() < self.segment.file.docs as usize).then_some(codes)
    }

    /// The id of each value that some document has in this field, among default ids.
    fn ids(&self, field: &FieldName, table: &Table) -> Vec<Id> {
        let mut dictionary = Dictionary::new(self.snapshot, self.segment, field);
        let codes = (self.docs.len() < self.segment.file.docs as usize)
            .then(|| dictionary.codes(&self.docs));
        dictionary.read_used(codes.as_ref(), |_, entry| table.id_of(entry, &mut false))
    }

    fn buckets(&self, width: Duration, table: &Table) -> Key {
        let time = self.segment.column(segment::Number::Time).reader();
        let (mut known, mut ids) = (FastMap::default(), vec![Id::default()]);
        // Neighbours mostly share a bucket.
        let mut last = None;
        let code = |doc: &u32| {
            let Some(time) = number_time(time(*doc)) else { return 0 };
            match last {
                Some((start, end, code)) if start <= time && time < end => code,
                _ => {
                    let start = time.floor(width);
                    let code = *known.entry(start).or_insert_with(|| {
                        ids.push(table.id_of(Entry::Integer(start.as_micros()), &mut false));
                        ids.len() as u32 - 1
                    });
                    last = Some((time, start.plus(width).minus(Duration::from_micros(1)), code));
                    code
                }
            }
        };
        let first = self.docs.iter().map(code).collect();
        Key { codes: Codes { first, more: Vec::new() }, ids }
    }

    fn sums(&self, field: &FieldName, overall: &mut Overall) -> Result<Sums, PortError> {
        let mut dictionary = Dictionary::new(self.snapshot, self.segment, field);
        let (codes, mut no_numbers) =
            (dictionary.codes(&self.docs), HashSet::<_, RandomState>::default());
        let mut numbers = dictionary.read_used(self.used(&codes), |code, entry| match entry {
            Entry::Integer(integer) => Number::from(integer),
            Entry::Text(text) if let Some(Value::Number(number)) = Value::typed(text) => number,
            Entry::Text(_) | Entry::Address(_) => {
                no_numbers.insert(code);
                Number::default()
            }
        });
        if !no_numbers.is_empty() {
            overall.not_numbers +=
                codes.all().filter(|code| no_numbers.contains(code)).count() as u64;
        }
        let Codes { first: mut codes, more } = codes;
        for own in more.chunk_by(|a, b| a.0 == b.0) {
            let row = &mut codes[own[0].0 as usize];
            let sum = own.iter().try_fold(numbers[*row as usize], |sum, (_, code)| {
                add(sum, numbers[*code as usize])
            })?;
            *row = numbers.len() as u32;
            numbers.push(sum);
        }
        Ok(Sums { codes, numbers })
    }
}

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

use super::table::{Id, Running, Table};
use super::values::{Codes, Dictionary};
use super::{Overall, add};
use crate::embedded::FastMap;
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{self, Entry, Segment, number_time};
use crate::embedded::snapshot::Snapshot;

/// Pairs of a slot and a code are numbered through an array if it has at most this many places for
/// each row, and else through a hash map.
const PLACES_A_ROW: usize = 8;
const NO_SLOT: u32 = u32::MAX;

pub(super) struct Rows<'s> {
    snapshot: &'s Snapshot,
    segment: &'s Segment,
    docs: Vec<u32>,
}

/// A field of `group_by`, or the bucket: each row's code, and what each code stands for.
struct Key {
    codes: Codes,
    ids: Vec<Id>,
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
        let distinct = distinct.as_ref().map(|field| self.key(field, table, &mut false));
        if !count.has_groups() {
            let Some(Key { ids, .. }) = distinct else { return Ok(()) };
            return table
                .add_values(&Vec::from_iter(ids.into_iter().filter(|id| *id != 0)), |_| {});
        }
        let by_field =
            group_by.iter().map(|field| self.key(field, table, &mut overall.has_cased_key));
        let mut keys = Vec::from_iter(by_field);
        keys.extend(interval.map(|width| self.buckets(width)));
        let copied = self.add_combinations(&mut keys)?;
        let original =
            |row: usize| row.checked_sub(self.docs.len()).map_or(row, |it| copied[it] as usize);

        let (slots, first_rows) = slots(&keys);
        let start = |row: &u32| {
            let mut running = Running { segment, ..Running::default() };
            let codes = keys.iter().take(group_by.len()).map(|key| key.codes.first[*row as usize]);
            running.codes.iter_mut().zip(codes).for_each(|(own, code)| *own = code);
            running
        };
        let mut groups = Vec::from_iter(first_rows.iter().map(start));
        let time = self.segment.column(segment::Number::Time).reader();
        for (row, slot) in slots.iter().enumerate() {
            let Some(group) = groups.get_mut(*slot as usize) else {
                overall.without_value += 1;
                continue;
            };
            group.times.add(time(self.docs[original(row)]));
            if let Some(sums) = &sums {
                group.sum = add(group.sum, sums[original(row)])?;
            }
        }
        let id = |row: &u32| {
            let mut ids = keys.iter().map(|key| key.ids[key.codes.first[*row as usize] as usize]);
            let first = ids.next().unwrap_or_default();
            ids.fold(first, |all, id| table.hash((all, id)))
        };
        let ids = Vec::from_iter(first_rows.iter().map(id));

        if let Some(Key { codes, ids: values }) = distinct {
            let (mut seen, mut pairs, mut owners) =
                (HashSet::<_, RandomState>::default(), Vec::new(), Vec::new());
            for (row, slot) in slots.iter().enumerate().filter(|(_, slot)| **slot != NO_SLOT) {
                let row = original(row);
                for code in codes.more_of(row as u32).chain([codes.first[row]]) {
                    if code != 0 && seen.insert(u64::from(*slot) << 32 | u64::from(code)) {
                        pairs.push(table.hash((ids[*slot as usize], values[code as usize])));
                        owners.push(*slot);
                    }
                }
            }
            table.add_values(&pairs, |pair| groups[owners[pair] as usize].distinct += 1)?;
        }
        table.add_groups(&ids, &groups)
    }

    fn key(&self, field: &FieldName, table: &Table, is_cased: &mut bool) -> Key {
        let mut dictionary = Dictionary::new(self.snapshot, self.segment, field);
        let codes = dictionary.codes(&self.docs);
        let ids = dictionary.read_used(codes.all(), |entry| table.id_of(entry, is_cased));
        Key { codes, ids }
    }

    fn buckets(&self, width: Duration) -> Key {
        let time = self.segment.column(segment::Number::Time).reader();
        let (mut known, mut ids) = (FastMap::default(), vec![0]);
        // Neighbours mostly share a bucket.
        let mut last = None;
        let code = |doc: &u32| {
            let Some(time) = number_time(time(*doc)) else { return 0 };
            match last {
                Some((start, end, code)) if start <= time && time < end => code,
                _ => {
                    let start = time.floor(width);
                    let code = *known.entry(start).or_insert_with(|| {
                        ids.push(start.as_micros().cast_unsigned().into());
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

    /// Each row's sum.
    fn sums(&self, field: &FieldName, overall: &mut Overall) -> Result<Vec<Number>, PortError> {
        let mut dictionary = Dictionary::new(self.snapshot, self.segment, field);
        let codes = dictionary.codes(&self.docs);
        let numbers = dictionary.read_used(codes.all(), |entry| match entry {
            Entry::Integer(integer) => Some(Number::from(integer)),
            Entry::Text(text) if let Some(Value::Number(number)) = Value::typed(text) => {
                Some(number)
            }
            Entry::Text(_) | Entry::Address(_) => None,
        });
        let mut number = |code: u32| {
            overall.not_numbers += u64::from(code != 0 && numbers[code as usize].is_none());
            numbers[code as usize].unwrap_or_default()
        };
        let mut sums = Vec::from_iter(codes.first.iter().map(|code| number(*code)));
        for (row, code) in &codes.more {
            sums[*row as usize] = add(sums[*row as usize], number(*code))?;
        }
        overall.sum = sums.iter().try_fold(Number::default(), |all, one| add(all, *one))?;
        Ok(sums)
    }

    /// Gives a document with several values a row for each combination of its different ones.
    /// Returns the document's own row for each row that was added.
    fn add_combinations(&self, keys: &mut [Key]) -> Result<Vec<u32>, PortError> {
        let mut rows =
            Vec::from_iter(keys.iter().flat_map(|key| &key.codes.more).map(|(row, _)| *row));
        rows.sort_unstable();
        rows.dedup();
        let (mut copied, mut different) = (Vec::new(), vec![Vec::new(); keys.len()]);
        for row in rows {
            for (Key { codes, ids }, own) in keys.iter().zip(&mut different) {
                own.clear();
                own.extend(
                    codes.more_of(row).chain([codes.first[row as usize]]).filter(|code| *code != 0),
                );
                own.sort_unstable_by_key(|code| ids[*code as usize]);
                own.dedup_by_key(|code| ids[*code as usize]);
            }
            let combinations =
                different.iter().fold(1_usize, |all, own| all.saturating_mul(own.len()));
            if combinations > Count::MAX_GROUPS_OF_A_RECORD || copied.len() > Count::MAX_GROUPS {
                return Err(PortError::TooLarge);
            }
            for combination in 0..combinations {
                let mut rest = combination;
                for (key, own) in keys.iter_mut().zip(&different) {
                    let code = own[rest % own.len()];
                    rest /= own.len();
                    match combination {
                        0 => key.codes.first[row as usize] = code,
                        _ => key.codes.first.push(code),
                    }
                }
                copied.extend((combination > 0).then_some(row));
            }
        }
        Ok(copied)
    }
}

/// Numbers the combinations of codes that occur. Returns each row's slot, and each slot's first row.
fn slots(keys: &[Key]) -> (Vec<u32>, Vec<u32>) {
    let rows = keys.first().map_or(0, |key| key.codes.first.len());
    let (mut slots, mut first_rows) = (vec![0; rows], vec![0]);
    for key in keys {
        let places = first_rows.len() * key.ids.len();
        first_rows = if places <= rows * PLACES_A_ROW {
            let mut known = vec![NO_SLOT; places];
            divide(&mut slots, key, |place, next| {
                known[place] = known[place].min(next);
                known[place]
            })
        } else {
            let mut known = FastMap::with_capacity_and_hasher(rows / 4, RandomState::default());
            divide(&mut slots, key, |place, next| *known.entry(place).or_insert(next))
        };
    }
    (slots, first_rows)
}

/// Divides the slots by one more key, and returns the first row of each new one. `slot_at` gives the
/// slot of a pair of an old slot and a code, which becomes the one that it is offered if there is none.
fn divide(slots: &mut [u32], key: &Key, mut slot_at: impl FnMut(usize, u32) -> u32) -> Vec<u32> {
    let mut first_rows = Vec::new();
    for ((row, slot), code) in (0..).zip(slots).zip(&key.codes.first) {
        if *code == 0 || *slot == NO_SLOT {
            *slot = NO_SLOT;
            continue;
        }
        let next = first_rows.len() as u32;
        *slot = slot_at(*slot as usize * key.ids.len() + *code as usize, next);
        if *slot == next {
            first_rows.push(row);
        }
    }
    first_rows
}

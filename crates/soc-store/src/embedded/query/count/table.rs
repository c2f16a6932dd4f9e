//! The groups and the different values of one count, which all threads add to.

use std::borrow::Cow;
use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use soc_core::port::{Count, PortError};
use soc_core::record::{Number, Value};
use soc_core::text::fold;

use super::add;
use crate::embedded::query::Times;
use crate::embedded::query::ids::{Id, Ids};
use crate::embedded::segment::Entry;
use crate::embedded::{FastMap, locked};

/// A thread holds one shard's lock at a time, and a shard that grows copies only itself.
const SHARDS: usize = 16;
/// Groups are kept in chunks of this many, so that none is ever moved.
const CHUNK: usize = 1024;
/// Groups and different values share one budget of about 300 MB. A group takes as much as this
/// many values.
const VALUES_A_GROUP: usize = 5;
const VALUE_BYTES: usize = 20;
const MAX_VALUES: usize = Count::MAX_GROUPS * VALUES_A_GROUP;

/// One line of the processor's cache.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Running {
    pub(super) times: Times,
    pub(super) sum: Number,
    pub(super) distinct: u32,
    /// Where its keys can be read: a place among the selected segments, and codes in it.
    pub(super) segment: u32,
    pub(super) codes: [u32; Count::MAX_KEYS],
}

/// One segment's groups. A list that the count does not ask for is empty.
#[derive(Default)]
pub(super) struct Found {
    pub(super) ids: Vec<Id>,
    pub(super) times: Vec<Times>,
    pub(super) sums: Vec<Number>,
    pub(super) distinct: Vec<u32>,
}

/// Groups in the order in which they came, so that the common ones lie close together.
#[derive(Default)]
struct Shard {
    numbers: FastMap<Id, u32>,
    chunks: Vec<Vec<Running>>,
}

impl Shard {
    fn number_of(&mut self, id: Id, new: impl FnOnce() -> Running) -> u32 {
        let next = self.numbers.len();
        *self.numbers.entry(id).or_insert_with(|| {
            if next.is_multiple_of(CHUNK) {
                self.chunks.push(Vec::with_capacity(if next == 0 { 0 } else { CHUNK }));
            }
            if let Some(last) = self.chunks.last_mut() {
                last.push(new());
            }
            next as u32
        })
    }
}

pub(super) struct Table {
    pub(super) ids: Ids,
    groups: Vec<Mutex<Shard>>,
    values: Vec<Mutex<HashSet<Id, foldhash::fast::RandomState>>>,
    used: AtomicUsize,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            ids: Ids::default(),
            groups: (0..SHARDS).map(|_| Mutex::default()).collect(),
            values: (0..SHARDS).map(|_| Mutex::default()).collect(),
            used: AtomicUsize::new(0),
        }
    }
}

impl Table {
    pub(super) const MOST_MEMORY: usize = MAX_VALUES * VALUE_BYTES;

    pub(super) fn memory_for(groups: usize, values: usize) -> usize {
        (groups * VALUES_A_GROUP + values) * VALUE_BYTES
    }

    /// Sets `is_cased` if the entry is a text that another spelling may sort before.
    pub(super) fn id_of(&self, entry: Entry<'_>, is_cased: &mut bool) -> Id {
        let text = match entry {
            Entry::Integer(integer) => return [1, integer.cast_unsigned()],
            Entry::Address(address) => return [2, address.to_bits().into()],
            Entry::Text(text) => text,
        };
        match Value::typed(text) {
            Some(Value::Number(number)) if let Some(integer) = number.as_integer() => {
                self.id_of(Entry::Integer(integer), is_cased)
            }
            Some(Value::Address(IpAddr::V4(address))) => {
                self.id_of(Entry::Address(address), is_cased)
            }
            Some(value) => self.ids.hash(value),
            None => {
                let folded = fold(text);
                *is_cased |= matches!(folded, Cow::Owned(_));
                self.ids.hash(folded)
            }
        }
    }

    fn take_room(&self, values: usize) -> Result<(), PortError> {
        if self.used.fetch_add(values, Relaxed) + values > MAX_VALUES {
            return Err(PortError::TooLarge);
        }
        Ok(())
    }

    /// Adds values, and calls `is_new` with the place of each that was not there yet.
    pub(super) fn add_values(
        &self,
        ids: &[Id],
        mut is_new: impl FnMut(usize),
    ) -> Result<(), PortError> {
        by_shard(&self.values, ids, |shard, own| {
            let before = shard.len();
            own.iter().filter(|(id, _)| shard.insert(*id)).for_each(|(_, place)| is_new(*place));
            self.take_room(shard.len() - before)
        })
    }

    /// Adds a segment's groups. `empty` gives the group at a place, with its keys and no records.
    #[expect(clippy::indexing_slicing, reason = "a shard has each group that it has numbered")]
    pub(super) fn add_groups(
        &self,
        found: &Found,
        empty: impl Fn(usize) -> Running,
    ) -> Result<(), PortError> {
        let mut numbers = Vec::new();
        by_shard(&self.groups, &found.ids, |shard, own| {
            let before = shard.numbers.len();
            // In two loops, the processor can wait for the memory of many groups at once.
            numbers.clear();
            numbers.extend(
                own.iter().map(|(id, place)| shard.number_of(*id, || empty(*place)) as usize),
            );
            for ((_, place), number) in own.iter().zip(&numbers) {
                let group = &mut shard.chunks[number / CHUNK][number % CHUNK];
                group.times.merge(found.times[*place]);
                group.distinct += found.distinct.get(*place).unwrap_or(&0);
                if let Some(sum) = found.sums.get(*place) {
                    group.sum = add(group.sum, *sum)?;
                }
            }
            self.take_room((shard.numbers.len() - before) * VALUES_A_GROUP)
        })
    }

    pub(super) fn distinct(&self) -> u64 {
        self.values.iter().map(|shard| locked(shard).len() as u64).sum()
    }

    pub(super) fn into_chunks(self) -> Vec<Vec<Running>> {
        self.groups.iter().flat_map(|shard| std::mem::take(&mut locked(shard).chunks)).collect()
    }
}

/// Calls `add` for each shard with its ids and their places, leaving out the default id.
fn by_shard<S>(
    shards: &[Mutex<S>],
    ids: &[Id],
    mut add: impl FnMut(&mut S, &[(Id, usize)]) -> Result<(), PortError>,
) -> Result<(), PortError> {
    let mut lists = [(); SHARDS].map(|()| Vec::with_capacity(ids.len() / SHARDS * 5 / 4));
    for (place, id) in ids.iter().enumerate().filter(|(_, id)| **id != Id::default()) {
        let mixed = id[1].wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SHARDS.ilog2());
        if let Some(list) = lists.get_mut(mixed as usize) {
            list.push((*id, place));
        }
    }
    // Threads that start at different shards seldom wait for each other.
    let start = rayon::current_thread_index().unwrap_or(0) * SHARDS / rayon::current_num_threads();
    let mut turns = shards.iter().zip(&lists).cycle().skip(start).take(SHARDS);
    turns.try_for_each(|(shard, own)| add(&mut locked(shard), own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_and_values_past_the_budget_are_refused() {
        let nearly_full =
            || Table { used: (MAX_VALUES - VALUES_A_GROUP).into(), ..Table::default() };
        let table = nearly_full();
        let add_group = |id| {
            let found =
                Found { ids: vec![[1, id]], times: vec![Times::default()], ..Found::default() };
            table.add_groups(&found, |_| Running::default())
        };
        assert_eq!([1, 1, 2].map(add_group), [Ok(()), Ok(()), Err(PortError::TooLarge)]);

        let table = nearly_full();
        assert_eq!(table.add_values(&[1, 2, 3, 4, 5, 5].map(|id| [1, id]), |_| {}), Ok(()));
        assert_eq!(table.add_values(&[[1, 6]], |_| {}), Err(PortError::TooLarge));
    }
}

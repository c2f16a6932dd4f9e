//! The groups and the different values of one count, which all threads add to.

use std::borrow::Cow;
use std::collections::HashSet;
use std::collections::hash_map::Entry as Slot;
use std::hash::{BuildHasher, Hash};
use std::net::IpAddr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::quality::RandomState;
use soc_core::port::{Count, PortError};
use soc_core::record::{Number, Value};
use soc_core::text::fold;

use super::add;
use crate::embedded::query::Times;
use crate::embedded::segment::Entry;
use crate::embedded::{FastMap, locked};

/// A thread holds one shard's lock at a time, and a shard that grows copies only itself.
const SHARDS: usize = 64;
/// Groups and different values share one budget of about 350 MB. A group takes as much as this
/// many values.
const VALUES_A_GROUP: usize = 5;
const MAX_VALUES: usize = Count::MAX_GROUPS * VALUES_A_GROUP;

/// Stands for a [`Value`], or for several together: a number or address itself, or else a hash of
/// 127 bits under keys that are new for each count. No value has 0.
pub(super) type Id = u128;

#[derive(Clone, Copy, Default)]
pub(super) struct Running {
    pub(super) times: Times,
    pub(super) sum: Number,
    pub(super) distinct: u32,
    /// Where its keys can be read: a place among the selected segments, and codes in it.
    pub(super) segment: u32,
    pub(super) codes: [u32; Count::MAX_KEYS],
}

pub(super) struct Table {
    hashers: [RandomState; 2],
    groups: Vec<Mutex<FastMap<Id, Running>>>,
    values: Vec<Mutex<HashSet<Id, foldhash::fast::RandomState>>>,
    used: AtomicUsize,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            hashers: Default::default(),
            groups: (0..SHARDS).map(|_| Mutex::default()).collect(),
            values: (0..SHARDS).map(|_| Mutex::default()).collect(),
            used: AtomicUsize::new(0),
        }
    }
}

impl Table {
    pub(super) fn hash(&self, value: impl Hash) -> Id {
        let [high, low] = self.hashers.each_ref().map(|hasher| hasher.hash_one(&value));
        Id::from(high | 1 << 63) << 64 | Id::from(low)
    }

    /// Sets `is_cased` if the entry is a text that another spelling may sort before.
    pub(super) fn id_of(&self, entry: Entry<'_>, is_cased: &mut bool) -> Id {
        let text = match entry {
            Entry::Integer(integer) => return 1 << 64 | Id::from(integer.cast_unsigned()),
            Entry::Address(address) => return 2 << 64 | Id::from(address.to_bits()),
            Entry::Text(text) => text,
        };
        match Value::typed(text) {
            Some(Value::Number(number)) if let Some(integer) = number.as_integer() => {
                self.id_of(Entry::Integer(integer), is_cased)
            }
            Some(Value::Address(IpAddr::V4(address))) => {
                self.id_of(Entry::Address(address), is_cased)
            }
            Some(value) => self.hash(value),
            None => {
                let folded = fold(text);
                *is_cased |= matches!(folded, Cow::Owned(_));
                self.hash(folded)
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
        for (shard, places) in self.values.iter().zip(by_shard(ids)) {
            let mut shard = locked(shard);
            let before = shard.len();
            for (place, id) in places {
                if shard.insert(id) {
                    is_new(place);
                }
            }
            self.take_room(shard.len() - before)?;
        }
        Ok(())
    }

    /// Adds to the group of each id the records at the same place in `groups`.
    pub(super) fn add_groups(&self, ids: &[Id], groups: &[Running]) -> Result<(), PortError> {
        for (shard, places) in self.groups.iter().zip(by_shard(ids)) {
            let mut shard = locked(shard);
            let before = shard.len();
            for (more, id) in places.into_iter().filter_map(|(at, id)| Some((groups.get(at)?, id)))
            {
                match shard.entry(id) {
                    Slot::Vacant(slot) => _ = slot.insert(*more),
                    Slot::Occupied(slot) => {
                        let group = slot.into_mut();
                        group.times.merge(more.times);
                        group.sum = add(group.sum, more.sum)?;
                        group.distinct += more.distinct;
                    }
                }
            }
            self.take_room((shard.len() - before) * VALUES_A_GROUP)?;
        }
        Ok(())
    }

    pub(super) fn distinct(&self) -> u64 {
        self.values.iter().map(|shard| locked(shard).len() as u64).sum()
    }

    pub(super) fn into_groups(self) -> Vec<FastMap<Id, Running>> {
        self.groups.iter().map(|shard| std::mem::take(&mut *locked(shard))).collect()
    }
}

/// For each shard its ids, with their places.
fn by_shard(ids: &[Id]) -> Vec<Vec<(usize, Id)>> {
    let mut shards = Vec::from_iter((0..SHARDS).map(|_| Vec::with_capacity(ids.len() / 48)));
    for (place, id) in ids.iter().enumerate() {
        let mixed = (*id as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SHARDS.ilog2());
        if let Some(shard) = shards.get_mut(mixed as usize) {
            shard.push((place, *id));
        }
    }
    shards
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_and_values_past_the_budget_are_refused() {
        let nearly_full =
            || Table { used: (MAX_VALUES - VALUES_A_GROUP).into(), ..Table::default() };
        let (table, group) = (nearly_full(), [Running::default()]);
        assert_eq!(table.add_groups(&[1], &group), Ok(()));
        assert_eq!(table.add_groups(&[1], &group), Ok(()));
        assert_eq!(table.add_groups(&[2], &group), Err(PortError::TooLarge));

        let table = nearly_full();
        assert_eq!(table.add_values(&[1, 2, 3, 4, 5, 5], |_| {}), Ok(()));
        assert_eq!(table.add_values(&[6], |_| {}), Err(PortError::TooLarge));
    }
}

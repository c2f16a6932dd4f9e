//! Numbers the combinations of codes that a segment's rows have. Each number is a slot.

use std::hash::Hash;

use foldhash::fast::RandomState;

use super::rows::Key;
use crate::embedded::FastMap;

/// Pairs of a slot and a code are numbered through an array if it has at most this many places for
/// each row, and else through a hash map.
const PLACES_A_ROW: usize = 8;
/// The slot of a row that lacks a key.
pub(super) const NO_SLOT: u32 = u32::MAX;

/// Returns each row's slot, and each slot's first row.
#[expect(clippy::indexing_slicing, reason = "the array has a place for every slot and code")]
pub(super) fn slots(keys: &[Key]) -> (Vec<u32>, Vec<u32>) {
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
        } else if u32::try_from(places).is_ok() {
            // Half the size, which more often fits the processor's cache.
            divide_by_map(&mut slots, key, |place| place as u32)
        } else {
            divide_by_map(&mut slots, key, |place| place)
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

fn divide_by_map<P: Eq + Hash>(
    slots: &mut [u32],
    key: &Key,
    short: impl Fn(usize) -> P,
) -> Vec<u32> {
    let mut known = FastMap::with_capacity_and_hasher(slots.len() / 2, RandomState::default());
    divide(slots, key, |place, next| *known.entry(short(place)).or_insert(next))
}

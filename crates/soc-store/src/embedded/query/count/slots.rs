//! Numbers the combinations of codes that a segment's rows have. Each number is a slot.
//!
//! Rows are sorted by code, not hashed, so no loop here has a branch that depends on a row.

#![expect(clippy::indexing_slicing, reason = "each array is sized for all rows, codes or slots")]

use std::borrow::Cow;

use soc_core::port::Count;

use super::rows::Key;

/// The slot of the rows that lack a key.
pub(super) const NO_SLOT: u32 = 0;

/// The fields of a count, and its bucket.
const KEYS: usize = Count::MAX_KEYS + 1;

pub(super) struct Slots<'k> {
    pub(super) of_rows: Cow<'k, [u32]>,
    /// Each slot's code in each key. A slot may have no rows.
    pub(super) codes: Vec<[u32; KEYS]>,
}

impl<'k> Slots<'k> {
    pub(super) fn of(first: &'k Key, others: &[Key]) -> Self {
        let codes = (0..first.ids.len() as u32).map(|code| [code; KEYS]).collect();
        let slots = Self { of_rows: Cow::Borrowed(&first.codes.first), codes };
        (1..).zip(others).fold(slots, |slots, (place, key)| slots.divided(place, key))
    }

    /// The slots, each divided by one more key.
    fn divided(&self, place: usize, key: &Key) -> Self {
        let (before, codes) = (&*self.of_rows, key.codes.first.as_slice());
        let mut of_rows = vec![NO_SLOT; before.len()];
        // For each old slot, the code that it last met, and the slot of the two together.
        let mut met = vec![(0, NO_SLOT); self.codes.len()];
        let (mut first_rows, mut next) = (vec![0; before.len() + 1], 1);
        for row in rows_by_code(codes, key.ids.len()) {
            let (old, code) = (before[row as usize], codes[row as usize]);
            let (last, known) = met[old as usize];
            let is_new = (last != code) & (old != NO_SLOT);
            let slot = std::hint::select_unpredictable(is_new, next, known);
            met[old as usize] = (code, slot);
            of_rows[row as usize] = slot;
            first_rows[next as usize] = row;
            next += u32::from(is_new);
        }
        let codes_at = |row: &u32| {
            let mut all = self.codes[before[*row as usize] as usize];
            all[place] = codes[*row as usize];
            all
        };
        let new = first_rows[1..next as usize].iter().map(codes_at);
        Self { of_rows: of_rows.into(), codes: [[0; KEYS]].into_iter().chain(new).collect() }
    }
}

/// The rows that have a code, in the order of the codes, which are below `limit`.
fn rows_by_code(codes: &[u32], limit: usize) -> impl Iterator<Item = u32> {
    let mut places = vec![0_u32; limit];
    codes.iter().for_each(|code| places[*code as usize] += 1);
    let without = places[0] as usize;
    places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
    let mut rows = vec![0; codes.len()];
    for (row, code) in (0..).zip(codes) {
        rows[places[*code as usize] as usize] = row;
        places[*code as usize] += 1;
    }
    rows.into_iter().skip(without)
}

//! Distinct byte strings by number, of any length, read in place.

use std::hash::BuildHasher;
use std::io;

use super::blocks::Section;
use super::pack::{Pack, PackWriter, bounds_at};
use crate::embedded::FastMap;

/// Numbers strings from 0 as they first come. They share one buffer: a segment has half a million,
/// and so many small allocations would be slow and would stay with the process afterwards.
#[derive(Default)]
pub(super) struct Interner {
    /// By hash. A string whose hash is taken by another goes under the next free one.
    numbers: FastMap<u32, u32>,
    /// Those of up to seven bytes, by their bytes and length. Finding one then reads nothing else.
    short: FastMap<u64, u32>,
    ends: Vec<u32>,
    bytes: Vec<u8>,
}

impl Interner {
    pub(super) fn number_of(&mut self, text: &[u8]) -> u32 {
        if text.len() < 8 {
            let key = text.iter().fold(text.len() as u64, |key, byte| key << 8 | u64::from(*byte));
            let next = self.ends.len() as u32;
            let number = *self.short.entry(key).or_insert(next);
            return if number == next { self.push(text) } else { number };
        }
        let mut hash = self.numbers.hasher().hash_one(text) as u32;
        while let Some(number) = self.numbers.get(&hash) {
            if self.get(*number) == text {
                return *number;
            }
            hash = hash.wrapping_add(1);
        }
        self.numbers.insert(hash, self.ends.len() as u32);
        self.push(text)
    }

    fn push(&mut self, text: &[u8]) -> u32 {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len() as u32);
        self.ends.len() as u32 - 1
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn get(&self, number: u32) -> &[u8] {
        let end = |number: u32| self.ends.get(number as usize).map_or(0, |end| *end as usize);
        self.bytes.get(number.checked_sub(1).map_or(0, end)..end(number)).unwrap_or_default()
    }

    /// Equal for two that were given the same strings in the same order.
    pub(super) fn content(&self) -> (&[u32], &[u8]) {
        (&self.ends, &self.bytes)
    }

    /// Roughly what it holds, and will need to be written.
    pub(super) fn memory(&self) -> usize {
        self.bytes.len() + self.ends.len() * 64
    }

    /// Each string with its number, in that order.
    pub(super) fn entries(&self) -> impl Iterator<Item = (&[u8], u32)> + Clone {
        (0..self.ends.len() as u32).map(|number| (self.get(number), number))
    }
}

/// Replaces the number in each pair by its index in `order`, which holds every number once.
#[expect(clippy::indexing_slicing, reason = "numbers are below their count")]
pub(super) fn renumber(pairs: &mut [(u32, u32)], order: impl ExactSizeIterator<Item = u32>) {
    let mut new_numbers = vec![0; order.len()];
    for (index, number) in (0..).zip(order) {
        new_numbers[number as usize] = index;
    }
    for (number, _) in pairs {
        *number = new_numbers[*number as usize];
    }
}

/// Writes the strings in the order given.
pub(super) fn write<'t>(
    pack: &mut PackWriter,
    name: &str,
    texts: impl Iterator<Item = &'t [u8]> + Clone,
) -> io::Result<()> {
    let mut starts = vec![0];
    starts.extend(texts.clone().scan(0, |end, text| {
        *end += text.len() as u32;
        Some(*end)
    }));
    pack.numbers(&format!("{name}.starts"), &starts)?;
    pack.section(name, texts)
}

pub(in crate::embedded) struct Strings {
    starts: Section,
    bytes: Section,
}

impl Strings {
    pub(super) fn open(pack: &Pack, name: &str) -> io::Result<Self> {
        Ok(Self { starts: pack.section(&format!("{name}.starts"))?, bytes: pack.section(name)? })
    }

    pub(in crate::embedded) fn len(&self) -> usize {
        (self.starts.len() / 4).saturating_sub(1)
    }

    /// How many strings come before the first that fails the test, if they are sorted by it.
    pub(super) fn partition_point(&self, test: impl Fn(&[u8]) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if test(self.get(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }

    #[inline]
    pub(in crate::embedded) fn get(&self, index: usize) -> &[u8] {
        self.bytes.get(bounds_at(&self.starts, index))
    }

    /// Checks them all, for a loop that reads many.
    pub(in crate::embedded) fn reader<'s>(&'s self) -> impl Fn(usize) -> &'s [u8] {
        let (starts, bytes) = (self.starts.whole().as_chunks().0, self.bytes.whole());
        let start =
            |index| starts.get(index).map_or(0, |it: &[u8; 4]| u32::from_le_bytes(*it) as usize);
        move |index| bytes.get(start(index)..start(index + 1)).unwrap_or_default()
    }
}

//! Exact substring search over the values of a segment's alerts.
//!
//! Alerts repeat most of their values, so each distinct folded value is kept once, with the
//! documents that hold it, and a search is `memmem` over those. The values are sorted and cut into
//! blocks; a [table of their sequences](super::grams) lets a search pass over nearly
//! all blocks without the needle. A match is found in the value itself, so it needs no second
//! check, cannot span two values, and has no shortest or longest length.

use std::io;
use std::ops::Range;

use memchr::memmem::Finder;

use super::blocks::Section;
use super::grams::{self, Grams, rows_of};
use super::pack::{Pack, PackWriter, bounds_at};
use super::postings::{self, Postings};
use super::strings::{self, Interner, Strings};
use crate::embedded::bitset::{BitSet, ones};

const BLOCK_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct TextBuilder {
    values: Interner,
    /// Pairs of a value's number and a document that holds it.
    postings: Vec<(u32, u32)>,
}

impl TextBuilder {
    pub(super) fn add(&mut self, doc: u32, folded: &str) {
        self.postings.push((self.values.number_of(folded.as_bytes()), doc));
    }

    pub(super) fn memory(&self) -> usize {
        self.values.memory() + self.postings.len() * 12
    }

    pub(super) fn write(mut self, pack: &mut PackWriter) -> io::Result<()> {
        let mut values: Vec<_> = self.values.entries().collect();
        // Similar values come together, so that a block holds few distinct sequences.
        values.sort_by_cached_key(|(value, _)| sort_prefix(value));
        strings::write(pack, "values", values.iter().map(|(value, _)| *value))?;
        strings::renumber(&mut self.postings, values.iter().map(|(_, number)| *number));
        postings::write(pack, "values", values.len(), self.postings.iter().copied())?;
        write_blocks(pack, &values)
    }
}

/// A value's first bytes, as numbers that sort as they do.
fn sort_prefix(value: &[u8]) -> [u64; 2] {
    let mut bytes = [[0; 8]; 2];
    for (byte, own) in bytes.as_flattened_mut().iter_mut().zip(value) {
        *byte = *own;
    }
    bytes.map(u64::from_be_bytes)
}

#[expect(clippy::indexing_slicing, reason = "each block starts and ends at a value")]
fn write_blocks(pack: &mut PackWriter, values: &[(&[u8], u32)]) -> io::Result<()> {
    let mut firsts = Vec::new();
    let mut filled = BLOCK_BYTES;
    for (index, (value, _)) in (0..).zip(values) {
        if filled >= BLOCK_BYTES {
            firsts.push(index);
            filled = 0;
        }
        filled += value.len();
    }
    firsts.push(values.len() as u32);
    pack.numbers("blocks", &firsts)?;
    let blocks = firsts.array_windows().map(|[first, end]| &values[*first as usize..*end as usize]);
    grams::write(pack, "grams", &Vec::from_iter(blocks), |block| {
        block.iter().flat_map(|(value, _)| rows_of(value))
    })
}

pub(in crate::embedded) struct Text {
    values: Strings,
    postings: Postings,
    /// The first value of each block.
    blocks: Section,
    grams: Grams,
}

impl Text {
    pub(super) fn open(pack: &Pack) -> io::Result<Self> {
        Ok(Self {
            values: Strings::open(pack, "values")?,
            postings: Postings::open(pack, "values")?,
            blocks: pack.section("blocks")?,
            grams: Grams::open(pack, "grams")?,
        })
    }

    /// Adds to `found` the documents with a value that holds the needle.
    pub(in crate::embedded) fn find(&self, needle: &Finder<'_>, found: &mut BitSet) {
        for (index, byte) in self.grams.candidates(needle.needle()).into_iter().enumerate() {
            for block in ones(byte.into()).map(|bit| index * 8 + bit as usize) {
                self.find_among(bounds_at(&self.blocks, block), needle, found);
            }
        }
    }

    fn find_among(&self, values: Range<usize>, needle: &Finder<'_>, found: &mut BitSet) {
        let (bytes, ends) = self.values.run(values.clone());
        let mut ends = values.zip(ends);
        // Neighbours often match together, and their postings are then read as one.
        let (mut from, mut matching) = (0, 0..0);
        while let Some(offset) = bytes.get(from..).and_then(|rest| needle.find(rest)) {
            let Some((value, end)) = ends.find(|(_, end)| *end > from + offset) else { break };
            // guard: match_within_one_value
            if from + offset + needle.needle().len() <= end {
                if value != matching.end {
                    found.extend(self.postings.of(matching));
                    matching = value..value;
                }
                matching.end += 1;
            }
            from = end;
        }
        if !matching.is_empty() {
            found.extend(self.postings.of(matching));
        }
    }
}

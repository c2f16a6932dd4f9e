//! A table of which blocks of text hold which four-byte sequences, in any ASCII letter case.
//!
//! It has a row for each hash of a sequence, and in it a bit for each block. A search reads the
//! rows of its needle, and so passes over nearly all blocks that lack it.

use std::io;

use super::blocks::Section;
use super::pack::{Pack, PackWriter};

const ROW_BITS: u32 = 13;
pub(super) const ROWS: usize = 1 << ROW_BITS;

pub(super) fn rows_of(text: &[u8]) -> impl Iterator<Item = usize> {
    text.array_windows().map(|gram: &[u8; 4]| {
        let lower = u32::from_le_bytes(*gram) | 0x2020_2020;
        (lower.wrapping_mul(0x9e37_79b1) >> (32 - ROW_BITS)) as usize
    })
}

/// A bit for each character, in any ASCII letter case. A block of hashes or times is in many rows by
/// chance, and has few of these.
pub(super) fn characters_of(text: &[u8]) -> u64 {
    text.iter().fold(0, |bits, byte| bits | 1 << (byte & 0x1f | (byte & 0x40) >> 1))
}

/// Writes the table of these blocks, given the rows that each is in.
#[expect(clippy::indexing_slicing, reason = "the table is sized for every row and block")]
pub(super) fn write<'b, B, R: Iterator<Item = usize>>(
    pack: &mut PackWriter,
    name: &str,
    blocks: &'b [B],
    rows: impl Fn(&'b B) -> R,
) -> io::Result<()> {
    let width = blocks.len().div_ceil(8);
    let mut table = vec![0u8; width * ROWS];
    // Eight blocks make one byte of each row. Those bytes fit the processor's cache; the table
    // does not.
    for (byte, eight) in blocks.chunks(8).enumerate() {
        let mut bytes = [0u8; ROWS];
        for (bit, block) in eight.iter().enumerate() {
            rows(block).for_each(|row| bytes[row] |= 1 << bit);
        }
        for (row, bits) in bytes.iter().enumerate() {
            table[row * width + byte] = *bits;
        }
    }
    pack.section(name, [table])
}

pub(super) struct Grams(Section);

impl Grams {
    pub(super) fn open(pack: &Pack, name: &str) -> io::Result<Self> {
        pack.section(name).map(Self)
    }

    /// A bit for each block, set for those that may hold the needle.
    pub(super) fn candidates(&self, needle: &[u8]) -> Vec<u8> {
        let width = self.0.len() / ROWS;
        let mut candidates = vec![u8::MAX; width];
        for row in rows_of(needle) {
            let blocks = self.0.get(row * width..(row + 1) * width);
            for (kept, blocks) in candidates.iter_mut().zip(blocks) {
                *kept &= blocks;
            }
        }
        candidates
    }
}

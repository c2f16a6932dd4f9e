//! Columns of numbers, in as few whole bytes each as the column's range needs.
//!
//! Counts and triage read several columns for every alert. With whole bytes, and no bit
//! packing, a value costs one load.

use std::io;
use std::ops::Range;

use super::blocks::Section;
use super::pack::{Pack, PackWriter};

fn width(least: u64, most: u64) -> usize {
    (u64::BITS - most.saturating_sub(least).leading_zeros()).div_ceil(8) as usize
}

/// Writes each value less the least, then room to load eight bytes at the last value.
pub(super) fn write<N: Copy + Into<u64>>(
    pack: &mut PackWriter,
    name: &str,
    values: &[N],
) -> io::Result<()> {
    let values = || values.iter().copied().map(N::into);
    let (least, most) = (values().min().unwrap_or(0), values().max().unwrap_or(0));
    let width = width(least, most);
    let mut bytes = Vec::with_capacity(values().len() * width + 8);
    for value in values() {
        bytes.extend_from_slice(&(value - least).to_le_bytes());
        bytes.truncate(bytes.len() - 8 + width);
    }
    pack.set_bounds(name, [least, most]);
    pack.section(name, [bytes.as_slice(), &[0; 8]])
}

pub(in crate::embedded) struct Column {
    bytes: Section,
    width: usize,
    mask: u64,
    pub(in crate::embedded) least: u64,
    pub(in crate::embedded) most: u64,
}

impl Column {
    pub(super) fn open(pack: &Pack, name: &str) -> io::Result<Self> {
        let (bytes, [least, most]) = (pack.section(name)?, pack.bounds(name)?);
        let width = width(least, most);
        let mask = u64::MAX.checked_shr(64 - 8 * width as u32).unwrap_or(0);
        Ok(Self { bytes, width, mask, least, most })
    }

    /// How many values there are, unless they are all the same.
    pub(super) fn len(&self) -> usize {
        self.bytes.len().saturating_sub(8).checked_div(self.width).unwrap_or(0)
    }

    /// Reads any value. The first call checks the whole column, which suits one with a value for
    /// each document. A loop takes this once, before it starts.
    #[inline]
    pub(in crate::embedded) fn reader(&self) -> impl Fn(u32) -> u64 + Copy {
        self.reader_of(self.bytes.whole())
    }

    #[inline]
    pub(in crate::embedded) fn get(&self, index: u32) -> u64 {
        self.reader()(index)
    }

    /// These values, of a long column of which little is read.
    #[inline]
    pub(super) fn run(&self, range: Range<usize>) -> impl ExactSizeIterator<Item = u64> {
        let bytes = self.bytes_of(range.clone());
        let len = if bytes.is_empty() { 0 } else { range.len() as u32 };
        (0..len).map(self.reader_of(bytes))
    }

    /// From the value at the range's start to the value at its end. Only those two are checked.
    /// Places are written as `u32`, and read so, which keeps the sums of a damaged one in range.
    #[inline]
    pub(super) fn between(&self, range: Range<usize>) -> Range<usize> {
        let at = |index: usize| self.reader_of(self.bytes_of(index..index))(0) as u32 as usize;
        at(range.start)..at(range.end)
    }

    #[inline]
    fn bytes_of(&self, range: Range<usize>) -> &[u8] {
        self.bytes.get(range.start * self.width..range.end * self.width + 8)
    }

    #[inline]
    fn reader_of(&self, bytes: &[u8]) -> impl Fn(u32) -> u64 + Copy {
        let Self { width, mask, least, .. } = *self;
        move |index| {
            let bytes = bytes.get(index as usize * width..).and_then(<[u8]>::first_chunk);
            least.wrapping_add(bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes) & mask))
        }
    }
}

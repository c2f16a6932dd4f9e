//! The stored records, in blocks that are each compressed with LZ4 and can be read alone.
//!
//! A block is a run of records, each after its length.

use std::io;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::blocks::Section;
use super::pack::{Pack, PackWriter};
use super::strings::{self, Strings};
use crate::embedded::{damaged, locked};

/// LZ4 never shrinks data by more than this factor.
const MAX_RATIO: usize = 255;

#[derive(Default)]
pub(super) struct RecordsBuilder {
    /// A block ends with the record that takes it to this size.
    block_bytes: usize,
    block: Vec<u8>,
    /// The record that is being added, kept for its allocation.
    record: Vec<u8>,
    /// Kept apart, as one growing buffer would raise the peak memory each time it is moved.
    compressed: Vec<Box<[u8]>>,
    /// The first document after each block.
    doc_ends: Vec<u32>,
    docs: u32,
}

impl RecordsBuilder {
    pub(super) fn new(block_bytes: usize) -> Self {
        Self { block_bytes, ..Self::default() }
    }

    /// Returns the record's size before compression.
    pub(super) fn add(&mut self, record: &impl Serialize) -> io::Result<usize> {
        let mut bytes = std::mem::take(&mut self.record);
        bytes.clear();
        self.record = postcard::to_extend(record, bytes).map_err(io::Error::other)?;
        postcard::to_io(&self.record.len(), &mut self.block).map_err(io::Error::other)?;
        self.block.extend_from_slice(&self.record);
        self.docs += 1;
        if self.block.len() >= self.block_bytes {
            self.end_block();
        }
        Ok(self.record.len())
    }

    fn end_block(&mut self) {
        self.compressed.push(lz4_flex::compress_prepend_size(&self.block).as_slice().into());
        self.doc_ends.push(self.docs);
        self.block.clear();
    }

    pub(super) fn write(mut self, pack: &mut PackWriter) -> io::Result<()> {
        if !self.block.is_empty() {
            self.end_block();
        }
        strings::write(pack, "records", self.compressed.iter().map(Box::as_ref))?;
        pack.numbers("records.ends", &self.doc_ends)
    }
}

pub(super) struct Records {
    blocks: Strings,
    /// The first document after each block.
    doc_ends: Section,
    /// The block that was read last, with its number. A page of alerts and a merge read neighbours.
    cached: Mutex<Option<(usize, Arc<Vec<u8>>)>>,
}

impl Records {
    pub(super) fn open(pack: &Pack) -> io::Result<Self> {
        Ok(Self {
            blocks: Strings::open(pack, "records")?,
            doc_ends: pack.section("records.ends")?,
            cached: Mutex::default(),
        })
    }

    pub(super) fn get<T: DeserializeOwned>(&self, doc: u32) -> io::Result<T> {
        let (ends, _) = self.doc_ends.whole().as_chunks();
        let number = ends.partition_point(|end| u32::from_le_bytes(*end) <= doc);
        let first = number.checked_sub(1).and_then(|previous| ends.get(previous));
        let block = self.block(number)?;
        let (mut record, mut rest) = (b"".as_slice(), block.as_slice());
        for _ in first.map_or(0, |first| u32::from_le_bytes(*first))..=doc {
            (record, rest) = postcard::take_from_bytes(rest).map_err(damaged)?;
        }
        postcard::from_bytes(record).map_err(damaged)
    }

    fn block(&self, number: usize) -> io::Result<Arc<Vec<u8>>> {
        if let Some((_, block)) = locked(&self.cached).as_ref().filter(|(it, _)| *it == number) {
            return Ok(Arc::clone(block));
        }
        let block = Arc::new(decompress(self.blocks.get(number))?);
        *locked(&self.cached) = Some((number, Arc::clone(&block)));
        Ok(block)
    }
}

pub(super) fn decompress(block: &[u8]) -> io::Result<Vec<u8>> {
    let (size, compressed) = lz4_flex::block::uncompressed_size(block).map_err(damaged)?;
    // A damaged size must not decide how much is allocated.
    let room = size.min(compressed.len().saturating_mul(MAX_RATIO));
    let bytes = lz4_flex::decompress(compressed, room).map_err(damaged)?;
    if bytes.len() != size {
        return Err(damaged("a block of records has the wrong size"));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embedded::is_damage;

    #[test]
    fn a_block_that_compresses_well_is_read_and_a_damaged_one_is_not() {
        let content = vec![0; 1 << 20];
        let block = lz4_flex::compress_prepend_size(&content);
        assert_eq!(decompress(&block).unwrap(), content);
        let with_size = |size: u32| [&size.to_le_bytes(), &block[4..]].concat();
        let cut = block[..block.len() / 2].to_vec();
        for bad in [Vec::new(), cut, with_size(7), with_size((1 << 20) + 1), with_size(u32::MAX)] {
            assert!(is_damage(&decompress(&bad).unwrap_err()));
        }
    }
}

//! One file that holds all the sections of a segment.
//!
//! A segment thus appears and goes as a whole, and a process that has mapped it keeps it after the
//! writer has removed it. After the sections comes a tail: a checksum for each of their
//! [blocks](super::blocks), then the footer. The manifest has the tail's checksum.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::blocks::{BLOCK_BYTES, Blocks, Section};
use crate::embedded::damaged;

/// A smaller file is not forced to disk, which keeps following a log cheap. After a power cut its
/// checksums keep it from answering wrongly.
const SYNCED: usize = 1 << 20;
const BUFFER_BYTES: usize = 64 * BLOCK_BYTES;

/// The length of a file's sections, and the checksum of its tail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::embedded) struct Digest {
    pub(in crate::embedded) bytes: u64,
    crc: u32,
}

/// What opening a segment reads. It lies in one place, so that opening touches few pages.
#[derive(Default, Serialize, Deserialize)]
struct Footer {
    sections: BTreeMap<String, Range<usize>>,
    /// The least and the greatest value of each column.
    bounds: BTreeMap<String, [u64; 2]>,
}

pub(super) struct PackWriter {
    file: File,
    buffer: Vec<u8>,
    checksums: Vec<u8>,
    footer: Footer,
    written: usize,
}

impl PackWriter {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let (file, (buffer, checksums, footer)) = (File::create_new(path)?, Default::default());
        Ok(Self { file, buffer, checksums, footer, written: 0 })
    }

    /// Writes the first bytes of the buffer: whole blocks, unless they are the last.
    fn flush(&mut self, len: usize) -> io::Result<()> {
        let bytes = self.buffer.get(..len).unwrap_or_default();
        let checksum = |block| crc32fast::hash(block).to_le_bytes();
        self.checksums.extend(bytes.chunks(BLOCK_BYTES).flat_map(checksum));
        self.file.write_all(bytes)?;
        self.buffer.drain(..bytes.len());
        Ok(())
    }

    pub(super) fn section<B: AsRef<[u8]>>(
        &mut self,
        name: &str,
        pieces: impl IntoIterator<Item = B>,
    ) -> io::Result<()> {
        let start = self.written;
        for piece in pieces {
            for bytes in piece.as_ref().chunks(BUFFER_BYTES) {
                self.buffer.extend_from_slice(bytes);
                if self.buffer.len() >= BUFFER_BYTES {
                    self.flush(BUFFER_BYTES)?;
                }
            }
            self.written += piece.as_ref().len();
        }
        self.footer.sections.insert(name.to_owned(), start..self.written);
        Ok(())
    }

    pub(super) fn set_bounds(&mut self, column: &str, bounds: [u64; 2]) {
        self.footer.bounds.insert(column.to_owned(), bounds);
    }

    pub(super) fn numbers(&mut self, name: &str, numbers: &[u32]) -> io::Result<()> {
        let bytes = |run: &[u32]| run.iter().flat_map(|n| n.to_le_bytes()).collect::<Vec<_>>();
        self.section(name, numbers.chunks(4096).map(bytes))
    }

    pub(super) fn finish(mut self) -> io::Result<Digest> {
        self.flush(self.buffer.len())?;
        let tail = postcard::to_extend(&self.footer, self.checksums).map_err(io::Error::other)?;
        self.file.write_all(&tail)?;
        if self.written >= SYNCED {
            self.file.sync_data()?;
        }
        Ok(Digest { bytes: self.written as u64, crc: crc32fast::hash(&tail) })
    }
}

/// A mapped file.
pub(super) struct Pack {
    pub(super) blocks: Arc<Blocks>,
    footer: Footer,
}

impl Pack {
    pub(super) fn open(path: PathBuf, digest: Digest) -> io::Result<Self> {
        let len = digest.bytes as usize;
        let blocks = Arc::new(Blocks::open(path, len)?);
        // guard: segment_tail_checksum
        if crc32fast::hash(blocks.tail()) != digest.crc {
            return Err(damaged("a segment has the wrong checksum"));
        }
        let footer = blocks.tail().get(len.div_ceil(BLOCK_BYTES) * 4..).unwrap_or_default();
        Ok(Self { footer: postcard::from_bytes(footer).map_err(damaged)?, blocks })
    }

    pub(super) fn bounds(&self, column: &str) -> io::Result<[u64; 2]> {
        self.footer.bounds.get(column).copied().ok_or_else(|| damaged("a segment lacks a column"))
    }

    pub(super) fn section(&self, name: &str) -> io::Result<Section> {
        let range = self.footer.sections.get(name).cloned();
        let section = range.and_then(|range| Section::new(&self.blocks, range));
        section.ok_or_else(|| damaged("a segment lacks a section"))
    }
}

/// These entries of a section that [`PackWriter::numbers`] wrote.
#[inline]
pub(super) fn numbers(section: &Section, range: Range<usize>) -> impl Iterator<Item = usize> {
    let (numbers, _) =
        section.get(range.start.saturating_mul(4)..range.end.saturating_mul(4)).as_chunks();
    numbers.iter().map(|bytes| u32::from_le_bytes(*bytes) as usize)
}

/// The entry at `index` and the next, as the bounds of something.
#[inline]
pub(super) fn bounds_at(section: &Section, index: usize) -> Range<usize> {
    let mut bounds = numbers(section, index..index.saturating_add(2));
    bounds.next().unwrap_or(0)..bounds.next().unwrap_or(0)
}

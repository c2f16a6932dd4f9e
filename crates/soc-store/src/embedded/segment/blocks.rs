//! A segment's bytes, each block of which is checked against its checksum when it is first read.
//!
//! A read does not return an error, which would slow every loop. Damaged bytes read as none, and
//! the segment is no longer [sound](Blocks::is_sound). So whatever was computed from a segment counts
//! only if it is still sound afterwards.
//!
//! Two kinds of damage to a block that has been checked go unseen: a fault of the disk that leaves
//! the file's times alone, until the next start, and a write just before an answer, until the next.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use bytes::Bytes;

use super::map::Map;
use crate::embedded::damaged;
use crate::source::Stamp;

/// One page, so that checking a block reads no more from disk than using it does.
pub(super) const BLOCK_BYTES: usize = 4096;

pub(super) struct Blocks {
    path: PathBuf,
    stamp: Stamp,
    map: Arc<Map>,
    /// The length of the blocks. Their checksums come next.
    len: usize,
    /// One bit a block.
    checked: Box<[AtomicU64]>,
    is_changed: AtomicBool,
}

impl Blocks {
    /// Maps a file whose first `len` bytes are blocks.
    pub(super) fn open(path: PathBuf, len: usize) -> io::Result<Self> {
        let opened = fs::metadata(&path).and_then(|found| Ok((found, File::open(&path)?)));
        let (found, file) = opened.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => damaged("a segment is missing"),
            _ => error,
        })?;
        let (stamp, map) = (Stamp::of(&path, &found), Arc::new(Map::new(&file)?));
        let checked = (0..len.div_ceil(BLOCK_BYTES * 64)).map(|_| AtomicU64::new(0)).collect();
        Ok(Self { path, stamp, map, len, checked, is_changed: AtomicBool::new(false) })
    }

    /// What follows the blocks, unchecked.
    pub(super) fn tail(&self) -> &[u8] {
        self.map.bytes().get(self.len..).unwrap_or_default()
    }

    /// False once a read has met damage, or [`Blocks::check_file`] a change.
    pub(super) fn is_sound(&self) -> bool {
        if self.map.has_failed() {
            // This is how any process asks the writer to rebuild.
            let _ = fs::remove_file(&self.path);
            return false;
        }
        !self.is_changed.load(Relaxed)
    }

    /// Looks whether the file has been touched since it was opened, as the blocks that were checked
    /// before may then hold anything. Returns whether it is still there.
    pub(super) fn check_file(&self) -> bool {
        let Ok(found) = fs::metadata(&self.path) else { return false };
        // guard: changed_segment_is_checked_again
        self.is_changed.fetch_or(Stamp::of(&self.path, &found) != self.stamp, Relaxed);
        true
    }

    #[inline]
    fn is_checked(&self, block: usize) -> bool {
        self.checked.get(block / 64).is_some_and(|bits| bits.load(Relaxed) >> (block % 64) & 1 == 1)
    }

    #[inline(never)]
    fn check(&self, range: Range<usize>) -> bool {
        (range.start / BLOCK_BYTES..range.end.div_ceil(BLOCK_BYTES))
            .all(|block| self.is_checked(block) || self.check_block(block))
    }

    #[cold]
    fn check_block(&self, block: usize) -> bool {
        if self.map.has_failed() {
            return false;
        }
        let start = block * BLOCK_BYTES;
        let bytes = self.map.bytes().get(start..self.len.min(start + BLOCK_BYTES));
        let sum = bytes.map(|bytes| crc32fast::hash(bytes).to_le_bytes());
        // guard: index_checksum
        if sum.as_ref() != self.tail().as_chunks().0.get(block) {
            self.map.fail();
            return self.is_sound();
        }
        if let Some(bits) = self.checked.get(block / 64) {
            bits.fetch_or(1 << (block % 64), Relaxed);
        }
        true
    }
}

/// A named part of the blocks.
pub(super) struct Section {
    bytes: Bytes,
    start: usize,
    blocks: Arc<Blocks>,
    is_checked: AtomicBool,
}

impl Section {
    pub(super) fn new(blocks: &Arc<Blocks>, range: Range<usize>) -> Option<Self> {
        struct Owner(Arc<Map>);
        impl AsRef<[u8]> for Owner {
            fn as_ref(&self) -> &[u8] {
                self.0.bytes()
            }
        }
        blocks.map.bytes().get(..blocks.len)?.get(range.clone())?;
        Some(Self {
            start: range.start,
            bytes: Bytes::from_owner(Owner(Arc::clone(&blocks.map))).slice(range),
            blocks: Arc::clone(blocks),
            is_checked: AtomicBool::new(false),
        })
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// These bytes; none if they are damaged or past the end.
    #[inline]
    pub(super) fn get(&self, range: Range<usize>) -> &[u8] {
        let Some(bytes) = self.bytes.get(range.clone()) else { return &[] };
        let (start, end) = (self.start + range.start, self.start + range.end);
        let block = start / BLOCK_BYTES;
        let is_checked = block == end / BLOCK_BYTES && self.blocks.is_checked(block);
        if is_checked || self.blocks.check(start..end) { bytes } else { &[] }
    }

    /// For bytes that pass their checksum, but that no writer would have written.
    #[cold]
    pub(super) fn mark_damaged(&self) {
        self.blocks.map.fail();
    }

    /// All of it, for a section that is small or read all over. Later calls cost next to nothing.
    #[inline]
    pub(super) fn whole(&self) -> &[u8] {
        if self.is_checked.load(Relaxed) { &self.bytes } else { self.check_whole() }
    }

    #[cold]
    fn check_whole(&self) -> &[u8] {
        let bytes = self.get(0..self.len());
        self.is_checked.store(bytes.len() == self.len(), Relaxed);
        bytes
    }
}

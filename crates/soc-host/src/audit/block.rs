//! A run of the trail's lines, and what it takes to skip it or to see that it has changed.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, Read};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock};

use soc_core::record::Time;

use super::filter::{Entry, Labels};
use super::record::MAX_LINE_BYTES;

const MAX_LINES: u64 = 256;
const MAX_BYTES: usize = 256 << 10;

/// Its key never leaves this process, so nobody can make an edit that keeps a digest.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

pub(super) struct Block {
    start: u64,
    length: usize,
    pub(super) digest: u64,
    /// How many lines of its file come before it.
    pub(super) lines_before: u64,
    lines: u64,
    pub(super) ends_in_line_break: bool,
    /// The least and the greatest time and number of its records, if it has any.
    pub(super) bounds: Option<[(Time, u64); 2]>,
    /// How many of its records have each set of labels.
    pub(super) counts: Vec<(Arc<Labels>, u64)>,
    /// How many of its lines are no records.
    pub(super) unreadable: u64,
}

impl Block {
    /// Reads the block after `before`, at whose end the `reader` stands. `known` lets blocks share
    /// their labels.
    pub(super) fn scan(
        reader: &mut impl BufRead,
        before: Option<&Self>,
        known: &mut HashSet<Arc<Labels>>,
    ) -> io::Result<Option<Self>> {
        let (mut bytes, mut counts) = (Vec::new(), HashMap::new());
        let (mut lines, mut unreadable, mut bounds) = (0, 0, None);
        while lines < MAX_LINES && bytes.len() < MAX_BYTES {
            let start = bytes.len();
            if reader.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            lines += 1;
            let Some(Entry { ts, seq, labels }) = bytes.get(start..).and_then(Entry::of) else {
                unreadable += 1;
                continue;
            };
            let [least, most] = bounds.unwrap_or([(ts, seq); 2]);
            bounds = Some([(ts.min(least.0), seq.min(least.1)), (ts.max(most.0), seq.max(most.1))]);
            *counts.entry(labels).or_insert(0) += 1;
        }
        let share = |(labels, count)| {
            let shared = known.get(&labels).cloned().unwrap_or_else(|| Arc::new(labels));
            known.insert(Arc::clone(&shared));
            (shared, count)
        };
        Ok((lines > 0).then(|| Self {
            start: before.map_or(0, Self::end),
            length: bytes.len(),
            digest: HASHER.hash_one(&bytes),
            lines_before: before.map_or(0, |block| block.lines_before + block.lines),
            lines,
            ends_in_line_break: bytes.ends_with(b"\n"),
            bounds,
            counts: counts.into_iter().map(share).collect(),
            unreadable,
        }))
    }

    pub(super) fn end(&self) -> u64 {
        self.start + self.length as u64
    }

    /// Its bytes, unless they have changed.
    pub(super) fn read(&self, file: &File) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = vec![0; self.length];
        match file.read_exact_at(&mut bytes, self.start) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            // guard: audit_block_digest
            read => read.map(|()| (HASHER.hash_one(&bytes) == self.digest).then_some(bytes)),
        }
    }
}

/// A block's lines, without their line breaks.
pub(super) fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let whole = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    let mut start = 0;
    memchr::memchr_iter(b'\n', whole)
        .chain([whole.len()])
        .filter_map(move |end| whole.get(std::mem::replace(&mut start, end + 1)..end))
}

//! Counts how often an alert or event has come before in its file, in bounded memory.
//!
//! Equal lines in one file are separate records, so each needs a key of its own. The segments
//! already know every earlier key; only those of the present batch are held here.

use std::sync::Arc;

use fastbloom::BloomFilter;
use soc_core::record::{Key, RecordKind};

use super::dedup::OpenSegment;
use crate::embedded::FastMap;
use crate::embedded::segment::{Lookup, Number, Segment};

/// 16 MB, which rules out 99 in 100 new keys after ten million.
const FILTER_BITS: usize = 1 << 27;
const FILTER_HASHES: u32 = 3;

pub(super) struct Repeats {
    part: u64,
    in_batch: FastMap<u64, u64>,
    /// The segments that hold the part's earlier records. They stay readable if they are merged.
    segments: Vec<Arc<Segment>>,
    is_large: bool,
    /// The keys seen so far, which spares a large read nearly all look-ups. It is made once there
    /// is a segment to look in, so that other files do not pay for it.
    seen: Option<BloomFilter>,
}

impl Repeats {
    pub(super) fn new(part: u64, segments: &[OpenSegment], is_large: bool) -> Self {
        let own = segments.iter().filter(|open| open.entry.parts.contains_key(&part));
        let segments = that_repeat(own.map(|open| &open.segment)).collect();
        Self { part, in_batch: FastMap::default(), segments, is_large, seen: None }
    }

    /// Takes note that the batch has been written as these segments.
    pub(super) fn flushed(&mut self, segments: &[Arc<Segment>]) {
        self.in_batch.clear();
        self.segments.extend(that_repeat(segments.iter()));
    }

    /// How many records with this key came before the one that is being added.
    pub(super) fn earlier(&mut self, key: Key) -> u64 {
        let earlier = match self.in_batch.get(&key.0) {
            Some(count) => *count,
            None => self.in_segments(key),
        };
        self.in_batch.insert(key.0, earlier + 1);
        earlier
    }

    fn in_segments(&mut self, key: Key) -> u64 {
        if self.is_large && !self.segments.is_empty() {
            let seen = self.seen.get_or_insert_with(|| keys_of(&self.segments));
            let may_be_repeat = seen.insert_hash(key.0);
            if !may_be_repeat {
                return 0;
            }
        }
        let mut count = 0;
        for term in [Lookup::Key(key), Lookup::RepeatOf(key)].map(Lookup::term) {
            for segment in &self.segments {
                let is_own = |doc: &u32| segment.number(Number::Part, *doc) == self.part;
                count += segment.postings(term).filter(is_own).count() as u64;
            }
        }
        count
    }
}

fn that_repeat<'s>(
    segments: impl Iterator<Item = &'s Arc<Segment>>,
) -> impl Iterator<Item = Arc<Segment>> {
    segments.filter(|it| matches!(it.file.kind, RecordKind::Alerts | RecordKind::Events)).cloned()
}

/// A key is a digest, so it serves as its own hash.
fn keys_of(segments: &[Arc<Segment>]) -> BloomFilter {
    let mut filter = BloomFilter::with_num_bits(FILTER_BITS).hashes(FILTER_HASHES);
    for segment in segments {
        for doc in 0..segment.file.docs {
            filter.insert_hash(segment.number(Number::Key, doc));
        }
    }
    filter
}

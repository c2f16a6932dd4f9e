//! Counts how often an alert or event has come before in its file, in bounded memory.
//!
//! Equal lines in one file are separate records, so each needs a key of its own. The segments
//! already know every earlier key; only those of the batches that are not yet written are held here.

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
    /// The same for the batch before, while it is being written.
    in_last_batch: FastMap<u64, u64>,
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
        let (in_batch, in_last_batch) = Default::default();
        Self { part, in_batch, in_last_batch, segments, is_large, seen: None }
    }

    /// Takes note that the batch is full. The one before must have been written.
    pub(super) fn end_batch(&mut self) {
        std::mem::swap(&mut self.in_batch, &mut self.in_last_batch);
    }

    /// Takes note that the last batch has been written as these segments.
    pub(super) fn written(&mut self, segments: &[Arc<Segment>]) {
        self.in_last_batch.clear();
        self.segments.extend(that_repeat(segments.iter()));
    }

    /// How many records with this key came before the one that is being added.
    pub(super) fn earlier(&mut self, key: Key) -> u64 {
        let earlier = match self.in_batch.get(&key.0).or_else(|| self.in_last_batch.get(&key.0)) {
            Some(count) => *count,
            None => self.in_segments(key),
        };
        self.in_batch.insert(key.0, earlier + 1);
        earlier
    }

    fn in_segments(&mut self, key: Key) -> u64 {
        if self.is_large && !self.segments.is_empty() {
            let seen = self.seen.get_or_insert_with(|| {
                keys_of(&self.segments, self.in_batch.keys().chain(self.in_last_batch.keys()))
            });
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
fn keys_of<'k>(segments: &[Arc<Segment>], unwritten: impl Iterator<Item = &'k u64>) -> BloomFilter {
    let mut filter = BloomFilter::with_num_bits(FILTER_BITS).hashes(FILTER_HASHES);
    for segment in segments {
        for doc in 0..segment.file.docs {
            filter.insert_hash(segment.number(Number::Key, doc));
        }
    }
    unwritten.for_each(|key| _ = filter.insert_hash(*key));
    filter
}

#[cfg(test)]
mod tests {
    use soc_core::record::{Alert, Record};

    use super::*;
    use crate::embedded::query::tests::segment;

    #[test]
    fn a_repeat_counts_wherever_its_first_is_on_the_way_to_a_segment() {
        let [a, b] = ["A", "B"].map(Alert::new);
        let keys = [a.identity.key(), b.identity.key()];
        let mut repeats = Repeats::new(1, &[], true);
        assert_eq!(repeats.earlier(keys[0]), 0);
        repeats.end_batch();
        assert_eq!(keys.map(|key| repeats.earlier(key)), [1, 0]);
        repeats.written(&[segment(&[Record::Alert(a)]).into()]);
        // This makes the filter, while B is in no segment.
        assert_eq!(repeats.earlier(Key(7)), 0);
        repeats.end_batch();
        repeats.written(&[segment(&[Record::Alert(b)]).into()]);
        assert_eq!(repeats.earlier(keys[1]), 1);
    }
}

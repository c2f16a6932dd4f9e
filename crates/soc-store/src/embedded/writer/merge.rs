//! Merges small segments, and rewrites those that are mostly expired, or of files that have gone.
//!
//! Large segments are never merged: that keeps memory flat, and each record is rewritten at most a
//! few times.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use super::dedup::OpenSegment;
use super::{Batch, Writer};

/// A tier is merged once it has this many segments.
const MERGE_FACTOR: usize = 8;
/// The upper bound of each tier, in bytes.
const TIERS: [u64; 3] = [64 << 10, 512 << 10, 4 << 20];

impl Writer<'_> {
    /// Does one merge, if one is due, and follows the files meanwhile.
    pub(super) fn merge(&mut self) -> io::Result<()> {
        let chosen = choose(&self.segments).into_iter();
        let chosen: Vec<_> =
            chosen.map(|it| (Arc::clone(&it.segment), it.live(&self.parts))).collect();
        if chosen.is_empty() {
            return Ok(());
        }
        let folder = &self.shared.folder;
        let (mut batch, mut written) = (Batch::default(), Vec::new());
        for (segment, live) in &chosen {
            let mut texts = segment.fields.reader();
            for doc in live.iter() {
                if self.shared.is_stopping() {
                    return Ok(());
                }
                if batch.add(segment.record(doc, &mut texts)?, segment.origin(doc))? {
                    written.extend(batch.write(folder)?);
                }
                if self.is_poll_due() {
                    self.follow_meanwhile()?;
                }
            }
        }
        // The commit fails if a segment that was copied has shown damage.
        written.extend(batch.write(folder)?);
        self.commit(written, &Vec::from_iter(chosen.iter().map(|(segment, _)| segment.file)))
    }
}

fn choose(segments: &[OpenSegment]) -> Vec<&OpenSegment> {
    let mut tiers: BTreeMap<_, Vec<&OpenSegment>> = BTreeMap::new();
    for open in segments {
        let file = open.entry.file;
        if open.entry.parts.values().map(|stats| stats.docs).sum::<u32>() < file.docs / 2 {
            return vec![open];
        }
        if let Some(tier) = TIERS.iter().position(|bound| file.digest.bytes < *bound) {
            tiers.entry((tier, file.kind)).or_default().push(open);
        }
    }
    tiers.into_values().find(|tier| tier.len() >= MERGE_FACTOR).unwrap_or_default()
}

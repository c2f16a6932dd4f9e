//! What an index holds: its segments, and how far each file has been read.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use soc_core::port::Span;
use soc_core::record::{PrefixLengths, RecordKind, Time};
use soc_formats::{Checkpoint, Report};

use super::backlog::SMALL_WORK;
use super::bitset::BitSet;
use super::segment::SegmentFile;
use crate::source::{Location, Stamp};

/// How long one write to a log may take.
const LONGEST_WRITE: Duration = Duration::from_secs(1);
/// A clock may be set back by this much without anything being read again.
const CLOCK_CORRECTION: Duration = Duration::from_mins(5);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Differs each time that the index is built anew.
    pub(super) epoch: i64,
    pub(super) next_part: u64,
    pub(super) parts: BTreeMap<u64, Part>,
    pub(super) segments: Vec<Entry>,
}

impl Manifest {
    /// How much [work](Reading::work) it holds that an earlier commit did not.
    pub(super) fn work_since(&self, old: &Self) -> u64 {
        let before = |id| old.parts.get(id).filter(|_| old.epoch == self.epoch);
        let added = |(id, part): (_, &Part)| {
            part.reading.work.saturating_sub(before(id).map_or(0, |old| old.reading.work))
        };
        self.parts.iter().map(added).sum()
    }

    /// Whether a half-read file is large, however little of it is left as it is stored.
    pub(super) fn is_unpacking_much(&self) -> bool {
        let mut readings = self.parts.values().filter(|it| !it.retired).map(|it| &it.reading);
        readings.any(|it| it.stage == Stage::Begun && it.unpacks_to_much())
    }
}

/// One content of one file. It follows the file through appends and renames; a file that changes
/// in any other way gets a new part. A record is in the index for as long as its part is listed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Part {
    pub(super) location: Location,
    /// Its file has gone or changed. It is served until its replacement has been read.
    pub(super) retired: bool,
    /// Its alerts and events that ended before this have expired. It never goes back.
    pub(super) cutoff: Option<Time>,
    pub(super) reading: Reading,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Reading {
    /// The file as it was found, and when. Nothing beyond that length is read.
    pub(super) stamp: Stamp,
    pub(super) found_at: Time,
    /// A checksum of those bytes, or of samples of them.
    pub(super) fingerprint: u32,
    /// For a long file that is no log of alerts: a length, and the checksum of all bytes up to it.
    pub(super) checksum: Option<(u64, u32)>,
    pub(super) stage: Stage,
    pub(super) bytes: u64,
    /// About how many bytes the parser has gone through, unpacked, in all reads together.
    pub(super) work: u64,
    /// How many of the file's records are in segments. A read that starts earlier skips them.
    pub(super) records: u64,
    /// How many reads in a row have each found more, soon after the one before.
    pub(super) appends: u32,
    pub(super) resume: Option<Resume>,
    pub(super) report: Report,
    pub(super) kinds: BTreeSet<RecordKind>,
    /// Under a retention, how many of `records` are of each kind. Those that no segment counts
    /// have expired.
    pub(super) by_kind: BTreeMap<RecordKind, u64>,
    pub(super) prefix_lengths: PrefixLengths,
}

impl Reading {
    /// Whether it has taken much work, or is far on course to. Only a file that must be read whole
    /// can be packed.
    pub(super) fn unpacks_to_much(&self) -> bool {
        let is_on_course = || {
            let expected = self.work.saturating_mul(self.stamp.len).checked_div(self.bytes);
            expected.is_some_and(|expected| expected > 16 * SMALL_WORK)
        };
        self.resume.is_none() && (self.work > SMALL_WORK || is_on_course())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Stage {
    Begun,
    /// Read but for a last entry that was being written.
    Unfinished,
    /// Read, and that last entry has stayed half-written.
    CutShort,
    Done,
    /// The file could not be read. It is tried again now and then.
    Failed,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Resume {
    pub(super) checkpoint: Checkpoint,
    /// How many records come before it.
    pub(super) records: u64,
}

impl Part {
    /// Whether it has been read to the end of the file with this location and stamp.
    pub(super) fn is_current(&self, location: &Location, stamp: &Stamp) -> bool {
        !self.retired
            && self.reading.stage != Stage::Begun
            && self.reading.stamp == *stamp
            && self.location == *location
    }

    /// Whether it is a file of alerts or events that can be appended to.
    pub(super) fn is_log(&self) -> bool {
        self.reading.resume.is_some()
            && matches!(self.reading.report.kind, Some(RecordKind::Alerts | RecordKind::Events))
    }

    /// Whether the file may be about to grow. An append sets a file's time before its length, and
    /// in between it looks like a rewrite.
    pub(super) fn is_mid_append(&self, stamp: &Stamp, now: Time) -> bool {
        let old = &self.reading.stamp;
        self.reading.resume.is_some()
            && (stamp.id, stamp.len) == (old.id, old.len)
            && stamp.modified != old.modified
            && stamp.age(now) < LONGEST_WRITE
    }

    /// Whether it may lack records that ended after `cutoff`, because the clock was ahead.
    pub(super) fn has_expired_early(&self, cutoff: Time) -> bool {
        self.cutoff > Some(cutoff.plus(CLOCK_CORRECTION))
    }

    /// How much of the file is left to read, if it has only grown.
    pub(super) fn bytes_left(&self, stamp: &Stamp, now: Time) -> u64 {
        let Reading { stamp: old, resume, bytes, .. } = &self.reading;
        let continues = stamp.id == old.id
            && (stamp.len == old.len || (stamp.len > old.len && resume.is_some()));
        let is_rewritten = stamp.len == old.len
            && stamp.modified != old.modified
            && !self.is_mid_append(stamp, now);
        if continues && !is_rewritten { stamp.len.saturating_sub(*bytes) } else { stamp.len }
    }
}

/// Each part's rank in the order of a fresh read.
pub(super) fn ranks(parts: &BTreeMap<u64, Part>) -> BTreeMap<u64, usize> {
    let mut order: Vec<_> = parts.iter().map(|(id, part)| (&part.location, *id)).collect();
    order.sort_unstable();
    order.into_iter().enumerate().map(|(rank, (_, id))| (id, rank)).collect()
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) file: SegmentFile,
    /// Which documents are served, unless all are. The others are copies or older versions of
    /// records elsewhere, have expired, or their part has gone.
    pub(super) served: Option<String>,
    pub(super) parts: BTreeMap<u64, PartStats>,
}

impl Entry {
    pub(super) fn served(&self) -> io::Result<BitSet> {
        let docs = self.file.docs;
        self.served
            .as_ref()
            .map_or_else(|| Ok(BitSet::all(docs)), |text| BitSet::decode(text, docs))
    }
}

/// For each part, the end of its first record to expire.
pub(super) fn earliest_ends<'e>(entries: impl Iterator<Item = &'e Entry>) -> BTreeMap<u64, Time> {
    let mut ends = BTreeMap::<u64, Time>::new();
    for (part, stats) in entries.flat_map(|entry| &entry.parts) {
        if let Some(end) = stats.earliest_end {
            ends.entry(*part).and_modify(|earliest| *earliest = end.min(*earliest)).or_insert(end);
        }
    }
    ends
}

/// What one part has in one segment.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct PartStats {
    pub(super) docs: u32,
    pub(super) served: u64,
    pub(super) first: Option<Time>,
    pub(super) last: Option<Time>,
    /// The end of the first of `docs` to expire.
    pub(super) earliest_end: Option<Time>,
}

impl PartStats {
    pub(super) fn span(self) -> Span {
        Span { count: self.served, first: self.first, last: self.last }
    }
}

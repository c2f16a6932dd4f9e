//! Decides which documents are served.
//!
//! Every copy and version of a record is indexed, and all but one are hidden. So when the served
//! one's file goes, the next is served without anything being read again, and the choice depends
//! only on what is in the files, never on the order in which they were read.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use soc_core::port::Span;
use soc_core::record::{Key, RecordKind, Time};

use crate::embedded::FastMap;
use crate::embedded::bitset::BitSet;
use crate::embedded::folder::Folder;
use crate::embedded::manifest::{Entry, Part, PartStats, ranks};
use crate::embedded::query::Times;
use crate::embedded::segment::{Lookup, Number, Segment, number_time};
use crate::source::Retention;

/// A segment as the writer holds it.
pub(super) struct OpenSegment {
    pub(super) entry: Entry,
    pub(super) segment: Arc<Segment>,
    served: BitSet,
    /// Whether `entry` is out of date.
    is_changed: bool,
}

type Parts = BTreeMap<u64, Part>;

impl OpenSegment {
    pub(super) fn open(folder: &Folder, entry: Entry) -> io::Result<Self> {
        let segment = Arc::new(folder.open(entry.file)?);
        Ok(Self { served: entry.served()?, segment, entry, is_changed: false })
    }

    /// The documents whose parts are in the index and that have not expired, served or not.
    pub(super) fn live(&self, parts: &Parts) -> BitSet {
        let mut live = BitSet::all(self.entry.file.docs);
        live.retain(|doc| self.part_of(doc, parts).is_some());
        live
    }

    /// The part of a live document.
    fn part_of<'p>(&self, doc: u32, parts: &'p Parts) -> Option<&'p Part> {
        let part = parts.get(&self.segment.number(Number::Part, doc))?;
        let is_expired = |cutoff| self.end(doc).is_some_and(|end| end < cutoff);
        (!part.cutoff.is_some_and(is_expired)).then_some(part)
    }

    /// The end of a document that can expire.
    fn end(&self, doc: u32) -> Option<Time> {
        let can_expire = Retention::applies_to(self.entry.file.kind);
        can_expire.then(|| number_time(self.segment.span(doc).1)).flatten()
    }

    fn keys(&self, docs: &BitSet) -> Vec<u64> {
        docs.iter().map(|doc| self.segment.number(Number::Key, doc)).collect()
    }

    fn serve(&mut self, doc: u32, served: bool) {
        self.is_changed |= self.served.contains(doc) != served;
        self.served.set(doc, served);
    }

    fn update_entry(&mut self, parts: &Parts) -> io::Result<()> {
        let mut by_part: BTreeMap<u64, (u32, Times, Option<Time>)> = BTreeMap::new();
        for doc in self.live(parts).iter() {
            let part = self.segment.number(Number::Part, doc);
            let (docs, times, earliest_end) = by_part.entry(part).or_default();
            *docs += 1;
            *earliest_end = self.end(doc).into_iter().chain(*earliest_end).min();
            if self.served.contains(doc) {
                times.add_span(self.segment.span(doc));
            }
        }
        let stats = |(part, (docs, times, earliest_end)): (u64, (u32, Times, _))| {
            let Span { count: served, first, last, .. } = times.span();
            (part, PartStats { docs, served, first, last, earliest_end })
        };
        self.entry.parts = by_part.into_iter().map(stats).collect();
        let is_whole = self.served.count() == self.entry.file.docs;
        self.entry.served = (!is_whole).then(|| self.served.encode()).transpose()?;
        self.is_changed = false;
        Ok(())
    }
}

/// Adds segments, hides the records that have expired or whose parts have gone, and brings the
/// entries up to date.
pub(super) fn update_served(
    segments: &mut Vec<OpenSegment>,
    added: Vec<Arc<Segment>>,
    parts: &Parts,
    mut kinds_to_dedup: BTreeSet<RecordKind>,
) -> io::Result<()> {
    for open in segments.iter_mut() {
        let has_lost_some = |(part, stats): (&u64, &PartStats)| {
            let has_expired =
                |part: &Part| stats.earliest_end.is_some_and(|end| Some(end) < part.cutoff);
            parts.get(part).is_none_or(has_expired)
        };
        if open.entry.parts.iter().any(has_lost_some) {
            open.served.intersect(&open.live(parts));
            open.is_changed = true;
            kinds_to_dedup.insert(open.entry.file.kind);
        }
    }
    let old = segments.len();
    for segment in added {
        let entry = Entry { file: segment.file, served: None, parts: BTreeMap::new() };
        let mut new = OpenSegment { entry, segment, served: BitSet::none(0), is_changed: true };
        new.served = new.live(parts);
        segments.push(new);
    }
    let ranks = ranks(parts);
    for index in 0..segments.len() {
        let Some(open) = segments.get(index) else { break };
        let kind = open.entry.file.kind;
        let has_hidden = open.entry.parts.values().any(|stats| stats.served < stats.docs.into());
        // Among old records, only a key that has a hidden copy can come out differently.
        let keys = match kind {
            RecordKind::Alerts | RecordKind::Events | RecordKind::Incidents if index >= old => {
                open.keys(&open.live(parts))
            }
            // guard: hidden_copy_comes_back
            _ if has_hidden && kinds_to_dedup.contains(&kind) => {
                let mut hidden = open.live(parts);
                hidden.retain(|doc| !open.served.contains(doc));
                open.keys(&hidden)
            }
            _ => continue,
        };
        let times = open.segment.column(Number::Time);
        // An event's key covers its time, so its copies are in the segments that reach that time.
        let times =
            if kind == RecordKind::Events { times.least..=times.most } else { 0..=u64::MAX };
        choose(segments, (kind, times), &keys, parts, &ranks);
    }
    for open in segments.iter_mut().filter(|open| open.is_changed) {
        open.update_entry(parts)?;
    }
    Ok(())
}

/// Of the copies of a record, the greatest is served.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    updated: u64,
    /// For incidents only.
    file_time: Option<Time>,
    rank: usize,
    position: u64,
    segment: usize,
    doc: u32,
}

/// Serves one copy of each of these keys, and hides the others.
fn choose(
    segments: &mut [OpenSegment],
    (kind, times): (RecordKind, RangeInclusive<u64>),
    keys: &[u64],
    parts: &Parts,
    ranks: &BTreeMap<u64, usize>,
) {
    let mut best: FastMap<u64, Option<Candidate>> = keys.iter().map(|key| (*key, None)).collect();
    let mut terms: Vec<_> = best.keys().map(|key| (*key, Lookup::Key(Key(*key)).term())).collect();
    // In this order, each segment's terms are read from start to end.
    terms.sort_unstable_by_key(|(_, term)| *term);
    let mut beaten = Vec::new();
    let may_hold = |open: &OpenSegment| {
        let own = open.segment.column(Number::Time);
        open.entry.file.kind == kind && own.least <= *times.end() && own.most >= *times.start()
    };
    for (index, open) in segments.iter().enumerate().filter(|(_, open)| may_hold(open)) {
        let segment = &open.segment;
        let candidate = |doc| {
            let part = segment.number(Number::Part, doc);
            let modified = open.part_of(doc, parts)?.reading.stamp.modified;
            Some(Candidate {
                updated: segment.number(Number::Updated, doc),
                file_time: (kind == RecordKind::Incidents).then_some(modified),
                rank: *ranks.get(&part)?,
                position: segment.number(Number::Position, doc),
                segment: index,
                doc,
            })
        };
        for (key, term) in terms.iter().filter(|(_, term)| segment.may_contain(*term)) {
            let best = best.entry(*key).or_default();
            for candidate in segment.postings(*term).filter_map(candidate).map(Some) {
                beaten.extend(candidate.min(*best).map(|loser| (loser.segment, loser.doc)));
                *best = candidate.max(*best);
            }
        }
    }
    let winners = best.into_values().flatten().map(|winner| (winner.segment, winner.doc, true));
    // guard: copies_are_served_once
    let losers = beaten.into_iter().map(|(segment, doc)| (segment, doc, false));
    for (segment, doc, served) in winners.chain(losers) {
        if let Some(open) = segments.get_mut(segment) {
            open.serve(doc, served);
        }
    }
}

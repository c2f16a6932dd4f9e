//! A time filter, which a record meets if its span overlaps it.

use soc_core::record::Time;

use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{Number, Segment, time_number};

/// Its first and last moment, as the index stores times.
#[derive(Clone, Copy)]
pub(super) struct Window {
    first: u64,
    last: u64,
}

impl Window {
    pub(super) fn new(since: Option<Time>, until: Option<Time>) -> Self {
        let last = until.map_or(u64::MAX, |until| time_number(Some(until)) - 1);
        // 0 stands for an alert without a time.
        Self { first: time_number(since).max(1), last }
    }

    fn overlaps(self, (first, last): (u64, u64)) -> bool {
        last >= self.first && first <= self.last
    }

    /// False if the columns' bounds show that no record of the segment matches.
    pub(super) fn may_match(self, segment: &Segment) -> bool {
        let times = segment.column(Number::Time);
        let [before, after] = longest_reach(segment);
        self.overlaps((times.least.saturating_sub(before), times.most.saturating_add(after)))
    }

    /// True if the columns' bounds show that every record of the segment matches.
    pub(super) fn covers(self, segment: &Segment) -> bool {
        let times = segment.column(Number::Time);
        times.least >= self.first && times.most <= self.last
    }

    /// Removes the documents that do not match.
    pub(super) fn narrow(self, segment: &Segment, docs: &mut BitSet) {
        if self.covers(segment) {
            return;
        }
        let times = segment.column(Number::Time).reader();
        match longest_reach(segment) {
            [0, 0] => docs.retain(|doc| (self.first..=self.last).contains(&times(doc))),
            // A span is read only where the time is outside the window and near it.
            [before, after] => docs.retain(|doc| {
                let time = times(doc);
                self.overlaps((time, time))
                    || self.overlaps((time.saturating_sub(before), time.saturating_add(after)))
                        && self.overlaps(segment.span(doc))
            }),
        }
    }
}

fn longest_reach(segment: &Segment) -> [u64; 2] {
    [Number::Before, Number::After].map(|number| segment.column(number).most)
}

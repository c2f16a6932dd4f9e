//! The answers of one [`Snapshot`](super::snapshot::Snapshot).

mod aggregate;
mod budget;
mod combine;
mod count;
mod fields;
mod ids;
mod intel;
#[cfg(test)]
mod large_tests;
mod mentions;
mod plan;
mod search;
mod select;
#[cfg(test)]
pub(super) mod tests;
mod triage;
mod window;

use std::borrow::Cow;
use std::io;

use soc_core::port::{PortError, Span};

use super::bitset::BitSet;
use super::segment::{Number, Segment, number_time};

/// Why a snapshot has no answer.
pub(super) enum Failure {
    Port(PortError),
    /// The index could not be read.
    Index,
}

impl From<PortError> for Failure {
    fn from(error: PortError) -> Self {
        Self::Port(error)
    }
}

impl From<io::Error> for Failure {
    fn from(_: io::Error) -> Self {
        Self::Index
    }
}

pub(super) type Answer<T> = Result<T, Failure>;

/// Builds a [`Span`] from times as the index stores them.
#[derive(Clone, Copy)]
pub(super) struct Times {
    count: u64,
    /// One less than the earliest, so that "no time", which is 0, wraps round to the highest.
    before_first: u64,
    last: u64,
}

impl Default for Times {
    fn default() -> Self {
        Self { count: 0, before_first: u64::MAX, last: 0 }
    }
}

impl Times {
    fn add(&mut self, time: u64) {
        self.add_span((time, time));
    }

    pub(super) fn add_span(&mut self, (first, last): (u64, u64)) {
        self.count += 1;
        self.before_first = self.before_first.min(first.wrapping_sub(1));
        self.last = self.last.max(last);
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.before_first = self.before_first.min(other.before_first);
        self.last = self.last.max(other.last);
    }

    /// Adds the times of a segment's documents.
    fn add_all(&mut self, segment: &Segment, docs: &BitSet) {
        let (column, count) = (segment.column(Number::Time), docs.count());
        if count == segment.file.docs && column.least != 0 {
            let total = self.count + u64::from(count);
            self.add(column.least);
            self.add(column.most);
            self.count = total;
        } else {
            let time = column.reader();
            docs.iter().for_each(|doc| self.add(time(doc)));
        }
    }

    pub(super) fn span(self) -> Span {
        let first = number_time(self.before_first.wrapping_add(1));
        Span { count: self.count, first, last: number_time(self.last) }
    }
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

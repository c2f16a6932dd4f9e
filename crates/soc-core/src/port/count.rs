//! Counts by any field: what is asked, and what is answered.

use std::cmp::Ordering;
use std::time::Duration;

use super::{Question, Span};
use crate::record::{FieldName, Number, Time};
use crate::text::Untrusted;

/// How the records that match a [`Question`] are counted. [`Tally`](super::Tally) is the
/// definition. The default asks for their total alone.
///
/// It is exhaustive on purpose: take it apart without `..`, so that nothing in it is ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// The width of the buckets of time that divide the groups.
    pub interval: Option<Duration>,
    /// At most [`Count::MAX_KEYS`] fields, none of them `*`. A record counts in the group of each
    /// combination of its [values](crate::record::Value) in them.
    pub group_by: Vec<FieldName>,
    /// The field whose numbers are added up.
    pub sum: Option<FieldName>,
    /// The field whose different values are counted.
    pub distinct: Option<FieldName>,
    /// Whether the smallest groups come first, rather than the largest.
    pub smallest_first: bool,
    /// Keeps only the groups whose first record is at or after this time.
    pub new_since: Option<Time>,
    /// How many groups are given.
    pub limit: usize,
}

impl Count {
    /// The most fields in `group_by`.
    pub const MAX_KEYS: usize = 3;
    /// Past this many groups, a store fails with [`TooLarge`](super::PortError::TooLarge).
    pub const MAX_GROUPS: usize = 3_000_000;
    /// It does so too if one record would count in more groups than this.
    pub const MAX_GROUPS_OF_A_RECORD: usize = 65_536;

    /// Whether it asks for groups.
    pub fn has_groups(&self) -> bool {
        self.interval.is_some() || !self.group_by.is_empty()
    }

    /// Whether the bucket lies outside the question's window. It would hold only the records that
    /// reach into the window, so it is not given.
    pub fn is_outside(&self, bucket: Option<Time>, question: &Question) -> bool {
        let Some((start, width)) = bucket.zip(self.interval) else { return false };
        let (since, until) = question.window();
        Some(start.plus(width)) <= since || until.is_some_and(|end| start >= end)
    }

    /// Whether `new_since` keeps a group with this span.
    pub fn keeps(&self, span: Span) -> bool {
        span.first >= self.new_since
    }

    /// The order of two groups, each given as its bucket, count and sum: the newest bucket first,
    /// then by sum if one is asked for, then by count. Ties go by the values of their keys.
    #[inline]
    pub fn order(
        &self,
        a: (Option<Time>, u64, Number),
        b: (Option<Time>, u64, Number),
    ) -> Ordering {
        let rising = (a.2, a.1).cmp(&(b.2, b.1));
        b.0.cmp(&a.0).then(if self.smallest_first { rising } else { rising.reverse() })
    }
}

/// What is known of some records together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// How many they are, and between which times.
    pub span: Span,
    /// The sum of their numbers in [`Count::sum`], or zero.
    pub sum: Number,
    /// How many different values they have in [`Count::distinct`], or zero.
    pub distinct: u64,
}

/// The records that share a bucket and keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Group {
    /// The start of its bucket, if an interval was asked for.
    pub bucket: Option<Time>,
    /// Its value in each field of `group_by`. Of a text's spellings in all groups it is the one
    /// that sorts first, and of those of a number, time or address it is any.
    pub keys: Vec<Untrusted>,
    /// Its records.
    pub totals: Totals,
}

/// The answer to a [`Count`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// All matching records. With groups, its `distinct` is not worked out, and is zero.
    pub totals: Totals,
    /// The first groups, in [order](Count::order).
    pub groups: Vec<Group>,
    /// How many groups there are, of those that `new_since` and the window keep.
    pub group_total: u64,
    /// The sum of the counts of all groups that are not given, for whatever reason.
    pub rest: u64,
    /// The part of `rest` that is in buckets [outside the window](Count::is_outside).
    pub outside: u64,
    /// How many records are in no group, as they lack a time or a value.
    pub without_value: u64,
    /// How many values of [`Count::sum`] are no number.
    pub not_numbers: u64,
}

//! Conditions that a cluster can decide only in part.

use std::collections::BTreeSet;
use std::ops::{BitAnd, BitOr, Not};

use super::query::Query;

/// A condition on records, as three sets of documents, each of which holds the one before.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Bounds {
    /// These meet it.
    pub(super) sure: Query,
    /// The best guess, for when the doubtful are too many to read.
    pub(super) likely: Query,
    /// No others meet it.
    pub(super) maybe: Query,
    /// Why `sure` and `maybe` differ.
    pub(super) doubts: BTreeSet<Doubt>,
    /// `sure` holds only while these fields have one value each. Of several the reader takes the
    /// first, and an index does not know which that is.
    pub(super) single_valued: BTreeSet<String>,
}

/// What keeps a cluster from deciding, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    Expensive,
    TooManyShards,
    TooManyValues,
    Several,
    Flattened,
    Unindexed,
    TooManyFields,
    TooManyClauses,
    NotText,
    Long,
    Analyzed,
    TimeSpelling,
    Rounded,
    Spelling,
}

impl Doubt {
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::TooManyShards => {
                "too many values in too many shards to look for so many entities"
            }
            Self::Expensive => "expensive queries are turned off",
            Self::TooManyValues => "too many different values to check",
            Self::Rounded => "the index rounds fractions and times",
            Self::Several => "a field holds several values",
            Self::Flattened => "a flattened field finds only whole values as they are written",
            Self::Unindexed => "values that are not indexed as written",
            Self::TooManyFields => "the text is in too many fields",
            Self::TooManyClauses => "the filters are on too many fields",
            Self::NotText => "numbers, dates or addresses are not indexed as text",
            Self::Long => "values past ignore_above",
            Self::Analyzed => "analyzed text",
            Self::TimeSpelling => "times that are neither dates nor ISO 8601 text in UTC",
            Self::Spelling => "unusual spellings",
        }
    }
}

impl Bounds {
    pub(super) fn between(sure: Query, maybe: Query, doubt: Doubt) -> Self {
        let doubts = (sure != maybe).then_some(doubt).into_iter().collect();
        Self { likely: sure.clone(), sure, maybe, doubts, single_valued: BTreeSet::new() }
    }

    /// These may meet it, and the guess is that they do not.
    pub(super) fn unknown(maybe: Query, doubt: Doubt) -> Self {
        Self::between(Query::Nothing, maybe, doubt)
    }

    pub(super) fn guessing(self, likely: Query) -> Self {
        Self { likely, ..self }
    }

    /// The same, except that the undecided documents may or may not meet it.
    pub(super) fn apart_from(mut self, undecided: Self) -> Self {
        self.sure = self.sure & !undecided.maybe.clone();
        self | undecided
    }

    pub(super) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Query::Nothing.into(), Self::bitor)
    }

    pub(super) fn every(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Query::All.into(), Self::bitand)
    }

    /// Of cases that are each what a document must meet and whether the case applies to it, the
    /// first that applies decides. A document meets only a case that applies, or is left in doubt.
    pub(super) fn first_of(cases: &[(Self, Self)], otherwise: Self) -> Self {
        // Each case nests the later ones deeper, and a cluster's parser has a limit.
        const RUN: usize = 6;
        let run = |cases: &[(Self, Self)], otherwise| {
            let with =
                |later, (meets, applies): &(Self, Self)| meets.clone() | (!applies.clone() & later);
            cases.iter().rev().fold(otherwise, with)
        };
        let mut runs = cases.chunks(RUN).rev();
        let last = run(runs.next().unwrap_or_default(), otherwise);
        runs.fold(last, |later, cases| {
            let applies = Self::any(cases.iter().map(|(_, applies)| applies.clone()));
            run(cases, Query::Nothing.into()) | (!applies & later)
        })
    }

    pub(super) fn map(self, change: impl Fn(Query) -> Query) -> Self {
        Self {
            sure: change(self.sure),
            likely: change(self.likely),
            maybe: change(self.maybe),
            ..self
        }
    }

    /// The documents on which it is not decided, as those that may meet some other condition.
    pub(super) fn undecided(&self) -> Self {
        let is_open = Query::all_if(self.sure != self.maybe);
        let maybe = is_open & self.maybe.clone() & !self.sure.clone();
        Self { sure: Query::Nothing, likely: Query::Nothing, maybe, ..self.clone() }
    }

    pub(super) fn clauses(&self) -> usize {
        self.likely.clauses().max(self.sure.clauses() + self.maybe.clauses())
    }

    /// The clauses of the larger of the two that a request may ask for.
    pub(super) fn largest(&self) -> usize {
        self.sure.clauses().max(self.maybe.clauses())
    }

    fn join(mut self, other: Self, join: fn(Query, Query) -> Query) -> Self {
        self.doubts.extend(other.doubts);
        self.single_valued.extend(other.single_valued);
        let (sure, maybe) = (join(self.sure, other.sure), join(self.maybe, other.maybe));
        Self { sure, likely: join(self.likely, other.likely), maybe, ..self }
    }
}

impl From<Query> for Bounds {
    fn from(exact: Query) -> Self {
        Self::between(exact.clone(), exact, Doubt::Spelling)
    }
}

impl BitAnd for Bounds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.join(other, Query::bitand)
    }
}

impl BitOr for Bounds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.join(other, Query::bitor)
    }
}

impl Not for Bounds {
    type Output = Self;

    fn not(self) -> Self {
        Self { sure: !self.maybe, likely: !self.likely, maybe: !self.sure, ..self }
    }
}

//! Queries, and conditions that a cluster can decide only in part.

use std::collections::BTreeSet;
use std::ops::{BitAnd, BitOr, Not};

use serde::Serialize;
use serde_json::{Value, json};

/// A set of documents. Constant parts are folded away as it is built.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Query {
    All,
    Nothing,
    Leaf(Value),
    And(Vec<Query>),
    Or(Vec<Query>),
    Not(Box<Query>),
    Nested(String, Box<Query>),
}

impl Query {
    pub(super) fn exists(field: &str) -> Self {
        Self::Leaf(json!({"exists": {"field": field}}))
    }

    pub(super) fn terms(field: &str, values: impl IntoIterator<Item = impl Serialize>) -> Self {
        let values: Vec<_> = values.into_iter().collect();
        if values.is_empty() {
            Self::Nothing
        } else {
            Self::Leaf(json!({"terms": {field: values}}))
        }
    }

    pub(super) fn range(field: &str, bounds: Value) -> Self {
        Self::Leaf(json!({"range": {field: bounds}}))
    }

    /// `flags` turns off Lucene's optional operators.
    pub(super) fn regexp(field: &str, pattern: &str) -> Self {
        Self::Leaf(json!({"regexp": {field: {"value": pattern, "flags": "NONE"}}}))
    }

    pub(super) fn all_if(holds: bool) -> Self {
        if holds { Self::All } else { Self::Nothing }
    }

    pub(super) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::Nothing, Self::bitor)
    }

    pub(super) fn every(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::All, Self::bitand)
    }

    /// The same question about the nested objects at `path`.
    pub(super) fn inside(self, path: &str) -> Self {
        match self {
            Self::All | Self::Nothing => self,
            _ => Self::Nested(path.to_owned(), self.into()),
        }
    }

    /// A superset of its documents that needs no regular expression.
    pub(super) fn loosened(&self) -> Self {
        match self {
            Self::Leaf(leaf) => {
                let fields = leaf.get("regexp").and_then(Value::as_object);
                let field = fields.and_then(|fields| fields.keys().next());
                field.map_or_else(|| self.clone(), |field| Self::exists(field))
            }
            Self::And(parts) => Self::every(parts.iter().map(Self::loosened)),
            Self::Or(parts) => Self::any(parts.iter().map(Self::loosened)),
            Self::Nested(path, inner) => inner.loosened().inside(path),
            Self::All | Self::Not(_) => Self::All,
            Self::Nothing => Self::Nothing,
        }
    }

    /// What counts against the cluster's `max_clause_count`.
    pub(super) fn clauses(&self) -> usize {
        match self {
            Self::All | Self::Nothing => 0,
            Self::Leaf(_) => 1,
            Self::And(parts) | Self::Or(parts) => parts.iter().map(Self::clauses).sum(),
            Self::Not(inner) | Self::Nested(_, inner) => 1 + inner.clauses(),
        }
    }

    pub(super) fn json(&self) -> Value {
        let each = |parts: &[Self]| parts.iter().map(Self::json).collect::<Value>();
        // `json!` would copy each level of a large query once more.
        let under =
            |name: &str, value| Value::Object([(name.to_owned(), value)].into_iter().collect());
        match self {
            Self::All => json!({"match_all": {}}),
            Self::Nothing => json!({"match_none": {}}),
            Self::Leaf(leaf) => leaf.clone(),
            Self::And(parts) => under("bool", under("filter", each(parts))),
            Self::Or(parts) => under("bool", under("should", each(parts))),
            Self::Not(inner) => under("bool", under("must_not", inner.json())),
            Self::Nested(path, inner) => {
                json!({"nested": {"path": path, "query": inner.json(), "ignore_unmapped": true}})
            }
        }
    }
}

impl BitAnd for Query {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, _) | (_, Self::Nothing) => Self::Nothing,
            (Self::All, one) | (one, Self::All) => one,
            (one, other) if one == other => one,
            (Self::And(mut parts), other) => {
                parts.push(other);
                Self::And(parts)
            }
            (one, other) => Self::And(vec![one, other]),
        }
    }
}

impl BitOr for Query {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        match (self, other) {
            (Self::All, _) | (_, Self::All) => Self::All,
            (Self::Nothing, one) | (one, Self::Nothing) => one,
            (one, other) if one == other => one,
            (Self::Or(mut parts), other) => {
                parts.push(other);
                Self::Or(parts)
            }
            (one, other) => Self::Or(vec![one, other]),
        }
    }
}

impl Not for Query {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::All => Self::Nothing,
            Self::Nothing => Self::All,
            Self::Not(inner) => *inner,
            other => Self::Not(other.into()),
        }
    }
}

/// A condition on alerts, as three sets of documents, each of which holds the one before.
#[derive(Clone, Debug)]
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
    Several,
    Unindexed,
    TooManyFields,
    NotText,
    Long,
    Analyzed,
    Spelling,
}

impl Doubt {
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Expensive => "expensive queries are turned off",
            Self::Several => "a field holds several values",
            Self::Unindexed => "values that are not indexed as written",
            Self::TooManyFields => "the text is in too many fields",
            Self::NotText => "numbers, dates or addresses are not indexed as text",
            Self::Long => "values past ignore_above",
            Self::Analyzed => "analyzed text",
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

    pub(super) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Query::Nothing.into(), Self::bitor)
    }

    pub(super) fn every(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Query::All.into(), Self::bitand)
    }

    pub(super) fn map(self, change: impl Fn(Query) -> Query) -> Self {
        Self {
            sure: change(self.sure),
            likely: change(self.likely),
            maybe: change(self.maybe),
            ..self
        }
    }

    pub(super) fn clauses(&self) -> usize {
        self.likely.clauses().max(self.sure.clauses() + self.maybe.clauses())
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

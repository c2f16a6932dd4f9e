//! Queries.

use std::collections::BTreeMap;
use std::ops::{BitAnd, BitOr, Not};

use serde::Serialize;
use serde_json::{Value, json};

use super::clauses;
use super::regexp::shortened;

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

    /// The field and the pattern of a leaf that [`Self::regexp`] made.
    pub(super) fn pattern_in(leaf: &Value) -> Option<(&str, &str)> {
        let (field, rest) = leaf.get("regexp")?.as_object()?.iter().next()?;
        Some((field, rest.get("value")?.as_str()?))
    }

    pub(super) fn patterns(&self) -> Vec<&str> {
        match self {
            Self::Leaf(leaf) => Vec::from_iter(Self::pattern_in(leaf).map(|(_, pattern)| pattern)),
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::patterns).collect(),
            Self::Not(inner) | Self::Nested(_, inner) => inner.patterns(),
            Self::All | Self::Nothing => Vec::new(),
        }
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
        self.with_patterns(&|field, _| Self::exists(field))
    }

    /// A superset of its documents whose patterns are quicker to compile.
    pub(super) fn shortened(&self) -> Self {
        self.with_patterns(&|field, pattern| {
            Self::regexp(field, shortened(pattern).as_deref().unwrap_or(pattern))
        })
    }

    fn with_patterns(&self, wider: &impl Fn(&str, &str) -> Self) -> Self {
        match self {
            Self::Leaf(leaf) => match Self::pattern_in(leaf) {
                Some((field, pattern)) => wider(field, pattern),
                None => self.clone(),
            },
            Self::And(parts) => Self::every(parts.iter().map(|it| it.with_patterns(wider))),
            Self::Or(parts) => Self::any(parts.iter().map(|it| it.with_patterns(wider))),
            Self::Nested(path, inner) => inner.with_patterns(wider).inside(path),
            Self::All | Self::Not(_) => Self::All,
            Self::Nothing => Self::Nothing,
        }
    }

    /// With the leaves for which `change` gives another query replaced.
    pub(super) fn replacing(&self, change: &impl Fn(&Value) -> Option<Self>) -> Self {
        match self {
            Self::Leaf(leaf) => change(leaf).unwrap_or_else(|| self.clone()),
            Self::And(parts) => Self::every(parts.iter().map(|it| it.replacing(change))),
            Self::Or(parts) => Self::any(parts.iter().map(|it| it.replacing(change))),
            Self::Not(inner) => !inner.replacing(change),
            Self::Nested(..) | Self::All | Self::Nothing => self.clone(),
        }
    }

    /// A superset of its documents that asks only for the first part of each conjunction.
    pub(super) fn widened(&self) -> Self {
        match self {
            Self::And(parts) => parts.first().map_or(Self::All, Self::widened),
            Self::Or(parts) => Self::any(parts.iter().map(Self::widened)),
            other => other.clone(),
        }
    }

    /// The same documents, with one clause for all the alternative terms of a field.
    pub(super) fn merged(self) -> Self {
        let (mut terms, mut others) = (BTreeMap::<String, Vec<Value>>::new(), Vec::new());
        let mut parts = vec![self];
        while let Some(part) = parts.pop() {
            let leaf = if let Self::Leaf(leaf) = &part { leaf.get("terms") } else { None };
            match (leaf.and_then(|it| it.as_object()?.iter().next()), &part) {
                (Some((field, Value::Array(own))), _) => {
                    terms.entry(field.clone()).or_default().extend(own.iter().cloned());
                }
                (_, Self::Or(own)) => parts.extend(own.iter().rev().cloned()),
                _ if others.contains(&part) => {}
                _ => others.push(part),
            }
        }
        let terms = terms.into_iter().map(|(field, mut values)| {
            values.sort_by_cached_key(Value::to_string);
            values.dedup();
            Self::terms(&field, values)
        });
        Self::any(terms.chain(others))
    }

    /// What counts against the cluster's `max_clause_count`.
    pub(super) fn clauses(&self) -> usize {
        match self {
            Self::All | Self::Nothing => 0,
            Self::Leaf(leaf) => clauses::of_leaf(leaf),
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

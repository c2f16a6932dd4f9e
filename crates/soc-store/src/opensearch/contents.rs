//! What a source's indexes are known to hold.
//!
//! Each shard compiles each pattern of a query, so a search through a template's hundreds of fields
//! in daily indexes takes seconds before it reads a document. Knowing the contents spares most of
//! that. They are right for an index as long as its [`Stamp`] is the same, which each call checks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use soc_core::record::Time;
use soc_formats::AlertMapping;

use super::layout::{Kind, Layout, MappedField, View};
use super::query::Query;
use super::regexp::{NO_CODE, Regexps};

/// Changes with every document that is added, changed or deleted.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Stamp {
    /// An index may be deleted, and made again under its name.
    pub(super) uuid: String,
    pub(super) documents: u64,
    pub(super) sum_of_sequence_numbers: f64,
}

#[derive(Clone, Default)]
pub(super) struct Contents {
    /// What `fields` started from, which is what every stamped index was examined for.
    pub(super) asked: Arc<BTreeMap<String, FieldContents>>,
    /// By the field in the index. What is said here of one index is said of all.
    pub(super) fields: BTreeMap<String, FieldContents>,
    pub(super) stamps: BTreeMap<String, Stamp>,
    /// By the index, a time before and a time after all that its documents have, if there are such.
    pub(super) times: BTreeMap<String, Option<(Time, Time)>>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct FieldContents {
    pub(super) is_filled: bool,
    /// All its values, while they are few.
    pub(super) values: Option<BTreeSet<String>>,
    /// Where they are not: what is known of the patterns that many questions use.
    pub(super) patterns: BTreeMap<String, Matching>,
    /// Whether no document has several values. It is asked only where that matters.
    pub(super) is_single: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Matching {
    /// Each document with the field has a value that matches.
    All,
    Only(BTreeSet<String>),
}

impl Contents {
    /// The layout without the fields that no document has.
    pub(super) fn filled_part_of(&self, layout: &Layout) -> Layout {
        let proves_empty = |view: &View| {
            view.limit().is_none()
                && !view.is_lenient
                && self.fields.get(&view.field).is_some_and(|it| !it.is_filled)
        };
        let is_kept = |path: &String, stored: &mut MappedField| {
            !stored.views.iter().any(proves_empty)
                || layout.may_hide(&AlertMapping::normal_path(path))
        };
        let mut filled = layout.clone();
        filled.fields.retain(is_kept);
        filled
    }

    /// Whether a record of this index may be in the window.
    pub(super) fn may_overlap(&self, index: &str, window: (Option<Time>, Option<Time>)) -> bool {
        let (since, until) = window;
        self.times.get(index).copied().flatten().is_none_or(|(first, last)| {
            since.is_none_or(|since| since <= last) && until.is_none_or(|until| first <= until)
        })
    }

    pub(super) fn is_single(&self, field: &str) -> bool {
        self.fields.get(field).is_some_and(|it| it.is_single)
    }

    /// For a leaf that is a pattern: the same documents without one, if they are known.
    pub(super) fn without_pattern(&self, leaf: &Value, regexps: &Regexps) -> Option<Query> {
        let (field, pattern) = Query::pattern_in(leaf)?;
        let known = self.fields.get(field)?;
        if !known.is_filled {
            return Some(Query::Nothing);
        }
        let among = |values: &BTreeSet<String>| {
            let regexp = regexps.get(pattern)?;
            Some(Query::terms(field, values.iter().filter(|it| regexp.matches(it))))
        };
        match (&known.values, known.patterns.get(pattern), known.patterns.get(NO_CODE)) {
            (Some(values), ..) => among(values),
            (_, Some(Matching::All), _) => Some(Query::exists(field)),
            (_, Some(Matching::Only(values)), _) => Some(Query::terms(field, values)),
            (.., Some(Matching::Only(others))) if !regexps.get(pattern)?.fits_a_code => {
                among(others)
            }
            _ => None,
        }
    }
}

impl FieldContents {
    /// What holds before any document is seen, unless the index cannot tell.
    pub(super) fn blank(stored: &MappedField, view: &View) -> Option<Self> {
        let is_listed = matches!(view.kind, Kind::Keyword { .. })
            && view.has_doc_values
            && !view.is_altered
            && !view.is_wildcard;
        let no_code = is_listed.then(|| (NO_CODE.into(), Matching::Only(BTreeSet::new())));
        let is_whole = view.is_indexed && !matches!(view.kind, Kind::Flattened { .. });
        (is_whole && stored.nested.is_none() && !view.field.contains('*')).then(|| Self {
            values: is_listed.then(BTreeSet::new),
            patterns: no_code.into_iter().collect(),
            ..Self::default()
        })
    }
}

//! Paths that the mapping does not list, though documents may have them.

use soc_core::port::Test;
use soc_core::record::FieldName;
use soc_core::text::Untrusted;
use soc_formats::AlertMapping;

use super::Planner;
use super::text::equal_in_any_case;
use super::wanted::{Reader, Wanted};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::{Kind, MappedField};
use crate::opensearch::query::Query;

/// With more values than this, a guess does not try each in any letter case.
const MAX_GUESSES: usize = 20;

/// The paths above this one, and itself.
fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').filter_map(|(at, _)| path.get(..at)).chain([path])
}

/// None if the field is not `flattened`.
fn has_limit(stored: &MappedField) -> Option<bool> {
    let view = stored.views.first().filter(|view| view.is_indexed)?;
    if let Kind::Flattened { has_limit } = view.kind { Some(has_limit) } else { None }
}

impl Planner<'_> {
    /// The documents that may have a value at a path for which the mapping has no field.
    pub(super) fn may_have_unmapped(&self, path: &str) -> Query {
        let above = steps(path).flat_map(|step| self.layout.spelled(step));
        let flattened = above.filter(|(_, it)| has_limit(it).is_some());
        let inside = Vec::from_iter(flattened.map(|(path, it)| self.column(path, it).present));
        // guard: cluster_flattened_may_hide
        if !inside.is_empty() {
            return Query::any(inside);
        }
        Query::all_if(self.layout.may_hide(&AlertMapping::normal_path(path)))
            | Query::all_if(self.layout.drops_fields) & Query::exists("_ignored")
    }

    /// A test on a key of a `flattened` field, if the path is one. Such a key takes no pattern,
    /// and a range would compare text. So only whole values are sure, and the rest is judged.
    pub(in crate::opensearch) fn in_flattened(
        &self,
        path: &Untrusted,
        wanted: &Wanted,
    ) -> Option<Bounds> {
        let key = path.raw();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-@".contains(c);
        // guard: cluster_flattened_key_is_plain
        if !key.chars().all(is_plain) || key.split('.').any(str::is_empty) {
            return None;
        }
        let (root, stored) = steps(key).find_map(|step| {
            Some((step, self.layout.fields.get(step)?)).filter(|it| has_limit(it.1).is_some())
        })?;
        let is_as_written = FieldName::original(key) == FieldName::Original(path.clone());
        let is_altered = stored.views.iter().any(|view| view.is_altered);
        if root == key || stored.nested.is_some() || is_altered || !is_as_written {
            return None;
        }
        let (unset, path) = (self.source.mapping.unset(), path.clone());
        let reader = Reader::Original { wanted: Some(path.clone()), path, unset };
        // The key may also be inside JSON that a shorter key holds as text.
        let keys = steps(key).filter(|step| step.len() > root.len());
        let maybe = Query::all_if(has_limit(stored)?) | Query::any(keys.map(Query::exists));
        let texts = wanted.texts().iter().map(Untrusted::raw);
        let texts = Vec::from_iter(texts.filter(|text| reader.passes(text, wanted)));
        let sure = match wanted.test {
            Test::Exists if wanted.strictly.is_none() => {
                Query::exists(key) & !Query::terms(key, reader.blanks().into_iter().chain([""]))
            }
            _ => Query::terms(key, &texts),
        };
        let guesses = texts.iter().take(MAX_GUESSES).map(|text| equal_in_any_case(key, text));
        let likely = sure.clone() | Query::any(guesses);
        Some(Bounds::between(sure, maybe, Doubt::Flattened).guessing(likely))
    }
}

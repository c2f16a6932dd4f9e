//! The documents of an [`IdSet`].

use std::cmp::Reverse;
use std::collections::HashMap;

use soc_core::port::IdSet;
use soc_core::text::Untrusted;

use super::Planner;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::hit::{by_locator, index_prefix};
use crate::opensearch::query::Query;

/// Each index takes two clauses. The documents of further ones are read, and judged here.
const INDEXES: usize = 60;
/// Under the default of `index.max_terms_count`.
const TERMS: usize = 60_000;

impl Planner<'_> {
    pub(super) fn among(&self, set: &IdSet) -> Bounds {
        let format = self.source.mapping.format();
        let mut by_prefix: HashMap<&str, Vec<&str>> = HashMap::new();
        for locator in set.locators().map(Untrusted::raw) {
            if let Some((prefix, _)) = locator.rsplit_once(':') {
                by_prefix.entry(prefix).or_default().push(locator);
            }
        }
        let any_of = |locators: &[&str]| {
            let each = locators.chunks(TERMS).map(|part| by_locator(format, part.iter().copied()));
            each.fold(Query::Nothing, |all, part| all | part)
        };
        let of_index = |index| Some((index, by_prefix.remove(&*index_prefix(self.source, index))?));
        let mut held =
            Vec::from_iter(self.layout.indexes.iter().map(String::as_str).filter_map(of_index));
        held.sort_by_key(|(_, locators)| Reverse(locators.len()));
        let further = held.drain(INDEXES.min(held.len())..).flat_map(|(_, locators)| locators);
        let further = any_of(&Vec::from_iter(further));

        // An `_id` may be in several indexes.
        // guard: cluster_verdicts_keep_to_their_index
        let in_index =
            |(index, locators): &(_, Vec<_>)| Query::terms("_index", [index]) & any_of(locators);
        let sure = held.iter().map(in_index).fold(Query::Nothing, |all, part| all | part);
        // The locator of a long `_id` does not say which index it is in.
        let is_long =
            |locator: &&str| locator.rsplit_once(':').is_some_and(|it| it.1.starts_with('s'));
        let long = Vec::from_iter(by_prefix.into_values().flatten().filter(is_long));
        Bounds::from(sure)
            | Bounds::unknown(further.clone(), Doubt::TooManyClauses).guessing(further)
            | Bounds::unknown(any_of(&long), Doubt::Spelling)
    }
}

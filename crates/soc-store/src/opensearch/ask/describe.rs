//! Which fields the matching records have.

use std::collections::BTreeSet;

use serde_json::Map;
use soc_core::port::{FieldCounts, GapKind, Order, Question, Test, fields_of};
use soc_core::record::{Common, FieldName, Searchable};

use super::IndexGroup;
use super::lookup::Lookup;
use crate::opensearch::clauses;
use crate::opensearch::failure::Failure;
use crate::opensearch::oddity::Oddity;
use crate::opensearch::query::Query;

/// How many of the newest records are read, for the fields that no mapping lists.
const SAMPLED: usize = 500;

impl IndexGroup<'_> {
    pub(in crate::opensearch) fn fields(
        &self,
        question: &Question,
    ) -> Result<FieldCounts, Failure> {
        let (total, sample) = self.search(question, (Order::Newest, None), SAMPLED)?;
        let sampled = fields_of(sample.iter().map(|hit| Searchable::from(&hit.record)));
        if total <= sample.len() as u64 {
            return Ok(sampled);
        }
        let selection = self.select(question, self.plan.shows(&[]), 0)?;
        let mut counts =
            fields_of(selection.judged.iter().map(|hit| Searchable::from(&hit.record)));

        let mapped = self.plan.layout.fields.iter().filter(|(_, stored)| !stored.views.is_empty());
        let mapped = mapped.map(|(path, _)| FieldName::original(path));
        let names: BTreeSet<_> =
            mapped.chain(Common::ALL.iter().map(|it| FieldName::Common(*it))).collect();
        let (mut lookup, mut filters) = (Lookup::new(*self, selection.query.clone()), Vec::new());
        let mut unseen = Vec::new();
        for name in &names {
            // A request for each of a thousand paths would only find those that hold a blank and a value.
            lookup.settles = match name {
                FieldName::Original(path) => {
                    let stored = self.plan.layout.fields.get(path.raw());
                    // guard: cluster_blanks_are_described
                    stored.is_some_and(|it| it.has(Oddity::BlankBeside))
                }
                _ => true,
            };
            let bounds =
                lookup.field(name, &Test::Exists.into(), self.plan.room(clauses::OF_TESTS))?;
            if bounds.likely == Query::Nothing && bounds.maybe != Query::Nothing {
                unseen.push(bounds.maybe);
            }
            filters.push(bounds.likely);
        }
        let found = self.each_filter(&selection.query, &filters, &Map::new())?;
        for (name, found) in names.iter().zip(found).filter(|(_, found)| found.doc_count > 0) {
            *counts.entry(name.clone()).or_default() += found.doc_count;
        }
        let unseen = self.each_filter(&selection.query, &unseen, &Map::new())?;
        let mut is_partial =
            !self.plan.layout.unmapped.is_empty() || unseen.iter().any(|it| it.doc_count > 0);
        for (name, records) in sampled {
            let counted = counts.get(&name).copied().unwrap_or(0);
            is_partial |= counted < records || !names.contains(&name);
            counts.insert(name, counted.max(records));
        }
        if is_partial {
            let detail = format!(
                "Fields that are not indexed, or are inside a text, were looked for only in the newest {SAMPLED} records."
            );
            self.gap(GapKind::Partial, detail);
        }
        Ok(counts)
    }
}

//! Counts by any field. The documents are cut into slices, in each of which every field comes from
//! known paths, and the cluster counts each slice by the raw values of those.

use serde_json::Map;
use soc_core::port::{Condition, Count, GapKind, PortError, Question, Tally};

use super::IndexGroup;
use super::lookup::Lookup;
use super::shares::Share;
use super::slice::Slice;
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;

/// What the shares and their doubts may take of a query's clauses.
const MAX_CLAUSES: usize = 650;
/// Each slice takes a few requests.
const MAX_SLICES: usize = 300;

impl IndexGroup<'_> {
    /// Adds the records that pass to the tally, and gives how many are in groups that it left out.
    pub(in crate::opensearch) fn tally(
        &self,
        question: &Question,
        count: &Count,
        tally: &mut Tally<'_>,
    ) -> Result<u64, Failure> {
        let (since, until) = question.window();
        let window = self.plan.compile(&Condition::Time { since, until }.into()).0.maybe;
        let lookup = Lookup::new(*self, window);
        let names = Vec::from_iter(count.group_by.iter().chain(&count.sum).chain(&count.distinct));
        let is_alone = names.len() == 1 && count.interval.is_none() && count.sum.is_none();
        let fields = names.iter().map(|name| lookup.shares(name, is_alone));
        let fields = fields.collect::<Result<Vec<_>, _>>()?;

        let shown = fields.iter().fold(self.plan.shows(&[]), |shown, it| shown & !it.undecided());
        let largest =
            fields.iter().filter_map(|it| it.all.iter().map(|it| it.documents.clauses()).max());
        let reserved: usize = largest.sum();
        if shown.sure.clauses() + reserved > MAX_CLAUSES {
            return Err(Failure::Refusal(PortError::Unsupported));
        }
        let selection = self.select(question, shown, reserved)?;
        for hit in &selection.judged {
            tally.add(&hit.record).map_err(Failure::Refusal)?;
        }
        if selection.most == 0 || selection.query == Query::Nothing {
            return Ok(0);
        }

        let mut slices: Vec<(Query, Vec<&Share<'_>>)> = vec![(Query::All, Vec::new())];
        for field in &fields {
            let cut = slices.iter().flat_map(|(documents, shares)| {
                field.all.iter().map(move |share| {
                    (documents.clone() & share.documents.clone(), [&shares[..], &[share]].concat())
                })
            });
            slices = cut.collect();
            if field.all.len() > 1 {
                let filters = Vec::from_iter(slices.iter().map(|(documents, _)| documents.clone()));
                let mut found =
                    self.each_filter(&selection.query, &filters, &Map::new())?.into_iter();
                slices.retain(|_| found.next().is_some_and(|it| it.doc_count > 0));
            }
            if slices.len() > MAX_SLICES {
                return Err(Failure::Refusal(PortError::Unsupported));
            }
        }
        let mut unlisted = 0;
        for (documents, shares) in slices {
            let (keys, rest) = shares.split_at_checked(count.group_by.len()).unwrap_or_default();
            for set in &selection.sets {
                let slice = Slice {
                    group: self,
                    count,
                    query: selection.query.clone() & documents.clone() & set.documents.clone(),
                    set,
                    keys,
                    sum: count.sum.as_ref().and(rest.first().copied()),
                    distinct: count.distinct.as_ref().and(rest.last().copied()),
                    is_exact: selection.is_exact,
                };
                unlisted += slice.add_to(question, tally)?;
            }
        }
        if unlisted > 0 {
            let detail = "It has too many groups to list. Those that seem largest were counted, \
                the rest are under other, and the number of groups is too low.";
            self.gap(GapKind::Partial, detail);
        }
        Ok(unlisted)
    }
}

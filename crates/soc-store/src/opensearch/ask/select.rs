//! Decides which documents match a question.

use serde_json::json;
use soc_core::port::{GapKind, Question};
use soc_formats::Field;

use super::IndexGroup;
use super::resolve::{count_values, has_several_values};
use crate::opensearch::failure::Failure;
use crate::opensearch::hit::Hit;
use crate::opensearch::query::{Bounds, Doubt, Query};
use crate::opensearch::reply::{Count, Document};

/// The most doubtful documents that are fetched and judged here.
const MAX_JUDGED: u64 = 2_000;

/// The alerts that match a question, in two disjoint sets.
pub(super) struct Selection {
    /// Those that the cluster can sort and count.
    pub(super) query: Query,
    /// An upper bound on how many those are.
    pub(super) most: u64,
    /// Those that were fetched and judged here.
    pub(super) judged: Vec<Hit>,
    /// If not, `query` is a guess, and that has been declared.
    pub(super) is_exact: bool,
}

impl IndexGroup<'_> {
    /// `counted` are the fields that the caller wants the cluster to tell, besides the time.
    pub(super) fn select(
        &self,
        question: &Question,
        counted: &[Field],
    ) -> Result<Selection, Failure> {
        let shown = self.plan.shows(counted);
        let wanted = self.bounds(question, shown.clauses())?;
        let is_decided = wanted.sure == wanted.maybe;
        let unsure = if is_decided {
            !shown.sure.clone()
        } else {
            !(wanted.sure.clone() & shown.sure.clone())
        };
        let bounds = wanted & shown;
        if bounds.maybe == Query::Nothing {
            let query = Query::Nothing;
            return Ok(Selection { query, most: 0, judged: Vec::new(), is_exact: true });
        }

        let mut aggregations = count_values(&bounds);
        aggregations.insert("unsure".into(), json!({"filter": unsure.json()}));
        let probe = self.ask(&bounds.maybe, json!({"aggs": aggregations}))?;
        let has_several = has_several_values(&probe, &bounds)?;
        let Bounds { mut sure, likely, maybe, mut doubts, .. } = bounds;
        let (most, mut doubtful) = (probe.total(), maybe.clone() & unsure);
        let mut count = probe.aggregation::<Count>("unsure")?.doc_count;
        if has_several {
            (sure, doubtful, count) = (Query::Nothing, maybe, most);
            doubts.insert(Doubt::Several);
        }

        if (1..=MAX_JUDGED).contains(&count) {
            let fetch = json!({"size": MAX_JUDGED, "seq_no_primary_term": true, "sort": ["_doc"]});
            match self.ask(&doubtful, fetch) {
                Ok(reply) if reply.total() <= reply.hits.hits.len() as u64 => {
                    let unsorted =
                        reply.hits.hits.into_iter().map(|it| Document { sort: Vec::new(), ..it });
                    let judged =
                        unsorted.filter_map(|it| self.read(&it)).filter(|it| it.passes(question));
                    return Ok(Selection {
                        query: sure,
                        most,
                        judged: judged.collect(),
                        is_exact: true,
                    });
                }
                Ok(_) | Err(Failure::TooLarge(_)) => {}
                Err(failure) => return Err(failure),
            }
        }
        // guard: cluster_doubt_declared
        if count > 0 {
            let causes: Vec<_> = doubts.iter().take(3).map(|doubt| doubt.words()).collect();
            let detail = format!(
                "Its index cannot decide on {count} alerts ({}), so counts may be too high or too \
                 low. Narrow the question: up to {MAX_JUDGED} are checked one by one.",
                causes.join("; ")
            );
            self.gap(GapKind::Inexact, detail);
        }
        let query = if count > 0 { likely } else { sure };
        Ok(Selection { query, most, judged: Vec::new(), is_exact: count == 0 })
    }

    pub(super) fn read(&self, document: &Document) -> Option<Hit> {
        document.read(self.plan.source).unwrap_or_else(|()| {
            self.gap(
                GapKind::Partial,
                "A document has no _source, or is too large or too deep to read.",
            );
            None
        })
    }
}

//! Decides which documents match a question.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::json;
use soc_core::port::{GapKind, Question};
use soc_core::record::RecordKind;

use super::IndexGroup;
use super::several::{count_values, has_several_values};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::hit::Hit;
use crate::opensearch::plan::DatedBy;
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Count, Document, Reply};

/// The most doubtful documents that are fetched and judged here.
pub(super) const MAX_JUDGED: u64 = 2_000;
/// The same where analyzed text is in doubt. No index proves a phrase, and phrases in logs are common.
const MAX_JUDGED_TEXTS: u64 = 30_000;
const PAGE: u64 = 5_000;
/// No further page is fetched past this weight of documents, or this time into a call.
const MAX_BYTES: usize = 64 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(12);

/// The records that match a question, in two disjoint sets.
pub(super) struct Selection<'p> {
    /// Those that the cluster can sort and count.
    pub(super) query: Query,
    /// The sets in which those are, by the field that dates them.
    pub(super) sets: Vec<DatedBy<'p>>,
    /// An upper bound on how many those are.
    pub(super) most: u64,
    /// Those that were fetched and judged here.
    pub(super) judged: Vec<Hit>,
    /// If not, `query` is a guess, and that has been declared.
    pub(super) is_exact: bool,
}

impl<'p> IndexGroup<'p> {
    /// `shown` is sure of the documents whose index tells all that the caller wants to know, and the
    /// caller adds `reserved` clauses to the query.
    pub(super) fn select(
        &self,
        question: &Question,
        shown: Bounds,
        reserved: usize,
    ) -> Result<Selection<'p>, Failure> {
        let wanted = self.bounds(question, shown.clauses() + reserved)?;
        let is_decided = wanted.sure == wanted.maybe;
        let unsure = if is_decided {
            !shown.sure.clone()
        } else {
            !(wanted.sure.clone() & shown.sure.clone())
        };
        let mut bounds = wanted & shown;
        bounds.single_valued.retain(|field| !self.contents.is_some_and(|it| it.is_single(field)));
        if bounds.maybe == Query::Nothing {
            let (query, sets) = (Query::Nothing, Vec::new());
            return Ok(Selection { query, sets, most: 0, judged: Vec::new(), is_exact: true });
        }

        self.declare_versions(&bounds.maybe)?;
        let mut aggregations = count_values(&bounds.single_valued);
        aggregations.insert("unsure".into(), json!({"filter": unsure.json()}));
        let sets = self.plan.dated_by(true);
        for (at, set) in sets.iter().enumerate().skip(1) {
            aggregations.insert(format!("set{at}"), json!({"filter": set.documents.json()}));
        }
        let probe = self.ask(&bounds.maybe, json!({"aggs": aggregations}))?;
        let sets = with_documents(sets, &probe)?;
        let has_several = has_several_values(&probe, &bounds)?;
        let Bounds { mut sure, likely, maybe, mut doubts, .. } = bounds;
        let (most, mut doubtful) = (probe.total(), unsure);
        let mut count = probe.aggregation::<Count>("unsure")?.doc_count;
        if has_several {
            (sure, doubtful, count) = (Query::Nothing, Query::All, most);
            doubts.insert(Doubt::Several);
        }

        let limit = if doubts.contains(&Doubt::Analyzed) { MAX_JUDGED_TEXTS } else { MAX_JUDGED };
        if (1..=limit).contains(&count)
            && let Some(judged) = self.judge(question, &maybe, &doubtful, limit)?
        {
            return Ok(Selection { query: sure, sets, most, judged, is_exact: true });
        }
        // guard: cluster_doubt_declared
        if count > 0 {
            let causes: Vec<_> = doubts.iter().take(3).map(|doubt| doubt.words()).collect();
            let detail = format!(
                "Its index cannot decide on {count} {} ({}), so counts may be too high or too \
                 low. Narrow the question: up to {limit} are checked one by one.",
                RecordKind::from(self.plan.source.holds),
                causes.join("; ")
            );
            self.gap(GapKind::Inexact, detail);
        }
        let (query, sets) =
            if count > 0 { (likely, self.plan.dated_by(false)) } else { (sure, sets) };
        Ok(Selection { query, sets, most, judged: Vec::new(), is_exact: count == 0 })
    }

    /// Those of the doubtful documents that match, unless they are too many to fetch.
    pub(super) fn judge(
        &self,
        question: &Question,
        among: &Query,
        doubtful: &Query,
        most: u64,
    ) -> Result<Option<Vec<Hit>>, Failure> {
        let (mut seen, mut hits, mut bytes, mut after) = (HashSet::new(), Vec::new(), 0, -1);
        while bytes == 0 || bytes < MAX_BYTES && self.cx.elapsed() < TIME_LIMIT {
            // As a query of its own, the filter has its own allowance of clauses.
            let mut fetch = json!({
                "size": most.min(PAGE), "seq_no_primary_term": true, "sort": [{"_seq_no": "asc"}],
                "post_filter": doubtful.json(),
            });
            if let Some(fetch) = fetch.as_object_mut().filter(|_| !seen.is_empty()) {
                fetch.insert("search_after".into(), json!([after]));
            }
            let reply = match self.ask(among, fetch) {
                Err(Failure::TooLarge(_)) => break,
                reply => reply?,
            };
            let (total, before) = (reply.total(), seen.len());
            if total > most {
                break;
            }
            for document in reply.hits.hits {
                // The next page starts with this number again, as other shards have it too.
                after = document.sequence - 1;
                bytes += document.source.as_ref().map_or(1, |it| it.get().len());
                if seen.insert((document.index.clone(), document.id.clone())) {
                    let hit = self.read(&Document { sort: Vec::new(), ..document });
                    hits.extend(hit.filter(|it| it.passes(question)));
                }
            }
            if seen.len() as u64 >= total {
                return Ok(Some(hits));
            } else if seen.len() == before {
                break;
            }
        }
        Ok(None)
    }

    pub(super) fn read(&self, document: &Document) -> Option<Hit> {
        document.read(self.plan.source, &self.plan.layout.constants).unwrap_or_else(|()| {
            self.gap(
                GapKind::Partial,
                "A document has no _source, or is too large or too deep to read, or is an event without a time.",
            );
            None
        })
    }
}

/// The sets in which the probe found something. The first has what the others have not.
fn with_documents<'p>(sets: Vec<DatedBy<'p>>, probe: &Reply) -> Result<Vec<DatedBy<'p>>, Failure> {
    let count = |at| Ok(probe.aggregation::<Count>(&format!("set{at}"))?.doc_count);
    let others = (1..sets.len()).map(count).collect::<Result<Vec<u64>, Failure>>()?;
    let first = probe.total().saturating_sub(others.iter().sum());
    let counted = sets.into_iter().zip([first].into_iter().chain(others));
    Ok(counted.filter(|(_, count)| *count > 0).map(|(set, _)| set).collect())
}

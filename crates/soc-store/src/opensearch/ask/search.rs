//! Pages of alerts or events.

use std::time::Duration;

use serde_json::json;
use soc_core::port::{GapKind, Order, Question};

use super::IndexGroup;
use super::select::Selection;
use crate::opensearch::failure::Failure;
use crate::opensearch::hit::{Hit, NO_TIME, SortKey};
use crate::opensearch::plan::DatedBy;
use crate::opensearch::query::Query;

/// The most records that one request is meant to bring.
const BATCH: usize = 1_000;
/// Fetched beyond what is wanted, for documents of different shards that tie in the sort.
const SLACK: usize = 8;
/// The default of `index.max_result_window`.
const MAX_SIZE: usize = 10_000;
/// The most fetched documents that may turn out not to match, when the query is a guess.
const MAX_MISSES: usize = 2_000;

impl IndexGroup<'_> {
    /// How many records pass, and at least the first `limit` of them after `after`, in any order.
    pub(in crate::opensearch) fn search(
        &self,
        question: &Question,
        (order, after): (Order, Option<SortKey>),
        limit: usize,
    ) -> Result<(u64, Vec<Hit>), Failure> {
        let mut selection = self.select(question, self.plan.shows(&[]), 0)?;
        let judged = std::mem::take(&mut selection.judged);
        let mut total = judged.len() as u64;
        let mut hits: Vec<_> =
            judged.into_iter().filter(|hit| hit.sort_key.follows(after, order)).collect();
        if selection.most == 0 || selection.query == Query::Nothing {
            return Ok((total, hits));
        }
        if limit == 0 {
            return Ok((total + self.ask(&selection.query, json!({}))?.total(), hits));
        }
        for set in &selection.sets {
            let (count, found) = self.page(question, &selection, set, (order, after), limit)?;
            total += count;
            hits.extend(found);
        }
        Ok((total, hits))
    }

    /// Reads the newest of the selected records that are in `only`: at most so many, and no further
    /// page after that time into the call. Gives how many it read, and how many there are.
    pub(super) fn read_newest(
        &self,
        question: &Question,
        selection: &Selection<'_>,
        only: &Query,
        (most, end): (u64, Duration),
        mut found: impl FnMut(&Hit) -> Result<(), Failure>,
    ) -> Result<(u64, u64), Failure> {
        let query = selection.query.clone() & only.clone();
        if query == Query::Nothing || selection.most == 0 {
            return Ok((0, 0));
        }
        let own = Selection { query, sets: Vec::new(), judged: Vec::new(), ..*selection };
        // The sets take turns. Each has where it goes on, and how many records it still has.
        let mut open = Vec::from_iter(selection.sets.iter().map(|set| (set, None, None)));
        let mut read = 0;
        let is_due = |read| read < most && self.cx.elapsed() < end;
        while open.iter().any(|(.., left)| left.is_none() || *left > Some(0) && is_due(read)) {
            for (set, after, left) in open.iter_mut().filter(|it| it.2 != Some(0)) {
                if left.is_some() && !is_due(read) {
                    continue;
                }
                let limit = most.saturating_sub(read).min(BATCH as u64);
                let (total, mut hits) =
                    self.page(question, &own, set, (Order::Newest, *after), limit as usize)?;
                hits.truncate(limit as usize);
                hits.iter().try_for_each(&mut found)?;
                let count = hits.len() as u64;
                *left = Some(if count < limit {
                    0
                } else {
                    left.unwrap_or(total).saturating_sub(count)
                });
                (*after, read) = (hits.last().map(|hit| hit.sort_key), read + count);
            }
        }
        Ok((read, read + open.iter().filter_map(|(.., left)| *left).sum::<u64>()))
    }

    fn page(
        &self,
        question: &Question,
        selection: &Selection<'_>,
        set: &DatedBy<'_>,
        (order, mut after): (Order, Option<SortKey>),
        limit: usize,
    ) -> Result<(u64, Vec<Hit>), Failure> {
        let (query, source) = (selection.query.clone() & set.documents.clone(), self.plan.source);
        if set.field.is_some() && after.is_some_and(|after| after.sort.0.0 == NO_TIME) {
            return Ok((self.ask(&query, json!({}))?.total(), Vec::new()));
        }
        let (mut hits, mut slack, mut misses) = (Vec::new(), SLACK, 0);
        loop {
            let size = ((limit - hits.len()).min(BATCH) + slack).min(MAX_SIZE);
            let mut body =
                json!({"size": size, "sort": set.order(order), "seq_no_primary_term": true});
            let start = after.and_then(|after| set.resume_at(after.sort.0, order));
            if let (Some(body), Some(start)) = (body.as_object_mut(), start) {
                body.insert("search_after".into(), start);
            }
            let reply = self.ask(&query, body)?;
            let mut sorted: Vec<_> =
                reply.hits.hits.iter().map(|it| (it.sort_key(source), it)).collect();
            sorted.sort_unstable_by(|a, b| a.0.compare(b.0, order));
            let is_last = sorted.len() < size;
            // More documents may tie with the last one, and come before it.
            let tie = |sort_key: &SortKey| set.tie(sort_key.sort.0);
            let cut = sorted.last().map(|(sort_key, _)| tie(sort_key)).filter(|_| !is_last);
            sorted.retain(|(sort_key, _)| {
                sort_key.follows(after, order) && Some(tie(sort_key)) != cut
            });
            for (sort_key, document) in &sorted {
                after = Some(*sort_key);
                match self.read(document).filter(|hit| hit.passes(question)) {
                    Some(hit) => hits.push(hit),
                    None => misses += 1,
                }
            }
            if misses > 0 && selection.is_exact {
                let detail =
                    "The cluster counts documents that do not match, so counts may be too high.";
                self.gap(GapKind::Inexact, detail);
            }
            if is_last || hits.len() >= limit {
                return Ok((reply.total(), hits));
            }
            if misses >= MAX_MISSES || (sorted.is_empty() && size == MAX_SIZE) {
                self.gap(GapKind::Partial, "Paging stopped early; more records may follow.");
                return Ok((reply.total(), hits));
            }
            slack = if sorted.is_empty() || misses > 0 { (slack * 8).min(MAX_SIZE) } else { slack };
        }
    }
}

//! A search through all fields, narrowed to those in which something is to be found.

use serde_json::json;

use super::IndexGroup;
use super::resolve::Scope;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Buckets, Count};

/// With no more fields than this, asking which are empty costs more than it saves.
const FEW_FIELDS: usize = 100;
/// How many documents of each shard show which fields are common.
const SAMPLED: u64 = 1_000;

/// The documents that are tried against many tests.
#[derive(Clone, Copy)]
enum Among {
    /// The first of each shard.
    Sample,
    /// Those that meet any, which the cluster finds first. It compiles each test twice for that.
    Matching,
    All,
}

impl IndexGroup<'_> {
    /// A search within its share of clauses. If there are more fields than that allows, the
    /// cluster is first asked in which of them anything is to be found.
    pub(super) fn in_any_field(
        &self,
        fields: Vec<Bounds>,
        scope: Scope<'_>,
    ) -> Result<Bounds, Failure> {
        let parts = match fields.len() {
            _ if self.contents.is_some() => self.worth_searching(fields, scope.among)?,
            0..=FEW_FIELDS => fields,
            _ => self.with_documents(fields, |part| part.maybe.loosened(), scope.among)?,
        };
        let share = scope.share;
        if parts.iter().map(Bounds::clauses).sum::<usize>() <= share {
            return Ok(Bounds::any(parts));
        }
        let mut counted = self.count_each(parts, candidates, scope.among, Among::Matching)?;
        counted.sort_by_key(|(count, part)| {
            (part.likely == Query::Nothing, std::cmp::Reverse(*count))
        });
        let mut used = 0;
        let fit = |(count, part): (u64, Bounds)| {
            if count == 0 {
                return without_candidates(part);
            }
            used += part.clauses();
            if used <= share { part } else { Bounds::unknown(Query::All, Doubt::TooManyFields) }
        };
        Ok(Bounds::any(counted.into_iter().map(fit)))
    }

    /// Without the fields in which the contents, or else a short pattern, show that nothing is to be
    /// found. Each later request then compiles its patterns for a few fields only.
    fn worth_searching(&self, fields: Vec<Bounds>, among: &Query) -> Result<Vec<Bounds>, Failure> {
        let mut parts = Vec::from_iter(fields.into_iter().map(|it| it.map(|it| self.simpler(&it))));
        parts.retain(|part| part.maybe != Query::Nothing);
        let (plain, costly): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| candidates(part) == candidates(part).loosened());
        let counted =
            self.count_each(costly, |it| candidates(it).shortened(), among, Among::All)?;
        let left = |(count, part)| if count > 0 { part } else { without_candidates(part) };
        Ok(plain.into_iter().chain(counted.into_iter().map(left)).collect())
    }

    /// The parts for which some of the documents are `present`. A template maps hundreds of fields
    /// that no document has, and each shard would compile a pattern for each. A sample sets the
    /// common fields aside, as counting those is slow.
    pub(super) fn with_documents<T>(
        &self,
        parts: Vec<T>,
        present: impl Fn(&T) -> Query,
        among: &Query,
    ) -> Result<Vec<T>, Failure> {
        let sampled = self.count_each(parts, &present, among, Among::Sample)?;
        let (common, rare): (Vec<_>, Vec<_>) = sampled.into_iter().partition(|it| it.0 > 0);
        let rare = rare.into_iter().map(|(_, part)| part).collect();
        let rare = self.count_each(rare, &present, among, Among::Matching)?;
        Ok(common.into_iter().chain(rare).filter(|it| it.0 > 0).map(|(_, part)| part).collect())
    }

    /// How many documents meet the `test` of each part.
    fn count_each<T>(
        &self,
        parts: Vec<T>,
        test: impl Fn(&T) -> Query,
        among: &Query,
        counted_among: Among,
    ) -> Result<Vec<(u64, T)>, Failure> {
        let room = self.room_beside(among.clauses());
        let (mut counted, mut parts) = (Vec::new(), parts.into_iter().peekable());
        while parts.peek().is_some() {
            let (mut batch, mut used) = (Vec::new(), 0);
            while let Some(part) =
                parts.next_if(|it| used == 0 || used + test(it).clauses() <= room)
            {
                used += test(&part).clauses();
                batch.push(part);
            }
            let filters: Vec<_> = batch.iter().map(|part| test(part).json()).collect();
            let aggs = json!({"fields": {"filters": {"filters": filters}}});
            let reply = match counted_among {
                Among::Sample => {
                    self.send(among, json!({"terminate_after": SAMPLED, "aggs": aggs}))?
                }
                Among::All => self.ask(among, json!({"aggs": aggs}))?,
                Among::Matching => {
                    let query = among.clone() & Query::any(batch.iter().map(&test));
                    self.ask(&query, json!({"aggs": aggs}))?
                }
            };
            let found: Buckets<Vec<Count>> = reply.aggregation("fields")?;
            if found.buckets.len() != batch.len() {
                return Err(Failure::Garbled);
            }
            counted.extend(found.buckets.iter().map(|it| it.doc_count).zip(batch));
        }
        Ok(counted)
    }
}

fn candidates(part: &Bounds) -> Query {
    if part.maybe == Query::All { part.likely.clone() } else { part.maybe.clone() }
}

fn without_candidates(part: Bounds) -> Bounds {
    let mut rest = part.map(|query| Query::all_if(query == Query::All));
    rest.doubts.retain(|_| rest.sure != rest.maybe);
    rest
}

//! Turns a plan into queries, asking the cluster what it must know for that.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use soc_core::port::{GapKind, Question};

use super::IndexGroup;
use super::entity::Entities;
use super::lookup::Lookup;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::plan::{Plan, Planner};
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Buckets, Count, Reply};

/// `indices.query.bool.max_clause_count` is 1,024 by default, and counts a whole query. Some
/// queries, such as `exists` on an object, become several.
const MAX_CLAUSES: usize = 800;
/// A part of a question that would pass this is left to the reader.
const MOST_CLAUSES: usize = 980;
/// What conditions on single fields leave to a search through all.
const SEARCH_CLAUSES: usize = 150;
/// How far earlier conditions may swell the query that lists the values for a later one.
const NARROWING_CLAUSES: usize = 400;
/// With no more fields than this, asking which are empty costs more than it saves.
const FEW_FIELDS: usize = 100;
/// How many documents of each shard show which fields are common.
const SAMPLED: u64 = 1_000;

/// What holds for every step of one plan.
#[derive(Clone, Copy)]
struct Scope<'q> {
    /// No other document can match, so the steps look only at these.
    among: &'q Query,
    /// How many clauses one text search may keep.
    share: usize,
}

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
    /// The question's records, in queries that leave room for `reserved` more clauses.
    pub(super) fn bounds(&self, question: &Question, reserved: usize) -> Result<Bounds, Failure> {
        let hunted = self.hunted(question);
        let compile = |is_coarse| {
            Planner { is_coarse, hunted: hunted.as_deref(), ..self.plan }.compile(question)
        };
        let (mut ready, mut pending) = compile(false);
        let planned = |parts: &[Plan]| parts.iter().map(Plan::clauses).sum::<usize>();
        if ready.largest() + planned(&pending) + reserved > self.plan.room(MAX_CLAUSES) {
            (ready, pending) = compile(true);
        }
        let searches: usize = pending.iter().map(Plan::text_searches).sum();
        let used =
            ready.clauses() + planned(&pending) + reserved + searches.min(1) * SEARCH_CLAUSES;
        let mut room = self.room_beside(used);
        let mut lookup = Lookup::new(*self, ready.maybe.clone());
        let entities = match ready.maybe {
            Query::Nothing => Entities::default(),
            _ => self.entities(question)?,
        };
        for part in &mut pending {
            lookup.settle(part, &entities, &mut room)?;
            // The fewer documents are left, the fewer values later conditions have to list.
            if let Plan::Ready(bounds) = part
                && lookup.among.clauses() + bounds.maybe.clauses()
                    <= self.plan.room(NARROWING_CLAUSES)
            {
                lookup.among = lookup.among & bounds.maybe.clone();
            }
        }
        if searches > 0 {
            self.declare_search_fields();
        }
        let used = ready.clauses() + planned(&pending) + reserved;
        let room = self.room_beside(used);
        let scope = Scope { among: &ready.maybe, share: room / searches.max(1) };
        let mut all = ready.clone();
        for part in pending {
            let room = self.plan.room(MOST_CLAUSES).saturating_sub(all.largest() + reserved);
            let part = match self.resolve(part, scope) {
                Err(Failure::TooManyClauses) => None,
                resolved => Some(resolved?),
            };
            // guard: cluster_large_question_is_judged
            let part = part.filter(|part| part.largest() <= room);
            all = all & part.unwrap_or_else(|| !Bounds::unknown(Query::All, Doubt::TooManyClauses));
        }
        Ok(all)
    }

    fn room_beside(&self, used: usize) -> usize {
        self.plan.room(MAX_CLAUSES).saturating_sub(used).max(self.plan.room(100))
    }

    pub(super) fn declare_search_fields(&self) {
        let source = self.plan.source;
        let leaves_out = || self.plan.searchable().iter().any(|(path, _)| !source.searches(path));
        // guard: cluster_search_fields_declared
        if source.has_search_fields() && (leaves_out() || !self.plan.layout.unmapped.is_empty()) {
            self.gap(
                GapKind::Narrowed,
                "Text was looked for only in the fields that search_fields names.",
            );
        }
    }

    fn resolve(&self, plan: Plan, scope: Scope<'_>) -> Result<Bounds, Failure> {
        let each = |parts: Vec<Plan>| -> Result<Vec<_>, _> {
            parts.into_iter().map(|part| self.resolve(part, scope)).collect()
        };
        match plan {
            Plan::Ready(bounds) => Ok(*bounds),
            Plan::AnyField(fields) => self.in_any_field(fields, scope),
            Plan::Field(..) | Plan::Entities(_) => {
                Ok(Bounds::unknown(Query::All, Doubt::Unindexed))
            }
            Plan::All(parts) => Ok(Bounds::every(each(parts)?)),
            Plan::Any(parts) => Ok(Bounds::any(each(parts)?)),
            Plan::Not(part) => self.negated(self.resolve(*part, scope)?, scope.among),
        }
    }

    /// The documents that surely match are left out unread. So it must be known beforehand that
    /// none of them has several values in a field, which would make it doubtful.
    fn negated(&self, mut bounds: Bounds, among: &Query) -> Result<Bounds, Failure> {
        let left_out = among.clone() & bounds.sure.clone();
        if !bounds.single_valued.is_empty() && left_out != Query::Nothing {
            let reply =
                self.ask(&left_out, json!({"aggs": count_values(&bounds.single_valued)}))?;
            // guard: cluster_negation_is_checked
            if has_several_values(&reply, &bounds)? {
                bounds.sure = Query::Nothing;
                bounds.doubts.insert(Doubt::Several);
            }
        }
        Ok(!bounds)
    }

    /// A search within its share of clauses. If there are more fields than that allows, the
    /// cluster is first asked in which of them anything is to be found.
    fn in_any_field(&self, fields: Vec<Bounds>, scope: Scope<'_>) -> Result<Bounds, Failure> {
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

impl Lookup<'_> {
    /// Makes each test on one field or for entities a ready part, and takes its clauses out of `room`.
    fn settle(
        &self,
        plan: &mut Plan,
        entities: &Entities,
        room: &mut usize,
    ) -> Result<(), Failure> {
        let bounds = match plan {
            Plan::Field(name, wanted) => self.field(name, wanted, *room)?,
            Plan::Entities(keys) => entities.any_of(keys, *room),
            Plan::All(parts) | Plan::Any(parts) => {
                return parts.iter_mut().try_for_each(|part| self.settle(part, entities, room));
            }
            Plan::Not(part) => return self.settle(part, entities, room),
            Plan::Ready(_) | Plan::AnyField(_) => return Ok(()),
        };
        *room = room.saturating_sub(bounds.clauses());
        *plan = Plan::Ready(bounds.into());
        Ok(())
    }
}

/// The aggregations that [`has_several_values`] reads.
pub(super) fn count_values(fields: &BTreeSet<String>) -> Map<String, Value> {
    let mut aggregations = Map::new();
    for (at, field) in fields.iter().enumerate() {
        aggregations.insert(format!("values{at}"), json!({"value_count": {"field": field}}));
        aggregations.insert(format!("filled{at}"), json!({"filter": Query::exists(field).json()}));
    }
    aggregations
}

/// Whether a document has several values in a field of which the bounds expect one.
pub(super) fn has_several_values(reply: &Reply, bounds: &Bounds) -> Result<bool, Failure> {
    has_several_in(&bounds.single_valued, |name| reply.aggregation(name))
}

/// The same by the aggregations that `read` gives.
pub(super) fn has_several_in(
    fields: &BTreeSet<String>,
    read: impl Fn(&str) -> Result<Value, Failure>,
) -> Result<bool, Failure> {
    for at in 0..fields.len() {
        let values = read(&format!("values{at}"))?.get("value").and_then(Value::as_f64);
        let filled = read(&format!("filled{at}"))?.get("doc_count").and_then(Value::as_u64);
        if values.unwrap_or(0.0) as u64 > filled.ok_or(Failure::Garbled)? {
            return Ok(true);
        }
    }
    Ok(false)
}

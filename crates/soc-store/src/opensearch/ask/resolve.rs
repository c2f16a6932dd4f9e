//! Turns a plan into queries, asking the cluster what it must know for that.

use serde_json::json;
use soc_core::port::{GapKind, Question};

use super::IndexGroup;
use super::entity::Entities;
use super::lookup::Lookup;
use super::several::{count_values, has_several_values};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::plan::{Plan, Planner};
use crate::opensearch::query::Query;

/// `indices.query.bool.max_clause_count` is 1,024 by default, and counts a whole query. Some
/// queries, such as `exists` on an object, become several.
const MAX_CLAUSES: usize = 800;
/// A part of a question that would pass this is left to the reader.
const MOST_CLAUSES: usize = 980;
/// What conditions on single fields leave to a search through all.
const SEARCH_CLAUSES: usize = 150;
/// How far earlier conditions may swell the query that lists the values for a later one.
const NARROWING_CLAUSES: usize = 400;

/// What holds for every step of one plan.
#[derive(Clone, Copy)]
pub(super) struct Scope<'q> {
    /// No other document can match, so the steps look only at these.
    pub(super) among: &'q Query,
    /// How many clauses one text search may keep.
    pub(super) share: usize,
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

    pub(super) fn room_beside(&self, used: usize) -> usize {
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

//! The records that a call's filters select.

use std::fmt::Debug;

use super::{Clause, Cursor, FieldArgument, Pager};
use crate::guard::Refusal;
use crate::port::{AlertFilter, Condition, Question, Test};
use crate::record::{Collection, Common, FieldName, Tactic, Time};
use crate::text::Untrusted;

/// A call's filters, with their ages resolved.
#[derive(Clone)]
pub(crate) struct Selection {
    pub(crate) of: Collection,
    pub(crate) filter: AlertFilter,
    /// An entity's key.
    pub(crate) entity: Option<Untrusted>,
    /// Of which an alert must have one, unless there are none.
    pub(crate) tactics: &'static [Tactic],
    pub(crate) clauses: Vec<Clause>,
    pub(crate) query_looks_like_syntax: bool,
    /// Fields that no record has, each with the one that is taken for it.
    pub(crate) respelt: Vec<(FieldName, FieldName)>,
}

impl Selection {
    /// The field that a name stands for in this call.
    pub(crate) fn field(&self, name: &FieldArgument) -> FieldName {
        let field = name.field(self.of);
        self.respelt.iter().find(|(from, _)| *from == field).map_or(field, |(_, to)| to.clone())
    }

    pub(crate) fn question(&self) -> Question {
        let part = |Clause { field, tests, not }: &Clause| {
            let passes = |test: &Test| match (self.field(field), test) {
                (FieldName::Common(Common::Tactic), Test::Is(names)) => {
                    has_tactic(names.iter().flat_map(|name| Tactic::named(name.raw())))
                }
                (field, _) => Condition::Field(field, test.clone()).into(),
            };
            let holds = match tests.as_slice() {
                [test] => passes(test),
                tests => Question::Any(tests.iter().map(passes).collect()),
            };
            if *not { !holds } else { holds }
        };
        let entity = self.entity.iter().map(|key| Condition::Entity(key.clone()).into());
        let technique = self.filter.technique.iter().map(Question::technique);
        let tactic = (!self.tactics.is_empty()).then(|| has_tactic(self.tactics.iter()));
        let filter = AlertFilter { technique: None, ..self.filter.clone() };
        let parts = technique.chain(tactic).chain(entity).chain(self.clauses.iter().map(part));
        parts.fold((&filter).into(), Question::and)
    }

    /// The first filter that was given and that no event can meet.
    pub(crate) fn alert_filter(&self) -> Option<&'static str> {
        let AlertFilter { min_severity, status, technique, .. } = &self.filter;
        (min_severity.map(|_| "min_severity"))
            .or(status.map(|_| "status"))
            .or(technique.as_ref().map(|_| "technique"))
            .or(self.tactics.first().map(|_| "tactic"))
    }

    /// The pager of a tool's rows. `more` is whatever else decides them, unless all that is at its
    /// default.
    pub(crate) fn pager(
        &self,
        tool: &str,
        more: Option<impl Debug>,
        cursor: Option<Cursor>,
        now: Time,
    ) -> Result<Pager, Refusal> {
        // guard: cursor_binds_tactic
        let tactics = Some(self.tactics).filter(|tactics| !tactics.is_empty());
        // guard: cursor_binds_conditions
        if self.clauses.is_empty() && self.entity.is_none() && tactics.is_none() && more.is_none() {
            // Earlier releases sealed their cursors with just this.
            return Pager::open((tool, &self.filter), cursor, Some(now));
        }
        let question = (tool, &self.filter, &self.entity, tactics, &self.clauses, more);
        Pager::open(question, cursor, Some(now))
    }
}

fn has_tactic<'t>(tactics: impl Iterator<Item = &'t Tactic>) -> Question {
    let names = Vec::from_iter(tactics.map(|tactic| tactic.as_str().into()));
    Condition::Field(FieldName::Common(Common::Tactic), Test::Is(names)).into()
}

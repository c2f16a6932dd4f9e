//! The conditions of a format: which documents are alerts, and when a path counts.

use soc_formats::{Condition, Test};

use super::Planner;
use super::column::{Case, Column};
use super::pattern::{Pattern, within};
use super::time_field::TimeField;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::Kind;
use crate::opensearch::oddity::Oddity;
use crate::opensearch::query::Query;

impl Planner<'_> {
    pub(in crate::opensearch) fn meets(&self, conditions: &[Condition]) -> Bounds {
        Bounds::every(conditions.iter().map(|condition| self.meets_one(condition)))
    }

    /// The same for the conditions of a rule, which may be about values that are worked out.
    pub(in crate::opensearch) fn applies(&self, conditions: &[Condition]) -> Bounds {
        Bounds::every(conditions.iter().map(|condition| self.applies_one(condition)))
    }

    fn applies_one(&self, condition: &Condition) -> Bounds {
        let worked_out = self.may_work_out(condition.path(), true);
        self.meets_one(condition).apart_from(Bounds::unknown(worked_out, Doubt::Unindexed))
    }

    /// The documents for which the reader may make values for this path out of other texts.
    pub(in crate::opensearch) fn may_work_out(&self, path: &str, with_json: bool) -> Query {
        let inputs = self.source.mapping.made_from(path, with_json);
        Query::any(inputs.iter().flat_map(|input| self.columns(input)).map(|it| it.present))
    }

    /// At least the documents of which the index cannot tell whether they meet it.
    pub(in crate::opensearch) fn undecided_on(&self, condition: &Condition) -> Bounds {
        let bounds = self.applies_one(condition);
        let hidden = Bounds::any(self.columns(condition.path()).into_iter().map(|it| it.hidden));
        // The conditions on one path then share a doubt, and its clauses.
        let is_hidden = bounds.sure != bounds.maybe
            && self.may_work_out(condition.path(), true) == Query::Nothing
            && bounds.doubts == hidden.doubts;
        if is_hidden { hidden } else { bounds.undecided() }
    }

    /// The same for a condition under which texts are put together, which may be about one object.
    pub(super) fn holds_in(&self, condition: &Condition, is_in_object: bool) -> Bounds {
        let bounds = self.applies_one(condition);
        match condition.test() {
            Test::OneOf(_) | Test::Holds(_) => bounds,
            // An empty text may not do.
            Test::Present | Test::Filled => {
                bounds.clone() & self.has_value(condition.path())
                    | Bounds::unknown(bounds.maybe, Doubt::Spelling)
            }
            // What one object lacks, another may have.
            _ => bounds | Bounds::unknown(Query::all_if(is_in_object), Doubt::Several),
        }
    }

    fn has_value(&self, path: &str) -> Bounds {
        let is_filled = |column: &Column<'_>| match TimeField::of(column) {
            // A date is never blank.
            Some(_) if column.view.is_none() => column.present.clone().into(),
            _ => self.is_none_of(column, &[]),
        };
        Bounds::any(self.columns(path).iter().map(is_filled))
    }

    fn meets_one(&self, condition: &Condition) -> Bounds {
        let columns = self.columns(condition.path());
        let absent = || !self.has_value(condition.path());
        let one_of = |values: &[String]| {
            let values: Vec<_> = values.iter().map(String::as_str).collect();
            Bounds::any(columns.iter().map(|column| match column.view {
                // A program wrote these words, so they have no blanks around them.
                Some(view) if self.is_cheap_only && !view.is_altered => {
                    self.is_one_of(column, &values, Case::Any).sure.into()
                }
                _ => self.is_one_of(column, &values, Case::Any),
            }))
        };
        let holds = |part: &str| Bounds::any(columns.iter().map(|it| self.has_part(it, part)));
        match condition.test() {
            Test::Present => Bounds::any(columns.iter().map(|column| match &column.present {
                Query::All => Bounds::unknown(Query::All, Doubt::Unindexed),
                // guard: cluster_nulls_are_doubted
                present if column.has(Oddity::Null) => {
                    Bounds::between(present.clone(), Query::All, Doubt::Unindexed)
                }
                present => present.clone().into(),
            })),
            Test::Holds(part) => holds(part),
            Test::Lacks(part) => !holds(part),
            Test::Absent => absent(),
            Test::OneOf(values) => one_of(values),
            Test::OneOfOrAbsent(values) => one_of(values) | absent(),
            Test::NoneOf(values) => !one_of(values),
            Test::Filled => {
                let objects = self.layout.spelled(condition.path());
                let filled = Query::any(objects.map(|(path, _)| Query::exists(path)));
                let unmapped = self.may_have_unmapped(condition.path());
                Bounds::from(filled) | Bounds::unknown(unmapped, Doubt::Unindexed)
            }
            _ => !Bounds::unknown(Query::All, Doubt::Unindexed),
        }
    }

    fn has_part(&self, column: &Column<'_>, part: &str) -> Bounds {
        column.ask(|view| match view.kind {
            Kind::Keyword { .. } if self.is_cheap_only => {
                Bounds::unknown(Query::exists(&view.field), Doubt::Expensive)
            }
            Kind::Keyword { .. } => {
                Query::regexp(&view.field, &within(&Pattern::exactly(part).start())).into()
            }
            _ => Bounds::unknown(Query::exists(&view.field), Doubt::NotText),
        })
    }
}

//! The conditions of a format: which documents are alerts, and when a path counts.

use soc_formats::{AlertMapping, Condition, Test};

use super::Planner;
use super::column::{Case, Column};
use super::pattern::{Pattern, within};
use super::time_field::TimeField;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::Kind;
use crate::opensearch::query::Query;

impl<'p> Planner<'p> {
    pub(in crate::opensearch) fn meets(&self, conditions: &'p [Condition]) -> Bounds {
        Bounds::every(conditions.iter().map(|condition| self.meets_one(condition)))
    }

    fn meets_one(&self, condition: &'p Condition) -> Bounds {
        let columns = self.columns(condition.path());
        let is_filled = |column: &Column<'_>| match TimeField::of(column) {
            // A date is never blank.
            Some(_) if column.view.is_none() => column.present.clone().into(),
            _ => self.is_none_of(column, &[]),
        };
        let absent = || !Bounds::any(columns.iter().map(is_filled));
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
                let may_hide = self.layout.may_hide(&AlertMapping::normal_path(condition.path()));
                Bounds::from(filled) | Bounds::unknown(Query::all_if(may_hide), Doubt::Unindexed)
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

//! The paths that feed an alert's field, as a cluster sees them.

use serde_json::json;
use soc_core::text::fold;
use soc_formats::{AlertMapping, Condition, Field, Test};

use super::Planner;
use super::needle::Needle;
use super::pattern::{BLANK, Pattern, length, trimmed_any_of};
use super::text::equal_in_any_case;
use crate::opensearch::layout::{Kind, MappedField, View};
use crate::opensearch::query::{Bounds, Doubt, Query};

/// An index shows no trace of a value past `ignore_above`. With a limit of at least this, which is
/// ECS's, we assume that no name, title or address exceeds it. With a lower one, any value that
/// seems absent may only be too long.
const AMPLE_LIMIT: usize = 1024;
/// The most queries that one list of values may take.
const MAX_CLAUSES: usize = 100;

/// One path of the documents.
#[derive(Clone)]
pub(in crate::opensearch) struct Column<'l> {
    pub(in crate::opensearch) path: &'l str,
    /// The view by which its values can be compared and counted.
    pub(in crate::opensearch) view: Option<&'l View>,
    pub(super) stored: Option<&'l MappedField>,
    /// The documents that may have a value.
    pub(super) present: Query,
    /// Those that may have one that `view` does not show as it is written.
    pub(super) hidden: Bounds,
}

impl Column<'_> {
    /// A test on the view, left open for the documents that the view does not show.
    pub(super) fn ask(&self, test: impl FnOnce(&View) -> Bounds) -> Bounds {
        let mut bounds = self.view.map_or(Query::Nothing.into(), test);
        bounds.sure = bounds.sure & !self.hidden.maybe.clone();
        bounds | self.hidden.clone()
    }

    /// The view, if it has doc values.
    pub(in crate::opensearch) fn counted(&self) -> Option<&View> {
        self.view.filter(|view| view.has_doc_values)
    }
}

/// How a whole value is compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Case {
    Exact,
    Any,
}

impl<'p> Planner<'p> {
    pub(super) fn columns(&self, path: &'p str) -> Vec<Column<'p>> {
        let spelled = self.layout.spelled(path).filter(|(_, stored)| !stored.views.is_empty());
        let mut columns: Vec<_> = spelled.map(|(path, stored)| self.column(path, stored)).collect();
        if let [first, others @ ..] = &mut columns[..] {
            // Of two spellings in one document the reader takes the one that stands first.
            let both =
                first.present.clone() & Query::any(others.iter().map(|it| it.present.clone()));
            first.hidden = first.hidden.clone() | Bounds::unknown(both, Doubt::Several);
        } else if self.layout.spelled(path).next().is_none()
            && self.layout.may_hide(&AlertMapping::normal_path(path))
        {
            let hidden = Bounds::unknown(Query::All, Doubt::Unindexed);
            columns.push(Column { path, view: None, stored: None, present: Query::All, hidden });
        }
        columns
    }

    fn column(&self, path: &'p str, stored: &'p MappedField) -> Column<'p> {
        let is_typed = |view: &&View| matches!(view.kind, Kind::Number { .. } | Kind::Address);
        let typed = stored.views.iter().filter(|view| view.is_indexed).find(is_typed);
        let view = stored.keyword().or(typed).filter(|_| stored.nested.is_none());
        let unlimited = stored.views.iter().find(|view| view.is_indexed && view.limit().is_none());
        let shown = |view: &View| Query::exists(&view.field);
        let ignored =
            |view: &View| Query::terms("_ignored", view.is_lenient.then_some(&view.field));
        let present = match (unlimited, stored.keyword()) {
            (Some(view), _) => shown(view) | ignored(view),
            (None, Some(view)) if view.limit() >= Some(AMPLE_LIMIT) => shown(view),
            _ => Query::All,
        };
        let present = match &stored.nested {
            Some(_) if self.is_cheap_only => Query::All,
            Some(nested) => present.inside(nested),
            None => present,
        };
        let hidden = match view {
            None if stored.text().is_some() => Bounds::unknown(present.clone(), Doubt::Analyzed),
            Some(view) if !view.is_altered && view.limit().is_none() => {
                Bounds::unknown(ignored(view), Doubt::Unindexed)
            }
            Some(view) if !view.is_altered => Bounds::unknown(
                Query::all_if(present != shown(view)) & present.clone() & !shown(view),
                Doubt::Long,
            ),
            _ => Bounds::unknown(present.clone(), Doubt::Unindexed),
        };
        Column { path, view, stored: Some(stored), present, hidden }
    }

    /// The columns of a field, best first, each with the conditions under which it counts.
    pub(super) fn chain(&self, field: Field) -> Vec<(Column<'p>, &'p [Condition])> {
        let mut chain: Vec<(Column<'p>, _)> = Vec::new();
        for path in self.source.mapping.paths(field) {
            for column in self.columns(path.path()) {
                if chain.iter().all(|(known, _)| known.path != column.path) {
                    chain.push((column, path.conditions()));
                }
            }
        }
        chain
    }

    /// Whether the first usable value of a field passes, or else `otherwise`.
    pub(super) fn first(
        &self,
        field: Field,
        passes: impl Fn(&Column<'_>) -> Bounds,
        otherwise: bool,
    ) -> Bounds {
        let mut bounds: Bounds = Query::all_if(otherwise).into();
        for (column, conditions) in self.chain(field).iter().rev() {
            let counts = self.meets(conditions);
            let is_passed_over = !(counts.clone() & self.is_usable(field, column));
            bounds = (counts & passes(column)) | (is_passed_over & bounds);
        }
        bounds.single_valued.extend(self.single_valued(field));
        bounds
    }

    pub(super) fn is_usable(&self, field: Field, column: &Column<'_>) -> Bounds {
        match field {
            Field::SrcIp | Field::DestIp => self.is_address(column),
            Field::Severity => self.has_severity(column, |_| true),
            Field::Status => self.has_status(column, |_| true),
            _ => self.is_none_of(column, AlertMapping::placeholders(field)),
        }
    }

    /// Whether it has a value that is neither blank nor one of these words.
    fn is_none_of(&self, column: &Column<'_>, words: &[&str]) -> Bounds {
        column.ask(|view| {
            let nothing = match view.kind {
                Kind::Keyword { .. } if self.is_cheap_only => {
                    Query::terms(&view.field, words.iter().chain(&[""]))
                }
                Kind::Keyword { .. } => {
                    let words = words.iter().map(|word| Pattern::any_case(word).start());
                    let options = words.chain(["()".to_owned()]);
                    Query::any(
                        trimmed_any_of(options).iter().map(|it| Query::regexp(&view.field, it)),
                    )
                }
                _ => Query::Nothing,
            };
            (Query::exists(&view.field) & !nothing).into()
        })
    }

    /// Whether its value, trimmed, is one of these.
    pub(super) fn is_one_of(&self, column: &Column<'_>, values: &[&str], case: Case) -> Bounds {
        let test = |view: &View| match view.kind {
            Kind::Keyword { .. } => self.equals(&view.field, values, case),
            Kind::Address => Query::terms(
                &view.field,
                values.iter().filter_map(|it| it.parse::<std::net::IpAddr>().ok()),
            )
            .into(),
            _ => {
                let numbers = values.iter().filter_map(|it| it.parse::<serde_json::Number>().ok());
                Query::any(
                    numbers.map(|it| Query::range(&view.field, json!({"gte": it, "lte": it}))),
                )
                .into()
            }
        };
        let fits = |view: &&View| {
            view.limit().is_none_or(|most| values.iter().all(|it| length(it) <= most))
        };
        let is_long = column.hidden.doubts.iter().eq(&[Doubt::Long]);
        match (column.view.filter(fits), column.stored) {
            // What is too long for the view is none of these.
            (Some(view), _) if is_long => test(view),
            (None, Some(stored)) if values.len() <= 4 => {
                let holding = Bounds::any(
                    values.iter().map(|it| self.holds(stored, &Needle::part(&fold(it)))),
                );
                Bounds { sure: Query::Nothing, ..holding }
            }
            _ => column.ask(test),
        }
    }

    fn equals(&self, field: &str, values: &[&str], case: Case) -> Bounds {
        let pattern = |value: &&str| match case {
            Case::Exact => Pattern::exactly(value),
            Case::Any => Pattern::any_case(value),
        };
        let literal = match case {
            Case::Any if values.len() <= MAX_CLAUSES => {
                Query::any(values.iter().map(|value| equal_in_any_case(field, value)))
            }
            _ => Query::terms(field, values),
        };
        let patterns: Vec<_> = values.iter().map(pattern).collect();
        let whole =
            patterns.iter().map(Pattern::whole).collect::<Option<Vec<_>>>().map(trimmed_any_of);
        match (whole, &patterns[..]) {
            _ if self.is_cheap_only => {
                Bounds::between(literal, Query::exists(field), Doubt::Expensive)
            }
            (Some(whole), _) if whole.len() <= MAX_CLAUSES => {
                Query::any(whole.iter().map(|it| Query::regexp(field, it))).into()
            }
            (_, [one]) => {
                let start = Query::regexp(field, &format!("{BLANK}{}.*", one.start()));
                Bounds::between(Query::terms(field, values), start, Doubt::Spelling)
            }
            _ => {
                Bounds::between(Query::terms(field, values), Query::exists(field), Doubt::Spelling)
            }
        }
    }

    pub(in crate::opensearch) fn meets(&self, conditions: &'p [Condition]) -> Bounds {
        Bounds::every(conditions.iter().map(|condition| self.meets_one(condition)))
    }

    fn meets_one(&self, condition: &'p Condition) -> Bounds {
        let columns = self.columns(condition.path());
        let absent = || !Bounds::any(columns.iter().map(|it| self.is_none_of(it, &[])));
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
        match condition.test() {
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
}

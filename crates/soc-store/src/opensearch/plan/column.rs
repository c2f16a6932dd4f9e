//! The paths that feed an alert's field, as a cluster sees them.

use serde_json::json;
use soc_core::text::fold;
use soc_formats::{AlertMapping, Field, FieldPath};

use super::Planner;
use super::needle::Needle;
use super::pattern::{BLANK, Pattern, length, trimmed_any_of};
use super::text::equal_in_any_case;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::{Kind, MappedField, View};
use crate::opensearch::oddity::Oddity;
use crate::opensearch::query::Query;

/// OpenSearch shows no trace of a value past `ignore_above`. With a limit of at least this, which is
/// ECS's, we assume that no name, title or address exceeds it, unless one was seen to. With a lower one, any value that
/// seems absent may only be too long.
const AMPLE_LIMIT: usize = 1024;
/// The most queries that one list of values may take.
const MAX_CLAUSES: usize = 100;

/// A field with more columns than this is planned more coarsely, to stay within a cluster's clauses.
pub(super) const LONG_CHAIN: usize = 8;

/// One path of the documents.
#[derive(Clone)]
pub(in crate::opensearch) struct Column<'l> {
    /// Empty if the mapping lacks it.
    pub(in crate::opensearch) path: &'l str,
    /// The view by which its values can be compared and counted.
    pub(in crate::opensearch) view: Option<&'l View>,
    pub(super) stored: Option<&'l MappedField>,
    /// The documents that may have a value.
    pub(in crate::opensearch) present: Query,
    /// Those that may have one that `view` does not show as it is written.
    pub(in crate::opensearch) hidden: Bounds,
}

/// A column as one of the sources of a field, with the format's path, whose conditions say when it counts.
pub(super) type Link<'p> = (Column<'p>, &'p FieldPath);

impl Column<'_> {
    /// A test on the view, left open for the documents that the view does not show.
    pub(super) fn ask(&self, test: impl FnOnce(&View) -> Bounds) -> Bounds {
        self.view.map_or(Query::Nothing.into(), test).apart_from(self.hidden.clone())
    }

    pub(in crate::opensearch) fn hides_only_long_values(&self) -> bool {
        self.hidden.doubts.iter().eq(&[Doubt::Long])
    }

    /// Whether `hidden` is just the documents with a value past the limit, also beside shorter ones.
    pub(in crate::opensearch) fn marks_long(&self) -> bool {
        self.stored.is_some_and(|stored| stored.marked().is_some())
    }

    pub(in crate::opensearch) fn has(&self, oddity: Oddity) -> bool {
        self.stored.is_some_and(|stored| stored.has(oddity))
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
    pub(in crate::opensearch) fn columns(&self, path: &str) -> Vec<Column<'p>> {
        let spelled = self.layout.spelled(path).filter(|(_, stored)| !stored.views.is_empty());
        let mut columns: Vec<_> = spelled.map(|(path, stored)| self.column(path, stored)).collect();
        if let [first, others @ ..] = &mut columns[..] {
            // Of two spellings in one document the reader takes the one that stands first.
            let both =
                first.present.clone() & Query::any(others.iter().map(|it| it.present.clone()));
            first.hidden = first.hidden.clone() | Bounds::unknown(both, Doubt::Several);
        } else if self.layout.spelled(path).next().is_none()
            && let present = self.may_have_unmapped(path)
            && present != Query::Nothing
        {
            let hidden = Bounds::unknown(present.clone(), Doubt::Unindexed);
            columns.push(Column { path: "", view: None, stored: None, present, hidden });
        }
        columns
    }

    pub(super) fn column(&self, path: &'p str, stored: &'p MappedField) -> Column<'p> {
        self.column_in(path, stored, stored.nested.as_deref())
    }

    /// As a query sees it that must go into `nested` to get there.
    pub(super) fn column_in(
        &self,
        path: &'p str,
        stored: &'p MappedField,
        nested: Option<&str>,
    ) -> Column<'p> {
        let is_typed = |view: &&View| matches!(view.kind, Kind::Number { .. } | Kind::Address);
        let typed = stored.views.iter().filter(|view| view.is_indexed).find(is_typed);
        let view = stored.keyword().or(typed).filter(|_| nested.is_none());
        let is_unlimited = |view: &&View| {
            view.is_indexed
                && view.limit().is_none()
                && view.kind != Kind::Flattened { has_limit: true }
        };
        let unlimited = stored.views.iter().find(is_unlimited);
        let shown = |view: &View| Query::exists(&view.field);
        let ignored =
            |view: &View| Query::terms("_ignored", view.is_lenient.then_some(&view.field));
        // guard: cluster_long_values_are_doubted
        let is_ample = |view: &View| view.limit() >= Some(AMPLE_LIMIT) && !stored.has(Oddity::Long);
        let present = match (unlimited, stored.keyword()) {
            (Some(view), _) => shown(view) | ignored(view),
            (None, Some(view)) if stored.marked().is_some() => shown(view) | view.too_long(),
            (None, Some(view)) if is_ample(view) => shown(view),
            _ => Query::All,
        };
        let present = match nested {
            Some(_) if self.is_cheap_only => Query::All,
            Some(nested) => present.inside(nested),
            None => present,
        };
        let hidden = match view {
            None if stored.text().is_some() => Bounds::unknown(present.clone(), Doubt::Analyzed),
            Some(view) if !view.is_altered && view.limit().is_none() => {
                Bounds::unknown(ignored(view), Doubt::Unindexed)
            }
            // guard: cluster_long_values_are_marked
            Some(view) if stored.marked().is_some() => {
                Bounds::unknown(view.too_long(), Doubt::Long)
            }
            Some(view) if !view.is_altered => Bounds::unknown(
                Query::all_if(present != shown(view)) & present.clone() & !shown(view),
                Doubt::Long,
            ),
            _ => Bounds::unknown(present.clone(), Doubt::Unindexed),
        };
        Column { path, view, stored: Some(stored), present, hidden }
    }

    /// The columns of a field, best first.
    pub(super) fn chain(&self, field: Field) -> Vec<Link<'p>> {
        let mut chain: Vec<Link<'p>> = Vec::new();
        for path in self.source.mapping.paths(field) {
            for column in self.columns(path.path()) {
                let is_repeat = |(known, own): &Link<'_>| {
                    known.path == column.path && own.conditions() == path.conditions()
                };
                if !chain.iter().any(is_repeat) {
                    chain.push((column, path));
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
        self.first_of(field, &self.chain(field), |(column, _)| passes(column), otherwise)
    }

    /// The same for a part of its chain.
    pub(super) fn first_of(
        &self,
        field: Field,
        chain: &[Link<'p>],
        passes: impl Fn(&Link<'p>) -> Bounds,
        otherwise: bool,
    ) -> Bounds {
        if self.is_coarse && chain.len() > LONG_CHAIN && !otherwise {
            let anywhere = Bounds::any(chain.iter().map(passes));
            return Bounds::unknown(anywhere.maybe, Doubt::TooManyClauses)
                .guessing(anywhere.likely);
        }
        let (mut chain, mut too_long) = (chain.to_vec(), Bounds::from(Query::Nothing));
        if chain.len() > LONG_CHAIN {
            // Such values are rare, so it is not worth asking whether their column is the first.
            for (column, _) in chain.iter_mut().filter(|(it, _)| it.hides_only_long_values()) {
                too_long = too_long | std::mem::replace(&mut column.hidden, Query::Nothing.into());
            }
        }
        let case = |link: &Link<'p>| {
            let counts = self.meets(link.1.conditions());
            (counts.clone() & passes(link), counts & self.is_usable(field, link))
        };
        let cases: Vec<_> = chain.iter().map(case).collect();
        let mut bounds =
            Bounds::first_of(&cases, Query::all_if(otherwise).into()).apart_from(too_long);
        bounds.single_valued.extend(self.single_valued(field));
        bounds
    }

    pub(super) fn is_usable(&self, field: Field, link @ (column, _): &Link<'_>) -> Bounds {
        match field {
            Field::SrcIp | Field::DestIp => self.is_address(column),
            Field::Severity => self.has_severity(link, |_| true),
            Field::Status => self.has_status(column, |_| true),
            _ => self.is_none_of(column, AlertMapping::placeholders(field)),
        }
    }

    /// Whether it has a value that is neither blank nor one of these words.
    pub(super) fn is_none_of(&self, column: &Column<'_>, words: &[&str]) -> Bounds {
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
        match (column.view.filter(fits), column.stored) {
            // What is too long for the view is none of these.
            (Some(view), _) if column.hides_only_long_values() => test(view),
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
}

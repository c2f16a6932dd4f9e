//! Severity and status. A field has few spellings of these, so the reader judges each spelling.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde_json::json;
use soc_core::record::{Severity, Status};
use soc_formats::Field;

use super::Planner;
use super::column::{Column, Link};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::{Kind, View};
use crate::opensearch::query::Query;

/// The numbers that scales of severity use, which a keyword may hold as text.
const LEVELS: RangeInclusive<u8> = 0..=15;

impl<'p> Planner<'p> {
    /// The chains of a record's own severity and of an inner record's. The worse of the two counts.
    pub(super) fn severity_chains(&self) -> [Vec<Link<'p>>; 2] {
        let chain = self.chain(Field::Severity).into_iter();
        chain.partition::<Vec<_>, _>(|(_, path)| !path.is_inner()).into()
    }

    pub(in crate::opensearch) fn severity_between(
        &self,
        least: Option<Severity>,
        most: Option<Severity>,
    ) -> Bounds {
        let is_between = |chain: &[Link<'p>], least, most: Option<Severity>| {
            let wanted = |own: Severity| Some(own) >= least && most.is_none_or(|most| own <= most);
            if Severity::ALL.iter().all(|own| wanted(*own)) {
                return Query::All.into();
            }
            let passes = |link: &Link<'p>| self.has_severity(link, wanted);
            self.first_of(Field::Severity, chain, passes, wanted(Severity::Unknown))
        };
        let [own, inner] = self.severity_chains();
        if inner.is_empty() {
            return is_between(&own, least, most);
        }
        (is_between(&own, least, None) | is_between(&inner, least, None))
            & is_between(&own, None, most)
            & is_between(&inner, None, most)
    }

    pub(super) fn has_severity(
        &self,
        (column, path): &Link<'_>,
        wanted: impl Fn(Severity) -> bool,
    ) -> Bounds {
        let inner = path.is_inner().then(|| self.source.mapping.scale_at(path));
        let mapping = inner.as_ref().unwrap_or(&self.source.mapping);
        column.ask(|view| {
            if !matches!(view.kind, Kind::Number { .. }) {
                let words = mapping.severity_words().map(|(word, _)| word);
                return self
                    .is_spelled(view, words, |raw| mapping.severity(raw).is_some_and(&wanted));
            }
            let bands = mapping.severity_bands();
            let ends = bands.iter().skip(1).map(|(lowest, _)| Some(lowest)).chain([None]);
            let chosen = bands
                .iter()
                .zip(ends)
                .filter(|((_, it), _)| *it != Severity::Unknown && wanted(*it));
            let range = |((lowest, _), end): (&(f64, _), _)| {
                Query::range(&view.field, json!({"gte": lowest, "lt": end}))
            };
            Query::any(chosen.map(range)).into()
        })
    }

    pub(super) fn has_status(
        &self,
        column: &Column<'_>,
        wanted: impl Fn(Status) -> bool,
    ) -> Bounds {
        let mapping = &self.source.mapping;
        let passes = |raw: &str| mapping.status(raw).is_some_and(&wanted);
        let words = || mapping.status_words().map(|(word, _)| word);
        column.ask(|view| match view.kind {
            Kind::Number { .. } => {
                let codes =
                    words().filter(|word| passes(word)).filter_map(|it| it.parse::<i32>().ok());
                Query::terms(&view.field, codes).into()
            }
            _ => self.is_spelled(view, words(), passes),
        })
    }

    /// A spelling that is neither usual nor in the sample is doubtful.
    fn is_spelled<'w>(
        &self,
        view: &View,
        words: impl Iterator<Item = &'w str>,
        passes: impl Fn(&str) -> bool,
    ) -> Bounds {
        if view.kind == Kind::Address {
            return Query::Nothing.into();
        }
        let usual = words.flat_map(|word| [word.to_owned(), word.to_uppercase()]);
        let seen = self.sample.spellings.get(&view.field).into_iter().flatten().cloned();
        let known: BTreeSet<String> =
            usual.chain(LEVELS.map(|it| it.to_string())).chain(seen).collect();
        let unknown = Query::exists(&view.field) & !Query::terms(&view.field, &known);
        let passing = Query::terms(&view.field, known.iter().filter(|raw| passes(raw)));
        Bounds::from(passing) | Bounds::unknown(unknown, Doubt::Spelling)
    }
}

//! From a question to queries, for one layout. Nothing here sends anything.

mod address;
mod among;
mod beside;
mod blank;
mod column;
mod condition;
mod entity;
mod inputs;
mod keyword;
mod mentions;
mod needle;
mod origin;
mod pattern;
mod question;
mod scale;
mod text;
mod time;
mod time_field;
mod typed;
mod unmapped;
mod values;
mod wanted;

use std::collections::HashMap;

use soc_core::record::{Collection, Common, Status, Technique};
use soc_core::text::Untrusted;
use soc_formats::{AlertMapping, Field};

pub(super) use self::column::Column;
use self::column::{Case, Link};
pub(super) use self::entity::{Clue, Place, Verdict};
pub(super) use self::mentions::Searched;
pub(super) use self::origin::Origin;
use self::pattern::{Pattern, bounded, within};
pub(super) use self::question::Plan;
pub(super) use self::time_field::{DatedBy, TimeField};
pub(super) use self::values::{Estimate, PathValues};
pub(super) use self::wanted::Wanted;
use super::ClusterSource;
use super::bounds::{Bounds, Doubt};
use super::hit::by_locator;
use super::layout::{Kind, Layout};
use super::query::Query;

/// What a look at some documents showed.
#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    /// The values of the fields for severity and status. They only spare work.
    pub(super) spellings: HashMap<String, Vec<String>>,
    /// The documents that are one of several versions of a record.
    pub(super) versions: Option<Query>,
    pub(super) shards: u64,
}

impl Sample {
    /// With fewer, further requests that spare patterns cost more than they save.
    pub(super) fn has_many_shards(&self) -> bool {
        self.shards >= 4
    }
}

#[derive(Clone, Copy)]
pub(super) struct Planner<'p> {
    pub(super) source: &'p ClusterSource,
    pub(super) layout: &'p Layout,
    pub(super) sample: &'p Sample,
    /// Whether expensive queries are turned off.
    pub(super) is_cheap_only: bool,
    /// Whether a field of many columns is left to the reader, as the exact query is too large.
    pub(super) is_coarse: bool,
    /// How often the usual numbers of clauses are halved, after a query had too many.
    pub(super) halvings: u32,
    /// The documents that mention each key, where the call knows them already.
    pub(super) hunted: Option<&'p HashMap<Untrusted, Query>>,
}

impl<'p> Planner<'p> {
    /// How many clauses a part of a query may have that usually has so many.
    pub(super) fn room(&self, usual: usize) -> usize {
        usual >> self.halvings
    }

    pub(super) fn holds_events(&self) -> bool {
        self.source.holds == Collection::Events
    }

    /// The documents that are records at all. An event needs a time.
    pub(super) fn records(&self) -> Bounds {
        let dated = if self.holds_events() { self.is_dated() } else { Query::All.into() };
        self.meets(self.source.mapping.conditions()) & dated
    }

    pub(super) fn is_in_status(&self, wanted: Status) -> Bounds {
        let passes = |column: &Column<'_>| self.has_status(column, |own| own == wanted);
        self.first(Field::Status, passes, wanted == Status::Open)
    }

    /// The documents whose severity or status the index cannot tell.
    pub(super) fn unseen_word(&self, name: Common) -> Bounds {
        let (field, chains): (_, Vec<_>) = match name {
            Common::Severity => (Field::Severity, self.severity_chains().into()),
            Common::Status => (Field::Status, vec![self.chain(Field::Status)]),
            _ => return Query::Nothing.into(),
        };
        // A path that no index holds does not matter where an earlier one decides.
        let case = |link: &Link<'p>| {
            let is_usable = self.is_usable(field, link);
            (is_usable.undecided(), (self.meets(link.1.conditions()) & is_usable).sure.into())
        };
        let unread = |chain: &Vec<Link<'p>>| match chain.iter().any(|it| it.0.stored.is_none()) {
            true => {
                Bounds::first_of(&Vec::from_iter(chain.iter().map(case)), Query::Nothing.into())
            }
            false => Bounds::any(chain.iter().map(|link| case(link).0)),
        };
        !self.shows(&[field]) | Bounds::any(chains.iter().map(unread))
    }

    fn is_named(&self, field: Field, names: &[&str], case: Case) -> Bounds {
        let is_possible = |name: &&str| {
            let is_placeholder =
                AlertMapping::placeholders(field).iter().any(|it| it.eq_ignore_ascii_case(name));
            !name.is_empty() && name.trim() == *name && !is_placeholder
        };
        let mut names: Vec<String> =
            names.iter().copied().filter(is_possible).map(Into::into).collect();
        if matches!(field, Field::Id | Field::Incident) {
            // The reader takes `7.0` for the id 7.
            let numbers = names.iter().filter(|name| name.parse::<u64>().is_ok());
            names.extend(numbers.map(|number| format!("{number}.0")).collect::<Vec<_>>());
        }
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        if names.is_empty() {
            return Query::Nothing.into();
        }
        let is_further = |(column, path): &Link<'p>| {
            self.meets(path.conditions()) & self.is_one_of(column, &names, case)
        };
        self.first(field, |column| self.is_one_of(column, &names, case), false)
            | Bounds::any(self.further(field).iter().map(is_further))
    }

    fn answers_to(&self, ids: &[Untrusted]) -> Bounds {
        let format = self.source.mapping.format();
        let is_made_here = |id: &&str| by_locator(format, [*id].into_iter()) != Query::Nothing;
        let (made, own): (Vec<_>, Vec<_>) = ids.iter().map(Untrusted::raw).partition(is_made_here);
        let made = by_locator(format, made.into_iter());
        Bounds::unknown(made.clone(), Doubt::Spelling).guessing(made)
            | self.is_named(Field::Id, &own, Case::Any)
    }

    fn has_technique(&self, technique: &Technique) -> Bounds {
        let (id, is_parent) = (technique.as_str(), !technique.as_str().contains('.'));
        let test = |field: &str| {
            if self.is_cheap_only {
                let subs = (1..100).filter(|_| is_parent).map(|sub| format!("{id}.{sub:03}"));
                let usual = Query::terms(field, subs.chain([id.to_owned()]));
                return Bounds::between(usual, Query::exists(field), Doubt::Expensive);
            }
            let own = Pattern::any_case(id).start();
            let whole =
                format!(r"(attack\.)?{own}{}", if is_parent { r"(\.[0-9]{3})?" } else { "" });
            let sure = Query::regexp(field, &bounded(&whole, r#"[ ,;|"'/:]"#));
            Bounds::between(sure, Query::regexp(field, &within(&own)), Doubt::Spelling)
        };
        let in_column = |(column, path): &Link<'p>| {
            let is_there = column.ask(|view| match view.kind {
                Kind::Keyword { .. } => test(&view.field),
                _ => Query::Nothing.into(),
            });
            self.meets(path.conditions()) & is_there
        };
        Bounds::any(self.chain(Field::Techniques).iter().map(in_column))
    }

    /// False if the indexes hold something, and it is not what the settings say.
    pub(super) fn fits_the_format(&self) -> bool {
        let needed = if self.holds_events() { Field::Time } else { Field::Title };
        let has_paths = !self.source.mapping.paths(needed).is_empty();
        self.layout.fields.is_empty() || !has_paths || !self.chain(needed).is_empty()
    }

    /// The fields of which a [`Sample`] wants the values.
    pub(super) fn to_sample(self) -> Vec<&'p str> {
        let scales = self.chain(Field::Severity).into_iter().chain(self.chain(Field::Status));
        let views = scales.filter_map(|(column, _)| column.view);
        let words = views.filter(|it| it.has_doc_values && matches!(it.kind, Kind::Keyword { .. }));
        words.map(|view| view.field.as_str()).collect()
    }
}

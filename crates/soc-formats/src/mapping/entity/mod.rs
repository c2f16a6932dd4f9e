//! An alert's entities, by its format's `[[entity]]` rules. docs/formats.md describes them.

mod identifier;
mod objects;
mod path;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::HashSet;

use soc_core::record::{Entity, EntityKind, EntityRole};

use self::identifier::Identifier;
use self::objects::{ANY_DEPTH, Id, Objects};
pub use self::path::EntityPath;
use super::view::{elements, without_repeats};
use super::{Condition, View};
use crate::document::{Document, Name};
use crate::formats::{self, EntityRule, Format};

/// An [`EntityRule`], ready for use.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    /// What must hold of the whole record.
    only: Vec<Condition>,
    /// Where its objects stand. The empty path is the record.
    at: Name,
    /// It finds nothing in a record without one of these. None where they cannot be listed.
    needs: Option<Vec<Name>>,
    when: Vec<Condition>,
    /// The first whose conditions hold counts.
    roles: Vec<(EntityRole, Vec<Condition>)>,
    identifiers: Vec<Identifier>,
    is_separate: bool,
}

fn join(outer: &str, inner: &str) -> Name {
    Name::new(format!("{outer}.{inner}").trim_matches('.'))
}

/// The format's rules, for a record of it that stands at `under` where `only` holds.
pub(super) fn rules(format: &'static Format, under: &str, only: &[Condition]) -> Vec<Rule> {
    let mut all = Vec::new();
    for rule in &format.entity {
        for at in rule.at.iter().map(String::as_str).chain(rule.at.is_empty().then_some("")) {
            let at = join(under, at);
            match rule.like.as_deref().and_then(formats::of_file) {
                Some(other) => all.extend(rules(other, at.as_str(), only)),
                None => all.push(Rule::new(format, rule, at, only)),
            }
        }
    }
    all
}

impl Rule {
    fn new(format: &Format, rule: &'static EntityRule, at: Name, only: &[Condition]) -> Self {
        let mut kinds = Vec::from_iter(&rule.kinds);
        kinds.sort_by_key(|(kind, _)| **kind == EntityKind::Hash);
        let identifiers = Vec::from_iter(
            kinds
                .into_iter()
                .flat_map(|(kind, texts)| texts.iter().map(|text| Identifier::parse(*kind, text))),
        );
        let paths = identifiers.iter().flat_map(Identifier::paths);
        let mut needs = Vec::from_iter(paths.map(|path| join(at.as_str(), path.as_str())));
        if !at.as_str().is_empty() {
            let paths = needs.iter().map(Name::as_str);
            let ways =
                paths.flat_map(|it| it.match_indices('.').filter_map(|(dot, _)| it.get(..dot)));
            let ways = without_repeats(ways.collect()).into_iter();
            needs.extend(Vec::from_iter(ways.map(|way| join(way, "$ref"))));
        }
        let worded = format.roles.iter().map(|(role, when)| (*role, Condition::parse_all(when)));
        Self {
            only: only.to_vec(),
            needs: (!needs.iter().any(|it| it.as_str().contains(ANY_DEPTH))).then_some(needs),
            at,
            when: Condition::parse_all(&rule.when),
            roles: rule.role.map_or_else(|| worded.collect(), |role| vec![(role, Vec::new())]),
            identifiers,
            is_separate: rule.separate,
        }
    }

    fn may_apply(&self, document: &Document) -> bool {
        self.needs.iter().all(|names| names.iter().any(|name| document.may_be_named(name)))
            && self.only.iter().all(|condition| condition.holds(document, ""))
    }

    fn read(&self, scope: &Scope<'_, '_>, found: &mut Found) {
        if !scope.meets(&self.when) {
            return;
        }
        let (mut all, mut is_one_thing) = (Vec::new(), !self.is_separate);
        for identifier in &self.identifiers {
            let values = without_repeats(identifier.values(scope));
            // A file has a hash of each sort, but two names at one path are two things.
            // guard: entity_list_ties_nothing
            is_one_thing &= values.len() <= 1 || identifier.kind == EntityKind::Hash;
            all.extend(values.into_iter().map(|value| (identifier.kind, value)));
        }
        if !all.is_empty() {
            let role = self.roles.iter().find(|(_, when)| scope.meets(when));
            let role = role.map_or(EntityRole::Related, |(role, _)| *role);
            found.add(without_repeats(all), role, is_one_thing);
        }
    }
}

#[derive(Default)]
struct Found {
    entities: Vec<Entity>,
    /// Records repeat an object in each place that it belongs, and the index keeps what is found.
    seen: HashSet<(Vec<(EntityKind, String)>, bool), foldhash::fast::RandomState>,
}

impl Found {
    fn add(&mut self, values: Vec<(EntityKind, String)>, role: EntityRole, is_one_thing: bool) {
        let is_tied = is_one_thing && values.len() > 1;
        let (thing, key) =
            (u32::try_from(self.seen.len()).ok().filter(|_| is_tied), (values, is_tied));
        if !self.seen.contains(&key) {
            self.entities.extend(key.0.iter().map(|(kind, value)| {
                let mut entity = Entity::new(*kind, value, role);
                entity.thing = thing;
                entity
            }));
            self.seen.insert(key);
        }
    }
}

/// The record, or one object in it.
struct Scope<'s, 'd> {
    view: &'s View<'d>,
    object: Option<(&'s Objects<'d>, Id)>,
}

impl<'d> Scope<'_, 'd> {
    fn values(&self, path: &Name) -> Vec<&'d str> {
        let mut values = match self.object {
            Some((objects, id)) => objects.values(id, path.as_str()),
            None => self.view.document.named(path).map(|item| item.value.trim()).collect(),
        };
        values.retain(|value| !value.is_empty());
        values
    }

    /// The same, with the lists that a table's cells hold taken apart.
    fn listed(&self, path: &Name, kind: EntityKind) -> Vec<Cow<'d, str>> {
        use EntityKind::{File, Process, Url};
        let (format, is_row) = (self.view.mapping.format, self.view.document.is_row);
        let separator = format.split_names_at.or(format.split_cells_at.filter(|_| is_row));
        let separator = separator.filter(|_| !matches!(kind, File | Process | Url));
        let mut all = Vec::new();
        for value in self.values(path) {
            match is_row.then(|| elements(value)).flatten() {
                Some(elements) => all.extend(elements.into_iter().map(Cow::Owned)),
                None => {
                    all.extend(value.split(|c| Some(c) == separator).map(|it| it.trim().into()))
                }
            }
        }
        all
    }

    fn meets(&self, conditions: &[Condition]) -> bool {
        conditions.iter().all(|condition| condition.holds_of(&self.values(condition.name())))
    }
}

pub(super) fn entities(view: &View<'_>) -> Vec<Entity> {
    let rules =
        Vec::from_iter(view.mapping.entities.iter().filter(|it| it.may_apply(view.document)));
    let paths = || rules.iter().map(|rule| rule.at.as_str()).filter(|at| !at.is_empty());
    let objects = LazyCell::new(|| Objects::of(view.document, &Vec::from_iter(paths())));
    let mut found = Found::default();
    for rule in &rules {
        if rule.at.as_str().is_empty() {
            rule.read(&Scope { view, object: None }, &mut found);
            continue;
        }
        objects.start_rule();
        for id in objects.at(0, rule.at.as_str()) {
            rule.read(&Scope { view, object: Some((&objects, id)) }, &mut found);
        }
    }
    found.entities
}

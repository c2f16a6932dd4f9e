//! All the names of one thing, as far as a record or the inventory says that they are one.
//!
//! Only a qualified name leads from one tie to the next. A bare name is added at the end, if nothing
//! else may be meant by it. The result serves one answer, and no policy.

mod name;
mod questions;
mod search;
mod sorts;
mod ties;

use std::collections::{BTreeSet, HashSet};

pub(crate) use name::{Name, is_path_or_command, spellings};
pub(crate) use questions::{any_entity, events_of};
pub(crate) use search::Records;
use search::Search;
pub(crate) use ties::{Alias, Witness};

use crate::port::PortError;
use crate::record::names::Scope;
use crate::record::{Entity, RecordKind};
use crate::text::Untrusted;

/// The most names of one thing.
pub(crate) const MAX_NAMES: usize = 24;
/// The longest chain of ties that is followed.
pub(crate) const MAX_STEPS: usize = 6;
/// Up to so many alerts of a name are all read.
pub(crate) const MAX_ALERTS: usize = 200;

/// Why a thing may have more names than were joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Limit {
    /// Not all its alerts were read.
    Sampled,
    /// The chain was too long, or its events have too many aliases.
    Unfinished,
    /// Records tie more names together than a thing may have.
    Crowded,
    /// A chain of ties ends at another thing.
    Contradicted,
    Unsearched(RecordKind),
}

pub(crate) struct Thing {
    pub(crate) asked: Name,
    /// Its other names.
    pub(crate) aliases: Vec<Alias>,
    /// Names that it has, and other things too, each with the names of those.
    pub(crate) ambiguous: Vec<(Name, Vec<Name>)>,
    /// Where the asked name is such a one: the qualified names of each thing, the best first.
    pub(crate) candidates: Vec<Vec<Name>>,
    pub(crate) limits: BTreeSet<Limit>,
}

impl Thing {
    pub(crate) fn alone(asked: Name) -> Self {
        let (aliases, ambiguous, candidates, limits) = Default::default();
        Self { asked, aliases, ambiguous, candidates, limits }
    }

    pub(crate) fn named(asked: Name, records: Records<'_>) -> Result<Self, PortError> {
        let (mut thing, mut search) = (Self::alone(asked), Search::new(records));
        if thing.asked.scope != Scope::Shared {
            thing.resolve(&mut search)?;
        }
        thing.limits.append(&mut search.limits);
        Ok(thing)
    }

    /// The asked name first.
    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        std::iter::once(&self.asked).chain(self.aliases.iter().map(|alias| &alias.name))
    }

    pub(crate) fn has(&self, name: &Untrusted) -> bool {
        let key = Entity::key_of(name);
        self.names().any(|own| own.key == key)
    }

    fn resolve(&mut self, search: &mut Search<'_>) -> Result<(), PortError> {
        let asked = self.asked.clone();
        search.add(asked.kind, vec![asked.clone()])?;
        let beside = search.ties.beside(&asked);
        if search.ties.is_crowded(&asked) {
            self.limits.insert(Limit::Crowded);
            self.candidates = candidates(&asked, search);
            return Ok(());
        }
        let starts = Vec::from_iter(beside.iter().filter(|one| one.name.is_qualified()).cloned());
        self.follow(&starts, search)?;
        let start = match asked.is_qualified() {
            true => Some(Alias { name: asked.clone(), joined_by: None }),
            false => starts.into_iter().next(),
        };
        let reached = match start {
            Some(start) => self.reach(start, search),
            None => beside,
        };
        let bare = reached.iter().map(|alias| &alias.name).filter(|name| !name.is_qualified());
        search.add(asked.kind, bare.cloned().collect())?;

        let ties = &search.ties;
        // A name that several things have says nothing of which one a bare name stands for.
        let is_sure = |alias: &&Alias| !alias.name.is_qualified() || ties.is_bridge(&alias.name);
        let own = reached.iter().filter(is_sure).map(|alias| &alias.name).chain([&asked]);
        let own: HashSet<_> = own.map(Name::id).collect();
        let is_its_alone = |name: &Name| match name.is_qualified() {
            true => ties.is_bridge(name),
            false => !ties.is_crowded(name) && ties.rivals(name, &own).is_empty(),
        };
        // guard: ambiguous_names_join_none
        if !is_its_alone(&asked) {
            self.candidates = candidates(&asked, search);
            return Ok(());
        }
        for alias in reached.into_iter().filter(|alias| alias.name.id() != asked.id()) {
            // guard: ambiguous_aliases_are_not_counted
            if is_its_alone(&alias.name) {
                self.aliases.push(alias);
            } else {
                self.limits.extend(ties.is_crowded(&alias.name).then_some(Limit::Crowded));
                let rivals = ties.rivals(&alias.name, &own);
                self.ambiguous.push((alias.name, rivals));
            }
        }
        Ok(())
    }

    /// Searches the qualified names that ties lead to from these, until there is no new one.
    fn follow(&mut self, starts: &[Alias], search: &mut Search<'_>) -> Result<(), PortError> {
        for step in 1..=MAX_STEPS {
            let leads_on = |name: &Name| search.is_searched(name) && search.ties.is_bridge(name);
            let reached =
                starts.iter().flat_map(|start| search.ties.reach(start.clone(), leads_on));
            let mut seen = HashSet::new();
            let mut new = Vec::from_iter(reached.map(|alias| alias.name));
            new.retain(|name| seen.insert(name.id()));
            let is_crowded = new.len() > 2 * MAX_NAMES;
            new.retain(|name| name.is_qualified() && !search.is_searched(name));
            if new.is_empty() {
                break;
            }
            // guard: chains_are_bounded
            if step == MAX_STEPS || is_crowded {
                self.limits.insert(Limit::Unfinished);
                break;
            }
            search.add(self.asked.kind, new)?;
        }
        Ok(())
    }

    /// All that ties lead to. If that cannot be one thing, there is no telling which tie is wrong,
    /// so only what records say of `start` itself holds.
    fn reach(&mut self, start: Alias, search: &Search<'_>) -> Vec<Alias> {
        let ties = &search.ties;
        let leads_on = |name: &Name| search.is_searched(name) && ties.is_bridge(name);
        let all = ties.reach(start.clone(), leads_on);
        let limit = if all.len() > MAX_NAMES {
            Limit::Crowded
        // guard: contradicting_chains_are_cut
        } else if ties.contradict(&Vec::from_iter(all.iter().map(|alias| &alias.name))) {
            Limit::Contradicted
        } else {
            return all;
        };
        self.limits.insert(limit);
        let id = start.name.id();
        ties.reach(start, |name| name.id() == id)
    }
}

/// The things that have the name.
fn candidates(name: &Name, search: &Search<'_>) -> Vec<Vec<Name>> {
    let (ties, mut seen) = (&search.ties, HashSet::from([name.id()]));
    let mut all = Vec::new();
    for rival in ties.rivals(name, &seen) {
        let leads_on = |one: &Name| one.id() != name.id() && ties.is_bridge(one);
        let reached = ties.reach(Alias { name: rival, joined_by: None }, leads_on);
        let mut names = Vec::from_iter(reached.into_iter().map(|alias| alias.name));
        names.retain(|one| ties.is_bridge(one) && seen.insert(one.id()));
        names.sort_by_key(|one| (one.is_id(), one.key.clone()));
        all.extend((!names.is_empty()).then_some(names));
    }
    all
}

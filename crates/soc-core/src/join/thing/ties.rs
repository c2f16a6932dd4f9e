//! What records and the inventory say of which names are one thing, and what follows from it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::MAX_NAMES;
use super::name::{Name, NameId, Sole};
use crate::record::names::Scope;
use crate::record::{Asset, EntityKind, Identity, Searchable};

/// Who says so.
#[derive(Clone, Debug)]
pub(crate) enum Witness {
    Inventory,
    Record(Identity),
}

/// A name, and what joined it. Nothing joined the name that was asked for.
#[derive(Clone, Debug)]
pub(crate) struct Alias {
    pub(crate) name: Name,
    pub(crate) joined_by: Option<Witness>,
}

/// Names that one record or asset gives one thing.
struct Tie {
    names: Vec<Name>,
    by: Witness,
}

#[derive(Default)]
pub(super) struct Ties {
    all: Vec<Tie>,
    known: HashSet<BTreeSet<NameId>>,
    by_name: HashMap<NameId, Vec<usize>>,
    /// Every qualified host and user that was met, tied or not.
    met: BTreeMap<NameId, Name>,
}

/// The names of each thing in a record. A name that stands alone is a thing too.
pub(super) fn things(record: Searchable<'_>) -> Vec<Vec<Name>> {
    let (mut alone, mut numbered) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for entity in record.entities() {
        let name = Name::new(entity.kind, &entity.value);
        match entity.thing {
            _ if name.scope == Scope::Shared => {}
            Some(number) => numbered.entry(number).or_default().push(name),
            None => alone.push(vec![name]),
        }
    }
    numbered.into_values().chain(alone).collect()
}

/// An asset's addresses are not among its names: DHCP gives them to the next machine.
pub(super) fn names_of(asset: &Asset) -> Vec<Name> {
    let names = asset.names().map(|name| Name::new(EntityKind::Host, name));
    names.filter(|name| name.scope != Scope::Shared).collect()
}

impl Ties {
    pub(super) fn add(&mut self, mut names: Vec<Name>, by: &Witness) {
        let mut ids = BTreeSet::new();
        names.retain(|name| ids.insert(name.id()));
        // One past the limit shows that there are too many.
        names.iter().take(MAX_NAMES + 1).for_each(|name| self.meet(name));
        if names.len() > 1 && self.known.insert(ids) {
            for name in &names {
                self.by_name.entry(name.id()).or_default().push(self.all.len());
            }
            self.all.push(Tie { names, by: by.clone() });
        }
    }

    pub(super) fn meet(&mut self, name: &Name) {
        if name.is_qualified() && matches!(name.kind, EntityKind::Host | EntityKind::User) {
            self.met.entry(name.id()).or_insert_with(|| name.clone());
        }
    }

    fn of(&self, name: &Name) -> impl Iterator<Item = &Tie> + use<'_> {
        self.by_name.get(&name.id()).into_iter().flatten().filter_map(|at| self.all.get(*at))
    }

    /// The names that stand in a tie with it, up to one more than a thing may have.
    pub(super) fn beside(&self, name: &Name) -> Vec<Alias> {
        let mut seen = HashSet::from([name.id()]);
        let all = self.of(name).flat_map(|tie| tie.names.iter().map(move |name| (name, &tie.by)));
        let new = all.filter(|(name, _)| seen.insert(name.id())).take(MAX_NAMES);
        new.map(|(name, by)| Alias { name: name.clone(), joined_by: Some(by.clone()) }).collect()
    }

    pub(super) fn is_crowded(&self, name: &Name) -> bool {
        // guard: crowded_names_join_nothing
        self.beside(name).len() >= MAX_NAMES
    }

    /// Whether the name is qualified, and all that is tied to it can be one thing.
    pub(super) fn is_bridge(&self, name: &Name) -> bool {
        // guard: bare_names_are_no_bridge
        if name.scope != Scope::Qualified {
            return false;
        }
        let beside = self.beside(name);
        let all = beside.iter().map(|alias| &alias.name).chain([name]);
        // guard: contested_names_are_no_bridge
        !self.is_crowded(name) && !self.contradict(&Vec::from_iter(all))
    }

    /// Whether two of the names are different values of what a thing has once, such as its SID.
    pub(super) fn contradict(&self, names: &[&Name]) -> bool {
        names.iter().enumerate().any(|(at, a)| names.iter().skip(at).any(|b| self.differ(a, b)))
    }

    fn differ(&self, a: &Name, b: &Name) -> bool {
        let (Some((sort, one)), Some((other_sort, other))) = (a.sole(), b.sole()) else {
            return false;
        };
        let has = |name: &Name, other: &Name| {
            self.beside(name).iter().any(|alias| alias.name.id() == other.id())
        };
        // An account that is synchronised has an id in each directory, and one SID.
        let share_a_sid = || {
            let is_sid = |name: &Name| matches!(name.sole(), Some((Sole::Sid, _)));
            self.beside(a).iter().any(|alias| is_sid(&alias.name) && has(b, &alias.name))
        };
        sort == other_sort
            && one != other
            && !has(a, b)
            && !(sort == Sole::DirectoryId && share_a_sid())
    }

    /// `start` and the names that ties lead to from it, nearest first, and no more than one past
    /// the limit. Only names that `leads_on` admits are followed.
    pub(super) fn reach(&self, start: Alias, leads_on: impl Fn(&Name) -> bool) -> Vec<Alias> {
        let mut seen = HashSet::from([start.name.id()]);
        let (mut all, mut next) = (vec![start], 0);
        while let Some(Alias { name, .. }) = all.get(next).filter(|_| all.len() <= MAX_NAMES) {
            let beside = if leads_on(name) { self.beside(name) } else { Vec::new() };
            all.extend(beside.into_iter().filter(|alias| seen.insert(alias.name.id())));
            next += 1;
        }
        all
    }

    /// The qualified names outside the thing that may be meant by this name: those that are tied to
    /// it, and where it is met with two domains that cannot be one, those spellings.
    pub(super) fn rivals(&self, name: &Name, thing: &HashSet<NameId>) -> Vec<Name> {
        let tied = self.beside(name).into_iter().map(|alias| alias.name).filter(Name::is_qualified);
        let spelt = self.met.values().filter(|one| !name.is_qualified() && one.qualifies(name));
        let (own, others): (Vec<_>, Vec<_>) = spelt.partition(|one| thing.contains(&one.id()));
        let others = others.get(..MAX_NAMES).unwrap_or(&others);
        // guard: other_domains_are_rivals
        let clashing = others.iter().filter(|a| own.iter().chain(others).any(|b| !a.may_be(b)));
        let mut seen = thing.clone();
        let all = tied.chain(clashing.map(|name| (*name).clone()));
        all.filter(|name| seen.insert(name.id())).collect()
    }
}

//! Gathers a record's entities without repeats, and settles which of them are one thing.

use std::collections::hash_map::Entry;

use super::everyday::is_well_known_sid;
use super::scope::Scope;
use super::{Entity, EntityKind, is_path, key};

type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

#[derive(Default)]
pub(super) struct Entities {
    list: Vec<Entity>,
    places: HashMap<(EntityKind, String), usize>,
    /// For a thing that proved to be an earlier one, that one's number.
    merged: HashMap<u32, u32>,
    /// The place of each bare name that a further thing has too, with that thing.
    contested: Vec<(usize, u32)>,
}

impl Entities {
    /// A repeat adds only what the first did not say.
    pub(super) fn add(&mut self, mut entity: Entity) {
        let key = key(entity.value.raw()).into_owned();
        if key.is_empty() {
            return;
        }
        // guard: entity_well_known_sid
        if is_well_known_sid(&key) {
            entity.thing = None;
        }
        let is_listed_as = |kind| self.places.contains_key(&(kind, key.clone()));
        if entity.kind == EntityKind::Other
            && [EntityKind::Host, EntityKind::User].into_iter().any(is_listed_as)
        {
            return;
        }
        // A program is a file too, and is listed once.
        let kind = if entity.kind.has_paths() { EntityKind::File } else { entity.kind };
        let place = match self.places.entry((kind, key)) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                entry.insert(self.list.len());
                return self.list.push(entity);
            }
        };
        let Some(first) = self.list.get_mut(place) else { return };
        // Two things that have more in common than a bare name are one.
        let is_unique = || {
            let key = entity.key();
            is_path(kind, key.raw()) || Scope::of(kind, key.raw()) == Scope::Qualified
        };
        match (first.thing, entity.thing) {
            (None, thing) => first.thing = thing,
            // guard: entity_bare_name_ties_nothing
            (Some(one), Some(other)) if one == other || is_unique() => self.merge(one, other),
            (Some(_), Some(other)) => self.contested.push((place, other)),
            (Some(_), None) => {}
        }
    }

    fn merge(&mut self, one: u32, other: u32) {
        let (one, other) = (self.earliest(one), self.earliest(other));
        if one != other {
            self.merged.insert(one.max(other), one.min(other));
        }
    }

    /// Shortens the way as it goes, so that long chains cost little.
    fn earliest(&mut self, mut thing: u32) -> u32 {
        while let Some(&earlier) = self.merged.get(&thing) {
            let next = self.merged.get(&earlier).copied().unwrap_or(earlier);
            self.merged.insert(thing, next);
            thing = next;
        }
        thing
    }

    /// A name that two things share, as two `admin`s do, stands for neither.
    pub(super) fn finish(mut self) -> Vec<Entity> {
        let mut list = std::mem::take(&mut self.list);
        for entity in &mut list {
            entity.thing = entity.thing.map(|thing| self.earliest(thing));
        }
        for (place, other) in std::mem::take(&mut self.contested) {
            let other = self.earliest(other);
            list.get_mut(place).map(|entity| entity.thing.take_if(|thing| *thing != other));
        }
        list
    }
}

//! Finds the documents that have an entity. For all the entities of a question at once, the cluster
//! lists the values that may give one, the reader judges those, and the cluster is asked whether
//! their paths count. What is left of most entities is a few terms, which the call then keeps.

mod check;
mod values;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use soc_core::port::{Condition, Question};
use soc_core::record::{Common, Key};
use soc_core::text::Untrusted;

use self::check::Lead;
use super::IndexGroup;
use super::cases::Cases;
use super::lookup::Lookup;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::plan::Place;
use crate::opensearch::query::Query;

/// How many entities are looked up together. Their patterns must fit into a query.
const BATCH: usize = 100;
const NARROWING_CLAUSES: usize = 200;
/// No call lasts longer.
const KEPT_FOR: Duration = Duration::from_secs(30);

/// The documents of the entities that recent calls have asked for. No call sees another's.
#[derive(Default)]
pub(in crate::opensearch) struct KnownEntities(Mutex<HashMap<Key, (Instant, Bounds)>>);

impl KnownEntities {
    fn get(&self, name: Key) -> Option<Bounds> {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(&name).map(|(_, bounds)| bounds.clone())
    }

    fn keep(&self, found: impl IntoIterator<Item = (Key, Bounds)>) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|_, (since, _)| since.elapsed() < KEPT_FOR);
        known.extend(found.into_iter().map(|(name, bounds)| (name, (Instant::now(), bounds))));
    }
}

/// The documents of some entities, by their keys.
#[derive(Default)]
pub(super) struct Entities(HashMap<Untrusted, Bounds>);

impl Entities {
    /// The documents that have any of these, in at most `room` clauses.
    pub(super) fn any_of(&self, keys: &[Untrusted], room: usize) -> Bounds {
        let unknown = || Bounds::unknown(Query::All, Doubt::Unindexed);
        let each = keys.iter().map(|key| self.0.get(key).cloned().unwrap_or_else(unknown));
        let bounds = Bounds::any(each).map(Query::merged);
        if bounds.clauses() <= room {
            return bounds;
        }
        let simple = bounds.maybe.widened().merged();
        let maybe = if simple.clauses() <= room { simple } else { Query::All };
        let likely = Query::all_if(maybe != Query::All) & maybe.clone();
        Bounds::unknown(maybe, Doubt::TooManyClauses).guessing(likely)
    }
}

fn add_keys<'q>(question: &'q Question, keys: &mut Vec<&'q Untrusted>) {
    match question {
        Question::All(parts) | Question::Any(parts) => {
            parts.iter().for_each(|part| add_keys(part, keys));
        }
        Question::Not(part) => add_keys(part, keys),
        Question::Condition(Condition::Entity(key)) => keys.push(key),
        Question::Condition(_) => {}
    }
}

impl IndexGroup<'_> {
    /// Looks up the entities that the question names.
    pub(super) fn entities(&self, question: &Question) -> Result<Entities, Failure> {
        let mut keys = Vec::new();
        add_keys(question, &mut keys);
        keys.sort_unstable();
        keys.dedup();
        let (since, until) = question.window();
        // What was found in one window holds for each window inside it.
        let windows = [(since, until), (since, None), (None, until), (None, None)];
        let name = |key: &Untrusted, window| {
            let (cx, plan) = (self.cx, self.plan);
            let call = (cx.call_id(), cx.now(), plan.layout.indexes.first(), plan.is_cheap_only);
            // guard: cluster_entities_of_one_call
            Key::of([&format!("{call:?}"), &format!("{window:?}"), key.raw()])
        };
        let (mut found, mut new) = (Entities::default(), Vec::new());
        for key in keys {
            match windows.iter().find_map(|window| self.known.get(name(key, *window))) {
                Some(bounds) => _ = found.0.insert(key.clone(), bounds),
                None => new.push(key),
            }
        }
        if new.is_empty() {
            return Ok(found);
        }
        let window = self.plan.compile(&Condition::Time { since, until }.into()).0.maybe;
        let lookup = Lookup::new(*self, window);
        for keys in new.chunks(BATCH) {
            let each = Vec::from_iter(keys.iter().zip(lookup.documents_of(keys)?));
            self.known.keep(each.iter().map(|(key, it)| (name(key, (since, until)), it.clone())));
            found.0.extend(each.into_iter().map(|(key, bounds)| ((*key).clone(), bounds)));
        }
        Ok(found)
    }
}

impl<'p> Lookup<'p> {
    fn documents_of(&self, keys: &[&Untrusted]) -> Result<Vec<Bounds>, Failure> {
        let plan = self.group.plan;
        let (mut places, mut cases) = (plan.places_of_alerts(), HashMap::new());
        for &name in Common::ALL {
            if keys.iter().any(|key| plan.may_name(name, key)) {
                let own = self.cases(name)?;
                places.extend(plan.places_under(name, &own.rules));
                cases.insert(name, own);
            }
        }
        places.retain(|place| place.counts.maybe != Query::Nothing);

        let ways = keys.iter().map(|key| {
            let own = places.iter().enumerate().flat_map(|(at, place)| {
                plan.ways(place, key).into_iter().map(move |way| (at, way))
            });
            Vec::from_iter(own.filter(|(_, way)| way.iter().all(|clues| !clues.is_empty())))
        });
        let ways = Vec::from_iter(ways);
        let clues = ways.iter().flatten().flat_map(|(_, way)| way).flatten();
        let values = self.values_for(clues)?;

        let holding = |(at, way): &(usize, Vec<Vec<_>>)| {
            let any = |clues: &Vec<_>| Bounds::any(clues.iter().map(|it| values.of(&plan, it)));
            let holding = Bounds::every(way.iter().map(any));
            Some((*at, places.get(*at)?, holding)).filter(|it| it.2.maybe != Query::Nothing)
        };
        let held =
            Vec::from_iter(ways.iter().map(|it| Vec::from_iter(it.iter().filter_map(holding))));

        // Whether a place counts matters only in the documents that have the right values there.
        let ranked = held.iter().flatten().filter(|(_, place, _)| place.has_earlier());
        let ranked = Query::any(ranked.map(|(.., holding)| holding.maybe.clone())).merged();
        let narrowing = if ranked.clauses() <= NARROWING_CLAUSES { ranked } else { Query::All };
        let lookup = Lookup::new(self.group, self.among.clone() & narrowing);
        let (mut counts, mut leads) = (HashMap::new(), Vec::new());
        for held in held {
            let mut own = Vec::new();
            for (at, place, holding) in held {
                let counts: &Bounds = match counts.entry(at) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(lookup.counts(place, &cases)?),
                };
                own.push(Lead { holding, counts: counts.clone() });
            }
            leads.push(own);
        }
        self.checked(leads)
    }

    /// The documents in which the reader takes what stands at this place.
    fn counts(
        &self,
        place: &Place<'p>,
        cases: &HashMap<Common, Cases<'p>>,
    ) -> Result<Bounds, Failure> {
        let mut counts = place.counts.clone();
        if let Some(rank) = &place.rank {
            let applying =
                cases.get(&rank.name).map(|it| it.applying(|at| rank.rules.contains(&at)));
            counts = applying.into_iter().fold(counts, |all, one| all & one);
            for earlier in self.group.plan.origin(rank.name, &rank.earlier, false).first_of {
                counts = counts & !self.gives_values(&earlier)?;
            }
        }
        Ok(counts)
    }
}

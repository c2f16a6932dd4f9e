//! Finds the documents that have an entity. For all the entities of a question at once, the cluster
//! lists the values that may give one, the reader judges those, and the cluster is asked whether
//! their paths count. What is left of most entities is a few terms, which the call then keeps.

mod lead;
mod listing;
mod values;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use soc_core::port::{Condition, GapKind, Order, Question};
use soc_core::record::Common;
use soc_core::text::Untrusted;

use self::lead::Lead;
use super::IndexGroup;
use super::cases::Cases;
use super::check::{Check, Checked};
use super::lookup::Lookup;
use super::select::MAX_JUDGED;
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::failure::Failure;
use crate::opensearch::plan::Place;
use crate::opensearch::query::Query;

/// How many entities are looked up together. Their patterns must fit into a query.
const BATCH: usize = 100;
const NARROWING_CLAUSES: usize = 200;
/// Any check may have so many.
const CLAUSES_OF_A_TOTAL: usize = 90;

/// The documents of some entities, by their keys.
#[derive(Default)]
pub(super) struct Entities(HashMap<Untrusted, Bounds>);

impl Entities {
    fn is_too_costly(&self, key: &Untrusted) -> bool {
        self.0.get(key).is_some_and(|it| it.doubts.contains(&Doubt::TooManyShards))
    }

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
        let (mut found, mut new) = (Entities::default(), Vec::new());
        self.with_found(|known| {
            for key in keys {
                match known.entities.get(key) {
                    Some(((from, to), bounds))
                        if *from <= since && (to.is_none() || until.is_some() && until <= *to) =>
                    {
                        found.0.insert(key.clone(), bounds.clone());
                    }
                    _ => new.push(key),
                }
            }
        });
        if new.is_empty() {
            return Ok(found);
        }
        let window = self.plan.compile(&Condition::Time { since, until }.into()).0.maybe;
        let lookup = Lookup::new(*self, window);
        for keys in new.chunks(BATCH) {
            for (key, bounds) in keys.iter().copied().zip(lookup.of_entities(keys)?) {
                let own = ((since, until), bounds.clone());
                self.with_found(|known| known.entities.insert(key.clone(), own));
                found.0.insert(key.clone(), bounds);
            }
        }
        Ok(found)
    }

    /// For each key, how many of the matching records have that entity.
    pub(in crate::opensearch) fn entity_totals(
        &self,
        question: &Question,
        keys: &[Untrusted],
    ) -> Result<Vec<u64>, Failure> {
        let having = |key: &Untrusted| Question::from(Condition::Entity(key.clone()));
        let selection = self.select(question, Query::All.into(), 0)?;
        let entities =
            self.entities(&question.clone().and(Question::Any(keys.iter().map(having).collect())))?;
        let checks = keys.iter().flat_map(|key| {
            let bounds = entities.any_of(std::slice::from_ref(key), CLAUSES_OF_A_TOTAL);
            let is_open = Query::all_if(bounds.sure != bounds.maybe);
            let doubtful =
                Check { only: is_open & !bounds.sure.clone(), ..Check::of(bounds.maybe) };
            [Check::of(bounds.sure), doubtful]
        });
        let found = Lookup::new(*self, selection.query).check(&Vec::from_iter(checks))?;
        let total = |(key, [sure, doubtful]): (&Untrusted, &[Checked; 2])| {
            let own = having(key);
            // A search for each of many would not end in time, and could only guess as well.
            if doubtful.documents > MAX_JUDGED && entities.is_too_costly(key) {
                let detail = format!(
                    "Some totals may be too low: {}. Narrow the time.",
                    Doubt::TooManyShards.words()
                );
                self.gap(GapKind::Inexact, detail);
            } else if doubtful.documents > 0 {
                return Ok(self.search(&question.clone().and(own), (Order::Newest, None), 0)?.0);
            }
            Ok(sure.documents
                + selection.judged.iter().filter(|hit| hit.passes(&own)).count() as u64)
        };
        keys.iter().zip(found.as_chunks().0).map(total).collect()
    }
}

impl<'p> Lookup<'p> {
    fn of_entities(&self, keys: &[&Untrusted]) -> Result<Vec<Bounds>, Failure> {
        let plan = self.group.plan;
        let (mut places, mut cases) = (plan.places_of_alerts(), HashMap::new());
        for &name in Common::ALL {
            if keys.iter().any(|key| plan.may_name(name, key)) {
                let own = self.cases(name)?;
                places.extend(plan.places_under(name, &own.rules));
                cases.insert(name, own);
            }
        }
        self.in_places(places, &cases, keys)
    }

    /// The documents with one of these values under a common name. It finds those that are put
    /// together from several texts, as `DOMAIN\name` is, which no test on one field can.
    pub(super) fn with_joined(
        &self,
        name: Common,
        values: &[Untrusted],
    ) -> Result<Bounds, Failure> {
        let (cases, values) =
            (self.cases(name)?, Vec::from_iter(values.iter().map(Untrusted::folded)));
        let places = self.group.plan.places_under(name, &cases.rules).into_iter();
        let places = places.map(Place::of_whole_values).collect();
        let each = self.in_places(places, &[(name, cases)].into(), &Vec::from_iter(&values))?;
        Ok(Bounds::any(each).map(Query::merged))
    }

    /// For each key, the documents in which one of the places gives it.
    fn in_places(
        &self,
        mut places: Vec<Place<'p>>,
        cases: &HashMap<Common, Cases<'p>>,
        keys: &[&Untrusted],
    ) -> Result<Vec<Bounds>, Failure> {
        let plan = self.group.plan;
        places.retain(|place| place.counts.maybe != Query::Nothing);
        Place::share_keys(&mut places);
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
        let narrowing =
            if ranked.clauses() <= plan.room(NARROWING_CLAUSES) { ranked } else { Query::All };
        let lookup = Lookup::new(self.group, self.among.clone() & narrowing);
        let (mut counts, mut leads) = (HashMap::new(), Vec::new());
        for held in held {
            let mut own = Vec::new();
            for (at, place, holding) in held {
                let counts: &Bounds = match counts.entry(at) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(lookup.counts(place, cases)?),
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

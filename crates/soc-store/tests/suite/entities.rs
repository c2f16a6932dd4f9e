//! Entities, one by one and in the trees that `find_related` asks.

use soc_core::port::{Condition, Paging, Question, Store};
use soc_core::record::{Collection, Entity, Searchable};
use soc_core::text::Untrusted;

use super::{Suite, cx};

impl Suite<'_> {
    /// The keys of all entities of the records, and of their other values, which mostly are none.
    pub(crate) fn keys(&self, of: Collection) -> Vec<Untrusted> {
        let mut keys = Vec::new();
        for hit in &self.matching(of, &Question::default()) {
            let record = Searchable::from(hit);
            keys.extend(record.entities().iter().map(Entity::key));
            record.for_each_original(|_, value| keys.push(Entity::key_of(&value.into())));
        }
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Gives how many of the keys some record has.
    pub(crate) fn check_entities(&self, of: Collection, keys: &[Untrusted]) -> usize {
        let (call, all) = (cx(), Question::default());
        let totals = |store: &dyn Store| store.entity_totals(&call, of, &all, keys);
        let (found, expected) = (totals(self.store), totals(self.model).unwrap());
        assert_eq!(call.gaps(), [], "needless gaps for {keys:?}");
        let compared = keys.iter().zip(found.unwrap()).zip(&expected);
        let wrong = Vec::from_iter(compared.filter(|((_, found), expected)| found != *expected));
        let wrong = wrong.iter().map(|((key, found), expected)| (key.raw(), found, expected));
        assert_eq!(Vec::from_iter(wrong), [], "key, total and expected total in {of:?}");

        let held = keys.iter().zip(&expected).filter(|(_, total)| **total > 0);
        let held = Vec::from_iter(held.map(|(key, _)| Condition::Entity(key.clone()).into()));
        let step = held.len() / 3 + 1;
        for (at, one) in held.iter().enumerate().step_by(step) {
            let earlier = Question::Any(held[at.saturating_sub(40)..at].to_vec());
            for question in [Question::clone(one).and(!earlier.clone()), earlier] {
                let total = |store: &dyn Store| {
                    store.list(&call, of, &question, Paging::newest(1)).unwrap().total
                };
                assert_eq!(
                    (total(self.store), call.gaps()),
                    (total(self.model), vec![]),
                    "{question:?}"
                );
            }
        }
        held.len()
    }
}

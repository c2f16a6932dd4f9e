//! Entities, one by one and in the trees that `find_related` asks.

use std::collections::HashSet;

use soc_core::port::{Condition, Paging, Question};
use soc_core::record::{Collection, Entity, Hit, Searchable};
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
        let having = |key: &Untrusted| Condition::Entity(key.clone());
        // The model would work out an alert's entities once for each key of each question.
        let keys_of = |hit: &Hit| -> HashSet<Untrusted> {
            match hit {
                Hit::Alert(_) => Searchable::from(hit).entities().iter().map(Entity::key).collect(),
                Hit::Event(_) => {
                    keys.iter().filter(|it| having(it).matches(hit)).cloned().collect()
                }
            }
        };
        let records = Vec::from_iter(self.matching(of, &all).iter().map(keys_of));
        let expected = |question: &Question| {
            let matches = |own: &&HashSet<_>| {
                question.holds_if(&|it| matches!(it, Condition::Entity(key) if own.contains(key)))
            };
            records.iter().filter(matches).count() as u64
        };

        let found = self.store.entity_totals(&call, of, &all, keys);
        assert_eq!(call.gaps(), [], "needless gaps for {keys:?}");
        let totals = keys.iter().zip(found.unwrap());
        let totals = totals.map(|(key, found)| (key, found, expected(&having(key).into())));
        let (right, wrong): (Vec<_>, Vec<_>) = totals.partition(|it| it.1 == it.2);
        let wrong = wrong.iter().map(|(key, found, expected)| (key.raw(), found, expected));
        assert_eq!(Vec::from_iter(wrong), [], "key, total and expected total in {of:?}");

        let held = right.iter().filter(|it| it.1 > 0);
        let held = Vec::from_iter(held.map(|it| Question::from(having(it.0))));
        if let Some((one, others)) = held.split_first() {
            let others = Question::Any(others.iter().take(40).cloned().collect());
            for question in [one.clone().and(!others.clone()), others] {
                let total = self.store.list(&call, of, &question, Paging::newest(1)).unwrap().total;
                assert_eq!((total, call.gaps()), (expected(&question), vec![]), "{question:?}");
            }
        }
        held.len()
    }
}

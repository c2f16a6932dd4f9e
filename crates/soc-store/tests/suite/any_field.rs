//! Lists, counts, fields and examples by any field, of alerts or of events.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use fastrand::Rng;
use soc_core::port::{
    Alike, Condition, Context, Count, Counts, Order, Paging, PortError, Question, Span, Store,
};
use soc_core::record::{Alert, Collection, Common, FieldName, Hit, Searchable, Value};
use soc_core::text::Untrusted;

use super::questions::Questions;
use super::{Suite, cx};

/// Every matching record, fetched in pages. Each page must give the same total.
pub(crate) fn listed(
    store: &dyn Store,
    call: &Context,
    of: Collection,
    question: &Question,
    order: Order,
    limit: usize,
) -> Vec<Hit> {
    let (mut hits, mut after, mut totals) = (Vec::new(), None::<String>, HashSet::new());
    loop {
        let page = store.list(call, of, question, Paging { order, after: after.as_deref(), limit });
        assert!(page.is_ok(), "{page:?} for {question:?}: {:?}", call.gaps());
        let page = page.unwrap();
        totals.insert(page.total);
        let is_last = page.hits.len() < limit;
        after = page.hits.last().map(|(_, position)| position.clone());
        hits.extend(page.hits.into_iter().map(|(hit, _)| hit));
        assert!(hits.len() as u64 <= page.total, "paging repeats records: {question:?}");
        if is_last {
            assert_eq!(totals, [hits.len() as u64].into(), "totals of {question:?}");
            return hits;
        }
    }
}

impl Suite<'_> {
    pub(crate) fn matching(&self, of: Collection, question: &Question) -> Vec<Hit> {
        listed(self.model, &cx(), of, question, Order::Newest, 1 << 20)
    }

    /// Asks so many random questions, and gives how many of them some records meet and some do not.
    pub(crate) fn check_any_field(&self, of: Collection, seed: u64, rounds: usize) -> usize {
        let (all, records) = (Question::default(), &self.matching(of, &Question::default()));
        assert!(!records.is_empty(), "the model holds no {of:?}");
        let mut random = Questions { rng: Rng::with_seed(seed), records, same_ids: self.same_ids };
        let mut telling = 0;
        for round in 0..rounds {
            let question = &if round == 0 { all.clone() } else { random.question(2) };
            let order = if random.rng.bool() { Order::Newest } else { Order::Oldest };
            let found = self.check_list(of, question, order);
            telling += usize::from((1..records.len()).contains(&found));
            self.check_count(of, if found == 0 { &all } else { question }, &random.count());
            if round % 5 == 0 {
                let names = [(); 4].map(|()| random.pick(Common::ALL));
                let interval = random.rng.bool().then_some(Duration::from_secs(3_600));
                self.check_combinations(of, question, Alike { names: &names, interval });
                self.check_fields(of, question, &[(); 3].map(|()| random.field()));
            }
        }
        let indicators = [(); 4].map(|()| random.indicator());
        let sightings = |store: &dyn Store| match of {
            Collection::Alerts => store.sightings(&cx(), &indicators),
            Collection::Events => store.event_sightings(&cx(), &indicators),
        };
        assert_eq!(sightings(self.store), sightings(self.model), "sightings of {indicators:?}");

        self.check_mentions(of, &mut random);
        let mut keys = self.keys(of);
        random.rng.shuffle(&mut keys);
        keys.truncate(12);
        self.check_entities(of, &keys);

        for (hit, _) in self.store.list(&cx(), of, &all, Paging::newest(2)).unwrap().hits {
            let by_id = Condition::Id(vec![Searchable::from(&hit).identity().id().clone()]).into();
            assert!(listed(self.store, &cx(), of, &by_id, Order::Newest, 100).contains(&hit));
        }
        let paging = Paging { order: Order::Oldest, after: Some("made up"), limit: 1 };
        assert_eq!(self.store.list(&cx(), of, &all, paging), Err(PortError::BadPosition));
        telling
    }

    /// Gives how many records match.
    pub(crate) fn check_list(&self, of: Collection, question: &Question, order: Order) -> usize {
        let (call, expected) = (cx(), listed(self.model, &cx(), of, question, order, 1 << 20));
        let found = listed(self.store, &call, of, question, order, expected.len() / 2 + 1);
        let times =
            |hits: &[Hit]| Vec::from_iter(hits.iter().map(|it| Searchable::from(it).timestamp()));
        let context = format!("{order:?} {of:?} for {question:?}");
        assert_eq!(call.gaps(), [], "needless gaps in the {context}");
        assert_eq!(times(&found), times(&expected), "times of the {context}");
        let (found, expected) = (self.without_ids(found), self.without_ids(expected));
        for (found, expected) in found.iter().zip(&expected) {
            assert_eq!(found, expected, "{context}");
        }
        expected.len()
    }

    fn without_ids(&self, mut hits: Vec<Hit>) -> Vec<Hit> {
        if !self.same_ids {
            for hit in &mut hits {
                match hit {
                    Hit::Alert(alert) => alert.identity = Alert::new("any").identity,
                    Hit::Event(event) => event.identity = Alert::new("any").identity,
                }
            }
            hits.sort_by_cached_key(|hit| format!("{hit:?}"));
        }
        hits
    }

    pub(crate) fn check_count(&self, of: Collection, question: &Question, count: &Count) {
        let call = cx();
        let counts = |store: &dyn Store| store.count(&call, of, question, count).map(comparable);
        let (found, context) =
            (counts(self.store), format!("{count:?} of {of:?} for {question:?}"));
        assert_eq!(call.gaps(), [], "needless gaps in {context}");
        assert_eq!(found, counts(self.model), "{context}");
    }

    pub(crate) fn check_combinations(&self, of: Collection, question: &Question, alike: Alike<'_>) {
        let merged = |store: &dyn Store| {
            let mut all = BTreeMap::<_, Span>::new();
            for one in store.combinations(&cx(), of, question, alike).unwrap() {
                if all.len() < 2 {
                    let id = one.example_id.unwrap_or_else(|| one.example.to_id().into());
                    let hits =
                        listed(store, &cx(), of, &Condition::Id(vec![id]).into(), Order::Newest, 9);
                    assert_eq!(Searchable::from(&hits[0]).timestamp(), one.span.first);
                }
                let bucket =
                    one.span.last.zip(alike.interval).map(|(time, width)| time.floor(width));
                let span = all.entry((one.values, bucket)).or_default();
                *span = span.plus(one.span);
            }
            all
        };
        assert_eq!(merged(self.store), merged(self.model), "{alike:?} of {of:?} for {question:?}");
    }

    pub(crate) fn check_fields(&self, of: Collection, question: &Question, asked: &[FieldName]) {
        let call = cx();
        let fields = |store: &dyn Store| store.fields(&call, of, question).unwrap();
        let (found, expected) = (fields(self.store), fields(self.model));
        for name in found.keys().chain(expected.keys()) {
            assert_eq!(found.get(name), expected.get(name), "{name:?} of {of:?} for {question:?}");
        }
        let examples = self.store.examples(&call, of, question, asked, 3).unwrap();
        assert_eq!((examples.len(), call.gaps()), (asked.len(), vec![]), "{question:?}");
        let records = self.matching(of, question);
        for (field, examples) in asked.iter().zip(examples) {
            let held = records.iter().flat_map(|hit| Searchable::from(hit).values(field));
            let held: HashSet<_> = held.map(|text| spelling(&text)).collect();
            let different: HashSet<_> = examples.iter().map(|it| Value::of(it.raw())).collect();
            assert!(
                examples.len() <= 3
                    && examples.len() == different.len()
                    && examples.is_empty() == held.is_empty()
                    && examples.iter().all(|text| held.contains(&spelling(text))),
                "{examples:?} as examples of {field:?} in {of:?} for {question:?}"
            );
        }
    }
}

/// A store may spell a number, a time or an address in any way.
fn spelling(text: &Untrusted) -> Untrusted {
    Value::typed(text.raw()).map_or_else(|| text.clone(), |value| format!("{value:?}").into())
}

pub(crate) fn comparable(mut counts: Counts) -> Counts {
    // No store tells another how it spells the keys of groups outside the window.
    let is_any_case = counts.outside > 0;
    for key in counts.groups.iter_mut().flat_map(|group| &mut group.keys) {
        *key = if is_any_case { spelling(key).folded() } else { spelling(key) };
    }
    counts
}

//! Every sort of question, made from the records that the index was built of.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use soc_core::MemoryStore;
use soc_core::port::{
    Alike, Caller, Condition, Context, Control, Dimension, Grouping, IdSet, Order, Paging,
    PortError, Question, Ranking, Store, Watchlist,
};
use soc_core::record::{Classification, Collection, Common, Hit, Indicator, Searchable, Severity};

use crate::questions::Questions;

const DIMENSIONS: [Dimension; 12] = {
    use Dimension::*;
    [Severity, Title, Host, User, SrcIp, DestIp, Technique, Status, Source, Incident, Hour, Day]
};

/// The alerts or events of the index, and what its intel lists.
pub(super) struct Model {
    collections: Vec<(Collection, Vec<Hit>)>,
    indicators: Vec<Indicator>,
}

/// A store removes a segment that it finds damaged, and would then wait for a new one.
struct WhileWhole(Vec<PathBuf>);

impl Control for WhileWhole {
    fn should_stop(&self) -> bool {
        !self.0.iter().all(|path| path.exists())
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }
}

fn context() -> Context {
    Context::new(Caller::local("fuzz"), "fuzz", SystemTime::now().into())
}

/// Whether there is an answer.
fn has<T>(answer: Result<T, PortError>) -> bool {
    answer.is_ok()
}

impl Model {
    pub(super) fn of(store: &MemoryStore) -> Self {
        let all = |of| {
            let page = store.list(&context(), of, &Question::default(), Paging::newest(1000));
            (of, Vec::from_iter(page.unwrap().hits.into_iter().map(|(hit, _)| hit)))
        };
        let mut collections = Vec::from([Collection::Alerts, Collection::Events].map(all));
        collections.retain(|(_, hits)| !hits.is_empty());
        let mut indicators = Vec::new();
        for text in crate::seeds::values_of("indicator|ioc|ioc_value|url") {
            indicators.push(Indicator::parse(&String::from_utf8_lossy(&text)));
        }
        Self { collections, indicators }
    }

    /// Says whether every question was answered. One refusal does not spare it the others.
    pub(super) fn ask(&self, store: &dyn Store, seed: u16, files: Vec<PathBuf>) -> bool {
        let cx = &context().with_control(WhileWhole(files));
        let mut is_answered = has(store.sources(cx))
            & has(store.intel(cx, &self.indicators, 2))
            & has(store.watchlist(cx))
            & has(store.incidents(cx))
            & has(store.assets(cx));
        for (of, records) in &self.collections {
            let rng = Rng::with_seed(seed.into());
            let random = &mut Questions { rng, records, same_ids: true };
            for question in [Question::default(), random.question(0), random.question(2)] {
                is_answered &= by_any_field(store, cx, *of, &question, random);
                if *of == Collection::Alerts {
                    is_answered &= of_alerts(store, cx, &question, random);
                }
            }
        }
        is_answered
    }
}

fn by_any_field(
    store: &dyn Store,
    cx: &Context,
    of: Collection,
    question: &Question,
    random: &mut Questions<'_>,
) -> bool {
    let (order, limit) = (random.pick(&[Order::Newest, Order::Oldest]), random.pick(&[1, 3, 40]));
    let page = store.list(cx, of, question, Paging { order, after: None, limit });
    let after = page.as_ref().ok().and_then(|page| Some(page.hits.last()?.1.clone()));
    let names = [(); 3].map(|()| random.pick(Common::ALL));
    let interval = random.rng.bool().then_some(Duration::from_hours(1));
    let indicators = [(); 2].map(|()| random.indicator());
    has(page)
        & has(store.list(cx, of, question, Paging { order, after: after.as_deref(), limit: 1 }))
        & has(store.count(cx, of, question, &random.count()))
        & has(store.combinations(cx, of, question, Alike { names: &names, interval }))
        & has(store.fields(cx, of, question))
        & has(store.examples(cx, of, question, &[random.field()], 3))
        & has(store.mentions(cx, of, question, &Watchlist::everything()))
        & has(store.sightings(cx, &indicators))
        & has(store.event_sightings(cx, &indicators))
}

fn of_alerts(
    store: &dyn Store,
    cx: &Context,
    question: &Question,
    random: &mut Questions<'_>,
) -> bool {
    let identity = Searchable::from(random.rng.choice(random.records).unwrap()).identity();
    let others = question.clone().and(!Question::from(Condition::Among(IdSet::of([identity]))));
    let ranking = Ranking {
        first: 3,
        list: &Watchlist::everything(),
        intel: &|asked| Ok(vec![Some(Classification::Suspicious); asked.len()]),
        criticality: &|_| Severity::Low,
    };
    has(store.search_where(cx, &others, None, 2))
        & has(store.alerts_by_id(cx, &[identity.id().clone()], 2))
        & has(store.aggregate_where(cx, question, &Grouping::by(&DIMENSIONS, 5)))
        & has(store.triage_first(cx, question, &ranking))
        & has(store.triage_where(cx, question, 3))
        & has(store.triage_watching(cx, question, 3, &Watchlist::everything()))
}

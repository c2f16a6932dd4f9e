//! What every store must answer, as assertions against the in-memory model.
//!
//! Any test binary of this crate can use it: `#[path = "../suite/mod.rs"] mod suite;`.

pub(crate) mod any_field;
pub(crate) mod awkward;
mod entities;
mod mentions;
pub(crate) mod questions;

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use soc_core::MemoryStore;
use soc_core::port::{
    AlertFilter, Caller, Condition, Context, Control, Dimension, Grouping, IdSet, PortError,
    Position, Question, Store,
};
use soc_core::record::{Alert, Indicator, Key, Severity, Status, Technique};
use soc_core::text::{Untrusted, fold};

const DIMENSIONS: [Dimension; 12] = [
    Dimension::Severity,
    Dimension::Title,
    Dimension::Host,
    Dimension::User,
    Dimension::SrcIp,
    Dimension::DestIp,
    Dimension::Technique,
    Dimension::Status,
    Dimension::Source,
    Dimension::Incident,
    Dimension::Hour,
    Dimension::Day,
];

/// How many random trees are asked around each sampled alert.
const TREES: usize = 12;

pub(crate) fn cx() -> Context {
    Context::new(Caller::local("test"), "test", SystemTime::now().into())
}

pub(crate) fn filter(set: impl FnOnce(&mut AlertFilter)) -> AlertFilter {
    let mut filter = AlertFilter::default();
    set(&mut filter);
    filter
}

pub(crate) fn needle(text: &str) -> AlertFilter {
    filter(|it| it.needles = vec![fold(text).as_ref().into()])
}

/// Every matching alert, fetched in pages. Each page must give the same total.
pub(crate) fn paged(store: &dyn Store, question: impl Into<Question>, size: usize) -> Vec<Alert> {
    let question = &question.into();
    let (mut alerts, mut after, mut totals) = (Vec::new(), None::<String>, BTreeSet::new());
    loop {
        let page = store.search_where(&cx(), question, after.as_deref(), size).unwrap();
        totals.insert(page.total);
        let is_last = page.alerts.len() < size;
        after = page.alerts.last().map(|(_, position)| position.clone());
        alerts.extend(page.alerts.into_iter().map(|(alert, _)| alert));
        assert!(alerts.len() as u64 <= page.total, "paging repeats alerts: {question:?}");
        if is_last {
            assert_eq!(totals, [alerts.len() as u64].into(), "totals of {question:?}");
            return alerts;
        }
    }
}

/// A store beside a model that holds the same records.
pub(crate) struct Suite<'s> {
    pub(crate) store: &'s dyn Store,
    pub(crate) model: &'s MemoryStore,
    /// False for a store that gives alerts ids of its own. Ids, and the order of alerts with the
    /// same time, are then left out of the comparison.
    pub(crate) same_ids: bool,
}

impl Suite<'_> {
    /// Asks all kinds of question about `samples` of the model's alerts.
    pub(crate) fn check_alerts(&self, samples: usize) {
        self.check_filter(&AlertFilter::default());
        self.check_filter(&needle("in no alert at all"));
        self.check_question(&Question::undated());
        let alerts = paged(self.model, &AlertFilter::default(), 1 << 20);
        let spread = alerts.iter().step_by(alerts.len().div_ceil(samples).max(1));
        let lasting = alerts.iter().filter(|it| it.span().is_some_and(|(from, to)| from < to));
        for alert in spread.chain(lasting.take(2)) {
            let filters = self.filters_around(alert);
            for filter in &filters {
                self.check_filter(filter);
            }
            self.check_trees(&filters);
            let mentions = alert.mentions().into_iter().map(|key| Indicator::parse(&key));
            let asked: Vec<_> = mentions.chain(alert.indicators()).collect();
            let sightings = |store: &dyn Store| store.sightings(&cx(), &asked);
            assert_eq!(sightings(self.store), sightings(self.model), "sightings of {asked:?}");
        }
        self.check_ids(samples);
        self.check_sets();
        self.check_refusals();
    }

    /// Random trees over the conditions of these filters. The seed is fixed.
    fn check_trees(&self, filters: &[AlertFilter]) {
        let leaves = select(Vec::from_iter(filters.iter().map(Question::from)));
        let branch = |part: BoxedStrategy<Question>| {
            prop_oneof![
                vec(part.clone(), 2..4).prop_map(Question::All),
                vec(part.clone(), 2..4).prop_map(Question::Any),
                part.prop_map(|part| !part),
            ]
        };
        let trees = branch(leaves.prop_recursive(2, 6, 2, branch).boxed());
        let mut runner = TestRunner::deterministic();
        for _ in 0..TREES {
            self.check_question(&trees.new_tree(&mut runner).unwrap().current());
        }
    }

    pub(crate) fn check_filter(&self, filter: &AlertFilter) {
        self.check_question(&filter.into());
    }

    /// Searching and paging.
    pub(crate) fn check_search(&self, question: &Question) {
        let expected = paged(self.model, question.clone(), 1 << 20);
        let found = paged(self.store, question.clone(), expected.len() / 3 + 1);
        assert_eq!(self.comparable(found), self.comparable(expected), "search for {question:?}");
    }

    /// Searching, paging, counting and triage.
    pub(crate) fn check_question(&self, question: &Question) {
        self.check_search(question);
        let call = cx();
        // A cluster is slow to ask, so there each question gets one of the limits.
        let skipped = (!self.same_ids).then(|| Key::of([format!("{question:?}")]).0 % 2);
        for (_, limit) in (0..).zip([2, 10_000]).filter(|(at, _)| Some(*at) != skipped) {
            let grouping = Grouping::by(&DIMENSIONS, limit);
            let counts = |store: &dyn Store| store.aggregate_where(&call, question, &grouping);
            assert_eq!(counts(self.store), counts(self.model), "counts of {question:?}");
            self.check_triage(question, limit);
        }
        assert_eq!(call.gaps(), [], "needless gaps for {question:?}");
    }

    pub(crate) fn check_triage(&self, question: &Question, at_least: usize) {
        let call = cx();
        let triage = |store: &dyn Store| {
            let mut set = store.triage_where(&call, question, at_least).unwrap();
            if !self.same_ids {
                for group in &mut set.groups {
                    group.example = Position { key: Key(0), ..group.example };
                    group.example_id = None;
                }
                set.groups.sort_by_key(|it| (it.title.clone(), it.subject.clone()));
            }
            set
        };
        assert_eq!(triage(self.store), triage(self.model), "triage of {question:?}");
        assert_eq!(call.gaps(), [], "needless gaps for {question:?}");
    }

    fn comparable(&self, mut alerts: Vec<Alert>) -> Vec<Alert> {
        assert!(alerts.is_sorted_by(|a, b| a.timestamp >= b.timestamp), "not newest first");
        if !self.same_ids {
            for alert in &mut alerts {
                alert.identity = Alert::new("any").identity;
            }
            alerts.sort_by_cached_key(|alert| format!("{alert:?}"));
        }
        alerts
    }

    fn filters_around(&self, alert: &Alert) -> Vec<AlertFilter> {
        let folded = |text: &Option<Untrusted>| text.as_ref().map(Untrusted::folded);
        let parent = |id: &Technique| Technique::parse(id.as_str().split('.').next().unwrap());
        let network = |address, length| ipnet::IpNet::new(address, length).unwrap().trunc();
        let instant = Duration::from_millis(1);
        let mut filters = vec![
            filter(|it| it.host = folded(&alert.host)),
            filter(|it| it.user = folded(&alert.user)),
            filter(|it| it.title.clone_from(&alert.title)),
            filter(|it| it.incident.clone_from(&alert.incident)),
            filter(|it| it.source = Some(alert.source.folded())),
            filter(|it| it.ip = alert.src_ip.map(Into::into)),
            filter(|it| it.ip = alert.dest_ip.map(|address| network(address, 16))),
            filter(|it| it.min_severity = Some(alert.severity)),
            filter(|it| it.max_severity = Some(alert.severity)),
            filter(|it| it.max_severity = Some(Severity::Unknown)),
            filter(|it| it.ids = alert.identity.original().map(|id| vec![id.clone(), "x".into()])),
            filter(|it| it.technique = alert.techniques.last().cloned()),
            filter(|it| it.technique = alert.techniques.first().and_then(parent)),
            filter(|it| it.since = alert.timestamp),
            filter(|it| it.until = alert.timestamp),
            filter(|it| {
                (it.since, it.until) = (alert.timestamp, alert.timestamp.map(|at| at.plus(instant)))
            }),
            filter(|it| it.mention = alert.indicators().pop()),
            filter(|it| {
                (it.status, it.min_severity) = (Some(Status::Open), Some(Severity::Medium))
            }),
            filter(|it| (it.status, it.host) = (Some(alert.status), folded(&alert.host))),
        ];
        filters.extend([
            filter(|it| it.host = alert.other_hosts.last().map(Untrusted::folded)),
            filter(|it| it.user = alert.other_users.last().map(Untrusted::folded)),
            filter(|it| it.ip = alert.other_ips.last().map(|address| (*address).into())),
        ]);
        if let Some((first, last)) = alert.span().filter(|(first, last)| first < last) {
            let middle = first.plus(last.since(first) / 2);
            filters.extend([
                filter(|it| it.since = Some(last)),
                filter(|it| it.since = Some(last.plus(instant))),
                filter(|it| it.until = Some(first)),
                filter(|it| it.until = Some(first.plus(instant))),
                filter(|it| (it.since, it.until) = (Some(middle), Some(middle.plus(instant)))),
            ]);
        }
        // A part of an id finds its alert only if the id is the record's own.
        let id = alert.identity.id().raw();
        filters.extend(
            [id.get(1..), id.get(..id.len() - 1)]
                .into_iter()
                .flatten()
                .filter(|it| !it.is_empty())
                .map(needle),
        );
        for text in [&alert.title, &alert.process, &alert.host].into_iter().flatten() {
            let chars: Vec<char> = text.raw().chars().collect();
            for (start, length) in [(0, 1), (1, 2), (1, 3), (2, 7), (0, 200)] {
                let piece: String = chars.iter().skip(start).take(length).collect();
                filters.extend((!piece.is_empty()).then(|| needle(&piece)));
            }
        }
        if self.same_ids {
            filters.push(needle(alert.identity.id().raw()));
            filters.push(filter(|it| it.ids = Some(vec![alert.identity.id().clone(), "x".into()])));
        }
        filters.push(filter(|it| it.ids = Some(Vec::new())));
        filters.retain(|filter| *filter != AlertFilter::default());
        filters
    }

    /// The ids that the store gives out find their alerts.
    fn check_ids(&self, samples: usize) {
        let page = self.store.search(&cx(), &AlertFilter::default(), None, samples).unwrap();
        for (alert, _) in page.alerts {
            let id = alert.identity.id();
            let found = self.store.alerts_by_id(&cx(), &[id.clone(), "no-such-id".into()], 10_000);
            let found = found.unwrap();
            assert!(found[0].contains(&alert) && found[1].is_empty(), "{id:?} finds {found:?}");
            if self.same_ids {
                let other = [id.raw().to_ascii_uppercase(), alert.identity.key().to_id()];
                let ids: Vec<Untrusted> = other
                    .map(Into::into)
                    .into_iter()
                    .chain(alert.identity.original().cloned())
                    .collect();
                let by_id = |store: &dyn Store| store.alerts_by_id(&cx(), &ids, 2);
                assert_eq!(by_id(self.store), by_id(self.model), "{ids:?}");
            }
        }
    }

    /// Sets of the store's own alerts, as verdicts make them: a large one, and then a small one.
    pub(crate) fn check_sets(&self) {
        let all = paged(self.store, Question::default(), 10_000);
        let sets = [2, all.len().max(1)].map(|step| {
            let chosen = Vec::from_iter(all.iter().step_by(step).cloned());
            (Condition::Among(IdSet::of(chosen.iter().map(|it| &it.identity))), chosen)
        });
        for (among, chosen) in &sets {
            assert_eq!(&paged(self.store, among.clone(), 10_000), chosen);
            let (call, others) = (cx(), !Question::from(among.clone()));
            let triaged = self.store.triage_where(&call, &others, 1).unwrap().alerts;
            assert_eq!((triaged, call.gaps()), ((all.len() - chosen.len()) as u64, Vec::new()));
        }
    }

    fn check_refusals(&self) {
        struct Stopped;
        impl Control for Stopped {
            fn should_stop(&self) -> bool {
                true
            }
            fn elapsed(&self) -> Duration {
                Duration::ZERO
            }
        }
        let all = AlertFilter::default();
        assert_eq!(self.store.search(&cx(), &all, Some("made up"), 1), Err(PortError::BadPosition));
        let stopped = |store: &dyn Store| {
            let cx = cx().with_control(Stopped);
            let searched = store.search(&cx, &all, None, 1).err();
            (searched, store.aggregate(&cx, &all, &[], 1).err(), store.triage(&cx, &all, 1).err())
        };
        assert_eq!(stopped(self.store), stopped(self.model), "a call that is told to stop");
    }

    /// Intel on these indicators, and all incidents and assets.
    pub(crate) fn check_other_records(&self, indicators: &[&str]) {
        let asked: Vec<_> = indicators.iter().map(|text| Indicator::parse(text)).collect();
        for urls in [0, 2] {
            let intel = |store: &dyn Store| {
                let mut hits = store.intel(&cx(), &asked, urls).unwrap();
                for one in &mut hits {
                    one.covering.sort();
                }
                hits
            };
            assert_eq!(intel(self.store), intel(self.model), "intel on {indicators:?}");
        }
        assert_eq!(self.store.incidents(&cx()), self.model.incidents(&cx()));
        assert_eq!(self.store.assets(&cx()), self.model.assets(&cx()));
    }
}

//! Several stores as one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use soc_core::port::{
    AlertFilter, AlertPage, Context, GapKind, Grouping, IntelHits, PortError, Question,
    SourceState, SourceStatus, Store, Summary, TriageSet,
};
use soc_core::record::{Alert, Asset, Classification, Incident, Indicator, Intel, Record};
use soc_core::text::Untrusted;
use soc_core::{MemoryStore, Reply, Service};
use soc_store::{CombinedStore, FileSource, read_named};

use crate::mock::{Mock, status};
use crate::sandbox::alerts;
use crate::suite::{Suite, cx, paged};

fn files(contents: &[(&str, &[u8])]) -> Arc<MemoryStore> {
    Arc::new(read_named(contents.iter().map(|(name, bytes)| (FileSource::new(name), *bytes))))
}

fn beside(local: Arc<MemoryStore>, mock: &Mock) -> CombinedStore {
    CombinedStore::new(local, [Arc::new(mock.store()) as Arc<dyn Store>])
}

#[test]
fn two_stores_answer_as_one_that_holds_it_all() {
    let native = ("native", &include_bytes!("../../../../data/records/alerts.jsonl")[..]);
    let intel = ("intel", &include_bytes!("../../../../data/records/intel.json")[..]);
    let eve = ("eve", &include_bytes!("../../../../data/records/eve.json")[..]);
    let store = &CombinedStore::new(files(&[native, intel]), [files(&[eve]) as Arc<dyn Store>]);
    let suite = Suite { store, model: &files(&[native, intel, eve]), same_ids: false };
    suite.check_alerts(3);
    suite.check_other_records(&["203.0.113.42", "evil.example"]);
}

#[test]
fn alerts_of_a_cluster_and_of_files_are_merged_in_order() {
    let alert = |id, day| json!({"id": id, "title": "t", "severity": "LOW", "timestamp": format!("2025-03-0{day}T00:00:00Z")});
    let lines = format!("{}\n{}\n", alert("F-1", 1), alert("F-3", 3));
    let mock = Mock::healthy();
    let found =
        paged(&beside(files(&[("a", lines.as_bytes())]), &mock), &AlertFilter::default(), 1);
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| it.identity.id().raw())),
        ["F-3", "C-1", "F-1"]
    );
}

#[test]
fn files_answer_while_a_cluster_is_down_and_the_gap_names_it() {
    let mock = Mock::start(|_| status("401 Unauthorized"));
    let (store, cx) = (beside(files(&[("a", alerts(0..3).as_ref())]), &mock), cx());
    assert_eq!(store.search(&cx, &AlertFilter::default(), None, 5).unwrap().total, 3);
    let gaps = cx.gaps();
    assert_eq!(
        Vec::from_iter(gaps.iter().map(|it| (it.kind, it.source.raw()))),
        [(GapKind::Unreachable, "siem")]
    );
}

#[test]
fn with_every_source_of_alerts_down_there_is_no_answer() {
    let mock = Mock::start(|_| status("401 Unauthorized"));
    let page = beside(files(&[]), &mock).search(&cx(), &AlertFilter::default(), None, 5);
    assert_eq!(page, Err(PortError::Unavailable));
}

/// One record of each kind. The stores share an incident, in the version of `day`.
fn one_of_each(name: &str, day: u8) -> Vec<Record> {
    let mut shared = Incident::new("INC-1");
    shared.updated = format!("2025-03-0{day}T00:00:00Z").parse().ok();
    let mut asset = Asset::default();
    asset.hostname = Some(name.into());
    let listed = |value: &str| Intel::new(Indicator::parse(value), Classification::Malicious);
    let mut records: Vec<Record> = vec![
        Alert::new(&format!("{name}-1")).into(),
        shared.into(),
        Incident::new(&format!("{name}-2")).into(),
        listed("evil.example").into(),
        listed(&format!("http://evil.example/{name}")).into(),
        asset.into(),
    ];
    for record in &mut records {
        *record.source_mut() = name.into();
    }
    records
}

fn memory(records: Vec<Record>) -> Arc<dyn Store> {
    Arc::new(MemoryStore::new(records))
}

#[test]
fn any_number_of_stores_serve_any_kind() {
    let each = [Vec::new(), one_of_each("a", 1), one_of_each("b", 3), one_of_each("c", 2)];
    let model = &MemoryStore::new(each.concat());
    let [first, others @ ..] = each.map(memory);
    let store = &CombinedStore::new(first, others);
    Suite { store, model, same_ids: false }.check_other_records(&["evil.example", "other.example"]);

    let hits = store.intel(&cx(), &[Indicator::parse("evil.example")], 2).unwrap().remove(0);
    assert_eq!((hits.covering.len(), hits.urls.len(), hits.urls_total), (3, 2, 3));
    let incidents = store.incidents(&cx()).unwrap();
    let shared = incidents.iter().find(|it| it.identity.id().raw() == "INC-1").unwrap();
    assert_eq!((incidents.len(), shared.source.raw()), (4, "b"));
    assert_eq!(store.assets(&cx()).unwrap().len(), 3);
}

/// It counts how often it is asked for its sources, and fails on every question.
struct Failing {
    /// How often it can list its sources.
    listings: usize,
    error: PortError,
    asked: AtomicUsize,
}

impl Failing {
    fn new(error: PortError) -> Self {
        Self { listings: usize::MAX, error, asked: AtomicUsize::new(0) }
    }
}

macro_rules! fail {
    ($($method:ident($($argument:ty),*) -> $answer:ty;)*) => {$(
        fn $method(&self, _: &Context, $(_: $argument),*) -> Result<$answer, PortError> {
            Err(self.error)
        }
    )*};
}

impl Store for Failing {
    soc_core::filter_methods!();

    fail! {
        search_where(&Question, Option<&str>, usize) -> AlertPage;
        aggregate_where(&Question, &Grouping) -> Summary;
        triage_where(&Question, usize) -> TriageSet;
        alerts_by_id(&[Untrusted], usize) -> Vec<Vec<Alert>>;
        intel(&[Indicator], usize) -> Vec<IntelHits>;
        incidents() -> Arc<[Incident]>;
        assets() -> Arc<[Asset]>;
    }

    fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        if self.asked.fetch_add(1, Ordering::SeqCst) >= self.listings {
            return Err(PortError::Unavailable);
        }
        memory(one_of_each("failing", 1)).sources(cx)
    }
}

fn with_failing(failing: &Arc<Failing>) -> CombinedStore {
    CombinedStore::new(memory(one_of_each("a", 1)), [Arc::clone(failing) as Arc<dyn Store>])
}

/// The gaps that a question leaves, as kind and source.
fn gaps_of<T>(ask: impl FnOnce(&Context) -> Result<T, PortError>) -> Vec<(GapKind, String)> {
    let cx = cx();
    assert!(ask(&cx).is_ok());
    cx.gaps().iter().map(|gap| (gap.kind, gap.source.raw().to_owned())).collect()
}

#[test]
fn a_failing_store_is_a_gap_in_intel_and_incidents_and_spoils_the_inventory() {
    let store = with_failing(&Arc::new(Failing::new(PortError::Unavailable)));
    let gap = [(GapKind::Unreachable, "failing".to_owned())];
    assert_eq!(gaps_of(|cx| store.intel(cx, &[Indicator::parse("evil.example")], 0)), gap);
    assert_eq!(gaps_of(|cx| store.incidents(cx)), gap);
    assert_eq!(store.assets(&cx()), Err(PortError::Unavailable));
}

#[test]
fn a_store_that_cannot_evaluate_a_question_is_a_gap_or_alone_a_refusal() {
    let failing = Arc::new(Failing::new(PortError::Unsupported));
    let search =
        |store: CombinedStore, cx: &_| store.search_where(cx, &Question::default(), None, 1);
    assert_eq!(
        gaps_of(|cx| search(with_failing(&failing), cx)),
        [(GapKind::Partial, "failing".into())]
    );
    assert_eq!(search(CombinedStore::new(failing, []), &cx()), Err(PortError::Unsupported));
}

#[test]
fn a_store_that_cannot_list_its_sources_is_down_for_the_kinds_that_it_last_listed() {
    // Were it asked a question, this error would end the call.
    let failing = Failing { listings: 1, ..Failing::new(PortError::Stopped) };
    let store = with_failing(&Arc::new(failing));
    store.sources(&cx()).unwrap();
    assert_eq!(gaps_of(|cx| store.incidents(cx)), [(GapKind::Unreachable, "store 2".into())]);
    assert_eq!(store.assets(&cx()), Err(PortError::Unavailable));
}

#[test]
fn a_store_that_has_never_listed_its_sources_is_shown_as_down_and_alone_gives_no_answer() {
    let failing = Arc::new(Failing { listings: 0, ..Failing::new(PortError::Stopped) });
    let store = with_failing(&failing);
    let last = store.sources(&cx()).unwrap().last().cloned().unwrap();
    assert_eq!((last.name.raw(), last.kind, last.state), ("store 2", None, SourceState::Down));
    assert_eq!(store.assets(&cx()).unwrap().len(), 1);
    assert_eq!(CombinedStore::new(failing, []).incidents(&cx()), Err(PortError::Unavailable));
}

#[test]
fn each_store_is_asked_for_its_sources_once_a_call() {
    let failing = Arc::new(Failing::new(PortError::Unavailable));
    let service = Service::builder().store(Arc::new(with_failing(&failing))).build().unwrap();
    for calls in 1..=2 {
        let outcome = service.call("investigate_entity", &json!({"entity": "a"}), &cx());
        assert!(matches!(outcome.reply(), Reply::Answer(_)), "{:?}", outcome.reply());
        assert_eq!(failing.asked.load(Ordering::SeqCst), calls);
    }
}

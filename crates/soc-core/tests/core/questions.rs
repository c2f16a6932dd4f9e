//! The question tree: what it means, and how a store that knows only filters answers it.

use std::sync::atomic::Ordering;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use soc_core::MemoryStore;
use soc_core::port::{AlertFilter, Condition, Dimension, Grouping, PortError, Question, Store};
use soc_core::record::{Alert, Identity, Indicator, Record, Severity, Status, Technique};

use crate::released_store::ReleasedStore;
use crate::support::{Soc, Watched, context, seeded, small_soc, time};

fn host(name: &str) -> Question {
    Condition::Host(name.into()).into()
}

/// The ids of all matching alerts, fetched two at a time.
fn ids(store: &dyn Store, question: &Question) -> Vec<String> {
    let (mut ids, mut after) = (Vec::new(), None::<String>);
    loop {
        let page = store.search_where(&context(), question, after.as_deref(), 2).unwrap();
        ids.extend(page.alerts.iter().map(|(alert, _)| alert.identity.id().raw().to_owned()));
        after = page.alerts.last().map(|(_, position)| position.clone());
        if after.is_none() {
            assert_eq!(page.total, ids.len() as u64, "{question:?}");
            return ids;
        }
    }
}

#[test]
fn all_any_and_not_select_the_right_alerts_in_new_and_released_stores() {
    let at_nine = Some(time("2025-03-10T09:00:00Z"));
    let since_nine = Question::from(Condition::Time { since: at_nine, until: None });
    let text = |text: &str| Question::from(Condition::Text(vec![text.into()]));
    let cases = [
        (Question::default(), "A-4 A-3 A-2 A-1 A-5"),
        (Question::Any(Vec::new()), ""),
        (Condition::Text(Vec::new()).into(), ""),
        (Question::Any(vec![host("wks-1"), host("dc-1")]), "A-2 A-1 A-5"),
        (host("wks-1").and(host("dc-1")), ""),
        (text("powershell").and(text("wget")), "A-2"),
        (text("powershell").and(text("beacon")), ""),
        (since_nine.clone().and(!host("wks-1")), "A-4 A-3"),
        // A-4 has no host, and A-5 no time.
        (!host("wks-1"), "A-4 A-3 A-5"),
        (!since_nine, "A-1 A-5"),
    ];
    let (new, released) = (MemoryStore::new(small_soc()), ReleasedStore::new(small_soc()));
    for (question, expected) in cases {
        assert_eq!(ids(&new, &question).join(" "), expected, "{question:?}");
        assert_eq!(ids(&released, &question).join(" "), expected, "{question:?}");
    }
}

fn conditions() -> Vec<Condition> {
    let at = |hour| Some(time(&format!("2025-03-10T{hour:02}:00:00Z")));
    vec![
        Condition::Text(vec!["powershell".into(), "scan".into()]),
        Condition::Text(vec!["clerk".into()]),
        Condition::Id(vec!["a-1".into(), "A-3".into()]),
        Condition::Id(vec!["A-3".into()]),
        Condition::Title("Beacon".into()),
        Condition::Host("wks-1".into()),
        Condition::Host("dc-1".into()),
        Condition::User("corp\\clerk".into()),
        Condition::Ip("10.0.0.0/24".parse().unwrap()),
        Condition::Severity { least: Some(Severity::Medium), most: None },
        Condition::Severity { least: Some(Severity::Low), most: Some(Severity::High) },
        Condition::Severity { least: None, most: Some(Severity::Low) },
        Condition::Status(Status::Open),
        Condition::Technique(Technique::parse("T1059").unwrap()),
        Condition::Source("edr".into()),
        Condition::Time { since: at(9), until: None },
        Condition::Time { since: at(0), until: at(10) },
        Condition::Time { since: None, until: at(9) },
        Condition::Incident("INC-1".into()),
        Condition::Mention(Indicator::parse("evil.example")),
    ]
}

fn question() -> impl Strategy<Value = Question> {
    select(conditions()).prop_map(Question::from).prop_recursive(3, 12, 3, |part| {
        prop_oneof![
            3 => vec(part.clone(), 0..4).prop_map(Question::All),
            1 => vec(part.clone(), 0..4).prop_map(Question::Any),
            1 => part.prop_map(|part| !part),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_released_store_answers_any_tree_as_the_model_does(question in question()) {
        let grouping = Grouping::by(&[Dimension::Host, Dimension::Technique], 1);
        let answers = |store: &dyn Store| {
            let counts = store.aggregate_where(&context(), &question, &grouping).unwrap();
            (ids(store, &question), counts, store.triage_where(&context(), &question, 2).unwrap())
        };
        let released = ReleasedStore::new(small_soc());
        prop_assert_eq!(answers(&released), answers(&MemoryStore::new(small_soc())));
    }
}

#[test]
fn a_released_store_gets_one_request_for_what_a_filter_can_say() {
    let store = Watched::new(|_, _| Ok(()));
    for (asked, condition) in conditions().into_iter().enumerate() {
        let question = Question::from(condition).and(Condition::Status(Status::Open));
        store.search_where(&context(), &question, None, 1).unwrap();
        assert_eq!(store.requests.load(Ordering::SeqCst), asked + 1, "{question:?}");
    }
}

#[test]
fn a_filter_matches_by_its_ids_and_its_other_fields_together() {
    let mut filter = AlertFilter::default();
    filter.ids = Some(vec!["a-2".into(), "A-3".into()]);
    filter.host = Some("wks-1".into());
    let passing = small_soc().into_iter().filter_map(|record| match record {
        Record::Alert(alert) if filter.matches(&alert) => Some(alert.identity.id().clone()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(passing), ["A-2".into()]);
    assert_eq!(ids(&MemoryStore::new(small_soc()), &Question::from(&filter)), ["A-2"]);
}

#[test]
fn a_judged_triage_names_a_remote_example_by_its_locator() {
    let identity = Identity::located("siem:1", &Alert::new("A-1").identity).unwrap();
    let store = ReleasedStore::new(vec![Alert::with_identity(identity).into()]);
    let set = store.triage_where(&context(), &!host("dc-1"), 1).unwrap();
    assert_eq!(set.groups[0].example_id, Some("siem:1".into()));
}

#[test]
fn every_tool_answers_from_a_released_store_as_from_the_model() {
    let (released, model) = (Soc::over(ReleasedStore::new(small_soc())), Soc::of(small_soc()));
    let calls = [
        ("search_alerts", json!({"query": "clerk", "min_severity": "HIGH", "limit": 1})),
        ("search_alerts", json!({"host": "wks", "since": "7d"})),
        ("count_alerts", json!({"group_by": "host", "technique": "T1059"})),
        ("triage_alerts", json!({"source": "edr"})),
        ("get_alert", json!({"id": "A-2"})),
        ("investigate_entity", json!({"entity": "wks-1", "since": "7d"})),
        ("investigate_entity", json!({"entity": "10.0.0.0/24"})),
        ("get_threat_intel", json!({"ioc": "evil.example"})),
        ("check_indicators", json!({"text": "203.0.113.0/24 and evil[.]example"})),
        ("hunt_intel", json!({})),
        ("summarize_incident", json!({"id": "INC-1"})),
        ("list_open_incidents", json!({})),
        ("search_incidents", json!({"host": "wks-1"})),
        ("list_sources", json!({})),
    ];
    for (tool, arguments) in calls {
        assert_eq!(released.answer(tool, arguments.clone()), model.answer(tool, arguments));
    }
}

#[test]
fn a_released_store_refuses_what_would_take_too_many_alerts_to_judge() {
    let alert = |n: usize| {
        let mut alert = Alert::new(&format!("A-{n}"));
        alert.status = if n == 0 { Status::Closed } else { Status::Open };
        Record::from(alert)
    };
    let store = ReleasedStore::new((0..=10_000).map(alert).collect());
    let count = |question| {
        let summary = store.aggregate_where(&context(), &question, &Grouping::None);
        summary.map(|summary| summary.span.count)
    };
    assert_eq!(count(!host("dc-1")), Err(PortError::Unsupported));
    assert_eq!(count((!host("dc-1")).and(Condition::Status(Status::Open))), Ok(10_000));
    assert_eq!(count(Question::from(&AlertFilter::default())), Ok(10_001));
}

#[test]
fn a_question_that_a_store_cannot_evaluate_is_refused_and_not_empty() {
    let refusing = |request: &str, _: &_| match request {
        "search" | "aggregate" => Err(PortError::Unsupported),
        _ => Ok(()),
    };
    let soc = Soc::over(Watched::new(refusing));
    let error = soc.refusal("count_alerts", json!({}));
    assert_eq!([&error["code"], &error["guard"]], ["unavailable", "unsupported_question"]);
    let intel = soc.answer("get_threat_intel", json!({"ioc": "evil.example"}));
    assert_eq!(
        [&intel["sightings"], &intel["coverage"]["complete"]],
        [&json!(null), &json!(false)]
    );
}

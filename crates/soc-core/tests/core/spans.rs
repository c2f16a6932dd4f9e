//! Records that span a time, and alerts that have none.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::Service;
use soc_core::record::{Alert, Event, Record};

use crate::released_store::ReleasedStore;
use crate::support::{Soc, Watched, alert, alerts, column, time};

/// A tunnel that is dated at 02:00, and ran from the evening before until 11:00.
fn records() -> Vec<Record> {
    alerts(json!([
        {"id": "L-1", "title": "Tunnel", "host": "gw", "timestamp": "2025-03-10T02:00:00Z",
         "first_seen": "2025-03-09T20:00:00Z", "last_seen": "2025-03-10T11:00:00Z"},
        {"id": "P-1", "title": "Logon", "host": "gw", "timestamp": "2025-03-10T08:10:00Z",
         "first_seen": "2025-03-10T08:10:00Z"},
    ]))
}

fn codes(answer: &Value) -> Value {
    column(&answer["coverage"]["warnings"], "code")
}

#[test]
fn a_row_shows_the_ends_that_differ_from_its_timestamp() {
    let soc = Soc::of(records());
    let rows = &soc.answer("search_alerts", json!({"since": "4h"}))["alerts"];
    assert_eq!(column(rows, "id"), json!(["P-1", "L-1"]));
    assert_eq!(column(rows, "first_seen"), json!([null, "2025-03-09T20:00:00Z"]));
    assert_eq!(column(rows, "last_seen"), json!([null, "2025-03-10T11:00:00Z"]));
    let detail = soc.answer("get_alert", json!({"id": "L-1"}));
    assert_eq!(detail["alert"]["last_seen"], "2025-03-10T11:00:00Z");
}

#[test]
fn a_window_is_after_the_newest_alert_only_once_that_has_ended() {
    let soc = Soc::of(records());
    let ongoing = soc.answer("search_alerts", json!({"since": "2h"}));
    assert_eq!((&ongoing["total"], codes(&ongoing)), (&json!(1), json!([])));
    let coverage = &ongoing["coverage"];
    assert_eq!(
        [&coverage["oldest"], &coverage["newest"]],
        ["2025-03-09T20:00:00Z", "2025-03-10T11:00:00Z"]
    );
    assert_eq!(
        codes(&soc.answer("search_alerts", json!({"since": "5m"}))),
        json!(["after_newest"])
    );
}

#[test]
fn buckets_stay_inside_the_window_and_still_add_up() {
    let soc = Soc::of(records());
    let late = soc.answer("count_alerts", json!({"since": "4h", "interval": "hour"}));
    assert_eq!(late["buckets"], json!([{"key": "2025-03-10T08:00:00Z", "count": 1}]));
    assert_eq!(json!([late["total"], late["other"], codes(&late)]), json!([2, 1, ["overlapping"]]));
    assert!(late["message"].as_str().unwrap().contains("dated outside the window"));
    let early = soc.answer("count_alerts", json!({"until": "2025-03-10", "interval": "day"}));
    assert_eq!(json!([early["total"], early["other"], early["buckets"]]), json!([1, 1, []]));
}

#[test]
fn triage_keeps_an_alert_that_lasts_into_its_window() {
    let soc =
        Soc::build(Service::builder().records(records()).triage_window(Duration::from_hours(2)));
    let answer = soc.answer("triage_alerts", json!({}));
    assert_eq!(column(&answer["groups"], "title"), json!(["Tunnel"]));
    assert_eq!(codes(&answer), json!(["triage_window", "overlapping"]));
}

#[test]
fn an_entity_is_seen_for_as_long_as_its_alerts_last() {
    let mut all = records();
    // More than one read brings, and each newer than the one that reaches furthest.
    all.extend((0..450).map(|n| {
        Record::from(alert(
            json!({"id": format!("M-{n}"), "host": "gw", "timestamp": "2025-03-10T03:00:00Z",
            "first_seen": "2025-03-10T01:00:00Z", "last_seen": "2025-03-10T09:00:00Z"}),
        ))
    }));
    let answer = Soc::of(all).answer("investigate_entity", json!({"entity": "gw"}));
    assert_eq!(
        [&answer["first_seen"], &answer["last_seen"]],
        ["2025-03-09T20:00:00Z", "2025-03-10T11:00:00Z"]
    );
}

#[test]
fn a_lasting_alert_is_nearby_once() {
    let nearby = |records: Vec<Record>, id| {
        Soc::of(records).answer("get_alert", json!({"id": id}))["nearby"][0].take()
    };
    for (id, other) in [("P-1", "L-1"), ("L-1", "P-1")] {
        let found = nearby(records(), id);
        assert_eq!(json!([found["total"], column(&found["alerts"], "id")]), json!([1, [other]]));
    }
    let burst = (0..70).map(|n| {
        alert(json!({"id": format!("B-{n}"), "host": "gw", "timestamp": "2025-03-10T08:00:00Z",
            "last_seen": "2025-03-10T08:30:00Z"}))
    });
    let all = records().into_iter().chain(burst.map(Record::from)).collect();
    assert_eq!(nearby(all, "P-1")["total"], 71);
}

fn with_undated() -> Vec<Record> {
    let undated = json!([{"id": "U-1", "host": "gw"}, {"id": "U-2", "host": "gw"}, {"id": "U-3", "host": "db"}]);
    [records(), alerts(undated)].concat()
}

fn undated(answer: &Value) -> Option<&str> {
    let warnings = answer["coverage"]["warnings"].as_array().unwrap();
    warnings.iter().find(|one| one["code"] == "undated")?["message"].as_str()
}

#[test]
fn a_time_filter_says_how_many_undated_alerts_it_left_out() {
    let week = Duration::from_hours(168);
    let soc = Soc::build(Service::builder().records(with_undated()).triage_window(week));
    for (tool, arguments, count) in [
        ("search_alerts", json!({"host": "gw", "since": "4h"}), ": 2."),
        ("count_alerts", json!({"until": "1h"}), ": 3."),
        ("triage_alerts", json!({"query": "db"}), ": 1."),
        ("investigate_entity", json!({"entity": "gw", "since": "4h"}), ": 2."),
    ] {
        let answer = soc.answer(tool, arguments);
        assert!(undated(&answer).is_some_and(|message| message.contains(count)), "{answer}");
        assert_eq!(answer["coverage"]["complete"], true);
    }
    for arguments in [json!({"host": "gw"}), json!({"query": "tunnel", "since": "4h"})] {
        assert_eq!(undated(&soc.answer("search_alerts", arguments)), None);
    }
}

#[test]
fn a_store_that_knows_only_filters_counts_its_undated_alerts_without_reading_them() {
    let many = (0..=10_000).map(|n| Record::from(Alert::new(&format!("U-{n}"))));
    let soc = Soc::over(ReleasedStore::new(many.chain(records()).collect()));
    let answer = soc.answer("count_alerts", json!({"since": "7d"}));
    assert!(undated(&answer).unwrap().contains(": 10001."));

    let store = Watched::new(|_, _| Ok(()));
    let requests = store.requests.clone();
    Soc::over(store).answer("count_alerts", json!({"since": "7d"}));
    // The sources, two counts for any undated alert, two for those that match, and the answer.
    assert_eq!(requests.load(Ordering::SeqCst), 6);
}

#[test]
fn an_event_matches_every_window_that_overlaps_it() {
    let mut flow = Event::new("flow", time("2025-03-10T10:00:00Z"));
    flow.first_seen = Some(time("2025-03-10T09:50:00Z"));
    flow.last_seen = Some(time("2025-03-10T10:10:00Z"));
    let (id, soc) = (flow.identity.id().clone(), Soc::of([flow]));
    for (bound, at, total) in
        [("since", "10:10", 1), ("since", "10:11", 0), ("until", "09:51", 1), ("until", "09:50", 0)]
    {
        let answer = soc.answer("search_events", json!({bound: format!("2025-03-10T{at}:00Z")}));
        assert_eq!(answer["total"], total, "{bound} {at}");
    }
    let late = json!({"since": "2025-03-10T10:05:00Z"});
    let found = soc.answer("search_events", late.clone());
    assert_eq!(codes(&found), json!([]));
    for event in [&found["events"][0], &soc.answer("get_alert", json!({"id": id}))["event"]] {
        assert_eq!(
            [&event["first_seen"], &event["last_seen"]],
            ["2025-03-10T09:50:00Z", "2025-03-10T10:10:00Z"]
        );
    }
    assert_eq!(codes(&soc.answer("count_events", late)), json!(["overlapping"]));
}

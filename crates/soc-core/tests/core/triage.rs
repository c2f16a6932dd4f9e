use std::time::Duration;

use serde_json::json;
use soc_core::Service;
use soc_core::record::Classification::Malicious;
use soc_core::record::{Record, Severity};

use crate::support::{Soc, alert, alerts, asset, column, intel, joined, small_soc};

#[test]
fn with_no_open_alert_it_says_how_many_have_another_status() {
    let soc = Soc::of(alerts(json!([{"id": "A-1", "status": "closed", "host": "pc"}])));
    let message = |arguments| soc.answer("triage_alerts", arguments)["message"].take();
    assert!(message(json!({})).as_str().unwrap().contains("0 are in_progress and 1 closed"));
    assert!(
        message(json!({"host": "dc"})).is_null() && message(json!({"status": "open"})).is_null()
    );
}

#[test]
fn one_critical_alert_outranks_five_thousand_low_ones() {
    let noise = |n| {
        alert(
            json!({"id": format!("N-{n}"), "severity": "low", "title": "noise", "host": "dc-1", "ioc": "evil.example"}),
        )
    };
    let mut records: Vec<Record> = (0..5_000).map(|n| noise(n).into()).collect();
    records.extend([
        intel("evil.example", Malicious).into(),
        asset("dc-1", "10.0.0.2", Severity::Critical).into(),
    ]);
    records.extend(alerts(
        json!([{"id": "C-1", "severity": "critical", "title": "real", "host": "wks-1"}]),
    ));
    let answer = Soc::of(records).answer("triage_alerts", json!({}));
    assert_eq!(column(&answer["groups"], "count"), json!([1, 5_000]));
    assert_eq!(
        answer["groups"][0]["reasons"],
        json!(["severity CRITICAL", "rare rule: 1 of 5001 alerts"])
    );
}

#[test]
fn within_a_severity_intel_then_the_asset_then_rarity_rank() {
    let mut records = alerts(json!([
        {"id": "A-1", "severity": "high", "title": "common", "host": "plain"},
        {"id": "A-2", "severity": "high", "title": "rare", "host": "plain"},
        {"id": "A-3", "severity": "high", "title": "common", "host": "dc-1"},
        {"id": "A-4", "severity": "high", "title": "common", "host": "listed"},
        {"id": "A-5", "severity": "low", "title": "common", "host": "LISTED", "dest_ip": "203.0.113.9"},
    ]));
    records.extend([
        intel("203.0.113.0/24", Malicious).into(),
        asset("dc-1", "10.0.0.2", Severity::High).into(),
    ]);
    let groups = joined(&Soc::of(records).pages("triage_alerts", json!({"limit": 3})), "groups");
    assert_eq!(column(&groups, "example_id"), json!(["A-4", "A-3", "A-2", "A-1"]));
    assert_eq!(groups[0]["count"], 2);
    assert_eq!(groups[0]["reasons"][1], "intel lists 1 of its indicators as malicious");
    assert_eq!(groups[1]["reasons"][1], "asset criticality HIGH");
}

#[test]
fn only_open_alerts_count_unless_status_says_otherwise() {
    let soc = Soc::of(small_soc());
    let pages = soc.pages("triage_alerts", json!({"limit": 1}));
    assert_eq!(
        column(&joined(&pages, "groups"), "example_id"),
        json!(["A-3", "A-2", "A-1", "A-5"])
    );
    let closed = &soc.answer("triage_alerts", json!({"status": "closed"}))["groups"][0];
    assert_eq!((&closed["host"], &closed["src_ip"]), (&json!(null), &json!("2001:db8::7")));
}

#[test]
fn the_window_applies_only_without_since_and_is_declared() {
    let soc =
        Soc::build(Service::builder().records(small_soc()).triage_window(Duration::from_hours(24)));
    let recent = soc.answer("triage_alerts", json!({}));
    assert_eq!(
        (&recent["total"], &recent["coverage"]["warnings"][0]["code"]),
        (&json!(2), &json!("triage_window"))
    );
    assert_eq!(soc.answer("triage_alerts", json!({"since": "7d"}))["total"], 3);
}

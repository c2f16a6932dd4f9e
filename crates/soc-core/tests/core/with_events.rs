//! The tools for alerts and intel, where there are events too.

use serde_json::{Value, json};
use soc_core::MemoryStore;
use soc_core::port::{SourceState, SourceStatus};
use soc_core::record::{Classification, Record, RecordKind};

use crate::process_tree::event;
use crate::support::{Soc, alerts, column, intel};

const CALL: &str =
    "600 network host=pc user=CORP\\ann action=Connect dest_ip=203.0.113.9 domain=evil.example";

fn events() -> Vec<Record> {
    let lines =
        [CALL, "700 dns host=pc.corp.example domain=evil.example", "9000 logon host=pc user=bo"];
    lines.map(|line| event(line).into()).into()
}

fn others() -> Vec<Record> {
    let mut records = alerts(json!([
        {"id": "A-1", "timestamp": "2025-03-10T00:20:00Z", "host": "PC", "ioc": "evil.example"},
    ]));
    records.push(intel("evil.example", Classification::Malicious).into());
    records
}

/// Each call, and where its answer counts events.
fn calls() -> [(&'static str, Value, &'static str); 5] {
    [
        ("get_threat_intel", json!({"ioc": "evil.example"}), "/event_sightings"),
        ("check_indicators", json!({"text": "evil.example"}), "/indicators/0/event_sightings"),
        ("investigate_entity", json!({"entity": "pc"}), "/events"),
        ("get_alert", json!({"id": "A-1"}), "/intel/0/event_sightings"),
        ("get_alert", json!({"id": "A-1"}), "/nearby/0/events"),
    ]
}

#[test]
fn events_are_counted_apart_from_alerts() {
    let soc = Soc::of([events(), others()].concat());
    let counts = calls().map(|(tool, arguments, at)| {
        soc.answer(tool, arguments).pointer(at).unwrap()["count"].clone()
    });
    assert_eq!(counts, [2, 2, 2, 2, 1]);
    let intel = soc.answer("get_threat_intel", json!({"ioc": "evil.example"}));
    assert_eq!(intel["sightings"]["count"], 1);
    let network = soc.answer("get_threat_intel", json!({"ioc": "203.0.113.0/24"}));
    assert_eq!([&network["sightings"]["count"], &network["event_sightings"]["count"]], [0, 1]);
    let host = soc.answer("investigate_entity", json!({"entity": "pc"}));
    assert_eq!(host["alert_total"], 1);
    assert_eq!(
        host["events"]["likely_same"],
        json!([{"entity": "pc.corp.example", "kind": "host", "count": 1}])
    );
}

#[test]
fn without_a_source_of_events_no_answer_mentions_them() {
    let soc = Soc::of(others());
    for (tool, arguments, _) in calls() {
        assert!(!soc.answer(tool, arguments).to_string().contains("event"), "{tool}");
    }
}

#[test]
fn events_that_cannot_be_read_are_not_zero() {
    let mut down = SourceStatus::default();
    (down.name, down.kind, down.state) =
        ("log".into(), Some(RecordKind::Events), SourceState::Down);
    let soc = Soc::over(MemoryStore::new(others()).with_sources([down]));
    for (tool, arguments, at) in calls() {
        let answer = soc.answer(tool, arguments);
        assert_eq!(answer.pointer(at), Some(&Value::Null), "{tool}");
        assert_eq!(answer["coverage"]["complete"], false, "{tool}");
    }
    assert_eq!(soc.answer("get_alert", json!({"id": "none"}))["coverage"]["complete"], false);
}

#[test]
fn an_event_is_examined_like_an_alert() {
    let id = json!({"id": event(CALL).identity.id()});
    let answer = Soc::of([events(), others()].concat()).answer("get_alert", id.clone());
    let shown = &answer["event"];
    assert_eq!([&shown["action"], &shown["dest_ip"]], ["Connect", "203.0.113.9"]);
    assert!(shown.get("severity").or(shown.get("status")).or(answer.get("alert")).is_none());
    assert_eq!(answer["intel"][0]["ioc"], "evil.example");
    assert_eq!(column(&answer["nearby"][0]["alerts"], "id"), json!(["A-1"]));

    let alone = Soc::of(events()).answer("get_alert", id);
    assert_eq!(json!([alone["found"], alone["nearby"][0]["total"]]), json!([true, null]));
}

#[test]
fn an_entity_that_only_events_name_is_found() {
    let soc = Soc::of(events());
    let user = soc.answer("investigate_entity", json!({"entity": "corp\\ANN"}));
    assert_eq!([&user["kind"], &user["events"]["top"]["hosts"][0]["key"]], ["user", "pc"]);
    let short = soc.answer("investigate_entity", json!({"entity": "ann"}));
    assert_eq!(column(&short["events"]["likely_same"], "entity"), json!(["CORP\\ann"]));
    let later = soc.answer(
        "investigate_entity",
        json!({"entity": "203.0.113.9", "since": "2025-03-10T01:00:00Z"}),
    );
    assert_eq!(later["events"]["count"], 0);
}

//! A hunt that could not look everywhere says so.

use std::net::Ipv4Addr;

use serde_json::{Value, json};
use soc_core::port::{Mentions, PortError};
use soc_core::record::Classification::{Clean, Malicious};
use soc_core::record::{Common, Record};

use crate::hunt::event;
use crate::released_store::ReleasedStore;
use crate::support::{Soc, Watched, alert, alerts, column, intel, small_soc};

fn codes(answer: &Value) -> Value {
    column(&answer["coverage"]["warnings"], "code")
}

#[test]
fn without_intel_or_records_there_is_no_answer() {
    let records = alerts(json!([{"id": "A-1", "ioc": "evil.example"}]));
    assert_eq!(Soc::of(records).refusal("hunt_intel", json!({}))["code"], "unavailable");
    let only_intel = Soc::of([intel("evil.example", Malicious)]);
    assert_eq!(only_intel.refusal("hunt_intel", json!({}))["code"], "unavailable");
}

#[test]
fn an_allow_list_alone_is_named_as_the_cause_of_nothing() {
    let mut records = alerts(json!([{"id": "A-1", "ioc": "good.example"}]));
    records.push(intel("good.example", Clean).into());
    let answer = Soc::of(records).answer("hunt_intel", json!({}));
    assert!(answer["message"].as_str().unwrap().contains("lists nothing"));
}

#[test]
fn a_store_that_fails_gives_no_answer() {
    for failing in ["search", "intel"] {
        let fail = move |request: &str, _: &_| match request == failing {
            true => Err(PortError::Unavailable),
            false => Ok(()),
        };
        let refusal = Soc::over(Watched::new(fail)).refusal("hunt_intel", json!({}));
        assert_eq!(refusal["code"], "unavailable", "{failing}");
    }
}

#[test]
fn events_that_were_not_searched_are_null_and_declared() {
    let mut records = small_soc();
    records.push(event(1, &[(Common::Domain, "evil.example")]));
    let filtered = Soc::of(records.clone()).answer("hunt_intel", json!({"status": "open"}));
    let unserved = Soc::over(ReleasedStore::new(records)).answer("hunt_intel", json!({}));
    for (answer, code) in [(filtered, "other_kind"), (unserved, "unreachable")] {
        let row = &answer["indicators"][0];
        assert_eq!((&row["alerts"], &row["events"]), (&json!(1), &Value::Null));
        assert_eq!(codes(&answer), json!([code]));
    }
}

#[test]
fn a_host_that_the_other_kind_names_differently_is_declared() {
    let mut records = alerts(json!([{"id": "A-1", "host": "pc-1"}]));
    records
        .push(event(1, &[(Common::Host, "pc-1.corp.example"), (Common::Domain, "evil.example")]));
    records.push(intel("evil.example", Malicious).into());
    let soc = Soc::of(records);
    for host in ["pc-1", "pc-1.corp.example"] {
        assert_eq!(
            codes(&soc.answer("hunt_intel", json!({"host": host}))),
            json!(["named_elsewhere"])
        );
    }
    let nowhere = soc.answer("hunt_intel", json!({"host": "dc-9"}));
    assert!(nowhere["message"].as_str().unwrap().contains("select no record"));
}

#[test]
fn a_store_that_is_read_declares_what_it_left() {
    let one = |n| alert(json!({"id": format!("A-{n}"), "title": "t"})).into();
    let mut records: Vec<Record> = (0..10_001).map(one).collect();
    records.push(intel("evil.example", Malicious).into());
    let soc = Soc::over(ReleasedStore::new(records));
    for tool in ["hunt_intel", "triage_alerts"] {
        assert_eq!(codes(&soc.answer(tool, json!({}))), json!(["partial"]), "{tool}");
    }
}

#[test]
fn a_network_that_matches_too_much_is_left_out_and_declared() {
    let address = |n| Ipv4Addr::from_bits(0x0b00_0000 + n as u32).to_string();
    let many = Vec::from_iter((0..=Mentions::MAX).map(address)).join(" ");
    let mut records = alerts(json!([
        {"id": "A-1", "description": many},
        {"id": "A-2", "description": "100.1.2.3", "host": "wks-1"},
    ]));
    records.extend(["0.0.0.0/1", "100.1.2.0/24"].map(|value| intel(value, Malicious).into()));
    let answer = Soc::of(records).answer("hunt_intel", json!({"limit": 1}));
    assert_eq!((&answer["total"], codes(&answer)), (&json!(1), json!(["partial"])));
    assert_eq!(answer["indicators"][0]["listed"], "100.1.2.0/24");
}

#[test]
fn too_many_values_for_any_list_are_refused() {
    let address = |n| Ipv4Addr::from_bits(0x0b00_0000 + n as u32).to_string();
    let many = Vec::from_iter((0..=Mentions::MAX).map(address)).join(" ");
    let mut records = alerts(json!([{"id": "A-1", "description": many}]));
    records.push(intel("evil.example", Malicious).into());
    // It cannot say what it lists, so every value needs a verdict.
    let refusal = Soc::over(ReleasedStore::new(records)).refusal("hunt_intel", json!({}));
    assert_eq!(refusal["guard"], "hunt_too_large");
}

//! The hosts, users and addresses that an alert names after its first.

use serde_json::json;
use soc_core::record::{Record, Severity, Status};

use crate::support::{Soc, alert, asset, column, incident};

fn soc() -> Soc {
    let mut hop = alert(
        json!({"id": "A-1", "timestamp": "2025-03-10T09:00:00Z", "host": "pc-1", "user": "ann"}),
    );
    (hop.other_hosts, hop.other_users) = (vec!["sql-2".into()], vec!["svc".into()]);
    hop.other_ips = vec!["10.0.0.8".parse().unwrap()];
    Soc::of([
        Record::from(hop),
        alert(json!({"id": "A-2", "timestamp": "2025-03-10T09:05:00Z", "host": "sql-2"})).into(),
        incident("INC-1", Severity::High, Status::Open, &["A-1"]).into(),
        asset("sql-2", "10.0.0.2", Severity::Critical).into(),
    ])
}

#[test]
fn they_are_in_an_incidents_scope_and_lead_back_to_it() {
    let soc = soc();
    let case = soc.answer("summarize_incident", json!({"id": "INC-1"}));
    assert_eq!(
        json!([case["hosts"], case["users"], column(&case["indicators"], "ioc")]),
        json!([["pc-1", "sql-2"], ["ann", "svc"], ["10.0.0.8"]])
    );
    for entity in ["sql-2", "svc", "10.0.0.8"] {
        let answer = soc.answer("investigate_entity", json!({"entity": entity}));
        assert_eq!(column(&answer["incidents"], "id"), json!(["INC-1"]), "{entity}");
    }
}

#[test]
fn they_give_an_alert_its_context_and_an_entity_its_links() {
    let soc = soc();
    let detail = soc.answer("get_alert", json!({"id": "A-1"}));
    assert_eq!(detail["asset"]["hostname"], "sql-2");
    let nearby = &detail["nearby"][2];
    assert_eq!(
        json!([nearby["same"], nearby["name"], column(&nearby["alerts"], "id")]),
        json!(["other_host", "sql-2", ["A-2"]])
    );
    let entity = soc.answer("investigate_entity", json!({"entity": "pc-1"}));
    assert_eq!(entity["also_linked"], json!(["sql-2", "svc", "10.0.0.8"]));
}

//! What a request for a verdict may name, and what its approval covers.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::{Caller, Context, Scope, SourceState, SourceStatus};
use soc_core::record::{RecordKind, Severity, Status, VerdictKind};
use soc_core::response::{ActionId, ActionState, Objection};
use soc_core::{MemoryStore, Service};

use super::{backups, over, with_status};
use crate::actions::fixture::{Fixture, approver};
use crate::actions::stored::{Inflated, Shared};
use crate::support::{NOW, alert, alerts, incident, time};

#[test]
fn only_an_approval_closes_and_it_closes_exactly_the_group_that_was_asked_for() {
    let shared = Shared::default();
    let first = over(&shared, backups());
    let before = first.soc.answer("triage_alerts", json!({}));
    let arguments =
        json!({"id": "B-2", "verdict": "BENIGN", "reason": "Backup", "whole_group": "true"});
    let filed = first.soc.answer("record_verdict", arguments);
    assert_eq!(
        json!([filed["id"], filed["state"], filed["verdict"], filed["alerts"]]),
        json!(["B-2", "pending", "benign", 4])
    );
    assert_eq!(first.soc.answer("triage_alerts", json!({})), before);
    assert_eq!(first.soc.answer("get_alert", json!({"id": "B-2"}))["verdict"], Value::Null);

    // One more arrives before the human decides.
    let later = json!([{"id": "B-5", "timestamp": "2025-03-10T05:00:00Z", "title": "Mass read", "host": "fs-1"}]);
    let second = over(&shared, [backups(), alerts(later)].concat());
    let id = ActionId::parse(filed["action_id"].as_str().unwrap()).unwrap();
    assert_eq!(second.approve(&id), Ok(ActionState::Verified));
    for process in [&first, &second] {
        assert_eq!(with_status(process, "closed"), json!(["B-4", "B-3", "B-2", "B-1"]));
    }
    let own = second.soc.answer("get_alert", json!({"id": "B-1"}));
    let expected = json!({
        "verdict": "benign", "reason": "Backup", "decided_by": "lead",
        "decided": "2025-03-10T12:01:00Z", "action_id": id, "alerts": 4,
    });
    assert_eq!(json!([own["alert"]["status"], own["verdict"]]), json!(["closed", expected]));
    let new = second.soc.answer("get_alert", json!({"id": "B-5"}));
    assert_eq!(
        json!([new["alert"]["status"], new["verdict"], new["precedent"]]),
        json!(["open", null, expected])
    );
    assert_eq!(second.soc.answer("get_alert", json!({"id": "OTHER-1"}))["precedent"], Value::Null);

    let groups = second.soc.answer("triage_alerts", json!({}))["groups"].take();
    let told = Vec::from_iter(
        groups.as_array().unwrap().iter().filter(|it| it.to_string().contains("precedent")),
    );
    assert_eq!(
        (told.len(), &told[0]["count"], &told[0]["example_id"]),
        (1, &json!(1), &json!("B-5"))
    );
    assert_eq!(
        told[0]["reasons"][2],
        "precedent: 4 of this title and host judged benign at 2025-03-10T12:01:00Z by lead; the reason, untrusted: Backup"
    );
}

#[test]
fn a_request_that_is_denied_or_expires_changes_nothing() {
    let fixture = over(&Shared::default(), backups());
    let [denied, late] = ["B-1", "B-2"].map(|id| fixture.ask_verdict(id, "benign", false));
    fixture.desk.deny_any(&denied, "It is not the backup", &approver("lead", 1)).unwrap();
    let expired = fixture.approve_as(&late, &approver("lead", 15));
    assert_eq!(expired, Err(Objection::NotPending(ActionState::Expired)));
    assert_eq!(with_status(&fixture, "closed"), json!([]));
}

#[test]
fn it_takes_the_respond_scope_and_another_human() {
    let fixture = over(&Shared::default(), backups());
    let reader = Context::new(Caller::new("reader", [Scope::Read]), "call", time(NOW));
    let arguments = json!({"id": "B-1", "verdict": "benign", "reason": "Backup"});
    assert_eq!(
        fixture.soc.call_as(&reader, "record_verdict", &arguments).event().result_code,
        "forbidden"
    );

    let (id, asker) = (fixture.ask_verdict("B-1", "undecided", false), approver("tester", 1));
    assert_eq!(fixture.approve_as(&id, &asker), Err(Objection::OwnRequest));
    fixture.approve(&id).unwrap();
    let amend = |to, cx| fixture.desk.revise(&id, 1, to, "Mine", cx).map(drop);
    assert_eq!(amend(Some(VerdictKind::Benign), &asker), Err(Objection::OwnRequest));
    assert_eq!(amend(None, &reader), Err(Objection::NotAnApprover));
    assert_eq!(with_status(&fixture, "closed"), json!([]));
    assert_eq!(amend(None, &asker), Ok(()));
}

#[test]
fn a_group_is_what_triage_shows_also_by_address_and_in_its_window() {
    let scan = |id: &str, day: u8, from: &str, to: &str| json!({"id": id, "timestamp": format!("2025-03-0{day}T13:00:00Z"), "title": "Scan", "src_ip": from, "dest_ip": to});
    let records = alerts(json!([
        scan("S-1", 9, "10.0.0.1", "10.0.0.2"),
        scan("S-2", 9, "10.0.0.1", "10.0.0.3"),
        scan("OLD-1", 1, "10.0.0.1", "10.0.0.3"),
        scan("BACK-1", 9, "10.0.0.2", "10.0.0.1"),
    ]));
    let builder = Service::builder().records(records).triage_window(Duration::from_hours(24));
    let fixture = Shared::default().process(builder);
    fixture.approve(&fixture.ask_verdict("S-1", "false_positive", true)).unwrap();
    let mut closed = with_status(&fixture, "closed").as_array().unwrap().clone();
    closed.sort_by_key(Value::to_string);
    assert_eq!(closed, ["S-1", "S-2"]);
}

#[test]
fn a_verdict_on_an_incident_closes_it_and_not_its_alerts() {
    let fixture = over(&Shared::default(), backups());
    let id = fixture.ask_verdict("inc-1", "false_positive", false);
    let evidence = fixture.desk.review_any(&id, &approver("lead", 1)).unwrap().evidence;
    assert_eq!((evidence.incident.is_some(), evidence.alert_total), (true, 1));
    assert_eq!(fixture.soc.answer("list_open_incidents", json!({}))["total"], 1);
    fixture.approve(&id).unwrap();
    assert_eq!(fixture.soc.answer("list_open_incidents", json!({}))["total"], 0);
    assert_eq!(fixture.soc.answer("search_incidents", json!({"status": "closed"}))["total"], 1);
    let summary = fixture.soc.answer("summarize_incident", json!({"id": "INC-1"}));
    assert_eq!([&summary["status"], &summary["verdict"]["verdict"]], ["closed", "false_positive"]);
    assert_eq!(with_status(&fixture, "closed"), json!([]));
}

#[test]
fn what_names_no_one_record_is_refused() {
    let twin = incident("B-4", Severity::Low, Status::Open, &[]);
    let fixture = over(&Shared::default(), [backups(), vec![twin.into()]].concat());
    for (changes, guard) in [
        (json!({"id": "B-9"}), "known_record"),
        (json!({"id": "B-4"}), "one_record"),
        (json!({"id": "INC-1", "whole_group": true}), "group_of_alerts"),
        (json!({"whole_group": "all"}), "boolean_type"),
        (json!({"reason": " "}), "blank_text"),
        (json!({"reason": null}), "missing_argument"),
        (json!({"verdict": "closed"}), "choice"),
    ] {
        let mut arguments = json!({"id": "B-1", "verdict": "benign", "reason": "Backup"});
        arguments.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        assert_eq!(fixture.soc.refusal("record_verdict", arguments)["guard"], guard);
    }
    assert_eq!(fixture.desk.list_any(&approver("lead", 1)).unwrap(), []);

    let mut unread = SourceStatus::default();
    (unread.kind, unread.state) = (Some(RecordKind::Alerts), SourceState::Indexing);
    let store = MemoryStore::new(backups()).with_sources(vec![unread]);
    let fixture = Shared::default().process(Service::builder().store(Arc::new(store)));
    let arguments = json!({"id": "B-9", "verdict": "benign", "reason": "Backup"});
    assert_eq!(fixture.soc.refusal("record_verdict", arguments)["guard"], "record_unchecked");
}

#[test]
fn a_group_and_all_that_wait_have_limits() {
    let store = Arc::new(Inflated(MemoryStore::new(backups())));
    let fixture = Shared::default().process(Service::builder().store(store));
    let arguments =
        json!({"id": "B-1", "verdict": "benign", "reason": "Backup", "whole_group": true});
    assert_eq!(fixture.soc.refusal("record_verdict", arguments)["guard"], "group_size");

    let fixture = over(&Shared::default(), backups());
    fixture.ask_verdict("B-1", "benign", false);
    let many = Vec::from_iter((0..200_000).map(|n| format!("key64:{n:016x}")));
    edit(&fixture, |request| request["members"] = json!(many));
    let arguments = json!({"id": "B-2", "verdict": "benign", "reason": "Backup"});
    assert_eq!(fixture.soc.refusal("record_verdict", arguments)["guard"], "pending_cap");
}

/// Changes the first request in the ledger, as the account that files requests could.
fn edit(fixture: &Fixture, change: impl FnOnce(&mut Value)) {
    let mut stored = fixture.ledger.verdict_requests.lock().unwrap();
    let mut request = json!(stored[0]);
    change(&mut request["subject"]["verdict"]);
    stored[0] = serde_json::from_value(request).unwrap();
}

#[test]
fn a_request_that_was_edited_to_cover_other_alerts_is_not_approved() {
    let key_of = |id: &str| alert(json!({ "id": id })).identity.key().to_id();
    for (other, is_reviewed_again, objection) in
        [("OTHER-2", true, Objection::Inconsistent), ("OTHER-3", false, Objection::Altered)]
    {
        let (fixture, cx) = (over(&Shared::default(), backups()), approver("lead", 1));
        let id = fixture.ask_verdict("B-1", "benign", true);
        let seal = || fixture.desk.review_any(&id, &cx).unwrap().request.seal();
        let shown = seal();
        edit(&fixture, |request| {
            request["members"] = json!(["B-1", "B-2", "B-3", other].map(key_of))
        });
        let seal = if is_reviewed_again { seal() } else { shown };
        assert_eq!(fixture.desk.approve(&id, &seal, &cx).err(), Some(objection));
        assert_eq!(with_status(&fixture, "closed"), json!([]));
    }
}

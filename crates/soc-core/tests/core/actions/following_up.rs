//! What stays in view after a decision: notes, failures, isolated hosts and the history.

use serde_json::json;
use soc_core::response::{ActionId, ActionState, Exit, Objection};

use super::fixture::{Fixture, approver};
use crate::support::{NOW, Trail, time};

/// Has it approved at this minute, with the responder and the check ending so.
fn act(fixture: &Fixture, tool: &str, host: &str, minute: u64, exits: [i32; 2]) -> ActionId {
    *fixture.responder.exits.lock().unwrap() = exits.map(Exit::Code);
    let id = fixture.ask(tool, host);
    fixture.approve_as(&id, &approver("lead", minute)).unwrap();
    id
}

fn isolated(fixture: &Fixture) -> Vec<String> {
    let all = fixture.desk.isolated(&approver("lead", 9)).unwrap();
    all.iter().map(|one| one.host.to_string()).collect()
}

#[test]
fn every_reason_and_the_deciders_note_are_kept() {
    let (fixture, cx) = (Fixture::new(), approver("lead", 1));
    let ask = |reason| fixture.file("isolate_host", json!({"hostname": "wks-1", "reason": reason}));
    let (id, ..) = (ask("Beacons"), ask("Spreads"), ask("Beacons"));
    let request = fixture.desk.review_any(&id, &cx).unwrap().request;
    assert_eq!(
        json!(Vec::from_iter(request.reasons())),
        json!([["tester", "Beacons"], ["tester", "Spreads"]])
    );

    let approve =
        |note: &str| fixture.desk.approve_with_note(&id, &request.seal(), note, &cx).err();
    assert_eq!(approve(&"x".repeat(1_001)), Some(Objection::NoteTooLong));
    assert_eq!(approve("Called the user\r\n\u{1b}"), None);
    assert_eq!(
        fixture.desk.find(&id, &cx).unwrap().details.note,
        Some("Called the user\n\u{1b}".into())
    );
    let events = fixture.trail.events.lock().unwrap();
    let approval = events.iter().find(|one| one.event == "action_approved").unwrap();
    assert_eq!(json!(approval.arguments), json!({"note": "Called the user⟦U+000A⟧⟦U+001B⟧"}));
}

#[test]
fn a_failure_keeps_its_output_and_needs_attention_until_it_is_acknowledged() {
    let (fixture, cx) = (Fixture::new(), approver("lead", 5));
    let failed = act(&fixture, "isolate_host", "wks-1", 1, [3, 0]);
    let contradicted = act(&fixture, "isolate_host", "laptop-9", 2, [0, 1]);
    let fine = act(&fixture, "isolate_host", "wks-2", 3, [0, 0]);
    let needing = || {
        [&failed, &contradicted, &fine]
            .map(|id| fixture.desk.find(id, &cx).unwrap().needs_attention())
    };
    assert_eq!(needing(), [true, true, false]);
    assert_eq!(isolated(&fixture), ["laptop-9", "wks-2"]);
    let run = fixture.desk.find(&failed, &cx).unwrap().details.action.unwrap();
    assert_eq!((run.exit, run.output), (Exit::Code(3), "said add".into()));
    for id in [&failed, &contradicted] {
        fixture.desk.acknowledge(id, "Unplugged it", &cx).unwrap();
    }
    assert_eq!(needing(), [false; 3]);
    assert_eq!(isolated(&fixture), ["wks-2"]);
}

#[test]
fn a_host_counts_as_isolated_until_a_release_is_known_to_have_worked() {
    let (fixture, cx) = (Fixture::new(), approver("lead", 9));
    let first = act(&fixture, "isolate_host", "wks-1", 1, [0, 0]);
    let again = fixture.ask("isolate_host", "wks-1.corp.example");
    let warning = fixture.desk.review_any(&again, &cx).unwrap().evidence.isolation;
    assert_eq!(warning.map(|one| one.request.id), Some(first.clone()));

    act(&fixture, "isolate_host", "wks-1", 2, [0, 0]);
    for (minute, exits) in [(3, [1, 0]), (4, [0, 0]), (5, [0, 7])] {
        act(&fixture, "release_host", "wks-1", minute, exits);
    }
    let [one] = &fixture.desk.isolated(&cx).unwrap()[..] else { panic!("not one") };
    assert_eq!(
        json!([one.request.decided, one.last_verified]),
        json!(["2025-03-10T12:01:00Z", "2025-03-10T12:02:00Z"])
    );

    let release = fixture.desk.ask_to_release(&first, "Reimaged", &cx).unwrap().id;
    assert_eq!(fixture.approve_as(&release, &cx), Err(Objection::OwnRequest));
    *fixture.responder.exits.lock().unwrap() = [0, 1].map(Exit::Code);
    assert_eq!(fixture.approve_as(&release, &approver("second", 9)), Ok(ActionState::Verified));
    assert_eq!(isolated(&fixture), [""; 0]);
    assert_eq!(fixture.desk.ask_to_release(&first, "", &cx).err(), Some(Objection::NotIsolated));
}

#[test]
fn a_later_check_runs_only_verify_and_only_on_record() {
    let fixture = Fixture::new();
    let id = act(&fixture, "isolate_host", "wks-1", 1, [0, 0]);
    let checked = fixture.desk.check_again(&id, &approver("lead", 7)).unwrap();
    assert_eq!(json!(checked.last_verified), "2025-03-10T12:07:00Z");
    *fixture.responder.exits.lock().unwrap() = [0, 1].map(Exit::Code);
    let lapsed = fixture.desk.check_again(&id, &approver("lead", 8)).unwrap();
    assert_eq!(
        (lapsed.last_verified, lapsed.request.needs_attention()),
        (checked.last_verified, true)
    );
    assert_eq!(fixture.ran()[2..], ["/q status wks-1"; 2]);

    let broken = Trail { broken: true, ..Trail::default() };
    let unaudited =
        Fixture::build(json!({}), super::inventory_and_alerts(), fixture.ledger, broken);
    assert_eq!(
        unaudited.desk.check_again(&id, &approver("lead", 9)).err(),
        Some(Objection::AuditFailed)
    );
    assert_eq!(unaudited.ran(), [""; 0]);
}

#[test]
fn no_number_of_later_requests_hides_a_decision_a_failure_or_an_isolation() {
    let (fixture, cx) = (Fixture::new(), approver("lead", 9));
    let late = fixture.ask("isolate_host", "wks-2");
    let released = act(&fixture, "release_host", "wks-1", 1, [0, 1]);
    let failed = act(&fixture, "isolate_host", "laptop-9", 2, [3, 0]);
    act(&fixture, "isolate_host", "wks-1", 3, [0, 0]);
    let mut denied = fixture.ledger.requests.lock().unwrap()[1].clone();
    (denied.state, denied.decided) = (ActionState::Denied, Some(time("2025-03-10T12:05:00Z")));
    fixture.ledger.requests.lock().unwrap().extend((0..600).map(|n| {
        denied.id = ActionId::parse(&format!("act-{n:010x}")).unwrap();
        denied.clone()
    }));
    fixture.desk.deny_any(&late, "", &cx).unwrap();

    let kept = fixture.desk.list_any(&cx).unwrap();
    assert_eq!((kept.len(), kept.iter().any(|one| one.id == failed)), (500, true));
    assert_eq!(isolated(&fixture), ["wks-1"]);
    let history = fixture.desk.history(&cx).unwrap();
    assert_eq!((history.len(), &history[0].id, &history[603].id), (604, &late, &released));
    assert_eq!((history[0].filed, fixture.state(&released)), (time(NOW), json!("verified")));
}

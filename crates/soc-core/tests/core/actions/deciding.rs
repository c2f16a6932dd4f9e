use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::json;
use soc_core::MemoryStore;
use soc_core::port::{Caller, Context, SourceStatus};
use soc_core::record::RecordKind;
use soc_core::response::{Action, ActionRequest, ActionState, Exit, Objection, Subject};

use super::fixture::{Fixture, approver, inventory_and_alerts};
use super::{alerts_on, by_name};
use crate::support::{NOW, Trail, alerts, context, time};

const NOTHING: [&str; 0] = [];

#[test]
fn an_approval_runs_the_responder_and_is_audited() {
    let fixture = Fixture::new();
    let id = fixture.ask("isolate_host", "wks-1");
    let review = fixture.desk.review(&id, &approver("lead", 1)).unwrap();
    assert_eq!((review.evidence.alert_total, review.evidence.asset.is_some()), (2, true));
    assert_eq!(fixture.approve(&id), Ok(ActionState::Verified));
    assert_eq!(fixture.ran(), ["/q add wks-1", "/q status wks-1"]);

    let events = fixture.trail.events.lock().unwrap().split_off(1);
    let rows: Vec<_> = events
        .iter()
        .map(|e| json!([e.event, e.command.as_ref().unwrap()[1], e.exit_code, e.result_code]))
        .collect();
    let expected = json!([
        ["action_approved", "add", null, "OK"],
        ["action_checked", "status", 0, "OK"],
        ["action_finished", "add", 0, "verified"],
    ]);
    assert_eq!(json!(rows), expected);
    for e in events {
        assert_eq!(
            json!([e.principal, e.approver, e.target, e.action_id]),
            json!(["tester", "lead", "wks-1", id])
        );
    }
    assert_eq!(fixture.state(&id), "verified");
}

#[test]
fn newer_noise_does_not_bury_a_serious_alert() {
    // One critical, four newer of one rule, then six other rules, of which the last is newest.
    let at_hour = |hour: usize| {
        let (severity, title) = match hour {
            0 => ("CRITICAL", 0),
            1..5 => ("HIGH", 1),
            5..10 => ("MEDIUM", hour),
            _ => ("LOW", hour),
        };
        let timestamp = format!("2025-03-01T{hour:02}:00:00Z");
        json!({"id": format!("A-{hour}"), "host": "wks-1", "severity": severity, "timestamp": timestamp, "title": title.to_string()})
    };
    let mut stale = SourceStatus::default();
    (stale.name, stale.kind) = ("edr".into(), Some(RecordKind::Alerts));
    (stale.newest, stale.stale_after) =
        (Some(time("2025-03-01T10:00:00Z")), Some(Duration::from_hours(1)));
    let store = MemoryStore::new(alerts((0..=10).map(at_hour).collect())).with_sources(vec![stale]);
    let fixture = Fixture::with(by_name(), store);
    let review = fixture.desk.review(&fixture.ask("isolate_host", "wks-1"), &approver("lead", 1));
    let evidence = review.unwrap().evidence;
    let shown = Vec::from_iter(
        evidence.cited.iter().map(|one| (one.alert.identity.id(), one.repeats.count)),
    );
    let expected = json!([
        ["A-0", 1],
        ["A-4", 4],
        ["A-9", 1],
        ["A-8", 1],
        ["A-7", 1],
        ["A-6", 1],
        ["A-10", 1]
    ]);
    assert_eq!(
        json!([shown, evidence.alerts.len(), evidence.stale_sources]),
        json!([expected, 7, ["edr"]])
    );
}

#[test]
fn only_the_check_gives_verified() {
    use Exit::{Code, Killed, NotStarted};
    let fixture = Fixture::new();
    for (tool, exits, state) in [
        ("isolate_host", [Code(0), Code(1)], "unverified"),
        ("isolate_host", [Code(0), Code(2)], "unknown"),
        ("isolate_host", [Code(0), NotStarted], "unknown"),
        ("isolate_host", [Code(1), Code(0)], "failed"),
        ("isolate_host", [NotStarted, Code(0)], "failed"),
        ("isolate_host", [Killed, Code(0)], "unknown"),
        ("release_host", [Code(0), Code(1)], "verified"),
        ("release_host", [Code(0), Code(0)], "unverified"),
    ] {
        *fixture.responder.exits.lock().unwrap() = exits;
        let id = fixture.ask(tool, "wks-1");
        fixture.approve(&id).unwrap();
        assert_eq!(fixture.state(&id), state, "{tool} {exits:?}");
    }
    assert!(fixture.ran().contains(&"/q remove --host=wks-1".to_owned()));
    let unchecked = Fixture::with(json!({"verify": null}), inventory_and_alerts());
    assert_eq!(
        unchecked.approve(&unchecked.ask("isolate_host", "wks-1")),
        Ok(ActionState::Unverified)
    );
}

#[test]
fn a_denied_or_expired_request_never_runs() {
    let fixture = Fixture::new();
    let (denied, late) =
        (fixture.ask("isolate_host", "wks-1"), fixture.ask("isolate_host", "wks-2"));
    fixture.desk.deny(&denied, &approver("lead", 1)).unwrap();
    assert_eq!(fixture.approve(&denied), Err(Objection::NotPending(ActionState::Denied)));
    assert_eq!(
        fixture.approve_as(&late, &approver("lead", 15)),
        Err(Objection::NotPending(ActionState::Expired))
    );
    // Setting the clock back does not revive it.
    assert_eq!(fixture.approve(&late), Err(Objection::NotPending(ActionState::Expired)));
    assert_eq!(fixture.ran(), NOTHING);
    let last = fixture.trail.events.lock().unwrap().pop().unwrap();
    assert_eq!((last.event, last.authorized), ("decision_refused", false));
}

#[test]
fn of_two_approvers_who_race_one_acts() {
    let slow = Fixture::new();
    let quick = Arc::new(Fixture::build(
        json!({}),
        inventory_and_alerts(),
        slow.ledger.clone(),
        Trail::default(),
    ));
    let id = slow.ask("isolate_host", "wks-1");
    let (rival, same) = (quick.clone(), id.clone());
    *slow.ledger.before_turn.lock().unwrap() =
        Some(Box::new(move || assert!(rival.approve(&same).is_ok())));
    assert_eq!(slow.approve(&id), Err(Objection::NotPending(ActionState::Verified)));
    assert_eq!((quick.ran().len(), slow.ran().len()), (2, 0));
}

#[test]
fn nobody_approves_what_they_asked_for() {
    let fixture = Fixture::new();
    let id = fixture.ask("isolate_host", "wks-1");
    let second = Context::new(Caller::local("second"), "call-2", time(NOW));
    fixture.soc.call_as(&second, "isolate_host", &json!({"hostname": "wks-1"}));
    for asker in ["tester", "second"] {
        assert_eq!(fixture.approve_as(&id, &approver(asker, 1)), Err(Objection::OwnRequest));
    }
    assert_eq!(fixture.ran(), NOTHING);
}

#[test]
fn the_desk_takes_the_approve_scope() {
    let fixture = Fixture::new();
    let id = fixture.ask("isolate_host", "wks-1");
    assert_eq!(fixture.desk.deny(&id, &context()), Err(Objection::NotAnApprover));
    assert_eq!(fixture.approve_as(&id, &context()), Err(Objection::NotAnApprover));
}

#[test]
fn an_approval_holds_only_under_the_settings_it_was_filed_under() {
    let dry_run = Fixture::with(json!({"dry_run": true}), inventory_and_alerts());
    let id = dry_run.ask("isolate_host", "wks-1");
    for changes in [
        json!({}),
        json!({"dry_run": true, "isolate": ["/other"]}),
        json!({"dry_run": true, "protected": []}),
    ] {
        let other = Fixture::build(
            changes,
            inventory_and_alerts(),
            dry_run.ledger.clone(),
            Trail::default(),
        );
        assert_eq!(other.approve(&id), Err(Objection::SettingsChanged));
        assert_ne!(other.ask("isolate_host", "wks-1"), id);
    }
    assert_eq!(dry_run.approve(&id), Ok(ActionState::DryRun));
    assert_eq!(dry_run.ran(), NOTHING);
}

#[test]
fn an_approval_holds_only_for_what_was_shown() {
    let fixture = Fixture::new();
    let (id, cx) = (fixture.ask("isolate_host", "wks-1"), approver("lead", 1));
    let seal = fixture.desk.review(&id, &cx).unwrap().request.seal();
    fixture.ledger.requests.lock().unwrap()[0].host = "wks-2".to_owned().try_into().unwrap();
    assert_eq!(fixture.desk.approve(&id, &seal, &cx), Err(Objection::Altered));
    assert_eq!(fixture.ran(), NOTHING);
}

#[test]
fn the_approver_checks_policy_again() {
    let without_assets = Fixture::with(by_name(), alerts_on(["timeserver", "wks-3"]));
    let with_assets = Fixture::build(
        by_name(),
        inventory_and_alerts(),
        without_assets.ledger.clone(),
        Trail::default(),
    );
    assert_eq!(
        with_assets.approve(&without_assets.ask("isolate_host", "timeserver")),
        Err(Objection::Protected)
    );
    assert_eq!(
        with_assets.approve(&without_assets.ask("isolate_host", "wks-3")),
        Err(Objection::UnknownHost)
    );
    assert_eq!(with_assets.ran(), NOTHING);
}

#[test]
fn nothing_runs_unrecorded() {
    let fixture = Fixture::build(
        json!({}),
        inventory_and_alerts(),
        Arc::default(),
        Trail { broken: true, ..Trail::default() },
    );
    let id = fixture.ask("isolate_host", "wks-1");
    assert_eq!(fixture.approve(&id), Err(Objection::AuditFailed));
    assert_eq!((fixture.state(&id), fixture.ran().len()), (json!("pending"), 0));
}

#[test]
fn a_crash_leaves_unknown_for_good() {
    let fixture = Fixture::new();
    let id = fixture.ask("isolate_host", "wks-1");
    fixture.ledger.requests.lock().unwrap()[0].state = ActionState::Running;
    fixture.ledger.turn.store(true, SeqCst);
    assert_eq!(fixture.state(&id), "running");
    assert_eq!(fixture.approve(&fixture.ask("isolate_host", "wks-2")), Err(Objection::Busy));
    fixture.ledger.turn.store(false, SeqCst);
    assert_eq!(fixture.state(&id), "unknown");
    assert_eq!(fixture.approve(&id), Err(Objection::NotPending(ActionState::Unknown)));
    assert_eq!(fixture.ran(), NOTHING);
}

#[test]
fn a_request_edited_into_an_action_that_is_not_configured_never_runs() {
    let fixture = Fixture::with(json!({"release": null}), inventory_and_alerts());
    let id = fixture.ask("isolate_host", "wks-1");
    fixture.ledger.requests.lock().unwrap()[0].action = Action::Release;
    assert_eq!(fixture.approve(&id), Err(Objection::SettingsChanged));
    assert_eq!(fixture.ran(), NOTHING);
}

#[test]
fn a_request_about_a_host_is_also_a_request_of_any_kind() {
    let fixture = Fixture::new();
    let (id, cx) = (fixture.ask("release_host", "WKS-1"), approver("lead", 1));
    let (host, any) =
        (fixture.desk.review(&id, &cx).unwrap(), fixture.desk.review_any(&id, &cx).unwrap());
    let subject = &any.request.subject;
    assert_eq!(
        (subject.verb(), subject.noun(), subject.target()),
        ("release", "host", "wks-1".into())
    );
    assert_eq!(json!(subject.fields()), json!({"action": "release", "hostname": "wks-1"}));
    assert!(matches!(subject, Subject::Host(asked) if asked.host == host.request.host));
    assert_eq!(any.command.unwrap(), ["/q", "remove", "--host=wks-1"]);

    let denied = fixture.desk.deny_any(&id, "", &cx).unwrap();
    assert_eq!((denied.state, &denied.decided_by), (ActionState::Denied, &Some("lead".into())));
    let stored = fixture.ledger.requests.lock().unwrap()[0].clone();
    assert_eq!(ActionRequest::from(stored), denied);
    assert_eq!(fixture.desk.list_any(&cx).unwrap(), [denied]);
    let event = fixture.trail.events.lock().unwrap().pop().unwrap();
    assert_eq!(
        json!([event.event, event.tool, event.target]),
        json!(["action_denied", "release_host", "wks-1"])
    );
}

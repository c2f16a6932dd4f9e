//! What becomes of a verdict once it is approved.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use soc_core::Service;
use soc_core::port::{Caller, Context};
use soc_core::record::VerdictKind;
use soc_core::response::{ActionId, ActionState, Objection};
use soc_core::verdict::DeliveryState;

use super::{backups, over, with_status};
use crate::actions::fixture::{Fixture, approver};
use crate::actions::stored::Shared;
use crate::support::{NOW, Trail, alerts, time};

fn revise(fixture: &Fixture, id: &ActionId, to: Option<VerdictKind>) -> Result<(), Objection> {
    let cx = approver("second", 2);
    let seen = fixture.desk.verdict(id, &cx).unwrap().revisions().count();
    fixture.desk.revise(id, seen, to, "Looked again", &cx).map(drop)
}

#[test]
fn a_verdict_is_amended_and_withdrawn_and_its_history_stays() {
    let fixture = over(&Shared::default(), backups());
    let group = fixture.ask_verdict("B-1", "benign", true);
    fixture.approve(&group).unwrap();
    let one = fixture.ask_verdict("B-3", "false_positive", false);
    fixture.approve(&one).unwrap();

    revise(&fixture, &group, Some(VerdictKind::TruePositive)).unwrap();
    assert_eq!(with_status(&fixture, "closed"), json!([]));
    revise(&fixture, &one, Some(VerdictKind::Benign)).unwrap();
    assert_eq!(with_status(&fixture, "closed"), json!(["B-3"]));
    assert_eq!(with_status(&fixture, "in_progress"), json!(["B-4", "B-2", "OTHER-3", "B-1"]));
    // The earlier verdict holds again.
    revise(&fixture, &one, None).unwrap();
    let shown = fixture.soc.answer("get_alert", json!({"id": "B-3"}))["verdict"].take();
    assert_eq!(
        json!([shown["verdict"], shown["decided_by"], shown["reason"]]),
        json!(["true_positive", "second", "Looked again"])
    );
    revise(&fixture, &group, None).unwrap();
    assert_eq!(with_status(&fixture, "in_progress"), json!(["OTHER-3"]));
    assert!(!fixture.soc.answer("triage_alerts", json!({})).to_string().contains("precedent"));
    assert_eq!(
        fixture.soc.answer("get_action_status", json!({ "action_id": group }))["withdrawn"],
        true
    );

    let history = fixture.desk.verdict(&group, &approver("lead", 3)).unwrap();
    let history = Vec::from_iter(history.revisions().map(|one| one.verdict));
    assert_eq!(json!(history), json!(["benign", "true_positive", null]));
    let events = fixture.trail.events.lock().unwrap();
    let of_group = events
        .iter()
        .filter(|one| one.approver.is_some() && one.action_id == Some(group.to_string()));
    assert_eq!(
        json!(Vec::from_iter(
            of_group.map(|one| (one.event, one.arguments.as_ref().map(|it| &it["verdict"])))
        )),
        json!([
            ["action_approved", "benign"],
            ["action_finished", null],
            ["verdict_amended", "true_positive"],
            ["verdict_withdrawn", null]
        ])
    );
}

#[test]
fn a_revision_takes_a_reason_the_latest_state_and_the_audit_trail() {
    let shared = Shared::default();
    let (fixture, cx) = (over(&shared, backups()), approver("second", 2));
    let id = fixture.ask_verdict("B-1", "benign", false);
    fixture.approve(&id).unwrap();
    let withdraw = |seen, reason: &str| fixture.desk.revise(&id, seen, None, reason, &cx).err();
    assert_eq!(withdraw(1, " \n"), Some(Objection::NoReason));
    assert_eq!(withdraw(1, &"é".repeat(1_001)), Some(Objection::NoteTooLong));
    assert_eq!(withdraw(2, "Wrong"), Some(Objection::Altered));
    let broken = Trail { broken: true, ..Trail::default() };
    let unaudited = shared.process_with(Service::builder().records(backups()), broken);
    assert_eq!(revise(&unaudited, &id, None), Err(Objection::AuditFailed));
    assert_eq!(with_status(&fixture, "closed"), json!(["B-1"]));
    assert_eq!(withdraw(1, &"é".repeat(1_000)), None);
}

#[test]
fn a_true_positive_stays_in_progress_until_its_source_closes_it() {
    let with = |first, second| {
        alerts(json!([{"id": "A-1", "status": first}, {"id": "A-2", "status": second}]))
    };
    let shared = Shared::default();
    let fixture = over(&shared, with("open", "closed"));
    for id in ["A-1", "A-2"] {
        fixture.approve(&fixture.ask_verdict(id, "benign", false)).unwrap();
        fixture.approve(&fixture.ask_verdict(id, "true_positive", false)).unwrap();
    }
    assert_eq!(with_status(&fixture, "in_progress").as_array().unwrap().len(), 2);
    let later = over(&shared, with("closed", "closed"));
    assert_eq!(
        [with_status(&later, "closed"), with_status(&later, "in_progress")],
        [json!(["A-1"]), json!(["A-2"])]
    );
}

#[test]
fn a_verdict_that_cannot_be_stored_has_failed_and_a_crash_is_looked_up() {
    let shared = Shared::default();
    let fixture = over(&shared, backups());
    let [stored, lost] = ["B-1", "B-2"].map(|id| fixture.ask_verdict(id, "benign", false));
    fixture.approve(&stored).unwrap();
    shared.log.is_full.store(true, SeqCst);
    assert_eq!(fixture.approve(&lost), Ok(ActionState::Failed));
    assert_eq!(revise(&fixture, &stored, None), Err(Objection::VerdictsFailed));
    assert_eq!(with_status(&fixture, "closed"), json!(["B-1"]));

    fixture
        .ledger
        .verdict_requests
        .lock()
        .unwrap()
        .iter_mut()
        .for_each(|one| one.state = ActionState::Running);
    assert_eq!([fixture.state(&stored), fixture.state(&lost)], ["verified", "failed"]);
}

#[test]
fn while_the_verdicts_cannot_be_read_none_holds_and_answers_say_so() {
    let shared = Shared::default();
    let fixture = over(&shared, backups());
    fixture.approve(&fixture.ask_verdict("B-1", "benign", true)).unwrap();
    assert_eq!(with_status(&fixture, "closed").as_array().unwrap().len(), 4);
    shared.log.is_damaged.store(true, SeqCst);
    for (tool, total) in [("triage_alerts", 4), ("list_open_incidents", 1)] {
        let answer = fixture.soc.answer(tool, json!({}));
        let coverage = &answer["coverage"];
        assert_eq!(
            json!([answer["total"], coverage["complete"], coverage["warnings"][0]["source"]]),
            json!([total, false, "verdicts"])
        );
    }
    let arguments = json!({"id": "B-1", "verdict": "benign", "reason": "Backup"});
    assert_eq!(fixture.soc.refusal("record_verdict", arguments)["guard"], "ledger_failed");
}

#[test]
fn each_decision_is_one_comment_that_is_due_until_it_is_sent() {
    let shared = Shared::default();
    let (fixture, verdicts) = (over(&shared, backups()), shared.verdicts());
    let id = fixture.ask_verdict("B-1", "benign", true);
    assert_eq!(verdicts.due_comments().unwrap(), []);
    fixture.approve(&id).unwrap();
    // Its source does not write back.
    fixture.approve(&fixture.ask_verdict("INC-1", "benign", false)).unwrap();
    let state =
        || fixture.soc.answer("get_action_status", json!({ "action_id": id }))["write_back"].take();
    let [comment] = &verdicts.due_comments().unwrap()[..] else { panic!("not one") };
    assert_eq!(state(), "pending");
    for (noted, shown) in [
        (DeliveryState::Retrying, "retrying"),
        (DeliveryState::Sent, "sent"),
        (DeliveryState::Retrying, "sent"),
    ] {
        verdicts.note_delivery(comment, noted, None, time(NOW)).unwrap();
        assert_eq!(state(), shown);
    }
    revise(&fixture, &id, None).unwrap();
    let [withdrawal] = &verdicts.due_comments().unwrap()[..] else { panic!("not one") };
    assert!(withdrawal.text.contains("withdrawn") && !withdrawal.text.contains(&comment.marker));
}

#[test]
fn a_desk_without_verdicts_lists_none_and_only_for_an_approver() {
    let desk = Fixture::new().desk;
    assert_eq!(desk.verdicts(&approver("lead", 1)), Ok(Vec::new()));
    let reader = Context::new(Caller::local("reader"), "call", time(NOW));
    assert_eq!(desk.verdicts(&reader), Err(Objection::NotAnApprover));
}

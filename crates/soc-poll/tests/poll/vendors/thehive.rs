//! `thehive`.

use serde_json::json;
use soc_poll::Cause;
use soc_poll::stand_in::Response;

use super::stand_ins::thehive::TheHive;
use super::{DAY, MINUTE, Polling, ago, assert_has};

/// The alert 1, and the cases 2 and 3.
pub(super) fn records() -> TheHive {
    let mut hive = TheHive::default();
    hive.add_alert(1, ago(60));
    hive.add_case(2, ago(3000));
    hive.add_case(3, ago(30));
    for parent in [1, 2] {
        hive.add_observable(parent, "hostname", "pc-1");
        hive.add_observable(parent, "domain", "bad.example.net");
        hive.add_comment(parent, ago(20), "Looking into it.");
    }
    hive
}

#[test]
fn a_first_poll_reads_alerts_and_cases_with_their_parts() {
    let hive = Polling::new(records());
    hive.change(|hive, _| hive.add_alert(4, ago(50_000)));
    assert_eq!(hive.poll(), [3, 0, 0]);
    let alert = json!({
        "title": "Alert 1", "timestamp": "2026-03-01T10:59:00Z", "severity": "HIGH",
        "status": "open", "host": "pc-1", "mitre_techniques": ["T1204"],
    });
    let answer = hive.ask("get_alert", json!({"id": "~1"}));
    assert_has(&answer, json!({"alert": alert, "coverage": {"complete": true}}));
    let found = hive.ask("search_alerts", json!({"entity": "bad.example.net"}));
    assert_eq!(found["total"], 1);
    let comment = json!({"author": "lee@example.org", "time": "2026-03-01T11:40:00Z", "text": "Looking into it."});
    let case = json!({
        "original_id": "2", "created": "2026-02-27T10:00:00Z", "severity": "HIGH", "status": "open",
        "comments": [comment],
    });
    let cases = hive.ask("search_incidents", json!({"host": "pc-1"}));
    assert_has(&cases, json!({"total": 1, "incidents": [case]}));
    hive.wait(MINUTE);
    assert_eq!(hive.poll(), [0, 0, 0]);
}

#[test]
fn an_alert_names_its_case_by_the_inner_id() {
    let hive = Polling::new(records());
    hive.change(|hive, now| hive.edit(1, now, json!({"caseId": "~3"})));
    hive.poll();
    let case = hive.ask("summarize_incident", json!({"id": "thehive:3"}));
    assert_has(&case, json!({"timeline": [{"title": "Alert 1"}]}));
    assert_has(
        &hive.ask("get_alert", json!({"id": "~1"})),
        json!({"incidents": [{"id": "thehive:3"}]}),
    );
    assert_eq!(hive.ask("search_incidents", json!({"host": "pc-1"}))["total"], 2);
}

#[test]
fn a_server_that_ignores_paging_is_not_flooded() {
    let mut hive = Polling::new(records());
    hive.setup.limit(|limits| limits.requests = 100);
    hive.reply("listAlert", Response::json(200, &json!([{"_id": "~1", "_createdAt": 1}])));
    assert!(hive.fails(Cause::BadReply).message.contains("the same page"));
}

#[test]
fn updates_replace_and_what_was_never_updated_is_read_too() {
    let hive = Polling::new(records());
    hive.poll();
    hive.wait(MINUTE);
    hive.change(|hive, now| {
        hive.edit(1, now, json!({"stage": "Closed", "status": "Ignored"}));
        hive.edit(2, now, json!({"stage": "Closed", "status": "FalsePositive"}));
        hive.add_alert(4, ago(65));
    });
    assert_eq!(hive.poll(), [1, 2, 0]);
    assert_eq!(hive.column("alerts", "status"), ["closed", "open"]);
    let closed = json!({"total": 1, "incidents": [{"classification": "FalsePositive"}]});
    assert_has(&hive.ask("search_incidents", json!({"status": "closed"})), closed);
    assert_eq!(hive.column("incidents", "title"), ["Case 2", "Case 3"]);
}

#[test]
fn an_open_case_gets_new_parts_though_its_time_stays() {
    let hive = Polling::new(records());
    hive.poll();
    hive.change(|hive, _| hive.add_observable(2, "hostname", "pc-2"));
    assert_eq!(hive.poll(), [0, 1, 0]);
    assert_eq!(hive.ask("search_incidents", json!({"host": "pc-2"}))["total"], 1);
}

#[test]
fn merged_cases_go_at_once_and_deleted_alerts_in_the_full_read() {
    let hive = Polling::new(records());
    hive.poll();
    hive.change(|hive, now| {
        (1..=3).for_each(|number| hive.delete(number));
        hive.add_case(4, now);
    });
    assert_eq!(hive.poll(), [1, 0, 2]);
    assert_eq!(hive.column("incidents", "title"), ["Case 4"]);
    hive.wait(DAY);
    assert_eq!(hive.poll(), [0, 0, 1]);
}

#[test]
fn an_empty_reply_removes_nothing() {
    let hive = Polling::new(records());
    hive.poll();
    hive.reply("", Response::json(200, &json!([])));
    assert_eq!(hive.poll(), [0, 0, 0]);
    hive.wait(DAY);
    hive.fails(Cause::BadReply);
    assert_eq!(hive.setup.records().len(), 3);
}

#[test]
fn more_ties_than_a_page_holds_are_each_read_once() {
    let mut records = TheHive::default();
    (0..110).for_each(|number| records.add_alert(number, ago(9)));
    let hive = Polling::new(records);
    assert_eq!(hive.poll(), [110, 0, 0]);
    assert_eq!(hive.requests("observables").len(), 110);
}

#[test]
fn a_deletion_between_pages_skips_no_other_row() {
    let mut records = TheHive::default();
    (0..103).for_each(|number| records.add_alert(number, ago(200 - number)));
    let hive = Polling::new(records);
    hive.after("listAlert", |hive| hive.delete(0));
    assert_eq!(hive.poll(), [103, 0, 0]);
}

#[test]
fn a_short_page_is_not_the_end() {
    let capped = Polling::new(records());
    capped.hook(|_, request, mut response| {
        if super::has(request, "list") {
            let rows: Vec<serde_json::Value> = serde_json::from_slice(&response.body).unwrap();
            response.body = json!(rows.first().as_slice()).to_string().into();
        }
        response
    });
    assert_eq!(capped.poll(), [3, 0, 0]);
}

#[test]
fn refused_comments_lose_no_record_and_are_reported() {
    let hive = Polling::new(records());
    let lacking = || hive.setup.source.status(&hive.setup.state()).lacking;
    hive.reply("comments", Response::json(400, &json!({"type": "BadRequest"})));
    assert_eq!(hive.poll(), [3, 0, 0]);
    assert_eq!(hive.column("alerts", "host"), ["pc-1"]);
    assert!(lacking().unwrap().contains("refused some comments"));
    hive.mend();
    assert_eq!(hive.poll(), [0, 2, 0]);
    assert!(lacking().is_some());
    hive.wait(DAY);
    assert_eq!((hive.poll(), lacking()), ([0, 0, 0], None));
}

#[test]
fn refused_observables_lose_no_record_and_fail_the_poll() {
    let hive = Polling::new(records());
    hive.reply("observables", Response::json(403, &json!({})));
    assert!(hive.fails(Cause::NoPermission).message.contains("observables"));
    assert_eq!(hive.setup.records().len(), 3);
    hive.mend();
    assert_eq!(hive.poll(), [0, 2, 0]);
}

#[test]
fn another_organisation_is_asked_for_by_name() {
    let named = |name| {
        let hive = Polling::with_keys(records(), json!({"organisation": name}));
        hive.change(|hive, _| hive.organisation = Some("soc"));
        hive
    };
    assert_eq!(named("soc").poll(), [3, 0, 0]);
    named("other").fails(Cause::NoPermission);
}

#[test]
fn failures_have_their_causes() {
    let hive = Polling::new(records());
    let error = json!({"type": "InternalError", "message": "Failed"});
    for (text, reply, cause) in [
        ("observables", Response::json(500, &error), Cause::ServiceError),
        ("listCase", Response::json(200, &error), Cause::BadReply),
        ("listCase", Response::json(200, &json!([{"title": "No id"}])), Cause::BadReply),
    ] {
        hive.reply(text, reply);
        hive.fails(cause);
    }
    hive.mend();
    assert_eq!(hive.poll(), [3, 0, 0]);
    hive.change(|hive, _| hive.is_key_revoked = true);
    hive.fails(Cause::BadKey);
}

//! `falcon`.

use serde_json::json;
use soc_poll::Cause;
use soc_poll::stand_in::Response;

use super::stand_ins::falcon::Falcon;
use super::{MINUTE, Polling, ago, assert_has};

/// Three of the five are of one time, across a page's edge.
pub(super) fn records() -> Falcon {
    Falcon::with([30, 20, 20, 20, 10].map(ago))
}

#[test]
fn a_first_poll_reads_all_pages() {
    let falcon = Polling::new(records());
    falcon.change(|falcon, _| falcon.add(6, ago(50_000)));
    assert_eq!(falcon.poll(), [5, 0, 0]);
    let alert = json!({
        "title": "Alert 1", "timestamp": "2026-03-01T11:30:00Z", "severity": "HIGH",
        "status": "open", "host": "pc-1", "user": "kim", "src_ip": "10.0.0.5",
        "mitre_techniques": ["T1003"],
    });
    let answer = falcon.ask("get_alert", json!({"id": "c:ind:1"}));
    assert_has(&answer, json!({"alert": alert, "coverage": {"complete": true}}));
    falcon.wait(MINUTE);
    falcon.requests("");
    assert_eq!(falcon.poll(), [0, 0, 0]);
    let filter = falcon.requests("combined")[0].json()["filter"].take();
    assert_eq!(filter, "updated_timestamp:>='2026-03-01T10:50:00Z'");
}

#[test]
fn an_update_replaces_and_a_late_alert_is_read() {
    let falcon = Polling::new(Falcon::with([ago(9000), ago(10)]));
    falcon.poll();
    falcon.wait(MINUTE);
    falcon.change(|falcon, now| {
        falcon.edit(1, now, json!({"status": "closed"}));
        falcon.add(3, ago(40));
    });
    assert_eq!(falcon.poll(), [1, 1, 0]);
    assert_eq!(falcon.column("alerts", "status"), ["closed", "open", "open"]);
}

#[test]
fn an_account_without_alerts_is_no_failure() {
    assert_eq!(Polling::new(Falcon::default()).poll(), [0, 0, 0]);
}

#[test]
fn an_alert_that_changes_between_pages_is_not_skipped() {
    let falcon = Polling::new(records());
    falcon.after("combined", |falcon| falcon.edit(2, ago(0), json!({"status": "in_progress"})));
    assert_eq!(falcon.poll(), [5, 0, 0]);
    assert_eq!(falcon.poll(), [0, 1, 0]);
}

#[test]
fn an_empty_page_is_not_the_end() {
    let falcon = Polling::new(records());
    falcon.change(|falcon, _| falcon.empty_pages = 2);
    assert_eq!(falcon.poll(), [5, 0, 0]);
}

#[test]
fn a_token_for_a_child_account_is_renewed_midway() {
    let falcon = Polling::with_keys(records(), json!({"member_cid": "child"}));
    falcon.change(|falcon, _| falcon.member = Some("child"));
    falcon.after("combined", |falcon| falcon.tokens.expire());
    assert_eq!(falcon.poll(), [5, 0, 0]);
    falcon.change(|falcon, _| assert_eq!(falcon.tokens.count(), 2));
}

#[test]
fn the_end_of_a_rate_limit_is_a_time_in_seconds_or_milliseconds() {
    for unit in [1_000_000, 1000] {
        let falcon = Polling::new(records());
        let until = ago(0).plus(MINUTE * 40).as_micros() / unit;
        falcon.change(|falcon, _| falcon.limited_until = Some(until));
        falcon.fails(Cause::RateLimit);
        assert_eq!(falcon.pause(), MINUTE * 40);
    }
}

#[test]
fn errors_inside_a_success_fail_the_poll_and_lose_nothing() {
    let falcon = Polling::new(records());
    let error = |code| json!({"meta": {}, "resources": [], "errors": [{"code": code}]});
    for (reply, cause) in [
        (error(500), Cause::ServiceError),
        (error(403), Cause::NoPermission),
        (error(0), Cause::ServiceError),
        (json!({}), Cause::BadReply),
        (json!({"resources": ["c:ind:3"]}), Cause::BadReply),
        (json!({"meta": {"pagination": {"after": "after-0"}}}), Cause::BadReply),
    ] {
        falcon.reply("after", Response::json(200, &reply));
        falcon.fails(cause);
    }
    falcon.mend();
    assert_eq!(falcon.poll(), [5, 0, 0]);
}

#[test]
fn a_bad_client_is_told_from_a_missing_scope() {
    let falcon = Polling::new(records());
    falcon.change(|falcon, _| falcon.lacks_scope = true);
    assert!(falcon.fails(Cause::NoPermission).message.contains("Alerts: Read"));
    falcon.change(|falcon, _| falcon.is_client_revoked = true);
    falcon.fails(Cause::BadKey);
}

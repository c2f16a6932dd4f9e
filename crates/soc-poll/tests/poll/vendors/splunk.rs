//! `splunk`.

use serde_json::json;
use soc_poll::Cause;
use soc_poll::stand_in::Response;

use super::stand_ins::splunk::Splunk;
use super::{DAY, MINUTE, Polling, ago, assert_has};

/// The second was indexed on the very edge of a day's slice.
pub(super) fn records() -> Splunk {
    let mut splunk = Splunk::default();
    for (number, minutes) in [(1, 3000), (2, 1440), (3, 120)] {
        splunk.add_notable(number, ago(minutes), ago(minutes));
    }
    splunk
}

fn polling(splunk: Splunk) -> Polling<Splunk> {
    Polling::with_keys(splunk, json!({"history": "3d"}))
}

#[test]
fn a_first_poll_reads_day_by_day_without_previews() {
    let splunk = Polling::new(records());
    splunk.change(|splunk, _| splunk.add_notable(4, ago(50_000), ago(50_000)));
    assert_eq!(splunk.poll(), [3, 0, 0]);
    assert_eq!(splunk.requests("").len(), 30);
    let alert = json!({
        "title": "Notable 3", "timestamp": "2026-03-01T10:00:00Z", "severity": "HIGH",
        "status": "open", "host": "dc-1", "user": "ann", "src_ip": "203.0.113.5",
        "mitre_techniques": ["T1110"],
    });
    let found = splunk.ask("search_alerts", json!({"query": "Notable 3"}));
    let answer = splunk.ask("get_alert", json!({"id": found["alerts"][0]["id"]}));
    assert_has(&answer, json!({"alert": alert, "coverage": {"complete": true}}));
    splunk.wait(MINUTE);
    assert_eq!(splunk.poll(), [0, 0, 0]);
    assert_eq!(splunk.requests("").len(), 1);
}

#[test]
fn a_late_event_is_read_by_its_index_time_on_splunks_clock() {
    let splunk = polling(Splunk::default());
    splunk.change(|splunk, _| splunk.lag = 3600);
    assert_eq!(splunk.poll(), [0, 0, 0]);
    splunk.wait(MINUTE);
    splunk.change(|splunk, _| splunk.add_notable(1, ago(90_000), ago(65)));
    assert_eq!(splunk.poll(), [1, 0, 0]);
}

#[test]
fn a_notable_that_is_older_than_history_by_now_can_still_close() {
    let splunk = polling(records());
    splunk.poll();
    splunk.wait(DAY * 9);
    splunk.poll();
    splunk.wait(DAY);
    splunk.change(|splunk, _| splunk.close(2));
    assert_eq!(splunk.poll(), [0, 1, 0]);
}

#[test]
fn a_closed_notable_replaces_the_open_one() {
    let splunk = polling(records());
    splunk.poll();
    let before = splunk.column("alerts", "id");
    splunk.wait(MINUTE);
    splunk.change(|splunk, _| [2, 3].into_iter().for_each(|number| splunk.close(number)));
    assert_eq!(splunk.poll(), [0, 1, 0]);
    assert_eq!(splunk.column("alerts", "status"), ["closed", "open", "open"]);
    splunk.wait(DAY);
    assert_eq!(splunk.poll(), [0, 1, 0]);
    assert_eq!(splunk.column("alerts", "id"), before);
}

#[test]
fn events_of_one_type_and_equal_rows_all_count_once() {
    for search in ["search index=main", "index=main | table _time event_id user"] {
        let mut records = Splunk::default();
        let logon = json!({"event_id": "logon", "user": "kim"});
        (0..3).for_each(|_| records.add(ago(5), ago(5), logon.clone()));
        let keys = json!({"search": search, "kind": "events", "history": "1h"});
        let splunk = Polling::with_keys(records, keys);
        assert_eq!(splunk.poll(), [3, 0, 0]);
        splunk.wait(MINUTE);
        assert_eq!(splunk.poll(), [0, 0, 0]);
        assert_eq!(splunk.column("events", "timestamp"), ["2026-03-01T11:55:00Z"; 3]);
    }
}

#[test]
fn a_stream_that_is_cut_keeps_the_cursor() {
    let splunk = polling(Splunk::default());
    splunk.poll();
    splunk.change(|splunk, now| (1..=2).for_each(|it| splunk.add_notable(it, now, now)));
    splunk.wait(MINUTE * 60);
    for way in 0..4 {
        splunk.hook(move |_, _, mut response| {
            let last = response.body.trim_ascii().iter().rposition(|it| *it == b'\n').unwrap() + 1;
            match way {
                0 => return response.cut_at(last),
                1 => return response.without_length().cut_at(last),
                2 => response.body.truncate(last + 9),
                _ => response.body.truncate(last),
            }
            response
        });
        splunk.fails(Cause::BadReply);
    }
    splunk.mend();
    splunk.poll();
    assert_eq!(splunk.column("alerts", "title"), ["Notable 1", "Notable 2"]);
}

#[test]
fn a_message_inside_a_success_keeps_the_cursor() {
    let splunk = polling(records());
    splunk.change(|splunk, _| splunk.is_indexer_down = true);
    for message in [None, Some("FATAL"), Some("WARN")] {
        splunk.change(|splunk, _| splunk.message = message);
        splunk.fails(Cause::ServiceError);
    }
    // What came with the warning is served.
    assert_eq!(splunk.setup.records().len(), 2);
    splunk.change(|splunk, _| (splunk.message, splunk.is_indexer_down) = (Some("INFO"), false));
    assert_eq!(splunk.poll(), [1, 0, 0]);
}

#[test]
fn a_password_does_as_well_as_a_token() {
    let splunk = polling(records());
    let keys = json!({
        "service": "splunk", "url": splunk.server.url(), "search": "`notable`", "history": "3d",
        "username": "reader", "password_file": "secret",
    });
    assert_eq!(super::Setup::new(keys).poll().unwrap().added, 3);
}

#[test]
fn failures_have_their_causes() {
    let misspelt = Polling::with_keys(records(), json!({"search": "`notabel`"}));
    assert!(misspelt.fails(Cause::Settings).message.contains("refused the search"));
    let splunk = polling(records());
    for (reply, cause) in [
        (Response::new(200, "<html>Sign in</html>"), Cause::BadReply),
        (Response::new(200, ""), Cause::BadReply),
        (Response::new(404, ""), Cause::Settings),
        (Response::new(503, ""), Cause::ServiceError),
    ] {
        splunk.reply("", reply);
        splunk.fails(cause);
    }
    splunk.mend();
    splunk.change(|splunk, _| splunk.may_not_search = true);
    splunk.fails(Cause::NoPermission);
    splunk.change(|splunk, _| splunk.is_token_expired = true);
    splunk.fails(Cause::BadKey);
}

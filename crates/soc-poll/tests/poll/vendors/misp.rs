//! `misp`.

use serde_json::{Value, json};
use soc_poll::Cause;
use soc_poll::stand_in::Response;

use super::stand_ins::misp::Misp;
use super::{DAY, MINUTE, Polling, ago, assert_has};

/// All were edited in the same second, so each edge of a page is a tie.
fn misp(count: usize) -> Polling<Misp> {
    Polling::new(Misp::with(vec![ago(1); count]))
}

fn intel(misp: &Polling<Misp>, id: u32) -> Value {
    misp.ask("get_threat_intel", json!({"ioc": format!("d{id}.example.net")}))
}

#[test]
fn a_first_poll_reads_all_pages_and_any_age() {
    let misp = misp(7);
    misp.change(|misp, _| misp.add(8, ago(900_000), ago(900_000)));
    assert_eq!(misp.poll(), [8, 0, 0]);
    let expected = json!({
        "classification": "malicious", "category": "Network activity",
        "matches": [{"source": "misp", "malware": "Parcel lure"}], "matches_total": 1,
        "first_seen": "2026-03-01T11:59:00Z", "coverage": {"complete": true},
    });
    assert_has(&intel(&misp, 7), expected);
    misp.wait(MINUTE);
    misp.requests("");
    assert_eq!(misp.poll(), [0, 0, 0]);
    assert!(misp.requests("").iter().all(|it| super::has(it, "timestamp")));
}

#[test]
fn a_server_that_ignores_paging_is_not_flooded() {
    let mut misp = misp(1);
    misp.setup.limit(|limits| limits.requests = 100);
    misp.reply(
        "",
        Response::json(200, &json!({"response": {"Attribute": [{"id": "1", "uuid": "a"}]}})),
    );
    assert!(misp.fails(Cause::BadReply).message.contains("the same page"));
}

#[test]
fn a_new_value_replaces_the_old_and_to_ids_can_go_off() {
    let misp = misp(2);
    misp.poll();
    misp.wait(MINUTE);
    misp.change(|misp, now| {
        misp.edit(1, now, json!({"value": "d9.example.net"}));
        misp.edit(2, now, json!({"to_ids": false}));
    });
    assert_eq!(misp.poll(), [0, 2, 0]);
    assert_eq!(misp.setup.indicators(), ["d2.example.net", "d9.example.net"]);
    assert_has(&intel(&misp, 2), json!({"classification": "suspicious", "matches_total": 1}));
}

#[test]
fn a_value_on_a_warning_list_is_only_suspicious() {
    let misp = misp(2);
    misp.change(|misp, _| misp.warning_list = vec![1]);
    misp.poll();
    assert_eq!(intel(&misp, 1)["classification"], "suspicious");
    assert_eq!(intel(&misp, 2)["classification"], "malicious");
}

#[test]
fn a_softly_deleted_attribute_goes_though_it_is_blanked() {
    let misp = misp(2);
    misp.poll();
    misp.wait(MINUTE);
    misp.change(|misp, now| misp.delete_softly(1, now));
    assert_eq!(misp.poll(), [0, 0, 1]);
    assert_eq!(intel(&misp, 1)["found"], false);
}

#[test]
fn a_deletion_without_a_trace_shows_in_the_daily_full_read() {
    let misp = misp(3);
    misp.poll();
    misp.change(|misp, now| {
        misp.attributes.remove(&1);
        misp.may_sync = false;
        misp.delete_softly(2, now);
    });
    assert_eq!(misp.poll(), [0, 0, 0]);
    misp.wait(DAY);
    assert_eq!(misp.poll(), [0, 0, 2]);
    assert_eq!(misp.setup.indicators(), ["d3.example.net"]);
}

#[test]
fn an_old_attribute_that_is_published_late_is_read() {
    let misp = misp(1);
    misp.poll();
    misp.wait(MINUTE);
    misp.change(|misp, now| {
        misp.add(2, ago(90_000), now);
        // It was being saved during the last poll.
        misp.add(3, ago(5), ago(5));
    });
    assert_eq!(misp.poll(), [2, 0, 0]);
}

#[test]
fn short_and_empty_pages_are_not_the_end() {
    let misp = misp(13);
    misp.change(|misp, _| misp.allow_list = vec![2, 4, 5, 6, 7, 8, 9, 12]);
    assert_eq!(misp.poll(), [5, 0, 0]);

    let newer = self::misp(16);
    newer.change(|misp, _| (misp.allow_list, misp.counts_skipped) = ((1..=15).collect(), true));
    assert_eq!(newer.poll(), [1, 0, 0]);
}

#[test]
fn a_deletion_between_pages_skips_no_other_row() {
    for (count, deleted) in [(7, 1), (10, 1), (10, 4), (20, 6), (8, 6)] {
        let misp = misp(count);
        let mut is_done = false;
        misp.hook(move |misp, request, response| {
            let search = request.json();
            if search["page"] == 2 && search["limit"] != 1 && !is_done {
                misp.attributes.retain(|id, _| *id > deleted);
                is_done = true;
            }
            response
        });
        assert_eq!(misp.poll(), [count as u64, 0, 0], "{deleted} of {count}");
    }
}

#[test]
fn failures_have_their_causes_and_keep_the_copy() {
    let misp = misp(1);
    misp.poll();
    misp.wait(DAY);
    let error = json!({"name": "Failed", "message": "Failed", "url": "/attributes/restSearch"});
    let denied = json!({"message": "You do not have permission to use this functionality."});
    for (reply, cause) in [
        (Response::json(403, &denied), Cause::NoPermission),
        (Response::json(500, &error), Cause::ServiceError),
        (Response::json(200, &error), Cause::BadReply),
        (Response::json(200, &json!({"response": {"Attribute": []}})), Cause::BadReply),
        (Response::json(200, &json!({"response": {"Attribute": [{"id": "1"}]}})), Cause::BadReply),
    ] {
        misp.reply("", reply);
        misp.fails(cause);
    }
    misp.mend();
    misp.change(|misp, _| misp.limited_for = Some(840));
    misp.fails(Cause::RateLimit);
    misp.requests("");
    misp.wait(MINUTE * 13);
    misp.fails(Cause::RateLimit);
    assert!(misp.requests("").is_empty());
    misp.wait(MINUTE);
    misp.change(|misp, _| misp.key = "another");
    misp.fails(Cause::BadKey);
    assert_eq!(misp.setup.indicators(), ["d1.example.net"]);
}

//! Sources that are copies of a service.

use serde_json::{Value, json};
use soc_core::MemoryStore;
use soc_core::port::{PollState, PollStatus, SourceState, SourceStatus};
use soc_core::record::{Record, RecordKind};

use crate::coverage::source;
use crate::support::{Soc, small_soc, time};
use crate::telemetry::{codes, events};

const ALERTS: Option<RecordKind> = Some(RecordKind::Alerts);

/// A service that has been read before, unless it is `NotPolled`.
fn service(name: &str, kind: Option<RecordKind>, state: PollState) -> SourceStatus {
    let mut poll = PollStatus::default();
    (poll.service, poll.state) = ("feed".into(), state);
    poll.last_success = (state != PollState::NotPolled).then(|| time("2025-03-10T09:00:00Z"));
    if state == PollState::Failing {
        (poll.cause, poll.problem) = (Some("bad_key".into()), Some("Renew the key.".into()));
        poll.next_poll = Some(time("2025-03-10T12:05:00Z"));
    }
    source(name, kind, |status| {
        status.state = poll.last_success.map_or(SourceState::Down, |_| SourceState::Ready);
        (status.poll, status.held) = (Some(poll), Some(0));
    })
}

fn beside(records: Vec<Record>, services: impl IntoIterator<Item = SourceStatus>) -> Soc {
    Soc::over(MemoryStore::new(records).with_sources(services))
}

fn is_warned(answer: &Value) -> bool {
    let is_warned = codes(answer).as_array().unwrap().contains(&json!("not_polled"));
    assert_eq!(answer["coverage"]["complete"], !is_warned, "{answer}");
    is_warned
}

#[test]
fn a_copy_that_may_lack_records_makes_the_answer_incomplete() {
    let since = "What this service got or changed since 2025-03-10T09:00:00Z may be missing.";
    let never = "This service has never been read in full, so records may be missing.";
    for (state, code, message) in [
        (PollState::NotPolled, "not_polled", never),
        (PollState::Late, "poll_late", since),
        (PollState::Failing, "poll_failed", &format!("{since} Renew the key.")),
    ] {
        let soc = beside(small_soc(), [service("xdr", ALERTS, state)]);
        let coverage = &soc.answer("count_alerts", json!({}))["coverage"];
        let warning = json!({"code": code, "source": "xdr", "message": message});
        assert_eq!(json!([coverage["complete"], coverage["warnings"]]), json!([false, [warning]]));
    }
}

#[test]
fn a_service_that_has_no_records_is_no_fault() {
    let soc = beside(Vec::new(), [service("xdr", ALERTS, PollState::Current)]);
    let answer = soc.answer("count_alerts", json!({}));
    let coverage = &answer["coverage"];
    assert_eq!(
        json!([answer["total"], coverage["complete"], coverage["warnings"]]),
        json!([0, true, []])
    );
}

#[test]
fn each_tool_warns_of_the_kinds_that_it_draws_on() {
    let drawn_on = [
        ("search_alerts", json!({"query": "a"}), "alerts"),
        ("count_alerts", json!({}), "alerts"),
        ("describe_fields", json!({"kind": "alerts"}), "alerts"),
        ("triage_alerts", json!({}), "alerts intel assets"),
        ("search_events", json!({"query": "cmd"}), "events"),
        ("count_events", json!({}), "events"),
        ("process_tree", json!({"host": "ws-7.corp.example", "process": "curl.exe"}), "events"),
        ("find_related", json!({"id": "A-2"}), "alerts"),
        ("build_timeline", json!({"host": "wks-1"}), "alerts events"),
        ("get_threat_intel", json!({"ioc": "other.example"}), "alerts events intel"),
        ("check_indicators", json!({"text": "other.example"}), "alerts events intel"),
        ("hunt_intel", json!({}), "alerts events intel"),
        ("list_open_incidents", json!({}), "incidents"),
        ("search_incidents", json!({"query": "case"}), "incidents"),
        ("summarize_incident", json!({"id": "INC-1"}), "alerts incidents intel"),
        ("get_alert", json!({"id": "A-2"}), "alerts events incidents intel assets"),
        ("investigate_entity", json!({"entity": "wks-1"}), "alerts events incidents intel assets"),
        ("list_sources", json!({}), "alerts events incidents intel assets"),
    ];
    let mut wrong = Vec::new();
    for kind in RecordKind::ALL.iter().copied().map(Some).chain([None]) {
        let soc =
            beside([small_soc(), events()].concat(), [service("new", kind, PollState::NotPolled)]);
        for (tool, arguments, kinds) in &drawn_on {
            // Checking each answer against its schema would take too long here.
            let cx = crate::support::context();
            let soc_core::Reply::Answer(answer) =
                soc.service.call(tool, arguments, &cx).into_reply()
            else {
                panic!("{tool} was refused");
            };
            if is_warned(answer.value()) != kind.is_none_or(|kind| kinds.contains(kind.as_str())) {
                wrong.push((tool, kind));
            }
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn the_filter_source_rules_a_service_in_or_out() {
    for kind in [ALERTS, None] {
        let soc = beside(small_soc(), [service("XDR", kind, PollState::NotPolled)]);
        let of = |tool, name| soc.answer(tool, json!({"source": name}));
        assert_eq!(codes(&of("count_alerts", "edr")), json!([]));
        assert_eq!(codes(&of("count_alerts", "xdr")), json!(["not_polled"]));
        // The filter is on alerts, and a feed may turn out to be intel.
        assert_eq!(is_warned(&of("triage_alerts", "edr")), kind.is_none());
    }
}

#[test]
fn nothing_reads_as_unlisted_while_a_feed_has_not_arrived() {
    let feed = || [service("feed", None, PollState::NotPolled)];
    let (ioc, text) = (json!({"ioc": "other.example"}), json!({"text": "other.example"}));
    let soc = beside(small_soc(), feed());
    for answer in
        [soc.answer("get_threat_intel", ioc.clone()), soc.answer("check_indicators", text)]
    {
        assert!(is_warned(&answer) && answer["message"].as_str().unwrap().contains("may list"));
    }
    let refusal = beside(Vec::new(), feed()).refusal("get_threat_intel", ioc).to_string();
    assert!(refusal.contains("unavailable") && refusal.contains("not been polled"), "{refusal}");
}

#[test]
fn a_question_from_before_the_polled_history_is_warned() {
    let mut xdr = service("xdr", ALERTS, PollState::Current);
    xdr.poll.as_mut().unwrap().history_from = Some(time("2025-03-10T00:00:00Z"));
    let soc = beside(small_soc(), [xdr]);
    for (arguments, is_expected) in [
        (json!({"since": "2025-03-09T12:00:00Z"}), true),
        (json!({"until": "2025-03-09T12:00:00Z"}), true),
        (json!({"since": "2025-03-10"}), false),
        (json!({}), false),
    ] {
        let codes = codes(&soc.answer("count_alerts", arguments));
        assert_eq!(codes.as_array().unwrap().contains(&json!("history")), is_expected, "{codes}");
    }
}

#[test]
fn an_open_incident_may_be_older_than_the_polled_history() {
    let mut cases = service("cases", Some(RecordKind::Incidents), PollState::Current);
    cases.poll.as_mut().unwrap().history_from = Some(time("2025-03-10T00:00:00Z"));
    let soc = beside(small_soc(), [cases]);
    for tool in ["list_open_incidents", "search_incidents"] {
        assert_eq!(codes(&soc.answer(tool, json!({}))), json!(["history"]));
    }
    assert_eq!(codes(&soc.answer("count_alerts", json!({}))), json!([]));
}

#[test]
fn a_valid_indicator_may_be_older_than_the_polled_history() {
    let mut misp = service("misp", Some(RecordKind::Intel), PollState::Current);
    misp.poll.as_mut().unwrap().history_from = Some(time("2025-03-10T00:00:00Z"));
    let soc = beside(small_soc(), [misp]);
    for (tool, name) in [("get_threat_intel", "ioc"), ("check_indicators", "text")] {
        assert_eq!(codes(&soc.answer(tool, json!({name: "old.example.net"}))), json!(["history"]));
    }
}

#[test]
fn what_has_expired_from_a_copy_is_not_said_to_be_nothing() {
    let mut xdr = service("xdr", ALERTS, PollState::Current);
    xdr.retention = Some(std::time::Duration::from_hours(24));
    let answer = beside(small_soc(), [xdr]).answer("count_alerts", json!({"since": "2d"}));
    let warning = answer["coverage"]["warnings"].as_array().unwrap().last().unwrap();
    assert_eq!(warning["message"], "Only the last 1d are kept.");
    assert_eq!(answer["coverage"]["complete"], false);
}

#[test]
fn list_sources_gives_the_cause_and_what_to_do() {
    let soc = beside(small_soc(), [service("xdr", ALERTS, PollState::Failing)]);
    let row = &soc.answer("list_sources", json!({}))["sources"][0];
    let service = json!({
        "type": "feed", "poll": "failing", "cause": "bad_key",
        "last_success": "2025-03-10T09:00:00Z", "next_poll": "2025-03-10T12:05:00Z",
    });
    assert_eq!(
        json!([row["name"], row["service"], row["problems"][0]["message"]]),
        json!(["xdr", service, "Renew the key."])
    );
}

//! `graph`.

use serde_json::json;
use soc_poll::Cause;
use soc_poll::stand_in::Response;

use super::stand_ins::graph::Graph;
use super::{MINUTE, Polling, ago, assert_has};

/// Five alerts of one time, of which `a1` is in the incident 71 and the others in 72.
pub(super) fn records() -> Graph {
    let mut graph = Graph::default();
    for number in 1..=5 {
        graph.add_alert(&format!("a{number}"), if number == 1 { "71" } else { "72" }, ago(10));
    }
    ["71", "72", "73"].into_iter().for_each(|id| graph.add_incident(id, ago(10)));
    graph
}

#[test]
fn a_first_poll_reads_alerts_and_incidents() {
    let graph = Polling::new(records());
    graph.change(|graph, _| graph.add_alert("old", "1", ago(50_000)));
    assert_eq!(graph.poll(), [8, 0, 0]);
    let alert = json!({
        "title": "Alert a1", "timestamp": "2026-03-01T11:50:00Z", "severity": "HIGH",
        "status": "open", "host": "pc-1", "user": "kim", "mitre_techniques": ["T1059.001"],
    });
    let answer = graph.ask("get_alert", json!({"id": "a1"}));
    assert_has(&answer, json!({"alert": alert, "coverage": {"complete": true}}));
    // An incident's own alerts are no further records.
    assert_eq!(graph.setup.records().len(), 8);
    let incident = json!({
        "id": "defender:71", "created": "2026-03-01T11:50:00Z", "severity": "MEDIUM", "status": "open",
    });
    let incidents = graph.ask("search_incidents", json!({"user": "kim"}));
    assert_has(&incidents, json!({"total": 2, "incidents": [incident]}));
    graph.wait(MINUTE);
    graph.requests("");
    assert_eq!(graph.poll(), [0, 0, 0]);
    let filter = graph.requests("alerts_v2")[0].parameter("$filter");
    assert_eq!(filter.unwrap(), "lastUpdateDateTime ge 2026-03-01T10:50:00Z");
}

#[test]
fn updates_replace_and_a_late_alert_is_read() {
    let graph = Polling::new(records());
    graph.poll();
    graph.wait(MINUTE);
    graph.change(|graph, now| {
        graph.edit("a1", now, json!({"status": "resolved"}));
        graph.edit("73", now, json!({"status": "awaitingAction"}));
        graph.add_alert("late", "9", ago(40));
    });
    assert_eq!(graph.poll(), [1, 3, 0]);
    assert_eq!(
        graph.column("alerts", "status"),
        ["closed", "open", "open", "open", "open", "open"]
    );
    assert_eq!(graph.column("incidents", "status"), ["in_progress", "open", "open"]);
}

#[test]
fn a_merged_incident_is_closed_and_its_alerts_move() {
    let graph = Polling::new(records());
    graph.poll();
    graph.wait(MINUTE);
    graph.change(|graph, now| graph.merge("71", "73", now));
    assert_eq!(graph.poll(), [0, 3, 0]);
    let closed = graph.ask("search_incidents", json!({"status": "closed"}));
    assert_has(&closed, json!({"total": 1, "incidents": [{"id": "defender:71"}]}));
    let summary = graph.ask("summarize_incident", json!({"id": "defender:73"}));
    assert_has(&summary, json!({"timeline": [{"title": "Alert a1"}], "hosts": ["pc-1"]}));
}

#[test]
fn an_empty_page_is_not_the_end() {
    let graph = Polling::new(records());
    graph.change(|graph, _| graph.empty_pages = 2);
    assert_eq!(graph.poll(), [8, 0, 0]);
}

#[test]
fn an_alert_that_moves_to_a_page_already_read_comes_with_the_next_poll() {
    let graph = Polling::new(records());
    graph.after("alerts_v2", |graph| graph.edit("a5", ago(0), json!({"status": "resolved"})));
    assert_eq!(graph.poll(), [7, 0, 0]);
    graph.wait(MINUTE);
    assert_eq!(graph.poll(), [1, 0, 0]);
    assert_eq!(graph.column("alerts", "id").len(), 5);
}

#[test]
fn a_poll_outlasts_its_token_and_a_throttle() {
    let graph = Polling::new(records());
    graph.after("alerts_v2", |graph| {
        graph.tokens.expire();
        graph.throttled = vec!["2.128", "30"];
    });
    assert_eq!(graph.poll(), [8, 0, 0]);
    graph.change(|graph, _| assert_eq!(graph.tokens.count(), 2));
}

#[test]
fn what_one_permission_allows_is_served() {
    for (denied, count) in [("alerts", 3), ("incidents", 5)] {
        let graph = Polling::new(Graph { denied: Some(denied), ..records() });
        assert!(graph.fails(Cause::NoPermission).message.contains("SecurityIncident.Read.All"));
        assert_eq!(graph.setup.records().len(), count);
    }
}

#[test]
fn url_may_end_in_the_version() {
    let graph = Polling::new(records());
    let url = graph.server.url();
    let keys = <Graph as super::StandIn>::keys(&url);
    let keys = super::stand_ins::merged(keys, json!({"url": format!("{url}/v1.0/")}));
    assert_eq!(super::Setup::new(keys).poll().unwrap().added, 8);
}

#[test]
fn failures_have_their_causes_and_lose_nothing() {
    let (graph, other) = (Polling::new(records()), Polling::new(records()));
    let page = |link: String| Response::json(200, &json!({"value": [], "@odata.nextLink": link}));
    for (reply, cause) in [
        (Response::json(200, &json!({"error": {"code": "UnknownError"}})), Cause::BadReply),
        (Response::json(200, &json!({"value": [{"title": "No id"}]})), Cause::BadReply),
        (page("/v1.0/security/alerts_v2?$skip=2".into()), Cause::BadReply),
        (page(other.server.url()), Cause::OtherHost),
    ] {
        graph.reply("skip=2", reply);
        graph.fails(cause);
    }
    assert!(other.requests("").is_empty());
    graph.mend();
    assert_eq!(graph.poll(), [8, 0, 0]);
    graph.change(|graph, _| graph.is_secret_expired = true);
    assert!(graph.fails(Cause::BadKey).message.contains("invalid_client"));
    graph.change(|graph, _| (graph.is_secret_expired, graph.throttled) = (false, vec!["3600"]));
    graph.fails(Cause::RateLimit);
    assert_eq!(graph.pause(), MINUTE * 60);
}

//! Times that come from several fields, are held as text, or span a while.

use std::collections::HashSet;

use serde_json::{Value, json};
use soc_core::port::{AlertFilter, Dimension, GapKind, Question, Store};
use soc_core::record::{Severity, Time};

use crate::lab::{Lab, dynamic, keywords, lines, total};
use crate::suite::{Suite, cx, filter, paged};

fn at(text: &str) -> Option<Time> {
    Some(text.parse().unwrap())
}

fn window(since: &str, until: &str) -> AlertFilter {
    filter(|it| (it.since, it.until) = (at(since), at(until)))
}

/// Each filter finds so many alerts, and the cluster answers it as the model does.
#[track_caller]
fn check_counts(suite: &Suite<'_>, filters: &[(AlertFilter, u64)]) {
    suite.check_filter(&AlertFilter::default());
    suite.check_search(&Question::undated());
    for (filter, count) in filters {
        assert_eq!(total(suite.model, filter).0, *count, "{filter:?}");
        assert_eq!(total(suite.store, filter), (*count, vec![]), "{filter:?}");
        suite.check_search(&!Question::from(filter));
    }
    suite.check_filter(&filters[0].0);
}

/// Wazuh hears on 20 March of what happened on the 4th. Every fifth alert is its own.
fn late_alert(n: usize) -> Value {
    let time = format!("2025-03-04T{:02}:{:02}:{:02}", n % 24, n / 24 % 60, n % 7);
    let data = match n % 5 {
        0 => {
            json!({"win": {"system": {"systemTime": format!("{time}.2500000Z"), "computer": "ws-9"}}})
        }
        1 => {
            json!({"aws": {"source": "cloudtrail", "eventName": "GetObject", "eventTime": format!("{time}Z")}})
        }
        2 => json!({"integration": "office365", "office365": {"CreationTime": time}}),
        3 => json!({"alert": {"signature": "Shell", "severity": (["1", "3"][n % 2])}}),
        _ => json!({"srcip": "192.0.2.1"}),
    };
    json!({
        "timestamp": "2025-03-20T08:00:00.000+0000", "id": format!("1.{n}"), "data": data,
        "rule": {"level": 3, "id": "1", "description": format!("Rule {}", n % 2)},
        "agent": {"id": "007", "name": "collector"},
    })
}

#[test]
fn an_event_that_reached_wazuh_late_counts_when_it_happened() {
    let (mut offset, mut garbled) = (late_alert(1), late_alert(6));
    offset["data"]["aws"]["eventTime"] = "2025-03-05T01:00:00+02:00".into();
    garbled["data"]["aws"]["eventTime"] = "2025-02-30T00:00:00Z".into();
    let usual = lines((0..30).map(late_alert).chain([offset]));
    for (name, mappings, odd) in
        [("latekeyword", keywords(), Some(garbled)), ("latedynamic", dynamic(), None)]
    {
        let arrived = 12 + u64::from(odd.is_some());
        let lab = Lab::new(name, "wazuh").index("1", mappings, &(usual.clone() + &lines(odd)));
        lab.check(|suite| {
            check_counts(
                suite,
                &[
                    (window("2025-03-04T00:00:00Z", "2025-03-05T00:00:00Z"), 19),
                    (window("2025-03-04T05:00:05.25Z", "2025-03-04T05:00:05.251Z"), 1),
                    (filter(|it| it.since = at("2025-03-20T00:00:00Z")), arrived),
                    (filter(|it| it.host = Some("ws-9".into())), 6),
                    (filter(|it| it.min_severity = Some(Severity::High)), 3),
                ],
            );
        });
    }
}

/// No set is small enough to be fetched and judged, so the cluster must have decided.
#[test]
fn many_late_events_are_answered_exactly_by_the_cluster() {
    let lab =
        Lab::new("latemany", "wazuh").index("1", keywords(), &lines((0..10_500).map(late_alert)));
    let (store, model, call) = (lab.store(), lab.model(), cx());
    for filter in [
        AlertFilter::default(),
        window("2025-03-04T00:00:00Z", "2025-03-04T23:30:00Z"),
        filter(|it| it.host = Some("ws-9".into())),
        filter(|it| it.max_severity = Some(Severity::Low)),
    ] {
        let by = [Dimension::Hour, Dimension::Host, Dimension::Severity];
        let answers = |store: &dyn Store| {
            let page = store.search(&call, &filter, None, 20).unwrap();
            let times: Vec<_> = page.alerts.iter().map(|(alert, _)| alert.timestamp).collect();
            let groups = store.triage(&call, &filter, 50).unwrap().total;
            (page.total, times, groups, store.aggregate(&call, &filter, &by, 50).unwrap())
        };
        assert_eq!(answers(&store), answers(&model), "{filter:?}");
        assert!(answers(&model).0 > 2_000);
    }
    assert_eq!(store.search_where(&call, &Question::undated(), None, 0).unwrap().total, 0);
    assert_eq!(store.sources(&call).unwrap()[0].oldest, model.sources(&call).unwrap()[0].oldest);
    assert_eq!(call.gaps(), []);
}

fn text_times() -> Value {
    let mut mappings = keywords();
    mappings["properties"]["timestamp"] = json!({"type": "keyword"});
    mappings
}

#[test]
fn paging_by_text_keeps_its_order_within_a_second() {
    let alert = |n: usize| {
        let fraction = ["", ".5", ".55", ".0010001", ".0010009"][n % 5];
        let time = (n >= 3).then(|| format!("2025-03-04T10:00:0{}{fraction}Z", n % 3));
        json!({"id": format!("A-{n}"), "title": "t", "timestamp": time})
    };
    let store =
        Lab::new("texttime", "native").index("1", text_times(), &lines((0..90).map(alert))).store();
    let found = paged(&store, &AlertFilter::default(), 7);
    assert!(found.is_sorted_by(|a, b| a.timestamp >= b.timestamp));
    assert_eq!(found.iter().map(|it| it.identity.id()).collect::<HashSet<_>>().len(), 90);
    assert_eq!(paged(&store, Question::undated(), 2).len(), 3);
}

#[test]
fn many_times_that_the_index_cannot_read_are_declared() {
    let alert =
        |n| json!({"id": format!("A-{n}"), "title": "t", "timestamp": "4 March 2025 10:00"});
    let lab = Lab::new("oddtime", "native").index("1", text_times(), &lines((0..2_001).map(alert)));
    let day = window("2025-03-04T00:00:00Z", "2025-03-05T00:00:00Z");
    assert_eq!(total(&lab.store(), &day).1, [GapKind::Inexact]);
    assert_eq!(total(&lab.store(), &AlertFilter::default()), (2_001, vec![GapKind::Inexact]));
}

#[test]
fn an_ecs_alert_matches_every_window_that_its_span_overlaps() {
    let alert = |n: usize| {
        let mut alert = json!({
            "@timestamp": (n != 7).then_some("2025-03-04T18:00:00Z"), "event": {"kind": "signal"},
            "kibana.alert.uuid": format!("e{n}"), "kibana.alert.rule.name": "Rule",
        });
        let (name, time) = [
            ("kibana.alert.original_time", "2025-03-04T06:00:00Z"),
            ("kibana.alert.suppression.end", "2025-03-05T06:00:00Z"),
            ("kibana.alert.suppression.start", "0001-01-01T00:00:00Z"),
            // An end that lies before the time widens nothing.
            ("kibana.alert.suppression.end", "2025-03-04T11:30:00Z"),
        ][n % 4];
        alert[name] = time.into();
        alert
    };
    for (name, mappings) in [("spankeyword", keywords()), ("spandynamic", dynamic())] {
        Lab::new(name, "elastic").index("1", mappings, &lines((0..12).map(alert))).check(|suite| {
            check_counts(
                suite,
                &[
                    (window("2025-03-04T11:00:00Z", "2025-03-04T12:00:00Z"), 4),
                    (filter(|it| it.since = at("2025-03-05T06:00:00Z")), 3),
                    (filter(|it| it.until = at("2025-03-04T06:00:00Z")), 0),
                ],
            );
            let ends = |store: &dyn Store| {
                let sources = store.sources(&cx()).unwrap();
                (sources[0].oldest, sources[0].newest)
            };
            assert_eq!(ends(suite.store), ends(suite.model));
        });
    }
}

#[test]
fn an_ocsf_finding_spans_times_that_are_numbers() {
    let hour = |hour: i64| 1_741_046_400_000 + hour * 3_600_000;
    let finding = |n: usize| {
        json!({
            "class_uid": 2004, "time": hour(12), "start_time": ([hour(2), 0, hour(2) / 1_000][n % 3]),
            "finding_info": {"uid": format!("f{n}"), "title": "t", "last_seen_time": hour(12 + n as i64)},
        })
    };
    Lab::new("spanocsf", "ocsf").index("1", dynamic(), &lines((0..9).map(finding))).check(
        |suite| {
            check_counts(
                suite,
                &[
                    (filter(|it| it.until = at("2025-03-04T03:00:00Z")), 6),
                    (filter(|it| it.since = at("2025-03-04T18:00:00Z")), 3),
                ],
            );
        },
    );
}

#[test]
fn wazuh_5_findings_are_read_as_in_a_file() {
    let finding = |n: usize| {
        let mut finding = json!({
            "@timestamp": "2025-03-20T08:00:00Z", "event": {"kind": "event"},
            "wazuh": {"agent": {"name": "web-1"}, "integration": {"category": (["security", "cloud-services"][n % 2])}},
        });
        if n > 0 {
            finding["wazuh"]["rule"] = json!({"title": "Root login", "level": (["high", "low"][n % 2]), "tags": ["attack.t1078"]});
        }
        if !n.is_multiple_of(3) {
            finding["event"]["start"] = "2025-03-04T09:00:00Z".into();
            finding["event"]["end"] = "2025-03-04T11:00:00Z".into();
            finding["host"] = json!({"name": "web-1.corp.example"});
        }
        finding
    };
    Lab::new("findings", "wazuh5").index("1", dynamic(), &lines((0..12).map(finding))).check(
        |suite| {
            check_counts(
                suite,
                &[
                    (window("2025-03-04T10:00:00Z", "2025-03-04T10:30:00Z"), 8),
                    (filter(|it| it.host = Some("web-1".into())), 5),
                    (filter(|it| it.min_severity = Some(Severity::High)), 5),
                ],
            );
        },
    );
}

//! Where an index differs from a file, the answer is the file's or has a warning. Where the
//! records give no cause, it has none.

use serde_json::{Value, json};
use soc_core::port::{Condition, Count, GapKind, Order, Paging, Question, Store, Test, Watchlist};
use soc_core::record::Collection::Alerts;
use soc_core::record::{FieldName, Status};

use crate::lab::{Lab, dynamic, keywords, lines, send, total};
use crate::suite::{cx, filter};

/// The first are the oldest, and no look at the newest documents sees them.
fn alerts(count: usize, own: impl Fn(usize) -> Value) -> String {
    lines((0..count).map(|n| {
        let time = format!("2025-03-04T{:02}:{:02}:{:02}Z", n / 3_600, n / 60 % 60, n % 60);
        let mut alert = json!({"id": format!("A-{n}"), "timestamp": time, "title": "t"});
        alert.as_object_mut().unwrap().extend(own(n).as_object().unwrap().clone());
        alert
    }))
}

fn lab(name: &'static str, mappings: Value, lines: &str) -> Lab {
    Lab::new(name, "native").one_shard().index("1", mappings, lines)
}

fn by(name: &str) -> Count {
    Count { group_by: vec![FieldName::parse(name, Alerts)], limit: 9, ..Count::default() }
}

fn holds(path: &str, test: Test) -> Question {
    Condition::Field(FieldName::original(path), test).into()
}

#[test]
fn a_name_past_an_ample_limit_is_counted() {
    let limited = json!({"type": "keyword", "ignore_above": 1024});
    let mappings = json!({"properties": {"host": limited, "user": limited}});
    let own = |n| match n {
        0 => json!({"host": "h".repeat(1_100)}),
        599 => json!({"host": "pc", "user": "u".repeat(1_100)}),
        _ => json!({"host": "pc"}),
    };
    lab("ample", mappings, &alerts(600, own)).check(|suite| {
        for name in ["host", "user"] {
            suite.check_count(Alerts, &Question::default(), &by(name));
        }
    });
}

#[test]
fn a_long_value_beside_a_short_one_is_hunted_and_is_an_entity() {
    let long = format!("run.exe {} C:\\late.ps1 evil.example", "padding ".repeat(40));
    let own =
        |n| if n == 0 { json!({"process": [long, "short"]}) } else { json!({"process": "short"}) };
    lab("beside", dynamic(), &alerts(5_100, own)).check(|suite| {
        let (call, all, list) = (cx(), Question::default(), Watchlist::everything());
        let mentions = |store: &dyn Store| store.mentions(&call, Alerts, &all, &list).unwrap();
        assert_ne!(mentions(suite.model), Default::default());
        assert_eq!((mentions(suite.store), call.gaps()), (mentions(suite.model), vec![]));
        let entity = Condition::Entity("run.exe".into()).into();
        assert_eq!(suite.check_list(Alerts, &entity, Order::Newest), 1);
    });
}

#[test]
fn numbers_and_addresses_are_judged_as_they_are_written() {
    let typed = |name| json!({"type": name});
    let mappings =
        json!({"properties": {"score": typed("long"), "code": typed("long"), "peer": typed("ip")}});
    let own = |n| match n {
        0 => json!({"score": 7, "code": 7, "peer": "2001:db8::1"}),
        _ => json!({"score": 7.5, "code": "007", "peer": "2001:db8:0::1"}),
    };
    lab("written", mappings, &alerts(3, own)).check(|suite| {
        for (question, count) in [
            (holds("score", Test::Is(vec!["7".into()])), 1),
            (holds("code", Test::StartsWith(vec!["00".into()])), 2),
            (holds("peer", Test::Contains(vec!["8::".into()])), 1),
        ] {
            assert_eq!(suite.check_list(Alerts, &question, Order::Newest), count);
        }
        suite.check_count(Alerts, &Question::default(), &by("score"));
    });
}

#[test]
fn repeats_in_a_large_sum_are_declared_and_blanks_are_described() {
    let own = |_| json!({"twice": ["7", "7"], "once": "7", "blank": ["", "a"]});
    lab("repeats", keywords(), &alerts(2_001, own)).check(|suite| {
        let (call, all) = (cx(), Question::default());
        let sum = |path| Count { sum: Some(FieldName::original(path)), ..Count::default() };
        suite.check_count(Alerts, &all, &sum("once"));
        suite.store.count(&call, Alerts, &all, &sum("twice")).unwrap();
        assert_eq!(Vec::from_iter(call.gaps().iter().map(|it| it.kind)), [GapKind::Inexact]);
        let call = cx();
        let fields = suite.store.fields(&call, Alerts, &all).unwrap();
        assert_eq!((fields[&FieldName::original("blank")], call.gaps()), (2_001, vec![]));
    });
}

#[test]
fn versions_are_declared_only_where_the_question_reaches_one() {
    let version = |(id, host, status)| json!({"@timestamp": "2025-03-04T10:00:00Z", "kibana.alert.uuid": id, "host.name": host, "kibana.alert.workflow_status": status});
    let versions = [("a", "pc-1", "open"), ("a", "pc-1", "closed"), ("b", "pc-2", "open")];
    let store = Lab::new("versions", "elastic")
        .index("1", keywords(), &lines(versions.map(version)))
        .store();
    assert_eq!(
        total(&store, &filter(|it| it.status = Some(Status::Open))),
        (2, vec![GapKind::Inexact])
    );
    assert_eq!(total(&store, &filter(|it| it.host = Some("pc-2".into()))), (1, vec![]));
}

#[test]
fn an_order_within_a_millisecond_is_declared_only_where_it_is_wrong() {
    let times = ["00.000900", "00.000100", "01.000100", "01.000900"];
    let own = |n: usize| json!({"timestamp": format!("2025-03-04T10:00:{}Z", times[n])});
    let store = lab("micros", keywords(), &alerts(4, own)).store();
    for (limit, gaps) in [(2, 0), (3, 1)] {
        let call = cx();
        store.list(&call, Alerts, &Question::default(), Paging::newest(limit)).unwrap();
        assert_eq!(call.gaps().len(), gaps);
    }
}

/// As in Wazuh 5's template, each field is mapped when a document first has it.
#[test]
fn wazuh_5_findings_in_their_data_streams_are_read_as_in_a_file() {
    let rule = |path: &str, mapping: Value| json!({path: {"path_match": path, "mapping": mapping}});
    let keywords = [
        "event.kind",
        "user.name",
        "wazuh.agent.name",
        "wazuh.integration.category",
        "wazuh.case.status",
        "wazuh.rule.id",
        "wazuh.rule.title",
        "wazuh.rule.level",
        "wazuh.rule.tags",
        "wazuh.rule.mitre.technique.id",
    ];
    let objects = [
        "event",
        "source",
        "user",
        "wazuh",
        "wazuh.agent",
        "wazuh.integration",
        "wazuh.case",
        "wazuh.rule",
        "wazuh.rule.mitre",
        "wazuh.rule.mitre.technique",
    ];
    let mut templates = vec![
        rule("source.ip", json!({"type": "ip"})),
        rule("event.original", json!({"type": "keyword", "index": false, "doc_values": false})),
    ];
    templates
        .extend(keywords.map(|path| rule(path, json!({"type": "keyword", "ignore_above": 1024}))));
    templates.extend(objects.map(|path| rule(path, json!({"type": "object"}))));
    let mappings = json!({"dynamic": "strict_allow_templates", "dynamic_templates": templates, "properties": {"@timestamp": {"type": "date"}}});
    let template = json!({"settings": {"number_of_replicas": 0}, "mappings": mappings});
    let body =
        json!({"index_patterns": ["wazuh-findings-v5*"], "data_stream": {}, "template": template});
    send("DELETE", "_data_stream/wazuh-findings-v5-*", "");
    send("PUT", "_index_template/findings", body);
    let mut lab = Lab::new("wazuh-findings-v5", "wazuh5");
    for (category, count) in [("security", 2_100), ("system-activity", 6)] {
        let finding = |n: usize| {
            let rule = json!({"id": "r", "title": category, "level": (["informational", "high"][n % 2]), "tags": ["high", "attack.t1110"], "mitre": {"technique": {"id": ["T1078"]}}});
            let mut wazuh = json!({"agent": {"name": format!("web-{}", n % 3)}, "integration": {"category": category}, "rule": rule});
            if n == 1 {
                wazuh["case"] = json!({"status": "completed"});
            }
            json!({"@timestamp": "2025-03-04T10:00:00.247Z", "event": {"kind": "event", "original": "Failed password"}, "source": {"ip": "192.0.2.1"}, "user": {"name": "root"}, "wazuh": wazuh})
        };
        lab.add(category, &lines((0..count).map(finding)));
    }
    lab.check(|suite| {
        assert_eq!(total(suite.store, &filter(|it| it.status = Some(Status::Closed))), (2, vec![]));
        for name in ["host", "severity", "title"] {
            suite.check_count(Alerts, &Question::default(), &by(name));
        }
        let call = cx();
        assert_eq!(suite.store.triage_where(&call, &Question::default(), 9).unwrap().total, 6);
        assert_eq!(call.gaps(), []);
    });
}

//! The `elasticsearch` source, against a stand-in that refuses what Elasticsearch refuses.

use serde_json::{Value, json};
use soc_core::MemoryStore;
use soc_core::port::{
    Comparison, Condition, Count, GapKind, Order, Paging, Question, Store, Test, Threshold,
    Watchlist,
};
use soc_core::record::Collection::{self, Alerts, Events};
use soc_core::record::{Common, FieldName, Status};
use soc_store::{OpenSearchStore, read_named};

use crate::lab::{lines, total};
use crate::suite::{Suite, cx, filter, needle};

fn url() -> String {
    let url = std::env::var("SOC_TEST_ELASTICSEARCH");
    url.expect("these tests need a stand-in; run them by `cargo xtask e2e opensearch`")
}

fn send(method: &str, path: &str, body: impl ToString) -> Value {
    let agent: ureq::Agent =
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let request = ureq::http::Request::builder().method(method).uri(format!("{}/{path}", url()));
    let request = request.header("Authorization", "ApiKey YWRtaW46YWRtaW4ta2V5");
    let mut reply = agent.run(request.body(body.to_string()).unwrap()).unwrap();
    let text = reply.body_mut().read_to_string().unwrap();
    assert!(reply.status().is_success() || method == "DELETE", "{method} /{path}: {text}");
    serde_json::from_str(&text).unwrap()
}

fn load(index: &str, documents: &[Value]) {
    let bulk: String = documents.iter().map(|it| format!("{{\"create\":{{}}}}\n{it}\n")).collect();
    let path = format!("{index}/_bulk?refresh=true&filter_path=items.*.error");
    assert_eq!(send("POST", &path, bulk), json!({}));
}

/// The source, and files that hold these documents.
fn stores(index: &str, keys: &Value, documents: &[Value]) -> (OpenSearchStore, MemoryStore) {
    let secret = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&secret, "reader:reader-key").unwrap();
    let with = |mut own: Value| {
        own.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        own
    };
    let own = json!({"name": "elastic", "elasticsearch": url(), "index": index, "api_key_file": secret.path()});
    let store =
        OpenSearchStore::open(serde_json::from_value(with(own)).unwrap(), |why| println!("{why}"));
    let file = serde_json::from_value(with(json!({"path": "elastic"}))).unwrap();
    (store, read_named([(file, lines(documents.to_vec()).as_bytes())]))
}

/// The fields that the tests use, in the types that ECS and Kibana give them.
fn mappings(dynamic: &str, further: &Value) -> Value {
    let typed = |name: &str| json!({"type": name});
    let keyword = json!({"type": "keyword", "ignore_above": 1024});
    let worded = json!({"text": typed("match_only_text")});
    let mut fields = json!({
        "@timestamp": typed("date"), "message": typed("match_only_text"),
        "process.command_line": {"type": "wildcard", "fields": worded},
        "process.executable": {"type": "keyword", "ignore_above": 1024, "fields": worded},
        "process.pid": typed("long"), "source.ip": typed("ip"), "destination.ip": typed("ip"),
        "threat.enrichments": {"type": "nested", "properties": {"matched": {"properties": {"atomic": keyword}}}},
    });
    for name in [
        "event.kind",
        "event.module",
        "event.action",
        "host.name",
        "user.name",
        "process.name",
        "process.args",
    ] {
        fields[name] = keyword.clone();
    }
    fields.as_object_mut().unwrap().extend(further.as_object().unwrap().clone());
    let mut all = json!({"dynamic": dynamic});
    for (path, field) in fields.as_object().unwrap() {
        *path.split('.').fold(&mut all, |above, name| &mut above["properties"][name]) =
            field.clone();
    }
    all
}

fn alerts_index(space: &str, number: u8, documents: &[Value]) {
    let mut further = json!({
        "kibana.alert.original_time": {"type": "date"}, "kibana.alert.updated_at": {"type": "date"},
        "kibana.alert.suppression.start": {"type": "date"}, "kibana.alert.suppression.end": {"type": "date"},
        "event.start": {"type": "date"}, "event.end": {"type": "date"},
        "kibana.alert.risk_score": {"type": "float"},
        "kibana.alert.rule.parameters": {"type": "flattened", "ignore_above": 4096},
        "labels": {"type": "flattened"},
        "signal.original_time": {"type": "alias", "path": "kibana.alert.original_time"},
        "signal.rule.name": {"type": "alias", "path": "kibana.alert.rule.name"},
        "signal.rule.threat.technique.id": {"type": "alias", "path": "kibana.alert.rule.threat.technique.id"},
        "signal.status": {"type": "alias", "path": "kibana.alert.workflow_status"},
    });
    for name in
        ["uuid", "rule.name", "reason", "severity", "workflow_status", "rule.threat.technique.id"]
    {
        further[format!("kibana.alert.{name}")] = json!({"type": "keyword"});
    }
    // An unmapped path of an indicator would put every alert's triage in doubt.
    let hashes =
        ["file", "process"].map(|of| ["sha256", "sha1", "md5"].map(|it| format!("{of}.hash.{it}")));
    let names = ["url.full", "url.domain", "dns.question.name", "destination.domain"];
    for path in hashes.concat().into_iter().chain(names.map(String::from)) {
        further[path] = json!({"type": "keyword", "ignore_above": 1024});
    }
    let alias = format!(".alerts-security.alerts-{space}");
    let index = format!(".internal{alias}-00000{number}");
    let settings = json!({"index.hidden": true, "index.mapping.ignore_malformed": true, "number_of_replicas": 0});
    send("DELETE", &index, "");
    let body = json!({"settings": settings, "aliases": {alias: {}}, "mappings": mappings("false", &further)});
    send("PUT", &index, body);
    load(&index, documents);
}

fn alert(n: usize) -> Value {
    json!({
        "@timestamp": format!("2025-03-04T10:{:02}:00.123Z", n % 60), "event.kind": "signal",
        "event": {"module": "endpoint"}, "host": {"name": format!("Wks-{}", n % 3)}, "user.name": "ann",
        "process": {"name": "cmd.exe", "pid": n, "command_line": format!("cmd.exe /c job{}.bat", n % 4), "args": ["cmd.exe", "/c"]},
        "source": {"ip": format!("192.0.2.{}", n % 5)}, "labels": {"team": (["Red", "blue"][n % 2]), "rank": n % 12},
        "kibana.alert.uuid": format!("u{n}"), "kibana.alert.original_time": "2025-03-04T09:59:00.000Z",
        "kibana.alert.rule.name": format!("Rule {}", n % 2), "kibana.alert.risk_score": 47,
        "kibana.alert.severity": (["low", "critical"][n % 2]),
        "kibana.alert.workflow_status": (["open", "acknowledged", "closed"][n % 3]),
        "kibana.alert.rule.threat": [{"technique": [{"id": "T1059"}]}],
        "kibana.alert.rule.parameters": {"max_signals": 100, "query": "process.name: cmd.exe"},
    })
}

fn original(path: &str, test: Test) -> Question {
    Condition::Field(FieldName::original(path), test).into()
}

fn matches(store: &dyn Store, of: Collection, question: &Question) -> (u64, Vec<GapKind>) {
    let cx = cx();
    let total = store.list(&cx, of, question, Paging::newest(1)).unwrap().total;
    (total, cx.gaps().iter().map(|gap| gap.kind).collect())
}

#[test]
fn security_alerts_behind_their_alias_are_read_as_in_a_file() {
    let mut alerts = Vec::from_iter((0..14).map(alert));
    alerts[3]["Endpoint"] = json!({"policy": "unmapped-words"});
    alerts[4]["user.name"] = format!("{}-long-name", "x".repeat(1_100)).into();
    alerts[5]["threat"] = json!({"enrichments": [{"matched.atomic": "evil.example"}]});
    alerts[6]["source"]["ip"] = "not an address".into();
    alerts_index("few1", 1, &alerts[..5]);
    alerts_index("few1", 2, &alerts[5..10]);
    alerts_index("few2", 1, &alerts[10..]);
    let keys = json!({"format": "elastic", "kind": "alerts"});
    let (store, model) = &stores(".alerts-security.alerts-few*", &keys, &alerts);
    let suite = Suite { store, model, same_ids: false };
    suite.check_filter(&filter(|it| it.status = Some(Status::Open)));
    for text in ["unmapped-w", "long-name", "evil.ex", "job1", "name: cmd", "not an add"] {
        assert!(suite.check_list(Alerts, &(&needle(text)).into(), Order::Newest) > 0, "{text}");
    }
    let above_nine = Test::Compare(Comparison::Gt, Threshold::Number(9_i64.into()));
    assert_eq!(suite.check_list(Alerts, &original("labels.rank", above_nine), Order::Oldest), 2);
    assert_eq!(
        suite.check_list(Alerts, &original("signal.status", Test::Exists), Order::Oldest),
        0
    );
    suite.check_any_field(Alerts, 7, 1);
}

#[test]
fn many_security_alerts_are_counted_exactly_or_the_doubt_is_declared() {
    let mut alerts = Vec::from_iter((0..2_400).map(alert));
    alerts[0]["user.name"] = "x".repeat(1_100).into();
    alerts[1]["process"]["args"] = json!(["cmd.exe", format!("{} hidden", "x".repeat(1_100))]);
    alerts_index("many", 1, &alerts);
    let keys = json!({"format": "elastic", "kind": "alerts"});
    let (store, model) = &stores(".alerts-security.alerts-many", &keys, &alerts);
    let suite = Suite { store, model, same_ids: false };
    assert_eq!(total(store, &filter(|it| it.host = Some("wks-1".into()))), (800, vec![]));
    assert_eq!(total(store, &filter(|it| it.status = Some(Status::InProgress))), (800, vec![]));
    for name in [Common::User, Common::CommandLine, Common::Severity] {
        let count = Count { group_by: vec![FieldName::Common(name)], limit: 9, ..Count::default() };
        suite.check_count(Alerts, &Question::default(), &count);
    }
    let (call, all) = (cx(), Question::default());
    assert_eq!(store.triage_where(&call, &all, 9).unwrap().total, 6);
    assert_eq!(call.gaps(), []);
    let ask = |path, test| matches(store, Alerts, &original(path, test));
    assert_eq!(ask("process.args", Test::Contains(vec!["hidden".into()])), (1, vec![]));
    assert_eq!(ask("labels.team", Test::Is(vec!["Red".into()])), (1_200, vec![]));
    assert_eq!(ask("labels.other", Test::Exists), (0, vec![]));
    assert_eq!(ask("labels.team", Test::Is(vec!["red".into()])), (1_200, vec![GapKind::Inexact]));
    assert_eq!(ask("Endpoint.policy", Test::Exists), (0, vec![GapKind::Inexact]));
}

fn stream(name: &str, mappings: &Value, documents: &[Value]) {
    let settings = json!({"index.mode": "logsdb", "number_of_replicas": 0});
    let template = json!({"settings": settings, "mappings": mappings});
    send("DELETE", &format!("_data_stream/{name}"), "");
    let body = json!({"index_patterns": [name], "data_stream": {}, "template": template});
    send("PUT", &format!("_index_template/{name}"), body);
    send("PUT", &format!("_data_stream/{name}"), "");
    load(name, documents);
}

#[test]
fn data_streams_are_read_with_their_constants() {
    let event = |n: usize| {
        json!({
            "@timestamp": format!("2025-03-04T10:00:{:02}.123Z", n % 60), "event": {"action": "start"},
            "host.name": format!("pc-{}", n % 2), "message": format!("Job {} has started", n % 3), "tag": "plain",
        })
    };
    let mut all = Vec::new();
    for (module, count) in [("system", 2_100), ("zeek", 10)] {
        let further = json!({
            "event.module": {"type": "constant_keyword", "value": module}, "tag": {"type": "keyword"},
            "@timestamp": {"type": if count > 10 { "date" } else { "date_nanos" }},
        });
        let mut mappings = mappings("strict", &further);
        let mut events = Vec::from_iter((0..count).map(event));
        events[0]["tag"] = format!("{} seen at evil.example", "x ".repeat(4_100)).into();
        if count == 10 {
            mappings["runtime"] =
                json!({"event.action": {"type": "keyword", "script": {"source": "return;"}}});
        }
        stream(&format!("logs-{module}.test-default"), &mappings, &events);
        for event in &mut events {
            event["event.module"] = module.into();
        }
        all.extend(events);
    }
    let (store, model) =
        &stores("logs-*.test-*", &json!({"kind": "events", "format": "ecs"}), &all);
    let suite = Suite { store, model, same_ids: false };
    for name in ["event.module", "host", "action"] {
        let count =
            Count { group_by: vec![FieldName::parse(name, Events)], limit: 9, ..Count::default() };
        suite.check_count(Events, &Question::default(), &count);
    }
    for (text, count) in [("seen at", 2), ("ZEEK", 10)] {
        assert_eq!(suite.check_list(Events, &(&needle(text)).into(), Order::Oldest), count);
    }
    assert_eq!(matches(store, Events, &original("event.action", Test::Exists)), (2_110, vec![]));
    let (call, list) = (cx(), Watchlist::everything());
    let mentions = |store: &dyn Store| store.mentions(&call, Events, &Question::default(), &list);
    assert_eq!((mentions(store), call.gaps()), (mentions(model), vec![]));
}

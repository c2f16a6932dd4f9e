//! Answers from files, checked against counts that are made here from the same files.

use std::collections::BTreeMap;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Sandbox, TRANSPORTS, Transport, eventually, json_lines, repository};

fn demo_alerts() -> Vec<Value> {
    let read = |name| {
        json_lines(&std::fs::read_to_string(repository().join("data/records").join(name)).unwrap())
    };
    let network = read("eve.json").into_iter().filter(|event| event["event_type"] == "alert");
    read("alerts.jsonl").into_iter().chain(network).collect()
}

fn holds(value: &Value, needle: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, needle)),
        Value::Object(members) => members.values().any(|member| holds(member, needle)),
        other => other.as_str().map_or(other.to_string(), str::to_lowercase).contains(needle),
    }
}

#[test]
fn the_tools_agree_with_a_plain_count_on_every_store() {
    let alerts = demo_alerts();
    let count = |keep: &dyn Fn(&Value) -> bool| alerts.iter().filter(|alert| keep(alert)).count();
    let mut by_host = BTreeMap::new();
    for host in alerts.iter().filter_map(|alert| alert["host"].as_str()) {
        *by_host.entry(host).or_insert(0) += 1;
    }
    let config = repository().join("data/demo.toml");

    for flags in [&["--demo"][..], &["--config", config.to_str().unwrap()]] {
        for transport in TRANSPORTS {
            let sandbox = Sandbox::new();
            let mut session = sandbox.connect(transport, flags);
            for query in ["powershell", "cdn-sync", "' or '", "192.0.2.10", "\\", "z"] {
                assert_eq!(
                    session.ask("search_alerts", json!({"query": query}))["total"],
                    count(&|alert| holds(alert, query)),
                    "{query}"
                );
            }
            let hosts = session.ask("count_alerts", json!({"group_by": "host", "limit": 50}));
            let counted: BTreeMap<_, _> = hosts["groups"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| (row["key"].as_str().unwrap(), row["count"].as_i64().unwrap()))
                .collect();
            assert_eq!((&counted, &hosts["total"]), (&by_host, &json!(alerts.len())));
            assert_eq!(hosts["coverage"]["warnings"], json!([]));

            let triage = session.ask("triage_alerts", json!({}));
            assert_eq!(
                triage["alert_total"],
                count(&|alert| alert["status"].is_null() || alert["status"] == "open")
            );
            let worst = session.ask("get_alert", json!({"id": triage["groups"][0]["example_id"]}));
            assert_eq!(
                worst["rule"]["count"],
                count(&|alert| alert["title"] == worst["alert"]["title"])
            );

            let entity = session.ask("investigate_entity", json!({"entity": "192.0.2.10"}));
            assert_eq!(
                entity["alert_total"],
                count(&|alert| alert["src_ip"] == "192.0.2.10" || alert["dest_ip"] == "192.0.2.10")
            );
            let seen = session.ask("check_indicators", json!({"text": "203.0.113[.]66"}));
            assert_eq!(
                seen["indicators"][0]["sightings"]["count"],
                count(&|alert| holds(alert, "203.0.113.66"))
            );

            let incident = session.ask("summarize_incident", json!({"id": "INC-2025-0042"}));
            let related = incident["related_alerts"].as_array().unwrap();
            assert_eq!(
                incident["timeline"].as_array().unwrap().len(),
                count(&|alert| related.contains(&alert["id"]))
            );

            let serious = session.ask("search_alerts", json!({"min_severity": "critical"}));
            assert_eq!(serious["total"], count(&|alert| alert["severity"] == "CRITICAL"));
            assert_eq!(serious["coverage"]["warnings"], json!([]));
        }
    }
}

#[test]
fn a_running_server_follows_its_log_and_says_what_it_could_not_read() {
    let sandbox = Sandbox::new();
    sandbox.write("soc/alerts.log", "{\"id\":\"A-1\",\"title\":\"first\",\"severity\":\"low\"}\n");
    let mut session = sandbox.connect(Transport::Stdio, &["--data", "@soc"]);
    assert_eq!(session.ask("count_alerts", json!({}))["total"], 1);
    assert_eq!(
        session.ask("get_threat_intel", json!({"ioc": "a.example"}))["error"]["code"],
        "unavailable"
    );

    let mut log =
        std::fs::File::options().append(true).open(sandbox.path("soc/alerts.log")).unwrap();
    log.write_all(b"{broken\n{\"id\":\"A-2\",\"title\":\"second\",\"severity\":\"low\"}\n")
        .unwrap();
    let answer = eventually("the new alert", || {
        Some(session.ask("count_alerts", json!({}))).filter(|answer| answer["total"] == 2)
    });
    let warning = &answer["coverage"]["warnings"][0];
    assert_eq!(answer["coverage"]["complete"], false);
    assert_eq!([&warning["code"], &warning["source"]], ["skipped_records", "alerts.log"]);
}

#[test]
fn a_lookup_table_is_reloaded_and_refused_while_it_is_broken() {
    let sandbox = Sandbox::new();
    let lookup = "[[lookup]]\ntool = 'get_owner'\ndescription = 'Who owns a host.'\nfile = 'owners.csv'\nkey = 'host'\npattern = '[a-z0-9-]+'\ncolumns = ['owner']\n";
    sandbox.write("soc.toml", lookup).write("owners.csv", "Host;Owner\nfs-1;Finance\n");
    let mut session = sandbox.connect(Transport::Stdio, &["--config", "@soc.toml"]);
    assert_eq!(session.list_tools().unwrap().len(), 1);
    let mut owner = || session.ask("get_owner", json!({"host": "fs-1"}));
    assert_eq!(owner()["owner"], "Finance");

    sandbox.write("owners.csv", r#"[{"host": "fs-1", "owner": "Legal"}]"#);
    assert_eq!(owner()["owner"], "Legal");
    for broken in ["host,owner\nfs-1,A\nfs-1,B\n", ""] {
        sandbox.write("owners.csv", broken);
        assert_eq!(owner()["error"]["code"], "unavailable");
    }
    sandbox.write("owners.csv", "host,owner\nfs-2,A\n");
    assert_eq!(owner()["result_code"], "NOT_FOUND");
    eventually("the operator's log line", || {
        session.log().contains("duplicate key `fs-1`").then_some(())
    });
}

#[test]
fn a_source_whose_alerts_count_under_another_says_so() {
    let line = |id| format!("{}\n", json!({"id": id, "timestamp": "2025-03-04", "title": "Scan"}));
    let sandbox = Sandbox::new();
    sandbox.write("in/mon.json", line("A-1")).write("in/tue.json", line("A-1") + &line("A-2"));
    let call =
        |words: &[&str]| sandbox.run(&[&["call"], words, &["--data", "@in"]].concat()).json();
    let monday = call(&["search_alerts", "source=mon.json"]);
    assert_eq!(
        (&monday["total"], &monday["coverage"]["warnings"][0]["code"]),
        (&json!(0), &json!("copies"))
    );
    assert_eq!(call(&["search_alerts", "source=tue.json"])["coverage"]["warnings"], json!([]));
    assert_eq!(call(&["list_sources"])["sources"][0]["copies"], 1);
}

#[test]
fn events_that_equal_those_of_another_file_count_once_and_that_is_said() {
    let line = "192.0.2.1 - - [04/Mar/2025:10:00:00 +0000] \"POST /login HTTP/1.1\" 401 5\n";
    let sandbox = Sandbox::new();
    sandbox.write("in/web1.log", line.repeat(3));
    let search = || sandbox.run(&["call", "search_events", "--data", "@in"]).json();
    assert_eq!(search()["coverage"]["warnings"], json!([]));
    sandbox.write("in/web2.log", line.repeat(2));
    let found = search();
    let warning = &found["coverage"]["warnings"][0];
    assert_eq!((&found["total"], &warning["code"]), (&json!(3), &json!("copies")));
    assert!(warning["message"].as_str().unwrap().contains("count once: 2."), "{warning}");
    let report = sandbox.run(&["index", "--data", "@in"]).stdout;
    assert!(report.contains("Copies or old versions among the records: 2."), "{report}");
}

#[test]
fn events_are_advised_only_for_a_file_that_has_some() {
    let digest = json!({"awsAccountId": "1", "digestStartTime": "2025-03-04T09:00:00Z", "digestEndTime": "2025-03-04T10:00:00Z"});
    let flow = json!({"timestamp": "2025-03-04T10:00:00Z", "flow_id": 1, "event_type": "flow", "src_ip": "192.0.2.1"});
    for (entry, has_events) in [(digest, false), (flow, true)] {
        let sandbox = Sandbox::new();
        sandbox.write("in/a.json", format!("{entry}\n"));
        for words in [&["index"][..], &["call", "list_sources"]] {
            let said = sandbox.run(&[words, &["--data", "@in"]].concat()).stdout;
            assert!(said.contains("olds no record"), "{said}");
            assert_eq!(said.contains("--events"), has_events, "{said}");
        }
    }
}

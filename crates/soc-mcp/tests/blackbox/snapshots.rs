//! What must not change unnoticed. `cargo xtask snapshots --accept` rewrites all of it.

use serde_json::{Value, json};

use crate::reference;
use crate::support::{Sandbox, Transport, repository};

/// Compares a generated file with the committed one, or rewrites it.
fn assert_current(path: &str, generated: &str) {
    let path = repository().join(path);
    if std::env::var("INSTA_UPDATE").as_deref() == Ok("always") {
        std::fs::write(&path, generated).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap();
    let diff =
        similar::TextDiff::from_lines(committed.as_str(), generated).unified_diff().to_string();
    assert!(
        diff.is_empty(),
        "{} is out of date:\n{diff}\nIf that is meant, run `cargo xtask snapshots --accept`.",
        path.display()
    );
}

#[test]
fn the_tool_list_and_its_pinned_hash() {
    let sandbox = Sandbox::new();
    // The snapshot first, since its diff shows which word changed.
    insta::assert_json_snapshot!("manifest", sandbox.run(&["manifest", "--demo"]).json());
    assert_current(
        "fixtures/manifest.sha256",
        &sandbox.run(&["manifest", "--sha256", "--demo"]).stdout,
    );
}

#[test]
fn the_reference_page() {
    assert_current(
        "docs/tools.md",
        &reference::page(&Sandbox::new().run(&["manifest", "--demo"]).json()),
    );
}

/// Blanks what depends on the clock or on chance.
fn redact(mut value: Value) -> Value {
    match &mut value {
        Value::Array(items) => {
            for item in items {
                *item = redact(item.take());
            }
        }
        Value::String(text) if text.ends_with("/nmap") => *text = "[nmap]".into(),
        Value::Object(members) => {
            if let Some(Value::String(id)) = members.get("action_id").cloned() {
                members["message"] =
                    members["message"].as_str().unwrap().replace(&id, "[varies]").into();
            }
            for (name, member) in members {
                let varies =
                    ["next_cursor", "age_seconds", "action_id", "expires"].contains(&name.as_str());
                *member = if varies { json!("[varies]") } else { redact(member.take()) };
            }
        }
        _ => {}
    }
    value
}

#[test]
fn each_tools_answers_and_refusals() {
    let calls = json!({
        "triage_alerts": [{"limit": 3}, {"status": "new"}],
        "search_alerts": [{"query": "User-Agent"}, {"query": "hxxp://cdn-sync[.]example", "limit": 2}, {}],
        "get_alert": [{"id": "ALT-2025-0086"}, {"id": "ALT-0"}, {"id": 86}],
        "count_alerts": [{"group_by": "severity"}, {"interval": "day", "limit": 2}, {"group_by": "colour"}],
        "search_events": [{"where": [{"field": "event_class", "values": ["process_start"]}], "fields": "process,command_line", "limit": 2}, {"where": [{"field": "host", "op": "like"}]}],
        "count_events": [{"group_by": "host,action", "limit": 3}, {"sum": "bytse"}, {"new_since": "24h"}],
        "describe_fields": [{"kind": "alerts", "name": "host", "limit": 3}, {"kind": "events", "status": "open"}],
        "investigate_entity": [{"entity": "CORP\\payables-2"}, {"entity": "fs-01", "since": "yesterday"}],
        "find_related": [{"id": "ALT-2025-0086", "limit": 3}, {"id": "ALT-2025-0086", "since": "soon"}],
        "build_timeline": [{"host": "wks-104", "limit": 8}, {"incident": "none"}],
        "process_tree": [{"id": "ALT-2025-0086"}, {"host": "wks-104", "process": "2876"}, {"host": "wks-104"}],
        "get_threat_intel": [{"ioc": "185.220.101.42"}, {"ioc": "share.freefiles.example"}, {"ioc": "a b"}],
        "check_indicators": [{"text": "cmd.exe fetched hxxp://cdn-sync[.]example/u/stage2.ps1"}, {"text": " "}],
        "hunt_intel": [{"limit": 3}, {"min_severity": "high", "limit": 1}, {"since": "soon"}],
        "list_open_incidents": [{}, {"limit": 0}],
        "search_incidents": [{"query": "198.51.100.140"}, {"host": "wks-109", "status": "closed"}, {"status": "done"}],
        "summarize_incident": [{"id": "INC-2025-0042"}, {"id": "INC-1"}, {"id": "../1"}],
        "list_sources": [{}, {"verbose": true}],
        "show_scope_policy": [{}],
        "validate_target": [{"target": "10.10.10.5/32"}, {"target": "192.0.2.10"}, {"target": "-iL"}],
        "discover_hosts": [{}, {"target": "10.10.0.0/16"}],
        "scan_common_ports": [{"target": "10.10.10.5"}, {"target": "10.10.10.255"}, {"target": "dc-01"}],
        "isolate_host": [{"hostname": "WKS-104", "reason": "Beaconing"}, {"hostname": "dc-01"}, {"hostname": "192.0.2.104"}],
        "release_host": [{"hostname": "wks-104"}, {"hostname": "wks-999"}],
        "record_verdict": [{"id": "ALT-2025-0086", "verdict": "true_positive", "reason": "It runs stage2.ps1", "whole_group": true}, {"id": "ALT-0", "verdict": "benign", "reason": "A test"}],
        "get_action_status": [{"action_id": "act-0000000000"}],
        "get_tank_status": [{"tank_id": " tk-102 "}, {"tank_id": "TK-999"}, {"tank_id": "TANK-102"}, {}],
    });
    let sandbox = Sandbox::new();
    let mut session = sandbox.connect(Transport::Stdio, &["--demo"]);
    for tool in session.list_tools().unwrap() {
        let name = tool["name"].as_str().unwrap();
        let cases = calls[name].as_array().unwrap_or_else(|| panic!("{name} has no calls here"));
        let replies: Vec<_> = cases.iter().map(|arguments| json!({"arguments": arguments, "reply": redact(session.ask(name, arguments.clone()))})).collect();
        insta::assert_json_snapshot!(name, replies);
    }
}

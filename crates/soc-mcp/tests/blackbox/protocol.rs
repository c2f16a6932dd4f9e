//! The contract's "Every tool", on the wire.

use std::time::Duration;

use mcp_check::wire::Protocol;
use serde_json::{Value, json};

use crate::support::{Sandbox, TRANSPORTS, Transport, eventually, json_lines};

const DECLARATION: &str = "soc-mcp/security-declaration";

#[test]
fn every_revision_gets_the_manifests_tools_and_well_formed_results() {
    let sandbox = Sandbox::new();
    let manifest = sandbox.run(&["manifest", "--demo", "--prompts"]).json();
    for (transport, protocol) in
        TRANSPORTS.into_iter().flat_map(|one| Protocol::ALL.map(|revision| (one, revision)))
    {
        let mut session = sandbox.connect_as(transport, protocol, &["--demo", "--prompts"]);
        assert_eq!(session.server().protocol_version, protocol.as_str());
        assert_eq!(json!(session.server().instructions), manifest["instructions"]);
        let tools = session.list_tools().unwrap();
        assert_eq!(json!(tools), manifest["tools"]);
        let tool = tools.iter().find(|tool| tool["name"] == "get_threat_intel").unwrap();

        let answer =
            session.call_tool("get_threat_intel", json!({"ioc": "185.220.101.42"})).unwrap();
        let (result, structured) = (answer.result().unwrap(), answer.structured().unwrap());
        assert!(jsonschema::is_valid(&tool["outputSchema"], structured) && !answer.is_refusal());
        assert_eq!(structured["classification"], "malicious");
        assert_eq!(result["content"], json!([{"type": "text", "text": structured.to_string()}]));
        assert_eq!(result["_meta"][DECLARATION], tool["_meta"][DECLARATION]);

        let refusal = session.call_tool("get_threat_intel", json!({"ioc": "zq7; id"})).unwrap();
        let result = refusal.result().unwrap();
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
        assert_eq!(result["content"].as_array().unwrap().len(), 1);
        assert_eq!(refusal.body()["error"]["code"], "invalid_input");
        assert_eq!(result["_meta"][DECLARATION], tool["_meta"][DECLARATION]);

        let unknown = session.call_tool("zq7", json!({})).unwrap();
        assert_eq!(unknown.error_code(), Some(-32602));
        assert!(!format!("{}{}", refusal.message, unknown.message).contains("zq7"));

        for method in ["tools/list", "prompts/list"] {
            for cursor in [json!("zq7"), json!(["zq7"])] {
                let reply = session.request(method, json!({"cursor": cursor})).unwrap().message;
                assert_eq!(reply["error"]["code"], -32602, "{method} {cursor}");
                assert!(reply.to_string().contains("Unknown cursor"), "{reply}");
            }
        }
        let others = [
            ("tools/list", json!({"cursor": null})),
            ("prompts/list", json!({"cursor": ""})),
            ("prompts/get", json!({"name": "hand_over"})),
        ];
        let others = others.map(|(method, params)| session.request(method, params).unwrap());
        for reply in others.iter().chain([&answer, &refusal]) {
            let server = &reply.result().unwrap()["_meta"]["io.modelcontextprotocol/serverInfo"];
            let expected = (protocol.as_str() == "2026-07-28").then_some("soc-mcp");
            assert_eq!(server["name"].as_str(), expected);
        }
    }
}

#[test]
fn each_call_is_one_log_line_without_refused_input() {
    for transport in TRANSPORTS {
        let sandbox = Sandbox::new();
        let mut session = sandbox.connect(transport, &["--demo"]);
        session.ask("get_threat_intel", json!({"ioc": "secure-login.example"}));
        session.ask("search_alerts", json!({"query": "zq7", "limit": "zq7"}));
        let calls = eventually("two log lines", || {
            let lines = json_lines(&session.log()).into_iter();
            Some(lines.filter(|line| line["event"] == "tool_call").collect::<Vec<_>>())
                .filter(|calls| calls.len() == 2)
        });
        let told: Vec<Value> = calls
            .iter()
            .map(|call| json!([call["tool"], call["target"], call["result_code"]]))
            .collect();
        assert_eq!(
            json!(told),
            json!([
                ["get_threat_intel", "secure-login.example", "OK"],
                ["search_alerts", null, "invalid_input"]
            ])
        );
        assert_ne!(calls[0]["call_id"], calls[1]["call_id"]);
        assert!(!session.log().contains("zq7"));
    }
}

#[test]
fn the_server_goes_on_after_an_oversized_request() {
    for transport in TRANSPORTS {
        let sandbox = Sandbox::new();
        let mut session = sandbox.connect(transport, &["--demo"]);
        let huge = session.message(
            "tools/call",
            json!({"name": "search_alerts", "arguments": {"query": "q".repeat(1 << 20)}}),
        );
        match transport {
            Transport::Stdio => {
                session.send_line(huge.to_string()).unwrap();
                let reply: Value =
                    serde_json::from_str(&session.read_line(Duration::from_mins(1)).unwrap())
                        .unwrap();
                assert!(reply["error"]["code"].is_i64(), "{reply}");
            }
            Transport::Http => {
                assert_eq!(session.send_http(&session.http_request(&huge)).unwrap().status, 413)
            }
        }
        assert_eq!(session.ask("list_open_incidents", json!({}))["total"], 3);
    }
}

#[test]
fn a_call_with_malformed_params_is_audited_as_refused() {
    for transport in TRANSPORTS {
        let sandbox = Sandbox::new();
        let mut session = sandbox.connect(transport, &["--demo"]);
        for params in [json!({"name": "list_sources", "arguments": "zq7"}), json!({"name": 7})] {
            assert_eq!(session.request("tools/call", params).unwrap().error_code(), Some(-32602));
        }
        let trail = std::fs::read_to_string(sandbox.path("state/audit/current.jsonl")).unwrap();
        let seen = |record: &Value| json!([record["tool"], record["authorized"]]);
        let records: Value = json_lines(&trail).iter().map(seen).collect();
        assert_eq!(records, json!([["list_sources", false], [null, false]]));
        assert!(!trail.contains("zq7"));
    }
}

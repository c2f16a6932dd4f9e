use serde_json::{Value, json};
use soc_core::ToolDefinition;
use soc_core::port::{Caller, Scope};

use crate::client::{Client, inline, lookup, lookup_for_rmcp, request};
use crate::fixture::{eventually, tank};

#[test]
fn every_revision_lists_the_definitions_unchanged_and_gets_the_same_answer() {
    for version in ["2025-06-18", "2025-11-25", "2026-07-28"] {
        let mut client = Client::connect(Caller::local("ann"));
        let service = client.handler.service().clone();
        let (meta, hello, info);
        if version == "2026-07-28" {
            meta = inline(version);
            hello = client.ask("server/discover", json!({"_meta": meta}))["result"].take();
            assert!(hello["supportedVersions"].as_array().unwrap().contains(&json!(version)));
            info = &hello["_meta"]["io.modelcontextprotocol/serverInfo"];
        } else {
            meta = json!({});
            hello = client.initialize(version);
            assert_eq!(hello["protocolVersion"], version);
            info = &hello["serverInfo"];
        }
        assert_eq!((&info["name"], &info["title"]), (&json!("soc-mcp"), &json!("test")));
        assert_eq!(hello["instructions"], service.instructions());
        assert_eq!(hello["capabilities"], json!({"tools": {}}));

        let listed = client.ask("tools/list", json!({"_meta": meta}))["result"].take();
        let defined: Vec<Value> = service.tools().map(ToolDefinition::to_json).collect();
        assert_eq!(listed["tools"], json!(defined));
        assert_eq!(listed.get("nextCursor"), None);

        let params = json!({"name": "quick", "arguments": tank(), "_meta": meta});
        let result = client.ask("tools/call", params)["result"].take();
        assert_eq!(result["structuredContent"]["site"], "North");
        let text = result["structuredContent"].to_string();
        assert_eq!(result["content"], json!([{"type": "text", "text": text}]));
        assert_eq!(result["isError"], false);
        let mut expected = service.tool("quick").unwrap().meta();
        if version == "2026-07-28" {
            expected.insert("io.modelcontextprotocol/serverInfo".into(), info.clone());
        }
        assert_eq!(result["_meta"], json!(expected));
    }
}

#[test]
fn a_refusal_is_one_text_block_with_the_declaration() {
    let mut client = Client::ready();
    for (tool, code) in [("broken", "internal"), ("get_threat_intel", "invalid_input")] {
        client.send(&lookup(1, tool));
        let result = client.receive()["result"].take();
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
        assert_eq!(result["content"].as_array().unwrap().len(), 1);
        let text: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(text["error"]["code"], code);
        assert_eq!(result["_meta"], json!(client.handler.service().tool(tool).unwrap().meta()));
    }
}

#[test]
fn a_caller_sees_only_the_tools_of_its_scopes() {
    let mut client = Client::connect(Caller::new("ann", [Scope::Read]));
    client.initialize("2025-11-25");
    let listed = client.ask("tools/list", json!({}))["result"]["tools"].take();
    let has = |name| listed.as_array().unwrap().iter().any(|tool| tool["name"] == name);
    assert!(has("search_alerts") && !has("scan_common_ports"));
}

#[test]
fn a_cancelled_call_stops_and_is_audited_but_not_answered() {
    let mut client = Client::ready();
    client.send(&lookup_for_rmcp(7, "slow"));
    eventually("the work began", || client.fixture.started() == 1);
    let params = json!({"requestId": 7});
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    eventually("the work stopped", || client.fixture.stopped() == 1);
    eventually("the call was audited", || client.fixture.audited().len() == 1);
    client.close_input();
    assert_eq!(client.finish(), [] as [Value; 0]);
}

#[test]
fn progress_goes_only_to_a_call_that_asks_and_never_repeats() {
    let mut client = Client::ready();
    client.send(&lookup(1, "slow"));
    let params = json!({"name": "slow", "arguments": tank(), "_meta": {"progressToken": "p"}});
    client.send(&request(2, "tools/call", params));
    assert_eq!(
        client.receive()["params"],
        json!({"progressToken": "p", "progress": 1.0, "total": 2.0, "message": "Waiting"})
    );
    eventually("both calls began", || client.fixture.started() == 2);
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
    client.fixture.release();
    client.close_input();
    let rest = client.finish();
    assert!(rest.len() == 2 && rest.iter().all(|reply| reply["result"].is_object()), "{rest:?}");
}

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use soc_core::port::Scope;

use crate::fixture::{CANARY, eventually, tank};
use crate::server::{Reply, Request, TestServer, token};

/// A request of 2026-07-28, or of a revision that claims to be like it.
fn inline<'a>(
    server: &'a TestServer,
    version: &str,
    method: &str,
    mut params: Value,
) -> Request<'a> {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let request = server.rpc(method, params.clone()).header("MCP-Protocol-Version", version);
    let request = request.header("Mcp-Method", method);
    params["name"].as_str().map_or(request.clone(), |name| request.header("Mcp-Name", name))
}

fn hello(version: &str) -> Value {
    let info = json!({"name": "test", "version": "1"});
    json!({"protocolVersion": version, "capabilities": {}, "clientInfo": info})
}

#[test]
fn every_revision_is_answered_in_json_with_no_session() {
    let server = TestServer::start("");
    let call = json!({"name": "quick", "arguments": tank()});
    let mut replies = vec![inline(&server, "2026-07-28", "tools/call", call).send()];
    for version in ["2025-06-18", "2025-11-25"] {
        let reply = server.rpc("initialize", hello(version)).send();
        assert_eq!(reply.json()["result"]["protocolVersion"], version);
        assert_eq!(reply.header("mcp-session-id"), None);
        replies.push(server.lookup("quick").header("MCP-Protocol-Version", version).send());
    }
    for reply in replies {
        assert_eq!(reply.header("content-type"), Some("application/json"));
        assert_eq!(reply.header("cache-control"), Some("no-store"));
        assert_eq!(reply.json()["result"]["structuredContent"]["site"], "North");
    }
    let note = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    assert_eq!(server.lookup("quick").body(note.to_string()).status(), 202);
}

#[test]
fn no_error_quotes_its_request() {
    let server = TestServer::start("");
    let call = || inline(&server, "2026-07-28", "tools/call", json!({"name": "quick"}));
    let version = "MCP-Protocol-Version";
    // `Reply::read` looks for the canary.
    for (request, status, code) in [
        (server.rpc(CANARY, json!({})), 200, -32601),
        (server.lookup(CANARY), 200, -32602),
        (server.rpc("tools/call", json!({"name": "quick", "arguments": CANARY})), 200, -32602),
        (server.lookup("quick").body(CANARY), 400, -32700),
        (server.lookup("quick").body(json!({"jsonrpc": CANARY, "id": 1}).to_string()), 400, -32600),
        (server.lookup("quick").header(version, CANARY), 400, -32022),
        (server.rpc("initialize", hello("2025-11-25")).header(version, CANARY), 400, -32600),
        (server.rpc("initialize", hello(CANARY)).header(version, "2025-11-25"), 400, -32600),
        (inline(&server, CANARY, "tools/list", json!({})), 400, -32022),
        (inline(&server, "2026-07-28", CANARY, json!({})), 404, -32601),
        (call().header(version, CANARY), 400, -32020),
        (call().header("Mcp-Method", CANARY), 400, -32020),
        (call().header("Mcp-Name", CANARY), 400, -32020),
        (
            inline(&server, "2026-07-28", "tools/call", json!({"name": CANARY}))
                .without("Mcp-Name"),
            400,
            -32020,
        ),
    ] {
        let reply = request.send();
        let found = (reply.status, reply.json()["error"]["code"].as_i64());
        assert_eq!(found, (status, Some(code)), "{}", request.text());
    }
    for (request, status) in [
        (call().header("Accept", CANARY), 406),
        (call().header("Content-Type", CANARY), 415),
        (server.request(CANARY, "/mcp"), 405),
        (server.request("GET", &format!("/{CANARY}?{CANARY}")), 404),
    ] {
        let reply = request.send();
        assert_eq!((reply.status, reply.json()["error"].is_string()), (status, true));
    }
    assert_eq!(server.request("GET", "/mcp").send().header("allow"), Some("POST"));
    server.shut_down();
    assert!(!json!(server.fixture.audited()).to_string().contains(CANARY));
}

#[test]
fn a_dropped_connection_stops_the_work() {
    let server = TestServer::start("");
    let stream = server.lookup("slow").begin();
    eventually("the work began", || server.fixture.started() == 1);
    drop(stream);
    eventually("the work stopped", || server.fixture.stopped() == 1);
    eventually("the call was audited", || server.fixture.audited().len() == 1);
}

#[test]
fn progress_turns_the_reply_into_a_stream_that_can_be_dropped_too() {
    let server = TestServer::start("");
    let params = json!({"name": "slow", "arguments": tank(), "_meta": {"progressToken": 3}});
    let events = || {
        let lines = BufReader::new(server.rpc("tools/call", params.clone()).begin()).lines();
        lines.filter_map(|line| serde_json::from_str(line.unwrap().strip_prefix("data:")?).ok())
    };
    let progress: Value = events().next().unwrap();
    assert_eq!(progress["params"]["progressToken"], 3);
    eventually("the work stopped", || server.fixture.stopped() == 1);

    let mut events = events();
    assert_eq!(events.next().unwrap()["method"], "notifications/progress");
    server.fixture.release();
    assert_eq!(events.next().unwrap()["result"]["structuredContent"]["site"], "North");
}

#[test]
fn healthz_names_a_failing_part_and_needs_no_token() {
    let server = TestServer::start(token("ann", &[Scope::Read]).config());
    let health = || server.request("GET", "/healthz").send().json();
    assert_eq!(health(), json!({"status": "ok", "checks": {"audit": "ok"}}));
    server.healthy.store(false, Ordering::SeqCst);
    assert_eq!(health(), json!({"status": "degraded", "checks": {"audit": "failing"}}));
}

#[test]
fn shutdown_closes_the_port_and_lets_a_call_finish() {
    let server = TestServer::start("");
    let (_idle, call) =
        (server.connect(), server.lookup("unstoppable").without("Connection").begin());
    eventually("the work began", || server.fixture.started() == 1);
    server.signal.cancel();
    eventually("the port closed", || TcpStream::connect(server.address).is_err());
    server.fixture.release();
    assert_eq!(Reply::read(call).json()["result"]["isError"], false);
    server.shut_down();
}

#[test]
fn shutdown_stops_a_call_that_outlasts_its_grace() {
    let server = TestServer::start("");
    let call = server.lookup("slow").begin();
    eventually("the work began", || server.fixture.started() == 1);
    server.shut_down();
    assert_eq!(Reply::read(call).json()["result"]["isError"], true);
    assert_eq!((server.fixture.stopped(), server.fixture.audited().len()), (1, 1));
}

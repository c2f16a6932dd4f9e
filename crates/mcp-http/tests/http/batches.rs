use mcp_handler::batch::MAX_MESSAGES;
use serde_json::{Value, json};
use soc_core::port::Scope;

use crate::fixture::{CANARY, eventually, tank};
use crate::scopes::{asked, start};
use crate::server::{Reply, Request, TestServer, token};

fn call(id: usize, tool: &str) -> Value {
    let arguments = if tool == "show_scope_policy" { json!({}) } else { tank() };
    let params = json!({"name": tool, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

fn note() -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
}

fn batch(server: &TestServer, members: impl Into<Value>) -> Request<'_> {
    server.lookup("quick").body(members.into().to_string())
}

/// Each reply's id, with its error's code or else whether it is a refusal.
fn summary(reply: &Reply) -> Value {
    let of = |one: &Value| {
        json!([one["id"], one["error"].get("code").unwrap_or(&one["result"]["isError"])])
    };
    reply.json().as_array().unwrap().iter().map(of).collect()
}

fn codes(server: &TestServer) -> Vec<&'static str> {
    let mut codes = Vec::from_iter(server.fixture.audited().iter().map(|it| it.result_code));
    codes.sort_unstable();
    codes
}

#[test]
fn each_member_is_checked_answered_and_audited_as_if_it_came_alone() {
    let ann = token("ann", &[Scope::Read]);
    let server = TestServer::start(ann.config());
    let mut malformed = call(5, "quick");
    malformed["params"]["arguments"] = json!(CANARY);
    let members = [
        call(1, "quick"),
        note(),
        json!(CANARY),
        call(3, "show_scope_policy"),
        call(4, CANARY),
        malformed,
    ];
    assert_eq!(batch(&server, members.clone()).status(), 401);
    let reply = batch(&server, members).bearer(ann.secret()).send();
    assert_eq!(reply.status, 200);
    assert_eq!(
        summary(&reply),
        json!([[1, false], [null, -32600], [3, true], [4, -32602], [5, -32602]])
    );
    assert_eq!(codes(&server), ["OK", "forbidden", "invalid_input", "unknown_tool"]);
}

#[test]
fn a_batch_with_no_request_or_bad_headers_has_no_list_of_replies() {
    let server = TestServer::start("");
    let notes = batch(&server, [note(), note()]).send();
    assert_eq!((notes.status, notes.body.as_str()), (202, ""));
    for (body, code) in [("[]", -32600), ("[{", -32700)] {
        let reply = server.lookup("quick").body(body).send();
        assert_eq!((reply.status, &reply.json()["error"]["code"]), (400, &json!(code)));
    }
    let one = || batch(&server, [call(1, "quick")]);
    assert_eq!(one().header("Content-Type", "text/plain").status(), 415);
    assert_eq!(one().header("Accept", "text/html").status(), 406);
    assert_eq!(codes(&server), [""; 0]);
}

#[test]
fn only_a_client_of_2025_03_26_may_send_a_batch() {
    let server = TestServer::start("");
    let status = |version| {
        batch(&server, [call(1, "quick")]).header("MCP-Protocol-Version", version).status()
    };
    let versions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
    assert_eq!(versions.map(status), [400, 200, 400, 400, 400]);
    assert_eq!(codes(&server), ["OK"]);
}

#[test]
fn each_member_counts_against_the_rate() {
    let server = TestServer::start("calls_per_second = 2");
    let reply =
        batch(&server, Vec::from_iter((0..MAX_MESSAGES).map(|id| call(id, "quick")))).send();
    let seen = summary(&reply);
    let count =
        |outcome: Value| seen.as_array().unwrap().iter().filter(|one| one[1] == outcome).count();
    let (served, refused) = (count(json!(false)), count(json!(-32000)));
    // The allowance may grow back a little on a slow machine.
    assert!((2..10).contains(&served) && served + refused == MAX_MESSAGES, "{seen}");
    assert_eq!((reply.header("retry-after"), codes(&server).len()), (Some("1"), served));
    server.shut_down();
    assert_eq!(server.sums("rate_limited")[0]["count"], refused);
}

#[test]
fn a_batch_that_must_step_up_does_nothing_until_it_has() {
    let (key, server) = start("advertised_scope = '{scope}'");
    let send = |scope: &str| {
        let members = [call(1, "quick"), call(2, "show_scope_policy")];
        batch(&server, members).bearer(&key.sign(json!({"scope": scope}))).send()
    };
    let reply = send("read");
    assert_eq!(asked(&reply), (403, Some("read scan")));
    assert_eq!(
        (summary(&reply), codes(&server)),
        (json!([[1, -32000], [2, true]]), vec!["forbidden"])
    );
    assert_eq!(asked(&send("respond")), (403, Some("read scan respond")));
    assert_eq!(summary(&send("read scan")), json!([[1, false], [2, false]]));
}

#[test]
fn members_run_side_by_side_with_no_progress_and_stop_with_their_connection() {
    let server = TestServer::start("");
    let mut members = [call(1, "slow"), call(2, "slow")];
    members[0]["params"]["_meta"] = json!({"progressToken": 1});
    let stream = batch(&server, members.clone()).begin();
    eventually("both began", || server.fixture.started() == 2);
    drop(stream);
    eventually("both stopped", || server.fixture.stopped() == 2);

    let stream = batch(&server, members).begin();
    eventually("both began again", || server.fixture.started() == 4);
    server.fixture.release();
    assert_eq!(summary(&Reply::read(stream)), json!([[1, false], [2, false]]));
}

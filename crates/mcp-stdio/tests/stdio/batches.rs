use mcp_handler::MAX_MESSAGE_BYTES;
use mcp_handler::batch::MAX_MESSAGES;
use serde_json::{Value, json};
use soc_core::port::{Caller, Scope};

use crate::client::{Client, inline, lookup, request};
use crate::fixture::{CANARY, eventually};

fn ready(revision: &str) -> Client {
    let mut client = Client::connect(Caller::new("ann", [Scope::Read]));
    assert_eq!(client.initialize(revision)["protocolVersion"], revision);
    client
}

/// A reply's id, with its error's code or else whether it is a refusal; for a batch, a list of them.
fn summary(reply: &Value) -> Value {
    assert!(!reply.to_string().contains(CANARY), "{reply}");
    match reply {
        Value::Array(all) => all.iter().map(summary).collect(),
        one => json!([one["id"], one["error"].get("code").unwrap_or(&one["result"]["isError"])]),
    }
}

fn exchange(client: &mut Client, batch: impl Into<Value>) -> Value {
    client.send(&batch.into());
    summary(&client.receive())
}

fn cancel(id: u64) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

#[test]
fn each_member_is_checked_answered_and_audited_as_if_it_came_alone() {
    let mut client = ready("2025-03-26");
    let malformed = request(4, "tools/call", json!({"name": "quick", "arguments": CANARY}));
    let batch = [
        lookup(1, "quick"),
        cancel(9),
        lookup(2, "scan_common_ports"),
        lookup(3, CANARY),
        malformed,
    ];
    assert_eq!(
        exchange(&mut client, batch),
        json!([[1, false], [2, true], [3, -32602], [4, -32602]])
    );
    let mut codes = Vec::from_iter(client.fixture.audited().iter().map(|it| it.result_code));
    codes.sort_unstable();
    assert_eq!(codes, ["OK", "forbidden", "invalid_input", "unknown_tool"]);
}

#[test]
fn an_invalid_member_gets_its_own_error_and_spoils_no_other() {
    let mut client = ready("2025-03-26");
    let info = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
    for (member, error) in [
        (json!(7), json!([null, -32600])),
        (json!([lookup(2, "quick")]), json!([null, -32600])),
        (json!({"id": 2, CANARY: 1}), json!([2, -32600])),
        (lookup(1, "quick"), json!([1, -32600])),
        (request(2, "initialize", hello), json!([2, -32600])),
        (request(2, "tools/list", json!({"_meta": inline("2026-07-28")})), json!([2, -32600])),
        (request(2, "tools/list", json!({"cursor": 7})), json!([2, -32602])),
    ] {
        assert_eq!(exchange(&mut client, [lookup(1, "quick"), member]), json!([[1, false], error]));
    }
    client.send(&json!([1]));
    assert_eq!(client.receive()[0].get("id"), Some(&Value::Null));
}

#[test]
fn a_batch_with_no_request_gets_no_list_of_replies() {
    let mut client = ready("2025-03-26");
    client.send(&json!([cancel(8), {"jsonrpc": "2.0", "id": 9, "result": {}}]));
    assert_eq!(exchange(&mut client, json!([])), json!([null, -32600]));
    client.write("[{\n");
    assert_eq!(summary(&client.receive()), json!([null, -32700]));
}

#[test]
fn a_batch_past_a_limit_is_refused_whole() {
    let mut client = ready("2025-03-26");
    let calls = |count| Vec::from_iter((0..count as u64).map(|id| lookup(id, "quick")));
    assert_eq!(exchange(&mut client, calls(MAX_MESSAGES + 1)), json!([null, -32600]));
    let long = [lookup(1, "quick"), json!(" ".repeat(MAX_MESSAGE_BYTES))];
    assert_eq!(exchange(&mut client, long), json!([null, -32600]));
    assert!(client.fixture.audited().is_empty());
    // More than may be in flight, and the input ends before they are answered.
    client.send(&calls(MAX_MESSAGES).into());
    client.close_input();
    let answered = Value::from_iter((0..MAX_MESSAGES).map(|id| json!([id, false])));
    assert_eq!(summary(&client.finish().into()), json!([answered]));
}

#[test]
fn no_other_revision_may_send_a_batch() {
    for revision in ["2024-11-05", "2025-06-18", "2025-11-25"] {
        assert_eq!(exchange(&mut ready(revision), [lookup(1, "quick")]), json!([null, -32600]));
    }
}

#[test]
fn a_cancelled_member_is_left_out_and_the_rest_are_answered() {
    let mut client = ready("2025-03-26");
    client.send(&json!([lookup(1, "slow"), 7]));
    eventually("the work began", || client.fixture.started() == 1);
    // A later batch does not wait for it, and cannot take its id.
    let later = [lookup(1, "quick"), lookup(2, "quick")];
    assert_eq!(exchange(&mut client, later), json!([[1, -32600], [2, false]]));
    client.send(&cancel(1));
    client.close_input();
    assert_eq!(summary(&client.finish().into()), json!([[[null, -32600]]]));
}

use mcp_handler::MAX_MESSAGE_BYTES;
use serde_json::{Value, json};
use soc_core::port::Caller;

use crate::client::{Client, inline, lookup, request};
use crate::fixture::{CANARY, eventually};

fn summary(reply: &Value) -> Value {
    assert!(!reply.to_string().contains(CANARY), "{reply}");
    json!([reply["id"], reply["error"]["code"]])
}

#[test]
fn no_protocol_error_quotes_its_request() {
    let mut client = Client::ready();
    for (method, params, code) in [
        (CANARY, json!({}), -32601),
        ("tools/call", json!({"name": CANARY}), -32602),
        ("tools/call", json!({"name": "quick", "arguments": CANARY}), -32602),
        ("tools/call", json!({"name": [CANARY]}), -32602),
        ("tools/call", json!({"name": "quick", "inputResponses": CANARY}), -32602),
        ("resources/read", json!({"uri": CANARY}), -32601),
        ("prompts/get", json!({"name": CANARY}), -32601),
        ("logging/setLevel", json!({"level": CANARY}), -32601),
    ] {
        assert_eq!(summary(&client.ask(method, params)), json!([0, code]), "{method}");
    }
    assert!(!json!(client.fixture.audited()).to_string().contains(CANARY));
}

#[test]
fn an_unsupported_version_is_given_back_only_if_it_is_a_number() {
    for mut client in [Client::connect(Caller::local("ann")), Client::ready()] {
        for (asked, given) in [(CANARY, "unknown"), ("2031-01-01", "2031-01-01")] {
            let reply = client.ask("tools/list", json!({"_meta": inline(asked)}));
            assert_eq!(summary(&reply), json!([0, -32022]));
            assert_eq!(reply["error"]["data"]["requested"], given);
            assert!(reply["error"]["data"]["supported"].to_string().contains("2026-07-28"));
        }
    }
    let hello = Client::connect(Caller::local("ann")).initialize(CANARY);
    assert_eq!(hello["protocolVersion"], "2025-11-25");
}

#[test]
fn a_malformed_line_is_answered_before_and_after_the_handshake() {
    let deep = format!("{}{}", "[".repeat(5_000), "]".repeat(5_000));
    let call = |arguments: &str| {
        let params = format!(r#"{{"name":"quick","arguments":{{"tank":{arguments}}}}}"#);
        format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":5}}"#)
            .into_bytes()
    };
    let lines = [
        (CANARY.as_bytes().to_vec(), json!([null, -32700])),
        (format!(r#"{{"jsonrpc":"2.0","id":1,"{CANARY}"#).into(), json!([null, -32700])),
        (b"\xff\xfe\0".to_vec(), json!([null, -32700])),
        (
            json!({"jsonrpc": CANARY, "id": 2, "method": "ping"}).to_string().into(),
            json!([2, -32600]),
        ),
        (
            json!({"jsonrpc": "2.0", "id": [CANARY], "method": "ping"}).to_string().into(),
            json!([null, -32600]),
        ),
        (json!([request(3, "ping", json!({}))]).to_string().into(), json!([null, -32600])),
        (b"[4]".to_vec(), json!([null, -32600])),
        (call(&deep), json!([5, -32600])),
        (call(r#""\ud800""#), json!([5, -32600])),
    ];
    let mut client = Client::connect(Caller::local("ann"));
    for before_handshake in [true, false] {
        // Neither a blank line nor an answer to nothing gets a reply.
        client.write(" \r\n{\"jsonrpc\":\"2.0\",\"id\":9,\"result\":{}}\n");
        for (line, expected) in &lines {
            client.write([line.as_slice(), b"\n"].concat());
            assert_eq!(summary(&client.receive()), *expected);
        }
        if before_handshake {
            assert_eq!(summary(&client.ask("tools/list", json!({}))), json!([0, -32602]));
            client.initialize("2025-11-25");
        }
    }
    client.write(format!("\u{feff}{}\r\n", lookup(6, "quick")));
    assert_eq!(client.receive()["result"]["structuredContent"]["site"], "North");
}

#[test]
fn a_line_over_the_limit_is_refused_and_the_next_is_served() {
    let mut client = Client::ready();
    let ping = request(1, "ping", json!({})).to_string();
    for (length, expected) in [
        (MAX_MESSAGE_BYTES, json!([1, null])),
        (MAX_MESSAGE_BYTES + 1, json!([1, -32600])),
        (20 * MAX_MESSAGE_BYTES, json!([null, -32600])),
        (ping.len(), json!([1, null])),
    ] {
        client.write(format!("{{{}{}\n", " ".repeat(length - ping.len()), ping.split_at(1).1));
        assert_eq!(summary(&client.receive()), expected, "{length}");
    }
}

#[test]
fn an_id_that_is_in_use_is_refused_and_the_first_call_goes_on() {
    let mut client = Client::ready();
    client.send(&lookup(1, "slow"));
    eventually("the work began", || client.fixture.started() == 1);
    client.send(&lookup(1, "quick"));
    assert_eq!(summary(&client.receive()), json!([1, -32600]));
    client.fixture.release();
    assert_eq!(client.receive()["result"]["isError"], false);
}

#[test]
fn a_list_refuses_any_cursor() {
    let mut client = Client::ready();
    for cursor in [json!(CANARY), json!(7)] {
        assert_eq!(
            summary(&client.ask("tools/list", json!({"cursor": cursor}))),
            json!([0, -32602])
        );
    }
}

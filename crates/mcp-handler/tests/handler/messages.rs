//! Calls, plain and almost so, for the transports' tests of the short way past rmcp.

use serde_json::json;

const INLINE: &str = r#""io.modelcontextprotocol/protocolVersion":"2026-07-28""#;
const CAPABILITIES: &str = r#""io.modelcontextprotocol/clientCapabilities""#;

fn call(id: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#)
}

fn quick(more: &str) -> String {
    call("1", &format!(r#"{{"name":"quick","arguments":{{"tank":"TK-1"}}{more}}}"#))
}

/// Answers and refusals. The first is the simplest.
pub(crate) fn plain(is_inline: bool) -> Vec<String> {
    let meta =
        if is_inline { format!(r#","_meta":{{{INLINE},{CAPABILITIES}:{{}}}}"#) } else { "".into() };
    let calls = [
        ("1", "quick", json!({"tank": "TK-1"})),
        (r#""a\"\u00e9""#, "quick", json!({"tank": "TK-2"})),
        ("-7", "quick", json!({"tank": 1.5, "other": [null]})),
        ("2.0", "broken", json!({"tank": "TK-1"})),
        ("3", "search_alerts", json!({"order": "oldest", "fields": "a\"b\\é,host,host"})),
        ("4", "count_alerts", json!({})),
    ];
    let message = |(id, tool, arguments)| {
        call(id, &format!(r#"{{"name":"{tool}","arguments":{arguments}{meta}}}"#))
    };
    calls.map(message).into()
}

/// Each is a step away from a plain call, and has a reply with an id or with none.
pub(crate) fn odd() -> Vec<String> {
    vec![
        quick(r#","_meta":null"#),
        quick(r#","_meta":{}"#),
        quick(r#","_meta":[]"#),
        quick(&format!(r#","_meta":{{{INLINE}}}"#)),
        quick(&format!(r#","_meta":{{{INLINE},{CAPABILITIES}:1}}"#)),
        quick(&format!(r#","_meta":{{{},{CAPABILITIES}:{{}}}}"#, INLINE.replace("26", "99"))),
        quick(&format!(
            r#","_meta":{{{INLINE},{CAPABILITIES}:{{}},"io.modelcontextprotocol/clientInfo":1}}"#
        )),
        quick(r#","requestState":null"#),
        quick(r#","arguments":{}"#),
        quick("").replace("2.0", "1.0"),
        quick("").replace("tools/call", "tools/list"),
        quick("").replace(r#""id":1"#, r#""id":1,"id":2"#),
        quick("").replace(r#""id":1"#, r#""id":1.5"#),
        quick("") + "x",
        call("1", r#"{"name":"quick","arguments":null}"#),
        call("1", r#"{"name":"quick","arguments":[]}"#),
        call("1", r#"{"name":"quiet","arguments":{}}"#),
        call("1", r#"["quick",{"tank":"TK-1"},null]"#),
    ]
}

/// The same message, with a letter of the tool's name escaped, which leaves it to rmcp.
pub(crate) fn for_rmcp(message: &str) -> String {
    let names = ["qui", "broken", "search_alerts", "count_alerts"];
    names.iter().fold(message.to_owned(), |message, name| {
        let (first, rest) = name.split_at(1);
        message.replace(&format!("\"{name}"), &format!("\"\\u{:04x}{rest}", first.as_bytes()[0]))
    })
}

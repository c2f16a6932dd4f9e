//! Protocol errors that hold nothing of the request.
//!
//! rmcp and serde quote methods, params, versions and headers in their messages. Rather than know
//! each place, the transports give every outgoing error a message from this file.

use rmcp::ErrorData;
use rmcp::model::{ErrorCode, ProtocolVersion};
use serde_json::{Value, json};
use soc_core::Guard;

pub(crate) const UNKNOWN_TOOL: &str = "Unknown tool. Use a name from tools/list.";
pub(crate) const UNKNOWN_PROMPT: &str = "Unknown prompt. Use a name from prompts/list.";
pub(crate) const PROMPT_ARGUMENTS: &str = "Give the argument that prompts/list shows for this prompt, \
    and no other, as a string that is not blank and keeps to its description.";
pub(crate) const UNKNOWN_CURSOR: &str = "Unknown cursor. The list is one page: ask with no cursor.";
pub(crate) const NO_CALLER: &str = "The request has no authenticated caller.";

/// The same error, with a fixed message and no data from the request.
pub fn without_input(error: &ErrorData) -> ErrorData {
    let fixed =
        [UNKNOWN_TOOL, UNKNOWN_PROMPT, PROMPT_ARGUMENTS, UNKNOWN_CURSOR, NO_CALLER].into_iter();
    let mut fixed = fixed.chain(Guard::ALL.iter().map(|guard| guard.advice()));
    if let Some(own) = fixed.find(|own| *own == error.message) {
        return ErrorData::new(error.code, own, None);
    }
    let mut plain = of(error.code);
    if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION {
        // MCP requires `requested`. Only a version number is given back, never text.
        let requested = error.data.as_ref().and_then(|data| data.get("requested"));
        // guard: version_not_quoted
        let requested = requested.and_then(Value::as_str).filter(|text| is_version_number(text));
        plain.data = Some(json!({
            "requested": requested.unwrap_or("unknown"),
            "supported": ProtocolVersion::KNOWN_VERSIONS,
        }));
    }
    plain
}

pub(crate) fn of(code: ErrorCode) -> ErrorData {
    let message = match code {
        ErrorCode::PARSE_ERROR => "Parse error. Send one JSON-RPC message as JSON in UTF-8.",
        ErrorCode::INVALID_REQUEST => {
            "Invalid request. Send one JSON-RPC 2.0 request or notification, with a string or \
             integer id and a protocol version that agrees with its headers. Only revision \
             2025-03-26 has batches."
        }
        ErrorCode::METHOD_NOT_FOUND => {
            "Method not found. This server offers tools/list and tools/call."
        }
        ErrorCode::INVALID_PARAMS => {
            "Invalid params. tools/call takes a string `name` and an object `arguments`. Begin \
             with initialize; or, from 2026-07-28, put io.modelcontextprotocol/protocolVersion \
             and io.modelcontextprotocol/clientCapabilities in each request's `_meta`."
        }
        ErrorCode::HEADER_MISMATCH => {
            "Header mismatch. Send MCP-Protocol-Version, Mcp-Method and, for tools/call, Mcp-Name \
             once each, with the values that the body has."
        }
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION => "Unsupported protocol version",
        _ => "The server could not handle the request.",
    };
    ErrorData::new(code, message, None)
}

fn is_version_number(text: &str) -> bool {
    let number = text.strip_prefix('v').unwrap_or(text);
    number.len() <= 10 && number.bytes().all(|byte| byte.is_ascii_digit() || b".-".contains(&byte))
}

//! From a line to a message or a batch, or to the error that answers it.

use mcp_handler::batch::{self, Member, id_of};
use mcp_handler::{MAX_MESSAGE_BYTES, mistyped_cursor, without_input};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage, ServerJsonRpcMessage};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

pub(crate) enum Parsed {
    Message(Box<ClientJsonRpcMessage>),
    /// Each member is a message, or the error that answers it.
    Batch(Vec<Result<Box<ClientJsonRpcMessage>, Value>>),
    Invalid(Value),
}

pub(crate) fn parse(line: &[u8], takes_batches: bool) -> Parsed {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    // PowerShell puts a byte order mark before what it pipes.
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    // guard: stdio_line_limit
    let error = if line.len() > MAX_MESSAGE_BYTES {
        ErrorData::invalid_request("The line is over 1 MiB. Send less.", None)
    } else if takes_batches && batch::is_batch(line) {
        let owned = |member: Member<'_>| match member {
            Member::Message(message, _) => Ok(message),
            Member::Invalid(error) => Err(error),
        };
        return batch::split(line).map_or_else(Parsed::Invalid, |members| {
            Parsed::Batch(members.into_iter().map(owned).collect())
        });
    } else if let Ok(message) = serde_json::from_slice(line) {
        match (&message, mistyped_cursor(line)) {
            (JsonRpcMessage::Request(_), Some(error)) => error,
            _ => return Parsed::Message(Box::new(message)),
        }
    } else {
        let is_json = serde_json::from_slice::<IgnoredAny>(line).is_ok();
        let code = if is_json { ErrorCode::INVALID_REQUEST } else { ErrorCode::PARSE_ERROR };
        without_input(&ErrorData::new(code, "", None))
    };
    Parsed::Invalid(json!(ServerJsonRpcMessage::error(error, id_of(line))))
}

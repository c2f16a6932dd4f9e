//! JSON-RPC batches. Only revision 2025-03-26 has them, and rmcp reads none, so a transport splits
//! a batch here and serves each message as if it had come alone.

use rmcp::ErrorData;
use rmcp::model::{
    ClientJsonRpcMessage, ErrorCode, GetMeta, JsonRpcMessage, JsonRpcRequest, ProtocolVersion,
    RequestId,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::errors;
use crate::lists::mistyped_cursor;

/// The revision whose clients may send batches.
pub const REVISION: ProtocolVersion = ProtocolVersion::V_2025_03_26;

/// The most messages in one batch. It is below the pool's queue, so none is refused as busy for
/// the size of its batch alone.
pub const MAX_MESSAGES: usize = 50;

/// One element of a batch.
pub enum Member<'a> {
    /// A request or a notification, and its text.
    Message(Box<ClientJsonRpcMessage>, &'a str),
    /// The error that answers it.
    Invalid(Value),
}

/// Whether this body or line begins as a batch does.
pub fn is_batch(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"[")
}

/// The members of a batch, or the one error that answers all of it. Responses are left out, as
/// this server asks nothing.
pub fn split(text: &[u8]) -> Result<Vec<Member<'_>>, Value> {
    let elements: Vec<&RawValue> = serde_json::from_slice(text)
        .map_err(|_| error_reply(None, errors::of(ErrorCode::PARSE_ERROR)))?;
    // guard: batch_size
    if !(1..=MAX_MESSAGES).contains(&elements.len()) {
        return Err(invalid(None, format!("A batch holds 1 to {MAX_MESSAGES} messages.")));
    }
    let mut ids = Vec::new();
    Ok(elements.into_iter().filter_map(|element| member(element.get(), &mut ids)).collect())
}

fn member<'a>(text: &'a str, ids: &mut Vec<RequestId>) -> Option<Member<'a>> {
    let error = match serde_json::from_str(text) {
        Ok(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) => return None,
        Ok(JsonRpcMessage::Request(request)) => match objection(&request, text, ids) {
            Some(error) => error_reply(Some(&request.id), error),
            None => {
                ids.push(request.id.clone());
                return Some(Member::Message(Box::new(JsonRpcMessage::Request(request)), text));
            }
        },
        Ok(notification) => return Some(Member::Message(Box::new(notification), text)),
        Err(_) => invalid(
            id_of(text.as_bytes()).as_ref(),
            "Invalid request. A batch holds JSON-RPC 2.0 requests and notifications.".into(),
        ),
    };
    Some(Member::Invalid(error))
}

fn objection(
    JsonRpcRequest { id, request, .. }: &JsonRpcRequest<rmcp::model::ClientRequest>,
    text: &str,
    earlier_ids: &[RequestId],
) -> Option<ErrorData> {
    // guard: batch_without_initialize
    let message = if request.method() == "initialize" {
        "Send initialize alone, not in a batch."
    } else if request.get_meta().protocol_version().is_some_and(|own| own != REVISION) {
        "Only revision 2025-03-26 has batches. Send this request alone."
    } else if earlier_ids.contains(id) {
        "Another request in this batch has this id. Use a new id."
    } else {
        return mistyped_cursor(text.as_bytes());
    };
    Some(ErrorData::invalid_request(message, None))
}

/// An error response. Where the id is unknown it is null, as JSON-RPC has it; rmcp leaves it out,
/// as later revisions do.
pub fn error_reply(id: Option<&RequestId>, error: ErrorData) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": error })
}

fn invalid(id: Option<&RequestId>, message: String) -> Value {
    error_reply(id, ErrorData::invalid_request(message, None))
}

/// The id of a request that is too long or too deep to serve. Without it, the client would wait on.
pub fn id_of(text: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
    }
    // serde would take an array's first item for the field.
    let object = Some(text).filter(|text| !is_batch(text))?;
    serde_json::from_slice(object).ok().map(|request: Request| request.id)
}

//! The cursors of list methods. Each list is one page, so the server never gives one out.

use rmcp::ErrorData;
use rmcp::model::PaginatedRequestParams;
use serde::Deserialize;
use serde_json::Value;

use crate::errors::UNKNOWN_CURSOR;

/// Some clients send `""` for the first page.
pub(crate) fn require_first_page(params: Option<PaginatedRequestParams>) -> Result<(), ErrorData> {
    let cursor = params.and_then(|params| params.cursor).unwrap_or_default();
    // guard: list_cursor
    if cursor.is_empty() { Ok(()) } else { Err(ErrorData::invalid_params(UNKNOWN_CURSOR, None)) }
}

/// The error for a list request whose cursor is not a string. rmcp hands such a request on as one
/// with no params, so a transport shows its text here.
pub fn mistyped_cursor(request: &[u8]) -> Option<ErrorData> {
    #[derive(Deserialize)]
    struct Request {
        method: String,
        params: Params,
    }
    #[derive(Deserialize)]
    struct Params {
        cursor: Option<Value>,
    }
    let Request { method, params } = serde_json::from_slice(request).ok()?;
    let is_list = matches!(method.as_str(), "tools/list" | "prompts/list");
    // guard: list_cursor_type
    (is_list && !params.cursor?.is_string())
        .then(|| ErrorData::invalid_params(UNKNOWN_CURSOR, None))
}

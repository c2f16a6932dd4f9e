//! Which requests may take the handler's short way past rmcp.

use http::header::{ACCEPT, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderName, Method};
use mcp_handler::{INLINE_REVISION, PlainCall};
use rmcp::model::ProtocolVersion;

use crate::edge::single_header;

static VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
static METHOD: HeaderName = HeaderName::from_static("mcp-method");
static NAME: HeaderName = HeaderName::from_static("mcp-name");
static SESSION: HeaderName = HeaderName::from_static("mcp-session-id");

/// Whether the headers are those that clients usually send with this call.
pub(crate) fn has_plain_head(head: &Parts, call: &PlainCall) -> bool {
    let header = |name| single_header(&head.headers, name);
    let has_handshake = |named: &str| {
        let mut known = ProtocolVersion::KNOWN_VERSIONS.iter();
        known.any(|version| version.has_initialize() && version.as_str() == named)
    };
    let names_its_revision = if call.is_inline() {
        [header(&VERSION), header(&METHOD), header(&NAME)]
            == [INLINE_REVISION.as_str(), "tools/call", call.name()].map(Some)
    } else {
        !head.headers.contains_key(&VERSION) || header(&VERSION).is_some_and(has_handshake)
    };
    names_its_revision
        && head.method == Method::POST
        && single_header(&head.headers, &ACCEPT) == Some("application/json, text/event-stream")
        && single_header(&head.headers, &CONTENT_TYPE) == Some("application/json")
        && !head.headers.contains_key(&SESSION)
}

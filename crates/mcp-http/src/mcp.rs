//! `/mcp`: rmcp's stateless service, with errors that quote nothing.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use http::header::{ALLOW, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, Request, StatusCode};
use http_body_util::BodyExt;
use mcp_handler::{Handler, mistyped_cursor, without_input};
use rmcp::ErrorData;
use rmcp::model::{ErrorCode, JsonRpcError, RequestId};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::json;
use soc_core::port::Caller;
use tokio::task::spawn_blocking;

use crate::denial::{json_response, plain_error};
use crate::plain::has_plain_head;

pub(crate) struct Mcp {
    service: StreamableHttpService<Handler, NeverSessionManager>,
    pub(crate) handler: Handler,
}

/// As much of a reply as tells whether it is an error.
#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    error: Option<ErrorData>,
}

impl Mcp {
    pub(crate) fn new(handler: Handler) -> Self {
        // `edge` has checked Host and Origin, for every route alike.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts();
        let served = handler.clone();
        let service =
            StreamableHttpService::new(move || Ok(served.clone()), Arc::default(), config);
        Self { service, handler }
    }

    pub(crate) async fn answer(&self, caller: Caller, request: Parts, sent: Bytes) -> Response {
        // guard: plain_call_headers
        match self.handler.plain_call(&sent).filter(|call| has_plain_head(&request, call)) {
            Some(call) => {
                let reply = Body::from(self.handler.answer(caller, call).await);
                ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], reply)
                    .into_response()
            }
            // Boxed, as every request would otherwise carry its large future about.
            None => Box::pin(self.through_rmcp(caller, request, sent)).await,
        }
    }

    async fn through_rmcp(&self, caller: Caller, mut request: Parts, sent: Bytes) -> Response {
        request.extensions.insert(caller.clone());
        let request = Request::from_parts(request, Body::from(sent.clone()));
        let (head, body) = self.service.handle(request).await.into_parts();
        // A stream holds only the handler's own progress and result, so it quotes no input.
        let streams = head.headers.get(CONTENT_TYPE).is_some_and(|is| is == "text/event-stream");
        if streams || head.status == StatusCode::ACCEPTED {
            return Response::from_parts(head, Body::new(body));
        }
        let Ok(body) = body.collect().await;
        let body = body.to_bytes();
        // guard: http_errors_quote_nothing
        let mut plain = match serde_json::from_slice(&body) {
            Ok(Envelope { error: None, id }) => match mistyped_cursor(&sent) {
                Some(error) => rpc_error(head.status, id, &error),
                None => return Response::from_parts(head, body.into()),
            },
            Ok(Envelope { error: Some(error), id }) => rpc_error(head.status, id, &error),
            Err(_) => text_error(head.status),
        };
        // The request is parsed in full again only after an error, which keeps that off a valid call's path.
        if let Ok(message) = serde_json::from_slice(&sent) {
            let handler = self.handler.clone();
            drop(spawn_blocking(move || handler.witness(&caller, &message)).await);
        }
        plain.headers_mut().extend(head.headers.get(ALLOW).map(|allow| (ALLOW, allow.clone())));
        plain
    }
}

fn rpc_error(status: StatusCode, id: Option<RequestId>, error: &ErrorData) -> Response {
    json_response(status, &json!(JsonRpcError::new(id, without_input(error))))
}

/// Our own words for what rmcp refuses in plain text.
fn text_error(status: StatusCode) -> Response {
    let (name, says) = match status {
        // The only one left after `edge` is for an MCP-Protocol-Version that rmcp does not know.
        StatusCode::BAD_REQUEST => {
            let error = ErrorData::new(ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, "", None);
            return rpc_error(status, None, &error);
        }
        StatusCode::METHOD_NOT_ALLOWED => {
            ("method_not_allowed", "Send POST. This server keeps no sessions and no streams.")
        }
        StatusCode::NOT_ACCEPTABLE => {
            ("not_acceptable", "Send Accept: application/json, text/event-stream.")
        }
        StatusCode::UNSUPPORTED_MEDIA_TYPE => {
            ("unsupported_media_type", "Send Content-Type: application/json.")
        }
        _ => ("internal", "The server could not handle the request."),
    };
    plain_error(status, name, says)
}

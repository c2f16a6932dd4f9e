//! A JSON-RPC batch in one POST. Each message takes the path of one that comes alone.

use axum::body::Bytes;
use axum::response::{IntoResponse, Response};
use futures_util::future::join_all;
use http::header::RETRY_AFTER;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use http_body_util::BodyExt;
use mcp_handler::NoProgress;
use mcp_handler::batch::{self, Member, error_reply};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage};
use serde_json::Value;
use soc_core::port::{Caller, Scope};

use crate::denial::json_response;
use crate::routes::Routes;

/// JSON-RPC leaves this code to the server. Here it says that a request was not run.
const NOT_RUN: ErrorCode = ErrorCode(-32000);
const TOO_FAST: &str = "Too many requests. Wait as Retry-After says, and send this one again.";
const HELD_BACK: &str = "Not run, as another call in this batch needs a wider scope. Get a token \
    with the scopes that WWW-Authenticate names, and send the batch again.";

/// A client of 2025-03-26 sends no version header, or that revision in it.
pub(crate) fn is_batch(head: &Parts, body: &[u8]) -> bool {
    let mut versions = head.headers.get_all("mcp-protocol-version").iter();
    head.method == Method::POST
        && batch::is_batch(body)
        // guard: http_batch_revision
        && versions.all(|version| version == batch::REVISION.as_str())
}

impl Routes {
    pub(crate) async fn batch(&self, caller: &Caller, mut head: Parts, body: &Bytes) -> Response {
        let members = match batch::split(body) {
            Ok(members) => members,
            Err(error) => return json_response(StatusCode::BAD_REQUEST, &error),
        };
        head.extensions.insert(NoProgress);
        let lacks = |member: &Member<'_>| match member {
            Member::Message(message, _) => self.scope_to_ask_for(caller, message),
            Member::Invalid(_) => None,
        };
        let lacking: Vec<Scope> = members.iter().filter_map(lacks).collect();

        let mut too_fast = false;
        let calls = members.iter().enumerate().map(|(at, member)| {
            // The request itself has paid for the first.
            // guard: batch_rate_limit
            let objection = if at > 0 && self.admission.check_rate(caller.name()).is_err() {
                too_fast = true;
                Some(TOO_FAST)
            } else {
                // After a 403 the client sends the whole batch again, so nothing may have been
                // done. The calls that lack a scope go on, to be refused and audited.
                // guard: batch_runs_once
                (!lacking.is_empty() && lacks(member).is_none()).then_some(HELD_BACK)
            };
            self.member(caller, &head, member, objection)
        });
        let replies: Result<Vec<_>, _> = join_all(calls).await.into_iter().collect();
        let replies: Vec<Value> = match replies {
            Ok(replies) => replies.into_iter().flatten().collect(),
            Err(refusal) => return *refusal,
        };
        let mut response = if replies.is_empty() {
            StatusCode::ACCEPTED.into_response()
        } else {
            json_response(StatusCode::OK, &replies.into())
        };
        let wait = too_fast.then_some((RETRY_AFTER, HeaderValue::from_static("1")));
        response.headers_mut().extend(wait);
        self.ask_for_scopes(response, caller, &lacking, &head)
    }

    /// The reply to one member, if it takes one. It fails where the headers, which all members
    /// share, are refused.
    async fn member(
        &self,
        caller: &Caller,
        head: &Parts,
        member: &Member<'_>,
        objection: Option<&'static str>,
    ) -> Result<Option<Value>, Box<Response>> {
        let (message, text) = match member {
            Member::Message(message, text) => (&**message, *text),
            Member::Invalid(error) => return Ok(Some(error.clone())),
        };
        if let Some(objection) = objection {
            return Ok(reply_with(message, ErrorData::new(NOT_RUN, objection, None)));
        }
        let text = Bytes::copy_from_slice(text.as_bytes());
        let response = self.mcp.answer(caller.clone(), head.clone(), text).await;
        if let StatusCode::NOT_ACCEPTABLE | StatusCode::UNSUPPORTED_MEDIA_TYPE = response.status() {
            return Err(Box::new(response));
        }
        let body = response.into_body().collect().await.unwrap_or_default().to_bytes();
        let reply = serde_json::from_slice::<Value>(&body).ok();
        Ok(reply.filter(|reply| reply.get("id").is_some()).or_else(|| {
            let fault = ErrorData::internal_error("The server could not handle the request.", None);
            reply_with(message, fault)
        }))
    }
}

/// A notification gets no reply, not even an error.
fn reply_with(message: &ClientJsonRpcMessage, error: ErrorData) -> Option<Value> {
    let JsonRpcMessage::Request(request) = message else { return None };
    Some(error_reply(Some(&request.id), error))
}

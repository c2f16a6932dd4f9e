//! Takes one request through the checks to its route.

use std::sync::Arc;

use axum::Router;
use axum::response::{IntoResponse, Response};
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, CACHE_CONTROL, HOST, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use hyper::body::{Body, Incoming};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use mcp_handler::MAX_MESSAGE_BYTES;
use rmcp::model::ClientJsonRpcMessage;
use soc_core::port::{Caller, Scope};

use crate::admission::{Admission, Peer};
use crate::auth::METADATA_PATH;
use crate::batch::is_batch;
use crate::denial::Denial;
use crate::edge::{Edge, Hosts, single_header};
use crate::mcp::Mcp;
use crate::pages::HEALTH_PATH;

/// The headers that MCP clients send.
const CORS_HEADERS: &str =
    "authorization, content-type, mcp-method, mcp-name, mcp-protocol-version";

pub(crate) struct Routes {
    pub(crate) edge: Edge,
    pub(crate) admission: Arc<Admission>,
    pub(crate) mcp: Mcp,
    pub(crate) pages: TowerToHyperService<Router>,
}

impl Routes {
    pub(crate) async fn answer(&self, request: Request<Incoming>, peer: Peer) -> Response {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        let is_mcp = matches!(path, "/mcp" | "/mcp/");
        // A listed origin may use MCP. No other page is ever readable across origins.
        let shared = is_mcp || path.starts_with(METADATA_PATH);
        let origin = self.edge.listed_origin(&head.headers).filter(|_| shared).cloned();
        let mut response = match self.check_head(&head, &body) {
            Err(denial) => self.admission.deny(denial, peer).into_response(),
            Ok(()) if origin.is_some() && head.method == Method::OPTIONS => preflight(),
            Ok(()) if is_mcp => self.mcp(head, body, peer).await.into_response(),
            Ok(()) => self.page(head, body, peer).await.into_response(),
        };
        finish(response.headers_mut(), origin);
        response
    }

    /// The checks that need neither a caller nor the body.
    fn check_head(&self, head: &Parts, body: &Incoming) -> Result<(), Denial> {
        let is_probe = head.uri.path() == HEALTH_PATH;
        self.edge.check(head, if is_probe { Hosts::AllowedOrAddress } else { Hosts::Allowed })?;
        let declared = body.size_hint().lower();
        if declared > MAX_MESSAGE_BYTES as u64 { Err(Denial::TooLarge) } else { Ok(()) }
    }

    async fn mcp(&self, head: Parts, body: Incoming, peer: Peer) -> Result<Response, Denial> {
        let caller = match self.admission.identify(&head, peer).await {
            Ok(caller) => caller,
            Err(denial) => return Ok(self.challenge(denial, &head)),
        };
        self.admission.check_rate(caller.name())?;
        let body = self.admission.read(body, peer).await?;
        if is_batch(&head, &body) {
            return Ok(self.batch(&caller, head, &body).await);
        }
        let message =
            self.admission.auth.can_step_up(&caller).then(|| serde_json::from_slice(&body));
        let lacking = message.and_then(|message| self.scope_to_ask_for(&caller, &message.ok()?));
        let Some(lacking) = lacking else { return Ok(self.mcp.answer(caller, head, body).await) };
        // The service refuses and audits the call, as for any other caller.
        let refusal = self.mcp.answer(caller.clone(), head.clone(), body).await;
        Ok(self.ask_for_scopes(refusal, &caller, &[lacking], &head))
    }

    /// The scope that this message needs, if its caller lacks it and can ask the provider for it.
    pub(crate) fn scope_to_ask_for(
        &self,
        caller: &Caller,
        message: &ClientJsonRpcMessage,
    ) -> Option<Scope> {
        let needed = self.mcp.handler.scope_needed(message)?;
        (!caller.may(needed) && self.admission.auth.can_step_up(caller)).then_some(needed)
    }

    /// Turns the refusal of calls that are `lacking` scopes into a 403, on which a client steps up.
    pub(crate) fn ask_for_scopes(
        &self,
        mut refusal: Response,
        caller: &Caller,
        lacking: &[Scope],
        head: &Parts,
    ) -> Response {
        if lacking.is_empty() || refusal.status() != StatusCode::OK {
            return refusal;
        }
        // Some clients ask for no more than is named, and would lose the scopes that they have.
        let held = Scope::ALL.iter().filter(|scope| caller.may(**scope));
        let wanted: Vec<Scope> = held.chain(lacking).copied().collect();
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        self.with_challenge(refusal, Denial::NoScope, &wanted, head)
    }

    async fn page(&self, mut head: Parts, body: Incoming, peer: Peer) -> Result<Response, Denial> {
        // A gateway's health check has the same address as all anonymous callers behind it, so
        // their requests must not use up its allowance.
        if head.uri.path() != HEALTH_PATH {
            self.admission.check_rate(&format!("anonymous@{peer}"))?;
        }
        let body = self.admission.read(body, peer).await?;
        head.extensions.insert(peer);
        let Ok(response) =
            self.pages.call(Request::from_parts(head, axum::body::Body::from(body))).await;
        Ok(response)
    }

    /// It names the scopes of all tools: a client never sees a tool of a scope that it lacks.
    fn challenge(&self, denial: Denial, head: &Parts) -> Response {
        let wanted: Vec<Scope> =
            self.mcp.handler.service().tools().map(|tool| tool.scope()).collect();
        self.with_challenge(denial.into_response(), denial, &wanted, head)
    }

    fn with_challenge(
        &self,
        mut response: Response,
        denial: Denial,
        wanted: &[Scope],
        head: &Parts,
    ) -> Response {
        let host = single_header(&head.headers, &HOST).unwrap_or_default();
        let challenge = self.admission.auth.challenge(denial, wanted, host);
        let challenge = challenge.and_then(|text| HeaderValue::try_from(text).ok());
        response.headers_mut().extend(challenge.map(|value| (WWW_AUTHENTICATE, value)));
        response
    }
}

fn preflight() -> Response {
    let allowed =
        [(ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"), (ACCESS_CONTROL_ALLOW_HEADERS, CORS_HEADERS)];
    (StatusCode::NO_CONTENT, allowed).into_response()
}

/// Adds the headers that every reply has.
fn finish(headers: &mut HeaderMap, origin: Option<HeaderValue>) {
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if let Some(origin) = origin {
        let exposed = HeaderValue::from_static("retry-after, www-authenticate");
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    }
}

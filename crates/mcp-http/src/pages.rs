//! The front page, the health check, the OAuth metadata, and the reply to an unknown path.
//!
//! A request gets here within the Host, Origin, rate and body limits, with no login.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use http::header::{CONTENT_SECURITY_POLICY, HOST};
use http::{HeaderMap, StatusCode};
use serde_json::{Map, json};

use crate::admission::Admission;
use crate::auth::METADATA_PATH;
use crate::denial::{json_response, plain_error};
use crate::edge::single_header;

pub(crate) const HEALTH_PATH: &str = "/healthz";

/// A part of the server by name, and whether it works. It gives no text, which could leak a path.
pub(crate) type Probe = (&'static str, Box<dyn Fn() -> bool + Send + Sync>);

pub(crate) fn router(
    admission: &Arc<Admission>,
    probes: Arc<Vec<Probe>>,
    has_console: bool,
) -> Router {
    Router::new()
        .route("/", get(async move || front(has_console)).fallback(async || not_found()))
        .route(HEALTH_PATH, get(health).with_state(probes))
        .route(METADATA_PATH, get(metadata).with_state(admission.clone()))
        .route(
            &format!("{METADATA_PATH}/{{*resource}}"),
            get(metadata).with_state(admission.clone()),
        )
        .fallback(async || not_found())
}

fn front(has_console: bool) -> Response {
    let console = r#"<p>People: open <a href="/console">the console</a>, at /console."#;
    let page = format!(
        r#"<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>soc-mcp</title><h1>soc-mcp</h1>{}<p>MCP clients: connect to /mcp."#,
        if has_console { console } else { "" }
    );
    let policy = [(CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'")];
    (policy, Html(page)).into_response()
}

/// Always 200: a server with a failing part still answers calls, and a restart would not fix it.
async fn health(State(probes): State<Arc<Vec<Probe>>>) -> Response {
    let word = |works| if works { "ok" } else { "failing" };
    let checks: Map<_, _> =
        probes.iter().map(|(name, works)| ((*name).to_owned(), word(works()).into())).collect();
    let status = if checks.values().all(|check| check == "ok") { "ok" } else { "degraded" };
    json_response(StatusCode::OK, &json!({ "status": status, "checks": checks }))
}

async fn metadata(State(admission): State<Arc<Admission>>, headers: HeaderMap) -> Response {
    let host = single_header(&headers, &HOST).unwrap_or_default();
    let document = admission.auth.oauth.as_ref().map(|oauth| oauth.metadata(host));
    document.map_or_else(not_found, |document| json_response(StatusCode::OK, &document))
}

fn not_found() -> Response {
    plain_error(StatusCode::NOT_FOUND, "not_found", "There is nothing here. MCP is at /mcp.")
}

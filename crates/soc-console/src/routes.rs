//! Gathers each page's routes, and adds what all replies have.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::{Redirect, Response};
use axum::routing::get;
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_FRAME_OPTIONS};
use http::{HeaderValue, Method};

use crate::app::App;
use crate::link::HOME;
use crate::{activity, history, isolated, login, queue, record, reply, request, sources, verdicts};

const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; \
                      img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const STYLE: &str =
    concat!(include_str!("style.css"), include_str!("requests.css"), include_str!("server.css"));

pub(crate) fn router(app: App) -> Router {
    let asset =
        |kind: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/console/", get(async || Redirect::to(HOME)))
        .route("/console/style.css", asset("text/css; charset=utf-8", STYLE))
        .route("/console/icon.svg", asset("image/svg+xml", include_str!("icon.svg")))
        .route(
            queue::SCRIPT,
            asset("text/javascript; charset=utf-8", include_str!("queue/live.js")),
        )
        .merge(login::routes())
        .merge(queue::routes())
        .merge(request::routes())
        .merge(isolated::routes())
        .merge(verdicts::routes())
        .merge(history::routes())
        .merge(record::routes())
        .merge(activity::routes())
        .merge(sources::routes())
        .route_layer(from_fn(protect))
        .with_state(Arc::new(app))
}

/// Keeps other sites from posting to the console, and its pages from loading anything foreign.
async fn protect(request: Request, next: Next) -> Response {
    let fetch_site = request.headers().get("sec-fetch-site");
    // guard: console_fetch_site
    let is_foreign = fetch_site.is_some_and(|from| from != "same-origin");
    let mut response = if is_foreign && request.method() == Method::POST {
        reply::forged()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    // guard: console_csp
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
    // With `no-referrer`, browsers would post these forms from the origin `null`.
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}

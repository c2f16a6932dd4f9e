//! From a page to a response.

use axum::response::{Html, IntoResponse, Response};
use http::StatusCode;
use maud::Markup;
use tokio::task::spawn_blocking;

use crate::layout;
use crate::login::Operator;

pub(crate) fn page(status: StatusCode, markup: Markup) -> Response {
    (status, Html(markup.into_string())).into_response()
}

/// For work that blocks. It runs to its end even if the browser goes away.
pub(crate) async fn blocking(work: impl FnOnce() -> Response + Send + 'static) -> Response {
    spawn_blocking(work).await.unwrap_or_else(|_| fault())
}

pub(crate) fn bad_address(operator: &Operator) -> Response {
    let why = "The address has a part that this page does not understand.";
    page(StatusCode::BAD_REQUEST, layout::message(Some(operator), "Bad address", why))
}

pub(crate) fn forged() -> Response {
    let why = "The form did not come from this session's console, so nothing was done.";
    page(StatusCode::FORBIDDEN, layout::message(None, "Not accepted", why))
}

pub(crate) fn fault() -> Response {
    let why = "The server failed on this page. The console shows where each request stands.";
    page(StatusCode::INTERNAL_SERVER_ERROR, layout::message(None, "Something failed", why))
}

//! A request's own page, in every state.

mod alerts;
mod card;
mod covered;
mod decision;
mod host;
mod result;
mod subject;
mod verdict;

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::response::Response;
use axum::routing::get;
use http::header::REFRESH;
use http::{HeaderValue, StatusCode};
use maud::{Markup, html};
use soc_core::response::{ActionId, ActionRequest, ActionState, Objection};

pub(crate) use self::card::card;
pub(crate) use self::result::{acknowledgement, outcome, output, result, state};
pub(crate) use self::subject::{heading, reasons};
use crate::app::{App, Routes};
use crate::form::unsaved;
use crate::layout::{self, Tab};
use crate::link::HOME;
use crate::login::Operator;
use crate::{objection, reply};

/// The id in an address. One that cannot be read names nothing.
pub(crate) type Named = Result<Path<String>, PathRejection>;

pub(crate) fn id_in(path: &Named) -> Option<ActionId> {
    ActionId::parse(path.as_ref().ok()?)
}

pub(crate) fn routes() -> Routes {
    Routes::new()
        .route("/console/requests/{id}", get(show))
        .route("/console/requests/{id}/alerts", get(covered::show))
        .merge(decision::routes())
}

async fn show(State(app): State<Arc<App>>, operator: Operator, path: Named) -> Response {
    match find(&app, &operator, id_in(&path)).await {
        Ok(request) => page(&app, &operator, &request, StatusCode::OK, &html! {}, "").await,
        Err(no) => objection::page(&operator, Tab::Queue, no, &html! {}),
    }
}

async fn find(
    app: &Arc<App>,
    operator: &Operator,
    id: Option<ActionId>,
) -> Result<ActionRequest, Objection> {
    app.at_desk(operator, move |desk, cx| desk.find(&id.ok_or(Objection::NoSuchRequest)?, cx)).await
}

/// `notice` goes above the request, and `typed` back into its form.
async fn page(
    app: &Arc<App>,
    operator: &Operator,
    request: &ActionRequest,
    status: StatusCode,
    notice: &Markup,
    typed: &str,
) -> Response {
    let is_pending = request.state == ActionState::Pending;
    let shown = if is_pending {
        card(app, operator, request, typed).await
    } else {
        let id = request.id.clone();
        let verdict = app.at_desk(operator, move |desk, cx| desk.verdict(&id, cx)).await.ok();
        html! { (unsaved(typed)) (result(request, verdict.as_deref(), operator)) }
    };
    let title = if is_pending { "Request" } else { outcome(request) };
    let body = html! {
        div.split { h1 { (title) } a.button #back href=(HOME) { "Back to the queue" } }
        (notice) (shown)
    };
    let tab = if is_pending { Tab::Queue } else { Tab::History };
    let title = format!("{title} {}", request.id);
    let mut response = reply::page(status, layout::page(operator, tab, &title, &body));
    if request.state == ActionState::Running && status == StatusCode::OK {
        response.headers_mut().insert(REFRESH, HeaderValue::from_static("2"));
    }
    response
}

//! The paged list of all the alerts that a verdict covers, or would.

use std::sync::Arc;

use axum::extract::rejection::FormRejection;
use axum::extract::{Form, State};
use axum::response::Response;
use http::StatusCode;
use maud::html;
use serde::Deserialize;
use soc_core::response::{ActionState, Objection, Subject};

use super::alerts::with_details;
use super::{Named, heading, id_in};
use crate::app::App;
use crate::layout::{self, Tab, number};
use crate::login::Operator;
use crate::{link, objection, reply, verdicts};

const PAGE: usize = 50;

#[derive(Deserialize)]
pub(super) struct Query {
    after: Option<String>,
}

pub(super) async fn show(
    State(app): State<Arc<App>>,
    operator: Operator,
    path: Named,
    query: Result<Form<Query>, FormRejection>,
) -> Response {
    let Ok(Form(Query { after })) = query else { return reply::bad_address(&operator) };
    let refuse = |no| objection::page(&operator, Tab::Queue, no, &html! {});
    let request = match super::find(&app, &operator, id_in(&path)).await {
        Ok(request) => request,
        Err(no) => return refuse(no),
    };
    let Subject::Verdict(action) = &request.subject else {
        return refuse(Objection::NoSuchVerdict);
    };
    let (id, is_first) = (request.id.clone(), after.is_none());
    let read = app.read(&operator, move |console, cx| {
        Some(console.desk.as_ref()?.covered_alerts(&id, after.as_deref(), PAGE + 1, cx))
    });
    let (total, mut rows) = match read.await.unwrap_or(Err(Objection::Unchecked)) {
        Ok(page) => page,
        Err(no) => return refuse(no),
    };
    let has_more = rows.len() > PAGE;
    rows.truncate(PAGE);
    let (alerts, places): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let first = link::covered_alerts(&request.id);
    let is_kept = matches!(
        request.state,
        ActionState::Pending | ActionState::Running | ActionState::Verified
    );
    let body = html! {
        section.card #covered {
            h1 { (heading(&request)) }
            p.about { (verdicts::about(&action.target)) }
            @if total == 0 && !is_kept {
                p.note.plain { "No verdict was recorded, so the list of its alerts was not kept." }
            } @else if total < action.target.count {
                p.note.warn { "The sources show only " (number(total)) " of them now." }
            }
            @if !alerts.is_empty() { (with_details(&alerts)) }
            nav.pager aria-label="Pages" {
                @if !is_first { a href=(first) { "Newest" } }
                @if let Some(last) = places.last().filter(|_| has_more) {
                    a rel="next" href={ (first) "?after=" (link::encoded(last)) } { "Older" }
                }
            }
        }
    };
    let tab = if request.state == ActionState::Pending { Tab::Queue } else { Tab::Verdicts };
    reply::page(StatusCode::OK, layout::page(&operator, tab, "A verdict's alerts", &body))
}

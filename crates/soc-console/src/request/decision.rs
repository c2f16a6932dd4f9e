//! Approving, denying and acknowledging. Each leads to the request's page, so a second click or a
//! reload shows the result.

use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::post;
use http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;
use soc_core::response::{ActionId, ActionRequest, ActionState, Ending, Objection};

use super::result::runs;
use crate::app::{App, Routes};
use crate::form::{Posted, unsaved};
use crate::layout::{self, Tab, Tone, note};
use crate::login::Operator;
use crate::text::names;
use crate::{link, objection, reply};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Fields {
    id: String,
    seal: String,
    note: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Decision {
    Approve,
    Deny,
    Acknowledge,
}

pub(super) fn routes() -> Routes {
    let route = |decision| post(move |State(app), form| decide(app, form, decision));
    Routes::new()
        .route("/console/approve", route(Decision::Approve))
        .route("/console/deny", route(Decision::Deny))
        .route("/console/acknowledge", route(Decision::Acknowledge))
}

async fn decide(app: Arc<App>, form: Posted<Fields>, decision: Decision) -> Response {
    let Posted(operator, fields) = form;
    let Some(id) = ActionId::parse(&fields.id) else {
        return objection::page(&operator, Tab::Queue, Objection::NoSuchRequest, &html! {});
    };
    let decided = app.at_desk(&operator, {
        let (id, Fields { seal, note, .. }) = (id.clone(), fields.clone());
        move |desk, cx| match decision {
            Decision::Approve => desk.approve_with_note(&id, &seal, &note, cx).map(Some),
            Decision::Deny => desk.deny_any(&id, &note, cx).map(|_| None),
            Decision::Acknowledge => desk.acknowledge(&id, &note, cx).map(|_| None),
        }
    });
    let to_its_page = || Redirect::to(&link::request(id.as_str())).into_response();
    let no = match decided.await {
        Ok(Some(ending)) if !ending.recorded => return unrecorded(&operator, &id, &ending),
        Ok(_) => return to_its_page(),
        Err(no) => no,
    };
    let request = match super::find(&app, &operator, Some(id.clone())).await {
        Ok(request) => request,
        Err(no) => return objection::page(&operator, Tab::Queue, no, &unsaved(&fields.note)),
    };
    let (status, notice) = if decision == Decision::Acknowledge {
        (objection::status(no), objection::alert("Nothing was acknowledged.", no))
    } else if request.state == ActionState::Pending {
        let outcome = if decision == Decision::Deny {
            "Nothing was denied."
        } else {
            "Nothing was approved."
        };
        (objection::status(no), objection::alert(outcome, no))
    } else if is_repeated(decision, &request, &operator) {
        return to_its_page();
    } else {
        (StatusCode::CONFLICT, too_late(decision, &request))
    };
    super::page(&app, &operator, &request, status, &notice, &fields.note).await
}

fn taken(request: &ActionRequest) -> Decision {
    if request.state == ActionState::Denied { Decision::Deny } else { Decision::Approve }
}

fn is_repeated(decision: Decision, request: &ActionRequest, operator: &Operator) -> bool {
    let is_own = request.decided_by.as_ref().is_some_and(|name| operator.is(name));
    // guard: console_only_repeats_redirect
    is_own && taken(request) == decision
}

fn too_late(decision: Decision, request: &ActionRequest) -> Markup {
    let yours = if decision == Decision::Deny { "denial" } else { "approval" };
    let theirs = if taken(request) == Decision::Deny { "denied" } else { "approved" };
    let agrees = request.decided_by.is_some() && taken(request) == decision;
    let tone = if agrees { Tone::Plain } else { Tone::Warn };
    html! {
        p.note.(tone.class()) #late role="alert" {
            @if request.decided_by.is_some() { (names(&request.decided_by)) " " (theirs) " this" }
            @else { "This expired" }
            " before your " (yours) " arrived, "
            @if agrees { "so yours was not needed." } @else { "so your " (yours) " had no effect." }
        }
    }
}

/// The request's page may not have this ending, so it is shown here.
fn unrecorded(operator: &Operator, id: &ActionId, ending: &Ending) -> Response {
    let body = html! {
        h1 { "Approved " span #state { (layout::badge(Tone::Warn, ending.state.as_str())) } }
        p { a href=(link::request(id.as_str())) { code { (id) } } ": " (ending.state.meaning()) }
        (runs(ending.action.as_ref(), ending.check.as_ref()))
        (note(Tone::Bad, "This ending could not be recorded in full. See the server's log."))
    };
    reply::page(StatusCode::OK, layout::narrow_page(Some(operator), "Approved", &body))
}

//! The hosts that are isolated now, and what a human may do about one.

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;
use soc_core::record::Time;
use soc_core::response::{Action, ActionId, ActionRequest, ActionState, Desk, Isolation, Subject};

use crate::app::{App, Routes};
use crate::form::{Posted, identity_field, reason_field, unsaved};
use crate::layout::{self, Tab, counted, moment, span_of};
use crate::login::Operator;
use crate::request::{output, state};
use crate::text::names;
use crate::{link, objection, reply};

#[derive(Clone, Deserialize)]
struct Fields {
    /// The request that isolated the host.
    isolation: ActionId,
    step: Step,
    #[serde(default)]
    reason: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Check,
    Release,
}

pub(crate) fn routes() -> Routes {
    Routes::new().route(Tab::Isolated.path(), get(show).post(act))
}

async fn show(State(app): State<Arc<App>>, operator: Operator) -> Response {
    page(&app, &operator, StatusCode::OK, &html! {}).await
}

async fn act(State(app): State<Arc<App>>, form: Posted<Fields>) -> Response {
    let Posted(operator, fields) = form;
    let Fields { isolation, step, reason } = fields.clone();
    let done = app.at_desk(&operator, move |desk, cx| {
        Ok(match step {
            Step::Check => {
                let checked = desk.check_again(&isolation, cx)?;
                format!("{}#{}", Tab::Isolated.path(), checked.request.id)
            }
            Step::Release => {
                link::request(desk.ask_to_release(&isolation, &reason, cx)?.id.as_str())
            }
        })
    });
    match done.await {
        Ok(address) => Redirect::to(&address).into_response(),
        Err(no) => {
            let outcome = match step {
                Step::Check => "No check was stored.",
                Step::Release => "No release was asked for.",
            };
            let notice = html! { (objection::alert(outcome, no)) (unsaved(&fields.reason)) };
            page(&app, &operator, objection::status(no), &notice).await
        }
    }
}

async fn page(
    app: &Arc<App>,
    operator: &Operator,
    status: StatusCode,
    notice: &Markup,
) -> Response {
    let read = match app.console.desk {
        Some(_) => {
            app.at_desk(operator, |desk, cx| Ok((desk.isolated(cx)?, desk.list_any(cx)?))).await
        }
        None => Ok(Default::default()),
    };
    let (mut hosts, requests) = match read {
        Ok(read) => read,
        Err(no) => return objection::page(operator, Tab::Isolated, no, notice),
    };
    hosts.sort_by_key(|one| std::cmp::Reverse(one.request.decided));
    let offered = app.console.desk.as_ref().map(Desk::can_release_and_check).unwrap_or_default();
    let body = html! {
        h1 { "Isolated now" }
        (notice)
        p.muted {
            (counted(hosts.len() as u64, "host")) ", as far as this server's requests tell. \
            One that was isolated by other means is not listed."
        }
        @for one in &hosts { (card(one, pending_release(one, &requests), offered, operator)) }
    };
    reply::page(status, layout::page(operator, Tab::Isolated, "Isolated now", &body))
}

fn pending_release<'r>(of: &Isolation, all: &'r [ActionRequest]) -> Option<&'r ActionRequest> {
    all.iter().filter(|one| one.state == ActionState::Pending).find(|one| {
        matches!(&one.subject, Subject::Host(it) if it.action == Action::Release && it.host == of.host)
    })
}

fn card(
    isolation: &Isolation,
    release: Option<&ActionRequest>,
    (can_release, can_check): (bool, bool),
    operator: &Operator,
) -> Markup {
    let (request, title) = (&isolation.request, format!("title-{}", isolation.request.id));
    let when = |time: Option<Time>| match time {
        Some(time) => {
            html! { (moment(time)) span.muted { (span_of(Time::from(SystemTime::now()).since(time))) " ago" } }
        }
        None => html! { "never" },
    };
    let fields = |step: &str| {
        html! {
            (identity_field(&request.id))
            (operator.secret_field())
            input type="hidden" name="isolation" value=(request.id);
            input type="hidden" name="step" value=(step);
        }
    };
    html! {
        article.card.isolation id=(request.id) aria-labelledby=(title) {
            header {
                h2 id=(title) { (isolation.host.as_str()) }
                span.state { (state(request)) }
                p { a href=(link::request(request.id.as_str())) { code { (request.id) } } }
            }
            div.split {
                dl {
                    div { dt { "Since" } dd { (when(request.decided)) } }
                    div { dt { "Approved by" } dd { (names(&request.decided_by)) } }
                    div { dt { "Last verified" } dd.verified { (when(isolation.last_verified)) } }
                }
                @if can_check {
                    form method="post" action=(Tab::Isolated.path()) {
                        (fields("check")) button.check aria-describedby=(title) { "Check now" }
                    }
                }
            }
            @if request.state != ActionState::Verified {
                p.note.warn { "No check confirms that it is cut off now." }
                @if let Some(check) = &request.details.check { (output("The check", check)) }
            }
            // Asking again would make this operator an asker, who could then not approve it.
            @if let Some(release) = release {
                p.note.plain {
                    (names(&release.requested_by)) " asked to release it. "
                    a href=(link::request(release.id.as_str())) { "That request waits for a decision." }
                }
            } @else if can_release {
                form.decide method="post" action=(Tab::Isolated.path()) {
                    (fields("release"))
                    (reason_field("Why it can be released", ""))
                    div.buttons { button.release aria-describedby=(title) { "Release" } }
                    p.muted { "This files a request in your name. Someone else must approve it." }
                }
            } @else {
                p.muted { "[response] has no " code { "release" } " command, so it cannot be released from here." }
            }
        }
    }
}

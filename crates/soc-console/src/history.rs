//! Every decision, the newest first.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::extract::rejection::FormRejection;
use axum::extract::{Form, State};
use axum::response::Response;
use axum::routing::get;
use http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;
use soc_core::port::Context;
use soc_core::record::Time;
use soc_core::response::{ActionRequest, ActionState, Desk, Objection, Subject};
use soc_core::verdict::{Revision, Verdict};

use crate::app::{App, Routes};
use crate::layout::{self, Tab, counted, moment};
use crate::login::Operator;
use crate::pager::pager;
use crate::request::{heading, outcome, reasons, state};
use crate::table::Column::{Short, Wide};
use crate::table::table;
use crate::text::{long_text, names, text};
use crate::{link, objection, reply, verdicts};

const PAGE: usize = 25;
const LATEST: usize = 6;

#[derive(Deserialize)]
struct Query {
    page: Option<NonZeroUsize>,
}

enum Decision<'d> {
    OnRequest(&'d ActionRequest),
    /// An amendment or a withdrawal, with its place among the verdict's decisions.
    OnVerdict(&'d Verdict, usize, &'d Revision),
}

pub(crate) fn routes() -> Routes {
    Routes::new().route(Tab::History.path(), get(show))
}

async fn show(
    State(app): State<Arc<App>>,
    operator: Operator,
    query: Result<Form<Query>, FormRejection>,
) -> Response {
    let Ok(Form(Query { page })) = query else { return reply::bad_address(&operator) };
    let page = page.map_or(1, NonZeroUsize::get);
    let shown = match app.console.desk {
        Some(_) => app.at_desk(&operator, move |desk, cx| list(desk, page, cx)).await,
        None => Ok(html! { p.note.plain { "No [response] or [verdicts] is configured." } }),
    };
    match shown {
        Ok(shown) => {
            let body = html! { h1 { "History" } (shown) };
            reply::page(StatusCode::OK, layout::page(&operator, Tab::History, "History", &body))
        }
        Err(no) => objection::page(&operator, Tab::History, no, &html! {}),
    }
}

fn list(desk: &Desk, page: usize, cx: &Context) -> Result<Markup, Objection> {
    let requests = desk.history(cx)?;
    let verdicts = desk.verdicts(cx);
    let changes = verdicts.iter().flatten().flat_map(|verdict| {
        let later = verdict.revisions().enumerate().skip(1);
        later.map(|(index, revision)| Decision::OnVerdict(verdict, index, revision))
    });
    let mut all = Vec::from_iter(changes.chain(requests.iter().map(Decision::OnRequest)));
    all.sort_by_key(|one| match one {
        Decision::OnRequest(request) => Reverse(ended(request)),
        Decision::OnVerdict(_, _, revision) => Reverse(revision.decided),
    });
    let address = |page| format!("{}?page={page}", Tab::History.path());
    Ok(html! {
        @if let Err(no) = &verdicts {
            p.note.bad { "Amendments and withdrawals are missing here. " (objection::sentence(*no)) }
        }
        p.muted { (counted(all.len() as u64, "decision")) ", the newest first. Requests that expired are among them." }
        @if !all.is_empty() {
            ol.card.revisions #history {
                @for one in all.iter().skip((page - 1).saturating_mul(PAGE)).take(PAGE) { li { (entry(one)) } }
            }
        }
        (pager(page as u64, all.len().div_ceil(PAGE) as u64, address))
    })
}

fn entry(decision: &Decision<'_>) -> Markup {
    match *decision {
        Decision::OnRequest(request) => html! {
            header {
                h2 { (heading(request)) } (state(request))
                @if let Subject::Verdict(action) = &request.subject { p { (verdicts::about(&action.target)) } }
            }
            div {
                p {
                    (outcome(request))
                    @if request.decided_by.is_some() { " by " (names(&request.decided_by)) }
                    " at " (moment(ended(request)))
                }
                @if let Some(note) = &request.details.note { blockquote.own { (long_text(note, usize::MAX)) } }
            }
            div { (reasons(request)) }
        },
        Decision::OnVerdict(verdict, index, revision) => html! {
            header {
                h2 { a href=(link::verdict(&verdict.id)) { "The verdict on " (verdicts::covered(&verdict.target)) } }
                p { (verdicts::about(&verdict.target)) }
            }
            (verdicts::revision(index, revision))
        },
    }
}

/// The last few, for the first page.
pub(crate) fn latest(requests: &[ActionRequest]) -> Markup {
    let mut over = Vec::from_iter(requests.iter().filter(|one| one.state != ActionState::Pending));
    over.sort_by_key(|one| Reverse(ended(one)));
    let rows = over.iter().take(LATEST).map(|request| {
        let decider = request.decided_by.as_ref().map(text).unwrap_or_default();
        [
            heading(request),
            state(request),
            html! { (decider) " " small.muted { (moment(ended(request))) } },
        ]
    });
    html! {
        div.split { h2 { "Latest decisions" } a href=(Tab::History.path()) { "See all" } }
        @if over.is_empty() { p.muted { "None yet." } }
        @else { (table(Some("actions"), [Wide("Request"), Short("State"), Wide("Decided")], rows)) }
    }
}

fn ended(request: &ActionRequest) -> Time {
    request.decided.unwrap_or(request.expires)
}

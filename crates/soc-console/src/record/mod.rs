//! The page of an alert, an event or an incident.

mod whole;

use std::sync::Arc;

use axum::extract::rejection::{FormRejection, PathRejection};
use axum::extract::{Form, Path, State};
use axum::response::Response;
use axum::routing::get;
use http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;
use soc_core::FoundRecord;
use soc_core::text::Untrusted;

use self::whole::Outline;
use crate::app::{App, Routes};
use crate::layout::{self, Tab, moment};
use crate::login::Operator;
use crate::table::Column::{Short, Wide};
use crate::table::table;
use crate::text::{flag, id, text};
use crate::{link, reply};

/// How many of one kind `Dashboard::records` gives at most.
const MAX_CANDIDATES: usize = 20;

#[derive(Deserialize)]
struct Query {
    id: String,
}

pub(crate) fn routes() -> Routes {
    // A gateway may decode the slashes in an id.
    Routes::new()
        .route("/console/records/{*id}", get(by_path))
        .route("/console/records", get(by_query))
}

async fn by_path(
    State(app): State<Arc<App>>,
    operator: Operator,
    path: Result<Path<String>, PathRejection>,
) -> Response {
    show(&app, &operator, path.ok().map(|path| path.0)).await
}

async fn by_query(
    State(app): State<Arc<App>>,
    operator: Operator,
    query: Result<Form<Query>, FormRejection>,
) -> Response {
    show(&app, &operator, query.ok().map(|query| query.0.id)).await
}

async fn show(app: &Arc<App>, operator: &Operator, asked: Option<String>) -> Response {
    let Some(asked) = asked.map(Untrusted::from) else { return reply::bad_address(operator) };
    let unsearched = unsearched(&asked);
    let shown = app.read(operator, move |console, cx| {
        let (found, is_whole) = console.dashboard.records(&asked, cx).ok()?;
        let shown = match found.as_slice() {
            // guard: console_record_unsearched
            [] if !is_whole => return None,
            [] => return Some((StatusCode::NOT_FOUND, not_found(&asked))),
            [one] => whole::show(one),
            several => candidates(&asked, several),
        };
        let warning = "Not every source could be searched, so other records may have this id too.";
        Some((StatusCode::OK, html! { @if !is_whole { p.note.warn { (warning) } } (shown) }))
    });
    let (status, body) = shown.await.unwrap_or((StatusCode::SERVICE_UNAVAILABLE, unsearched));
    let page = layout::frame(
        Some(operator),
        None,
        "Record",
        &html! { main #main { (body) footer { "Times are UTC." } } },
    );
    reply::page(status, page)
}

fn unsearched(asked: &Untrusted) -> Markup {
    html! {
        section.card {
            h1 { "Could not be looked up" }
            p { "Not every source could be searched, so " (id(asked)) " may well exist." }
            p { a href=(Tab::Sources.path()) { "See what is wrong with the sources" } }
        }
    }
}

fn not_found(asked: &Untrusted) -> Markup {
    html! {
        section.card {
            h1 { "Not found" }
            p { "No alert, event or incident that the sources hold now has the id " (id(asked)) "." }
        }
    }
}

fn candidates(asked: &Untrusted, all: &[FoundRecord]) -> Markup {
    let rows = all.iter().filter_map(|found| {
        let outline = Outline::of(&found.record)?;
        let about = html! {
            a href=(link::record(&found.sole_id)) { (outline.heading()) } " " (flag(found.is_flagged))
            small.muted { (id(&found.sole_id.as_str().into())) }
        };
        Some([html! { (outline.noun) }, about, text(outline.source), outline.time.map(moment).unwrap_or_default()])
    });
    html! {
        section.card {
            h1 { "Several records fit" }
            p {
                "They all have the id " (id(asked)) "."
                @if all.len() >= MAX_CANDIDATES { " There may be more than these." }
            }
            (table(Some("candidates"), [Short("Kind"), Wide("Record"), Wide("Source"), Short("Time")], rows))
        }
    }
}

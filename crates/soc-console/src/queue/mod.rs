//! The console's first page: what needs attention, what waits for a decision, and an overview.

mod attention;
mod waiting;

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::StatusCode;
use maud::html;
use soc_core::record::Time;

use self::waiting::Waiting;
use crate::app::{App, Routes};
use crate::layout::{self, Tab};
use crate::login::Operator;
use crate::{chart, history, reply, request, sources};

pub(crate) const SCRIPT: &str = "/console/live.js";

pub(crate) fn routes() -> Routes {
    Routes::new().route(Tab::Queue.path(), get(show)).route("/console/version", get(version))
}

/// What the script asks for every few seconds. It reads no record.
async fn version(State(app): State<Arc<App>>, operator: Operator) -> Response {
    Waiting::read(&app, &operator).await.version(&operator).into_response()
}

/// Each part is read apart, so that a source which fails or hangs costs only its own part, and a
/// request can still be denied.
async fn show(State(app): State<Arc<App>>, operator: Operator) -> Response {
    let waiting = Waiting::read(&app, &operator).await;
    let mut cards = Vec::new();
    for one in waiting.pending() {
        cards.push(request::card(&app, &operator, one, "").await);
    }
    let all_sources = app.read(&operator, |console, cx| console.dashboard.sources(cx).ok()).await;
    let alerts = app.read(&operator, {
        let sources = all_sources.clone();
        move |console, cx| Some(chart::show(&console.dashboard, sources.as_deref(), cx))
    });
    let (alerts, chart) = alerts.await.unwrap_or_else(chart::failed);

    // The trail's tile reads its files.
    reply::blocking(move || {
        let now = Time::from(SystemTime::now());
        // live.js keeps the children of each `data-list` up to date, by their ids.
        let body = html! {
            h1.unseen { "Queue" }
            div #live role="status" data-version=(waiting.version(&operator)) {}
            div.tiles #tiles data-list {
                (waiting.tile().show("waiting", "Waiting for you", None))
                (alerts.show("alerts", "Alerts", None))
                (sources::tile(all_sources.as_deref(), now).show("freshness", "Sources", Some(Tab::Sources)))
                (app.console.trail.tile(now).show("chain", "Audit trail", Some(Tab::Activity)))
            }
            div.stack #attention data-list data-partial[waiting.problem.is_some()] { (attention::cards(&waiting, &operator)) }
            div.stack #pending data-list data-partial[!waiting.has_requests] {
                @for card in cards { (card) }
            }
            div.columns #overview data-list {
                section.card #trend { (chart) }
                section.card #latest { (history::latest(&waiting.requests)) }
            }
            script type="module" src=(SCRIPT) {}
        };
        let title = match waiting.count() {
            0 => "Queue".into(),
            count => format!("({count}) Queue"),
        };
        reply::page(StatusCode::OK, layout::page(&operator, Tab::Queue, &title, &body))
    })
    .await
}

//! The console's first page.

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
use http::StatusCode;
use maud::{Markup, html};
use soc_core::port::SourceStatus;
use soc_core::record::Time;
use soc_core::response::{ActionRequest, ActionState, Objection, Review};
use soc_host::approver;
use tokio::task::{JoinError, spawn_blocking};

use crate::app::{App, Routes};
use crate::layout::{self, Tab, Tile, Tone, note};
use crate::login::Operator;
use crate::{Console, approvals, chart, reply, sources};

/// What the page shows of the requests and the records.
struct Contents {
    /// `None` without `[response]`.
    requests: Option<Result<Vec<ActionRequest>, Objection>>,
    /// One for each pending request, in their order.
    reviews: Vec<Result<Review<ActionRequest>, Objection>>,
    sources: Option<Arc<[SourceStatus]>>,
    alerts: (Tile, Markup),
}

pub(crate) fn routes() -> Routes {
    Routes::new().route(Tab::Queue.path(), get(show))
}

async fn show(State(app): State<Arc<App>>, operator: Operator) -> Response {
    page(app, operator)
        .await
        .map_or_else(|_| reply::fault(), |body| reply::page(StatusCode::OK, body))
}

/// Each part is read apart, so that a source which fails or hangs costs only its own part, and a
/// request can still be denied.
async fn page(app: Arc<App>, operator: Operator) -> Result<Markup, JoinError> {
    let requests = spawn_blocking({
        let (app, cx) = (Arc::clone(&app), approver::context(&operator.caller));
        move || app.console.desk.as_ref().map(|desk| desk.list_any(&cx))
    })
    .await?;

    let mut reviews = Vec::new();
    for request in requests.iter().flatten().flatten().filter(|request| is_pending(request)) {
        let id = request.id.clone();
        let review = app
            .read(&operator, move |console, cx| Some(console.desk.as_ref()?.review_any(&id, cx)));
        reviews.push(review.await.unwrap_or(Err(Objection::Unchecked)));
    }
    let sources = app.read(&operator, |console, cx| console.dashboard.sources(cx).ok()).await;
    let alerts = app.read(&operator, {
        let sources = sources.clone();
        move |console, cx| Some(chart::show(&console.dashboard, sources.as_deref(), cx))
    });
    let alerts = alerts.await.unwrap_or_else(chart::failed);

    let contents = Contents { requests, reviews, sources, alerts };
    // Rendering reads the audit trail's files.
    spawn_blocking(move || render(&app.console, &operator, contents)).await
}

fn is_pending(request: &ActionRequest) -> bool {
    request.state == ActionState::Pending
}

fn render(console: &Console, operator: &Operator, contents: Contents) -> Markup {
    let Contents { requests, reviews, sources: all_sources, alerts: (alerts, chart) } = contents;
    let (pending, decided): (Vec<&ActionRequest>, Vec<&ActionRequest>) =
        requests.iter().flatten().flatten().partition(|request| is_pending(request));
    let waiting = match &requests {
        None => Tile::new(Tone::Plain, "Off", "No [response] is configured"),
        Some(Err(_)) => Tile::new(Tone::Bad, "Unknown", "The requests cannot be read"),
        Some(_) if pending.is_empty() => Tile::new(Tone::Good, "0", "Nothing waits for you"),
        Some(_) => {
            Tile::new(Tone::Warn, pending.len().to_string(), "Each expires after 15 minutes")
        }
    };
    let now = Time::from(SystemTime::now());

    let body = html! {
        div.tiles {
            (waiting.show("waiting", "Pending approvals", None))
            (alerts.show("alerts", "Alerts", None))
            (sources::tile(all_sources.as_deref(), now).show("freshness", "Sources", Some(Tab::Sources)))
            (console.trail.tile(now).show("chain", "Audit trail", Some(Tab::Activity)))
        }
        @for (request, review) in pending.iter().zip(reviews) {
            (approvals::card(request, review, operator, now))
        }
        @if let Some(Err(objection)) = &requests {
            (note(Tone::Bad, &approvals::sentence(*objection)))
        }
        div.columns {
            section.card { (chart) }
            @if !decided.is_empty() { section.card { (approvals::history(&decided)) } }
        }
    };
    let title =
        if pending.is_empty() { "Console".into() } else { format!("({}) Console", pending.len()) };
    layout::page(operator, Tab::Queue, &title, &body)
}

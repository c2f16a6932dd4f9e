//! The console's one main page.

use std::sync::Arc;
use std::time::SystemTime;

use maud::{Markup, html};
use soc_core::port::{Context, SourceStatus};
use soc_core::record::Time;
use soc_core::response::{ActionRequest, ActionState, Objection, Review};
use soc_host::approver;
use tokio::task::{JoinError, spawn_blocking};

use crate::layout::{self, Operator, Tile, Tone, note};
use crate::routes::App;
use crate::{Console, activity, approvals, chart, sources};

/// What the page shows of the requests and the records.
struct Contents {
    /// `None` without `[response]`.
    requests: Option<Result<Vec<ActionRequest>, Objection>>,
    /// One for each pending request, in their order.
    reviews: Vec<Result<Review<ActionRequest>, Objection>>,
    sources: Option<Arc<[SourceStatus]>>,
    alerts: (Tile, Markup),
}

/// Each part is read apart, so that a source which fails or hangs costs only its own part, and a
/// request can still be denied.
pub(crate) async fn page(app: Arc<App>, operator: Operator) -> Result<Markup, JoinError> {
    let requests = spawn_blocking({
        let (app, cx) = (Arc::clone(&app), approver::context(&operator.caller));
        move || app.console.desk.as_ref().map(|desk| desk.list_any(&cx))
    })
    .await?;

    let mut reviews = Vec::new();
    for request in requests.iter().flatten().flatten().filter(|request| is_pending(request)) {
        let id = request.id.clone();
        let review = read(&app, &operator, move |console, cx| {
            Some(console.desk.as_ref()?.review_any(&id, cx))
        });
        reviews.push(review.await.unwrap_or(Err(Objection::Unchecked)));
    }
    let sources = read(&app, &operator, |console, cx| console.dashboard.sources(cx).ok()).await;
    let alerts = read(&app, &operator, {
        let sources = sources.clone();
        move |console, cx| Some(chart::show(&console.dashboard, sources.as_deref(), cx))
    });
    let alerts = alerts.await.unwrap_or_else(chart::failed);

    let contents = Contents { requests, reviews, sources, alerts };
    // Rendering reads the audit trail's files.
    spawn_blocking(move || render(&app.console, &operator, contents)).await
}

/// Reads records in the handler's pool. `None` if that is full, or the read fails or is too slow.
async fn read<T: Send + 'static>(
    app: &Arc<App>,
    operator: &Operator,
    work: impl FnOnce(&Console, &Context) -> Option<T> + Send + 'static,
) -> Option<T> {
    let shared = Arc::clone(app);
    let work = move |cx: &Context| work(&shared.console, cx);
    app.handler.read_for_operator(operator.caller.clone(), work).await.ok()?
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
        main {
            div.tiles {
                (waiting.show("waiting", "Pending approvals"))
                (alerts.show("alerts", "Alerts"))
                (sources::tile(all_sources.as_deref(), now).show("freshness", "Sources"))
                (console.chain.tile(&console.trail, now).show("chain", "Audit chain"))
            }
            @for (request, review) in pending.iter().zip(reviews) {
                (approvals::card(request, review, operator, now))
            }
            @if let Some(Err(objection)) = &requests {
                (note(Tone::Bad, &approvals::sentence(*objection)))
            }
            div.columns {
                div.stack {
                    section.card { (chart) }
                    @if !decided.is_empty() { section.card { (approvals::history(&decided)) } }
                }
                section.card { (sources::table(all_sources.as_deref(), now)) }
            }
            section.card { (activity::table(&console.trail)) }
            footer { "Times are UTC. This page was made at " (layout::moment(now)) "." }
        }
    };
    let title =
        if pending.is_empty() { "Console".into() } else { format!("({}) Console", pending.len()) };
    layout::frame(Some(operator), &title, &body)
}

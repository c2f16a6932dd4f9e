//! The sources: which need attention, and their records over time.

mod chart;
mod health;
mod history;

use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::rejection::FormRejection;
use axum::extract::{Form, State};
use axum::response::Response;
use axum::routing::get;
use http::StatusCode;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use soc_core::port::SourceStatus;
use soc_core::record::Time;
use soc_core::text::{fold, visible};

use self::health::{explain, health};
use self::history::{History, Range, collection};
use crate::app::{App, Routes};
use crate::layout::{self, Tab, Tile, Tone, badge, note, number, span_of};
use crate::login::Operator;
use crate::pager::pager;
use crate::reply;
use crate::text::{clipped, text};

const ROWS: usize = 25;
/// After this, a page begins no further count.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Query {
    /// A part of the name.
    name: String,
    range: Range,
    page: Option<NonZeroU64>,
}

pub(crate) fn routes() -> Routes {
    Routes::new().route(Tab::Sources.path(), get(show))
}

pub(crate) fn tile(sources: Option<&[SourceStatus]>, now: Time) -> Tile {
    let (tone, value, detail) = summary(sources, now);
    Tile::new(tone, value, detail)
}

fn summary(sources: Option<&[SourceStatus]>, now: Time) -> (Tone, String, String) {
    let Some(sources) = sources else {
        return (Tone::Bad, "Unknown".into(), "The sources cannot be reached".into());
    };
    let ready = sources.iter().filter(|source| health(source, now).0 == Tone::Good).count();
    let value = format!("{ready} of {} ready", sources.len());
    match sources.len() - ready {
        _ if sources.is_empty() => (Tone::Plain, "None".into(), "No source is configured".into()),
        0 => {
            let records = sources.iter().map(|source| source.records).sum();
            (Tone::Good, value, format!("{} records", number(records)))
        }
        _ => (Tone::Warn, value, "Answers may be incomplete".into()),
    }
}

async fn show(
    State(app): State<Arc<App>>,
    operator: Operator,
    asked: Result<Form<Query>, FormRejection>,
) -> Response {
    let (status, body) = match asked {
        Ok(Form(query)) => (StatusCode::OK, listing(&app, &operator, &query).await),
        Err(_) => {
            let why = "The address takes a name, a range from the list, and a number as page.";
            (StatusCode::BAD_REQUEST, note(Tone::Bad, why))
        }
    };
    let body = html! { h1 { "Sources" } (body) };
    reply::page(status, layout::page(&operator, Tab::Sources, "Sources", &body))
}

async fn listing(app: &Arc<App>, operator: &Operator, query: &Query) -> Markup {
    let all = app.read(operator, |console, cx| console.dashboard.sources(cx).ok()).await;
    let (now, name) = (Time::from(SystemTime::now()), fold(query.name.trim()));
    let named = |source: &&SourceStatus| fold(source.name.raw()).contains(&*name);
    let mut found: Vec<_> = all.iter().flat_map(|all| all.iter()).filter(named).collect();
    found.sort_by_key(|source| {
        let tone = health(source, now).0;
        (
            tone != Tone::Bad,
            tone != Tone::Warn,
            collection(source).is_none(),
            &source.name,
            source.kind,
        )
    });
    let page = query.page.map_or(1, NonZeroU64::get);
    let on_page = found.chunks(ROWS).nth(usize::try_from(page - 1).unwrap_or(usize::MAX));
    let on_page = on_page.unwrap_or_default();

    // Counted apart, so that a source which hangs costs only the charts.
    let (counted, range) = (Vec::from_iter(on_page.iter().copied().cloned()), query.range);
    let histories = app.read(operator, move |console, cx| {
        let in_time = counted.iter().take_while(|_| cx.elapsed() < PATIENCE);
        Some(Vec::from_iter(in_time.map(|one| History::count(&console.dashboard, one, range, cx))))
    });
    let histories = histories.await.unwrap_or_default();

    let (tone, value, detail) = summary(all.as_deref(), now);
    let address = |page| Query { page: NonZeroU64::new(page), ..query.clone() }.address();
    html! {
        p.note.(tone.class()) role="status" { b { (value) ". " } (detail) "." }
        @if all.as_ref().is_some_and(|all| !all.is_empty()) {
            section.card #sources {
                (form(query))
                @if found.is_empty() { p.muted { "No source has that in its name." } }
                @for (index, source) in on_page.iter().enumerate() {
                    (row(source, histories.get(index).and_then(Option::as_ref), query, now))
                }
                (pager(page, found.len().div_ceil(ROWS) as u64, address))
            }
        }
    }
}

impl Query {
    fn address(&self) -> String {
        format!("{}?{}", Tab::Sources.path(), serde_urlencoded::to_string(self).unwrap_or_default())
    }
}

fn form(query: &Query) -> Markup {
    html! {
        form.filter action=(Tab::Sources.path()) {
            label { "Name" input type="search" name="name" value=(visible(&query.name)); }
            label {
                "Charts"
                select name="range" {
                    @for range in Range::ALL { option selected[range == query.range] { (range.name()) } }
                }
            }
            div { button.primary { "Show" } }
        }
    }
}

fn row(source: &SourceStatus, history: Option<&History>, query: &Query, now: Time) -> Markup {
    let (tone, word) = health(source, now);
    let alone = Query { name: source.name.raw().into(), range: query.range, page: None };
    html! {
        article.source {
            div {
                h2 { (clipped(&source.name, usize::MAX)) " " (badge(tone, word)) }
                p.muted {
                    (number(source.records)) " "
                    @if let Some(kind) = source.kind { (kind) } @else { "records" }
                    @if let Some(format) = &source.format { " · " (text(format)) }
                    @if let Some(changed) = source.last_change() { " · changed " (span_of(now.since(changed))) " ago" }
                    @if let copies @ 1.. = source.copies() { " · " (number(copies)) " more are copies or old versions" }
                }
                (explain(source, now))
            }
            @if collection(source).is_some() {
                @match history {
                    Some(history) => (chart::figure(history)),
                    None => p.note.warn { "Its records were not counted. " a href=(alone.address()) { "Try it alone" } },
                }
            }
        }
    }
}

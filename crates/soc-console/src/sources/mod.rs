//! The sources, and how fresh they are.

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
use http::StatusCode;
use maud::{Markup, html};
use soc_core::port::{PollState, SourceState, SourceStatus};
use soc_core::record::Time;

use crate::app::{App, Routes};
use crate::layout::{self, Tab, Tile, Tone, badge, note, number, span_of};
use crate::login::Operator;
use crate::reply;
use crate::text::text;

const ROWS: usize = 25;

fn health(source: &SourceStatus, now: Time) -> (Tone, &'static str) {
    let poll = source.poll.as_ref().map(|poll| poll.state);
    match source.state {
        _ if poll == Some(PollState::Failing) => (Tone::Bad, "failing"),
        _ if poll == Some(PollState::NotPolled) => (Tone::Warn, "not polled"),
        _ if poll == Some(PollState::Late) => (Tone::Warn, "late"),
        SourceState::Down => (Tone::Bad, "down"),
        SourceState::Indexing => (Tone::Warn, "indexing"),
        _ if source.skipped > 0 || !source.problems.is_empty() => (Tone::Warn, "partial"),
        _ if source.is_stale(now) => (Tone::Warn, "stale"),
        _ => (Tone::Good, "ready"),
    }
}

pub(crate) fn tile(sources: Option<&[SourceStatus]>, now: Time) -> Tile {
    let Some(sources) = sources else {
        return Tile::new(Tone::Bad, "Unknown", "The sources cannot be reached");
    };
    let ready = sources.iter().filter(|source| health(source, now).0 == Tone::Good).count();
    let value = format!("{ready} of {} ready", sources.len());
    match sources.len() - ready {
        _ if sources.is_empty() => Tile::new(Tone::Plain, "None", "No source is configured"),
        0 => {
            let records = sources.iter().map(|source| source.records).sum();
            Tile::new(Tone::Good, value, format!("{} records", number(records)))
        }
        _ => Tile::new(Tone::Warn, value, "Answers may be incomplete"),
    }
}

pub(crate) fn routes() -> Routes {
    Routes::new().route(Tab::Sources.path(), get(show))
}

async fn show(State(app): State<Arc<App>>, operator: Operator) -> Response {
    let sources = app.read(&operator, |console, cx| console.dashboard.sources(cx).ok()).await;
    let body = html! { section.card { (table(sources.as_deref(), SystemTime::now().into())) } };
    reply::page(StatusCode::OK, layout::page(&operator, Tab::Sources, "Sources", &body))
}

fn table(sources: Option<&[SourceStatus]>, now: Time) -> Markup {
    let mut rows: Vec<_> = sources.into_iter().flatten().collect();
    rows.sort_by_key(|source| (health(source, now).0 == Tone::Good, source.kind, &source.name));
    html! {
        h2 { "Sources" }
        @if sources.is_none() { (note(Tone::Bad, "The sources cannot be reached.")) }
        @else if rows.is_empty() { p.muted { "No source is configured." } }
        @else {
            div.scroll { table #sources {
                thead { tr { th { "Name" } th { "Holds" } th.figure { "Records" } th.figure { "Changed" } th { "State" } } }
                tbody { @for source in rows.iter().take(ROWS) { (row(source, now)) } }
            } }
            @if rows.len() > ROWS { p.muted { "And " (rows.len() - ROWS) " more; those with problems come first." } }
        }
    }
}

fn row(source: &SourceStatus, now: Time) -> Markup {
    let (tone, word) = health(source, now);
    html! {
        tr {
            td.wide {
                (text(&source.name))
                @if let Some(poll) = &source.poll {
                    small.muted {
                        (text(&poll.service)) " service"
                        @if let Some(time) = poll.last_success { ", last read " (span_of(now.since(time))) " ago" }
                        @if let Some(time) = poll.next_poll.filter(|time| *time > now) { ", next poll in " (span_of(time.since(now))) }
                    }
                }
                @if let Some(problem) = source.all_problems().first() { small.muted { (text(&problem.message)) } }
            }
            td.muted { @if let Some(kind) = source.kind { (kind) } }
            td.figure { (number(source.records)) }
            td.figure.muted { @if let Some(changed) = source.last_change() { (span_of(now.since(changed))) " ago" } }
            td { (badge(tone, word)) }
        }
    }
}

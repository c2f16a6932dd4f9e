//! One call: its arguments, and what it returned.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::response::Response;
use http::StatusCode;
use maud::{Markup, html};
use serde_json::Value;
use soc_core::text::visible;
use soc_host::audit::AuditFilter;

use super::record::{Record, text_of};
use super::{PATIENCE, UNREADABLE, refusal};
use crate::app::App;
use crate::layout::{self, Tab, Tone, badge, note};
use crate::login::Operator;
use crate::reply;

/// Only a trail that was tampered with has a number twice.
const MAX_NAMESAKES: u64 = 10;

pub(super) async fn show(
    State(app): State<Arc<App>>,
    operator: Operator,
    number: Result<Path<u64>, PathRejection>,
) -> Response {
    let Ok(Path(number)) = number else {
        return refusal(&operator, StatusCode::NOT_FOUND, "A call's address ends in its number.");
    };
    let mut filter = AuditFilter::default();
    filter.numbers = Some(number..=number);
    let found = app.read(&operator, move |console, _| {
        let find = |patience| {
            let view = console.trail.index.view(patience).ok()?;
            let found = view.find(&filter, 0, MAX_NAMESAKES).ok()?;
            (found.0 > 0 || view.is_complete()).then_some(found)
        };
        find(PATIENCE).or_else(|| find(Duration::MAX))
    });
    let (total, lines) = match found.await {
        None => return refusal(&operator, StatusCode::SERVICE_UNAVAILABLE, UNREADABLE),
        Some((0, _)) => {
            let why = "No readable record in the trail's folder has this number.";
            return refusal(&operator, StatusCode::NOT_FOUND, why);
        }
        Some(found) => found,
    };
    let title = format!("Call {number}");
    let body = html! {
        header.split { h1 { (title) } a href=(Tab::Activity.path()) { "All activity" } }
        @if total > 1 { (note(Tone::Bad, &format!("{total} records have this number. Run soc-mcp audit verify."))) }
        @for line in &lines { (card(line)) }
    };
    reply::page(StatusCode::OK, layout::page(&operator, Tab::Activity, &title, &body))
}

fn card(line: &[u8]) -> Markup {
    let record = Record::of(line);
    let facts = [
        ("Time", record.time()),
        ("Caller", record.shown("principal")),
        ("Approver", record.shown("approver")),
        ("Target", record.shown("target")),
        ("Request", record.request()),
        ("Command", record.shown("command")),
        ("Exit code", record.shown("exit_code")),
        ("Took", record.text("duration_ms").map(|ms| html! { (ms) " ms" })),
        ("Call id", record.shown("call_id")),
    ];
    let returned = record.returned();
    html! {
        article.card.call {
            h2 { (record.what()) " " (record.outcome()) }
            dl { @for (name, value) in facts { @if let Some(value) = value { div { dt { (name) } dd { (value) } } } } }
            h3 { "Arguments " (badge(Tone::Warn, "untrusted")) }
            @match record.get("arguments") {
                None => p.muted { "None were recorded. Those of a malformed call never are." },
                Some(Value::Object(members)) if members.is_empty() => p.muted { "It had none." },
                Some(arguments) => (members(arguments)),
            }
            @if let Some(detail) = record.get("detail") { h3 { "Detail" } (members(detail)) }
            h3 { "Records returned " span.muted { (returned.len()) } }
            @if returned.is_empty() { p.muted { "The answer named no record by its id." } }
            @else { ul.ids #returned { @for link in returned { li { (link) } } } }
            details {
                summary { "The line as it is stored" }
                code.lines { (visible(&String::from_utf8_lossy(line))) }
            }
        }
    }
}

fn members(value: &Value) -> Markup {
    // The trail has each value on one line.
    let lines = |value| text_of(value).replace("⟦U+000D⟧⟦U+000A⟧", "\n").replace("⟦U+000A⟧", "\n");
    html! {
        @if let Some(members) = value.as_object() {
            dl.members {
                @for (name, value) in members {
                    dt { code { (visible(name)) } } dd { bdi.lines { (lines(value)) } }
                }
            }
        } @else { p { bdi.lines { (lines(value)) } } }
    }
}

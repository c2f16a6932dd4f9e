//! The end of the audit trail.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
use http::StatusCode;
use maud::{Markup, html};
use serde_json::{Map, Value};
use soc_core::text::visible;
use soc_host::audit::AuditReader;

use crate::app::{App, Routes};
use crate::layout::{self, Tab, Tone, badge, moment, note};
use crate::login::Operator;
use crate::{link, reply};

const ROWS: usize = 20;
const CELL_CHARS: usize = 80;

pub(crate) fn routes() -> Routes {
    Routes::new().route(Tab::Activity.path(), get(show))
}

async fn show(State(app): State<Arc<App>>, operator: Operator) -> Response {
    reply::blocking(move || {
        let body = html! { section.card { (table(&app.console.trail.reader)) } };
        reply::page(StatusCode::OK, layout::page(&operator, Tab::Activity, "Activity", &body))
    })
    .await
}

fn table(trail: &AuditReader) -> Markup {
    html! {
        h2 { "Recent calls and refusals" }
        @match trail.newest(ROWS) {
            Err(_) => (note(Tone::Bad, "The audit trail cannot be read.")),
            Ok(newest) if newest.records.is_empty() => p.muted { "Nothing has been recorded yet." },
            Ok(newest) => div.scroll { table #activity {
                thead { tr {
                    th.figure { "No." } th { "Time" } th { "Caller" } th { "What" } th { "Target" } th { "Result" }
                } }
                tbody { @for record in newest.records.iter().rev() { (row(record)) } }
            } },
        }
    }
}

fn row(record: &Map<String, Value>) -> Markup {
    let field = |name: &str| record.get(name).and_then(Value::as_str);
    // The trail's text was escaped when it was written, unless someone has edited the file.
    let cell = |name| field(name).map(|text| cut(&visible(text)));
    let result = cell("result_code").unwrap_or_default();
    let tone = match result.as_str() {
        _ if record.get("authorized") == Some(&Value::Bool(false)) => Tone::Bad,
        "OK" | "verified" => Tone::Good,
        "NOT_FOUND" | "dry_run" => Tone::Plain,
        _ => Tone::Warn,
    };
    html! {
        tr {
            td.figure.muted { @if let Some(seq) = record.get("seq").and_then(Value::as_u64) { (seq) } }
            td.muted { @if let Some(time) = field("ts").and_then(|ts| ts.parse().ok()) { (moment(time)) } }
            td { bdi { (cell("approver").or(cell("principal")).unwrap_or_default()) } }
            td {
                @if let Some(tool) = cell("tool") { code { (tool) } " " }
                @if let Some(event) = cell("event").filter(|event| event != "tool_call") {
                    span.muted { (event.replace('_', " ")) }
                }
            }
            td.wide {
                bdi { (cell("target").unwrap_or_default()) }
                @if let Some(id) = field("action_id") { " " a href=(link::request(id)) { (visible(id)) } }
                @for id in record.get("result_ids").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).take(3) {
                    " " a href=(link::record(id)) { (visible(id)) }
                }
            }
            td { (badge(tone, &result)) }
        }
    }
}

fn cut(text: &str) -> String {
    let more = text.chars().nth(CELL_CHARS).map(|_| '…');
    text.chars().take(CELL_CHARS).chain(more).collect()
}

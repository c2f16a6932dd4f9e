//! The assistant's activity: the audit trail as a list, a page for each call, and as a file.

mod call;
mod export;
mod list;
mod query;
mod record;

use std::time::Duration;

use axum::response::Response;
use axum::routing::get;
use http::StatusCode;
use maud::html;

use crate::app::Routes;
use crate::layout::{self, Tab, Tone, note};
use crate::login::Operator;
use crate::reply;

/// How long a page reads files that are new to this process, before it shows what it has.
const PATIENCE: Duration = Duration::from_millis(500);
const UNREADABLE: &str = "The audit trail cannot be read now. Reload, or run soc-mcp audit verify.";

pub(crate) fn routes() -> Routes {
    Routes::new()
        .route(Tab::Activity.path(), get(list::show))
        .route("/console/activity.jsonl", get(export::json_lines))
        .route("/console/activity.csv", get(export::csv))
        .route("/console/activity/{number}", get(call::show))
}

fn refusal(operator: &Operator, status: StatusCode, why: &str) -> Response {
    let body = html! {
        section.card {
            h1 { "Activity" }
            (note(Tone::Bad, why))
            p { a href=(Tab::Activity.path()) { "All activity" } }
        }
    };
    reply::page(status, layout::page(operator, Tab::Activity, "Activity", &body))
}

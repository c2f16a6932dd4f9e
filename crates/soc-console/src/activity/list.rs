//! The calls that match a filter, newest first.

use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use http::StatusCode;
use maud::{Markup, html};
use soc_core::record::Time;
use soc_core::text::visible;
use soc_host::audit::AuditView;

use super::query::{Asked, Query, REFUSED, time};
use super::record::Record;
use super::{PATIENCE, UNREADABLE, refusal};
use crate::app::App;
use crate::chain::Trail;
use crate::layout::{self, Tab, Tone, note, number};
use crate::login::Operator;
use crate::pager::pager;
use crate::reply;
use crate::table::Column::{Figure, Short, Wide};
use crate::table::table;

const ROWS: u64 = 50;
const MAX_CHOICES: usize = 1_000;

pub(super) async fn show(
    State(app): State<Arc<App>>,
    operator: Operator,
    asked: Asked,
) -> Response {
    let query = match Query::of(asked) {
        Ok(query) => query,
        Err(why) => return refusal(&operator, StatusCode::BAD_REQUEST, why),
    };
    let read = app.read(&operator, move |console, cx| Some(page(&console.trail, &query, cx.now())));
    match read.await {
        Some((status, body)) => {
            reply::page(status, layout::page(&operator, Tab::Activity, "Activity", &body))
        }
        None => refusal(&operator, StatusCode::SERVICE_UNAVAILABLE, UNREADABLE),
    }
}

fn page(trail: &Trail, query: &Query, now: Time) -> (StatusCode, Markup) {
    let view = trail.index.view(PATIENCE).ok();
    let is_read = view.as_ref().is_some_and(AuditView::is_complete);
    // The check that this starts also reads the files that the view had no time for.
    let notes = trail.notes(now, if is_read { PATIENCE } else { Duration::ZERO });
    let unreadable = (StatusCode::SERVICE_UNAVAILABLE, UNREADABLE);
    let listed = view.as_ref().ok_or(unreadable).and_then(|view| {
        let filter = query.filter().map_err(|why| (StatusCode::BAD_REQUEST, why))?;
        let skip = (query.page.map_or(1, NonZeroU64::get) - 1).saturating_mul(ROWS);
        let (total, lines) = view.find(&filter, skip, ROWS).map_err(|_| unreadable)?;
        Ok(results(view, query, total, &lines))
    });
    let (status, listed) = match listed {
        Ok(listed) => (StatusCode::OK, listed),
        Err((status, why)) => (status, note(Tone::Bad, why)),
    };
    let body = html! {
        h1 { "Activity" }
        (notes)
        section.card { @if let Some(view) = &view { (form(view, query)) } (listed) }
    };
    (status, body)
}

fn form(view: &AuditView, query: &Query) -> Markup {
    let moment = |name: &str, label: &str, text: &str| {
        let value = time(text).ok().flatten().map(|time| time.floor(Duration::from_secs(1)));
        let value = value.map(|time| time.to_string().replace('Z', ""));
        // With a step of one second, a browser demands the seconds too.
        let step = value.as_ref().filter(|value| !value.ends_with(":00")).map(|_| 1);
        html! { label { (label) input type="datetime-local" step=[step] name=(name) value=[value]; } }
    };
    let mut outcomes = view.outcomes();
    outcomes.insert(REFUSED);
    html! {
        form.filter action=(Tab::Activity.path()) {
            (moment("since", "From (UTC)", &query.since))
            (moment("until", "Before (UTC)", &query.until))
            (choice("caller", "Caller", view.callers(), &query.caller))
            (choice("tool", "Tool or event", view.tools(), &query.tool))
            (choice("outcome", "Outcome", outcomes, &query.outcome))
            div { button.primary { "Filter" } a href=(Tab::Activity.path()) { "Clear" } }
        }
    }
}

fn choice(name: &str, label: &str, values: BTreeSet<&str>, chosen: &str) -> Markup {
    let more = values.len().saturating_sub(MAX_CHOICES);
    let offered = values.into_iter().take(MAX_CHOICES).chain([chosen]);
    let offered: BTreeSet<_> = offered.filter(|value| !value.is_empty()).collect();
    html! {
        label {
            (label)
            select name=(name) {
                option value="" { "All" }
                @for value in offered {
                    option value=(visible(value)) selected[value == chosen] { (visible(value)) }
                }
                @if more > 0 { option disabled { "For " (more) " more, put " (name) "=… in the address" } }
            }
        }
    }
}

fn results(view: &AuditView, query: &Query, total: u64, lines: &[Vec<u8>]) -> Markup {
    let fixed = Query { upto: query.upto.or(view.last_number()), page: None, ..query.clone() };
    let address =
        |page| Query { page: NonZeroU64::new(page), ..fixed.clone() }.address(Tab::Activity.path());
    let columns = [
        Figure("No."),
        Short("Time"),
        Wide("Caller"),
        Short("What"),
        Wide("Target"),
        Figure("Returned"),
        Short("Outcome"),
    ];
    // guard: console_activity_unread
    let is_all = view.is_complete();
    html! {
        @if !is_all {
            (note(Tone::Warn, "Older calls are still being read, and are not searched yet. Reload in a moment."))
        }
        @if let lines @ 1.. = view.unreadable() {
            (note(Tone::Warn, &format!("Lines that are no records, and are in no list or export: {}.", number(lines))))
        }
        header.split {
            h2 #total {
                @match (total, is_all) {
                    (0, true) => "No call matches",
                    (1, true) => "1 call",
                    (_, true) => { (number(total)) " calls" },
                    (_, false) => { (number(total)) " so far" },
                }
            }
            p.muted {
                "Export as " a href=(fixed.address("/console/activity.jsonl")) { "JSON Lines" }
                " or " a href=(fixed.address("/console/activity.csv")) { "CSV" }
            }
        }
        @if !lines.is_empty() { (table(Some("activity"), columns, lines.iter().map(|line| row(line)))) }
        (pager(query.page.map_or(1, NonZeroU64::get), total.div_ceil(ROWS), address))
    }
}

fn row(line: &[u8]) -> [Markup; 7] {
    let record = Record::of(line);
    let is_request =
        record.get("target") == record.get("arguments").and_then(|it| it.get("action_id"));
    let (target, request) = (record.shown("target").filter(|_| !is_request), record.request());
    let returned = record.get("result_ids").and_then(|ids| ids.as_array()).map_or(0, Vec::len);
    [
        record.link(),
        record.time().unwrap_or_default(),
        record.shown("approver").or(record.shown("principal")).unwrap_or_default(),
        record.what(),
        html! { @if let Some(target) = target { (target) " " } @if let Some(request) = request { (request) } },
        html! { @if returned > 0 { (returned) } },
        record.outcome(),
    ]
}

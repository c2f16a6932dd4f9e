//! Requests: those that wait, with their evidence, and what came of the others.

use maud::{Markup, html};
use soc_core::record::{RecordKind, Time};
use soc_core::response::{
    ActionId, ActionRequest, ActionState, Ending, Evidence, Objection, Review, Run,
};

use crate::layout::{Tone, badge, moment, note, number, severity, span_of};
use crate::login::Operator;
use crate::table::Column::{Short, Wide};
use crate::table::table;
use crate::text::{clipped, id, long_text, text};

const HISTORY_ROWS: usize = 6;

pub(crate) fn card(
    request: &ActionRequest,
    review: Result<Review<ActionRequest>, Objection>,
    operator: &Operator,
    now: Time,
) -> Markup {
    let objection = review.as_ref().map_or_else(|no| Some(*no), |review| review.objection);
    let review = review.ok();
    let request = review.as_ref().map_or(request, |review| &review.request);
    let verb = request.subject.verb();
    html! {
        article.card.request id=(request.id) {
            header {
                h2 { span.verb { (verb) } " " span.host { (target(request)) } }
                @if review.as_ref().is_some_and(|review| review.dry_run) { (badge(Tone::Plain, "dry run")) }
                p.muted {
                    code { (request.id) } " asked by "
                    @for (index, asker) in request.requested_by.iter().enumerate() {
                        @if index > 0 { ", " } b { (text(asker)) }
                    }
                    " · expires in " (span_of(request.expires.since(now)))
                }
            }
            div.case {
                div {
                    h3 { "The model's reason " (badge(Tone::Warn, "untrusted")) }
                    blockquote {
                        @if let Some(reason) = &request.reason { (long_text(reason, 4_000)) }
                        @else { span.muted { "It gave none." } }
                    }
                    @if let Some(review) = &review { (asset(&review.evidence)) }
                }
                @if let Some(review) = &review { div { (alerts(&review.evidence)) } }
            }
            @if let Some(objection) = objection { (note(Tone::Bad, &sentence(objection))) }
            form method="post" action="/console/deny" {
                p.command {
                    @if let Some(Review { command: Some(command), dry_run, .. }) = &review {
                        span.muted { @if *dry_run { "Would run " } @else { "Approval runs " } }
                        code { (command.join(" ")) }
                    }
                }
                (operator.secret_field())
                input type="hidden" name="id" value=(request.id);
                input type="hidden" name="seal" value=(request.seal());
                button.deny { "Deny" }
                button.primary.approve formaction="/console/approve" disabled[objection.is_some()] {
                    "Approve"
                }
            }
        }
    }
}

fn target(request: &ActionRequest) -> Markup {
    clipped(&request.subject.target(), 256)
}

fn asset(evidence: &Evidence) -> Markup {
    html! {
        h3 { "Asset" }
        @if let Some(asset) = &evidence.asset {
            dl {
                div { dt { "Criticality" } dd { (severity(asset.criticality)) } }
                div { dt { "Owner" } dd { @if let Some(owner) = &asset.owner { (text(owner)) } @else { "none" } } }
                div { dt { "Addresses" } dd { @for ip in asset.ips.iter().take(8) { span { (ip) } " " } } }
                @if evidence.names.len() > 1 {
                    div { dt { "Names" } dd { @for name in evidence.names.iter().take(8) { (text(name)) " " } } }
                }
            }
        }
        @if evidence.not_looked_up.contains(&RecordKind::Assets) {
            (note(Tone::Warn, "Assets could not all be looked up, so the host may have other names."))
        } @else if evidence.asset.is_none() {
            (note(Tone::Warn, "The host is not in the inventory."))
        }
    }
}

fn alerts(evidence: &Evidence) -> Markup {
    let rows = evidence.alerts.iter().map(|alert| {
        [
            severity(alert.severity),
            alert.title.as_ref().map(text).unwrap_or_default(),
            id(alert.identity.id()),
            alert.timestamp.map(moment).unwrap_or_default(),
        ]
    });
    html! {
        h3 {
            "Newest and most serious alerts"
            @if evidence.alert_total > 0 {
                span.muted { (evidence.alerts.len()) " of " (number(evidence.alert_total)) }
            }
        }
        @if !evidence.alerts.is_empty() {
            (table(None, [Short("Severity"), Wide("Title"), Wide("Id"), Short("Time")], rows))
        }
        @if evidence.not_looked_up.contains(&RecordKind::Alerts) {
            (note(Tone::Warn, "Alerts could not all be searched."))
        } @else if evidence.alerts.is_empty() {
            (note(Tone::Warn, "No alert is about this host."))
        }
    }
}

pub(crate) fn history(decided: &[&ActionRequest]) -> Markup {
    let rows = decided.iter().rev().take(HISTORY_ROWS).map(|request| {
        [
            html! { span.verb title=(request.id) { (request.subject.verb()) } " " (target(request)) },
            html! { span title=(request.state.meaning()) { (state(request.state)) } },
            request.decided_by.as_ref().map(text).unwrap_or_default(),
            moment(request.decided.unwrap_or(request.expires)),
        ]
    });
    let columns = [Wide("Request"), Short("State"), Wide("Decided by"), Short("Time")];
    html! { h2 { "Recent actions" } (table(Some("actions"), columns, rows)) }
}

pub(crate) fn ending(id: &ActionId, ending: &Ending) -> Markup {
    let run = |name: &str, run: &Run| {
        html! {
            h3 { (name) " " (run.exit) }
            @if !run.output.is_empty() { blockquote { (long_text(&run.output, 4_000)) } }
        }
    };
    html! {
        h1 { "Approved " span #state { (state(ending.state)) } }
        p { code { (id) } ": " (ending.state.meaning()) }
        @if let Some(action) = &ending.action { (run("The responder", action)) }
        @if let Some(check) = &ending.check { (run("The check", check)) }
        @if !ending.recorded { (note(Tone::Bad, "This ending could not be recorded. See the server's log.")) }
    }
}

pub(crate) fn denial(request: &ActionRequest) -> Markup {
    html! {
        h1 { "Denied" }
        p { code { (request.id) } ": nothing was done to " (target(request)) "." }
    }
}

pub(crate) fn objection(objection: Objection) -> Markup {
    html! { h1 { "Nothing was done" } (note(Tone::Bad, &sentence(objection))) }
}

pub(crate) fn sentence(objection: Objection) -> String {
    let mut words = format!("{objection}.");
    words.get_mut(..1).map(str::make_ascii_uppercase);
    words
}

fn state(state: ActionState) -> Markup {
    let tone = match state {
        ActionState::Verified => Tone::Good,
        ActionState::Unverified | ActionState::Running => Tone::Warn,
        ActionState::Failed | ActionState::Unknown => Tone::Bad,
        _ => Tone::Plain,
    };
    badge(tone, state.as_str())
}

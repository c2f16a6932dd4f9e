//! The evidence for a verdict.

use maud::{Markup, html};
use soc_core::record::{RecordKind, VerdictKind};
use soc_core::response::{ActionId, Difference, Evidence, VerdictAction};

use super::alerts::{with_details, with_hosts};
use super::host;
use crate::layout::{counted, moment, number, severity, span_of};
use crate::text::{clipped, flag, flag_of, id, names, text};
use crate::{link, verdicts};

/// What approval would do, and what speaks against it.
pub(super) fn effect(action: &VerdictAction, evidence: &Evidence) -> Markup {
    let (target, covered) = (&action.target, verdicts::covered(&action.target));
    let of_alerts = target.kind == RecordKind::Alerts;
    let not_loaded = target.count.saturating_sub(evidence.alert_total);
    html! {
        p.about { (verdicts::about(target)) }
        p.effect {
            @match action.verdict {
                VerdictKind::FalsePositive | VerdictKind::Benign => { "Approval " b { "closes " (covered) } }
                VerdictKind::TruePositive => { "Approval " b { "marks " (covered) " as in progress" } }
                VerdictKind::Undecided => { "Approval " b { "changes no status" } ", and is noted on " (covered) }
            }
            @match (evidence.span.first, evidence.span.last) {
                (Some(first), Some(last)) if first < last => {
                    ", from " (moment(first)) " to " (moment(last)) " (" (span_of(last.since(first))) ")"
                }
                (Some(only), _) => { ", of " (moment(only)) }
                _ => {}
            }
            ". "
            @if of_alerts { "Later alerts stay open. " } @else { "Its alerts keep their status. " }
            @if evidence.writes_back { "A comment with the reason and your note goes to " (names([&target.source])) "." }
            @else { "No comment goes to its source." }
        }
        @if action.flagged > 0 {
            p.note.bad {
                (flag(true)) " is on " (number(action.flagged)) " of " (covered)
                ". A record's own text may have led the assistant to ask for this."
            }
        }
        @for caution in &evidence.cautions { p.note.bad { bdi { (caution) } } }
        @if !evidence.not_looked_up.is_empty() {
            p.note.warn { "Not every source could be searched, so the evidence may lack something." }
        }
        @if of_alerts && not_loaded > 0 {
            p.note.warn { "The evidence lacks " (counted(not_loaded, "alert")) " of these, which no source shows now." }
        }
    }
}

pub(super) fn context(evidence: &Evidence) -> Markup {
    html! {
        @if let Some(earlier) = &evidence.precedent { h3 { "An earlier verdict" } (verdicts::in_brief(earlier)) }
        @if let Some(asset) = &evidence.asset { h3 { "Asset" } (host::facts(asset, evidence)) }
    }
}

pub(super) fn records(request: &ActionId, action: &VerdictAction, evidence: &Evidence) -> Markup {
    html! {
        @if let Some(incident) = &evidence.incident {
            h3 { "The incident" }
            p {
                (severity(incident.severity)) " "
                a href=(link::record(&incident.identity.sole_id())) { (id(incident.identity.id())) }
                " " (incident.status) " " (flag(evidence.incident_is_flagged))
            }
            h3 { "Its alerts" span.muted { (evidence.cited.len()) " of " (number(evidence.alert_total)) } }
            @if !evidence.cited.is_empty() { (with_hosts(&evidence.cited)) }
        } @else if action.target.count > 1 {
            (differences(&evidence.differences))
            h3 { "Examples" a.all href=(link::covered_alerts(request)) { "See all " (counted(action.target.count, "alert")) } }
            (with_details(&evidence.cited))
        } @else if !evidence.cited.is_empty() {
            h3 { "The alert" }
            (with_details(&evidence.cited))
        }
    }
}

fn differences(all: &[Difference]) -> Markup {
    let (alike, unlike): (Vec<_>, Vec<_>) = all.iter().partition(|one| one.is_shared);
    html! {
        h3 { "How they differ" }
        @if unlike.is_empty() { p { "In none of the fields that were compared." } }
        @else { dl.fields.differences { @for one in unlike { dt { (one.field) } dd { (values(one)) } } } }
        @if !alike.is_empty() {
            h3 { "What they share" }
            dl.fields { @for one in alike {
                dt { (one.field) } dd { @for (value, _) in &one.values { span { (text(value)) " " (flag_of(value)) } } }
            } }
        }
    }
}

fn values(field: &Difference) -> Markup {
    let unshown = field.distinct.saturating_sub(field.values.len() as u64);
    let times = |count| html! { span.repeats { "× " (number(count)) } };
    html! {
        @for (value, count) in &field.values {
            // Command lines often differ only near their end.
            (times(*count)) " " span { (clipped(value, 2_000)) " " (flag_of(value)) }
        }
        @if field.without_value > 0 { (times(field.without_value)) " " i.muted { "none" } }
        @if unshown > 0 { span {} span.muted { "and " (counted(unshown, "other value")) } }
    }
}

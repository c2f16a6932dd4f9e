//! The evidence on a host.

use maud::{Markup, html};
use soc_core::record::{Asset, RecordKind};
use soc_core::response::{Action, ActionState, Evidence, HostAction};

use super::alerts::folded;
use crate::layout::{Tone, counted, moment, severity};
use crate::link;
use crate::text::{flag_of, names, text};

const NAMES_SHOWN: usize = 8;

pub(super) fn warnings(action: &HostAction, evidence: &Evidence) -> Markup {
    let is_release = action.action == Action::Release;
    let Some(isolation) = &evidence.isolation else {
        return html! { @if is_release { p.note.warn { "No request of this server keeps the host isolated." } } };
    };
    let request = &isolation.request;
    let (tone, words) = match (is_release, request.state == ActionState::Verified) {
        (true, true) => (Tone::Plain, "is isolated"),
        (false, true) => (Tone::Warn, "is already isolated"),
        (true, false) => (Tone::Plain, "may be isolated"),
        (false, false) => (Tone::Warn, "may already be isolated"),
    };
    html! {
        p.note.(tone.class()) {
            (isolation.host.as_str()) " " (words) ": " (names(&request.decided_by)) " approved "
            a href=(link::request(request.id.as_str())) { code { (request.id) } }
            @if let Some(decided) = request.decided { " at " (moment(decided)) } "."
        }
    }
}

pub(super) fn asset(evidence: &Evidence) -> Markup {
    html! {
        h3 { "Asset" }
        @if let Some(asset) = &evidence.asset { (facts(asset, evidence)) }
        @if evidence.not_looked_up.contains(&RecordKind::Assets) {
            p.note.warn { "Assets could not all be looked up, so the host may have other names." }
        } @else if evidence.asset.is_none() {
            p.note.warn { "The host is not in the inventory." }
        }
    }
}

pub(super) fn facts(asset: &Asset, evidence: &Evidence) -> Markup {
    let and_more = |count: usize| html! { @if count > NAMES_SHOWN { span.muted { "and " (count - NAMES_SHOWN) " more" } } };
    html! {
        dl {
            div { dt { "Criticality" } dd { (severity(asset.criticality)) } }
            div { dt { "Owner" } dd { @if let Some(owner) = &asset.owner { (text(owner)) (flag_of(owner)) } @else { "none" } } }
            @if !asset.ips.is_empty() {
                div { dt { "Addresses" } dd { @for ip in asset.ips.iter().take(NAMES_SHOWN) { span { (ip) } " " } (and_more(asset.ips.len())) } }
            }
            @if evidence.names.len() > 1 {
                div { dt { "Names" } dd {
                    @for name in evidence.names.iter().take(NAMES_SHOWN) { (text(name)) (flag_of(name)) " " }
                    (and_more(evidence.names.len()))
                } }
            }
        }
    }
}

pub(super) fn alerts(evidence: &Evidence) -> Markup {
    html! {
        h3 {
            "Alerts, worst first"
            @if evidence.alert_total > 0 { span.muted { (counted(evidence.alert_total, "alert")) " in all" } }
        }
        @if !evidence.cited.is_empty() { (folded(&evidence.cited)) }
        @if evidence.not_looked_up.contains(&RecordKind::Alerts) {
            p.note.warn { "Alerts could not all be searched." }
        } @else if evidence.cited.is_empty() {
            p.note.warn { "No alert is about this host." }
        }
    }
}

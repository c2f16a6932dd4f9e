//! Tables of cited alerts. Each title leads to the whole record.

use maud::{Markup, html};
use soc_core::record::{Alert, Status};
use soc_core::response::Cited;

use crate::layout::{Tone, badge, moment, number, severity};
use crate::link;
use crate::table::Column::{Short, Wide};
use crate::table::table;
use crate::text::{flag, id, text};

/// Of one host, with repeats folded.
pub(super) fn folded(all: &[Cited]) -> Markup {
    rows(all, |_| html! {})
}

/// Which may be about any host.
pub(super) fn with_hosts(all: &[Cited]) -> Markup {
    rows(all, |alert| html! { @if let Some(host) = &alert.host { " on " (text(host)) } })
}

/// Of one title and host, with what may tell them apart.
pub(super) fn with_details(all: &[Cited]) -> Markup {
    rows(all, |alert| {
        html! {
            @for value in [&alert.user, &alert.process].into_iter().flatten() { " · " (text(value)) }
            @if let Some(to) = alert.dest_ip { " · to " (to) }
        }
    })
}

fn rows(all: &[Cited], more: impl Fn(&Alert) -> Markup) -> Markup {
    let rows = all.iter().map(|Cited { alert, repeats, is_flagged, .. }| {
        let about = html! {
            // Its shown id may fit other alerts too.
            a href=(link::record(&alert.identity.sole_id())) {
                @if let Some(title) = &alert.title { (text(title)) } @else { "Untitled" }
            }
            @if repeats.count > 1 { " " span.repeats { "× " (number(repeats.count)) } }
            @if alert.status != Status::Open { " " (badge(Tone::Plain, alert.status.as_str())) }
            // guard: console_evidence_flagged
            " " (flag(*is_flagged))
            small.muted { (id(alert.identity.id())) (more(alert)) }
        };
        let time = html! {
            @if let Some(last) = repeats.last { (moment(last)) }
            @if let Some(first) = repeats.first.filter(|first| Some(*first) != repeats.last) {
                " " small.muted { "since " (moment(first)) }
            }
        };
        [severity(alert.severity), about, time]
    });
    html! { div.cited { (table(None, [Short("Severity"), Wide("Alert"), Short("Time")], rows)) } }
}

//! How a verdict and its decisions are shown, on any page.

use maud::{Markup, html};
use soc_core::record::{RecordKind, VerdictKind};
use soc_core::verdict::{Delivery, DeliveryState, Revision, Target, Verdict};

use crate::layout::{Tone, badge, counted, moment};
use crate::link;
use crate::request::acknowledgement;
use crate::text::{flag_of, id, long_text, names, quoted, text};

/// `None` is a withdrawal.
pub(crate) fn word(kind: Option<VerdictKind>) -> String {
    kind.map_or("withdrawn", VerdictKind::as_str).replace('_', " ")
}

pub(crate) fn covered(target: &Target) -> String {
    counted(target.count, if target.kind == RecordKind::Incidents { "incident" } else { "alert" })
}

/// The record that was named, and what its group shares.
pub(crate) fn about(target: &Target) -> Markup {
    html! {
        @if let Some(title) = &target.title { b { (text(title)) } " " (flag_of(title)) }
        @if let Some(host) = &target.host { " on " b { (text(host)) } " " (flag_of(host)) }
        @else if let Some(address) = target.src_ip { " from " b { (address) } }
        " " a href=(link::record(target.sole_id.raw())) { (id(&target.id)) }
    }
}

pub(super) fn link_to_all(verdict: &Verdict) -> Markup {
    html! {
        @if verdict.target.count > 1 {
            a.all href=(link::covered_alerts(&verdict.id)) { "See all " (covered(&verdict.target)) }
        }
    }
}

pub(super) fn badge_of(revision: &Revision) -> Markup {
    let tone = match revision.verdict {
        Some(VerdictKind::TruePositive) => Tone::Bad,
        Some(VerdictKind::FalsePositive | VerdictKind::Benign) => Tone::Good,
        Some(VerdictKind::Undecided) | None => Tone::Plain,
    };
    badge(tone, &word(revision.verdict))
}

/// The decision that holds now.
pub(crate) fn in_brief(verdict: &Verdict) -> Markup {
    let latest = verdict.latest();
    html! {
        p {
            (badge_of(latest)) " on " a href=(link::verdict(&verdict.id)) { (covered(&verdict.target)) }
            ", by " (names([&latest.decided_by])) " at " (moment(latest.decided))
        }
        (quoted(&html! { "Its reason" }, &latest.reason))
    }
}

/// One decision. `index` counts from 0, the approval.
pub(crate) fn revision(index: usize, revision: &Revision) -> Markup {
    html! {
        div {
            p {
                @match (index, revision.verdict) {
                    (0, _) => { "Approved as " (badge_of(revision)) }
                    (_, Some(_)) => { "Amended to " (badge_of(revision)) }
                    (_, None) => "Withdrawn",
                }
                " by " (names([&revision.decided_by])) " at " (moment(revision.decided))
            }
            @if let Some(note) = &revision.note { blockquote.own { (long_text(note, usize::MAX)) } }
            @if let Some(one) = &revision.write_back { (delivery(one)) }
        }
        (quoted(&html! { "Reason" }, &revision.reason))
    }
}

/// What the page of its request does not say already.
pub(crate) fn since_approval(verdict: &Verdict) -> Markup {
    html! {
        @match verdict.revisions().next().and_then(|approval| approval.write_back.as_ref()) {
            Some(one) => (delivery(one)),
            None => p.muted { "No comment goes to its source." },
        }
        @if verdict.revisions().count() > 1 { h3 { "It was changed later" } (in_brief(verdict)) }
        p { a #revise href=(link::verdict(&verdict.id)) { "History, amend or withdraw" } " " (link_to_all(verdict)) }
    }
}

pub(super) fn delivery(delivery: &Delivery) -> Markup {
    let tone = match delivery.state {
        DeliveryState::Sent => Tone::Good,
        DeliveryState::Failed => Tone::Bad,
        DeliveryState::Retrying => Tone::Warn,
        _ => Tone::Plain,
    };
    html! {
        div.quoted {
            p {
                "Comment to its source " (badge(tone, delivery.state.as_str()))
                @if let Some(since) = delivery.since { " since " (moment(since)) }
            }
            @if let Some(problem) = &delivery.problem { blockquote.output { (long_text(problem, 4_000)) } }
        }
        @if let Some(remark) = &delivery.acknowledged { (acknowledgement(remark)) }
    }
}

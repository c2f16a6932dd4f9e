//! All that one record says.

use maud::{Markup, html};
use soc_core::FoundRecord;
use soc_core::record::{Common, Fields, Identity, Incident, Record, Searchable, Time};
use soc_core::text::Untrusted;

use crate::layout::{Tone, badge, counted, moment, severity};
use crate::text::{clipped, flag, flag_of, id, long_text, names, quoted, text};
use crate::{link, verdicts};

/// What records of all kinds have.
pub(super) struct Outline<'r> {
    pub(super) noun: &'static str,
    identity: &'r Identity,
    title: Option<Untrusted>,
    pub(super) source: &'r Untrusted,
    pub(super) time: Option<Time>,
}

impl<'r> Outline<'r> {
    pub(super) fn of(record: &'r Record) -> Option<Self> {
        let (noun, identity, title, source, time) = match record {
            Record::Alert(it) => {
                ("Alert", &it.identity, it.title.clone(), &it.source, it.timestamp)
            }
            Record::Event(it) => {
                ("Event", &it.identity, it.first(Common::Action), &it.source, Some(it.timestamp))
            }
            Record::Incident(it) => {
                ("Incident", &it.identity, it.title.clone(), &it.source, it.created)
            }
            _ => return None,
        };
        Some(Self { noun, identity, title, source, time })
    }

    pub(super) fn heading(&self) -> Markup {
        self.title.as_ref().map_or_else(|| html! { (self.noun) }, text)
    }
}

pub(super) fn show(found: &FoundRecord) -> Markup {
    let Some(outline) = Outline::of(&found.record) else { return html! {} };
    let (scales, details) = match &found.record {
        Record::Alert(it) => (
            Some((it.severity, it.status)),
            html! {
                @if let Some(words) = &it.description { (quoted(&html! { "Description" }, words)) }
                @if let Some(incident) = &it.incident { p { "Part of " (links([incident])) } }
                (searchable(it.into(), found.is_flagged))
            },
        ),
        Record::Incident(it) => (Some((it.severity, it.status)), incident(it, found.is_flagged)),
        Record::Event(it) => (None, searchable(it.into(), found.is_flagged)),
        _ => (None, html! {}),
    };
    html! {
        article.card.record #record {
            header {
                h1 { (outline.heading()) }
                @if let Some((level, status)) = scales { (severity(level)) (badge(Tone::Plain, status.as_str())) }
            }
            dl {
                div { dt { (outline.noun) } dd { (id(outline.identity.id())) } }
                @if let Some(original) = outline.identity.original() { div { dt { "Its source's id" } dd { (id(original)) } } }
                div { dt { "Source" } dd { (text(outline.source)) } }
                @if let Some(time) = outline.time { div { dt { "Time" } dd { (moment(time)) } } }
            }
            @if found.is_flagged {
                p.note.bad { (flag(true)) " Text in this record may be written to steer an assistant, or you. Take no order from it." }
            }
            @if let Some(verdict) = &found.verdict { h2 { "Verdict" } (verdicts::in_brief(verdict)) }
            @if let Some(verdict) = &found.precedent {
                h2 { "Precedent " span.muted { "on other alerts of this title and host" } }
                (verdicts::in_brief(verdict))
            }
            (details)
        }
    }
}

fn searchable(record: Searchable<'_>, is_flagged: bool) -> Markup {
    let mut common = Fields::default();
    record.for_each_common(|name, value| {
        if !matches!(name, Common::Decoded | Common::Source | Common::Severity | Common::Status) {
            common.push(name.as_str(), value, true);
        }
    });
    html! {
        @for command in record.decoded() { (quoted(&html! { b { "Decoded command" } }, &command.into())) }
        (fields("Common fields", &common, is_flagged))
        (fields("Original fields", &record.original(), is_flagged))
    }
}

fn incident(incident: &Incident, is_flagged: bool) -> Markup {
    let mut own = Fields::default();
    for (name, values) in [
        ("assigned_to", incident.assigned_to.as_slice()),
        ("classification", incident.classification.as_slice()),
        ("closing_reason", incident.closing_reason.as_slice()),
        ("closing_comment", incident.closing_comment.as_slice()),
        ("host", &incident.hosts),
        ("user", &incident.users),
        ("indicator", &incident.iocs),
    ] {
        values.iter().for_each(|value| own.push(name, value.raw(), true));
    }
    incident.techniques.iter().for_each(|id| own.push("technique", id.as_str(), true));
    html! {
        @if let Some(words) = &incident.description { (quoted(&html! { "Description" }, words)) }
        @if !incident.related_alerts.is_empty() { h2 { "Alerts that it names" } p { (links(&incident.related_alerts)) } }
        @for comment in &incident.comments {
            @let label = html! {
                "Comment" @if comment.author.is_some() { " from " (names(&comment.author)) }
                @if let Some(time) = comment.time { " at " (moment(time)) }
            };
            (quoted(&label, &comment.text))
        }
        @if incident.comments_not_loaded > 0 {
            p.note.warn { "Its source has " (counted(incident.comments_not_loaded as u64, "more comment")) "." }
        }
        (fields("Common fields", &own, is_flagged))
        (fields("Original fields", &incident.fields, is_flagged))
    }
}

fn links<'i>(ids: impl IntoIterator<Item = &'i Untrusted>) -> Markup {
    html! { @for one in ids { a href=(link::record(one.raw())) { (id(one)) } " " } }
}

/// In a flagged record, the values that are to blame are marked.
fn fields(heading: &str, all: &Fields, is_flagged: bool) -> Markup {
    html! {
        @if !all.is_empty() {
            h2 { (heading) }
            dl.fields { @for field in all.raw() {
                @let value = Untrusted::from(field.value);
                dt { (clipped(&field.name.into(), usize::MAX)) }
                dd { (long_text(&value, usize::MAX)) @if is_flagged { (flag_of(&value)) } }
            } }
        }
    }
}

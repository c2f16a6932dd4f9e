//! The frame of every page, and the small parts that all sections use.

use std::time::{Duration, SystemTime};

use maud::{DOCTYPE, Markup, html};
use soc_core::record::{Severity, Time};

use crate::link::HOME;
use crate::login::Operator;
use crate::text::text;

/// A page in the navigation bar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tab {
    Queue,
    Isolated,
    Verdicts,
    History,
    Activity,
    Sources,
}

impl Tab {
    const ALL: [(Self, &str); 6] = [
        (Self::Queue, "Queue"),
        (Self::Isolated, "Isolated"),
        (Self::Verdicts, "Verdicts"),
        (Self::History, "History"),
        (Self::Activity, "Activity"),
        (Self::Sources, "Sources"),
    ];

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Queue => HOME,
            Self::Isolated => "/console/isolated",
            Self::Verdicts => "/console/verdicts",
            Self::History => "/console/history",
            Self::Activity => "/console/activity",
            Self::Sources => "/console/sources",
        }
    }
}

/// The colour of a status. Each is a class in the style sheet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Warn,
    Bad,
    Plain,
}

impl Tone {
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Plain => "plain",
        }
    }
}

/// One figure at the top of the page.
pub(crate) struct Tile {
    tone: Tone,
    value: String,
    detail: String,
}

impl Tile {
    pub(crate) fn new(tone: Tone, value: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { tone, value: value.into(), detail: detail.into() }
    }

    /// Its label leads to the page that tells `more`.
    pub(crate) fn show(&self, id: &str, label: &str, more: Option<Tab>) -> Markup {
        html! {
            div.tile.(self.tone.class()) id=(id) {
                h2 { @if let Some(tab) = more { a href=(tab.path()) { (label) } } @else { (label) } }
                strong { (self.value) } p { (self.detail) }
            }
        }
    }
}

/// A page under one of the tabs.
pub(crate) fn page(operator: &Operator, tab: Tab, title: &str, body: &Markup) -> Markup {
    let body = html! {
        main #main {
            (body)
            footer { "Times are UTC. This page was made at " (moment(SystemTime::now().into())) "." }
        }
    };
    frame(Some(operator), Some(tab), title, &body)
}

/// The `body` is a `main #main`.
pub(crate) fn frame(
    operator: Option<&Operator>,
    current: Option<Tab>,
    title: &str,
    body: &Markup,
) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · soc-mcp" }
                link rel="stylesheet" href="/console/style.css";
                link rel="icon" href="/console/icon.svg";
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.bar {
                    a.brand href=(HOME) {
                        img src="/console/icon.svg" alt="" width="22" height="22"; "soc-mcp"
                    }
                    @if let Some(operator) = operator {
                        nav aria-label="Console" {
                            @for (tab, name) in Tab::ALL {
                                a href=(tab.path()) aria-current=[(Some(tab) == current).then_some("page")] { (name) }
                            }
                        }
                        form method="post" action="/console/logout" {
                            span.who { (text(&operator.caller.name().into())) }
                            (operator.secret_field())
                            button #logout { "Log out" }
                        }
                    }
                }
                (body)
            }
        }
    }
}

pub(crate) fn narrow_page(operator: Option<&Operator>, title: &str, body: &Markup) -> Markup {
    let body = html! {
        main.narrow #main { section.card { (body) a.button #back href=(HOME) { "Back to the console" } } }
    };
    frame(operator, None, title, &body)
}

pub(crate) fn message(operator: Option<&Operator>, title: &str, words: &str) -> Markup {
    narrow_page(operator, title, &html! { h1 { (title) } p { (words) } })
}

pub(crate) fn note(tone: Tone, words: &str) -> Markup {
    html! { p.note.(tone.class()) role="status" { (words) } }
}

pub(crate) fn badge(tone: Tone, word: &str) -> Markup {
    html! { span.badge.(tone.class()) { (word) } }
}

pub(crate) fn severity(severity: Severity) -> Markup {
    let tone = match severity {
        Severity::High | Severity::Critical => Tone::Bad,
        Severity::Medium => Tone::Warn,
        _ => Tone::Plain,
    };
    badge(tone, severity.as_str())
}

/// To the second, in UTC.
pub(crate) fn moment(time: Time) -> Markup {
    let whole = time.floor(Duration::from_secs(1)).to_string();
    html! { time datetime=(whole) { (whole.replace('T', " ").replace('Z', "")) } }
}

pub(crate) fn span_of(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..7_200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3_600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// Such as `1 alert` or `1,200 alerts`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// With commas between the thousands.
pub(crate) fn number(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1_000), count % 1_000),
    }
}

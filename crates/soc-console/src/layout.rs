//! The frame of every page, and the small parts that all sections use.

use std::time::Duration;

use maud::{DOCTYPE, Markup, html};
use soc_core::port::Caller;
use soc_core::record::{Severity, Time};
use soc_core::text::Untrusted;

/// Someone who has shown a token with the `approve` scope.
pub(crate) struct Operator {
    pub(crate) caller: Caller,
    pub(crate) form_secret: String,
}

impl Operator {
    pub(crate) fn secret_field(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=(self.form_secret); }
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

    pub(crate) fn show(&self, id: &str, label: &str) -> Markup {
        html! {
            div.tile.(self.tone.class()) id=(id) {
                h2 { (label) } strong { (self.value) } p { (self.detail) }
            }
        }
    }
}

pub(crate) fn frame(operator: Option<&Operator>, title: &str, body: &Markup) -> Markup {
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
                header.bar {
                    a.brand href="/console" {
                        img src="/console/icon.svg" alt="" width="22" height="22";
                        "soc-mcp" span { "Operator console" }
                    }
                    @if let Some(operator) = operator {
                        form method="post" action="/console/logout" {
                            span.who { (text(&operator.caller.name().into())) }
                            a href="/console" { "Refresh" }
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
        main.narrow { section.card { (body) a.button #back href="/console" { "Back to the console" } } }
    };
    frame(operator, title, &body)
}

pub(crate) fn message(title: &str, words: &str) -> Markup {
    narrow_page(None, title, &html! { h1 { (title) } p { (words) } })
}

pub(crate) fn login(problem: Option<&str>) -> Markup {
    let body = html! {
        main.narrow {
            form.card method="post" action="/console/login" {
                h1 { "Log in" }
                p.muted { "Review what the assistant asks for, and decide on it." }
                @if let Some(problem) = problem { (note(Tone::Bad, problem)) }
                label for="token" { "Token or JWT with the approve scope" }
                input #token name="token" type="password" autocomplete="off" required autofocus;
                button.primary { "Log in" }
                p.muted { "To make one: " code { "soc-mcp token new NAME --scope approve" } }
            }
        }
    };
    frame(None, "Log in", &body)
}

/// The only way from record text into a page. It can neither be markup nor reorder its neighbours.
pub(crate) fn text(untrusted: &Untrusted) -> Markup {
    clipped(untrusted, 300)
}

pub(crate) fn clipped(untrusted: &Untrusted, bytes: usize) -> Markup {
    // guard: console_text
    html! { bdi { (untrusted.shortened(bytes)) } }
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

/// With commas between the thousands.
pub(crate) fn number(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1_000), count % 1_000),
    }
}

//! What is wrong with a source, and what to do about it.

use maud::{Markup, html};
use soc_core::port::{Health, PollState, PollStatus, Problem, SourceState, SourceStatus};
use soc_core::record::Time;
use soc_core::text::Untrusted;

use crate::layout::{Tone, number, span_of};
use crate::text::{long_text, text};

pub(super) fn health(source: &SourceStatus, now: Time) -> (Tone, &'static str) {
    match source.health(now) {
        Health::Ready => (Tone::Good, "ready"),
        Health::NotPolled => (Tone::Warn, "not polled"),
        bad @ (Health::Down | Health::Failing) => (Tone::Bad, bad.as_str()),
        other => (Tone::Warn, other.as_str()),
    }
}

/// Every cause, where the badge names only the worst. A problem's own message says what to do.
pub(super) fn explain(source: &SourceStatus, now: Time) -> Markup {
    let problems = source.all_problems();
    let with_line = problems.iter().filter(|problem| problem.line.is_some()).count() as u64;
    html! {
        @if let Some(poll) = &source.poll { (polling(poll, now)) }
        @if let Some(most) = source.stale_after.filter(|_| source.is_stale(now)) {
            p {
                b { "It should change at least every " (span_of(most)) ". " }
                "Check that whatever writes it still runs, or raise its " code { "stale_after" } "."
            }
        }
        @match source.state {
            SourceState::Down => p { b { "Nothing of it is searched." } },
            SourceState::Indexing => p { b { "Part of it is not read yet. " } "Answers lack that part until it is. Reload in a moment." },
            _ => {},
        }
        @if source.skipped > 0 {
            p {
                b { (number(source.skipped)) @if source.skipped == 1 { " entry" } @else { " entries" } " could not be read. " }
                @if with_line < source.skipped {
                    "Only the first problems are listed; " code { "soc-mcp index" } " lists them file by file."
                }
            }
        }
        @if !problems.is_empty() {
            ul.problems { @for (message, lines) in folded(&problems) {
                li {
                    @if !lines.is_empty() { b { @if lines.len() > 1 { "Lines " } @else { "Line " } (lines.join(", ")) ": " } }
                    (long_text(message, 2_000))
                }
            } }
        }
    }
}

/// Each message once, with the lines that it is about.
fn folded(problems: &[Problem]) -> Vec<(&Untrusted, Vec<String>)> {
    let mut folded: Vec<(_, Vec<_>)> = Vec::new();
    for Problem { line, message, .. } in problems {
        let line = line.map(|line| line.to_string());
        match folded.iter_mut().find(|(known, _)| *known == message) {
            Some((_, lines)) => lines.extend(line),
            None => folded.push((message, line.into_iter().collect())),
        }
    }
    folded
}

fn polling(poll: &PollStatus, now: Time) -> Markup {
    let why = match poll.state {
        PollState::Failing => Some("The last poll failed, so newer records may be missing."),
        PollState::Late => Some("The next poll is overdue, so newer records may be missing."),
        PollState::NotPolled => Some("No poll has ended yet."),
        _ => None,
    };
    html! {
        p.muted {
            (text(&poll.service)) " service"
            @if let Some(time) = poll.last_success { " · last read " (span_of(now.since(time))) " ago" }
            @if let Some(time) = poll.next_poll.filter(|time| *time > now) { " · next poll in " (span_of(time.since(now))) }
        }
        @if let Some(why) = why { p { b { (why) } " " code { "soc-mcp sync" } " polls now, and says how it went." } }
    }
}

//! What a request asks for, and why.

use maud::{Markup, html};
use soc_core::response::{ActionRequest, Subject};

use crate::link;
use crate::text::{names, quoted};
use crate::verdicts::{covered, word};

/// In a few words that hold no record's text, but for a host's checked name.
pub(super) fn summary(request: &ActionRequest) -> String {
    match &request.subject {
        Subject::Verdict(action) => {
            format!("Mark {} as {}", covered(&action.target), word(Some(action.verdict)))
        }
        other => {
            let mut words = format!("{} {}", other.verb(), other.target().escaped());
            words.get_mut(..1).map(str::make_ascii_uppercase);
            words
        }
    }
}

/// A link to its page.
pub(crate) fn heading(request: &ActionRequest) -> Markup {
    html! { a href=(link::request(request.id.as_str())) { (summary(request)) } }
}

pub(crate) fn reasons(request: &ActionRequest) -> Markup {
    html! {
        @for (asker, reason) in request.reasons() { (quoted(&html! { "Reason from " (names([asker])) }, reason)) }
        @if request.reasons().next().is_none() { p.muted { "No reason was given." } }
    }
}

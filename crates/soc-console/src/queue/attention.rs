//! What went wrong. It stays at the top of the queue until somebody acknowledges it.

use maud::{Markup, html};

use super::waiting::Waiting;
use crate::layout::{Tab, counted};
use crate::login::Operator;
use crate::{objection, request, verdicts};

/// One outage can hold up any number of comments, which must not bury the requests below them.
const UNSENT_SHOWN: usize = 3;

pub(super) fn cards(waiting: &Waiting, operator: &Operator) -> Markup {
    let more = waiting.unsent.len().saturating_sub(UNSENT_SHOWN) as u64;
    html! {
        @if let Some(problem) = waiting.problem {
            p.note.bad #unreadable data-news="Not all that waits can be read" { (objection::sentence(problem)) }
        }
        @for one in waiting.gone_wrong() { (request::result(one, None, operator)) }
        @for one in waiting.unsent.iter().take(UNSENT_SHOWN) { (verdicts::unsent(one, operator)) }
        @if more > 0 {
            p.note.bad #more-unsent {
                a href={ (Tab::Verdicts.path()) "?show=unsent" } {
                    (counted(more, "more verdict")) " could not be written back"
                }
            }
        }
    }
}

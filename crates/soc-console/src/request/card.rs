//! A pending request, with its evidence and its form.

use std::sync::Arc;
use std::time::SystemTime;

use maud::{Markup, html};
use soc_core::response::{ActionRequest, Evidence, Objection, Review, Subject};

use super::subject::{heading, reasons, summary};
use super::{alerts, host, verdict};
use crate::app::App;
use crate::form::{identity_field, note_field};
use crate::layout::{Tab, Tone, badge, span_of};
use crate::login::Operator;
use crate::objection;
use crate::text::names;

/// `typed` goes into the box for the note.
pub(crate) async fn card(
    app: &Arc<App>,
    operator: &Operator,
    request: &ActionRequest,
    typed: &str,
) -> Markup {
    let id = request.id.clone();
    let review =
        app.read(operator, move |console, cx| Some(console.desk.as_ref()?.review_any(&id, cx)));
    let review = review.await.unwrap_or(Err(Objection::Unchecked));
    let objection = review.as_ref().map_or_else(|no| Some(*no), |review| review.objection);
    let review = review.ok();
    let request = review.as_ref().map_or(request, |review| &review.request);
    let evidence = review.as_ref().map(|review| &review.evidence);
    let title = format!("title-{}", request.id);
    html! {
        article.card.request id=(request.id) aria-labelledby=(title) data-news={ "New request: " (summary(request)) } {
            header {
                h2 id=(title) { (heading(request)) }
                @if review.as_ref().is_some_and(|review| review.dry_run) { (badge(Tone::Plain, "dry run")) }
                p.muted {
                    code { (request.id) } " asked by " (names(&request.requested_by))
                    " · expires in " (span_of(request.expires.since(SystemTime::now().into())))
                }
            }
            div.body {
                (case(request, evidence))
                @if let Some(Review { command: Some(command), dry_run, .. }) = &review {
                    p {
                        span.muted { @if *dry_run { "Would run " } @else { "Approval runs " } }
                        code { (command.join(" ")) }
                    }
                }
                @if let Some(objection) = objection { p.note.bad { (objection::sentence(objection)) } }
            }
            form.decide method="post" action="/console/deny" {
                (identity_field(&request.id))
                (operator.secret_field())
                input type="hidden" name="id" value=(request.id);
                input type="hidden" name="seal" value=(request.seal());
                (note_field("Your note (optional)", typed))
                div.buttons {
                    button.deny aria-describedby=(title) { "Deny" }
                    button.primary.approve aria-describedby=(title) formaction="/console/approve" disabled[objection.is_some()] {
                        "Approve"
                    }
                }
            }
        }
    }
}

fn case(request: &ActionRequest, evidence: Option<&Evidence>) -> Markup {
    let Some(evidence) = evidence else { return reasons(request) };
    let (above, left, right) = match &request.subject {
        Subject::Host(action) => {
            (host::warnings(action, evidence), host::asset(evidence), host::alerts(evidence))
        }
        Subject::Verdict(action) => (
            verdict::effect(action, evidence),
            verdict::context(evidence),
            verdict::records(&request.id, action, evidence),
        ),
        _ => Default::default(),
    };
    html! {
        (above)
        @if !evidence.stale_sources.is_empty() {
            p.note.warn {
                "The evidence may be out of date. Stale: " (names(&evidence.stale_sources)) ". "
                a href=(Tab::Sources.path()) { "See the sources" }
            }
        }
        div.case {
            div { (reasons(request)) (left) }
            div {
                (right)
                @if !evidence.named_in_reasons.is_empty() {
                    h3 { "Alerts that a reason names" }
                    (alerts::with_hosts(&evidence.named_in_reasons))
                }
            }
        }
    }
}

//! A request that is no longer pending, and what came of it.

use maud::{Markup, html};
use soc_core::response::{ActionRequest, ActionState, Remark, Run, Subject};
use soc_core::verdict::Verdict;

use super::subject::{heading, reasons, summary};
use crate::form::{identity_field, note_field};
use crate::layout::{Tone, badge, moment};
use crate::login::Operator;
use crate::text::{long_text, names};
use crate::verdicts;

/// `verdict` is the one that it led to.
pub(crate) fn result(
    request: &ActionRequest,
    verdict: Option<&Verdict>,
    operator: &Operator,
) -> Markup {
    let (details, title) = (&request.details, format!("title-result-{}", request.id));
    let tone = tone(request);
    html! {
        article.card.request.(tone.class()) id={ "result-" (request.id) } aria-labelledby=(title)
            data-news={ "Needs attention: " (summary(request)) } {
            header {
                h2 id=(title) { (heading(request)) }
                span.state { (state(request)) }
                p.muted { code { (request.id) } " asked by " (names(&request.requested_by)) " at " (moment(request.filed)) }
            }
            div.body {
                @if let Subject::Verdict(action) = &request.subject { p.about { (verdicts::about(&action.target)) } }
                p.note.(tone.class()) {
                    @if is_contradicted(request) { "The check found the opposite of what the responder reported. Do not count on the effect." }
                    @else { (request.meaning()) }
                }
                div.case {
                    div {
                        (reasons(request))
                        div.quoted {
                            p {
                                (outcome(request))
                                @if request.decided_by.is_some() { " by " (names(&request.decided_by)) }
                                " at " (moment(request.decided.unwrap_or(request.expires)))
                            }
                            @if let Some(note) = &details.note { blockquote.own { (long_text(note, usize::MAX)) } }
                        }
                        @if let Some(remark) = &details.acknowledged { (acknowledgement(remark)) }
                    }
                    div {
                        (runs(details.action.as_ref(), details.check.as_ref()))
                        @if let Some(verdict) = verdict { (verdicts::since_approval(verdict)) }
                    }
                }
            }
            @if request.needs_attention() {
                form.decide method="post" action="/console/acknowledge" {
                    (identity_field(&request.id))
                    (operator.secret_field())
                    input type="hidden" name="id" value=(request.id);
                    (note_field("What you did about it (optional)", ""))
                    div.buttons { button.acknowledge aria-describedby=(title) { "Acknowledge" } }
                }
            }
        }
    }
}

/// What the human did, if anyone did.
pub(crate) fn outcome(request: &ActionRequest) -> &'static str {
    match request.state {
        ActionState::Denied => "Denied",
        ActionState::Expired => "Expired",
        _ => "Approved",
    }
}

pub(crate) fn acknowledgement(remark: &Remark) -> Markup {
    html! {
        div.quoted {
            p { "Acknowledged by " (names([&remark.by])) " at " (moment(remark.at)) }
            @if !remark.text.is_empty() { blockquote.own { (long_text(&remark.text, usize::MAX)) } }
        }
    }
}

pub(super) fn runs(action: Option<&Run>, check: Option<&Run>) -> Markup {
    html! {
        @if let Some(run) = action { (output("The responder", run)) }
        @if let Some(run) = check { (output("The check", run)) }
    }
}

pub(crate) fn output(program: &str, run: &Run) -> Markup {
    html! {
        div.quoted {
            p { b { (program) " " (run.exit) } }
            @if !run.output.is_empty() { blockquote.output { (long_text(&run.output, usize::MAX)) } }
        }
    }
}

pub(crate) fn state(request: &ActionRequest) -> Markup {
    badge(
        tone(request),
        if is_contradicted(request) { "contradicted" } else { request.state.as_str() },
    )
}

fn is_contradicted(request: &ActionRequest) -> bool {
    request.state == ActionState::Unverified && request.details.check.is_some()
}

fn tone(request: &ActionRequest) -> Tone {
    match request.state {
        _ if is_contradicted(request) => Tone::Bad,
        ActionState::Verified => Tone::Good,
        ActionState::Unverified | ActionState::Running => Tone::Warn,
        ActionState::Failed | ActionState::Unknown => Tone::Bad,
        _ => Tone::Plain,
    }
}

//! Amending and withdrawing a verdict, and acknowledging a comment that does not arrive.

use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;
use soc_core::record::VerdictKind;
use soc_core::response::Objection;
use soc_core::verdict::Verdict;

use super::parts::{about, delivery, word};
use super::{find, page};
use crate::app::App;
use crate::form::{Posted, note_field, reason_field, unsaved};
use crate::layout::Tab;
use crate::login::Operator;
use crate::request::{Named, id_in};
use crate::text::names;
use crate::{link, objection, reply};

#[derive(Clone, Default, Deserialize)]
pub(super) struct Change {
    /// How many decisions the page showed.
    seen: usize,
    verdict: Option<VerdictKind>,
    /// The name of the button that was pressed.
    withdraw: Option<String>,
    reason: String,
}

#[derive(Deserialize)]
pub(super) struct Acknowledgement {
    #[serde(default)]
    note: String,
}

pub(super) fn form(verdict: &Verdict, operator: &Operator, typed: &Change) -> Markup {
    let now = verdict.latest().verdict;
    let is_asker = verdict.requested_by.iter().any(|name| operator.is(name));
    html! {
        form.decide method="post" action=(link::verdict(&verdict.id)) {
            (operator.secret_field())
            input type="hidden" name="seen" value=(verdict.revisions().count());
            (reason_field("Why it changes", &typed.reason))
            label.field.choice {
                span { "Amend to" }
                select name="verdict" {
                    @for kind in VerdictKind::ALL.iter().copied() {
                        option value=(kind) selected[Some(kind) == typed.verdict.or(now)] { (word(Some(kind))) }
                    }
                }
            }
            div.buttons {
                button.amend disabled[is_asker] { "Amend" }
                @if now.is_some() { button.withdraw name="withdraw" value="yes" { "Withdraw" } }
            }
            @if is_asker { p.muted { "You asked for this verdict, so only someone else can amend it." } }
        }
    }
}

pub(super) async fn revise(
    State(app): State<Arc<App>>,
    path: Named,
    form: Posted<Change>,
) -> Response {
    let Posted(operator, change) = form;
    if change.verdict.is_none() && change.withdraw.is_none() {
        return reply::forged();
    }
    let to = change.verdict.filter(|_| change.withdraw.is_none());
    let revised = app.at_desk(&operator, {
        let (id, change) = (id_in(&path), change.clone());
        move |desk, cx| {
            desk.revise(&id.ok_or(Objection::NoSuchVerdict)?, change.seen, to, &change.reason, cx)
        }
    });
    let revised = revised.await;
    let verdict = match find(&app, &operator, id_in(&path)).await {
        Ok(verdict) => verdict,
        Err(no) => return objection::page(&operator, Tab::Verdicts, no, &unsaved(&change.reason)),
    };
    // A second click finds its own change made.
    let is_made = verdict.revisions().nth(change.seen).is_some_and(|next| {
        let is_same_reason = next.reason.raw().lines().eq(change.reason.trim().lines());
        // guard: console_only_repeated_changes_redirect
        operator.is(&next.decided_by) && next.verdict == to && is_same_reason
    });
    let (no, notice) = match revised {
        Err(no @ Objection::Altered) if !is_made => (
            no,
            html! {
                p.note.warn #late role="alert" {
                    (names([&verdict.latest().decided_by])) " changed this verdict after you opened it, so your \
                    change was not made. Read theirs, and send yours again if it still holds."
                }
            },
        ),
        Err(no) if !is_made => (no, objection::alert("Nothing was changed.", no)),
        _ => return Redirect::to(&link::verdict(&verdict.id)).into_response(),
    };
    page(&operator, &verdict, objection::status(no), &notice, &change)
}

/// A verdict whose comments need attention.
pub(crate) fn unsent(verdict: &Verdict, operator: &Operator) -> Markup {
    let (title, address) = (format!("title-unsent-{}", verdict.id), link::verdict(&verdict.id));
    let all = verdict.revisions().flat_map(|one| &one.write_back);
    html! {
        article.card.request.bad id={ "unsent-" (verdict.id) } aria-labelledby=(title)
            data-news="Needs attention: a verdict was not written back" {
            header {
                h2 id=(title) { a href=(address) { "A verdict was not written back" } }
                p.muted { code { (verdict.id) } }
            }
            div.body {
                p.about { (about(&verdict.target)) }
                p.note.bad {
                    "It is recorded here, but " (names([&verdict.target.source])) " lacks its comment. \
                    One that is retrying goes on being tried."
                }
                @for one in all.filter(|one| one.needs_attention()) { (delivery(one)) }
            }
            form.decide method="post" action={ (address) "/acknowledge" } {
                (operator.secret_field())
                (note_field("What you did about it (optional)", ""))
                div.buttons { button.acknowledge aria-describedby=(title) { "Acknowledge" } }
            }
        }
    }
}

pub(super) async fn acknowledge(
    State(app): State<Arc<App>>,
    path: Named,
    form: Posted<Acknowledgement>,
) -> Response {
    let (Posted(operator, Acknowledgement { note }), id) = (form, id_in(&path));
    let typed = unsaved(&note);
    let done = app.at_desk(&operator, move |desk, cx| {
        let id = id.ok_or(Objection::NoSuchVerdict)?;
        desk.acknowledge_write_back(&id, &note, cx).map(|()| id)
    });
    let no = match done.await {
        Ok(id) => return Redirect::to(&link::verdict(&id)).into_response(),
        Err(no) => no,
    };
    let notice = html! { (objection::alert("Nothing was acknowledged.", no)) (typed) };
    match find(&app, &operator, id_in(&path)).await {
        Ok(verdict) => {
            page(&operator, &verdict, objection::status(no), &notice, &Change::default())
        }
        Err(no) => objection::page(&operator, Tab::Verdicts, no, &typed),
    }
}

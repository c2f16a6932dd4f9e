//! The recorded verdicts: their list, each one's page, and the forms that change one.

mod forms;
mod list;
mod parts;

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use axum::routing::{get, post};
use http::StatusCode;
use maud::{Markup, html};
use soc_core::response::{ActionId, Objection};
use soc_core::verdict::Verdict;

use self::forms::Change;
pub(crate) use self::forms::unsent;
pub(crate) use self::parts::{about, covered, in_brief, revision, since_approval, word};
use crate::app::{App, Routes};
use crate::layout::{self, Tab};
use crate::login::Operator;
use crate::request::{Named, id_in};
use crate::text::names;
use crate::{link, objection, reply};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .route(Tab::Verdicts.path(), get(list::show))
        .route("/console/verdicts/{id}", get(show).post(forms::revise))
        .route("/console/verdicts/{id}/acknowledge", post(forms::acknowledge))
}

async fn show(State(app): State<Arc<App>>, operator: Operator, path: Named) -> Response {
    match find(&app, &operator, id_in(&path)).await {
        Ok(verdict) => page(&operator, &verdict, StatusCode::OK, &html! {}, &Change::default()),
        Err(no) => objection::page(&operator, Tab::Verdicts, no, &html! {}),
    }
}

async fn find(
    app: &Arc<App>,
    operator: &Operator,
    id: Option<ActionId>,
) -> Result<Arc<Verdict>, Objection> {
    let id = id.filter(|_| app.console.desk.is_some()).ok_or(Objection::NoSuchVerdict)?;
    app.at_desk(operator, move |desk, cx| desk.verdict(&id, cx)).await
}

/// `notice` goes above the verdict, and `typed` back into its form.
fn page(
    operator: &Operator,
    verdict: &Verdict,
    status: StatusCode,
    notice: &Markup,
    typed: &Change,
) -> Response {
    let body = html! {
        div.split { h1 { "Verdict" } a.button #back href=(Tab::Verdicts.path()) { "All verdicts" } }
        (notice)
        @if verdict.needs_attention() { (unsent(verdict, operator)) }
        (card(verdict, &forms::form(verdict, operator, typed)))
    };
    let title = format!("Verdict {}", verdict.id);
    reply::page(status, layout::page(operator, Tab::Verdicts, &title, &body))
}

fn card(verdict: &Verdict, form: &Markup) -> Markup {
    html! {
        article.card.verdict id=(verdict.id) {
            header {
                h2 { a href=(link::verdict(&verdict.id)) { (covered(&verdict.target)) } }
                span.state { (parts::badge_of(verdict.latest())) }
                p.muted {
                    a href=(link::request(verdict.id.as_str())) { code { (verdict.id) } }
                    " asked by " (names(&verdict.requested_by))
                }
            }
            p.about { (about(&verdict.target)) " " (parts::link_to_all(verdict)) }
            ol.revisions { @for (index, one) in verdict.revisions().enumerate() { li { (revision(index, one)) } } }
            (form)
        }
    }
}

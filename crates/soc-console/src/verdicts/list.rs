//! The list of verdicts, the last one approved first.

use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::extract::rejection::FormRejection;
use axum::extract::{Form, State};
use axum::response::Response;
use http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;
use soc_core::record::VerdictKind;
use soc_core::response::Desk;
use soc_core::verdict::{DeliveryState, Verdict};

use super::card;
use super::forms::{Change, form};
use crate::app::App;
use crate::layout::{self, Tab, counted};
use crate::link::encoded;
use crate::login::Operator;
use crate::pager::pager;
use crate::{objection, reply};

const PAGE: usize = 20;
/// More than the longest id.
const MAX_SEARCH_CHARS: usize = 300;
const FILTERS: [(&str, &str); 7] = [
    ("", "All"),
    ("true_positive", "True positive"),
    ("false_positive", "False positive"),
    ("benign", "Benign"),
    ("undecided", "Undecided"),
    ("withdrawn", "Withdrawn"),
    ("unsent", "Not written back"),
];

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Query {
    search: String,
    show: String,
    page: Option<NonZeroUsize>,
}

pub(super) async fn show(
    State(app): State<Arc<App>>,
    operator: Operator,
    query: Result<Form<Query>, FormRejection>,
) -> Response {
    let Some(Form(query)) = query.ok().filter(|query| query.is_valid()) else {
        return reply::bad_address(&operator);
    };
    let shown = if app.console.desk.as_ref().is_some_and(Desk::has_verdicts) {
        let (asked, words) = (query.clone(), query.search.trim().to_lowercase());
        let found = app.at_desk(&operator, move |desk, cx| {
            let mut all = desk.verdicts(cx)?;
            all.retain(|one| asked.shows(one) && (words.is_empty() || mentions(one, &words)));
            Ok(all)
        });
        match found.await {
            Ok(found) => results(&found, &query, &operator),
            Err(no) => return objection::page(&operator, Tab::Verdicts, no, &html! {}),
        }
    } else {
        html! { p.note.plain { "No [verdicts] is configured." } }
    };
    let body = html! { h1 { "Verdicts" } (shown) };
    reply::page(StatusCode::OK, layout::page(&operator, Tab::Verdicts, "Verdicts", &body))
}

impl Query {
    /// Whether the form could have made it.
    fn is_valid(&self) -> bool {
        FILTERS.iter().any(|(name, _)| *name == self.show)
            && self.search.chars().count() <= MAX_SEARCH_CHARS
    }

    fn shows(&self, verdict: &Verdict) -> bool {
        let mut comments = verdict.revisions().flat_map(|one| &one.write_back);
        match self.show.as_str() {
            "" => true,
            "unsent" => comments.any(|one| one.state != DeliveryState::Sent),
            word => verdict.latest().verdict.map_or("withdrawn", VerdictKind::as_str) == word,
        }
    }
}

/// `words` are in lower case.
fn mentions(verdict: &Verdict, words: &str) -> bool {
    let target = &verdict.target;
    let named = [&target.title, &target.host, &target.original_id].into_iter().flatten();
    let said = verdict
        .revisions()
        .flat_map(|one| [&one.reason, &one.decided_by].into_iter().chain(&one.note));
    let mut texts =
        named.chain([&target.id, &target.source]).chain(&verdict.requested_by).chain(said);
    verdict.id.as_str().contains(words)
        || texts.any(|text| text.raw().to_lowercase().contains(words))
        || target.src_ip.is_some_and(|address| address.to_string().contains(words))
}

fn results(found: &[Arc<Verdict>], query: &Query, operator: &Operator) -> Markup {
    let (path, page) = (Tab::Verdicts.path(), query.page.map_or(1, NonZeroUsize::get));
    let address =
        |page| format!("{path}?search={}&show={}&page={page}", encoded(&query.search), query.show);
    html! {
        form.card.search role="search" action=(path) {
            label.field {
                span { "Title, host, id, reason or name" }
                input type="search" name="search" maxlength=(MAX_SEARCH_CHARS) value=(query.search);
            }
            label.field.choice {
                span { "Show" }
                select name="show" { @for (name, label) in FILTERS { option value=(name) selected[name == query.show] { (label) } } }
            }
            button { "Search" }
        }
        p.muted #found { (counted(found.len() as u64, "verdict")) ", the last one approved first" }
        @for one in found.iter().rev().skip((page - 1).saturating_mul(PAGE)).take(PAGE) {
            (card(one, &html! { details { summary { "Amend or withdraw" } (form(one, operator, &Change::default())) } }))
        }
        (pager(page as u64, found.len().div_ceil(PAGE) as u64, address))
    }
}

//! How the desk's objections are shown.

use axum::response::Response;
use http::StatusCode;
use maud::{Markup, html};
use soc_core::response::Objection;

use crate::layout::{self, Tab};
use crate::login::Operator;
use crate::reply;

pub(crate) fn sentence(objection: Objection) -> String {
    let mut words = format!("{objection}.");
    words.get_mut(..1).map(str::make_ascii_uppercase);
    words
}

pub(crate) fn status(objection: Objection) -> StatusCode {
    use Objection::*;
    match objection {
        NoSuchRequest | NoSuchVerdict => StatusCode::NOT_FOUND,
        NotPending(_) | NotIsolated | Altered | Busy => StatusCode::CONFLICT,
        NoteTooLong | NoReason => StatusCode::UNPROCESSABLE_ENTITY,
        Unchecked | AuditFailed | LedgerFailed | VerdictsFailed => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::FORBIDDEN,
    }
}

/// Why a form had no effect. `outcome` is such as `Nothing was approved.`
pub(crate) fn alert(outcome: &str, objection: Objection) -> Markup {
    html! { p.note.bad #objection role="alert" { b { (outcome) } " " (sentence(objection)) } }
}

/// In place of a page that cannot be made. `more` is what the visitor should still see.
pub(crate) fn page(operator: &Operator, tab: Tab, objection: Objection, more: &Markup) -> Response {
    let status = status(objection);
    let title = if status == StatusCode::NOT_FOUND { "Not found" } else { "Cannot be shown" };
    let body = html! { section.card { h1 { (title) } p { (sentence(objection)) } (more) } };
    reply::page(status, layout::page(operator, tab, title, &body))
}

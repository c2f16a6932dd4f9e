//! Forms that change something.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use soc_core::response::{ActionId, Details};

use crate::app::App;
use crate::login::Operator;
use crate::reply::forged;
use crate::session::same_secret;
use crate::text::long_text;

/// The fields of a form that came from a page which this operator was served. Such a form holds
/// [`Operator::secret_field`].
pub(crate) struct Posted<T>(pub(crate) Operator, pub(crate) T);

#[derive(Deserialize)]
struct Secret {
    csrf: String,
}

impl<T: DeserializeOwned> FromRequest<Arc<App>> for Posted<T> {
    type Rejection = Response;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Response> {
        let (head, body) = request.into_parts();
        let body = Bytes::from_request(Request::new(body), app).await.unwrap_or_default();
        let operator = Operator::of(app, &head, &body).await?;
        let fields = checked(&body, &operator);
        Ok(Self(operator, fields.ok_or_else(forged)?))
    }
}

/// The parser's own message is dropped, as it would quote the form.
fn checked<T: DeserializeOwned>(body: &[u8], operator: &Operator) -> Option<T> {
    let form: Secret = serde_urlencoded::from_bytes(body).ok()?;
    // guard: console_csrf
    let is_ours = same_secret(&form.csrf, &operator.form_secret);
    serde_urlencoded::from_bytes(body).ok().filter(|_| is_ours)
}

/// The first field of a form that a page has many of. After Back, a browser refills forms by their
/// fields' names, and would else give one request's note to the request that has taken its place.
pub(crate) fn identity_field(id: &ActionId) -> Markup {
    html! { input type="hidden" name=(id); }
}

/// A box for a note, which may stay empty.
pub(crate) fn note_field(label: &str, typed: &str) -> Markup {
    text_field("note", label, typed, false)
}

pub(crate) fn reason_field(label: &str, typed: &str) -> Markup {
    text_field("reason", label, typed, true)
}

fn text_field(name: &str, label: &str, typed: &str, is_required: bool) -> Markup {
    html! {
        label.field {
            span { (label) }
            textarea name=(name) rows="1" maxlength=(Details::MAX_CHARS) required[is_required] { (typed) }
        }
    }
}

/// Gives back what was typed, where there is no form to keep it in.
pub(crate) fn unsaved(typed: &str) -> Markup {
    html! {
        @if !typed.trim().is_empty() {
            div.quoted #unsaved {
                p { "What you wrote was not stored:" }
                blockquote { (long_text(&typed.into(), 4 * Details::MAX_CHARS)) }
            }
        }
    }
}

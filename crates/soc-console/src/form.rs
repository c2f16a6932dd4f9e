//! Forms that change something.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::response::Response;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::app::App;
use crate::login::Operator;
use crate::reply::forged;
use crate::session::same_secret;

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
        let (mut head, body) = request.into_parts();
        let operator = Operator::from_request_parts(&mut head, app).await?;
        let body = Bytes::from_request(Request::from_parts(head, body), app).await;
        let fields = body.ok().and_then(|body| checked(&body, &operator));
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

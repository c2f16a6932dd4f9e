//! What is asked of a service.

use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::ServiceSource;

/// One that changes something goes through [`Http::once`](super::Http::once). It has no `Debug`, for its URL's sake.
#[derive(Clone)]
pub(crate) struct Request {
    pub(super) url: Url,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) method: &'static str,
    pub(super) body: Option<String>,
}

impl Request {
    pub(crate) fn get(url: Url) -> Self {
        Self { url, headers: Vec::new(), method: "GET", body: None }
            .header("Accept", "application/json")
    }

    pub(crate) fn post_json(url: Url, body: &Value) -> Self {
        let request = Self { method: "POST", body: Some(body.to_string()), ..Self::get(url) };
        request.header("Content-Type", "application/json")
    }

    pub(crate) fn patch_json(url: Url, body: &Value) -> Self {
        Self { method: "PATCH", ..Self::post_json(url, body) }
    }

    pub(crate) fn post_form(url: Url, form: &[(&str, &str)]) -> Self {
        let request = Self { method: "POST", ..Self::get(url) };
        let request = form.iter().fold(request, |it, (name, value)| it.field(name, value));
        request.header("Content-Type", "application/x-www-form-urlencoded")
    }

    /// The request for a token, at `token_url` or else at `usual`, with `client_id` and these
    /// fields. The engine adds `client_secret`.
    pub(crate) fn token(source: &ServiceSource, usual: Url, form: &[(&str, &str)]) -> Self {
        let url = source.key("token_url").and_then(|text| Url::parse(text).ok()).unwrap_or(usual);
        Self::post_form(url, form).field("client_id", source.key("client_id").unwrap_or_default())
    }

    /// Sets a header, in place of one of that name.
    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name, value.into()));
        self
    }

    pub(super) fn field(mut self, name: &str, value: &str) -> Self {
        let mut form = form_urlencoded::Serializer::for_suffix(self.body.unwrap_or_default(), 0);
        self.body = Some(form.append_pair(name, value).finish());
        self
    }
}

//! Puts the source's secret, or a token got with it, on a request.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::Value;
use soc_core::record::Time;
use url::{Url, form_urlencoded};

use super::{Http, Request, reply};
use crate::services::Login;
use crate::source::KEY_IN_URL;
use crate::{Cause, Failure};

pub(super) struct Token {
    text: String,
    renew_at: Option<Time>,
}

#[derive(Deserialize)]
struct Grant {
    access_token: String,
    /// Some providers write it as text.
    #[serde(default)]
    expires_in: Value,
}

impl<'a> Http<'a, '_> {
    /// The name and value of the header that signs a request in.
    pub(super) fn credentials(&mut self) -> Result<Option<(&'a str, String)>, Failure> {
        let source = self.source;
        let (Some(account), Some(secret)) = (&source.account, &self.secret) else {
            return Ok(None);
        };
        let value = match (account.login, source.key("api_key_header")) {
            (Login::ApiKey(_), Some(name)) => return Ok(Some((name, secret.clone()))),
            (Login::ApiKey(_), None) if self.has_key_in_url() => return Ok(None),
            (Login::ApiKey(prefix), None) => format!("{prefix}{secret}"),
            (Login::Password, _) => {
                let user = source.key("username").unwrap_or_default();
                format!("Basic {}", STANDARD.encode(format!("{user}:{secret}")))
            }
            (Login::Client, _) => format!("Bearer {}", self.token()?),
            (Login::Anonymous, _) => return Ok(None),
        };
        Ok(Some(("Authorization", value)))
    }

    fn has_key_in_url(&self) -> bool {
        self.source.service.about().takes.contains(&"api_key_header")
            && self.source.url.as_str().contains(KEY_IN_URL)
    }

    /// The URL with the API key where its path or query has a place for it.
    pub(super) fn with_key(&self, mut url: Url) -> Url {
        if let Some(secret) = self.secret.as_ref().filter(|_| self.has_key_in_url()) {
            let key = form_urlencoded::byte_serialize(secret.as_bytes()).collect::<String>();
            let fill = |text: &str| text.replace(KEY_IN_URL, &key.replace('+', "%20"));
            url.set_path(&fill(url.path()));
            url.set_query(url.query().map(fill).as_deref());
        }
        url
    }

    fn token(&mut self) -> Result<String, Failure> {
        let now = self.source.now();
        if let Some(token) = self.token.as_ref().filter(|it| it.renew_at.is_none_or(|at| now < at))
        {
            return Ok(token.text.clone());
        }
        let request = self.source.service.token_request(self.source);
        let request = request.ok_or(Failure::new(Cause::Settings, "give `token_url`"))?;
        let request = request.field("client_secret", self.secret.as_deref().unwrap_or_default());
        let grant = self.grant(&request)?;
        let seconds = grant.expires_in.as_u64().or_else(|| grant.expires_in.as_str()?.parse().ok());
        let renew_at = seconds.map(|seconds| now.plus(Duration::from_secs(seconds) / 10 * 9));
        self.token = Some(Token { text: grant.access_token.clone(), renew_at });
        Ok(grant.access_token)
    }

    /// No redirect is followed, as the secret would go along.
    fn grant(&mut self, request: &Request) -> Result<Grant, Failure> {
        let mut reply = self.exchange(request, None)?;
        if (200..300).contains(&reply.status) {
            return reply::parse(&reply.page()?);
        }
        let body = reply.start();
        let failure = self.refusal(&reply, &body);
        let (cause, advice) = match reply.status {
            400 | 401 | 403 => (Cause::BadKey, "check `client_id`, and check or renew its secret"),
            _ if failure.is_retried => return Err(failure),
            _ => (Cause::Settings, "check `url` and `token_url`"),
        };
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = format!("no token was given (HTTP {}); {advice}", reply.status);
        let code = body.get("error").and_then(Value::as_str).unwrap_or_default();
        Err(Failure::new(cause, message).with_code(code))
    }

    /// The failure without any secret that the service has sent back as an error code.
    pub(crate) fn without_secrets(&self, mut failure: Failure) -> Failure {
        let url = &self.source.url;
        let in_url = url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '=']));
        let token = self.token.as_ref().map(|token| token.text.as_str());
        // guard: service_echo_is_removed
        let secrets = self.secret.as_deref().into_iter().chain(token);
        for secret in secrets.chain(in_url.filter(|part| part.len() >= 12)) {
            // Only a code stands in brackets without a space, and our own words stay whole.
            let codes = failure.message.split(['(', ')']).filter(|part| !part.contains(' '));
            if let Some(code) = codes.into_iter().find(|code| code.contains(secret)) {
                failure.message = failure.message.replace(&format!(" ({code})"), "");
            }
        }
        failure
    }
}

//! Turns credentials into a [`Caller`].

mod jwks;
mod jwt;
mod oauth;
mod scopes;
mod token;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use soc_core::port::{Caller, Scope};

pub(crate) use oauth::{METADATA_PATH, OAuth};
pub use token::NewToken;
use token::Tokens;

use crate::admission::Peer;
use crate::denial::Denial;
use crate::edge::single_header;
use crate::settings::{HttpSettings, StartError};

/// The caller on a loopback server that has no authentication.
const LOCAL: &str = "local";

pub(crate) struct Auth {
    tokens: Tokens,
    pub(crate) oauth: Option<OAuth>,
    configured: bool,
    allow_anonymous: bool,
}

/// What a request's `Authorization` header holds.
pub(crate) enum Presented<'a> {
    Token(&'a str),
    Malformed,
    Nothing,
}

impl Auth {
    pub(crate) fn new(settings: &HttpSettings) -> Result<Self, StartError> {
        Ok(Self {
            tokens: Tokens::new(&settings.token)?,
            oauth: settings.oauth.as_ref().map(OAuth::new).transpose()?,
            configured: settings.has_auth(),
            allow_anonymous: settings.allow_anonymous,
        })
    }

    pub(crate) fn presented<'a>(&self, headers: &'a HeaderMap) -> Presented<'a> {
        // With nothing to check it against, the header is meant for a gateway, and is ignored.
        if !self.configured || !headers.contains_key(AUTHORIZATION) {
            return Presented::Nothing;
        }
        match single_header(headers, &AUTHORIZATION).and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                Presented::Token(token.trim())
            }
            _ => Presented::Malformed,
        }
    }

    /// Who a caller with no token is, if one is let in at all.
    pub(crate) fn without_token(&self, peer: Peer) -> Option<Caller> {
        if self.allow_anonymous {
            // guard: anonymous_reads_only
            return Some(Caller::new(format!("anonymous@{peer}"), [Scope::Read]));
        }
        // Off loopback, a server with neither does not start.
        // guard: http_needs_token
        (!self.configured).then(|| Caller::local(LOCAL))
    }

    pub(crate) async fn verify(&self, token: &str) -> Result<Caller, Denial> {
        match (self.tokens.caller(token), &self.oauth) {
            (Some(caller), _) => Ok(caller.clone()),
            (None, Some(oauth)) => oauth.verify(token).await,
            (None, None) => Err(Denial::BadToken),
        }
    }

    /// Whether this caller can get a wider token by asking the provider for more scopes.
    pub(crate) fn can_step_up(&self, caller: &Caller) -> bool {
        self.oauth.as_ref().is_some_and(|oauth| oauth.can_step_up(caller))
    }

    /// The `WWW-Authenticate` header that goes with a denial of a request to this `host`.
    pub(crate) fn challenge(&self, denial: Denial, wanted: &[Scope], host: &str) -> Option<String> {
        let error = match denial {
            Denial::NoToken => "",
            Denial::BadToken | Denial::ExpiredToken => ", error=\"invalid_token\"",
            Denial::NoScope => ", error=\"insufficient_scope\"",
            _ => return None,
        };
        let hints = self.oauth.as_ref().map(|oauth| oauth.hints(wanted, host)).unwrap_or_default();
        Some(format!("Bearer realm=\"soc-mcp\"{error}{hints}"))
    }
}

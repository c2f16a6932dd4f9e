//! The OAuth resource server: JWT access tokens, and its own metadata (RFC 9728).

use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use soc_core::port::{Caller, Scope};
use soc_net::is_loopback;
use url::Url;

use super::jwks::Jwks;
use super::jwt::{Jwt, check_claims};
use super::scopes::ScopeNames;
use crate::denial::Denial;
use crate::edge::split_host;
use crate::settings::{OAuthSettings, StartError, ensure};

pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// Begins the name of each caller with a JWT. A static token's name has neither sign.
const PLAIN_NAME: &str = "oauth:";
const HASHED_NAME: &str = "oauth#";

pub(crate) struct OAuth {
    settings: OAuthSettings,
    resource: Option<Url>,
    scopes: ScopeNames,
    pub(crate) keys: Arc<Jwks>,
}

impl OAuth {
    pub(super) fn new(settings: &OAuthSettings) -> Result<Self, StartError> {
        secure_url("issuer", &settings.issuer)?;
        secure_url("jwks_url", &settings.jwks_url)?;
        ensure(
            !settings.audience.trim().is_empty(),
            "`audience` under [http.oauth] is empty; give what the provider puts in `aud` for this \
             server, usually its URL",
        )?;
        let scopes = ScopeNames::new(settings)?;
        let resource = match &settings.resource {
            Some(resource) => Some(secure_url("resource", resource)?),
            None => secure_url("audience", &settings.audience).ok(),
        };
        Ok(Self {
            settings: settings.clone(),
            resource,
            scopes,
            keys: Arc::new(Jwks::new(settings)?),
        })
    }

    pub(super) async fn verify(&self, token: &str) -> Result<Caller, Denial> {
        let token = Jwt::parse(token).ok_or(Denial::BadToken)?;
        let keys = self.keys.find(&token).await?;
        let claims = keys.iter().find_map(|key| token.claims(key)).ok_or(Denial::BadToken)?;
        check_claims(&claims, &self.settings.issuer, &self.settings.audience)?;
        // Such a token is good only with a proof of its holder's key, which is not checked here.
        // guard: oauth_bearer_only
        if claims.contains_key("cnf") {
            return Err(Denial::BadToken);
        }
        let subject = claims.get("sub").and_then(Value::as_str).filter(|sub| !sub.is_empty());
        let name = principal(subject.ok_or(Denial::BadToken)?);
        let scopes = self.scopes.granted(&claims);
        if scopes.is_empty() { Err(Denial::NoScope) } else { Ok(Caller::new(name, scopes)) }
    }

    pub(super) fn can_step_up(&self, caller: &Caller) -> bool {
        let has_jwt =
            [PLAIN_NAME, HASHED_NAME].iter().any(|start| caller.name().starts_with(start));
        has_jwt && self.scopes.can_step_up
    }

    /// The RFC 9728 document.
    pub(crate) fn metadata(&self, host: &str) -> Value {
        let configured = self.settings.resource.as_ref().unwrap_or(&self.settings.audience);
        let resource = match self.resource {
            Some(_) => configured.clone(),
            None => format!("{}/mcp", origin(host)),
        };
        let mut document = json!({
            "resource": resource,
            "resource_name": "soc-mcp",
            "authorization_servers": [self.settings.issuer],
            "bearer_methods_supported": ["header"],
        });
        let scopes = self.scopes.advertised(Scope::ALL);
        if let Some(members) = document.as_object_mut().filter(|_| !scopes.is_empty()) {
            members.insert("scopes_supported".into(), scopes.into());
        }
        document
    }

    /// The parameters of `WWW-Authenticate` that lead a client to the provider, and to these scopes.
    pub(super) fn hints(&self, wanted: &[Scope], host: &str) -> String {
        let (origin, path) = match &self.resource {
            Some(url) => (url.origin().ascii_serialization(), url.path().trim_end_matches('/')),
            None => (origin(host), "/mcp"),
        };
        let metadata = format!(", resource_metadata=\"{origin}{METADATA_PATH}{path}\"");
        let scopes = self.scopes.advertised(wanted).join(" ");
        if scopes.is_empty() { metadata } else { format!("{metadata}, scope=\"{scopes}\"") }
    }
}

/// How a client reached us, by a Host header that has passed the check.
fn origin(host: &str) -> String {
    let local = split_host(host).is_some_and(|(name, _)| is_loopback(name));
    format!("{}://{host}", if local { "http" } else { "https" })
}

/// The caller's name. A subject that is not safe in a log, or is too long, stands as its hash.
fn principal(subject: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-@|:+=".contains(&byte);
    if subject.len() <= 128 && subject.bytes().all(plain) {
        format!("{PLAIN_NAME}{subject}")
    } else {
        format!("{HASHED_NAME}{}", hex::encode(Sha256::digest(subject)))
    }
}

fn secure_url(setting: &str, text: &str) -> Result<Url, StartError> {
    let secure = |url: &Url| match url.scheme() {
        "https" => true,
        // guard: oauth_needs_tls
        "http" => url.host_str().is_some_and(is_loopback),
        _ => false,
    };
    Url::parse(text).ok().filter(secure).ok_or_else(|| {
        StartError(format!(
            "`{setting}` under [http.oauth] must be an https:// URL; http:// is only for loopback"
        ))
    })
}

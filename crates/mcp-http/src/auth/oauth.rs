//! The OAuth resource server: JWT access tokens, and its own metadata (RFC 9728).

use std::sync::Arc;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, Validation, decode, decode_header};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use soc_core::port::{Caller, Scope};
use soc_net::is_loopback;
use url::Url;

use super::jwks::Jwks;
use crate::denial::Denial;
use crate::edge::split_host;
use crate::settings::{OAuthSettings, StartError, ensure};

pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// How far the provider's clock may be from ours.
const LEEWAY_SECONDS: u64 = 30;

type Claims = Map<String, Value>;

pub(crate) struct OAuth {
    settings: OAuthSettings,
    resource: Option<Url>,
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
        ensure(
            settings.scope_prefix.bytes().all(|at| at.is_ascii_graphic() && !b"\"\\".contains(&at)),
            "`scope_prefix` under [http.oauth] must be ASCII with no space, quote or backslash",
        )?;
        let resource = match &settings.resource {
            Some(resource) => Some(secure_url("resource", resource)?),
            None => secure_url("audience", &settings.audience).ok(),
        };
        Ok(Self { settings: settings.clone(), resource, keys: Arc::new(Jwks::new(settings)?) })
    }

    pub(super) async fn verify(&self, token: &str) -> Result<Caller, Denial> {
        // `none` is no algorithm to this parser. Keys that a header brings or links are never used.
        let header = decode_header(token).map_err(|_| Denial::BadToken)?;
        let keys = self.keys.find(header.kid.as_deref(), header.alg).await?;
        // guard: oauth_signature
        let mut attempts = keys.iter().map(|key| decode(token, key, &self.rules(header.alg)));
        let verdict = attempts.find_map(|attempt| match attempt {
            Ok(token) => Some(Ok(token.claims)),
            Err(error) => {
                (*error.kind() == ErrorKind::ExpiredSignature).then_some(Err(Denial::ExpiredToken))
            }
        });
        let claims: Claims = verdict.unwrap_or(Err(Denial::BadToken))?;
        // Such a token is good only with a proof of its holder's key, which is not checked here.
        // guard: oauth_bearer_only
        if claims.contains_key("cnf") {
            return Err(Denial::BadToken);
        }
        let subject = claims.get("sub").and_then(Value::as_str).filter(|sub| !sub.is_empty());
        let name = principal(subject.ok_or(Denial::BadToken)?);
        let scopes = self.scopes(&claims);
        if scopes.is_empty() { Err(Denial::NoScope) } else { Ok(Caller::new(name, scopes)) }
    }

    fn rules(&self, algorithm: Algorithm) -> Validation {
        let mut rules = Validation::new(algorithm);
        // guard: oauth_required_claims
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        // guard: oauth_issuer
        rules.set_issuer(&[&self.settings.issuer]);
        // guard: oauth_audience
        rules.set_audience(&[&self.settings.audience]);
        // guard: oauth_expiry
        (rules.validate_exp, rules.validate_nbf) = (true, true);
        rules.leeway = LEEWAY_SECONDS;
        rules
    }

    fn scopes(&self, claims: &Claims) -> Vec<Scope> {
        let claim = match &self.settings.scope_claim {
            Some(name) => claims.get(name),
            None => claims.get("scope").or_else(|| claims.get("scp")),
        };
        let granted: Vec<&str> = match claim {
            Some(Value::String(words)) => words.split(' ').collect(),
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        };
        let has = |scope: &Scope| granted.contains(&self.scope_name(*scope).as_str());
        Scope::ALL.iter().copied().filter(has).collect()
    }

    fn scope_name(&self, scope: Scope) -> String {
        format!("{}{}", self.settings.scope_prefix, scope.as_str())
    }

    /// The RFC 9728 document. It leaves `approve` out, because clients ask for all that is listed.
    pub(crate) fn metadata(&self, host: &str) -> Value {
        let scopes = [Scope::Read, Scope::Scan, Scope::Respond].map(|scope| self.scope_name(scope));
        let configured = self.settings.resource.as_ref().unwrap_or(&self.settings.audience);
        let resource = match self.resource {
            Some(_) => configured.clone(),
            None => format!("{}/mcp", origin(host)),
        };
        json!({
            "resource": resource,
            "resource_name": "soc-mcp",
            "authorization_servers": [self.settings.issuer],
            "scopes_supported": scopes,
            "bearer_methods_supported": ["header"],
        })
    }

    /// The parameters of `WWW-Authenticate` that lead a client to the provider.
    pub(super) fn hints(&self, host: &str) -> String {
        let (origin, path) = match &self.resource {
            Some(url) => (url.origin().ascii_serialization(), url.path().trim_end_matches('/')),
            None => (origin(host), "/mcp"),
        };
        format!(", resource_metadata=\"{origin}{METADATA_PATH}{path}\"")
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
        format!("oauth:{subject}")
    } else {
        format!("oauth#{}", hex::encode(Sha256::digest(subject)))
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

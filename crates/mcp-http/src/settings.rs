//! The `[http]` section of the configuration.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use soc_core::port::Scope;

/// Why the server cannot start, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(pub(crate) String);

pub(crate) fn ensure(holds: bool, message: impl Into<String>) -> Result<(), StartError> {
    if holds { Ok(()) } else { Err(StartError(message.into())) }
}

/// `[http]`, as written. [`Server::bind`](crate::Server::bind) checks it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HttpSettings {
    /// The IP address to listen on, or `localhost`.
    pub host: String,
    /// The port to listen on. With 0 the system picks one.
    pub port: u16,
    /// The names that clients may put in `Host`, each with or without a port.
    pub allowed_hosts: Vec<String>,
    /// The web pages, as origins, that may call from a browser.
    pub allowed_origins: Vec<String>,
    /// Whether a caller with no token may read.
    pub allow_anonymous: bool,
    /// Requests a second for each caller; 0 for no limit.
    pub calls_per_second: u32,
    /// Open connections in all.
    pub max_connections: usize,
    /// Open connections from one address.
    pub max_connections_per_address: usize,
    /// How long a client may take over its headers, over its body, or between reads of a reply.
    pub request_timeout_seconds: u32,
    /// How often refused requests are summed up for the audit trail.
    pub summary_seconds: u32,
    /// `[[http.token]]`.
    pub token: Vec<TokenSettings>,
    /// `[http.oauth]`.
    pub oauth: Option<OAuthSettings>,
}

/// One `[[http.token]]`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TokenSettings {
    /// The caller's name in the audit trail.
    pub name: String,
    /// The SHA-256 of the token, in hex.
    pub sha256: String,
    /// What the caller may do.
    pub scopes: Vec<Scope>,
}

/// `[http.oauth]`: accept the access tokens of an identity provider.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OAuthSettings {
    /// What a token's `iss` must be.
    pub issuer: String,
    /// What a token's `aud` must hold.
    pub audience: String,
    /// Where the provider publishes its keys.
    pub jwks_url: String,
    /// The URL by which clients reach `/mcp`, if `audience` is not that URL.
    pub resource: Option<String>,
    /// The claim that holds the scopes, if it is neither `scope` nor `scp`. A nested one is
    /// given by its path, such as `realm_access.roles`.
    pub scope_claim: Option<String>,
    /// What stands before each scope's name in that claim, such as `soc:`.
    #[serde(default)]
    pub scope_prefix: String,
    /// What clients ask the provider for, if not the names in the claim. `{scope}` stands for
    /// `read`, `scan` or `respond`, as in `api://APP/{scope}`.
    pub advertised_scope: Option<String>,
    /// The certificates, in PEM, to trust for `jwks_url` in place of the public roots.
    pub ca_file: Option<PathBuf>,
    /// How often the keys are fetched again.
    #[serde(default = "five_minutes")]
    pub refresh_seconds: u32,
}

fn five_minutes() -> u32 {
    300
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            host: Ipv4Addr::LOCALHOST.to_string(),
            port: 8000,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            allow_anonymous: false,
            calls_per_second: 200,
            max_connections: 512,
            max_connections_per_address: 256,
            request_timeout_seconds: 15,
            summary_seconds: 60,
            token: Vec::new(),
            oauth: None,
        }
    }
}

impl HttpSettings {
    /// Makes relative paths start at the configuration file's `folder`.
    pub fn resolve_paths(&mut self, folder: &Path) {
        if let Some(file) = self.oauth.as_mut().and_then(|oauth| oauth.ca_file.as_mut()) {
            *file = folder.join(&*file);
        }
    }

    pub(crate) fn has_auth(&self) -> bool {
        !self.token.is_empty() || self.oauth.is_some()
    }

    /// Where to listen, if these settings are safe there.
    pub(crate) fn address(&self) -> Result<SocketAddr, StartError> {
        let ip: IpAddr = match self.host.trim_start_matches('[').trim_end_matches(']') {
            name if name.eq_ignore_ascii_case("localhost") => Ipv4Addr::LOCALHOST.into(),
            address => address.parse().map_err(|_| {
                StartError(format!(
                    "cannot listen on {:?}: give an IP address of this machine, such as 127.0.0.1 \
                     or 0.0.0.0. The name that clients use belongs in `allowed_hosts`",
                    self.host
                ))
            })?,
        };
        let loopback = ip.to_canonical().is_loopback();
        // guard: exposed_needs_hosts
        let named = loopback || !self.allowed_hosts.is_empty();
        ensure(
            named,
            format!(
                "other machines can reach {ip}, so say by which names: set `allowed_hosts` under \
                 [http], or MCP_ALLOWED_HOSTS, such as \"soc.example.com\""
            ),
        )?;
        // guard: exposed_needs_auth
        let guarded = loopback || self.has_auth() || self.allow_anonymous;
        ensure(
            guarded,
            format!(
                "other machines can reach {ip}, so callers must log in: add a token from \
                 `soc-mcp token new NAME --scope read`, or [http.oauth]. To let anyone read, set \
                 `allow_anonymous = true` under [http]"
            ),
        )?;
        for (name, positive) in [
            ("max_connections", self.max_connections > 0),
            ("max_connections_per_address", self.max_connections_per_address > 0),
            ("request_timeout_seconds", self.request_timeout_seconds > 0),
            ("summary_seconds", self.summary_seconds > 0),
        ] {
            ensure(positive, format!("`{name}` under [http] must be at least 1"))?;
        }
        Ok(SocketAddr::new(ip, self.port))
    }
}

//! The `[webhook]` section. No message quotes a value, as it may be the secret in the wrong place.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use soc_net::Secret;
use ureq::tls::RootCerts;
use url::Url;

use crate::message::Format;

/// Why the webhook cannot be used, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(pub(crate) String);

/// `[webhook]`. It never holds the URL, only where that is kept.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Keys")]
pub struct WebhookSettings {
    url: Secret,
    pub(crate) format: Format,
    /// The server's own address, without `/console`.
    server: Url,
    ca_file: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    url_env: Option<String>,
    url_file: Option<PathBuf>,
    format: Option<String>,
    console_url: String,
    ca_file: Option<PathBuf>,
}

impl TryFrom<Keys> for WebhookSettings {
    type Error = &'static str;

    fn try_from(keys: Keys) -> Result<Self, Self::Error> {
        let url = match (keys.url_env, keys.url_file) {
            (Some(name), None) => Secret::Variable("url_env", name),
            (None, Some(path)) => Secret::File("url_file", path),
            _ => return Err("[webhook] needs one of `url_env` and `url_file`"),
        };
        let format = match keys.format.as_deref() {
            Some("slack") => Format::Slack,
            Some("teams") => Format::Teams,
            Some("json") | None => Format::Json,
            Some(_) => return Err("`format` under [webhook] takes slack, teams or json"),
        };
        let is_bare = |url: &Url| url.query().is_none() && url.fragment().is_none();
        let mut server = web_address(&keys.console_url).filter(is_bare).ok_or(
            "`console_url` under [webhook] takes the address at which people reach the server, \
             such as https://soc.example.com, with no user, password, `?` or `#`",
        )?;
        let path = server.path().trim_end_matches('/').to_owned();
        server.set_path(path.strip_suffix("/console").unwrap_or(&path));
        Ok(Self { url, format, server, ca_file: keys.ca_file })
    }
}

impl WebhookSettings {
    /// Makes relative paths start at the configuration file's `folder`.
    pub fn resolve_paths(&mut self, folder: &Path) {
        self.ca_file = self.ca_file.take().map(|path| folder.join(path));
        if let Secret::File(_, path) = &mut self.url {
            *path = folder.join(&path);
        }
    }

    /// Whether its URL comes from an environment variable.
    pub fn needs_environment(&self) -> bool {
        matches!(self.url, Secret::Variable(..))
    }

    /// Reads the URL and the `ca_file`, and contacts nobody.
    ///
    /// # Errors
    /// If one of them is missing or cannot be used.
    pub fn check_access(&self) -> Result<(), SettingsError> {
        self.url().and(self.roots()).map(drop)
    }

    /// It is read anew for each message, so a file's may change while the server runs.
    pub(crate) fn url(&self) -> Result<Url, SettingsError> {
        let refuse = |message: &str| SettingsError(format!("the webhook's URL {message}"));
        let url = web_address(&self.url.read().map_err(SettingsError)?);
        let url =
            url.ok_or_else(|| refuse("must start with https://, and hold no user or password"))?;
        // guard: webhook_needs_tls
        if url.scheme() != "https" && !url.host_str().is_some_and(soc_net::is_loopback) {
            return Err(refuse("is a secret, and would cross the network in the clear; use https"));
        }
        Ok(url)
    }

    pub(crate) fn roots(&self) -> Result<Option<RootCerts>, SettingsError> {
        let roots = self.ca_file.as_deref().map(soc_net::read_ca_file).transpose();
        roots.map_err(|error| SettingsError(format!("`ca_file` {error}")))
    }

    /// The console's page for this request.
    pub(crate) fn link(&self, id: &str) -> String {
        format!("{}/console/requests/{id}", self.server.as_str().trim_end_matches('/'))
    }
}

fn web_address(text: &str) -> Option<Url> {
    let url = Url::parse(text.trim()).ok()?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    (matches!(url.scheme(), "http" | "https") && !has_login).then_some(url)
}

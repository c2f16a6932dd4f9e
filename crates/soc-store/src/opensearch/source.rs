//! The settings of a source that is a cluster.

mod keys;

use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use glob::Pattern;
use serde::Deserialize;
use soc_core::record::Collection;
use soc_formats::AlertMapping;
use soc_net::Secret;
use ureq::http::HeaderValue;
use ureq::tls::RootCerts;
use url::Url;

use self::keys::Keys;
use super::product::Product;

/// One `[[source]]` with `opensearch` or `elasticsearch`. It deserializes from that table, and
/// holds no secret.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Keys")]
pub struct ClusterSource {
    pub(super) product: Product,
    pub(super) url: Url,
    pub(super) index: String,
    pub(super) name: String,
    pub(super) holds: Collection,
    pub(super) mapping: AlertMapping,
    pub(super) stale_after: Option<Duration>,
    pub(super) max_window: Option<Duration>,
    pub(super) max_concurrent: usize,
    search_fields: Option<Vec<Pattern>>,
    /// The user's name, if it is a password, and the secret.
    login: Option<(Option<String>, Secret)>,
    ca_file: Option<PathBuf>,
}

/// A secret or the `ca_file` of a source cannot be read. The message holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AccessError(String);

impl ClusterSource {
    /// The name that its records carry: `name`, or else `index`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether its secret comes from an environment variable.
    pub fn needs_environment(&self) -> bool {
        matches!(self.login, Some((_, Secret::Variable(..))))
    }

    /// Makes relative paths start at `folder`.
    #[must_use]
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.ca_file = self.ca_file.map(|path| folder.join(path));
        if let Some((_, Secret::File(_, path))) = &mut self.login {
            *path = folder.join(&path);
        }
        self
    }

    /// Reads the secret and the `ca_file`, without contacting the cluster.
    ///
    /// # Errors
    /// If one of them is missing or cannot be used.
    pub fn check_access(&self) -> Result<(), AccessError> {
        self.authorization().and(self.roots()).map(drop)
    }

    pub(super) fn has_search_fields(&self) -> bool {
        self.search_fields.is_some()
    }

    pub(super) fn searches(&self, path: &str) -> bool {
        self.search_fields.as_ref().is_none_or(|all| all.iter().any(|one| one.matches(path)))
    }

    pub(super) fn authorization(&self) -> Result<Option<HeaderValue>, AccessError> {
        let Some((username, secret)) = &self.login else { return Ok(None) };
        let secret = secret.read().map_err(AccessError)?;
        let header = match username {
            Some(name) => format!("Basic {}", STANDARD.encode(format!("{name}:{secret}"))),
            None => format!("ApiKey {}", self.product.api_key(secret)),
        };
        let mut header = HeaderValue::try_from(header)
            .map_err(|_| AccessError("the API key holds a control character".into()))?;
        header.set_sensitive(true);
        Ok(Some(header))
    }

    pub(super) fn roots(&self) -> Result<Option<RootCerts>, AccessError> {
        let roots = self.ca_file.as_deref().map(soc_net::read_ca_file).transpose();
        roots.map_err(|error| AccessError(format!("`ca_file` {error}")))
    }

    pub(super) fn is_on_this_machine(&self) -> bool {
        self.url.host_str().is_some_and(soc_net::is_loopback)
    }
}

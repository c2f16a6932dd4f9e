//! The settings of a source that is a cluster.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use glob::Pattern;
use serde::Deserialize;
use soc_core::record::{Collection, RecordKind};
use soc_formats::{AlertMapping, ReadOptions, ReadSettings};
use soc_net::Secret;
use ureq::http::HeaderValue;
use ureq::tls::RootCerts;
use url::Url;

use super::product::Product;

/// The formats whose fields stand in a document as they are, where a cluster can index them.
const FORMATS: [&str; 7] = ["wazuh", "wazuh5", "elastic", "suricata", "ocsf", "native", "custom"];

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    opensearch: Option<String>,
    elasticsearch: Option<String>,
    index: String,
    name: Option<String>,
    format: Option<String>,
    kind: Option<String>,
    #[serde(default)]
    fields: BTreeMap<String, String>,
    username: Option<String>,
    password_env: Option<String>,
    password_file: Option<PathBuf>,
    api_key_env: Option<String>,
    api_key_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    search_fields: Option<Vec<String>>,
    max_window: Option<String>,
    /// Only to be refused with advice.
    retention: Option<serde::de::IgnoredAny>,
    max_concurrent: Option<usize>,
    stale_after: Option<String>,
}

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

impl TryFrom<Keys> for ClusterSource {
    type Error = String;

    fn try_from(keys: Keys) -> Result<Self, String> {
        if keys.retention.is_some() {
            return Err("`retention` is for files, as a cluster is never written to; \
                        `max_window` limits how far back its questions reach"
                .into());
        }
        let name = keys.name.as_deref().unwrap_or(&keys.index).trim();
        let holds = collection(keys.kind.as_deref())?;
        let (product, address) = match (&keys.opensearch, &keys.elasticsearch) {
            (Some(address), None) => (Product::OpenSearch, address),
            (None, Some(address)) => (Product::Elasticsearch, address),
            _ => return Err("give the URL as one of `opensearch` and `elasticsearch`".into()),
        };
        let source = Self {
            product,
            url: url(address).map_err(|advice| format!("`{}` {advice}", product.key()))?,
            index: index(&keys.index)?,
            name: Some(name).filter(|name| !name.is_empty()).ok_or("`name` is empty")?.into(),
            holds,
            mapping: mapping(&keys, holds)?,
            stale_after: age("stale_after", keys.stale_after.as_deref())?,
            max_window: age("max_window", keys.max_window.as_deref())?,
            max_concurrent: Some(keys.max_concurrent.unwrap_or(2))
                .filter(|most| *most > 0)
                .ok_or("`max_concurrent` must be at least 1")?,
            search_fields: keys.search_fields.as_deref().map(patterns).transpose()?,
            login: login(&keys)?,
            ca_file: keys.ca_file,
        };
        let is_plain = source.url.scheme() == "http";
        // guard: cluster_secret_needs_tls
        if is_plain && source.login.is_some() && !source.is_on_this_machine() {
            return Err(
                "a password or API key would cross the network in the clear; use https".into()
            );
        }
        if is_plain && source.ca_file.is_some() {
            return Err(format!(
                "`ca_file` is for https, and `{}` starts with http://",
                product.key()
            ));
        }
        Ok(source)
    }
}

fn url(text: &str) -> Result<Url, &'static str> {
    let is_plain_address = |url: &Url| {
        ["http", "https"].contains(&url.scheme()) && url.query().or(url.fragment()).is_none()
    };
    let url = Url::parse(text).ok().filter(is_plain_address);
    let url = url.ok_or("takes a URL such as https://indexer.example:9200")?;
    // guard: cluster_url_has_no_secret
    if !url.username().is_empty() || url.password().is_some() {
        return Err("may hold no user or password; use `username` and `password_env`");
    }
    Ok(url)
}

fn index(text: &str) -> Result<String, &'static str> {
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && !name.starts_with('_')
            && !name.contains(|c: char| c.is_whitespace() || "/\\?#%\"<>|:".contains(c))
    };
    let advice = "`index` takes names or patterns of local indexes, such as wazuh-alerts-*, with commas between";
    text.split(',').all(is_name).then(|| text.to_owned()).ok_or(advice)
}

fn collection(kind: Option<&str>) -> Result<Collection, &'static str> {
    match kind.map(|word| word.trim().to_lowercase()).as_deref() {
        None | Some("alerts") => Ok(Collection::Alerts),
        Some("events") => Ok(Collection::Events),
        Some(_) => Err("a cluster can hold only alerts or events; change `kind`"),
    }
}

fn mapping(keys: &Keys, holds: Collection) -> Result<AlertMapping, String> {
    let mut settings = ReadSettings::default();
    settings.format.clone_from(&keys.format);
    settings.fields.clone_from(&keys.fields);
    settings.kind = Some(RecordKind::from(holds).as_str().into());
    if holds == Collection::Events {
        settings.format = settings.format.or(keys.fields.is_empty().then(|| "ecs".into()));
        let options = ReadOptions::new(settings).map_err(|error| error.to_string())?;
        return Ok(options.mapping_of(holds).ok_or("`format` names no format of events")?);
    }
    let advice = "a cluster needs `fields`, or a `format` of wazuh, wazuh5, elastic, suricata, ocsf or native, or `kind = \"events\"`";
    if keys.format.iter().any(|name| !FORMATS.contains(&name.trim().to_lowercase().as_str())) {
        return Err(advice.into());
    }
    let options = ReadOptions::new(settings).map_err(|error| error.to_string())?;
    Ok(options.alert_mapping().ok_or(advice)?)
}

fn age(key: &str, text: Option<&str>) -> Result<Option<Duration>, String> {
    let parse = |text| soc_core::parse_age(text).filter(|age| !age.is_zero());
    let advice = || format!("`{key}` takes an age such as 15m, 24h or 30d");
    text.map(|text| parse(text).ok_or_else(advice)).transpose()
}

fn patterns(names: &[String]) -> Result<Vec<Pattern>, &'static str> {
    let patterns = names.iter().map(|name| Pattern::new(name).ok()).collect::<Option<Vec<_>>>();
    let advice = "`search_fields` takes one or more field names, in which * stands for any text";
    patterns.filter(|patterns| !patterns.is_empty()).ok_or(advice)
}

fn login(keys: &Keys) -> Result<Option<(Option<String>, Secret)>, &'static str> {
    let variable = |key, name: &Option<String>| name.clone().map(|it| Secret::Variable(key, it));
    let file = |key, path: &Option<PathBuf>| path.clone().map(|it| Secret::File(key, it));
    let passwords =
        [variable("password_env", &keys.password_env), file("password_file", &keys.password_file)];
    let api_keys =
        [variable("api_key_env", &keys.api_key_env), file("api_key_file", &keys.api_key_file)];
    match (&keys.username, passwords, api_keys) {
        (None, [None, None], [None, None]) => Ok(None),
        (Some(name), ..) if name.is_empty() || name.contains(':') => {
            Err("`username` may not be empty or hold a colon")
        }
        (Some(_), [Some(secret), None] | [None, Some(secret)], [None, None])
        | (None, [None, None], [Some(secret), None] | [None, Some(secret)]) => {
            Ok(Some((keys.username.clone(), secret)))
        }
        _ => Err("give `username` with one of `password_env` and `password_file`, or else one of \
                  `api_key_env` and `api_key_file`"),
    }
}

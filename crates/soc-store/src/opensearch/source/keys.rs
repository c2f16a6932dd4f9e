//! From the keys of a `[[source]]` to a cluster's settings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use glob::Pattern;
use serde::Deserialize;
use soc_core::record::{Collection, RecordKind};
use soc_formats::{AlertMapping, ReadOptions, ReadSettings};
use soc_net::Secret;
use url::Url;

use super::ClusterSource;
use crate::opensearch::product::Product;

/// The formats whose fields stand in a document as they are, where a cluster can index them.
const FORMATS: [&str; 7] = ["wazuh", "wazuh5", "elastic", "suricata", "ocsf", "native", "custom"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {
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

//! From the keys of a `[[source]]` to a checked source. No message quotes a value of ours, as it
//! may be a secret in the wrong place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use soc_formats::ReadOptions;
use soc_store::FileSource;
use url::Url;

use super::{Account, Limits, ServiceSource, login};
use crate::copy::{RECORDS, expires};
use crate::services::{ALL, About, Content, Service};

const COMMON: [&str; 8] =
    ["service", "url", "name", "every", "stale_after", "retention", "ca_file", "write_back"];
/// The keys of a file source that say how to read it. The first three choose what is read.
const READING: [&str; 9] = [
    "format",
    "kind",
    "fields",
    "timezone",
    "date_order",
    "classification",
    "category",
    "guess",
    "events",
];
/// The user's own formats, which the binary adds to each source.
const DEFINITIONS: &str = "definitions";

pub(super) struct Table(Map<String, Value>);

impl<'de> Deserialize<'de> for ServiceSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Table(Map::deserialize(deserializer)?).source().map_err(D::Error::custom)
    }
}

impl Table {
    pub(super) fn text(&self, key: &str) -> Result<Option<&str>, String> {
        match self.0.get(key).map(|value| value.as_str().map(str::trim)) {
            Some(None) => Err(format!("`{key}` takes a text in quotes")),
            Some(Some("")) => Err(format!("`{key}` is empty")),
            text => Ok(text.flatten()),
        }
    }

    fn age(&self, key: &str) -> Result<Option<Duration>, String> {
        let parse = |text| soc_core::parse_age(text).filter(|age| !age.is_zero());
        let advice = || format!("`{key}` takes an age such as 90s, 15m, 24h or 30d");
        self.text(key)?.map(|text| parse(text).ok_or_else(advice)).transpose()
    }

    fn source(&self) -> Result<ServiceSource, String> {
        let wanted = self.text("service")?.unwrap_or_default();
        let service = ALL.iter().find(|it| it.about().name.eq_ignore_ascii_case(wanted));
        let service = *service.ok_or_else(|| {
            let names: Vec<_> = ALL.iter().map(|it| it.about().name).collect();
            format!("`service` takes one of {}", names.join(", "))
        })?;
        let about = service.about();
        self.refuse_other_keys(about)?;
        let account = Account::from_keys(about, self)?;
        let url = self.url(about, account.is_some())?;
        let keys = self.own_keys(about)?;
        let host = url.host_str().filter(|_| is_download(about));
        let every = self.age("every")?.unwrap_or(about.every);
        let mut source = ServiceSource {
            service,
            name: self.text("name")?.or(host).unwrap_or(about.name).into(),
            folder: self.folder(about, &url, &keys)?,
            url,
            account,
            ca_file: self.text("ca_file")?.map(Into::into),
            keys,
            every,
            stale_after: self.age("stale_after")?.unwrap_or(every * 2 + Duration::from_mins(1)),
            history: self.age("history")?.or(about.history),
            retention: self.age("retention")?,
            write_back: self.write_back(service)?,
            options: self.options()?,
            files: Vec::new(),
            limits: Limits::default(),
            clock: Arc::new(|| SystemTime::now().into()),
        };
        if source.stale_after < every {
            return Err("`stale_after` is shorter than `every`, so it would always be late".into());
        }
        source.files = self.files(&source)?;
        service.check(&source).map(|()| source)
    }

    fn refuse_other_keys(&self, about: &About) -> Result<(), String> {
        let logins = about.logins.iter().filter_map(|login| login::keys_of(*login));
        let served = about.streams.iter().filter(|stream| stream.content != Content::Private);
        // One `format` or `kind` cannot fit both alerts and incidents.
        let reading = READING.into_iter().skip(if served.count() > 1 { 3 } else { 0 });
        let known: Vec<&str> = (COMMON.into_iter())
            .chain((!is_download(about)).then_some("history"))
            .chain(about.needs.iter().chain(about.takes).copied())
            .chain(logins.flat_map(|(user, secret)| user.into_iter().chain(secret)))
            .chain(reading)
            .collect();
        let is_unknown = |key: &&String| *key != DEFINITIONS && !known.contains(&key.as_str());
        if let Some(key) = self.0.keys().find(is_unknown) {
            let advice = if known.contains(&format!("{key}_env").as_str()) {
                format!("keep the secret out of this file, with `{key}_env` or `{key}_file`")
            } else {
                format!("it takes `{}`", known.join("`, `"))
            };
            return Err(format!("{} takes no `{}`; {advice}", about.name, key.escape_debug()));
        }
        Ok(())
    }

    fn write_back(&self, service: &dyn Service) -> Result<bool, String> {
        match self.0.get("write_back").map(Value::as_bool) {
            None | Some(Some(false)) => Ok(false),
            Some(None) => Err("`write_back` takes true or false".into()),
            Some(Some(true)) if service.comments().is_some() => Ok(true),
            Some(Some(true)) => {
                let able = ALL.iter().filter(|it| it.comments().is_some());
                let able = Vec::from_iter(able.map(|it| it.about().name)).join(", ");
                let own = service.about().name;
                Err(format!("`write_back` is for {able}; nothing can be written to {own}"))
            }
        }
    }

    fn url(&self, about: &About, sends_secret: bool) -> Result<Url, String> {
        let text = self.text("url")?.or(about.url).ok_or(format!("{} needs `url`", about.name))?;
        let url = login::url("url", text, sends_secret)?;
        if url.query().is_some() && !is_download(about) {
            return Err(format!("for {}, `url` may have no `?` and parameters", about.name));
        }
        let tokens = self.text("token_url")?.map(|text| login::url("token_url", text, true));
        let uses_tls = tokens.transpose()?.iter().chain([&url]).any(|it| it.scheme() == "https");
        if !uses_tls && self.0.contains_key("ca_file") {
            return Err("`ca_file` is for https, and `url` starts with http://".into());
        }
        Ok(url)
    }

    fn own_keys(&self, about: &About) -> Result<BTreeMap<&'static str, String>, String> {
        let mut keys = BTreeMap::new();
        for key in about.needs.iter().chain(about.takes).chain(&["username", "client_id"]) {
            match self.text(key)? {
                Some(text) => drop(keys.insert(*key, text.to_owned())),
                None if about.needs.contains(key) => {
                    return Err(format!("{} needs `{key}`", about.name));
                }
                None => {}
            }
        }
        Ok(keys)
    }

    /// It is named after all that decides which records the service gives. Where only a key tells
    /// two accounts apart, that is the key's place. This is a part of the stored format.
    fn folder(
        &self,
        about: &About,
        url: &Url,
        keys: &BTreeMap<&str, String>,
    ) -> Result<PathBuf, String> {
        let mut digest = Sha256::new_with_prefix(url.as_str().trim_end_matches('/'));
        for (key, value) in keys {
            digest.update(format!("\0{key}\0{value}"));
        }
        if let Some(place) = self.text("api_key_env")?.or(self.text("api_key_file")?) {
            digest.update(format!("\0api_key\0{place}"));
        }
        let digest = hex::encode(digest.finalize());
        Ok(Path::new("services").join(format!("{}-{digest:.16}", about.name)))
    }

    fn reading_keys(&self) -> Map<String, Value> {
        let keys = READING.into_iter().chain([DEFINITIONS]);
        keys.filter_map(|key| Some((key.to_owned(), self.0.get(key)?.clone()))).collect()
    }

    fn options(&self) -> Result<ReadOptions, String> {
        // A file source's messages name the key.
        let mut keys = self.reading_keys();
        keys.insert("path".into(), RECORDS.into());
        serde_json::from_value::<FileSource>(keys.into()).map_err(|error| error.to_string())?;
        let settings = serde_json::from_value(self.reading_keys().into());
        ReadOptions::new(settings.map_err(|error| error.to_string())?).map_err(|it| it.to_string())
    }

    fn files(&self, source: &ServiceSource) -> Result<Vec<FileSource>, String> {
        let (mut files, mut is_bounded) = (Vec::new(), false);
        let streams = source.service.about().streams.iter();
        for stream in streams.filter(|stream| stream.content != Content::Private) {
            let mut keys = self.reading_keys();
            let path = source.folder.join(RECORDS).join(stream.name);
            keys.insert("path".into(), path.to_string_lossy().into());
            keys.insert("name".into(), source.name.as_str().into());
            if let Content::Records(kind) = stream.content
                && !keys.contains_key("format")
            {
                keys.entry("kind").or_insert(kind.as_str().into());
            }
            if let Some(retention) = self.0.get("retention")
                && source.kind_of(*stream).is_none_or(expires)
            {
                keys.insert("retention".into(), retention.clone());
                is_bounded = true;
            }
            files.push(serde_json::from_value(keys.into()).map_err(|error| error.to_string())?);
        }
        if source.retention.is_some() && !is_bounded {
            return Err("`retention` is for alerts and events, and this source has none".into());
        }
        Ok(files)
    }
}

fn is_download(about: &About) -> bool {
    about.streams.iter().any(|stream| stream.content == Content::Download)
}

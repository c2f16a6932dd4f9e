//! Sources that are files: their settings, which files they stand for, and what is said of them.

mod names;
mod polled;
mod report;
mod retention;
mod scan;
mod stamp;
mod status;

use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use soc_core::record::Time;
use soc_formats::{ReadOptions, ReadSettings};

pub use self::polled::PolledService;
pub(crate) use self::polled::Polls;
pub use self::report::FileReport;
pub(crate) use self::retention::{Retention, is_expired};
pub(crate) use self::scan::{FoundFile, Location, scan};
pub(crate) use self::stamp::{FileId, Stamp};
pub(crate) use self::status::{FileState, statuses, unreadable};

/// One `[[source]]` with a `path`: a file with its rotated siblings, a folder or a glob.
///
/// It deserializes from `path`, `name`, `stale_after`, `retention` and the keys of [`ReadSettings`].
/// Any other key, or a value that cannot be used, is an error that names the key.
#[derive(Clone, Debug)]
pub struct FileSource {
    path: PathBuf,
    name: Option<String>,
    stale_after: Option<Duration>,
    retention: Option<Retention>,
    options: ReadOptions,
    service: Option<PolledService>,
}

impl FileSource {
    /// A source with no settings but its path, as `--data` gives one.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            name: None,
            stale_after: None,
            retention: None,
            options: ReadOptions::default(),
            service: None,
        }
    }

    /// Reads its files with these options.
    #[must_use]
    pub fn with_options(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }

    /// Measures the age of its records, for its `retention`, by this clock and not the system's.
    #[must_use]
    pub fn with_clock(
        self,
        clock: impl Fn() -> Time + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        let retention = self.retention.map(|it| Retention { clock: Arc::new(clock), ..it });
        Self { retention, ..self }
    }

    /// Serves its files as the copy of this service, under that one's name.
    #[must_use]
    pub fn copy_of(self, service: PolledService) -> Self {
        Self { name: Some(service.name.clone()), service: Some(service), ..self }
    }

    /// Makes a relative path start at `folder`.
    #[must_use]
    pub fn relative_to(self, folder: &Path) -> Self {
        Self { path: folder.join(&self.path), ..self }
    }

    /// The file, folder or glob.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name that the configuration gives it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(crate) fn options(&self) -> &ReadOptions {
        &self.options
    }

    pub(crate) fn retention(&self) -> Option<&Retention> {
        self.retention.as_ref()
    }

    /// The same source with an absolute path, as the working folder may change.
    pub(crate) fn absolute(self) -> Self {
        let path = std::path::absolute(&self.path).unwrap_or(self.path);
        Self { path: path.components().collect(), ..self }
    }
}

impl<'de> Deserialize<'de> for FileSource {
    // serde cannot both flatten a struct and refuse unknown keys.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_keys(Map::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl FileSource {
    fn from_keys(mut keys: Map<String, Value>) -> Result<Self, String> {
        fn typed<T: DeserializeOwned>(key: &str, value: Value) -> Result<T, String> {
            serde_json::from_value(value).map_err(|error| match error.to_string() {
                text if text.starts_with("unknown field") => {
                    format!("{text}, `path`, `name`, `stale_after`, `retention`")
                }
                text => format!("`{key}`: {text}"),
            })
        }
        let mut text = |key| match keys.remove(key).map(|value| typed::<String>(key, value)) {
            Some(Ok(text)) if text.trim().is_empty() => Err(format!("`{key}` is empty")),
            text => text.transpose(),
        };
        let (path, name, stale_after) = (text("path")?, text("name")?, text("stale_after")?);
        let retention = text("retention")?.map(|text| {
            let age = soc_core::parse_age(text.trim()).filter(|age| !age.is_zero());
            age.map(Retention::new).ok_or("`retention` takes an age such as 12h, 30d or 52w")
        });
        for (key, value) in &keys {
            typed::<ReadSettings>(key, json!({ key: value }))?;
        }
        let age = |text: String| {
            soc_core::parse_age(&text)
                .ok_or("`stale_after` takes an age such as 90s, 15m, 1h or 7d")
        };
        let source = Self {
            retention: retention.transpose()?,
            path: path.ok_or("a source needs `path`: a file, a folder or a glob")?.into(),
            name: name.map(|name| name.trim().to_owned()),
            stale_after: stale_after.map(age).transpose()?,
            options: ReadOptions::new(typed("source", keys.into())?).map_err(|e| e.to_string())?,
            service: None,
        };
        match source.options.kind().filter(|_| source.retention.is_some()) {
            Some(kind) if !Retention::applies_to(kind) => {
                Err(format!("`retention` is for alerts and events, not for {kind}; remove it"))
            }
            _ => Ok(source),
        }
    }
}

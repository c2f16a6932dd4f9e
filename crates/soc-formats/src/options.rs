//! How one source is to be read.

mod choose;
mod recogniser;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use jiff::tz::{TimeZone, TimeZoneDatabase};
use serde::{Deserialize, Serialize};
use soc_core::record::{RecordKind, Time};

use crate::document::{Document, Name};
use crate::formats;
use crate::kind::Kind;
use crate::mapping::{Defaults, Mapping, Mappings, View, classification};
use crate::time::{DateOrder, TimeContext, parse_offset};
use choose::{custom, mappings};

static BUILT_IN: LazyLock<Arc<Mappings>> = LazyLock::new(|| {
    let formats = formats::built_in().iter().filter(|format| !choose::guesses_events(format));
    Arc::new(Mappings::new(formats.map(Mapping::new).collect(), false, false))
});

/// The names that alerts of any vendor tend to have.
pub(crate) fn vocabulary() -> Option<&'static Mapping> {
    BUILT_IN.guessers().map(|(_, mapping)| mapping).find(|it| it.format.kind == Kind::Alerts)
}

/// The reading keys of a `[[source]]`, as the user wrote them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReadSettings {
    /// The name of the format, in place of recognising it.
    pub format: Option<String>,
    /// The zone of times that name none: `Europe/Berlin` or `+02:00`. The default is UTC.
    pub timezone: Option<String>,
    /// `day_first` or `month_first`, for dates such as 03/04/2025.
    pub date_order: Option<String>,
    /// The verdict on entries of a plain list. The default is `suspicious`.
    pub classification: Option<String>,
    /// The category of entries of a plain list.
    pub category: Option<String>,
    /// `alerts`, `incidents`, `intel`, `assets` or `events`: what its files hold. As `events`,
    /// whatever has a time is read.
    pub kind: Option<String>,
    /// For each native field, the column or dotted path that holds it.
    pub fields: BTreeMap<String, String>,
    /// Whether a file of no known format is read by its column names. The default is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guess: Option<bool>,
    /// Whether the entries that a format of alerts ignores are kept, as events.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub events: bool,
    /// The texts of further format files, which are tried before the built-in ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub definitions: Vec<String>,
}

/// A reading key has a value that cannot be used. The message names the key and what it takes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSettings(pub(crate) String);

/// Checked [`ReadSettings`], and what the caller knows of the file. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    settings: Arc<ReadSettings>,
    pub(crate) mappings: Arc<Mappings>,
    pub(crate) time_context: TimeContext,
    date_order: Option<DateOrder>,
    pub(crate) defaults: Defaults,
    pub(crate) growing: bool,
    pub(crate) file_name: Arc<str>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            settings: Arc::default(),
            mappings: Arc::clone(&BUILT_IN),
            time_context: TimeContext::default(),
            date_order: None,
            defaults: Defaults::default(),
            growing: false,
            file_name: "".into(),
        }
    }
}

impl ReadOptions {
    /// Checks the settings.
    ///
    /// # Errors
    /// If a value is not one that its key takes, or two keys contradict each other.
    pub fn new(settings: ReadSettings) -> Result<Self, InvalidSettings> {
        let zones = "a name such as Europe/Berlin, or an offset such as +02:00";
        let zone = parse("timezone", &settings.timezone, zones, zone)?;
        let orders = "day_first or month_first";
        let date_order = parse("date_order", &settings.date_order, orders, date_order)?;
        let verdicts = "malicious, suspicious, clean, internal or unknown";
        let defaults = Defaults {
            classification: parse(
                "classification",
                &settings.classification,
                verdicts,
                classification,
            )?,
            category: settings.category.as_deref().map(Into::into),
        };
        let mappings = mappings(&settings)?;
        let takes_defaults = |mapping: &Mapping| {
            mapping.format.kind == Kind::Intel && mapping.format.verdict.is_none()
        };
        let has_defaults = defaults.classification.is_some() || defaults.category.is_some();
        if has_defaults && !mappings.all.iter().any(takes_defaults) {
            let message = "`classification` and `category` are for plain lists; remove them";
            return Err(InvalidSettings(message.into()));
        }
        let time_context = TimeContext { zone: zone.unwrap_or(TimeZone::UTC), modified: None };
        Ok(Self {
            settings: settings.into(),
            mappings,
            time_context,
            date_order,
            defaults,
            growing: false,
            file_name: "".into(),
        })
    }

    /// The settings that it was made from. Records read under other settings are out of date.
    pub fn settings(&self) -> &ReadSettings {
        &self.settings
    }

    /// The one kind of record that the settings allow, if they allow only one.
    pub fn kind(&self) -> Option<RecordKind> {
        let mut kinds = self.mappings.all.iter().map(|mapping| mapping.format.kind);
        let only = kinds.next().filter(|first| kinds.all(|kind| kind == *first));
        only.filter(|_| self.mappings.ignored.is_none()).map(Kind::record_kind)
    }

    /// Gives the time at which the file last changed. It dates syslog lines, which have no year.
    #[must_use]
    pub fn modified(mut self, time: Time) -> Self {
        self.time_context.modified = Some(time);
        self
    }

    /// Gives the file's name. It never decides the format, but `allowlist.txt` is not taken for a
    /// list of threats.
    #[must_use]
    pub fn named(self, file_name: &str) -> Self {
        Self { file_name: file_name.into(), ..self }
    }

    /// Reads each entry with at least so many names as an alert that has only its original fields.
    pub(crate) fn for_any_entry(least: usize) -> Self {
        let mut mappings = Mappings::new(Vec::from_iter(custom(Kind::Alerts).ok()), true, false);
        mappings.takes_any = Some(least);
        Self { mappings: mappings.into(), ..Self::default() }
    }

    /// Says whether the file may still be written to. If so, a half-written last entry waits.
    #[must_use]
    pub fn growing(self, growing: bool) -> Self {
        Self { growing, ..self }
    }

    pub(crate) fn view<'v>(
        &'v self,
        mapping: &'v Mapping,
        document: &'v Document,
        shown_order: Option<DateOrder>,
    ) -> View<'v> {
        let (time_context, set_order) = (&self.time_context, self.date_order);
        View { mapping, document, time_context, set_order, shown_order, notes: RefCell::default() }
    }
}

fn parse<T>(
    key: &str,
    value: &Option<String>,
    takes: &str,
    read: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, InvalidSettings> {
    let Some(value) = value else { return Ok(None) };
    let invalid = || InvalidSettings(format!("`{key}` cannot be {value:?}; it takes {takes}"));
    read(value.trim()).map(Some).ok_or_else(invalid)
}

/// The bundled rules, so that one file reads the same on every machine.
pub(crate) fn zone(name: &str) -> Option<TimeZone> {
    let named = TimeZoneDatabase::bundled().get(name).ok();
    named.or_else(|| parse_offset(&name.to_lowercase()).map(TimeZone::fixed))
}

pub(crate) fn date_order(word: &str) -> Option<DateOrder> {
    match Name::new(word).as_str() {
        "dayfirst" | "dmy" => Some(DateOrder::DayFirst),
        "monthfirst" | "mdy" => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

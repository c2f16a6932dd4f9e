//! What a format's file says. docs/formats.md describes the usual keys, and sends users here for
//! the others.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use soc_core::record::{Classification, EntityRole, Status};

use super::entity::{EntityRule, roles};
use super::keys::{field_named, fields_of};
use super::sample::Sample;
use crate::kind::Kind;
use crate::mapping::{Condition, Embedded, Field, FieldPath, Line, Scale, Translation, Words};
use crate::time::DateOrder;

/// One format, or one shape of it. [`FieldPath`] and [`Condition`] describe the syntax.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Format {
    /// The name of a built-in format's file, by which `like` and `inner` refer to it.
    #[serde(skip)]
    pub(crate) file: &'static str,
    /// What `format = ` and reports call it. Ids are built on it.
    pub(crate) name: String,
    pub(crate) label: String,
    pub(crate) kind: Kind,
    /// Lower ones are tried first.
    #[serde(default = "default_order")]
    pub(crate) order: u8,
    pub(super) like: Option<String>,
    /// What the ids of its incidents start with, if not its name.
    pub(crate) id_prefix: Option<String>,
    /// It is recognised if all conditions of one of these hold.
    #[serde(default)]
    pub(crate) recognise: Vec<String>,
    /// Likewise, but only where three in five of an entry's names are among its paths.
    #[serde(default)]
    pub(crate) recognise_if_plain: Vec<String>,
    /// `cef` or `leef`, for one vendor's use of these.
    pub(crate) container: Option<String>,
    pub(crate) line: Option<Line>,
    /// The paths of the arrays in which replies and exports hold its records, up to two levels deep.
    /// The path `parent.list` gives the array's name.
    #[serde(default)]
    pub(crate) lists: Vec<String>,
    /// Entries that fail these conditions are by design no record.
    #[serde(default)]
    pub(crate) only: String,
    /// For events: it also reads what a format of alerts would ignore, in a file without alerts.
    #[serde(default)]
    pub(crate) without_alerts: bool,
    #[serde(default)]
    pub(crate) unpack: Vec<Embedded>,
    /// For each item under `derived.`, its templates, best first.
    #[serde(default)]
    pub(crate) derive: BTreeMap<String, Vec<String>>,
    /// For events, the first that is there is read, and this format fills the names that it leaves empty.
    #[serde(default)]
    pub(crate) inner: Vec<Inner>,
    /// For each field its paths, best first.
    #[serde(default, deserialize_with = "fields")]
    pub(crate) fields: BTreeMap<Field, Vec<String>>,
    /// For a path of a host or user, those of its further identifiers. `like` does not inherit them.
    #[serde(default)]
    pub(crate) aliases: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub(crate) entity: Vec<EntityRule>,
    /// For entities whose rule gives no role: each role with what must hold of the object.
    #[serde(default, deserialize_with = "roles")]
    pub(crate) roles: Vec<(EntityRole, String)>,
    /// The first of these that holds changes what the common names are taken from. Cases that begin
    /// with `path=a,b` on the same path are looked up by its value, so hundreds cost little.
    #[serde(default)]
    pub(crate) case: Vec<Case>,
    /// For a common name, the words that stand in for the format's own.
    #[serde(default, deserialize_with = "fields")]
    pub(crate) words: BTreeMap<Field, Translation>,
    /// Its marks for "no value", such as `-`. An event has no field where one stands.
    #[serde(default)]
    pub(crate) unset: Vec<String>,
    /// What stands between several hosts or users. A cluster's query cannot split values, so its
    /// formats must not use this.
    pub(crate) split_names_at: Option<char>,
    /// Likewise, but only in the cells of a table.
    pub(crate) split_cells_at: Option<char>,
    #[serde(default)]
    pub(crate) severity: Scale,
    #[serde(default)]
    pub(crate) status: Words<Status>,
    #[serde(default)]
    pub(crate) classification: Words<Classification>,
    #[serde(default, deserialize_with = "date_order")]
    pub(crate) date_order: Option<DateOrder>,
    /// Whether times without a zone are UTC, whatever the source's `timezone`.
    #[serde(default)]
    pub(crate) utc: bool,
    /// The verdict on entries that give none. Without one, the source's settings decide.
    pub(crate) verdict: Option<Classification>,
    /// The category of all its entries.
    pub(crate) category: Option<String>,
    /// `stix_pattern` or `misp_attribute`, where indicators are written so.
    pub(crate) values: Option<Extractor>,
    #[serde(default)]
    pub(super) sample: Vec<Sample>,
}

/// One sort of entry, in which names mean something of their own.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    pub(crate) when: String,
    /// Paths in place of the format's own. With none, the field stays empty.
    #[serde(default, deserialize_with = "fields")]
    pub(crate) fields: BTreeMap<Field, Vec<String>>,
    /// Fixed words.
    #[serde(default, deserialize_with = "fields")]
    pub(crate) set: BTreeMap<Field, String>,
    /// Words in place of the format's own.
    #[serde(default, deserialize_with = "fields")]
    pub(crate) words: BTreeMap<Field, Translation>,
}

/// A record of another format that stands inside this one's.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Inner {
    pub(crate) path: String,
    /// The file of a built-in format.
    pub(crate) format: String,
    /// What must hold for it to be there.
    #[serde(default)]
    pub(crate) when: String,
    /// For events: further paths, under which more of its values stand.
    #[serde(default)]
    pub(crate) more_paths: Vec<String>,
    /// For events: names of its format, each with the paths that hold that value here, best first.
    #[serde(default)]
    pub(crate) names: BTreeMap<String, Vec<String>>,
    /// For events: the paths of a name and of the value that follows it, where these are listed.
    pub(crate) listed: Option<(String, String)>,
    /// For events: its values are still escaped, as in `C:\\Windows` and `&amp;`.
    #[serde(default)]
    pub(crate) escaped: bool,
}

/// A syntax in which an intel entry writes its indicators.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Extractor {
    StixPattern,
    MispAttribute,
}

fn default_order() -> u8 {
    50
}

fn fields<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    table: D,
) -> Result<BTreeMap<Field, T>, D::Error> {
    let typed = |(key, paths): (String, _)| match field_named(&key) {
        Some(field) => Ok((field, paths)),
        None => Err(D::Error::custom(format!("`fields` has no key {key:?}"))),
    };
    BTreeMap::deserialize(table)?.into_iter().map(typed).collect()
}

fn date_order<'de, D: Deserializer<'de>>(word: D) -> Result<Option<DateOrder>, D::Error> {
    let order = crate::options::date_order(&String::deserialize(word)?);
    order.map(Some).ok_or_else(|| D::Error::custom("`date_order` is day_first or month_first"))
}

impl Format {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            format!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })
    }

    pub(super) fn is_like(&self, base: &Self) -> bool {
        self.like.as_deref() == Some(base.file)
    }

    /// Takes from `base` how records are read, but not how they are recognised.
    pub(super) fn inherit(&mut self, base: &Self) {
        for (field, paths) in &base.fields {
            self.fields.entry(*field).or_insert_with(|| paths.clone());
        }
        for (name, templates) in &base.derive {
            self.derive.entry(name.clone()).or_insert_with(|| templates.clone());
        }
        for (field, words) in &base.words {
            self.words.entry(*field).or_insert_with(|| words.clone());
        }
        self.unpack.extend(base.unpack.iter().cloned());
        self.inner.extend(base.inner.iter().cloned());
        self.case.extend(base.case.iter().cloned());
        self.entity.extend(base.entity.iter().cloned());
        self.roles.extend(base.roles.iter().cloned());
        self.unset.extend(base.unset.iter().cloned());
        if self.severity == Scale::default() {
            self.severity = base.severity.clone();
        }
        if self.status.is_empty() {
            self.status = base.status.clone();
        }
        if self.classification.is_empty() {
            self.classification = base.classification.clone();
        }
        self.values = self.values.or(base.values);
        self.date_order = self.date_order.or(base.date_order);
        self.utc |= base.utc;
    }

    /// Finds what would otherwise do nothing in silence.
    pub(super) fn check(&self) -> Result<(), String> {
        let is_name = |name: &String| {
            (1..=32).contains(&name.len())
                && name.starts_with(|c: char| c.is_ascii_lowercase())
                && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        if !is_name(&self.name) || !self.id_prefix.iter().all(is_name) {
            return Err("`name` and `id_prefix` take up to 32 of a-z, 0-9 and -".into());
        }
        let files = self.like.iter().chain(self.inner.iter().map(|inner| &inner.format));
        let mut files = files.chain(self.entity.iter().flat_map(|rule| &rule.like));
        if let Some(file) = files.find(|file| super::of_file(file).is_none()) {
            return Err(format!("no built-in format has the file {file}.toml"));
        }
        let is_plain = |it: &Inner| {
            it.more_paths.is_empty() && it.names.is_empty() && it.listed.is_none() && !it.escaped
        };
        if self.kind != Kind::Events && (self.without_alerts || !self.inner.iter().all(is_plain)) {
            let keys = "`without_alerts`, `more_paths`, `names`, `listed` and `escaped`";
            return Err(format!("{keys} are only for events"));
        }
        if self.kind != Kind::Alerts && !(self.entity.is_empty() && self.roles.is_empty()) {
            return Err("`entity` and `roles` are only for alerts".into());
        }
        self.check_aliases()?;
        self.entity.iter().try_for_each(EntityRule::check)?;
        let taken = || fields_of(self.kind);
        let of_cases = self.case.iter().flat_map(|case| case.fields.keys().chain(case.set.keys()));
        let worded = self.case.iter().flat_map(|case| case.words.keys()).chain(self.words.keys());
        if !self
            .fields
            .keys()
            .chain(of_cases)
            .chain(worded)
            .all(|field| taken().any(|(_, own)| own == *field))
        {
            let keys = taken().map(|(key, _)| key).collect::<Vec<_>>().join(", ");
            return Err(format!("`fields` for {} takes only {keys}", self.kind));
        }
        if self.kind == Kind::Intel && !self.fields.contains_key(&Field::Value) {
            return Err("`fields` for intel needs `value`, the indicator".into());
        }
        if self.container.as_deref().is_some_and(|name| !["cef", "leef"].contains(&name)) {
            return Err("`container` is cef or leef".into());
        }
        for rule in self.recognise.iter().chain(&self.recognise_if_plain) {
            if !Condition::parse_all(rule).iter().any(|one| one.asks_for_something()) {
                return Err(format!("the rule {rule:?} would claim any entry; name a field in it"));
            }
        }
        let mut paths = self.fields.values().flatten();
        if let Some(path) = paths.find(|path| FieldPath::parse(path).name.as_str().is_empty()) {
            return Err(format!("{path:?} names no column or path"));
        }
        self.line.iter().try_for_each(Line::check)?;
        self.unpack.iter().try_for_each(Embedded::check)
    }
}

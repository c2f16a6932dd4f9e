//! What a format is: a table that says where in a document each field of a record stands.

mod build;
mod embedded;
mod names;
mod path;
mod recognise;
mod scale;
mod view;

use std::collections::BTreeMap;

use soc_core::record::{Classification, Severity, Status};

pub(crate) use build::{Defaults, Records, alert, build};
pub(crate) use embedded::Embedded;
pub(crate) use names::Joined;
pub use path::{Condition, FieldPath, Test};
pub(crate) use recognise::{Mappings, Recognised};
pub(crate) use scale::{Scale, classification};
pub(crate) use view::{Notes, PLACEHOLDERS, View, excerpt};

use crate::document::{Document, Name};
use crate::kind::Kind;
use crate::time::DateOrder;

/// A field of a record, as a mapping fills it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Field {
    /// The id that the source gave it.
    Id,
    /// An id that tells it from records with the same number in other installations.
    Guid,
    /// When it happened, was opened or was first seen.
    Time,
    /// When this version was written: the latest of these times.
    Updated,
    /// The rule, signature or name.
    Title,
    /// What happened.
    Description,
    /// Its severity, or an asset's criticality.
    Severity,
    /// Where triage stands.
    Status,
    /// When it was closed. A record that has this is closed.
    Closed,
    /// The machine that it is about.
    Host,
    /// The account that it is about.
    User,
    /// The process or command line.
    Process,
    /// The source address.
    SrcIp,
    /// The destination address.
    DestIp,
    /// Its indicators.
    Iocs,
    /// Text that holds ATT&CK technique ids.
    Techniques,
    /// The incident that an alert belongs to.
    Incident,
    /// Base64 packet dumps, which are not searched.
    Dumps,
    /// What an export or a shipper adds, and so does not tell two alerts apart.
    Transport,
    /// Who answers for an incident or asset.
    Owner,
    /// The ids of an incident's alerts.
    RelatedAlerts,
    /// An asset's addresses.
    Ips,
    /// The indicators that an intel entry lists.
    Value,
    /// What sort of thing they are said to be.
    Type,
    /// The verdict on them.
    Classification,
    /// The kind of threat.
    Category,
    /// The malware family or campaign.
    Malware,
    /// How sure the source is.
    Confidence,
    /// When they were last seen.
    LastSeen,
    /// When the entry expires.
    ValidUntil,
    /// Whether it is withdrawn.
    Revoked,
    /// Where to read more.
    References,
}

/// Works out an intel entry's indicators, where a path cannot say. None makes the entry ignored.
pub(crate) type Extractor = fn(&View<'_>) -> Result<Vec<String>, String>;

/// One format, or one shape of it. [`FieldPath`] and [`Condition`] describe the syntax.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    /// What `format = ` and reports call it.
    pub(crate) name: &'static str,
    pub(crate) label: &'static str,
    pub(crate) kind: Kind,
    /// What the ids of its incidents start with, if not its name.
    pub(crate) prefix: Option<&'static str>,
    /// It is recognised if all conditions of one of these hold.
    pub(crate) recognised_by: &'static [&'static str],
    /// Entries that fail these conditions are by design no record.
    pub(crate) only: &'static str,
    /// Values that hold further values.
    pub(crate) embedded: &'static [(&'static str, Embedded)],
    /// For each field its paths, best first.
    pub(crate) fields: &'static [(Field, &'static [&'static str])],
    pub(crate) joined: Option<Joined>,
    pub(crate) severity: Scale,
    /// Words and codes besides the common ones.
    pub(crate) status: &'static [(&'static str, Status)],
    pub(crate) date_order: Option<DateOrder>,
    /// The verdict on entries that give none. Without one, the source's settings decide.
    pub(crate) verdict: Option<Classification>,
    /// The category of all its entries.
    pub(crate) category: Option<&'static str>,
    pub(crate) extractor: Option<Extractor>,
}

impl Format {
    pub(crate) const fn new(name: &'static str, label: &'static str, kind: Kind) -> Self {
        Self {
            name,
            label,
            kind,
            prefix: None,
            recognised_by: &[],
            only: "",
            embedded: &[],
            fields: &[],
            joined: None,
            severity: Scale::WORDS,
            status: &[],
            date_order: None,
            verdict: None,
            category: None,
            extractor: None,
        }
    }
}

/// A format, ready for use.
#[derive(Clone, Debug)]
pub(crate) struct Mapping {
    pub(crate) format: Format,
    recognised_by: Vec<Vec<Condition>>,
    pub(crate) only: Vec<Condition>,
    embedded: Vec<(Name, Embedded)>,
    fields: BTreeMap<Field, Vec<FieldPath>>,
    /// The paths that the user gave.
    pub(crate) own: Vec<FieldPath>,
}

impl Mapping {
    pub(crate) fn new(format: Format) -> Self {
        let paths = |paths: &[&str]| paths.iter().map(|path| FieldPath::parse(path)).collect();
        Self {
            format,
            recognised_by: format
                .recognised_by
                .iter()
                .map(|rule| Condition::parse_all(rule))
                .collect(),
            only: Condition::parse_all(format.only),
            embedded: format.embedded.iter().map(|(path, how)| (Name::new(path), *how)).collect(),
            fields: format.fields.iter().map(|(field, own)| (*field, paths(own))).collect(),
            own: Vec::new(),
        }
    }

    /// Takes `field` from the user's path alone.
    pub(crate) fn set(&mut self, field: Field, path: &str) {
        self.own.push(FieldPath::literal(path));
        self.fields.insert(field, vec![FieldPath::literal(path)]);
    }

    pub(crate) fn paths(&self, field: Field) -> &[FieldPath] {
        self.fields.get(&field).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn is_record(&self, document: &Document) -> bool {
        self.only.iter().all(|condition| condition.holds(document, ""))
    }

    pub(crate) fn severity(&self, raw: &str) -> Option<Severity> {
        self.format.severity.read(raw)
    }

    pub(crate) fn status(&self, raw: &str) -> Option<Status> {
        scale::word(self.status_words(), raw)
    }

    pub(crate) fn status_words(&self) -> impl Iterator<Item = (&'static str, Status)> + use<> {
        self.format.status.iter().chain(scale::STATUS_WORDS).copied()
    }
}

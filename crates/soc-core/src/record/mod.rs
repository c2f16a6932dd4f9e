//! What a SOC knows: alerts, events, incidents, threat intel and assets.

mod alert;
mod asset;
mod attack;
mod common;
mod entity;
mod event;
mod field_name;
mod fields;
mod identity;
mod incident;
mod intel;
mod scales;
mod searchable;
mod tactic;
mod technique;
mod time;
mod value;

pub use alert::Alert;
pub use asset::Asset;
pub use common::CommonValues;
pub use entity::Entity;
pub use event::Event;
pub use field_name::{FieldName, without_positions};
pub use fields::{Field, Fields};
pub use identity::{Identity, Key};
pub use incident::{Comment, Incident};
pub use intel::Intel;
pub use scales::{
    Classification, Common, Confidence, EntityKind, EntityRole, RecordKind, Severity, Status,
    Tactic, VerdictKind,
};
pub use searchable::{Collection, Hit, Searchable};
pub use technique::Technique;
pub use time::{InvalidTime, Time};
pub use value::{Number, Value};

pub use crate::indicator::{Indicator, IndicatorKind, PrefixLengths};

pub(crate) use entity::{ENTITY_NAMES, names};
pub(crate) use identity::is_incident_id;

use crate::text::Untrusted;

/// A record of any kind.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Record {
    /// A detection.
    Alert(Alert),
    /// A case.
    Incident(Incident),
    /// One listed indicator.
    Intel(Intel),
    /// A machine in the inventory.
    Asset(Asset),
    /// Telemetry that is no alert.
    Event(Event),
}

impl Record {
    /// Which kind it is.
    pub fn kind(&self) -> RecordKind {
        match self {
            Self::Alert(_) => RecordKind::Alerts,
            Self::Incident(_) => RecordKind::Incidents,
            Self::Intel(_) => RecordKind::Intel,
            Self::Asset(_) => RecordKind::Assets,
            Self::Event(_) => RecordKind::Events,
        }
    }

    /// The time that counts towards its source's time span.
    pub fn time(&self) -> Option<Time> {
        match self {
            Self::Alert(alert) => alert.timestamp,
            Self::Incident(incident) => incident.created,
            Self::Intel(intel) => intel.last_seen.or(intel.first_seen),
            Self::Asset(_) => None,
            Self::Event(event) => Some(event.timestamp),
        }
    }

    /// The name of the source that it came from.
    pub fn source(&self) -> &Untrusted {
        match self {
            Self::Alert(alert) => &alert.source,
            Self::Incident(incident) => &incident.source,
            Self::Intel(intel) => &intel.source,
            Self::Asset(asset) => &asset.source,
            Self::Event(event) => &event.source,
        }
    }

    /// The same, to set it.
    pub fn source_mut(&mut self) -> &mut Untrusted {
        match self {
            Self::Alert(alert) => &mut alert.source,
            Self::Incident(incident) => &mut incident.source,
            Self::Intel(intel) => &mut intel.source,
            Self::Asset(asset) => &mut asset.source,
            Self::Event(event) => &mut event.source,
        }
    }
}

macro_rules! record_from {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Record {
            fn from(record: $kind) -> Self {
                Self::$kind(record)
            }
        }
    )*};
}
record_from!(Alert, Incident, Intel, Asset, Event);

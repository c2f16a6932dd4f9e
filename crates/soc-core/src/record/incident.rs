use serde::{Deserialize, Serialize};

use super::{Identity, Key, RecordKind, Severity, Status, Tactic, Technique, Time};
use crate::text::Untrusted;

/// One case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Incident {
    /// Its ids.
    pub identity: Identity,
    /// The name of the source that it came from.
    pub source: Untrusted,
    /// When it was opened.
    pub created: Option<Time>,
    /// When this version was written. Of two incidents with one key, the later is served.
    pub updated: Option<Time>,
    /// How bad it is.
    pub severity: Severity,
    /// Where it stands.
    pub status: Status,
    /// Its name.
    pub title: Option<Untrusted>,
    /// What is known.
    pub description: Option<Untrusted>,
    /// Who works on it.
    pub assigned_to: Option<Untrusted>,
    /// The ids or original ids of its alerts.
    pub related_alerts: Vec<Untrusted>,
    /// Its ATT&CK techniques, without repeats.
    pub techniques: Vec<Technique>,
    /// The tactics that its source [states](Tactic::stated). Its techniques may add to them.
    #[serde(default)]
    pub tactics: Vec<Tactic>,
    /// Hosts that the incident itself names, apart from its alerts.
    pub hosts: Vec<Untrusted>,
    /// Users that the incident itself names.
    pub users: Vec<Untrusted>,
    /// Indicators that the incident itself names.
    pub iocs: Vec<Untrusted>,
}

impl Incident {
    /// An empty incident under an id of your own.
    pub fn new(id: &str) -> Self {
        let key = Key::of(["incident", id]);
        Self::with_identity(Identity::native(RecordKind::Incidents, Some(id), key))
    }

    /// An empty incident under the given ids.
    pub fn with_identity(identity: Identity) -> Self {
        Self {
            identity,
            source: Untrusted::default(),
            created: None,
            updated: None,
            severity: Severity::Unknown,
            status: Status::Open,
            title: None,
            description: None,
            assigned_to: None,
            related_alerts: Vec::new(),
            techniques: Vec::new(),
            tactics: Vec::new(),
            hosts: Vec::new(),
            users: Vec::new(),
            iocs: Vec::new(),
        }
    }
}

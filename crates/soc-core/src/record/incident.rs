use serde::{Deserialize, Serialize};

use super::{Fields, Identity, Key, RecordKind, Severity, Status, Tactic, Technique, Time};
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
    /// What it was judged to be, in the source's words, such as `FalsePositive`.
    #[serde(default)]
    pub classification: Option<Untrusted>,
    /// Why, from the source's list of reasons.
    #[serde(default)]
    pub closing_reason: Option<Untrusted>,
    /// What was written when it was closed.
    #[serde(default)]
    pub closing_comment: Option<Untrusted>,
    /// Oldest first.
    #[serde(default)]
    pub comments: Vec<Comment>,
    /// How many more comments the source counts than the record holds.
    #[serde(default)]
    pub comments_not_loaded: usize,
    /// The original record, which `query` searches besides the fields above.
    #[serde(default)]
    pub fields: Fields,
    /// A further id by which [its alerts](super::Alert::incident) may name it.
    #[serde(default)]
    pub other_id: Option<Untrusted>,
}

/// A note on an incident.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comment {
    /// Who wrote it.
    pub author: Option<Untrusted>,
    /// When.
    pub time: Option<Time>,
    /// What it says.
    pub text: Untrusted,
}

impl Comment {
    /// One without an author or a time.
    pub fn new(text: &str) -> Self {
        Self { author: None, time: None, text: text.into() }
    }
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
            classification: None,
            closing_reason: None,
            closing_comment: None,
            comments: Vec::new(),
            comments_not_loaded: 0,
            fields: Fields::default(),
            other_id: None,
        }
    }

    /// The ids by which an alert may name it.
    pub(crate) fn link_ids(&self) -> impl Iterator<Item = &Untrusted> {
        std::iter::once(self.identity.id()).chain(&self.other_id)
    }

    /// All that it says, unescaped, each text with the name of its field.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let lists = [
            ("title", self.title.as_slice()),
            ("description", self.description.as_slice()),
            ("classification", self.classification.as_slice()),
            ("closing_reason", self.closing_reason.as_slice()),
            ("closing_comment", self.closing_comment.as_slice()),
            ("assigned_to", self.assigned_to.as_slice()),
            ("hosts", self.hosts.as_slice()),
            ("users", self.users.as_slice()),
            ("indicators", self.iocs.as_slice()),
            ("related_alerts", self.related_alerts.as_slice()),
        ];
        let own = lists.into_iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it)));
        let comments = self.comments.iter().flat_map(|it| it.author.iter().chain([&it.text]));
        let id = Some(self.identity.id()).filter(|_| !self.identity.is_derived());
        let texts = own.chain(comments.map(|it| ("comments", it)));
        let texts = texts.chain(id.or(self.identity.original()).map(|id| ("id", id)));
        (texts.map(|(name, text)| (name, text.raw())))
            .chain(self.techniques.iter().map(|id| ("mitre_techniques", id.as_str())))
            .chain(self.fields.raw().map(|field| (field.name, field.value)))
    }
}

use serde::{Deserialize, Serialize};

use super::{Classification, Confidence, Indicator, Time};
use crate::text::Untrusted;

/// What one source says of one indicator.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Intel {
    /// What is listed.
    pub indicator: Indicator,
    /// The name of the source that lists it.
    pub source: Untrusted,
    /// The verdict.
    pub classification: Classification,
    /// The kind of threat, such as `botnet_cc` or `phishing`.
    pub category: Option<Untrusted>,
    /// The malware family or campaign.
    pub malware: Option<Untrusted>,
    /// How sure the source is.
    pub confidence: Option<Confidence>,
    /// When the source first saw it.
    pub first_seen: Option<Time>,
    /// When the source last saw it.
    pub last_seen: Option<Time>,
    /// From this time on the entry decides nothing.
    pub valid_until: Option<Time>,
    /// Whether the source has withdrawn it, so that it decides nothing.
    pub revoked: bool,
    /// Where to read more.
    pub references: Vec<Untrusted>,
    // New fields go last, as the order of the fields is that of the entries.
    /// Before this time the entry decides nothing.
    #[serde(default)]
    pub valid_from: Option<Time>,
}

impl Intel {
    /// An entry with only a verdict.
    pub fn new(indicator: Indicator, classification: Classification) -> Self {
        Self {
            indicator,
            source: Untrusted::default(),
            classification,
            category: None,
            malware: None,
            confidence: None,
            first_seen: None,
            last_seen: None,
            valid_until: None,
            revoked: false,
            references: Vec::new(),
            valid_from: None,
        }
    }
}

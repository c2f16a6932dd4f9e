//! The kinds of record that a mapping can build.

use soc_core::record::RecordKind;

/// [`RecordKind`] as a closed enum. That one is `#[non_exhaustive]`, so a match on it needs a
/// wildcard, which would take a new kind for an old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Alerts,
    Incidents,
    Intel,
    Assets,
    Events,
}

const _: () = assert!(
    Kind::ALL.len() == RecordKind::ALL.len(),
    "soc-core has a new RecordKind: add it to Kind, and say how its records are built"
);

impl Kind {
    const ALL: [Self; 5] = [Self::Alerts, Self::Incidents, Self::Intel, Self::Assets, Self::Events];

    /// The kind that `word` names, in any letter case.
    pub(crate) fn from_word(word: &str) -> Option<Self> {
        let named = RecordKind::from_word(word)?;
        Self::ALL.into_iter().find(|kind| kind.record_kind() == named)
    }

    pub(crate) fn record_kind(self) -> RecordKind {
        match self {
            Self::Alerts => RecordKind::Alerts,
            Self::Incidents => RecordKind::Incidents,
            Self::Intel => RecordKind::Intel,
            Self::Assets => RecordKind::Assets,
            Self::Events => RecordKind::Events,
        }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.record_kind().fmt(f)
    }
}

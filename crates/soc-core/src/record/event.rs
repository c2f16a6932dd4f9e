use serde::{Deserialize, Serialize};

use super::{Common, CommonValues, Fields, Identity, Key, Time};
use crate::text::Untrusted;

/// One record of telemetry that is no alert: a process start, a connection, an API call.
///
/// ```
/// use soc_core::record::{Common, Event};
///
/// let mut event = Event::new("7", "2025-03-04T10:00:00Z".parse()?);
/// event.common.push(Common::Host, "ws-12");
/// event.common.push(Common::CommandLine, "whoami /all");
/// event.fields.push("IntegrityLevel", "High", true);
/// assert_eq!(event.first(Common::Host), Some("ws-12".into()));
/// # Ok::<(), soc_core::record::InvalidTime>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its ids. The index keeps only those of [`Identity::hashed`] without an original id.
    pub identity: Identity,
    /// The name of the source that it came from.
    pub source: Untrusted,
    /// When it happened.
    pub timestamp: Time,
    /// When it began, if that was before `timestamp`.
    #[serde(default)]
    pub first_seen: Option<Time>,
    /// When it ended, if that was after `timestamp`.
    #[serde(default)]
    pub last_seen: Option<Time>,
    /// Its values under the names that all vendors share.
    pub common: CommonValues,
    /// The original record, without its null, empty and unset values.
    pub fields: Fields,
}

impl Event {
    /// An empty event. `key` is any text that tells it from all other events.
    pub fn new(key: &str, timestamp: Time) -> Self {
        Self::with_identity(Identity::hashed("event", None, Key::of(["event", key])), timestamp)
    }

    /// An empty event under the given ids.
    pub fn with_identity(identity: Identity, timestamp: Time) -> Self {
        let (source, common, fields) = Default::default();
        Self { identity, source, timestamp, first_seen: None, last_seen: None, common, fields }
    }

    /// The first and the last moment that it covers, both inclusive. `timestamp` is always between
    /// them.
    pub fn span(&self) -> (Time, Time) {
        let time = self.timestamp;
        (time.min(self.first_seen.unwrap_or(time)), time.max(self.last_seen.unwrap_or(time)))
    }

    /// Its first value under this name.
    pub fn first(&self, name: Common) -> Option<Untrusted> {
        self.common.raw_of(name).next().map(Untrusted::from)
    }
}

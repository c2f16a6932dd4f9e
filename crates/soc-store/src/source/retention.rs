//! How long a source's alerts and events are kept.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use soc_core::record::{Record, RecordKind, Time};

/// Records expire in steps of at most this, so that a busy log does not commit at every poll.
const LONGEST_STEP: Duration = Duration::from_mins(1);

pub(super) type Clock = Arc<dyn Fn() -> Time + Send + Sync + RefUnwindSafe>;

#[derive(Clone)]
pub(crate) struct Retention {
    pub(crate) age: Duration,
    pub(super) clock: Clock,
}

impl Retention {
    pub(super) fn new(age: Duration) -> Self {
        Self { age, clock: Arc::new(|| SystemTime::now().into()) }
    }

    /// An old incident may be open, an old indicator valid and an old asset in use.
    pub(crate) fn applies_to(kind: RecordKind) -> bool {
        matches!(kind, RecordKind::Alerts | RecordKind::Events)
    }

    /// What ended before this has expired.
    pub(crate) fn cutoff(&self) -> Time {
        self.cutoff_before(Duration::ZERO)
    }

    /// The cutoff as it was so long ago.
    pub(crate) fn cutoff_before(&self, ago: Duration) -> Time {
        (self.clock)().minus(ago).minus(self.age).floor(LONGEST_STEP.min(self.age / 100))
    }
}

impl std::fmt::Debug for Retention {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.age.fmt(f)
    }
}

/// An alert without a time never expires.
pub(crate) fn is_expired(record: &Record, cutoff: Option<Time>) -> bool {
    let end = match record {
        Record::Alert(alert) => alert.span().map(|(_, end)| end),
        Record::Event(event) => Some(event.span().1),
        _ => None,
    };
    end.zip(cutoff).is_some_and(|(end, cutoff)| end < cutoff)
}

//! How the polling of a service stands, for a source that is a copy of one.

use serde::{Deserialize, Serialize};

use crate::record::Time;
use crate::text::Untrusted;

/// Whether a service's copy is up to date. All but `Current` make `coverage.complete` false.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PollState {
    /// No poll has ended yet.
    #[default]
    NotPolled,
    /// The last poll read everything, and the next is not overdue.
    Current,
    /// The last poll read everything, but too long ago.
    Late,
    /// The last poll failed, or read only a part.
    Failing,
}

/// The polling of the service that a source is a copy of.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PollStatus {
    /// The type of service, such as `misp`.
    pub service: Untrusted,
    /// Whether the copy is up to date.
    pub state: PollState,
    /// When a poll last read everything.
    pub last_success: Option<Time>,
    /// When the next poll is due.
    pub next_poll: Option<Time>,
    /// How far back the service was read, if not all the way.
    pub history_from: Option<Time>,
    /// Why it is failing, as a word of the server's own, such as `bad_key`.
    pub cause: Option<Untrusted>,
    /// What is wrong, and what to do about it. It may quote the service, but holds no secret.
    pub problem: Option<Untrusted>,
}

//! How a source stands, and when its next poll is due. Both follow from the state folder alone.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use soc_core::record::Time;

use crate::copy::{State, bytes_of_records};
use crate::poll::{LOCK, Lock};
use crate::{Cause, Failure, ServiceSource};

/// After a failure that may pass. It doubles with each further one, up to `every`.
const FIRST_RETRY: Duration = Duration::from_secs(30);

/// How the polling of a source stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// When a poll last read everything. `None` if none has.
    pub last_success: Option<Time>,
    /// When the last poll ended. `None` if it was never polled.
    pub last_attempt: Option<Time>,
    /// Why the last poll failed, or why the copy cannot be read.
    pub failure: Option<Failure>,
    /// Whether the last success is older than `stale_after`.
    pub is_late: bool,
    /// Whether some process is polling it now.
    pub is_polling: bool,
    /// When the next poll is due. `None` if it was never polled, and so is due now.
    pub next_poll: Option<Time>,
    /// The end of a pause that the service has asked for, while it lasts.
    pub paused_until: Option<Time>,
    /// How far back the service was read. `None` is all the way, or not at all.
    pub history_from: Option<Time>,
    /// What its records lack though the poll succeeded, and what to do about it.
    pub lacking: Option<String>,
}

impl ServiceSource {
    /// Reads one small file and lists the copy, and contacts nobody.
    pub fn status(&self, state: &Path) -> Status {
        let folder = self.folder(state);
        // In this order, a poll that has just ended shows in one or the other.
        let is_polling = is_locked(&folder);
        match State::load(&folder) {
            Err(failure) => Status { failure: Some(failure), ..Status::default() },
            Ok(stored) => Status {
                last_success: stored.last_success,
                last_attempt: stored.last_attempt,
                is_late: stored
                    .last_success
                    .is_some_and(|at| self.now().since(at) > self.stale_after),
                is_polling,
                next_poll: self.next_poll(&stored),
                paused_until: self.paused_until(&stored),
                history_from: stored.read.from,
                failure: stored.failure.clone().or_else(|| loss(&folder, &stored)),
                lacking: (!stored.read.lacking.is_empty()).then(|| {
                    let parts = Vec::from_iter(stored.read.lacking).join(" and ");
                    format!(
                        "the service refused {parts}; check its version and the account's rights"
                    )
                }),
            },
        }
    }

    pub(crate) fn next_poll(&self, state: &State) -> Option<Time> {
        let last = state.last_attempt?;
        // The clock was set back.
        if last > self.now() {
            return Some(self.now());
        }
        let doublings = state.failures_in_a_row.saturating_sub(1).min(16);
        let wait = match &state.failure {
            Some(it) if it.cause.may_pass() => self.every().min(FIRST_RETRY * (1 << doublings)),
            _ => self.every(),
        };
        Some(last.plus(wait)).max(state.not_before)
    }

    /// The end of a pause that the service asked for, while it lasts.
    pub(crate) fn paused_until(&self, state: &State) -> Option<Time> {
        let now = self.now();
        state.not_before.filter(|end| now < *end && state.last_attempt <= Some(now))
    }
}

/// The failure to report if the copy is smaller than the last poll left it.
fn loss(folder: &Path, stored: &State) -> Option<Failure> {
    // guard: service_lost_records_are_declared
    let is_smaller = bytes_of_records(folder).unwrap_or_default() < stored.read.bytes;
    // A poll may be removing records, or may have just done so.
    let is_at_rest =
        || !is_locked(folder) && State::load(folder).is_ok_and(|it| it.polls == stored.polls);
    let message = "the copy on disk has lost records; run `soc-mcp sync` to read them again";
    (is_smaller && is_at_rest()).then(|| Failure::new(Cause::Storage, message))
}

fn is_locked(folder: &Path) -> bool {
    let Ok(lock) = File::open(folder.join(LOCK)).map(Lock) else { return false };
    matches!(lock.0.try_lock_shared(), Err(TryLockError::WouldBlock))
}

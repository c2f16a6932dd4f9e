//! One poll: take the lock, ask the service, and record how it went.

use std::fs::{File, TryLockError};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::copy::{Sink, State, open_private};
use crate::http::Http;
use crate::progress::Reporter;
use crate::{Cause, Failure, Progress, ServiceSource};

pub(crate) const LOCK: &str = "lock";
const LOCK_RETRY: Duration = Duration::from_millis(20);

/// What a successful poll did. A feed that changed counts all its records as added, and as
/// removed how many fewer it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Polled {
    /// Records that are new to the copy.
    pub added: u64,
    /// Records that replaced an earlier version.
    pub updated: u64,
    /// Records that the service has revoked, deleted or no longer lists.
    pub removed: u64,
    /// Records that went for their age.
    pub expired: u64,
    /// How many the copy now holds.
    pub records: u64,
    /// Requests sent.
    pub requests: u64,
    /// Bytes of replies, unpacked.
    pub bytes: u64,
    /// Whether it went back as far as `history`.
    pub is_full_read: bool,
}

impl Polled {
    /// Whether it wrote to the copy.
    pub fn has_changes(&self) -> bool {
        self.added + self.updated + self.removed + self.expired > 0
    }

    pub(crate) fn count(&mut self, changes: &Self, records: u64) {
        self.added += changes.added;
        self.updated += changes.updated;
        self.removed += changes.removed;
        self.expired += changes.expired;
        self.records += records;
    }
}

/// The right to poll, or to send a comment. The system frees it when its process ends, however that happens.
pub(crate) struct Lock(pub(crate) File);

impl Lock {
    pub(crate) fn take(folder: &Path) -> Result<Option<Self>, Failure> {
        Self::try_file(&folder.join(LOCK))
    }

    pub(crate) fn wait_for(path: &Path, reporter: &Reporter) -> Result<Self, Failure> {
        loop {
            let lock = Self::try_file(path)?;
            reporter.note(|progress| progress.waits_for_other = lock.is_none());
            reporter.report()?;
            match lock {
                Some(lock) => return Ok(lock),
                None => std::thread::sleep(LOCK_RETRY),
            }
        }
    }

    fn try_file(path: &Path) -> Result<Option<Self>, Failure> {
        let file = open_private(path)?;
        // guard: service_one_poll_at_a_time
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child between fork and exec holds the file open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl ServiceSource {
    /// Polls now, whatever the schedule says, and calls `on_progress` often until that breaks.
    /// If another process is polling, it waits and gives that poll's outcome.
    ///
    /// # Errors
    /// If not everything was read. During a pause that the service has asked for, it fails as the
    /// last poll did, and sends nothing.
    pub fn poll(
        &self,
        state: &Path,
        mut on_progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Polled, Failure> {
        let (folder, reporter) = (self.folder(state), Reporter::new(&mut on_progress));
        self.prepare(state)?;
        let polls = State::load(&folder)?.polls;
        let lock = Lock::wait_for(&folder.join(LOCK), &reporter)?;
        let stored = State::load(&folder)?;
        // guard: service_pause_outlasts_poll
        let is_paused = self.paused_until(&stored).is_some();
        if stored.polls != polls || is_paused {
            return stored.failure.map_or(Ok(stored.polled), Err);
        }
        self.poll_and_record(&lock, &folder, stored, &reporter)
    }

    pub(crate) fn poll_and_record(
        &self,
        _lock: &Lock,
        folder: &Path,
        mut state: State,
        reporter: &Reporter,
    ) -> Result<Polled, Failure> {
        let outcome = self.read(folder, &mut state, reporter);
        let now = self.now();
        match &outcome {
            Err(failure) if failure.cause == Cause::Stopped => return outcome,
            Err(failure) => {
                state.not_before = failure.pause.map(|pause| now.plus(pause));
                state.failures_in_a_row = state.failures_in_a_row.saturating_add(1);
            }
            Ok(polled) => {
                (state.last_success, state.polled) = (Some(now), *polled);
                (state.not_before, state.failures_in_a_row) = (None, 0);
            }
        }
        (state.polls, state.last_attempt) = (state.polls.wrapping_add(1), Some(now));
        state.failure = outcome.clone().err();
        let saved = state.save(folder);
        outcome.and_then(|polled| Ok(saved.map(|()| polled)?))
    }

    fn read(
        &self,
        folder: &Path,
        state: &mut State,
        reporter: &Reporter,
    ) -> Result<Polled, Failure> {
        // Records are never on disk without the version of their format.
        if state.polls == 0 {
            state.save(folder)?;
        }
        let mut sink = Sink::open(self, reporter, folder, &mut state.read)?;
        sink.expire(&mut state.read)?;
        let mut http = Http::new(self, reporter)?;
        let outcome = self.service.poll(self, &mut http, &mut sink);
        outcome.map_err(|failure| http.without_secrets(failure))?;
        let (read, polled) = sink.finish()?;
        state.read = read;
        let Progress { requests, bytes, .. } = reporter.progress();
        Ok(Polled { requests, bytes, ..polled })
    }
}

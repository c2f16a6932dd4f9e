//! The background thread of each process. It writes the index when no other process does, and
//! removes old indexes.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use super::folder::Lock;
use super::shared::Shared;
use super::writer::{POLL, Writer};

const LONGEST_RETRY: Duration = Duration::from_secs(16);
const CLEANUP_INTERVAL: Duration = Duration::from_mins(1);

/// Runs until the store is dropped. Unparking the thread makes it poll the files at once.
pub(super) fn run(shared: &Shared) {
    let mut state =
        Background { shared, user: None, writer: None, expired_at: None, replaced_at: None };
    let mut retry = POLL;
    while !shared.is_stopping() {
        // A segment that is damaged while it is read can make the terms' filter panic.
        let outcome = catch_unwind(AssertUnwindSafe(|| state.step()));
        let outcome = outcome.unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
        if outcome.is_err() {
            // Giving up the lock lets another process try, and learn the cause for itself.
            state.writer = None;
            // Waiting for its helpers may have left this thread unparked, which would skip the pause.
            thread::park_timeout(Duration::ZERO);
        }
        let error = outcome.as_ref().err().map(io::Error::kind);
        shared.set_write_error(error);
        // This also lets go of segments that have been removed, which frees their space.
        let cost = shared.observe(|cost| POLL.max(cost * 50)).cost;
        state.remove_replaced(error);
        retry = if outcome.is_ok() { POLL } else { LONGEST_RETRY.min(retry * 2) };
        if !matches!(outcome, Ok(true)) && !shared.is_stopping() {
            thread::park_timeout(retry.max((cost * 10).min(Duration::from_secs(1))));
        }
    }
    // A command that ends as soon as the index is complete must clean up too.
    state.remove_replaced(None);
}

struct Background<'s> {
    shared: &'s Shared,
    user: Option<Lock>,
    writer: Option<Writer<'s>>,
    /// When expired indexes, and those that this one replaces, were last removed.
    expired_at: Option<Instant>,
    replaced_at: Option<Instant>,
}

fn is_due(last: Option<Instant>) -> bool {
    last.is_none_or(|last| last.elapsed() > CLEANUP_INTERVAL)
}

impl Background<'_> {
    /// Returns whether there is more to do at once.
    fn step(&mut self) -> io::Result<bool> {
        let folder = &self.shared.folder;
        if !self.user.as_ref().is_some_and(Lock::is_held) {
            self.user = folder.lock_as_user()?;
        }
        if is_due(self.expired_at) {
            self.expired_at = Some(Instant::now());
            if let Some(user) = &self.user {
                user.touch();
            }
            folder.remove_expired();
        }
        if !self.writer.as_ref().is_some_and(Writer::is_intact) {
            self.writer = None;
            let lock = folder.lock_as_writer()?;
            self.writer = lock.map(|lock| Writer::open(self.shared, lock)).transpose()?;
        }
        self.shared.is_writer.store(self.writer.is_some(), Ordering::Relaxed);
        self.writer.as_mut().map_or(Ok(false), Writer::work)
    }

    /// The old indexes stay until this one is complete, unless it needs their space.
    fn remove_replaced(&mut self, error: Option<io::ErrorKind>) {
        // guard: old_index_stays_until_replaced
        let may_go = self.shared.was_complete() || error == Some(io::ErrorKind::StorageFull);
        if may_go && is_due(self.replaced_at) {
            self.replaced_at = Some(Instant::now());
            self.shared.folder.remove_replaced();
        }
    }
}

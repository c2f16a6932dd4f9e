//! The messages that are still to be sent, and the thread that sends them in order.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::WebhookSettings;
use crate::message::Notice;
use crate::post::{Failure, post};

/// From its filing, a message is retried for so long.
const RETRY_TIME: Duration = Duration::from_mins(10);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// How long a process that is ending waits for its messages.
const CLOSING_TIME: Duration = Duration::from_secs(5);
const MAX_WAITING: usize = 1_000;

/// What came of a webhook's messages since the process started.
#[derive(Debug, Default)]
pub struct Counts {
    sent: AtomicU64,
    failures: AtomicU64,
    lost: AtomicU64,
}

impl Counts {
    /// Messages that the receiver took.
    pub fn sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }

    /// Attempts that failed, whether or not a later one worked.
    pub fn failures(&self) -> u64 {
        self.failures.load(Ordering::Relaxed)
    }

    /// Messages that were given up.
    pub fn lost(&self) -> u64 {
        self.lost.load(Ordering::Relaxed)
    }
}

pub(crate) struct Outbox {
    settings: WebhookSettings,
    pub(crate) counts: Arc<Counts>,
    /// Each with the time of its filing. The first is being sent: a thread runs while there is one.
    waiting: Mutex<VecDeque<(Notice, Instant)>>,
    emptied: Condvar,
}

impl Outbox {
    pub(crate) fn new(settings: WebhookSettings) -> Self {
        let (counts, waiting, emptied) = Default::default();
        Self { settings, counts, waiting, emptied }
    }

    /// Returns at once.
    pub(crate) fn push(self: &Arc<Self>, notice: Notice) {
        let mut waiting = self.waiting();
        if waiting.len() >= MAX_WAITING {
            return self.give_up(&notice, "too many messages wait; check the receiver");
        }
        if waiting.is_empty() {
            let own = Arc::clone(self);
            if thread::Builder::new().name("webhook".into()).spawn(move || own.drain()).is_err() {
                return self.give_up(&notice, "no thread could be started");
            }
        }
        waiting.push_back((notice, Instant::now()));
    }

    pub(crate) fn close(&self) {
        // guard: webhook_outlasts_a_call
        let waited =
            self.emptied.wait_timeout_while(self.waiting(), CLOSING_TIME, |it| !it.is_empty());
        for (notice, _) in waited.unwrap_or_else(PoisonError::into_inner).0.iter() {
            self.give_up(notice, "the process ended before the receiver took the message");
        }
    }

    fn drain(&self) {
        let mut next = self.waiting().front().cloned();
        while let Some((notice, filed)) = next {
            self.deliver(&notice, filed);
            let mut waiting = self.waiting();
            waiting.pop_front();
            next = waiting.front().cloned();
        }
        self.emptied.notify_all();
    }

    fn deliver(&self, notice: &Notice, filed: Instant) {
        let mut own_pause = FIRST_PAUSE;
        while let Err(Failure { message, retry_after }) = post(&self.settings, notice) {
            self.counts.failures.fetch_add(1, Ordering::Relaxed);
            let left = RETRY_TIME.saturating_sub(filed.elapsed());
            // guard: webhook_retries_bounded
            let pause = retry_after.map(|asked| asked.max(own_pause)).filter(|it| *it < left);
            let Some(pause) = pause else { return self.give_up(notice, &message) };
            if own_pause == FIRST_PAUSE {
                log("webhook_retrying", notice, &message);
            }
            thread::sleep(pause);
            own_pause = LONGEST_PAUSE.min(own_pause * 2);
        }
        self.counts.sent.fetch_add(1, Ordering::Relaxed);
    }

    fn give_up(&self, notice: &Notice, message: &str) {
        self.counts.lost.fetch_add(1, Ordering::Relaxed);
        log("webhook_failed", notice, message);
    }

    fn waiting(&self) -> MutexGuard<'_, VecDeque<(Notice, Instant)>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn log(event: &str, notice: &Notice, message: &str) {
    soc_log::event(event, [("action_id", notice.id.as_str().into()), ("message", message.into())]);
}

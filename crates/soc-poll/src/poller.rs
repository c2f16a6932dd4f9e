//! Polls in the background, on each source's schedule.

use std::convert::Infallible;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;

use crate::copy::State;
use crate::poll::Lock;
use crate::progress::Reporter;
use crate::{Cause, Failure, Polled, ServiceSource};

/// How often the state folder is looked at, where another process may have polled.
const TICK: Duration = Duration::from_millis(250);
/// A poll that is stuck in a request is left behind. It ends once that returns.
const STOP_TIME: Duration = Duration::from_millis(300);
/// After a failure that could not be recorded, so that the schedule does not know of it.
const STORAGE_RETRY: Duration = Duration::from_secs(30);

/// Polls each source on a thread of its own, until it is dropped. Any number of processes may run
/// one on the same state folder: each poll is made by one of them.
#[derive(Debug)]
pub struct Poller {
    /// Dropping one stops its thread.
    stops: Vec<Sender<Infallible>>,
    /// It is disconnected once all threads have ended.
    ended: Mutex<Receiver<Infallible>>,
}

impl Poller {
    /// Starts to poll. A source whose last poll failed is tried at once, as its settings may have
    /// been mended.
    ///
    /// # Errors
    /// If a thread cannot be started.
    pub fn start(
        sources: impl IntoIterator<Item = ServiceSource>,
        state: &Path,
    ) -> io::Result<Self> {
        let (running, ended) = mpsc::channel();
        let mut stops = Vec::new();
        for source in sources {
            let ((stop, stopped), running) = (mpsc::channel(), running.clone());
            let polls_at_start = State::load(&source.folder(state)).map_or(0, |it| it.polls);
            let schedule = Schedule { source, state: state.into(), stopped, polls_at_start };
            std::thread::Builder::new().name("poller".into()).spawn(move || {
                schedule.run();
                drop(running);
            })?;
            stops.push(stop);
        }
        Ok(Self { stops, ended: ended.into() })
    }
}

impl Drop for Poller {
    fn drop(&mut self) {
        self.stops.clear();
        let _ =
            self.ended.get_mut().unwrap_or_else(PoisonError::into_inner).recv_timeout(STOP_TIME);
    }
}

struct Schedule {
    source: ServiceSource,
    state: PathBuf,
    stopped: Receiver<Infallible>,
    polls_at_start: u64,
}

impl Schedule {
    fn run(&self) {
        loop {
            let wait = match self.poll_if_due() {
                Ok(()) => TICK,
                Err(failure) if failure.cause == Cause::Stopped => return,
                Err(failure) => {
                    let (cause, message) = (failure.cause.as_str(), failure.message);
                    self.log("poll_failed", [("cause", cause.into()), ("message", message.into())]);
                    let is_recorded = || self.is_due().is_ok_and(|state| state.is_none());
                    if is_recorded() { TICK } else { STORAGE_RETRY.min(self.source.every()) }
                }
            };
            if self.stopped.recv_timeout(wait) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    }

    /// The state, if a poll is due.
    fn is_due(&self) -> Result<Option<State>, Failure> {
        let source = &self.source;
        let state = State::load(&source.folder(&self.state))?;
        let failed_before_start = state.failure.is_some() && state.polls == self.polls_at_start;
        // guard: service_schedule_is_shared
        let is_time = source.next_poll(&state).is_none_or(|due| due <= source.now());
        let is_due = is_time || (failed_before_start && source.paused_until(&state).is_none());
        Ok(is_due.then_some(state))
    }

    fn poll_if_due(&self) -> Result<(), Failure> {
        if self.is_due()?.is_none() {
            return Ok(());
        }
        self.source.prepare(&self.state)?;
        let folder = self.source.folder(&self.state);
        let Some(lock) = Lock::take(&folder)? else { return Ok(()) };
        // Another process may have polled since the first look.
        let Some(state) = self.is_due()? else { return Ok(()) };
        let mut on_progress = |_| match self.stopped.try_recv() {
            Err(TryRecvError::Disconnected) => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        let (reporter, had_failed) = (Reporter::new(&mut on_progress), state.failure.is_some());
        let polled = self.source.poll_and_record(&lock, &folder, state, &reporter)?;
        if polled.has_changes() || had_failed {
            let Polled { added, updated, removed, expired, .. } = polled;
            let counts = [
                ("added", added),
                ("updated", updated),
                ("removed", removed),
                ("expired", expired),
            ];
            self.log("polled", counts.map(|(name, count)| (name, count.into())));
        }
        Ok(())
    }

    fn log(&self, event: &str, fields: impl IntoIterator<Item = (&'static str, Value)>) {
        soc_log::event(event, [("source", self.source.name().into())].into_iter().chain(fields));
    }
}

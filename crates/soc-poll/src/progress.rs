//! How far a poll is, and whether it should stop.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::{Cause, Failure};

/// How often a pause looks whether the poll should stop.
const TICK: Duration = Duration::from_millis(25);

/// How far a poll is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Requests sent.
    pub requests: u64,
    /// Bytes of replies, unpacked.
    pub bytes: u64,
    /// Records received, new or not.
    pub records: u64,
    /// What is left of a pause before the next request.
    pub pause: Option<Duration>,
    /// Whether it waits for another process that is polling the same service.
    pub waits_for_other: bool,
}

type Listener<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

/// Shared by the parts of one poll.
pub(crate) struct Reporter<'a> {
    progress: Cell<Progress>,
    listener: RefCell<Listener<'a>>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(listener: Listener<'a>) -> Self {
        Self { progress: Cell::default(), listener: listener.into() }
    }

    pub(crate) fn progress(&self) -> Progress {
        self.progress.get()
    }

    /// Changes the progress, and tells nobody yet.
    pub(crate) fn note(&self, change: impl FnOnce(&mut Progress)) {
        let mut progress = self.progress.get();
        change(&mut progress);
        self.progress.set(progress);
    }

    /// Tells the listener, and fails if that wants the poll to stop.
    pub(crate) fn report(&self) -> Result<(), Failure> {
        match self.listener.borrow_mut()(self.progress.get()) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Failure::new(Cause::Stopped, "the poll was stopped")),
        }
    }

    pub(crate) fn pause(&self, length: Duration) -> Result<(), Failure> {
        let start = Instant::now();
        while let Some(left) = length.checked_sub(start.elapsed()) {
            self.note(|progress| progress.pause = Some(left));
            self.report()?;
            std::thread::sleep(TICK.min(left));
        }
        self.note(|progress| progress.pause = None);
        Ok(())
    }
}

//! Keeps a signal from ending the approver while its responder runs.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

pub(super) struct Signals {
    may_exit: Arc<AtomicBool>,
    received: Arc<AtomicBool>,
}

impl Signals {
    pub(super) fn install() -> io::Result<Self> {
        let signals = Self { may_exit: Arc::new(true.into()), received: Arc::default() };
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&signals.may_exit))?;
            flag::register(signal, Arc::clone(&signals.received))?;
        }
        Ok(signals)
    }

    /// Runs `work` to its end despite signals. A responder has a process group of its own, so it
    /// would outlive this process, with nothing left to enforce its time limit.
    pub(super) fn defer_during<T>(&self, work: impl FnOnce() -> T) -> T {
        // guard: approver_outlives_responder
        self.may_exit.store(false, SeqCst);
        let done = work();
        self.may_exit.store(true, SeqCst);
        done
    }

    pub(super) fn received(&self) -> bool {
        self.received.load(SeqCst)
    }
}

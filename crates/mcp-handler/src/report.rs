//! Tells the log, and whoever asked, of each call that ends.

use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use soc_core::Outcome;
use soc_core::port::Context;

pub(crate) type Observer = Box<dyn Fn(&Outcome, Duration) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Observers(RwLock<Vec<Observer>>);

impl Observers {
    pub(crate) fn add(&self, observer: Observer) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).push(observer);
    }

    /// Logs a tool call, and shows it to the observers.
    pub(crate) fn report(&self, outcome: Outcome, cx: &Context) -> Outcome {
        if !is_late(&outcome) {
            for observer in self.0.read().unwrap_or_else(PoisonError::into_inner).iter() {
                observer(&outcome, cx.elapsed());
            }
        }
        logged(outcome)
    }
}

pub(crate) fn logged(outcome: Outcome) -> Outcome {
    if !is_late(&outcome) {
        soc_log::line(&outcome.log_line());
    }
    outcome
}

/// Whether it is that of a worker whose call was ended, and reported, from outside.
pub(crate) fn is_late(outcome: &Outcome) -> bool {
    outcome.event().call_id.is_none()
}

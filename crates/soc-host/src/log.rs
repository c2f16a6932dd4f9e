use std::time::{Duration, Instant};

use soc_core::text::Untrusted;

const SILENT_WAIT: Duration = Duration::from_secs(2);

/// Logs for the operator what a refusal may not tell the model.
pub(crate) fn tell_operator(event: &str, message: &str) {
    soc_log::event(event, [("message", Untrusted::from(message).shortened(1_024).into())]);
}

/// Tells the operator, once, what a wait that is no longer short is for.
pub(crate) struct WaitNotice {
    what: &'static str,
    /// `None` once it is told.
    due: Option<Instant>,
}

impl WaitNotice {
    pub(crate) fn new(what: &'static str) -> Self {
        Self { what, due: Some(Instant::now() + SILENT_WAIT) }
    }

    pub(crate) fn tell_if_due(&mut self) {
        if self.due.take_if(|due| Instant::now() > *due).is_some() {
            tell_operator("waiting", &format!("waiting for {}", self.what));
        }
    }
}

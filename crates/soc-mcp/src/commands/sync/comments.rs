//! The due comments, which `sync` sends after its polls.

use std::ops::ControlFlow;

use serde::Serialize;
use soc_core::response::ActionId;
use soc_core::verdict::{DeliveryState, DueComment};
use soc_poll::{Cause, Failure};

use super::escaped;
use crate::terminal;
use crate::write_back::Sender;

/// One comment of the report. Its text is escaped.
#[derive(Serialize)]
pub(super) struct Entry {
    source: String,
    action_id: ActionId,
    state: DeliveryState,
    cause: Option<Cause>,
    message: Option<String>,
}

pub(super) fn send_all(senders: &[Sender]) -> anyhow::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for sender in senders {
        let (due, source) = (sender.due()?, escaped(sender.source.name()));
        let entry = |comment: &DueComment, state, failure: Option<&Failure>| Entry {
            source: source.clone(),
            action_id: comment.id().clone(),
            state,
            cause: failure.map(|failure| failure.cause),
            message: failure.map(|failure| escaped(&failure.message)),
        };
        // As for a poll, a shell that lacks the secret records nothing.
        if let Err(failure) = sender.source.check_access() {
            entries.extend(due.iter().map(|it| entry(it, it.delivery.state, Some(&failure))));
            continue;
        }
        let mut is_told = false;
        let attempts = sender.send(due, |progress| {
            if let Some(seconds) =
                progress.pause.map(|it| it.as_secs()).filter(|it| *it > 1 && !is_told)
            {
                terminal::warn(&format!(
                    "{source}: waiting {seconds} s to look for a comment again"
                ));
                is_told = true;
            }
            ControlFlow::Continue(())
        });
        entries.extend(attempts.iter().map(|it| entry(&it.comment, it.state, it.failure.as_ref())));
    }
    Ok(entries)
}

impl Entry {
    pub(super) fn is_sent(&self) -> bool {
        self.state == DeliveryState::Sent
    }

    pub(super) fn line(&self) -> String {
        let outcome = match self.cause.zip(self.message.as_ref()) {
            Some((cause, message)) => format!("NOT SENT ({}): {message}", cause.as_str()),
            None => "sent".into(),
        };
        format!("The comment of {} for {}: {outcome}\n", self.action_id, self.source)
    }
}

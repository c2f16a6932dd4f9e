//! The wiring of what leaves the server unasked: comments, the webhook and the metrics.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use mcp_http::Metrics;
use soc_core::Service;
use soc_core::response::ActionId;
use soc_host::approver;
use soc_host::responder::Programs;
use soc_poll::Progress;

use crate::settings::Settings;
use crate::terminal;
use crate::write_back::background::Background;
use crate::write_back::{Attempt, Sender};

/// How long a human at a terminal waits for another process that is sending the same comment.
const PATIENCE: Duration = Duration::from_secs(5);

/// One for each source with `write_back`.
pub(crate) fn senders(settings: &Settings) -> anyhow::Result<Vec<Sender>> {
    let sender = |source: &soc_poll::ServiceSource| {
        let (verdicts, state) = (settings.verdicts()?, settings.state.clone());
        Ok(Sender { source: source.clone(), verdicts, state })
    };
    settings.config.writing_back().map(sender).collect()
}

/// For a server. It sends due comments until the result is dropped.
pub(crate) fn start(settings: &Settings) -> anyhow::Result<Background> {
    if let Some(webhook) = &settings.config.webhook {
        webhook.check_access().context("in [webhook]")?;
    }
    Background::start(senders(settings)?).context("cannot start to write verdicts back")
}

/// Tries the due comments of one verdict once, and says how that went. The decision stands anyway.
pub(crate) fn comment_once(senders: &[Sender], id: &ActionId) {
    const LATER: &str = "A server, or `soc-mcp sync`, will send it.";
    let began = Instant::now();
    let go_on = |progress: Progress| {
        let waits = progress.waits_for_other || progress.pause.is_some();
        if waits && began.elapsed() > PATIENCE {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    for sender in senders {
        let (mut due, name) = (sender.due().unwrap_or_default(), sender.source.name());
        due.retain(|comment| comment.id() == id);
        let count = due.len();
        // Neither another account nor a shell without the secret may mark it as failing.
        let can_send =
            !approver::is_guest_in(&sender.state) && sender.source.check_access().is_ok();
        let attempts = if can_send { sender.send(due, go_on) } else { Vec::new() };
        terminal::warn(
            &match attempts.iter().find_map(|Attempt { failure, .. }| failure.as_ref()) {
                _ if count == 0 => continue,
                Some(failure) => {
                    format!("`{name}` does not have the comment yet: {failure}. {LATER}")
                }
                None if attempts.len() < count => format!("`{name}` is due a comment. {LATER}"),
                None => format!("the comment was added in `{name}`"),
            },
        );
    }
}

pub(crate) fn metrics(service: &Service, settings: &Settings) -> anyhow::Result<Metrics> {
    let (trail, help) = (settings.audit_trail()?, "Events that the audit trail could not record");
    let mut all =
        Metrics::default().counter("audit_lost_events", help, move || trail.health().lost);
    if let Some(desk) = service.desk(Arc::new(Programs)) {
        all = all.requests_at(desk);
    }
    if let Some(webhook) = &settings.webhook {
        let [sent, failed, lost] = [(); 3].map(|()| webhook.counts());
        all = all
            .counter("webhook_sent", "Messages that were delivered", move || sent.sent())
            .counter("webhook_failures", "Attempts that failed", move || failed.failures())
            .counter("webhook_lost", "Messages that were given up", move || lost.lost());
    }
    Ok(all)
}

//! Sources that are services: how their copies are served, and who polls them.

use std::path::Path;

use anyhow::Context;
use soc_core::port::{PollState, PollStatus, SourceStatus};
use soc_poll::{Failure, Poller, ServiceSource, Status};
use soc_store::{FileSource, PolledService};

/// The copies of all services.
#[derive(Default)]
pub(crate) struct Copies {
    pub(crate) files: Vec<FileSource>,
    /// What is listed for the services whose copy cannot be served.
    pub(crate) unserved: Vec<SourceStatus>,
}

impl Copies {
    /// Contacts nobody.
    pub(crate) fn add(&mut self, service: &ServiceSource, state: &Path) {
        // guard: unreadable_copy_is_not_served
        if let Err(Failure { message, .. }) = service.prepare(state) {
            return self.leave_out(service, &format!("{message}; then restart"));
        }
        let (own, folder) = (service.clone(), state.to_owned());
        let status = move || poll_status(&own, own.status(&folder));
        let polled = PolledService::new(service.name(), service.kinds(), status);
        self.files.extend(service.files(state).into_iter().map(|it| it.copy_of(polled.clone())));
    }

    pub(crate) fn leave_out(&mut self, service: &ServiceSource, problem: &str) {
        let mut poll = PollStatus::default();
        (poll.service, poll.state) = (service.service().into(), PollState::Failing);
        (poll.cause, poll.problem) = (Some("storage".into()), Some(problem.into()));
        let polled = PolledService::new(service.name(), service.kinds(), move || poll.clone());
        self.unserved.extend(polled.without_copy());
    }
}

fn poll_status(service: &ServiceSource, status: Status) -> PollStatus {
    let advice = match status.is_polling {
        true => "a poll is under way; ask again shortly",
        false => "run `soc-mcp sync`, or keep `soc-mcp stdio` or `http` running",
    };
    let (state, problem) = match &status.failure {
        // guard: failed_poll_is_shown
        Some(failure) => (PollState::Failing, Some(format!("the last poll failed: {failure}"))),
        None if status.last_success.is_none() => {
            (PollState::NotPolled, Some(format!("it has not been polled yet: {advice}")))
        }
        // guard: late_poll_is_shown
        None if status.is_late => (PollState::Late, Some(format!("a poll is overdue: {advice}"))),
        None => (PollState::Current, status.lacking),
    };
    let mut poll = PollStatus::default();
    (poll.service, poll.state) = (service.service().into(), state);
    (poll.last_success, poll.next_poll) = (status.last_success, status.next_poll);
    poll.history_from = status.history_from;
    poll.cause = status.failure.map(|failure| failure.cause.as_str().into());
    poll.problem = problem.map(Into::into);
    poll
}

/// Polls in the background until the result is dropped.
pub(crate) fn keep_polling(services: Vec<ServiceSource>, state: &Path) -> anyhow::Result<Poller> {
    // A server without the secret would take the turns of one that has it, and fail them.
    // guard: server_needs_its_secrets
    for service in &services {
        service.check_access().with_context(|| format!("in the source `{}`", service.name()))?;
    }
    Poller::start(services, state).context("cannot start to poll the services")
}

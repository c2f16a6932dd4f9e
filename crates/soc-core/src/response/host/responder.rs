//! The port that acts on a host, and the state that follows from its exit codes.

use std::time::Duration;

use super::Hostname;
use crate::response::desk::Approval;
use crate::response::subject::Plan;
use crate::response::{ActionId, ActionState, Ending, Exit, Run};

/// Proof that a human approved one action on one host, that policy allowed it then, and that the
/// audit trail has it on disk. One exists only during
/// [`Desk::approve`](crate::response::Desk::approve), and with no command to act, during
/// [`Desk::check_again`](crate::response::Desk::check_again).
///
/// ```compile_fail,E0451
/// use soc_core::response::{Approved, Hostname, Responder};
/// fn forge(real: Approved, host: Hostname, responder: &dyn Responder) {
///     responder.act(&Approved { host, ..real });
/// }
/// ```
#[derive(Debug)]
pub struct Approved {
    id: ActionId,
    host: Hostname,
    plan: Plan,
}

impl Approved {
    /// The id of the request.
    pub fn id(&self) -> &ActionId {
        &self.id
    }

    /// The host to act on.
    pub fn host(&self) -> &Hostname {
        &self.host
    }

    /// The program and arguments that act.
    pub fn command(&self) -> &[String] {
        self.plan.command.as_deref().unwrap_or_default()
    }

    /// Those that check the effect.
    pub fn verify_command(&self) -> Option<&[String]> {
        self.plan.verify_command.as_deref()
    }

    /// How long each may run.
    pub fn time_limit(&self) -> Duration {
        self.plan.time_limit
    }
}

/// Runs the operator's programs, each within [`Approved::time_limit`].
pub trait Responder: Send + Sync {
    /// Runs [`Approved::command`].
    fn act(&self, approved: &Approved) -> Run;

    /// Runs [`Approved::verify_command`]. It is called only where there is one.
    fn verify(&self, approved: &Approved) -> Run;
}

/// What `verify` can find.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Connection {
    CutOff,
    Connected,
}

impl Connection {
    /// The state of an action that wanted this, after a check that ended so.
    pub(super) fn state_after(self, check: Exit) -> ActionState {
        let (wanted, found) = match check {
            Exit::Code(0) => (self, Self::CutOff),
            Exit::Code(1) => (self, Self::Connected),
            _ => return ActionState::Unknown,
        };
        // guard: only_verify_verifies
        if found == wanted { ActionState::Verified } else { ActionState::Unverified }
    }
}

/// Checks the host of an isolation that was approved earlier.
pub(super) fn verify_only(id: &ActionId, host: &Hostname, plan: Plan, with: &dyn Responder) -> Run {
    with.verify(&Approved {
        id: id.clone(),
        host: host.clone(),
        plan: Plan { command: None, ..plan },
    })
}

/// Runs the responder, then checks that the host is as `wanted`.
pub(super) fn act_and_verify(
    approval: &Approval,
    host: &Hostname,
    wanted: Connection,
    responder: &dyn Responder,
) -> Ending {
    let approved = &Approved {
        id: approval.request().id.clone(),
        host: host.clone(),
        plan: approval.plan().clone(),
    };
    let action = responder.act(approved);
    let is_checked = action.exit == Exit::Code(0) && approved.verify_command().is_some();
    let check = is_checked.then(|| responder.verify(approved));
    let state = match (action.exit, check.as_ref().map(|check| check.exit)) {
        (Exit::Code(0), None) => ActionState::Unverified,
        (Exit::Code(0), Some(check)) => wanted.state_after(check),
        (Exit::Killed, _) => ActionState::Unknown,
        (Exit::Code(_) | Exit::NotStarted, _) => ActionState::Failed,
    };
    Ending { state, action: Some(action), check, recorded: false }
}

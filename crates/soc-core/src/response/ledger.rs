//! Where requests are kept, and the rules for filing them.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::subject::Assessment;
use super::{ActionId, ActionRequest, ActionState, Evidence, Request, ResponsePolicy, Subject};
use crate::guard::{Guard, Refusal, require};
use crate::port::{Context, PortError, Store};
use crate::record::Time;
use crate::text::Untrusted;

const LIFETIME: Duration = Duration::from_mins(15);
const MAX_PENDING: usize = 20;
const MAX_ASKERS: usize = 16;
/// Past this, the oldest finished requests are dropped. The audit trail keeps their history.
const MAX_KEPT: usize = 500;

/// Keeps requests where the serving and the approving process both find them.
pub trait Ledger: Send + Sync {
    /// Runs `work` once, while no other process or thread can. What it changed in
    /// [`Book::requests`] is stored whole and durably, or not at all and this fails.
    fn transact(&self, work: &mut dyn FnMut(&mut Book)) -> Result<(), PortError>;

    /// Waits up to `patience` for the sole right to run a responder. The right lasts until the
    /// value is dropped or this process dies. [`PortError::Stopped`] means that the wait timed out.
    fn take_turn(&self, patience: Duration) -> Result<Box<dyn Send + '_>, PortError>;
}

/// All that a ledger holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Book {
    /// The requests about hosts, oldest first.
    pub requests: Vec<Request>,
    /// Whether anyone, in any process, holds the [turn](Ledger::take_turn).
    pub turn_is_taken: bool,
}

impl Book {
    /// The book as a transaction finds it.
    pub fn new(requests: Vec<Request>, turn_is_taken: bool) -> Self {
        Self { requests, turn_is_taken }
    }
}

/// The policy and the ledger. The action tools get these, and never the responder.
pub(crate) struct Requests {
    pub(crate) policy: ResponsePolicy,
    pub(super) ledger: Arc<dyn Ledger>,
}

impl Requests {
    pub(crate) fn new(policy: ResponsePolicy, ledger: Arc<dyn Ledger>) -> Self {
        Self { policy, ledger }
    }

    /// Files a request if policy allows it, or finds the one that is pending for the same thing.
    pub(crate) fn file(
        &self,
        subject: Subject,
        reason: Option<&Untrusted>,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<(ActionRequest, Evidence), Refusal> {
        let kind = subject.kind();
        let Assessment { evidence, allowed } = kind.assess(&self.policy, store, cx)?;
        allowed?;
        cx.go_on()?;

        let (now, identity) = (cx.now(), kind.identity());
        let settings = kind.settings_digest(&self.policy);
        let asker = Untrusted::from(cx.caller().name());
        let filed = self.transact(now, |requests| {
            let is_pending = |one: &ActionRequest| one.state == ActionState::Pending;
            let is_same = |one: &ActionRequest| one.subject == subject && one.settings == settings;
            // guard: same_request
            if let Some(same) = requests.iter_mut().find(|one| is_pending(one) && is_same(one)) {
                if !same.requested_by.contains(&asker) {
                    require(same.requested_by.len() < MAX_ASKERS, Guard::Busy)?;
                    same.requested_by.push(asker);
                }
                return Ok(same.clone());
            }
            let pending = requests.iter().filter(|one| is_pending(one)).count();
            require(pending < MAX_PENDING, Guard::PendingCap)?;
            let latest = requests.last().map(|one| &one.id);
            let seed = [vec![json!(cx.call_id()), json!(now)], identity, vec![json!(latest)]];
            let request = ActionRequest {
                id: ActionId::derived_from(&seed.concat().into()),
                subject,
                reason: reason.cloned(),
                requested_by: vec![asker],
                filed: now,
                expires: now.plus(LIFETIME),
                settings,
                state: ActionState::Pending,
                decided_by: None,
                decided: None,
            };
            requests.push(request.clone());
            drop_oldest(requests);
            Ok::<_, Refusal>(request)
        });
        Ok((filed.map_err(|_| Guard::LedgerFailed)??, evidence))
    }

    /// Whether approving a request for this would run nothing.
    pub(crate) fn is_dry_run(&self, subject: &Subject) -> bool {
        subject.kind().plan(&self.policy).dry_run
    }

    pub(crate) fn find(
        &self,
        id: &ActionId,
        now: Time,
    ) -> Result<Option<ActionRequest>, PortError> {
        self.transact(now, |requests| requests.iter().find(|one| one.id == *id).cloned())
    }

    /// One transaction over the requests as they stand at `now`.
    pub(super) fn transact<T>(
        &self,
        now: Time,
        work: impl FnOnce(&mut Vec<ActionRequest>) -> T,
    ) -> Result<T, PortError> {
        let (mut work, mut result) = (Some(work), None);
        self.ledger.transact(&mut |book| {
            let mut requests: Vec<_> =
                book.requests.iter().cloned().map(ActionRequest::from).collect();
            for request in &mut requests {
                request.state = match request.state {
                    // guard: request_expiry
                    ActionState::Pending if now >= request.expires => ActionState::Expired,
                    // guard: crash_is_unknown
                    ActionState::Running if !book.turn_is_taken => ActionState::Unknown,
                    state => state,
                };
            }
            result = work.take().map(|work| work(&mut requests));
            book.requests = requests.into_iter().map(Request::of).collect();
        })?;
        result.ok_or(PortError::Unavailable)
    }
}

fn drop_oldest(requests: &mut Vec<ActionRequest>) {
    let mut excess = requests.len().saturating_sub(MAX_KEPT);
    requests.retain(|one| {
        let is_dropped =
            excess > 0 && !matches!(one.state, ActionState::Pending | ActionState::Running);
        excess -= usize::from(is_dropped);
        !is_dropped
    });
}

//! The rules for filing requests, and for keeping them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::subject::Assessment;
use super::{
    ActionId, ActionRequest, ActionState, Details, Evidence, Isolation, Ledger, Remark, Request,
    ResponsePolicy, Subject,
};
use crate::guard::{Guard, Refusal, require};
use crate::port::{Context, PortError, Store};
use crate::record::Time;
use crate::text::Untrusted;
use crate::verdict::Verdicts;

const LIFETIME: Duration = Duration::from_mins(15);
const MAX_PENDING: usize = 20;
/// How many alerts the pending requests may name together, which bounds the ledger's size.
const MAX_PENDING_ALERTS: usize = 200_000;
const MAX_ASKERS: usize = 16;
/// Past this, the oldest finished requests are retired.
const MAX_KEPT: usize = 500;

/// What may be asked for, and the ledger. The action tools get these, and never the responder.
pub(crate) struct Requests {
    pub(crate) policy: Option<ResponsePolicy>,
    pub(crate) verdicts: Option<Arc<Verdicts>>,
    pub(crate) ledger: Arc<dyn Ledger>,
    /// How far back a triage group reaches.
    pub(crate) triage_window: Option<Duration>,
}

impl Requests {
    /// Files a request if policy allows it, or finds the one that is pending for the same thing.
    pub(crate) fn file(
        &self,
        subject: Subject,
        reason: Option<&Untrusted>,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<(ActionRequest, Evidence), Refusal> {
        let kind = subject.kind();
        let Assessment { evidence, allowed } = kind.assess(self, store, cx)?;
        allowed?;
        cx.go_on()?;

        let (now, identity) = (cx.now(), kind.identity());
        let settings = kind.settings_digest(self);
        let asker = Untrusted::from(cx.caller().name());
        let filed = self.transact(now, |requests| {
            let is_pending = |one: &ActionRequest| one.state == ActionState::Pending;
            let is_same = |one: &ActionRequest| one.subject == subject && one.settings == settings;
            // guard: same_request
            if let Some(same) = requests.iter_mut().find(|one| is_pending(one) && is_same(one)) {
                ask_again(same, asker, reason, now)?;
                return Ok(same.clone());
            }
            let pending = || requests.iter().filter(|one| is_pending(one));
            let alerts: usize = pending().map(|one| one.subject.size()).sum();
            // guard: pending_alerts_cap
            require(alerts + subject.size() <= MAX_PENDING_ALERTS, Guard::PendingCap)?;
            let pending = pending().count();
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
                details: Details::default(),
            };
            requests.push(request.clone());
            Ok::<_, Refusal>(request)
        });
        Ok((filed.map_err(|_| Guard::LedgerFailed)??, evidence))
    }

    /// Whether approving a request for this would run nothing.
    pub(crate) fn is_dry_run(&self, subject: &Subject) -> bool {
        subject.kind().plan(self).dry_run
    }

    /// How long a program may run, which is how long an approval may keep another waiting.
    pub(super) fn time_limit(&self) -> Duration {
        self.policy.as_ref().map_or(Duration::from_secs(30), ResponsePolicy::time_limit)
    }

    /// A request, retired or not.
    pub(crate) fn find(
        &self,
        id: &ActionId,
        now: Time,
    ) -> Result<Option<ActionRequest>, PortError> {
        match self.transact(now, |requests| requests.iter().find(|one| one.id == *id).cloned())? {
            Some(request) => Ok(Some(request)),
            None => Ok(self.ledger.retired(Some(id))?.pop()),
        }
    }

    /// One transaction over the requests of all kinds, oldest first, as they stand at `now`.
    pub(super) fn transact<T>(
        &self,
        now: Time,
        work: impl FnOnce(&mut Vec<ActionRequest>) -> T,
    ) -> Result<T, PortError> {
        let (mut work, mut result) = (Some(work), None);
        self.ledger.transact(&mut |book| {
            let of_hosts = book.requests.iter().cloned().map(ActionRequest::from);
            let mut requests = Vec::from_iter(of_hosts.chain(book.verdict_requests.drain(..)));
            requests.sort_by_key(|request| request.filed);
            for request in &mut requests {
                request.state = match request.state {
                    // guard: request_expiry
                    ActionState::Pending if now >= request.expires => ActionState::Expired,
                    // guard: crash_is_unknown
                    ActionState::Running if !book.turn_is_taken => self.after_crash(request),
                    state => state,
                };
            }
            result = work.take().map(|work| work(&mut requests));
            book.retired = retire_oldest(&mut requests);
            book.requests.clear();
            for request in requests {
                match Request::of(&request) {
                    Some(of_host) => book.requests.push(of_host),
                    None => book.verdict_requests.push(request.without_members_once_over()),
                }
            }
        })?;
        result.ok_or(PortError::Unavailable)
    }

    /// The state of a request whose approving process died while it ran.
    pub(super) fn after_crash(&self, request: &ActionRequest) -> ActionState {
        request.subject.kind().after_crash(self, &request.id)
    }
}

/// Past [`MAX_ASKERS`] reasons, only the audit trail has a further one.
fn ask_again(
    request: &mut ActionRequest,
    asker: Untrusted,
    reason: Option<&Untrusted>,
    now: Time,
) -> Result<(), Refusal> {
    if !request.requested_by.contains(&asker) {
        require(request.requested_by.len() < MAX_ASKERS, Guard::Busy)?;
        request.requested_by.push(asker.clone());
    }
    let is_new = |reason: &&Untrusted| request.reasons().all(|(_, known)| known != *reason);
    let has_room = request.details.further_reasons.len() < MAX_ASKERS;
    if let Some(reason) = reason.filter(is_new).filter(|_| has_room) {
        request.details.further_reasons.push(Remark { by: asker, at: now, text: reason.clone() });
    }
    Ok(())
}

/// Takes out the oldest that nobody needs to see any more, and gives the decided ones among them.
fn retire_oldest(requests: &mut Vec<ActionRequest>) -> Vec<ActionRequest> {
    let mut excess = requests.len().saturating_sub(MAX_KEPT);
    if excess == 0 {
        return Vec::new();
    }
    let isolating = Isolation::all(requests).into_iter().flat_map(|one| one.rests_on);
    let isolating: HashSet<ActionId> = isolating.collect();
    // An isolation must not outlast the release that ended it, so these go in the order of decision.
    let mut order = Vec::from_iter(requests.iter().filter(|one| {
        // guard: isolations_are_kept
        let is_needed = isolating.contains(&one.id) || one.needs_attention();
        !is_needed && !matches!(one.state, ActionState::Pending | ActionState::Running)
    }));
    order.sort_by_key(|one| one.decided.unwrap_or(one.filed));
    excess = excess.min(order.len());
    let going: HashSet<_> = order.iter().take(excess).map(|one| one.id.clone()).collect();
    let gone = requests.extract_if(.., |one| going.contains(&one.id));
    gone.filter(|one| one.decided.is_some()).collect()
}

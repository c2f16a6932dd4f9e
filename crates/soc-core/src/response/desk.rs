//! The human side of an action.

use std::sync::Arc;

use super::subject::{Assessment, Plan};
use super::{
    ActionId, ActionRequest, ActionState, Ending, Objection, Requests, Responder, Review, Run,
};
use crate::port::{AuditEvent, AuditSink, Context, PortError, Scope, Store};
use crate::record::Time;

/// Proof that a human approved a request, that policy allowed it then, and that the audit trail
/// has it on disk. Only this file can make one, and no kind of action is carried out without one.
pub(super) struct Approval {
    request: ActionRequest,
    plan: Plan,
}

impl Approval {
    pub(super) fn request(&self) -> &ActionRequest {
        &self.request
    }

    pub(super) fn plan(&self) -> &Plan {
        &self.plan
    }
}

/// Where requests are reviewed and decided. Get one from [`Service::desk`](crate::Service::desk).
/// Each method takes the approver's [`Context`], made when the human acted.
pub struct Desk {
    pub(crate) requests: Arc<Requests>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) audit: Option<Arc<dyn AuditSink>>,
    pub(crate) responder: Arc<dyn Responder>,
}

impl Desk {
    /// Every request that is kept, of any kind, oldest first.
    pub fn list_any(&self, cx: &Context) -> Result<Vec<ActionRequest>, Objection> {
        self.transact(cx, |requests| Ok(requests.clone()))
    }

    /// One request of any kind, with its evidence.
    pub fn review_any(
        &self,
        id: &ActionId,
        cx: &Context,
    ) -> Result<Review<ActionRequest>, Objection> {
        let request = self.transact(cx, |requests| find(requests, id).cloned())?;
        let (policy, kind) = (&self.requests.policy, request.subject.kind());
        let Assessment { evidence, allowed } =
            kind.assess(policy, self.store.as_ref(), cx).map_err(|_| Objection::Unchecked)?;
        // guard: policy_checked_again
        let by_policy = allowed.map_err(|refusal| kind.objection(&refusal));
        let objection = self.may_approve(&request, cx).and(by_policy).err();
        let Plan { command, dry_run, .. } = kind.plan(policy);
        Ok(Review { request, evidence, command, dry_run, objection })
    }

    /// Approves the request with this [seal](ActionRequest::seal), runs it and checks the effect.
    pub fn approve(&self, id: &ActionId, seal: &str, cx: &Context) -> Result<Ending, Objection> {
        self.approve_and_run(id, seal, cx)
            .inspect_err(|objection| self.record_objection(*objection, id, cx))
    }

    /// Denies a request of any kind. That works without the audit trail, since nothing is done.
    pub fn deny_any(&self, id: &ActionId, cx: &Context) -> Result<ActionRequest, Objection> {
        let denied = self.transact(cx, |requests| {
            let request = find(requests, id)?;
            still_pending(request)?;
            Ok(decide(request, ActionState::Denied, cx))
        });
        let request = denied.inspect_err(|objection| self.record_objection(*objection, id, cx))?;
        let mut event = event_about("action_denied", &request, cx);
        (event.authorized, event.result_code) = (false, request.state.as_str());
        self.record(&event);
        Ok(request)
    }

    /// Waits until no action is running. Call it before the process ends.
    pub fn wait_until_idle(&self) {
        // A responder and its check each have the time limit.
        drop(self.requests.ledger.take_turn(self.requests.policy.time_limit() * 3));
    }

    fn approve_and_run(
        &self,
        id: &ActionId,
        seal: &str,
        cx: &Context,
    ) -> Result<Ending, Objection> {
        let review = self.review_any(id, cx)?;
        review.objection.map_or(Ok(()), Err)?;
        let (policy, ledger) = (&self.requests.policy, &self.requests.ledger);
        let kind = review.request.subject.kind();
        // guard: action_offered
        if !kind.is_offered(policy) {
            return Err(Objection::SettingsChanged);
        }
        let plan = kind.plan(policy);
        let _turn = ledger.take_turn(policy.time_limit() * 2).map_err(|error| match error {
            PortError::Stopped => Objection::Busy,
            _ => Objection::LedgerFailed,
        })?;

        let request = self.transact(cx, |requests| {
            // This process holds the turn, so the one that was running these has died.
            for request in requests.iter_mut().filter(|one| one.state == ActionState::Running) {
                request.state = ActionState::Unknown;
            }
            let request = find(requests, id)?;
            // guard: approved_once
            self.may_approve(request, cx)?;
            // guard: approval_sealed
            if request.seal() != seal || review.request.seal() != seal {
                return Err(Objection::Altered);
            }
            let mut event = event_about("action_approved", request, cx);
            event.command.clone_from(&plan.command);
            // guard: approval_audited_first
            if !self.record(&event) {
                return Err(Objection::AuditFailed);
            }
            Ok(decide(request, ActionState::Running, cx))
        })?;

        let approval = Approval { request, plan };
        // guard: response_dry_run
        let mut ending = if approval.plan.dry_run {
            Ending { state: ActionState::DryRun, action: None, check: None, recorded: false }
        } else {
            approval.request.subject.kind().carry_out(&approval, self.responder.as_ref())
        };
        ending.recorded = self.record_ending(&approval, &ending, cx);
        Ok(ending)
    }

    fn may_approve(&self, request: &ActionRequest, cx: &Context) -> Result<(), Objection> {
        still_pending(request)?;
        // guard: own_request
        if request.requested_by.iter().any(|asker| asker.raw() == cx.caller().name()) {
            return Err(Objection::OwnRequest);
        }
        // guard: settings_bound
        if request.settings != request.subject.kind().settings_digest(&self.requests.policy) {
            return Err(Objection::SettingsChanged);
        }
        Ok(())
    }

    fn transact<T>(
        &self,
        cx: &Context,
        work: impl FnOnce(&mut Vec<ActionRequest>) -> Result<T, Objection>,
    ) -> Result<T, Objection> {
        // guard: approve_scope
        if !cx.caller().may(Scope::Approve) {
            return Err(Objection::NotAnApprover);
        }
        self.requests.transact(now(cx), work).map_err(|_| Objection::LedgerFailed)?
    }

    fn record_ending(&self, approval: &Approval, ending: &Ending, cx: &Context) -> bool {
        let Approval { request, plan } = approval;
        let record = |name, result_code, command: Option<&[String]>, run: Option<&Run>| {
            let mut event = event_about(name, request, cx);
            (event.result_code, event.command) = (result_code, command.map(<[_]>::to_vec));
            event.exit_code = run.and_then(Run::exit_code);
            event.duration_ms = u64::try_from(cx.elapsed().as_millis()).unwrap_or(u64::MAX);
            self.record(&event)
        };
        let check = ending.check.as_ref();
        let checked = check.is_none()
            || record("action_checked", "OK", plan.verify_command.as_deref(), check);
        let (state, command) = (ending.state.as_str(), plan.command.as_deref());
        let finished = record("action_finished", state, command, ending.action.as_ref());
        let stored = self.transact(cx, |requests| {
            find(requests, &request.id).map(|stored| stored.state = ending.state)
        });
        checked && finished && stored.is_ok()
    }

    fn record_objection(&self, objection: Objection, id: &ActionId, cx: &Context) {
        let mut event = match self.requests.find(id, now(cx)) {
            Ok(Some(request)) => event_about("decision_refused", &request, cx),
            _ => AuditEvent::new("decision_refused", now(cx)),
        };
        event.approver = Some(cx.caller().name().to_owned());
        (event.authorized, event.result_code) = (false, objection.code().as_str());
        self.record(&event);
    }

    fn record(&self, event: &AuditEvent) -> bool {
        self.audit.as_ref().is_some_and(|sink| sink.append_durably(event).is_ok())
    }
}

fn now(cx: &Context) -> Time {
    cx.now().plus(cx.elapsed())
}

fn find<'r>(
    requests: &'r mut [ActionRequest],
    id: &ActionId,
) -> Result<&'r mut ActionRequest, Objection> {
    requests.iter_mut().find(|one| one.id == *id).ok_or(Objection::NoSuchRequest)
}

fn still_pending(request: &ActionRequest) -> Result<(), Objection> {
    match request.state {
        ActionState::Pending => Ok(()),
        state => Err(Objection::NotPending(state)),
    }
}

fn decide(request: &mut ActionRequest, state: ActionState, cx: &Context) -> ActionRequest {
    request.state = state;
    (request.decided_by, request.decided) = (Some(cx.caller().name().into()), Some(now(cx)));
    request.clone()
}

fn event_about(name: &'static str, request: &ActionRequest, cx: &Context) -> AuditEvent {
    let mut event = AuditEvent::new(name, now(cx));
    event.call_id = Some(cx.call_id().to_owned());
    event.principal = request.requested_by.first().map(|asker| asker.shortened(256));
    event.tool = Some(request.subject.kind().tool().to_owned());
    event.target = Some(request.subject.target().shortened(256));
    event.action_id = Some(request.id.to_string());
    event.approver = Some(cx.caller().name().to_owned());
    event
}

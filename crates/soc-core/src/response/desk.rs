//! The human side of an action.

use std::collections::HashSet;
use std::sync::Arc;

use super::audit::{add_note, event_about};
use super::subject::{Assessment, Plan};
use super::{
    ActionId, ActionRequest, ActionState, Cited, Ending, Isolation, Objection, Remark, Requests,
    Responder, Review, Run, Subject, details,
};
use crate::port::{AuditSink, Context, PortError, Scope, Store};
use crate::record::Time;
use crate::text::Untrusted;
use crate::verdict::Overlay;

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
    /// The requests of any kind that are not retired, oldest first. Among them is every one that is
    /// pending or [needs attention](ActionRequest::needs_attention).
    pub fn list_any(&self, cx: &Context) -> Result<Vec<ActionRequest>, Objection> {
        self.transact(cx, |requests| Ok(requests.clone()))
    }

    /// The requests that are no longer pending, retired ones too, the last to end first.
    pub fn history(&self, cx: &Context) -> Result<Vec<ActionRequest>, Objection> {
        let mut all = self.list_any(cx)?;
        all.reverse();
        let retired = self.requests.ledger.retired(None).map_err(|_| Objection::LedgerFailed)?;
        all.extend(retired.into_iter().rev());
        // A crash can leave a request in both.
        let mut seen = HashSet::new();
        all.retain(|one| one.state != ActionState::Pending && seen.insert(one.id.clone()));
        all.sort_by_key(|one| std::cmp::Reverse(one.decided.unwrap_or(one.expires)));
        Ok(all)
    }

    /// One request of any kind, retired or not. It reads no record.
    pub fn find(&self, id: &ActionId, cx: &Context) -> Result<ActionRequest, Objection> {
        require_approver(cx)?;
        let found = self.requests.find(id, now(cx)).map_err(|_| Objection::LedgerFailed)?;
        found.ok_or(Objection::NoSuchRequest)
    }

    /// One request of any kind, with its evidence.
    pub fn review_any(
        &self,
        id: &ActionId,
        cx: &Context,
    ) -> Result<Review<ActionRequest>, Objection> {
        let request = self.find(id, cx)?;
        let mut subject = request.subject.clone();
        if let Subject::Verdict(action) = &mut subject {
            action.members = self.members_of(id, action);
        }
        let kind = subject.kind();
        let assessed = self.with_store(|store| kind.assess(&self.requests, store, cx));
        let Assessment { mut evidence, allowed } = assessed.map_err(|_| Objection::Unchecked)?;
        // `not_looked_up` already says it if the alerts cannot be searched.
        let reasons = request.reasons().map(|(_, reason)| reason);
        let named = self.with_store(|store| Cited::named_in(reasons, store, cx));
        evidence.named_in_reasons = named.unwrap_or_default();
        if let Subject::Host(action) = &subject {
            evidence.isolation = Isolation::of(&action.host, &self.list_any(cx)?);
        }
        // guard: policy_checked_again
        let by_policy = allowed.map_err(|refusal| kind.objection(&refusal));
        let objection = self.may_approve(&request, cx).and(by_policy).err();
        let Plan { command, dry_run, .. } = kind.plan(&self.requests);
        Ok(Review { request, evidence, command, dry_run, objection })
    }

    /// Approves the request with this [seal](ActionRequest::seal), runs it and checks the effect.
    pub fn approve(&self, id: &ActionId, seal: &str, cx: &Context) -> Result<Ending, Objection> {
        self.approve_with_note(id, seal, "", cx)
    }

    /// The same, with what the approver has to say.
    pub fn approve_with_note(
        &self,
        id: &ActionId,
        seal: &str,
        note: &str,
        cx: &Context,
    ) -> Result<Ending, Objection> {
        details::note(note)
            .and_then(|note| self.approve_and_run(id, seal, note, cx))
            .inspect_err(|objection| self.record_objection(*objection, id, cx))
    }

    /// Denies a request of any kind. That works without the audit trail, since nothing is done.
    pub fn deny_any(
        &self,
        id: &ActionId,
        note: &str,
        cx: &Context,
    ) -> Result<ActionRequest, Objection> {
        let denied = self.transact(cx, |requests| {
            let request = find(requests, id)?;
            still_pending(request)?;
            Ok(decide(request, ActionState::Denied, details::note(note)?, cx))
        });
        let request = denied.inspect_err(|objection| self.record_objection(*objection, id, cx))?;
        let mut event = event_about("action_denied", &request, cx);
        (event.authorized, event.result_code) = (false, request.state.as_str());
        add_note(&mut event, request.details.note.as_ref());
        self.record(&event);
        Ok(request)
    }

    /// Notes that a human has seen to a request that [needs attention](ActionRequest::needs_attention).
    /// Any other request stays as it is.
    pub fn acknowledge(
        &self,
        id: &ActionId,
        note: &str,
        cx: &Context,
    ) -> Result<ActionRequest, Objection> {
        self.transact(cx, |requests| {
            let (request, note) = (find(requests, id)?, details::note(note)?);
            if request.needs_attention() {
                let mut event = event_about("action_acknowledged", request, cx);
                add_note(&mut event, note.as_ref());
                self.record(&event);
                let (by, text) = (cx.caller().name().into(), note.unwrap_or_default());
                request.details.acknowledged = Some(Remark { by, at: now(cx), text });
            }
            Ok(request.clone())
        })
    }

    /// Waits until no action is running. Call it before the process ends.
    pub fn wait_until_idle(&self) {
        // A responder and its check each have the time limit.
        drop(self.requests.ledger.take_turn(self.requests.time_limit() * 3));
    }

    fn approve_and_run(
        &self,
        id: &ActionId,
        seal: &str,
        note: Option<Untrusted>,
        cx: &Context,
    ) -> Result<Ending, Objection> {
        let review = self.review_any(id, cx)?;
        review.objection.map_or(Ok(()), Err)?;
        let kind = review.request.subject.kind();
        // guard: action_offered
        if !kind.is_offered(&self.requests) {
            return Err(Objection::SettingsChanged);
        }
        let plan = kind.plan(&self.requests);
        let _turn = self.take_turn()?;

        let request = self.transact(cx, |requests| {
            // This process holds the turn, so the one that was running these has died.
            for request in requests.iter_mut().filter(|one| one.state == ActionState::Running) {
                request.state = self.requests.after_crash(request);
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
            event.arguments = Some(kind.particulars()).filter(|all| !all.is_empty());
            add_note(&mut event, note.as_ref());
            // guard: approval_audited_first
            if !self.record(&event) {
                return Err(Objection::AuditFailed);
            }
            Ok(decide(request, ActionState::Running, note, cx))
        })?;

        let approval = Approval { request, plan };
        // guard: response_dry_run
        let mut ending = if approval.plan.dry_run {
            Ending { state: ActionState::DryRun, action: None, check: None, recorded: false }
        } else {
            let kind = approval.request.subject.kind();
            kind.carry_out(&approval, &self.requests, self.responder.as_ref())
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
        if request.settings != request.subject.kind().settings_digest(&self.requests) {
            return Err(Objection::SettingsChanged);
        }
        Ok(())
    }

    pub(super) fn take_turn(&self) -> Result<Box<dyn Send + '_>, Objection> {
        self.requests.ledger.take_turn(self.requests.time_limit() * 2).map_err(
            |error| match error {
                PortError::Stopped => Objection::Busy,
                _ => Objection::LedgerFailed,
            },
        )
    }

    /// The store as the tools see it.
    pub(super) fn with_store<T>(&self, read: impl FnOnce(&dyn Store) -> T) -> T {
        read(&Overlay::new(self.store.as_ref(), self.requests.verdicts.as_deref()))
    }

    pub(super) fn transact<T>(
        &self,
        cx: &Context,
        work: impl FnOnce(&mut Vec<ActionRequest>) -> Result<T, Objection>,
    ) -> Result<T, Objection> {
        require_approver(cx)?;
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
            let stored = find(requests, &request.id)?;
            let is_confirmed = check.is_some() && ending.state == ActionState::Verified;
            stored.state = ending.state;
            stored.details.last_verified = is_confirmed.then(|| now(cx));
            (stored.details.action, stored.details.check) = (ending.action.clone(), check.cloned());
            Ok(())
        });
        checked && finished && stored.is_ok()
    }
}

pub(super) fn require_approver(cx: &Context) -> Result<(), Objection> {
    // guard: approve_scope
    if !cx.caller().may(Scope::Approve) { Err(Objection::NotAnApprover) } else { Ok(()) }
}

pub(super) fn now(cx: &Context) -> Time {
    cx.now().plus(cx.elapsed())
}

pub(super) fn find<'r>(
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

fn decide(
    request: &mut ActionRequest,
    state: ActionState,
    note: Option<Untrusted>,
    cx: &Context,
) -> ActionRequest {
    (request.state, request.details.note) = (state, note);
    (request.decided_by, request.decided) = (Some(cx.caller().name().into()), Some(now(cx)));
    request.clone()
}

//! Which hosts are cut off now, and what a human may do about one.

use std::collections::BTreeMap;

use super::responder::{self, Connection};
use super::{Action, HostAction, Hostname};
use crate::join::likely_same_host;
use crate::port::Context;
use crate::record::Time;
use crate::response::audit::event_about;
use crate::response::desk::{find, now};
use crate::response::subject::Kind;
use crate::response::{
    ActionId, ActionRequest, ActionState, Desk, Exit, Objection, Subject, details,
};
use crate::text::Untrusted;

/// A host that is cut off, or may be, as far as the requests tell.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Isolation {
    /// The host.
    pub host: Hostname,
    /// The approval that cut it off. Its state says how sure that is.
    pub request: ActionRequest,
    /// When a check last found it cut off.
    pub last_verified: Option<Time>,
    /// The requests without which the ledger would no longer tell this.
    pub(in crate::response) rests_on: Vec<ActionId>,
}

impl Isolation {
    /// By host. A host counts as cut off until it is known that it no longer is.
    pub(in crate::response) fn all(requests: &[ActionRequest]) -> Vec<Self> {
        use ActionState::{Unknown, Unverified, Verified};
        let mut decided = Vec::from_iter(requests.iter().filter(|one| one.decided.is_some()));
        decided.sort_by_key(|one| one.decided);
        let mut by_host: BTreeMap<&str, Self> = BTreeMap::new();
        for request in decided {
            let Subject::Host(HostAction { action, host }) = &request.subject else { continue };
            let (name, details) = (host.as_str(), &request.details);
            let is_connected = details.check.as_ref().is_some_and(|it| it.exit == Exit::Code(1));
            match (action, request.state) {
                (Action::Isolate, Unverified) if is_connected && details.acknowledged.is_some() => {
                    by_host.remove(name);
                }
                (Action::Isolate, state @ (Verified | Unverified | Unknown)) => {
                    // The ledger's first format has no times of checks.
                    let verified = request.decided.filter(|_| state == Verified);
                    let (host, last_verified) = (host.clone(), details.last_verified.or(verified));
                    let (rests_on, request) = (vec![request.id.clone()], request.clone());
                    let mut new = Self { host, request, last_verified, rests_on };
                    if let Some(old) = by_host.remove(name) {
                        new.last_verified = new.last_verified.max(old.last_verified);
                        // It has been cut off ever since.
                        if (old.request.state, state) == (Verified, Verified) {
                            new.rests_on.push(old.request.id.clone());
                            new.request = old.request;
                        }
                    }
                    by_host.insert(name, new);
                }
                (Action::Release, Verified) => drop(by_host.remove(name)),
                // guard: doubtful_release_keeps_isolation
                (Action::Release, Unverified) if details.check.is_none() => {
                    drop(by_host.remove(name))
                }
                _ => {}
            }
        }
        by_host.into_values().collect()
    }

    /// The one that this host is under, by any spelling of its name.
    pub(in crate::response) fn of(host: &Hostname, requests: &[ActionRequest]) -> Option<Self> {
        let (all, name) = (Self::all(requests), Untrusted::from(host.as_str()));
        let is_alike = |one: &&Self| likely_same_host(&one.host.as_str().into(), &name);
        all.iter().find(|one| one.host == *host).or_else(|| all.iter().find(is_alike)).cloned()
    }
}

impl Desk {
    /// The hosts that are cut off, or may be.
    pub fn isolated(&self, cx: &Context) -> Result<Vec<Isolation>, Objection> {
        self.transact(cx, |requests| Ok(Isolation::all(requests)))
    }

    /// Whether the policy has a command that releases a host, and one that checks it.
    pub fn can_release_and_check(&self) -> (bool, bool) {
        let policy = self.requests.policy.as_ref();
        policy.map_or((false, false), |it| (it.offers(Action::Release), it.can_verify()))
    }

    /// Files a request, in the caller's name, to release the host that this request isolated.
    /// Someone else must approve it.
    pub fn ask_to_release(
        &self,
        id: &ActionId,
        reason: &str,
        cx: &Context,
    ) -> Result<ActionRequest, Objection> {
        let action = HostAction { action: Action::Release, host: self.isolation(id, cx)?.host };
        if !action.is_offered(&self.requests) {
            return Err(Objection::NotConfigured);
        }
        let (reason, subject) = (details::note(reason)?, Subject::Host(action.clone()));
        let filed =
            self.with_store(|store| self.requests.file(subject, reason.as_ref(), store, cx));
        let (request, _) = filed.map_err(|refusal| action.objection(&refusal))?;
        let mut event = event_about("action_requested", &request, cx);
        (event.principal, event.approver) = (event.approver, None);
        self.record(&event);
        Ok(request)
    }

    /// Runs `verify` again on the host that this request isolated, and stores what it finds.
    pub fn check_again(&self, id: &ActionId, cx: &Context) -> Result<Isolation, Objection> {
        let _turn = self.isolation(id, cx).and_then(|_| self.take_turn())?;
        let Isolation { host, request, rests_on, .. } = self.isolation(id, cx)?;
        let plan = HostAction { action: Action::Isolate, host: host.clone() }.plan(&self.requests);
        let mut event = event_about("check_started", &request, cx);
        event.command.clone_from(&plan.verify_command);
        if plan.verify_command.is_none() || plan.dry_run {
            return Err(Objection::NotConfigured);
        }
        // guard: check_audited_first
        if !self.record(&event) {
            return Err(Objection::AuditFailed);
        }
        let check = responder::verify_only(id, &host, plan, self.responder.as_ref());
        let state = Connection::CutOff.state_after(check.exit);
        (event.event, event.exit_code, event.ts) = ("action_checked", check.exit_code(), now(cx));
        self.record(&event);
        // The newest, since it decides whether the host counts as cut off.
        let newest = rests_on.first().unwrap_or(id);
        self.transact(cx, |requests| {
            let stored = find(requests, newest)?;
            if state == ActionState::Verified {
                stored.details.last_verified = Some(now(cx));
            } else {
                stored.details.acknowledged = None;
            }
            (stored.state, stored.details.check) = (state, Some(check));
            Isolation::of(&host, requests).ok_or(Objection::NotIsolated)
        })
    }

    fn isolation(&self, id: &ActionId, cx: &Context) -> Result<Isolation, Objection> {
        self.isolated(cx)?
            .into_iter()
            .find(|one| one.rests_on.contains(id))
            .ok_or(Objection::NotIsolated)
    }
}

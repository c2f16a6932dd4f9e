//! Recording a verdict: which records it covers, its evidence, and what a human may do to it later.

mod cautions;
mod differences;
mod evidence;
mod gather;
mod revise;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::desk::Approval;
use super::request::digest;
use super::subject::{Assessment, Kind, Plan};
use super::{ActionId, ActionState, Ending, Objection, Requests, Responder};
use crate::guard::{Guard, Refusal};
use crate::port::{Context, IdSet, PortError, Store};
use crate::record::{RecordKind, VerdictKind};
use crate::text::Untrusted;
use crate::verdict::{Delivery, Happening, Revision, Target, Verdict};

/// A verdict that is asked for. Its serialized form is stored, and so is stable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct VerdictAction {
    /// What the records would be judged to be.
    pub verdict: VerdictKind,
    /// The record that was named.
    pub target: Target,
    /// How many of the records were flagged as `possible_injection` when it was filed.
    pub flagged: u64,
    /// The first few of those.
    flagged_examples: IdSet,
    /// All that it covers. Once the request is over, only an approved verdict has them.
    pub(super) members: IdSet,
}

impl VerdictAction {
    pub(crate) const TOOL: &'static str = "record_verdict";

    fn writes_back(&self, requests: &Requests) -> bool {
        requests.verdicts.as_ref().is_some_and(|all| all.writes_back(&self.target.source))
    }

    fn approved(&self, approval: &Approval, requests: &Requests) -> Option<Verdict> {
        let request = approval.request();
        Some(Verdict {
            id: request.id.clone(),
            target: self.target.clone(),
            requested_by: request.requested_by.clone(),
            approval: Revision {
                verdict: Some(self.verdict),
                reason: request.reason.clone().unwrap_or_default(),
                decided_by: request.decided_by.clone()?,
                decided: request.decided?,
                note: request.details.note.clone(),
                write_back: self.writes_back(requests).then(Delivery::default),
            },
            later: Vec::new(),
            members: self.members.clone(),
        })
    }
}

impl Kind for VerdictAction {
    fn verb(&self) -> &'static str {
        "verdict"
    }

    fn noun(&self) -> &'static str {
        if self.target.kind == RecordKind::Incidents { "incident" } else { "alert" }
    }

    fn target(&self) -> Untrusted {
        self.target.id.clone()
    }

    fn tool(&self) -> &'static str {
        Self::TOOL
    }

    fn particulars(&self) -> Map<String, Value> {
        let mut all = Map::new();
        all.insert("verdict".into(), json!(self.verdict));
        all.insert("records".into(), json!(self.target.count));
        all.insert("members_sha256".into(), digest(&json!(self.members)).into());
        all
    }

    fn identity(&self) -> Vec<Value> {
        // guard: verdict_members_sealed
        vec![json!(self)]
    }

    fn meaning(&self, state: ActionState) -> &'static str {
        match state {
            ActionState::Verified => "A human approved the verdict, and it was recorded.",
            ActionState::Failed => "It was approved, but could not be stored. No status changed.",
            ActionState::Unknown => {
                "It was approved, and whether it was stored is not known: the verdicts cannot be read."
            }
            other => other.meaning(),
        }
    }

    fn is_offered(&self, requests: &Requests) -> bool {
        requests.verdicts.is_some()
    }

    fn settings_digest(&self, requests: &Requests) -> String {
        digest(&json!([self.is_offered(requests), self.writes_back(requests)]))
    }

    fn assess(
        &self,
        requests: &Requests,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<Assessment, PortError> {
        evidence::gather(self, requests, store, cx)
    }

    fn objection(&self, refusal: &Refusal) -> Objection {
        match refusal.guard() {
            Guard::KnownRecord => Objection::RecordGone,
            Guard::GroupOfAlerts => Objection::Inconsistent,
            Guard::LedgerFailed => Objection::VerdictsFailed,
            _ => Objection::Unchecked,
        }
    }

    fn plan(&self, _: &Requests) -> Plan {
        Plan::default()
    }

    fn carry_out(&self, approval: &Approval, requests: &Requests, _: &dyn Responder) -> Ending {
        if let Some((all, verdict)) =
            requests.verdicts.as_ref().zip(self.approved(approval, requests))
        {
            // The log has told the operator of a failure, and is read back below.
            let _ = all.append(Happening::Approved(verdict.into()));
        }
        let state = self.after_crash(requests, &approval.request().id);
        Ending { state, action: None, check: None, recorded: false }
    }

    fn after_crash(&self, requests: &Requests, id: &ActionId) -> ActionState {
        match requests.verdicts.as_ref().map(|all| all.standing()) {
            // guard: verdict_is_read_back
            Some(Ok(standing)) if standing.get(id).is_some() => ActionState::Verified,
            Some(Ok(_)) => ActionState::Failed,
            _ => ActionState::Unknown,
        }
    }
}

//! The kinds of action.
//!
//! To add one, add a variant to [`Subject`] and implement [`Kind`] for its data. The compiler then
//! asks how it appears in answers ([`SubjectFields`]) and how a ledger stores it (`Request::of`).

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::desk::Approval;
use super::{
    Action, ActionId, ActionState, Ending, Evidence, HostAction, Objection, Requests, Responder,
    VerdictAction,
};
use crate::guard::Refusal;
use crate::port::{Context, PortError, Store};
use crate::record::{RecordKind, VerdictKind};
use crate::text::Untrusted;

/// What a request asks for. Two requests with equal subjects ask for the same thing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Subject {
    /// To isolate or release a host.
    Host(HostAction),
    /// To record a verdict on alerts or an incident.
    Verdict(Box<VerdictAction>),
}

impl Subject {
    /// What would be done, such as `isolate`.
    pub fn verb(&self) -> &'static str {
        self.kind().verb()
    }

    /// The sort of thing that it would be done to, such as `host`.
    pub fn noun(&self) -> &'static str {
        self.kind().noun()
    }

    /// The name or id of that thing.
    pub fn target(&self) -> Untrusted {
        self.kind().target()
    }

    /// The fields by which answers name it, such as `action` and `hostname`.
    pub fn fields(&self) -> impl Serialize + use<> {
        SubjectFields::of(self)
    }

    /// How many alerts it lists.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Host(_) => 0,
            Self::Verdict(action) => action.members.len(),
        }
    }

    pub(super) fn kind(&self) -> &dyn Kind {
        match self {
            Self::Host(action) => action,
            Self::Verdict(action) => &**action,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Isolate,
    Release,
    Verdict,
}

/// A subject, as the tools' answers have it. None of it is a record's text.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SubjectFields {
    action: Verb,
    #[serde(skip_serializing_if = "Option::is_none")]
    hostname: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<VerdictKind>,
    /// An id that fits the named record alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// How many alerts a verdict covers.
    #[serde(skip_serializing_if = "Option::is_none")]
    alerts: Option<u64>,
}

impl SubjectFields {
    pub(crate) fn of(subject: &Subject) -> Self {
        let only = |action| Self { action, hostname: None, verdict: None, id: None, alerts: None };
        match subject {
            Subject::Host(HostAction { action, host }) => {
                let verb = if *action == Action::Isolate { Verb::Isolate } else { Verb::Release };
                Self { hostname: Some(host.to_string()), ..only(verb) }
            }
            Subject::Verdict(action) => Self {
                verdict: Some(action.verdict),
                id: Some(action.target.sole_id.shortened(256)),
                alerts: (action.target.kind == RecordKind::Alerts).then_some(action.target.count),
                ..only(Verb::Verdict)
            },
        }
    }

    /// With a record under the id that the caller gave, so that the caller knows it again.
    pub(crate) fn asked_as(self, given: &Untrusted) -> Self {
        Self { id: self.id.map(|_| given.escaped()), ..self }
    }
}

/// What the ledger and the desk need to know of a kind of action. No method has a default, so
/// that a new kind must decide each.
pub(super) trait Kind {
    fn verb(&self) -> &'static str;

    fn noun(&self) -> &'static str;

    fn target(&self) -> Untrusted;

    /// The tool that asks for it, for the audit trail.
    fn tool(&self) -> &'static str;

    /// What the audit trail says of it, besides its target.
    fn particulars(&self) -> Map<String, Value>;

    /// Every value that tells it from another subject. A request's id and seal cover these.
    fn identity(&self) -> Vec<Value>;

    /// What a state means for this kind, in a sentence or two.
    fn meaning(&self, state: ActionState) -> &'static str;

    /// Whether the configuration allows this kind of request at all.
    fn is_offered(&self, requests: &Requests) -> bool;

    /// A digest of the settings that decide what an approval does.
    fn settings_digest(&self, requests: &Requests) -> String;

    /// Looks it up in the records, and checks it against policy. This happens when a request is
    /// filed, and again when it is approved.
    fn assess(
        &self,
        requests: &Requests,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<Assessment, PortError>;

    /// A refusal from [`Kind::assess`], as an approver is told of it.
    fn objection(&self, refusal: &Refusal) -> Objection;

    fn plan(&self, requests: &Requests) -> Plan;

    /// Does it, and checks the effect.
    fn carry_out(&self, approval: &Approval, requests: &Requests, with: &dyn Responder) -> Ending;

    /// What came of an approval whose process died.
    fn after_crash(&self, requests: &Requests, id: &ActionId) -> ActionState;
}

/// What the records and policy say of a subject.
pub(super) struct Assessment {
    pub(super) evidence: Evidence,
    pub(super) allowed: Result<(), Refusal>,
}

/// What an approval would run.
#[derive(Clone, Debug, Default)]
pub(super) struct Plan {
    pub(super) command: Option<Vec<String>>,
    pub(super) verify_command: Option<Vec<String>>,
    /// For each of the commands.
    pub(super) time_limit: Duration,
    pub(super) dry_run: bool,
}

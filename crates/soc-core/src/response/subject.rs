//! The kinds of action.
//!
//! To add one, add a variant to [`Subject`] and implement [`Kind`] for its data. The compiler then
//! asks how it appears in answers ([`SubjectFields`]) and how a ledger stores it (`Request::of`).

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::desk::Approval;
use super::{Action, Ending, Evidence, HostAction, Objection, Responder, ResponsePolicy};
use crate::guard::Refusal;
use crate::port::{Context, PortError, Store};
use crate::text::Untrusted;

/// What a request asks for. Two requests with equal subjects ask for the same thing.
///
/// It serializes as the fields by which answers name it, such as `action` and `hostname`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "SubjectFields")]
#[non_exhaustive]
pub enum Subject {
    /// To isolate or release a host.
    Host(HostAction),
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

    pub(super) fn kind(&self) -> &dyn Kind {
        match self {
            Self::Host(action) => action,
        }
    }
}

/// A subject, as the tools' answers have it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SubjectFields {
    action: Action,
    hostname: String,
}

impl From<Subject> for SubjectFields {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::Host(HostAction { action, host }) => {
                Self { action, hostname: host.to_string() }
            }
        }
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

    /// Every value that tells it from another subject. A request's id and seal cover these.
    fn identity(&self) -> Vec<Value>;

    /// Whether the configuration allows this kind of request at all.
    fn is_offered(&self, policy: &ResponsePolicy) -> bool;

    /// A digest of the settings that decide what an approval does.
    fn settings_digest(&self, policy: &ResponsePolicy) -> String;

    /// Looks it up in the records, and checks it against policy. This happens when a request is
    /// filed, and again when it is approved.
    fn assess(
        &self,
        policy: &ResponsePolicy,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<Assessment, PortError>;

    /// A refusal from [`Kind::assess`], as an approver is told of it.
    fn objection(&self, refusal: &Refusal) -> Objection;

    fn plan(&self, policy: &ResponsePolicy) -> Plan;

    /// Does it, and checks the effect.
    fn carry_out(&self, approval: &Approval, responder: &dyn Responder) -> Ending;
}

/// What the records and policy say of a subject.
pub(super) struct Assessment {
    pub(super) evidence: Evidence,
    pub(super) allowed: Result<(), Refusal>,
}

/// What an approval would run.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub(super) command: Option<Vec<String>>,
    pub(super) verify_command: Option<Vec<String>>,
    /// For each of the commands.
    pub(super) time_limit: Duration,
    pub(super) dry_run: bool,
}

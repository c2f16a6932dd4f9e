//! Isolating and releasing a host: its policy, its evidence, and the programs that do it.

mod evidence;
mod hostname;
mod isolation;
mod policy;
mod request;
mod responder;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use hostname::Hostname;
pub use isolation::Isolation;
pub use policy::{InvalidResponseSettings, ResponsePolicy, ResponseSettings};
pub use request::Request;
pub use responder::{Approved, Responder};

use self::evidence::Findings;
use self::responder::Connection;
use super::desk::Approval;
use super::subject::{Assessment, Kind, Plan};
use super::{ActionId, ActionState, Ending, Objection, Requests};
use crate::guard::{Guard, Refusal};
use crate::port::{Context, PortError, Store};
use crate::text::Untrusted;

/// What can be done to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Cut it off from the network.
    Isolate,
    /// Undo that.
    Release,
}

impl Action {
    /// Its verb.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Isolate => "isolate",
            Self::Release => "release",
        }
    }

    /// The name of the tool that asks for it.
    pub(crate) const fn tool(self) -> &'static str {
        match self {
            Self::Isolate => "isolate_host",
            Self::Release => "release_host",
        }
    }
}

/// An action on one host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HostAction {
    /// What is asked for.
    pub action: Action,
    /// On which host.
    pub host: Hostname,
}

impl Kind for HostAction {
    fn verb(&self) -> &'static str {
        self.action.as_str()
    }

    fn noun(&self) -> &'static str {
        "host"
    }

    fn target(&self) -> Untrusted {
        self.host.as_str().into()
    }

    fn tool(&self) -> &'static str {
        self.action.tool()
    }

    fn identity(&self) -> Vec<Value> {
        let Self { action, host } = self;
        vec![json!(action), json!(host)]
    }

    fn particulars(&self) -> Map<String, Value> {
        Map::new()
    }

    fn meaning(&self, state: ActionState) -> &'static str {
        state.meaning()
    }

    fn is_offered(&self, requests: &Requests) -> bool {
        requests.policy.as_ref().is_some_and(|policy| policy.offers(self.action))
    }

    fn settings_digest(&self, requests: &Requests) -> String {
        requests.policy.as_ref().map(ResponsePolicy::digest).unwrap_or_default()
    }

    fn assess(
        &self,
        requests: &Requests,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<Assessment, PortError> {
        let findings = Findings::gather(&self.host, store, cx)?;
        let policy = requests.policy.as_ref().ok_or(Guard::HostUnchecked.into());
        let allowed = policy.and_then(|policy| findings.check(policy));
        Ok(Assessment {
            evidence: findings.evidence,
            allowed: allowed.map_err(|no| no.at("hostname")),
        })
    }

    fn objection(&self, refusal: &Refusal) -> Objection {
        match refusal.guard() {
            Guard::ProtectedHost => Objection::Protected,
            Guard::KnownHost => Objection::UnknownHost,
            Guard::PendingCap | Guard::Busy => Objection::TooManyPending,
            Guard::LedgerFailed => Objection::LedgerFailed,
            _ => Objection::Unchecked,
        }
    }

    fn plan(&self, requests: &Requests) -> Plan {
        let of = |policy: &ResponsePolicy| Plan {
            command: policy.command(self.action, &self.host),
            verify_command: policy.verify_command(&self.host),
            time_limit: policy.time_limit(),
            dry_run: policy.is_dry_run(),
        };
        requests.policy.as_ref().map(of).unwrap_or_default()
    }

    fn carry_out(&self, approval: &Approval, _: &Requests, responder: &dyn Responder) -> Ending {
        let wanted = match self.action {
            Action::Isolate => Connection::CutOff,
            Action::Release => Connection::Connected,
        };
        responder::act_and_verify(approval, &self.host, wanted, responder)
    }

    fn after_crash(&self, _: &Requests, _: &ActionId) -> ActionState {
        ActionState::Unknown
    }
}

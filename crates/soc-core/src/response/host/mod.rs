//! Isolating and releasing a host: its policy, its evidence, and the programs that do it.

mod evidence;
mod hostname;
mod policy;
mod request;
mod responder;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use hostname::Hostname;
pub use policy::{InvalidResponseSettings, ResponsePolicy, ResponseSettings};
pub use request::Request;
pub use responder::{Approved, Responder};

use self::evidence::Findings;
use self::responder::Connection;
use super::desk::Approval;
use super::subject::{Assessment, Kind, Plan};
use super::{Ending, Objection};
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
#[derive(Clone, Debug, PartialEq, Eq)]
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

    fn is_offered(&self, policy: &ResponsePolicy) -> bool {
        policy.offers(self.action)
    }

    fn settings_digest(&self, policy: &ResponsePolicy) -> String {
        policy.digest()
    }

    fn assess(
        &self,
        policy: &ResponsePolicy,
        store: &dyn Store,
        cx: &Context,
    ) -> Result<Assessment, PortError> {
        let findings = Findings::gather(&self.host, store, cx)?;
        let allowed = findings.check(policy).map_err(|refusal| refusal.at("hostname"));
        Ok(Assessment { evidence: findings.evidence, allowed })
    }

    fn objection(&self, refusal: &Refusal) -> Objection {
        match refusal.guard() {
            Guard::ProtectedHost => Objection::Protected,
            Guard::KnownHost => Objection::UnknownHost,
            _ => Objection::Unchecked,
        }
    }

    fn plan(&self, policy: &ResponsePolicy) -> Plan {
        Plan {
            command: policy.command(self.action, &self.host),
            verify_command: policy.verify_command(&self.host),
            time_limit: policy.time_limit(),
            dry_run: policy.is_dry_run(),
        }
    }

    fn carry_out(&self, approval: &Approval, responder: &dyn Responder) -> Ending {
        let wanted = match self.action {
            Action::Isolate => Connection::CutOff,
            Action::Release => Connection::Connected,
        };
        responder::act_and_verify(approval, &self.host, wanted, responder)
    }
}

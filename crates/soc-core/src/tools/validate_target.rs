use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::discover_hosts::DiscoverHosts;
use super::scan_common_ports::ScanCommonPorts;
use crate::argument::{Checked, input, string};
use crate::guard::{Guard, Refusal};
use crate::scan::{Scans, Target};
use crate::text::Untrusted;
use crate::tool::{Call, Effects, Group, Tool};

pub(super) struct ValidateTarget(pub(super) Arc<Scans>);

/// Any string: a malformed one gets an answer, and no refusal.
pub(crate) struct Candidate(Option<Target>);

impl Checked for Candidate {
    fn schema() -> Value {
        json!({"type": "string"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        string(value).map(|text| Self(Target::parse(text)))
    }
}

input! {
    Input {
        target: Candidate = "One IPv4 address, or a subnet in CIDR form.";
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    authorized: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    allowed_tools: Vec<&'static str>,
}

impl Tool for ValidateTarget {
    const NAME: &'static str = "validate_target";
    const TITLE: &'static str = "Check a scan target";
    const GROUPS: &'static [Group] = &[];
    const DESCRIPTION: &'static str = "\
        Check whether an address or subnet may be scanned, without sending a packet. Example: \
        {\"target\":\"10.10.10.5\"}. Returns authorized, then the target in normal form and the \
        allowed_tools that take it, or the reason why not.";

    type Input = Input;
    type Answer = Answer;

    fn effects(&self) -> Effects {
        Scans::READS_POLICY
    }

    fn target(input: &Input) -> Option<Untrusted> {
        input.target.0.map(Target::text)
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let policy = &self.0.policy;
        let target = input.target.0.ok_or_else(|| Refusal::from(Guard::TargetFormat));
        match target.and_then(|target| policy.authorize_range(target).map(|_| target)) {
            Ok(target) => {
                let for_ports = policy.authorize_host(target).ok().map(|_| ScanCommonPorts::NAME);
                Ok(Answer {
                    authorized: true,
                    target: Some(target.to_string()),
                    reason: None,
                    allowed_tools: [DiscoverHosts::NAME].into_iter().chain(for_ports).collect(),
                })
            }
            Err(refusal) => {
                let guard = refusal.guard();
                call.cx.note(|event| {
                    // guard: validation_audited
                    event.authorized = false;
                    event.result_code = guard.code().as_str();
                });
                let reason = Some(guard.advice());
                Ok(Answer { authorized: false, target: None, reason, allowed_tools: Vec::new() })
            }
        }
    }
}

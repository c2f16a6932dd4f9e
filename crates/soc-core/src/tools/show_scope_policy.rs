use std::sync::Arc;

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::Serialize;

use crate::argument::input;
use crate::guard::Refusal;
use crate::scan::{Scans, Target};
use crate::tool::{Call, Effects, Group, Tool};

pub(super) struct ShowScopePolicy(pub(super) Arc<Scans>);

input! {
    Input {}
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    authorized_networks: Vec<String>,
    excluded: Vec<String>,
    ports: Vec<u16>,
    timeout_seconds: u64,
    dry_run: bool,
    permitted: &'static [&'static str],
    not_permitted: &'static [&'static str],
}

impl Tool for ShowScopePolicy {
    const NAME: &'static str = "show_scope_policy";
    const TITLE: &'static str = "Show the scan scope";
    const GROUPS: &'static [Group] = &[];
    const DESCRIPTION: &'static str = "\
        Show what this server may scan, before planning a scan. Only the operator can change it. \
        Example: {}. Returns authorized_networks, excluded, ports, timeout_seconds, dry_run, and \
        what is permitted and what is not. Sends no packet.";

    type Input = Input;
    type Answer = Answer;

    fn effects(&self) -> Effects {
        Scans::READS_POLICY
    }

    fn run(&self, _: Input, _: &Call<'_>) -> Result<Answer, Refusal> {
        let policy = &self.0.policy;
        let spell = |network: &Ipv4Net| Target::from(*network).to_string();
        Ok(Answer {
            authorized_networks: policy.networks().iter().map(spell).collect(),
            excluded: policy.excluded().iter().map(spell).collect(),
            ports: policy.ports().to_vec(),
            timeout_seconds: policy.time_limit().as_secs(),
            dry_run: policy.is_dry_run(),
            permitted: &[
                "Host discovery of one address, or a subnet of at most /22, wholly in scope",
                "A TCP connect scan of the listed ports on one host in scope",
            ],
            not_permitted: &[
                "Anything outside the authorized networks, or excluded from them",
                "IPv6, host names, ranges and lists",
                "Other ports, UDP, version or OS detection, scripts, and any nmap option",
                "More than one scan at a time",
            ],
        })
    }
}

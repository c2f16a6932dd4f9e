use std::net::Ipv4Addr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::argument::input;
use crate::guard::Refusal;
use crate::scan::{Scans, Target};
use crate::text::Untrusted;
use crate::tool::{Call, Effects, Group, Tool};

pub(super) struct ScanCommonPorts(pub(super) Arc<Scans>);

input! {
    Input {
        target: Target = "One IPv4 address in scope.";
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    target: Ipv4Addr,
    command: Vec<String>,
    dry_run: bool,
    ports_tested: Vec<u16>,
    open_ports: Vec<OpenPort>,
    message: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct OpenPort {
    port: u16,
    protocol: &'static str,
}

impl Tool for ScanCommonPorts {
    const NAME: &'static str = "scan_common_ports";
    const TITLE: &'static str = "Scan one host's common ports";
    const GROUPS: &'static [Group] = &[];
    const DESCRIPTION: &'static str = "\
        Find which of a fixed list of TCP ports are open on one host in scope, with nmap. It \
        connects to the host, and may take 30 seconds. Example: {\"target\":\"10.10.10.5\"}. \
        Returns the command, ports_tested and open_ports. When dry_run is true nothing was \
        scanned. show_scope_policy has the scope and the ports.";

    type Input = Input;
    type Answer = Answer;

    fn effects(&self) -> Effects {
        Scans::SCANS
    }

    fn target(input: &Input) -> Option<Untrusted> {
        Some(input.target.text())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let policy = &self.0.policy;
        let host = policy.authorize_host(input.target).map_err(|no| no.at("target"))?;
        let open = self.0.open_ports(&host, call)?;
        let message = match open.as_deref() {
            None => "Dry run: the command was not run, so nothing is known of this host's ports.",
            Some([]) => {
                "None of the tested ports accepted a connection. They may be closed or filtered, or the host may be off."
            }
            Some(_) => {
                "Only ports_tested were tried. A port's number does not prove what service it has."
            }
        };
        Ok(Answer {
            target: host.address(),
            command: host.command().argv().to_vec(),
            dry_run: open.is_none(),
            ports_tested: policy.ports().to_vec(),
            open_ports: open
                .into_iter()
                .flatten()
                .map(|port| OpenPort { port, protocol: "tcp" })
                .collect(),
            message,
        })
    }
}

//! From a well-formed target to the one command that may be run against it.

use std::net::Ipv4Addr;
use std::time::Duration;

use ipnet::Ipv4Net;

use super::policy::overlap;
use super::{ScanPolicy, ScanReport, Target};
use crate::guard::{Guard, Refusal, require};

const DISCOVERY: &str = "-sn -n --max-retries 1 --host-timeout 10s";
const DISCOVERY_HOST_TIMEOUT: Duration = Duration::from_secs(10);
const PORT_SCAN: &str = "-sT -n -Pn --open --max-retries 1 --host-timeout 30s -p";
const PORT_SCAN_HOST_TIMEOUT: Duration = Duration::from_secs(30);
const WIDEST_DISCOVERY: u8 = 22;

/// nmap's path and arguments. They are printed from parsed values, never copied from a caller.
#[derive(Debug)]
pub struct ScanCommand {
    argv: Vec<String>,
    time_limit: Duration,
}

impl ScanCommand {
    /// The program's absolute path, then its arguments.
    pub fn argv(&self) -> &[String] {
        &self.argv
    }

    /// How long it may run.
    pub fn time_limit(&self) -> Duration {
        self.time_limit
    }
}

/// One host whose ports policy allows to be scanned.
#[derive(Debug)]
pub struct AuthorizedHost {
    address: Ipv4Addr,
    command: ScanCommand,
}

impl AuthorizedHost {
    /// Its address.
    pub fn address(&self) -> Ipv4Addr {
        self.address
    }

    /// The command that scans it.
    pub fn command(&self) -> &ScanCommand {
        &self.command
    }

    /// Whether the scan of it may have timed out, with no sign of that but its absence.
    pub(crate) fn may_be_unfinished(&self, report: &ScanReport) -> bool {
        // guard: unlisted_host_timeout
        report.hosts.is_empty() && report.unlisted_timed_for >= Some(PORT_SCAN_HOST_TIMEOUT)
    }
}

/// Addresses among which policy allows hosts to be discovered.
#[derive(Debug)]
pub struct AuthorizedRange {
    subnets: Vec<Ipv4Net>,
    command: ScanCommand,
}

impl AuthorizedRange {
    /// What is left of the target without the exclusions.
    pub fn subnets(&self) -> &[Ipv4Net] {
        &self.subnets
    }

    /// The command that discovers hosts in them.
    pub fn command(&self) -> &ScanCommand {
        &self.command
    }

    /// Whether an address that the report leaves out may have timed out, and not been silent.
    pub(crate) fn may_be_unfinished(&self, report: &ScanReport) -> bool {
        // guard: unlisted_sweep_timeout
        report.unlisted_timed_for >= Some(DISCOVERY_HOST_TIMEOUT)
            && (report.hosts.len() as u64) < self.addresses()
    }

    pub(crate) fn addresses(&self) -> u64 {
        self.subnets.iter().map(|subnet| 1 << (32 - subnet.prefix_len())).sum()
    }
}

impl ScanPolicy {
    pub(crate) fn authorize_host(&self, target: Target) -> Result<AuthorizedHost, Refusal> {
        self.allowed_parts(target)?;
        require(target.host().is_some(), Guard::OneHost)?;
        let ports: Vec<_> = self.ports.iter().map(u16::to_string).collect();
        let options = format!("{PORT_SCAN} {}", ports.join(","));
        let address = target.network().addr();
        Ok(AuthorizedHost { address, command: self.command(&options, &[address.into()]) })
    }

    pub(crate) fn authorize_range(&self, target: Target) -> Result<AuthorizedRange, Refusal> {
        let subnets = self.allowed_parts(target)?;
        require(target.network().prefix_len() >= WIDEST_DISCOVERY, Guard::SubnetSize)?;
        Ok(AuthorizedRange { command: self.command(DISCOVERY, &subnets), subnets })
    }

    fn allowed_parts(&self, target: Target) -> Result<Vec<Ipv4Net>, Refusal> {
        let asked = target.network();
        let in_scope = Ipv4Net::aggregate(&self.networks).iter().any(|net| net.contains(&asked));
        require(in_scope, Guard::ScanScope)?;
        let is_network_or_broadcast = |net: &Ipv4Net| {
            net.prefix_len() < 31 && [net.network(), net.broadcast()].contains(&asked.addr())
        };
        let is_no_host =
            target.host().is_some() && self.networks.iter().any(is_network_or_broadcast);
        require(!is_no_host, Guard::BroadcastAddress)?;
        // guard: exclusions_left_out
        let parts = without(asked, &self.excluded);
        require(!parts.is_empty(), Guard::ScanExclusion)?;
        Ok(parts)
    }

    fn command(&self, options: &str, targets: &[Ipv4Net]) -> ScanCommand {
        let fixed = [self.nmap.as_str()].into_iter().chain(options.split(' ')).chain(["-oX", "-"]);
        let targets = targets.iter().map(|subnet| Target::from(*subnet).to_string());
        let argv = fixed.map(str::to_owned).chain(targets).collect();
        ScanCommand { argv, time_limit: self.time_limit }
    }
}

/// The fewest subnets that cover `network` and none of `excluded`. nmap is never given an
/// excluded address, so nothing depends on its own `--exclude`.
fn without(network: Ipv4Net, excluded: &[Ipv4Net]) -> Vec<Ipv4Net> {
    if excluded.iter().any(|one| one.contains(&network)) {
        return Vec::new();
    }
    if !excluded.iter().any(|one| overlap(one, &network)) {
        return vec![network];
    }
    let halves = network.subnets(network.prefix_len() + 1).into_iter().flatten();
    halves.flat_map(|half| without(half, excluded)).collect()
}

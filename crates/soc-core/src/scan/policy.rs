use std::path::Path;
use std::time::Duration;

use ipnet::Ipv4Net;
use serde::Deserialize;

use super::target::parse_network;

const DEFAULT_PORTS: [u16; 14] =
    [21, 22, 23, 25, 53, 80, 110, 139, 443, 445, 3306, 5432, 5900, 8080];
const MAX_PORTS: usize = 128;
const MAX_NETWORKS: usize = 128;
const WIDEST_NETWORK: u8 = 16;
pub(super) const MAX_SECONDS: u64 = 120;

/// The `[scan]` section, as it is written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ScanSettings {
    /// The private or loopback IPv4 networks that may be scanned, none wider than /16.
    pub networks: Vec<String>,
    /// Addresses and subnets inside them that may not.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// The TCP ports that a port scan tries. The default is 14 common ones.
    pub ports: Option<Vec<u16>>,
    /// The absolute path of nmap. The default is `/usr/bin/nmap`.
    pub nmap: Option<String>,
    /// How long a scan may run. The default, 120, is also the most.
    pub timeout_seconds: Option<u64>,
    /// Answer with the command, and run nothing.
    #[serde(default)]
    pub dry_run: bool,
}

/// What is wrong with a `[scan]` section.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` in [scan]: {problem}")]
pub struct InvalidScanSettings {
    key: &'static str,
    problem: String,
}

/// What may be scanned, and how. It exists only for settings that passed their checks.
#[derive(Clone, Debug)]
pub struct ScanPolicy {
    pub(super) networks: Vec<Ipv4Net>,
    pub(super) excluded: Vec<Ipv4Net>,
    pub(super) ports: Vec<u16>,
    pub(super) nmap: String,
    pub(super) time_limit: Duration,
    pub(super) dry_run: bool,
}

impl ScanPolicy {
    /// Checks the settings. There is no default scope.
    pub fn new(settings: ScanSettings) -> Result<Self, InvalidScanSettings> {
        let networks = read_networks("networks", &settings.networks)?;
        ensure(
            !networks.is_empty(),
            "networks",
            "list at least one, or remove the section to turn scans off",
        )?;
        for network in &networks {
            let is_private =
                |address: std::net::Ipv4Addr| address.is_private() || address.is_loopback();
            // guard: scope_private
            let private = is_private(network.network()) && is_private(network.broadcast());
            ensure(
                private,
                "networks",
                format!("{network} is neither private nor loopback; remove it"),
            )?;
            // guard: scope_width
            let narrow = network.prefix_len() >= WIDEST_NETWORK;
            ensure(narrow, "networks", format!("{network} is wider than /16; list its parts"))?;
        }
        let excluded = read_networks("exclude", &settings.exclude)?;
        for exclusion in &excluded {
            // A mistyped exclusion would leave the host that it was meant for in scope.
            let is_in_scope = networks.iter().any(|network| overlap(network, exclusion));
            ensure(
                is_in_scope,
                "exclude",
                format!("{exclusion} lies in none of `networks`; is it mistyped?"),
            )?;
        }

        let mut ports = settings.ports.unwrap_or_else(|| DEFAULT_PORTS.into());
        ports.sort_unstable();
        ports.dedup();
        let usable = (1..=MAX_PORTS).contains(&ports.len()) && !ports.contains(&0);
        ensure(usable, "ports", format!("list 1 to {MAX_PORTS} ports, each from 1 to 65535"))?;

        let nmap = settings.nmap.unwrap_or_else(|| "/usr/bin/nmap".into());
        // guard: nmap_absolute
        ensure(Path::new(&nmap).has_root(), "nmap", "give an absolute path")?;

        let seconds = settings.timeout_seconds.unwrap_or(MAX_SECONDS);
        let in_range = (1..=MAX_SECONDS).contains(&seconds);
        ensure(in_range, "timeout_seconds", format!("give 1 to {MAX_SECONDS}"))?;

        let time_limit = Duration::from_secs(seconds);
        Ok(Self { networks, excluded, ports, nmap, time_limit, dry_run: settings.dry_run })
    }

    /// The networks in scope.
    pub fn networks(&self) -> &[Ipv4Net] {
        &self.networks
    }

    /// What is left out of them.
    pub fn excluded(&self) -> &[Ipv4Net] {
        &self.excluded
    }

    /// The ports that a port scan tries, in ascending order.
    pub fn ports(&self) -> &[u16] {
        &self.ports
    }

    /// How long a scan may run.
    pub fn time_limit(&self) -> Duration {
        self.time_limit
    }

    /// Whether scans only show their command.
    pub(crate) fn is_dry_run(&self) -> bool {
        self.dry_run
    }
}

pub(super) fn overlap(a: &Ipv4Net, b: &Ipv4Net) -> bool {
    a.contains(b) || b.contains(a)
}

fn read_networks(key: &'static str, texts: &[String]) -> Result<Vec<Ipv4Net>, InvalidScanSettings> {
    ensure(texts.len() <= MAX_NETWORKS, key, format!("list at most {MAX_NETWORKS}"))?;
    let mut networks = Vec::new();
    for text in texts {
        let problem = format!("{text:?} is not an IPv4 address or network such as 10.10.10.0/24");
        let network = parse_network(text).ok_or(InvalidScanSettings { key, problem })?;
        let (whole, host) = (network.trunc(), network.addr());
        let advice = format!("{network} is ambiguous; write {whole} or {host}");
        ensure(whole == network, key, advice)?;
        if !networks.contains(&network) {
            networks.push(network);
        }
    }
    Ok(networks)
}

fn ensure(
    holds: bool,
    key: &'static str,
    problem: impl Into<String>,
) -> Result<(), InvalidScanSettings> {
    if holds { Ok(()) } else { Err(InvalidScanSettings { key, problem: problem.into() }) }
}

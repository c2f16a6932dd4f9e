use std::net::IpAddr;
use std::time::Duration;

use super::{AuthorizedHost, AuthorizedRange};
use crate::port::Context;
use crate::text::Untrusted;

/// Runs scans. It stops, and leaves no process behind, when the command's time limit passes or
/// [`Context::go_on`] fails.
pub trait Scanner: Send + Sync {
    /// Finds the hosts that answer.
    fn discover(&self, cx: &Context, range: &AuthorizedRange) -> Result<ScanReport, ScanFailure>;

    /// Finds one host's open ports.
    fn scan_ports(&self, cx: &Context, host: &AuthorizedHost) -> Result<ScanReport, ScanFailure>;
}

/// What a scan that ran to its end reported.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScanReport {
    /// The hosts that it lists. One that is down, or has no open port, may be left out.
    pub hosts: Vec<HostReport>,
    /// How many addresses it says that it tried.
    pub addresses_tried: Option<u64>,
    /// How many of them it counts as up.
    pub hosts_up: Option<u64>,
    /// How long an address that is not listed may have been timed, for a scanner that can give up
    /// on one without saying so.
    pub unlisted_timed_for: Option<Duration>,
}

/// One host in a report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostReport {
    /// Its address.
    pub address: IpAddr,
    /// Its hardware address, where the scanner saw one.
    pub mac: Option<Untrusted>,
    /// Whether it answered.
    pub up: bool,
    /// Whether the scanner gave up on it.
    pub timed_out: bool,
    /// Its listed ports; `None` where no port scan of it was finished.
    pub ports: Option<Vec<PortReport>>,
}

impl HostReport {
    /// A host that answered, with nothing else known.
    pub fn up(address: IpAddr) -> Self {
        Self { address, mac: None, up: true, timed_out: false, ports: None }
    }
}

/// One port in a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PortReport {
    /// Its number.
    pub number: u16,
    /// Whether its protocol is TCP.
    pub tcp: bool,
    /// Whether it accepted a connection.
    pub open: bool,
}

impl PortReport {
    /// An open TCP port.
    pub fn open(number: u16) -> Self {
        Self { number, tcp: true, open: true }
    }
}

/// Why a scan has no report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScanFailure {
    /// Another process is scanning.
    Busy,
    /// The program is missing, or could not be started.
    NotStarted,
    /// It failed, with this exit code unless a signal ended it.
    Failed(Option<i32>),
    /// It ran out of time, or the call was cancelled.
    Stopped,
    /// It wrote more than any scan should.
    TooMuchOutput,
    /// It exited with 0, but its report is cut off or malformed.
    Unreadable,
}

//! What happens around every scan: the dry run, the audit record, and the checks on its report.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Mutex, TryLockError};
use std::time::Duration;

use super::policy::MAX_SECONDS;
use super::{
    AuthorizedHost, AuthorizedRange, ScanCommand, ScanFailure, ScanPolicy, ScanReport, Scanner,
};
use crate::guard::{Guard, Refusal, require};
use crate::port::Scope;
use crate::tool::{Call, Effects};

/// The policy and the scanner that the four scan tools share.
pub(crate) struct Scans {
    pub(crate) policy: ScanPolicy,
    scanner: Arc<dyn Scanner>,
    scan_lock: Mutex<()>,
}

impl Scans {
    pub(crate) const READS_POLICY: Effects = Effects {
        scope: Scope::Scan,
        reads_store: false,
        untrusted_text: false,
        ..Effects::READS_RECORDS
    };

    pub(crate) const SCANS: Effects = Effects {
        time_limit: Duration::from_secs(MAX_SECONDS),
        contacts_target: true,
        runs_program: true,
        ..Self::READS_POLICY
    };

    pub(crate) fn new(policy: ScanPolicy, scanner: Arc<dyn Scanner>) -> Self {
        Self { policy, scanner, scan_lock: Mutex::default() }
    }

    /// The report of a discovery; `None` for a dry run.
    pub(crate) fn discover(
        &self,
        range: &AuthorizedRange,
        call: &Call<'_>,
    ) -> Result<Option<ScanReport>, Refusal> {
        let is_asked = |address| range.subnets().iter().any(|subnet| subnet.contains(&address));
        self.run(range.command(), is_asked, call, || self.scanner.discover(call.cx, range))
    }

    /// The host's open ports; `None` for a dry run.
    pub(crate) fn open_ports(
        &self,
        host: &AuthorizedHost,
        call: &Call<'_>,
    ) -> Result<Option<Vec<u16>>, Refusal> {
        let scan = || self.scanner.scan_ports(call.cx, host);
        let Some(report) = self.run(host.command(), |one| one == host.address(), call, scan)?
        else {
            return Ok(None);
        };
        // Before 7.92, nmap marks a host that timed out only by listing it without ports.
        let gave_up = host.may_be_unfinished(&report)
            || report.hosts.iter().any(|one| one.timed_out || (one.up && one.ports.is_none()));
        require(!gave_up, Guard::HostTimeout)?;
        let is_up = report.hosts.iter().any(|one| one.up) || report.hosts_up > Some(0);
        require(is_up, Guard::HostDown)?;

        let listed = || report.hosts.iter().flat_map(|one| one.ports.iter().flatten());
        let all_allowed = listed().all(|port| port.tcp && self.policy.ports.contains(&port.number));
        require(all_allowed, Guard::ReportPort)?;
        let is_open = |number: &u16| listed().any(|port| port.open && port.number == *number);
        Ok(Some(self.policy.ports.iter().copied().filter(is_open).collect()))
    }

    fn run(
        &self,
        command: &ScanCommand,
        is_asked: impl Fn(Ipv4Addr) -> bool,
        call: &Call<'_>,
        scan: impl FnOnce() -> Result<ScanReport, ScanFailure>,
    ) -> Result<Option<ScanReport>, Refusal> {
        call.cx.note(|event| event.command = Some(command.argv().to_vec()));
        // guard: scan_dry_run
        if self.policy.dry_run {
            return Ok(None);
        }
        let scan_lock = self.scan_lock.try_lock();
        require(!matches!(scan_lock, Err(TryLockError::WouldBlock)), Guard::OneScan)?;
        // guard: scan_audited_first
        call.record_first("scan_started")?;

        let scanned = scan();
        call.cx.note(|event| {
            event.exit_code = match scanned {
                Ok(_) | Err(ScanFailure::Unreadable) => Some(0),
                Err(ScanFailure::Failed(code)) => code,
                Err(_) => None,
            };
        });
        let report = scanned.map_err(guard_of)?;
        let on_target = |address| matches!(address, IpAddr::V4(address) if is_asked(address));
        require(report.hosts.iter().all(|host| on_target(host.address)), Guard::ReportHost)?;
        // With no route to its target, nmap tries nothing and still exits with 0.
        require(report.addresses_tried != Some(0), Guard::NoRoute)?;
        Ok(Some(report))
    }
}

fn guard_of(failure: ScanFailure) -> Guard {
    match failure {
        ScanFailure::Busy => Guard::OneScan,
        ScanFailure::NotStarted => Guard::ScannerMissing,
        ScanFailure::Failed(_) => Guard::ScannerFailed,
        ScanFailure::Stopped => Guard::ScanTimeLimit,
        ScanFailure::TooMuchOutput => Guard::ReportSize,
        ScanFailure::Unreadable => Guard::ReportCutOff,
    }
}

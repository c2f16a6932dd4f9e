//! The scanner that runs nmap.

mod route;
mod xml;

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use soc_core::port::Context;
use soc_core::scan::{
    AuthorizedHost, AuthorizedRange, ScanCommand, ScanFailure, ScanReport, Scanner,
};

pub use xml::parse_report;

use self::route::discount_unroutable;
use crate::audit::Access;
use crate::lock::Lock;
use crate::log::tell_operator;
use crate::process::{Captured, Job};

/// A discovery that finds all 1,024 hosts writes about a tenth of this.
const REPORT_BYTES: usize = 4 << 20;
const USUAL_PATHS: [&str; 3] = ["/usr/bin/nmap", "/usr/local/bin/nmap", "/opt/homebrew/bin/nmap"];

/// Runs the commands that a scan policy makes. Processes that share a state folder take turns.
pub struct Nmap {
    state: PathBuf,
    access: Access,
}

impl Nmap {
    /// A scanner with its lock under the `state` folder. Nothing is touched before the first scan.
    pub fn new(state: &Path, access: Access) -> Self {
        Self { state: state.to_owned(), access }
    }

    /// Where nmap is installed, among the usual places. `PATH` is never searched.
    pub fn locate() -> Option<&'static str> {
        USUAL_PATHS.into_iter().find(|path| Path::new(path).is_file())
    }

    fn run(&self, cx: &Context, command: &ScanCommand) -> Result<ScanReport, ScanFailure> {
        // If the state folder cannot be written, scans are still limited to one a process.
        let folder = self.access.create_folder(&self.state, "scan");
        let file = folder.and_then(|folder| self.access.open_file(&folder.join("turn")));
        let lock = file.and_then(|file| Lock::take(file, Duration::ZERO, "another scan to end"));
        // guard: one_scan_across_processes
        if matches!(lock, Ok(None)) {
            return Err(ScanFailure::Busy);
        }
        cx.go_on().map_err(|_| ScanFailure::Stopped)?;

        let (argv, time_limit) = (command.argv(), command.time_limit());
        let job = Job { argv, environment: &[], time_limit, stdout_bytes: REPORT_BYTES };
        let mut reported = None;
        let should_continue = |elapsed: Duration, report: &Captured| {
            if reported.replace(elapsed.as_secs()) != Some(elapsed.as_secs()) {
                cx.progress(
                    elapsed.as_secs_f64().floor(),
                    Some(time_limit.as_secs_f64()),
                    "scanning",
                );
            }
            // guard: scan_cancelled
            cx.go_on().is_ok() && !report.overflowed
        };
        let finished = job.run(should_continue).map_err(|error| {
            let program = argv.first().map_or("nmap", String::as_str);
            let advice = "install nmap, or set `nmap` in [scan]";
            tell_operator("scan_error", &format!("cannot start {program}: {error}; {advice}"));
            ScanFailure::NotStarted
        })?;
        match finished.status {
            _ if finished.stdout.overflowed => Err(ScanFailure::TooMuchOutput),
            None => Err(ScanFailure::Stopped),
            Some(status) if status.success() => parse_report(&finished.stdout.bytes),
            Some(status) => {
                tell_operator(
                    "scan_error",
                    &format!("nmap ended with {status}: {}", finished.stderr.text()),
                );
                Err(ScanFailure::Failed(status.code()))
            }
        }
    }
}

impl Scanner for Nmap {
    fn discover(&self, cx: &Context, range: &AuthorizedRange) -> Result<ScanReport, ScanFailure> {
        let spans =
            range.subnets().iter().map(|net| net.network().to_bits()..=net.broadcast().to_bits());
        Ok(discount_unroutable(self.run(cx, range.command())?, spans.flatten().map(Ipv4Addr::from)))
    }

    fn scan_ports(&self, cx: &Context, host: &AuthorizedHost) -> Result<ScanReport, ScanFailure> {
        Ok(discount_unroutable(self.run(cx, host.command())?, [host.address()].into_iter()))
    }
}

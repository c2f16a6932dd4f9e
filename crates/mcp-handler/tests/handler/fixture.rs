//! A service whose tools wait, stop or panic on demand. The transports' tests use it too.

#![allow(dead_code, reason = "each of three suites uses a part of it")]

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mcp_handler::{Handler, Limits};
use serde_json::{Value, json};
use soc_core::Service;
use soc_core::lookup::{Lookup, LookupSettings, Rows, Table};
use soc_core::port::{AuditEvent, AuditSink, Context, PortError};
use soc_core::record::Alert;
use soc_core::scan::{
    AuthorizedHost, AuthorizedRange, ScanFailure, ScanPolicy, ScanReport, ScanSettings, Scanner,
};

pub(crate) const CANARY: &str = "canary7f3a";
/// Far longer than anything here takes, so it is reached only by a test that fails.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(20);

/// The tools are the SOC tools, the scan tools over a scanner that sends nothing, and four
/// lookups: `quick`; `slow`, which waits until it is released or stopped, as scans do; `unstoppable`,
/// which cannot be stopped; and `broken`, which panics.
#[derive(Default)]
pub(crate) struct Fixture {
    released: AtomicBool,
    started: AtomicUsize,
    stopped: AtomicUsize,
    events: Mutex<Vec<AuditEvent>>,
    last_thread: Mutex<Option<String>>,
}

impl Fixture {
    pub(crate) fn open(limits: impl FnOnce(&mut Limits)) -> (Arc<Self>, Handler) {
        mcp_handler::log::write_to(std::io::sink());
        let fixture = Arc::new(Self::default());
        let mut scan = ScanSettings::default();
        scan.networks = vec!["127.0.0.0/24".into()];
        let mut builder = Service::builder()
            .records([Alert::new("A-1")])
            .scans(ScanPolicy::new(scan).unwrap(), fixture.clone())
            .audit(fixture.clone(), false);
        for tool in ["quick", "slow", "unstoppable", "broken"] {
            let mut settings = LookupSettings::default();
            (settings.tool, settings.description) = (tool.into(), "Looks up a tank.".into());
            (settings.key, settings.pattern) = ("tank".into(), "TK-[0-9]+".into());
            (settings.columns, settings.source) = (vec!["site".into()], "Tests".into());
            let lookup = Lookup::new(settings).unwrap();
            let row = |column: &str| Some(if column == "tank" { "TK-1" } else { "North" });
            let rows = lookup.rows([row]).unwrap();
            builder =
                builder.lookup(lookup, Arc::new(Tanks { tool, rows, fixture: fixture.clone() }));
        }
        let mut chosen = Limits::default();
        limits(&mut chosen);
        (fixture, Handler::with_limits(Arc::new(builder.build().unwrap()), "test", chosen))
    }

    pub(crate) fn release(&self) {
        self.released.store(true, SeqCst);
    }

    /// How many calls have begun to wait.
    pub(crate) fn started(&self) -> usize {
        self.started.load(SeqCst)
    }

    /// How many of them were told to stop.
    pub(crate) fn stopped(&self) -> usize {
        self.stopped.load(SeqCst)
    }

    pub(crate) fn audited(&self) -> Vec<AuditEvent> {
        self.events.lock().unwrap().clone()
    }

    /// The name of the thread that audited the last call.
    pub(crate) fn last_thread(&self) -> Option<String> {
        self.last_thread.lock().unwrap().clone()
    }

    fn wait(&self, cx: &Context, obeys: bool) -> Result<(), PortError> {
        cx.progress(1.0, Some(2.0), "Waiting");
        self.started.fetch_add(1, SeqCst);
        let began = Instant::now();
        while !self.released.load(SeqCst) && began.elapsed() < TIMEOUT + TIMEOUT / 4 {
            if obeys && cx.go_on().is_err() {
                self.stopped.fetch_add(1, SeqCst);
                return Err(PortError::Stopped);
            }
            // The same figure again, which must not reach a client.
            cx.progress(1.0, Some(2.0), "Waiting");
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }
}

struct Tanks {
    tool: &'static str,
    rows: Rows,
    fixture: Arc<Fixture>,
}

impl Table for Tanks {
    fn rows(&self, cx: &Context) -> Result<Rows, PortError> {
        match self.tool {
            "quick" => {}
            "broken" => panic!("{CANARY}"),
            tool => self.fixture.wait(cx, tool == "slow")?,
        }
        Ok(self.rows.clone())
    }
}

impl Scanner for Fixture {
    fn discover(&self, cx: &Context, _: &AuthorizedRange) -> Result<ScanReport, ScanFailure> {
        Err(self.wait(cx, true).map_or(ScanFailure::Stopped, |()| ScanFailure::NotStarted))
    }

    fn scan_ports(&self, cx: &Context, _: &AuthorizedHost) -> Result<ScanReport, ScanFailure> {
        Err(self.wait(cx, true).map_or(ScanFailure::Stopped, |()| ScanFailure::NotStarted))
    }
}

impl AuditSink for Fixture {
    fn append(&self, event: &AuditEvent) -> Result<(), PortError> {
        *self.last_thread.lock().unwrap() = std::thread::current().name().map(Into::into);
        self.events.lock().unwrap().push(event.clone());
        Ok(())
    }

    fn append_durably(&self, event: &AuditEvent) -> Result<(), PortError> {
        self.append(event)
    }
}

/// Arguments that each of the lookups answers.
pub(crate) fn tank() -> Value {
    json!({"tank": "TK-1"})
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < TIMEOUT, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

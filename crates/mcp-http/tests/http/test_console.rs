//! A server with the operator console, over a responder that runs nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use mcp_handler::{Handler, Limits};
use mcp_http::{Console, NewToken};
use serde_json::json;
use soc_core::port::{Scope, Store};
use soc_core::record::{Alert, Asset, Record, Severity, Time};
use soc_core::response::{Approved, Exit, Responder, ResponsePolicy, Run};
use soc_core::{MemoryStore, Service};
use soc_host::approvals::FileLedger;
use soc_host::audit::{Access, AuditReader, AuditSettings, AuditTrail};
use tempfile::TempDir;

use crate::server::{Reply, Request, TestServer, token};

pub(crate) const HOSTILE: &str = "\"><script>alert(1)</script><img src=x onerror=alert(2)>\u{202e}";

#[derive(Default)]
struct Counter(AtomicUsize);

impl Responder for Counter {
    fn act(&self, _: &Approved) -> Run {
        self.0.fetch_add(1, SeqCst);
        Run::new(Exit::Code(0), HOSTILE)
    }

    fn verify(&self, _: &Approved) -> Run {
        Run::new(Exit::Code(0), "")
    }
}

pub(crate) struct TestConsole {
    pub(crate) server: TestServer,
    acts: Arc<Counter>,
    /// May ask and approve.
    pub(crate) asker: NewToken,
    pub(crate) lead: NewToken,
    pub(crate) reader: NewToken,
    pub(crate) state: TempDir,
}

pub(crate) fn records() -> Vec<Record> {
    let now = Time::from(SystemTime::now());
    let alert = |(days, severity): (u64, Severity)| {
        let mut alert = Alert::new(&format!("A-{days}-{severity}"));
        (alert.host, alert.title, alert.source) =
            (Some("wks-1".into()), Some(HOSTILE.into()), HOSTILE.into());
        (alert.severity, alert.timestamp) =
            (severity, Some(now.minus(Duration::from_hours(24 * days))));
        Record::from(alert)
    };
    let mut asset = Asset::default();
    (asset.hostname, asset.owner) = (Some("wks-1".into()), Some(HOSTILE.into()));
    let alerts = [(1, Severity::High), (1, Severity::Low), (9, Severity::Medium)].map(alert);
    alerts.into_iter().chain([asset.into()]).collect()
}

impl TestConsole {
    /// A server with one pending request, and `more` in its `[http]` section.
    pub(crate) fn open(more: &str) -> Self {
        Self::over(Arc::new(MemoryStore::new(records())), Limits::default(), more)
    }

    pub(crate) fn over(store: Arc<dyn Store>, limits: Limits, more: &str) -> Self {
        let (state, audit) = (tempfile::tempdir().unwrap(), AuditSettings::default());
        let settings = json!({"isolate": ["/q", "add", "{host}"], "verify": ["/q"]});
        let policy = ResponsePolicy::new(serde_json::from_value(settings).unwrap()).unwrap();
        let ledger = Arc::new(FileLedger::new(state.path(), Access::new(&audit).unwrap()));
        let trail = Arc::new(AuditTrail::open(state.path(), &audit).unwrap());
        let service =
            Service::builder().store(store).actions(policy, ledger).audit(trail.clone(), true);
        let (service, acts) = (Arc::new(service.build().unwrap()), Arc::new(Counter::default()));
        let console = Console::new(&service, acts.clone(), AuditReader::new(state.path(), &audit))
            .watching(trail);

        let (asker, lead) = (token("asker", Scope::ALL), token("lead", &[Scope::Approve]));
        let reader = token("reader", &[Scope::Read, Scope::Respond]);
        let section = [more, asker.config(), lead.config(), reader.config()].join("\n");
        let server = TestServer::with_console(
            &section,
            Handler::with_limits(service, "test", limits),
            console,
        );
        let call =
            json!({"name": "isolate_host", "arguments": {"hostname": "wks-1", "reason": HOSTILE}});
        assert!(
            server.rpc("tools/call", call).bearer(asker.secret()).send().body.contains("pending")
        );
        Self { server, acts, asker, lead, reader, state }
    }

    pub(crate) fn post(&self, action: &str, form: &str) -> Request<'_> {
        let request = self.server.request("POST", &format!("/console/{action}"));
        request.header("Content-Type", "application/x-www-form-urlencoded").body(form)
    }

    /// The session's cookie.
    pub(crate) fn log_in(&self, token: &str) -> String {
        let reply = self.post("login", &format!("token={token}")).send();
        assert_eq!((reply.status, reply.header("location")), (303, Some("/console")));
        reply.header("set-cookie").unwrap().split(';').next().unwrap().to_owned()
    }

    pub(crate) fn home(&self, cookie: &str) -> Reply {
        self.server.request("GET", "/console").header("Cookie", cookie).send()
    }

    /// A page, as the lead sees it.
    pub(crate) fn get(&self, path: &str) -> Reply {
        self.server.request("GET", path).bearer(self.lead.secret()).send()
    }

    /// What the page's form would post.
    pub(crate) fn form(&self, cookie: &str) -> String {
        let page = self.home(cookie).body;
        let field = |name| {
            let rest = page.split(&format!("name=\"{name}\" value=\"")).nth(1).unwrap();
            format!("{name}={}", rest.split('"').next().unwrap())
        };
        ["csrf", "id", "seal"].map(field).join("&")
    }

    pub(crate) fn acted(&self) -> usize {
        self.acts.0.load(SeqCst)
    }
}

//! A service and its desk, over a ledger in memory and a responder that runs nothing.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::{Caller, Context, PortError, Scope, Store};
use soc_core::record::{Record, Severity};
use soc_core::response::{
    ActionId, ActionRequest, ActionState, Approved, Book, Desk, Exit, Ledger, Objection, Request,
    Responder, ResponsePolicy, Run,
};
use soc_core::{MemoryStore, Service, ServiceBuilder};

use crate::support::{NOW, Soc, Trail, alerts, asset, time};

type Hook = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(super) struct MemoryLedger {
    pub(super) requests: Mutex<Vec<Request>>,
    pub(super) verdict_requests: Mutex<Vec<ActionRequest>>,
    retired: Mutex<Vec<ActionRequest>>,
    pub(super) turn: AtomicBool,
    pub(super) broken: AtomicBool,
    /// Runs once, while the next approver waits for the turn.
    pub(super) before_turn: Mutex<Option<Hook>>,
}

struct TurnGuard<'s>(&'s MemoryLedger);

impl Drop for TurnGuard<'_> {
    fn drop(&mut self) {
        self.0.turn.store(false, SeqCst);
    }
}

impl Ledger for MemoryLedger {
    fn transact(&self, work: &mut dyn FnMut(&mut Book)) -> Result<(), PortError> {
        if self.broken.load(SeqCst) {
            return Err(PortError::Unavailable);
        }
        let mut requests = self.requests.lock().unwrap();
        let mut book = Book::new(requests.clone(), self.turn.load(SeqCst));
        book.verdict_requests = self.verdict_requests.lock().unwrap().clone();
        work(&mut book);
        *requests = book.requests;
        *self.verdict_requests.lock().unwrap() = book.verdict_requests;
        self.retired.lock().unwrap().extend(book.retired);
        Ok(())
    }

    fn retired(&self, only: Option<&ActionId>) -> Result<Vec<ActionRequest>, PortError> {
        let mut all = self.retired.lock().unwrap().clone();
        all.retain(|one| only.is_none_or(|id| one.id == *id));
        Ok(all)
    }

    fn take_turn(&self, _: Duration) -> Result<Box<dyn Send + '_>, PortError> {
        let before_turn = self.before_turn.lock().unwrap().take();
        if let Some(hook) = before_turn {
            hook();
        }
        if self.turn.swap(true, SeqCst) {
            Err(PortError::Stopped)
        } else {
            Ok(Box::new(TurnGuard(self)))
        }
    }
}

pub(super) struct FakeResponder {
    ran: Mutex<Vec<String>>,
    /// How the action and the check end.
    pub(super) exits: Mutex<[Exit; 2]>,
}

impl FakeResponder {
    fn run(&self, argv: &[String], which: usize) -> Run {
        self.ran.lock().unwrap().push(argv.join(" "));
        Run::new(self.exits.lock().unwrap()[which], format!("said {}", argv[1]))
    }
}

impl Responder for FakeResponder {
    fn act(&self, approved: &Approved) -> Run {
        self.run(approved.command(), 0)
    }

    fn verify(&self, approved: &Approved) -> Run {
        self.run(approved.verify_command().unwrap(), 1)
    }
}

/// The usual settings with these keys changed.
pub(super) fn policy(changes: Value) -> Result<ResponsePolicy, String> {
    let mut settings = json!({
        "isolate": ["/q", "add", "{host}"],
        "release": ["/q", "remove", "--host={host}"],
        "verify": ["/q", "status", "{host}"],
        "protected": ["dc-*", "*.dmz.example", "vault.corp.example", "10.0.0.99"],
    });
    settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    ResponsePolicy::new(serde_json::from_value(settings).unwrap())
        .map_err(|error| error.to_string())
}

pub(super) fn inventory_and_alerts() -> MemoryStore {
    let hosts = [
        ("WKS-1", "10.0.0.1"),
        ("wks-2.corp.example", "10.0.0.2"),
        ("DC-01", "10.0.0.10"),
        ("timeserver", "10.0.0.10"),
        ("gateway", "10.0.0.99"),
    ];
    let assets = hosts.map(|(name, address)| Record::from(asset(name, address, Severity::Low)));
    let seen = [
        "wks-1",
        "wks-1.corp.example",
        "laptop-9",
        "web1.dmz.example",
        "vault",
        "dc-02.corp.example",
    ];
    let seen =
        seen.iter().enumerate().map(|(n, host)| json!({"id": format!("A-{n}"), "host": host}));
    MemoryStore::new(alerts(seen.collect()).into_iter().chain(assets))
}

pub(super) fn approver(name: &str, minutes_later: u64) -> Context {
    let now = time(NOW).plus(Duration::from_mins(minutes_later));
    Context::new(Caller::new(name, [Scope::Approve]), "op-1", now)
}

pub(super) struct Fixture {
    pub(super) soc: Soc,
    pub(super) desk: Desk,
    pub(super) ledger: Arc<MemoryLedger>,
    pub(super) responder: Arc<FakeResponder>,
    pub(super) trail: Arc<Trail>,
}

impl Fixture {
    pub(super) fn new() -> Self {
        Self::with(json!({}), inventory_and_alerts())
    }

    pub(super) fn with(changes: Value, store: impl Store + 'static) -> Self {
        Self::build(changes, store, Arc::default(), Trail::default())
    }

    /// Fixtures that share a ledger stand for processes that share a state folder.
    pub(super) fn build(
        changes: Value,
        store: impl Store + 'static,
        ledger: Arc<MemoryLedger>,
        trail: Trail,
    ) -> Self {
        let builder = Service::builder().store(Arc::new(store));
        Self::of(builder.actions(policy(changes).unwrap(), ledger.clone()), ledger, trail)
    }

    pub(super) fn of(builder: ServiceBuilder, ledger: Arc<MemoryLedger>, trail: Trail) -> Self {
        let responder = Arc::new(FakeResponder {
            ran: Mutex::default(),
            exits: Mutex::new([Exit::Code(0); 2]),
        });
        let trail = Arc::new(trail);
        let soc = Soc::build(builder.audit(trail.clone(), false));
        Self { desk: soc.service.desk(responder.clone()).unwrap(), soc, ledger, responder, trail }
    }

    #[track_caller]
    pub(super) fn ask(&self, tool: &str, host: &str) -> ActionId {
        self.file(tool, json!({ "hostname": host }))
    }

    #[track_caller]
    pub(super) fn ask_verdict(&self, id: &str, verdict: &str, whole_group: bool) -> ActionId {
        let arguments =
            json!({"id": id, "verdict": verdict, "reason": "Backup", "whole_group": whole_group});
        self.file("record_verdict", arguments)
    }

    #[track_caller]
    pub(super) fn file(&self, tool: &str, arguments: Value) -> ActionId {
        ActionId::parse(self.soc.answer(tool, arguments)["action_id"].as_str().unwrap()).unwrap()
    }

    #[track_caller]
    pub(super) fn guard_for(&self, host: &str) -> Value {
        let error = self.soc.refusal("isolate_host", json!({ "hostname": host }));
        assert!(host.len() < 4 || !error.to_string().contains(host), "{error}");
        error["guard"].clone()
    }

    pub(super) fn approve_as(&self, id: &ActionId, cx: &Context) -> Result<ActionState, Objection> {
        let seal = self.desk.review_any(id, cx)?.request.seal();
        self.desk.approve(id, &seal, cx).map(|ending| ending.state)
    }

    pub(super) fn approve(&self, id: &ActionId) -> Result<ActionState, Objection> {
        self.approve_as(id, &approver("lead", 1))
    }

    pub(super) fn state(&self, id: &ActionId) -> Value {
        self.soc.answer("get_action_status", json!({ "action_id": id }))["state"].take()
    }

    pub(super) fn ran(&self) -> Vec<String> {
        self.responder.ran.lock().unwrap().clone()
    }
}

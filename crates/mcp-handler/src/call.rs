//! One call, from its place in the queue to its log line.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use soc_core::port::{Caller, Context, Control};
use soc_core::{Guard, Outcome, Service};
use tokio::sync::watch;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::pool::{Limits, Pool, QueueKey};
use crate::report::{Observers, logged};

/// How long work gets to notice that the server is stopping.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// As long as a tool that reads records gets.
const OPERATOR_READ_LIMIT: Duration = Duration::from_secs(30);

/// How far a call's work is.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub(crate) done: f64,
    pub(crate) total: Option<f64>,
    pub(crate) message: &'static str,
}

/// Holds only the latest report, so that a slow client never holds up the work.
pub(crate) type ProgressSender = watch::Sender<Option<Progress>>;

pub(crate) struct Runner {
    service: Arc<Service>,
    pool: Pool,
    longest_call: Duration,
    stopping: Arc<AtomicBool>,
    /// Sets this process's call ids apart from those of others that write the same audit trail.
    process: u64,
    calls: AtomicU64,
    pub(crate) observers: Arc<Observers>,
}

impl Runner {
    pub(crate) fn new(service: Arc<Service>, limits: Limits) -> Self {
        Self {
            service,
            pool: Pool::new(limits),
            longest_call: limits.longest_call,
            stopping: Arc::default(),
            process: getrandom::u64().unwrap_or_else(|_| std::process::id().into()),
            calls: AtomicU64::new(1),
            observers: Arc::default(),
        }
    }

    pub(crate) fn service(&self) -> &Arc<Service> {
        &self.service
    }

    pub(crate) async fn run(
        &self,
        caller: Caller,
        name: &str,
        arguments: Value,
        stop: CancellationToken,
        progress: Option<ProgressSender>,
    ) -> Outcome {
        let started = Instant::now();
        let tool = self.service.tool(name);
        let limit = tool.map_or(self.longest_call, |tool| tool.time_limit().min(self.longest_call));
        // From here on only the declared name is used: a caller's own spelling is kept nowhere.
        let name = tool.map_or("", |tool| tool.name());
        // guard: scans_apart
        let scans = tool.is_some_and(|tool| tool.is_scan() && caller.may(tool.scope()));
        let queue = if scans { QueueKey::Scan } else { QueueKey::Tool(name) };

        // guard: abandoned_work_stops
        let _stop_on_return = stop.clone().drop_guard();
        let control =
            CallControl { started, stop: stop.clone(), stopping: self.stopping.clone(), progress };
        let cx = Arc::new(self.context(caller).with_control(control));

        let permit =
            match stop.run_until_cancelled(self.pool.acquire(cx.caller().name(), queue)).await {
                Some(Some(permit)) if cx.go_on().is_ok() => permit,
                Some(None) => return self.end(name, Guard::Busy, &cx, None).await,
                _ => return self.end(name, Guard::TimeLimit, &cx, None).await,
            };
        let mut worker = spawn_blocking({
            let (service, name, cx) = (self.service.clone(), name.to_owned(), cx.clone());
            let observers = self.observers.clone();
            move || {
                // Work that ignores its time limit keeps its permit, so threads cannot pile up.
                let _permit = permit;
                observers.report(service.call(&name, &arguments, &cx), &cx)
            }
        });
        // A cancelled call is still awaited: its own audit record says best what was done.
        // guard: time_limit
        match timeout_at((started + limit).into(), &mut worker).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => self.end(name, Guard::Fault, &cx, None).await,
            Err(_) => self.end(name, Guard::TimeLimit, &cx, Some(worker)).await,
        }
    }

    pub(crate) async fn read_for_operator<T: Send + 'static>(
        &self,
        operator: Caller,
        read: impl FnOnce(&Context) -> T + Send + 'static,
    ) -> Result<T, Guard> {
        let (started, stop) = (Instant::now(), CancellationToken::new());
        let _stop_when_dropped = stop.clone().drop_guard();
        let control =
            CallControl { started, stop, stopping: self.stopping.clone(), progress: None };
        let cx = self.context(operator).with_control(control);
        let permit = self.pool.acquire(cx.caller().name(), QueueKey::OperatorRead).await;
        // guard: operator_read_pooled
        let permit = permit.ok_or(Guard::Busy)?;
        let worker = spawn_blocking(move || {
            let _permit = permit;
            read(&cx)
        });
        // guard: operator_read_time_limit
        let deadline = started + OPERATOR_READ_LIMIT.min(self.longest_call);
        let finished = timeout_at(deadline.into(), worker).await.map_err(|_| Guard::TimeLimit)?;
        finished.map_err(|_| Guard::Fault)
    }

    /// Fills in a prompt. It takes a place in the pool, as the audit trail may block.
    pub(crate) async fn prompt(
        &self,
        caller: Caller,
        name: String,
        arguments: Value,
    ) -> Result<Outcome, Guard> {
        let (service, cx) = (self.service.clone(), self.context(caller));
        let place = self.pool.acquire(cx.caller().name(), QueueKey::Tool("any prompt")).await;
        let place = place.ok_or(Guard::Busy)?;
        let worker = spawn_blocking(move || {
            let _place = place;
            logged(service.prompt(&name, &arguments, &cx))
        });
        worker.await.map_err(|_| Guard::Fault)
    }

    fn context(&self, caller: Caller) -> Context {
        let id = format!("{:016x}-{}", self.process, self.calls.fetch_add(1, Ordering::Relaxed));
        Context::new(caller, id, SystemTime::now().into())
    }

    /// Audits and logs a call whose params could not be read.
    pub(crate) fn record_malformed(&self, caller: Caller, name: &str) {
        let cx = self.context(caller);
        if let Some(outcome) = self.service.refuse(name, Guard::ArgumentsObject, &cx) {
            self.observers.report(outcome, &cx);
        }
    }

    /// Refuses the call from outside, unless its worker has just finished it.
    async fn end(
        &self,
        name: &str,
        guard: Guard,
        cx: &Arc<Context>,
        worker: Option<JoinHandle<Outcome>>,
    ) -> Outcome {
        let refuse = {
            let (service, name, cx) = (self.service.clone(), name.to_owned(), cx.clone());
            let observers = self.observers.clone();
            move || Some(observers.report(service.refuse(&name, guard, &cx)?, &cx))
        };
        if let Ok(Some(outcome)) = spawn_blocking(refuse).await {
            return outcome;
        }
        if let Some(worker) = worker
            && let Ok(outcome) = worker.await
        {
            return outcome;
        }
        // The audit sink panicked, and took the call's outcome with it. The call has ended, so
        // this runs nothing, and only returns the refusal that the service gives a late worker.
        self.service.call("", &Value::Null, cx)
    }

    pub(crate) async fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        let idle = async {
            while !self.pool.is_idle() {
                sleep(Duration::from_millis(10)).await;
            }
        };
        if timeout(STOP_TIMEOUT, idle).await.is_err() {
            soc_log::event("warning", [("message", "a call was still running at shutdown".into())]);
        }
    }
}

struct CallControl {
    started: Instant,
    stop: CancellationToken,
    stopping: Arc<AtomicBool>,
    progress: Option<ProgressSender>,
}

impl Control for CallControl {
    fn should_stop(&self) -> bool {
        self.stop.is_cancelled() || self.stopping.load(Ordering::Relaxed)
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    fn progress(&self, done: f64, total: Option<f64>, message: &'static str) {
        let Some(latest) = &self.progress else { return };
        latest.send_if_modified(|latest| {
            // MCP requires that progress grows.
            let grew = done.is_finite() && latest.is_none_or(|last| done > last.done);
            if grew {
                *latest = Some(Progress { done, total, message });
            }
            grew
        });
    }
}

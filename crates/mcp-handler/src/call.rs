//! One call, from its place in the queue to its log line.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use soc_core::port::{Caller, Context, Control};
use soc_core::{Guard, Outcome, Service, ToolDefinition};
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::job::Job;
use crate::pool::{Limits, Permit, Pool, QueueKey};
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
        let tool = self.service.tool(name);
        let queue = queue_of(tool, &caller);
        // guard: abandoned_work_stops
        let _stop_on_return = stop.clone().drop_guard();
        let job = self.job(caller, tool, stop.clone(), progress);

        let turn = self.pool.acquire(job.cx.caller().name(), queue);
        let permit = match stop.run_until_cancelled(turn).await {
            Some(Some(permit)) if job.cx.go_on().is_ok() => permit,
            Some(None) => return job.end(Guard::Busy, None).await,
            _ => return job.end(Guard::TimeLimit, None).await,
        };
        let mut worker = spawn_blocking({
            let job = job.clone();
            move || job.work(permit, &arguments)
        });
        // A cancelled call is still awaited: its own audit record says best what was done.
        // guard: time_limit
        match timeout_at(job.deadline.into(), &mut worker).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => job.end(Guard::Fault, None).await,
            Err(_) => job.end(Guard::TimeLimit, Some(worker)).await,
        }
    }

    /// Begins a call, if it need not wait for its turn.
    pub(crate) fn admit(
        &self,
        caller: Caller,
        name: &str,
        stop: CancellationToken,
    ) -> Option<(Arc<Job>, Permit)> {
        let tool = self.service.tool(name);
        let permit = self.pool.try_acquire(caller.name(), queue_of(tool, &caller))?;
        (!self.stopping.load(Ordering::Relaxed))
            .then(|| (self.job(caller, tool, stop, None), permit))
    }

    fn job(
        &self,
        caller: Caller,
        tool: Option<&ToolDefinition>,
        stop: CancellationToken,
        progress: Option<ProgressSender>,
    ) -> Arc<Job> {
        let started = Instant::now();
        let limit = tool.map_or(self.longest_call, |tool| tool.time_limit().min(self.longest_call));
        let control = CallControl { started, stop, stopping: self.stopping.clone(), progress };
        Arc::new(Job {
            service: self.service.clone(),
            observers: self.observers.clone(),
            name: tool.map_or("", ToolDefinition::name).to_owned(),
            cx: self.context(caller).with_control(control),
            deadline: started + limit,
        })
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

fn queue_of<'t>(tool: Option<&'t ToolDefinition>, caller: &Caller) -> QueueKey<'t> {
    // guard: scans_apart
    let scans = tool.is_some_and(|tool| tool.is_scan() && caller.may(tool.scope()));
    if scans { QueueKey::Scan } else { QueueKey::Tool(tool.map_or("", ToolDefinition::name)) }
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

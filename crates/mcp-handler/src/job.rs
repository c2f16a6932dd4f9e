//! A tool call that has begun. Its worker or a refusal from outside ends it, whichever is first.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use soc_core::port::Context;
use soc_core::{Guard, Outcome, Service};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::pool::Permit;
use crate::report::Observers;

pub(crate) struct Job {
    pub(crate) service: Arc<Service>,
    pub(crate) observers: Arc<Observers>,
    /// The declared name: a caller's own spelling is kept nowhere.
    pub(crate) name: String,
    pub(crate) cx: Context,
    pub(crate) deadline: Instant,
}

impl Job {
    /// It blocks. Work that ignores its time limit keeps its permit, so threads cannot pile up.
    pub(crate) fn work(&self, _permit: Permit, arguments: &Value) -> Outcome {
        self.observers.report(self.service.call(&self.name, arguments, &self.cx), &self.cx)
    }

    /// `None` if its worker has just finished it.
    pub(crate) fn refuse(self: &Arc<Self>, guard: Guard) -> JoinHandle<Option<Outcome>> {
        let job = self.clone();
        spawn_blocking(move || {
            Some(job.observers.report(job.service.refuse(&job.name, guard, &job.cx)?, &job.cx))
        })
    }

    /// Refuses the call, or else gives its worker's outcome.
    pub(crate) async fn end(
        self: &Arc<Self>,
        guard: Guard,
        worker: Option<JoinHandle<Outcome>>,
    ) -> Outcome {
        if let Ok(Some(outcome)) = self.refuse(guard).await {
            return outcome;
        }
        if let Some(worker) = worker
            && let Ok(outcome) = worker.await
        {
            return outcome;
        }
        // The audit sink panicked, and took the call's outcome with it. The call has ended, so
        // this runs nothing, and only returns the refusal that the service gives a late worker.
        self.service.call("", &Value::Null, &self.cx)
    }
}

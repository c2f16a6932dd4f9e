//! Counts lost events while the trail cannot be written, and logs the failure.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use serde::Serialize;
use serde_json::{Value, json};
use soc_core::record::Time;

const LOG_INTERVAL: Duration = Duration::from_secs(60);

/// Whether the trail can be written. It holds no path, so it may be shown to anyone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AuditHealth {
    /// Whether the last attempt worked.
    pub ok: bool,
    /// Why it did not.
    pub error: Option<String>,
    /// How many events this process has failed to record since it started.
    pub lost: u64,
}

#[derive(Default)]
pub(super) struct Outage {
    error: Option<String>,
    lost: u64,
    /// The lost events that no `events_lost` record covers yet: count, first time and last time.
    unrecorded: Option<(u64, Time, Time)>,
    logged_at: Option<Instant>,
    logged_as_failing: bool,
}

impl Outage {
    pub(super) fn health(&self) -> AuditHealth {
        AuditHealth { ok: self.error.is_none(), error: self.error.clone(), lost: self.lost }
    }

    pub(super) fn is_active(&self) -> bool {
        self.error.is_some()
    }

    pub(super) fn count_lost(&mut self, at: Time) {
        let (count, first, last) = self.unrecorded.unwrap_or((0, at, at));
        self.unrecorded = Some((count + 1, first.min(at), last.max(at)));
        self.lost += 1;
    }

    /// The detail of the `events_lost` record that is due.
    pub(super) fn unrecorded(&self) -> Option<Value> {
        self.unrecorded
            .map(|(count, first, last)| json!({"count": count, "first": first, "last": last}))
    }

    pub(super) fn mark_recorded(&mut self) {
        self.unrecorded = None;
    }

    /// Notes a failure, and gives the log line if one is due.
    pub(super) fn fail(&mut self, error: &io::Error, folder: &Path) -> Option<Value> {
        self.error = Some(error.to_string());
        // guard: audit_log_flood
        if self.logged_at.is_some_and(|at| at.elapsed() < LOG_INTERVAL) {
            return None;
        }
        (self.logged_at, self.logged_as_failing) = (Some(Instant::now()), true);
        Some(self.log_line("audit_failed", folder))
    }

    /// Notes a success, and gives the log line if one is due.
    pub(super) fn end(&mut self, folder: &Path) -> Option<Value> {
        self.error = None;
        std::mem::take(&mut self.logged_as_failing)
            .then(|| self.log_line("audit_recovered", folder))
    }

    /// The log line for a process that ends with losses that are not recorded.
    pub(super) fn exit_log_line(&self, folder: &Path) -> Option<Value> {
        self.unrecorded.map(|_| self.log_line("audit_failed", folder))
    }

    fn log_line(&self, event: &str, folder: &Path) -> Value {
        json!({
            "ts": Time::from(SystemTime::now()),
            "event": event,
            "folder": folder.to_string_lossy(),
            "error": self.error,
            "lost": self.lost,
        })
    }
}

pub(super) fn log(line: Option<Value>) {
    if let Some(line) = line {
        soc_log::line(&line.to_string());
    }
}

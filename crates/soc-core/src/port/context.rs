use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{AuditEvent, Gap, PortError, SourceStatus};
use crate::record::Time;

/// A group of things that a caller may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scope {
    /// Read alerts, incidents, intel, assets and lookup tables.
    Read,
    /// Run scoped scans.
    Scan,
    /// Ask for actions.
    Respond,
    /// Decide on actions. No tool has this scope.
    Approve,
    /// Read the server's metrics, and nothing else. No tool has this scope.
    Metrics,
}

impl Scope {
    /// Every scope.
    pub const ALL: &'static [Self] =
        &[Self::Read, Self::Scan, Self::Respond, Self::Approve, Self::Metrics];

    /// Its name in configuration and tokens.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Scan => "scan",
            Self::Respond => "respond",
            Self::Approve => "approve",
            Self::Metrics => "metrics",
        }
    }
}

/// Who makes a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    name: String,
    scopes: BTreeSet<Scope>,
}

impl Caller {
    /// A caller whom the audit trail knows as `name`.
    pub fn new(name: impl Into<String>, scopes: impl IntoIterator<Item = Scope>) -> Self {
        Self { name: name.into(), scopes: scopes.into_iter().collect() }
    }

    /// A caller who may use every tool, and may not approve.
    pub fn local(name: impl Into<String>) -> Self {
        Self::new(name, [Scope::Read, Scope::Scan, Scope::Respond])
    }

    /// The name in the audit trail.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the caller has this scope.
    pub fn may(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }
}

/// The clock and the client behind one call, as the program that makes the call knows them.
pub trait Control: Send + Sync {
    /// Whether the call ran out of time or was cancelled.
    fn should_stop(&self) -> bool;

    /// How long the call has run.
    fn elapsed(&self) -> Duration;

    /// Tells a client that asked for it how far the work is.
    fn progress(&self, _done: f64, _total: Option<f64>, _message: &'static str) {}
}

/// One call: who makes it, when, and whether it should stop. Make a new one for each call.
pub struct Context {
    caller: Caller,
    call_id: String,
    now: Time,
    control: Option<Box<dyn Control>>,
    gaps: Mutex<Vec<Gap>>,
    sources: Mutex<BTreeMap<u64, Arc<[SourceStatus]>>>,
    /// The call's audit record so far; gone once the call is over.
    event: Mutex<Option<AuditEvent>>,
}

impl Context {
    /// A call that runs until it is done.
    pub fn new(caller: Caller, call_id: impl Into<String>, now: Time) -> Self {
        let call_id = call_id.into();
        let mut event = AuditEvent::new("tool_call", now);
        (event.call_id, event.principal) = (Some(call_id.clone()), Some(caller.name.clone()));
        let event = Mutex::new(Some(event));
        let (gaps, sources) = Default::default();
        Self { caller, call_id, now, control: None, gaps, sources, event }
    }

    /// Lets `control` stop the call, time it and follow its progress.
    #[must_use]
    pub fn with_control(mut self, control: impl Control + 'static) -> Self {
        self.control = Some(Box::new(control));
        self
    }

    /// Who makes the call.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The id that ties the call's log line to its audit record.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// When the call began.
    pub fn now(&self) -> Time {
        self.now
    }

    /// How long the call has run; zero without a [`Control`].
    pub fn elapsed(&self) -> Duration {
        self.control.as_ref().map_or(Duration::ZERO, |control| control.elapsed())
    }

    /// Fails once the call should stop. Long work calls this often.
    pub fn go_on(&self) -> Result<(), PortError> {
        let stop = self.control.as_ref().is_some_and(|control| control.should_stop());
        if stop { Err(PortError::Stopped) } else { Ok(()) }
    }

    /// See [`Control::progress`].
    pub fn progress(&self, done: f64, total: Option<f64>, message: &'static str) {
        if let Some(control) = &self.control {
            control.progress(done, total, message);
        }
    }

    /// Declares that an answer to this call does not cover everything. It shows in `coverage`.
    pub fn report_gap(&self, gap: Gap) {
        let mut gaps = self.gaps.lock().unwrap_or_else(PoisonError::into_inner);
        if !gaps.contains(&gap) {
            gaps.push(gap);
        }
    }

    /// The gaps declared so far.
    pub fn gaps(&self) -> Vec<Gap> {
        self.gaps.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Runs `ask`, and forgets the gaps that it declares.
    pub(crate) fn without_gaps<T>(&self, ask: impl FnOnce() -> T) -> T {
        let before = self.gaps().len();
        let answer = ask();
        self.gaps.lock().unwrap_or_else(PoisonError::into_inner).truncate(before);
        answer
    }

    /// Keeps a store's sources for the rest of the call, so that a store made of others asks each
    /// of them once. `store` is a number that no other store in this process has.
    pub fn keep_sources(&self, store: u64, sources: Arc<[SourceStatus]>) {
        self.sources.lock().unwrap_or_else(PoisonError::into_inner).insert(store, sources);
    }

    /// What [`Context::keep_sources`] was last given for this store.
    pub fn kept_sources(&self, store: u64) -> Option<Arc<[SourceStatus]>> {
        self.sources.lock().unwrap_or_else(PoisonError::into_inner).get(&store).cloned()
    }

    /// Adds to the call's audit record.
    pub(crate) fn note(&self, add: impl FnOnce(&mut AuditEvent)) {
        self.event.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(add);
    }

    /// Gives the audit record, once. A call that timed out is over, whatever its worker does later.
    pub(crate) fn take_event(&self) -> Option<AuditEvent> {
        self.event.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

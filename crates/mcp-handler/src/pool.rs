//! Decides which calls run, which wait and which are turned away.
//!
//! A call needs a permit at three levels: of its caller and tool, of its caller, and of the server.
//! So a flood of searches leaves room for the same caller's lookups, and one caller leaves room for
//! the others. Scans take the one scan permit in place of the last two.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

/// How much work a [`Handler`](crate::Handler) takes on. A call past a limit waits its turn, and is
/// refused as `busy` when the queue is full or the wait is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Calls that run at once, the one scan aside.
    pub running: usize,
    /// Of those, calls by one caller.
    pub running_per_caller: usize,
    /// Of those, calls to one tool.
    pub running_per_tool: usize,
    /// Calls by one caller to one tool, running and waiting together.
    pub admitted_per_tool: usize,
    /// How long a call waits for its turn.
    pub longest_wait: Duration,
    /// Lowers the time limit of any tool whose own is longer.
    pub longest_call: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let parallel = std::thread::available_parallelism().map_or(1, NonZero::get).clamp(4, 16);
        Self {
            running: 16 * parallel,
            running_per_caller: 4 * parallel,
            running_per_tool: parallel,
            admitted_per_tool: 128,
            longest_wait: Duration::from_secs(10),
            longest_call: Duration::from_secs(3600),
        }
    }
}

/// Which of its caller's queues a call waits in.
#[derive(Clone, Copy)]
pub(crate) enum QueueKey<'a> {
    Tool(&'a str),
    Scan,
    OperatorRead,
}

/// Only callers with a call in progress have an entry.
type Callers = Mutex<HashMap<String, CallerState>>;

struct CallerState {
    admitted: usize,
    running: Arc<Semaphore>,
    queues: HashMap<String, Queue>,
}

#[derive(Clone)]
struct Queue {
    admitted: Arc<Semaphore>,
    running: Arc<Semaphore>,
}

pub(crate) struct Pool {
    limits: Limits,
    running: Arc<Semaphore>,
    scanning: Arc<Semaphore>,
    callers: Arc<Callers>,
}

/// Held while a call runs. Dropping it lets the next call in.
pub(crate) struct Permit {
    held: Vec<OwnedSemaphorePermit>,
    caller: String,
    callers: Arc<Callers>,
}

impl Pool {
    pub(crate) fn new(limits: Limits) -> Self {
        let (running, scanning) = (semaphore(limits.running), semaphore(1));
        Self { limits, running, scanning, callers: Arc::default() }
    }

    /// Waits for the call's turn. `None` if there is no room for it.
    pub(crate) async fn acquire(&self, caller: &str, key: QueueKey<'_>) -> Option<Permit> {
        let (mut permit, levels) = self.enqueue(caller, key)?;
        let turn = async {
            for level in levels {
                permit.held.push(level.acquire_owned().await.ok()?);
            }
            Some(permit)
        };
        timeout(self.limits.longest_wait, turn).await.ok()?
    }

    /// `None` unless it is the call's turn at once.
    pub(crate) fn try_acquire(&self, caller: &str, key: QueueKey<'_>) -> Option<Permit> {
        let (mut permit, levels) = self.enqueue(caller, key)?;
        for level in levels {
            permit.held.push(level.try_acquire_owned().ok()?);
        }
        Some(permit)
    }

    /// A place in the queue, and the levels at which the call still needs a permit.
    fn enqueue(&self, caller: &str, key: QueueKey<'_>) -> Option<(Permit, Vec<Arc<Semaphore>>)> {
        let (mut permit, per_caller, queue) = self.register(caller, key);
        // guard: busy
        permit.held.push(queue.admitted.try_acquire_owned().ok()?);
        let levels = match key {
            QueueKey::Tool(_) | QueueKey::OperatorRead => {
                vec![queue.running, per_caller, self.running.clone()]
            }
            QueueKey::Scan => vec![queue.running, self.scanning.clone()],
        };
        Some((permit, levels))
    }

    pub(crate) fn is_idle(&self) -> bool {
        lock(&self.callers).is_empty()
    }

    fn register(&self, caller: &str, key: QueueKey<'_>) -> (Permit, Arc<Semaphore>, Queue) {
        let (name, parallel) = match key {
            // guard: tool_share
            QueueKey::Tool(name) => (name, self.limits.running_per_tool),
            // These cannot clash with a tool's name, which has no space.
            QueueKey::Scan => ("any scan", 1),
            QueueKey::OperatorRead => ("operator read", self.limits.running_per_tool),
        };
        let mut callers = lock(&self.callers);
        let state = callers.entry(caller.to_owned()).or_insert_with(|| CallerState {
            admitted: 0,
            // guard: caller_share
            running: semaphore(self.limits.running_per_caller),
            queues: HashMap::new(),
        });
        state.admitted += 1;
        let queue = state.queues.entry(name.to_owned()).or_insert_with(|| Queue {
            admitted: semaphore(self.limits.admitted_per_tool),
            running: semaphore(parallel),
        });
        let (caller, callers) = (caller.to_owned(), self.callers.clone());
        let permit = Permit { held: Vec::with_capacity(4), caller, callers };
        (permit, state.running.clone(), queue.clone())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.held.clear();
        let mut callers = lock(&self.callers);
        let Some(state) = callers.get_mut(&self.caller) else { return };
        state.admitted -= 1;
        if state.admitted == 0 {
            callers.remove(&self.caller);
        }
    }
}

fn semaphore(count: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)))
}

fn lock(callers: &Callers) -> MutexGuard<'_, HashMap<String, CallerState>> {
    callers.lock().unwrap_or_else(PoisonError::into_inner)
}

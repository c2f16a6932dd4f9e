//! The audit chain's status. A long trail takes long to verify, so no page waits for all of it.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use soc_core::record::Time;
use soc_host::audit::{AuditReader, AuditTrail, FaultKind, Verification};

use crate::layout::{Tile, Tone, number, span_of};

const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// The audit trail, as the console knows it.
pub(crate) struct Trail {
    pub(crate) reader: AuditReader,
    pub(crate) writer: Option<Arc<AuditTrail>>,
    chain: Arc<ChainStatus>,
}

impl Trail {
    pub(crate) fn new(reader: AuditReader) -> Self {
        Self { reader, writer: None, chain: Arc::default() }
    }

    /// It blocks.
    pub(crate) fn tile(&self, now: Time) -> Tile {
        match self.writer.as_ref().and_then(|writer| writer.health().error) {
            Some(error) => Tile::new(Tone::Bad, "Not recording", error),
            None => self.chain.tile(&self.reader, now),
        }
    }
}

#[derive(Default)]
struct ChainStatus {
    state: Mutex<State>,
    done: Condvar,
}

#[derive(Default)]
struct State {
    running: bool,
    /// When the last check began, and what it found if it could read the trail.
    last: Option<(Time, Option<Verification>)>,
    next_check: Option<Instant>,
}

impl ChainStatus {
    fn tile(self: &Arc<Self>, trail: &AuditReader, now: Time) -> Tile {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if !state.running && state.next_check.is_none_or(|until| until <= Instant::now()) {
            let (chain, trail) = (Arc::clone(self), trail.clone());
            state.running = thread::Builder::new().spawn(move || chain.check(&trail)).is_ok();
        }
        let waited = self.done.wait_timeout_while(state, LONGEST_WAIT, |state| state.running);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        match &state.last {
            None => Tile::new(Tone::Plain, "Checking", "Refresh in a moment"),
            Some((_, None)) => Tile::new(Tone::Bad, "Unreadable", "Run soc-mcp audit verify"),
            Some((checked, Some(found))) => match &found.fault {
                Some(fault) if fault.kind == FaultKind::Empty => {
                    Tile::new(Tone::Plain, "Empty", "No records yet")
                }
                Some(fault) => Tile::new(Tone::Bad, "Broken", fault.to_string()),
                None => {
                    let when = match now.since(*checked) {
                        age if age <= LONGEST_WAIT => "just now".to_owned(),
                        age => format!("{} ago", span_of(age)),
                    };
                    let detail = format!("{} records, checked {when}", number(found.records));
                    Tile::new(Tone::Good, "Intact", detail)
                }
            },
        }
    }

    fn check(&self, trail: &AuditReader) {
        let (began, started) = (SystemTime::now().into(), Instant::now());
        let found = trail.verify(None).ok();
        // A slow check is repeated so seldom that it takes at most a tenth of a core.
        let took = started.elapsed();
        let next_check = (took > LONGEST_WAIT).then(|| Instant::now() + took * 9);
        let state = State { running: false, last: Some((began, found)), next_check };
        *self.state.lock().unwrap_or_else(PoisonError::into_inner) = state;
        self.done.notify_all();
    }
}

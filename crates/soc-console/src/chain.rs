//! Whether the audit trail is whole, and still grows. The first verification of a long trail takes
//! long, so it runs apart from any page.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use maud::{Markup, html};
use soc_core::record::Time;
use soc_host::audit::{AuditIndex, AuditReader, AuditTrail, FaultKind, Verification};

use crate::layout::{Tile, Tone, number, span_of};

const LONGEST_WAIT: Duration = Duration::from_secs(1);
const LOSS_SHOWN_FOR: Duration = Duration::from_hours(24);

/// The audit trail, as the console knows it.
pub(crate) struct Trail {
    reader: AuditReader,
    pub(crate) writer: Option<Arc<AuditTrail>>,
    pub(crate) index: Arc<AuditIndex>,
    check: Arc<(Mutex<Check>, Condvar)>,
}

#[derive(Clone, Default)]
struct Check {
    running: bool,
    /// What the last one found, if it could read the trail.
    last: Option<Option<Verification>>,
}

/// Something to say of the trail.
struct Finding(Tone, &'static str, String);

impl Trail {
    pub(crate) fn new(reader: AuditReader) -> Self {
        let index = Arc::new(AuditIndex::new(reader.clone()));
        Self { reader, writer: None, index, check: Arc::default() }
    }

    /// The worst finding. It blocks.
    pub(crate) fn tile(&self, now: Time) -> Tile {
        let (chain, recording) = (self.chain(LONGEST_WAIT), self.recording(now));
        let Finding(tone, word, detail) = match recording {
            Some(finding) if chain.0 != Tone::Bad || finding.0 == Tone::Bad => finding,
            _ => chain,
        };
        Tile::new(tone, word, detail)
    }

    /// All findings. It blocks, but not for a check that takes longer than the `patience`.
    pub(crate) fn notes(&self, now: Time, patience: Duration) -> Markup {
        let (mut chain, recording) = (self.chain(patience), self.recording(now));
        if recording.is_some() && chain.0 == Tone::Good {
            (chain.0, chain.1) = (Tone::Plain, "What was recorded verifies");
        }
        html! {
            div.notes #chain {
                @for Finding(tone, word, detail) in recording.into_iter().chain([chain]) {
                    p.note.(tone.class()) role="status" { b { (word) ". " } (detail) }
                }
            }
        }
    }

    /// A whole chain says nothing of the calls that never reached it.
    fn recording(&self, now: Time) -> Option<Finding> {
        // guard: console_audit_outage
        let health = self.writer.as_ref().map(|writer| writer.health()).filter(|health| !health.ok);
        let failure = health.map(|health| {
            let cause = health.error.unwrap_or_default();
            format!(
                "The trail cannot be written: {cause}. Events lost so far: {}.",
                number(health.lost)
            )
        });
        let obstacle =
            || Some(format!("The trail cannot be written: {}.", self.reader.obstacle()?));
        if let Some(detail) = failure.or_else(obstacle) {
            return Some(Finding(Tone::Bad, "Not recording", detail));
        }
        let age =
            self.reader.last_loss().map(|at| now.since(at)).filter(|age| *age < LOSS_SHOWN_FOR)?;
        let detail = format!(
            "A process reported unrecorded calls {} ago. Its log says why, under audit_failed.",
            span_of(age)
        );
        Some(Finding(Tone::Warn, "Calls lost", detail))
    }

    fn chain(&self, patience: Duration) -> Finding {
        let Check { running, last } = self.check(patience);
        let fault = last.iter().flatten().find_map(|found| found.fault.as_ref());
        match (&last, fault) {
            (Some(None), _) => Finding(Tone::Bad, "Unreadable", "Run soc-mcp audit verify.".into()),
            (_, Some(fault)) if fault.kind != FaultKind::Empty => {
                Finding(Tone::Bad, "Broken", format!("The chain breaks: {fault}."))
            }
            // An earlier check's "Intact" may no longer be true.
            (Some(Some(found)), None) if !running => Finding(Tone::Good, "Intact", intact(found)),
            (_, Some(_)) if !running => Finding(Tone::Plain, "Empty", "No records yet.".into()),
            _ => Finding(Tone::Plain, "Checking", "Reload in a moment.".into()),
        }
    }

    fn check(&self, patience: Duration) -> Check {
        let (state, done) = &*self.check;
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        if !state.running {
            let (shared, index) = (Arc::clone(&self.check), Arc::clone(&self.index));
            let started = thread::Builder::new().spawn(move || {
                let check = Check { running: false, last: Some(index.verify().ok()) };
                *shared.0.lock().unwrap_or_else(PoisonError::into_inner) = check;
                shared.1.notify_all();
            });
            if started.is_err() {
                return Check::default();
            }
            state.running = true;
        }
        let waited = done.wait_timeout_while(state, patience, |state| state.running);
        waited.unwrap_or_else(PoisonError::into_inner).0.clone()
    }
}

fn intact(found: &Verification) -> String {
    let unseen = match found.authenticated {
        0 => "With no key, this cannot show a rewrite by anyone who can write the files",
        _ => "This cannot show a rewrite by anyone who holds the key",
    };
    format!("{} records verify. {unseen}, or a cut tail.", number(found.records))
}

//! Keeps track of what one call has drawn on, and of its warnings.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::reach::Reach;
use super::warning::{Warning, WarningCode};
use super::{Renderer, Shown};
use crate::guard::{Guard, Refusal, require};
use crate::port::{Context, PortError, SourceState, SourceStatus};
use crate::record::RecordKind;
use crate::text::Untrusted;

/// The sources as one call found them, and which kinds of record it has used.
pub(crate) struct Sources<'c> {
    pub(super) all: Arc<[SourceStatus]>,
    pub(super) cx: &'c Context,
    pub(super) text: Renderer,
    pub(super) used: RefCell<BTreeSet<RecordKind>>,
    pub(super) warnings: RefCell<Vec<Warning>>,
    /// The kinds for which [`Sources::also`] got an answer.
    searched: RefCell<BTreeSet<RecordKind>>,
    /// How far the questions that were checked reach into each source, by its index.
    pub(super) reached: RefCell<BTreeMap<usize, Reach>>,
    /// For each kind that a checked question was about, the indexes of the sources that one allows.
    pub(super) allowed: RefCell<BTreeMap<RecordKind, BTreeSet<usize>>>,
}

impl<'c> Sources<'c> {
    pub(crate) fn new(all: Arc<[SourceStatus]>, cx: &'c Context, text: Renderer) -> Self {
        let (used, warnings, searched, reached, allowed) = Default::default();
        Self { all, cx, text, used, warnings, searched, reached, allowed }
    }

    pub(crate) fn all(&self) -> &[SourceStatus] {
        &self.all
    }

    pub(crate) fn needing(self, kind: RecordKind) -> Result<Self, Refusal> {
        let instead = |refusal: Refusal| {
            if self.lags(kind) {
                return refusal.noting(format!(
                    "A service that may give {kind} has not been polled with success yet."
                ));
            }
            let other = match kind {
                RecordKind::Alerts => RecordKind::Events,
                RecordKind::Events => RecordKind::Alerts,
                _ => return refusal,
            };
            let note =
                format!("There are {other}, and no {kind}: use search_{other} or count_{other}.");
            if self.holds(other) { refusal.noting(note) } else { refusal }
        };
        require(self.uses(kind), Guard::NoSource).map_err(instead)?;
        // However old, an incident may be open.
        // guard: history_of_incidents_is_declared
        if kind == RecordKind::Incidents {
            self.check_history(self.all.iter().filter(|one| one.kind == Some(kind)), None);
        }
        Ok(self)
    }

    /// For a tool that can do without any one kind of record, and not without all of them.
    pub(crate) fn require_a_look(&self) -> Result<(), Refusal> {
        let is_loaded = self.used.borrow().iter().any(|kind| self.can_answer(*kind));
        let guard = if is_loaded { Guard::SourceFailed } else { Guard::NoSource };
        // guard: something_was_searched
        require(!self.searched.borrow().is_empty(), guard)
    }

    pub(crate) fn was_searched(&self, kind: RecordKind) -> bool {
        self.searched.borrow().contains(&kind)
    }

    /// Asks for something that the answer can do without. `None` means "could not look".
    pub(crate) fn also<T>(
        &self,
        kind: RecordKind,
        ask: impl FnOnce() -> Result<T, PortError>,
    ) -> Result<Option<T>, PortError> {
        match self.uses(kind).then(ask).transpose() {
            Err(PortError::Unavailable | PortError::Unsupported) => {
                self.warn(WarningCode::Unreachable, format!("The {kind} could not be searched."));
                Ok(None)
            }
            Ok(Some(found)) => {
                self.searched.borrow_mut().insert(kind);
                Ok(Some(found))
            }
            other => other,
        }
    }

    /// Adds a warning about the question itself. `message` holds no record text.
    pub(crate) fn warn(&self, code: WarningCode, message: String) {
        let (warning, mut warnings) =
            (Warning::about_question(code, message), self.warnings.borrow_mut());
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// The same, with the first few of these names at the end of the sentence.
    pub(crate) fn warn_naming(&self, code: WarningCode, sentence: &str, names: &[&Untrusted]) {
        let harmless = names.iter().filter(|name| self.text.flags([**name]).is_empty());
        let shown = harmless.filter_map(|name| self.text.short_line(name, 128)).take(3);
        self.warn(code, format!("{sentence}{}.", Shown::listed(":", shown)));
    }

    pub(crate) fn warn_of_unknown_severity(&self, left_out: u64, kind: RecordKind) {
        if left_out > 0 {
            let message = format!("min_severity left out {left_out} {kind} of UNKNOWN severity.");
            self.warn(WarningCode::UnknownSeverity, message);
        }
    }

    /// Counts `kind` towards the coverage, and says whether any source can answer for it.
    pub(crate) fn uses(&self, kind: RecordKind) -> bool {
        let is_new = self.used.borrow_mut().insert(kind);
        // However old, an indicator may be valid.
        // guard: history_of_intel_is_declared
        if is_new && kind == RecordKind::Intel {
            self.check_history(self.all.iter().filter(|one| one.kind == Some(kind)), None);
        }
        self.can_answer(kind)
    }

    /// Whether a source is known to hold this kind. It does not count towards the coverage.
    pub(crate) fn holds(&self, kind: RecordKind) -> bool {
        self.all.iter().any(|one| one.kind == Some(kind) && one.state != SourceState::Down)
    }

    /// Whether a service may have records of this kind that its copy lacks.
    pub(crate) fn lags(&self, kind: RecordKind) -> bool {
        self.all.iter().any(|one| one.lags_its_service() && one.kind.is_none_or(|own| own == kind))
    }

    pub(super) fn can_answer(&self, kind: RecordKind) -> bool {
        self.all.iter().any(|source| match source.state {
            SourceState::Ready => source.kind == Some(kind),
            SourceState::Indexing => source.kind.is_none_or(|own| own == kind),
            SourceState::Down => false,
        })
    }
}

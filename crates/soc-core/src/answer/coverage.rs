//! What an answer rests on, and what it could not see.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::Renderer;
use super::warning::{Remark, Warning, WarningCode};
use crate::guard::{Guard, Refusal, require};
use crate::port::{Condition, Context, PortError, Question, SourceState, SourceStatus};
use crate::record::{RecordKind, Time};

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Coverage {
    records: u64,
    /// How many of the records are of each kind, where the call used several.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    by_kind: BTreeMap<String, u64>,
    /// Of the alerts, if the call used them.
    oldest: Option<Time>,
    newest: Option<Time>,
    complete: bool,
    warnings: Vec<Warning>,
    /// Kinds of record that the answer would draw on, if any source held them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_loaded: Vec<RecordKind>,
}

/// The sources as one call found them, and which kinds of record it has used.
pub(crate) struct Sources<'c> {
    all: Arc<[SourceStatus]>,
    cx: &'c Context,
    text: Renderer,
    used: RefCell<BTreeSet<RecordKind>>,
    warnings: RefCell<Vec<Warning>>,
    /// The kinds for which [`Sources::also`] got an answer.
    searched: RefCell<BTreeSet<RecordKind>>,
}

impl<'c> Sources<'c> {
    pub(crate) fn new(all: Arc<[SourceStatus]>, cx: &'c Context, text: Renderer) -> Self {
        let (used, warnings, searched) = Default::default();
        Self { all, cx, text, used, warnings, searched }
    }

    pub(crate) fn all(&self) -> &[SourceStatus] {
        &self.all
    }

    pub(crate) fn needing(self, kind: RecordKind) -> Result<Self, Refusal> {
        require(self.uses(kind), Guard::NoSource)?;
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

    pub(crate) fn warn_of_unknown_severity(&self, left_out: u64, kind: RecordKind) {
        if left_out > 0 {
            let message = format!("min_severity left out {left_out} {kind} of UNKNOWN severity.");
            self.warn(WarningCode::UnknownSeverity, message);
        }
    }

    /// Warns where a question asks about alerts that are not there to be found.
    pub(crate) fn check_reach(&self, question: &Question) {
        let (since, _) = question.window();
        let names_source = question.required().any(|one| matches!(one, Condition::Source(_)));
        let holding = || self.all.iter().filter(|one| one.kind == Some(RecordKind::Alerts));
        let is_asked = |one: &&SourceStatus| !names_source || question.allows_source(&one.name);
        let oldest = holding().filter(is_asked).filter_map(|one| one.oldest).min();
        if let Some(oldest) = oldest.filter(|oldest| since.is_some_and(|since| since < *oldest)) {
            let message = format!("The oldest alert is from {oldest}; nothing earlier is loaded.");
            self.warn(WarningCode::BeforeOldest, message);
        }
        let newest = holding().filter(is_asked).filter_map(|one| one.newest).max();
        if let Some(newest) = newest.filter(|newest| since > Some(*newest)) {
            let message = format!("The newest alert is from {newest}, before this window starts.");
            self.warn(WarningCode::AfterNewest, message);
        }
        let copies: u64 = holding().filter(is_asked).map(SourceStatus::copies).sum();
        // guard: copies_are_declared
        if copies > 0 && names_source && !holding().all(|one| is_asked(&one)) {
            let message = format!(
                "Alerts of this source that are copies or old versions: {copies}. Each counts \
                 once, perhaps under another source. Leave out source to be sure to see them."
            );
            self.warn(WarningCode::Copies, message);
        }
        if names_source && !holding().any(|one| is_asked(&one)) {
            let message = "No source of alerts has that name. list_sources shows the names.";
            self.warn(WarningCode::UnknownSource, message.to_owned());
        }
    }

    /// Counts `kind` towards the coverage, and says whether any source can answer for it.
    pub(crate) fn uses(&self, kind: RecordKind) -> bool {
        self.used.borrow_mut().insert(kind);
        self.can_answer(kind)
    }

    fn can_answer(&self, kind: RecordKind) -> bool {
        self.all.iter().any(|source| match source.state {
            SourceState::Ready => source.kind == Some(kind),
            SourceState::Indexing => source.kind.is_none_or(|own| own == kind),
            SourceState::Down => false,
        })
    }

    /// Call this last: it takes in the gaps that the store declared on the way.
    pub(crate) fn coverage(&self) -> Coverage {
        let used = self.used.borrow();
        // A source of unknown kind may hold any.
        let relevant =
            || self.all.iter().filter(|one| one.kind.is_none_or(|kind| used.contains(&kind)));
        // A folded warning names its first sources, and those that are known to matter come first.
        let known = relevant().filter(|one| one.kind.is_some());
        let in_order = known.chain(relevant().filter(|one| one.kind.is_none()));
        let (gaps, mut warnings) = (self.cx.gaps(), self.warnings.borrow().clone());
        warnings.sort_by_key(|warning| warning.code);
        let remarks = in_order.flat_map(|one| Remark::of_source(one, self.cx.now()));
        warnings.extend(Warning::folded(gaps.iter().map(Remark::of_gap).chain(remarks), self.text));
        // guard: coverage_complete
        let complete = !warnings.iter().any(Warning::means_incomplete);
        let count = |kind: &RecordKind| {
            let own = relevant().filter(|one| one.kind == Some(*kind));
            (kind.to_string(), own.map(|source| source.records).sum())
        };
        // A feed's dates must not pass for the time that the alerts cover.
        let uses_alerts = used.contains(&RecordKind::Alerts);
        let dated =
            || relevant().filter(|one| !uses_alerts || one.kind == Some(RecordKind::Alerts));
        Coverage {
            records: relevant().map(|source| source.records).sum(),
            by_kind: used.iter().filter(|_| used.len() > 1).map(count).collect(),
            oldest: dated().filter_map(|source| source.oldest).min(),
            newest: dated().filter_map(|source| source.newest).max(),
            complete,
            warnings,
            not_loaded: used.iter().copied().filter(|kind| !self.can_answer(*kind)).collect(),
        }
    }
}

//! What an answer rests on, and what it could not see.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::warning::{Reach, Remark, Warning, WarningCode};
use super::{Renderer, Shown};
use crate::guard::{Guard, Refusal, require};
use crate::port::{Condition, Context, PortError, Question, SourceState, SourceStatus};
use crate::record::{Collection, RecordKind, Time};
use crate::text::Untrusted;

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Coverage {
    records: u64,
    /// How many of the records are of each kind, where they are of several.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    by_kind: BTreeMap<String, u64>,
    /// Of the alerts if the call used them, or else of the events.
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
    /// How far the questions that were checked reach into each source, by its index.
    reached: RefCell<BTreeMap<usize, Reach>>,
    /// For each kind that a checked question was about, the indexes of the sources that one allows.
    allowed: RefCell<BTreeMap<RecordKind, BTreeSet<usize>>>,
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

    /// Warns of the services that were not polled back to `earliest`, or to their beginning.
    fn check_history<'s>(
        &self,
        of: impl Iterator<Item = &'s SourceStatus>,
        earliest: Option<Time>,
    ) {
        let start = |one: &SourceStatus| one.poll.as_ref()?.history_from;
        let short = Vec::from_iter(of.filter(|one| earliest < start(one)));
        if let Some(latest) = short.iter().filter_map(|one| start(one)).max() {
            let sentence = format!(
                "Records that last changed before {} may be missing, as `history` ends there for",
                latest.floor(Duration::from_secs(1))
            );
            let names = Vec::from_iter(short.iter().map(|one| &one.name));
            self.warn_naming(WarningCode::History, &sentence, &names);
        }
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

    /// Warns where a question asks about records that are not there to be found.
    pub(crate) fn check_reach(&self, of: Collection, question: &Question) {
        for (index, one) in self.all.iter().enumerate().filter(|(_, it)| it.kind == Some(of.into()))
        {
            let reach = Reach::of(question, one, self.cx.now());
            self.reached
                .borrow_mut()
                .entry(index)
                .and_modify(|it| *it = reach.max(*it))
                .or_insert(reach);
        }
        let allowed = (0..).zip(&*self.all).filter(|(_, one)| question.allows_source(&one.name));
        self.allowed.borrow_mut().entry(of.into()).or_default().extend(allowed.map(|it| it.0));
        let noun = of.noun();
        let (since, until) = question.window();
        let names_source = question.required().any(|one| matches!(one, Condition::Source(_)));
        let holding = || self.all.iter().filter(|one| one.kind == Some(of.into()));
        let is_asked = |one: &&SourceStatus| !names_source || question.allows_source(&one.name);
        let oldest = holding().filter(is_asked).filter_map(|one| one.oldest).min();
        if let Some(oldest) = oldest.filter(|oldest| since.is_some_and(|since| since < *oldest)) {
            let message = format!("The oldest {noun} is from {oldest}; nothing earlier is loaded.");
            self.warn(WarningCode::BeforeOldest, message);
        }
        // Another source may reach further back, and hide that this one does not.
        if let Some(earliest) = since.or(until) {
            self.check_history(holding().filter(is_asked), Some(earliest));
        }
        let newest = holding().filter(is_asked).filter_map(|one| one.newest).max();
        if let Some(newest) = newest.filter(|newest| since > Some(*newest)) {
            let message = format!("The newest {noun} is from {newest}, before this window starts.");
            self.warn(WarningCode::AfterNewest, message);
        }
        let copies: u64 = holding().filter(is_asked).map(SourceStatus::copies).sum();
        // guard: copies_are_declared
        if copies > 0 && names_source && !holding().all(|one| is_asked(&one)) {
            let message = format!(
                "{} of this source that are copies or old versions: {copies}. Each counts \
                 once, perhaps under another source. Leave out source to be sure to see them.",
                if of == Collection::Alerts { "Alerts" } else { "Events" }
            );
            self.warn(WarningCode::Copies, message);
        // guard: event_copies_are_declared
        } else if of == Collection::Events && copies > 0 {
            let message = format!(
                "Events that equal one in another file, and count once: {copies}. If those files \
                 are from different machines, counts are too low. list_sources shows which."
            );
            self.warn(WarningCode::Copies, message);
        }
        let awaited = self.all.iter().filter(|one| one.kind.is_none() && one.lags_its_service());
        if names_source && !holding().chain(awaited).any(|one| is_asked(&one)) {
            let message =
                format!("No source of {noun}s has that name. list_sources shows the names.");
            self.warn(WarningCode::UnknownSource, message);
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

    /// The sources that could have added to the answer: not those that `source` ruled out.
    fn drawn_on(&self) -> impl Iterator<Item = &SourceStatus> {
        let is_drawn_on = |(index, one): &(usize, &SourceStatus)| {
            let (used, allowed) = (self.used.borrow(), self.allowed.borrow());
            let mut kinds = used.iter().filter(|kind| one.kind.is_none_or(|own| own == **kind));
            kinds.any(|kind| allowed.get(kind).is_none_or(|allowed| allowed.contains(index)))
        };
        self.all.iter().enumerate().filter(is_drawn_on).map(|(_, one)| one)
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
        let reached = self.reached.borrow();
        let kept = self.all.iter().enumerate().filter_map(|(index, one)| {
            one.kind.filter(|kind| used.contains(kind))?;
            Remark::of_retention(one, reached.get(&index).copied().unwrap_or(Reach::Open))
        });
        // guard: retention_is_declared
        let remarks = remarks.chain(kept);
        // guard: lagging_service_is_declared
        let remarks = remarks.chain(self.drawn_on().filter_map(Remark::of_poll));
        warnings.extend(Warning::folded(gaps.iter().map(Remark::of_gap).chain(remarks), self.text));
        // guard: coverage_complete
        let complete = !warnings.iter().any(Warning::means_incomplete);
        let count = |kind: &RecordKind| {
            let own = relevant().filter(|one| one.kind == Some(*kind));
            (kind.to_string(), own.map(|source| source.records).sum())
        };
        // A feed's dates must not pass for the time that the alerts cover.
        let timed = || [RecordKind::Alerts, RecordKind::Events].into_iter();
        let (loaded, not_loaded): (Vec<RecordKind>, _) =
            used.iter().partition(|kind| self.can_answer(**kind));
        let dating = timed().find(|kind| loaded.contains(kind));
        let dating = dating.or_else(|| timed().find(|kind| used.contains(kind)));
        let dated = || relevant().filter(|one| dating.is_none() || one.kind == dating);
        Coverage {
            records: relevant().map(|source| source.records).sum(),
            by_kind: loaded.iter().filter(|_| loaded.len() > 1).map(count).collect(),
            oldest: dated().filter_map(|source| source.oldest).min(),
            newest: dated().filter_map(|source| source.newest).max(),
            complete,
            warnings,
            not_loaded,
        }
    }
}

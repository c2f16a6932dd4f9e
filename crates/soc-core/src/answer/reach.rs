//! Whether a question asks for more than the sources have.

use std::time::Duration;

use super::{Sources, WarningCode};
use crate::port::{Condition, Question, SourceStatus};
use crate::record::{Collection, Time};

/// How far back a question reaches, beside what a source keeps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Kept,
    /// It has no start.
    Open,
    Beyond,
}

impl Reach {
    fn of(question: &Question, source: &SourceStatus, now: Time) -> Self {
        let cutoff = source.retention.filter(|_| question.allows_source(&source.name));
        let Some(cutoff) = cutoff.map(|age| now.minus(age)) else { return Self::Kept };
        match question.window() {
            (Some(time), _) | (None, Some(time)) if time < cutoff => Self::Beyond,
            (Some(_), _) => Self::Kept,
            (None, _) => Self::Open,
        }
    }
}

impl Sources<'_> {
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

    /// Warns of the services that were not polled back to `earliest`, or to their beginning.
    pub(super) fn check_history<'s>(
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
}

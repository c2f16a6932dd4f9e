use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PollState, PollStatus};
use crate::record::{RecordKind, Time};
use crate::text::Untrusted;

/// Whether a source can answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SourceState {
    /// All that could be read of it is served.
    #[default]
    Ready,
    /// Part of it is still to be read.
    Indexing,
    /// Nothing of it is served: it is missing, unreadable, unrecognised or out of reach.
    Down,
}

/// The worst that is to be said of a source, for its operator. The order is from good to bad.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "`SourceStatus::health` is the definition")]
#[non_exhaustive]
pub enum Health {
    #[default]
    Ready,
    Indexing,
    Stale,
    Partial,
    Late,
    NotPolled,
    Down,
    Failing,
}

impl Health {
    /// Every value, with its name.
    pub const NAMES: &'static [(Self, &'static str)] = &[
        (Self::Ready, "ready"),
        (Self::Indexing, "indexing"),
        (Self::Stale, "stale"),
        (Self::Partial, "partial"),
        (Self::Late, "late"),
        (Self::NotPolled, "not_polled"),
        (Self::Down, "down"),
        (Self::Failing, "failing"),
    ];

    /// Its name.
    pub fn as_str(self) -> &'static str {
        Self::NAMES.iter().find(|(own, _)| *own == self).map_or("", |(_, name)| name)
    }
}

/// Something in a source that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// The line, counted from 1, where there is one.
    pub line: Option<u64>,
    /// The cause, and what to do about it. It may quote the source, but names no folder.
    pub message: Untrusted,
}

impl Problem {
    /// A problem at `line`, or with the whole source.
    pub fn new(line: Option<u64>, message: impl Into<Untrusted>) -> Self {
        Self { line, message: message.into() }
    }
}

/// What one source holds of one kind of record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceStatus {
    /// The name that its records carry. Never an absolute path.
    pub name: Untrusted,
    /// The name of its format, once that is known.
    pub format: Option<Untrusted>,
    /// If a file of it was read by its column names: each native field, and the column taken for it.
    #[serde(default)]
    pub guessed: BTreeMap<String, Untrusted>,
    /// What it holds. While this is not known, it may hold any kind.
    pub kind: Option<RecordKind>,
    /// Whether it can answer.
    pub state: SourceState,
    /// How many records are served from it, not counting copies and old versions.
    pub records: u64,
    /// How many records it holds with those, if that is known.
    pub held: Option<u64>,
    /// How many entries are by design no record.
    pub ignored: u64,
    /// How many entries could not be read.
    pub skipped: u64,
    /// The time of its oldest record; for alerts, the earliest start of a span.
    pub oldest: Option<Time>,
    /// The time of its newest record; for alerts, the latest end of a span.
    pub newest: Option<Time>,
    /// When it last changed.
    pub modified: Option<Time>,
    /// How long it may go unchanged before answers warn of that.
    pub stale_after: Option<Duration>,
    /// How long its records are kept, if not for good.
    #[serde(default)]
    pub retention: Option<Duration>,
    /// How many of the records that it holds are older than that, and not served.
    #[serde(default)]
    pub expired: u64,
    /// The first few problems. Any problem makes `coverage.complete` false.
    pub problems: Vec<Problem>,
    /// If it is the copy of a service: how the polling stands.
    #[serde(default)]
    pub poll: Option<PollStatus>,
}

impl SourceStatus {
    /// Whether it is the copy of a service that may have records which the copy lacks.
    pub fn lags_its_service(&self) -> bool {
        self.poll.as_ref().is_some_and(|poll| poll.state != PollState::Current)
    }

    /// How it stands. Trouble with its polling comes first, as that causes the rest.
    pub fn health(&self, now: Time) -> Health {
        match (self.poll.as_ref().map(|poll| poll.state), self.state) {
            (Some(PollState::Failing), _) => Health::Failing,
            (Some(PollState::NotPolled), _) => Health::NotPolled,
            (Some(PollState::Late), _) => Health::Late,
            (_, SourceState::Down) => Health::Down,
            (_, SourceState::Indexing) => Health::Indexing,
            _ if self.skipped > 0 || !self.problems.is_empty() => Health::Partial,
            _ if self.is_stale(now) => Health::Stale,
            _ => Health::Ready,
        }
    }

    /// Its problems, after that of its polling.
    pub fn all_problems(&self) -> Vec<Problem> {
        let of_poll = self.poll.as_ref().and_then(|poll| poll.problem.clone());
        let of_poll = of_poll.map(|message| Problem::new(None, message));
        of_poll.into_iter().chain(self.problems.iter().cloned()).collect()
    }

    /// How many of its records are served in another copy or a later version.
    pub fn copies(&self) -> u64 {
        let held = self.held.filter(|_| self.state == SourceState::Ready);
        held.map_or(0, |held| held.saturating_sub(self.records + self.expired))
    }

    /// When it last changed, or where that is not known, the time of its newest record.
    pub fn last_change(&self) -> Option<Time> {
        self.modified.or(self.newest)
    }

    /// Whether it has gone unchanged for longer than `stale_after`.
    pub fn is_stale(&self, now: Time) -> bool {
        self.stale_after
            .zip(self.last_change())
            .is_some_and(|(most, changed)| now.since(changed) > most)
    }
}

/// Why one answer does not cover all of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GapKind {
    /// The source did not answer.
    Unreachable,
    /// It answered in part: shards failed, time ran out, or there were too many groups.
    Partial,
    /// Its configuration narrowed the question, to some fields or a time window.
    Narrowed,
    /// It cannot match text exactly as the tools promise.
    Inexact,
}

/// Something that one answer does not cover. It makes `coverage.complete` false.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// Why.
    pub kind: GapKind,
    /// The name of the source.
    pub source: Untrusted,
    /// What exactly was left out. It holds no URL, path or part of the caller's input.
    pub detail: Untrusted,
}

impl Gap {
    /// A gap in the named source.
    pub fn new(kind: GapKind, source: Untrusted, detail: impl Into<Untrusted>) -> Self {
        Self { kind, source, detail: detail.into() }
    }
}

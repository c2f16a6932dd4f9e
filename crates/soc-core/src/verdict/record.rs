//! One verdict, and what it is about. The serialized forms are stored, and so are stable.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::Delivery;
use crate::port::{IdSet, Subject};
use crate::record::{RecordKind, Severity, Status, Time, VerdictKind};
use crate::response::ActionId;
use crate::text::Untrusted;

/// The alert or incident that a request named, as it was then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Target {
    /// Alerts or incidents.
    pub kind: RecordKind,
    /// The id that answers show.
    pub id: Untrusted,
    /// An id that fits it alone, and holds no text of its author's.
    pub sole_id: Untrusted,
    /// The id that its source gave it, where that is another.
    pub original_id: Option<Untrusted>,
    /// The name of its source.
    pub source: Untrusted,
    /// Its title.
    pub title: Option<Untrusted>,
    /// An alert's host.
    pub host: Option<Untrusted>,
    /// The source address of an alert without a host.
    pub src_ip: Option<IpAddr>,
    /// Whether its source had closed it.
    pub was_closed: bool,
    /// The worst severity among the records that the verdict covers. It closes none that is rated worse later.
    pub severity: Severity,
    /// Whether the verdict covers the alert's triage group.
    pub whole_group: bool,
    /// How many records the verdict covers.
    pub count: u64,
}

impl Target {
    /// What the alerts of its triage group share.
    pub(crate) fn group(&self) -> (Option<Untrusted>, Subject) {
        let host = self.host.as_ref().map(Untrusted::folded);
        (self.title.clone(), Subject::of(host, self.src_ip))
    }
}

/// One decision on a verdict: its approval, an amendment or its withdrawal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Revision {
    /// What was decided. `None` withdraws the verdict.
    pub verdict: Option<VerdictKind>,
    /// Why: in the model's words at first, and after that in the human's.
    pub reason: Untrusted,
    /// Who decided.
    pub decided_by: Untrusted,
    /// When.
    pub decided: Time,
    /// What the approver wrote.
    pub note: Option<Untrusted>,
    /// How its comment stands, if it is to be written back to a service.
    pub write_back: Option<Delivery>,
}

/// An approved verdict, with its history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Verdict {
    /// The id of the request for it.
    pub id: ActionId,
    /// What it is about.
    pub target: Target,
    /// Everyone who asked for it.
    pub requested_by: Vec<Untrusted>,
    pub(crate) approval: Revision,
    /// These have entries of their own.
    #[serde(skip)]
    pub(crate) later: Vec<Revision>,
    pub(crate) members: IdSet,
}

/// What a verdict does to a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Nothing,
    Closes,
    /// In progress, until its source closes it.
    Starts,
    /// In progress, though its source had closed it.
    Reopens,
}

impl Effect {
    pub(super) fn on(self, status: Status) -> Status {
        match self {
            // guard: verdict_closes
            Self::Closes => Status::Closed,
            Self::Starts if status == Status::Closed => Status::Closed,
            Self::Starts | Self::Reopens => Status::InProgress,
            Self::Nothing => status,
        }
    }
}

impl Verdict {
    /// Every decision on it, the approval first.
    pub fn revisions(&self) -> impl DoubleEndedIterator<Item = &Revision> {
        std::iter::once(&self.approval).chain(&self.later)
    }

    /// The decision that holds now.
    pub fn latest(&self) -> &Revision {
        self.later.last().unwrap_or(&self.approval)
    }

    /// Whether one of its comments [needs attention](Delivery::needs_attention).
    pub fn needs_attention(&self) -> bool {
        self.revisions().flat_map(|one| &one.write_back).any(Delivery::needs_attention)
    }

    /// False where it would close a record that has become worse than any that its approver saw.
    pub(super) fn holds_at(&self, severity: Severity) -> bool {
        // guard: worse_version_is_open
        self.effect() != Effect::Closes || severity <= self.target.severity
    }

    pub(super) fn effect(&self) -> Effect {
        match self.latest().verdict {
            Some(VerdictKind::FalsePositive | VerdictKind::Benign) => Effect::Closes,
            Some(VerdictKind::TruePositive)
                if self.target.was_closed && !self.target.whole_group =>
            {
                Effect::Reopens
            }
            Some(VerdictKind::TruePositive) => Effect::Starts,
            Some(VerdictKind::Undecided) | None => Effect::Nothing,
        }
    }
}

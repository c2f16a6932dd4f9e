//! What one record says of one process.

use std::time::Duration;

use super::names::Names;
use crate::record::{Common, FieldName, Identity, Searchable, Time};
use crate::text::{Untrusted, fold};

/// How far apart two logs of one machine may date the same moment.
pub(super) const SKEW: Duration = Duration::from_secs(5);
/// The same within one log. Sysmon may date a parent's end before its child's start.
const JITTER: Duration = Duration::from_secs(1);

/// A record's place in its log: its time, and then its number among the records of that time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(Time, u64);

/// After all that has this time.
impl From<Time> for Moment {
    fn from(time: Time) -> Self {
        Self(time, u64::MAX)
    }
}

/// What one record says of one process.
#[derive(Clone)]
pub(crate) struct Trace {
    pub(crate) record: Identity,
    pub(crate) time: Time,
    pub(crate) host: Option<Untrusted>,
    pub(crate) user: Option<Untrusted>,
    pub(crate) own: Names,
    pub(crate) parent: Names,
    pub(super) grandparent: Names,
    pub(super) sequence: Option<u64>,
    pub(super) class: Class,
    pub(super) source: Untrusted,
    pub(super) code: Option<Untrusted>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Start,
    End,
    Other,
}

impl Trace {
    /// `None` for a record without a time.
    pub(super) fn of(record: Searchable<'_>) -> Option<Self> {
        use Common::*;
        let first = |name| record.values(&FieldName::Common(name)).into_iter().next();
        let own = Names::new([Process, CommandLine, Pid, ProcessGuid, ProcessStarted].map(first));
        let parent = [ParentProcess, ParentCommandLine, ParentPid, ParentGuid, ParentStarted];
        let [path, pid, created] =
            [GrandparentProcess, GrandparentPid, GrandparentStarted].map(first);
        let [parent, grandparent] =
            [parent.map(first), [path, None, pid, None, created]].map(|all| {
                let names = Names::new(all);
                // The first process has this in place of a parent.
                Names { pid: names.pid.filter(|pid| *pid != 0), ..names }
            });
        let class = match first(EventClass).map(|class| class.folded()) {
            Some(class) if class.raw() == "process_start" => Class::Start,
            Some(class) if class.raw() == "process_end" => Class::End,
            _ => Class::Other,
        };
        // Elsewhere, as in a logon, the user need not be the one that the process runs as.
        let is_about_process = class != Class::Other || own.guid.is_some() || parent.has_id();
        Some(Self {
            record: record.identity().clone(),
            time: record.timestamp()?,
            host: first(Host),
            user: first(User).filter(|_| is_about_process),
            own,
            parent,
            grandparent,
            sequence: first(Sequence).and_then(|number| number.raw().parse().ok()),
            class,
            source: record.source().clone(),
            code: first(EventCode),
        })
    }

    /// What it says of its process's parent.
    pub(super) fn of_parent(&self) -> Self {
        let (own, parent) = (self.parent.clone(), self.grandparent.clone());
        let grandparent = Names::default();
        Self { own, parent, grandparent, user: None, class: Class::Other, ..self.clone() }
    }

    /// Takes what it lacks from another record of the same process.
    pub(super) fn complete(&mut self, other: &Self) {
        self.own.complete(&other.own);
        // A Unix process gets another parent when its first one ends.
        if self.parent.same_pid(&other.parent) != Some(false) {
            self.parent.complete(&other.parent);
            self.grandparent.complete(&other.grandparent);
        }
    }

    pub(super) fn moment(&self) -> Moment {
        // guard: execs_in_their_order
        self.sequence.map_or(self.time.into(), |number| Moment(self.time, number))
    }

    /// Whether its process was created when the named one was. No record is older than its process.
    pub(super) fn same_creation(&self, names: &Names) -> Option<bool> {
        let is_older = names.created? > self.time.plus(SKEW);
        self.own.same_creation(names).or(is_older.then_some(false))
    }

    /// Whether both are from one machine. Without a host, the source is all that tells.
    pub(super) fn is_beside(&self, other: &Self) -> bool {
        match (&self.host, &other.host) {
            (Some(a), Some(b)) => a == b || fold(a.raw()) == fold(b.raw()),
            (None, None) => self.source == other.source,
            _ => false,
        }
    }

    /// Whether one program wrote both. One file may hold both Sysmon's events, which have GUIDs,
    /// and the Security log's.
    fn shares_log(&self, other: &Self) -> bool {
        self.source == other.source && self.own.guid.is_some() == other.own.guid.is_some()
    }

    /// Whether they are two records of one kind, and so of two occasions.
    pub(super) fn is_repeat_of(&self, other: &Self) -> bool {
        self.shares_log(other) && self.code == other.code && self.moment() != other.moment()
    }

    /// By how much the order of the two may be wrong.
    pub(super) fn slack(&self, other: &Self) -> Duration {
        if self.shares_log(other) { JITTER } else { SKEW }
    }

    pub(super) fn distance(&self, time: Time) -> Duration {
        apart(self.time, time)
    }
}

pub(super) fn apart(a: Time, b: Time) -> Duration {
    a.since(b).max(b.since(a))
}

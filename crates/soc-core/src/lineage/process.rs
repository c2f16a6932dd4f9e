//! One process, from all the records of its start.

use std::time::Duration;

use super::names::Names;
use super::trace::{Class, Moment, SKEW, Trace};
use crate::record::Time;

/// A pid that starts another program within this time, under the same parent, is taken to have
/// called `exec`. auditd records no exits, so any later it may be a new process.
pub(super) const EXEC_WITHIN: Duration = Duration::from_secs(10);

/// One process.
#[derive(Clone)]
pub(crate) struct Process {
    /// The records of its start, or else one that names it.
    pub(super) traces: Vec<Trace>,
    pub(super) first: Trace,
    /// Without a start record: the time before which its pid cannot have been its own.
    pub(super) not_before: Option<Time>,
}

impl Process {
    pub(super) fn new(first: Trace) -> Self {
        Self { traces: vec![first.clone()], first, not_before: None }
    }

    pub(super) fn add(&mut self, trace: Trace) {
        self.first.complete(&trace);
        let at = self.traces.partition_point(|own| own.moment() <= trace.moment());
        self.traces.insert(at, trace);
    }

    /// When it started, if a record says so.
    pub(crate) fn started(&self) -> Option<Time> {
        self.start().map(|trace| trace.time)
    }

    fn start(&self) -> Option<&Trace> {
        self.traces.iter().find(|trace| trace.class == Class::Start)
    }

    /// What its records say of its parent, as of its start.
    pub(super) fn parent(&self) -> Trace {
        let (time, sequence) = match (self.start(), self.names().created) {
            (Some(start), _) => (start.time, start.sequence),
            (None, Some(created)) if created < self.first.time => (created, None),
            (None, _) => (self.first.time, self.first.sequence),
        };
        Trace { time, sequence, ..self.first.of_parent() }
    }

    /// The earliest time at which it is known to have run.
    pub(super) fn seen(&self) -> Time {
        self.started().unwrap_or(self.first.time)
    }

    /// The earliest time at which it may have run.
    pub(super) fn earliest(&self) -> Option<Time> {
        self.started().or(self.not_before.max(self.names().created.map(|time| time.minus(SKEW))))
    }

    pub(super) fn names(&self) -> &Names {
        &self.first.own
    }

    /// All that is known of the program that it ran then, or ran last.
    pub(crate) fn program(&self, at: Option<Moment>) -> Trace {
        let begun = self.traces.iter().rfind(|trace| at.is_none_or(|at| trace.moment() <= at));
        let latest = begun.or(self.traces.first()).unwrap_or(&self.first);
        let mut same = self.traces.iter().filter(|trace| is_same_program(trace, latest));
        let mut program = same.next().unwrap_or(latest).clone();
        for other in same.chain([&self.first]) {
            program.complete(other);
            program.user = program.user.or_else(|| other.user.clone());
        }
        program
    }

    /// The other programs that it ran through `exec`.
    pub(crate) fn others(&self, program: &Trace) -> impl Iterator<Item = &Trace> {
        self.traces.iter().filter(|trace| !is_same_program(trace, program))
    }

    /// Whether any of its records agrees, or else whether any disagrees.
    pub(super) fn agrees(&self, test: impl Fn(&Trace) -> Option<bool>) -> Option<bool> {
        self.traces.iter().filter_map(test).max()
    }

    pub(super) fn has_guid(&self, names: &Names) -> Option<bool> {
        self.agrees(|trace| trace.own.same_guid(names))
    }

    pub(super) fn has_name(&self, names: &Names) -> Option<bool> {
        self.agrees(|trace| trace.own.same_program(names))
    }

    pub(super) fn has_creation(&self, names: &Names) -> Option<bool> {
        // Its own word goes before the time of a record that does not give it.
        let stated = self.agrees(|trace| trace.own.same_creation(names));
        stated.or_else(|| self.agrees(|trace| trace.same_creation(names)))
    }

    /// Whether this start is one of its own in another log, such as Sysmon's and Security's.
    pub(super) fn is_logged_again(&self, start: &Trace) -> bool {
        let is_twin = |own: &Trace| {
            let lines = own.own.command_line.as_ref().zip(start.own.command_line.as_ref());
            let same_line = lines.is_none_or(|(a, b)| a.raw().trim() == b.raw().trim());
            let same_parent = own.parent.same_pid(&start.parent) == Some(true);
            own.distance(start.time) <= SKEW
                && own.own.same_name(&start.own) != Some(false)
                && self.names().same_pid(&start.own).unwrap_or(same_parent && same_line)
        };
        self.may_own(start)
            && self.traces.iter().any(is_twin)
            && !self.traces.iter().any(|own| own.is_repeat_of(start))
    }

    /// Whether this start may be the same process running another program.
    pub(super) fn is_exec(&self, start: &Trace) -> bool {
        is_unix(start)
            && self.may_own(start)
            && self.names().same_pid(&start.own) == Some(true)
            && self.traces.iter().any(|own| own.distance(start.time) <= EXEC_WITHIN)
    }

    fn may_own(&self, start: &Trace) -> bool {
        self.names().same_pid(&start.own) != Some(false)
            && self.first.parent.same_pid(&start.parent) != Some(false)
            && self.has_guid(&start.own) != Some(false)
            && self.names().same_creation(&start.own) != Some(false)
            && self.first.is_beside(start)
    }
}

fn is_unix(trace: &Trace) -> bool {
    trace.own.path.as_ref().is_some_and(|path| path.raw().starts_with('/'))
}

fn is_same_program(a: &Trace, b: &Trace) -> bool {
    a.own.same_name(&b.own) != Some(false) && !(is_unix(a) && a.is_repeat_of(b))
}

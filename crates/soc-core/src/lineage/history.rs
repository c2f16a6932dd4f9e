//! The starts and ends that have been read, and which process a record means.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::boots::Boots;
use super::names::Names;
use super::process::Process;
use super::trace::{Class, SKEW, Trace};
use crate::record::{Key, Time};

/// What shows that two records mean one process.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Link {
    Guid,
    PidAndName,
    Pid,
    /// The child's record says what its parent is, and no record of the parent's start was found.
    Named,
}

/// A process's place in a [`History`]. It stays the same as more is read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place(usize);

/// No start that has been read is the process's.
pub(super) struct Unknown {
    /// Whether its pid was another process's before.
    pub(super) is_reused: bool,
    /// The last time at which it was, or at which its machine started.
    pub(super) not_before: Option<Time>,
}

#[derive(Default)]
pub(super) struct History {
    processes: Vec<Process>,
    ends: Vec<Trace>,
    pub(super) boots: Boots,
    /// Each record that has been read, and for a start its process.
    read: HashMap<Key, Option<Place>>,
}

impl History {
    /// Takes in starts and ends, and gives the processes of the starts, oldest first.
    pub(super) fn add(&mut self, mut traces: Vec<Trace>) -> Vec<Place> {
        traces.sort_by_key(|trace| (trace.moment(), trace.class == Class::End));
        let mut places = Vec::new();
        for trace in traces {
            let key = trace.record.key();
            let place = match (self.read.get(&key), trace.class) {
                (Some(place), _) => *place,
                (None, Class::Start) => Some(self.add_start(trace)),
                (None, Class::End) => {
                    self.ends.push(trace);
                    None
                }
                (None, Class::Other) => None,
            };
            self.read.insert(key, place);
            places.extend(place.filter(|place| !places.contains(place)));
        }
        places
    }

    fn add_start(&mut self, start: Trace) -> Place {
        let started = || self.all().filter(|(_, process)| process.started().is_some());
        let by_guid =
            |own: &Process| own.has_guid(&start.own) == Some(true) && own.first.is_beside(&start);
        let goes_on = |own: &Process| {
            let (from, to) = (own.seen().min(start.time), own.seen().max(start.time));
            let is_between = |end: &Trace| (from..to).contains(&end.time);
            own.is_exec(&start) && !self.ends_of(own).any(is_between)
        };
        let same = (started().find(|(_, own)| by_guid(own)))
            // guard: one_start_in_two_logs
            .or_else(|| started().find(|(_, own)| own.is_logged_again(&start)))
            .or_else(|| started().find(|(_, own)| goes_on(own)));
        match same.map(|(place, _)| place) {
            Some(place) => {
                if let Some(process) = self.processes.get_mut(place.0) {
                    process.add(start);
                }
                place
            }
            None => self.push(Process::new(start)),
        }
    }

    pub(super) fn push(&mut self, process: Process) -> Place {
        self.processes.push(process);
        Place(self.processes.len() - 1)
    }

    #[expect(
        clippy::indexing_slicing,
        reason = "only `push` makes a place, and nothing is removed"
    )]
    pub(super) fn get(&self, place: Place) -> &Process {
        &self.processes[place.0]
    }

    /// Adds what another record calls it, such as a pid that its start lacks.
    pub(super) fn complete(&mut self, place: Place, names: &Names) {
        if let Some(process) = self.processes.get_mut(place.0) {
            process.first.own.complete(names);
        }
    }

    fn all(&self) -> impl Iterator<Item = (Place, &Process)> {
        self.processes.iter().enumerate().map(|(at, process)| (Place(at), process))
    }

    /// The ends of all processes with its pid or GUID.
    fn ends_of<'h>(&'h self, process: &'h Process) -> impl Iterator<Item = &'h Trace> {
        self.ends.iter().filter(move |end| {
            let has_pid = process.names().same_pid(&end.own) == Some(true);
            (has_pid || process.has_guid(&end.own) == Some(true)) && process.first.is_beside(end)
        })
    }

    /// The next start of another process with its pid, or of its machine.
    fn succeeded(&self, process: &Process) -> Option<Time> {
        let has_pid = |other: &&Process| {
            other.names().same_pid(process.names()) == Some(true)
                && other.first.is_beside(&process.first)
        };
        let starts = self.processes.iter().filter(has_pid).filter_map(Process::started);
        // guard: no_pid_outlasts_a_boot
        let starts = starts.chain(self.boots.of(&process.first));
        starts.filter(|start| *start > process.seen()).min()
    }

    /// The record of its end.
    pub(super) fn end_of<'h>(&'h self, process: &'h Process) -> Option<&'h Trace> {
        let next = self.succeeded(process);
        let is_own = |end: &&Trace| {
            process.has_guid(&end.own).unwrap_or_else(|| {
                end.time >= process.seen()
                    && next.is_none_or(|next| end.time <= next)
                    && process.has_name(&end.own) != Some(false)
                    && process.has_creation(&end.own) != Some(false)
            })
        };
        self.ends_of(process).filter(is_own).min_by_key(|end| end.time)
    }

    /// The time after which its pid was no longer its own. `asking` is the record that has the pid.
    pub(super) fn gone(&self, process: &Process, asking: Option<&Trace>) -> Option<Time> {
        let allowing = |end: &Trace| end.time.plus(asking.map_or(SKEW, |one| one.slack(end)));
        // The end of a later holder of the pid shows it too, where its own was not logged.
        let later = self.ends_of(process).filter(|end| end.time > process.seen().plus(SKEW));
        let ends = self.end_of(process).into_iter().chain(later).map(allowing);
        ends.chain(self.succeeded(process)).min()
    }

    /// The time by which it is known to have ended.
    pub(super) fn ended_by(&self, process: &Process) -> Option<Time> {
        self.end_of(process).map(|end| end.time).or_else(|| self.gone(process, None))
    }

    /// Whether nothing shows that it had ended before this time.
    pub(super) fn ran_until(&self, process: &Process, time: Time) -> bool {
        self.ended_by(process).is_none_or(|end| time <= end)
    }

    /// The process that a record means. `but` is not it, as nothing is its own parent.
    pub(super) fn find(&self, trace: &Trace, but: Option<Place>) -> Result<(Place, Link), Unknown> {
        let others = || self.all().filter(|(place, _)| Some(*place) != but);
        let names = &trace.own;
        let has_guid =
            |own: &Process| own.has_guid(names) == Some(true) && own.first.is_beside(trace);
        if let Some((place, _)) = others().find(|(_, own)| has_guid(own)) {
            return Ok((place, Link::Guid));
        }
        let has_pid = |own: &Trace| own.own.same_pid(names) == Some(true) && own.is_beside(trace);
        let holders = Vec::from_iter(others().filter(|(_, own)| has_pid(&own.first)));
        let link = |own: &Process| match (own.has_guid(names), own.has_name(names)) {
            // guard: reused_pid_by_creation
            _ if own.has_creation(names) == Some(false) => None,
            // guard: reused_pid_by_name
            (Some(false), _) | (_, Some(false)) => None,
            (_, Some(true)) => Some(Link::PidAndName),
            (_, None) => Some(Link::Pid),
        };
        let begun = holders.iter().filter(|(_, own)| own.earliest() <= Some(trace.time));
        let last = begun.max_by_key(|(_, own)| (own.earliest(), own.seen()));
        // guard: reused_pid_by_time
        let is_running =
            |own: &Process| self.gone(own, Some(trace)).is_none_or(|end| trace.time <= end);
        let running = last.filter(|(_, own)| is_running(own));
        // A record may be dated a moment before its process's start. Then the name must agree.
        let is_late = |own: &Process| {
            (trace.time..=trace.time.plus(trace.slack(&own.first))).contains(&own.seen())
                && link(own) == Some(Link::PidAndName)
        };
        let late = holders.iter().filter(|(_, own)| is_late(own));
        let found =
            running.into_iter().chain(late).find_map(|(place, own)| Some((*place, link(own)?)));
        found.ok_or_else(|| {
            let ends = self.ends.iter().filter(|end| has_pid(end));
            let ends = ends.map(|end| end.time).filter(|end| end.plus(SKEW) < trace.time);
            let reused = ends.max().max(last.and_then(|(_, own)| own.started()));
            let boot = self.boots.of(trace).filter(|boot| *boot < trace.time).last();
            Unknown { is_reused: reused.is_some(), not_before: reused.max(boot) }
        })
    }
}

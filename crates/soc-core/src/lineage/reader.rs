//! The questions that a tree asks of a store.

use std::time::Duration;

use super::history::{History, Link, Place, Unknown};
use super::names::{Guid, Names};
use super::process::{EXEC_WITHIN, Process};
use super::trace::{Class, SKEW, Trace};
use crate::port::{Condition, Context, Order, Paging, PortError, Question, Store, Test};
use crate::record::{Collection, Common, FieldName, Time};
use crate::text::Untrusted;

/// How many of the last starts and ends with a pid are read to tell whose it was.
const LAST_OF_A_PID: usize = 30;
/// How many starts around a process's own are read for other records of it.
const NEIGHBOURS: usize = 200;
/// How near in time another event with the same pid and name is taken for the same process's.
const SAME_RUN: Duration = Duration::from_mins(10);

/// The fields that name a record's own process, or those that name its parent.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub(super) path: Common,
    pub(super) pid: Common,
    pub(super) guid: Common,
}

pub(super) const OWN: Side =
    Side { path: Common::Process, pid: Common::Pid, guid: Common::ProcessGuid };
pub(super) const PARENT: Side =
    Side { path: Common::ParentProcess, pid: Common::ParentPid, guid: Common::ParentGuid };

impl Side {
    pub(super) fn has_pid(self, pids: impl IntoIterator<Item = i64>) -> Question {
        is_one_of(self.pid, pids.into_iter().map(|pid| pid.to_string().into()))
    }

    pub(super) fn has_guid<'g>(self, guids: impl IntoIterator<Item = &'g Guid>) -> Question {
        is_one_of(self.guid, guids.into_iter().flat_map(Guid::spellings))
    }

    /// Its file has this name or ends in this path, with or without `.exe`.
    pub(super) fn has_name(self, name: &str) -> Question {
        let names = [name.to_owned(), format!("{name}.exe")];
        let ends =
            names.iter().flat_map(|name| ['\\', '/'].map(|mark| format!("{mark}{name}").into()));
        let in_folder = field(self.path, Test::EndsWith(ends.collect()));
        Question::Any(vec![in_folder, is_one_of(self.path, names.map(Untrusted::from))])
    }
}

pub(super) fn field(name: Common, test: Test) -> Question {
    Condition::Field(FieldName::Common(name), test).into()
}

pub(super) fn is_one_of(name: Common, values: impl IntoIterator<Item = Untrusted>) -> Question {
    let values = Vec::from_iter(values);
    if values.is_empty() { Question::Any(Vec::new()) } else { field(name, Test::Is(values)) }
}

pub(super) fn starts() -> Question {
    is_one_of(Common::EventClass, ["process_start".into()])
}

pub(super) fn starts_and_ends() -> Question {
    is_one_of(Common::EventClass, ["process_start".into(), "process_end".into()])
}

/// Both ends are inclusive.
pub(super) fn between(since: Option<Time>, until: Option<Time>) -> Question {
    match (since, until.map(|until| until.plus(Duration::from_micros(1)))) {
        (None, None) => Question::default(),
        (since, until) => Condition::Time { since, until }.into(),
    }
}

pub(super) fn around(time: Time, margin: Duration) -> Question {
    between(Some(time.minus(margin)), Some(time.plus(margin)))
}

/// The events of the machine that the record is from.
pub(super) fn beside(trace: &Trace) -> Question {
    match &trace.host {
        Some(host) => is_one_of(Common::Host, [host.clone()]),
        None => (!field(Common::Host, Test::Exists)).and(Condition::Source(trace.source.folded())),
    }
}

/// Reads the processes of one call.
pub(crate) struct Reader<'c> {
    store: &'c dyn Store,
    cx: &'c Context,
    pub(super) history: History,
}

/// The process that a record means.
pub(super) struct Meant {
    pub(super) place: Place,
    pub(super) link: Link,
    /// Whether it has no start record, and its pid's last one is another process's.
    pub(super) is_reused: bool,
}

impl<'c> Reader<'c> {
    pub(crate) fn new(store: &'c dyn Store, cx: &'c Context) -> Self {
        Self { store, cx, history: History::default() }
    }

    /// The first matching events, and whether there are more.
    pub(super) fn read(
        &self,
        question: &Question,
        order: Order,
        limit: usize,
    ) -> Result<(Vec<Trace>, bool), PortError> {
        let paging = Paging { order, after: None, limit };
        let page = self.store.list(self.cx, Collection::Events, question, paging)?;
        let traces = page.hits.iter().filter_map(|(hit, _)| Trace::of(hit.into()));
        Ok((traces.collect(), page.total > page.hits.len() as u64))
    }

    /// Finds the start of the process that the record names, or else makes do with what it says.
    pub(super) fn meant(&mut self, trace: &Trace, but: Option<Place>) -> Result<Meant, PortError> {
        if trace.own.has_id() {
            let by_pid = OWN.has_pid(trace.own.pid).and(between(None, Some(trace.time.plus(SKEW))));
            let either = Question::Any(vec![OWN.has_guid(&trace.own.guid), by_pid]);
            let question = beside(trace).and(starts_and_ends()).and(either);
            let (traces, _) = self.read(&question, Order::Newest, LAST_OF_A_PID)?;
            self.history.add(traces);
        }
        match self.history.find(trace, but) {
            Ok((place, link)) => {
                self.history.complete(place, &trace.own);
                Ok(Meant { place, link, is_reused: false })
            }
            Err(Unknown { is_reused, not_before }) => {
                let mut process = Process::new(self.completed(trace, not_before)?);
                process.not_before = not_before;
                let place = self.history.push(process);
                Ok(Meant { place, link: Link::Named, is_reused })
            }
        }
    }

    /// Some vendors name the parent in every event of a process, which carries a chain past a
    /// start that is older than the log.
    fn completed(&self, trace: &Trace, not_before: Option<Time>) -> Result<Trace, PortError> {
        let mut trace = Trace { class: Class::Other, ..trace.clone() };
        let Names { guid, pid, stem, .. } = &trace.own;
        let same = match (guid, pid, stem) {
            _ if trace.parent.has_id() => return Ok(trace),
            (Some(guid), ..) => OWN.has_guid([guid]),
            (None, Some(pid), Some(stem)) => {
                let since = Some(trace.time.minus(SAME_RUN)).max(not_before.map(|t| t.plus(SKEW)));
                OWN.has_pid([*pid]).and(OWN.has_name(stem)).and(between(since, Some(trace.time)))
            }
            _ => return Ok(trace),
        };
        let names_parent = [PARENT.pid, PARENT.guid].map(|name| field(name, Test::Exists));
        let question = beside(&trace).and(same).and(Question::Any(names_parent.into()));
        let (others, _) = self.read(&question.and(!starts()), Order::Newest, LAST_OF_A_PID)?;
        let is_own = |other: &Trace| {
            other.own.is_like(&trace.own) && other.same_creation(&trace.own) != Some(false)
        };
        if let Some(other) = others.into_iter().find(is_own) {
            trace.complete(&other);
            trace.user = trace.user.or(other.user);
        }
        Ok(trace)
    }

    /// Reads the other records of its start. One log may give its GUID, and only another its pid.
    pub(super) fn read_twins(&mut self, place: Place) -> Result<(), PortError> {
        let process = self.history.get(place);
        let Some(started) = process.started() else { return Ok(()) };
        let Trace { own, parent, .. } = &process.first;
        let namesakes =
            own.stem.iter().map(|stem| OWN.has_name(stem).and(PARENT.has_pid(parent.pid)));
        let alike = Question::Any(namesakes.chain([OWN.has_pid(own.pid)]).collect());
        let question = beside(&process.first).and(starts_and_ends()).and(alike);
        let (traces, _) =
            self.read(&question.and(around(started, EXEC_WITHIN)), Order::Oldest, NEIGHBOURS)?;
        self.history.add(traces);
        Ok(())
    }
}

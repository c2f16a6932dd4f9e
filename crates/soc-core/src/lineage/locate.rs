//! Which process is asked for.

use std::cmp::Reverse;
use std::time::Duration;

use super::history::Place;
use super::names::{Guid, Names, pid_of};
use super::process::Process;
use super::reader::{OWN, PARENT, Reader, Side, beside, between, field, starts, starts_and_ends};
use super::trace::{Class, Moment, Trace};
use super::walk::{Relative, Tree};
use crate::join::host_spellings;
use crate::port::{Order, PortError, Question, Test};
use crate::record::{Hit, Time};
use crate::text::Untrusted;
use crate::text::path::{same_folder, stem};

/// How many events are read to find the processes that fit.
const EVENTS: usize = 200;
const ROUNDS: usize = 3;

/// The tree of the process that was asked for, or those that fit.
#[derive(Default)]
pub(crate) struct Located {
    pub(crate) tree: Option<Tree>,
    /// Newest first. Beside a tree, they are the others that may have run at the time.
    pub(crate) candidates: Vec<Relative>,
    /// Whether more may fit than were read.
    pub(crate) has_more: bool,
    /// Whether an alert gave neither pid nor GUID to find it by.
    pub(crate) is_by_name: bool,
}

impl Reader<'_> {
    /// A time that is typed without its fraction still means the process that started then.
    pub(crate) const ROUNDING: Duration = Duration::from_secs(1);

    /// The process that an event or alert is about.
    pub(crate) fn of_record(&mut self, record: &Hit) -> Result<Located, PortError> {
        let Some(trace) = Trace::of(record.into()) else { return Ok(Located::default()) };
        match record {
            Hit::Alert(alert) => self.of_alert(alert, trace),
            Hit::Event(_) if trace.own.is_empty() => Ok(Located::default()),
            Hit::Event(_) => self.of_trace(&trace),
        }
    }

    pub(super) fn of_trace(&mut self, trace: &Trace) -> Result<Located, PortError> {
        self.read_boots(&beside(trace), trace.time)?;
        let own_start = Some(trace).filter(|trace| trace.class == Class::Start);
        let place = match self.history.add(own_start.cloned().into_iter().collect()).pop() {
            Some(place) => place,
            None => self.meant(trace, None)?.place,
        };
        Ok(Located { tree: Some(self.tree(place, trace.moment())?), ..Located::default() })
    }

    /// The process with this name, pid or GUID.
    pub(crate) fn named(
        &mut self,
        host: Option<&Untrusted>,
        process: &Untrusted,
        at: Option<Time>,
    ) -> Result<Located, PortError> {
        let on_host = host.map(host_spellings).unwrap_or_default();
        let asked = Asked { text: process, pid: pid_of(process), guid: Guid::new(process.clone()) };
        let until = at.map(|at| at.plus(Self::ROUNDING));
        let fitting = asked.on(OWN).and(between(None, until));
        let (mut places, has_more) = self.started(&on_host, fitting)?;
        // A store compares ids in any letter case.
        places.retain(|place| self.history.get(*place).traces.iter().any(|it| asked.fits(&it.own)));
        let (Some(&newest), Some(until)) = (places.first(), until) else {
            return match places.first() {
                Some(first) => self.one_or_several(&places, self.time_of(*first, &asked), has_more),
                None => self.unstarted(&on_host, &asked, at),
            };
        };
        let at = until.minus(Self::ROUNDING);
        self.read_lives(&on_host, &places, until)?;
        let is_running = |place: &Place| self.history.ran_until(self.history.get(*place), at);
        let mut running = Vec::from_iter(places.iter().copied().filter(is_running));
        running.sort_by_key(|place| self.history.get(*place).first.distance(at));
        let nearest = running.first().copied().unwrap_or(newest);
        let machine = &self.history.get(nearest).first;
        if running.iter().any(|place| !self.history.get(*place).first.is_beside(machine)) {
            return self.one_or_several(&running, at.into(), has_more);
        }
        let candidates = running.iter().skip(1).map(|place| self.alone(*place, None)).collect();
        let shown_at = if asked.pid.is_some() { at.into() } else { self.time_of(nearest, &asked) };
        Ok(Located { candidates, ..self.one_or_several(&[nearest], shown_at, false)? })
    }

    /// Reads what shows whether these had ended by then.
    pub(super) fn read_lives(
        &mut self,
        on_host: &Question,
        places: &[Place],
        until: Time,
    ) -> Result<(), PortError> {
        let all = || places.iter().map(|place| self.history.get(*place));
        let Some(since) = all().map(Process::seen).min() else { return Ok(()) };
        let pids = OWN.has_pid(all().filter_map(|own| own.names().pid));
        let ids = Question::Any(vec![
            pids,
            OWN.has_guid(all().filter_map(|own| own.names().guid.as_ref())),
        ]);
        let question =
            on_host.clone().and(starts_and_ends()).and(between(Some(since), Some(until)));
        let (traces, _) = self.read(&question.and(ids), Order::Newest, 3 * EVENTS)?;
        self.history.add(traces);
        self.read_boots(on_host, until)
    }

    /// When it began to run the program that was asked for, or else its last.
    fn time_of(&self, place: Place, asked: &Asked<'_>) -> Moment {
        let process = self.history.get(place);
        let named = process.traces.iter().rfind(|trace| asked.fits(&trace.own));
        named.unwrap_or(&process.first).moment()
    }

    /// The processes whose starts match, newest first, and whether there are more.
    pub(super) fn started(
        &mut self,
        on_host: &Question,
        fitting: Question,
    ) -> Result<(Vec<Place>, bool), PortError> {
        let question = on_host.clone().and(starts()).and(fitting);
        let (traces, has_more) = self.read(&question, Order::Newest, EVENTS)?;
        let mut places = self.history.add(traces);
        places.sort_by_key(|place| Reverse(self.history.get(*place).seen()));
        Ok((places, has_more))
    }

    /// A process that is older than the log is known from what it did and from its children.
    fn unstarted(
        &mut self,
        on_host: &Question,
        asked: &Asked<'_>,
        at: Option<Time>,
    ) -> Result<Located, PortError> {
        let until = between(None, at.map(|at| at.plus(Self::ROUNDING)));
        let (mut found, mut has_more) =
            self.mentioned(&on_host.clone().and(until), asked, Order::Newest)?;
        if found.is_empty() && at.is_some() {
            (found, has_more) = self.mentioned(on_host, asked, Order::Oldest)?;
        }
        let is_settled = |first: &Trace| {
            found.len() == 1 || (at.is_some() && found.iter().all(|one| one.is_beside(first)))
        };
        let tree = match found.first().is_some_and(is_settled) {
            true => self.of_trace(&found.remove(0))?.tree,
            false => None,
        };
        let places =
            Vec::from_iter(found.into_iter().map(|one| self.history.push(Process::new(one))));
        let candidates = places.into_iter().map(|place| self.alone(place, None)).collect();
        Ok(Located { tree, candidates, has_more, is_by_name: false })
    }

    /// One record for each process that fits, and whether there may be more. Each round leaves out
    /// those that are found, since one busy process would fill every page.
    fn mentioned(
        &self,
        scope: &Question,
        asked: &Asked<'_>,
        order: Order,
    ) -> Result<(Vec<Trace>, bool), PortError> {
        let mut found: Vec<Trace> = Vec::new();
        for _ in 0..ROUNDS {
            let is_new = |side: Side| {
                let pids = side.has_pid(found.iter().filter_map(|one| one.own.pid));
                let guids = side.has_guid(found.iter().filter_map(|one| one.own.guid.as_ref()));
                let has_id = [side.pid, side.guid].map(|name| field(name, Test::Exists));
                match found.is_empty() {
                    true => asked.on(side),
                    false => {
                        asked.on(side).and(!pids).and(!guids).and(Question::Any(has_id.into()))
                    }
                }
            };
            let question = scope.clone().and(Question::Any(vec![is_new(OWN), is_new(PARENT)]));
            let (traces, has_more) = self.read(&question, order, EVENTS)?;
            let sides = traces.into_iter().flat_map(|trace| [trace.of_parent(), trace]);
            for trace in sides.filter(|trace| asked.fits(&trace.own)) {
                match found
                    .iter_mut()
                    .find(|one| one.is_beside(&trace) && one.own.is_like(&trace.own))
                {
                    Some(one) => one.own.complete(&trace.own),
                    None => found.push(trace),
                }
            }
            if !has_more {
                return Ok((found, false));
            }
        }
        Ok((found, true))
    }

    pub(super) fn one_or_several(
        &mut self,
        places: &[Place],
        at: Moment,
        has_more: bool,
    ) -> Result<Located, PortError> {
        if let [one] = places {
            let process = self.history.get(*one);
            self.read_boots(&beside(&process.first), process.seen())?;
            return Ok(Located { tree: Some(self.tree(*one, at)?), ..Located::default() });
        }
        let candidates = places.iter().map(|place| self.alone(*place, None)).collect();
        Ok(Located { candidates, has_more, ..Located::default() })
    }
}

/// A name, pid or GUID. Some vendors' GUIDs are numbers.
struct Asked<'a> {
    text: &'a Untrusted,
    pid: Option<i64>,
    guid: Option<Guid>,
}

impl Asked<'_> {
    fn on(&self, side: Side) -> Question {
        let by_name = side.has_name(self.text.raw());
        Question::Any(vec![side.has_pid(self.pid), side.has_guid(&self.guid), by_name])
    }

    fn fits(&self, names: &Names) -> bool {
        let is_its_file = |path: &Untrusted| {
            let (own, asked) = (path.raw(), self.text.raw());
            stem(own) == stem(asked) && same_folder(own, asked) != Some(false)
        };
        let guids = self.guid.as_ref().zip(names.guid.as_ref());
        self.pid.is_some_and(|pid| names.pid == Some(pid))
            || guids.is_some_and(|(a, b)| a.is_same(b) == Some(true))
            || names.path.as_ref().is_some_and(is_its_file)
    }
}

//! The process that an alert is about. An alert may name several, and be raised after they have
//! ended. Its `process` may be a path or a command line.

use std::time::Duration;

use super::history::Place;
use super::locate::Located;
use super::names::{Guid, pid_of};
use super::process::Process;
use super::reader::{OWN, Reader, between, is_one_of};
use super::trace::{Class, SKEW, Trace};
use crate::join::{host_spellings, likely_same_host};
use crate::port::{Order, PortError, Question};
use crate::record::{Alert, Common, FieldName, Searchable, Time};
use crate::text::path::{same_folder, stem};
use crate::text::{Untrusted, fold};

/// How many of an alert's processes are looked for.
const MOST: usize = 20;
/// How long after a process's end an alert may be dated.
const LATE: Duration = Duration::from_hours(1);

/// What an alert says of its processes.
struct Said {
    guids: Vec<Guid>,
    pids: Vec<i64>,
    /// Command lines, and last its `process`.
    lines: Vec<Untrusted>,
}

impl Said {
    fn by(alert: &Alert) -> Self {
        let all =
            |name| Searchable::from(alert).values(&FieldName::Common(name)).into_iter().take(MOST);
        Self {
            guids: all(Common::ProcessGuid).filter_map(Guid::new).collect(),
            pids: all(Common::Pid).filter_map(|pid| pid_of(&pid)).collect(),
            lines: all(Common::CommandLine).chain(all(Common::Process)).collect(),
        }
    }

    fn has_guid_of(&self, process: &Process) -> Option<bool> {
        process.agrees(|start| {
            self.guids.iter().filter_map(|guid| start.own.guid.as_ref()?.is_same(guid)).max()
        })
    }

    fn has_name_of(&self, process: &Process) -> Option<bool> {
        process.agrees(|start| {
            let name = start.own.stem.as_ref()?;
            let path = start.own.path.as_ref()?.raw();
            // A command line may reach a program by another path, so only a bare path tells.
            let is_elsewhere = |own: &Untrusted| {
                let own = own.raw();
                stem(own) == *name
                    && own == program_of(own)
                    && same_folder(own, path) == Some(false)
            };
            let is_its_line = |line| start.own.command_line.as_ref() == Some(line);
            if self.lines.last().is_some_and(|own| is_elsewhere(own) && !is_its_line(own)) {
                return Some(false);
            }
            self.lines.iter().map(|line| is_its_line(line) || fold(line.raw()).contains(name)).max()
        })
    }
}

impl Reader<'_> {
    pub(super) fn of_alert(&mut self, alert: &Alert, trace: Trace) -> Result<Located, PortError> {
        let (Some(host), Some((first, last))) = (&alert.host, alert.span()) else {
            return Ok(Located::default());
        };
        let (said, last) = (Said::by(alert), last.plus(SKEW));
        let on_host = Question::Any(alert.hosts().map(host_spellings).collect());
        let until_then = |question: Question| question.and(between(None, Some(last)));
        let has_no_id = said.guids.is_empty() && said.pids.is_empty();
        let ways = match has_no_id {
            false => [OWN.has_guid(&said.guids), until_then(OWN.has_pid(said.pids.clone()))],
            true => {
                let named =
                    said.lines.iter().map(|line| OWN.has_name(&stem(program_of(line.raw()))));
                [is_one_of(Common::CommandLine, said.lines.clone()), Question::Any(named.collect())]
                    .map(until_then)
            }
        };
        for way in ways {
            let (places, has_more) = self.started(&on_host, way)?;
            self.read_lives(&on_host, &places, last)?;
            let places = self.fitting(&said, places, first);
            if !places.is_empty() {
                let located = self.one_or_several(&places, last.into(), has_more && has_no_id)?;
                return Ok(Located { is_by_name: has_no_id, ..located });
            }
        }
        if has_no_id || said.pids.len() > 1 || said.guids.len() > 1 {
            return Ok(Located::default());
        }
        // No start of it was logged, but its children's may be, under another spelling of the host.
        let (others, _) = self.read(&host_spellings(host), Order::Newest, 1)?;
        let spelling = others.into_iter().find_map(|other| other.host);
        let host = spelling.filter(|other| likely_same_host(other, host)).or(trace.host);
        let mut trace = Trace { host, class: Class::Other, ..trace };
        let program = said.lines.last().map(|line| program_of(line.raw()));
        (trace.own.path, trace.own.stem) = (program.map(Untrusted::from), program.map(stem));
        self.of_trace(&trace)
    }

    /// Those that agree with the alert and ran when it began, or if none did, shortly before.
    fn fitting(&self, said: &Said, mut places: Vec<Place>, began: Time) -> Vec<Place> {
        let mut pids = Vec::new();
        places.retain(|place| {
            let own = self.history.get(*place);
            // guard: alert_after_its_process
            let ran = || self.history.ran_until(own, began.minus(LATE));
            let fits = said
                .has_guid_of(own)
                .unwrap_or_else(|| said.has_name_of(own) != Some(false) && ran());
            // Of the processes that had one of its pids, only the last.
            let pid = own.names().pid.filter(|pid| fits && said.pids.contains(pid));
            let is_earlier = pid.is_some_and(|pid| pids.contains(&pid));
            pids.extend(pid);
            fits && !is_earlier
        });
        let is_running = |place: &Place| self.history.ran_until(self.history.get(*place), began);
        if said.pids.is_empty() && said.guids.is_empty() && places.iter().any(is_running) {
            places.retain(is_running);
        }
        places
    }
}

/// The program of a command line or path, whose folders may hold spaces.
fn program_of(line: &str) -> &str {
    let line = line.trim_start_matches(['\\', ' ']);
    let program = match line.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => match line.to_ascii_lowercase().find(".exe") {
            Some(end) if line.get(1..2) == Some(":") => line.get(..end + ".exe".len()),
            _ => line.split(' ').next(),
        },
    };
    program.unwrap_or(line).trim_end_matches('\\')
}

//! What one record says of one process.

use std::time::Duration;

use crate::record::{Common, FieldName, Identity, Number, Searchable, Time};
use crate::text::{Untrusted, fold};

/// How far apart two logs of one machine may date the same moment.
pub(super) const SKEW: Duration = Duration::from_secs(5);
/// The same within one log. Sysmon may date a parent's end before its child's start.
const JITTER: Duration = Duration::from_secs(1);
/// Linux cuts a process's name at this length.
const COMM_BYTES: usize = 15;

/// What one record says of one process.
#[derive(Clone)]
pub(crate) struct Trace {
    pub(crate) record: Identity,
    pub(crate) time: Time,
    pub(crate) host: Option<Untrusted>,
    pub(crate) user: Option<Untrusted>,
    pub(crate) own: Names,
    pub(crate) parent: Names,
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

/// What a record calls a process. Any part may be missing.
#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(crate) path: Option<Untrusted>,
    pub(crate) command_line: Option<Untrusted>,
    pub(crate) pid: Option<i64>,
    pub(crate) guid: Option<Guid>,
    /// The file's name in the form in which names are compared.
    pub(super) stem: Option<String>,
}

/// A process's id that is never used again.
#[derive(Clone)]
pub(crate) struct Guid {
    pub(crate) written: Untrusted,
    bare: String,
}

impl Guid {
    pub(super) fn new(written: Untrusted) -> Option<Self> {
        let bare = fold(written.raw().trim_matches(['{', '}'])).into_owned();
        // Sysmon writes zeros for a process that it does not know.
        bare.contains(|c| c != '0' && c != '-').then_some(Self { written, bare })
    }

    /// Exports of one log write it with and without braces.
    pub(super) fn spellings(&self) -> [Untrusted; 2] {
        [self.bare.as_str().into(), format!("{{{}}}", self.bare).into()]
    }

    /// Whether the two are of one process. Two vendors' ids say nothing of that.
    pub(super) fn is_same(&self, other: &Self) -> Option<bool> {
        let form = |guid: &Self| {
            let is_number = guid.bare.bytes().all(|byte| byte.is_ascii_digit());
            (!is_number).then_some(guid.bare.len())
        };
        (form(self) == form(other)).then(|| self.bare == other.bare)
    }
}

impl Names {
    fn new([path, command_line, pid, guid]: [Option<Untrusted>; 4]) -> Self {
        Self {
            stem: path.as_ref().map(|path| stem(path.raw())),
            path,
            command_line,
            pid: pid.as_ref().and_then(pid_of),
            guid: guid.and_then(Guid::new),
        }
    }

    /// The name of its file.
    pub(crate) fn name(&self) -> Option<Untrusted> {
        self.path.as_ref().map(|path| file_name(path.raw()).into())
    }

    /// Whether other records of the process can be found by it.
    pub(super) fn has_id(&self) -> bool {
        self.pid.is_some() || self.guid.is_some()
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_id() && self.path.is_none() && self.command_line.is_none()
    }

    /// `None` where the two cannot be compared, here and below.
    pub(super) fn same_guid(&self, other: &Self) -> Option<bool> {
        self.guid.as_ref()?.is_same(other.guid.as_ref()?)
    }

    pub(super) fn same_pid(&self, other: &Self) -> Option<bool> {
        Some(self.pid? == other.pid?)
    }

    pub(super) fn same_name(&self, other: &Self) -> Option<bool> {
        let (a, b) = (self.stem.as_ref()?, other.stem.as_ref()?);
        let is_cut = |short: &str, long: &str| short.len() == COMM_BYTES && long.starts_with(short);
        Some(a == b || is_cut(a, b) || is_cut(b, a))
    }

    /// Whether both stand for one process, as far as they show without their times.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let by_pid = || self.same_pid(other) != Some(false) && self.same_name(other) != Some(false);
        self.same_guid(other).unwrap_or_else(by_pid)
    }

    /// Takes what it lacks from another record of the same process.
    pub(super) fn complete(&mut self, other: &Self) {
        if self.path.is_none() {
            (self.path, self.stem) = (other.path.clone(), other.stem.clone());
        }
        self.command_line = self.command_line.take().or_else(|| other.command_line.clone());
        self.pid = self.pid.or(other.pid);
        self.guid = self.guid.take().or_else(|| other.guid.clone());
    }
}

impl Trace {
    /// `None` for a record without a time.
    pub(super) fn of(record: Searchable<'_>) -> Option<Self> {
        let first = |name| record.values(&FieldName::Common(name)).into_iter().next();
        let own = [Common::Process, Common::CommandLine, Common::Pid, Common::ProcessGuid];
        let parent = [
            Common::ParentProcess,
            Common::ParentCommandLine,
            Common::ParentPid,
            Common::ParentGuid,
        ];
        let mut parent = Names::new(parent.map(first));
        // The first process has this in place of a parent.
        parent.pid = parent.pid.filter(|pid| *pid != 0);
        let own = Names::new(own.map(first));
        let class = match first(Common::EventClass).map(|class| class.folded()) {
            Some(class) if class.raw() == "process_start" => Class::Start,
            Some(class) if class.raw() == "process_end" => Class::End,
            _ => Class::Other,
        };
        // Elsewhere, as in a logon, the user need not be the one that the process runs as.
        let is_about_process = class != Class::Other || own.guid.is_some() || parent.has_id();
        Some(Self {
            record: record.identity().clone(),
            time: record.timestamp()?,
            host: first(Common::Host),
            user: first(Common::User).filter(|_| is_about_process),
            own,
            parent,
            class,
            source: record.source().clone(),
            code: first(Common::EventCode),
        })
    }

    /// What it says of its process's parent.
    pub(super) fn of_parent(&self) -> Self {
        let (own, parent) = (self.parent.clone(), Names::default());
        Self { own, parent, user: None, class: Class::Other, ..self.clone() }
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
    pub(super) fn shares_log(&self, other: &Self) -> bool {
        self.source == other.source && self.own.guid.is_some() == other.own.guid.is_some()
    }

    /// Whether they are two records of one kind, and so of two occasions.
    pub(super) fn is_repeat_of(&self, other: &Self) -> bool {
        self.shares_log(other) && self.code == other.code && self.time != other.time
    }

    /// By how much the order of the two may be wrong.
    pub(super) fn slack(&self, other: &Self) -> Duration {
        if self.shares_log(other) { JITTER } else { SKEW }
    }

    pub(super) fn distance(&self, time: Time) -> Duration {
        self.time.since(time).max(time.since(self.time))
    }
}

pub(super) fn pid_of(text: &Untrusted) -> Option<i64> {
    Number::parse(text.raw())?.as_integer().filter(|pid| *pid >= 0)
}

fn file_name(path: &str) -> &str {
    path.trim_matches('"').rsplit(['\\', '/']).next().unwrap_or(path)
}

pub(super) fn stem(path: &str) -> String {
    let name = fold(file_name(path));
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}

//! What a record calls a process, and whether two records mean the same one.

use super::trace::{SKEW, apart};
use crate::record::{Number, Time};
use crate::text::Untrusted;
use crate::text::path::{file_name, same_folder, stem};

/// Linux cuts a process's name at this length.
const COMM_BYTES: usize = 15;

/// What a record calls a process. Any part may be missing.
#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(crate) path: Option<Untrusted>,
    pub(crate) command_line: Option<Untrusted>,
    pub(crate) pid: Option<i64>,
    pub(crate) guid: Option<Guid>,
    /// When it was created, which may be long before the record was written.
    pub(super) created: Option<Time>,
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
        let bare = written.raw().trim_matches(['{', '}']);
        // Letter case counts in other ids, such as Elastic's in base64.
        // guard: guid_keeps_its_case
        let is_hex = bare.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let bare = if is_hex { bare.to_ascii_lowercase() } else { bare.to_owned() };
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
    pub(super) fn new([path, command_line, pid, guid, created]: [Option<Untrusted>; 5]) -> Self {
        Self {
            stem: path.as_ref().map(|path| stem(path.raw())),
            path,
            command_line,
            pid: pid.as_ref().and_then(pid_of),
            guid: guid.and_then(Guid::new),
            created: created.and_then(|time| time.raw().parse().ok()),
        }
    }

    /// The name of its file.
    pub(crate) fn name(&self) -> Option<Untrusted> {
        self.path.as_ref().map(|path| file_name(path.raw().trim_matches('"')).into())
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

    pub(super) fn same_creation(&self, other: &Self) -> Option<bool> {
        Some(apart(self.created?, other.created?) <= SKEW)
    }

    /// By the file's name, and by its folder where both give one.
    pub(super) fn same_program(&self, other: &Self) -> Option<bool> {
        let (a, b) = (self.path.as_ref()?.raw(), other.path.as_ref()?.raw());
        // guard: same_name_in_another_folder
        Some(self.same_name(other)? && same_folder(a, b) != Some(false))
    }

    pub(super) fn same_name(&self, other: &Self) -> Option<bool> {
        let (a, b) = (self.stem.as_ref()?, other.stem.as_ref()?);
        let is_cut = |short: &str, long: &str| short.len() == COMM_BYTES && long.starts_with(short);
        Some(a == b || is_cut(a, b) || is_cut(b, a))
    }

    /// Whether both stand for one process, as far as they show without their times.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let others = [Self::same_pid, Self::same_program, Self::same_creation];
        let by_others = || others.iter().all(|same| same(self, other) != Some(false));
        self.same_guid(other).unwrap_or_else(by_others)
    }

    /// Takes what it lacks from another record of the same process.
    pub(super) fn complete(&mut self, other: &Self) {
        if self.path.is_none() {
            (self.path, self.stem) = (other.path.clone(), other.stem.clone());
        }
        self.command_line = self.command_line.take().or_else(|| other.command_line.clone());
        self.pid = self.pid.or(other.pid);
        self.created = self.created.or(other.created);
        self.guid = self.guid.take().or_else(|| other.guid.clone());
    }
}

pub(super) fn pid_of(text: &Untrusted) -> Option<i64> {
    Number::parse(text.raw())?.as_integer().filter(|pid| *pid >= 0)
}

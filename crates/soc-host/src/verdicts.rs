//! The verdicts' log: `verdicts/verdicts.jsonl` under the state folder. `docs/verdicts.md` has its format.
//!
//! Lines are only ever added, while the file is locked. A reader takes the lock too, so that it
//! never sees a line whose write is then undone.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use soc_core::port::PortError;
use soc_core::verdict::{Entry, VerdictLog};

use crate::audit::Access;
use crate::lock::Lock;
use crate::log::tell_operator;
use crate::stored;

/// A change to what is stored needs a new number.
const VERSION: u32 = 1;
const FOLDER: &str = "verdicts";
const FILE: &str = "verdicts.jsonl";
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
/// How much of the last line read must still be in its place, for the file to count as the same.
const TAIL_BYTES: usize = 256;

#[derive(Deserialize)]
struct Header {
    v: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<E> {
    v: u32,
    entry: E,
}

/// Keeps verdicts in a file that any number of processes, and the accounts of one group, share.
/// A file that it cannot read is reported on stderr, and left as it is.
pub struct FileVerdictLog {
    state: PathBuf,
    path: PathBuf,
    access: Access,
    read: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    inode: u64,
    offset: u64,
    lines: u64,
    tail: Vec<u8>,
    /// The file as it was when it was last read, and whether all of it could be.
    seen: Option<(Stamp, bool)>,
    /// What the operator was last told.
    problem: Option<String>,
}

type Stamp = (u64, u64, i64, i64);

fn stamp(file: &Metadata) -> Stamp {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

impl FileVerdictLog {
    /// The log under the `state` folder. Nothing is made before the first verdict.
    pub fn new(state: &Path, access: Access) -> Self {
        let path = state.join(FOLDER).join(FILE);
        Self { state: state.to_owned(), path, access, read: Mutex::default() }
    }

    /// Makes its folder now, since an approver of another account cannot. A failure is reported
    /// when the log is used.
    pub fn prepare(&self) {
        let _ = self.access.create_folder(&self.state, FOLDER);
    }

    fn open_locked(&self) -> io::Result<(File, Lock, PathBuf)> {
        let folder = self.access.create_folder(&self.state, FOLDER)?;
        let file = stored::open(self.access, &folder, FILE)?;
        let lock = Lock::take(file.try_clone()?, LOCK_TIMEOUT, "the lock on the verdicts")?;
        Ok((file, lock.ok_or(ErrorKind::TimedOut)?, folder))
    }

    /// Whether all of it could be read, or if that is news, why not.
    fn catch_up(
        &self,
        read: &mut Progress,
        found: &mut dyn FnMut(Option<Entry>),
    ) -> io::Result<bool> {
        match fs::symlink_metadata(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                read.start_again(found);
                return Ok(true);
            }
            other => {
                let now = stamp(&other?);
                if let Some((_, is_whole)) = read.seen.filter(|(then, _)| *then == now) {
                    return Ok(is_whole);
                }
            }
        }
        let (file, _lock, _) = self.open_locked()?;
        let now = file.metadata()?;
        let mut tail = vec![0; read.tail.len()];
        let is_there = file.read_exact_at(&mut tail, read.offset - read.tail.len() as u64).is_ok();
        // guard: replaced_log_is_read_again
        if !is_there || tail != read.tail || now.ino() != read.inode {
            read.start_again(found);
            read.inode = now.ino();
        }
        let done = stored::read_lines(&file, read.offset, |line| {
            parse(line, read.lines + 1)?.into_iter().for_each(|entry| found(Some(entry)));
            (read.offset, read.lines) = (read.offset + line.len() as u64, read.lines + 1);
            read.tail.clear();
            read.tail.extend(line.iter().skip(line.len().saturating_sub(TAIL_BYTES)));
            Ok(())
        });
        let is_settled = done.as_ref().err().is_none_or(|it| it.kind() == ErrorKind::InvalidData);
        read.seen = is_settled.then(|| (stamp(&now), done.is_ok()));
        done.map(|()| true)
    }

    fn describe(&self, error: &io::Error) -> String {
        format!("{}: {error}", self.path.display())
    }
}

impl Progress {
    fn start_again(&mut self, found: &mut dyn FnMut(Option<Entry>)) {
        if self.offset > 0 {
            found(None);
        }
        *self = Self { problem: self.problem.take(), ..Self::default() };
    }
}

fn parse(line: &[u8], number: u64) -> io::Result<Option<Entry>> {
    let invalid = |problem: String| io::Error::new(ErrorKind::InvalidData, problem);
    match serde_json::from_slice(line) {
        // guard: verdicts_version
        Ok(Line { v: VERSION, entry }) => Ok(Some(entry)),
        _ if line.trim_ascii().is_empty() => Ok(None),
        _ => Err(match serde_json::from_slice(line) {
            Ok(Header { v }) if v != VERSION => {
                invalid(format!("line {number} has format {v}; upgrade soc-mcp"))
            }
            _ => invalid(format!(
                "line {number} is damaged, and no verdict holds until it is mended or taken out; \
                 the audit trail shows what was decided"
            )),
        }),
    }
}

impl VerdictLog for FileVerdictLog {
    fn read_new(&self, found: &mut dyn FnMut(Option<Entry>)) -> Result<(), PortError> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        match self.catch_up(&mut read, found) {
            Ok(true) => read.problem = None,
            Ok(false) => {}
            Err(error) => {
                // Every call would say it again.
                let problem = self.describe(&error);
                if read.problem.replace(problem.clone()).is_none_or(|told| told != problem) {
                    tell_operator("verdicts_error", &problem);
                }
            }
        }
        if read.problem.is_none() { Ok(()) } else { Err(PortError::Unavailable) }
    }

    fn append(&self, entry: &Entry) -> Result<(), PortError> {
        let append = || {
            let mut line = serde_json::to_vec(&Line { v: VERSION, entry })?;
            line.push(b'\n');
            let (file, _lock, folder) = self.open_locked()?;
            stored::append_lines(&file, &folder, &line)
        };
        append().map_err(|error| {
            tell_operator("verdicts_error", &self.describe(&error));
            PortError::Unavailable
        })
    }
}

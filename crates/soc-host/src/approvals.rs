//! The approvals store: `approvals/` under the state folder. `docs/actions.md` has its format.
//!
//! `requests.json` is replaced whole, by a rename, while `lock` is held. Whoever runs a responder
//! locks `turn`, so a request that is `running` while `turn` is unlocked was left by a crash.
//! Decided requests that no longer fit into it are added to `retired.jsonl` first.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use soc_core::port::PortError;
use soc_core::response::{ActionId, ActionRequest, Book, Ledger, Request};

use crate::audit::Access;
use crate::lock::Lock;
use crate::log::tell_operator;
use crate::stored;

/// The format is released: a change needs a new number. The first is a part of the second.
const VERSION: u32 = 2;
const FOLDER: &str = "approvals";
const REQUESTS: &str = "requests.json";
const RETIRED: &str = "retired.jsonl";
/// More than a full ledger of the longest requests.
const MAX_BYTES: u64 = 128 << 20;
/// Longer than the audit trail waits, since an approval writes to it while it holds the lock.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct Header {
    v: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    v: u32,
    requests: Vec<Request>,
    #[serde(default)]
    verdict_requests: Vec<ActionRequest>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Retired<R> {
    v: u32,
    request: R,
}

/// Keeps requests in a file that any number of processes, and the accounts of one group, share.
/// A file that it cannot read is reported on stderr, and left as it is.
pub struct FileLedger {
    state: PathBuf,
    access: Access,
}

impl FileLedger {
    /// The ledger under the `state` folder. Nothing is touched before its first use.
    pub fn new(state: &Path, access: Access) -> Self {
        Self { state: state.to_owned(), access }
    }

    /// Makes its folder now, since an approver of another account cannot. A failure is reported
    /// when the ledger is used.
    pub fn prepare(&self) {
        let _ = self.access.create_folder(&self.state, FOLDER);
    }

    fn try_transact(&self, work: &mut dyn FnMut(&mut Book)) -> io::Result<()> {
        let folder = self.access.create_folder(&self.state, FOLDER)?;
        let what = "the lock on the requests";
        // guard: ledger_lock
        let _lock = Lock::take(self.open(&folder, "lock")?, LOCK_TIMEOUT, what)?
            .ok_or(ErrorKind::TimedOut)?;
        let before = self.read(&folder)?;
        let mut book = Book::new(before.requests.clone(), self.is_turn_taken(&folder)?);
        book.verdict_requests.clone_from(&before.verdict_requests);
        work(&mut book);
        let Book { requests, verdict_requests, retired, .. } = book;
        if requests == before.requests && verdict_requests == before.verdict_requests {
            return Ok(());
        }
        // guard: retired_requests_are_kept
        self.retire(&folder, &retired)?;
        self.write(&folder, &Stored { v: VERSION, requests, verdict_requests })
    }

    fn retire(&self, folder: &Path, requests: &[ActionRequest]) -> io::Result<()> {
        let mut lines = Vec::new();
        for request in requests {
            serde_json::to_writer(&mut lines, &Retired { v: VERSION, request })?;
            lines.push(b'\n');
        }
        if lines.is_empty() {
            Ok(())
        } else {
            stored::append_lines(&self.open(folder, RETIRED)?, folder, &lines)
        }
    }

    fn read_retired(&self, only: Option<&ActionId>) -> io::Result<Vec<ActionRequest>> {
        let (folder, mut all, mut number) = (self.state.join(FOLDER), Vec::new(), 0);
        if !folder.join(RETIRED).try_exists()? {
            return Ok(all);
        }
        stored::read_lines(&self.open(&folder, RETIRED)?, 0, |line| {
            number += 1;
            if only.is_some_and(|id| !String::from_utf8_lossy(line).contains(id.as_str())) {
                return Ok(());
            }
            match serde_json::from_slice::<Retired<ActionRequest>>(line) {
                Ok(Retired { v: VERSION, request }) => all.push(request),
                _ => {
                    return Err(io::Error::other(format!(
                        "line {number} of {RETIRED} is damaged, or of a later format; take it out, or upgrade soc-mcp"
                    )));
                }
            }
            Ok(())
        })?;
        all.retain(|request| only.is_none_or(|id| request.id == *id));
        Ok(all)
    }

    fn is_turn_taken(&self, folder: &Path) -> io::Result<bool> {
        let turn = self.open(folder, "turn")?;
        match turn.try_lock_shared() {
            Ok(()) => turn.unlock().map(|()| false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn read(&self, folder: &Path) -> io::Result<Stored> {
        if !folder.join(REQUESTS).try_exists()? {
            return Ok(Stored { v: VERSION, requests: Vec::new(), verdict_requests: Vec::new() });
        }
        let mut bytes = Vec::new();
        self.open(folder, REQUESTS)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
        let damaged = |error: serde_json::Error| {
            io::Error::other(format!(
                "{REQUESTS} is damaged at line {}; move it aside to start with no requests",
                error.line()
            ))
        };
        let Header { v } = serde_json::from_slice(&bytes).map_err(damaged)?;
        // guard: ledger_version
        if !(1..=VERSION).contains(&v) {
            return Err(io::Error::other(format!("{REQUESTS} has format {v}; upgrade soc-mcp")));
        }
        serde_json::from_slice(&bytes).map_err(damaged)
    }

    fn write(&self, folder: &Path, stored: &Stored) -> io::Result<()> {
        const TEMPORARY: &str = "requests.new";
        let mut bytes = serde_json::to_vec_pretty(stored)?;
        bytes.push(b'\n');
        // A crash may have left one, which belongs to the other account.
        let _ = fs::remove_file(folder.join(TEMPORARY));
        let mut temporary = self.open(folder, TEMPORARY)?;
        temporary.set_len(0)?;
        temporary.write_all(&bytes)?;
        temporary.sync_all()?;
        fs::rename(folder.join(TEMPORARY), folder.join(REQUESTS))?;
        File::open(folder)?.sync_all()
    }

    fn open(&self, folder: &Path, name: &str) -> io::Result<File> {
        stored::open(self.access, folder, name)
    }

    fn log_failure(&self, error: &io::Error) -> PortError {
        tell_operator(
            "approvals_error",
            &format!("{}: {error}", self.state.join(FOLDER).display()),
        );
        PortError::Unavailable
    }
}

impl Ledger for FileLedger {
    fn transact(&self, work: &mut dyn FnMut(&mut Book)) -> Result<(), PortError> {
        self.try_transact(work).map_err(|error| self.log_failure(&error))
    }

    fn retired(&self, only: Option<&ActionId>) -> Result<Vec<ActionRequest>, PortError> {
        self.read_retired(only).map_err(|error| self.log_failure(&error))
    }

    fn take_turn(&self, timeout: Duration) -> Result<Box<dyn Send + '_>, PortError> {
        let folder = self.access.create_folder(&self.state, FOLDER);
        let turn = folder.and_then(|folder| {
            Lock::take(self.open(&folder, "turn")?, timeout, "another action to end")
        });
        Ok(Box::new(turn.map_err(|error| self.log_failure(&error))?.ok_or(PortError::Stopped)?))
    }
}

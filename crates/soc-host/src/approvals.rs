//! The approvals store: `approvals/` under the state folder. `docs/actions.md` has its format.
//!
//! `requests.json` is replaced whole, by a rename, while `lock` is held. Whoever runs a responder
//! locks `turn`, so a request that is `running` while `turn` is unlocked was left by a crash.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use soc_core::port::PortError;
use soc_core::response::{Book, Ledger, Request};

use crate::audit::Access;
use crate::lock::Lock;
use crate::log::tell_operator;

/// The format is released: a change needs a new number.
const VERSION: u32 = 1;
const FOLDER: &str = "approvals";
const REQUESTS: &str = "requests.json";
/// Twice the size of a full ledger of the longest requests.
const MAX_BYTES: u64 = 8 << 20;
/// Longer than the audit trail waits, since an approval writes to it while it holds the lock.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct Header {
    v: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<R> {
    v: u32,
    requests: R,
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
        let mut book = Book::new(before.clone(), self.is_turn_taken(&folder)?);
        work(&mut book);
        if book.requests == before { Ok(()) } else { self.write(&folder, &book.requests) }
    }

    fn is_turn_taken(&self, folder: &Path) -> io::Result<bool> {
        let turn = self.open(folder, "turn")?;
        match turn.try_lock_shared() {
            Ok(()) => turn.unlock().map(|()| false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn read(&self, folder: &Path) -> io::Result<Vec<Request>> {
        if !folder.join(REQUESTS).try_exists()? {
            return Ok(Vec::new());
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
        if v != VERSION {
            return Err(io::Error::other(format!("{REQUESTS} has format {v}; upgrade soc-mcp")));
        }
        serde_json::from_slice(&bytes).map(|stored: Stored<_>| stored.requests).map_err(damaged)
    }

    fn write(&self, folder: &Path, requests: &[Request]) -> io::Result<()> {
        const TEMPORARY: &str = "requests.new";
        let mut bytes = serde_json::to_vec_pretty(&Stored { v: VERSION, requests })?;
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
        let file = self.access.open_file(&folder.join(name))?;
        let found = file.metadata()?;
        // A file made under `sudo` goes to the folder's owner, or the server could not open it.
        if rustix::process::geteuid().is_root()
            && (found.uid(), found.len(), found.nlink()) == (0, 0, 1)
        {
            fchown(&file, Some(fs::metadata(folder)?.uid()), None)?;
        }
        Ok(file)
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

    fn take_turn(&self, timeout: Duration) -> Result<Box<dyn Send + '_>, PortError> {
        let folder = self.access.create_folder(&self.state, FOLDER);
        let turn = folder.and_then(|folder| {
            Lock::take(self.open(&folder, "turn")?, timeout, "another action to end")
        });
        Ok(Box::new(turn.map_err(|error| self.log_failure(&error))?.ok_or(PortError::Stopped)?))
    }
}

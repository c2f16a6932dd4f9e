//! The trail's files, and the lock that writers share.
//!
//! Records go to `current.jsonl`, which is also the lock. Rotation renames it after its last
//! record, so whoever gets the lock checks that the name still refers to the file that it holds.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use crate::log::WaitNotice;

pub(super) const FOLDER: &str = "audit";
pub(super) const CURRENT: &str = "current.jsonl";
/// A process that is suspended while it holds the lock must not hang the others for good.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Sorts in the chain's order, and before [`CURRENT`].
pub(super) fn closed_name(last_seq: u64) -> String {
    format!("{last_seq:012}.jsonl")
}

/// Every other file that `audit/*.jsonl` matches, oldest first.
pub(super) fn closed_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let bytes = name.as_encoded_bytes();
        if bytes.ends_with(b".jsonl") && !bytes.starts_with(b".") && name != CURRENT {
            paths.push(folder.join(name));
        }
    }
    paths.sort();
    Ok(paths)
}

/// An open file that was [`CURRENT`] when it was opened.
pub(super) struct Current {
    pub(super) file: File,
    identity: (u64, u64),
}

impl Current {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let found = file.metadata()?;
        Ok(Self { file, identity: (found.dev(), found.ino()) })
    }

    /// Takes the lock, and gives the file's length if `path` still refers to it.
    pub(super) fn lock(&self, path: &Path, deadline: Instant) -> io::Result<Option<u64>> {
        let mut pause = Duration::from_micros(20);
        let mut notice = WaitNotice::new("another process to let go of the audit trail");
        // guard: audit_lock
        while let Err(refused) = self.file.try_lock() {
            match refused {
                TryLockError::Error(error) => return Err(error),
                TryLockError::WouldBlock if Instant::now() > deadline => return Err(timed_out()),
                TryLockError::WouldBlock => thread::sleep(pause),
            }
            notice.tell_if_due();
            pause = (pause * 2).min(Duration::from_millis(1));
        }
        match fs::symlink_metadata(path) {
            Ok(found) => Ok(((found.dev(), found.ino()) == self.identity).then_some(found.len())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Drop for Current {
    /// Closing is not enough: a child between fork and exec holds the file open too.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

pub(super) fn timed_out() -> io::Error {
    io::Error::new(ErrorKind::TimedOut, "another process does not let go of the trail's lock")
}

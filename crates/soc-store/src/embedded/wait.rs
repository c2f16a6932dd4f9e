//! A wait for the index to hold the files: what it tells meanwhile, and when it gives up.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use soc_core::record::Time;

use super::now;
use super::shared::{LONGEST_WAIT, Observation, Shared};

/// How long a wait lasts while the writer lives, but gets no further with the awaited files.
const NO_PROGRESS: Duration = Duration::from_secs(60);

/// How far indexing is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The bytes that have been read.
    pub done: u64,
    /// The bytes of all files.
    pub total: u64,
    /// The id of the process that is waited for, if another one writes the index.
    pub other_writer: Option<u32>,
}

/// Why the index cannot be brought up to date. The message is for the operator.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// The state folder is full or cannot be written.
    #[error(
        "cannot write the index in {folder} ({cause}): make room there and check its permissions \
         and `ulimit -f`, or choose another folder with --state"
    )]
    Unwritable {
        /// The index's folder.
        folder: PathBuf,
        /// What the system said.
        cause: io::ErrorKind,
    },
    /// The process that writes the index has long made no progress.
    #[error(
        "the index in {folder} is not advancing: resume or end the process that holds its \
         writer.lock, or choose another folder with --state"
    )]
    Stalled {
        /// The index's folder.
        folder: PathBuf,
    },
    /// The writer is at work, but does not get to the end of a file.
    #[error(
        "gave up waiting for {file} to be indexed: check that it is not rewritten all the time, \
         and that every server on this state folder can read it"
    )]
    Unsettled {
        /// One of the files that were waited for.
        file: PathBuf,
    },
}

pub(super) struct Wait<'s> {
    shared: &'s Shared,
    /// Whether this process has a thread that tries to write.
    can_retry: bool,
    pub(super) began: Instant,
    /// The index is to hold the files as they were then.
    pub(super) time: Time,
    /// Progress is that one of the files first awaited is done, or that more work than ever is seen
    /// on an awaited one. A busy log beside them must not keep the wait going for ever.
    first_awaited: Option<Vec<PathBuf>>,
    most_work: HashMap<PathBuf, u64>,
    progressed: Instant,
}

impl<'s> Wait<'s> {
    pub(super) fn new(shared: &'s Shared, can_retry: bool) -> Self {
        let began = Instant::now();
        let (first_awaited, most_work) = Default::default();
        Self { shared, can_retry, began, time: now(), first_awaited, most_work, progressed: began }
    }

    fn is_writer(&self) -> bool {
        self.shared.is_writer.load(Ordering::Relaxed)
    }

    pub(super) fn progress(&self, seen: &Observation) -> Progress {
        let (left, total) = seen.view.bytes();
        let other_writer = self.shared.folder.writer().filter(|_| !self.is_writer());
        Progress { done: total - left, total, other_writer }
    }

    /// Fails once there is no point in waiting longer.
    pub(super) fn go_on(&mut self, seen: &Observation) -> Result<(), IndexError> {
        let folder = || self.shared.folder.path().to_owned();
        let is_recent = |(_, at): &(_, Instant)| *at > self.began || !self.can_retry;
        if let Some((cause, _)) = self.shared.write_error().filter(is_recent) {
            return Err(IndexError::Unwritable { folder: folder(), cause });
        }
        // guard: stopped_writer_is_not_awaited
        if !self.is_writer() && seen.advanced.max(self.began).elapsed() > LONGEST_WAIT {
            return Err(IndexError::Stalled { folder: folder() });
        }
        let awaited: HashMap<_, _> = seen.view.awaited(self.time).collect();
        if self.has_progressed(&awaited) {
            self.progressed = Instant::now();
        }
        match awaited.into_keys().min() {
            _ if self.progressed.elapsed() <= NO_PROGRESS => Ok(()),
            Some(file) => Err(IndexError::Unsettled { file: file.to_owned() }),
            None => Err(IndexError::Stalled { folder: folder() }),
        }
    }

    fn has_progressed(&mut self, awaited: &HashMap<&Path, u64>) -> bool {
        let first =
            self.first_awaited.get_or_insert_with(|| awaited.keys().map(Into::into).collect());
        let mut has_progressed =
            first.extract_if(.., |it| !awaited.contains_key(&**it)).count() > 0;
        for (path, work) in awaited {
            if *work > self.most_work.get(*path).copied().unwrap_or(0) {
                self.most_work.insert(path.into(), *work);
                has_progressed = true;
            }
        }
        has_progressed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_start_over_or_come_and_go_are_no_progress() {
        let shared = Shared::new(Vec::new(), Path::new("unused"));
        let mut wait = Wait::new(&shared, true);
        let steps: [(&[(&str, u64)], bool); 7] = [
            (&[("a", 0), ("b", 0)], false),
            (&[("a", 5), ("b", 0)], true),
            (&[("a", 0), ("b", 0), ("new", 0)], false),
            (&[("a", 5), ("b", 0)], false),
            (&[("a", 5)], true),
            (&[("a", 5), ("b", 0)], false),
            (&[("a", 5)], false),
        ];
        for (files, expected) in steps {
            let awaited = files.iter().map(|(name, work)| (Path::new(name), *work)).collect();
            assert_eq!(wait.has_progressed(&awaited), expected, "{files:?}");
        }
    }
}

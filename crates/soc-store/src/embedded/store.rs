//! The [`Store`] over the index.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use soc_core::port::{
    AlertPage, Context, Grouping, IntelHits, PortError, Question, SourceStatus, Span, Store,
    Summary, TriageSet,
};
use soc_core::record::{Alert, Asset, Incident, Indicator};
use soc_core::text::Untrusted;

use super::query::{Answer, Failure};
use super::shared::Shared;
use super::snapshot::Snapshot;
use super::{background, now};
use crate::{FileReport, FileSource};

/// Calls in quick succession share one listing of the files. Where listing them is slow, more do.
const FRESH: Duration = Duration::from_millis(5);
const OLDEST_OBSERVATION: Duration = Duration::from_secs(1);
/// How long [`EmbeddedStore::wait_until_indexed`] waits for a writer that commits nothing.
const STALLED: Duration = Duration::from_secs(120);

/// Files, indexed under a state folder and followed as they change.
///
/// The index is only a cache. Processes with the same sources and state folder share it: one
/// writes, and another takes over when that one ends. Dropping the store stops its indexing.
pub struct EmbeddedStore {
    shared: Arc<Shared>,
    background: Option<JoinHandle<()>>,
}

/// How far indexing is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The bytes that have been read.
    pub done: u64,
    /// The bytes of all files.
    pub total: u64,
}

/// Why the index cannot be brought up to date. The message is for the operator.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// The state folder is full or cannot be written.
    #[error(
        "cannot write the index in {folder} ({cause}): make room there and check its permissions, \
         or choose another folder with --state"
    )]
    Unwritable {
        /// The index's folder.
        folder: PathBuf,
        /// What the system said.
        cause: io::ErrorKind,
    },
    /// The process that writes the index has long made no progress.
    #[error(
        "the index in {folder} is not advancing: end the process that holds its writer.lock, or \
         choose another folder with --state"
    )]
    Stalled {
        /// The index's folder.
        folder: PathBuf,
    },
}

impl EmbeddedStore {
    /// Starts indexing in the background, and returns at once. Whatever goes wrong, now or later,
    /// shows in [`Store::sources`] and [`EmbeddedStore::wait_until_indexed`].
    pub fn open(sources: impl IntoIterator<Item = FileSource>, state_dir: &Path) -> Self {
        let state = std::path::absolute(state_dir).unwrap_or_else(|_| state_dir.to_owned());
        let sources = sources.into_iter().map(FileSource::absolute).collect();
        let shared = Arc::new(Shared::new(sources, &state));
        let for_thread = Arc::clone(&shared);
        let background =
            thread::Builder::new().name("index".into()).spawn(move || background::run(&for_thread));
        let background =
            background.inspect_err(|error| shared.set_write_error(Some(error.kind()))).ok();
        Self { shared, background }
    }

    /// Waits until the index holds the files as they are now, whichever process writes it, and
    /// reports on each file.
    ///
    /// # Errors
    /// If the index cannot be written. A file that cannot be read is a problem in its report.
    pub fn wait_until_indexed(
        &self,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<Vec<FileReport>, IndexError> {
        let (began, time) = (Instant::now(), now());
        let folder = || self.shared.folder.path().to_owned();
        self.wake();
        loop {
            let seen = self.shared.observe(|_| Duration::ZERO);
            let (left, total) = seen.view.bytes();
            if seen.view.covers(time) {
                on_progress(Progress { done: total, total });
                return Ok(seen.view.reports());
            }
            on_progress(Progress { done: total - left, total });
            let is_recent = |(_, at): &(_, Instant)| *at > began || self.background.is_none();
            if let Some((cause, _)) = self.shared.write_error().filter(is_recent) {
                return Err(IndexError::Unwritable { folder: folder(), cause });
            }
            if seen.advanced.max(began).elapsed() > STALLED {
                return Err(IndexError::Stalled { folder: folder() });
            }
            thread::sleep((began.elapsed() / 8).clamp(FRESH, FRESH * 20).max(seen.cost * 4));
        }
    }

    fn wake(&self) {
        if let Some(thread) = &self.background {
            thread.thread().unpark();
        }
    }

    fn answer<T>(
        &self,
        cx: &Context,
        query: impl FnOnce(&Snapshot) -> Answer<T>,
    ) -> Result<T, PortError> {
        let seen = self.shared.observe(|_| OLDEST_OBSERVATION);
        // The call may have been told that its sources are ready, by an index that is now gone.
        // guard: lost_index_is_no_answer
        if seen.lost.is_some_and(|lost| lost.elapsed() < cx.elapsed()) && seen.view.is_behind() {
            return Err(PortError::Unavailable);
        }
        // Damaged bytes can make a query panic, as they do the terms' filter.
        match catch_unwind(AssertUnwindSafe(|| query(&seen.view.snapshot))) {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(Failure::Port(error))) => Err(error),
            Ok(Err(Failure::Index)) | Err(_) => {
                self.shared.needs_verifying.store(true, Ordering::Relaxed);
                self.wake();
                Err(PortError::Unavailable)
            }
        }
    }
}

impl std::fmt::Debug for EmbeddedStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("EmbeddedStore").field(&self.shared.folder.path()).finish()
    }
}

impl Drop for EmbeddedStore {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Ordering::Relaxed);
        self.wake();
        // The thread catches its own panics, so there is nothing to learn from it.
        let _ = self.background.take().map(JoinHandle::join);
    }
}

impl Store for EmbeddedStore {
    soc_core::filter_methods!();

    fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        let mut seen = self.shared.observe(|cost| (cost * 20).clamp(FRESH, OLDEST_OBSERVATION));
        while seen.is_worth_waiting() {
            cx.go_on()?;
            self.wake();
            thread::sleep(FRESH.max(seen.cost * 4));
            seen = self.shared.observe(|_| FRESH);
        }
        Ok(Arc::clone(&seen.statuses))
    }

    fn search_where(
        &self,
        cx: &Context,
        question: &Question,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError> {
        self.answer(cx, |snapshot| snapshot.search(cx, question, after, limit))
    }

    fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Result<Vec<Vec<Alert>>, PortError> {
        self.answer(cx, |snapshot| snapshot.alerts_by_id(cx, ids, limit))
    }

    fn aggregate_where(
        &self,
        cx: &Context,
        question: &Question,
        grouping: &Grouping,
    ) -> Result<Summary, PortError> {
        self.answer(cx, |snapshot| snapshot.aggregate(cx, question, grouping))
    }

    fn triage_where(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
    ) -> Result<TriageSet, PortError> {
        self.answer(cx, |snapshot| snapshot.triage(cx, question, at_least))
    }

    fn sightings(&self, cx: &Context, indicators: &[Indicator]) -> Result<Vec<Span>, PortError> {
        self.answer(cx, |snapshot| snapshot.sightings(cx, indicators))
    }

    fn intel(
        &self,
        cx: &Context,
        indicators: &[Indicator],
        urls: usize,
    ) -> Result<Vec<IntelHits>, PortError> {
        self.answer(cx, |snapshot| snapshot.intel(cx, indicators, urls))
    }

    fn incidents(&self, cx: &Context) -> Result<Arc<[Incident]>, PortError> {
        self.answer(cx, |snapshot| snapshot.incidents(cx))
    }

    fn assets(&self, cx: &Context) -> Result<Arc<[Asset]>, PortError> {
        self.answer(cx, |snapshot| snapshot.assets(cx))
    }
}

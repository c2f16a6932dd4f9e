//! The [`Store`] over the index.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use soc_core::port::{
    AlertPage, Alike, Combination, Context, Count, Counts, FieldCounts, FirstGroups, Grouping,
    IntelHits, Mentions, Page, Paging, PortError, Question, Ranking, SourceStatus, Span, Store,
    Summary, TriageSet, Watchlist,
};
use soc_core::record::{Alert, Asset, Collection, FieldName, Incident, Indicator};
use soc_core::text::Untrusted;

use super::background;
use super::query::{Answer, Failure};
use super::shared::{Observation, Shared};
use super::snapshot::Snapshot;
use super::wait::{IndexError, Progress, Wait};
use crate::{FileReport, FileSource};

/// Calls in quick succession share one listing of the files. Where listing them is slow, more do.
const FRESH: Duration = Duration::from_millis(5);
const OLDEST_OBSERVATION: Duration = Duration::from_secs(1);
/// A call that waits longer tells its client what for.
const SILENT_WAIT: Duration = Duration::from_secs(1);
/// A segment that was touched is opened again, may then be found damaged, and is then rebuilt.
const ATTEMPTS: usize = 3;

/// Files, indexed under a state folder and followed as they change.
///
/// The index is only a cache. Processes with the same sources and state folder share it: one
/// writes, and another takes over when that one ends. Dropping the store stops its indexing.
pub struct EmbeddedStore {
    shared: Arc<Shared>,
    background: Option<JoinHandle<()>>,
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
    /// If the index cannot be written, or stops advancing. A file that cannot be read is a problem in its report.
    pub fn wait_until_indexed(
        &self,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<Vec<FileReport>, IndexError> {
        let mut wait = Wait::new(&self.shared, self.background.is_some());
        self.wake();
        loop {
            let seen = self.shared.observe(|_| Duration::ZERO);
            if seen.view.covers(wait.time) {
                let (_, total) = seen.view.bytes();
                on_progress(Progress { done: total, total, other_writer: None });
                return Ok(seen.view.reports());
            }
            on_progress(wait.progress(&seen));
            wait.go_on(&seen)?;
            thread::sleep((wait.began.elapsed() / 8).clamp(FRESH, FRESH * 20).max(seen.cost * 4));
        }
    }

    /// When this store last found its index damaged or gone. It is then built anew, and a call
    /// that was refused meanwhile can be made again after [`EmbeddedStore::wait_until_indexed`].
    pub fn last_lost(&self) -> Option<Instant> {
        self.shared.observe(|_| OLDEST_OBSERVATION).lost
    }

    fn wake(&self) {
        if let Some(thread) = &self.background {
            thread.thread().unpark();
        }
    }

    /// Waits while the index is about to be current.
    fn settle(
        &self,
        cx: &Context,
        mut seen: Arc<Observation>,
    ) -> Result<Arc<Observation>, PortError> {
        let began = Instant::now();
        while seen.is_worth_waiting() {
            cx.go_on()?;
            if began.elapsed() > SILENT_WAIT {
                cx.progress(began.elapsed().as_secs_f64(), None, "waiting for the index");
            }
            self.wake();
            thread::sleep(FRESH.max(seen.cost * 4));
            seen = self.shared.observe(|_| FRESH);
        }
        Ok(seen)
    }

    /// A query that meets damage is asked again, if the index is soon whole again.
    fn answer<T>(
        &self,
        cx: &Context,
        query: impl Fn(&Snapshot) -> Answer<T>,
    ) -> Result<T, PortError> {
        let mut seen = self.shared.observe(|_| OLDEST_OBSERVATION);
        // The call may have been told that its sources are ready, by an index that is now gone.
        // guard: lost_index_is_no_answer
        if seen.lost.is_some_and(|lost| lost.elapsed() < cx.elapsed()) && seen.view.is_behind() {
            return Err(PortError::Unavailable);
        }
        let epoch = seen.view.snapshot.manifest.epoch;
        for _ in 0..ATTEMPTS {
            let snapshot = &seen.view.snapshot;
            // Bytes that are damaged while they are read can make the terms' filter panic.
            let run = || catch_unwind(AssertUnwindSafe(|| query(snapshot)));
            // guard: damaged_index_is_no_answer
            if let Some(outcome) = self.stands(snapshot).then(run).filter(|_| self.stands(snapshot))
            {
                return match outcome {
                    Ok(Ok(answer)) => Ok(answer),
                    Ok(Err(Failure::Port(error))) => Err(error),
                    Ok(Err(Failure::Index)) | Err(_) => Err(PortError::Unavailable),
                };
            }
            seen = self.shared.observe(|_| Duration::ZERO);
            if seen.view.snapshot.manifest.epoch != epoch {
                self.wake();
                seen = self.settle(cx, seen)?;
                if seen.view.is_behind() {
                    break;
                }
            }
        }
        Err(PortError::Unavailable)
    }

    /// Whether what has been read from the snapshot is what was written.
    fn stands(&self, snapshot: &Snapshot) -> bool {
        // A file that went while the index lives on was merged away, not found damaged.
        let lives_on = || {
            let seen = self.shared.observe(|_| Duration::ZERO);
            seen.view.snapshot.manifest.epoch == snapshot.manifest.epoch
        };
        snapshot.is_intact() || (snapshot.is_sound() && lives_on())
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
        let seen = self.shared.observe(|cost| (cost * 20).clamp(FRESH, OLDEST_OBSERVATION));
        Ok(Arc::clone(&self.settle(cx, seen)?.statuses))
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
        self.answer(cx, |snapshot| snapshot.triage(cx, question, at_least, None))
    }

    fn triage_watching(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
        list: &Watchlist,
    ) -> Result<TriageSet, PortError> {
        self.answer(cx, |snapshot| snapshot.triage(cx, question, at_least, Some(list)))
    }

    fn triage_first(
        &self,
        cx: &Context,
        question: &Question,
        by: &Ranking<'_>,
    ) -> Result<FirstGroups, PortError> {
        self.answer(cx, |snapshot| snapshot.triage_first(cx, question, by))
    }

    fn watchlist(&self, cx: &Context) -> Result<Watchlist, PortError> {
        self.answer(cx, |snapshot| snapshot.watchlist(cx))
    }

    fn mentions(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        list: &Watchlist,
    ) -> Result<Mentions, PortError> {
        self.answer(cx, |snapshot| snapshot.mentions(cx, of, question, list))
    }

    fn sightings(&self, cx: &Context, indicators: &[Indicator]) -> Result<Vec<Span>, PortError> {
        self.answer(cx, |snapshot| snapshot.sightings(cx, indicators))
    }

    fn event_sightings(
        &self,
        cx: &Context,
        indicators: &[Indicator],
    ) -> Result<Vec<Span>, PortError> {
        self.answer(cx, |snapshot| snapshot.event_sightings(cx, indicators))
    }

    fn list(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        paging: Paging<'_>,
    ) -> Result<Page, PortError> {
        self.answer(cx, |snapshot| snapshot.list(cx, of, question, paging))
    }

    fn count(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        count: &Count,
    ) -> Result<Counts, PortError> {
        self.answer(cx, |snapshot| snapshot.count(cx, of, question, count))
    }

    fn combinations(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        alike: Alike<'_>,
    ) -> Result<Vec<Combination>, PortError> {
        self.answer(cx, |snapshot| snapshot.combinations(cx, of, question, alike))
    }

    fn fields(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Result<FieldCounts, PortError> {
        self.answer(cx, |snapshot| snapshot.fields(cx, of, question))
    }

    fn examples(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        fields: &[FieldName],
        limit: usize,
    ) -> Result<Vec<Vec<Untrusted>>, PortError> {
        self.answer(cx, |snapshot| snapshot.examples(cx, of, question, fields, limit))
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

//! What the calls of one process and its background thread share.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use soc_core::port::SourceStatus;
use soc_core::record::Time;

use super::backlog::Backlog;
use super::folder::Folder;
use super::snapshot::Snapshot;
use super::view::View;
use super::{is_damage, locked, now};
use crate::FileSource;
use crate::source::{FoundFile, Location, Polls, scan};

/// Calls stop waiting once the index has been behind for this long. A writer that shows no sign of
/// work for this long is reported.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(15);

pub(super) struct Shared {
    pub(super) sources: Vec<FileSource>,
    pub(super) folder: Folder,
    own_folders: Vec<PathBuf>,
    latest: Mutex<Option<Arc<Observation>>>,
    /// Why this process last failed to write, and when.
    write_error: Mutex<Option<(io::ErrorKind, Instant)>>,
    pub(super) stopping: AtomicBool,
    /// Whether this process holds the writer's lock.
    pub(super) is_writer: AtomicBool,
}

/// The index and the files, as seen at one moment.
pub(super) struct Observation {
    pub(super) view: View,
    pub(super) statuses: Arc<[SourceStatus]>,
    /// When it began, and how long the files took to list.
    taken: Instant,
    pub(super) cost: Duration,
    behind_since: Option<Instant>,
    backlog: Backlog,
    /// When the index last changed or was current, or its writer was seen at work.
    pub(super) advanced: Instant,
    heartbeat: Option<SystemTime>,
    /// When an index that was in use was last found to be gone.
    pub(super) lost: Option<Instant>,
    is_stuck: bool,
}

impl Observation {
    /// Whether the index is about to be current.
    pub(super) fn is_worth_waiting(&self) -> bool {
        self.behind_since.is_some_and(|since| since.elapsed() < LONGEST_WAIT)
            && !self.is_stuck
            && self.backlog.is_small()
            // guard: packed_input_is_not_awaited
            && !self.view.snapshot.manifest.is_unpacking_much()
    }
}

impl Shared {
    pub(super) fn new(sources: Vec<FileSource>, state: &Path) -> Self {
        Self {
            folder: Folder::new(state, &sources),
            own_folders: Folder::own_folders(state),
            sources,
            latest: Mutex::default(),
            write_error: Mutex::default(),
            stopping: AtomicBool::new(false),
            is_writer: AtomicBool::new(false),
        }
    }

    pub(super) fn scan(&self) -> Vec<FoundFile> {
        scan(&self.sources, &self.own_folders)
    }

    /// What ended before this has expired, in a file at this location.
    pub(super) fn cutoff(&self, location: &Location) -> Option<Time> {
        Some(self.sources.get(location.source)?.retention()?.cutoff())
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    pub(super) fn write_error(&self) -> Option<(io::ErrorKind, Instant)> {
        *locked(&self.write_error)
    }

    pub(super) fn set_write_error(&self, cause: Option<io::ErrorKind>) {
        *locked(&self.write_error) = cause.map(|cause| (cause, Instant::now()));
    }

    /// The last observation if it is younger than `max_age` allows for its cost; else a new one.
    pub(super) fn observe(&self, max_age: impl FnOnce(Duration) -> Duration) -> Arc<Observation> {
        let asked = Instant::now();
        let mut latest = locked(&self.latest);
        if let Some(seen) = &*latest
            && asked.saturating_duration_since(seen.taken) < max_age(seen.cost)
        {
            return Arc::clone(seen);
        }
        let seen = Arc::new(self.observe_anew(latest.as_deref()));
        *latest = Some(Arc::clone(&seen));
        seen
    }

    /// Whether the last observation found an index that held all the files.
    pub(super) fn was_complete(&self) -> bool {
        let latest = locked(&self.latest);
        latest.as_ref().is_some_and(|it| it.view.snapshot.header.is_some() && !it.view.is_behind())
    }

    fn observe_anew(&self, last: Option<&Observation>) -> Observation {
        let taken = Instant::now();
        let polls = Polls::read(&self.sources);
        let old = last.map(|last| Arc::clone(&last.view.snapshot)).unwrap_or_default();
        // The index is read before the files, so a difference means that it is behind.
        let (snapshot, unreadable) = match self.load(&old) {
            Ok(snapshot) => (snapshot, None),
            Err(error) => {
                (Arc::default(), Some(error).filter(|it| !is_damage(it)).map(|it| it.kind()))
            }
        };
        let is_lost = old.header.is_some() && snapshot.manifest.epoch != old.manifest.epoch;
        let has_committed = snapshot.header != old.header;
        let new_work = if has_committed { snapshot.manifest.work_since(&old.manifest) } else { 0 };
        let (listing, at) = (Instant::now(), now());
        let view = View::new(snapshot, &self.sources, self.scan(), at);
        let cost = listing.elapsed();

        let was_behind = last.and_then(|last| last.behind_since);
        let behind_since = view.is_behind().then(|| was_behind.unwrap_or(taken));
        let lagging = last.filter(|_| was_behind.is_some() && behind_since.is_some());
        let (left, _) = view.bytes();
        let backlog = lagging.map_or(Backlog::new(left), |last| last.backlog.after(new_work, left));
        let heartbeat = behind_since.and_then(|_| self.folder.heartbeat());
        let has_advanced = has_committed || last.is_some_and(|last| last.heartbeat != heartbeat);
        let advanced =
            last.filter(|_| was_behind.is_some() && !has_advanced).map_or(taken, |it| it.advanced);
        let problem = match self.write_error().map(|(cause, _)| cause).or(unreadable) {
            Some(cause) => Some(format!(
                "the index cannot be brought up to date ({cause}): \
                 make room in the state folder, and let the server's user write large files there"
            )),
            None => (advanced.elapsed() > LONGEST_WAIT).then(|| {
                "the index is not advancing: resume or restart the servers that share it".into()
            }),
        };
        Observation {
            statuses: polls.added_to(view.statuses(&self.sources, problem.as_deref())),
            view,
            taken,
            cost,
            behind_since,
            backlog,
            advanced,
            heartbeat,
            lost: if is_lost { Some(Instant::now()) } else { last.and_then(|last| last.lost) },
            is_stuck: problem.is_some(),
        }
    }

    fn load(&self, old: &Arc<Snapshot>) -> io::Result<Arc<Snapshot>> {
        let mut header = self.folder.header();
        if header.is_some() && header == old.header && old.is_intact() {
            return Ok(Arc::clone(old));
        }
        loop {
            let loaded = Snapshot::load(&self.folder, old);
            // A commit in the meantime may have removed a segment that the manifest named.
            let before = std::mem::replace(&mut header, self.folder.header());
            if loaded.is_ok() || header == before {
                return loaded.map(Arc::new);
            }
        }
    }
}

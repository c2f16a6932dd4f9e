//! A snapshot beside the files as they are, and what follows for the state of each source.
//!
//! Each process looks at the files itself, so what it says does not depend on the writer's being
//! alive, able to write, or even the same process.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use soc_core::port::SourceStatus;
use soc_core::record::Time;
use soc_formats::Report;

use super::manifest::{Part, Stage};
use super::snapshot::Snapshot;
use crate::source::{FileState, FoundFile, Stamp, statuses};
use crate::{FileReport, FileSource};

/// A log that is written all the time is never quite read. It counts as read while the index
/// holds it as it was less than this long ago.
pub(super) const FOLLOWING_LAG: Duration = Duration::from_secs(1);
/// After this long, a half-written last line is no longer waited for in silence.
const HALF_LINE_WAIT: Duration = Duration::from_secs(60);

pub(super) struct View {
    pub(super) snapshot: Arc<Snapshot>,
    files: Vec<FileAndPart>,
    /// The parts whose files are gone or replaced, and whose records are still served.
    orphans: Vec<u64>,
    at: Time,
}

struct FileAndPart {
    found: FoundFile,
    part: Option<u64>,
    /// Whether the part still serves records that expired a while ago, or lacks some that did not.
    is_overdue: bool,
}

impl View {
    pub(super) fn new(
        snapshot: Arc<Snapshot>,
        sources: &[FileSource],
        files: Vec<FoundFile>,
        at: Time,
    ) -> Self {
        let parts = &snapshot.manifest.parts;
        let live = parts.iter().filter(|(_, part)| !part.retired);
        let by_path: HashMap<_, _> =
            live.clone().map(|(id, it)| (&it.location.path, *id)).collect();
        let by_id: HashMap<_, _> = live.map(|(id, it)| (it.reading.stamp.id, *id)).collect();
        let compare = |found: FoundFile| {
            let part = found.stamp.as_ref().ok().and_then(|stamp| {
                by_id.get(&stamp.id).or_else(|| by_path.get(&found.location.path)).copied()
            });
            let retention = sources.get(found.location.source).and_then(FileSource::retention);
            // guard: expired_records_are_declared
            let is_overdue = retention.zip(part).is_some_and(|(retention, id)| {
                let cutoff = retention.cutoff_before(FOLLOWING_LAG);
                snapshot.earliest_ends.get(&id).is_some_and(|end| *end < cutoff)
                    || parts.get(&id).is_some_and(|part| part.has_expired_early(cutoff))
            });
            FileAndPart { found, part, is_overdue }
        };
        let files: Vec<_> = files.into_iter().map(compare).collect();
        let matched: HashSet<_> = files.iter().filter_map(|file| file.part).collect();
        let orphans = parts.keys().copied().filter(|id| !matched.contains(id)).collect();
        Self { snapshot, files, orphans, at }
    }

    fn part(&self, file: &FileAndPart) -> Option<&Part> {
        self.snapshot.manifest.parts.get(&file.part?)
    }

    fn is_pending(&self, file: &FileAndPart) -> bool {
        let Ok(stamp) = &file.found.stamp else { return false };
        self.part(file).is_none_or(|part| {
            // A document that is still being written is pending as a whole, unlike a log.
            if file.is_overdue || part.reading.stage == Stage::Unfinished && !part.is_log() {
                return true;
            }
            let is_recent = self.at.since(part.reading.found_at) < FOLLOWING_LAG;
            !(part.is_current(&file.found.location, stamp)
                || (is_recent && has_grown(part, &file.found, stamp)))
        })
    }

    pub(super) fn is_behind(&self) -> bool {
        !self.orphans.is_empty() || self.files.iter().any(|file| self.is_pending(file))
    }

    /// Whether the index holds all that the files held at `time`, or something later.
    pub(super) fn covers(&self, time: Time) -> bool {
        self.orphans.is_empty() && self.awaited(time).next().is_none()
    }

    /// The files that it does not hold so, each with the work that has been done on it.
    pub(super) fn awaited(&self, time: Time) -> impl Iterator<Item = (&Path, u64)> {
        let is_covered = move |file: &FileAndPart| {
            let Ok(stamp) = &file.found.stamp else { return true };
            self.part(file).is_some_and(|part| match part.reading.stage {
                _ if file.is_overdue => false,
                Stage::Begun => false,
                stage if part.is_current(&file.found.location, stamp) => stage != Stage::Unfinished,
                _ => part.reading.found_at > time,
            })
        };
        let files = self.files.iter().filter(move |file| !is_covered(file));
        files.map(|file| (&*file.found.path, self.part(file).map_or(0, |it| it.reading.work)))
    }

    /// How many bytes are still to be read, and how many the files have.
    pub(super) fn bytes(&self) -> (u64, u64) {
        let sizes = self.files.iter().filter_map(|file| {
            let stamp = file.found.stamp.as_ref().ok()?;
            Some((
                self.part(file).map_or(stamp.len, |part| part.bytes_left(stamp, self.at)),
                stamp.len,
            ))
        });
        sizes.fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1))
    }

    /// `problem` is why the index is not catching up, if it is not.
    pub(super) fn statuses(
        &self,
        sources: &[FileSource],
        problem: Option<&str>,
    ) -> Arc<[SourceStatus]> {
        let mut states = Vec::new();
        for file in &self.files {
            let mut state = FileState::of(&file.found);
            if let Some(part) = self.part(file) {
                state = state.read(self.report_of(part), &part.reading.kinds);
            }
            state.expired.extend(
                file.part.and_then(|id| self.snapshot.expired.get(&id)).into_iter().flatten(),
            );
            // guard: unread_input_is_declared
            state.pending = self.is_pending(file);
            states.push(state);
        }
        let no_report = Report::default();
        for part in self.orphans.iter().filter_map(|id| self.snapshot.manifest.parts.get(id)) {
            let mut state =
                FileState::new(&part.location, "").read(&no_report, &part.reading.kinds);
            state.pending = true;
            states.push(state);
        }
        let mut reported = HashSet::new();
        for state in states.iter_mut().filter(|state| state.pending) {
            state.problem = problem.filter(|_| reported.insert(&state.location.name));
        }
        let mut statuses = statuses(sources, &states);
        for status in &mut statuses {
            if let Some(span) = self.snapshot.spans.get(&(status.name.clone(), status.kind)) {
                (status.records, status.oldest, status.newest) =
                    (span.count, span.first, span.last);
            }
        }
        statuses.into()
    }

    /// Leaves out a half-written last line while it may still be completed.
    fn report_of<'p>(&self, part: &'p Part) -> &'p Report {
        let reading = &part.reading;
        let waits = reading.stage == Stage::CutShort && reading.stamp.age(self.at) < HALF_LINE_WAIT;
        reading
            .resume
            .as_ref()
            .filter(|_| waits)
            .map_or(&reading.report, |it| it.checkpoint.report())
    }

    pub(super) fn reports(&self) -> Vec<FileReport> {
        let report = |file: &FileAndPart| {
            let report = FileReport::new(&file.found, self.part(file).map(|it| &it.reading.report));
            report.kind.is_none_or(|kind| file.found.location.takes(kind)).then_some(report)
        };
        self.files.iter().filter_map(report).collect()
    }
}

/// Whether the file is a busy log that was read to its end and has grown again.
fn has_grown(part: &Part, found: &FoundFile, stamp: &Stamp) -> bool {
    part.is_log()
        && part.reading.stage != Stage::Begun
        && part.reading.appends >= 3
        && part.location == found.location
        && part.reading.stamp.id == stamp.id
        && part.reading.stamp.len < stamp.len
}

//! Pairs the files with the parts of the index, and decides what is to be read and what is to go.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use soc_core::record::Time;

use super::Writer;
use crate::embedded::manifest::{Part, Stage};
use crate::source::{FoundFile, Stamp};

/// Up to this much of a file is read in one go, between two polls.
const SMALL_FILE: u64 = 4 << 20;
/// A file that has not been written for this long is taken to be whole.
pub(super) const QUIET: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(10);

/// A file that differs from the index.
pub(super) struct Job {
    pub(super) found: FoundFile,
    pub(super) stamp: Stamp,
    pub(super) found_at: Time,
    /// The part that it may continue.
    pub(super) part: Option<u64>,
    pub(super) is_large: bool,
}

impl Job {
    /// The job of reading the same file from its start.
    pub(super) fn anew(self) -> Self {
        Self { part: None, is_large: self.stamp.len > SMALL_FILE, ..self }
    }
}

impl Writer<'_> {
    /// Lists the files. A listing can miss one that is being renamed, so a loss is checked by
    /// listing again.
    pub(super) fn list_files(&self) -> Vec<FoundFile> {
        let files = self.shared.scan();
        let ids: HashSet<_> = files.iter().flat_map(|file| &file.stamp).map(|it| it.id).collect();
        let is_lost = |part: &Part| !part.retired && !ids.contains(&part.reading.stamp.id);
        if self.parts.values().any(is_lost) { self.shared.scan() } else { files }
    }

    /// Retires the parts that have no file, and gives the jobs, the shortest first.
    pub(super) fn plan(&mut self, found_at: Time) -> Vec<Job> {
        let files: Vec<_> =
            self.files.iter().filter_map(|file| Some((file, *file.stamp.as_ref().ok()?))).collect();
        let live = self.parts.iter().filter(|(_, part)| !part.retired);
        let mut by_id: HashMap<_, _> = live.map(|(id, it)| (it.reading.stamp.id, *id)).collect();
        let same_file: Vec<_> = files.iter().map(|(_, stamp)| by_id.remove(&stamp.id)).collect();
        let mut by_path: HashMap<_, _> = by_id
            .values()
            .filter_map(|id| Some((&self.parts.get(id)?.location.path, *id)))
            .collect();

        let (mut jobs, mut paired) = (Vec::new(), HashSet::new());
        for ((found, stamp), id) in files.into_iter().zip(same_file) {
            let id = id.or_else(|| by_path.remove(&found.location.path));
            let part = id.and_then(|id| self.parts.get(&id));
            paired.extend(id);
            let is_indexed = part.is_some_and(|part| {
                part.is_current(&found.location, &stamp) && !is_due_again(part, found_at)
            });
            // Reading a long log anew takes longer than waiting to see whether it grows.
            let waits = stamp.len > SMALL_FILE
                && part.is_some_and(|part| part.is_mid_append(&stamp, found_at));
            if !is_indexed && !waits && (id.is_none() || id != self.large_part) {
                let bytes = part.map_or(stamp.len, |part| part.bytes_left(&stamp, found_at));
                let was_interrupted = part.is_some_and(|part| part.reading.stage == Stage::Begun);
                let is_large = was_interrupted || bytes > SMALL_FILE;
                let job = Job { found: found.clone(), stamp, found_at, part: id, is_large };
                jobs.push(((is_large, id.is_none(), bytes), job));
            }
        }
        for (_, part) in
            self.parts.iter_mut().filter(|(id, it)| !it.retired && !paired.contains(id))
        {
            (part.retired, self.is_dirty) = (true, true);
        }
        jobs.sort_by_key(|(order, _)| *order);
        jobs.into_iter().map(|(_, job)| job).collect()
    }

    /// Drops each retired part once nothing that may hold its records is still to be read: the
    /// new version of a feed, or the rotated copy of a log.
    pub(super) fn drop_retired(&mut self) {
        if !self.parts.values().any(|part| part.retired) {
            return;
        }
        let read = self.parts.values().filter(|it| !it.retired && it.reading.stage != Stage::Begun);
        let read: HashMap<_, _> = read.map(|part| (&part.location.path, part)).collect();
        let is_unread = |file: &&FoundFile| {
            let part = read.get(&file.location.path);
            file.stamp
                .as_ref()
                .is_ok_and(|stamp| !part.is_some_and(|it| it.is_current(&file.location, stamp)))
        };
        let unread: HashSet<_> =
            self.files.iter().filter(is_unread).map(|it| &it.location.name).collect();
        let can_drop = |part: &Part| {
            let is_replaced = !part.is_log() && read.contains_key(&part.location.path);
            // guard: old_records_stay_until_replaced
            part.retired && (is_replaced || !unread.contains(&part.location.name))
        };
        let done: Vec<_> =
            self.parts.iter().filter(|(_, it)| can_drop(it)).map(|(id, _)| *id).collect();
        for id in done {
            self.parts.remove(&id);
            self.is_dirty = true;
        }
    }
}

/// Whether an unchanged file is to be read again all the same.
fn is_due_again(part: &Part, now: Time) -> bool {
    match part.reading.stage {
        Stage::Unfinished => part.reading.stamp.age(now) >= QUIET,
        Stage::Failed => now.since(part.reading.found_at) >= RETRY,
        Stage::Begun | Stage::CutShort | Stage::Done => false,
    }
}

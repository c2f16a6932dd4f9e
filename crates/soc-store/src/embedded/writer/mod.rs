//! Keeps the index equal to the files. One process at a time runs this.
//!
//! There are three kinds of work. Each calls only those below it:
//!
//! 1. [Reading a large file](Writer::read_large). Another thread parses it and writes its segments,
//!    while this one commits them and goes on with the other two.
//! 2. [Merging segments](Writer::merge).
//! 3. [Following](Writer::follow): polling the files, and reading what is small. It is due several
//!    times a second, so live logs are followed during the other two.

mod batch;
mod dedup;
mod expire;
mod fingerprint;
mod merge;
mod pass;
mod plan;
mod read;
mod repeats;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use soc_core::record::RecordKind;

use self::batch::Batch;
use self::dedup::OpenSegment;
use self::plan::Job;
use super::folder::{Header, Lock};
use super::manifest::{Manifest, Part};
use super::segment::{Segment, SegmentFile};
use super::shared::Shared;
use super::{damaged, is_damage, now};
use crate::source::FoundFile;

/// How often the files are polled.
pub(super) const POLL: Duration = Duration::from_millis(200);
/// Small files are read for about this long between two polls.
const ROUND: Duration = Duration::from_secs(1);

pub(super) struct Writer<'s> {
    shared: &'s Shared,
    lock: Lock,
    /// The header of the last commit.
    header: Option<Header>,
    epoch: i64,
    next_part: u64,
    parts: BTreeMap<u64, Part>,
    segments: Vec<OpenSegment>,
    /// The files at the last poll.
    files: Vec<FoundFile>,
    /// Whether `parts` differs from the last commit.
    is_dirty: bool,
    /// The kinds in which another copy of a record may now be the one to serve.
    kinds_to_dedup: BTreeSet<RecordKind>,
    /// The part of the large file that is being read, which following must leave alone.
    large_part: Option<u64>,
    next_poll: Instant,
}

impl<'s> Writer<'s> {
    /// Goes on from the last commit, or from nothing if that is missing, damaged or outdated.
    pub(super) fn open(shared: &'s Shared, lock: Lock) -> io::Result<Self> {
        let folder = &shared.folder;
        let last = folder.load().and_then(|(header, manifest)| {
            let open = manifest.segments.iter().map(|it| OpenSegment::open(folder, it.clone()));
            Ok((Some(header), open.collect::<io::Result<_>>()?, manifest))
        });
        let (header, segments, manifest) = match last {
            Err(error) if is_damage(&error) => {
                (None, Vec::new(), Manifest { epoch: now().as_micros(), ..Manifest::default() })
            }
            last => last?,
        };
        folder.remove_unlisted(&manifest);
        let mut writer = Self {
            shared,
            lock,
            header,
            epoch: manifest.epoch,
            next_part: manifest.next_part,
            parts: manifest.parts,
            segments,
            files: Vec::new(),
            is_dirty: header.is_none(),
            kinds_to_dedup: BTreeSet::new(),
            large_part: None,
            next_poll: Instant::now(),
        };
        writer.commit(Vec::new(), &[])?;
        Ok(writer)
    }

    /// Whether the folder still holds what this writer left there.
    pub(super) fn is_intact(&self) -> bool {
        self.lock.is_held()
            // guard: damaged_manifest_is_rewritten
            && self.shared.folder.checked_header() == self.header
            && self.segments.iter().all(|open| open.segment.is_intact())
    }

    /// Reads what is small and then one large file, and says whether more is waiting. After an
    /// error the writer must be dropped; the last commit stands.
    pub(super) fn work(&mut self) -> io::Result<bool> {
        match self.step() {
            // The index was removed or damaged under it. A new writer can start at once.
            Err(_) if !self.is_intact() => Ok(true),
            Err(error) => {
                // What was written since the last commit would only fill the disk.
                self.shared.folder.remove_unlisted(&self.shared.folder.load()?.1);
                Err(error)
            }
            more => more,
        }
    }

    fn step(&mut self) -> io::Result<bool> {
        let waiting = self.follow()?;
        self.merge()?;
        for job in waiting {
            if !job.is_large {
                return Ok(true);
            }
            let before = self.header;
            self.read_large(job)?;
            // A file that is not ready to be read commits nothing, and the next has its turn.
            if self.header != before {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Polls the files, reads and commits what is small, and returns the jobs that are left.
    fn follow(&mut self) -> io::Result<Vec<Job>> {
        let began = Instant::now();
        let mut batch = Batch::default();
        let found_at = now();
        self.files = self.list_files();
        let pause = POLL.max((began.elapsed() * 10).min(ROUND));
        self.expire();
        let (mut waiting, deadline) = (Vec::new(), Instant::now() + ROUND);
        for job in self.plan(found_at) {
            let mut next = Some(job);
            while let Some(job) = next.take() {
                if job.is_large || Instant::now() > deadline || self.shared.is_stopping() {
                    waiting.push(job);
                } else {
                    next = self.read_small(job, &mut batch, deadline + ROUND)?;
                }
            }
        }
        self.commit(batch.write(&self.shared.folder)?, &[])?;
        self.next_poll = Instant::now() + pause;
        Ok(waiting)
    }

    /// Follows the files during long work, and shows other processes that it goes on.
    fn follow_meanwhile(&mut self) -> io::Result<()> {
        self.lock.touch();
        self.follow().map(drop)
    }

    fn is_poll_due(&self) -> bool {
        Instant::now() >= self.next_poll
    }

    /// Makes `parts` and the added segments what every process serves, in one step. The merged
    /// segments go.
    fn commit(&mut self, added: Vec<Arc<Segment>>, merged: &[SegmentFile]) -> io::Result<()> {
        self.drop_retired();
        if !self.is_dirty && added.is_empty() && merged.is_empty() {
            return Ok(());
        }
        if self.header.is_some() && !self.is_intact() {
            return Err(io::Error::other("the index was removed"));
        }
        let folder = &self.shared.folder;
        self.segments.retain(|open| !merged.contains(&open.entry.file));
        let kinds = std::mem::take(&mut self.kinds_to_dedup);
        dedup::update_served(&mut self.segments, added, &self.parts, kinds)?;
        // Choosing among copies has read the segments, and may have met damage.
        if !self.segments.iter().all(|open| open.segment.is_sound()) {
            return Err(damaged("a segment is damaged"));
        }
        let emptied = Vec::from_iter(self.segments.extract_if(.., |it| it.entry.parts.is_empty()));
        self.header = Some(folder.save(&Manifest {
            epoch: self.epoch,
            next_part: self.next_part,
            parts: self.parts.clone(),
            segments: self.segments.iter().map(|open| open.entry.clone()).collect(),
        })?);
        self.is_dirty = false;
        for file in emptied.iter().map(|open| &open.entry.file).chain(merged) {
            folder.remove(*file);
        }
        Ok(())
    }
}

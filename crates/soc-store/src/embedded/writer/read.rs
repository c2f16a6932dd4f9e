//! Reads one file into the index, from its start or from where its part ends.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

use soc_core::record::RecordKind;

use super::fingerprint::{continues, fingerprint};
use super::pass::{Flushed, Pass};
use super::plan::Job;
use super::repeats::Repeats;
use super::{Batch, Writer};
use crate::embedded::manifest::{Part, Reading, Stage};
use crate::embedded::now;
use crate::embedded::view::FOLLOWING_LAG;
use crate::fresh::failed;
use crate::source::Stamp;

/// File times come from a coarse clock: two writes this close together may leave the same stamp.
const CLOCK_TICK: Duration = Duration::from_millis(12);
/// A feed that is being overwritten in place is left alone until it has been still for this long.
const OVERWRITE: Duration = Duration::from_secs(1);

/// What a job comes to once its file is open.
enum Prepared<'s> {
    Read(Box<Pass<'s>>),
    /// The file does not continue this part.
    Rewritten(u64),
    Nothing,
}

impl<'s> Writer<'s> {
    /// Adds the file's new records to the batch, which the caller must commit. If the file does not
    /// continue its part, that is retired, and the job of reading the file anew is returned.
    ///
    /// A read that passes the deadline, as that of a small gzip file can, goes on as a large one.
    pub(super) fn read_small(
        &mut self,
        job: Job,
        batch: &mut Batch,
        deadline: Instant,
    ) -> io::Result<Option<Job>> {
        let rewritten = match self.prepare(&job) {
            Prepared::Read(pass) => {
                let (id, is_late) = (pass.id, || Instant::now() >= deadline);
                if let Some(part) = pass.run(batch, is_late, |it| self.commit_flushed(id, it))? {
                    self.set_part(id, part);
                    return Ok(None);
                }
                id
            }
            Prepared::Rewritten(id) => id,
            Prepared::Nothing => return Ok(None),
        };
        self.retire(rewritten);
        Ok(Some(job.anew()))
    }

    /// Reads and commits the file's new records. A rewritten file is left to the next poll.
    pub(super) fn read_large(&mut self, job: Job) -> io::Result<()> {
        let mut batch = Batch::default();
        match self.prepare(&job) {
            Prepared::Read(pass) => {
                let id = pass.id;
                match self.run_on_thread(*pass, &mut batch)? {
                    Some(part) if self.is_live(id) => self.set_part(id, part),
                    _ => self.retire(id),
                }
            }
            Prepared::Rewritten(id) => self.retire(id),
            Prepared::Nothing => {}
        }
        self.commit(batch.write(&self.shared.folder)?, &[])
    }

    /// Does what [`Pass::run`] does, and follows the other files meanwhile.
    fn run_on_thread(&mut self, pass: Pass<'_>, batch: &mut Batch) -> io::Result<Option<Part>> {
        let (id, cancelled) = (pass.id, &AtomicBool::new(false));
        // With no buffer, the reader is at most one batch ahead of the commits.
        let (sender, receiver) = mpsc::sync_channel(0);
        let read = move || {
            let send = |flushed| sender.send(flushed).map_err(|_| io::ErrorKind::BrokenPipe.into());
            pass.run(batch, || cancelled.load(Ordering::Relaxed), send)
        };
        thread::scope(|scope| {
            let reader = thread::Builder::new().name("index reader".into());
            let reader = reader.spawn_scoped(scope, read)?;
            self.large_part = Some(id);
            let committed = self.commit_until_read(id, receiver, cancelled);
            self.large_part = None;
            // After a failed commit the reader is still running.
            cancelled.store(true, Ordering::Relaxed);
            let part = reader.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
            committed.and(part)
        })
    }

    fn commit_until_read(
        &mut self,
        id: u64,
        receiver: Receiver<Flushed>,
        cancelled: &AtomicBool,
    ) -> io::Result<()> {
        loop {
            match receiver.recv_timeout(self.next_poll.saturating_duration_since(Instant::now())) {
                Ok(flushed) => self.commit_flushed(id, flushed)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            if self.is_poll_due() {
                self.follow_meanwhile()?;
                self.merge()?;
                cancelled.store(!self.is_live(id), Ordering::Relaxed);
            }
        }
    }

    fn commit_flushed(&mut self, id: u64, flushed: Flushed) -> io::Result<()> {
        if self.is_live(id) {
            self.set_part(id, flushed.part);
        }
        self.commit(flushed.segments, &[])
    }

    /// Opens the job's file, and decides whether and from where it is read.
    fn prepare(&mut self, job: &Job) -> Prepared<'s> {
        let opened = open(job);
        if opened.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            // It has moved since it was listed; the next poll finds where.
            return Prepared::Nothing;
        }
        let location = job.found.location.clone();
        let old = job.part.and_then(|id| Some((id, self.parts.get(&id).filter(|it| !it.retired)?)));
        let (id, mut reading) = match (old, &opened) {
            (Some((id, part)), Ok((file, _))) if continues(part, file, &location, &job.stamp) => {
                (id, part.reading.clone())
            }
            (Some((_, part)), _) if is_being_overwritten(part, job) => return Prepared::Nothing,
            (Some((id, _)), _) => return Prepared::Rewritten(id),
            (None, _) => {
                self.next_part += 1;
                (self.next_part, unread(job))
            }
        };
        let has_grown = job.stamp.len > reading.stamp.len;
        let is_busy = has_grown && job.found_at.since(reading.found_at) < FOLLOWING_LAG;
        reading.appends = if is_busy { reading.appends.saturating_add(1) } else { 0 };
        (reading.stamp, reading.found_at) = (job.stamp, job.found_at);
        let cutoff =
            self.shared.cutoff(&location).max(self.parts.get(&id).and_then(|it| it.cutoff));
        let mut part = Part { location, retired: false, cutoff, reading };
        let prepared = match opened {
            Ok((file, fingerprint)) => {
                part.reading.fingerprint = fingerprint;
                if has_grown || !matches!(part.reading.stage, Stage::Done | Stage::CutShort) {
                    let repeats = Repeats::new(id, &self.segments, job.is_large);
                    let pass = Pass::new(self.shared, file, id, part.clone(), repeats);
                    part.reading.stage = Stage::Begun;
                    Prepared::Read(Box::new(pass))
                } else {
                    Prepared::Nothing
                }
            }
            Err(error) => {
                (part.reading.stage, part.reading.report) = (Stage::Failed, failed(&error));
                Prepared::Nothing
            }
        };
        self.set_part(id, part);
        prepared
    }

    /// False once the part's file has gone.
    fn is_live(&self, id: u64) -> bool {
        self.parts.get(&id).is_some_and(|part| !part.retired)
    }

    fn retire(&mut self, id: u64) {
        self.parts.entry(id).and_modify(|part| part.retired = true);
        self.is_dirty = true;
    }

    /// Records how far a part is. The batch that holds its records must be the next to commit.
    fn set_part(&mut self, id: u64, mut part: Part) {
        if let Some(old) = self.parts.get(&id) {
            // More may have expired during a long read.
            part.cutoff = part.cutoff.max(old.cutoff);
            if old.location != part.location {
                self.kinds_to_dedup.extend(&part.reading.kinds);
            } else if old.reading.stamp.modified != part.reading.stamp.modified {
                self.kinds_to_dedup.extend(part.reading.kinds.get(&RecordKind::Incidents));
            }
        }
        self.parts.insert(id, part);
        self.is_dirty = true;
    }
}

/// The file and its fingerprint. A file that is no longer the one that was listed is not found.
fn open(job: &Job) -> io::Result<(File, u32)> {
    if job.stamp.changed <= now() {
        thread::sleep(CLOCK_TICK.saturating_sub(now().since(job.stamp.changed)));
    }
    let file = File::open(&job.found.path)?;
    let present = Stamp::of(&job.found.path, &file.metadata()?);
    if present.id != job.stamp.id || present.len < job.stamp.len {
        return Err(io::ErrorKind::NotFound.into());
    }
    let fingerprint = fingerprint(&file, job.stamp.len)?;
    Ok((file, fingerprint))
}

/// A download that writes over a feed lists only some of its indicators until it ends.
fn is_being_overwritten(part: &Part, job: &Job) -> bool {
    part.reading.kinds.contains(&RecordKind::Intel)
        && part.location == job.found.location
        && part.reading.stamp.id == job.stamp.id
        // guard: feed_overwrite_is_awaited
        && job.stamp.age(now()) < OVERWRITE
}

fn unread(job: &Job) -> Reading {
    Reading {
        stamp: job.stamp,
        found_at: job.found_at,
        fingerprint: 0,
        checksum: None,
        stage: Stage::Begun,
        bytes: 0,
        work: 0,
        records: 0,
        appends: 0,
        resume: None,
        report: Default::default(),
        kinds: Default::default(),
        by_kind: Default::default(),
        prefix_lengths: Default::default(),
    }
}

//! One run of the parser over a file. It knows nothing of the writer, so any thread can do it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::mem;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use soc_core::record::{self, Alert, Record};
use soc_formats::{Event, Report, Resumed};

use super::Batch;
use super::fingerprint::extend_checksum;
use super::plan::QUIET;
use super::repeats::Repeats;
use crate::embedded::backlog::SMALL_INPUT;
use crate::embedded::manifest::{Part, Reading, Resume, Stage};
use crate::embedded::now;
use crate::embedded::segment::{Origin, Segment};
use crate::embedded::shared::Shared;
use crate::fresh::failed;
use crate::source::is_expired;

/// A long read commits at least this often, which shows how far it is.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// Estimates how many unpacked bytes a pass has gone through. Stored sizes say nothing of that.
#[derive(Default)]
struct Work {
    /// Each is too low: progress misses the first megabyte, and entries all but their values.
    by_progress: u64,
    by_entries: u64,
}

impl Work {
    fn add(&mut self, event: &Event) {
        match event {
            Event::Progress { .. } => self.by_progress += 1 << 20,
            Event::Record {
                record:
                    Record::Alert(Alert { fields, .. }) | Record::Event(record::Event { fields, .. }),
                ..
            } if self.by_progress == 0 => {
                self.by_entries += fields.raw().map(|it| it.value.len() as u64).sum::<u64>();
            }
            _ => self.by_entries += 16,
        }
    }

    fn bytes(&self) -> u64 {
        self.by_progress.max(self.by_entries)
    }
}

/// The segments of a batch, and how far the part is with them. They must be committed together.
pub(super) struct Flushed {
    pub(super) part: Part,
    pub(super) segments: Vec<Arc<Segment>>,
}

/// A batch on its way to the disk, and how far the part is with it.
struct Writing<'t> {
    part: Part,
    thread: ScopedJoinHandle<'t, io::Result<Vec<Arc<Segment>>>>,
}

pub(super) struct Pass<'s> {
    shared: &'s Shared,
    file: File,
    pub(super) id: u64,
    part: Part,
    /// How many records of the file come before the next.
    position: u64,
    repeats: Repeats,
}

impl<'s> Pass<'s> {
    pub(super) fn new(
        shared: &'s Shared,
        file: File,
        id: u64,
        part: Part,
        repeats: Repeats,
    ) -> Self {
        let position = part.reading.resume.as_ref().map_or(0, |resume| resume.records);
        Self { shared, file, id, part, position, repeats }
    }

    /// Adds records to the batch, and flushes it whenever it is full. Returns the part as it is
    /// with what is left in the batch, or `None` if an append has changed how earlier lines read.
    pub(super) fn run(
        mut self,
        batch: &mut Batch,
        should_stop: impl Fn() -> bool,
        mut on_flush: impl FnMut(Flushed) -> io::Result<()>,
    ) -> io::Result<Option<Part>> {
        let (shared, stamp) = (self.shared, self.part.reading.stamp);
        let source = shared.sources.get(self.part.location.source);
        let options = source.map(|source| source.options().clone()).unwrap_or_default();
        let options = options.named(self.part.location.file_name());
        let options = options.modified(stamp.modified).growing(stamp.age(now()) < QUIET);
        let before = self.part.reading.clone();
        self.part.reading.stage = Stage::Begun;

        extend_checksum(&self.file, &mut self.part.reading)?;
        self.file.rewind()?;
        let input = self.file.try_clone()?.take(stamp.len);
        let outcome = thread::scope(|scope| {
            let (mut flushed_at, mut written, mut writing) = (Instant::now(), Ok(()), None);
            let (mut work, mut looks_small) = (Work::default(), stamp.len <= SMALL_INPUT);
            let mut handle = |event| {
                work.add(&event);
                self.part.reading.work = before.work + work.bytes();
                let is_full = self.handle(event, batch)?;
                // Calls that wait for a small file must learn at once that it is not small.
                let turns_out_large = looks_small && self.part.reading.unpacks_to_much();
                looks_small &= !turns_out_large;
                if is_full || turns_out_large || flushed_at.elapsed() > HEARTBEAT {
                    self.hand_over(writing.take(), &mut on_flush)?;
                    writing = Some(self.start_writing(scope, batch)?);
                    flushed_at = Instant::now();
                }
                let is_done = |it: &mut Writing<'_>| turns_out_large || it.thread.is_finished();
                self.hand_over(writing.take_if(is_done), &mut on_flush)
            };
            let on_event = |event| {
                if let Err(error) = handle(event) {
                    written = Err(error);
                }
                let stops = written.is_err() || should_stop() || shared.is_stopping();
                if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let outcome = match &before.resume {
                Some(start) => soc_formats::resume(input, &options, &start.checkpoint, on_event),
                None => soc_formats::read(input, &options, on_event).map(Resumed::Read),
            };
            written.and_then(|()| self.hand_over(writing, &mut on_flush)).map(|()| outcome)
        })?;
        match outcome {
            Ok(Resumed::Void) => return Ok(None),
            Ok(Resumed::Read(report)) if report.stopped => {}
            Ok(Resumed::Read(report)) => self.finish(report, before),
            Err(error) => {
                (self.part.reading.stage, self.part.reading.report) =
                    (Stage::Failed, failed(&error))
            }
        }
        Ok(Some(self.part))
    }

    /// Returns whether the batch is now full.
    fn handle(&mut self, event: Event, batch: &mut Batch) -> io::Result<bool> {
        let reading = &mut self.part.reading;
        match event {
            Event::Record { record, .. } => return self.add(record, batch),
            Event::Progress { bytes, checkpoint } => {
                reading.bytes = bytes;
                if let Some(checkpoint) = checkpoint {
                    reading.report = checkpoint.report().clone();
                    reading.resume =
                        Some(Resume { checkpoint: *checkpoint, records: self.position });
                }
            }
            _ => {}
        }
        Ok(false)
    }

    fn add(&mut self, mut record: Record, batch: &mut Batch) -> io::Result<bool> {
        let reading = &mut self.part.reading;
        let mut origin = Origin { part: self.id, position: self.position, repeat_of: None };
        self.position += 1;
        // guard: resumed_read_doubles_nothing
        if origin.position < reading.records {
            return Ok(false);
        }
        reading.records = self.position;
        if !self.part.location.takes(record.kind()) {
            return Ok(false);
        }
        if reading.kinds.insert(record.kind()) {
            extend_checksum(&self.file, reading)?;
        }
        if self.part.cutoff.is_some() {
            *reading.by_kind.entry(record.kind()).or_default() += 1;
        }
        if is_expired(&record, self.part.cutoff) {
            return Ok(false);
        }
        match &mut record {
            Record::Alert(alert) => {
                let key = alert.identity.key();
                soc_formats::make_repeat(alert, self.repeats.earlier(key));
                origin.repeat_of = Some(key).filter(|key| *key != alert.identity.key());
            }
            Record::Event(event) => {
                let key = event.identity.key();
                soc_formats::make_event_repeat(event, self.repeats.earlier(key));
                origin.repeat_of = Some(key).filter(|key| *key != event.identity.key());
            }
            Record::Intel(intel) => reading.prefix_lengths.note(&intel.indicator),
            _ => {}
        }
        batch.add(record, origin)
    }

    /// Writes the batch on another thread, while the next one is read.
    fn start_writing<'t>(
        &mut self,
        scope: &'t Scope<'t, '_>,
        batch: &mut Batch,
    ) -> io::Result<Writing<'t>>
    where
        's: 't,
    {
        let (mut full, folder) = (mem::take(batch), &self.shared.folder);
        let thread = thread::Builder::new().name("index writer".into());
        let thread = thread.spawn_scoped(scope, move || full.write(folder))?;
        self.repeats.end_batch();
        Ok(Writing { part: self.part.clone(), thread })
    }

    /// Waits for the batch that is being written, if there is one.
    fn hand_over(
        &mut self,
        writing: Option<Writing<'_>>,
        on_flush: &mut impl FnMut(Flushed) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(Writing { part, thread }) = writing else { return Ok(()) };
        let segments = thread.join().map_err(|_| io::ErrorKind::Other)??;
        self.repeats.written(&segments);
        on_flush(Flushed { part, segments })
    }

    /// Records that the end of the file was reached.
    fn finish(&mut self, mut report: Report, before: Reading) {
        let reading = &mut self.part.reading;
        // A last line that stayed half-written may yet be completed. The next read then starts
        // before that line, and need not read the whole log again.
        let is_cut_short = before.stage == Stage::Unfinished
            && before.resume.is_some()
            && reading.records == before.records
            && report.skipped > reading.report.skipped
            && !report.unfinished;
        reading.stage = match (is_cut_short, report.unfinished) {
            (true, _) => Stage::CutShort,
            (_, true) => Stage::Unfinished,
            _ => Stage::Done,
        };
        let checkpoint = report.checkpoint.take();
        let end = checkpoint.map(|it| Resume { checkpoint: *it, records: self.position });
        reading.resume = if is_cut_short { before.resume } else { end };
        (reading.bytes, reading.report) = (reading.stamp.len, report);
    }
}

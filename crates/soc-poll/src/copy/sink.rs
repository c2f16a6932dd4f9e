//! Where a service puts what it gets, and learns what to ask for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use soc_core::record::Time;

use super::chunk::id_of;
use super::state::Reading;
use super::stream::StoredStream;
use super::{Download, bytes_of_records, expires};
use crate::progress::Reporter;
use crate::services::{Content, Stream};
use crate::{Cause, Failure, Polled, ServiceSource};

/// With more records than this, a stream that comes back empty is not believed, even though the
/// service's other streams have records.
const FEW: usize = 10;

/// One poll's access to the copy. Records are stored in large batches and at the end, so a short
/// poll that fails changes nothing.
pub(crate) struct Sink<'a, 'r> {
    source: &'a ServiceSource,
    pub(crate) reporter: &'a Reporter<'r>,
    folder: PathBuf,
    started: Time,
    before: Reading,
    after: Reading,
    is_full_read: bool,
    /// How far back a full read goes.
    from: Option<Time>,
    streams: BTreeMap<&'static str, StoredStream>,
    download: Option<Download>,
    /// The streams of which the service has given a record, but for private ones.
    received: BTreeSet<&'static str>,
    line: Vec<u8>,
}

impl<'a, 'r> Sink<'a, 'r> {
    /// If the copy has lost records, `read` is changed to ask for a full read until one succeeds.
    pub(crate) fn open(
        source: &'a ServiceSource,
        reporter: &'a Reporter<'r>,
        folder: &Path,
        read: &mut Reading,
    ) -> Result<Self, Failure> {
        let (about, started) = (source.service.about(), source.now());
        let (mut streams, mut download) = (BTreeMap::new(), None);
        for stream in about.streams {
            let expected = read.sizes.get(stream.name).copied().unwrap_or_default();
            let is_whole = if stream.content == Content::Download {
                download.insert(Download::open(folder, stream.name, expected)?).is_whole()
            } else {
                let stored = StoredStream::open(folder, stream.name, source.limits)?;
                let stored = streams.entry(stream.name).or_insert(stored);
                !stored.is_damaged() && stored.len() >= expected
            };
            // guard: service_lost_records_are_read_again
            if !is_whole {
                read.last_full_read = None;
            }
        }
        // `None` sorts first, as the earliest start.
        let wanted = source.history.map(|history| started.minus(history));
        let retention = source.retention.map(|age| age.as_secs());
        let wants_more = wanted < read.from
            || retention.unwrap_or(u64::MAX) > read.retention.unwrap_or(u64::MAX);
        let is_due = |last: Time| {
            last > started || about.full_read_every.is_some_and(|age| started.since(last) >= age)
        };
        let is_full_read = wants_more || read.last_full_read.is_none_or(is_due);
        let mut after = Reading { retention, ..read.clone() };
        after.lacking.retain(|_| !is_full_read);
        after.from = if read.sizes.is_empty() { wanted } else { wanted.min(read.from) };
        // Old alerts are left in peace. An old indicator must go when the service drops it.
        let is_windowed = source.kinds().into_iter().any(expires) && read.last_full_read.is_some();
        Ok(Self {
            source,
            reporter,
            folder: folder.into(),
            started,
            before: read.clone(),
            is_full_read,
            from: if is_windowed { wanted } else { after.from },
            after,
            streams,
            download,
            received: BTreeSet::new(),
            line: Vec::new(),
        })
    }

    /// When the poll began.
    pub(crate) fn started(&self) -> Time {
        self.started
    }

    /// Whether this poll goes back as far as `history`.
    pub(crate) fn is_full_read(&self) -> bool {
        self.is_full_read
    }

    /// How far back the copy reaches. `None` is all the way.
    pub(crate) fn history_from(&self) -> Option<Time> {
        self.after.from
    }

    /// From when to ask, inclusive: `overlap` before the cursor, for records that show up late, or
    /// in a full read the start of `history`. `None` is all the way back.
    pub(crate) fn since(&self, cursor: &str, overlap: Duration) -> Option<Time> {
        // guard: service_overlap
        let resumed = self.before.cursors.get(cursor).map(|time| time.minus(overlap));
        let resumed = resumed.or(self.after.from);
        if self.is_full_read { resumed.min(self.from) } else { resumed }
    }

    /// Moves a cursor on to `time`, but never past the poll's start: what changed since then may
    /// have been missed, and one record from the future must not hide all others.
    pub(crate) fn advance(&mut self, cursor: &str, time: Time) {
        // guard: service_cursor_is_not_in_the_future
        let time = time.min(self.started);
        match self.after.cursors.get_mut(cursor) {
            Some(own) => *own = time.max(*own).min(self.started),
            None => drop(self.after.cursors.insert(cursor.into(), time)),
        }
    }

    /// Adds a record, or replaces the one with its id unless that is newer. `version` is when it
    /// last changed, which is also what `retention` goes by.
    pub(crate) fn put(
        &mut self,
        stream: Stream,
        id: &str,
        version: Time,
        record: &(impl Serialize + ?Sized),
    ) -> Result<(), Failure> {
        if self.cutoff(stream).is_some_and(|cutoff| version < cutoff) {
            return self.remove(stream, id, version);
        }
        let mut line = std::mem::take(&mut self.line);
        line.clear();
        serde_json::to_writer(&mut line, record).map_err(std::io::Error::from)?;
        // In JSON a line break can only stand between values.
        if line.contains(&b'\n') || line.contains(&b'\r') {
            line.retain(|byte| !b"\r\n".contains(byte));
        }
        line.push(b'\n');
        self.change(stream, id, version, &line)?;
        self.line = line;
        Ok(())
    }

    /// Puts a record, and moves the cursor that is named after its stream on to when it changed.
    pub(crate) fn put_and_advance(
        &mut self,
        stream: Stream,
        id: &str,
        changed: Option<Time>,
        record: &(impl Serialize + ?Sized),
    ) -> Result<(), Failure> {
        changed.into_iter().for_each(|time| self.advance(stream.name, time));
        self.put(stream, id, changed.unwrap_or(self.started), record)
    }

    /// Says that the service refused a part of some records, as in "some comments".
    /// That stands until a full read has got it.
    pub(crate) fn lacks(&mut self, what: &str) {
        self.after.lacking.insert(what.into());
    }

    /// Removes the record with this id, unless it is newer than `version`.
    pub(crate) fn remove(
        &mut self,
        stream: Stream,
        id: &str,
        version: Time,
    ) -> Result<(), Failure> {
        self.change(stream, id, version, &[])
    }

    fn change(&mut self, stream: Stream, id: &str, at: Time, line: &[u8]) -> Result<(), Failure> {
        if stream.content != Content::Private {
            self.received.insert(stream.name);
        }
        self.reporter.note(|progress| progress.records += 1);
        Ok(self.stream(stream)?.change(id_of(id), at.as_micros(), line)?)
    }

    /// Says that the poll has put all that the service has of this stream, [since](Self::since) the
    /// time given. In a full read, the stream's other records of that time go. Otherwise it does
    /// nothing. Call it last: it fails rather than believe that all records have gone.
    pub(crate) fn remove_the_rest(&mut self, stream: Stream) -> Result<(), Failure> {
        if !self.is_full_read {
            return Ok(());
        }
        // The service may have let older alerts go for their age, which is no reason to drop them.
        let is_windowed = self.source.kinds().into_iter().any(expires);
        let window = self.source.history.filter(|_| is_windowed);
        let from = window.map_or(i64::MIN, |history| self.started.minus(history).as_micros());
        let is_empty = stream.content != Content::Private && !self.received.contains(stream.name);
        let may_go = if self.received.is_empty() { 0 } else { FEW };
        let stored = self.stream(stream)?;
        stored.flush()?;
        // guard: service_empty_read_keeps_copy
        if is_empty && stored.unseen(from)? > may_go {
            let name = self.folder.file_name().unwrap_or_default().display();
            return Err(Failure::new(
                Cause::BadReply,
                format!(
                    "the service now gives no {} at all, so the last good copy is kept; check \
                     the account's rights, or if it is really empty, delete services/{name} in the \
                     state folder",
                    stream.name
                ),
            ));
        }
        Ok(self.stream(stream)?.remove_unseen(from)?)
    }

    /// Stores what has been put, so that it stays even if the poll then fails.
    pub(crate) fn flush(&mut self) -> Result<(), Failure> {
        Ok(self.streams.values_mut().try_for_each(StoredStream::flush)?)
    }

    /// Calls `each` with the JSON of every record of a stream, those of this poll too.
    pub(crate) fn each(&mut self, stream: Stream, each: impl FnMut(&[u8])) -> Result<(), Failure> {
        let stored = self.stream(stream)?;
        stored.flush()?;
        Ok(stored.each(each)?)
    }

    /// What the last successful poll noted. It must hold no secret.
    pub(crate) fn noted(&self, name: &str) -> Option<&str> {
        self.before.notes.get(name).map(String::as_str)
    }

    pub(crate) fn note(&mut self, name: &str, value: Option<&str>) {
        match value {
            Some(value) => self.after.notes.insert(name.into(), value.into()),
            None => self.after.notes.remove(name),
        };
    }

    /// How many records the last good download had.
    pub(crate) fn downloaded(&self) -> u64 {
        self.before.downloaded
    }

    /// For a service whose stream is one file.
    pub(crate) fn download(&mut self) -> Result<&mut Download, Failure> {
        self.download.as_mut().ok_or_else(no_such_stream)
    }

    /// Keeps the copy within `retention`, whether or not the service answers.
    pub(crate) fn expire(&mut self, read: &mut Reading) -> Result<(), Failure> {
        for stream in self.source.service.about().streams {
            if let Some((cutoff, age)) = self.cutoff(*stream).zip(self.source.retention)
                && let Some(stored) = self.streams.get_mut(stream.name)
            {
                // The index hides what has expired, so files need not be written at every poll.
                // guard: service_copy_is_bounded
                stored.expire(cutoff.as_micros(), cutoff.minus(age / 10).as_micros())?;
                read.sizes.entry(stream.name.into()).and_modify(|it| *it = stored.len().min(*it));
                read.retention = self.after.retention.into_iter().chain(read.retention).min();
            }
        }
        Ok(())
    }

    /// Stores the rest, and gives what has now been read.
    pub(crate) fn finish(&mut self) -> Result<(Reading, Polled), Failure> {
        self.flush()?;
        let mut polled = Polled { is_full_read: self.is_full_read, ..Polled::default() };
        for stream in self.source.service.about().streams {
            if let Some(download) = &self.download {
                self.after.sizes.insert(stream.name.into(), download.length);
                self.after.downloaded = download.new_records.unwrap_or(self.after.downloaded);
                polled.removed = self.before.downloaded.saturating_sub(self.after.downloaded);
                polled.added = download.new_records.unwrap_or_default();
                polled.records = self.after.downloaded;
            }
            let Some(stored) = self.streams.get_mut(stream.name) else { continue };
            stored.drop_damaged()?;
            self.after.sizes.insert(stream.name.into(), stored.len());
            if stream.content != Content::Private {
                polled.count(&stored.changes, stored.len());
            }
        }
        if self.is_full_read {
            self.after.last_full_read = Some(self.started);
        }
        self.after.bytes = bytes_of_records(&self.folder)?;
        Ok((self.after.clone(), polled))
    }

    fn cutoff(&self, stream: Stream) -> Option<Time> {
        let age = self.source.retention?;
        self.source.kind_of(stream).is_some_and(expires).then(|| self.started.minus(age))
    }

    fn stream(&mut self, stream: Stream) -> Result<&mut StoredStream, Failure> {
        self.streams.get_mut(stream.name).ok_or_else(no_such_stream)
    }
}

fn no_such_stream() -> Failure {
    Failure::new(Cause::Storage, "the service has no such stream")
}

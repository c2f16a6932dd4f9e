use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Map, Value};
use soc_core::text::Untrusted;

use super::access::open_to_read;
use super::folder::{CURRENT, Current, FOLDER, LOCK_TIMEOUT, closed_files, timed_out};
use super::key::Key;
use super::lines::ReverseLines;
use super::record::{ChainFields, MAX_LINE_BYTES};
use super::verify::{Progress, Rules, verify};
use super::{AuditError, AuditSettings, Checkpoint, Place, Verification};

/// Reads the audit trail, also while it is being written. It needs no right to write.
#[derive(Clone)]
pub struct AuditReader {
    folder: PathBuf,
    settings: AuditSettings,
}

/// The end of the trail, not verified.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Newest {
    /// The records, oldest first. Anyone who can write the files chose this text: escape it.
    pub records: Vec<Map<String, Value>>,
    /// How many lines among them are no records.
    pub unreadable: u64,
}

impl AuditReader {
    /// A reader of the trail under the `state` folder.
    pub fn new(state: &Path, settings: &AuditSettings) -> Self {
        Self { folder: state.join(FOLDER), settings: settings.clone() }
    }

    /// Where the files are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The newest `count` records. Only they are read.
    pub fn newest(&self, count: usize) -> Result<Newest, AuditError> {
        let read = || Snapshot::take(&self.folder)?.newest(count);
        read().map_err(|cause| self.unreadable(cause))
    }

    /// Checks the whole chain, a line at a time. Only a `checkpoint` can show a cut tail.
    pub fn verify(&self, checkpoint: Option<&Checkpoint>) -> Result<Verification, AuditError> {
        let rules = self.rules(checkpoint)?;
        let check = || {
            let snapshot = Snapshot::take(&self.folder)?;
            let (torn_end, mut lines) = (snapshot.torn_end, SnapshotLines::new(snapshot));
            let mut lines = std::iter::from_fn(|| lines.next_line().transpose());
            Ok(Verification { torn_end, ..verify(&mut lines, &rules, Progress::default())?.0 })
        };
        check().map_err(|cause| self.unreadable(cause))
    }

    pub(super) fn rules<'c>(
        &self,
        checkpoint: Option<&'c Checkpoint>,
    ) -> Result<Rules<'c>, AuditError> {
        Ok(Rules {
            key: self.settings.key_file.as_deref().map(Key::load).transpose()?,
            keyed_from: self.settings.first_keyed(),
            kept_from: self.settings.first_kept(),
            checkpoint,
        })
    }

    pub(super) fn unreadable(&self, cause: io::Error) -> AuditError {
        AuditError::Unreadable { path: self.folder.clone(), cause }
    }
}

/// The trail at one moment. What it covers never changes, so writers need not wait for readers.
#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) closed: Vec<PathBuf>,
    /// With the length of its whole lines.
    pub(super) current: Option<(File, u64)>,
    pub(super) torn_end: bool,
}

impl Snapshot {
    pub(super) fn take(folder: &Path) -> io::Result<Self> {
        let (path, deadline) = (folder.join(CURRENT), Instant::now() + LOCK_TIMEOUT);
        while Instant::now() < deadline {
            let current = match open_to_read(&path) {
                Ok(file) => Current::new(file)?,
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                Err(_) if !folder.try_exists()? => return Ok(Self::default()),
                Err(_) => return Ok(Self { closed: closed_files(folder)?, ..Self::default() }),
            };
            if let Some(length) = current.lock(&path, deadline)? {
                let rest =
                    ReverseLines::new(&current.file, length).next_line()?.unwrap_or_default();
                let torn = if ChainFields::of(&rest).is_some() { 0 } else { rest.len() as u64 };
                return Ok(Self {
                    closed: closed_files(folder)?,
                    current: Some((current.file.try_clone()?, length - torn)),
                    torn_end: torn > 0,
                });
            }
        }
        Err(timed_out())
    }

    fn newest(self, count: usize) -> io::Result<Newest> {
        let mut newest = Newest { records: Vec::new(), unreadable: self.torn_end.into() };
        let closed = self.closed.iter().rev().map(|path| open_whole(path));
        let mut files = self.current.map(Ok).into_iter().chain(closed);
        while newest.records.len() < count
            && let Some((file, length)) = files.next().transpose()?
        {
            let mut lines = ReverseLines::new(&file, length);
            while newest.records.len() < count
                && let Some(line) = lines.next_line()?
            {
                match ChainFields::of(&line).and_then(|_| serde_json::from_slice(&line).ok()) {
                    Some(record) => newest.records.push(record),
                    None => newest.unreadable += u64::from(!line.is_empty()),
                }
            }
        }
        newest.records.reverse();
        Ok(newest)
    }
}

fn open_whole(path: &Path) -> io::Result<(File, u64)> {
    let file = open_to_read(path)?;
    let length = file.metadata()?.len();
    Ok((file, length))
}

/// Every line of a snapshot, oldest first. One that is too long to be a record comes in pieces.
struct SnapshotLines {
    rest: Snapshot,
    reading: Option<(BufReader<io::Take<File>>, Place)>,
}

impl SnapshotLines {
    fn new(mut snapshot: Snapshot) -> Self {
        snapshot.closed.reverse();
        Self { rest: snapshot, reading: None }
    }

    fn next_line(&mut self) -> io::Result<Option<(Vec<u8>, Place)>> {
        loop {
            if let Some((file, place)) = &mut self.reading {
                let mut line = Vec::new();
                if file.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
                    line.pop_if(|byte| *byte == b'\n');
                    place.line += 1;
                    return Ok(Some((line, place.clone())));
                }
            }
            let ((file, length), name) = if let Some(path) = self.rest.closed.pop() {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                (open_whole(&path)?, Untrusted::from(name.as_ref()))
            } else if let Some(current) = self.rest.current.take() {
                (current, CURRENT.into())
            } else {
                return Ok(None);
            };
            self.reading = Some((BufReader::new(file.take(length)), Place { file: name, line: 0 }));
        }
    }
}

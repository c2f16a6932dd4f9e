//! Appends to the chain. While no other process writes, that takes four system calls: lock,
//! stat, write, unlock.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use soc_core::port::AuditEvent;

use super::access::{Access, open_to_read};
use super::folder::{CURRENT, Current, FOLDER, closed_files, closed_name, timed_out};
use super::key::Key;
use super::lines::ReverseLines;
use super::record::{ChainFields, Link, MAX_LINE_BYTES, encode};
use super::{AuditError, AuditSettings};

/// The longest torn line that fits in a record once it is escaped.
const MAX_FRAGMENT_BYTES: usize = MAX_LINE_BYTES / 8;
const OTHER_KEY: &str = "the trail is written under a key that this process does not have; give \
    it the same `key_file`, or set `keyed_from` to the next record's number to change the key";

pub(super) struct Writer {
    state: PathBuf,
    folder: PathBuf,
    path: PathBuf,
    pub(super) access: Access,
    key: Option<Key>,
    keyed_from: u64,
    rotate_bytes: u64,
    /// The file and its length, as this process left them.
    open: Option<(Current, u64)>,
    /// The newest record that this process knows of.
    head: Link,
}

/// A writer that holds the lock, and so may append.
pub(super) struct LockedWriter<'w> {
    writer: &'w mut Writer,
    current: Current,
    length: u64,
}

impl Writer {
    pub(super) fn new(state: &Path, settings: &AuditSettings) -> Result<Self, AuditError> {
        Ok(Self {
            state: state.into(),
            folder: state.join(FOLDER),
            path: state.join(FOLDER).join(CURRENT),
            access: Access::new(settings)?,
            key: settings.key_file.as_deref().map(Key::load).transpose()?,
            keyed_from: settings.first_keyed(),
            rotate_bytes: settings.rotate_bytes(),
            open: None,
            head: Link::origin(),
        })
    }

    /// Runs `work` with the lock held, at the current end of the chain. After an error, the next
    /// call opens the file and reads its end again.
    pub(super) fn with_lock<T>(
        &mut self,
        timeout: Duration,
        work: impl FnOnce(&mut LockedWriter<'_>) -> io::Result<T>,
    ) -> io::Result<T> {
        let deadline = Instant::now() + timeout;
        loop {
            let (current, known_length) = match self.open.take() {
                Some((current, length)) => (current, Some(length)),
                None => (self.open_current()?, None),
            };
            let Some(length) = current.lock(&self.path, deadline)? else {
                if Instant::now() > deadline {
                    return Err(timed_out());
                }
                continue;
            };
            let mut locked = LockedWriter { writer: self, current, length };
            if known_length != Some(length) {
                locked.find_head()?;
            }
            if !locked.rotate()? {
                let done = work(&mut locked)?;
                let LockedWriter { current, length, .. } = locked;
                current.file.unlock()?;
                self.open = Some((current, length));
                return Ok(done);
            }
        }
    }

    /// Lets a group that was configured later read the older files too.
    pub(super) fn share_closed_files(&self) -> io::Result<()> {
        if !self.access.is_shared() {
            return Ok(());
        }
        for path in closed_files(&self.folder)? {
            if let Ok(file) = open_to_read(&path) {
                self.access.share_file(&file)?;
            }
        }
        Ok(())
    }

    fn open_current(&self) -> io::Result<Current> {
        let open = || {
            self.access.create_folder(&self.state, FOLDER)?;
            Current::new(self.access.open_file(&self.path)?)
        };
        open().or_else(|error| {
            if !self.access.is_shared() || error.kind() != ErrorKind::PermissionDenied {
                return Err(error);
            }
            // Another account may have made the file just now, and not yet shared it.
            thread::sleep(Duration::from_millis(20));
            open()
        })
    }
}

impl LockedWriter<'_> {
    pub(super) fn append(&mut self, event: &AuditEvent, detail: Option<&Value>) -> io::Result<()> {
        let (line, link) = encode(event, detail, &self.writer.head, self.writer.key.as_ref())?;
        self.extend(&line)?;
        self.writer.head = link;
        Ok(())
    }

    /// Appends a record about the trail itself.
    pub(super) fn note(&mut self, event: &'static str, detail: &Value) -> io::Result<()> {
        self.append(&AuditEvent::new(event, SystemTime::now().into()), Some(detail))
    }

    /// The file, to be flushed once the lock is free for others.
    pub(super) fn file(&self) -> io::Result<File> {
        self.current.file.try_clone()
    }

    /// Writes all of `bytes` or none, so that a full disk tears no line.
    fn extend(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = &self.current.file;
        file.write_all_at(bytes, self.length).inspect_err(|_| drop(file.set_len(self.length)))?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Finds the end of the chain after someone else has changed the file.
    fn find_head(&mut self) -> io::Result<()> {
        // guard: audit_trailing_zeros
        self.trim_zeros()?;
        let mut lines = ReverseLines::new(&self.current.file, self.length);
        let fragment = lines.next_line()?.unwrap_or_default();
        let unterminated = ChainFields::of(&fragment).map(ChainFields::into_link);
        let is_torn = unterminated.is_none() && fragment.len() <= MAX_FRAGMENT_BYTES;
        let found = match unterminated {
            Some(link) => link,
            None => newest_link(lines, &self.writer.folder)?,
        };
        let writer = &mut *self.writer;
        let own_key = writer.key.as_ref().map(Key::id);
        let has_other_key = found.key_id.is_some() && found.key_id.as_deref() != own_key;
        // guard: audit_key_agreement
        if has_other_key && found.seq >= writer.keyed_from {
            return Err(io::Error::other(OTHER_KEY));
        }
        // Linking to records that have since vanished lets `verify` find the gap.
        // guard: audit_remembers_head
        let vanished = found.seq <= writer.head.seq && found != writer.head;
        if !vanished {
            writer.head = found.clone();
        }
        match fragment.as_slice() {
            [] => {}
            // guard: audit_torn_line
            fragment if is_torn => self.record_torn_line(fragment)?,
            _ => self.extend(b"\n")?,
        }
        if vanished {
            self.note("records_missing", &json!({ "last_found": found.seq }))?;
        }
        Ok(())
    }

    /// A power cut can leave more zeros at the end than a `torn_line` record can hold. This cuts
    /// them down to a few, which are then recorded like any torn line.
    fn trim_zeros(&mut self) -> io::Result<()> {
        let (mut end, mut block) = (self.length, [0; 256]);
        while let Some(start) = end.checked_sub(block.len() as u64) {
            self.current.file.read_exact_at(&mut block, start)?;
            if block != [0; 256] {
                break;
            }
            end = start;
        }
        if end < self.length {
            self.current.file.set_len(end + 1)?;
            self.length = end + 1;
        }
        Ok(())
    }

    /// Turns the start of a line that a killed process left into a record that holds it.
    fn record_torn_line(&mut self, fragment: &[u8]) -> io::Result<()> {
        let start = self.length - fragment.len() as u64;
        let event = AuditEvent::new("torn_line", SystemTime::now().into());
        let detail = json!({ "fragment": fragment.escape_ascii().to_string() });
        let (line, link) =
            encode(&event, Some(&detail), &self.writer.head, self.writer.key.as_ref())?;
        // Reserve the space first: on a full disk, the fragment must not be half overwritten.
        self.extend(&vec![b' '; line.len() - fragment.len()])?;
        self.current.file.write_all_at(&line, start)?;
        self.writer.head = link;
        Ok(())
    }

    /// Closes the file if it is full.
    fn rotate(&self) -> io::Result<bool> {
        if self.length < self.writer.rotate_bytes {
            return Ok(false);
        }
        let closed = self.writer.folder.join(closed_name(self.writer.head.seq));
        if closed.try_exists()? {
            return Ok(false);
        }
        fs::rename(&self.writer.path, closed).map(|()| true)
    }
}

/// The last record in `current`, or else in the newest closed file that has one.
fn newest_link(current: ReverseLines<'_>, folder: &Path) -> io::Result<Link> {
    if let Some(link) = last_link(current)? {
        return Ok(link);
    }
    for path in closed_files(folder)?.iter().rev() {
        let file = open_to_read(path)?;
        if let Some(link) = last_link(ReverseLines::new(&file, file.metadata()?.len()))? {
            return Ok(link);
        }
    }
    Ok(Link::origin())
}

fn last_link(mut lines: ReverseLines<'_>) -> io::Result<Option<Link>> {
    while let Some(line) = lines.next_line()? {
        if let Some(fields) = ChainFields::of(&line) {
            return Ok(Some(fields.into_link()));
        }
    }
    Ok(None)
}

//! Appends to the chain. While no other process writes, that takes four system calls: lock,
//! stat, write, unlock.

mod recovery;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use soc_core::port::AuditEvent;

use super::access::{Access, open_to_read};
use super::folder::{CURRENT, Current, FOLDER, closed_files, closed_name, timed_out};
use super::key::Key;
use super::record::{Link, encode};
use super::{AuditError, AuditSettings};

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

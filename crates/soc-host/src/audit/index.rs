//! What has been read of the trail, kept in memory and checked against the files at each use.

use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::access::open_to_read;
use super::block::Block;
use super::filter::Labels;
use super::folder::CURRENT;
use super::reader::Snapshot;
use super::recheck::Verified;
use super::{AuditError, AuditReader, AuditView, Verification};

/// A file's times are coarse, so one that changed this lately can change again unseen.
const SETTLED: Duration = Duration::from_secs(2);
/// A failing disk changes no time, so even a file that seems the same is read again after this.
const TRUSTED_FOR: Duration = Duration::from_hours(1);

/// Searches and verifies a long trail again and again. It reads only the files that have changed
/// since the last time, and stores nothing. Its methods block.
pub struct AuditIndex {
    reader: AuditReader,
    files: Mutex<HashMap<Identity, Arc<Mutex<Scanned>>>>,
    verified: Mutex<Verified>,
}

/// A file's device and inode, which it keeps when it is closed.
type Identity = (u64, u64);
/// A file's length, and its inode's time of change, which no program can set back.
type Stamp = (u64, i64, i64);

#[derive(Default)]
struct Scanned {
    /// The stamp of the file that the blocks are true to, and when that was seen.
    trusted: Option<(Stamp, Instant)>,
    blocks: Vec<Arc<Block>>,
    labels: HashSet<Arc<Labels>>,
}

/// One file of a view.
pub(super) struct Part {
    pub(super) path: PathBuf,
    /// The current file stays open, as it may be renamed at any time.
    open: Option<File>,
    pub(super) blocks: Vec<Arc<Block>>,
    pub(super) labels: Vec<Arc<Labels>>,
    scanned: Arc<Mutex<Scanned>>,
}

impl AuditIndex {
    /// It reads nothing yet.
    pub fn new(reader: AuditReader) -> Self {
        Self { reader, files: Mutex::default(), verified: Mutex::default() }
    }

    /// The trail as it is now. Files are read from the newest on, and once the `patience` is used
    /// up, the view ends before the next that needs reading.
    pub fn view(&self, patience: Duration) -> Result<AuditView, AuditError> {
        self.read(patience).map_err(|cause| self.reader.unreadable(cause))
    }

    /// [`AuditReader::verify`], with the last record that passed before as the checkpoint. While
    /// the records that were checked stay as they were, only new ones are checked.
    pub fn verify(&self) -> Result<Verification, AuditError> {
        let mut verified = locked(&self.verified);
        let (view, rules) = (self.view(Duration::MAX)?, self.reader.rules(None)?);
        verified.advance(&view, rules).map_err(|cause| self.reader.unreadable(cause))
    }

    fn read(&self, patience: Duration) -> io::Result<AuditView> {
        let (began, folder) = (Instant::now(), self.reader.folder());
        let Snapshot { closed, current, torn_end } = Snapshot::take(folder)?;
        let current = current.map(|open| (folder.join(CURRENT), Some(open)));
        let closed = closed.into_iter().rev().map(|path| (path, None));
        let (mut parts, mut present, mut complete) = (Vec::new(), HashSet::new(), true);
        for (path, open) in current.into_iter().chain(closed) {
            let (file, whole_lines) = match open {
                Some((file, length)) => (file, Some(length)),
                None => (open_to_read(&path)?, None),
            };
            let found = file.metadata()?;
            let (identity, length) =
                ((found.dev(), found.ino()), whole_lines.unwrap_or(found.len()));
            present.insert(identity);
            let scanned = Arc::clone(locked(&self.files).entry(identity).or_default());
            let may_read = parts.is_empty() || began.elapsed() < patience;
            let held = if may_read { Some(locked(&scanned)) } else { scanned.try_lock().ok() };
            let Some(mut held) = held.filter(|held| may_read || held.is_true_to(&found, length))
            else {
                complete = false;
                break;
            };
            held.update(&file, &found, length)?;
            let (blocks, labels) = (held.blocks.clone(), held.labels.iter().cloned().collect());
            drop(held);
            parts.push(Part { path, open: whole_lines.map(|_| file), blocks, labels, scanned });
        }
        if complete {
            locked(&self.files).retain(|identity, _| present.contains(identity));
        }
        parts.reverse();
        Ok(AuditView { reader: self.reader.clone(), parts, complete, torn_end })
    }
}

impl Scanned {
    fn end(&self) -> u64 {
        self.blocks.last().map_or(0, |block| block.end())
    }

    fn is_true_to(&self, found: &Metadata, length: u64) -> bool {
        let Some((known, seen)) = self.trusted else { return false };
        // guard: audit_index_stamp
        known == stamp(found) && self.end() == length && seen.elapsed() < TRUSTED_FOR
    }

    /// Keeps the blocks up to the first that has changed, and scans on from there to `length`.
    fn update(&mut self, mut file: &File, found: &Metadata, length: u64) -> io::Result<()> {
        if self.is_true_to(found, length) {
            return Ok(());
        }
        self.trusted = None;
        let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(found.ctime().unsigned_abs());
        let is_settled = changed.elapsed().is_ok_and(|age| age > SETTLED);
        let mut kept = 0;
        for block in &self.blocks {
            let has_grown = !block.ends_in_line_break && block.end() < length;
            if has_grown || block.read(file)?.is_none() {
                break;
            }
            kept += 1;
        }
        self.blocks.truncate(kept);
        file.seek(SeekFrom::Start(self.end()))?;
        let mut rest =
            BufReader::with_capacity(1 << 16, file.take(length.saturating_sub(self.end())));
        while let Some(block) =
            Block::scan(&mut rest, self.blocks.last().map(Arc::as_ref), &mut self.labels)?
        {
            self.blocks.push(Arc::new(block));
        }
        self.trusted = is_settled.then(|| (stamp(found), Instant::now()));
        Ok(())
    }
}

impl Part {
    /// The bytes of one of its blocks, exactly as they were scanned.
    pub(super) fn read(&self, block: &Block) -> io::Result<Vec<u8>> {
        let bytes = match &self.open {
            Some(file) => block.read(file),
            None => block.read(&open_to_read(&self.path)?),
        };
        bytes?.ok_or_else(|| {
            locked(&self.scanned).trusted = None;
            io::Error::other("old records changed while they were being read")
        })
    }
}

fn stamp(found: &Metadata) -> Stamp {
    (found.len(), found.ctime(), found.ctime_nsec())
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

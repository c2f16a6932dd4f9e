//! The folder of one index: its locks and its files.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::manifest::Manifest;
use super::segment::{EXTENSION, Segment, SegmentFile};
use super::version::IndexName;
use super::{checksum, damaged, is_damage};
use crate::FileSource;
use crate::source::Stamp;

const INDEXES: &str = "index";
const MANIFEST: &str = "manifest";
/// Locked by the one process that writes. It holds that one's id, and is touched during long work.
const WRITER: &str = "writer.lock";
/// Locked, shared, by every process that has the index open. Its time is that of the last use.
const USERS: &str = "users.lock";
const KEPT_UNUSED: Duration = Duration::from_hours(30 * 24);

/// The start of a manifest file: [`IndexName::content`], and the checksum of the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Header([u8; 26]);

pub(super) struct Folder {
    path: PathBuf,
    name: IndexName,
}

/// A lock, which the system frees when its process ends, however that happens.
pub(super) struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// False once somebody has removed the folder: a lock on an unlinked file excludes nobody.
    pub(super) fn is_held(&self) -> bool {
        let id = |metadata: io::Result<_>| Some(Stamp::of(&self.path, &metadata.ok()?).id);
        id(fs::metadata(&self.path)).is_some_and(|named| Some(named) == id(self.file.metadata()))
    }

    pub(super) fn touch(&self) {
        // At worst the index is cleared away early, or its writer is taken to hang.
        let _ = self.file.set_modified(SystemTime::now());
    }
}

impl Folder {
    pub(super) fn new(state: &Path, sources: &[FileSource]) -> Self {
        let name = IndexName::new(sources);
        Self { path: state.join(INDEXES).join(name.folder()), name }
    }

    /// The folders under the state folder that hold no data of the user's.
    pub(super) fn own_folders(state: &Path) -> Vec<PathBuf> {
        let below = [INDEXES, "audit", "approvals", "services"].map(|name| state.join(name));
        below.into_iter().chain([state.to_owned()]).collect()
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    fn lock(
        &self,
        name: &str,
        take: impl Fn(&File) -> Result<(), TryLockError>,
    ) -> io::Result<Option<Lock>> {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        // guard: index_is_private
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.path)?;
        let path = self.path.join(name);
        let file = File::options().create(true).append(true).open(&path)?;
        match take(&file) {
            Ok(()) => Ok(Some(Lock { file, path })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(super) fn lock_as_user(&self) -> io::Result<Option<Lock>> {
        self.lock(USERS, File::try_lock_shared)
    }

    pub(super) fn lock_as_writer(&self) -> io::Result<Option<Lock>> {
        // guard: one_writer
        let lock = self.lock(WRITER, File::try_lock)?;
        if let Some(mut file) = lock.as_ref().map(|lock| &lock.file) {
            // It only serves a message, so a full disk may leave it out.
            let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
        }
        Ok(lock)
    }

    /// The id of the process that last took the writer's lock.
    pub(super) fn writer(&self) -> Option<u32> {
        fs::read_to_string(self.path.join(WRITER)).ok()?.parse().ok()
    }

    /// When the writer last showed that it is at work.
    pub(super) fn heartbeat(&self) -> Option<SystemTime> {
        fs::metadata(self.path.join(WRITER)).and_then(|found| found.modified()).ok()
    }

    /// Changes with every commit, and is far cheaper to read than the manifest.
    pub(super) fn header(&self) -> Option<Header> {
        let mut header = Header([0; _]);
        File::open(self.path.join(MANIFEST)).ok()?.read_exact(&mut header.0).ok()?;
        Some(header)
    }

    fn header_of(&self, json: &[u8]) -> io::Result<Header> {
        let text = format!("{:016x} {:08x}\n", self.name.content, checksum(json)?);
        text.as_bytes().try_into().map(Header).map_err(damaged)
    }

    pub(super) fn load(&self) -> io::Result<(Header, Manifest)> {
        let (header, json) = self.read_manifest()?;
        Ok((header, serde_json::from_slice(&json).map_err(damaged)?))
    }

    /// The header, if the whole manifest is undamaged.
    pub(super) fn checked_header(&self) -> Option<Header> {
        self.read_manifest().ok().map(|(header, _)| header)
    }

    fn read_manifest(&self) -> io::Result<(Header, Vec<u8>)> {
        let bytes = match fs::read(self.path.join(MANIFEST)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes?,
        };
        let (header, json) = bytes.split_first_chunk().ok_or_else(|| damaged("no manifest"))?;
        // guard: manifest_checksum
        if self.header_of(json)? != Header(*header) {
            return Err(damaged("the manifest is damaged or of another version"));
        }
        Ok((Header(*header), json.to_vec()))
    }

    pub(super) fn save(&self, manifest: &Manifest) -> io::Result<Header> {
        let json = serde_json::to_vec(manifest)?;
        let header = self.header_of(&json)?;
        let draft = self.path.join("manifest.new");
        fs::write(&draft, [&header.0[..], &json].concat())?;
        fs::rename(draft, self.path.join(MANIFEST))?;
        Ok(header)
    }

    /// Removes the segment if it is damaged, which is how any process asks the writer to rebuild.
    pub(super) fn open(&self, file: SegmentFile) -> io::Result<Segment> {
        Segment::open(&self.path, file).inspect_err(|error| {
            if is_damage(error) {
                self.remove(file);
            }
        })
    }

    /// A segment that cannot be removed now is removed when a writer next starts.
    pub(super) fn remove(&self, file: SegmentFile) {
        let _ = fs::remove_file(self.path.join(file.name()));
    }

    /// Removes the segments that the manifest does not name. Only the writer may.
    pub(super) fn remove_unlisted(&self, manifest: &Manifest) {
        let named: Vec<_> = manifest.segments.iter().map(|entry| entry.file.name()).collect();
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(EXTENSION) && !named.contains(&name) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Removes the indexes that are long unused.
    pub(super) fn remove_expired(&self) {
        self.remove_others(|_, used| used.elapsed().is_ok_and(|age| age > KEPT_UNUSED));
    }

    /// Removes the indexes of the same paths that have another version, mapping or setting.
    pub(super) fn remove_replaced(&self) {
        self.remove_others(|name, _| self.name.replaces(name));
    }

    /// `may_go` is given a folder's name and last use. An index that a process has open stays.
    fn remove_others(&self, may_go: impl Fn(&str, SystemTime) -> bool) {
        let folders = self.path.parent().and_then(|indexes| fs::read_dir(indexes).ok());
        for folder in folders.into_iter().flatten().flatten().filter(|it| it.path() != self.path) {
            let Ok(users) = File::open(folder.path().join(USERS)) else { continue };
            let used = users.metadata().and_then(|metadata| metadata.modified());
            let is_old = used.is_ok_and(|used| may_go(&folder.file_name().to_string_lossy(), used));
            // guard: open_index_is_kept
            if is_old && users.try_lock().is_ok() {
                let _ = fs::remove_dir_all(folder.path());
            }
        }
    }
}

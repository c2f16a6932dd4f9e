//! What one process can know of the events that another fails to record.

use std::io::{self, ErrorKind};
use std::path::Path;

use rustix::fs::{Timespec, Timestamps, UTIME_NOW, access, futimens, statvfs};
use soc_core::record::Time;

use super::folder::CURRENT;
use super::{Access, AuditReader};

/// An empty file, whose time is that of the last loss. Setting that takes no space on the disk.
const MARK: &str = ".lost";

pub(super) fn mark(folder: &Path, access: Access) -> io::Result<()> {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let times = Timestamps { last_access: now, last_modification: now };
    Ok(futimens(access.open_file(&folder.join(MARK))?, &times)?)
}

impl AuditReader {
    /// When any process last failed to record an event, or wrote down that it had. One that cannot
    /// write to the trail's folder at all leaves no sign.
    pub fn last_loss(&self) -> Option<Time> {
        Some(self.folder().join(MARK).symlink_metadata().ok()?.modified().ok()?.into())
    }

    /// What would keep a new process of this account from appending, as far as a look can tell.
    pub fn obstacle(&self) -> Option<io::Error> {
        let folder = self.folder();
        let writable =
            |path: &Path| access(path, rustix::fs::Access::WRITE_OK).map_err(io::Error::from);
        let is_missing = |error: &io::Error| error.kind() == ErrorKind::NotFound;
        let refusal = match writable(&folder.join(CURRENT)) {
            Err(error) if is_missing(&error) => writable(folder).err().filter(|it| !is_missing(it)),
            found => found.err(),
        };
        let is_full = || statvfs(folder).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0);
        refusal.or_else(|| is_full().then(|| io::Error::other("its disk is full")))
    }
}

//! Who may touch what is stored under the state folder.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::{AuditError, AuditSettings};

/// Makes folders and files for their owner alone (0700, 0600), or for the configured `group` too
/// (2770, 0660), whatever the umask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    group: Option<u32>,
}

impl Access {
    /// Looks up the settings' `group`.
    pub fn new(settings: &AuditSettings) -> Result<Self, AuditError> {
        let find = |name: &str| group_id(name).ok_or_else(|| AuditError::UnknownGroup(name.into()));
        Ok(Self { group: settings.group.as_deref().map(find).transpose()? })
    }

    /// Makes the folder `name` in `state`, and `state` itself, if they are missing. The group may
    /// pass through `state`, but not list it.
    pub(crate) fn create_folder(self, state: &Path, name: &str) -> io::Result<PathBuf> {
        let folder = state.join(name);
        if let Some(parent) = state.parent().filter(|_| self.is_shared()) {
            DirBuilder::new().recursive(true).mode(0o711).create(parent)?;
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        if let Some(group) = self.group {
            let found = fs::metadata(state)?;
            let search_bit = if found.gid() == group { 0o010 } else { 0o001 };
            if found.mode() & search_bit == 0 && is_ours(&found) {
                self.share(&File::open(state)?, found.mode() & 0o7707 | 0o010)?;
            }
            self.share(&File::open(&folder)?, 0o2770)?;
        }
        Ok(folder)
    }

    /// Opens a file to read and write, and makes it if it is missing. Links are not followed.
    pub(crate) fn open_file(self, path: &Path) -> io::Result<File> {
        let file = open_regular(path, OFlags::RDWR | OFlags::CREATE)?;
        self.share_file(&file)?;
        Ok(file)
    }

    pub(super) fn is_shared(self) -> bool {
        self.group.is_some()
    }

    pub(super) fn share_file(self, file: &File) -> io::Result<()> {
        self.share(file, 0o660)
    }

    /// Gives the file to the group, with this mode. Another account's file is left as it is.
    fn share(self, file: &File, mode: u32) -> io::Result<()> {
        let Some(group) = self.group else { return Ok(()) };
        let found = file.metadata()?;
        if is_ours(&found) && (found.gid(), found.mode() & 0o7777) != (group, mode) {
            fchown(file, None, Some(group))?;
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(())
    }
}

pub(super) fn open_to_read(path: &Path) -> io::Result<File> {
    open_regular(path, OFlags::RDONLY)
}

/// Another member of the group could plant a link to our files, or a pipe that never opens.
fn open_regular(path: &Path, flags: OFlags) -> io::Result<File> {
    // guard: audit_no_links
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    // guard: audit_file_mode
    let file = File::from(rustix::fs::open(path, flags, Mode::RUSR | Mode::WUSR)?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

fn is_ours(found: &Metadata) -> bool {
    found.uid() == rustix::process::geteuid().as_raw()
}

fn group_id(name: &str) -> Option<u32> {
    name.parse().ok().or_else(|| Some(uzers::get_group_by_name(name)?.gid()))
}

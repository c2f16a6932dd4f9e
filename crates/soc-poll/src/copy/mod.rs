//! The copy of a service on disk. docs/services.md describes the format, which every later release
//! must open.
//!
//! A stream is a row of *chunks*: files of one record a line. A record is in one chunk only and is
//! updated there, and a chunk changes only by a rename. So a reader, and whatever is left by a
//! crash, has each record once and whole, and an index reads again only the chunks that changed.

mod batch;
mod chunk;
mod download;
mod sink;
mod state;
mod stream;

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::path::Path;

use soc_core::record::RecordKind;

pub(crate) use self::download::Download;
pub(crate) use self::sink::Sink;
pub(crate) use self::state::State;
use crate::services::Content;
use crate::{Failure, ServiceSource};

/// The folder that stores read. Nothing unfinished is ever in it.
pub(crate) const RECORDS: &str = "records";
const KEYS: &str = "keys";
const DOWNLOAD: &str = "download";

/// As for files: an old incident may be open, and an old indicator valid.
pub(crate) fn expires(kind: RecordKind) -> bool {
    matches!(kind, RecordKind::Alerts | RecordKind::Events)
}

impl ServiceSource {
    /// Makes its copy, empty, unless there is one. A store then finds its [files](Self::files)
    /// before the first poll.
    ///
    /// # Errors
    /// If the folder cannot be made, or holds a copy that this release cannot read. Its files
    /// should then not be served.
    pub fn prepare(&self, state: &Path) -> Result<(), Failure> {
        let folder = self.folder(state);
        State::load(&folder)?;
        for stream in self.service.about().streams {
            let records = folder.join(RECORDS).join(stream.name);
            make_folder(&records)?;
            let first = match stream.content {
                Content::Download => records.join(DOWNLOAD),
                _ => records.join(chunk::records_name(0)),
            };
            if !first.exists() {
                open_private(&first)?;
            }
        }
        Ok(())
    }
}

pub(crate) fn bytes_of_records(folder: &Path) -> io::Result<u64> {
    let mut bytes = 0;
    for stream in std::fs::read_dir(folder.join(RECORDS))? {
        for file in std::fs::read_dir(stream?.path())? {
            bytes += file?.metadata()?.len();
        }
    }
    Ok(bytes)
}

pub(crate) fn make_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    // guard: service_copy_is_private
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Opens a file to read and write, and makes it if need be.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

/// Writes a file that is to be renamed into place, through to the disk.
fn write_draft(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = open_private(path)?;
    file.set_len(0)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Renames so that no later rename can reach the disk before it.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::rename(from, to)?;
    match to.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

fn remove_if_there(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

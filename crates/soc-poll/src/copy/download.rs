//! A stream that is one file, which each poll may replace.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::{DOWNLOAD, RECORDS, open_private, remove_if_there, rename};

pub(crate) struct Download {
    served: PathBuf,
    draft: PathBuf,
    pub(crate) length: u64,
    /// The length that the last successful poll left.
    expected: u64,
    /// How many records it has, if this poll has replaced it.
    pub(super) new_records: Option<u64>,
}

impl Download {
    pub(super) fn open(folder: &Path, stream: &str, expected: u64) -> io::Result<Self> {
        let served = folder.join(RECORDS).join(stream).join(DOWNLOAD);
        let (length, draft) = (fs::metadata(&served)?.len(), folder.join("download.new"));
        Ok(Self { served, draft, length, expected, new_records: None })
    }

    /// Whether it is as the last successful poll left it.
    pub(crate) fn is_whole(&self) -> bool {
        self.length == self.expected
    }

    pub(crate) fn served(&self) -> io::Result<File> {
        File::open(&self.served)
    }

    /// An empty file for the next version.
    pub(crate) fn draft(&self) -> io::Result<File> {
        let draft = open_private(&self.draft)?;
        draft.set_len(0)?;
        Ok(draft)
    }

    /// Serves the draft, which has so many records.
    pub(crate) fn replace(&mut self, draft: &File, records: u64) -> io::Result<()> {
        draft.sync_all()?;
        rename(&self.draft, &self.served)?;
        (self.length, self.new_records) = (draft.metadata()?.len(), Some(records));
        Ok(())
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        // The next poll writes over one that is left.
        let _ = remove_if_there(&self.draft);
    }
}

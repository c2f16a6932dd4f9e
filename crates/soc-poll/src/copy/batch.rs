//! Changes to a stream that have yet to be stored. Their text waits in a temporary file.

use std::collections::HashMap;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use tempfile::SpooledTempFile;

use super::chunk::{Id, Key, Lines};

/// Up to this much text stays in memory, so that a quiet poll writes nothing.
const IN_MEMORY: usize = 8 << 20;

/// A new version of a record, or with no length, its removal.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub(super) key: Key,
    pub(super) offset: u64,
}

impl Change {
    pub(super) fn is_removal(&self) -> bool {
        self.key.length == 0
    }
}

pub(super) struct Batch {
    changes: HashMap<Id, Change>,
    text: BufWriter<SpooledTempFile>,
    length: u64,
}

impl Batch {
    pub(super) fn new(folder: &Path) -> Self {
        let text = tempfile::spooled_tempfile_in(IN_MEMORY, folder);
        Self { changes: HashMap::new(), text: BufWriter::with_capacity(1 << 16, text), length: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.changes.len()
    }

    /// Of two changes with one version, the later counts.
    pub(super) fn add(&mut self, id: Id, version: i64, line: &[u8]) -> io::Result<()> {
        let length = u32::try_from(line.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        let key = Key { id, version, length, checksum: crc32fast::hash(line) };
        if self.changes.get(&id).is_none_or(|earlier| earlier.key.version <= version) {
            self.text.write_all(line)?;
            self.changes.insert(id, Change { key, offset: self.length });
            self.length += u64::from(length);
        }
        Ok(())
    }

    pub(super) fn finish(self) -> io::Result<(HashMap<Id, Change>, Texts)> {
        let mut text = self.text.into_inner().map_err(io::IntoInnerError::into_error)?;
        text.rewind()?;
        Ok((self.changes, Texts { text: BufReader::with_capacity(1 << 14, text), position: 0 }))
    }
}

/// The lines of a finished batch.
pub(super) struct Texts {
    text: BufReader<SpooledTempFile>,
    position: u64,
}

impl Texts {
    pub(super) fn copy(&mut self, change: &Change, to: &mut Lines) -> io::Result<()> {
        self.text.seek_relative(change.offset.wrapping_sub(self.position).cast_signed())?;
        let (start, length) = (to.text.len(), change.key.length);
        to.text.resize(start + length as usize, 0);
        self.text.read_exact(to.text.get_mut(start..).unwrap_or_default())?;
        to.keys.push(change.key);
        self.position = change.offset + u64::from(length);
        Ok(())
    }
}

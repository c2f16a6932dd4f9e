//! A file of records, and the file beside it that has a key for each.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{remove_if_there, rename, write_draft};

const KEY_BYTES: usize = 32;

/// The first half of the SHA-256 of a record's id.
pub(super) type Id = [u8; 16];

pub(super) fn id_of(id: &str) -> Id {
    Sha256::digest(id).first_chunk().copied().unwrap_or_default()
}

/// All that a poll needs to know of a stored record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key {
    pub(super) id: Id,
    /// When it last changed, in microseconds.
    pub(super) version: i64,
    /// Of its line, with the line break.
    pub(super) length: u32,
    pub(super) checksum: u32,
}

impl Key {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&self.id);
        bytes.extend_from_slice(&self.version.to_le_bytes());
        bytes.extend_from_slice(&self.length.to_le_bytes());
        bytes.extend_from_slice(&self.checksum.to_le_bytes());
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let (id, rest) = bytes.split_first_chunk()?;
        let (version, rest) = rest.split_first_chunk()?;
        let (length, checksum) = rest.split_first_chunk()?;
        Some(Self {
            id: *id,
            version: i64::from_le_bytes(*version),
            length: u32::from_le_bytes(*length),
            checksum: u32::from_le_bytes(*checksum.first_chunk()?),
        })
    }
}

pub(super) fn records_name(number: u32) -> String {
    format!("{number:06}.jsonl")
}

/// The content of a chunk.
#[derive(Default)]
pub(super) struct Lines {
    pub(super) keys: Vec<Key>,
    pub(super) text: Vec<u8>,
}

impl Lines {
    pub(super) fn push(&mut self, key: Key, line: &[u8]) {
        self.keys.push(key);
        self.text.extend_from_slice(line);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Key, &[u8])> {
        let mut rest = self.text.as_slice();
        self.keys.iter().map_while(move |key| Some((key, rest.split_off(..key.length as usize)?)))
    }
}

pub(super) struct Chunk {
    is_first: bool,
    records: PathBuf,
    keys: PathBuf,
    /// For each of its records, whether this poll has come across it.
    pub(super) seen: Vec<bool>,
    pub(super) bytes: u64,
    /// The least version in it.
    pub(super) oldest: i64,
}

impl Chunk {
    pub(super) fn new(records: &Path, keys: &Path, number: u32) -> Self {
        Self {
            is_first: number == 0,
            records: records.join(records_name(number)),
            keys: keys.join(format!("{number:06}.keys")),
            seen: Vec::new(),
            bytes: 0,
            oldest: i64::MAX,
        }
    }

    fn drafts(&self) -> [PathBuf; 2] {
        ["jsonl.new", "keys.new"].map(|ending| self.keys.with_extension(ending))
    }

    /// Finishes or undoes a write that was cut off. False if its two files do not agree even then.
    pub(super) fn open(&mut self) -> io::Result<bool> {
        let [records, keys] = self.drafts();
        // guard: service_cut_write_is_finished
        if keys.exists() && !records.exists() {
            rename(&keys, &self.keys)?;
        }
        remove_if_there(&keys)?;
        remove_if_there(&records)?;
        self.describe(&self.keys()?);
        let length = or_nothing(fs::metadata(&self.records).map(|it| it.len()))?;
        Ok(length == self.bytes)
    }

    fn describe(&mut self, keys: &[Key]) {
        self.seen.resize(keys.len(), false);
        self.bytes = keys.iter().map(|key| u64::from(key.length)).sum();
        self.oldest = keys.iter().map(|key| key.version).min().unwrap_or(i64::MAX);
    }

    pub(super) fn keys(&self) -> io::Result<Vec<Key>> {
        let bytes = or_nothing(fs::read(&self.keys))?;
        Ok(bytes.chunks_exact(KEY_BYTES).filter_map(Key::read).collect())
    }

    pub(super) fn read(&self) -> io::Result<Lines> {
        Ok(Lines { keys: self.keys()?, text: or_nothing(fs::read(&self.records))? })
    }

    /// The rename of the records decides: before it the old chunk stands, and after it the new.
    pub(super) fn write(&mut self, lines: &Lines, seen: Vec<bool>) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(lines.keys.len() * KEY_BYTES);
        lines.keys.iter().for_each(|key| key.write(&mut bytes));
        let [records, keys] = self.drafts();
        write_draft(&records, &lines.text)?;
        write_draft(&keys, &bytes)?;
        rename(&records, &self.records)?;
        rename(&keys, &self.keys)?;
        self.seen = seen;
        self.describe(&lines.keys);
        // A store reports a folder without files as a fault.
        if lines.keys.is_empty() && !self.is_first {
            fs::remove_file(&self.records)?;
            fs::remove_file(&self.keys)?;
        }
        Ok(())
    }
}

fn or_nothing<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        outcome => outcome,
    }
}

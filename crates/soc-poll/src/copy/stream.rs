//! Stores changes in the chunks of one stream.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io, mem};

use super::batch::{Batch, Change, Texts};
use super::chunk::{Chunk, Id, Key, Lines};
use super::{KEYS, RECORDS, make_folder};
use crate::{Limits, Polled};

pub(super) struct StoredStream {
    records: PathBuf,
    keys: PathBuf,
    chunks: BTreeMap<u32, Chunk>,
    /// Chunks whose records and keys disagree. They are served until a full read has replaced them.
    damaged: BTreeMap<u32, Chunk>,
    batch: Batch,
    limits: Limits,
    /// Only its counts of changes are used.
    pub(super) changes: Polled,
}

impl StoredStream {
    pub(super) fn open(folder: &Path, name: &str, limits: Limits) -> io::Result<Self> {
        let (records, keys) = (folder.join(RECORDS).join(name), folder.join(KEYS).join(name));
        make_folder(&keys)?;
        let mut numbers = BTreeSet::new();
        for entry in fs::read_dir(&records)?.chain(fs::read_dir(&keys)?) {
            let name = entry?.file_name();
            numbers.extend(name.to_str().and_then(|it| it.split('.').next()?.parse::<u32>().ok()));
        }
        let (mut chunks, mut damaged) = (BTreeMap::new(), BTreeMap::new());
        for number in numbers {
            let mut chunk = Chunk::new(&records, &keys, number);
            if chunk.open()? { &mut chunks } else { &mut damaged }.insert(number, chunk);
        }
        let batch = Batch::new(&keys);
        Ok(Self { records, keys, chunks, damaged, batch, limits, changes: Polled::default() })
    }

    pub(super) fn is_damaged(&self) -> bool {
        !self.damaged.is_empty()
    }

    pub(super) fn drop_damaged(&mut self) -> io::Result<()> {
        let mut damaged = mem::take(&mut self.damaged).into_values();
        damaged.try_for_each(|mut chunk| chunk.write(&Lines::default(), Vec::new()))
    }

    pub(super) fn len(&self) -> u64 {
        self.chunks.values().map(|chunk| chunk.seen.len() as u64).sum()
    }

    /// An empty line removes the record.
    pub(super) fn change(&mut self, id: Id, version: i64, line: &[u8]) -> io::Result<()> {
        self.batch.add(id, version, line)?;
        if self.batch.len() >= self.limits.batch { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        if self.batch.len() == 0 {
            return Ok(());
        }
        let batch = mem::replace(&mut self.batch, Batch::new(&self.keys));
        let (mut changes, mut texts) = batch.finish()?;
        for chunk in self.chunks.values_mut() {
            let mut edits = BTreeMap::new();
            for (place, (key, seen)) in chunk.keys()?.iter().zip(&mut chunk.seen).enumerate() {
                // guard: service_update_replaces
                let Some(change) = changes.remove(&key.id) else { continue };
                *seen = true;
                // guard: service_old_version_is_ignored
                let is_current = change.key.version >= key.version;
                // guard: service_same_record_is_not_written
                if is_current && change.key != *key {
                    edits.insert(place, change);
                }
            }
            if !edits.is_empty() {
                let removed = edits.values().filter(|change| change.is_removal()).count();
                self.changes.removed += removed as u64;
                self.changes.updated += (edits.len() - removed) as u64;
                edit(chunk, &edits, &mut texts)?;
            }
        }
        let mut added: Vec<_> = changes.into_values().filter(|it| !it.is_removal()).collect();
        added.sort_unstable_by_key(|change| change.offset);
        self.changes.added += added.len() as u64;
        self.add(&added, &mut texts)
    }

    /// Fills the chunks that are under half full before it makes a new one. So chunks never need
    /// merging, which would put a record in two files at once.
    fn add(&mut self, added: &[Change], texts: &mut Texts) -> io::Result<()> {
        let (mut added, full) = (added.iter().peekable(), self.limits.chunk);
        for number in (0..u32::MAX).filter(|number| !self.damaged.contains_key(number)) {
            if added.peek().is_none() {
                break;
            }
            let new = || Chunk::new(&self.records, &self.keys, number);
            let chunk = self.chunks.entry(number).or_insert_with(new);
            if chunk.bytes > full / 2 {
                continue;
            }
            let mut lines = chunk.read()?;
            while let Some(change) = added.next_if(|_| lines.text.len() as u64 <= full) {
                texts.copy(change, &mut lines)?;
            }
            let mut seen = mem::take(&mut chunk.seen);
            seen.resize(lines.keys.len(), true);
            chunk.write(&lines, seen)?;
        }
        Ok(())
    }

    /// How many records of at least this version the poll has not come across.
    pub(super) fn unseen(&self, from: i64) -> io::Result<usize> {
        let mut count = self.damaged.len();
        for chunk in self.chunks.values() {
            let keys = chunk.keys()?;
            let records = keys.iter().zip(&chunk.seen);
            count += records.filter(|(key, seen)| !**seen && key.version >= from).count();
        }
        Ok(count)
    }

    pub(super) fn remove_unseen(&mut self, from: i64) -> io::Result<()> {
        for chunk in self.chunks.values_mut().filter(|chunk| chunk.seen.contains(&false)) {
            self.changes.removed += remove(chunk, |key, seen| !seen && key.version >= from)?;
        }
        Ok(())
    }

    /// Removes the records before `cutoff` from each chunk that has one before `overdue`.
    pub(super) fn expire(&mut self, cutoff: i64, overdue: i64) -> io::Result<()> {
        for chunk in self.chunks.values_mut().filter(|chunk| chunk.oldest < overdue) {
            self.changes.expired += remove(chunk, |key, _| key.version < cutoff)?;
        }
        Ok(())
    }

    pub(super) fn each(&self, mut each: impl FnMut(&[u8])) -> io::Result<()> {
        for chunk in self.chunks.values() {
            chunk.read()?.iter().for_each(|(_, line)| each(line));
        }
        Ok(())
    }
}

fn edit(chunk: &mut Chunk, edits: &BTreeMap<usize, Change>, texts: &mut Texts) -> io::Result<()> {
    let (old, mut new, mut seen) = (chunk.read()?, Lines::default(), Vec::new());
    for (place, ((key, line), was_seen)) in old.iter().zip(&chunk.seen).enumerate() {
        match edits.get(&place) {
            Some(change) if change.is_removal() => continue,
            Some(change) => texts.copy(change, &mut new)?,
            None => new.push(*key, line),
        }
        seen.push(*was_seen);
    }
    chunk.write(&new, seen)
}

/// Returns how many records went.
fn remove(chunk: &mut Chunk, goes: impl Fn(&Key, bool) -> bool) -> io::Result<u64> {
    let count =
        chunk.keys()?.iter().zip(&chunk.seen).filter(|(key, seen)| goes(key, **seen)).count();
    if count > 0 {
        let (old, mut new, mut seen) = (chunk.read()?, Lines::default(), Vec::new());
        for ((key, line), was_seen) in old.iter().zip(&chunk.seen) {
            if !goes(key, *was_seen) {
                new.push(*key, line);
                seen.push(*was_seen);
            }
        }
        chunk.write(&new, seen)?;
    }
    Ok(count as u64)
}

//! The index's segments. An input edits one, its checksums are mended, and the store is asked
//! every sort of question. Any answer will do, but no panic, hang or huge allocation.
//!
//! This knows only a segment's container, the manifest's list of segments and the `Store`.

mod ask;
mod pack;

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::{Value, json};
use soc_store::{EmbeddedStore, FileSource, read_sources};
use tempfile::TempDir;

use self::ask::Model;
use self::pack::{EDIT_BYTES, Pack};
use crate::seeds::root;

/// The files of each index.
const FILES: [&[&str]; 4] = [
    &[
        "data/records/alerts.jsonl",
        "fixtures/formats/cef.log",
        "fixtures/formats/graph-alerts.json",
    ],
    &["data/records/sysmon.jsonl"],
    &["data/records/intel.json", "data/records/threatfox.json", "fixtures/formats/stix.json"],
    &["data/records/incidents.json", "data/records/assets.csv"],
];
/// An input starts with the number of an index, that of its segment, and the questions' seed.
const HEAD: usize = 4;
/// The manifest's first line: a digest of the sources, and the checksum of the rest.
const MANIFEST_HEAD: usize = 26;

thread_local! {
    static INDEXES: [Index; FILES.len()] = FILES.map(Index::of);
}

struct Index {
    sources: Vec<FileSource>,
    state: TempDir,
    folder: PathBuf,
    digest: String,
    manifest: Value,
    segments: Vec<(PathBuf, Pack)>,
    model: Model,
    /// With this held, no store rebuilds the index.
    _writers_lock: File,
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let seed = |index| [&[index, 0, 0, 0][..], &[0; 2 * EDIT_BYTES]].concat();
    (0..FILES.len() as u8).map(seed).collect()
}

pub(crate) fn check(input: &[u8]) {
    answers(input);
}

/// Whether every question was answered.
fn answers(input: &[u8]) -> bool {
    let Some((&[index, segment, low, high], edits)) = input.split_first_chunk::<HEAD>() else {
        return false;
    };
    INDEXES.with(|all| {
        let index = &all[usize::from(index) % all.len()];
        let is_edited = index.write(usize::from(segment) % index.segments.len(), edits);
        let store = EmbeddedStore::open(index.sources.clone(), index.state.path());
        let files = Vec::from_iter(index.segments.iter().map(|(path, _)| path.clone()));
        let is_answered = index.model.ask(&store, u16::from_le_bytes([low, high]), files);
        assert!(is_answered || is_edited, "the container has changed: mend `Pack`");
        is_answered
    })
}

impl Index {
    fn of(files: &[&str]) -> Self {
        let sources = Vec::from_iter(files.iter().map(|it| FileSource::new(root().join(it))));
        let state = TempDir::new().unwrap();
        EmbeddedStore::open(sources.clone(), state.path()).wait_until_indexed(|_| {}).unwrap();
        let mut folders = fs::read_dir(state.path().join("index")).unwrap();
        let folder = folders.next().unwrap().unwrap().path();
        let lock = File::open(folder.join("writer.lock")).unwrap();
        lock.lock().unwrap();

        let text = fs::read_to_string(folder.join("manifest")).unwrap();
        let (head, manifest) = text.split_at(MANIFEST_HEAD);
        let manifest: Value = serde_json::from_str(manifest).unwrap();
        let segment = |entry: &Value| {
            let number = |path| entry.pointer(path).unwrap().as_u64().unwrap();
            let path = folder.join(format!("{:016x}.segment", number("/file/id")));
            let pack = Pack::open(&fs::read(&path).unwrap(), number("/file/digest/bytes") as usize);
            (path, pack)
        };
        Self {
            segments: manifest["segments"].as_array().unwrap().iter().map(segment).collect(),
            digest: head.split(' ').next().unwrap().to_owned(),
            model: Model::of(&read_sources(sources.clone())),
            sources,
            state,
            folder,
            manifest,
            _writers_lock: lock,
        }
    }

    /// Writes the whole index, with one segment edited. Says whether that changed anything.
    fn write(&self, edited: usize, edits: &[u8]) -> bool {
        let (mut manifest, mut is_edited) = (self.manifest.clone(), false);
        for (number, (path, original)) in self.segments.iter().enumerate() {
            let mut pack = original.clone();
            if number == edited {
                edits.as_chunks().0.iter().for_each(|edit| pack.edit(*edit));
                is_edited = pack != *original;
            }
            let (bytes, crc) = pack.sealed();
            manifest["segments"][number]["file"]["digest"]["crc"] = json!(crc);
            replace(path, &bytes);
        }
        let json = manifest.to_string();
        let crc = crc32fast::hash(json.as_bytes());
        replace(
            &self.folder.join("manifest"),
            format!("{} {crc:08x}\n{json}", self.digest).as_bytes(),
        );
        is_edited
    }
}

/// ext4 forces a file to disk that is truncated and written again.
fn replace(path: &std::path::Path, bytes: &[u8]) {
    let _ = fs::remove_file(path);
    fs::write(path, bytes).unwrap();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_gets_past_the_checksums() {
        let (path, original) = INDEXES.with(|all| all[0].segments[0].clone());
        // The lowest bit of a section's first byte.
        let is_served = |section| {
            answers(&[0, 0, 0, 0, 1, section, 0, 0, 0, 1])
                && fs::read(&path).unwrap() != original.sealed().0
        };
        assert!((0..20).any(is_served));
    }

    #[test]
    fn a_number_that_leads_outside_its_table_is_damage() {
        let (path, original) = INDEXES.with(|all| all[0].segments[0].clone());
        for section in ["fields.codes", "fields.listed", "fields.layouts", "terms.filter"] {
            let fill_with_high_bytes = [6, original.number_of(section), 0, 0, 0, 0xfe];
            assert!(!answers(&[&[0; HEAD][..], &fill_with_high_bytes].concat()), "{section}");
            assert!(!path.exists(), "{section}: the store did not ask for a new index");
        }
    }
}

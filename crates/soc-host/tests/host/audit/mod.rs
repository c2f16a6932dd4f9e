//! The audit trail, through its public API and its files.

mod access;
mod format;
mod index;
mod keys;
mod recovery;
mod tampering;
mod writing;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use soc_core::port::{AuditEvent, AuditSink};
use soc_host::audit::{AuditReader, AuditSettings, AuditTrail, FaultKind, Verification};
use tempfile::TempDir;

/// A state folder, and the settings with which it is written and read.
struct StateDir {
    root: TempDir,
    settings: AuditSettings,
}

impl StateDir {
    fn new() -> Self {
        Self { root: TempDir::new().unwrap(), settings: AuditSettings::default() }
    }

    fn with(settings: Value) -> Self {
        Self { settings: serde_json::from_value(settings).unwrap(), ..Self::new() }
    }

    fn set_key(&mut self, letter: &str) {
        let path = self.root.path().join(letter);
        fs::write(&path, letter.repeat(32) + "\n").unwrap();
        self.settings.key_file = Some(path);
    }

    fn state(&self) -> PathBuf {
        self.root.path().join("state")
    }

    fn folder(&self) -> PathBuf {
        self.state().join("audit")
    }

    fn current(&self) -> PathBuf {
        self.folder().join("current.jsonl")
    }

    fn open(&self) -> AuditTrail {
        AuditTrail::open(&self.state(), &self.settings).unwrap()
    }

    fn reader(&self) -> AuditReader {
        AuditReader::new(&self.state(), &self.settings)
    }

    fn append(&self, count: usize) {
        let trail = self.open();
        for number in 0..count {
            trail.append(&event(&format!("call-{number}"))).unwrap();
        }
    }

    /// Five of these fill a file of 1 MiB.
    fn append_large(&self, count: usize) {
        let trail = self.open();
        for _ in 0..count {
            trail.append(&event(&"x".repeat(220_000))).unwrap();
        }
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.folder()).unwrap();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    /// Every line of every file, each of which must be JSON, as `jq` needs.
    fn records(&self) -> Vec<Value> {
        let lines = self.files().into_iter().flat_map(|file| lines(&file));
        lines.map(|line| serde_json::from_str(&line).unwrap()).collect()
    }

    fn change_lines(&self, change: impl FnOnce(&mut Vec<String>)) {
        let mut lines = lines(&self.current());
        change(&mut lines);
        fs::write(self.current(), lines.into_iter().map(|line| line + "\n").collect::<String>())
            .unwrap();
    }

    fn add_bytes(&self, bytes: &[u8]) {
        fs::File::options().append(true).open(self.current()).unwrap().write_all(bytes).unwrap();
    }

    #[track_caller]
    fn intact(&self) -> Verification {
        let found = self.reader().verify(None).unwrap();
        assert_eq!(found.fault, None);
        found
    }

    fn fault(&self) -> Option<(FaultKind, u64)> {
        self.reader().verify(None).unwrap().fault.map(|fault| (fault.kind, fault.seq))
    }
}

fn event(call_id: &str) -> AuditEvent {
    let mut event = AuditEvent::new("tool_call", "2025-03-15T04:02:37Z".parse().unwrap());
    event.call_id = Some(call_id.into());
    event.tool = Some("search_alerts".into());
    event.arguments = json!({"query": "café ,\"hash\":\"", "hash": "x"}).as_object().cloned();
    event
}

fn lines(path: &Path) -> Vec<String> {
    fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect()
}

/// The documented hash: of all that comes before the last `,"hash":`.
fn hash_of(line: &str) -> String {
    hex::encode(Sha256::digest(line.rsplit_once(",\"hash\":").unwrap().0))
}

/// What a forger who knows the format, but not the key, makes of a line.
fn forged(line: &str, change: impl FnOnce(&mut Value)) -> String {
    let mut record: Value = serde_json::from_str(line).unwrap();
    change(&mut record);
    record["hash"] = hash_of(&record.to_string()).into();
    record.to_string()
}

/// Changes every record, and chains them anew.
fn rewrite(lines: &mut [String], change: impl Fn(&mut Value)) {
    let mut prev = "0".repeat(64);
    for line in lines {
        *line = forged(line, |record| {
            change(record);
            record["prev"] = prev.as_str().into();
        });
        prev = hash_of(line);
    }
}

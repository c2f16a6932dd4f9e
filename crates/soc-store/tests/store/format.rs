//! The index's format version, and what becomes of the indexes that a new one replaces.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::DeflateDecoder;
use serde_json::{Value, json};
use soc_core::record::Key;

use crate::sandbox::{Sandbox, alerts, eventually, ids_with, lines, total};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");
const UPDATE: &str = "UPDATE_INDEX_FORMAT";

/// Every format's fixture, and files for what those are too small or too regular to show.
fn inputs() -> Vec<(String, Vec<u8>)> {
    let fixture = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
    };
    let mut inputs: Vec<_> =
        fs::read_dir(Path::new(FIXTURES).join("formats")).unwrap().map(fixture).collect();
    inputs.sort();
    let incident = |title| json!({"id": "INC-1", "title": title, "status": "open", "created": "2025-03-01T00:00:00Z", "assigned_to": "ann"});
    let lists = json!({
        "id": "A-1", "severity": "LOW", "title": "Ärger", "host": ["WKS-1", "wks-2"],
        "user": ["Ann", "bo"], "src_ip": ["10.0.0.1", "2001:db8::1"], "dest_ip": "192.0.2.7",
        "mitre_techniques": ["T1059.001", "T1110"], "ioc": "http://evil.example/a",
    });
    let connection = |n: u32| {
        json!({
            "ts": 1_740_000_000 + n % 390, "uid": format!("C{}", n % 390), "id.orig_h": "10.0.0.1",
            "id.orig_p": 1024 + n % 390, "id.resp_h": "2001:db8::1", "id.resp_p": 443, "proto": "tcp",
            "conn_state": "SF", "tunnel_parents": ["a.example", "b.example"],
        })
    };
    let networks: String = (0..200).map(|n| format!("10.{n}.0.0/{}\n", 16 + n % 9)).collect();
    let generated = [
        ("many-alerts", alerts((0..400).map(|n| n % 390)).into_bytes()),
        ("many-networks", networks.into_bytes()),
        ("lists", lines([lists]).into_bytes()),
        ("many-events", lines((0..400).map(connection)).into_bytes()),
        ("versions", lines(["first", "second"].map(incident)).into_bytes()),
        ("bad-line", (alerts(0..2) + "{\"id\": oops}\n" + &alerts([2])).into_bytes()),
    ];
    inputs.extend(generated.map(|(name, content)| (name.to_owned(), content)));
    inputs
}

/// The manifest, without the values that differ from run to run, and the segments' bytes.
fn written_by(sandbox: &Sandbox) -> (Value, Vec<Vec<u8>>) {
    let folder = &sandbox.indexes()[0];
    let text = fs::read_to_string(folder.join("manifest")).unwrap();
    let mut manifest: Value = serde_json::from_str(text.split_once('\n').unwrap().1).unwrap();
    for varying in [
        "/epoch",
        "/parts/1/location/path",
        "/parts/1/reading/found_at",
        "/parts/1/reading/stamp/id",
        "/parts/1/reading/stamp/changed",
    ] {
        manifest.pointer_mut(varying).unwrap().take();
    }
    let mut segments = Vec::new();
    for entry in manifest["segments"].as_array_mut().unwrap() {
        let id = entry["file"]["id"].take().as_u64().unwrap();
        segments.push(fs::read(folder.join(format!("{id:016x}.segment"))).unwrap());
        // Each of flate2's back ends compresses to other bytes, which all of them can read.
        if let Some(served) = entry["served"].as_str() {
            let (packed, mut bits) = (BASE64_STANDARD.decode(served).unwrap(), Vec::new());
            DeflateDecoder::new(packed.as_slice()).read_to_end(&mut bits).unwrap();
            entry["served"] = json!(bits);
        }
    }
    (manifest, segments)
}

/// The format version, the kinds of record and a digest of the index of one file.
fn index_of(name: &str, content: &[u8]) -> (String, BTreeSet<String>, u64) {
    let mut result = None;
    // On a stalled machine a read can be cut into several segments of a kind. It is then repeated.
    eventually("the file is read in one go", || {
        let sandbox = Sandbox::new(&[name]);
        sandbox.write(name, content);
        let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(1_750_000_000);
        let file = File::options().append(true).open(sandbox.path(name)).unwrap();
        file.set_modified(modified).unwrap();
        drop(sandbox.indexed());
        let (manifest, segments) = written_by(&sandbox);
        let entries = manifest["segments"].as_array().unwrap().iter();
        let kinds: BTreeSet<_> = entries.map(|entry| entry["file"]["kind"].to_string()).collect();
        let is_whole = kinds.len() == segments.len();
        let folder = sandbox.indexes()[0].file_name().unwrap().to_str().unwrap().to_owned();
        let digest = Key::of([manifest.to_string().into_bytes()].into_iter().chain(segments)).0;
        result = Some((folder.split('-').nth(1).unwrap().to_owned(), kinds, digest));
        is_whole
    });
    result.unwrap()
}

#[test]
fn what_is_written_changes_only_with_the_format_version() {
    let path = Path::new(FIXTURES).join("index-format.txt");
    let pinned = fs::read_to_string(&path).unwrap();
    let (mut present, mut changed, mut all_kinds) = (String::new(), Vec::new(), BTreeSet::new());
    for (name, content) in inputs() {
        let (version, kinds, digest) = index_of(&name, &content);
        let input = format!("{version} {name} {:016x} ", Key::of([content]).0);
        let line = format!("{input}{digest:016x}");
        if pinned.lines().any(|old| old.starts_with(&input) && old != line) {
            changed.push(name);
        }
        present += &(line + "\n");
        all_kinds.extend(kinds);
    }
    assert_eq!(all_kinds.len(), 5, "the inputs must cover every kind of record: {all_kinds:?}");
    let update = format!("run `{UPDATE}=1 cargo test -p soc-store format`");
    assert!(
        changed.is_empty(),
        "{changed:?} are now indexed differently, so existing indexes are out of date: raise \
         FORMAT_VERSION in crates/soc-store/src/embedded/version.rs, then {update}"
    );
    if std::env::var_os(UPDATE).is_some() {
        fs::write(path, present).unwrap();
    } else {
        assert!(present == pinned, "the version or an input has changed: {update}");
    }
}

/// A folder such as a release without format versions leaves for the one source `log`.
fn unversioned_index(sandbox: &Sandbox) -> PathBuf {
    let settings = r#"{"format":null,"timezone":null,"date_order":null,"classification":null,"category":null,"kind":null,"fields":{}}"#;
    let sources = Key::of([sandbox.path("log").to_str().unwrap(), settings]).0;
    let folder = sandbox.state().join(format!("index/{sources:016x}-0123456789abcdef"));
    fs::create_dir_all(&folder).unwrap();
    for name in ["users.lock", "writer.lock", "manifest"] {
        fs::write(folder.join(name), "").unwrap();
    }
    folder
}

/// Tries again, as a process that another test is starting may hold a closed lock for a moment.
#[track_caller]
fn assert_goes(sandbox: &Sandbox, old: &Path) {
    eventually("the old index goes", || {
        drop(sandbox.indexed());
        !old.exists()
    });
    assert_eq!(sandbox.indexes().len(), 1);
}

#[test]
fn an_unversioned_index_goes_once_no_process_has_it_open() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    let old = unversioned_index(&sandbox);
    let user = File::open(old.join("users.lock")).unwrap();
    user.lock_shared().unwrap();
    assert_eq!(total(&sandbox.indexed()), 10);
    assert!(old.exists());
    drop(user);
    assert_goes(&sandbox, &old);
}

#[test]
fn an_old_index_stays_until_the_new_one_is_complete() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    drop(sandbox.indexed());
    let obstacle = sandbox.indexes()[0].join("manifest.new");
    fs::create_dir(&obstacle).unwrap();
    sandbox.append("log", alerts(10..20));
    let old = unversioned_index(&sandbox);
    assert!(sandbox.open().wait_until_indexed(|_| {}).is_err());
    assert!(old.exists());
    fs::remove_dir(obstacle).unwrap();
    drop(sandbox.indexed());
    assert!(!old.exists());
}

#[test]
fn a_changed_mapping_has_its_own_index_which_replaces_the_old_one() {
    let mut sandbox = Sandbox::new(&[]);
    sandbox.write("log", "ref,one,two\nA-1,first,second\n");
    let map_title_to = |sandbox: &mut Sandbox, column| {
        sandbox.sources.clear();
        let fields = json!({"id": "ref", "title": column});
        sandbox.add_source(json!({"path": "log", "kind": "alerts", "fields": fields}));
    };
    map_title_to(&mut sandbox, "one");
    let running = sandbox.indexed();
    let old = sandbox.indexes().remove(0);
    map_title_to(&mut sandbox, "two");
    sandbox.assert_fresh(&sandbox.open(), &[]);
    assert_eq!((sandbox.indexes().len(), ids_with(&running, "first").len()), (2, 1));
    drop(running);
    assert_goes(&sandbox, &old);
}

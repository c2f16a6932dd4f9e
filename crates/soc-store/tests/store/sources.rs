//! Which files a source stands for, what they are called, and what is said when they are not there.

use serde_json::json;
use soc_core::port::{SourceState, Store};
use soc_core::record::RecordKind;
use soc_store::{EmbeddedStore, FileSource, read_named};

use crate::sandbox::{Sandbox, alerts, is_listed, statuses, total};

fn records_by_name(store: &dyn Store) -> Vec<(String, u64)> {
    statuses(store).iter().map(|status| (status.name.raw().to_owned(), status.records)).collect()
}

#[track_caller]
fn assert_serves(sandbox: &Sandbox, expected: &[(&str, u64)]) {
    let store = sandbox.open();
    sandbox.assert_fresh(&store, &[]);
    assert_eq!(
        records_by_name(&store),
        Vec::from_iter(expected.iter().map(|(a, b)| (a.to_string(), *b)))
    );
}

/// One alert of its own in each file.
fn fill(sandbox: &Sandbox, names: &[&str]) {
    for (number, name) in (0..).zip(names) {
        sandbox.write(name, alerts([number]));
    }
}

#[test]
fn a_bad_key_is_an_error_that_names_it() {
    for (keys, named) in [
        (json!({"path": "a", "stale_afte": "1h"}), "stale_afte"),
        (json!({"path": "a", "stale_after": "soon"}), "`stale_after`"),
        (json!({"path": "a", "name": " "}), "`name`"),
        (json!({"path": "a", "timezone": 2}), "`timezone`"),
        (json!({"path": "a", "format": "no-such"}), "format"),
        (json!({"path": 3}), "`path`"),
        (json!({"name": "a"}), "`path`"),
    ] {
        let error = serde_json::from_value::<FileSource>(keys).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn a_named_log_includes_its_rotations_and_no_other_file() {
    let mut sandbox = Sandbox::new(&[]);
    sandbox.add_source(json!({"path": "eve.json", "stale_after": "90s"}));
    fill(
        &sandbox,
        &["eve.json", "eve.json.1", "eve.json.2", "eve.json-20250301", "eve.json.2025-03-01_10"],
    );
    for (number, name) in (50..).zip(["eve.1.json", "eve.2025-03-01-10-00-00.json", "eve.json.old"])
    {
        sandbox.write(name, alerts([number]));
    }
    sandbox.gzip("eve.json.2");
    for other in [
        "eve-2.json",
        "eve.1.log",
        "eve.json.bak",
        "eve.json-2",
        "eve.json2",
        "eve.jsonl",
        "old-eve.json.1",
    ] {
        sandbox.write(other, alerts([99]));
    }
    assert_serves(&sandbox, &[("eve.json", 8)]);
    assert_eq!(statuses(&sandbox.open())[0].stale_after.unwrap().as_secs(), 90);
}

#[test]
fn an_old_copy_of_a_named_feed_is_no_part_of_it() {
    let sandbox = Sandbox::new(&["feed.txt"]);
    sandbox.write("feed.txt", "192.0.2.1\n");
    let store = sandbox.indexed();
    sandbox.rename("feed.txt", "feed.txt.1");
    sandbox.write("feed.txt", "192.0.2.2\n");
    sandbox.assert_fresh(&store, &["192.0.2.1"]);
    assert!(!is_listed(&store, "192.0.2.1") && is_listed(&store, "192.0.2.2"));
}

#[test]
fn files_in_a_folder_or_glob_are_named_by_their_path_below_it() {
    let files = [
        "a.json",
        "a.json.1",
        "ids/b.json",
        "ids/c.log",
        "ids/deep/d.json",
        ".x",
        ".git/y",
        "README.md",
    ];
    for (path, expected) in [
        (".", &[("a.json", 2), ("ids/b.json", 1), ("ids/c.log", 1), ("ids/deep/d.json", 1)][..]),
        ("*.json", &[("a.json", 2)]),
        ("*/*.json", &[("ids/b.json", 1)]),
        ("ids/**/*.json", &[("b.json", 1), ("deep/d.json", 1)]),
    ] {
        let sandbox = Sandbox::new(&[path]);
        fill(&sandbox, &files);
        assert_serves(&sandbox, expected);
    }
}

#[test]
fn two_sources_share_a_name_only_on_purpose() {
    let mut sandbox = Sandbox::new(&["east/eve.json", "west/eve.json", "north"]);
    sandbox.add_source(json!({"path": "x", "name": "edr"}));
    sandbox.add_source(json!({"path": "y", "name": "edr"}));
    fill(&sandbox, &["east/eve.json", "west/eve.json", "west/eve.json.1", "north/EDR", "x", "y"]);
    assert_serves(
        &sandbox,
        &[("east/eve.json", 1), ("edr", 2), ("north/EDR", 1), ("west/eve.json", 2)],
    );
}

#[test]
fn a_file_that_two_sources_cover_is_read_once_as_the_one_that_names_it() {
    let mut sandbox = Sandbox::new(&["."]);
    sandbox.add_source(json!({"path": "list", "name": "blocked"}));
    sandbox.write("list", "192.0.2.1\n");
    assert_serves(&sandbox, &[("blocked", 1)]);
}

#[test]
fn what_cannot_be_read_is_down_and_says_why_without_a_path() {
    let sandbox = Sandbox::new(&["missing.json", "empty", "*.csv", "photo"]);
    sandbox.write("empty/README.md", "Put exports here.");
    sandbox.write("photo", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01");
    let store = sandbox.open();
    let statuses = statuses(&store);
    let causes = [
        ("*.csv", "no file matches"),
        ("empty", "no data files"),
        ("missing.json", "no such file"),
        ("photo", ""),
    ];
    assert_eq!(statuses.len(), causes.len());
    for (status, (name, cause)) in statuses.iter().zip(causes) {
        assert_eq!((status.name.raw(), status.state), (name, SourceState::Down));
        let message = status.problems[0].message.raw();
        assert!(
            message.contains(cause) && !message.contains(sandbox.root().to_str().unwrap()),
            "{message}"
        );
    }
    sandbox.write("missing.json", alerts(0..2));
    sandbox.assert_fresh(&store, &[]);
    assert_eq!(total(&store), 2);
}

#[cfg(unix)]
#[test]
fn link_loops_are_passed_over_and_pipes_and_dead_links_are_reported() {
    let sandbox = Sandbox::new(&["."]);
    sandbox.write("sub/a", alerts([1]));
    std::os::unix::fs::symlink(sandbox.path(""), sandbox.path("sub/up")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("gone"), sandbox.path("dead")).unwrap();
    // Like a pipe it is no regular file, and opening it fails where a pipe's would hang.
    let _socket = std::os::unix::net::UnixListener::bind(sandbox.path("pipe")).unwrap();
    assert_serves(&sandbox, &[("dead", 0), ("pipe", 0), ("sub/a", 1)]);
    let problem = statuses(&sandbox.open())[1].problems[0].clone();
    assert!(problem.message.raw().contains("not a regular file"), "{problem:?}");
}

#[test]
fn a_state_folder_inside_the_data_folder_is_not_data() {
    let sandbox = Sandbox::new(&["."]);
    sandbox.write("a", alerts([1]));
    sandbox.write("state/audit/1.jsonl", alerts([2]));
    let store = EmbeddedStore::open(sandbox.sources.clone(), &sandbox.path("state"));
    assert_eq!(records_by_name(&store), [("a".to_owned(), 1)]);
}

#[test]
fn each_file_is_reported_and_progress_reaches_the_total() {
    let sandbox = Sandbox::new(&["log"]);
    let content = alerts(0..2) + "{\"id\": oops}\n" + &alerts([2]);
    sandbox.write("log", &content);
    let mut last = None;
    let files = sandbox.open().wait_until_indexed(|progress| last = Some(progress)).unwrap();
    assert_eq!(
        last.map(|it| (it.done, it.total)),
        Some((content.len() as u64, content.len() as u64))
    );
    let problems = json!([{"line": 3, "message": files[0].problems[0].message}]);
    let expected = json!([{
        "path": sandbox.path("log"), "format": "native", "kind": "alerts",
        "records": 3, "ignored": 0, "skipped": 1, "problems": problems,
    }]);
    assert_eq!(json!(files), expected);
}

#[test]
fn contents_in_memory_are_read_like_files() {
    let log = alerts([1, 1, 2]);
    let store = read_named([
        (FileSource::new("alerts.json"), log.as_bytes()),
        (FileSource::new("feed.txt"), b"192.0.2.1\n"),
    ]);
    assert_eq!(
        records_by_name(&store),
        [("alerts.json".to_owned(), 3), ("feed.txt".to_owned(), 1)]
    );
    assert_eq!(statuses(&store)[1].kind, Some(RecordKind::Intel));
}

#[test]
fn two_stores_that_name_one_file_differently_both_serve_it() {
    let mut sandbox = Sandbox::new(&[]);
    sandbox.write("log", alerts(0..10));
    let mut open_as = |name: Option<&str>| {
        sandbox.sources.clear();
        sandbox.add_source(
            name.map_or(json!({"path": "log"}), |it| json!({"path": "log", "name": it})),
        );
        sandbox.indexed()
    };
    let stores = [Some("ids"), None, Some("edge")].map(&mut open_as);
    let served = stores.each_ref().map(|store| statuses(store).remove(0));
    let expected = ["ids", "log", "edge"].map(|name| (name.into(), SourceState::Ready, 10));
    assert_eq!(served.map(|it| (it.name, it.state, it.records)), expected);
    drop(stores);
    drop(open_as(None));
    assert_eq!(sandbox.indexes().len(), 3, "none takes another's index for outdated");
}

#[test]
fn a_sources_oldest_and_newest_times_cover_its_alerts_spans() {
    let mut sandbox = Sandbox::new(&[]);
    let fields =
        json!({"title": "what", "timestamp": "at", "first_seen": "from", "last_seen": "to"});
    sandbox.add_source(json!({"path": "log", "kind": "alerts", "fields": fields}));
    let [from, at, to] = ["01", "05", "09"].map(|day| format!("2025-03-{day}T00:00:00Z"));
    sandbox.write("log", format!("what,at,from,to\nlong,{at},{from},{to}\nshort,{at},,\n"));
    let store = sandbox.indexed();
    let status = statuses(&store).remove(0);
    assert_eq!((status.oldest, status.newest), (from.parse().ok(), to.parse().ok()));
    sandbox.assert_fresh(&store, &[]);
}

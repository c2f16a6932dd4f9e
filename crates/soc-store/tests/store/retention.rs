//! A source's `retention`, under a clock that the test sets.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::{Value, json};
use soc_core::port::{SourceState, Store};
use soc_core::record::Time;
use soc_store::{ClusterSource, EmbeddedStore, FileSource};

use crate::sandbox::{Sandbox, eventually, ids_with, lines, statuses};

const HOUR: i64 = 3_600_000_000;
/// 1 March 2025.
const START: i64 = 1_740_787_200_000_000;

fn at(hour: i64) -> Time {
    Time::from_micros(START + hour * HOUR).unwrap()
}

/// The hour that it is.
#[derive(Clone, Default)]
struct Clock(Arc<AtomicI64>);

impl Clock {
    fn set(&self, hour: i64) -> &Self {
        self.0.store(hour, Ordering::Relaxed);
        self
    }

    fn add_source(&self, sandbox: &mut Sandbox, keys: Value) {
        sandbox.add_source(keys);
        let (source, hour) = (sandbox.sources.pop().unwrap(), Arc::clone(&self.0));
        sandbox.sources.push(source.with_clock(move || at(hour.load(Ordering::Relaxed))));
    }

    fn sandbox(&self, retention: &str, kind: &str) -> Sandbox {
        let mut sandbox = Sandbox::new(&[]);
        self.add_source(&mut sandbox, json!({"path": "log", "retention": retention, "kind": kind}));
        sandbox
    }
}

fn log(hours: impl IntoIterator<Item = i64>) -> String {
    let entry = |hour| json!({"id": format!("A-{hour}"), "timestamp": at(hour), "title": "Scan", "severity": "low"});
    lines(hours.into_iter().map(entry))
}

/// Each source's served and expired records, once the store has caught up.
fn counts(sandbox: &Sandbox, store: &EmbeddedStore) -> Vec<(u64, u64)> {
    sandbox.assert_fresh(store, &[]);
    statuses(store).iter().map(|one| (one.records, one.expired)).collect()
}

#[test]
fn records_expire_as_time_passes_and_a_log_grows() {
    for kind in ["alerts", "events"] {
        let clock = Clock::default();
        let sandbox = clock.set(10).sandbox("4h", kind);
        sandbox.write("log", log([0, 5, 6, 9, 9, 7]));
        let store = sandbox.open();
        assert_eq!(counts(&sandbox, &store), [(4, 2)], "{kind}");
        clock.set(12);
        assert_eq!(counts(&sandbox, &store), [(2, 4)], "{kind}");
        sandbox.append("log", log([7, 9, 12]));
        assert_eq!(counts(&sandbox, &store), [(4, 5)], "{kind}");
        drop(store);

        clock.set(14);
        let store = sandbox.open();
        let [status] = &statuses(&store)[..] else { panic!() };
        assert!(status.records == 1 || status.state == SourceState::Indexing, "{status:?}");
        assert_eq!(counts(&sandbox, &store), [(1, 8)], "{kind}");
    }
}

#[test]
fn expired_records_are_not_served_as_current_while_no_writer_works() {
    let clock = Clock::default();
    let sandbox = clock.set(1).sandbox("4h", "alerts");
    sandbox.write("log", log([0, 1]));
    drop(sandbox.indexed());
    let lock = std::fs::File::open(sandbox.indexes()[0].join("writer.lock")).unwrap();
    lock.lock().unwrap();
    clock.set(5);
    let store = sandbox.open();
    std::thread::scope(|scope| {
        let asked = scope.spawn(|| statuses(&store)[0].records);
        // Any pause passes. Without one, a call that does not wait might pass too.
        std::thread::sleep(std::time::Duration::from_millis(300));
        drop(lock);
        assert_eq!(asked.join().unwrap(), 1);
    });
}

#[test]
fn the_disk_is_freed() {
    let clock = Clock::default();
    let sandbox = clock.set(1000).sandbox("1000h", "events");
    sandbox.write("log", log(0..1000));
    let store = sandbox.indexed();
    let bytes =
        || sandbox.segments().iter().flat_map(|it| it.metadata()).map(|it| it.len()).sum::<u64>();
    let full = bytes();
    clock.set(1900);
    eventually("most of the segment has gone", || bytes() < full / 3);
    assert_eq!(counts(&sandbox, &store), [(100, 900)]);
    clock.set(2000);
    eventually("no segment is left", || sandbox.segments().is_empty());
    assert_eq!(counts(&sandbox, &store), [(0, 1000)]);
}

#[test]
fn an_alert_is_kept_while_it_lasts_or_has_no_time() {
    let clock = Clock::default();
    let sandbox = clock.set(1).sandbox("4h", "alerts");
    let lasting = json!({"id": "B", "timestamp": at(0), "last_seen": at(9), "title": "Scan", "severity": "low"});
    let undated = json!({"id": "C", "title": "Scan", "severity": "low"});
    sandbox.write("log", log([0]) + &lines([lasting, undated]));
    let store = sandbox.indexed();
    clock.set(10);
    assert_eq!(counts(&sandbox, &store), [(2, 1)]);
    assert_eq!(ids_with(&store, "scan"), ["B", "C"]);
}

#[test]
fn an_event_is_kept_while_it_lasts() {
    let clock = Clock::default();
    let sandbox = clock.set(7).sandbox("4h", "events");
    let flow = |start, end| json!({"srcaddr": "192.0.2.1", "dstaddr": "192.0.2.2", "start": at(start), "end": at(end)});
    sandbox.write("log", lines([flow(0, 1), flow(0, 5), flow(0, 9)]));
    let store = sandbox.open();
    assert_eq!(counts(&sandbox, &store), [(2, 1)]);
    clock.set(10);
    assert_eq!(counts(&sandbox, &store), [(1, 2)]);
}

#[test]
fn a_copy_under_a_longer_retention_takes_over() {
    let (clock, mut sandbox) = (Clock::default(), Sandbox::new(&["archive"]));
    clock.set(1).add_source(&mut sandbox, json!({"path": "log", "retention": "4h"}));
    sandbox.write("archive", log([0, 9]));
    sandbox.write("log", log([0, 9]));
    let store = sandbox.open();
    assert_eq!(counts(&sandbox, &store), [(0, 0), (2, 0)]);
    clock.set(10);
    assert_eq!(counts(&sandbox, &store), [(1, 0), (1, 1)]);
}

#[test]
fn a_longer_retention_brings_records_back() {
    let clock = Clock::default();
    let mut sandbox = clock.set(10).sandbox("4h", "alerts");
    sandbox.write("log", log([0, 9]));
    let short = sandbox.indexed();
    sandbox.sources.clear();
    clock.add_source(&mut sandbox, json!({"path": "log", "retention": "1d", "kind": "alerts"}));
    assert_eq!(counts(&sandbox, &sandbox.open()), [(2, 0)]);
    assert_eq!(short.sources(&crate::suite::cx()).unwrap()[0].records, 1);
}

#[test]
fn a_clock_that_was_ahead_loses_nothing() {
    let clock = Clock::default();
    let sandbox = clock.set(10_000).sandbox("4h", "events");
    sandbox.write("log", log([0, 9]));
    let store = sandbox.open();
    assert_eq!(counts(&sandbox, &store), [(0, 2)]);
    clock.set(10);
    eventually("the record is back", || statuses(&store)[0].records == 1);
    assert_eq!(counts(&sandbox, &store), [(1, 1)]);
}

#[test]
fn a_retention_that_would_do_nothing_is_refused() {
    for (keys, words) in [
        (json!({"path": "a", "retention": "30"}), "such as 12h"),
        (json!({"path": "a", "retention": "0d"}), "such as 12h"),
        (json!({"path": "a", "retention": "30d", "kind": "incidents"}), "not for incidents"),
    ] {
        let error = serde_json::from_value::<FileSource>(keys).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    let keys = json!({"opensearch": "http://127.0.0.1:1", "index": "a", "retention": "30d"});
    let error = serde_json::from_value::<ClusterSource>(keys).unwrap_err();
    assert!(error.to_string().contains("`max_window` limits"), "{error}");

    let mut sandbox = Sandbox::new(&[]);
    Clock::default().add_source(&mut sandbox, json!({"path": "in", "retention": "30d"}));
    sandbox.write("in/feed.txt", "198.51.100.7\n");
    let store = sandbox.indexed();
    assert!(statuses(&store)[0].problems[0].message.raw().contains("this source has none"));
    sandbox.write("in/log", log([0]));
    assert_eq!(counts(&sandbox, &store), [(1, 0), (1, 0)]);
    let shown =
        statuses(&store).into_iter().map(|one| (one.retention.is_some(), one.problems.len()));
    assert_eq!(Vec::from_iter(shown), [(false, 0), (true, 0)]);
}

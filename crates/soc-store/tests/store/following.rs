//! The index follows its files.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;
use soc_core::port::{SourceState, Store};
use soc_store::EmbeddedStore;

use crate::sandbox::{
    Sandbox, alerts, eventually, gzipped, ids_with, is_listed, lines, seeded, statuses, total,
};
use crate::suite::{cx, needle};

#[derive(Clone, Debug)]
enum Step {
    Append(Vec<u32>),
    AppendBadLine,
    RotateByRename,
    RotateByCopy,
    Compress,
    DropOldest,
    Export(usize, Vec<u32>),
    Overwrite(usize, Vec<u32>),
    MoveExport,
    RemoveExport(usize),
    Feed(Vec<u8>),
    Incidents(usize, Vec<(u8, u8)>),
    Restart,
    Check,
}

fn step() -> impl Strategy<Value = Step> {
    // So few numbers that lines repeat, inside a file and across files.
    let some = || vec(0..12u32, 0..6);
    prop_oneof![
        4 => some().prop_map(Step::Append),
        1 => Just(Step::AppendBadLine),
        2 => Just(Step::RotateByRename),
        2 => Just(Step::RotateByCopy),
        1 => Just(Step::Compress),
        1 => Just(Step::DropOldest),
        2 => (0..2usize, some()).prop_map(|(file, alerts)| Step::Export(file, alerts)),
        1 => (0..2usize, some()).prop_map(|(file, alerts)| Step::Overwrite(file, alerts)),
        1 => Just(Step::MoveExport),
        1 => (0..2usize).prop_map(Step::RemoveExport),
        1 => vec(0..4u8, 1..4).prop_map(Step::Feed),
        2 => (0..2usize, vec((0..3u8, 0..9u8), 1..4)).prop_map(|(file, it)| Step::Incidents(file, it)),
        2 => Just(Step::Restart),
        7 => Just(Step::Check),
    ]
}

const LISTED: [&str; 4] = ["192.0.2.1", "198.51.100.0/24", "evil.example", "http://evil.example/a"];
const ASKED: [&str; 4] = ["192.0.2.1", "198.51.100.9", "a.evil.example", "evil.example"];
const EXPORTS: [&str; 2] = ["exports/a.json", "exports/z.json"];

fn incident(number: u8, version: u8) -> serde_json::Value {
    let (id, title) = (format!("INC-{number}"), format!("version {version}"));
    json!({"id": id, "title": title, "status": "open", "created": "2025-03-01T00:00:00Z", "assigned_to": "ann"})
}

fn rotations(sandbox: &Sandbox) -> Vec<(u32, &'static str)> {
    let names = (1..40).flat_map(|number| [(number, ""), (number, ".gz")]);
    names
        .filter(|(number, ending)| sandbox.path(&format!("log.{number}{ending}")).exists())
        .collect()
}

fn take(step: Step, sandbox: &Sandbox, store: &mut Option<EmbeddedStore>) {
    let shift = || {
        for (number, ending) in rotations(sandbox).into_iter().rev() {
            sandbox
                .rename(&format!("log.{number}{ending}"), &format!("log.{}{ending}", number + 1));
        }
    };
    match step {
        Step::Append(numbers) => sandbox.append("log", alerts(numbers)),
        Step::AppendBadLine => sandbox.append("log", alerts([0]) + "{\"id\": oops}\n"),
        Step::RotateByRename => {
            shift();
            sandbox.rename("log", "log.1");
            sandbox.write("log", "");
        }
        Step::RotateByCopy => {
            shift();
            fs::copy(sandbox.path("log"), sandbox.path("log.1")).unwrap();
            sandbox.write("log", "");
        }
        Step::Compress => {
            let plain = rotations(sandbox).into_iter().filter(|(_, ending)| ending.is_empty());
            for (number, _) in plain {
                sandbox.gzip(&format!("log.{number}"));
            }
        }
        Step::DropOldest => {
            if let Some((number, ending)) = rotations(sandbox).last() {
                sandbox.remove(&format!("log.{number}{ending}"));
            }
        }
        Step::Export(file, numbers) => sandbox.replace(EXPORTS[file], alerts(numbers)),
        Step::Overwrite(file, numbers) => sandbox.write(EXPORTS[file], alerts(numbers)),
        Step::MoveExport => drop(fs::rename(sandbox.path(EXPORTS[0]), sandbox.path(EXPORTS[1]))),
        Step::RemoveExport(file) => drop(fs::remove_file(sandbox.path(EXPORTS[file]))),
        Step::Feed(listed) => {
            sandbox.replace(
                "feed",
                listed.iter().map(|n| format!("{}\n", LISTED[*n as usize])).collect::<String>(),
            );
        }
        Step::Incidents(file, cases) => {
            let cases = cases.into_iter().map(|(number, version)| incident(number, version));
            sandbox.append(&format!("exports/cases{file}"), lines(cases));
        }
        Step::Restart => *store = None,
        Step::Check => sandbox.assert_fresh(store.get_or_insert_with(|| sandbox.open()), &ASKED),
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn after_any_changes_the_index_equals_a_fresh_read(steps in vec(step(), 5..30)) {
        let sandbox = Sandbox::new(&["log", "exports", "feed"]);
        sandbox.write("log", alerts(0..3));
        sandbox.write(EXPORTS[0], alerts(2..5));
        let mut store = Some(sandbox.open());
        for step in steps.into_iter().chain([Step::Check]) {
            take(step, &sandbox, &mut store);
        }
    }
}

#[test]
fn small_input_is_complete_before_the_first_answer() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..500));
    let store = sandbox.open();
    let status = statuses(&store).remove(0);
    assert_eq!((status.state, status.records, total(&store)), (SourceState::Ready, 500, 500));
}

#[test]
fn appended_lines_are_found_unasked_and_a_half_written_one_waits() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..3));
    let store = sandbox.indexed();
    let more = alerts(3..5);
    let (first, rest) = more.split_at(more.len() - 20);
    sandbox.append("log", first);
    eventually("the whole line is found", || total(&store) == 4);
    let files = store.wait_until_indexed(|_| {}).unwrap();
    assert_eq!((files[0].records, files[0].skipped), (4, 1), "the operator is told of the rest");
    let status = statuses(&store).remove(0);
    assert_eq!((status.state, status.skipped, status.problems), (SourceState::Ready, 0, vec![]));
    let segments = sandbox.segments();
    sandbox.append("log", rest);
    sandbox.assert_fresh(&store, &[]);
    assert_eq!(total(&store), 5);
    assert!(segments.iter().all(|path| path.exists()), "the log is not read again");
}

#[test]
fn a_restart_and_a_rotation_read_only_what_is_new() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..50));
    drop(sandbox.indexed());
    let before = sandbox.segments();
    sandbox.append("log", alerts(50..52));
    sandbox.rename("log", "log.1");
    sandbox.write("log", alerts(52..54));
    let store = sandbox.indexed();
    assert_eq!(total(&store), 54);
    assert!(before.iter().all(|path| path.exists()));
    assert_eq!(sandbox.segments().len(), before.len() + 1);
}

#[test]
fn a_long_log_seen_in_the_middle_of_an_append_is_waited_for_and_not_read_anew() {
    let sandbox = Sandbox::new(&["log"]);
    // Past 16 MiB only a log that has grown is trusted to continue.
    let blank_lines = format!("{:4095}\n", "").repeat(4200);
    sandbox.write("log", alerts(0..100) + &blank_lines + &alerts([100]));
    let store = sandbox.indexed();
    let segments = sandbox.segments();
    let log = File::options().append(true).open(sandbox.path("log")).unwrap();
    // The first half of an append, again and again, so that a slow machine changes nothing.
    let touch = || log.set_modified(SystemTime::now()).unwrap();
    touch();
    let is_ready = || statuses(&store)[0].state == SourceState::Ready;
    assert!(holds_throughout(is_ready, || {
        for _ in 0..50 {
            touch();
            std::thread::sleep(Duration::from_millis(10));
        }
        sandbox.append("log", alerts([101]));
    }));
    sandbox.assert_fresh(&store, &[]);
    assert_eq!(total(&store), 102);
    assert!(segments.iter().all(|segment| segment.exists()));
}

#[test]
fn a_file_that_is_rewritten_longer_is_read_anew() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(10..13));
    drop(sandbox.indexed());
    sandbox.write("log", alerts(20..25));
    let store = sandbox.indexed();
    assert_eq!(ids_with(&store, "A-"), ["A-24", "A-23", "A-22", "A-21", "A-20"]);
}

#[test]
fn a_record_in_two_files_is_served_once_and_outlives_either() {
    let sandbox = Sandbox::new(&["."]);
    sandbox.write("b", alerts(0..400));
    let store = sandbox.indexed();
    sandbox.write("a", alerts(100..500));
    store.wait_until_indexed(|_| {}).unwrap();
    let source =
        || store.search(&cx(), &needle("A-300"), None, 1).unwrap().alerts[0].0.source.clone();
    assert_eq!((total(&store), source()), (500, "b".into()));
    sandbox.remove("b");
    store.wait_until_indexed(|_| {}).unwrap();
    assert_eq!(total(&store), 400);
    assert_eq!(source(), "a".into());
}

#[test]
fn equal_lines_in_one_file_are_separate_events_across_restarts() {
    let sandbox = Sandbox::new(&["log"]);
    for count in [2, 4, 6] {
        sandbox.append("log", alerts([1, 1]));
        assert_eq!(total(&sandbox.indexed()), count);
    }
    // A long read goes by another path.
    sandbox.append(
        "log",
        alerts([1, 2]) + &format!("{}\n", " ".repeat(1000)).repeat(4400) + &alerts([2, 1]),
    );
    assert_eq!(total(&sandbox.indexed()), 10);
    sandbox.assert_fresh(&sandbox.open(), &[]);
}

#[test]
fn of_two_versions_of_an_incident_that_of_the_later_file_is_served() {
    let sandbox = Sandbox::new(&["."]);
    let age = |name, hours| {
        let file = File::options().append(true).open(sandbox.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
    };
    sandbox.write("a", lines([incident(1, 1)]));
    sandbox.write("b", lines([incident(1, 2)]));
    let store = sandbox.open();
    for (hours_of_a, title) in [(1, "version 1"), (3, "version 2"), (1, "version 1")] {
        age("b", 2);
        age("a", hours_of_a);
        store.wait_until_indexed(|_| {}).unwrap();
        let titles: Vec<_> =
            store.incidents(&cx()).unwrap().iter().map(|it| it.title.clone()).collect();
        assert_eq!(titles, [Some(title.into())]);
    }
}

/// Runs `change` while another thread keeps asking, and says whether every answer was yes.
fn holds_throughout(holds: impl Fn() -> bool + Sync, change: impl FnOnce()) -> bool {
    struct Done<'d>(&'d AtomicBool);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let asker = scope.spawn(|| {
            while holds() {
                if done.load(Ordering::Relaxed) {
                    return true;
                }
                std::thread::sleep(Duration::from_millis(2));
            }
            false
        });
        let done = Done(&done);
        change();
        drop(done);
        asker.join().unwrap()
    })
}

/// Enough comment to make a list a large file, which is read after the small ones are committed.
fn padding() -> String {
    format!("# {}\n", "-".repeat(1000)).repeat(4400)
}

#[test]
fn a_replaced_feed_keeps_listing_what_both_versions_list() {
    let sandbox = Sandbox::new(&["feed"]);
    sandbox.write("feed", "192.0.2.1\n192.0.2.2\n");
    let store = sandbox.indexed();
    let change = || {
        sandbox.replace("feed", format!("192.0.2.3\n{}192.0.2.1\n", padding()));
        store.wait_until_indexed(|_| {}).unwrap();
    };
    assert!(holds_throughout(|| is_listed(&store, "192.0.2.1"), change));
    assert!(!is_listed(&store, "192.0.2.2") && is_listed(&store, "192.0.2.3"));
}

#[test]
fn a_feed_that_is_downloaded_over_itself_keeps_its_old_version_meanwhile() {
    let sandbox = Sandbox::new(&["feed"]);
    sandbox.write("feed", "192.0.2.1\n192.0.2.2\n");
    drop(sandbox.indexed());
    sandbox.write("feed", "192.0.2.3\n");
    let began = fs::metadata(sandbox.path("feed")).unwrap().modified().unwrap();
    let store = sandbox.indexed();
    // However slow the machine, the half feed is not served before it has been still for a second.
    assert!(began.elapsed().unwrap() >= Duration::from_secs(1));
    assert!(!is_listed(&store, "192.0.2.1") && is_listed(&store, "192.0.2.3"));
}

#[test]
fn a_rotated_copy_that_is_compressed_loses_and_doubles_nothing_meanwhile() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    sandbox.write("log.1", alerts(10..300));
    let store = sandbox.indexed();
    let change = || {
        let packed = gzipped(alerts(10..300).as_bytes());
        sandbox.write("log.1.gz", &packed[..packed.len() / 2]);
        store.wait_until_indexed(|_| {}).unwrap();
        sandbox.append("log.1.gz", &packed[packed.len() / 2..]);
        sandbox.remove("log.1");
        sandbox.assert_fresh(&store, &[]);
    };
    assert!(holds_throughout(|| total(&store) == 300, change));
}

#[test]
fn a_long_read_can_be_stopped_and_holds_up_no_other_file() {
    let sandbox = Sandbox::new(&["large", "log"]);
    sandbox.write("log", alerts([1]));
    // Chained gzip members, which hold millions of alerts: far more than the test lasts for.
    let member = gzipped(alerts([100; 5000]).as_bytes());
    sandbox.write("large", member.repeat((16 << 20) / member.len()));
    let records = |store: &EmbeddedStore, name: &str| -> u64 {
        let statuses = statuses(store).into_iter();
        statuses.filter(|status| status.name.raw() == name).map(|status| status.records).sum()
    };
    let store = sandbox.open();
    eventually("part of the large file is served", || records(&store, "large") > 0);
    sandbox.append("log", alerts([2]));
    eventually("the appended line is found", || records(&store, "log") == 2);
    drop(store);
    // The equal lines are separate events across the batches too, so none is hidden as a copy.
    let manifest = fs::read_to_string(sandbox.indexes()[0].join("manifest")).unwrap();
    assert_eq!(manifest.matches(r#""served":null"#).count(), sandbox.segments().len());
    let store = sandbox.open();
    assert_eq!(statuses(&store)[0].state, SourceState::Indexing);
    sandbox.remove("large");
    sandbox.assert_fresh(&store, &[]);
    assert_eq!(total(&store), 2);
}

//! No answer relies on damaged bytes of the index, whenever the damage comes.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use soc_core::port::{
    AlertFilter, Condition, Context, Control, Dimension, Grouping, PortError, Question,
    SourceState, Store,
};
use soc_core::record::Indicator;

use crate::recovery::{edit, hold_writers_lock};
use crate::sandbox::{Sandbox, alerts, eventually, ids_with, lines, total};
use crate::suite::{cx, needle};

/// A call as a server times it. It gives up once one of these files has been removed as damaged.
struct Timed(Instant, Vec<PathBuf>);

impl Control for Timed {
    fn should_stop(&self) -> bool {
        !self.1.iter().all(|path| path.exists())
    }

    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }
}

fn timed(files: &[PathBuf]) -> Context {
    cx().with_control(Timed(Instant::now(), files.to_vec()))
}

/// Alerts and intel, in a segment each, with sections of several blocks.
fn indexed_sandbox() -> Sandbox {
    let sandbox = Sandbox::new(&["log", "feed"]);
    let alert = |n: u64| {
        json!({
            "id": format!("A-{n}"), "timestamp": format!("2025-03-01T{:02}:{:02}:00Z", n / 60, n % 60),
            "title": format!("Rule {}", n % 7), "host": format!("wks-{}", n % 5), "severity": "LOW",
            "src_ip": format!("192.0.2.{}", n % 200), "mitre_techniques": ["T1110"],
            "process": format!("run {:x}", fastrand::Rng::with_seed(n).u64(..)),
        })
    };
    sandbox.write("log", lines((0..900).map(alert)));
    sandbox.write("feed", (0..200).map(|n| format!("192.0.2.{n}\n")).collect::<String>());
    drop(sandbox.indexed());
    sandbox
}

const QUESTIONS: usize = 9;

/// One of several questions that together read every kind of section. `None` if the store says
/// that it cannot answer it fully.
fn ask(store: &dyn Store, cx: &Context, number: usize) -> Option<String> {
    if store.sources(cx).ok()?.iter().any(|source| source.state != SourceState::Ready) {
        return None;
    }
    let all = &Question::from(&AlertFilter::default());
    let host = &Question::Condition(Condition::Host("wks-3".into()));
    let addresses =
        || Vec::from_iter((0..50).map(|n| Indicator::parse(&format!("192.0.2.{}", n * 4))));
    let dimensions = vec![Dimension::Host, Dimension::SrcIp, Dimension::Hour, Dimension::Technique];
    let shown = |answer: &dyn std::fmt::Debug| format!("{answer:?}");
    let answer: Result<_, PortError> = match number {
        0 => store.search(cx, &needle("run "), None, 0).map(|it| shown(&it)),
        1 => store.search(cx, &needle("a-17"), None, 20).map(|it| shown(&it)),
        2 => store.search_where(cx, host, None, 60).map(|it| shown(&it)),
        3 => store
            .aggregate_where(cx, host, &Grouping::Each { dimensions, limit: 99 })
            .map(|it| shown(&it)),
        4 => store.triage_where(cx, all, 50).map(|it| shown(&it)),
        5 => store.sightings(cx, &addresses()).map(|it| shown(&it)),
        6 => store.intel(cx, &addresses(), 0).map(|it| shown(&it)),
        7 => store.alerts_by_id(cx, &["A-1".into(), "A-299".into()], 1).map(|it| shown(&it)),
        _ => store.search(cx, &needle("e"), None, 0).map(|it| shown(&it)),
    };
    answer.ok()
}

#[test]
fn whichever_block_has_a_flipped_bit_an_answer_is_right_or_withheld() {
    let sandbox = indexed_sandbox();
    // With no writer, the same index serves every round.
    let _lock = hold_writers_lock(&sandbox);
    let (files, mut random) = (sandbox.segments(), fastrand::Rng::with_seed(5));
    let answers = || {
        let store = sandbox.open();
        Vec::from_iter((0..QUESTIONS).map_while(|number| ask(&store, &timed(&files), number)))
    };
    let right = answers();
    assert_eq!(right.len(), QUESTIONS);
    let mut found_after = [0; QUESTIONS + 1];
    for file in &files {
        let good = fs::read(file).unwrap();
        let spread = (0..good.len()).step_by(1024).map(|start| start + random.usize(..1024));
        let places = spread.filter(|at| *at < good.len()).chain([good.len() - 1]);
        for at in Vec::from_iter(places) {
            edit(file, |bytes| bytes[at] ^= 1 << random.u8(..8));
            let given = answers();
            assert!(right.starts_with(&given), "a wrong answer after a flip at {at}");
            assert_eq!(file.exists(), given.len() == QUESTIONS, "a rebuild is asked for, at {at}");
            found_after[given.len()] += 1;
            fs::write(file, &good).unwrap();
        }
    }
    let on_use: u32 = found_after[1..QUESTIONS].iter().sum();
    assert!(on_use > 50, "a block is checked when it is used, not at the start: {found_after:?}");
}

#[test]
fn after_a_flip_in_any_file_the_first_answers_are_right() {
    let (sandbox, mut random) = (indexed_sandbox(), fastrand::Rng::with_seed(7));
    let answers = || {
        let store = sandbox.open();
        Vec::from_iter((0..QUESTIONS).map(|number| ask(&store, &timed(&[]), number).unwrap()))
    };
    let right = answers();
    for round in 0..9 {
        let mut files = sandbox.segments();
        files.push(sandbox.indexes()[0].join("manifest"));
        edit(&files[round % files.len()], |bytes| {
            let at = random.usize(..bytes.len());
            bytes[at] ^= 1 << random.u8(..8);
        });
        assert!(answers() == right, "round {round}");
    }
}

fn cut(path: &Path, len: u64) {
    File::options().write(true).open(path).unwrap().set_len(len).unwrap();
}

/// Changes the file in place, as a map of it then shows.
fn overwrite(path: &Path, old: &str, new: &str) {
    let at = memchr::memmem::find(&fs::read(path).unwrap(), old.as_bytes()).unwrap();
    let mut file = File::options().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(at as u64)).unwrap();
    file.write_all(new.as_bytes()).unwrap();
}

#[test]
fn a_segment_that_is_damaged_after_it_was_read_is_rebuilt() {
    let other = Sandbox::new(&["log"]);
    other.write("log", alerts(100..200));
    drop(other.indexed());
    let other = &other.segments()[0];
    let damages: [&dyn Fn(&Path); 6] = [
        &|segment| overwrite(segment, "wks-3", "wks-9"),
        &|segment| cut(segment, 0),
        &|segment| cut(segment, 100),
        &|segment| fs::remove_file(segment).unwrap(),
        &|segment| fs::write(segment, fs::read(other).unwrap()).unwrap(),
        &|segment| fs::rename(other, segment).unwrap(),
    ];
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..100));
    let store = sandbox.indexed();
    let count = || store.search(&timed(&[]), &needle("wks-3"), None, 0).map(|page| page.total);
    for damage in damages {
        assert_eq!(count(), Ok(20));
        let segment = sandbox.segments().remove(0);
        // File times are coarse.
        std::thread::sleep(Duration::from_millis(20));
        damage(&segment);
        std::thread::sleep(Duration::from_millis(1));
        assert!(matches!(count(), Ok(20) | Err(PortError::Unavailable)));
        sandbox.assert_fresh(&store, &[]);
        assert!(!segment.exists());
    }
}

#[cfg(unix)]
#[test]
fn a_segment_that_is_cut_in_the_middle_of_a_query_is_survived() {
    // In a process of its own, which the signal may end.
    const IS_CHILD: &str = "SOC_STORE_TEST_CUTS";
    if std::env::var_os(IS_CHILD).is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args([
            "--exact",
            "damage::a_segment_that_is_cut_in_the_middle_of_a_query_is_survived",
        ]);
        let output = child.env(IS_CHILD, "1").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
        return;
    }
    /// A query asks whether to stop just before it reads a segment.
    struct Cutter(PathBuf, AtomicBool);
    impl Control for Cutter {
        fn should_stop(&self) -> bool {
            if !self.1.swap(true, Ordering::Relaxed) {
                cut(&self.0, 0);
            }
            false
        }
        fn elapsed(&self) -> Duration {
            Duration::ZERO
        }
    }
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..100));
    let store = sandbox.indexed();
    for _ in 0..2 {
        assert_eq!(ids_with(&store, "wks-3").len(), 20);
        let segment = sandbox.segments().remove(0);
        let cx = cx().with_control(Cutter(segment.clone(), AtomicBool::new(false)));
        assert_eq!(store.search(&cx, &needle("wks-3"), None, 0).unwrap().total, 20);
        assert!(!segment.exists());
    }
}

#[test]
fn a_manifest_that_is_damaged_under_its_writer_is_written_again() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..100));
    let _writer = sandbox.indexed();
    overwrite(&sandbox.indexes()[0].join("manifest"), "\"served\":100", "\"served\":101");
    sandbox.assert_fresh(&sandbox.open(), &[]);
}

#[test]
fn a_segment_of_another_index_is_not_taken_for_its_own() {
    // The two have the same layout, and each has the right checksums for its blocks.
    let [own, other] = ["192.0.2.1\n", "192.0.2.2\n"].map(|list| {
        let sandbox = Sandbox::new(&["feed"]);
        sandbox.write("feed", list);
        drop(sandbox.indexed());
        sandbox
    });
    fs::copy(&other.segments()[0], &own.segments()[0]).unwrap();
    own.assert_fresh(&own.open(), &["192.0.2.1", "192.0.2.2"]);
}

#[test]
fn a_merge_copies_no_damage() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..100));
    drop(sandbox.indexed());
    let segment = sandbox.segments().remove(0);
    // A stored record, which only a merge reads here.
    edit(&segment, |bytes| {
        let at = memchr::memmem::rfind(bytes, b"Rule ").unwrap();
        bytes[at] ^= 1;
    });
    let store = sandbox.open();
    let mut next = 100..;
    eventually("the segment goes", || {
        sandbox.append("log", alerts(next.next()));
        store.wait_until_indexed(|_| {}).unwrap();
        !segment.exists()
    });
    sandbox.assert_fresh(&store, &[]);
}

#[test]
fn damage_does_not_make_the_writer_miss_a_copy() {
    let sandbox = Sandbox::new(&["."]);
    sandbox.write("a", alerts(0..300));
    drop(sandbox.indexed());
    let segment = sandbox.segments().remove(0);
    let key = sandbox.indexed().search(&cx(), &needle("A-299"), None, 1);
    let key = key.unwrap().alerts[0].0.identity.key().0.to_be_bytes();
    // The term under which the writer looks for copies of that alert.
    let term = <sha2::Sha256 as sha2::Digest>::digest([b"k".as_slice(), &key].concat());
    edit(&segment, |bytes| {
        let at = memchr::memmem::find(bytes, &term[8..14]).unwrap();
        bytes[at + 5] ^= 1;
    });
    sandbox.write("b", alerts([299]));
    let store = sandbox.indexed();
    assert_eq!((total(&store), segment.exists()), (300, false));
}

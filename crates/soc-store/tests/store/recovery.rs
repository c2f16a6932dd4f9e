//! Several processes, sudden deaths, damage, and a state folder that cannot be written.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use soc_core::port::{AlertFilter, Control, PortError, SourceState, Store};
use soc_store::{EmbeddedStore, FileSource, IndexError};

use crate::sandbox::{Sandbox, alerts, eventually, gzipped, ids_with, statuses, total};
use crate::suite::cx;

const SERVE: &str = "SOC_STORE_TEST_SERVES";

/// This test binary again, holding a store of the sandbox's `log` until it is killed.
struct Server(Child);

impl Server {
    /// `test` is the calling test, which must begin with [`Server::is_this_process`].
    fn start(test: &str, sandbox: &Sandbox) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", test]).env(SERVE, sandbox.root());
        Self(command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap())
    }

    fn is_this_process() -> bool {
        let Some(root) = std::env::var_os(SERVE).map(PathBuf::from) else { return false };
        let _store =
            EmbeddedStore::open([FileSource::new(root.join("data/log"))], &root.join("state"));
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        true
    }
}

impl Drop for Server {
    /// SIGKILL.
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn has_segments(sandbox: &Sandbox) -> bool {
    sandbox.state().join("index").exists()
        && !sandbox.indexes().is_empty()
        && !sandbox.segments().is_empty()
}

/// Takes the writer's lock, like a writer that hangs.
pub(crate) fn hold_writers_lock(sandbox: &Sandbox) -> File {
    let lock = File::open(sandbox.indexes()[0].join("writer.lock")).unwrap();
    lock.lock().unwrap();
    lock
}

#[test]
fn a_reader_sees_what_another_process_writes_and_takes_over_when_it_is_killed() {
    if Server::is_this_process() {
        return;
    }
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    let name =
        "recovery::a_reader_sees_what_another_process_writes_and_takes_over_when_it_is_killed";
    let writer = Server::start(name, &sandbox);
    eventually("the other process writes", || has_segments(&sandbox));
    let store = sandbox.open();
    sandbox.append("log", alerts(10..20));
    sandbox.assert_fresh(&store, &[]);
    assert_eq!((total(&store), sandbox.indexes().len()), (20, 1));
    drop(writer);
    sandbox.append("log", alerts(20..30));
    sandbox.assert_fresh(&store, &[]);
    assert_eq!(total(&store), 30);
}

#[test]
fn a_kill_at_any_moment_costs_nothing_but_time() {
    if Server::is_this_process() {
        return;
    }
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    for round in 0..16 {
        let writer =
            Server::start("recovery::a_kill_at_any_moment_costs_nothing_but_time", &sandbox);
        sandbox.append("log", alerts((0..60).map(|n| round * 40 + n)));
        if round % 5 == 4 {
            sandbox.rename("log", &format!("log.{round}"));
            sandbox.write("log", alerts([round]));
        }
        std::thread::sleep(Duration::from_millis(u64::from(round) * 13));
        drop(writer);
    }
    sandbox.assert_fresh(&sandbox.open(), &[]);
}

#[test]
fn a_read_that_was_stopped_halfway_goes_on_without_doubling() {
    let sandbox = Sandbox::new(&["log"]);
    // gzip has no checkpoint, so the second read starts over and must pass over what is indexed.
    let content = gzipped(alerts((0..2000).map(|n| n % 1500)).as_bytes());
    sandbox.write("log", content);
    let mut counts = vec![total(&sandbox.indexed())];
    // The state after a kill between the last segment's commit and the end of the read.
    let path = sandbox.indexes()[0].join("manifest");
    let manifest = fs::read_to_string(&path).unwrap();
    let (header, json) = manifest.split_once('\n').unwrap();
    let begun = json.replace(r#""stage":"Done""#, r#""stage":"Begun""#);
    assert_ne!(begun, json);
    let mut crc = flate2::Crc::new();
    crc.update(begun.as_bytes());
    fs::write(&path, format!("{} {:08x}\n{begun}", &header[..16], crc.sum())).unwrap();
    let segments = sandbox.segments();
    counts.push(total(&sandbox.indexed()));
    assert_eq!((counts, sandbox.segments()), (vec![2000, 2000], segments));
}

#[test]
fn while_the_writer_hangs_nobody_else_writes_and_the_source_is_not_ready() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    drop(sandbox.indexed());
    let lock = hold_writers_lock(&sandbox);
    // More than a call waits for.
    sandbox.append("log", alerts([10]) + &format!("{}\n", " ".repeat(1000)).repeat(9000));
    let store = sandbox.open();
    let manifest = || fs::read(sandbox.indexes()[0].join("manifest")).unwrap();
    let before = manifest();
    std::thread::sleep(Duration::from_secs(2));
    let status = statuses(&store).remove(0);
    assert_eq!((status.state, status.records, total(&store)), (SourceState::Indexing, 10, 10));
    assert_eq!(manifest(), before);
    drop(lock);
    sandbox.assert_fresh(&store, &[]);
}

pub(crate) fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn swap(bytes: &mut [u8], old: &str, new: &str) {
    let at = memchr::memmem::find(bytes, old.as_bytes()).unwrap();
    bytes[at..at + new.len()].copy_from_slice(new.as_bytes());
}

/// After the damage, the very first answer of a new store is right.
fn assert_rebuilt_after(damage: impl FnOnce(&Path, &Path)) {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..100));
    drop(sandbox.indexed());
    let segment = sandbox.segments().remove(0);
    damage(&sandbox.indexes()[0].join("manifest"), &segment);
    let store = sandbox.open();
    assert_eq!((statuses(&store)[0].records, ids_with(&store, "wks-3").len()), (100, 20));
    sandbox.assert_fresh(&store, &[]);
    assert!(!segment.exists());
}

#[test]
fn a_segment_with_changed_bytes_is_rebuilt() {
    assert_rebuilt_after(|_, segment| edit(segment, |bytes| swap(bytes, "wks-3", "wks-9")));
}

#[test]
fn a_manifest_with_changed_bytes_is_rebuilt() {
    assert_rebuilt_after(|manifest, _| {
        edit(manifest, |it| swap(it, "\"served\":100", "\"served\":101"))
    });
}

#[test]
fn missing_cut_and_outdated_files_are_rebuilt() {
    assert_rebuilt_after(|_, segment| fs::remove_file(segment).unwrap());
    assert_rebuilt_after(|_, segment| edit(segment, |bytes| bytes.truncate(bytes.len() / 2)));
    assert_rebuilt_after(|_, segment| edit(segment, Vec::clear));
    assert_rebuilt_after(|manifest, _| fs::remove_file(manifest).unwrap());
    assert_rebuilt_after(|manifest, _| edit(manifest, Vec::clear));
    assert_rebuilt_after(|manifest, _| edit(manifest, |bytes| bytes[..16].fill(b'0')));
}

#[test]
fn an_index_that_is_removed_while_in_use_comes_back() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    let store = sandbox.indexed();
    fs::rename(sandbox.state(), sandbox.root().join("removed")).unwrap();
    sandbox.append("log", alerts(10..12));
    sandbox.assert_fresh(&store, &[]);
    assert!(has_segments(&sandbox));
}

#[test]
fn a_call_whose_index_goes_under_it_is_refused_not_told_nothing() {
    struct Long;
    impl Control for Long {
        fn should_stop(&self) -> bool {
            false
        }
        fn elapsed(&self) -> Duration {
            Duration::from_hours(1)
        }
    }
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    drop(sandbox.indexed());
    let _lock = hold_writers_lock(&sandbox);
    let (store, cx) = (sandbox.open(), cx().with_control(Long));
    assert_eq!(store.sources(&cx).unwrap()[0].state, SourceState::Ready);
    fs::remove_file(sandbox.indexes()[0].join("manifest")).unwrap();
    let search = || store.search(&cx, &AlertFilter::default(), None, 1).map(|page| page.total);
    eventually("the loss is noticed", || search() != Ok(10));
    assert_eq!(search(), Err(PortError::Unavailable));
}

#[test]
fn a_commit_that_cannot_be_written_is_reported_and_made_good_later() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    let store = sandbox.indexed();
    let obstacle = sandbox.indexes()[0].join("manifest.new");
    fs::create_dir(&obstacle).unwrap();
    sandbox.append("log", alerts(10..20));
    let outcome = store.wait_until_indexed(|_| {});
    assert!(matches!(outcome, Err(IndexError::Unwritable { .. })), "{outcome:?}");
    eventually("the cause is told", || !statuses(&store)[0].problems.is_empty());
    let status = statuses(&store).remove(0);
    assert_eq!((status.state, status.records, total(&store)), (SourceState::Indexing, 10, 10));
    assert!(status.problems[0].message.raw().contains("state folder"));
    fs::remove_dir(obstacle).unwrap();
    eventually("it has caught up", || total(&store) == 20);
    sandbox.assert_fresh(&store, &[]);
    assert_eq!(sandbox.segments().len(), 2, "failed attempts leave nothing behind");
}

#[test]
fn without_a_usable_state_folder_sources_are_down() {
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts(0..10));
    fs::write(sandbox.state(), "a file").unwrap();
    let store = sandbox.open();
    assert_eq!(statuses(&store)[0].state, SourceState::Down);
    assert!(store.wait_until_indexed(|_| {}).unwrap_err().to_string().contains("--state"));
}

#[test]
fn sets_of_sources_share_a_state_folder_and_only_long_unused_indexes_go() {
    let sandbox = Sandbox::new(&[]);
    let open = |name: &str, count: u32| {
        sandbox.write(name, alerts(0..count));
        let store = EmbeddedStore::open([FileSource::new(sandbox.path(name))], &sandbox.state());
        store.wait_until_indexed(|_| {}).unwrap();
        store
    };
    let (kept_open, closed) = (open("a", 1), open("b", 2));
    assert_eq!((total(&kept_open), total(&closed)), (1, 2));
    drop(closed);
    let old = sandbox.indexes();
    for index in &old {
        let long_ago = SystemTime::now() - Duration::from_hours(31 * 24);
        File::open(index.join("users.lock")).unwrap().set_modified(long_ago).unwrap();
        fs::write(index.join("witness"), "").unwrap();
    }
    // A process that another test is starting may hold a copy of a closed lock for a moment.
    eventually("the unused index goes", || {
        drop(open("c", 3));
        old.iter().any(|index| !index.join("witness").exists())
    });
    drop(open("d", 4));
    assert_eq!(old.iter().filter(|index| index.join("witness").exists()).count(), 1);
    assert_eq!(sandbox.indexes().len(), 3);
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_the_index() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new(&["log"]);
    sandbox.write("log", alerts([1]));
    drop(sandbox.indexed());
    assert_eq!(fs::metadata(&sandbox.indexes()[0]).unwrap().permissions().mode() & 0o777, 0o700);
}

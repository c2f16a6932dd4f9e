//! The copy on disk: what is written, and what is left after a crash or damage.

use std::fs;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use soc_poll::Cause;
use soc_store::EmbeddedStore;

use crate::support::files_below;
use crate::world::{DAY, MINUTE, World};
use crate::{feed, taxii};

/// About four records fill a file, and five a batch.
fn small(count: usize) -> World {
    let mut world = World::new(taxii::API, count);
    world.setup.limit(|limits| (limits.chunk, limits.batch) = (800, 5));
    world
}

fn path(world: &World, below: &str) -> PathBuf {
    world.setup.source.folder(&world.setup.state()).join(below)
}

#[test]
fn after_random_changes_and_stops_the_copy_is_what_the_service_holds() {
    let (world, mut random) = (small(10), fastrand::Rng::with_seed(7));
    for _ in 0..12 {
        for _ in 0..random.usize(1..8) {
            let index = random.usize(..world.items().len() - 1);
            match random.u8(..5) {
                0 if index > 3 => drop(world.items().remove(index)),
                0..=2 => world.update(index),
                _ => world.add(MINUTE * random.u32(..5)),
            }
        }
        world.setup.wait(DAY);
        let last = random.u64(1..6);
        let _ = world.setup.source.poll(&world.setup.state(), |progress| {
            if progress.requests > last {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let mut numbers: Vec<_> =
            world.copy().iter().map(|it| it.as_bytes()[..9].to_vec()).collect();
        let count = numbers.len();
        numbers.dedup();
        assert_eq!(numbers.len(), count, "no record is there in two versions");
        world.sync();
    }
}

#[test]
fn a_small_poll_writes_only_the_files_that_it_changes() {
    let world = small(20);
    world.sync();
    let before = world.setup.age_files();
    assert!(before.len() > 4);
    world.update(9);
    world.add(Duration::ZERO);
    world.sync();
    let after = world.setup.stamps();
    assert_eq!(after.iter().filter(|(path, time)| before.get(*path) != Some(time)).count(), 2);
}

#[test]
fn room_that_was_freed_is_used_again() {
    let world = small(16);
    world.sync();
    let files = world.setup.stamps().len();
    for _ in 0..5 {
        (0..8).for_each(|_| world.add(MINUTE));
        let mut keep = [true, false, true].into_iter().cycle();
        world.items().retain(|_| keep.next().unwrap());
        world.setup.wait(DAY);
        assert_eq!(world.sync().records, 16);
    }
    assert!(world.setup.stamps().len() <= files * 2);
}

#[test]
fn an_index_follows_the_copy() {
    let world = small(9);
    let (source, state) = (&world.setup.source, world.setup.state());
    source.prepare(&state).unwrap();
    let store = EmbeddedStore::open(source.files(&state), &state);
    let indexed = || {
        let reports = store.wait_until_indexed(|_| {}).unwrap();
        assert!(reports.iter().all(|report| report.problems.is_empty()), "{reports:?}");
        reports.iter().map(|report| report.records).sum::<u64>()
    };
    assert_eq!(indexed(), 0);
    world.sync();
    assert_eq!(indexed(), 9);
    world.items().drain(..8);
    world.update(0);
    world.setup.wait(DAY);
    world.sync();
    assert_eq!(indexed(), 1);
}

#[test]
fn an_old_version_does_not_replace_a_newer_one() {
    let world = World::new(taxii::API, 1);
    world.sync();
    let old = world.items().clone();
    world.update(0);
    world.setup.poll().unwrap();
    let new = world.texts();
    *world.items() = old;
    world.setup.wait(DAY);
    assert!(!world.setup.poll().unwrap().has_changes());
    assert_eq!(world.copy(), new);
}

#[test]
fn a_record_from_the_future_hides_no_other() {
    let world = World::new(taxii::API, 1);
    world.items()[0].changed = world.setup.now().plus(DAY * 365);
    world.sync();
    world.add(Duration::ZERO);
    world.sync();
}

#[test]
fn a_failed_poll_moves_no_cursor() {
    let world = World::new(taxii::API, 1);
    world.sync();
    (0..5).for_each(|_| world.add(MINUTE * 30));
    world.add(Duration::ZERO);
    taxii::edit(&world, |request, body| {
        if request.parameter("next").is_some() {
            body["objects"] = serde_json::json!([7]);
        }
    });
    assert_eq!(world.setup.poll().unwrap_err().cause, Cause::BadReply);
    assert_eq!(world.copy().len(), 1);
    world.mend();
    world.sync();
}

#[test]
fn a_write_that_was_cut_off_at_any_step_is_finished_or_undone() {
    let names = ["records/intel/000000.jsonl", "keys/intel/000000.keys", "state.json"];
    let drafts = ["keys/intel/000000.jsonl.new", "keys/intel/000000.keys.new"];
    for steps in 1..=4 {
        let world = World::new(taxii::API, 2);
        let read = || names.map(|name| fs::read(path(&world, name)).unwrap());
        world.sync();
        let old = read();
        world.add(Duration::ZERO);
        world.sync();
        let new = read();
        names
            .iter()
            .zip(old)
            .for_each(|(name, bytes)| fs::write(path(&world, name), bytes).unwrap());
        for step in 0..steps {
            let (draft, name) = (path(&world, drafts[step % 2]), path(&world, names[step % 2]));
            if step < 2 { fs::write(draft, &new[step]) } else { fs::rename(draft, name) }.unwrap();
        }
        assert!(!world.sync().is_full_read, "after step {steps}");
        assert!(!drafts.iter().any(|draft| path(&world, draft).exists()));
    }
}

#[test]
fn a_copy_that_has_lost_records_says_so_until_they_are_back() {
    let world = small(8);
    let cause = || world.setup.source.status(&world.setup.state()).failure.map(|it| it.cause);
    world.sync();
    fs::remove_file(path(&world, "records/intel/000001.jsonl")).unwrap();
    assert_eq!(cause(), Some(Cause::Storage));
    world.sync();
    assert_eq!(cause(), None);
}

#[test]
fn records_that_are_lost_on_disk_are_read_again() {
    for lost in [
        &["records/intel/000001.jsonl"][..],
        &["keys/intel/000001.keys"],
        &["records/intel/000001.jsonl", "keys/intel/000001.keys"],
        &["records/intel/000000.jsonl"],
        &["state.json"],
    ] {
        let world = small(8);
        world.add(MINUTE);
        world.sync();
        lost.iter().for_each(|name| fs::remove_file(path(&world, name)).unwrap());
        assert!(world.sync().is_full_read, "{lost:?}");
        assert!(!world.sync().is_full_read, "{lost:?}");
    }
    let world = World::new(feed::API, 3);
    world.sync();
    fs::write(path(&world, "records/feed/download"), "other.example.net\n").unwrap();
    assert!(world.sync().is_full_read);
}

#[test]
fn history_bounds_the_first_poll_and_a_longer_one_reads_back() {
    let mut world = World::new(taxii::API, 0);
    [9, 5, 0].into_iter().for_each(|days| world.add(DAY * days));
    world.set("history", "7d");
    assert_eq!(world.setup.poll().unwrap().records, 2);
    // An indicator does not leave the copy by growing older than `history`.
    world.setup.wait(DAY * 5);
    assert_eq!(world.setup.poll().unwrap().records, 2);
    let from = world.setup.source.status(&world.setup.state()).history_from;
    assert_eq!(from, Some(world.setup.now().minus(DAY * 12)));
    world.set("history", "30d");
    world.sync();
}

#[test]
fn retention_bounds_the_copy_even_while_the_service_is_down() {
    // The engine goes by the source's `kind`, whatever the records are.
    let mut world = World::new(taxii::API, 0);
    [20, 9, 0].into_iter().for_each(|days| world.add(DAY * days));
    world.set("kind", "events");
    world.set("retention", "10d");
    assert_eq!(world.setup.poll().unwrap().records, 2);
    world.setup.wait(DAY * 3);
    world.spoil(|_, _| soc_poll::stand_in::Response::new(401, ""));
    world.setup.poll().unwrap_err();
    assert_eq!(world.copy(), world.texts()[2..]);
    world.mend();
    world.setup.poll().unwrap();
    world.set("retention", "30d");
    world.sync();
}

#[test]
fn a_copy_of_a_newer_format_is_refused_and_left_alone() {
    let world = World::new(feed::API, 1);
    world.sync();
    for (text, says) in
        [(r#"{"version": 2, "polls": {}}"#, "a newer soc-mcp"), ("{\"ver", "damaged")]
    {
        fs::write(path(&world, "state.json"), text).unwrap();
        let failure = world.setup.poll().unwrap_err();
        assert!(failure.message.contains(says), "{failure}");
        assert_eq!(world.setup.source.status(&world.setup.state()).failure, Some(failure));
        assert_eq!(fs::read_to_string(path(&world, "state.json")).unwrap(), text);
    }
}

/// The text of format 1, as docs/services.md gives it. Add a test for a later format; never edit this.
#[test]
fn a_copy_in_format_1_is_carried_on() {
    let mut world = World::new(taxii::API, 1);
    let mut keys = world.keys.clone();
    keys["url"] = "https://taxii.example/root/".into();
    world.setup.reconfigure(keys);
    assert!(path(&world, "").ends_with("services/taxii-af0f96dc550a0d3b"));

    world.setup.reconfigure(world.keys.clone());
    let line = r#"{"type":"indicator","id":"indicator--0","pattern":"[domain-name:value = 'old.example.net']"}"#;
    let key =
        hex::decode("f79e3e52683d576ab3019de13233a84200c88788f34b06005d000000ce69553e").unwrap();
    let state = r#"{"version": 1, "polls": 3, "last_success": "2026-03-01T10:00:00Z", "read": {
        "last_full_read": "2026-03-01T10:00:00Z", "cursors": {"intel": "2026-03-01T10:00:00Z"},
        "sizes": {"intel": 1}}}"#;
    for (name, bytes) in [
        ("records/intel/000000.jsonl", format!("{line}\n").into_bytes()),
        ("keys/intel/000000.keys", key),
        ("state.json", state.into()),
    ] {
        fs::create_dir_all(path(&world, name).parent().unwrap()).unwrap();
        fs::write(path(&world, name), bytes).unwrap();
    }
    let polled = world.sync();
    assert_eq!((polled.added, polled.updated, polled.is_full_read), (0, 1, false));
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_a_copy() {
    use std::os::unix::fs::PermissionsExt;

    for api in [feed::API, taxii::API] {
        let world = World::new(api, 1);
        world.sync();
        for file in files_below(&world.setup.state()) {
            for path in [&file, file.parent().unwrap()] {
                assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
            }
        }
    }
}

#[test]
fn a_poll_goes_on_from_a_copy_of_the_first_version() {
    let released = "../../fixtures/released/services-v1/state/services/taxii-e6f9e952dcc6f0bb";
    let released = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(released);
    let world = World::new(taxii::API, 1);
    for file in files_below(&released) {
        let copy = path(&world, file.strip_prefix(&released).unwrap().to_str().unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
    assert_eq!(world.setup.source.status(&world.setup.state()).failure, None);
    // They are counted only if their keys were read.
    let polled = world.sync();
    assert_eq!((polled.added, polled.removed), (1, 2));
}

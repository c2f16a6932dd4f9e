use std::collections::HashSet;
use std::thread;

use super::*;

#[test]
fn files_rotate_with_the_chain_unbroken() {
    let dir = StateDir::with(json!({"rotate_mb": 1}));
    dir.append_large(12);
    let names: Vec<_> =
        dir.files().iter().map(|file| file.file_name().unwrap().to_owned()).collect();
    assert_eq!(names, ["000000000005.jsonl", "000000000010.jsonl", "current.jsonl"]);
    assert_eq!(dir.intact().records, 12);
}

#[test]
fn a_writer_follows_a_rotation_by_one_with_a_smaller_limit() {
    let mut dir = StateDir::new();
    dir.append_large(5);
    let roomy = dir.open();
    dir.settings.rotate_mb = 1.try_into().ok();
    dir.append(1);
    roomy.append_durably(&event("last")).unwrap();
    assert_eq!((dir.files().len(), dir.intact().records), (2, 7));
}

/// Locks belong to an open file, so each trail here contends as a process would.
#[test]
fn many_writers_and_a_reader_see_one_chain() {
    let dir = StateDir::with(json!({"rotate_mb": 1}));
    dir.append(1);
    let trails = [dir.open(), dir.open(), dir.open(), dir.open()];
    thread::scope(|scope| {
        for (writer, trail) in trails.iter().chain(&trails).enumerate() {
            let call = move |number| event(&format!("{writer}-{number}-{:2000}", ""));
            scope.spawn(move || {
                for number in 0..150 {
                    trail.append(&call(number)).unwrap();
                }
            });
        }
        for _ in 0..5 {
            assert!(!dir.intact().torn_end);
        }
    });
    let calls: HashSet<_> =
        dir.records().iter().map(|record| record["call_id"].to_string()).collect();
    assert_eq!((calls.len(), dir.intact().records), (1_201, 1_201));
    assert!(dir.files().len() > 2);
}

#[test]
fn nothing_is_written_while_another_holds_the_lock() {
    let dir = StateDir::new();
    let trail = dir.open();
    let holder = fs::File::open(dir.current()).unwrap();
    holder.lock().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| trail.append(&event("waits")).unwrap());
        thread::sleep(std::time::Duration::from_millis(300));
        assert_eq!(holder.metadata().unwrap().len(), 0);
        holder.unlock().unwrap();
    });
    assert_eq!(dir.intact().records, 1);
}

#[test]
fn opening_and_the_newest_records_need_only_the_end() {
    let dir = StateDir::with(json!({"rotate_mb": 1}));
    dir.append_large(11);
    let oldest = &dir.files()[0];
    fs::remove_file(oldest).unwrap();
    fs::create_dir(oldest).unwrap();

    dir.append(1);

    let newest = dir.reader().newest(4).unwrap();
    let numbers: Vec<_> =
        newest.records.iter().map(|record| record["seq"].as_u64().unwrap()).collect();
    assert_eq!((numbers, newest.unreadable), (vec![9, 10, 11, 12], 0));
    assert!(dir.reader().verify(None).is_err());
}

#[test]
fn lines_that_are_no_records_are_counted_among_the_newest() {
    let dir = StateDir::new();
    assert_eq!(dir.reader().newest(5).unwrap().records.len(), 0);
    dir.append(2);
    dir.add_bytes(b"junk\n{\"v\":1");
    let newest = dir.reader().newest(5).unwrap();
    assert_eq!((newest.records.len(), newest.unreadable), (2, 2));
}

//! The index gives what reading every line gives.

use std::time::Duration;

use soc_core::record::Time;
use soc_host::audit::{AuditFilter, AuditIndex};

use super::*;

const ALL: Duration = Duration::MAX;

fn at(second: u64) -> Time {
    event("").ts.plus(Duration::from_secs(second))
}

fn edit(path: &Path, from: &str, to: &str) {
    let modified = fs::metadata(path).unwrap().modified().unwrap();
    fs::write(path, fs::read_to_string(path).unwrap().replacen(from, to, 1)).unwrap();
    fs::File::open(path).unwrap().set_modified(modified).unwrap();
}

#[test]
fn each_filter_and_page_finds_what_a_plain_reading_finds() {
    let state = StateDir::with(json!({"rotate_mb": 1}));
    let (trail, index) = (state.open(), AuditIndex::new(state.reader()));
    for number in 0..1_000 {
        let mut event = event(&"x".repeat(800));
        // Slow calls and wrong clocks put records out of the order of time.
        event.ts = at(if number == 900 { 3 } else { number + number * 7 % 5 });
        event.principal = Some(["ann", "bob", "ann"][number as usize % 3].into());
        event.approver = (number % 400 == 7).then(|| "lead".into());
        if number % 50 == 0 {
            (event.tool, event.authorized, event.result_code) = (None, false, "busy");
        }
        trail.append(&event).unwrap();
        if number % 333 == 0 {
            index.view(ALL).unwrap();
        }
    }
    let records = state.records();
    assert_eq!(state.files().len(), 2);
    let time = |record: &Value| record["ts"].as_str().unwrap().parse::<Time>().unwrap();
    let agree = |set: fn(&mut AuditFilter), takes: &dyn Fn(&Value) -> bool, count: usize| {
        let mut filter = AuditFilter::default();
        set(&mut filter);
        let parse = |line: Vec<u8>| serde_json::from_slice::<Value>(&line).unwrap();
        let (view, expected) = (index.view(ALL).unwrap(), records.iter().filter(|it| takes(it)));
        for skip in [0, 160, 990] {
            let (total, lines) = view.find(&filter, skip as u64, 20).unwrap();
            assert_eq!(total, count as u64, "{filter:?}");
            assert!(
                lines.into_iter().map(parse).eq(expected
                    .clone()
                    .rev()
                    .skip(skip)
                    .take(20)
                    .cloned())
            );
        }
        assert!(view.into_lines(filter).flat_map(Result::unwrap).map(parse).eq(expected.cloned()));
    };
    agree(|_| {}, &|_| true, 1_000);
    agree(|it| it.caller = Some("bob".into()), &|it| it["principal"] == "bob", 333);
    agree(|it| it.caller = Some("lead".into()), &|it| it["approver"] == "lead", 3);
    agree(|it| it.tool = Some("search_alerts".into()), &|it| it["tool"].is_string(), 980);
    agree(|it| it.tool = Some("search".into()), &|_| false, 0);
    agree(|it| it.refused = true, &|it| it["authorized"] == false, 20);
    agree(|it| it.until = Some(at(5)), &|it| time(it) < at(5), 4);
    agree(|it| it.numbers = Some(256..=257), &|it| it["seq"] == 256 || it["seq"] == 257, 2);
    agree(
        |it| (it.since, it.until, it.outcome) = (Some(at(100)), Some(at(700)), Some("busy".into())),
        &|it| (at(100)..at(700)).contains(&time(it)) && it["result_code"] == "busy",
        12,
    );
}

#[test]
fn it_verifies_as_the_reader_does_while_the_trail_grows_tears_and_is_edited() {
    let mut state = StateDir::with(json!({"rotate_mb": 1}));
    state.set_key("k");
    let index = AuditIndex::new(state.reader());
    let fault = || {
        let found = index.verify().unwrap();
        assert_eq!(found, state.reader().verify(None).unwrap());
        found.fault.map(|fault| (fault.kind, fault.seq))
    };
    assert_eq!(fault(), Some((FaultKind::Empty, 1)));
    state.append(3);
    assert_eq!(fault(), None);
    state.add_bytes(b"{\"v\":1,");
    assert_eq!(fault(), None);
    state.append(1);
    fs::write(state.current(), fs::read(state.current()).unwrap().trim_ascii_end()).unwrap();
    assert_eq!(fault(), None);
    state.append(1);
    assert_eq!(fault(), None);

    // With the append, the file looks like any that has grown.
    edit(&state.current(), "call-1", "call-7");
    state.append(1);
    assert_eq!([fault(), fault()], [Some((FaultKind::Edited, 2)); 2]);
    state.append_large(6);
    assert_eq!(fault(), Some((FaultKind::Edited, 2)));
    edit(&state.files()[0], "call-7", "call-1");
    assert_eq!(fault(), None);
}

#[test]
fn a_closed_file_is_read_once_until_it_is_edited() {
    let state = StateDir::with(json!({"rotate_mb": 1}));
    state.append(2);
    state.append_large(6);
    let index = AuditIndex::new(state.reader());
    let needs_no_reading = || index.view(Duration::ZERO).unwrap().is_complete();
    assert!(!needs_no_reading());
    // A file's times are believed only once they are two seconds old.
    std::thread::sleep(Duration::from_millis(2_100));
    assert_eq!(index.verify().unwrap().fault, None);
    assert!(needs_no_reading());

    edit(&state.files()[0], "call-1", "call-7");
    let fault = index.verify().unwrap().fault.unwrap();
    assert_eq!((fault.kind, fault.seq), (FaultKind::Edited, 2));
}

#[test]
fn a_tail_that_is_cut_after_a_check_shows() {
    let state = StateDir::new();
    state.append(3);
    let index = AuditIndex::new(state.reader());
    let fault = || index.verify().unwrap().fault.map(|fault| fault.kind);
    assert_eq!(fault(), None);
    state.change_lines(|lines| lines.truncate(2));
    assert_eq!((fault(), state.fault()), (Some(FaultKind::CutTail), None));
    state.append(2);
    assert_eq!(fault(), Some(FaultKind::Rewritten));
}

#[test]
fn a_view_gives_no_line_that_changed_under_it_and_counts_those_that_are_no_records() {
    let state = StateDir::new();
    state.append(2);
    state.add_bytes(format!("junk\n\n{}\n", "x".repeat(3 << 19)).as_bytes());
    state.append(1);
    let view = AuditIndex::new(state.reader()).view(ALL).unwrap();
    let find =
        || view.find(&AuditFilter::default(), 0, 9).map(|(total, lines)| (total, lines.len()));
    assert_eq!((find().unwrap(), view.unreadable()), ((3, 3), 4));
    edit(&state.current(), "call-1", "call-7");
    assert!(find().is_err());
}

#[test]
fn a_file_that_cannot_be_written_is_an_obstacle() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let state = StateDir::new();
    state.append(1);
    assert!(state.reader().obstacle().is_none());
    fs::set_permissions(state.current(), fs::Permissions::from_mode(0o400)).unwrap();
    // Root can write it all the same.
    let is_refused = fs::File::options().append(true).open(state.current()).is_err();
    assert_eq!(state.reader().obstacle().is_some(), is_refused);
    fs::remove_file(state.current()).unwrap();
    symlink(state.current(), state.current()).unwrap();
    assert!(state.reader().obstacle().is_some());
}

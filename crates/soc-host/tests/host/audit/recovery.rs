use soc_host::audit::AuditError;

use super::*;

#[test]
fn a_line_torn_at_any_byte_is_recorded_and_the_chain_goes_on() {
    let dir = StateDir::new();
    dir.append(2);
    let [first, second] = <[String; 2]>::try_from(lines(&dir.current())).unwrap();
    for length in 1..second.len() {
        let fragment = &second.as_bytes()[..length];
        fs::write(dir.current(), [first.as_bytes(), b"\n", fragment].concat()).unwrap();
        assert!(dir.intact().torn_end);

        dir.append(1);

        let records = dir.records();
        assert_eq!(records[1]["event"], "torn_line");
        assert_eq!(records[1]["detail"]["fragment"], fragment.escape_ascii().to_string());
        let found = dir.intact();
        assert_eq!((found.records, found.torn_end), (3, false));
    }
}

#[test]
fn a_running_writer_records_the_line_that_another_tore() {
    let dir = StateDir::with(json!({"rotate_mb": 1}));
    dir.append_large(5);
    let trail = dir.open();
    dir.add_bytes(b"{\"v\":1,\0\0\xff");
    trail.append(&event("next")).unwrap();
    assert_eq!(dir.records()[5]["detail"]["fragment"], r#"{\"v\":1,\x00\x00\xff"#);
    assert_eq!(dir.intact().records, 7);
}

#[test]
fn a_record_that_lacks_only_its_line_break_stays_a_record() {
    let dir = StateDir::new();
    dir.append(2);
    fs::write(dir.current(), lines(&dir.current()).join("\n")).unwrap();
    assert_eq!(dir.intact().records, 2);
    dir.append(1);
    assert_eq!((dir.intact().records, &dir.records()[1]["event"]), (3, &json!("tool_call")));
}

#[test]
fn junk_of_any_size_is_kept_and_reported_and_stops_no_writer() {
    for junk in [b"junk\n".to_vec(), vec![b'x'; 3 << 20]] {
        let dir = StateDir::new();
        dir.append(2);
        dir.add_bytes(&junk);
        dir.append(1);
        assert!(fs::metadata(dir.current()).unwrap().len() > junk.len() as u64);
        assert_eq!(dir.reader().newest(1).unwrap().records[0]["seq"], 3);
        assert_eq!(dir.fault(), Some((FaultKind::Inserted, 3)));
    }
}

#[test]
fn deleting_the_trail_under_a_writer_leaves_a_gap_that_shows() {
    let deletions: [fn(&StateDir) -> std::io::Result<()>; 3] = [
        |dir| fs::remove_file(dir.current()),
        |dir| fs::write(dir.current(), ""),
        |dir| fs::remove_dir_all(dir.state()),
    ];
    for delete in deletions {
        let dir = StateDir::new();
        let trail = dir.open();
        trail.append(&event("before")).unwrap();
        delete(&dir).unwrap();

        trail.append(&event("after")).unwrap();

        let records = dir.records();
        assert_eq!([&records[0]["event"], &records[1]["call_id"]], ["records_missing", "after"]);
        assert_eq!(dir.fault(), Some((FaultKind::Removed, 1)));
    }
}

#[test]
fn events_lost_in_an_outage_are_counted_in_the_trail() {
    let dir = StateDir::new();
    fs::write(dir.state(), "a file in the folder's place").unwrap();
    let trail = dir.open();
    assert!(!trail.health().ok);
    for _ in 0..3 {
        assert!(trail.append(&event("lost")).is_err());
    }

    fs::remove_file(dir.state()).unwrap();
    for _ in 0..2 {
        trail.append(&event("kept")).unwrap();
    }

    let records = dir.records();
    assert_eq!(
        (&records[0]["event"], &records[0]["detail"]["count"]),
        (&json!("events_lost"), &json!(3))
    );
    assert_eq!(dir.intact().records, 3);
    assert_eq!(json!(trail.health()), json!({"ok": true, "error": null, "lost": 3}));
}

#[test]
fn health_recovers_without_a_call() {
    let dir = StateDir::new();
    fs::write(dir.state(), "").unwrap();
    let trail = dir.open();
    assert!(trail.append_durably(&event("lost")).is_err());
    fs::remove_file(dir.state()).unwrap();
    assert!(trail.health().ok);
    assert_eq!(dir.records()[0]["event"], "events_lost");
}

#[test]
fn a_required_trail_that_cannot_be_written_does_not_open() {
    let dir = StateDir::with(json!({"required": true}));
    fs::write(dir.state(), "").unwrap();
    let opened = AuditTrail::open(&dir.state(), &dir.settings);
    assert!(matches!(opened, Err(AuditError::Unwritable { .. })));
}

#[test]
fn an_event_too_large_to_read_back_counts_as_lost() {
    let dir = StateDir::new();
    assert!(dir.open().append(&event(&"x".repeat(1 << 20))).is_err());
    assert_eq!((dir.intact().records, &dir.records()[0]["event"]), (1, &json!("events_lost")));
}

#[test]
fn the_zeros_that_a_power_cut_leaves_are_a_torn_line() {
    let dir = StateDir::new();
    dir.append(2);
    dir.add_bytes(&vec![0; 200_000]);
    dir.append(1);
    assert_eq!((dir.intact().records, &dir.records()[2]["event"]), (4, &json!("torn_line")));
}

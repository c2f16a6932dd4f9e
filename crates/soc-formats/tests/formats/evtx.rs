//! Windows event logs, whole and damaged.

use proptest::prelude::*;
use soc_core::record::{Common, Record};

use crate::archives::zip;
use crate::evtx_writer::{CHUNK, CHUNK_HEADER, Chunk, FILE_HEADER, log};
use crate::support::{Outcome, gzip, plain, read, read_with, seeded};

const ALL: [&str; 6] = ["ann", "bob", "cy", "dee", "eve", "flo"];
const SECOND: usize = FILE_HEADER + CHUNK;

fn chunks() -> [Chunk; 3] {
    [Chunk::of(1, &ALL[..2]), Chunk::of(3, &ALL[2..5]), Chunk::of(6, &ALL[5..])]
}

pub(crate) fn users(outcome: &Outcome) -> Vec<&str> {
    let events = outcome.records.iter().map(|(_, record)| match record {
        Record::Event(event) => event,
        other => panic!("not an event: {other:?}"),
    });
    events.flat_map(|event| event.common.raw_of(Common::User)).collect()
}

#[test]
fn a_log_gives_its_events_under_bare_names() {
    let bytes = log(3, &chunks());
    let outcome = read(&bytes).clean();
    assert_eq!(users(&outcome), ALL);
    let (6, Record::Event(last)) = &outcome.records[5] else { panic!("{:?}", outcome.records) };
    let names: Vec<_> = last.fields.raw().map(|field| field.name).collect();
    assert_eq!(names, ["EventID", "TimeCreated", "Channel", "Computer", "TargetUserName"]);
    assert_eq!(last.timestamp.to_string(), "2025-03-04T10:00:00Z");
    assert_eq!(last.first(Common::EventClass), Some("logon".into()));
    assert_eq!(read(gzip(&bytes)).clean().records, outcome.records);
    assert_eq!(users(&read(zip(&[("Security.evtx", &bytes)])).clean()), ALL);
    // Windows writes over old chunks, so a changed log must be read from its start.
    assert!(outcome.report.checkpoint.is_none());
}

#[test]
fn markup_in_a_value_stays_text() {
    let user = "</Data><Data Name=\"EventID\">1&amp;é😀";
    assert_eq!(users(&read(log(1, &[Chunk::of(1, &[user])])).clean()), [user]);
}

#[test]
fn a_log_without_a_line_feed_is_not_taken_for_text() {
    let has_none = |bytes: &Vec<u8>| !bytes.contains(&b'\n');
    let mut logs = (1..99).map(|id| log(1, &[Chunk::of(id, &["ann"])]));
    assert_eq!(users(&read(logs.find(has_none).unwrap()).clean()), ["ann"]);
}

#[test]
fn a_log_in_use_is_read_past_what_its_headers_count() {
    let mut last = Chunk::of(6, &[]);
    last.logon("flo");
    let [first, mut second, _] = chunks();
    second.logon("gus");
    let mut bytes = log(1, &[first, second, last]);
    bytes.extend(vec![0; 2 * CHUNK]);
    assert_eq!(users(&read(bytes).clean()), ["ann", "bob", "cy", "dee", "eve", "gus", "flo"]);
}

#[test]
fn an_empty_log_has_no_problem() {
    assert!(read(log(1, &[Chunk::of(1, &[])])).clean().records.is_empty());
}

#[test]
fn a_damaged_chunk_costs_only_its_own_events() {
    for filler in [0, 0xff, b'*'] {
        let mut bytes = log(3, &chunks());
        bytes[SECOND..SECOND + CHUNK].fill(filler);
        let outcome = read(bytes);
        assert_eq!(users(&outcome), ["ann", "bob", "flo"]);
        outcome.assert_problem("chunk 2 of the log is damaged, and only 0 of");
    }
}

#[test]
fn a_damaged_record_costs_only_itself() {
    let starts = &chunks()[1].starts;
    for (range, left) in [
        (starts[1]..starts[1] + 8, ["ann", "bob", "cy", "eve", "flo"]),
        (starts[1] + 30..starts[1] + 48, ["ann", "bob", "cy", "eve", "flo"]),
        // The parser takes these zeroes for the chunk's free space.
        (starts[2]..CHUNK, ["ann", "bob", "cy", "dee", "flo"]),
    ] {
        let mut bytes = log(3, &chunks());
        bytes[SECOND..][range].fill(0);
        let outcome = read(bytes);
        assert_eq!(users(&outcome), left);
        outcome.assert_problem("chunk 2 of the log is damaged, and only 2 of");
    }
}

#[test]
fn a_chunks_damaged_name_and_tables_cost_no_event() {
    for range in [0..8, 128..CHUNK_HEADER] {
        let mut bytes = log(3, &chunks());
        bytes[SECOND..][range].fill(0xff);
        let outcome = read(bytes);
        assert_eq!(users(&outcome), ALL);
        outcome.assert_problem("chunk 2 of the log fails its checksum");
    }
}

#[test]
fn a_changed_value_is_reported() {
    let mut bytes = log(3, &chunks());
    let name = bytes.windows(6).position(|it| it == b"d\0e\0e\0").unwrap();
    bytes[name] = b'l';
    let outcome = read(bytes);
    assert_eq!(users(&outcome)[3], "lee");
    outcome.assert_problem("chunk 2 of the log fails its checksum");
}

#[test]
fn a_cut_log_is_reported_unless_it_is_still_being_copied() {
    let bytes = log(3, &chunks());
    for (length, count) in [(100, 0), (SECOND, 2), (SECOND + chunks()[1].starts[1] + 30, 3)] {
        let outcome = read(&bytes[..length]);
        assert_eq!(users(&outcome), ALL[..count]);
        assert!(outcome.report.problems.last().unwrap().message.raw().contains("the log ends"));
        assert!(read_with(&bytes[..length], &plain().growing(true)).clean().report.unfinished);
    }
}

#[test]
fn a_chunk_that_expands_without_measure_is_cut_short_and_reported() {
    let mut chunk = Chunk::new(1, 1000);
    (0..12).for_each(|_| chunk.logon(&"a".repeat(1000)));
    chunk.write_header();
    let outcome = read(log(2, &[chunk, Chunk::of(13, &["ann"])]));
    assert_eq!((outcome.records.len(), users(&outcome)[4]), (5, "ann"));
    outcome.assert_problem("chunk 1 of the log is damaged, and only 4 of");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn damage_is_never_silent(
        edits in prop::collection::vec((0..CHUNK_HEADER + 800, any::<u8>()), 1..6),
    ) {
        let mut bytes = log(3, &chunks());
        edits.into_iter().for_each(|(at, byte)| bytes[SECOND + at] = byte);
        let outcome = read(bytes);
        let users = users(&outcome);
        prop_assert!(users.starts_with(&ALL[..2]) && users.ends_with(&ALL[5..]));
        prop_assert!(users == ALL || !outcome.report.problems.is_empty());
    }
}

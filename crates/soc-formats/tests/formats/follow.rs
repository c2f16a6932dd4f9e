//! Going on from a checkpoint gives what a fresh read gives.

use std::io::Cursor;
use std::ops::ControlFlow;

use proptest::prelude::*;
use serde_json::json;
use soc_core::record::Record;
use soc_formats::{Checkpoint, Event, ReadOptions, Report, Resumed};

use crate::hostile::damaged;
use crate::support::{alert, fixture, fixtures, gzip, plain, read_with, seeded, utf16};

/// The new records and the report, or None if the checkpoint is void.
fn resume(
    bytes: &[u8],
    options: &ReadOptions,
    checkpoint: &Checkpoint,
) -> Option<(Vec<(u64, Record)>, Report)> {
    let stored = serde_json::from_str(&serde_json::to_string(checkpoint).unwrap()).unwrap();
    let mut records = Vec::new();
    let resumed = soc_formats::resume(Cursor::new(bytes), options, &stored, |event| {
        if let Event::Record { record, line } = event {
            records.push((line, record));
        }
        ControlFlow::Continue(())
    });
    match resumed.unwrap() {
        Resumed::Read(report) => Some((records, report)),
        Resumed::Void => None,
    }
}

/// Follows a file through these lengths, each time against a fresh read. Gives how often it had
/// to start over.
pub(crate) fn follow(bytes: &[u8], steps: impl IntoIterator<Item = (usize, bool)>) -> usize {
    let (mut records, mut checkpoint, mut restarts) = (Vec::new(), None::<Box<Checkpoint>>, 0);
    let options = plain();
    for (length, growing) in steps {
        let (bytes, options) = (&bytes[..length], options.clone().growing(growing));
        let fresh = read_with(bytes, &options);
        let Some((new, report)) = checkpoint.and_then(|from| resume(bytes, &options, &from)) else {
            (records, checkpoint, restarts) =
                (fresh.records, fresh.report.checkpoint, restarts + 1);
            continue;
        };
        records.extend(new);
        checkpoint = report.checkpoint.clone();
        let without_checkpoint = |mut report: Report| {
            report.checkpoint = None;
            report
        };
        let text = String::from_utf8_lossy(bytes);
        assert_eq!(records, fresh.records, "{text:?}");
        assert_eq!(without_checkpoint(report), without_checkpoint(fresh.report), "{text:?}");
    }
    restarts - 1
}

const LOGS: [&str; 8] = [
    "suricata.jsonl",
    "hayabusa.json",
    "splunk.jsonl",
    "native-alerts.csv",
    "sentinel-alerts.csv",
    "zeek.log",
    "cef.log",
    "list.txt",
];

#[test]
fn a_log_written_a_few_bytes_at_a_time_reads_like_a_fresh_one() {
    for name in LOGS {
        let text = fixture(name);
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n").replace('é', "😀"));
        for (bytes, step) in [(text.into_bytes(), 3), (utf16(&windows, u16::to_le_bytes), 11)] {
            let lengths = (0..bytes.len()).step_by(step).chain([bytes.len()]);
            follow(&bytes, lengths.map(|length| (length, true)));
        }
    }
}

#[test]
fn whole_lines_never_make_it_start_over() {
    for name in LOGS {
        let text = fixture(name).repeat(2);
        let ends = text.match_indices('\n').map(|(at, _)| (at + 1, true));
        assert_eq!(follow(text.as_bytes(), ends), 0, "{name}");
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_appends_to_any_file_read_like_a_fresh_one(
        bytes in damaged(fixtures()),
        steps in prop::collection::vec(any::<(prop::sample::Index, bool)>(), 1..6),
    ) {
        let mut steps: Vec<_> = steps.iter().map(|(at, growing)| (at.index(bytes.len() + 1), *growing)).collect();
        steps.sort_unstable();
        follow(&bytes, steps.into_iter().chain([(bytes.len(), true), (bytes.len(), false)]));
    }
}

#[test]
fn a_half_written_line_waits_while_the_file_grows() {
    let logs = [
        (alert("A") + "\n", r#"{"id":"B","ti"#),
        ("id,timestamp,title\nA,,Scan\n".into(), "B,2025"),
        ("id,title,timestamp\nA,Scan,\n".into(), "B,Scan,2025-03-0x"),
        ("192.0.2.1\n".into(), "192.0."),
    ];
    for (whole, half) in logs {
        let text = format!("{whole}{half}");
        let report = read_with(&text, &plain().growing(true)).clean().report;
        assert!(report.unfinished && report.records == 1, "{text}");
        assert_eq!(report.checkpoint.unwrap().offset(), whole.len() as u64);
        assert_eq!(read_with(&text, &plain()).report.problems.len(), 1, "{text}");
    }
}

#[test]
fn half_a_row_that_looks_like_a_heading_renames_no_column() {
    let start = "start srcaddr dstaddr action\n1741082400 192.0.2.1 192.0.2.2 ACCEPT\nsrcaddr x";
    let text = format!("{start}1\n1741082401 192.0.2.1 192.0.2.2 ACCEPT\n");
    assert_eq!(read_with(&text, &plain()).records.len(), 2);
    assert_eq!(follow(text.as_bytes(), [(start.len(), true), (text.len(), true)]), 0);
}

#[test]
fn a_last_line_that_grows_voids_the_checkpoint() {
    let options = plain().growing(true);
    let first = read_with("192.0.2.1\n192.0.2.2", &options);
    assert_eq!(first.column("indicator"), json!(["192.0.2.1", "192.0.2.2"]));
    let checkpoint = first.report.checkpoint.unwrap();
    assert!(resume(b"192.0.2.1\n192.0.2.25\n", &options, &checkpoint).is_none());
    assert!(resume(b"192.0.2.1\n", &options, &checkpoint).is_none());
    let (new, report) =
        resume(b"192.0.2.1\n192.0.2.2\r\n192.0.2.3\n", &options, &checkpoint).unwrap();
    assert_eq!((new.len(), new[0].0, report.records), (1, 3, 3));
}

#[test]
fn a_row_that_decides_the_date_order_voids_the_checkpoint() {
    let text = "id,timestamp,title\nA,03/04/2025,Scan\n";
    let checkpoint = read_with(text, &plain()).report.checkpoint.unwrap();
    let with = |row: &str| resume(format!("{text}{row}").as_bytes(), &plain(), &checkpoint);
    assert!(with("B,25/04/2025,Scan\n").is_none());
    assert!(with("B,05/04/2025,Scan\n").is_some());
    let ordered = "id,timestamp,title\nA,25/04/2025,Scan\nB,03/04/2025,Scan\nC,04/05/2025,Scan\n";
    let ends = ordered.match_indices('\n').map(|(at, _)| (at + 1, true));
    assert_eq!(follow(ordered.as_bytes(), ends), 0);
}

#[test]
fn a_year_later_lines_without_a_year_void_the_checkpoint() {
    let text = fixture("cef.log");
    let checkpoint = read_with(&text, &plain()).report.checkpoint.unwrap();
    let at =
        |time: &str| resume(text.as_bytes(), &plain().modified(time.parse().unwrap()), &checkpoint);
    assert!(at("2025-09-01T00:00:00Z").is_some() && at("2026-01-05T00:00:00Z").is_none());
}

#[test]
fn checkpoints_come_during_a_long_read() {
    let padding = "x".repeat(5000);
    let line =
        |n| format!("{{\"_source\":{}}}\n", alert(&format!("A-{n}")).replace("Scan", &padding));
    let text: String = (0..500).map(line).collect();
    let (mut count, mut offered) = (0, Vec::new());
    soc_formats::read(Cursor::new(&text), &plain(), |event| {
        match event {
            Event::Record { .. } => count += 1,
            Event::Progress { checkpoint: Some(checkpoint), .. } => {
                offered.push((count, checkpoint))
            }
            _ => {}
        }
        ControlFlow::Continue(())
    })
    .unwrap();
    assert_eq!(offered.len(), 2);
    let fresh = read_with(&text, &plain());
    for (count, checkpoint) in offered {
        let (rest, report) = resume(text.as_bytes(), &plain(), &checkpoint).unwrap();
        assert!(rest == fresh.records[count..] && report == fresh.report);
    }
}

#[test]
fn what_must_be_read_whole_has_no_checkpoint() {
    let stix = r#"{"type":"malware","id":"malware--1"}"#;
    for bytes in [gzip(alert("A")), format!("[{}]", alert("A")).into_bytes(), stix.into()] {
        assert_eq!(read_with(bytes, &plain()).clean().report.checkpoint, None);
    }
}

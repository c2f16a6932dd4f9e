//! The limits on one record, and streaming past them.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::ControlFlow;

use serde_json::json;
use soc_formats::{Event, MAX_PROBLEMS};

use crate::support::{Outcome, alert, fixture, gzip, plain, read};

const MIB: usize = 1 << 20;

fn with_extra(extra: &str) -> String {
    format!(r#"{{"id":"B","timestamp":"2025-03-04","title":"Big","extra":{extra}}}"#)
}

fn of_size(size: usize) -> String {
    with_extra(&format!("\"{}\"", "x".repeat(size - with_extra("\"\"").len())))
}

fn between_others(record: &str) -> Outcome {
    read(format!("{}\n{record}\n{}\n", alert("A"), alert("C")))
}

#[track_caller]
fn assert_skipped(outcome: &Outcome, words: &str) {
    assert_eq!(outcome.column("id"), json!(["A", "C"]));
    outcome.assert_problem(words);
}

#[test]
fn a_json_record_may_take_four_mebibytes() {
    assert_eq!(between_others(&of_size(4 * MIB)).clean().records.len(), 3);
    let large = of_size(4 * MIB + 1);
    assert_skipped(&between_others(&large), "4 MiB");
    assert_skipped(&read(format!("[{},{large},{}]", alert("A"), alert("C"))), "4 MiB");
}

#[test]
fn a_line_may_take_four_mebibytes() {
    let long = format!("CEF:0|a|b|1|2|Long|5|msg={}\n", "x".repeat(4 * MIB));
    let outcome = read(format!("{long}{}", fixture("cef.log")));
    assert_eq!((outcome.records.len(), outcome.problem_lines()), (2, vec![1]));
    outcome.assert_problem("4 MiB");
}

#[test]
fn a_row_may_take_four_mebibytes() {
    let table = |size| format!("id,timestamp,title\nA,,a\nB,,\"{}\"\nC,,c\n", "x".repeat(size));
    assert_eq!(read(table(4 * MIB - 5)).clean().records.len(), 3);
    assert_skipped(&read(table(4 * MIB)), "4 MiB");
}

#[test]
fn a_record_may_be_64_levels_deep() {
    let nested = |levels: usize| with_extra(&("[".repeat(levels - 1) + &"]".repeat(levels - 1)));
    assert_eq!(between_others(&nested(64)).clean().records.len(), 3);
    assert_eq!(read(format!("{{\"value\":[{}]}}", nested(64))).clean().records.len(), 1);
    assert_skipped(&between_others(&nested(65)), "64 levels");
    assert_skipped(&read(format!("[{},{},{}]", alert("A"), nested(9999), alert("C"))), "64 levels");
}

#[test]
fn wrappers_cannot_nest_without_end() {
    let text = format!("{}{}{}", "{\"data\":[".repeat(20), alert("B"), "]}".repeat(20));
    assert_skipped(&between_others(&text), "no record");
}

#[test]
fn a_stix_pattern_cannot_nest_without_end() {
    let pattern = format!("{}[url:value = 'a.example']{}", "(".repeat(40), ")".repeat(40));
    let indicator = json!({"type": "indicator", "id": "indicator--1", "pattern": pattern});
    read(indicator.to_string()).assert_problem("not valid STIX");
}

#[test]
fn a_small_record_cannot_flatten_to_a_huge_one() {
    let extra = format!("{{\"{}\":[{}0]}}", "k".repeat(50_000), "0,".repeat(1000));
    assert_skipped(&between_others(&with_extra(&extra)), "larger");
}

#[test]
fn problems_are_capped_and_all_counted() {
    let report = read(format!("{}\n{}", alert("A"), "{oops}\n".repeat(500))).report;
    assert_eq!((report.skipped, report.problems.len()), (500, MAX_PROBLEMS));
}

/// An input that tells how far it has been read.
struct Watched<'a>(Cursor<&'a [u8]>, &'a Cell<u64>);

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|_| self.1.set(self.1.get().max(self.0.position())))
    }
}

impl Seek for Watched<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

/// How much of the input had been read at the first event that `is_wanted`.
fn read_until(bytes: &[u8], is_wanted: fn(&Event) -> bool) -> usize {
    let furthest = Cell::new(0);
    let stop =
        |event| if is_wanted(&event) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let report = soc_formats::read(Watched(Cursor::new(bytes), &furthest), &plain(), stop).unwrap();
    assert!(report.stopped && report.checkpoint.is_none());
    furthest.get() as usize
}

#[test]
fn what_holds_records_is_streamed_whatever_its_size() {
    let many = format!("{},", of_size(10_000)).repeat(600);
    for (open, close) in [("[", "]"), ("{\"hits\":{\"hits\":[", "]}}")] {
        let text = format!("{open}{many}{close}");
        let at = read_until(text.as_bytes(), |event| matches!(event, Event::Record { .. }));
        assert!(at < 2 * MIB, "{at}");
        assert_eq!(read(text).clean().records.len(), 600);
    }
}

#[test]
fn a_gzip_bomb_is_one_problem_and_can_be_stopped() {
    let mebibyte = gzip("x".repeat(MIB));
    let bomb = |size| {
        [gzip(alert("A") + "\n"), mebibyte.repeat(size), gzip(format!("\n{}", alert("C")))].concat()
    };
    assert_skipped(&read(bomb(12)), "4 MiB");
    let huge = bomb(2000);
    assert!(read_until(&huge, |event| matches!(event, Event::Progress { .. })) < huge.len() / 10);
}

#[test]
fn no_row_gets_a_long_name_from_its_heading() {
    let long = "é".repeat(5000);
    let files = [
        format!("id,timestamp,title,{long}\nA,,Scan,x\n"),
        format!("#fields\tts\tnote\t{long}\n1741082400\tScan\tx\n"),
        format!("#path\t{long}\n#fields\tts\tid.orig_h\n1741082400\t192.0.2.1\n"),
        format!("#Fields: date time c-ip cs-method {long}\n2025-03-04 10:00:00 192.0.2.1 GET x\n"),
        json!({"columns": ["id", "timestamp", "title", long], "rows": [["A", "", "Scan", "x"]]})
            .to_string(),
    ];
    for file in files {
        let record = format!("{:?}", read(&file).clean().records);
        let has = |chars| record.contains(&"é".repeat(chars));
        assert!(has(256) && !has(257), "{}", file.replace('é', ""));
    }
}

#[test]
fn a_line_that_flattens_to_too_much_is_skipped_rather_than_cut() {
    let heading = format!(
        "#path\tconn\n#fields\tts\tid.orig_h\t{}\n#types\ttime\taddr\tset[string]\n",
        "n".repeat(256)
    );
    let row = |elements| format!("1741082400\t192.0.2.1\t{}\n", "a,".repeat(elements));
    let outcome = read(heading + &row(2) + &row(130_000));
    assert_eq!((outcome.records.len(), outcome.problem_lines()), (1, vec![5]));
    outcome.assert_problem("larger");
}

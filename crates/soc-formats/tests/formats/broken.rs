//! A bad record is skipped, counted and reported, and the rest loads.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::ControlFlow;

use serde_json::json;

use crate::support::{alert, fixture, gzip, plain, read};

fn broken_records() -> Vec<String> {
    let whole = alert("B");
    let changes = [
        ("\"Scan\"", "Scan"),
        ("\"Scan\"", "\"Scan"),
        ("\"Scan\"", "Scan\""),
        ("\"Scan\",", "\"Scan\" "),
        ("\"Scan\"", r#""C:\Users""#),
        ("[1]", "[1"),
        ("[1]}}", "[1]}"),
        ("[1]}}", "[1]"),
    ];
    changes.iter().map(|(good, bad)| whole.replace(good, bad)).collect()
}

#[test]
fn a_broken_line_costs_only_itself() {
    let whole = alert("B");
    let cut = (1..whole.len()).map(|length| whole.get(..length).unwrap().to_owned());
    let others = ["[12:00] restarted", "42", "null", "}"].map(String::from);
    for bad in broken_records().into_iter().chain(cut).chain(others) {
        let outcome = read(format!("{}\n{bad}\n{}\n", alert("A"), alert("C")));
        assert_eq!(outcome.column("id"), json!(["A", "C"]), "{bad}");
        assert_eq!((outcome.report.skipped, outcome.problem_lines()), (1, vec![2]), "{bad}");
    }
}

#[test]
fn a_broken_element_costs_only_itself() {
    for bad in broken_records().into_iter().chain(["42".into(), "null".into()]) {
        for (open, close) in [("[", "]"), ("{\"value\":[", "]}")] {
            for (between, line) in [(",", 1), (",\n", 2)] {
                let text = [alert("A"), bad.clone(), alert("C")].join(between);
                let outcome = read(format!("{open}{text}{close}"));
                assert_eq!(outcome.column("id"), json!(["A", "C"]), "{open}{text}");
                assert_eq!(outcome.problem_lines(), [line], "{open}{text}");
            }
        }
    }
}

#[test]
fn a_broken_indented_record_is_one_problem() {
    let outcome = read(fixture("hayabusa.json").replace("\"crit\"", "crit"));
    assert_eq!(outcome.column("title"), json!(["Log cleared"]));
    assert_eq!(outcome.problem_lines(), [1]);
}

#[test]
fn a_log_that_starts_in_the_middle_of_a_line_is_recognised() {
    let outcome = read(format!("an\"}}\n{}\n", alert("A")));
    assert_eq!((outcome.column("id"), outcome.problem_lines()), (json!(["A"]), vec![1]));
}

#[test]
fn an_export_that_is_cut_short_says_so() {
    let text = format!("{{\"value\":[{},{}]}}", alert("A"), alert("B"));
    for length in 1..text.len() {
        let outcome = read(text.get(..length).unwrap());
        outcome.assert_problem("cut short");
        assert_eq!(outcome.records.is_empty(), length < 10 + alert("A").len());
    }
}

#[test]
fn a_ragged_row_is_never_misread() {
    for bad in [
        "B,2025-03-04",
        "B,2025-03-04,Scan, again,wks-1",
        "B,2025-03-04,Scan, again,",
        "B,\"2025,Scan,x",
        "#B,x",
    ] {
        let outcome = read(format!("id,timestamp,title,host\nA,,Scan,\n{bad}\nC,,Scan,\n"));
        assert_eq!(outcome.column("id"), json!(["A", "C"]), "{bad}");
        assert_eq!((outcome.report.skipped, outcome.problem_lines()), (1, vec![3]), "{bad}");
    }
}

#[test]
fn rows_above_the_header_are_reported() {
    let row = "A,2025-03-04,Scan,wks-1\n";
    read(format!("{row}{row}id,timestamp,title,host\n{row}")).assert_problem("above the header");
}

#[test]
fn other_containers_report_their_bad_lines() {
    let cases = [
        ("cef.log", "kernel: link is up"),
        ("cef.log", "CEF:0|Acme|Wall"),
        ("zeek.log", "1741082400.5\tC2"),
        ("list.txt", "203.0.113.300"),
        ("list.txt", "192.0.2.1 - - GET /index.html"),
        ("urlhaus.csv", "10,,no url,online,,,,,"),
        ("suricata.jsonl", r#"{"weather": "fine"}"#),
        ("assets.csv", ",,Ann,low"),
    ];
    for (name, bad) in cases {
        let text = fixture(name);
        let outcome = read(format!("{text}{bad}\n"));
        assert_eq!(outcome.records, read(&text).records);
        assert_eq!(outcome.problem_lines(), [text.lines().count() as u64 + 1], "{bad}");
        assert_eq!(outcome.report.skipped, 1);
    }
}

#[test]
fn an_unrecognised_file_is_one_problem_that_says_what_to_do() {
    let unknown = [
        "Dear team,\nplease block\n192.0.2.1\n".to_owned(),
        "When,Rule\n2025-03-04,Scan\n".into(),
        "2025-03-04 10:00:00 INFO worker: started\n".into(),
        "{\"weather\": \"fine\"}\n".repeat(50),
        "#separator \\x09\n#fields\tname\tuid\nscripts\tC1\n".into(),
        r#"{"id": {"0": "A", "1": "B"}, "title": {"0": "a", "1": "b"}, "timestamp": {"0": 1}}"#
            .into(),
        "\0".repeat(100),
    ];
    for text in unknown {
        let outcome = read(&text);
        outcome.assert_problem("`fields`");
        assert_eq!((outcome.report.kind, outcome.report.records), (None, 0), "{text}");
    }
    read(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1").assert_problem("save it as CSV");
    read(b"\xfd7zXZ\0\0\x04").assert_problem("xz");
}

#[test]
fn a_logged_url_cannot_pose_as_a_header() {
    let url = "http://a.example/,id,timestamp,title,x";
    let cef = read(format!("{}CEF:0|a|b|1|2|Hit|5|request={url}\n", fixture("cef.log")));
    assert_eq!(cef.clean().records.len(), 3);
    assert_eq!(read(format!("192.0.2.1\n{url}\n192.0.2.2\n")).clean().records.len(), 3);
}

#[test]
fn damaged_gzip_keeps_what_came_before() {
    let packed = [gzip(alert("A") + "\n"), gzip(alert("B"))[..10].to_vec()].concat();
    let outcome = read(packed);
    assert_eq!(outcome.column("id"), json!(["A"]));
    outcome.assert_problem("gzip");
}

#[test]
fn a_failing_disk_is_an_error_and_no_problem() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::PermissionDenied.into())
        }
    }
    impl Seek for Failing {
        fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
            Ok(100)
        }
    }
    let error = soc_formats::read(Failing, &plain(), |_| ControlFlow::Continue(())).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::PermissionDenied);
}

//! zstd files and zip archives.

use std::io::{Cursor, Write};
use std::ops::ControlFlow;

use proptest::prelude::*;
use proptest::sample::Index;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;
use soc_formats::{Event, MAX_PROBLEMS, Resumed};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::support::{alert, fixture, fixtures, gzip, plain, read, read_with, seeded};
use crate::workbooks::{sheet, workbook};

pub(crate) fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    compress_to_vec(bytes.as_ref(), CompressionLevel::Fastest)
}

pub(crate) fn zip_with(members: &[(&str, &[u8])], options: SimpleFileOptions) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(name, options).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub(crate) fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    zip_with(members, SimpleFileOptions::default().compression_level(Some(1)))
}

pub(crate) fn stored(members: &[(&str, &[u8])]) -> Vec<u8> {
    zip_with(members, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))
}

/// Offsets in an entry of the central directory.
pub(crate) const FLAGS: usize = 8;
pub(crate) const METHOD: usize = 10;
pub(crate) const CRC: usize = 16;
pub(crate) const SIZE: usize = 24;
pub(crate) const HEADER_START: usize = 42;

/// Changes what the directory says of a member.
pub(crate) fn patched(mut zip: Vec<u8>, name: &str, offset: usize, bytes: &[u8]) -> Vec<u8> {
    let entry = zip.windows(name.len()).rposition(|part| part == name.as_bytes()).unwrap() - 46;
    zip[entry + offset..][..bytes.len()].copy_from_slice(bytes);
    zip
}

/// An archive of the alerts A and C, with a member `b.log` between them.
pub(crate) fn around(content: &[u8]) -> Vec<u8> {
    zip(&[("a.log", alert("A").as_bytes()), ("b.log", content), ("c.log", alert("C").as_bytes())])
}

#[track_caller]
pub(crate) fn assert_costs_only_itself(archive: Vec<u8>, words: &str) {
    let outcome = read(archive);
    outcome.assert_problem(words);
    outcome.assert_problem("in \"b.log\"");
    assert_eq!((outcome.column("id"), outcome.report.skipped), (json!(["A", "C"]), 1));
}

#[test]
fn every_format_reads_the_same_however_it_is_packed() {
    for (name, text) in fixtures() {
        let (bare, member) = (read(&text), [(&*name, text.as_bytes())]);
        let (first, second) = text.as_bytes().split_at(text.len() / 2);
        let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0ab".to_vec();
        let packed = [
            zstd(&text),
            [skippable, zstd(first), zstd(second)].concat(),
            zip(&member),
            stored(&member),
            zip(&[("a.gz", &gzip(&text))]),
            zip(&[("a.zip", &stored(&[("b.zip", &zip(&[("c.zst", &zstd(&text))]))]))]),
        ];
        for (index, bytes) in packed.iter().enumerate() {
            let outcome = read(bytes);
            assert_eq!(outcome.records, bare.records, "{name} {index}");
            let mut expected = bare.report.clone();
            expected.checkpoint = None;
            assert_eq!(outcome.report, expected, "{name} {index}");
        }
    }
}

#[test]
fn damaged_zstd_keeps_what_came_before() {
    let text = format!("{}\n{}\n", alert("A"), " ".repeat(200_000));
    let mut packed = zstd(text);
    let outcome = read(&packed[..packed.len() - 6]);
    assert_eq!(outcome.column("id"), json!(["A"]));
    outcome.assert_problem("zstd");
    assert!(
        read_with(&packed[..packed.len() - 6], &plain().growing(true)).clean().report.unfinished
    );
    *packed.last_mut().unwrap() ^= 1;
    read(packed).assert_problem("corrupt");
}

#[test]
fn members_make_one_report_and_clutter_is_no_problem() {
    let (list, log) = (fixture("list.txt"), format!("{}\noops\n", alert("A")));
    let members: [(&str, &[u8]); 7] = [
        ("out/", b""),
        ("out/.DS_Store", b"\0\0\0\x01Bud1"),
        ("__MACOSX/out/._a.json", b"\0\x05\x16\x07"),
        ("out/empty.log", b""),
        ("../../a.json", log.as_bytes()),
        ("out/list.txt", list.as_bytes()),
        ("out/dates.csv", b"id,timestamp,title\nB,03/04/2025,Scan\nC,25/04/2025,Scan\n"),
    ];
    let outcome = read(zip(&members));
    assert_eq!(outcome.report.format().unwrap(), "native, list");
    assert_eq!(outcome.report.records, 3 + read(&list).report.records);
    assert_eq!((outcome.report.skipped, outcome.problem_lines()), (1, vec![2]));
    outcome.assert_problem("in \"../../a.json\": the entry is not valid JSON");
}

#[test]
fn a_bad_member_costs_only_itself() {
    let with = |offset, bytes| patched(around(alert("B").as_bytes()), "b.log", offset, bytes);
    assert_costs_only_itself(with(CRC, b"oops"), "checksum");
    assert_costs_only_itself(with(FLAGS, &[1]), "encrypted");
    assert_costs_only_itself(with(METHOD, &[14]), "method");
    assert_costs_only_itself(with(HEADER_START, &[3]), "corrupt");
    assert_costs_only_itself(around(b"Dear team,\n"), "not recognised");
    assert_costs_only_itself(around(b"PK\x03\x04 and no more"), "cut short");
}

#[test]
fn members_of_one_name_are_both_read() {
    let mut archive = around(alert("B").as_bytes());
    for at in 0..archive.len() {
        if archive[at..].starts_with(b"b.log") {
            archive[at] = b'a';
        }
    }
    assert_eq!(read(archive).clean().column("id"), json!(["A", "B", "C"]));
}

#[test]
fn equal_alerts_in_two_members_are_copies() {
    let log = |ids: &str| ids.split(' ').map(|id| alert(id) + "\n").collect::<String>();
    let [a, b, c] = ["A A B", "A C A A", "B A"].map(log);
    let archive = zip(&[("a", a.as_bytes()), ("b", b.as_bytes()), ("c", c.as_bytes())]);
    assert_eq!(read(archive).clean().column("id"), json!(["A", "A", "B", "C", "A"]));
}

#[test]
fn an_allow_list_is_known_by_its_own_name_or_its_archives() {
    let archive = zip(&[("out/allowlist.txt", b"192.0.2.1\n"), ("out/c2.txt", b"192.0.2.2\n")]);
    let outcome = read_with(&archive, &plain().named("lists.zip"));
    assert_eq!(outcome.column("indicator"), json!(["192.0.2.2"]));
    outcome.assert_problem("allowlist.txt");
    assert_eq!(read_with(&archive, &plain().named("allowlists.zip")).records.len(), 0);
}

#[test]
fn a_members_own_date_gives_the_year() {
    let time = DateTime::from_date_and_time(2022, 4, 1, 0, 0, 0).unwrap();
    let line = b"Mar  4 09:15:00 fw CEF:0|a|b|1|2|Hit|5|";
    let archive = zip_with(&[("a", line)], SimpleFileOptions::default().last_modified_time(time));
    assert_eq!(read(archive).column("timestamp"), json!(["2022-03-04T09:15:00Z"]));
}

#[test]
fn an_archive_that_is_being_copied_waits() {
    let inner = zip(&[("a", alert("A").as_bytes())]);
    let (archive, growing) =
        (stored(&[("a.zip", &inner), ("b", b"192.0.2.1")]), plain().growing(true));
    for length in 1..archive.len() {
        let report = read_with(&archive[..length], &growing).clean().report;
        assert!(report.unfinished && report.records == 0, "{length}");
        assert_eq!(read(&archive[..length]).report.problems.len(), 1, "{length}");
    }
    let report = read_with(&archive, &growing).clean().report;
    assert!(!report.unfinished && report.records == 2);
    let empty = read_with("", &growing).report.checkpoint.unwrap();
    let resumed =
        soc_formats::resume(Cursor::new(archive), &growing, &empty, |_| ControlFlow::Continue(()));
    assert!(matches!(resumed, Ok(Resumed::Void)));
}

#[test]
fn other_documents_are_one_problem() {
    let cases = [
        (["[Content_Types].xml", "word/document.xml"], "Office document"),
        (["[Content_Types].xml", "xl/workbook.bin"], "save it as xlsx"),
        (["mimetype", "content.xml"], "OpenDocument"),
        (["META-INF/MANIFEST.MF", "A.class"], "Java"),
    ];
    for (names, words) in cases {
        read(zip(&names.map(|name| (name, &b"<x/>"[..])))).assert_problem(words);
    }
}

#[test]
fn problems_of_all_members_are_capped_and_counted() {
    let names: Vec<String> = (0..30).map(|n| n.to_string()).collect();
    let members: Vec<_> = names.iter().map(|name| (&**name, &b"Dear team,\n"[..])).collect();
    let report = read(stored(&members)).report;
    assert_eq!((report.skipped, report.problems.len()), (30, MAX_PROBLEMS));
}

#[test]
fn progress_keeps_coming_and_can_stop_the_read() {
    let log = format!("{}\n{}\n", alert("B"), " ".repeat(4 << 20));
    let archive = around(log.as_bytes());
    let read_until = |count: usize| {
        let mut seen = Vec::new();
        let report = soc_formats::read(Cursor::new(&archive), &plain(), |event| {
            if let Event::Progress { bytes, checkpoint } = event {
                assert!(checkpoint.is_none() && bytes <= archive.len() as u64);
                seen.push(bytes);
            }
            if seen.len() == count { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        (report.unwrap(), seen)
    };
    let (report, seen) = read_until(usize::MAX);
    assert!(!report.stopped && seen.is_sorted() && seen.len() >= 4, "{seen:?}");
    for count in [1, 3] {
        let (report, seen) = read_until(count);
        assert!(report.stopped && report.records < 3 && seen.len() == count);
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn damage_never_panics_or_loses_a_record_in_silence(
        kind in 0..3_usize,
        edits in prop::collection::vec(any::<(Index, u8)>(), 1..4),
    ) {
        let mut bytes = match kind {
            0 => zstd(alert("A")),
            1 => zip(&[("a", alert("A").as_bytes())]),
            _ => workbook(&[("S", &sheet(&["id|timestamp|title", "A|d45720|Scan"]))], "", ""),
        };
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        let report = read(&bytes).report;
        prop_assert!(report.records == 1 || !report.problems.is_empty());
    }
}

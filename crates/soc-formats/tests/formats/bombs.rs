//! The limits of archives and workbooks.

use serde_json::json;

use crate::archives::{
    HEADER_START, SIZE, around, assert_costs_only_itself, patched, stored, zip, zstd,
};
use crate::support::{alert, gzip, read};
use crate::workbooks::{STYLES, one_alert, packed, parts, sheet, workbook};

const MIB: usize = 1 << 20;

fn declaring(size: u32) -> Vec<u8> {
    patched(around(alert("B").as_bytes()), "b.log", SIZE, &size.to_le_bytes())
}

/// A zstd frame with a window of `2^window` bytes: `start`, then `mebibytes` of spaces.
fn zstd_run(window: u8, start: &[u8], mebibytes: usize) -> Vec<u8> {
    let block = |size: usize, kind: u32| ((size as u32) << 3 | kind).to_le_bytes()[..3].to_vec();
    let run = [block(MIB / 8, 2), vec![b' ']].concat();
    let header = vec![0x28, 0xb5, 0x2f, 0xfd, 0, (window - 10) << 3];
    [header, block(start.len(), 0), start.to_vec(), run.repeat(mebibytes * 8), block(0, 1)].concat()
}

/// Bytes that do not compress.
fn noise(length: usize) -> Vec<u8> {
    let next = |x: &u32| Some(x.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(1), next).take(length).map(|x| (x >> 24) as u8).collect()
}

#[test]
fn an_archive_may_unpack_to_four_gibibytes() {
    assert_costs_only_itself(declaring(u32::MAX - 1), "4 GiB");
}

#[test]
fn a_member_may_not_unpack_past_the_ratio() {
    assert_costs_only_itself(declaring(40 << 20), "ratio");
    assert_costs_only_itself(around(&zstd_run(17, alert("B").as_bytes(), 40)), "ratio");
    // The allowance is for the whole file, and the ratio counts from its stored bytes.
    let inner = stored(&[("x", &gzip(" ".repeat(MIB)).repeat(40))]);
    assert_costs_only_itself(around(&inner), "ratio");
}

#[test]
fn a_declared_size_is_not_trusted() {
    assert_costs_only_itself(declaring(10), "declares");
}

#[test]
fn members_may_not_overlap() {
    let archive = patched(around(alert("A").as_bytes()), "b.log", HEADER_START, &[0; 4]);
    assert_costs_only_itself(archive, "overlaps");
}

#[test]
fn an_archive_may_have_ten_thousand_members() {
    let names: Vec<String> = (0..10_000).map(|n| format!("{n}/")).collect();
    let folders = stored(&names.iter().map(|name| (&**name, &b""[..])).collect::<Vec<_>>());
    read(&folders).clean();
    assert_costs_only_itself(around(&folders), "10,000 members");
}

#[test]
fn archives_may_nest_three_deep() {
    let nested = |depth| (0..depth).fold(alert("B").into_bytes(), |inner, _| zip(&[("x", &inner)]));
    assert_eq!(read(around(&nested(2))).clean().records.len(), 3);
    assert_costs_only_itself(around(&nested(3)), "nesting limit");
}

#[test]
fn an_inner_archive_is_held_up_to_a_size() {
    let archive = around(&zip(&[("x", alert("B").as_bytes())]));
    let size = (257_u32 << 20).to_le_bytes();
    assert_costs_only_itself(patched(archive, "b.log", SIZE, &size), "256 MiB");
}

#[test]
fn a_zstd_window_may_take_128_mebibytes() {
    let with_window = |window| read(zstd_run(window, alert("A").as_bytes(), 0));
    assert_eq!(with_window(27).clean().records.len(), 1);
    with_window(28).assert_problem("128 MiB");
}

#[test]
fn a_compressed_log_has_no_limit() {
    let log = [zstd(alert("A") + "\n"), zstd_run(17, b"", 34), zstd(alert("C"))].concat();
    assert_eq!(read(log).clean().column("id"), json!(["A", "C"]));
}

#[test]
fn a_part_of_a_workbook_has_a_size_limit() {
    let book = || workbook(&[("S", &one_alert("A"))], "", "");
    let cases = [
        ("xl/sharedStrings.xml", 257_u32, "256 MiB"),
        ("xl/worksheets/sheet0.xml", 1025, "1024 MiB"),
        ("xl/styles.xml", 17, "16 MiB"),
        ("xl/sharedStrings.xml", 100, "ratio"),
    ];
    for (part, size, words) in cases {
        let outcome = read(patched(book(), part, SIZE, &(size << 20).to_le_bytes()));
        outcome.assert_problem(words);
        outcome.assert_problem(part);
        assert_eq!(outcome.records.len(), 0);
    }
}

#[test]
fn cells_cannot_multiply_a_shared_string() {
    let (text, rows) = ("x".repeat(MIB), sheet(&["s0|s0"; 150]));
    let sheets = [("Big", &*rows), ("Small", &one_alert("A"))];
    read(workbook(&sheets[..1], &text, "")).assert_problem("ratio");
    // A large picture makes room under the ratio.
    let parts = parts(&sheets, &text, "");
    let (picture, mut members) = (noise(2 * MIB), Vec::new());
    members.extend(parts.iter().map(|(path, xml)| (&**path, xml.as_bytes())));
    members.push(("xl/media/image1.png", &picture));
    let outcome = read(stored(&members));
    assert_eq!(outcome.column("id"), json!(["A"]));
    outcome.assert_problem("sheet \"Big\": its cells are past the size limit of 256 MiB");
}

#[test]
fn styles_cannot_multiply_a_number_format() {
    let mut parts = parts(&[("S", &one_alert("A"))], "", "");
    let format =
        format!(r#"<numFmts><numFmt numFmtId="200" formatCode="{}"/></numFmts>"#, "0".repeat(MIB));
    let styles = format!("{format}<cellXfs>{}", r#"<xf numFmtId="0"/>"#.repeat(300));
    parts.last_mut().unwrap().1 = STYLES.replace("<cellXfs>", &styles);
    read(packed(&parts)).assert_problem("256 MiB in memory");
}

#[test]
fn sheets_cannot_share_one_part() {
    let rows: String = noise(20_000).iter().map(|n| format!("<!--{n}-->")).collect();
    let mut parts =
        parts(&[("One", &(one_alert("A") + &rows)), ("Two", ""), ("Three", "")], "", "");
    let links = &mut parts.iter_mut().find(|(path, _)| path.ends_with("xml.rels")).unwrap().1;
    *links = links.replace("sheet1", "sheet0").replace("sheet2", "sheet0");
    let problems = read(packed(&parts)).report.problems;
    assert!(problems.last().unwrap().message.raw().contains("overlaps another sheet"));
}

//! No input makes a parser panic.

use std::io::Cursor;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;
use soc_formats::MAX_PROBLEMS;

use crate::support::{fixtures, gzip, read, seeded};

const PIECES: &[&[u8]] = &[
    b"\"",
    b"\\",
    b"\n",
    b"\r",
    b"\r\n",
    b"\t",
    b" ",
    b",",
    b";",
    b"|",
    b"=",
    b":",
    b"{",
    b"}",
    b"[",
    b"]",
    b"#",
    b"'",
    b"\0",
    b"\xff",
    b"\xc3",
    b"\xef\xbb\xbf",
    b"\\u",
    b"\\x",
    b"\\ud800",
    b"CEF:0|",
    b"#fields\t",
    b"{\"data\":[",
    b"03/04/2025",
    b"25/04/2025",
    b"-",
    b".",
    b"99999999999999999999",
    "İ".as_bytes(),
    "😀".as_bytes(),
];

/// One of the texts, twice over, with pieces put in and cut out.
pub(crate) fn damaged(texts: Vec<(String, String)>) -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec((any::<Index>(), 0..12_usize, select(PIECES)), 0..6);
    (select(texts), edits).prop_map(|((_, text), edits)| {
        let mut bytes = text.repeat(2).into_bytes();
        for (at, cut, piece) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + cut.saturating_sub(5)), piece.iter().copied());
        }
        bytes
    })
}

fn concatenated(words: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(words), 0..12).prop_map(|words| words.concat())
}

fn assert_reads_within_limits(bytes: &[u8]) {
    let report = read(bytes).report;
    assert!(report.problems.len() <= MAX_PROBLEMS);
    assert!(report.skipped == 0 || !report.problems.is_empty());
    let table = soc_formats::read_table(Cursor::new(bytes), "id").unwrap();
    assert!(table.rows.iter().all(|row| row.get("id").is_some()));
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn damaged_files_of_every_format(bytes in damaged(fixtures())) {
        assert_reads_within_limits(&bytes);
    }

    #[test]
    fn any_bytes_in_any_encoding(
        start in select(vec![&b""[..], b"\xff\xfe", b"\xfe\xff", b"\x1f\x8b\x08", b"{", b"[{"]),
        bytes in prop::collection::vec(any::<u8>(), 0..100),
    ) {
        let bytes = [start, &bytes].concat();
        assert_reads_within_limits(&bytes);
        if bytes.len() % 8 == 0 {
            assert_reads_within_limits(&gzip(&bytes));
        }
    }

    #[test]
    fn any_time(text in concatenated(&[
        "0", "1", "13", "99", "2025", "9999", "45741", "1742925600", ":", "/", "-", "+", ".", ",", " ",
        "T", "Z", "e", "Mar", "PM", "GMT", "İ", "−", "/Date(", ")/", "10:00:00",
    ])) {
        let outcome = read(json!({"id": "1", "title": "t", "timestamp": text}).to_string());
        prop_assert_eq!(outcome.records.len(), 1);
    }

    #[test]
    fn any_stix_pattern(pattern in concatenated(&[
        "[", "]", "(", ")", "'", "\\", ",", " ", "=", "url:value", "a.example", " OR ", " AND ",
        " IN ", " NOT ", " WITHIN ", "[*]", "é", "[url:value = 'a.example']",
    ])) {
        let object = json!({"type": "indicator", "id": "indicator--1", "pattern": pattern});
        let report = read(object.to_string()).report;
        prop_assert!(report.records + report.ignored + report.skipped > 0);
    }

    #[test]
    fn any_embedded_text(text in concatenated(&[
        "a", "=", "\"", "\\", ",", " ", "|", "é", ": ", " ¦ ", "[", "{", "}", "src", "\\n",
    ])) {
        let lines = [
            json!({"index": "notable", "_raw": text}),
            json!({"RuleTitle": "t", "Level": "low", "Details": text}),
            json!({"SystemAlertId": "1", "Entities": text}),
        ];
        prop_assert_eq!(read(lines.map(|line| line.to_string()).join("\n")).records.len(), 3);
        prop_assert_eq!(read(format!("fw CEF:0|a|b|1|2|n|5|{text}")).records.len(), 1);
        for line in ["", "<13>", "<13>1 - h a - - [", "LEEF:2.0|a|b|1|2|", "a=b c="] {
            assert_reads_within_limits(format!("{line}{text} CEF:0|a|b|1|2|n|5|{text}").as_bytes());
        }
    }

    #[test]
    fn json_values_come_out_as_serde_json_reads_them(text in any::<String>(), number in any::<f64>()) {
        let record = json!({"id": "1", "title": "t", "timestamp": null, "x": [text, {"y": number}]});
        let outcome = read(format!("{record:#}")).clean();
        let values: Vec<_> = outcome.alerts()[0].fields.raw().map(|field| field.value).collect();
        prop_assert_eq!(values, ["1", "t", &text, &json!(number).to_string()]);
    }
}

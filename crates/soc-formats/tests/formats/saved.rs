//! Files as people save them give the same result as a clean one.

use serde_json::json;

use crate::support::{alert, fixture, fixtures, gzip, read, utf16};

#[test]
fn every_format_reads_the_same_in_every_encoding() {
    for (name, text) in fixtures() {
        let clean = read(&text).clean();
        let (first, second) = text.as_bytes().split_at(text.len() / 2);
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let saved = [
            ("gzip", gzip(&text)),
            ("two gzip members", [gzip(first), gzip(second)].concat()),
            ("BOM and CRLF", windows.clone().into_bytes()),
            ("CR", text.replace('\n', "\r").into_bytes()),
            ("UTF-16LE", utf16(&windows, u16::to_le_bytes)),
            ("UTF-16BE", utf16(&windows, u16::to_be_bytes)),
            ("UTF-16 without a BOM", utf16(&text, u16::to_le_bytes)),
            ("UTF-16 in gzip", gzip(utf16(&windows, u16::to_le_bytes))),
            ("Windows-1252", encoding_rs::WINDOWS_1252.encode(&text).0.into_owned()),
            ("no last line end", text.trim_end().into()),
            ("blank lines at the end", format!("{text}\n \n").into_bytes()),
            ("copied and truncated", format!("{}{text}", "\0".repeat(5000)).into_bytes()),
        ];
        for (how, bytes) in saved {
            let outcome = read(bytes);
            assert_eq!(outcome.report.problems, [], "{name}, {how}");
            assert_eq!(outcome.records, clean.records, "{name}, {how}");
        }
    }
}

#[test]
fn utf8_and_windows_1252_can_share_a_file_and_a_value() {
    let rows = b"id,timestamp,title\nA,,caf\xc3\xa9\nB,,caf\xe9\nC,,\xc3\xa9t\xe9\n";
    assert_eq!(read(rows).clean().column("title"), json!(["café", "café", "été"]));
}

#[test]
fn half_a_character_at_the_end_of_utf16_is_left_out() {
    let whole = utf16("id,timestamp,title\nA,,Scan😀", u16::to_be_bytes);
    for missing in 1..4 {
        let cut = &whole[..whole.len() - missing];
        for bytes in [cut.to_vec(), gzip(cut)] {
            assert_eq!(read(bytes).clean().column("title"), json!(["Scan"]));
        }
    }
}

#[test]
fn a_table_reads_the_same_however_a_spreadsheet_saved_it() {
    let (header, one, two) = (
        "id,timestamp,title,severity,src_ip",
        "A-1,2025-03-04T10:00:00Z,Scan,high,192.0.2.1",
        "A-2,2025-03-04T11:00:00Z,Login,low,",
    );
    let text = format!("{header}\n{one}\n{two}\n");
    let saved = [
        text.replace(',', ";"),
        text.replace(',', "\t"),
        text.replace(',', " | "),
        text.replace(',', ", "),
        text.replace('\n', ",\n"),
        text.replace("high", "ＨＩＧＨ"),
        format!("sep=;\n{}", text.replace(',', ";")),
        format!("{header}\n{one},\n{two},\n"),
        format!(" ID ,TimeStamp,Title,SEVERITY,Src IP\n{one}\n{two}\n"),
        format!("Alerts report,,,,\nExported,today\n\n{text}"),
        format!("{header}\n\n{one}\n,,,,\n{two}\nTotal,,,2,\n"),
        format!("{header}\n{one}\n\u{feff}{header}\n{two}\n"),
        format!("```csv\n{text}```\n"),
    ];
    let clean = read(&text).clean().summaries();
    assert_eq!(clean[1]["id"], "A-2");
    for text in saved {
        assert_eq!(read(&text).clean().summaries(), clean, "{text}");
    }
}

#[test]
fn a_code_that_was_saved_as_a_decimal_is_the_same_code() {
    let notable = "_time,search_name,status\n1741082400,Brute force,5.0\n";
    assert_eq!(read(notable).clean().column("status"), json!(["closed"]));
    let finding = r#"{"class_uid": 2004.0, "time": 1741082400000, "message": "Trail deleted"}"#;
    assert_eq!(read(finding).clean().column("title"), json!(["Trail deleted"]));
}

#[test]
fn cells_keep_what_only_looks_like_syntax() {
    let text = "title\tid\ttimestamp\n\"C:\\a b.exe\" -x\t1\t\n# of logins\t2\t\n# a remark\n";
    assert_eq!(read(text).clean().column("title"), json!(["\"C:\\a b.exe\" -x", "# of logins"]));
}

#[test]
fn a_feed_that_went_through_a_spreadsheet_loses_its_extra_quotes() {
    let text = "ioc_id,ioc_value,threat_type\n1,\" \"\"c2.example\"\"\",\" \"\"botnet_cc\"\"\"\n";
    assert_eq!(read(text).clean().column("indicator"), json!(["c2.example"]));
}

#[test]
fn json_reads_the_same_in_any_arrangement() {
    let (one, two) = (alert("A-1"), alert("A-2"));
    let pretty = |text: &str| format!("{:#}", text.parse::<serde_json::Value>().unwrap());
    let arranged = [
        format!("{one}{two}"),
        format!(r#"{{"0": {one}, "1": {two}}}"#),
        format!("{one},\n{two},"),
        format!("{}\n{}", pretty(&one), pretty(&two)),
        format!("// exported\n[{one},{two},]"),
        format!("[{one}]\n[{two}]"),
        pretty(&format!(r#"{{"skip": [{{"a": "]"}}], "value": [{one}, {two}], "next": null}}"#)),
        format!(
            r#"{{"hits": {{"hits": [{{"_source": {one}}}, {{"_id": "2", "_source": {two}}}]}}}}"#
        ),
        format!(
            r#"{{"type": "doc", "value": {{"source": {one}}}}} {{"id": "e", "detail": {two}}}"#
        ),
    ];
    let clean = read(format!("{one}\n{two}\n")).clean();
    for text in arranged {
        assert_eq!(read(&text).clean().alerts(), clean.alerts(), "{text}");
    }
}

#[test]
fn json_escapes_are_undone_and_odd_ones_cost_no_record() {
    let text = r#"{"id": "1", "timestamp": NaN, "title": "\u00e9\ud83d\ude00\ud800\/\\u\n\"x"}"#;
    assert_eq!(read(text).clean().column("title"), json!(["é😀\u{fffd}/\\u\n\"x"]));
}

#[test]
fn an_empty_file_or_export_is_no_problem() {
    let header = fixture("jira.csv").lines().next().unwrap().to_owned();
    for text in ["", "\u{feff}\r\n", "# nothing today\n", "[]", r#"{"value": []}"#, &header] {
        assert_eq!(read(text).clean().records, [], "{text}");
    }
    assert_eq!(read(header).report.format().as_deref(), Some("jira"));
}

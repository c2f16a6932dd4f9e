//! xlsx workbooks.

use std::io::Cursor;

use serde_json::json;

use crate::archives::{CRC, patched, zip};
use crate::support::read;

pub(crate) const STYLES: &str =
    r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#;

/// The XML of rows whose cells stand between bars. A cell is text, unless a letter before a digit
/// makes it a number, date, boolean or shared string, or it is an error.
pub(crate) fn sheet(rows: &[&str]) -> String {
    let cell = |text: &str| match text.as_bytes() {
        [] => "<c/>".into(),
        [b'#', ..] => format!(r#"<c t="e"><v>{text}</v></c>"#),
        [b'd', b'0'..=b'9', ..] => format!(r#"<c s="1"><v>{}</v></c>"#, text.split_at(1).1),
        [b'n' | b'b' | b's', b'0'..=b'9', ..] => {
            let (kind, value) = text.split_at(1);
            format!(r#"<c t="{kind}"><v>{value}</v></c>"#)
        }
        _ => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let row = |row: &&str| format!("<row>{}</row>", row.split('|').map(cell).collect::<String>());
    rows.iter().map(row).collect()
}

/// The paths and texts of a workbook with these named sheets.
pub(crate) fn parts(
    sheets: &[(&str, &str)],
    strings: &str,
    properties: &str,
) -> Vec<(String, String)> {
    let types = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: usize, kind, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{types}/{kind}" Target="{target}"/>"#)
    };
    let (mut parts, mut list, mut links) = (Vec::new(), String::new(), String::new());
    for (id, (name, rows)) in sheets.iter().enumerate() {
        let path = format!("worksheets/sheet{id}.xml");
        list += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        links += &link(id, "worksheet", &path);
        let xml = format!(
            r#"<worksheet><dimension ref="A1:XFD1048576"/><sheetData>{rows}</sheetData></worksheet>"#
        );
        parts.push((format!("xl/{path}"), xml));
    }
    let root = link(0, "officeDocument", "xl/workbook.xml");
    let others = [
        ("[Content_Types].xml", "<Types/>".into()),
        ("_rels/.rels", format!("<Relationships>{root}</Relationships>")),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>")),
        (
            "xl/workbook.xml",
            format!(
                r#"<workbook xmlns:r="{types}"><workbookPr {properties}/><sheets>{list}</sheets></workbook>"#
            ),
        ),
        ("xl/sharedStrings.xml", format!("<sst><si><t>{strings}</t></si></sst>")),
        ("xl/styles.xml", STYLES.into()),
    ];
    parts.extend(others.map(|(path, xml)| (path.to_owned(), xml)));
    parts
}

pub(crate) fn packed(parts: &[(String, String)]) -> Vec<u8> {
    zip(&parts.iter().map(|(path, xml)| (&**path, xml.as_bytes())).collect::<Vec<_>>())
}

pub(crate) fn workbook(sheets: &[(&str, &str)], strings: &str, properties: &str) -> Vec<u8> {
    packed(&parts(sheets, strings, properties))
}

pub(crate) fn one_alert(id: &str) -> String {
    sheet(&["id|timestamp|title", &format!("{id}|d45720|Scan")])
}

#[test]
fn a_sheet_reads_like_its_csv() {
    let rows = sheet(&[
        "|Alerts, March",
        "",
        "|ID|Timestamp|Title|Host|Seen|Score",
        "|n1001|d45720.385416666664|s0|ws-1|b1|n0.5",
        "",
        "|n12345678901234|d45720|Scan|#N/A",
        "|n3|d45720.38541805556|two\nlines",
    ]);
    let csv = "\"Alerts, March\"\n\nID,Timestamp,Title,Host,Seen,Score\n\
               1001,2025-03-04 09:15:00,\"Said \"\"hi\"\", left\",ws-1,TRUE,0.5\n\n\
               12345678901234,2025-03-04,Scan,,,\n3,2025-03-04 09:15:00.120,\"two\nlines\",,,\n";
    let book = workbook(&[("Empty", ""), ("March", &rows)], "Said \"hi\", left", "");
    let expected = read(csv).clean().records;
    assert_eq!(expected.len(), 3);
    assert_eq!(read(&book).clean().records, expected);
    assert_eq!(read(zip(&[("a.xlsx", &book)])).clean().records, expected);
}

#[test]
fn dates_may_count_from_1904() {
    let rows = sheet(&["id|timestamp|title", "A|d44258.5|Scan"]);
    let outcome = read(workbook(&[("S", &rows)], "", r#"date1904="1""#)).clean();
    assert_eq!(outcome.column("timestamp"), json!(["2025-03-04T12:00:00Z"]));
}

#[test]
fn each_sheet_has_its_own_format_and_problems() {
    let (list, notes) = (sheet(&["|192.0.2.1", "|http://a.example/x,y"]), sheet(&["Dear team"]));
    let book = workbook(&[("Alerts", &one_alert("A")), ("Notes", &notes), ("IOCs", &list)], "", "");
    let outcome = read(zip(&[("a.xlsx", &book)]));
    assert_eq!(outcome.column("indicator"), json!([null, "192.0.2.1", "http://a.example/x,y"]));
    outcome.assert_problem("in \"a.xlsx\", sheet \"Notes\": ");
}

#[test]
fn a_damaged_sheet_costs_only_itself() {
    let [a, b, c] = ["A", "B", "C"].map(one_alert);
    let book = |second: &str| workbook(&[("One", &a), ("Two", second), ("Three", &c)], "", "");
    let corrupt = patched(book(&b), "xl/worksheets/sheet1.xml", CRC, b"oops");
    for (bytes, words) in [(book("<row><c><v>1</row>"), "damaged"), (corrupt, "checksum")] {
        let outcome = read(bytes);
        assert_eq!(outcome.column("id"), json!(["A", "C"]));
        outcome.assert_problem("sheet \"Two\"");
        outcome.assert_problem(words);
    }
}

#[test]
fn a_far_cell_costs_little() {
    let far = r#"<row r="60000"><c r="XFD60000"><v>1</v></c></row>"#;
    let outcome = read(workbook(&[("S", &(one_alert("A") + far))], "", ""));
    assert_eq!((outcome.column("id"), outcome.problem_lines()), (json!(["A"]), vec![60_000]));
}

#[test]
fn a_lookup_table_may_be_a_workbook() {
    let rows = sheet(&["Tanks", "Tank ID|Level", "n7|n1.5", "|n2"]);
    let book = workbook(&[("Tanks", &rows), ("Empty", "")], "", "");
    let table = soc_formats::read_table(Cursor::new(book), "tank_id").unwrap();
    let rows: Vec<_> =
        table.rows.iter().map(|row| (row.get("tank_id"), row.get("level"))).collect();
    assert_eq!(rows, [(Some("7"), Some("1.5"))]);
    assert!(table.problems[0].message.raw().starts_with("in sheet \"Tanks\": the row has no"));
}

#[test]
fn a_workbook_can_be_mapped() {
    let book =
        workbook(&[("One", &one_alert("A")), ("Two", ""), ("Three", ""), ("Four", "")], "", "");
    let suggestion = soc_formats::suggest(Cursor::new(book), &crate::support::plain()).unwrap();
    assert!(suggestion.is_read && suggestion.fields["title"] == "title", "{suggestion:?}");
}

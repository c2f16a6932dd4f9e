//! Replies that give their records as columns and rows.

use serde_json::json;

use crate::support::read;

const CSV: &str = "id,timestamp,title,host,n\nA,2025-03-04,Scan,,7\nB,2025-03-05,Probe,ws-1,8\n";
const NAMES: [&str; 5] = ["id", "timestamp", "title", "host", "n"];
const ROWS: &str = r#"[["A","2025-03-04","Scan",null,7],["B","2025-03-05","Probe","ws-1",8]]"#;

/// `$rows` stands for the rows, `$names` for the names, and `$name` and `$ColumnName` for objects.
fn reply(text: &str) -> String {
    let objects = |key: &str| json!(NAMES.map(|name| json!({key: name, "type": "string"})));
    text.replace("$rows", ROWS)
        .replace("$names", &json!(NAMES).to_string())
        .replace("$name", &objects("name").to_string())
        .replace("$ColumnName", &objects("ColumnName").to_string())
}

#[test]
fn a_row_is_the_record_that_it_is_in_a_csv_file() {
    let cases = [
        r#"{"tables":[{"name":"PrimaryResult","columns":$name,"rows":$rows}]}"#,
        r#"{"tables":[{"columns":$name,"rows":[]},{"rows":$rows,"columns":$name}]}"#,
        r#"{"Tables":[{"TableName":"Table_0","Columns":$ColumnName,"Rows":$rows},
            {"TableName":"Table_1","Columns":[{"ColumnName":"Value"}],"Rows":[["{}"]]}]}"#,
        r#"[{"FrameType":"DataSetHeader","Version":"v2.0"},
            {"FrameType":"DataTable","TableKind":"QueryProperties","Columns":["Key"],"Rows":[[1]]},
            {"FrameType":"DataTable","TableKind":"PrimaryResult","Columns":$ColumnName,"Rows":$rows},
            {"FrameType":"DataSetCompletion","HasErrors":false,"Cancelled":false}]"#,
        r#"{"preview":false,"init_offset":0,"messages":[],"fields":$names,"rows":$rows}"#,
        r#"{"took":4,"is_partial":false,"columns":$name,"values":$rows}"#,
        r#"{"schema":$name,"datarows":$rows,"total":2,"size":2,"status":200}"#,
    ];
    let expected = read(CSV).clean();
    assert_eq!(expected.report.records, 2);
    for text in cases {
        assert_eq!(read(reply(text)).clean().alerts(), expected.alerts(), "{text}");
    }
}

#[test]
fn a_partial_result_says_so() {
    let cases = [
        (r#"{"tables":[{"columns":$name,"rows":$rows}],"error":{"code":"PartialError"}}"#, "error"),
        (r#"{"columns":$name,"rows":$rows,"cursor":"abc"}"#, "more results"),
        (r#"{"messages":[{"type":"FATAL"}],"fields":$names,"rows":$rows}"#, "error"),
        (
            r#"[{"Columns":$name,"Rows":$rows},{"FrameType":"DataSetCompletion","HasErrors":true}]"#,
            "error",
        ),
    ];
    for (text, words) in cases {
        let outcome = read(reply(text));
        outcome.assert_problem(words);
        assert_eq!((outcome.report.records, outcome.report.skipped), (2, 0), "{text}");
    }
}

#[test]
fn a_broken_row_costs_only_itself() {
    let cases = [
        (r#"["C","2025-03-04","Scan"]"#, "3 cells but 5 columns"),
        (r#"["C",oops,"Scan",1,2]"#, "not valid JSON"),
        (r#"{"Exceptions":["too large"]}"#, "no array of cells"),
    ];
    for (row, words) in cases {
        let text = reply(r#"{"columns":$name,"rows":$rows}"#).replace("7],", &format!("7],{row},"));
        let outcome = read(text);
        outcome.assert_problem(words);
        assert_eq!(outcome.column("id"), json!(["A", "B"]));
    }
    let text = reply(r#"{"columns":$name,"rows":$rows}"#);
    read(&text.as_bytes()[..text.len() - 9]).assert_problem("cut short");
}

#[test]
fn a_table_of_any_size_is_streamed() {
    let rows = vec![json!(["A", "2025-03-04", "x".repeat(70_000), null, 1]); 70];
    let text = reply(r#"{"tables":[{"columns":$name,"rows":@}]}"#);
    assert_eq!(read(text.replace('@', &json!(rows).to_string())).clean().report.records, 70);
}

#[test]
fn a_record_that_holds_a_table_stays_one_record() {
    let text =
        r#"{"id":"X","timestamp":"2025-03-04","title":"Query","columns":$names,"rows":$rows}"#;
    assert_eq!(read(reply(text)).clean().column("id"), json!(["X"]));
}

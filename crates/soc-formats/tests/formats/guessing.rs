//! Files of no known format, read by their column names or refused with the cause.

use std::io::Cursor;

use serde_json::json;

use crate::mappings::TEN;
use crate::support::{options, plain, read, read_with};

const TABLE: &str =
    "Detected At,Threat Name,Sev,Endpoint,Action\n2025-03-04 10:00,Dropper,High,ws-14,held\n";

#[test]
fn a_table_or_json_is_read_by_its_names_and_says_which() {
    let expected =
        json!([{"timestamp": TEN, "title": "Dropper", "severity": "HIGH", "host": "ws-14"}]);
    let entry = json!({"detectedAt": TEN, "threatName": "Dropper", "sev": "High", "endpoint": {"name": "ws-14"}});
    for text in [
        TABLE.to_owned(),
        format!(
            "Threats of the week\n\n{}",
            TABLE
                .replace(',', ";")
                .to_uppercase()
                .replace("DROPPER", "Dropper")
                .replace("WS-", "ws-")
        ),
        entry.to_string(),
        json!({"total": 1, "detections": [entry]}).to_string(),
    ] {
        let outcome = read(&text).clean();
        assert_eq!(outcome.summaries(), expected, "{text}");
        assert_eq!(outcome.report.format().as_deref(), Some("guessed"));
    }
    assert_eq!(
        json!(read(TABLE).report.guessed),
        json!({"timestamp": "Detected At", "title": "Threat Name", "severity": "Sev", "host": "Endpoint"})
    );
}

#[test]
fn a_later_entry_may_lack_fields() {
    let whole = json!({"time": TEN, "alert_name": "Dropper", "host": "ws-14"});
    let outcome = read(format!("{whole}\n{}\n", json!({"alert_name": "Miner", "time": TEN})));
    assert_eq!(outcome.clean().column("title"), json!(["Dropper", "Miner"]));
}

#[test]
fn guessing_can_be_turned_off() {
    let outcome = read_with(TABLE, &options(json!({"guess": false})));
    assert_eq!(outcome.report.records, 0);
    outcome.assert_problem("soc-mcp map FILE");
}

#[test]
fn doubt_is_refused_with_its_cause() {
    for (text, cause) in [
        ("Alert Name,Sev,Computer,Ingested\nDropper,High,ws-14,2025-03-04\n", "named like a time"),
        (
            "Name,Priority,Computer,Date,Assignee\nNew laptop,High,ws-14,2025-03-04,bo\n",
            "whether it holds",
        ),
        ("Date,Name,Computer\n2025-03-04,Backup,ws-14\n", "whether it holds"),
        ("Domain,First Seen\nshop.example.com,2025-03-04\n", "good or bad"),
        ("URL,IP,Verdict\nhttp://a.example/x,192.0.2.1,malicious\n", "several of its columns"),
    ] {
        let outcome = read(text);
        assert_eq!((outcome.report.records, outcome.report.skipped), (0, 1), "{text}");
        outcome.assert_problem(cause);
        outcome.assert_problem("soc-mcp map FILE");
    }
}

#[test]
fn a_guessed_list_has_only_the_verdict_that_it_or_the_user_gives() {
    let rows = "Domain,Reputation\na.example.org,malicious\nb.example.org,\nc.example.org,87\n";
    let outcome = read(rows);
    assert_eq!(outcome.column("classification"), json!(["malicious", "unknown", "unknown"]));
    outcome.assert_problem("counts as unknown");
    let told =
        read_with("Domain,Rank\na.example.org,x\n", &options(json!({"classification": "clean"})));
    assert_eq!(told.clean().column("classification"), json!(["clean"]));
}

#[test]
fn a_kind_settles_what_the_names_do_not() {
    let text = "Number,Name,Priority,Computer,Date,Assignee\n7,Loader,High,ws-14,2025-03-04,bo\n";
    let outcome = read_with(text, &options(json!({"kind": "incidents"}))).clean();
    assert_eq!(outcome.column("assigned_to"), json!(["bo"]));
}

#[test]
fn the_suggested_fields_give_the_same_records() {
    for text in [TABLE, "Date,Time,Alert,Computer\n2025-03-04,10:00:00,Dropper,ws-14\n"] {
        let found = soc_formats::suggest(Cursor::new(text), &plain()).unwrap();
        assert!(found.is_read && found.formats.is_empty());
        let pinned = options(json!({"kind": found.kind, "fields": found.fields}));
        assert_eq!(read_with(text, &pinned).clean().summaries(), read(text).summaries());
        assert_eq!(read(text).column("timestamp"), json!([TEN]));
    }
}

#[test]
fn a_refused_file_gets_its_columns_listed() {
    let text = "Export, March\nZeit;Regel;Hostname\n2025-03-04;Dropper;ws-14\n";
    let found = soc_formats::suggest(Cursor::new(text), &plain()).unwrap();
    assert!(!found.is_read && found.unset.contains(&"timestamp"));
    assert_eq!(json!(found.fields), json!({"host": "Hostname"}));
    assert_eq!(found.unused, ["Zeit", "Regel"]);
}

#[test]
fn a_native_alert_gets_what_it_names_otherwise_and_keeps_its_id() {
    let text = "Timestamp,Title,Severity,Hostname,Source IP\n2025-03-04 10:00,Dropper,High,ws-14,192.0.2.1\n";
    let (guessed, strict) =
        (read(text).clean(), read_with(text, &options(json!({"guess": false}))));
    assert_eq!([guessed.column("host"), strict.column("host")], [json!(["ws-14"]), json!([null])]);
    assert_eq!(json!(guessed.report.guessed), json!({"host": "Hostname", "src_ip": "Source IP"}));
    let found = soc_formats::suggest(Cursor::new(text), &plain()).unwrap();
    let pinned = options(json!({"format": "native", "kind": found.kind, "fields": found.fields}));
    let pinned = read_with(text, &pinned).clean();
    assert!(pinned.records == guessed.records && pinned.report.guessed.is_empty());
    assert_eq!(guessed.alerts()[0].identity, strict.alerts()[0].identity);
}

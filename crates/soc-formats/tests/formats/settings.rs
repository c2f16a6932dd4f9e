//! The reading keys of a source.

use serde_json::json;
use soc_core::record::RecordKind;
use soc_formats::ReadOptions;

use crate::support::{fixture, options, read_with};

#[test]
fn a_wrong_setting_is_named_with_what_it_takes() {
    let cases = [
        (json!({"format": "snort"}), "suricata"),
        (json!({"timezone": "Mars/Base"}), "Europe/Berlin"),
        (json!({"date_order": "us"}), "month_first"),
        (json!({"classification": "bad"}), "malicious"),
        (json!({"kind": "logs"}), "incidents"),
        (json!({"fields": {"title": "Rule"}}), "needs `kind`"),
        (json!({"kind": "alerts", "fields": {"when": "When"}}), "timestamp"),
        (json!({"kind": "alerts", "fields": {"title": " "}}), "fields.title"),
        (json!({"kind": "intel", "fields": {"category": "What"}}), "`value`"),
        (json!({"kind": "intel", "format": "wazuh"}), "another `kind`"),
        (json!({"format": "threatfox", "classification": "clean"}), "plain lists"),
    ];
    for (settings, words) in cases {
        let error = ReadOptions::new(serde_json::from_value(settings).unwrap()).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn fields_map_any_table_or_json() {
    let fields = json!({"id": "Nr", "timestamp": "When", "title": "rule.name", "severity": "Sev"});
    let options = options(json!({"kind": "alerts", "fields": fields}));
    assert_eq!(options.kind(), Some(RecordKind::Alerts));
    let record = r#"{"nr": 7, "when": "2025-03-04", "rule": {"name": "Scan"}, "sev": "High"}"#;
    let texts = [
        "EDR export\nNr;When;Rule.Name;Sev\n7;2025-03-04;Scan;High\n".to_owned(),
        record.into(),
        format!(r#"{{"reply": {{"count": 1, "detections": [{record}]}}}}"#),
    ];
    for text in texts {
        let outcome = read_with(&text, &options).clean();
        let alert = json!({"original": "7", "timestamp": "2025-03-04T00:00:00Z", "title": "Scan", "severity": "HIGH"});
        assert_eq!(outcome.summaries(), json!([alert]), "{text}");
        assert_eq!(outcome.report.formats, ["custom"]);
    }
    read_with("Nr,When,Rule.Name,Level\n7,,Scan,High\n", &options).assert_problem("\"Sev\"");
    read_with("a,b\n1,2\n", &options).assert_problem("check the spelling of \"Nr\"");
}

#[test]
fn fields_map_the_other_kinds() {
    let cases = [
        (
            "incidents",
            json!({"id": "A", "title": "B"}),
            json!({"id": "custom:7", "title": "x.example"}),
        ),
        (
            "intel",
            json!({"value": "B"}),
            json!({"indicator": "x.example", "classification": "suspicious"}),
        ),
        (
            "assets",
            json!({"hostname": "B", "owner": "A"}),
            json!({"hostname": "x.example", "owner": "7"}),
        ),
    ];
    for (kind, fields, record) in cases {
        let options = options(json!({"kind": kind, "fields": fields}));
        assert_eq!(read_with("A,B\n7,x.example\n", &options).clean().summaries(), json!([record]));
    }
}

#[test]
fn fields_can_amend_a_named_format() {
    let options = options(json!({"format": "cef", "fields": {"host": "dvchost"}}));
    let outcome = read_with(fixture("cef.log"), &options).clean();
    assert_eq!(outcome.column("host"), json!(["fw-1", null]));
    assert_eq!(outcome.column("severity"), json!(["CRITICAL", "LOW"]));
}

#[test]
fn a_named_format_reads_nothing_else() {
    let outcome = read_with(fixture("suricata.jsonl"), &options(json!({"format": "wazuh"})));
    outcome.assert_problem("not wazuh");
    assert_eq!((outcome.report.records, outcome.report.skipped), (0, 3));
}

#[test]
fn a_lists_verdict_does_not_override_a_feeds_or_a_records() {
    let options = options(json!({"classification": "clean", "category": "partners"}));
    let first = |text: &str| {
        let summary = &read_with(text, &options).summaries()[0];
        json!([summary["classification"], summary["category"]])
    };
    assert_eq!(first("192.0.2.1"), json!(["clean", "partners"]));
    assert_eq!(first(&fixture("threatfox.csv")), json!(["malicious", "botnet_cc"]));
    assert_eq!(
        first("value,classification,category\na.example,Malicious,c2"),
        json!(["malicious", "c2"])
    );
    read_with("value,classification\na.example,evil\n", &options).assert_problem("\"evil\"");
}

//! The fixtures of the alert and native formats, field by field.

use serde_json::{Value, json};
use soc_core::record::RecordKind;

use crate::support::{fixture, read};

pub(crate) const TEN: &str = "2025-03-04T10:00:00Z";
pub(crate) const MD5: &str = "0123456789abcdef0123456789abcdef";

#[track_caller]
pub(crate) fn check(name: &str, format: &str, ignored: u64, expected: Value) {
    let outcome = read(fixture(name)).clean();
    assert_eq!(outcome.summaries(), expected);
    assert_eq!(outcome.report.format().as_deref(), Some(format));
    assert_eq!(outcome.report.kind, Some(outcome.records[0].1.kind()));
    assert_eq!(outcome.report.ignored, ignored);
}

#[test]
fn suricata() {
    check(
        "suricata.jsonl",
        "suricata",
        1,
        json!([
            {"timestamp": "2025-03-04T10:00:00.25Z", "severity": "HIGH", "title": "Loader download",
             "description": "Trojan activity", "src_ip": "192.0.2.1", "dest_ip": "198.51.100.7",
             "iocs": ["files.example", "http://files.example/a.exe"], "techniques": ["T1105"]},
            {"timestamp": "2025-03-04T10:05:00Z", "severity": "LOW", "title": "Decoder événement"},
        ]),
    );
}

#[test]
fn the_original_is_kept_in_order_and_as_written() {
    let outcome = read(fixture("suricata.jsonl"));
    let fields = outcome.alerts()[0].fields.raw();
    let fields: Vec<_> = fields.map(|field| (field.name, field.value, field.searched)).collect();
    assert_eq!(fields.len(), 14);
    assert_eq!(
        fields[9..],
        [
            ("alert.metadata.mitre_technique_id.0", "T1105", true),
            ("http.hostname", "files.example", true),
            ("http.url", "/a.exe", true),
            ("payload", "R0VUIC9hLmV4ZQ==", false),
            ("ratio", "1.50", true),
        ]
    );
}

#[test]
fn a_log_of_flows_holds_no_alerts_and_no_problem() {
    let report = read(fixture("suricata.jsonl").lines().next().unwrap()).clean().report;
    assert_eq!((report.kind, report.records, report.ignored), (Some(RecordKind::Alerts), 0, 1));
}

#[test]
fn another_products_events_are_not_ignored_as_suricatas() {
    let outcome = read(r#"{"timestamp": "2025-03-04", "event_type": "malware", "file": "a"}"#);
    outcome.assert_problem("not recognised");
}

#[test]
fn wazuh() {
    check(
        "wazuh.jsonl",
        "wazuh",
        1,
        json!([
            {"original": "1741082400.1200", "timestamp": TEN, "severity": "HIGH", "host": "web-1",
             "title": "Many failed logins", "description": "Invalid user eve", "user": "eve",
             "src_ip": "192.0.2.9", "dest_ip": "192.0.2.10", "techniques": ["T1110"]},
            {"original": "1741082460.1", "timestamp": "2025-03-04T10:01:00Z", "severity": "INFO",
             "title": "Link down", "host": "switch-2"},
            {"original": "1741082520.2", "timestamp": "2025-03-04T10:02:00Z", "severity": "HIGH",
             "title": "Suricata: Scan", "src_ip": "192.0.2.3"},
        ]),
    );
}

#[test]
fn elastic() {
    check(
        "elastic.json",
        "elastic",
        0,
        json!([
            {"original": "e1", "timestamp": TEN, "updated": "2025-03-05T08:00:00Z", "severity": "HIGH",
             "status": "in_progress", "title": "Encoded command", "description": "powershell on wks-1",
             "host": "wks-1", "user": "ann", "process": "powershell -enc", "iocs": [MD5.repeat(2)],
             "techniques": ["T1059", "T1059.001"]},
        ]),
    );
}

#[test]
fn ocsf() {
    check(
        "ocsf.jsonl",
        "ocsf",
        1,
        json!([
            {"original": "f-1", "timestamp": TEN, "severity": "CRITICAL", "status": "in_progress",
             "title": "Trail deleted", "host": "app-1", "src_ip": "192.0.2.5", "iocs": ["drop.example"],
             "techniques": ["T1562"]},
            {"original": "f-1", "timestamp": TEN, "severity": "INFO", "title": "Module loaded"},
        ]),
    );
}

#[test]
fn splunk() {
    check(
        "splunk.jsonl",
        "splunk",
        0,
        json!([
            {"timestamp": TEN, "severity": "HIGH", "title": "Odd \"root\" use", "host": "db-1",
             "user": "root", "src_ip": "192.0.2.4", "techniques": ["T1078"]},
        ]),
    );
    check(
        "splunk.csv",
        "splunk",
        0,
        json!([
            {"original": "n-1", "timestamp": TEN, "severity": "CRITICAL", "status": "closed",
             "title": "Brute force", "host": "192.0.2.8", "dest_ip": "192.0.2.8"},
        ]),
    );
}

#[test]
fn microsoft_alerts() {
    check(
        "graph-alerts.json",
        "graph",
        0,
        json!([
            {"original": "da1", "timestamp": "2025-03-04T10:00:00.123456Z", "severity": "MEDIUM",
             "updated": "2025-03-05T10:00:00Z", "status": "in_progress", "title": "Hidden file run",
             "host": "wks-2", "user": "bo", "dest_ip": "198.51.100.2", "iocs": ["198.51.100.2"],
             "techniques": ["T1564.001"], "incident": "defender:77"},
        ]),
    );
    check(
        "sentinel-alerts.csv",
        "sentinel",
        0,
        json!([
            {"original": "s-1", "timestamp": TEN, "updated": TEN, "severity": "HIGH", "title": "Odd process",
             "host": "wks-3", "user": "cy"},
            {"original": "s-2", "timestamp": "2025-03-04T11:00:00Z", "severity": "LOW",
             "updated": "2025-03-04T11:00:00Z", "title": "New account", "host": "dc-1"},
        ]),
    );
}

#[test]
fn a_path_inside_a_cells_json_can_be_searched_for() {
    let outcome = read(fixture("sentinel-alerts.csv"));
    assert!(outcome.alerts()[0].fields.raw().any(|field| field.value == r"c:\tmp"));
    assert_eq!(outcome.records.iter().map(|(line, _)| *line).collect::<Vec<_>>(), [2, 7]);
}

#[test]
fn guardduty() {
    check(
        "guardduty.json",
        "guardduty",
        0,
        json!([
            {"original": "g1", "timestamp": TEN, "updated": "2025-03-04T12:00:00Z", "severity": "HIGH",
             "status": "closed", "title": "Instance talks to a C2 server", "host": "i-01",
             "src_ip": "192.0.2.20", "dest_ip": "203.0.113.9"},
        ]),
    );
}

#[test]
fn zeek() {
    for name in ["zeek.log", "zeek.jsonl"] {
        check(
            name,
            "zeek",
            0,
            json!([
                {"timestamp": "2025-03-04T10:00:00.5Z", "title": "SSL::Invalid_Server_Cert",
                 "description": "self signed", "src_ip": "192.0.2.1", "dest_ip": "192.0.2.2"},
            ]),
        );
    }
}

#[test]
fn cef() {
    check(
        "cef.log",
        "cef",
        0,
        json!([
            {"original": "7", "timestamp": "2024-12-30T23:00:00Z", "severity": "CRITICAL",
             "title": "Blocked a | sign", "description": "a=b and c d", "host": "web-1",
             "process": r"C:\new.exe", "src_ip": "192.0.2.1", "iocs": ["http://web.example/?q=1"]},
            {"timestamp": TEN, "severity": "LOW", "title": "LOGIN", "user": "ann"},
        ]),
    );
}

#[test]
fn hayabusa() {
    check(
        "hayabusa.csv",
        "hayabusa",
        0,
        json!([
            {"timestamp": TEN, "severity": "MEDIUM", "title": "Logon failure", "host": "wks-4",
             "description": "TgtUser: dee ¦ SrcIP: 192.0.2.6", "user": "dee", "src_ip": "192.0.2.6",
             "techniques": ["T1110"]},
        ]),
    );
    check(
        "hayabusa.json",
        "hayabusa",
        0,
        json!([
            {"timestamp": TEN, "severity": "CRITICAL", "title": "Process run", "host": "wks-4",
             "user": "dee", "process": "whoami /all"},
            {"timestamp": "2025-03-04T10:01:00Z", "title": "Log cleared"},
        ]),
    );
}

#[test]
fn native() {
    check(
        "native-alerts.csv",
        "native",
        0,
        json!([
            {"id": "A-1", "timestamp": TEN, "severity": "HIGH", "title": "Café scan", "host": "wks-1",
             "description": "Seen twice, from \"outside\"", "src_ip": "192.0.2.1",
             "iocs": ["run me.exe"], "techniques": ["T1046", "T1595.001"]},
            {"original": "A 2", "timestamp": "2025-03-25T11:30:00Z", "severity": "LOW",
             "status": "in_progress", "title": "Login failed", "host": "wks-2"},
        ]),
    );
    check(
        "native.json",
        "native",
        0,
        json!([
            {"id": "A-3"},
            {"id": "INC-2025-0001", "created": "2025-03-04T00:00:00Z", "severity": "HIGH",
             "status": "closed", "title": "Intrusion", "related_alerts": ["A-1", "A-3"]},
            {"indicator": "203.0.113.3", "classification": "clean", "confidence": "HIGH",
             "references": ["Ticket 5, part 2"]},
            {"indicator": "bait.example", "classification": "suspicious", "category": "phishing"},
        ]),
    );
    check(
        "assets.csv",
        "native",
        0,
        json!([
            {"hostname": "wks-1", "ips": ["192.0.2.1", "2001:db8::1"], "owner": "Ann",
             "criticality": "HIGH"},
        ]),
    );
}

#[test]
fn a_missing_field_never_costs_the_record() {
    let alert = json!({"id": "A-1", "timestamp": TEN, "title": "Scan", "severity": "low"});
    let incident = json!({"id": "INC-1", "created": TEN, "title": "Case", "severity": "low"});
    let wazuh: Value =
        serde_json::from_str(fixture("wazuh.jsonl").lines().next().unwrap()).unwrap();
    for (whole, kind) in [(alert, "alerts"), (incident, "incidents"), (wazuh, "alerts")] {
        for name in whole.as_object().unwrap().keys().filter(|name| *name != "rule") {
            let mut partial = whole.clone();
            partial.as_object_mut().unwrap().remove(name);
            let outcome = read(format!("{partial}\n{whole}\n{partial}")).clean();
            let kinds: Vec<_> =
                outcome.records.iter().map(|(_, one)| one.kind().as_str()).collect();
            assert_eq!(kinds, [kind; 3], "{partial}");
        }
    }
}

//! The fixtures of the formats of incidents, field by field.

use serde_json::json;

use crate::mappings::{TEN, check};

#[test]
fn thehive() {
    check(
        "thehive.json",
        "thehive",
        0,
        json!([
            {"id": "thehive:4", "other_id": "thehive:~1", "created": TEN, "updated": TEN, "severity": "MEDIUM",
             "title": "Phishing", "assigned_to": "ann", "techniques": ["T1566"]},
            {"id": "thehive:5", "other_id": "thehive:~2", "created": TEN, "updated": "2025-03-04T11:00:00Z",
             "severity": "CRITICAL", "status": "closed", "title": "Malware",
             "classification": "TruePositive"},
        ]),
    );
}

#[test]
fn microsoft_incidents() {
    check(
        "microsoft-incidents.jsonl",
        "sentinel, defender, graph",
        0,
        json!([
            {"id": "sentinel:31", "other_id": "sentinel:guid-1", "created": TEN, "severity": "HIGH", "status": "in_progress",
             "title": "Odd sign-in", "assigned_to": "bo"},
            {"id": "defender:77", "created": TEN, "severity": "INFO", "title": "Mail reported",
             "related_alerts": ["da1"], "hosts": ["wks-2"], "iocs": ["http://bait.example/"]},
            {"id": "defender:77", "created": TEN, "updated": "2025-03-06T10:00:00Z", "severity": "LOW",
             "status": "closed", "title": "Mail reported", "related_alerts": ["da1"],
             "techniques": ["T1566"]},
        ]),
    );
}

#[test]
fn iris() {
    check(
        "iris.jsonl",
        "iris",
        0,
        json!([
            {"id": "iris:1", "created": "2025-03-04T00:00:00Z", "status": "in_progress",
             "title": "#1 - Theft", "assigned_to": "ann"},
            {"id": "iris:2", "created": TEN, "severity": "MEDIUM", "status": "closed",
             "title": "#2 - Worm", "assigned_to": "bo"},
        ]),
    );
}

#[test]
fn servicenow() {
    check(
        "servicenow.csv",
        "servicenow",
        0,
        json!([
            {"id": "servicenow:INC0001", "created": TEN, "severity": "CRITICAL",
             "status": "in_progress", "title": "Mail is down", "assigned_to": "Ann Lee"},
            {"id": "servicenow:INC0002", "created": "2025-03-04T11:00:00Z", "severity": "INFO",
             "status": "closed", "title": "Lost badge"},
        ]),
    );
    check(
        "servicenow.json",
        "servicenow",
        0,
        json!([
            {"id": "servicenow:SIR0001", "severity": "HIGH", "status": "closed", "title": "Phish"},
            {"id": "servicenow:INC0003", "severity": "LOW", "status": "in_progress", "title": "Slow"},
        ]),
    );
}

#[test]
fn jira() {
    check(
        "jira.csv",
        "jira",
        0,
        json!([
            {"id": "jira:SEC-12", "created": "2025-03-04T18:16:00Z", "severity": "CRITICAL",
             "status": "in_progress", "title": "Token leak, again", "assigned_to": "cy",
             "techniques": ["T1552"]},
        ]),
    );
    check(
        "jira-es.csv",
        "jira",
        0,
        json!([
            {"id": "jira:SEC-13", "created": "2025-08-18T09:10:00Z", "severity": "HIGH",
             "status": "closed", "title": "Correo extraño",
             "comments": [{"author": null, "time": null, "text": "uno"},
                          {"author": null, "time": null, "text": "dos"}]},
        ]),
    );
}

//! Windows events as XML, and event formats beside alerts.

use serde_json::json;
use soc_core::record::{Common, Record};

use crate::evtx::users;
use crate::follow::follow;
use crate::support::{options, plain, read, read_with, utf16};

fn event(data: &str) -> String {
    format!(
        "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>\
         <EventID>4624</EventID><TimeCreated SystemTime='2025-03-04T10:00:00Z'/>\
         <Channel>Security</Channel><Computer>ws-14</Computer></System>\
         <EventData>{data}</EventData></Event>"
    )
}

fn logon(user: &str) -> String {
    event(&format!("<Data Name='TargetUserName'>{user}</Data>"))
}

fn exports() -> [String; 5] {
    let (ann, zoe) = (logon("ann"), logon("zo&#xe9;"));
    let declaration = "<?xml version=\"1.0\" encoding=\"utf-8\"?>";
    [
        format!("{ann}{zoe}"),
        format!("{ann}\r\n{zoe}\r\n"),
        format!("\u{feff}{declaration}\r\n<Events>{ann}{zoe}</Events>"),
        format!("<root>{ann}{zoe}</root>\n").replace("><", ">\n  <"),
        format!("Record 1\n{declaration}\n{ann}\nRecord 2\n{declaration}\n{zoe}\n"),
    ]
}

#[test]
fn every_export_as_xml_gives_the_same_events() {
    let records = |bytes: &[u8]| {
        let outcome = read(bytes).clean();
        assert_eq!(users(&outcome), ["ann", "zoé"]);
        Vec::from_iter(outcome.records.into_iter().map(|(_, record)| record))
    };
    let first = records(exports()[0].as_bytes());
    for text in exports() {
        assert_eq!(records(text.as_bytes()), first);
        assert_eq!(records(&utf16(&text, u16::to_le_bytes)), first);
    }
}

#[test]
fn growing_xml_is_resumed() {
    for text in exports() {
        let known = text.find("</EventID>").unwrap();
        let lengths = (known..text.len()).step_by(13).chain([text.len()]);
        assert_eq!(follow(text.as_bytes(), lengths.clone().map(|length| (length, true))), 0);
        follow(text.as_bytes(), lengths.flat_map(|it| [(it, true), (it, false), (it, false)]));
    }
}

#[test]
fn cut_xml_is_reported_unless_it_is_growing() {
    let ann = logon("ann");
    for text in [format!("<Events>{ann}"), format!("{ann}\n<Event><System>")] {
        let outcome = read(&text);
        assert_eq!(users(&outcome), ["ann"]);
        outcome.assert_problem("breaks off");
        assert!(read_with(&text, &plain().growing(true)).clean().report.unfinished);
    }
}

#[test]
fn a_broken_event_costs_only_itself() {
    for (broken, words) in [
        ("<Event><System><Eve".to_owned(), "breaks off"),
        (event("<Data></Other>"), "not well-formed"),
        ("Failed to read events.".to_owned(), "no part of an event"),
        ("<Event><System/></Event>".to_owned(), "no time"),
    ] {
        let outcome = read([logon("ann"), broken, logon("bob")].join("\n"));
        assert_eq!((users(&outcome), outcome.problem_lines()), (vec!["ann", "bob"], vec![2]));
        outcome.assert_problem(words);
    }
}

#[test]
fn an_event_past_the_size_limit_is_skipped() {
    let long = "a".repeat(100 << 10);
    let outcome = read([logon(&long), logon(&"a".repeat(4 << 20)), logon("bob")].concat());
    assert!(users(&outcome) == [&long, "bob"]);
    outcome.assert_problem("larger than 4 MiB");
}

#[test]
fn an_events_data_cannot_pass_for_what_windows_recorded() {
    let outcome = read(event("<Data Name='Computer'>dc-1</Data>")).clean();
    let [(_, Record::Event(event))] = &outcome.records[..] else { panic!() };
    assert_eq!(Vec::from_iter(event.common.raw_of(Common::Host)), ["ws-14"]);
    assert!(event.fields.raw().any(|it| (it.name, it.value) == ("EventData.Computer", "dc-1")));
}

#[test]
fn an_alert_with_a_windows_events_fields_stays_an_alert() {
    let (time, winlog) = ("2025-03-04T10:00:00Z", json!({"event_id": 1, "channel": "Security"}));
    for alert in [
        json!({"@timestamp": time, "winlog": winlog, "event": {"kind": "signal"}}),
        json!({"@timestamp": time, "winlog": winlog, "event": {"kind": "event"}, "wazuh": {"rule": {"title": "t"}}}),
        json!({"@timestamp": time, "winlog": winlog, "kibana.alert.rule.name": "t"}),
        json!({"Timestamp": time, "RuleTitle": "t", "EventID": 1, "Channel": "Sec", "Computer": "a"}),
        json!({"timestamp": time, "title": "t", "severity": "high", "EventID": 1, "Channel": "Sec", "Computer": "a"}),
        json!({"Timestamp": time, "AlertId": "1", "Title": "t", "ServiceSource": "s", "DeviceName": "a", "ActionType": "b"}),
    ] {
        assert_eq!(read(alert.to_string()).alerts().len(), 1, "{alert}");
    }
}

/// For each format that can hold both, an alert and an event.
fn alerts_and_events() -> [(String, String); 3] {
    let time = "2025-03-04T10:00:00Z";
    let (agent, manager) = (json!({"id": "001"}), json!({"name": "m"}));
    [
        (json!({"class_uid": 2004, "time": time}), json!({"class_uid": 3002, "time": time})),
        (
            json!({"@timestamp": time, "event": {"kind": "alert"}}),
            json!({"@timestamp": time, "event": {"kind": "event"}}),
        ),
        (
            json!({"timestamp": time, "agent": agent, "manager": manager, "rule": {"id": 1, "level": 3}}),
            json!({"timestamp": time, "agent": agent, "manager": manager, "full_log": "a"}),
        ),
    ]
    .map(|(alert, event)| (format!("{alert}\n"), format!("{event}\n")))
}

#[test]
fn events_among_alerts_are_kept_only_on_request() {
    let counts = |text: &str, settings| {
        let report = read_with(text, &options(settings)).clean().report;
        (report.records - report.events, report.events, report.ignored)
    };
    for (alert, event) in alerts_and_events() {
        let mixed = format!("{event}{alert}{event}");
        assert_eq!(counts(&event.repeat(2), json!({})), (0, 2, 0));
        assert_eq!(counts(&mixed, json!({})), (1, 0, 2));
        assert_eq!(counts(&mixed, json!({"events": true})), (1, 2, 0));
        assert_eq!(counts(&mixed, json!({"kind": "events"})), (0, 3, 0));
        assert_eq!(counts(&(event.repeat(999) + &mixed), json!({})), (1, 1001, 0));
    }
}

#[test]
fn an_early_alert_in_a_file_of_events_voids_the_checkpoint() {
    for (alert, event) in alerts_and_events() {
        let text = format!("{event}{event}{alert}{event}");
        let ends = text.match_indices('\n').map(|(end, _)| (end + 1, true));
        assert_eq!(follow(text.as_bytes(), ends), 1);
    }
}

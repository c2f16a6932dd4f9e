//! Text logs of events: what is taken for one, and what a client cannot forge in one.

use serde_json::json;
use soc_core::record::RecordKind::{Alerts, Events};

use crate::follow::follow;
use crate::support::{options, read, read_with};

const LOGON: &str =
    "Mar  4 09:15:00 web-1 sshd[7]: Accepted password for ann from 192.0.2.1 port 9 ssh2\n";
const CEF: &str = "Mar  4 09:15:01 fw-1 CEF:0|Acme|Wall|1|100|Hit|5|externalId=A\n";
const REQUEST: &str = "192.0.2.1 - - [04/Mar/2025:10:00:00 +0000] \"GET / HTTP/1.1\" 200 5\n";

#[test]
fn syslog_that_carries_alerts_stays_alerts() {
    let report = read(format!("{}{CEF}", LOGON.repeat(9))).report;
    assert_eq!((report.kind, report.records, report.skipped), (Some(Alerts), 1, 9));
    let kept = read_with(format!("{CEF}{LOGON}"), &options(json!({"events": true}))).clean();
    assert_eq!(Vec::from_iter(kept.records.iter().map(|(_, it)| it.kind())), [Alerts, Events]);
}

#[test]
fn an_alert_far_down_a_systems_log_is_no_event() {
    let long = format!("Mar  4 09:15:00 web-1 shop: {}\n", "x".repeat(3000));
    let outcome = read(format!("{}{CEF}{LOGON}", long.repeat(100))).clean();
    let kinds = Vec::from_iter(outcome.records.iter().skip(99).map(|(_, record)| record.kind()));
    assert_eq!(kinds, [Events, Alerts, Events]);
}

#[test]
fn a_device_that_sends_unknown_pairs_is_not_taken_for_a_systems_log() {
    let line = "Mar  4 09:15:00 fw-1 wall: verdict=blocked peer=192.0.2.1\n";
    let report = read(format!("{LOGON}{line}{line}")).report;
    assert_eq!((report.records, report.skipped), (0, 3));
    assert_eq!(read(format!("{LOGON}{LOGON}{line}")).clean().report.records, 3);
}

#[test]
fn a_source_of_another_kind_takes_no_events() {
    for text in [LOGON, REQUEST, "type=CWD msg=audit(1741082400.000:1): cwd=\"/\"\n"] {
        assert_eq!(read(text).clean().report.kind, Some(Events), "{text}");
        assert_eq!(
            read_with(text, &options(json!({"kind": "events"}))).records,
            read(text).records
        );
        let refused = read_with(text, &options(json!({"kind": "alerts"})));
        refused.assert_problem("no alerts of a known format");
    }
}

#[test]
fn a_message_cannot_name_another_host_or_time() {
    let forged = read(format!("Mar  5 10:00:00 web-2 ann: {LOGON}")).clean();
    assert_eq!(forged.column("timestamp"), json!(["2025-03-05T10:00:00Z"]));
    assert_eq!([forged.values("host"), forged.values("user")], [["web-2"], [""]]);
}

#[test]
fn syslog_in_counted_frames_needs_no_line_ends() {
    let message = format!("<38>{}", LOGON.trim_end());
    let text = format!("{} {message}", message.len()).repeat(3);
    assert_eq!(read(text).clean().values("user"), ["ann"; 3]);
}

#[test]
fn a_client_cannot_forge_its_request_or_a_header() {
    let user = r#"x [01/Jan/2020:00:00:00 +0000] \"GET /forged HTTP/1.1\" 200 1"#;
    let named = read(REQUEST.replace("- [", &format!("{user} ["))).clean();
    assert_eq!(named.column("timestamp"), json!(["2025-03-04T10:00:00Z"]));
    assert_eq!(named.values("url"), ["/"]);
    let posing = REQUEST.replace("GET /", "GET /,id,timestamp,title,severity,");
    assert_eq!(read(format!("{posing}{REQUEST}")).clean().values("action"), ["GET", "GET"]);
}

#[test]
fn a_web_server_may_log_to_syslog() {
    let outcome = read(format!("{LOGON}<190>Mar  4 10:00:00 web-1 nginx: {REQUEST}")).clean();
    assert_eq!(outcome.values("event_class"), ["logon", "http"]);
    assert_eq!(outcome.values("host"), ["web-1", "web-1"]);
}

#[test]
fn columns_that_change_are_followed_and_a_short_row_is_reported() {
    let text = "#Fields: date time c-ip cs(User-Agent)\n\
                2025-03-04 10:00:00 192.0.2.1 \"a\n\
                #Fields: date\ttime\tcs(User-Agent)\tc-ip\n\
                2025-03-04\t10:00:01\t\"b c\"\t192.0.2.2\n\
                2025-03-04 10:00:02 192.0.2.3\n";
    let outcome = read(text);
    assert_eq!(outcome.values("src_ip"), ["192.0.2.1", "192.0.2.2"]);
    assert_eq!(outcome.values("cs(User-Agent)"), ["\"a", "b c"]);
    outcome.assert_problem("3 cells but the heading names 4");
    let ends = text.match_indices('\n').map(|(at, _)| (at + 1, true));
    assert_eq!(follow(text.as_bytes(), ends), 0);
}

#[test]
fn a_flow_log_with_unnamed_fields_asks_for_their_names() {
    read("5 vpc-1 eni-0a1 192.0.2.1 203.0.113.5 1741082400 ACCEPT\n").assert_problem("their names");
}

#[test]
fn a_set_in_a_zeek_notice_stays_one_text() {
    let log = |types| {
        format!("#fields\tts\tnote\tmsg\tactions\n{types}1741082400\tScan\tMany\tLOG,ALARM\n")
    };
    let typed = read(log("#types\ttime\tenum\tstring\tset[enum]\n")).clean();
    assert_eq!(typed.alerts(), read(log("")).alerts());
}

#[test]
fn an_alert_in_the_microsoft_365_audit_log_stays_an_alert() {
    let event = json!({"CreationTime": "2025-03-04T10:00:00", "Operation": "Send", "Workload": "Exchange", "UserId": "ann"});
    let mut alert = event.clone();
    for (name, value) in [("AlertId", "7"), ("Name", "Forwarding rule"), ("Severity", "High")] {
        alert[name] = value.into();
    }
    let outcome = read(format!("{event}\n{alert}\n{event}\n")).clean();
    let kinds = Vec::from_iter(outcome.records.iter().map(|(_, record)| record.kind()));
    assert_eq!((kinds, outcome.report.kind), (vec![Events, Alerts, Events], Some(Alerts)));
}

#[test]
fn only_sysmon_itself_logs_sysmons_events() {
    let xml = "<Event><System><Provider Name=\"Linux-Sysmon\"/><EventID>1</EventID></System>\
               <EventData><Data Name=\"Image\">/bin/sh</Data>\
               <Data Name=\"derived.program\">sysmon</Data></EventData></Event>";
    let process = |program| read(format!("Mar  4 09:15:00 web-1 {program}: {xml}\n")).clean();
    assert_eq!(process("sysmon").values("process"), ["/bin/sh"]);
    assert_eq!(process("shop").values("process"), ["shop"]);
}

#[test]
fn a_zeek_row_in_json_that_shows_no_log_goes_by_its_files_name() {
    let action = |file: &str, more: &str| {
        let row = format!(r#"{{"ts":1741082400.0,"uid":"C1","id.orig_h":"192.0.2.1"{more}}}"#);
        read_with(row, &options(json!({})).named(file)).clean().values("action")
    };
    for file in [
        "kerberos.log",
        "kerberos.10:00:00-11:00:00.log.gz",
        "json_streaming_kerberos.1.log",
        "kerberos_20250304_10:00:00-11:00:00+0000.log",
        "dns.zip day/kerberos.log",
    ] {
        assert_eq!(action(file, ""), ["kerberos"], "{file}");
    }
    assert_eq!(action("export.json", "").concat(), "");
    assert_eq!(action("kerberos.log", r#","conn_state":"SF""#), ["conn"]);
    assert_eq!(action("kerberos.log", r#","_path":"radius""#), ["radius"]);
}

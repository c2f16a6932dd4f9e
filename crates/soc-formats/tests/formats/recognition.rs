//! A format claims a file only on positive evidence, and nothing with content vanishes.

use std::io::Cursor;
use std::ops::ControlFlow;

use serde_json::{Value, json};
use soc_formats::Resumed;

use crate::mappings::TEN;
use crate::support::{alert, options, plain, read, read_with};

#[track_caller]
fn assert_refused(entry: Value) {
    for text in
        [entry.to_string(), json!([entry]).to_string(), json!({"data": [entry]}).to_string()]
    {
        let outcome = read(&text);
        assert_eq!(outcome.summaries(), json!([]), "{text}");
        outcome.assert_problem("not recognised");
    }
}

#[test]
fn lists_of_other_things_are_no_records() {
    for entry in [
        json!({"id": "7", "name": "Printers", "description": "On every floor"}),
        json!({"id": "7", "description": "Weekly", "status": "finished"}),
        json!({"id": "7", "title": "Weekly scan", "timestamp": TEN, "targets": 40, "policy": "full", "progress": 100}),
        json!({"id": "r-7", "title": "Odd parent", "description": "Finds it", "created": TEN, "updated": TEN}),
        json!({"id": "r-7", "title": "Odd parent", "created": TEN, "severity": "high", "status": "stable",
               "query": "a", "author": "b", "enabled": true, "version": 2}),
        json!({"value": "sso.example.com", "type": "domain", "role": "target", "seen_by": "gateway"}),
        json!({"time": TEN, "level": "error", "host": "web-1", "message": "disk full"}),
    ] {
        assert_refused(entry);
    }
}

#[test]
fn a_native_file_reads_with_few_fields_or_many_of_its_own() {
    let many = json!({"id": "A-1", "timestamp": TEN, "title": "Scan", "severity": "low",
                      "a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "f": 6});
    for (entry, kind) in [
        (many, "alerts"),
        (json!({"title": "Scan", "host": "web-1"}), "alerts"),
        (json!({"alerts": [{"id": "A-1", "title": "Scan"}]}), "alerts"),
        (json!({"id": "INC-1", "title": "Case"}), "incidents"),
        (json!({"id": "7", "title": "Case", "created": TEN, "status": "open"}), "incidents"),
        (json!({"type": "ip", "value": "192.0.2.1"}), "intel"),
        (json!({"hostname": "web-1", "ip": "192.0.2.1"}), "assets"),
    ] {
        let report = read(entry.to_string()).clean().report;
        assert_eq!((report.format().as_deref(), report.records), (Some("native"), 1), "{entry}");
        assert_eq!(report.kind.unwrap().as_str(), kind, "{entry}");
    }
}

#[test]
fn an_alerts_own_lists_are_not_read_as_intel_or_assets() {
    let lists = [
        ("indicators", json!([{"type": "domain", "value": "our-shop.example.com"}])),
        ("domains", json!({"our-shop.example.com": {"category": "brand"}})),
        ("hosts", json!([{"hostname": "web-1", "ip": "192.0.2.1"}])),
    ];
    for (name, list) in lists {
        assert_refused(json!({"id": 7, "title": "Brand abuse", "status": "takedown", "brand": "a",
                              "kit": "b", "registrar": "c", "screenshot": "d", name: list}));
    }
}

#[test]
fn an_event_buss_envelope_is_no_record() {
    let finding: Value = serde_json::from_str(&alert("A-1")).unwrap();
    for (name, held) in [("detail", finding.clone()), ("alerts", json!([finding]))] {
        let envelope = json!({"id": "e-1", "time": TEN, "account": "1", "region": "a", name: held});
        assert_eq!(read(envelope.to_string()).clean().column("id"), json!(["A-1"]));
    }
}

#[test]
fn records_beside_a_known_list_are_read_too() {
    let text = format!(
        r#"{{"links": [{{"rel": "self"}}], "older": [{}], "alerts": [{}], "newer": [{}]}}"#,
        alert("A-1"),
        alert("A-2"),
        alert("A-3")
    );
    assert_eq!(read(text).clean().column("id"), json!(["A-1", "A-2", "A-3"]));
}

#[test]
fn a_logs_other_lines_do_not_pass_for_cef() {
    let log = "Mar  4 10:00:00 gw CEF:0|A|B|1|7|Dropper|8|src=192.0.2.1\n\
               Mar  4 10:00:01 gw kernel: SRC=192.0.2.1 DST=192.0.2.2 name=eth0\n";
    let outcome = read(log);
    assert_eq!((outcome.report.records, outcome.problem_lines()), (1, vec![2]));
}

#[test]
fn an_empty_list_does_not_hide_the_record_around_it() {
    for name in ["indicators", "urls", "items", "alerts"] {
        let entry = json!({"what": "Forwarding rule", "mailbox": "ann", name: []});
        read(entry.to_string()).assert_problem("not recognised");
        let outcome = read(format!("{}\n{entry}\n{}\n", alert("A-1"), alert("A-2")));
        assert_eq!((outcome.report.records, outcome.problem_lines()), (2, vec![2]));
    }
    let empty_reply = json!({"@odata.context": "a", "meta": {"took": 3}, "value": []});
    assert_eq!(read(empty_reply.to_string()).clean().report.records, 0);
}

#[test]
fn only_suricatas_own_event_types_are_ignored() {
    let event = |kind| json!({"timestamp": TEN, "flow_id": 7, "event_type": kind}).to_string();
    assert_eq!(read(event("smb")).clean().report.ignored, 1);
    read(event("implant")).assert_problem("not recognised");
    let misspelt = json!({"timestamp": TEN, "flow_id": 7, "event_type": "alert.", "alert": {"signature": "a"}});
    let report = read(format!("{}\n{misspelt}\n", event("dns"))).report;
    assert_eq!((report.ignored, report.records + report.skipped), (1, 1));
}

#[test]
fn a_list_of_what_is_good_or_ours_is_not_made_suspicious() {
    let entries = "updates.example.com\n192.0.2.53\n";
    let table = "type,value\ndomain,updates.example.com\n";
    for (name, text, cause) in [
        ("Allow-List_2025.txt", entries.to_owned(), "its name"),
        ("whitelist.csv", table.to_owned(), "its name"),
        ("a.txt", format!("#####\n# Known good destinations\n{entries}"), "its heading"),
        ("a.txt", format!("# Allowlist: never call these malicious\n{entries}"), "its heading"),
        ("a.txt", "10.1.0.5\ndc-1.corp.internal\nfd00::7\n".to_owned(), "private"),
    ] {
        let outcome = read_with(&text, &plain().named(name));
        assert_eq!(outcome.summaries(), json!([]), "{text}");
        outcome.assert_problem(cause);
        let told = read_with(&text, &options(json!({"classification": "clean"})).named(name));
        assert_eq!(told.clean().column("classification")[0], "clean");
    }
}

#[test]
fn a_block_list_may_mention_an_allow_list_or_hold_a_private_address() {
    for (name, text) in [
        ("a.txt", "# Botnet blocklist\n# Write to us to be whitelisted\n198.51.100.7\n"),
        ("a.txt", "198.51.100.7\n10.1.0.5\n"),
        ("a.txt", "0.0.0.0 beacon.example.net\n"),
        ("lab-iocs.txt", "10.1.0.5\n"),
        ("swallow.txt", "198.51.100.7\n"),
    ] {
        assert_eq!(
            read_with(text, &plain().named(name)).clean().column("classification")[0],
            "suspicious"
        );
    }
}

#[test]
fn a_list_is_judged_anew_after_a_rename_or_an_append() {
    let resume =
        |first: &str, whole: &str, name| {
            let checkpoint = read(first).report.checkpoint.unwrap();
            let options = plain().named(name);
            soc_formats::resume(Cursor::new(whole), &options, &checkpoint, |_| {
                ControlFlow::Continue(())
            })
        };
    let public = "198.51.100.7\n";
    assert!(matches!(resume(public, public, "a.txt").unwrap(), Resumed::Read(_)));
    assert!(matches!(resume(public, public, "trusted.txt").unwrap(), Resumed::Void));
    assert!(matches!(
        resume("10.1.0.5\n", "10.1.0.5\n198.51.100.7\n", "a").unwrap(),
        Resumed::Void
    ));
}

#[test]
fn several_indicators_in_one_cell_are_each_listed() {
    let listed = |value: &str| {
        let entry = json!({"type": "domain", "value": value, "classification": "malicious"});
        read(entry.to_string()).clean().column("indicator")
    };
    for between in [" ", ",", "; ", "\n", " | "] {
        let found = listed(&format!("a.example.org{between}b.example.org"));
        assert_eq!(found, json!(["a.example.org", "b.example.org"]), "{between:?}");
    }
    assert_eq!(listed("http://a.example.org/?to=x,b.example.org").as_array().unwrap().len(), 1);
}

#[test]
fn a_column_of_another_kind_does_not_change_what_a_table_holds() {
    for (text, kind) in [
        ("id,title,severity,created,host,user\nIR-7,Case,high,2025-03-04,fs-1,ann\n", "incidents"),
        (
            "id,title,severity,status,created,a,b,c,d,e\nIR-7,Case,high,open,2025-03-04,1,2,3,4,5\n",
            "incidents",
        ),
        (
            "Date,Alert,Severity,Hostname,IP,Owner\n2025-03-04,Dropper,High,ws-14,192.0.2.1,ann\n",
            "alerts",
        ),
        ("type,value,tlp,a,b,c\nip,192.0.2.1,amber,1,2,3\n", "intel"),
        ("hostname,ip,os,site,floor\nws-14,192.0.2.1,Linux,a,2\n", "assets"),
    ] {
        let outcome = read(text).clean();
        let kinds: Vec<_> = outcome.records.iter().map(|(_, one)| one.kind().as_str()).collect();
        assert_eq!((kinds, outcome.report.kind.unwrap().as_str()), (vec![kind], kind), "{text}");
    }
    for text in [
        "name,type,value\nwww,A,192.0.2.1\n",
        "Name,Type,Value,Description\nOffice,IP Netmask,192.0.2.1,Ours\n",
        r#"{"id": "R-1", "title": "Odd parent", "severity": "high", "status": "stable"}"#,
        "IP,Owner,Reason\n192.0.2.1,Hoster,Scans\n",
    ] {
        let report = read(text).report;
        assert!(report.records == 0 && !report.problems.is_empty(), "{text}");
    }
}

#[test]
fn further_spellings_of_a_next_page_are_known() {
    for marker in
        [r#""nextPageNumber": 2"#, r#""pages": {"nextKey": "a"}"#, r#""moreDataAvailable": true"#]
    {
        let report = read(format!(r#"{{"items": [{}], {marker}}}"#, alert("A-1"))).report;
        assert_eq!((report.records, report.problems.len()), (1, 1), "{marker}");
    }
}

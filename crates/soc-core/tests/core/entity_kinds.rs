//! `investigate_entity`, for what is no host, user or address.

use serde_json::json;
use soc_core::record::{Alert, Classification, Record};

use crate::aliases::{ask, names, naming, records, warnings};
use crate::process_tree::event;
use crate::released_store::ReleasedStore;
use crate::support::{Soc, alert, column, intel};

const MD5: &str = "0123456789abcdef0123456789abcdef";
const SHA1: &str = "0123456789abcdef0123456789abcdef01234567";

#[test]
fn each_kind_is_told_and_counted_in_alerts_and_events() {
    for (kind, field, value, asked) in [
        ("domain", "domain", "evil.example", "EVIL[.]example"),
        ("url", "url", "http://evil.example", "hxxp://evil[.]example"),
        ("hash", "hash", MD5, MD5),
        ("file", "file", "run.ps1", "RUN.ps1"),
        ("process", "process", "C:\\a\\b.exe", "c:\\a\\b.exe"),
        ("email", "mail_address", "kim@corp.example", "kim@corp.example"),
        ("cloud_resource", "cloud_resource", "arn:aws:s3:::pay", "arn:aws:s3:::pay"),
        ("other", "other_id", "session-7", "session-7"),
    ] {
        let seen = Record::from(event(&format!("1 x src_ip=10.0.0.1 {field}={value}")));
        let mut all = records([format!("{kind} {value}"), format!("{kind} x{value}")]);
        all.push(seen.clone());
        for (records, alerts) in [(all, 1), (vec![seen], 0)] {
            let answer = ask(&Soc::of(records), asked);
            assert_eq!(
                json!([answer["kind"], answer["alert_total"], answer["events"]["count"]]),
                json!([kind, alerts, 1])
            );
        }
    }
}

#[test]
fn a_domain_shows_who_asked_for_it_and_what_else_holds_it() {
    let lines = ["1 dns src_ip=10.0.0.1 domain=evil.example", "2 web url=http://evil.example/a"];
    let answer = ask(&Soc::of(lines.map(event)), "evil.example");
    assert_eq!(answer["events"]["top"]["src_ips"], json!([{"key": "10.0.0.1", "count": 1}]));
    assert_eq!(warnings(&answer), json!(["named_elsewhere"]));
}

#[test]
fn a_file_has_the_verdict_on_any_of_its_hashes() {
    let mut all = records([format!("hash {MD5} {SHA1}"), format!("hash {MD5}")]);
    all.push(intel(MD5, Classification::Malicious).into());
    let answer = ask(&Soc::of(all), SHA1);
    assert_eq!((names(&answer, "aliases"), &answer["alert_total"]), (vec![MD5.into()], &json!(2)));
    assert_eq!([&answer["intel"]["ioc"], &answer["intel"]["classification"]], [MD5, "malicious"]);
}

#[test]
fn links_to_other_kinds_put_what_is_rare_elsewhere_first() {
    let programs = "process cmd.exe; process agent.exe; process tool.exe; process C:\\t\\odd.exe";
    let mut first = naming("FIRST", &format!("host pc; {programs}; hash {MD5} {SHA1}"));
    first.timestamp = "2025-03-10T10:00:00Z".parse().ok();
    let mut older = naming("OLDER", "host other; process tool.exe");
    older.timestamp = "2025-03-10T08:00:00Z".parse().ok();
    let own = (0..60).map(|n| format!("host pc; process agent.exe; other n{n}"));
    let mut all = records(own.chain((0..120).map(|_| "host other; process agent.exe".into())));
    all.extend([first.into(), older.into()]);
    let linked = ask(&Soc::of(all), "pc")["linked"].take();
    assert_eq!(column(&linked["processes"], "key"), json!(["odd.exe", "tool.exe", "agent.exe"]));
    assert_eq!(column(&linked["processes"], "count"), json!([1, 1, 61]));
    assert_eq!(column(&linked["hashes"], "key"), json!([MD5]));
    assert_eq!((linked["others"].as_array().unwrap().len(), linked.get("urls")), (3, None));
}

#[test]
fn a_large_store_of_filters_still_answers_and_says_what_it_cannot() {
    let mut all = Vec::from_iter((0..10_000).map(|n| Record::from(Alert::new(&format!("N-{n}")))));
    all.push(alert(json!({"id": "A", "host": "pc", "ioc": "evil.example"})).into());
    all.push(naming("B", "host pc pc.corp.example").into());
    let soc = Soc::over(ReleasedStore::new(all));
    for (name, kind) in [("pc", "host"), ("evil.example", "domain")] {
        let answer = ask(&soc, name);
        assert_eq!(json!([answer["kind"], answer["alert_total"]]), json!([kind, 1]));
        assert_eq!(warnings(&answer), json!(["partial"]));
    }
}

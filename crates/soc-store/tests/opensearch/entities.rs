//! A cluster finds each entity in the records in which the reader finds it, and in no others.

use serde_json::{Value, json};
use soc_core::port::{Condition, GapKind, Paging, Store};
use soc_core::record::Collection::{self, Alerts, Events};
use soc_core::text::Untrusted;

use crate::lab::{Lab, dynamic, keywords, lines, samples, samples_as_keywords};
use crate::suite::cx;

fn check_samples(name: &'static str, of: Collection, format: &str) {
    let kind = if of == Alerts { "alerts" } else { "events" };
    let lab = Lab::with_keys(name, json!({"kind": kind, "format": format})).one_shard();
    lab.index("1", samples_as_keywords(), &samples(format)).check(|suite| {
        assert!(suite.check_entities(of, &suite.keys(of)) >= 3, "{format} has too few entities");
    });
}

macro_rules! samples {
    ($($test:ident: $of:ident $format:literal,)*) => {$(
        #[test]
        fn $test() {
            check_samples(stringify!($test), $of, $format);
        }
    )*};
}

samples! {
    in_cloudtrail_events: Events "cloudtrail-events",
    in_ecs_events: Events "ecs",
    in_elastic_alerts: Alerts "elastic",
    in_ocsf_findings: Alerts "ocsf",
    in_wazuh_alerts: Alerts "wazuh",
    in_winlogbeat_events: Events "winlogbeat",
    in_zeek_events: Events "zeek-events",
}

fn awkward() -> String {
    let alert = |data: Value| {
        json!({
            "timestamp": "2025-03-04T10:00:00.000+0000", "data": data,
            "rule": {"level": 5, "id": "1", "description": "Rule"}, "agent": {"id": "004", "name": "Ärger"},
        })
    };
    let windows = |data| alert(json!({"win": {"system": {"computer": "pc-1"}, "eventdata": data}}));
    let long = format!(r#"\"C:\\Tools\\x.exe\" {} C:\\Temp\\Late.PS1"#, "padding ".repeat(40));
    let evidence = json!([
        {"@odata.type": "#microsoft.graph.security.userEvidence", "userAccount": {"accountName": "ann", "domainName": "EAST"}},
        {"@odata.type": "#microsoft.graph.security.userEvidence", "userAccount": {"accountName": "bo", "domainName": "WEST"}},
    ]);
    lines([
        windows(json!({"commandLine": long, "parentImage": r"C:\\Program Files\\a b.exe"})),
        windows(
            json!({"commandLine": "type xlate.ps1", "image": r"C:\\Windows\\CMD.exe", "user": r"EAST\\Ann"}),
        ),
        windows(
            json!({"subjectDomainName": "EAST", "subjectUserName": " ann ", "targetUserName": "-"}),
        ),
        windows(
            json!({"subjectDomainName": "WEST", "subjectUserName": "ann", "ipAddress": "::FFFF:10.0.0.1"}),
        ),
        windows(
            json!({"sourceIp": "10.0.0.2", "ipAddress": "10.0.0.15", "hashes": format!("MD5={}", "AB".repeat(16))}),
        ),
        alert(
            json!({"srcip": "[2001:DB8:0::1]:22", "url": "hxxp://Evil[.]example/a?b", "dstuser": "007"}),
        ),
        alert(
            json!({"alert": {"signature": "s"}, "http": {"hostname": "bücher.example", "url": "/x y"}}),
        ),
        alert(json!({"ms-graph": {"providerAlertId": "1", "evidence": evidence}})),
    ])
}

#[test]
fn in_long_escaped_joined_and_respelled_values() {
    for (name, mappings) in [("entitykeyword", keywords()), ("entitydynamic", dynamic())] {
        Lab::new(name, "wazuh").one_shard().index("1", mappings, &awkward()).check(|suite| {
            let (held, absent) = (
                [
                    "late.ps1",
                    "a b.exe",
                    r"east\ann",
                    "10.0.0.1",
                    "2001:db8::1",
                    "xn--bcher-kva.example",
                ],
                [r"east\bo", "10.0.0.2", "7", "ate.ps1", ".*", "a|b", "\"", r"\", "-", "<1-9>"],
            );
            assert_eq!(suite.check_entities(Alerts, &held.map(Untrusted::from)), held.len());
            assert_eq!(suite.check_entities(Alerts, &absent.map(Untrusted::from)), 0);
        });
    }
}

/// An index does not know which value of an array goes with which type.
#[test]
fn too_many_candidates_to_read_are_declared() {
    let finding = |n: usize| {
        let observables = json!([{"type_id": 4, "value": "ann"}, {"type_id": 99, "value": format!("u{}", n % 3)}]);
        json!({"class_uid": 2004, "time": 1_741_082_400_000_i64, "message": "m", "observables": observables})
    };
    let lab = Lab::new("observables", "ocsf").one_shard();
    let store = lab.index("1", keywords(), &lines((0..2_100).map(finding))).store();
    let total = |key: &str| {
        let (call, question) = (cx(), Condition::Entity(key.into()).into());
        let total = store.list(&call, Alerts, &question, Paging::newest(0)).unwrap().total;
        (total, Vec::from_iter(call.gaps().iter().map(|gap| gap.kind)))
    };
    assert_eq!(total("ann"), (2_100, vec![GapKind::Inexact]));
    assert_eq!(total("u1"), (0, vec![]));
}

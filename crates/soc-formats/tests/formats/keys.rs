//! Which records count as one.

use std::collections::HashSet;

use soc_core::record::{Key, Record};
use soc_formats::{is_versioned, make_repeat};

use crate::support::{alert, fixture, read};

fn keys(text: &str) -> Vec<Key> {
    let keys = read(text).clean().records.into_iter().map(|(_, record)| match record {
        Record::Alert(alert) => alert.identity.key(),
        Record::Incident(incident) => incident.identity.key(),
        other => panic!("{other:?}"),
    });
    keys.collect()
}

#[test]
fn an_alerts_key_follows_its_values_and_nothing_else() {
    let key = keys(r#"{"id":"A","timestamp":"2025-03-04","title":"Scan"}"#);
    assert_eq!(
        keys(r#"[{ "title": "Scan", "host": null, "id": "A", "timestamp": "2025-03-04" }]"#),
        key
    );
    assert_eq!(keys("ID,Timestamp,Title,Host\nA,2025-03-04,Scan,\n"), key);
    assert_ne!(keys(r#"{"id":"A","timestamp":"2025-03-04","title":"Scan","x":0}"#), key);
    assert_ne!(keys(r#"{"id":"Scan","timestamp":"2025-03-04","title":"A"}"#), key);
}

#[test]
fn ids_stay_the_same_from_release_to_release() {
    let outcome = read(r#"{"alert":{"signature":"Scan"}}"#);
    let key = Key::of([&b"suricata"[..], b"alert.signature\xffScan\xff"]);
    assert_eq!(outcome.alerts()[0].identity.id().raw(), format!("suricata:{:016x}", key.0));
    assert_eq!(keys(&fixture("thehive.json"))[0], Key::of(["thehive", "4", "~1"]));
}

#[test]
fn versions_share_a_key() {
    for name in ["graph-alerts.json", "guardduty.json", "elastic.json"] {
        let text = fixture(name);
        let edited = text.replace("2025-03-0", "2025-04-0");
        assert_eq!(keys(&edited), keys(&text), "{name}");
        assert!(is_versioned(read(text).alerts()[0]), "{name}");
    }
    let [_, defender, graph] = keys(&fixture("microsoft-incidents.jsonl"))[..] else { panic!() };
    assert_eq!(defender, graph);
}

#[test]
fn a_shared_number_or_uid_does_not_make_one_record() {
    let hive = fixture("thehive.json");
    assert_ne!(keys(&hive.replace("~1", "~9"))[0], keys(&hive)[0]);
    let ocsf = keys(&fixture("ocsf.jsonl"));
    assert_ne!(ocsf[0], ocsf[1]);
}

#[test]
fn each_repeat_gets_a_key_and_id_of_its_own() {
    let repeats = |text: String| {
        let first = read(text).alerts()[0].clone();
        [0, 1, 2].map(|earlier| {
            let mut alert = first.clone();
            make_repeat(&mut alert, earlier);
            assert_eq!(alert.identity.original(), first.identity.original());
            assert!(earlier > 0 || alert == first);
            (alert.identity.key(), alert.identity.id().raw().to_owned())
        })
    };
    let wazuh = repeats(fixture("wazuh.jsonl"));
    assert_eq!(wazuh.iter().map(|(key, _)| key).collect::<HashSet<_>>().len(), 3);
    assert!(wazuh.iter().all(|(key, id)| *id == format!("wazuh:{:016x}", key.0)));
    let [first, second, _] = repeats(alert("A-1"));
    assert!(first.0 != second.0 && second.1 == "A-1");
    let [first, second, _] = repeats(fixture("guardduty.json"));
    assert_eq!(first, second);
}

#[test]
fn an_alert_that_was_read_as_native_keeps_its_id_under_its_own_format() {
    let row = "Timestamp,AlertId,Title,Category,Severity,ServiceSource,DetectionSource,AttackTechniques\n\
               2025-03-04T10:00:00Z,da7,Dropper,Malware,High,Defender,EDR,\n";
    let outcome = read(row).clean();
    assert_eq!(outcome.report.format().as_deref(), Some("defender"));
    let identity = &outcome.alerts()[0].identity;
    assert_eq!(
        [identity.id().raw(), identity.original().unwrap().raw()],
        ["native:bf41ea792881ca2c", "da7"]
    );
}

use serde_json::{Value, json};
use soc_core::record::Classification::{Clean, Malicious, Suspicious};
use soc_core::record::{Confidence, Intel, Record};

use crate::support::{NOW, Soc, alerts, column, intel, joined, small_soc, time};

fn ask(listed: impl IntoIterator<Item = Intel>, ioc: &str) -> Value {
    Soc::of(listed).answer("get_threat_intel", json!({"ioc": ioc}))
}

#[track_caller]
fn matches(listed: &str, ioc: &str, kind: Option<&str>) {
    let answer = ask([intel(listed, Malicious)], ioc);
    assert_eq!(answer["matches"][0]["match"].as_str(), kind, "{ioc} against {listed}");
    assert_eq!(answer["found"], kind.is_some());
    assert_eq!(answer["matches_total"], usize::from(kind.is_some()));
}

#[test]
fn an_entry_is_reported_in_full() {
    let mut entry = intel("Evil.Example", Malicious);
    entry.category = Some("phishing".into());
    entry.confidence = Some(Confidence::High);
    (entry.first_seen, entry.last_seen) =
        (Some(time("2025-01-01T00:00:00Z")), Some(time("2025-02-01T00:00:00Z")));
    entry.references = vec!["https://intel.example/1".into()];
    let answer = ask([entry], "evil.example");
    let expected = json!({
        "found": true, "ioc": "evil.example", "kind": "domain", "classification": "malicious",
        "category": "phishing", "confidence": "HIGH", "first_seen": "2025-01-01T00:00:00Z",
        "last_seen": "2025-02-01T00:00:00Z", "references": ["hxxps://intel.example/1"], "conflict": false,
        "sightings": null,
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(answer.get(name), Some(value), "{name}");
    }
}

#[test]
fn not_found_is_unknown_and_never_clean() {
    let answer = ask([intel("evil.example", Malicious)], "10.0.0.1");
    assert_eq!((&answer["found"], &answer["classification"]), (&json!(false), &json!("unknown")));
}

#[test]
fn spellings_share_a_normal_form() {
    for (listed, asked) in [
        ("evil.example", "EVIL.example."),
        ("2001:0db8:0000::0001", "2001:DB8::1"),
        ("203.0.113.9", "::ffff:203.0.113.9"),
        ("203.0.113.9:443", "203.0.113.9"),
        ("203.0.113.9", "203.0.113.9:8080"),
        ("[2001:db8::1]:443", "2001:db8::1"),
        ("203.0.113.9/32", "203.0.113.9"),
        ("http://Evil.example:80/A.sh", "hxxp://EVIL.example/A.sh"),
        ("https://evil.example/a", "evil.example/a"),
        ("hxxps://evil[.]example", "https://evil.example/"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("Billing@Evil.example", "billing@evil.EXAMPLE"),
        ("D41D8CD98F00B204E9800998ECF8427E", "d41d8cd98f00b204e9800998ecf8427e"),
    ] {
        matches(listed, asked, Some("exact"));
    }
}

#[test]
fn wider_entries_match_as_what_they_are() {
    matches("203.0.113.0/24", "203.0.113.9:80", Some("cidr"));
    matches("2001:db8::/32", "2001:db8::1", Some("cidr"));
    matches("203.0.113.0/24", "http://203.0.113.9/x", Some("cidr"));
    matches("evil.example", "a.b.evil.example", Some("parent_domain"));
    matches("evil.example", "billing@evil.example", Some("parent_domain"));
    matches("evil.example", "http://evil.example/x", Some("exact"));
    matches("http://evil.example/A.sh", "http://evil.example/a.sh", Some("url_host"));
    matches("http://203.0.113.9:81/a", "203.0.113.9", Some("url_host"));
    matches("203.0.113.0/24", "203.0.114.1", None);
    matches("evil.example", "notevil.example", None);
    matches("a.evil.example", "evil.example", None);
    matches("example", "evil.example", None);
}

#[test]
fn the_most_specific_match_decides() {
    let listed = || {
        [
            intel("203.0.0.0/16", Suspicious),
            intel("203.0.113.9", Clean),
            intel("203.0.113.0/24", Malicious),
        ]
    };
    let answer = ask(listed(), "203.0.113.9");
    assert_eq!(
        column(&answer["matches"], "value"),
        json!(["203.0.113.9", "203.0.113.0/24", "203.0.0.0/16"])
    );
    assert_eq!((&answer["classification"], &answer["conflict"]), (&json!("clean"), &json!(false)));
    assert_eq!(ask(listed(), "203.0.113.10")["classification"], "malicious");
    let shared_host = [intel("code.example", Clean), intel("https://code.example/bad", Malicious)];
    assert_eq!(ask(shared_host, "https://code.example/bad")["classification"], "malicious");
}

#[test]
fn among_equals_the_worst_decides_and_conflict_is_shown() {
    let answer =
        ask([intel("evil.example", Clean), intel("evil.example", Malicious)], "evil.example");
    assert_eq!(
        (&answer["classification"], &answer["conflict"]),
        (&json!("malicious"), &json!(true))
    );
}

#[test]
fn weak_matches_stay_unknown() {
    let (mut revoked, mut expired) =
        (intel("code.example", Malicious), intel("code.example", Malicious));
    revoked.revoked = true;
    expired.valid_until = Some(time("2025-01-01T00:00:00Z"));
    for entry in [intel("https://code.example/bad", Malicious), revoked, expired] {
        let answer = ask([entry], "code.example");
        assert_eq!(
            (&answer["found"], &answer["classification"]),
            (&json!(true), &json!("unknown"))
        );
    }
}

#[test]
fn a_private_address_in_a_blocked_range_is_internal() {
    let ranges = || [intel("192.168.0.0/16", Suspicious), intel("192.168.7.7", Malicious)];
    assert_eq!(ask(ranges(), "192.168.1.1")["classification"], "internal");
    assert_eq!(ask(ranges(), "192.168.7.7")["classification"], "malicious");
}

#[test]
fn every_listed_url_on_a_host_can_be_reached() {
    let soc = Soc::of((0..35).map(|n| intel(&format!("https://code.example/{n}"), Malicious)));
    for ioc in ["code.example", "https://code.example/3"] {
        let pages = soc.pages("get_threat_intel", json!({"ioc": ioc}));
        let values = column(&joined(&pages, "matches"), "value");
        let distinct: std::collections::HashSet<_> = values.as_array().unwrap().iter().collect();
        assert_eq!(
            (values.as_array().unwrap().len(), distinct.len(), &pages[0]["matches_total"]),
            (35, 35, &json!(35))
        );
    }
}

#[test]
fn sightings_match_whole_in_any_field() {
    let mut records: Vec<Record> = small_soc();
    records.extend(alerts(json!([
        {"id": "B-1", "timestamp": "2025-03-10T10:00:00Z", "description": "from 10.0.0.1:5353, to [2001:DB8:0::7]:53."},
        {"id": "B-2", "description": "110.0.0.1 10.0.0.1.5 v10.0.0.1 notevil.example evil.example.net"},
        {"id": "B-3", "description": "访问EVIL.example获取 SHA1=DA39A3EE5E6B4B0D3255BFEF95601890AFD80709,x"},
    ])));
    let soc = Soc::of(records);
    let sightings =
        |ioc: &str| soc.answer("get_threat_intel", json!({"ioc": ioc}))["sightings"].clone();
    assert_eq!(
        sightings("10.0.0.1"),
        json!({"count": 2, "first": "2025-03-09T08:00:00Z", "last": "2025-03-10T10:00:00Z"})
    );
    for (ioc, count) in [
        ("2001:db8::7", 2),
        ("evil.example", 2),
        ("hxxp://evil.example/a.sh", 1),
        ("http://evil.example/a", 0),
        ("da39a3ee5e6b4b0d3255bfef95601890afd80709", 1),
        ("clerk@corp.example", 1),
        ("10.0.0.0/24", 2),
    ] {
        assert_eq!(sightings(ioc)["count"], count, "{ioc}");
    }
    assert_eq!(sightings("beacon"), Value::Null, "text of no known kind is not searched for");
}

#[test]
fn an_entry_decides_nothing_before_it_is_valid() {
    let answer = |from| {
        let mut entry = intel("soon.example", Malicious);
        entry.valid_from = Some(time(from));
        Soc::of([entry]).answer("get_threat_intel", json!({"ioc": "soon.example"}))
    };
    let early = answer("2025-03-10T12:00:01Z");
    let row = &early["matches"][0];
    assert_eq!(
        [&early["classification"], &row["standing"], &row["valid_from"]],
        ["unknown", "not_yet_valid", "2025-03-10T12:00:01Z"]
    );
    assert!(early["message"].as_str().unwrap().contains("still to come"));
    assert_eq!(answer(NOW)["classification"], "malicious");
}

#[test]
fn an_entry_without_a_verdict_hides_no_wider_one() {
    let half = || intel("198.51.100.7", soc_core::record::Classification::Unknown);
    for wider in [Malicious, Clean] {
        let answer = ask([half(), intel("198.51.100.0/24", wider)], "198.51.100.7");
        assert_eq!(
            [&answer["classification"], &answer["conflict"]],
            [&json!(wider), &json!(false)]
        );
    }
    assert_eq!(ask([half()], "198.51.100.7")["classification"], "unknown");
}

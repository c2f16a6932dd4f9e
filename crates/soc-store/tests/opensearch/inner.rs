//! Records inside Wazuh's alerts, which are read by their own formats.

use serde_json::{Value, json};
use soc_core::port::{AlertFilter, Question};
use soc_core::record::{Severity, Technique};
use soc_formats::{Field, ReadOptions, ReadSettings};

use crate::lab::{Lab, dynamic, keywords, lines, total};
use crate::suite::filter;

fn alert(agent: [&str; 2], location: &str, level: u8, data: Value) -> Value {
    json!({
        "timestamp": "2025-03-04T10:00:00.000+0000", "location": location, "data": data,
        "rule": {"level": level, "id": "1", "description": "Rule"},
        "agent": {"id": agent[0], "name": agent[1]},
    })
}

fn alerts() -> String {
    let windows = |computer: &str, channel: &str| {
        let hashes = format!("MD5={}", "ab".repeat(16));
        json!({"win": {"system": {"computer": computer, "channel": channel}, "eventdata": {"hashes": hashes}}})
    };
    let suricata = |signature: Option<&str>, severity: &str| {
        let own = json!({"signature": signature, "severity": severity, "metadata": {"mitre_technique_id": ["T1071"]}});
        let own: serde_json::Map<_, _> =
            own.as_object().unwrap().clone().into_iter().filter(|it| !it.1.is_null()).collect();
        json!({"alert": own, "src_ip": "192.0.2.9", "http": {"hostname": "a.example", "url": "/x"}})
    };
    let (manager, agent) = (["000", "manager"], ["004", "dc-2"]);
    let guardduty = json!({"aws": {
        "source": "guardduty", "severity": "8", "createdAt": "2025-03-01T10:00:00.000Z",
        "resource": {"instanceDetails": {"instanceId": "i-1"}},
        "service": {"action": {"networkConnectionAction": {
            "connectionDirection": "OUTBOUND",
            "localIpDetails": {"ipAddressV4": "10.0.0.4"}, "remoteIpDetails": {"ipAddressV4": "192.0.2.9"},
        }}},
    }});
    lines([
        alert(agent, "EventChannel", 5, windows("DC-2.corp.example", "Security")),
        alert(agent, "EventChannel", 5, windows("other.corp.example", "Security")),
        alert(agent, "EventChannel", 5, windows("ws-7.corp.example", "ForwardedEvents")),
        alert(agent, "/var/log/eve.json", 3, suricata(Some("Shell"), "1")),
        alert(agent, "/var/log/eve.json", 15, suricata(Some("Ping"), "3")),
        // Without a signature it is no record of Suricata's, and only Wazuh's own paths count.
        alert(agent, "/var/log/other.json", 3, suricata(None, "1")),
        alert(manager, "192.0.2.2", 5, json!({})),
        alert(manager, "/var/log/auth.log", 5, json!({})),
        alert(manager, "Wazuh-AWS", 3, guardduty),
    ])
}

/// Each address and user of Wazuh's inner records is mapped, in the way that takes most clauses.
#[test]
fn a_question_too_large_to_ask_exactly_is_judged_here() {
    let mut settings = ReadSettings::default();
    settings.format = Some("wazuh".into());
    let mapping = ReadOptions::new(settings).unwrap().alert_mapping().unwrap();
    let mut mappings = json!({"properties": {}});
    for field in [Field::SrcIp, Field::DestIp, Field::User, Field::Host] {
        for path in mapping.paths(field) {
            mappings["properties"][path.path()] = json!({"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}});
        }
    }
    Lab::new("innerwide", "wazuh").one_shard().index("1", mappings, &alerts()).check(|suite| {
        let wanted = filter(|it| {
            (it.ip, it.host) = ("192.0.2.0/24".parse().ok(), Some("i-1".into()));
        });
        assert_eq!(total(suite.model, &wanted).0, 1);
        suite.check_filter(&wanted);
    });
}

#[test]
fn inner_records_give_hosts_severities_addresses_and_techniques() {
    let host = |name: &str| filter(|it| it.host = Some(name.into()));
    for (name, mappings) in [("innerkeyword", keywords()), ("innerdynamic", dynamic())] {
        Lab::new(name, "wazuh").one_shard().index("1", mappings, &alerts()).check(|suite| {
            suite.check_filter(&AlertFilter::default());
            for (filter, count) in [
                (host("dc-2"), 3),
                (host("dc-2.corp.example"), 1),
                (host("192.0.2.2"), 1),
                (host("manager"), 1),
                (filter(|it| it.min_severity = Some(Severity::High)), 3),
                (filter(|it| it.max_severity = Some(Severity::Info)), 1),
                (filter(|it| it.ip = "192.0.2.9/32".parse().ok()), 4),
                (filter(|it| it.technique = Technique::parse("T1071")), 2),
            ] {
                assert_eq!(total(suite.model, &filter).0, count, "{filter:?}");
                assert_eq!(total(suite.store, &filter), (count, vec![]), "{filter:?}");
                suite.check_search(&!Question::from(&filter));
            }
        });
    }
}

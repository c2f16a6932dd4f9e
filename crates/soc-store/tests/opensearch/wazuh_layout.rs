//! Daily indexes of many shards and fields, whose contents the store keeps from call to call.

use std::collections::BTreeMap;

use bench_generator::random::host;
use bench_generator::wazuh::{alerts, template};
use serde_json::{Value, json};
use soc_core::port::{AlertFilter, Condition, GapKind, Question, Store};
use soc_core::record::Collection::Alerts;
use soc_core::record::{Entity, Indicator, Searchable};
use soc_core::text::Untrusted;

use crate::lab::{Lab, keywords, lines, send, total};
use crate::suite::{cx, filter, needle};

fn during(day: u8) -> AlertFilter {
    let start = |day: u8| format!("2025-03-{day:02}T00:00:00Z").parse().ok();
    filter(|it| (it.since, it.until) = (start(day), start(day + 1)))
}

#[test]
fn twenty_days_in_wazuhs_template_are_read_as_in_a_file() {
    let mut lab = Lab::new("wazuh-alerts", "wazuh");
    send("PUT", "_template/wazuh", template("wazuh-alerts-*"));
    let mut days = BTreeMap::<u64, String>::new();
    for alert in alerts(1_200) {
        *days.entry(alert.day).or_default() += &(alert.json + "\n");
    }
    for (day, lines) in days {
        lab.add(&format!("{day:02}"), &lines);
        if day == 1 {
            // The other days get the same dynamic fields, and this way without a dozen updates each.
            let mut first = send("GET", "wazuh-alerts-01/_mapping", "")["wazuh-alerts-01"].take();
            (first["index_patterns"], first["order"]) = (json!(["wazuh-alerts-*"]), 1.into());
            send("PUT", "_template/wazuh-dynamic", first);
        }
    }
    lab.check(|suite| {
        let of_host = filter(|it| it.host = Some(host(1).to_lowercase().into()));
        for filter in [needle("authentication fail"), needle("mimikatz"), of_host, during(7)] {
            let expected = total(suite.model, &filter);
            assert!(expected.0 > 0, "{filter:?}");
            assert_eq!(total(suite.store, &filter), expected, "{filter:?}");
        }
        suite.check_search(&Question::from(&during(20)).and(Condition::Text(vec!["4625".into()])));
        suite.check_triage(&Question::default(), 5);
    });
    // Idle shards would slow the other tests.
    send("DELETE", "wazuh-alerts-*", "");
}

#[test]
fn what_arrives_after_the_contents_were_learned_is_found() {
    let alert = |day: u8, more: Value| {
        let timestamp = format!("2025-03-0{day}T10:00:00Z");
        json!({"timestamp": timestamp, "rule": {"level": 3, "id": "1"}, "data": more})
    };
    let mut mappings = keywords();
    for field in ["data.command", "data.url", "data.win.system.systemTime"] {
        mappings["properties"][field] = json!({"type": "keyword"});
    }
    let first = |n: usize| {
        alert(1, json!({"id": n.to_string(), "command": format!("job {n}"), "srcuser": "ann"}))
    };
    let lab =
        Lab::new("arriving", "wazuh").index("1", mappings.clone(), &lines((0..1_100).map(first)));
    let second = |name: &str| lines([alert(2, json!({"srcuser": name}))]);
    let mut lab = lab.index("2", mappings.clone(), &second("bo"));
    let store = lab.store();

    // An index of the same name, with as many documents.
    assert_eq!(total(&store, &needle("cyrus")), (0, vec![]));
    send("DELETE", "arriving-2", "");
    lab = lab.index("2", mappings, &second("cyrus"));
    assert_eq!(total(&store, &needle("cyrus")), (1, vec![]));

    let late = |time: &str| json!({"win": {"system": {"systemTime": time}}});
    let mention = filter(|it| it.mention = Some(Indicator::parse("evil.example")));
    for (filter, more) in [
        (needle("mallory"), json!({"srcuser": "Mallory"})),
        (mention, json!({"url": "hxxp://evil[.]example/"})),
        (needle("mimikatz"), json!({"id": "mimikatz"})),
        (needle("whoami"), json!({"command": "pwsh -e dwBoAG8AYQBtAGkA"})),
        (during(5), late("2025-03-05T10:00:00.0000000Z")),
        (during(9), late("2025-03-09T12:00:00+02:00")),
    ] {
        assert_eq!(total(&store, &filter), (0, vec![]), "{filter:?}");
        lab.add("2", &lines([alert(2, more)]));
        assert_eq!(total(&store, &filter), (1, vec![]), "{filter:?}");
    }

    let changed = alert(1, json!({"srcuser": "trudy"}));
    send("PUT", "arriving-1/_doc/d0?refresh=true", changed);
    assert_eq!(total(&store, &needle("trudy")), (1, vec![]));
}

/// So many alerts, each with a command and a URL of its own, in so many shards that patterns are costly.
fn of_many_values(name: &'static str, count: usize) -> Lab {
    let alert = |n: usize| {
        let command = format!(r"tool-{n}.exe C:\\Users\\user{n}\\Documents\\summary.docx");
        let url = format!("hxxp://download-{n}[.]example/{n}");
        let data = json!({"url": url, "win": {"eventdata": {"commandLine": command}}});
        json!({"timestamp": "2025-03-01T10:00:00Z", "rule": {"level": 3, "id": "1"}, "data": data})
    };
    Lab::new(name, "wazuh").shards(48).index("1", keywords(), &lines((0..count).map(alert)))
}

#[test]
fn entities_are_found_among_values_that_are_too_many_to_keep() {
    of_many_values("fetched", 1_100).check(|suite| {
        let found = suite.matching(Alerts, &(&needle("tool-117.")).into());
        let keys = Vec::from_iter(Searchable::from(&found[0]).entities().iter().map(Entity::key));
        assert!(keys.len() >= 5, "{keys:?}");
        assert_eq!(suite.check_entities(Alerts, &keys), keys.len());
    });
    send("DELETE", "fetched-*", "");
}

#[test]
fn among_values_that_are_too_many_to_fetch_a_few_entities_are_found_and_many_are_declared() {
    let store = of_many_values("rough", 16_500).store();
    let totals = |count: usize| {
        let keys = |n| [format!("tool-{n}.exe"), format!("http://download-{n}.example/{n}")];
        let keys = Vec::from_iter(
            (10_000..)
                .flat_map(keys)
                .take(count)
                .map(Untrusted::from)
                .map(|it| Entity::key_of(&it)),
        );
        let call = cx();
        let totals = store.entity_totals(&call, Alerts, &Question::default(), &keys).unwrap();
        (totals, Vec::from_iter(call.gaps().iter().map(|gap| gap.kind)))
    };
    assert_eq!(totals(8), (vec![1; 8], vec![]));
    assert_eq!(totals(100).1, [GapKind::Inexact]);
    send("DELETE", "rough-*", "");
}

//! Enough alerts that texts are compressed, some are too frequent to list their alerts, and a triage
//! has to choose.

use std::cmp::Reverse;

use fastrand::Rng;
use serde_json::{Value, json};
use soc_core::port::{Condition, FirstGroups, Question, Ranking, Store, Subject, Watchlist};
use soc_core::record::{Classification, Indicator, Severity};
use soc_store::{EmbeddedStore, read_sources};

use crate::sandbox::{Sandbox, lines};
use crate::suite::cx;

fn alert(number: u64) -> Value {
    let rng = &mut Rng::with_seed(number);
    let skewed = |rng: &mut Rng, most| rng.u32(..most).min(rng.u32(..most));
    let program = ["PowerShell", "cmd", "Größe", "日本語"][skewed(rng, 4) as usize];
    let (host, title) = (["wks", "WKS"][rng.usize(..2)], skewed(rng, 12));
    json!({
        "id": format!("A-{number}"),
        "timestamp": format!("2025-03-01T10:{:02}:00Z", rng.u32(..60)),
        "severity": (["LOW", "HIGH", "HIGH"][rng.usize(..3)]),
        "title": (title > 0).then(|| format!("Rule {title}")),
        "host": rng.bool().then(|| format!("{host}-{}", skewed(rng, 20))),
        "src_ip": format!("{}.0.113.{}", [3, 13, 103, 203][rng.usize(..4)], skewed(rng, 12) * 7),
        "process": format!("{program}.exe -f {:x}.tmp http://c{}.example/", rng.u64(..), rng.u32(..90)),
        "image": if number.is_multiple_of(40) { format!("rare-{number}") } else { program.into() },
        "size": rng.i64(-2_000..2_000) * [1, 1_000_000_007][rng.usize(..2)],
        "empty": "",
        "sensor": "the same in all",
    })
}

fn indexed() -> (Sandbox, EmbeddedStore) {
    let sandbox = Sandbox::new(&["a"]);
    let store = sandbox.open();
    for numbers in [0..700, 700..900, 900..905] {
        sandbox.append("a", lines(numbers.map(alert)));
        store.wait_until_indexed(|_| {}).unwrap();
    }
    (sandbox, store)
}

#[test]
fn pieces_of_texts_numbers_and_addresses_find_the_models_alerts() {
    let (sandbox, store) = indexed();
    let model = read_sources(sandbox.sources.clone());
    let texts = "powershell|rare-|röß|本語.ex|.tmp h|a-90|c8.example|e|same in";
    let numbers = "0|00|007|-|-1|-19|12|1999|000000|1-2|99999999999999999999";
    let addresses = "3.0.113.7|03.0.113.1|.0.113.0|13.0.113.|203.0|113.14|.7|3.0.0113.7|3..";
    let mut found = 0;
    for needle in [texts, numbers, addresses].iter().flat_map(|all| all.split('|')) {
        let text = Question::from(Condition::Text(vec![needle.into()]));
        for question in [text.clone().and(Condition::Host("wks-3".into())), text] {
            let page = store.search_where(&cx(), &question, None, 12).unwrap();
            assert_eq!(page, model.search_where(&cx(), &question, None, 12).unwrap(), "{needle}");
            found += usize::from(page.total > 0);
        }
    }
    assert!(found > 35, "{found}");
}

#[test]
fn a_triage_is_given_just_the_groups_that_rank_first() {
    let (sandbox, store) = indexed();
    let model = read_sources(sandbox.sources.clone());
    let verdict = |one: &Indicator| match one.key() {
        "c1.example" | "203.0.113.70" => Some(Classification::Malicious),
        key => key.starts_with("c7").then_some(Classification::Suspicious),
    };
    let criticality = |subject: &Subject| match subject {
        Subject::Host(name) if name.raw().ends_with('4') => Severity::High,
        Subject::Address(address) if address.to_string().starts_with("13.") => Severity::Low,
        _ => Severity::Unknown,
    };
    let in_order = |found: FirstGroups| {
        let mut groups = Vec::from_iter(found.set.groups.into_iter().zip(found.frequencies));
        groups.sort_by_key(|(group, frequency)| {
            let intel = group.indicators.iter().filter_map(verdict).max();
            (
                Reverse((group.severity, intel, criticality(&group.subject))),
                *frequency,
                group.example,
            )
        });
        (groups, found.set.total, found.set.alerts, found.all_alerts)
    };
    for question in [Question::default(), Condition::Text(vec!["cmd".into()]).into()] {
        for first in [0, 1, 7, 40, 150, 400, 5_000] {
            let (list, intel) =
                (Watchlist::everything(), |all: &[_]| Ok(all.iter().map(verdict).collect()));
            let by = Ranking { first, list: &list, intel: &intel, criticality: &criticality };
            let mut expected = in_order(model.triage_first(&cx(), &question, &by).unwrap());
            expected.0.truncate(first);
            assert_eq!(
                in_order(store.triage_first(&cx(), &question, &by).unwrap()),
                expected,
                "{first}"
            );
        }
    }
}

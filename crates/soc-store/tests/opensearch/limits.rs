//! Past a cluster's limits an answer is right, or it declares a gap.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::{AlertFilter, Control, Dimension, GapKind, Question, Store};

use crate::lab::{Lab, dynamic, keywords, lines, samples_as_keywords, send, total};
use crate::suite::{cx, filter, needle, paged};

fn alert(n: usize, process: &str) -> Value {
    json!({
        // Many alerts share a time, also across pages.
        "id": format!("A-{n}"), "timestamp": format!("2025-03-04T10:00:0{}Z", n % 3),
        "title": "Process started", "severity": "LOW", "host": format!("wks-{}", n % 7), "process": process,
    })
}

#[test]
fn counts_are_exact_and_paging_goes_on_past_ten_thousand() {
    let process = |n| if n < 10_001 { "mimikatz.exe" } else { "notepad.exe" };
    let alerts = lines((0..10_050).map(|n| alert(n, process(n))));
    for (name, mappings) in [("manykeyword", keywords()), ("manydynamic", dynamic())] {
        let store = Lab::new(name, "native").index("1", mappings, &alerts).store();
        let wanted = needle("mimikatz");
        assert_eq!(total(&store, &wanted), (10_001, vec![]));
        let summary = store.aggregate(&cx(), &wanted, &[Dimension::Host], 10).unwrap();
        assert_eq!(summary.groups[0].largest.iter().map(|(_, count)| count).sum::<u64>(), 10_001);
        let found = paged(&store, &wanted, 2_500);
        let ids: HashSet<_> = found.iter().map(|alert| alert.identity.id().raw()).collect();
        assert_eq!((found.len(), ids.len()), (10_001, 10_001));
    }
}

#[test]
fn a_triage_that_runs_late_gives_the_worst_groups_and_says_so() {
    struct Late;
    impl Control for Late {
        fn should_stop(&self) -> bool {
            false
        }
        fn elapsed(&self) -> Duration {
            Duration::from_secs(7)
        }
    }
    let mut worst = alert(0, "x");
    (worst["severity"], worst["title"]) = ("CRITICAL".into(), "Worst".into());
    let alerts = lines((1..20_000).map(|n| alert(n, "x")).chain([worst]));
    let store = Lab::new("late", "native").index("1", keywords(), &alerts).store();
    let cx = cx().with_control(Late);
    let set = store.triage(&cx, &AlertFilter::default(), 10).unwrap();
    assert_eq!((set.alerts, set.total, &set.groups[0].title), (20_000, 1, &Some("Worst".into())));
    assert_eq!(Vec::from_iter(cx.gaps().iter().map(|gap| gap.kind)), [GapKind::Partial]);
}

#[test]
fn text_past_ignore_above_is_found_or_declared() {
    let alerts = |count| lines((0..count).map(|n| alert(n, "a-long-line --with-mimikatz")));
    let mut mappings = samples_as_keywords();
    mappings["properties"] = json!({"process": {"type": "keyword", "ignore_above": 8}});
    let mut lab = Lab::new("long", "native").index("1", mappings, &alerts(30));
    assert_eq!(total(&lab.store(), &needle("mimikatz")), (30, vec![]));
    lab.add("1", &alerts(2_000));
    assert_eq!(total(&lab.store(), &needle("mimikatz")).1, [GapKind::Inexact]);
}

#[test]
fn a_phrase_in_analyzed_text_is_counted_exactly_over_several_pages() {
    let texts = ["authentication failure", "Authentication, failed"];
    let alerts = lines((0..5_200).map(|n| json!({"title": "t", "full_log": texts[n % 2]})));
    let store = Lab::new("phrases", "native").index("1", keywords(), &alerts).store();
    assert_eq!(total(&store, &needle("authentication fail")), (2_600, vec![]));
}

#[test]
fn triage_of_many_alerts_counts_every_group_and_the_mild_alerts_of_the_worst() {
    let varied = |n: usize| {
        let mut alert = alert(n, "x");
        alert["title"] = format!("{}Rule {}", [" ", ""][n % 2], n % 11).into();
        alert["severity"] =
            if n < 9 { ["CRITICAL", "HIGH"][n % 2] } else { ["LOW", "odd"][n % 2] }.into();
        alert["src_ip"] = format!("10.0.0.{}", n % 13).into();
        alert["host"] =
            [format!("wks-{}", n % 7), format!("WKS-{}", n % 7), "-".into()][n % 3].clone().into();
        alert
    };
    let lab = Lab::new("worst", "native").index("1", keywords(), &lines((0..1_100).map(varied)));
    lab.check(|suite| {
        for at_least in [2, 7, 10] {
            suite.check_triage(&Question::default(), at_least);
        }
    });
}

#[test]
fn more_fields_than_a_query_may_name_are_all_searched() {
    let (mut wide, mut mappings) = (alert(0, "x"), keywords());
    for n in 0..1_200 {
        mappings["properties"][format!("field{n}")] = json!({"type": "keyword"});
    }
    for n in 750..1_200 {
        wide[format!("field{n}")] = format!("value-{n}-end").into();
    }
    // The others hide it from a sample.
    let alerts = lines((1..3_000).map(|n| alert(n, "x")).chain([wide]));
    let store = Lab::new("wide", "native").index("1", mappings, &alerts).store();
    for text in ["value-750-", "value-1199-"] {
        assert_eq!(total(&store, &needle(text)), (1, vec![]), "{text}");
    }
}

#[test]
fn a_field_that_is_new_since_the_last_call_is_searched() {
    let mut lab = Lab::new("growing", "native").index("1", keywords(), &lines([alert(0, "x")]));
    let store = lab.store();
    assert_eq!(total(&store, &needle("mimikatz")), (0, vec![]));
    lab.add("1", &lines([json!({"id": "A-1", "title": "t", "parent": "mimikatz.exe"})]));
    assert_eq!(total(&store, &needle("mimikatz")), (1, vec![]));
}

#[test]
fn a_closed_index_is_declared() {
    let lab = Lab::new("closed", "native").index("1", keywords(), &lines([alert(0, "x")]));
    let lab = lab.index("2", keywords(), &lines([alert(1, "x")]));
    send("POST", "closed-2/_close", "");
    assert_eq!(total(&lab.store(), &AlertFilter::default()), (1, vec![GapKind::Partial]));
}

/// It changes the whole cluster, so the e2e suite runs it after the others.
#[test]
fn alone_without_expensive_queries_text_is_found_or_declared() {
    let alerts = |count| lines((0..count).map(|n| alert(n, "mimikatz.exe")));
    let mut lab = Lab::new("frugal", "native").index("1", keywords(), &alerts(30));
    let allow = |value: Value| {
        send(
            "PUT",
            "_cluster/settings",
            json!({"transient": {"search.allow_expensive_queries": value}}),
        )
    };
    allow(false.into());
    let few = total(&lab.store(), &needle("mimikatz"));
    let of_host = total(&lab.store(), &filter(|it| it.host = Some("wks-0".into())));
    lab.add("1", &alerts(2_000));
    let many = total(&lab.store(), &needle("mimikatz"));
    allow(Value::Null);
    assert_eq!((few, of_host, many.1), ((30, vec![]), (5, vec![]), vec![GapKind::Inexact]));
}

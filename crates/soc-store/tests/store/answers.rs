//! The index gives the answers of the in-memory store.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use soc_core::MemoryStore;
use soc_core::port::{AlertFilter, Store};
use soc_core::record::{Alert, Indicator};
use soc_store::read_sources;

use crate::sandbox::{Sandbox, alerts, ids_with, is_listed, lines, seeded, total};
use crate::suite::{Suite, cx, needle};

/// Few enough letters that needles match, among them those whose case is odd.
const TEXT: &str = "[abAB01 .:*\\\\\"/éÉßΣσςİ日本🙂-]";

fn text(longest: usize) -> impl Strategy<Value = String> {
    proptest::string::string_regex(&format!("{TEXT}{{1,{longest}}}")).unwrap()
}

fn one_of(words: &'static [&'static str]) -> impl Strategy<Value = Option<&'static str>> {
    option::of(select(words))
}

fn some_of(words: &'static [&'static str]) -> impl Strategy<Value = Vec<&'static str>> {
    vec(select(words), 0..3)
}

const ADDRESSES: &[&str] = &["10.0.0.1", "10.0.0.15", "10.1.0.1", "192.0.2.7", "2001:db8::1"];
const INDICATORS: &[&str] = &[
    "192.0.2.7",
    "192.0.2.0/24",
    "192.0.2.7:443",
    "2001:db8::/32",
    "2001:db8::1",
    "evil.example",
    "cdn.EVIL.example",
    "http://evil.example/a",
    "http://evil.example/B",
    "https://evil.example/c?d",
    "d41d8cd98f00b204e9800998ecf8427e",
];

fn alert() -> impl Strategy<Value = Value> {
    let times = &[
        "1969-12-31T23:59:59Z",
        "2025-03-01T10:00:00Z",
        "2025-03-01T10:59:59.5Z",
        "2025-03-02T00:00:00Z",
    ];
    let names =
        (some_of(&["wks-1", "WKS-1", "wks-10", "Ärger", "ärger"]), some_of(&["ann", "ANN", "bo"]));
    let scales = (one_of(&["LOW", "MEDIUM", "CRITICAL"]), one_of(&["open", "closed"]));
    let network = (some_of(ADDRESSES), one_of(ADDRESSES), one_of(INDICATORS));
    let techniques = vec(select(&["T1059", "T1059.001", "T1110"][..]), 0..3);
    let texts = (option::of(text(3)), option::of(text(30)));
    (option::of("[aA]-[0-9]"), one_of(times), names, scales, network, techniques, texts).prop_map(
        |(id, time, (host, user), (severity, status), (src, dest, ioc), techniques, texts)| {
            json!({
                "id": id, "timestamp": time, "host": host, "user": user, "severity": severity,
                "status": status, "src_ip": src, "dest_ip": dest, "ioc": ioc,
                "mitre_techniques": techniques, "title": texts.0, "process": texts.1,
            })
        },
    )
}

fn intel() -> impl Strategy<Value = Value> {
    (select(INDICATORS), select(&["malicious", "clean"][..]))
        .prop_map(|(value, verdict)| json!({"value": value, "classification": verdict}))
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_records_and_queries_give_the_models_answers(
        batches in vec((0..2usize, vec(alert(), 1..12), vec(intel(), 1..6)), 1..4),
        needles in vec(text(5), 20),
    ) {
        let mut sandbox = Sandbox::new(&[]);
        for file in 0..2 {
            sandbox.add_source(json!({"path": format!("alerts{file}"), "kind": "alerts"}));
            sandbox.add_source(json!({"path": format!("intel{file}"), "kind": "intel"}));
        }
        let store = &sandbox.open();
        for (file, alerts, intel) in batches {
            sandbox.append(&format!("alerts{file}"), lines(alerts));
            sandbox.append(&format!("intel{file}"), lines(intel));
            store.wait_until_indexed(|_| {}).unwrap();
        }
        sandbox.assert_fresh(store, INDICATORS);
        prop_assert!(total(store) > 0 && INDICATORS.iter().any(|it| is_listed(store, it)));
        let suite = Suite { store, model: &read_sources(sandbox.sources.clone()), same_ids: true };
        suite.check_alerts(3);
        for pair in needles.chunks(2) {
            let mut either = needle(&pair[0]);
            suite.check_filter(&either);
            either.needles.extend(needle(&pair[1]).needles);
            suite.check_filter(&either);
        }
    }
}

#[test]
fn each_set_of_alerts_selects_its_own() {
    let sandbox = Sandbox::new(&["a"]);
    sandbox.write(
        "a",
        lines((0..20).map(|n| json!({"id": format!("A-{n}"), "severity": "LOW", "title": "t"}))),
    );
    let (store, model) = (&sandbox.indexed(), &MemoryStore::new(Vec::<Alert>::new()));
    Suite { store, model, same_ids: true }.check_sets();
}

#[test]
fn a_needle_never_spans_two_values() {
    let sandbox = Sandbox::new(&["a"]);
    // Sorted, these two titles lie side by side in the index.
    let alert = |(id, title)| json!({"id": id, "severity": "LOW", "title": title});
    sandbox.write("a", lines([("A-1", "xxab"), ("A-2", "xxcd")].map(alert)));
    let store = sandbox.indexed();
    assert_eq!(ids_with(&store, "ab"), ["A-1"]);
    assert_eq!(ids_with(&store, "cd"), ["A-2"]);
    for across in ["b\0x", "bx", "abx", "abxx", "xxabxxcd"] {
        assert_eq!(ids_with(&store, across), [""; 0], "{across}");
    }
}

#[test]
fn values_longer_than_a_term_are_told_apart_and_found() {
    let long = |end: &str| format!("{}{end}", "x".repeat(70_000));
    let url = |end: &str| format!("http://evil.example/{}", long(end));
    let alert = |id, end| json!({"id": id, "severity": "LOW", "title": long(end), "host": long(end), "ioc": url(end)});
    let sandbox = Sandbox::new(&["a"]);
    sandbox.write("a", lines([alert("A-1", "one"), alert("A-2", "two")]));
    let store = &sandbox.indexed();
    assert_eq!(ids_with(store, "xxone"), ["A-1"]);
    let asked = ["one", "two", "three"].map(|end| Indicator::parse(&url(end)));
    let counts: Vec<_> =
        store.sightings(&cx(), &asked).unwrap().iter().map(|it| it.count).collect();
    assert_eq!(counts, [1, 1, 0]);
    sandbox.assert_fresh(store, &[]);
}

#[test]
fn needles_are_found_in_every_block_of_a_large_segment() {
    let sandbox = Sandbox::new(&["a"]);
    let process = |n| format!("run {:x} --job {n}", fastrand::Rng::with_seed(n).u64(..));
    let alert =
        |n| json!({"id": format!("A-{n}"), "severity": "LOW", "title": "t", "process": process(n)});
    sandbox.write("a", lines((1..3000).map(alert)));
    let store = sandbox.indexed();
    for n in (1..3000).step_by(7) {
        assert_eq!(ids_with(&store, &process(n)[6..]), [format!("A-{n}")]);
    }
    assert_eq!(ids_with(&store, "job 29").len(), 111);
}

#[test]
fn paging_neither_repeats_nor_drops_while_alerts_arrive_and_segments_merge() {
    let sandbox = Sandbox::new(&["a"]);
    sandbox.write("a", alerts((0..60).map(|n| n * 2)));
    let store = sandbox.indexed();
    let (mut seen, mut after) = (Vec::new(), None::<String>);
    for round in 0..20 {
        let page = store.search(&cx(), &AlertFilter::default(), after.as_deref(), 5).unwrap();
        after = page.alerts.last().map(|(_, position)| position.clone()).or(after);
        seen.extend(page.alerts.into_iter().map(|(alert, _)| alert.identity.id().raw().to_owned()));
        sandbox.append("a", alerts([round * 6 + 1]));
        store.wait_until_indexed(|_| {}).unwrap();
    }
    seen.retain(|id| id.ends_with(['0', '2', '4', '6', '8']));
    assert_eq!(seen, Vec::from_iter((0..60).rev().map(|n| format!("A-{}", n * 2))));
    sandbox.assert_fresh(&store, &[]);
    assert!(sandbox.segments().len() < 12, "small segments are joined");
}

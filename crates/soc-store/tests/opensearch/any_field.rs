//! Random questions on any field of awkward documents get the answers of the in-memory store.

use fastrand::Rng;
use serde_json::{Value, json};
use soc_core::port::Store;
use soc_core::record::Collection::{self, Alerts, Events};

use crate::lab::{Lab, keywords, lines};
use crate::suite::awkward::Awkward;
use crate::suite::cx;

/// Text with a keyword beside it, addresses as such, and nested objects.
fn dynamic() -> Value {
    let properties = json!({"timestamp": {"type": "date"}, "items": {"type": "nested"}});
    json!({"date_detection": false, "properties": properties})
}

fn check(name: &'static str, of: Collection, mappings: Value, seed: u64) {
    let fields = json!({
        "timestamp": "timestamp", "host": "host", "user": "items.key", "action": "title",
        "src_ip": "src_ip", "dest_ip": "dest_ip", "process": "Note", "pid": "bytes",
    });
    let keys = match of {
        Alerts => json!({"format": "native"}),
        Events => json!({"kind": "events", "fields": fields}),
    };
    let mut random = Awkward(Rng::with_seed(seed));
    let documents = lines((0..40).map(|_| random.record()));
    Lab::with_keys(name, keys).one_shard().index("1", mappings, &documents).check(|suite| {
        assert!(suite.check_any_field(of, seed, 60) > 20);
    });
}

#[test]
fn any_question_on_events_with_keyword_mappings() {
    check("anykeyword", Events, keywords(), 1);
}

#[test]
fn any_question_on_events_with_dynamic_mappings() {
    check("anydynamic", Events, dynamic(), 2);
}

#[test]
fn any_question_on_alerts_with_keyword_mappings() {
    check("alertkeyword", Alerts, keywords(), 3);
}

#[test]
fn any_question_on_alerts_with_dynamic_mappings() {
    check("alertdynamic", Alerts, dynamic(), 4);
}

#[test]
fn a_document_without_a_time_is_no_event_and_is_counted_as_skipped() {
    let documents = lines([json!({"@timestamp": "2025-03-01T10:00:00Z"}), json!({"message": "m"})]);
    let lab =
        Lab::with_keys("undated", json!({"kind": "events"})).index("1", json!({}), &documents);
    let (store, all) = (lab.store(), Default::default());
    let source = &store.sources(&cx()).unwrap()[0];
    assert_eq!((source.kind, source.records, source.skipped), (Some(Events.into()), 1, 1));
    let total = |of| store.count(&cx(), of, &all, &Default::default()).unwrap().totals.span.count;
    assert_eq!((total(Events), total(Alerts)), (1, 0));
}

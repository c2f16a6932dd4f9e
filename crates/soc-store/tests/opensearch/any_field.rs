//! Random questions on any field of awkward documents get the answers of the in-memory store.

use fastrand::Rng;
use serde_json::{Value, json};
use soc_core::port::{Condition, Count, Question, Store, Test};
use soc_core::record::Collection::{self, Alerts, Events};
use soc_core::record::{Common, FieldName};

use crate::lab::{Lab, keywords, lines, samples, samples_as_keywords};
use crate::suite::awkward::Awkward;
use crate::suite::cx;

/// Text with a keyword beside it, and nested objects.
fn dynamic() -> Value {
    let properties = json!({"timestamp": {"type": "date"}, "items": {"type": "nested"}});
    json!({"date_detection": false, "properties": properties})
}

fn check(name: &'static str, of: Collection, mappings: Value, seed: u64) {
    let fields = json!({
        "timestamp": "timestamp", "host": "host", "user": "items.key", "action": "title",
        "src_ip": "src_ip", "dest_ip": "dest_ip", "process": "Note", "pid": "bytes",
        "first_seen": "began", "last_seen": "ended",
    });
    let keys = match of {
        Alerts => json!({"format": "native"}),
        Events => json!({"kind": "events", "fields": fields}),
    };
    let mut random = Awkward(Rng::with_seed(seed));
    let document = |n: usize| {
        let mut record = random.record();
        record["severity"] = ["low", "high", "odd"][n % 3].into();
        match n % 7 {
            0 => record["began"] = "2025-02-27T06:00:00Z".into(),
            1 => record["ended"] = "2025-03-09T06:00:00Z".into(),
            _ => {}
        }
        record.as_object_mut().unwrap().entry("title").or_insert("Untitled".into());
        record
    };
    let documents = lines((0..40).map(document));
    Lab::with_keys(name, keys).one_shard().index("1", mappings, &documents).check(|suite| {
        assert!(suite.check_any_field(of, seed, 40) > 12);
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

/// The cluster's groups and queries for each common name agree with the reader on a format's samples.
fn check_samples(format: &'static str) {
    let lab = Lab::with_keys(format, json!({"kind": "events", "format": format})).one_shard();
    lab.index("1", samples_as_keywords(), &samples(format)).check(|suite| {
        for name in Common::ALL.iter().map(|name| FieldName::Common(*name)) {
            let count = Count { group_by: vec![name.clone()], limit: 50, ..Count::default() };
            let groups = |store: &dyn Store, question: &Question| {
                let counts = store.count(&cx(), Events, question, &count).unwrap();
                Vec::from_iter(counts.groups.into_iter().map(|it| (it.keys, it.totals.span.count)))
            };
            let all = groups(suite.model, &Question::default());
            assert_eq!(groups(suite.store, &Question::default()), all, "{name:?} in {format}");
            if let Some((keys, _)) = all.last() {
                let last = Condition::Field(name.clone(), Test::Is(keys.clone())).into();
                assert_eq!(groups(suite.store, &last), groups(suite.model, &last), "{last:?}");
            }
        }
    });
}

macro_rules! samples {
    ($($test:ident: $format:literal,)*) => {$(
        #[test]
        fn $test() {
            check_samples($format);
        }
    )*};
}

samples! {
    samples_of_cloudtrail: "cloudtrail-events",
    samples_of_ecs: "ecs",
    samples_of_ocsf: "ocsf-activity",
    samples_of_wazuh: "wazuh-archives",
    samples_of_windows: "windows",
    samples_of_winlogbeat: "winlogbeat",
    samples_of_zeek: "zeek-events",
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

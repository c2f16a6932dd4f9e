//! What a condition or a count on any field sends to a cluster, and what it does past its limits.

use serde_json::{Value, json};
use soc_core::port::{Condition, Count, GapKind, Paging, PortError, Question, Store, Test};
use soc_core::record::Collection::{Alerts, Events};
use soc_core::record::{Common, FieldName, RecordKind};
use soc_formats::{Form, ReadOptions, ReadSettings};

use crate::mock::{Mock, Reply, Request, source};
use crate::suite::cx;

/// A cluster with 5,000 alerts that have a keyword `tag` and a number `size`. `change` completes
/// its answers to searches.
fn cluster(change: impl Fn(&Request, &mut Value) + Send + Sync + 'static) -> Mock {
    Mock::start(move |request| {
        let mut answer = request.answer();
        if let Some(fields) = answer.pointer_mut("/alerts-1/mappings/properties") {
            (fields["tag"], fields["size"]) = (json!({"type": "keyword"}), json!({"type": "long"}));
        } else if request.is_search() {
            answer["hits"]["total"]["value"] = 5_000.into();
            change(request, &mut answer);
        }
        Reply::Json(answer)
    })
}

fn bodies(mock: &Mock) -> String {
    mock.requests().iter().map(|request| request.body.to_string()).collect()
}

fn field(name: &str) -> Option<FieldName> {
    Some(FieldName::original(name))
}

#[test]
fn a_name_that_the_mapping_lacks_never_reaches_the_cluster() {
    let mock = cluster(|_, _| {});
    for name in ["raw.*", "ta*", "_id", "_index", "tags", "Tag", "doc['tag']"] {
        let name = FieldName::parse(name, Alerts);
        let question = Condition::Field(name.clone(), Test::Exists).into();
        assert_eq!(
            mock.store().list(&cx(), Alerts, &question, Paging::newest(1)).unwrap().total,
            0
        );
        let count = Count { group_by: vec![name], ..Count::default() };
        assert_eq!(mock.store().count(&cx(), Alerts, &question, &count).unwrap().group_total, 0);
    }
    let sent = bodies(&mock);
    assert!(
        !["\"*\"", "ta*", "\"_id", "_index", "tag"].iter().any(|it| sent.contains(it)),
        "{sent}"
    );
}

#[test]
fn a_value_is_only_a_literal_in_every_test() {
    let text = || vec![r#"1.*|(2)?[3]{4}+"\"#.into()];
    let escaped = json!(r#"1\.\*\|\(2\)\?\[3\]\{4\}\+\"\\"#).to_string();
    for test in [Test::Is, Test::Contains, Test::StartsWith, Test::EndsWith] {
        for name in ["tag", "host", "*"] {
            let mock = cluster(|_, _| {});
            let question = Condition::Field(FieldName::parse(name, Alerts), test(text())).into();
            mock.store().list(&cx(), Alerts, &question, Paging::newest(0)).unwrap();
            let sent = bodies(&mock);
            assert!(sent.contains(&escaped[1..escaped.len() - 1]), "{question:?}: {sent}");
            let syntax = ["1.*|", "query_string", "script", "wildcard"];
            assert!(!syntax.iter().any(|it| sent.contains(it)), "{question:?}: {sent}");
        }
    }
}

/// Answers a listing with these keys, each for 3,000 documents.
fn list(answer: &mut Value, keys: impl IntoIterator<Item = Value>) {
    if let Some(list) = answer.pointer_mut("/aggregations/list0") {
        let buckets = keys.into_iter().map(|key| json!({"key": key, "doc_count": 3_000}));
        *list = json!({"buckets": Value::from_iter(buckets), "after_key": {"0": "x"}});
    }
}

#[test]
fn a_sum_that_the_cluster_may_have_rounded_is_added_up_here() {
    let mock = cluster(|_, answer| {
        if let Some(sum) = answer.pointer_mut("/aggregations/sum") {
            *sum = json!({"count": 3_000, "min": 9e15, "max": 9e15, "sum": 2.7e19});
        }
        list(answer, [json!({"0": 9_000_000_000_000_001_i64})]);
    });
    let count = Count { sum: field("size"), ..Count::default() };
    let counts = mock.store().count(&cx(), Alerts, &Question::default(), &count).unwrap();
    assert_eq!(counts.totals.sum.to_string(), "27000000000000003000");
}

#[test]
fn more_different_values_than_can_be_listed_are_refused() {
    let mock = cluster(|request, answer| {
        let size = request.body.pointer("/aggs/list0/composite/size").and_then(Value::as_u64);
        list(answer, (0..size.unwrap_or(0)).map(|_| json!({})));
    });
    let count = Count { distinct: field("tag"), ..Count::default() };
    let counts = mock.store().count(&cx(), Alerts, &Question::default(), &count);
    assert_eq!((counts, mock.log()), (Err(PortError::TooLarge), vec![]));
}

#[test]
fn a_sum_that_may_take_a_document_twice_is_declared() {
    let mock = cluster(|request, answer| {
        list(answer, ["a", "A"].map(|tag| json!({"0": tag})));
        if let Some(values) = answer.pointer_mut("/aggregations/values0") {
            *values = json!({"value": 6_000});
        }
        if let Some(filters) = request.body.pointer("/aggs/each/filters/filters") {
            let each = filters.as_array().unwrap().iter().map(|_| json!({"doc_count": 5_000}));
            answer["aggregations"]["each"]["buckets"] = each.collect();
        }
    });
    let count = Count { group_by: Vec::from_iter(field("tag")), limit: 1, ..Count::default() };
    for (sum, gaps) in [(None, vec![]), (field("tag"), vec![GapKind::Inexact])] {
        let (cx, count) = (cx(), Count { sum, ..count.clone() });
        let counts = mock.store().count(&cx, Alerts, &Question::default(), &count).unwrap();
        assert_eq!(counts.groups[0].totals.span.count, 5_000);
        assert_eq!(Vec::from_iter(cx.gaps().iter().map(|gap| gap.kind)), gaps);
    }
}

#[test]
fn a_cluster_holds_alerts_or_events_and_is_not_asked_for_the_other() {
    let mock = Mock::healthy();
    let store = mock.store_with(json!({"kind": "events", "format": null}));
    assert_eq!(
        store.list(&cx(), Alerts, &Question::default(), Paging::newest(1)).unwrap().total,
        0
    );
    let events = mock.store().list(&cx(), Events, &Question::default(), Paging::newest(1));
    assert_eq!((events.unwrap().total, mock.requests().len()), (0, 0));

    let status = &store.sources(&cx()).unwrap()[0];
    assert_eq!((status.kind, &status.format), (Some(RecordKind::Events), &Some("ecs".into())));
    assert!(status.problems.iter().any(|it| it.message.raw().contains("no field for a time")));
    let of_intel = source(json!({"opensearch": mock.url(), "kind": "events", "format": "misp"}));
    assert!(of_intel.is_err_and(|message| message.contains("`format`")));
}

/// Queries take a text of this form for the value itself.
#[test]
fn the_reader_changes_no_text_that_it_says_it_keeps() {
    let mut settings = ReadSettings::default();
    settings.format = Some("ecs".into());
    let mapping = ReadOptions::new(settings).unwrap().mapping_of(Events).unwrap();
    let rules = Common::ALL.iter().flat_map(|name| mapping.rules(*name, None));
    let readings = rules.flat_map(|(_, rule)| rule.first_of).map(|(_, reading)| reading);
    let readings = Vec::from_iter(readings.filter(|reading| reading.form() == Form::Text));
    assert!(readings.len() > 8);
    for text in
        ["0", "0x10", "7.0", r"CORP\Ann", "a:80", "http://a/b", "{0-0}", "A, b", "\"a\"", "a."]
    {
        for reading in &readings {
            assert_eq!(reading.values(text), [text], "{reading:?}");
        }
    }
}

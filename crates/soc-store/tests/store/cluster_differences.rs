//! Each difference from a file is allowed for where the documents give cause, and only there.
//! `cargo xtask e2e opensearch` checks the answers themselves.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use soc_core::port::{
    AlertFilter, Condition, Context, Count, Dimension, Paging, Question, Store, Test, Watchlist,
};
use soc_core::record::Collection::Alerts;
use soc_core::record::FieldName;
use soc_store::{CombinedStore, FileSource, read_named};

use crate::mock::{Mock, Reply};
use crate::suite::{cx, filter};

/// A cluster of 6,000 alerts with these further fields, whose newest has these values there.
fn holding(fields: &Value, values: Value) -> Mock {
    let fields = fields.as_object().unwrap().clone();
    Mock::start(move |request| {
        let mut answer = request.answer();
        if let Some(Value::Object(all)) = answer.pointer_mut("/alerts-1/mappings/properties") {
            all.extend(fields.clone());
        } else if request.is_search() {
            answer["hits"]["total"]["value"] = 6_000.into();
            if let Some(Value::Object(source)) = answer.pointer_mut("/hits/hits/0/_source") {
                source.extend(values.as_object().unwrap().clone());
            }
            for (name, own) in answer["aggregations"].as_object_mut().unwrap() {
                let asked = &request.body["aggs"][name];
                let each = asked["filters"]["filters"].as_array().into_iter().flatten();
                own["buckets"] = each.map(|_| json!({"doc_count": 1_000})).collect();
                for inner in asked["aggs"].as_object().into_iter().flat_map(|all| all.keys()) {
                    own[inner] = json!({"doc_count": 0, "sum_other_doc_count": 0, "buckets": []});
                }
            }
        }
        Reply::Json(answer)
    })
}

/// All that is sent for a question, and the warnings of its answer.
fn traffic(mock: &Mock, keys: Value, ask: impl Fn(&dyn Store, &Context)) -> String {
    let (store, cx) = (mock.store_with(keys), cx());
    store.sources(&cx).unwrap();
    let before = mock.requests().len();
    ask(&store, &cx);
    let sent: String = mock.requests()[before..].iter().map(|it| it.body.to_string()).collect();
    format!("{sent} {:?}", cx.gaps())
}

/// `sign` shows with the second of the documents, and not with the first.
#[track_caller]
fn assert_tells(
    fields: &Value,
    documents: [Value; 2],
    sign: &str,
    ask: impl Fn(&dyn Store, &Context),
) {
    let [plain, odd] = documents.map(|it| traffic(&holding(fields, it), json!({}), &ask));
    assert_eq!((plain.contains(sign), odd.contains(sign)), (false, true), "{plain}\n{odd}");
}

fn listing(path: &str, test: Test) -> impl Fn(&dyn Store, &Context) + use<> {
    let question = Condition::Field(FieldName::original(path), test).into();
    move |store, cx| drop(store.list(cx, Alerts, &question, Paging::newest(0)).unwrap())
}

fn hunt(store: &dyn Store, cx: &Context) {
    store.mentions(cx, Alerts, &Question::default(), &Watchlist::everything()).unwrap();
}

fn worded() -> Value {
    json!({"process": {"type": "text", "fields": {"raw": {"type": "keyword", "ignore_above": 16}}}})
}

#[test]
fn a_value_past_an_ample_limit_puts_those_without_one_in_doubt() {
    let fields = json!({"user": {"type": "keyword", "ignore_above": 1024}});
    let documents = [1_024, 1_025].map(|length| json!({"user": "é".repeat(length)}));
    let lacking = r#"{"must_not":{"exists":{"field":"user"}}}"#;
    assert_tells(&fields, documents, lacking, listing("user", Test::Exists));
}

#[test]
fn a_fraction_among_whole_numbers_puts_them_in_doubt() {
    let (fields, is_seven) = (json!({"n": {"type": "long"}}), Test::Is(vec!["7".into()]));
    let any = r#"{"exists":{"field":"n"}}"#;
    assert_tells(&fields, [json!({"n": 7}), json!({"n": 7.5})], any, listing("n", is_seven));
}

#[test]
fn a_number_in_another_spelling_is_not_judged_by_its_plain_one() {
    let (fields, part) = (json!({"n": {"type": "long"}}), Test::Contains(vec!["00".into()]));
    assert_tells(
        &fields,
        [json!({"n": "007"}), json!({"n": "7"})],
        "cardinality",
        listing("n", part),
    );
}

/// Wazuh's `agent.name` is a further host where the event has a `computer`.
#[test]
fn a_null_may_be_what_a_format_asks_for() {
    let paths = ["rule.id", "agent.name", "data.win.system.computer"];
    let fields = Value::from_iter(paths.map(|path| (path, json!({"type": "keyword"}))));
    let documents = [json!({}), json!({"title": null}), json!({"data.win.system.computer": null})];
    let [plain, elsewhere, odd] = documents.map(|it| {
        traffic(&holding(&fields, it), json!({"format": "wazuh"}), |store, cx| {
            store.search(cx, &filter(|it| it.host = Some("pc".into())), None, 0).unwrap();
        })
    });
    assert_eq!((plain == elsewhere, plain == odd), (true, false), "{plain}\n{odd}");
}

/// Wazuh's alerts are the documents that have anything under `rule`.
#[test]
fn a_mapping_without_subobjects_has_objects_all_the_same() {
    let mock = holding(&json!({"rule.id": {"type": "keyword"}}), json!({}));
    let store = mock.store_with(json!({"format": "wazuh"}));
    assert_eq!(store.search(&cx(), &AlertFilter::default(), None, 0).unwrap().total, 6_000);
}

#[test]
fn a_sum_of_repeated_keywords_is_declared() {
    let documents = [json!({"n": ["7", "8"]}), json!({"n": ["7", "7"]})];
    assert_tells(&json!({"n": {"type": "keyword"}}), documents, "added once", |store, cx| {
        let count = Count { sum: Some(FieldName::original("n")), ..Count::default() };
        store.count(cx, Alerts, &Question::default(), &count).unwrap();
    });
}

#[test]
fn a_blank_beside_a_value_is_looked_into_when_fields_are_described() {
    let documents = [json!({"tags": ["b", "a"]}), json!({"tags": ["", "a"]})];
    let listed = r#""cardinality":{"field":"tags"}"#;
    assert_tells(&json!({"tags": {"type": "keyword"}}), documents, listed, |store, cx| {
        store.fields(cx, Alerts, &Question::default()).unwrap();
    });
}

#[test]
fn a_hunt_and_an_entity_look_for_words_that_no_short_value_has() {
    let in_words = r#"{"regexp":{"process":"#;
    assert!(traffic(&holding(&worded(), json!({})), json!({}), hunt).contains(in_words));
    let sent = traffic(&holding(&worded(), json!({})), json!({}), |store, cx| {
        store.entity_totals(cx, Alerts, &Question::default(), &["run.exe".into()]).unwrap();
    });
    assert!(sent.contains(r#"{"must_not":{"regexp":{"process.raw""#), "{sent}");
}

#[test]
fn where_a_long_value_was_seen_beside_a_short_one_a_hunt_does_not_trust_the_words() {
    let documents =
        [json!({"process": ["a.exe", "x".repeat(17)]}), json!({"process": "x".repeat(17)})];
    assert_tells(&worded(), documents, r#"{"regexp":{"process":"#, hunt);
}

#[test]
fn versions_of_one_alert_are_declared() {
    for ids in [json!([]), json!([{"key": "a"}])] {
        let is_repeated = ids != json!([]);
        let mock = Mock::start(move |request| {
            let mut answer = request.answer();
            if let Some(fields) = answer.pointer_mut("/alerts-1/mappings/properties") {
                fields["kibana.alert.uuid"] = json!({"type": "keyword"});
            } else if let Some(buckets) = answer.pointer_mut("/aggregations/ids/buckets") {
                *buckets = ids.clone();
            }
            Reply::Json(answer)
        });
        let warnings = traffic(&mock, json!({"format": "elastic"}), |store, cx| {
            store.search(cx, &AlertFilter::default(), None, 0).unwrap();
        });
        assert_eq!(warnings.contains("share an id"), is_repeated);
    }
}

#[test]
fn alerts_that_arrive_between_two_figures_are_declared() {
    for step in [0, 1] {
        let total = AtomicU64::new(1);
        let mock = Mock::changing(move |answer| {
            answer["hits"]["total"]["value"] = total.fetch_add(step, Ordering::SeqCst).into();
        });
        let warnings = traffic(&mock, json!({}), |store, cx| {
            store.aggregate(cx, &AlertFilter::default(), &[Dimension::Host], 5).unwrap();
        });
        assert_eq!(warnings.contains("arrived or changed"), step == 1);
    }
}

#[test]
fn a_wrong_order_within_a_millisecond_is_declared() {
    for (micros, is_wrong) in [([900, 100], false), ([100, 900], true)] {
        let mock = Mock::changing(move |answer| {
            let Some(hit) = answer.pointer("/hits/hits/0").cloned() else { return };
            let at = |(micros, sequence): (u32, u32)| {
                let mut hit = hit.clone();
                hit["_source"]["timestamp"] = format!("2025-03-02T00:00:00.000{micros}Z").into();
                (hit["_seq_no"], hit["_id"]) = (sequence.into(), sequence.to_string().into());
                hit
            };
            answer["hits"]["hits"] = micros.into_iter().zip([2, 1]).map(at).collect();
        });
        let warnings = traffic(&mock, json!({}), |store, cx| {
            store.search(cx, &AlertFilter::default(), None, 1).unwrap();
        });
        assert_eq!(warnings.contains("out of order"), is_wrong);
    }
}

#[test]
fn an_alert_that_is_also_in_a_file_is_declared_to_count_twice() {
    let mock = Mock::changing(|answer| {
        for name in ["first", "last"] {
            for pointer in [format!("/aggregations/{name}"), "/aggregations/dated0".to_owned()] {
                let Some(own) = answer.pointer_mut(&pointer) else { continue };
                own["value"] = 1_740_873_600_000_i64.into();
                own[name] = json!({"value": 1_740_873_600_000_i64});
            }
        }
    });
    let later = filter(|it| it.since = "2025-03-03T00:00:00Z".parse().ok());
    for (title, wanted, is_declared) in [
        ("mimikatz.exe", &AlertFilter::default(), true),
        ("another", &AlertFilter::default(), false),
        ("mimikatz.exe", &later, false),
    ] {
        let line =
            json!({"id": "C-1", "timestamp": "2025-03-02T00:00:00Z", "title": title}).to_string();
        let file = Arc::new(read_named([(FileSource::new("export"), line.as_bytes())]));
        let (store, cx) =
            (CombinedStore::new(file, [Arc::new(mock.store()) as Arc<dyn Store>]), cx());
        store.search(&cx, wanted, None, 0).unwrap();
        let gaps = format!("{:?}", cx.gaps());
        assert_eq!(gaps.contains("count twice"), is_declared, "{title}: {gaps}");
    }
}

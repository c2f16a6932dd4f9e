//! What entities, hunts and timelines send to a cluster, and what they do past their limits.

use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::{
    Alike, Condition, Context, Control, GapKind, Paging, Question, Store, Watchlist,
};
use soc_core::record::Collection::Alerts;
use soc_core::record::Common;
use soc_core::text::Untrusted;

use crate::mock::{Mock, Reply, Request};
use crate::suite::cx;

/// A cluster with 200,000 alerts. `change` completes each aggregation of its answers, given its name
/// and what was asked.
fn cluster(
    fields: Value,
    change: impl Fn(&str, &Value, &mut Value) + Send + Sync + 'static,
) -> Mock {
    Mock::start(move |request| {
        let mut answer = request.answer();
        if let Some(Value::Object(all)) = answer.pointer_mut("/alerts-1/mappings/properties") {
            all.extend(fields.as_object().unwrap().clone());
        } else if request.is_search() {
            answer["hits"]["total"]["value"] = 200_000.into();
            let first = request.body["search_after"][1].as_i64().unwrap_or(200_000);
            let hit = |n: i64| {
                let source = json!({"timestamp": "2025-03-02T00:00:00Z", "title": "t"});
                json!({"_index": "alerts-1", "_id": n.to_string(), "_seq_no": n, "_source": source, "sort": [1_740_873_600_000_i64, n]})
            };
            let size = request.body["size"].as_i64().unwrap();
            answer["hits"]["hits"] = (1..=size).map(|back| hit(first - back)).collect();
            for (name, own) in answer["aggregations"].as_object_mut().unwrap() {
                let asked = &request.body["aggs"][name];
                if let Some(filters) = asked["filters"]["filters"].as_array() {
                    own["buckets"] = filters.iter().map(|_| json!({"doc_count": 1})).collect();
                }
                change(name, asked, own);
            }
        }
        Reply::Json(answer)
    })
}

/// Lists these values of each column, and says that `more` documents have others.
fn list(name: &str, own: &mut Value, values: &[&str], more: u64) {
    if name.starts_with("column") {
        let buckets = Value::from_iter(values.iter().map(|key| json!({"key": key})));
        *own = json!({"doc_count": 9, "values": {"sum_other_doc_count": more, "buckets": buckets}});
    }
}

/// Says that each check has documents, with two values each where that is asked.
fn confirm(name: &str, asked: &Value, own: &mut Value) {
    if name.starts_with("check") || name == "unsure" && asked["filter"].get("match_none").is_none()
    {
        *own = json!({"doc_count": 3_000});
        for name in asked["aggs"].as_object().into_iter().flat_map(|all| all.keys()) {
            own[name] = json!({"doc_count": 3_000, "value": 6_000});
        }
    }
}

fn searches(mock: &Mock) -> Vec<String> {
    let all = mock.requests().into_iter().filter(Request::is_search);
    all.map(|request| request.body.to_string()).collect()
}

fn entity(key: &str) -> Question {
    Condition::Entity(key.into()).into()
}

fn gaps(cx: &Context) -> Vec<GapKind> {
    cx.gaps().iter().map(|gap| gap.kind).collect()
}

fn keyword(name: &str) -> Value {
    json!({name: {"type": "keyword"}})
}

#[test]
fn an_entity_is_only_a_literal() {
    let mock = cluster(keyword("process"), |_, _, _| {});
    let question = entity(r"1.*|(2)?[3]{4}+~#@");
    mock.store().list(&cx(), Alerts, &question, Paging::newest(0)).unwrap();
    let (sent, escaped) =
        (searches(&mock).concat(), json!(r"1\.\*\|\(2\)\?\[3\]\{4\}\+\~\#\@").to_string());
    assert!(sent.contains(&escaped[1..escaped.len() - 1]), "{sent}");
    assert!(!["1.*|", "query_string", "script", "wildcard"].iter().any(|it| sent.contains(it)));
}

#[test]
fn a_call_looks_its_entities_up_together_and_once_and_the_next_call_does_so_again() {
    let mock = cluster(json!({}), |name, _, own| list(name, own, &["Pc-1", "pc-2"], 0));
    let (store, keys) = (mock.store(), Vec::from_iter((0..40).map(|n| format!("pc-{n}"))));
    let keys = Vec::from_iter(keys.into_iter().map(Untrusted::from));
    let lookups = || searches(&mock).iter().filter(|it| it.contains("column0")).count();
    let call = cx();
    store.entity_totals(&call, Alerts, &Question::default(), &keys).unwrap();
    assert!(searches(&mock).len() <= 5, "{:#?}", searches(&mock));

    let question = entity("pc-1").and(!Question::Any(vec![entity("pc-2"), entity("pc-3")]));
    store.list(&call, Alerts, &question, Paging::newest(0)).unwrap();
    assert!(searches(&mock).last().unwrap().contains(r#"{"terms":{"host":["Pc-1"]}}"#));
    assert_eq!(lookups(), 1);
    store.list(&cx(), Alerts, &question, Paging::newest(0)).unwrap();
    assert_eq!(lookups(), 2);
}

#[test]
fn an_entity_among_more_values_than_can_be_listed_is_in_doubt() {
    for (more, expected) in [(0, vec![]), (1, vec![GapKind::Inexact])] {
        let mock = cluster(keyword("file"), move |name, asked, own| {
            list(name, own, &["other"], more);
            if name != "unsure" || asked.to_string().contains("\"file\"") {
                confirm(name, asked, own);
            }
        });
        let call = cx();
        mock.store().list(&call, Alerts, &entity("a.exe"), Paging::newest(0)).unwrap();
        assert_eq!(gaps(&call), expected);
    }
}

/// Of several processes an alert has the first.
#[test]
fn an_entity_in_a_field_of_several_values_is_in_doubt() {
    let mock = cluster(keyword("process"), |name, asked, own| {
        let is_process = asked.to_string().contains("\"process\"");
        list(name, own, if is_process { &["a.exe"] } else { &[] }, 0);
        if is_process || asked["filter"] == json!({"match_all": {}}) {
            confirm(name, asked, own);
        }
    });
    let call = cx();
    mock.store().list(&call, Alerts, &entity("a.exe"), Paging::newest(0)).unwrap();
    assert_eq!(gaps(&call), [GapKind::Inexact]);
}

/// A call that seems a tenth of a second older each time it looks.
struct Ageing(std::sync::atomic::AtomicU64);

impl Control for Ageing {
    fn should_stop(&self) -> bool {
        false
    }

    fn elapsed(&self) -> Duration {
        Duration::from_millis(self.0.fetch_add(100, std::sync::atomic::Ordering::SeqCst))
    }
}

#[test]
fn a_hunt_names_the_fields_that_it_could_not_search_whole() {
    let fields = keyword("url");
    let mock = cluster(fields, |name, asked, own| {
        if name == "list0" && asked.to_string().contains("\"url\"") {
            let buckets = (0..10_000).map(|_| json!({"doc_count": 1}));
            *own = json!({"buckets": Value::from_iter(buckets), "after_key": {"0": "x"}});
        }
    });
    let call = cx().with_control(Ageing(0.into()));
    mock.store().mentions(&call, Alerts, &Question::default(), &Watchlist::everything()).unwrap();
    let gaps = Vec::from_iter(call.gaps().into_iter().map(|gap| gap.detail.raw().to_owned()));
    assert!(
        gaps.iter().any(|it| it.contains("too many different values") && it.contains("url")),
        "{gaps:?}"
    );
}

#[test]
fn a_hunt_declares_the_text_that_it_did_not_read() {
    let mock = cluster(json!({"log": {"type": "text"}}), |_, _, _| {});
    let call = cx();
    mock.store().mentions(&call, Alerts, &Question::default(), &Watchlist::everything()).unwrap();
    let gaps = call.gaps();
    assert!(
        gaps.iter().any(|gap| gap.detail.raw().contains("(log), only the newest 5000")),
        "{gaps:?}"
    );
}

#[test]
fn a_timeline_that_cannot_group_by_a_field_says_so() {
    for (name, expected) in [(Common::Source, vec![]), (Common::Host, vec![GapKind::Inexact])] {
        let mock = cluster(json!({}), |name, asked, own| {
            if name != "unsure" {
                confirm(name, asked, own);
            }
        });
        let (call, alike) = (cx(), Alike { names: &[name], interval: None });
        mock.store().combinations(&call, Alerts, &Question::default(), alike).unwrap();
        assert_eq!(gaps(&call), expected);
    }
}

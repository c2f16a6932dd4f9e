//! What differs for Elasticsearch, against a scripted cluster. `cargo xtask e2e opensearch` checks
//! the answers themselves.

use serde_json::{Value, json};
use soc_core::port::{AlertFilter, Condition, GapKind, PortError, Question, Store, Test};
use soc_core::record::FieldName;
use soc_store::OpenSearchStore;

use crate::mock::{Mock, Reply, Request, source, status};
use crate::suite::{cx, needle};

const OK: &str = "200 OK\r\nX-Elastic-Product: Elasticsearch";

/// With these further parts in its mapping.
fn elastic(mapping: Value, settings: Value) -> Mock {
    Mock::start(move |request| {
        let mut answer = request.answer();
        if request.path.ends_with("/_mapping") {
            let own = &mut answer["alerts-1"]["mappings"];
            for (part, fields) in mapping.as_object().unwrap() {
                for (name, field) in fields.as_object().unwrap() {
                    own[part][name] = field.clone();
                }
            }
        } else if request.path.contains("/_settings") {
            answer = json!({"alerts-1": {"settings": settings}});
        }
        Reply::Raw(OK.into(), answer.to_string())
    })
}

fn store(mock: &Mock, mut keys: Value) -> OpenSearchStore {
    (keys["opensearch"], keys["elasticsearch"]) = (Value::Null, mock.url().into());
    mock.store_with(keys)
}

/// The request that counts the documents which the store would fetch and judge for this question.
fn doubtful(mock: &Mock, keys: Value, question: impl Into<Question>) -> String {
    store(mock, keys).search_where(&cx(), &question.into(), None, 1).unwrap();
    let probes = mock.requests().into_iter().filter(|it| it.body["aggs"].get("unsure").is_some());
    probes.map(|it| it.body.to_string()).collect()
}

fn condition(path: &str, test: Test) -> Condition {
    Condition::Field(FieldName::original(path), test)
}

#[test]
fn a_source_that_names_the_other_product_is_told_which_key_to_use() {
    let (opensearch, elasticsearch) = (Mock::healthy(), elastic(json!({}), json!({})));
    for (mock, store, words) in [
        (&elasticsearch, elasticsearch.store(), "write `elasticsearch` in place of `opensearch`"),
        (
            &opensearch,
            store(&opensearch, json!({})),
            "write `opensearch` in place of `elasticsearch`",
        ),
    ] {
        let outcome = store.search(&cx(), &AlertFilter::default(), None, 1);
        assert_eq!(outcome.err(), Some(PortError::Unavailable));
        assert!(mock.log()[0].contains(words), "{:?}", mock.log());
    }
    let both = json!({"opensearch": "https://a.example", "elasticsearch": "https://b.example"});
    assert!(source(both).unwrap_err().contains("one of"));
    assert!(
        source(json!({"elasticsearch": "es:9200"})).unwrap_err().contains("`elasticsearch` takes")
    );
}

#[test]
fn a_search_has_a_time_limit_that_elasticsearch_knows() {
    let mock = elastic(json!({}), json!({}));
    assert_eq!(
        store(&mock, json!({})).search(&cx(), &needle("mimikatz"), None, 1).unwrap().total,
        1
    );
    let searches = Vec::from_iter(mock.requests().into_iter().filter(Request::is_search));
    let is_limited =
        |it: &Request| it.query.starts_with("timeout=") && !it.query.contains("cancel");
    assert!(!searches.is_empty() && searches.iter().all(is_limited), "{searches:?}");
}

#[test]
fn an_api_key_may_be_encoded_or_not() {
    for secret in ["id:key\n", "aWQ6a2V5\n"] {
        let (mock, file) = (elastic(json!({}), json!({})), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, secret).unwrap();
        store(&mock, json!({"api_key_file": file.path()})).sources(&cx()).unwrap();
        assert_eq!(mock.requests()[0].authorization.as_deref(), Some("ApiKey aWQ6a2V5"));
    }
}

#[test]
fn a_missing_privilege_is_named_as_elasticsearch_does() {
    let mock = Mock::start(|_| status("403 Forbidden"));
    store(&mock, json!({})).sources(&cx()).unwrap();
    assert!(mock.log()[0].contains("read and view_index_metadata"), "{:?}", mock.log());
}

#[test]
fn a_search_that_timed_out_without_its_aggregations_is_a_timeout() {
    let mock = Mock::changing(|answer| {
        (answer["timed_out"], answer["aggregations"]) = (true.into(), json!({}));
    });
    let cx = cx();
    mock.store().search(&cx, &AlertFilter::default(), None, 1).unwrap_err();
    let is_timeout = |gap: &soc_core::port::Gap| {
        gap.kind == GapKind::Unreachable && gap.detail.raw().contains("in time")
    };
    assert!(cx.gaps().iter().any(is_timeout), "{:?}", cx.gaps());
}

#[test]
fn a_value_past_the_limit_is_looked_for_where_it_is_marked() {
    let limited = json!({"properties": {"title": {"type": "keyword", "ignore_above": 1024}}});
    for (mapping, settings) in [(limited, json!({})), (json!({}), json!({"index.mode": "logsdb"}))]
    {
        let mock = elastic(mapping, settings);
        let question = Condition::Field(FieldName::original("title"), Test::Exists);
        let doubtful = doubtful(&mock, json!({}), question);
        assert!(doubtful.contains(r#"{"terms":{"_ignored":["title"]}}"#), "{doubtful}");
    }
}

#[test]
fn a_field_that_a_script_shadows_is_not_asked() {
    let mock = elastic(
        json!({"runtime": {"host": {"type": "keyword", "script": "emit('a')"}}}),
        json!({}),
    );
    let doubtful = doubtful(&mock, json!({}), Condition::Host("pc-1".into()));
    assert!(doubtful.contains(r#""unsure":{"filter":{"match_all""#), "{doubtful}");
    assert!(mock.requests().iter().all(|it| !it.body.to_string().contains("\"host\"")));
}

#[test]
fn a_field_of_the_format_may_be_inside_a_flattened_one() {
    let mock = elastic(json!({"properties": {"labels": {"type": "flattened"}}}), json!({}));
    let keys = json!({"fields": {"host": "labels.machine"}});
    let doubtful = doubtful(&mock, keys, Condition::Host("pc-1".into()));
    assert!(doubtful.contains(r#"{"exists":{"field":"labels"}}"#), "{doubtful}");
}

#[test]
fn only_a_plain_key_of_a_flattened_field_is_sent() {
    for (path, is_sent) in [("labels.zq7", true), ("labels.zq7*", false)] {
        let mock = elastic(json!({"properties": {"labels": {"type": "flattened"}}}), json!({}));
        doubtful(&mock, json!({}), condition(path, Test::Contains(vec!["a".into()])));
        let sent: String = mock.requests().iter().map(|it| it.body.to_string()).collect();
        assert_eq!((sent.contains("zq7"), sent.contains("regexp")), (is_sent, false), "{sent}");
    }
}

#[test]
fn a_constant_is_read_though_the_document_lacks_it() {
    let constant = |value| json!({"type": "constant_keyword", "value": value});
    let fields = json!({"host": constant("sensor-1"), "title": constant("other")});
    let mock = elastic(json!({"properties": fields}), json!({}));
    let page = store(&mock, json!({})).search(&cx(), &AlertFilter::default(), None, 1).unwrap();
    let alert = &page.alerts[0].0;
    assert_eq!(
        (&alert.host, &alert.title),
        (&Some("sensor-1".into()), &Some("mimikatz.exe".into()))
    );
}

//! A format's queries stay within what a cluster accepts, however many of its paths are mapped.

use serde_json::{Map, Value, json};
use soc_core::port::{Condition, Dimension, IdSet, Question, Store};
use soc_core::record::{Severity, Time};
use soc_formats::{Field, ReadOptions, ReadSettings};

use crate::mock::{Mock, Reply, Request};
use crate::suite::{cx, filter};

/// The default of `indices.query.bool.max_clause_count`.
const MAX_CLAUSES: usize = 1_024;

fn clauses(query: &Value) -> usize {
    match query {
        Value::Array(parts) => parts.iter().map(clauses).sum(),
        _ => query["bool"].as_object().map_or(1, |parts| parts.values().map(clauses).sum()),
    }
}

/// Every path that the format reads, as a field of this type.
fn properties(format: &str, field: &Value) -> Value {
    use Field::{
        DestIp, FirstSeen, Host, Iocs, LastSeen, OtherHosts, Severity, SrcIp, Status, Techniques,
        Time, Title, User,
    };
    let mut settings = ReadSettings::default();
    settings.format = Some(format.into());
    let mapping = ReadOptions::new(settings).unwrap().alert_mapping().unwrap();
    let fields = [
        DestIp, FirstSeen, Host, Iocs, LastSeen, OtherHosts, Severity, SrcIp, Status, Techniques,
        Time, Title, User,
    ];
    let mut all = Map::new();
    for path in fields.iter().flat_map(|field| mapping.paths(*field)) {
        let names = path.conditions().iter().map(|it| it.path()).chain([path.path()]);
        all.extend(names.map(|name| (name.to_owned(), field.clone())));
    }
    all.extend(mapping.conditions().iter().map(|it| (it.path().to_owned(), field.clone())));
    all.into()
}

#[test]
fn no_query_has_more_clauses_than_a_cluster_takes() {
    let keyword = json!({"type": "keyword"});
    let dynamic =
        json!({"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}});
    let narrow = filter(|it| {
        (it.host, it.user) = (Some("a".into()), Some("b".into()));
        (it.ip, it.min_severity) = ("192.0.2.0/24".parse().ok(), Some(Severity::High));
        (it.since, it.until) = (Time::from_micros(1 << 50), Time::from_micros(1 << 51));
    });
    for format in ["wazuh", "wazuh5", "elastic", "ocsf"] {
        for field in [&keyword, &dynamic] {
            let mapped = properties(format, field);
            let mock = Mock::start(move |request| {
                let mut answer = request.answer();
                let Some(all) = answer.pointer_mut("/alerts-1/mappings/properties") else {
                    return doubting(request);
                };
                all.clone_from(&mapped);
                Reply::Json(answer)
            });
            let store = mock.store_with(json!({"format": format}));
            let by = [
                Dimension::Title,
                Dimension::Host,
                Dimension::User,
                Dimension::SrcIp,
                Dimension::DestIp,
            ];
            store.aggregate(&cx(), &narrow, &by, 10).unwrap();
            store.triage(&cx(), &narrow, 10).unwrap();
            let largest = |request: &Request| {
                let body = &request.body;
                let queries =
                    [&body["query"], &body["post_filter"], &body["aggs"]["unsure"]["filter"]];
                queries.map(clauses).into_iter().max()
            };
            let most = mock.requests().iter().filter_map(largest).max().unwrap();
            assert!((20..=MAX_CLAUSES).contains(&most), "{format} with {field}: {most}");
        }
    }
}

#[test]
fn nor_has_one_for_many_entities_or_many_sorts_of_alert() {
    let entity = |n: usize| Question::from(Condition::Entity(format!("a{n}.exe").into()));
    let sort = |n: usize| Question::from(Condition::Host(format!("h{n}").into())).and(entity(n));
    let any = Question::Any((0..20).map(entity).collect());
    let others = (0..30).fold(entity(0), |question, n| question.and(!sort(n)));
    let pair = |n: usize| {
        Question::from(Condition::Host(format!("h{n}").into()))
            .and(Condition::Title(format!("t{n}").into()))
    };
    let too_many = Question::All((0..340).map(|n| !pair(n)).collect());
    let format = "wazuh";
    let mapped = properties(format, &json!({"type": "keyword"}));
    let mock = Mock::start(move |request| {
        let mut answer = request.answer();
        if let Some(all) = answer.pointer_mut("/alerts-1/mappings/properties") {
            all.clone_from(&mapped);
        }
        let values = Value::from_iter((0..20).map(|n| json!({"key": format!("a{n}.exe")})));
        let aggregations = answer.get_mut("aggregations").and_then(Value::as_object_mut);
        for (name, own) in aggregations.into_iter().flatten() {
            if name.starts_with("column") {
                *own = json!({"doc_count": 1, "values": {"sum_other_doc_count": 0, "buckets": values}});
            }
        }
        Reply::Json(answer)
    });
    let store = mock.store_with(json!({"format": format}));
    for question in [&any, &others, &too_many] {
        store.search_where(&cx(), question, None, 0).unwrap();
    }
    let most = mock.requests().iter().map(|it| clauses(&it.body["query"])).max().unwrap();
    assert!((20..=MAX_CLAUSES).contains(&most), "{format}: {most}");
}

/// The mock's one document is in doubt, so that it is fetched and judged.
fn doubting(request: &Request) -> Reply {
    let mut answer = request.answer();
    if let Some(count) = answer.pointer_mut("/aggregations/unsure/doc_count") {
        *count = 1.into();
    }
    Reply::Json(answer)
}

fn any_title(count: usize) -> Question {
    Question::Any((0..count).map(|n| Condition::Title(format!("t{n}").into()).into()).collect())
}

#[test]
fn a_cluster_that_counts_more_clauses_is_asked_again_with_fewer() {
    let mock = Mock::start(|request| match clauses(&request.body["query"]) {
        0..200 => doubting(request),
        _ => {
            let error = json!({"error": {"reason": "maxClauseCount is set to 1024"}});
            Reply::Raw("500 Error".into(), error.to_string())
        }
    });
    let total = |question| mock.store().search_where(&cx(), &question, None, 0).unwrap().total;
    assert_eq!([any_title(300), !any_title(300)].map(total), [0, 1]);
}

#[test]
fn a_query_that_passes_the_limit_is_not_sent() {
    let mock = Mock::start(doubting);
    // A negation is checked by a request of its own, before its size is looked at.
    let question = !any_title(1_100);
    assert_eq!(mock.store().search_where(&cx(), &question, None, 0).unwrap().total, 1);
    let most = mock.requests().iter().map(|it| clauses(&it.body["query"])).max().unwrap();
    assert!(most <= MAX_CLAUSES, "{most}");
}

#[test]
fn a_set_of_alerts_is_asked_for_index_by_index_in_lists_that_a_cluster_takes() {
    let mock = Mock::healthy();
    let store = mock.store();
    let (alert, _) =
        store.search_where(&cx(), &Question::default(), None, 1).unwrap().alerts.remove(0);
    let id = serde_json::to_value(IdSet::of([&alert.identity])).unwrap()[0].take();
    let many = (0..70_000_u32).map(|n| format!("{}{}", id.as_str().unwrap(), hex_digits(n)));
    let set = serde_json::from_value(many.collect()).unwrap();
    store.search_where(&cx(), &Condition::Among(set).into(), None, 0).unwrap();
    let query =
        mock.requests().iter().map(|it| it.body.to_string()).max_by_key(String::len).unwrap();
    assert!(query.contains(r#"{"terms":{"_index":["alerts-1"]}}"#));
    let lists = query.split(r#""_id":["#).skip(1).map(|list| list.split(']').next().unwrap());
    assert_eq!(Vec::from_iter(lists.map(|list| list.split(',').count()))[..2], [60_000, 10_000]);
}

/// The hex of a number's digits.
fn hex_digits(number: u32) -> String {
    number.to_string().chars().flat_map(|digit| ['3', digit]).collect()
}

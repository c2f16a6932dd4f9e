//! What is kept of the contents of many shards never hides a record.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use soc_core::port::{AlertFilter, GapKind, Store};
use soc_store::OpenSearchStore;

use crate::mock::{Mock, Reply, Request};
use crate::suite::{cx, filter, needle};

/// What a copy of the two indexes holds. Each has one document.
#[derive(Clone, Copy)]
struct State {
    title: &'static str,
    /// The `_seq_no` of the second document, and how many documents there have an unreadable time.
    sequence: u64,
    undecided: u64,
}

const OLD: State = State { title: "notepad.exe", sequence: 0, undecided: 0 };
const NEW: State = State { title: "mimikatz.exe", sequence: 1, undecided: 0 };

fn answer(request: &Request, state: State) -> Value {
    let mut answer = request.answer();
    if let Some(first) = answer.get("alerts-1").cloned() {
        answer["alerts-2"] = first;
    } else if let Some(indexes) = answer.get_mut("indices") {
        *indexes = json!(["alerts-1", "alerts-2"]);
    } else if request.is_search() {
        answer["_shards"] = json!({"total": 6, "successful": 6});
    }
    let aggregations = &request.body["aggs"];
    if aggregations.get("stamps").is_some() {
        answer["hits"]["total"]["value"] = 2.into();
    }
    for (name, asked) in aggregations.as_object().into_iter().flatten() {
        let index = |name: &str, time: u64, sequence: u64, undecided: u64| {
            let times = json!({"doc_count": 1, "first": {"value": time}, "last": {"value": time}});
            json!({
                "key": name, "doc_count": 1, "sum": {"value": sequence},
                "undecided": {"doc_count": undecided}, "set0": times,
            })
        };
        answer["aggregations"][name] = match name.as_str() {
            "stamps" | "times" => json!({"buckets": [
                index("alerts-1", 1_740_873_600_000, 0, 0),
                index("alerts-2", 1_640_873_600_000, state.sequence, state.undecided),
            ]}),
            "each" => {
                let each = asked["filters"]["filters"].as_array().unwrap();
                json!({"buckets": vec![json!({"doc_count": 1}); each.len()]})
            }
            _ if asked.get("terms").is_some() => {
                json!({"sum_other_doc_count": 0, "buckets": [{"key": state.title}]})
            }
            _ => continue,
        };
    }
    answer
}

/// The first state answers the requests for stamps alone, and the second all others.
fn cluster(states: &Arc<Mutex<[State; 2]>>) -> Mock {
    let states = Arc::clone(states);
    Mock::start(move |request| {
        let is_for_stamps =
            request.body["aggs"].as_object().is_some_and(|it| it.keys().eq(["stamps"]));
        Reply::Json(answer(request, states.lock().unwrap()[usize::from(!is_for_stamps)]))
    })
}

/// The queries that were sent for the filter itself, and how many requests examined the indexes.
fn asked(mock: &Mock, store: &OpenSearchStore, filter: &AlertFilter) -> (String, usize) {
    let before = mock.requests().len();
    store.search(&cx(), filter, None, 1).unwrap();
    let (examining, others): (Vec<_>, Vec<_>) = mock
        .requests()
        .into_iter()
        .skip(before)
        .partition(|it| it.body["aggs"].get("stamps").is_some());
    (others.iter().map(|it| it.body["query"].to_string()).collect(), examining.len())
}

#[test]
fn only_a_changed_index_is_examined_again() {
    let states = Arc::new(Mutex::new([OLD; 2]));
    let mock = cluster(&states);
    let store = mock.store();
    assert!(asked(&mock, &store, &needle("mimikatz")).1 > 1);
    let (queries, examining) = asked(&mock, &store, &needle("notepad"));
    assert!(queries.contains("notepad.exe") && !queries.contains("regexp"), "{queries}");
    assert_eq!(examining, 1);
    *states.lock().unwrap() = [NEW; 2];
    assert!(asked(&mock, &store, &needle("mimikatz")).0.contains("mimikatz.exe"));
}

#[test]
fn what_a_lagging_replica_showed_is_not_kept() {
    let states = Arc::new(Mutex::new([NEW, OLD]));
    let mock = cluster(&states);
    let store = mock.store();
    asked(&mock, &store, &needle("mimikatz"));
    *states.lock().unwrap() = [NEW; 2];
    assert!(asked(&mock, &store, &needle("mimikatz")).0.contains("mimikatz.exe"));
}

#[test]
fn an_index_of_other_days_is_skipped_unless_it_has_unreadable_times() {
    let recent = filter(|it| it.since = "2025-03-01T00:00:00Z".parse().ok());
    for (undecided, is_skipped) in [(0, true), (1, false)] {
        let mock = cluster(&Arc::new(Mutex::new([State { undecided, ..OLD }; 2])));
        let (queries, _) = asked(&mock, &mock.store(), &recent);
        assert_eq!(queries.contains(r#"{"_index":["alerts-1"]}"#), is_skipped, "{queries}");
    }
}

#[test]
fn a_triage_that_could_not_count_all_groups_says_so() {
    struct Late;
    impl soc_core::port::Control for Late {
        fn should_stop(&self) -> bool {
            false
        }
        fn elapsed(&self) -> std::time::Duration {
            std::time::Duration::from_secs(7)
        }
    }
    let mock = Mock::start(|request| {
        let mut answer = request.answer();
        if let Some(fields) = answer.pointer_mut("/alerts-1/mappings/properties") {
            fields["severity"] = json!({"type": "keyword"});
        } else if request.is_search() {
            answer["hits"]["total"]["value"] = 1_000_000.into();
        }
        let list = &request.body["aggs"]["list0"];
        if list["aggs"].get("example").is_some() {
            let example = json!({"hits": {"total": answer["hits"]["total"], "hits": [{"_index": "i", "_id": "1"}]}});
            let worst = json!({"key": {"0": "Worst"}, "doc_count": 1, "example": example});
            answer["aggregations"]["list0"] = json!({"buckets": [worst]});
        } else if list["composite"]["sources"].as_array().is_some_and(|it| it.len() == 2) {
            let size = list["composite"]["size"].as_u64().unwrap() as usize;
            let page = vec![r#"{"doc_count":1}"#; size].join(",");
            answer["aggregations"]["list0"] = json!({"after_key": {}, "buckets": "PAGE"});
            return Reply::Raw(
                "200 OK".into(),
                answer.to_string().replace("\"PAGE\"", &format!("[{page}]")),
            );
        }
        Reply::Json(answer)
    });
    let call = cx().with_control(Late);
    let set = mock.store().triage(&call, &AlertFilter::default(), 1).unwrap();
    let [gap] = &call.gaps()[..] else { panic!("{:?}", call.gaps()) };
    assert_eq!((set.alerts, gap.kind), (1_000_000, GapKind::Partial));
    assert!(gap.detail.raw().contains("too many groups to count"), "{gap:?}");
}

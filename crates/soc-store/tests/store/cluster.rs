//! What is sent to a cluster, and what becomes of each way in which it can fail.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::{
    AlertFilter, Condition, Control, Dimension, GapKind, PortError, Question, SourceState, Store,
};
use soc_core::record::{Indicator, Time};

use crate::mock::{Mock, Reply, status};
use crate::suite::{cx, filter, needle};

/// The total, and the kinds of gap that come with it.
fn ask(store: &dyn Store, filter: &AlertFilter) -> (Result<u64, PortError>, Vec<GapKind>) {
    let cx = cx();
    let total = store.search(&cx, filter, None, 5).map(|page| page.total);
    (total, cx.gaps().iter().map(|gap| gap.kind).collect())
}

fn ask_all(store: &dyn Store) -> (Result<u64, PortError>, Vec<GapKind>) {
    ask(store, &AlertFilter::default())
}

#[track_caller]
fn assert_fails(mock: &Mock, keys: Value, words: &str) {
    let unavailable = (Err(PortError::Unavailable), vec![GapKind::Unreachable]);
    assert_eq!(ask_all(&mock.store_with(keys)), unavailable, "{words}");
    let log = mock.log();
    assert!(log.last().is_some_and(|line| line.contains(words)), "`{words}` is not in {log:?}");
}

fn sent_bodies(mock: &Mock) -> String {
    mock.requests().iter().map(|request| request.body.to_string()).collect()
}

#[test]
fn only_read_requests_are_sent_and_only_for_the_configured_index() {
    let mock = Mock::healthy();
    let (store, text) = (mock.store(), "../../other/_delete_by_query?q=*");
    let mut wanted = needle(text);
    (wanted.host, wanted.title) = (Some(text.into()), Some(text.into()));
    store.sources(&cx()).unwrap();
    store.search(&cx(), &wanted, None, 5).unwrap();
    store.aggregate(&cx(), &wanted, &[Dimension::Host, Dimension::Day], 5).unwrap();
    store.triage(&cx(), &wanted, 5).unwrap();
    store
        .alerts_by_id(&cx(), &[text.into(), format!("native:0:{}", hex::encode(text)).into()], 5)
        .unwrap();
    store.sightings(&cx(), &[Indicator::parse("http://evil.example/other/_doc")]).unwrap();
    let requests = mock.requests();
    let sent: BTreeSet<_> =
        requests.iter().map(|it| format!("{} {}", it.method, it.path)).collect();
    let settings = "GET /alerts-*/_settings/index.analysis.analyzer.default.*,index.mapping.*ignore_*,index.mode,index.uuid";
    let reads =
        ["GET /alerts-*/_field_caps", "GET /alerts-*/_mapping", settings, "POST /alerts-*/_search"];
    assert_eq!(Vec::from_iter(sent), reads);
    assert!(requests.iter().all(|request| !request.query.contains("other")));
    let bodies = sent_bodies(&mock);
    assert!(
        bodies.contains("other") && !bodies.contains("query_string") && !bodies.contains("script")
    );
}

#[test]
fn the_callers_text_is_only_a_literal() {
    let mock = Mock::healthy();
    ask(&mock.store(), &needle(r#"1.*|(2)?[3]{4}+"\"#)).0.unwrap();
    let pattern = r#".*1\.\*\|\(2\)\?\[3\]\{4\}\+\"\\.*"#;
    let query = json!({"regexp": {"title": {"value": pattern, "flags": "NONE"}}});
    assert!(sent_bodies(&mock).contains(&query.to_string()), "{}", sent_bodies(&mock));
}

#[test]
fn every_search_has_a_time_limit_in_the_cluster_and_counts_exactly() {
    let mock = Mock::healthy();
    assert_eq!(ask(&mock.store(), &needle("mimikatz")), (Ok(1), vec![]));
    let searches: Vec<_> = mock.requests().into_iter().filter(|it| it.is_search()).collect();
    assert!(!searches.is_empty());
    for search in searches {
        for name in ["timeout=", "cancel_after_time_interval="] {
            let value =
                search.query.split('&').find_map(|it| it.strip_prefix(name)?.strip_suffix("ms"));
            assert!((1..=15_001).contains(&value.unwrap().parse::<u32>().unwrap()), "{search:?}");
        }
        assert_eq!(search.body["track_total_hits"], true);
    }
}

#[test]
fn a_busy_cluster_is_asked_again() {
    let mock = {
        let count = AtomicUsize::new(0);
        Mock::start(move |request| match count.fetch_add(1, SeqCst) {
            0 => status("429 Too Many Requests"),
            1 => status("503 Service Unavailable"),
            _ => Reply::Json(request.answer()),
        })
    };
    assert_eq!((ask_all(&mock.store()), mock.log()), ((Ok(1), vec![]), vec![]));
}

#[test]
fn retries_are_few_and_only_for_what_may_pass() {
    for (reply, attempts, words) in [
        ("429 Too Many Requests", 3, "too busy"),
        ("503 Service Unavailable\r\nRetry-After: 60", 1, "too busy"),
        ("401 Unauthorized", 1, "password"),
    ] {
        let mock = Mock::start(move |_| status(reply));
        assert_fails(&mock, json!({}), words);
        assert_eq!(mock.requests().len(), attempts, "{reply}");
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Mock::healthy();
    let url = elsewhere.url();
    let mock = Mock::start(move |request| {
        status(&format!("302 Found\r\nLocation: {url}{}", request.path))
    });
    assert_fails(&mock, json!({}), "redirect");
    assert_eq!(elsewhere.requests().len(), 0);
}

#[test]
fn a_reply_has_a_size_limit() {
    let mock = Mock::start(|request| {
        let padding = if request.path.ends_with("_mapping") { 65 << 20 } else { 0 };
        Reply::Raw("200 OK".into(), request.answer().to_string() + &" ".repeat(padding))
    });
    assert_fails(&mock, json!({}), "larger than 64 MiB");
}

#[test]
fn no_more_requests_run_at_once_than_allowed() {
    for (keys, allowed) in [(json!({}), 2), (json!({"max_concurrent": 1}), 1)] {
        let (running, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
        let seen = most.clone();
        let mock = Mock::start(move |request| {
            seen.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(30));
            running.fetch_sub(1, SeqCst);
            Reply::Json(request.answer())
        });
        let store = mock.store_with(keys);
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| assert_eq!(ask_all(&store).0, Ok(1)));
            }
        });
        assert!(most.load(SeqCst) <= allowed, "{most:?} at once");
    }
}

#[test]
fn shards_that_did_not_answer_are_declared() {
    let lost = json!({"total": 2, "successful": 1, "failed": 0});
    let failed = json!({"total": 2, "successful": 2, "failures": [{"reason": {"type": "x"}}]});
    for shards in [lost, failed] {
        let mock = Mock::changing(move |answer| answer["_shards"] = shards.clone());
        let store = mock.store();
        assert_eq!(ask_all(&store), (Ok(1), vec![GapKind::Partial]));
        assert!(
            store.sources(&cx()).unwrap()[0].problems[0].message.raw().contains("1 of 2 shards")
        );
    }
}

#[test]
fn a_search_that_ran_out_of_time_is_declared() {
    let timed_out = Mock::changing(|answer| answer["timed_out"] = true.into());
    let at_least = Mock::changing(|answer| answer["hits"]["total"]["relation"] = "gte".into());
    for mock in [timed_out, at_least] {
        assert_eq!(ask_all(&mock.store()), (Ok(1), vec![GapKind::Partial]));
    }
}

#[test]
fn a_silent_cluster_is_given_up_before_the_call_ends() {
    struct NearlyOver;
    impl Control for NearlyOver {
        fn should_stop(&self) -> bool {
            false
        }
        fn elapsed(&self) -> Duration {
            Duration::from_millis(24_700)
        }
    }
    let mock = Mock::start(|_| Reply::Silence);
    let page =
        mock.store().search(&cx().with_control(NearlyOver), &AlertFilter::default(), None, 1);
    assert_eq!(page, Err(PortError::Unavailable));
    assert!(mock.log()[0].contains("did not answer in time"), "{:?}", mock.log());
}

#[test]
fn what_the_index_cannot_decide_is_declared() {
    let mock =
        Mock::changing(|answer| answer["aggregations"]["unsure"] = json!({"doc_count": 2_001}));
    assert_eq!(ask(&mock.store(), &needle("mimikatz")), (Ok(1), vec![GapKind::Inexact]));
}

#[test]
fn a_negation_leaves_out_no_document_with_several_values_unread() {
    // Only the documents that have the title are said to have several titles.
    let mock = Mock::start(|request| {
        let mut answer = request.answer();
        if request.is_search() && request.body["aggs"].get("unsure").is_none() {
            answer["aggregations"]["values0"] = json!({"value": 2});
        }
        Reply::Json(answer)
    });
    let question = !Question::from(Condition::Title("second title".into()));
    mock.store().search_where(&cx(), &question, None, 1).unwrap();
    let probe = mock.requests().into_iter().find(|it| it.body["aggs"].get("unsure").is_some());
    let (query, unsure) =
        probe.map(|it| (it.body["query"].clone(), it.body["aggs"].clone())).unwrap();
    assert!(!query.to_string().contains("second title"), "{query}");
    assert!(unsure.to_string().contains("second title"), "{unsure}");
}

#[test]
fn search_fields_narrows_the_search_and_says_so() {
    let mock = Mock::healthy();
    let store = mock.store_with(json!({"search_fields": ["tit*"]}));
    assert_eq!(ask(&store, &needle("mimikatz")), (Ok(1), vec![GapKind::Narrowed]));
    assert!(sent_bodies(&mock).contains("\"title\"") && !sent_bodies(&mock).contains("\"host\""));
    assert_eq!(ask_all(&store), (Ok(1), vec![]));
}

#[test]
fn max_window_narrows_the_search_and_says_so() {
    let mock = Mock::healthy();
    let store = mock.store_with(json!({"max_window": "2d"}));
    let day = |number: i64| Time::from_micros((1_740_700_800 + number * 86_400) * 1_000_000);
    let gaps = |since| ask(&store, &filter(|it| (it.since, it.until) = (since, day(3)))).1;
    assert_eq!(gaps(None), [GapKind::Narrowed]);
    assert!(
        sent_bodies(&mock).contains(r#""gte":"2025-03-01T00:00:00Z""#),
        "{}",
        sent_bodies(&mock)
    );
    assert_eq!((gaps(day(0)), gaps(day(1))), (vec![GapKind::Narrowed], vec![]));
    // Every call with a time filter asks this, and it is about no time at all.
    let call = cx();
    store.search_where(&call, &soc_core::port::Question::undated(), None, 0).unwrap();
    assert_eq!(call.gaps(), []);
}

#[test]
fn a_field_that_is_new_since_the_last_call_is_searched() {
    let fields = Arc::new(Mutex::new(vec!["title"]));
    let mapped = fields.clone();
    let mock = Mock::start(move |request| {
        let mut answer = request.answer();
        for name in mapped.lock().unwrap().iter() {
            if let Some(all) = answer.pointer_mut("/alerts-1/mappings/properties") {
                all[name] = json!({"type": "keyword"});
            } else if let Some(all) = answer.get_mut("fields") {
                all[name] = json!({"keyword": {}});
            }
        }
        Reply::Json(answer)
    });
    let store = mock.store();
    ask(&store, &needle("mimikatz")).0.unwrap();
    fields.lock().unwrap().push("parent");
    ask(&store, &needle("mimikatz")).0.unwrap();
    assert!(sent_bodies(&mock).contains("\"parent\""));
}

#[test]
fn each_failure_has_its_own_words_and_quotes_no_reason() {
    let error = |kind: &str| json!({"error": {"type": kind, "reason": "zq7"}}).to_string();
    for (head, body, words) in [
        ("401 Unauthorized", String::new(), "did not accept the user name and password"),
        ("403 Forbidden", error("security_exception"), "lacks a privilege"),
        ("404 Not Found", error("index_not_found_exception"), "no open index"),
        ("400 Bad Request", error("parsing_exception"), "(400 parsing_exception)"),
        ("500 Oops", error("zq7 zq7"), "(500 without a reason)"),
        ("200 OK", "<html>zq7".into(), "not OpenSearch's"),
    ] {
        let mock = Mock::start(move |_| Reply::Raw(head.into(), body.clone()));
        assert_fails(&mock, json!({}), words);
        assert!(!mock.log().concat().contains("zq7"));
    }
    let mock = Mock::healthy();
    assert_fails(&mock, json!({"opensearch": mock.url().replace("http", "https")}), "speaks https");
    let taken = mock.connection();
    let closed = format!("http://{}", taken.local_addr().unwrap());
    assert_fails(&mock, json!({"opensearch": closed}), "connection was refused");
}

#[test]
fn a_cluster_that_is_down_is_logged_once_and_listed_as_down() {
    let mock = Mock::start(|_| status("401 Unauthorized"));
    let store = mock.store();
    assert_eq!(ask_all(&store), ask_all(&store));
    assert_eq!((store.sources(&cx()).unwrap()[0].state, mock.log().len()), (SourceState::Down, 1));
}

#[test]
fn a_password_or_api_key_goes_with_every_request() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "zq7\n").unwrap();
    for (keys, header) in [
        (json!({"username": "ann", "password_file": file.path()}), "Basic YW5uOnpxNw=="),
        (json!({"api_key_file": file.path()}), "ApiKey zq7"),
    ] {
        let mock = Mock::healthy();
        assert_eq!(ask_all(&mock.store_with(keys)).0, Ok(1));
        assert!(mock.requests().iter().all(|it| it.authorization.as_deref() == Some(header)));
    }
}

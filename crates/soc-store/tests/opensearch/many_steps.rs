//! Entities, hunts and timelines over more documents than can be read.

use std::time::Duration;

use serde_json::json;
use soc_core::port::{Alike, Condition, Count, GapKind, Question, Store, Watchlist};
use soc_core::record::{Classification, Collection, Common, FieldName, Indicator, Intel};
use soc_core::text::Untrusted;

use crate::lab::{Lab, keywords, lines};
use crate::suite::{Suite, cx};

fn watchlist(listed: &[&str]) -> Watchlist {
    let entry = |text: &&str| Intel::new(Indicator::parse(text), Classification::Malicious);
    Watchlist::of(&Vec::from_iter(listed.iter().map(entry)))
}

/// Some record has each of the entities, and mentions something under each of the `listed`.
pub(crate) fn check_steps(suite: &Suite<'_>, of: Collection, entities: &[&str], listed: &[&str]) {
    let keys = Vec::from_iter(entities.iter().chain(&["unseen"]).map(|it| Untrusted::from(*it)));
    assert_eq!(suite.check_entities(of, &keys), entities.len());

    let (call, all, list) = (cx(), Question::default(), watchlist(listed));
    let mentions = |store: &dyn Store| store.mentions(&call, of, &all, &list).unwrap();
    let expected = mentions(suite.model);
    assert_eq!((mentions(suite.store), call.gaps()), (expected.clone(), vec![]));
    let keys = Vec::from_iter(expected.into_spans().map(|(key, _)| key));
    assert!(keys.len() >= listed.len(), "{keys:?}");
    // As a hunt goes on, in the same call.
    let by_host =
        Count { group_by: vec![FieldName::Common(Common::Host)], limit: 9, ..Count::default() };
    for key in keys.iter().take(1) {
        let question = Condition::Mention(Indicator::parse(key.raw())).into();
        let hosts = |store: &dyn Store| store.count(&call, of, &question, &by_host).unwrap();
        assert_eq!((hosts(suite.store), call.gaps()), (hosts(suite.model), vec![]), "{key:?}");
    }

    let names = [Common::Action, Common::Severity, Common::Host, Common::User, Common::DestIp];
    let interval = Some(Duration::from_hours(1));
    suite.check_combinations(of, &all, Alike { names: &names, interval });
}

#[test]
fn a_hunt_finds_what_is_listed_in_old_records_and_declares_the_text_that_it_did_not_read() {
    let alert = |n: i64| {
        let (url, log) = match n {
            0 => ("http://a.evil.example/x", "ok"),
            1 => ("/", "from old.evil.example"),
            5_099 => ("/", "from new.evil.example"),
            _ => ("/", "ok"),
        };
        json!({
            "timestamp": 1_741_082_400_000 + n * 1_000, "rule": {"level": 3, "id": "1"},
            "full_log": log, "data": {"url": url},
        })
    };
    let lab = Lab::new("hunted", "wazuh").one_shard();
    let (store, call) = (lab.index("1", keywords(), &lines((0..5_100).map(alert))).store(), cx());
    let list = watchlist(&["evil.example"]);
    let found = store.mentions(&call, Collection::Alerts, &Question::default(), &list).unwrap();
    let mut found = Vec::from_iter(found.into_spans().map(|(key, span)| (key, span.count)));
    found.sort_unstable();
    assert_eq!(found, [("a.evil.example".into(), 1), ("new.evil.example".into(), 1)]);
    let [gap] = &call.gaps()[..] else { panic!("{:?}", call.gaps()) };
    assert_eq!(gap.kind, GapKind::Partial);
    assert!(gap.detail.raw().contains("(full_log), only the newest 5000"), "{}", gap.detail.raw());
}

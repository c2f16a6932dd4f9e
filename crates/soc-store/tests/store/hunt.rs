//! A hunt over the index, and over several stores, as feeds come and go.

use std::sync::Arc;

use serde_json::{Value, json};
use soc_core::port::Store;
use soc_core::{Reply, Service};
use soc_store::{CombinedStore, read_sources};

use crate::sandbox::{Sandbox, lines};
use crate::suite::cx;

fn hunt(store: Arc<dyn Store>) -> Value {
    let service = Service::builder().store(store).build().unwrap();
    match service.call("hunt_intel", &json!({"limit": 50}), &cx()).into_reply() {
        Reply::Answer(answer) => answer.into_parts().0,
        other => json!(format!("{other:?}")),
    }
}

fn listing(values: &[&str], classification: &str) -> String {
    let entry = |value| json!({"type": "ip", "value": value, "classification": classification});
    lines(values.iter().map(entry))
}

/// Enough events for their keys to fill several blocks and runs of texts.
fn records() -> Sandbox {
    let mut sandbox = Sandbox::new(&["alerts", "feed", "more"]);
    sandbox.add_source(json!({"path": "events", "kind": "events"}));
    let event = |n: u32| {
        json!({
            "timestamp": format!("2025-03-01T10:00:{:02}Z", n % 60),
            "host": format!("wks-{}", n % 3),
            "dest_ip": format!("198.51.{}.{}", n / 256, n % 256),
            "note": format!("n{n}.site{}.example answered 198.51.{}.{}", n % 2_500, n / 256, n % 250),
        })
    };
    sandbox.write("events", lines((0..5_000).map(event)));
    let alert = json!({"id": "A-1", "title": "t", "severity": "LOW", "description": "198.51.1.1"});
    sandbox.write("alerts", lines([alert]));
    sandbox.write("feed", listing(&["198.51.1.0/30", "site2499.example"], "malicious"));
    sandbox.write("more", listing(&["198.51.1.2"], "clean"));
    sandbox
}

#[test]
fn the_index_hunts_as_a_fresh_read_does_while_its_feeds_change() {
    let sandbox = records();
    let store = Arc::new(sandbox.open());
    let check = |total: u64| {
        store.wait_until_indexed(|_| {}).unwrap();
        let model = Arc::new(read_sources(sandbox.sources.clone()));
        assert!(store.watchlist(&cx()) == model.watchlist(&cx()));
        let found = hunt(store.clone());
        assert_eq!(found["total"], total, "{found}");
        assert_eq!(found["indicators"], hunt(model)["indicators"]);
    };
    check(5);
    sandbox.append("more", listing(&["n7.site7.example"], "suspicious"));
    check(6);
    sandbox.remove("feed");
    check(1);
}

#[test]
fn intel_and_records_may_each_be_in_several_stores() {
    let sandbox = records();
    sandbox.append("more", listing(&["n7.site7.example"], "suspicious"));
    let alone = |source: &_| Arc::new(read_sources([Clone::clone(source)])) as Arc<dyn Store>;
    let mut each = sandbox.sources.iter().map(alone);
    let found = hunt(Arc::new(CombinedStore::new(each.next().unwrap(), each)));
    assert_eq!(found["total"], 6);
    let model = Arc::new(read_sources(sandbox.sources.clone()));
    assert_eq!(found["indicators"], hunt(model)["indicators"]);
}

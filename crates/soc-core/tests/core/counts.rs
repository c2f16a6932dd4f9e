//! `count_alerts`.

use serde_json::{Value, json};

use crate::support::{Soc, small_soc};

fn count(arguments: Value, list: &str) -> (Value, Value) {
    let answer = Soc::of(small_soc()).answer("count_alerts", arguments);
    let rows = answer[list].as_array().unwrap().iter().map(|row| json!([row["key"], row["count"]]));
    (rows.collect(), answer["other"].clone())
}

#[test]
fn each_field_is_counted_largest_first() {
    for (field, rows, other) in [
        ("host", json!([["WKS-1", 2], ["dc-1", 1], ["wks-1.corp.example", 1]]), 1),
        ("user", json!([["CORP\\clerk", 2], ["clerk@corp.example", 1]]), 2),
        ("status", json!([["open", 4], ["closed", 1]]), 0),
        ("source", json!([["edr", 4], ["IDS", 1]]), 0),
        ("dest_ip", json!([["203.0.113.9", 1]]), 4),
        ("src_ip", json!([["10.0.0.1", 1], ["10.0.0.15", 1], ["2001:db8::7", 1]]), 2),
        ("technique", json!([["T1059", 1], ["T1059.001", 1], ["T1071", 1], ["T1110", 1]]), 2),
    ] {
        assert_eq!(count(json!({"group_by": field}), "groups"), (rows, json!(other)), "{field}");
    }
}

#[test]
fn what_the_limit_leaves_out_is_in_other() {
    assert_eq!(
        count(json!({"group_by": "HOST", "limit": 1}), "groups"),
        (json!([["WKS-1", 2]]), json!(3))
    );
    assert_eq!(
        count(json!({"group_by": "severity", "query": "beacon"}), "groups"),
        (json!([["CRITICAL", 1]]), json!(0))
    );
}

#[test]
fn buckets_are_the_newest_in_time_order() {
    let days = json!([["2025-03-09T00:00:00Z", 1], ["2025-03-10T00:00:00Z", 3]]);
    assert_eq!(count(json!({"interval": "day"}), "buckets"), (days, json!(1)));
    let hours = json!([["2025-03-10T09:00:00Z", 2], ["2025-03-10T11:00:00Z", 1]]);
    assert_eq!(count(json!({"interval": "hour", "limit": 2}), "buckets"), (hours, json!(2)));
}

#[test]
fn without_a_grouping_there_is_the_total() {
    assert_eq!(Soc::of(small_soc()).answer("count_alerts", json!({"host": "wks-1"}))["total"], 2);
}

//! `where`: what it selects, what is refused, and what is written down.

use serde_json::{Value, json};

use crate::released_store::ReleasedStore;
use crate::support::{Soc, column, small_soc};
use crate::telemetry::{matching, soc};

#[test]
fn each_op_selects_the_right_events() {
    let soc = soc();
    for (field, op, values, expected) in [
        ("Image", "is", json!([r"c:\windows\cmd.exe"]), "12"),
        ("dest_port", "IS", json!(["53", "0x1bb"]), "456"),
        ("id.resp_p", "is", json!(53), "45"),
        ("readOnly", "is", json!(false), "8"),
        ("resources.type", "is", json!("key"), "8"),
        ("policy.Effect", "is", json!("allow"), "8"),
        ("raw.id", "is", json!("call-8"), "8"),
        ("*", "is", json!(["9000", "Role"]), "68"),
        ("command_line", "contains", json!(["WHOAMI", "hxxp://evil"]), "13"),
        ("command_line", "contains", json!(["⟦cut…⟧/c di⟦…cut⟧"]), "2"),
        ("command_line", "contains", json!([" dir "]), ""),
        ("process", "starts_with", json!([r"c:\tools"]), "3"),
        ("process", "ends_with", json!([r"\cmd.exe"]), "12"),
        ("dest_ip", "in_network", json!(["10.0.0.0/8", "198.51.100.1"]), "45"),
        ("orig_bytes", "gt", json!(["1000"]), "6"),
        ("orig_bytes", "gte", json!([1000]), "67"),
        ("orig_bytes", "lt", json!(["2.5", "41"]), "45"),
        ("orig_bytes", "lte", json!(2.5), "5"),
        ("UtcTime", "gt", json!(["2025-03-10 08:00:00.000"]), "23"),
        ("UtcTime", "lt", json!(["2025-03-10T10:00:00+01:00"]), "12"),
        ("UtcTime", "gte", json!(["3h"]), "3"),
        ("UtcTime", "gte", json!(["2025-03-10"]), "123"),
        ("host", "exists", Value::Null, "123"),
    ] {
        let condition = |not| json!([{"field": field, "op": op, "values": values, "not": not}]);
        assert_eq!(matching(&soc, condition(false)), expected, "{field} {op}");
        let others: String = "12345678".chars().filter(|n| !expected.contains(*n)).collect();
        assert_eq!(matching(&soc, condition(true)), others, "not {field} {op}");
    }
}

#[test]
fn all_must_hold_also_when_written_as_a_string() {
    let conditions = json!([
        {"field": "EventID", "values": ["1"]},
        {"field": "user", "op": null, "values": [r"corp\bo"], "not": "True"},
    ]);
    assert_eq!(matching(&soc(), conditions.clone()), "12");
    assert_eq!(matching(&soc(), conditions.to_string().into()), "12");
    assert_eq!(matching(&soc(), json!([])), "12345678");
}

#[test]
fn every_alert_tool_takes_it_on_new_and_released_stores() {
    let conditions = json!([{"field": "title", "op": "contains", "values": ["beacon", "logon"]}]);
    for soc in [soc(), Soc::over(ReleasedStore::new(small_soc()))] {
        let ask = |tool| soc.answer(tool, json!({"where": conditions}));
        assert_eq!(column(&ask("search_alerts")["alerts"], "id"), json!(["A-3", "A-1"]));
        assert_eq!([&ask("count_alerts")["total"], &ask("triage_alerts")["alert_total"]], [2, 2]);
    }
}

#[track_caller]
fn refused(guard: &str, all: &[Value]) {
    let soc = soc();
    for conditions in all {
        let arguments = json!({"where": conditions});
        let error = soc.refusal("count_events", arguments.clone());
        assert_eq!([&error["guard"], &error["field"]], [guard, "where"], "{conditions}");
        let written = format!("{error} {:?}", soc.call("count_events", &arguments).event());
        assert!(!written.contains("zq7"), "{written}");
    }
}

#[test]
fn another_shape_is_refused() {
    refused("where_shape", &[json!("zq7 = 1"), json!({"field": "zq7"}), json!(7)]);
    refused(
        "where_shape",
        &[
            json!(["zq7"]),
            json!([{"values": ["zq7"]}]),
            json!([{"field": "a", "values": [["zq7"]]}]),
            json!([{"field": "a", "values": {"zq7": 1}}]),
            json!([{"field": "a", "values": [null]}]),
            json!([{"field": "a", "values": ["b"], "not": "zq7"}]),
        ],
    );
}

#[test]
fn an_unknown_key_or_op_is_refused_with_the_right_ones() {
    refused("where_key", &[json!([{"field": "a", "op": "exists", "zq7": true}])]);
    refused("choice", &[json!([{"field": "a", "op": "zq7", "values": ["b"]}])]);
    let second = json!([{"field": "a", "op": "exists"}, {"field": "a", "op": "like"}]);
    let error = soc().refusal("count_alerts", json!({"where": second}));
    assert!(error["message"].as_str().unwrap().ends_with("lte, exists. See condition 2."));
}

#[test]
fn its_limits_are_exact() {
    let sized = |conditions, values, chars| {
        json!(vec![json!({"field": "n", "values": vec!["é".repeat(chars); values]}); conditions])
    };
    refused("where_size", &[sized(17, 1, 1), sized(1, 101, 1), sized(1, 1, 2_001)]);
    for conditions in [sized(16, 100, 1), sized(1, 1, 2_000)] {
        assert_eq!(matching(&soc(), conditions), "");
    }
}

#[test]
fn values_must_suit_the_op() {
    let one = |op, values: Value| json!([{"field": "n", "op": op, "values": values}]);
    refused(
        "where_values",
        &[one("is", json!([])), one("contains", json!([""])), one("exists", json!([false]))],
    );
    refused("address_format", &[one("in_network", json!(["10.0.0.0/8", "zq7"]))]);
}

#[test]
fn only_numbers_and_times_are_compared() {
    let above = |value| json!([{"field": "n", "op": "gt", "values": ["1", value]}]);
    refused("where_threshold", &["zq7", "HIGH", "", "1,000", "03/04/2025"].map(above));
}

#[test]
fn a_cut_value_is_refused_rather_than_not_found() {
    let cut = |op| json!([{"field": "n", "op": op, "values": ["zq7⟦…cut⟧"]}]);
    refused("cut_value", &["is", "ends_with"].map(cut));
}

#[test]
fn a_cut_name_is_refused_rather_than_unknown() {
    refused("cut_field", &[json!([{"field": "zq7⟦…cut⟧", "op": "exists"}])]);
}

fn recorded(conditions: Value) -> Value {
    let outcome = soc().call("count_events", &json!({"where": conditions}));
    outcome.event().arguments.clone().unwrap()["where"].take()
}

#[test]
fn the_trail_gets_conditions_escaped() {
    let conditions = json!([{"field": "a\u{202e}", "values": ["\u{1b}[2J", 7], "not": true}]);
    let expected = json!([{"field": "a⟦U+202E⟧", "values": ["⟦U+001B⟧[2J", 7], "not": true}]);
    assert_eq!(recorded(conditions.clone()), expected);
    assert_eq!(recorded(conditions.to_string().into()), expected);
}

#[test]
fn the_trail_gets_long_conditions_cut() {
    let recorded = recorded(json!([{"field": "n", "values": vec!["v".repeat(300); 100]}]));
    assert!(recorded.to_string().len() < 1_200);
    assert_eq!(recorded[0]["values"][3], "⟦…cut⟧");
}

#[test]
fn a_cursor_is_bound_to_conditions_order_fields_and_kind() {
    let soc = soc();
    let host = |not| json!([{"field": "host", "op": "exists", "not": not}]);
    for (tool, name, first, second) in [
        ("search_alerts", "where", host(false), host(true)),
        ("search_alerts", "where", Value::Null, host(false)),
        ("triage_alerts", "where", host(false), Value::Null),
        ("search_events", "order", json!("oldest"), json!("newest")),
        ("search_events", "fields", json!("n"), json!("host")),
        ("describe_fields", "kind", json!("events"), json!("alerts")),
        ("describe_fields", "name", json!("e"), json!("o")),
    ] {
        let with = |value: &Value, cursor: &Value| json!({name: value, "since": "9d", "limit": 1, "cursor": cursor});
        let cursor = soc.answer(tool, with(&first, &Value::Null))["next_cursor"].take();
        assert_eq!(soc.answer(tool, with(&first, &cursor))["count"], 1);
        assert_eq!(soc.refusal(tool, with(&second, &cursor))["guard"], "cursor_binding", "{name}");
    }
}

#[test]
fn cursors_of_the_first_release_go_on() {
    let soc = soc();
    let page = |tool, cursor: &str| {
        soc.answer(tool, json!({"status": "open", "limit": 1, "cursor": cursor}))
    };
    assert_eq!(
        page("search_alerts", "y8s4BohLLY8ABi_7ti2QADE3NDE1OTkwMDAwMDAwMDAvYzIyNzUyYzQyZGZiNzc2MA")
            ["alerts"][0]["id"],
        "A-2"
    );
    assert_eq!(page("triage_alerts", "VtKXflEEE5wABi_7ti2QADE")["groups"][0]["example_id"], "A-2");
}

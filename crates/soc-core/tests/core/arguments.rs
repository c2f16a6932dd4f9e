//! Bad arguments are refused by the right guard, with no echo, before the store is asked.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use crate::support::{Soc, Watched, small_soc};

/// Every hostile string holds this, and no refusal, log line or audit record may.
const MARK: &str = "zq7";

#[track_caller]
fn refused(tool: &str, field: &str, values: &[Value], guard: &str) {
    let store = Watched::new(|_, _| Ok(()));
    let requests = store.requests.clone();
    let soc = Soc::over(store);
    for value in values {
        let arguments = json!({field: value});
        let error = soc.refusal(tool, arguments.clone());
        assert_eq!(
            [&error["code"], &error["guard"], &error["field"]],
            ["invalid_input", guard, field],
            "{value}"
        );
        let outcome = soc.call(tool, &arguments);
        let written = format!("{error} {} {:?}", outcome.log_line(), outcome.event());
        assert!(!written.contains(MARK), "{written}");
        assert!(!outcome.event().authorized);
    }
    assert_eq!(requests.load(Ordering::SeqCst), 0);
}

fn hostile() -> Vec<Value> {
    let texts = [
        "zq7' OR 1=1;--",
        "zq7; rm -rf /",
        "$(zq7)",
        "..\\..\\zq7",
        "zq7\0",
        "zq7\n",
        " zq7",
        "zq7\u{430}",
        "",
    ];
    texts.into_iter().map(Value::from).chain([MARK.repeat(100).into()]).collect()
}

/// Each text argument of each tool.
const TEXTS: [(&str, &str); 9] = [
    ("search_alerts", "query"),
    ("search_alerts", "host"),
    ("search_alerts", "user"),
    ("search_alerts", "source"),
    ("triage_alerts", "query"),
    ("count_alerts", "query"),
    ("get_alert", "id"),
    ("investigate_entity", "entity"),
    ("check_indicators", "text"),
];

#[test]
fn a_hostile_indicator_is_refused() {
    refused("get_threat_intel", "ioc", &hostile(), "ioc_format");
    let soc = Soc::of(small_soc());
    assert!(
        soc.refusal("get_threat_intel", json!({"ioc": "a b"}))["message"]
            .to_string()
            .contains("check_indicators")
    );
    assert_eq!(soc.answer("get_threat_intel", json!({"ioc": "a".repeat(255)}))["found"], false);
    refused("get_threat_intel", "ioc", &["a".repeat(256).into()], "ioc_format");
}

#[test]
fn a_relative_path_is_no_indicator() {
    refused(
        "get_threat_intel",
        "ioc",
        &[json!("../../etc/zq7"), json!("/var/../zq7")],
        "path_traversal",
    );
}

#[test]
fn a_hostile_incident_id_is_refused() {
    let mut ids = hostile();
    ids.extend([
        json!("../../zq7"),
        json!("-zq7"),
        json!("no-digit"),
        json!("INC-٢٠٢٥"),
        "1".repeat(65).into(),
    ]);
    refused("summarize_incident", "id", &ids, "incident_id");
}

#[test]
fn only_a_string_is_a_string() {
    let others = [json!(7), json!(true), json!(["zq7"]), json!({"zq7": {"$ne": 1}})];
    let more = [
        ("get_threat_intel", "ioc"),
        ("summarize_incident", "id"),
        ("list_open_incidents", "min_severity"),
        ("list_sources", "cursor"),
    ];
    for (tool, field) in TEXTS.into_iter().chain(more) {
        refused(tool, field, &others, "string_type");
    }
}

#[test]
fn over_long_text_is_refused() {
    for (tool, field) in TEXTS {
        refused(tool, field, &[MARK.repeat(6_000).into()], "text_length");
    }
    refused("search_alerts", "query", &["é".repeat(201).into()], "text_length");
    assert_eq!(
        Soc::of(small_soc()).answer("search_alerts", json!({"query": "é".repeat(200)}))["total"],
        0
    );
}

#[test]
fn control_characters_are_refused_in_a_line() {
    for (tool, field) in &TEXTS[..8] {
        refused(
            tool,
            field,
            &[json!("zq7\n"), json!("zq7\0"), json!("\u{1b}[2Jzq7"), json!("a\u{85}b")],
            "control_character",
        );
    }
}

#[test]
fn white_space_alone_is_refused() {
    for (tool, field) in TEXTS {
        refused(tool, field, &[json!("   "), json!("\u{a0}")], "blank_text");
    }
    refused("search_alerts", "query", &[json!("⟦…cut⟧")], "blank_text");
}

#[test]
fn a_name_that_was_cut_is_refused_rather_than_not_found() {
    refused("search_alerts", "host", &[json!("zq7⟦…cut⟧")], "cut_value");
}

#[test]
fn an_address_must_be_one() {
    refused(
        "search_alerts",
        "ip",
        &[
            json!("zq7"),
            json!("10.0.0"),
            json!("10.0.0.1:80"),
            json!("10.0.0.0/33"),
            json!("010.0.0.1"),
        ],
        "address_format",
    );
}

#[test]
fn a_technique_must_be_one() {
    refused(
        "search_alerts",
        "technique",
        &[json!("zq7"), json!("T105"), json!("T1059.1"), json!("T١٠٥٩")],
        "technique_format",
    );
}

#[test]
fn a_choice_must_be_listed() {
    for (tool, field) in [
        ("search_alerts", "status"),
        ("list_open_incidents", "min_severity"),
        ("count_alerts", "order"),
        ("search_events", "order"),
        ("describe_fields", "kind"),
        ("count_alerts", "interval"),
    ] {
        refused(tool, field, &[json!("zq7"), json!("high; zq7")], "choice");
    }
    let error = Soc::of(small_soc()).refusal("search_alerts", json!({"status": "x"}));
    assert!(error["message"].as_str().unwrap().ends_with("open, in_progress, closed."));
}

#[test]
fn a_time_must_be_unambiguous() {
    let times = [
        "zq7",
        "03/04/2025",
        "2025-02-30",
        "2025-03-01T10:00:00",
        "2025-03-01T10:00:00Z[zq7]",
        "-5h",
        "5y",
        "99999999999d",
    ];
    refused("search_alerts", "since", &times.map(Value::from), "time_format");
}

#[test]
fn a_window_must_run_forwards() {
    let soc = Soc::of(small_soc());
    for tool in ["search_alerts", "count_alerts", "triage_alerts"] {
        assert_eq!(soc.refusal(tool, json!({"since": "1h", "until": "2h"}))["guard"], "time_order");
    }
}

#[test]
fn a_limit_is_a_positive_whole_number() {
    let limits = [
        json!(0),
        json!(-1),
        json!(1.5),
        json!("zq7"),
        json!("NaN"),
        json!("1e1"),
        json!(true),
        json!([1]),
    ];
    refused("list_open_incidents", "limit", &limits, "limit_range");
}

#[test]
fn a_required_argument_must_be_there() {
    refused("get_threat_intel", "ioc", &[Value::Null], "missing_argument");
    assert_eq!(Soc::of(small_soc()).refusal("get_alert", json!({}))["guard"], "missing_argument");
}

#[test]
fn an_unknown_name_is_refused_with_the_right_ones() {
    let error = Soc::of(small_soc()).refusal("list_open_incidents", json!({"zq7": 1}));
    assert_eq!((&error["guard"], error.get("field")), (&json!("unknown_argument"), None));
    assert!(error["message"].as_str().unwrap().ends_with("min_severity, limit, cursor."));
    assert!(!error.to_string().contains(MARK));
}

#[test]
fn arguments_are_an_object() {
    let soc = Soc::of(small_soc());
    for arguments in [json!("zq7"), json!([1]), json!(3)] {
        assert_eq!(soc.refusal("list_sources", arguments)["guard"], "arguments_object");
    }
}

#[test]
fn what_clients_really_send_is_understood() {
    let arguments =
        json!({"min_severity": "hIgh", "limit": "1", "host": "", "user": null, "cursor": ""});
    let answer = Soc::of(small_soc()).answer("search_alerts", arguments);
    assert_eq!([&answer["total"], &answer["count"]], [2, 1]);
}

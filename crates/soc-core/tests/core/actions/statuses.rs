//! Under verdicts, every tool answers as it would if the sources had those statuses.

use serde_json::{Value, json};
use soc_core::Service;
use soc_core::record::{Alert, Status};

use super::stored::Shared;
use crate::support::{Soc, alert};

fn alerts() -> Vec<Alert> {
    let one = |n: usize| {
        alert(json!({
            "id": format!("A-{n}"),
            "timestamp": format!("2025-03-0{}T{:02}:00:00Z", 1 + n % 4, n % 24),
            "title": format!("Rule {}", n % 2),
            "host": format!("wks-{}", n % 5),
            "user": (!n.is_multiple_of(7)).then(|| format!("user-{}", n % 4)),
            "severity": (["low", "high"][n / 20]),
            "status": Status::ALL[n % 3],
        }))
    };
    (0..40).map(one).collect()
}

/// Without what only verdicts add.
fn plain(mut answer: Value) -> Value {
    answer.as_object_mut().unwrap().retain(|name, _| name != "verdict" && name != "precedent");
    for group in answer["groups"].as_array_mut().into_iter().flatten() {
        if let Some(Value::Array(reasons)) = group.get_mut("reasons") {
            reasons.retain(|reason| !reason.as_str().unwrap().starts_with("precedent"));
        }
    }
    answer
}

fn calls() -> Vec<(&'static str, Value)> {
    let mut filters = vec![json!({"since": "2025-03-02"})];
    for status in Status::ALL {
        let condition = json!({"field": "status", "op": "starts_with", "values": [status.as_str().get(..2)], "not": true});
        filters.extend([
            json!({ "status": status }),
            json!({"where": [condition], "min_severity": "high"}),
        ]);
    }
    let counts = [
        json!({}),
        json!({"group_by": "status"}),
        json!({"group_by": "status", "distinct": "host", "limit": 2}),
        json!({"group_by": "status", "new_since": "2025-03-02T02:00:00Z"}),
        json!({"group_by": "user,status,title", "order": "smallest", "limit": 7}),
        json!({"group_by": "status", "interval": "day", "sum": "host", "limit": 4}),
        json!({"group_by": "host,status", "new_since": "2025-03-03", "distinct": "status"}),
        json!({"distinct": "status"}),
        json!({"group_by": "host", "distinct": "status", "limit": 3}),
    ];
    let others = [
        ("search_alerts", json!({"limit": 50})),
        ("search_alerts", json!({"order": "oldest", "fields": "status"})),
        ("triage_alerts", json!({})),
        ("build_timeline", json!({})),
        ("describe_fields", json!({"kind": "alerts", "name": "status"})),
    ];
    let all = counts.map(|count| ("count_alerts", count)).into_iter().chain(others);
    let filtered = all.flat_map(|(tool, arguments)| {
        filters.iter().map(move |filter| {
            let mut arguments = arguments.clone();
            arguments.as_object_mut().unwrap().extend(filter.as_object().unwrap().clone());
            (tool, arguments)
        })
    });
    let by_id = (0..9).map(|n| ("get_alert", json!({"id": format!("A-{n}")})));
    filtered.chain(by_id).chain([("investigate_entity", json!({"entity": "wks-1"}))]).collect()
}

#[test]
fn every_tool_and_count_has_the_statuses_that_verdicts_give() {
    let (fixture, mut expected) =
        (Shared::default().process(Service::builder().records(alerts())), alerts());
    // Each verdict meets each of the three statuses.
    for (n, alert) in expected.iter_mut().enumerate().filter(|(n, _)| n % 9 < 6 || *n < 9) {
        let (verdict, status) = match n % 9 / 3 {
            0 => ("benign", Status::Closed),
            1 => ("true_positive", Status::InProgress),
            _ => ("undecided", alert.status),
        };
        fixture.approve(&fixture.ask_verdict(&format!("A-{n}"), verdict, false)).unwrap();
        alert.status = status;
    }
    let model = Soc::of(expected);
    for (tool, arguments) in calls() {
        let [found, mut expected] =
            [&fixture.soc, &model].map(|soc| plain(soc.answer(tool, arguments.clone())));
        if tool == "describe_fields" {
            // Which examples it gives is up to the store.
            let examples =
                |answer: &Value| answer["fields"][0]["examples"].as_array().unwrap().clone();
            assert!(
                examples(&expected).iter().all(|one| examples(&found).contains(one)),
                "{arguments}"
            );
            expected["fields"][0]["examples"] = examples(&found).into();
        }
        assert_eq!(found, expected, "{tool} {arguments}");
    }
}

//! "Nothing found" never stands in for "could not look".

use std::time::Duration;

use serde_json::{Value, json};
use soc_core::MemoryStore;
use soc_core::port::{Gap, GapKind, PortError, Problem, SourceState, SourceStatus};
use soc_core::record::{Classification, RecordKind};

use crate::support::{Soc, Watched, column, intel, small_soc, time};

pub(crate) fn source(
    name: &str,
    kind: Option<RecordKind>,
    change: impl FnOnce(&mut SourceStatus),
) -> SourceStatus {
    let mut status = SourceStatus::default();
    (status.name, status.kind) = (name.into(), kind);
    change(&mut status);
    status
}

fn coverage_with(status: SourceStatus) -> Value {
    let soc = Soc::over(MemoryStore::new(small_soc()).with_sources([status]));
    soc.answer("search_alerts", json!({"query": "nowhere"}))["coverage"].take()
}

fn warnings(arguments: Value) -> Value {
    let coverage = &Soc::of(small_soc()).answer("search_alerts", arguments)["coverage"];
    assert_eq!(coverage["complete"], true);
    column(&coverage["warnings"], "code")
}

#[test]
fn it_covers_the_kinds_that_the_call_used() {
    let broken_feed = source("feed", Some(RecordKind::Intel), |status| status.skipped = 1);
    let expected = json!({"records": 5, "oldest": "2025-03-09T08:00:00Z", "newest": "2025-03-10T11:00:00Z", "complete": true, "warnings": []});
    assert_eq!(coverage_with(broken_feed), expected);
}

#[test]
fn whatever_was_not_read_makes_it_incomplete() {
    let alerts = Some(RecordKind::Alerts);
    let skipped = source("edr", alerts, |status| {
        (status.skipped, status.problems) = (2, vec![Problem::new(Some(7), "not JSON")])
    });
    for (status, code) in [
        (skipped.clone(), "skipped_records"),
        (source("big", None, |status| status.state = SourceState::Indexing), "indexing"),
        (source("odd.bin", None, |status| status.state = SourceState::Down), "unreadable"),
        (
            source("cut.gz", alerts, |status| {
                status.problems = vec![Problem::new(None, "cut off")]
            }),
            "unreadable",
        ),
    ] {
        let name = status.name.raw().to_owned();
        let coverage = coverage_with(status);
        assert_eq!(coverage["complete"], false);
        assert_eq!(
            [&coverage["warnings"][0]["code"], &coverage["warnings"][0]["source"]],
            [code, &name]
        );
    }
    assert_eq!(
        coverage_with(skipped)["warnings"][0]["message"],
        "Entries that could not be read: 2. Line 7: not JSON"
    );
}

#[test]
fn a_stale_source_is_named() {
    let aged = |hours| {
        source("edr", Some(RecordKind::Alerts), |status| {
            (status.modified, status.stale_after) =
                (Some(time("2025-03-10T10:00:00Z")), Some(Duration::from_hours(hours)));
        })
    };
    assert_eq!(column(&coverage_with(aged(1))["warnings"], "code"), json!(["stale"]));
    assert_eq!(coverage_with(aged(3))["warnings"], json!([]));
}

#[test]
fn a_filter_that_cannot_see_everything_says_so() {
    assert_eq!(warnings(json!({"since": "30d"})), json!(["before_oldest", "undated"]));
    assert_eq!(warnings(json!({"since": "5m"})), json!(["after_newest", "undated"]));
    assert_eq!(warnings(json!({"source": "typo"})), json!(["unknown_source"]));
    assert_eq!(warnings(json!({"min_severity": "low"})), json!(["unknown_severity"]));
    assert_eq!(warnings(json!({"min_severity": "low", "host": "wks-1"})), json!([]));
}

#[test]
fn without_a_source_of_the_kind_the_call_is_unavailable() {
    let down = source("edr", Some(RecordKind::Alerts), |status| status.state = SourceState::Down);
    let soc = Soc::over(
        MemoryStore::new([intel("evil.example", Classification::Malicious)]).with_sources([down]),
    );
    for (tool, arguments) in [
        ("search_alerts", json!({"query": "x"})),
        ("triage_alerts", json!({})),
        ("count_alerts", json!({})),
        ("get_alert", json!({"id": "A-1"})),
        ("list_open_incidents", json!({})),
        ("search_incidents", json!({"host": "wks-1"})),
        ("summarize_incident", json!({"id": "1"})),
    ] {
        assert_eq!(soc.refusal(tool, arguments)["code"], "unavailable", "{tool}");
    }
    let answer = soc.answer("get_threat_intel", json!({"ioc": "evil.example"}));
    assert_eq!(
        (&answer["sightings"], &answer["coverage"]["not_loaded"]),
        (&Value::Null, &json!(["alerts"]))
    );
    let listed = soc.answer("list_sources", json!({}));
    assert_eq!(column(&listed["sources"], "state"), json!(["down", "ready"]));
    assert_eq!(column(&listed["sources"], "records"), json!([0, 1]));
}

#[test]
fn a_store_that_fails_is_unavailable_and_not_empty() {
    let failing = |request: &str, _: &_| {
        if ["search", "aggregate"].contains(&request) {
            Err(PortError::Unavailable)
        } else {
            Ok(())
        }
    };
    let soc = Soc::over(Watched::new(failing));
    let error = soc.refusal("search_alerts", json!({"query": "x"}));
    assert_eq!([&error["code"], &error["guard"]], ["unavailable", "source_failed"]);
    let answer = soc.answer("get_threat_intel", json!({"ioc": "evil.example"}));
    assert_eq!(
        (&answer["found"], &answer["sightings"], &answer["coverage"]["complete"]),
        (&json!(true), &Value::Null, &json!(false))
    );
}

#[test]
fn a_gap_that_the_store_declares_is_shown() {
    let soc = Soc::over(Watched::new(|_, cx| {
        cx.report_gap(Gap::new(GapKind::Partial, "cluster".into(), "1 of 4 shards failed."));
        Ok(())
    }));
    let coverage = &soc.answer("count_alerts", json!({}))["coverage"];
    let warning = json!({"code": "partial", "source": "cluster", "message": "This source answered only in part. 1 of 4 shards failed."});
    assert_eq!((&coverage["complete"], &coverage["warnings"]), (&json!(false), &json!([warning])));
}

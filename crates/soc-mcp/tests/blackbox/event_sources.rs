//! `--events`, `events = true` and `retention`.

use std::time::SystemTime;

use serde_json::{Value, json};
use soc_core::record::Time;

use crate::support::Sandbox;

const DOORS: &str = "When;Account;Activity\n2025-03-04 10:00;ann;open\n2025-03-04 10:00;ann;open\n";
const EVE: &str = r#"{"timestamp": "2025-03-04T10:00:00Z", "flow_id": 1, "event_type": "flow"}
{"timestamp": "2025-03-04T10:00:00Z", "event_type": "alert", "alert": {"signature": "Scan"}}
"#;

/// Each source's name, kind, records and copies.
fn listed(sandbox: &Sandbox, flags: &[&str]) -> Value {
    let answer = sandbox.run(&[&["call", "list_sources"], flags].concat()).json();
    let row = |one: &Value| json!([one["name"], one["kind"], one["records"], one["copies"]]);
    answer["sources"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn equal_lines_are_two_events_and_equal_files_one_set() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.csv", DOORS).write("in/b.csv", DOORS);
    let expected = json!([["a.csv", "events", 0, 2], ["b.csv", "events", 2, 0]]);
    assert_eq!(listed(&sandbox, &["--events", "@in"]), expected);
    sandbox.run(&["index", "--events", "@none"]).fails_saying("--events ");
}

#[test]
fn a_guess_at_events_is_shown_and_map_pins_it() {
    let sandbox = Sandbox::new();
    sandbox.write("doors.csv", DOORS);
    let file = &sandbox.run(&["index", "--json", "--events", "@doors.csv"]).json()["files"][0];
    let found = [&file["kind"], &file["format"], &file["guessed"]["user"]];
    assert_eq!(found, ["events", "guessed", "Account"]);
    let source = |flag, path| sandbox.run(&["call", "list_sources", flag, path]).json();
    assert_eq!(source("--events", "@doors.csv")["sources"][0]["mapping"]["action"], "Activity");

    for words in [&["map", "--events", "@doors.csv"][..], &["map", "@doors.csv"]] {
        let mapped = sandbox.run(words);
        assert_eq!(mapped.status, 0, "{mapped:?}");
        sandbox.write("soc.toml", mapped.stdout);
        let pinned = source("--config", "@soc.toml");
        assert_eq!(pinned["coverage"]["warnings"], json!([]));
        assert_eq!(
            [&pinned["sources"][0]["kind"], &pinned["sources"][0]["records"]],
            [&json!("events"), &json!(2)]
        );
    }
}

#[test]
fn one_source_may_hold_alerts_and_events() {
    let sandbox = Sandbox::new();
    sandbox
        .write("eve.json", EVE)
        .write("soc.toml", "[[source]]\npath = 'eve.json'\nevents = true");
    let both = json!([["eve.json", "alerts", 1, 0], ["eve.json", "events", 1, 0]]);
    assert_eq!(listed(&sandbox, &["--config", "@soc.toml"]), both);
    assert_eq!(listed(&sandbox, &["--data", "@eve.json", "--events", "@eve.json"]), both);
    assert_eq!(listed(&sandbox, &["--events", "@eve.json"]), json!([["eve.json", "events", 2, 0]]));
    let file = &sandbox.run(&["index", "--json", "--config", "@soc.toml"]).json()["files"][0];
    assert_eq!([&file["records"], &file["events"], &file["ignored"]], [2, 1, 0]);
}

#[test]
fn a_folder_of_events_may_lie_in_one_of_data() {
    let sandbox = Sandbox::new();
    sandbox.write("in/eve.json", EVE).write("in/doors/a.csv", DOORS);
    let expected = json!([["a.csv", "events", 2, 0], ["eve.json", "alerts", 1, 0]]);
    assert_eq!(listed(&sandbox, &["--data", "@in", "--events", "@in/doors"]), expected);
}

#[test]
fn a_question_beyond_the_retention_is_warned() {
    let sandbox = Sandbox::new();
    let recent = format!("{},ann,open\n", Time::from(SystemTime::now()));
    sandbox.write("soc.toml", "[[source]]\npath = 'log'\nkind = 'events'\nretention = '30d'");
    for (old, words, warned, complete) in [
        (1, "since=30d", false, true),
        (1, "source=other", false, true),
        (1, "user=ann", true, true),
        (1, "since=31d", true, false),
        (1, "until=31d", true, false),
        (0, "user=ann", false, true),
        (0, "since=31d", true, true),
    ] {
        let expired = "2001-03-04T10:00:00Z,ann,open\n".repeat(old);
        sandbox.write("log", format!("time,user,action\n{expired}{recent}"));
        let answer = sandbox.run(&["call", "count_events", words, "--config", "@soc.toml"]).json();
        let warnings = answer["coverage"]["warnings"].as_array().unwrap();
        assert_eq!(
            warnings.iter().any(|one| one["code"] == "retention"),
            warned,
            "{words} {answer}"
        );
        assert_eq!(answer["coverage"]["complete"], complete, "{words} {answer}");
        let source =
            &sandbox.run(&["call", "list_sources", "--config", "@soc.toml"]).json()["sources"][0];
        let shown = ["retention", "records", "expired", "copies"].map(|key| &source[key]);
        assert_eq!(json!(shown), json!(["30d", 1, old, 0]));
    }
}

//! The demo's records end when they are served, and keep their ids.

use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use soc_core::record::Time;

use crate::support::{DEMO_END, Ran, Sandbox, Transport, repository};

const LATER: &str = "2071-07-05T03:33:00Z";
const HOUR: Duration = Duration::from_hours(1);

/// An empty `end` leaves the clock to the product.
fn run_at(sandbox: &Sandbox, end: &str, words: &str) -> Ran {
    let words = Vec::from_iter(words.split(' ').chain(["--demo"]));
    Ran::of(sandbox.command(&words).env(DEMO_END.0, end))
}

fn now() -> Time {
    SystemTime::now().into()
}

fn time(value: &Value) -> Time {
    value.as_str().unwrap().parse().unwrap()
}

fn newest(sandbox: &Sandbox) -> Time {
    time(&run_at(sandbox, "", "call count_alerts").json()["last"])
}

#[test]
fn the_last_24_hours_have_alerts_and_none_is_yet_to_come() {
    let began = now();
    let answer = run_at(&Sandbox::new(), "", "call count_alerts since=24h").json();
    assert_eq!(json!([answer["total"], answer["coverage"]["warnings"]]), json!([18, []]));
    assert!((began.minus(HOUR / 30)..now()).contains(&time(&answer["last"])), "{answer}");
}

/// Requires that the two differ in nothing but their times, and counts those.
fn count_moved(written: &Value, served: &Value, by: Duration) -> usize {
    let time_of_day = |text: &str| text.get(..19).and_then(|it| format!("{it}Z").parse().ok());
    match (written, served) {
        (Value::Object(members), _) => {
            let steady = members.iter().filter(|(name, _)| *name != "age_seconds");
            steady.map(|(name, own)| count_moved(own, &served[name], by)).sum()
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            items.iter().zip(others).map(|(own, other)| count_moved(own, other, by)).sum()
        }
        (Value::String(own), Value::String(other)) if time_of_day(own).is_some() => {
            let expected = time_of_day(own).map(|time: Time| time.plus(by));
            // Intel may have only a date.
            let of_date = expected.map(|time| time.floor(24 * HOUR));
            let found = time_of_day(other);
            assert!(
                found == expected || (own.contains("T00:00:00") && found == of_date),
                "{other}"
            );
            assert_eq!(own.get(19..), other.get(19..));
            1
        }
        _ => {
            assert_eq!(written, served);
            assert!(!served.to_string().contains("2025-03"), "{served} has not moved");
            0
        }
    }
}

#[test]
fn every_record_has_the_id_of_its_file_and_only_its_times_move() {
    let (sandbox, config) = (Sandbox::new(), repository().join("data/demo.toml"));
    let flags = ["--config", config.to_str().unwrap()];
    assert_eq!(sandbox.run(&[&["index"], &flags[..]].concat()).status, 0);
    let mut files = sandbox.connect(Transport::Stdio, &flags);
    let mut demo = sandbox.stdio(&["--demo"]).env(DEMO_END.0, LATER).connect().unwrap();
    let by = time(&json!(LATER)).since(time(&json!(DEMO_END.1)));

    let mut records = 0;
    for (tool, rows) in [("search_alerts", "alerts"), ("search_events", "events")] {
        let mut arguments =
            json!({"query": "e", "limit": 50, "fields": "raw.timestamp,TimeCreated"});
        let mut own_arguments = arguments.clone();
        loop {
            let written = files.ask(tool, arguments.clone());
            let served = demo.call_tool(tool, own_arguments.clone()).unwrap().body();
            let count = written[rows].as_array().unwrap().len();
            assert_eq!(count_moved(&written[rows], &served[rows], by), 2 * count);
            records += count;
            arguments["cursor"] = written["next_cursor"].clone();
            own_arguments["cursor"] = served["next_cursor"].clone();
            if arguments["cursor"].is_null() {
                break;
            }
        }
    }
    assert_eq!(records, 198 + 49);

    let listed = "185.220.101.42 203.0.113.150 hxxp://cdn-sync.example/u/stage2.ps1";
    for (tool, arguments) in [
        ("list_sources", json!({})),
        ("search_incidents", json!({"limit": 50})),
        ("summarize_incident", json!({"id": "INC-2025-0042"})),
        ("hunt_intel", json!({"limit": 50})),
        ("check_indicators", json!({"text": listed})),
        ("get_threat_intel", json!({"ioc": "203.0.113.66"})),
        // Earlier releases gave these out.
        ("get_alert", json!({"id": "suricata:aa7b93766ee999ba"})),
        ("process_tree", json!({"id": "windows:0a320b76f623a384"})),
    ] {
        let served = demo.call_tool(tool, arguments.clone()).unwrap().body();
        assert_ne!(served["found"], false, "{tool}");
        assert!(count_moved(&files.ask(tool, arguments), &served, by) > 2, "{tool}");
    }
}

#[test]
fn a_request_and_its_verdict_outlast_a_move() {
    let sandbox = Sandbox::new();
    let ask = "call record_verdict id=suricata:aa7b93766ee999ba verdict=benign reason=Ours whole_group=true";
    let request = run_at(&sandbox, DEMO_END.1, ask).json();
    let approve = format!("approvals approve {} --yes", request["action_id"].as_str().unwrap());
    let closed = || run_at(&sandbox, "", "call count_alerts source=eve.json status=closed").json();
    assert_eq!(closed()["total"], 0);
    assert_eq!(run_at(&sandbox, "2025-06-01T00:00:00Z", &approve).status, 0);
    assert!(request["alerts"].as_u64() > Some(1), "{request}");
    assert_eq!(closed()["total"], request["alerts"]);
}

#[test]
fn a_state_folder_keeps_its_times_for_six_hours() {
    let sandbox = Sandbox::new();
    let noted = now().minus(5 * HOUR);
    sandbox.write("state/demo/end", noted.to_string());
    assert!((noted.minus(HOUR / 60)..noted).contains(&newest(&sandbox)));

    let [old, ahead] = [now().minus(7 * HOUR), now().plus(HOUR)].map(|time| time.to_string());
    for unusable in [old, ahead, "no time, and longer than one would be".into()] {
        let began = now();
        let newest = newest(sandbox.write("state/demo/end", &unusable));
        assert!((began.minus(HOUR / 30)..now()).contains(&newest), "{unusable}");
        let noted = std::fs::read_to_string(sandbox.path("state/demo/end")).unwrap();
        assert_eq!(time(&json!(noted.trim())).since(newest).as_secs(), 55);
    }
}

#[test]
fn processes_that_start_at_once_agree() {
    let sandbox = Sandbox::new();
    let start = |()| {
        let mut call = sandbox.command(&["call", "count_alerts", "--demo"]);
        call.env_remove(DEMO_END.0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    };
    let answers = [(); 4].map(start).map(|child| child.wait_with_output().unwrap().stdout);
    assert!(!answers[0].is_empty() && answers.iter().all(|answer| *answer == answers[0]));
}

#[test]
fn a_clock_that_cannot_be_kept_is_said_and_a_wrong_one_refused() {
    let sandbox = Sandbox::new();
    let ran = run_at(sandbox.write("state/demo", ""), "", "call count_alerts since=24h");
    assert!(ran.json()["total"] == 18 && ran.stderr.contains("the demo's clock"), "{ran:?}");
    for end in ["yesterday", "2025-03-16", "0001-01-01T00:00:00Z"] {
        run_at(&sandbox, end, "call count_alerts").fails_saying(DEMO_END.0);
    }
}

//! `build_timeline`.

use proptest::prelude::*;
use serde_json::{Value, json};
use soc_core::record::{Record, Severity, Status};

use crate::process_tree::event;
use crate::support::{Soc, alerts, column, incident, joined, seeded};

fn events(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Record> {
    lines.into_iter().map(|line| event(line.as_ref()).into()).collect()
}

/// A day of interleaved noise, in which most values never repeat.
fn noise() -> impl Iterator<Item = String> {
    (0..3_000_u32).map(|n| {
        let (at, name) = (n * 28, word(n));
        match n % 5 {
            0 => format!("{at} dns action=Query name=browser.exe domain={name}.example"),
            1 => format!(
                "{at} network action=Connect name=svchost.exe dest_port=443 dest_ip=10.1.{}.{}",
                n / 250,
                n % 250
            ),
            2 => format!(
                "{at} start action=Start name=backup.exe user=svc command_line=backup:--job:{n}"
            ),
            3 => format!("{at} start action=Start name=pwsh.exe user=svc command_line=pwsh:{name}"),
            _ => {
                format!("{at} logon action=Logon outcome=success user=svc src_ip=10.0.0.{}", n % 3)
            }
        }
    })
}

/// A different word for each number, without digits.
fn word(n: u32) -> String {
    n.to_string().bytes().map(|digit| char::from(digit - b'0' + b'n')).collect()
}

fn records(entries: &Value) -> u64 {
    column(entries, "count").as_array().unwrap().iter().map(|count| count.as_u64().unwrap()).sum()
}

#[test]
fn a_guid_is_a_number_whatever_its_letters() {
    let guid = |n: u32| {
        let group = if n.is_multiple_of(100) { "abcd" } else { "12cd" };
        format!("{n:08}-{group}-4000-8000-00000000000a")
    };
    let start =
        |n, command: &str| format!("{n} start action=Start name=a.exe command_line={command}");
    let noise = (0..300).map(|n| start(n, &format!("a:--job:{}", guid(n))));
    let soc = Soc::of(events(noise.chain([start(400, "a:--dump")])));
    let entries = soc.answer("build_timeline", json!({"host": "pc"}))["entries"].take();
    assert_eq!(column(&entries, "count"), json!([300, 1]));
}

#[test]
fn programs_that_seldom_run_do_not_crowd_out_a_command_that_ran_once() {
    let start = |n: u32, name: &str| format!("{n} start action=Start name={name} command_line=x");
    let usual = (0..3_000).map(|n| start(n, if n < 70 { "rundll32.exe" } else { "a.exe" }));
    let seldom = (0..42).map(|n| start(4_000 + n, &word(n / 2)));
    let once = start(5_000, "rundll32.exe") + ":dump";
    let soc = Soc::of(events(usual.chain(seldom).chain([once])));
    let entries = soc.answer("build_timeline", json!({"host": "pc"}))["entries"].take();
    let last = entries.as_array().unwrap().last().unwrap();
    assert_eq!((&last["command_line"], &last["count"]), (&json!("x:dump"), &json!(1)));
    assert!(last["rare"].is_string(), "{last}");
}

#[test]
fn a_noisy_day_reads_in_one_answer_with_its_odd_steps() {
    let odd = [
        ("start action=Start name=dump.exe user=svc command_line=dump:all", "process", "dump.exe"),
        (
            "start action=Start name=backup.exe user=svc command_line=backup:--upload:7",
            "command_line",
            "backup:--upload:7",
        ),
        ("start action=Start name=pwsh.exe user=guest command_line=pwsh:x", "user", "guest"),
        (
            "network action=Connect name=svchost.exe dest_port=4444 dest_ip=10.1.0.1",
            "dest_port",
            "4444",
        ),
        ("logon action=Logon outcome=failure user=svc src_ip=10.0.0.1", "outcome", "failure"),
        ("service action=Install", "action", "Install"),
    ];
    let steps = (40_001..).zip(odd).map(|(at, (line, ..))| format!("{at} {line}"));
    let soc = Soc::of(events(noise().chain(steps)));
    let answer = soc.answer("build_timeline", json!({"host": "pc"}));
    let entries = answer["entries"].as_array().unwrap();
    assert_eq!((records(&answer["entries"]), &answer["events"]), (3_006, &json!(3_006)));
    assert!(answer["next_cursor"].is_null() && entries.len() < 20, "{answer}");
    let single = Vec::from_iter(entries.iter().filter(|entry| entry["count"] == 1));
    assert_eq!(single.len(), odd.len(), "{answer}");
    for (entry, (_, name, value)) in single.iter().zip(odd) {
        assert_eq!((&entry[name], &entry["rare"]), (&json!(value), &json!(name)), "{entry}");
        assert_eq!(
            soc.answer("get_alert", json!({"id": entry["example_id"]}))["event"][name],
            value
        );
    }
    assert_eq!(
        (&entries[0]["process"], &entries[0]["varies"]),
        (&json!("browser.exe"), &json!({"domain": 600}))
    );
    assert!(entries[0]["domain"].is_null(), "one of many values passes for all");
}

#[test]
fn an_odd_step_shows_where_there_is_no_room_to_tell_all_apart() {
    let usual = (0..3_000).map(|n| format!("{n} start action=Start name={}.exe", word(n % 60)));
    let soc = Soc::of(events(usual.chain(["77.5 start action=Start name=dump.exe".to_owned()])));
    let entries = &soc.answer("build_timeline", json!({}))["entries"];
    assert_eq!(column(entries, "count"), json!([3_000, 1]));
    assert_eq!(column(entries, "process"), json!([null, "dump.exe"]));
}

#[test]
fn many_kinds_of_event_leave_room_for_each_program() {
    let kinds = (0..48).map(|n| format!("{n} file action={}", word(n)));
    let starts = (0..6).map(|n| format!("6{n} start action=Start name={}.exe", word(n)));
    let pages = Soc::of(events(kinds.chain(starts))).pages("build_timeline", json!({}));
    assert_eq!(column(&joined(&pages, "entries"), "count"), json!(vec![1; 54]));
}

#[test]
fn a_pause_ends_a_run_and_alerts_stand_among_the_events() {
    let mut all = events(["10 logon action=In", "20 logon action=In", "30000 logon action=In"]);
    all.extend(alerts(json!([
        {"id": "A-1", "timestamp": "2025-03-10T01:00:00Z", "title": "Beacon", "host": "PC", "severity": "high"},
        {"id": "A-2", "timestamp": "2025-03-10T01:05:00Z", "title": "Beacon", "host": "pc", "severity": "high"},
        {"id": "A-3", "title": "Undated", "host": "pc"},
    ])));
    let entries =
        joined(&Soc::of(all).pages("build_timeline", json!({"host": "pc", "limit": 3})), "entries");
    assert_eq!(column(&entries, "count"), json!([2, 2, 1, 1]));
    let expected = json!({"first": "2025-03-10T01:00:00Z", "last": "2025-03-10T01:05:00Z", "count": 2,
        "kind": "alert", "example_id": "A-1", "title": "Beacon", "severity": "HIGH"});
    assert_eq!((&entries[1], &entries[3]["title"]), (&expected, &json!("Undated")));
}

#[test]
fn no_alert_is_folded_into_one_of_another_title() {
    let list = (0..200).map(|n| json!({"id": format!("A-{n}"), "title": word(n)}));
    let pages = Soc::of(alerts(list.collect())).pages("build_timeline", json!({}));
    assert_eq!(column(&joined(&pages, "entries"), "count"), json!(vec![1; 200]));
}

fn case() -> Soc {
    let mut all = events([
        "100 start action=Early",
        "7000 start action=OnItsHost host=pc.corp.example",
        "7300 logon action=OfItsUser host=dc user=ann",
        "7400 logon action=OfSystem host=dc user=SYSTEM",
    ]);
    all.extend(alerts(json!([
        {"id": "A-1", "timestamp": "2025-03-10T02:00:00Z", "title": "Listed", "host": "pc", "user": "SYSTEM"},
        {"id": "A-2", "timestamp": "2025-03-10T02:10:00Z", "title": "Naming", "user": "ann", "incident": "INC-1"},
        {"id": "A-3", "timestamp": "2025-03-10T02:05:00Z", "title": "Other", "host": "pc", "severity": "low"},
    ])));
    all.push(incident("INC-1", Severity::High, Status::Open, &["A-1", "GONE-1"]).into());
    Soc::of(all)
}

#[test]
fn an_incident_gives_its_alerts_and_the_events_around_them() {
    let soc = case();
    let answer = soc.answer("build_timeline", json!({"incident": "inc-1"}));
    assert_eq!(column(&answer["entries"], "title"), json!([null, "Listed", null, "Naming"]));
    assert_eq!(column(&answer["entries"], "action"), json!(["OnItsHost", null, "OfItsUser", null]));
    assert_eq!(column(&answer["coverage"]["warnings"], "code"), json!(["partial"]), "GONE-1");
    let wider = soc.answer("build_timeline", json!({"incident": "INC-1", "since": "2025-03-10"}));
    assert_eq!(wider["entries"][0]["action"], "Early");
    assert_eq!(soc.answer("build_timeline", json!({"incident": "INC-2"}))["found"], false);
}

#[test]
fn a_filter_that_only_alerts_have_says_that_events_were_left_out() {
    let answer = case().answer("build_timeline", json!({"status": "open"}));
    assert_eq!((&answer["alerts"], &answer["events"]), (&json!(3), &Value::Null));
    assert_eq!(column(&answer["coverage"]["warnings"], "code"), json!(["other_kind"]));
}

#[test]
fn a_field_is_unknown_only_if_neither_kind_has_it() {
    let codes = |field| {
        let answer =
            case().answer("build_timeline", json!({"where": [{"field": field, "op": "exists"}]}));
        column(&answer["coverage"]["warnings"], "code")
    };
    assert_eq!((codes("event_class"), codes("raw.title")), (json!([]), json!([])));
    assert_eq!(codes("no_such"), json!(["unknown_field"]));
    for (field, not) in [("event_class", false), ("raw.title", false), ("raw.title", true)] {
        let clauses = json!([{"field": field, "values": ["no such value"], "not": not}]);
        let answer = case().answer("build_timeline", json!({"where": clauses}));
        assert_eq!(answer["coverage"]["warnings"], json!([]), "{clauses}");
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn each_record_is_in_one_entry_in_the_order_of_time(
        lines in prop::collection::vec((0..90_000_u32, 0..9_u32, 0..400_u32, 0..70_u32), 1..400),
    ) {
        let line = |(n, (at, action, name, user)): (usize, &(u32, u32, u32, u32))| {
            format!("{at} start action=a{} name=p{} user=u{} pid={n}", action / 4, 400 / (name + 1), user / 69)
        };
        let pages = Soc::of(events(lines.iter().enumerate().map(line))).pages("build_timeline", json!({"limit": 20}));
        let entries = joined(&pages, "entries");
        prop_assert_eq!(records(&entries), lines.len() as u64);
        let times = column(&entries, "first");
        prop_assert!(times.as_array().unwrap().is_sorted_by_key(|time| time.as_str()));
        prop_assert!(times.as_array().unwrap().len() <= 50);
    }
}

//! Files that are said to hold events, and the entries that formats of alerts ignore.

use serde_json::{Value, json};
use soc_core::record::{Common, Event, Record, RecordKind};
use soc_formats::ReadOptions;

use crate::support::{Outcome, options, read, read_with};

const AT: &str = "2025-03-04T10:00:00Z";

fn as_events(text: impl AsRef<[u8]>) -> Outcome {
    read_with(text, &options(json!({"kind": "events"})))
}

fn events(outcome: &Outcome) -> Vec<&Event> {
    let events = outcome.records.iter().filter_map(|(_, record)| match record {
        Record::Event(event) => Some(event),
        _ => None,
    });
    events.collect()
}

fn values(outcome: &Outcome, name: Common) -> Value {
    events(outcome).iter().map(|event| json!(event.common.raw_of(name).next())).collect()
}

fn times(outcome: &Outcome) -> Value {
    events(outcome).iter().map(|event| json!(event.timestamp)).collect()
}

#[test]
fn a_record_needs_only_a_time() {
    for (text, column) in [
        (json!({"timestamp": AT}).to_string(), "timestamp"),
        (json!([{"ts": 1_741_082_400, "a": 1}]).to_string(), "ts"),
        (json!({"uptime": 30_000, "expires": "2031-01-01T00:00:00Z", "x": AT}).to_string(), "x"),
        (json!({"meta": {"seenEpochMs": 1_741_082_400_000_u64}}).to_string(), "meta.seenEpochMs"),
        (json!({"count": 1, "entries": [{"time": AT}]}).to_string(), "time"),
        (json!({"time": "2025-05-05T00:00:00Z", "events": [{"time": AT}]}).to_string(), "time"),
        (json!({"hits": {"hits": [{"_id": "a", "_source": {"when": AT}}]}}).to_string(), "when"),
        (format!("level=info time={AT} msg=started\n"), "time"),
        ("Date,2025-05-05\n\nDate,Time,Door\n2025-03-04,10:00:00,east\n".into(), "{Date} {Time}"),
        ("Zutritte\nTür;Zeitpunkt\nOst;04.03.2025 10:00\n".into(), "Zeitpunkt"),
        (format!("Moment\tDoor\n{AT}\teast\n"), "Moment"),
    ] {
        let outcome = as_events(&text).clean();
        assert_eq!(times(&outcome), json!([AT]), "{text}");
        assert_eq!(outcome.report.format().unwrap(), "guessed", "{text}");
        assert_eq!(outcome.report.guessed["timestamp"], column);
        assert_eq!((outcome.report.kind, outcome.report.events), (Some(RecordKind::Events), 1));
    }
}

#[test]
fn a_line_that_starts_with_a_time_is_an_event_with_all_its_text() {
    for start in [
        "2025-03-04T10:00:00Z",
        "2025-03-04 10:00:00,000",
        "[2025-03-04 10:00:00]",
        "2025/03/04 11:00:00 +0100",
        "2025-03-04 11:00:00 CET",
        "[04/Mar/2025:10:00:00 +0000]",
        "Mar 4, 2025 10:00:00 AM",
        "Tue Mar  4 10:00:00 2025",
        "2025-03-04 10:00:00 |",
        "1741082400.000",
    ] {
        for text in ["INFO door opened", "2024 badges, all valid", "door opened by=ann at=east"] {
            let outcome = as_events(format!("{start} {text}\n{start} {text}\n")).clean();
            assert_eq!(times(&outcome), json!([AT, AT]), "{start} {text}");
            assert_eq!(values(&outcome, Common::Host), json!([null, null]), "{start} {text}");
            assert!(events(&outcome)[0].fields.raw().any(|it| it.value == text), "{start} {text}");
        }
    }
}

#[test]
fn the_pairs_or_json_after_a_time_are_fields_but_never_the_time() {
    for rest in ["user=ann event_time=2001-01-01", r#"{"user": "ann", "event_time": "2001-01-01"}"#]
    {
        let outcome = as_events(format!("[{AT}] WARN locked out {rest}\n")).clean();
        assert_eq!(
            (times(&outcome), values(&outcome, Common::User)),
            (json!([AT]), json!(["ann"]))
        );
    }
}

#[test]
fn a_record_without_a_time_is_declared() {
    for text in [
        format!("{{\"time\": \"{AT}\"}}\n{{\"user\": \"ann\"}}\n"),
        format!("{{\"time\": \"{AT}\"}}\n{{\"user\": \"ann\", \"joined_at\": \"{AT}\"}}\n"),
        format!("time,joined\n,{AT}\n{AT},\n"),
        format!("{AT} failed\n    at main()\n"),
    ] {
        let outcome = as_events(&text);
        assert_eq!((outcome.report.records, outcome.report.skipped), (1, 1), "{text}");
        assert_eq!(outcome.problem_lines(), [2]);
    }
    let outcome = as_events(format!("{AT} failed\n  at a, b, c\n{AT}, d, e\n"));
    assert_eq!((outcome.report.records, outcome.problem_lines()), (2, vec![2]));
    as_events("door,badge\neast,7\n").assert_problem("no time is found");
}

#[test]
fn an_event_keeps_what_it_lists() {
    for inner in
        [json!([{"sku": 1}, {"sku": 2}]), json!([{"time": AT}, {"time": AT}]), json!({"a": 1})]
    {
        for name in ["items", "data", "steps"] {
            let entry = json!({"time": AT, "user": "ann", "action": "order", name: inner});
            assert_eq!(values(&as_events(entry.to_string()).clean(), Common::User), json!(["ann"]));
        }
    }
}

#[test]
fn events_that_differ_only_in_their_header_are_not_copies() {
    let entry = "devname=fw devid=FG1 logid=0000000013 type=traffic subtype=forward vd=root";
    let line = |header: &str| format!("{header} {entry}\n");
    let headers = ["Mar  4 10:00:00 gw-1", "Mar  4 10:00:01 gw-1", "Mar  4 10:00:00 gw-1"];
    let outcome = as_events(headers.map(line).concat()).clean();
    let keys: Vec<_> = events(&outcome).iter().map(|event| event.identity.key()).collect();
    assert!(keys[0] != keys[1] && keys[0] == keys[2], "{keys:?}");
}

#[test]
fn an_event_has_one_key_in_any_order_and_spelling_of_its_names() {
    let key = |text: String| events(&as_events(text).clean())[0].identity.key();
    let plain = key(format!(r#"{{"time": "{AT}", "src_ip": "a", "b": {{"c_d": [1, 2]}}}}"#));
    assert_eq!(
        key(format!(r#"{{"B.cD": [1, 2], "e": "", "Src IP": "a", "Time": "{AT}"}}"#)),
        plain
    );
    assert_ne!(key(format!(r#"{{"time": "{AT}", "src_ip": "a", "b": {{"c_d": [2, 1]}}}}"#)), plain);
    assert_ne!(key(format!(r#"{{"time": "{AT}", "src_ipa": "", "b": {{"c_d": [1, 2]}}}}"#)), plain);
}

#[test]
fn json_texts_read_the_same_at_any_length_and_place() {
    let options = options(json!({"kind": "events"}));
    for padding in (0..40).chain(460..520) {
        for text in ["plain", "Zürich 東京", "a\"b\\", "\n"] {
            let values = ["x".repeat(padding) + text, text.into(), "7".into()];
            let entry = json!({"a": values[0], "b": values[1], "c": 7, "time": AT}).to_string();
            let outcome = read_with(format!("{entry}\n{entry}\n"), &options).clean();
            let found: Vec<_> = events(&outcome)[1].fields.raw().map(|it| it.value).collect();
            assert_eq!(found[..3], values);
        }
    }
}

#[test]
fn fields_take_the_common_names() {
    let table = format!("time,box,what,line\n{AT},ws-1,ran,whoami\n");
    let fields = json!({"host": "box", "title": "what", "command_line": "line"});
    let outcome = read_with(table, &options(json!({"kind": "events", "fields": fields}))).clean();
    let found = [Common::Host, Common::Action, Common::CommandLine].map(|it| values(&outcome, it));
    assert_eq!(json!([times(&outcome), found]), json!([[AT], [["ws-1"], ["ran"], ["whoami"]]]));
    assert!(outcome.report.guessed.keys().eq(["timestamp"]));

    for (settings, words) in [
        (json!({"kind": "events", "fields": {"severity": "a"}}), "parent_command_line"),
        (json!({"kind": "events", "guess": false, "fields": {"host": "a"}}), "needs `timestamp`"),
        (json!({"kind": "intel", "events": true}), "`events` is for sources of alerts"),
    ] {
        let error = ReadOptions::new(serde_json::from_value(settings).unwrap()).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn nothing_is_guessed_to_be_an_event_unasked() {
    let entry = json!({"time": AT, "door": "east"}).to_string();
    read(&entry).assert_problem("--events");
    for settings in [json!({"events": true}), json!({"kind": "events", "guess": false})] {
        let report = read_with(&entry, &options(settings)).report;
        assert_eq!((report.records, report.skipped), (0, 1));
    }
}

#[test]
fn what_a_format_of_alerts_ignores_is_kept_on_request() {
    let eve = |kind: &str, more: Value| json!({"timestamp": AT, "flow_id": 7, "event_type": kind, "src_ip": "192.0.2.1", kind: more});
    let fortigate = |kind: &str| {
        format!(
            "date=2025-03-04 time=10:00:00 devname=fw devid=FG1 logid=0000000013 type={kind} \
             subtype=ips level=alert vd=root srcip=192.0.2.1 action=dropped attack=Scan"
        )
    };
    for text in [
        format!(
            "{}\n{}\n",
            eve("flow", json!({"age": 1})),
            eve("alert", json!({"signature": "a"}))
        ),
        format!("{}\n{}\n", fortigate("traffic"), fortigate("utm")),
    ] {
        for (settings, counts) in [
            (json!({}), (1, 0, 1)),
            (json!({"events": true}), (2, 1, 0)),
            (json!({"events": true, "kind": "alerts"}), (2, 1, 0)),
            (json!({"kind": "events"}), (2, 2, 0)),
        ] {
            let outcome = read_with(&text, &options(settings.clone())).clean();
            let report = &outcome.report;
            assert_eq!(
                (report.records, report.events, report.ignored),
                counts,
                "{settings} {text}"
            );
            assert_eq!(
                values(&outcome, Common::SrcIp),
                json!(vec!["192.0.2.1"; counts.1 as usize])
            );
            assert!(report.guessed.is_empty());
        }
    }
}

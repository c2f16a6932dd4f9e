//! Spellings of time, zones, and dates that can be read two ways.

use serde_json::{Value, json};

use crate::support::{Outcome, options, read_with};

fn read_times(times: &[&str], settings: Value) -> Outcome {
    let rows: String = times.iter().map(|time| format!("1;{time};Scan\n")).collect();
    read_with(format!("id;timestamp;title\n{rows}"), &options(settings))
}

#[test]
fn many_spellings_give_one_instant() {
    let spellings = [
        "2025-03-25T18:00:00Z",
        "2025-03-25T12:00:00.000000-0600",
        "2025-03-25 18:00:00 UTC",
        "2025-03-26 03:00:00.000 +09:00",
        "2025-03-25T18:00",
        "2025/03/25 18:00:00",
        "1742925600",
        "1742925600.000",
        "1742925600000",
        "1742925600000000",
        "1742925600000000000",
        "1.7429256000e+09",
        "/Date(1742925600000)/",
        "20250325180000",
        "45741.75",
        "45741 18:00:00",
        "20250325 6:00 PM",
        "25/Mar/25 6:00 PM",
        "25/Mar/2025:19:00:00 +0100",
        "Mar 26 2025 02:00:00 GMT+08:00",
        "Mar 25 18:00:00",
        "Mar 25, 2025 @ 18:00:00.000",
        "Tue, 25 Mar 2025 14:00:00 EDT",
        "Tue Mar 25 18:00:00 2025",
        "25 März 2025 18:00",
        "25.03.2025 18:00",
        "25-03-2025 18:00",
        "3/25/2025, 6:00:00.000 PM",
        "3/25/2025 6:00\u{202f}PM",
        "Mar 25, 2025 6:00 PM",
        "2025-03-25 20:00:00 +0200",
        "2025-03-25 11:00:00 -0700",
        "/Date(1742925600000+0100)/",
        "03/25/2025-18:00:00.000000",
        "03/25-18:00:00.000000",
        "03/25/25-18:00:00.000000",
        "25/03/25-18:00:00.000000",
        "133873992000000000",
        "20250325180000.0Z",
        "20250325190000+0100",
    ];
    for spelling in spellings {
        let outcome = read_times(&[spelling], json!({}));
        assert_eq!(outcome.column("timestamp"), json!(["2025-03-25T18:00:00Z"]), "{spelling}");
    }
    let midnight = read_times(&["25/Mar/25 12:00 AM", "20250325", "2025-03-25"], json!({}));
    assert_eq!(midnight.column("timestamp"), json!(vec!["2025-03-25T00:00:00Z"; 3]));
}

#[test]
fn snorts_dates_have_one_order() {
    let times =
        ["03/04/2025-09:15:00.5", "03/04-09:15:00.5", "03/04/25-09:15:00.5", "25/03/04-09:15:00.5"];
    let outcome = read_times(&times, json!({})).clean();
    assert_eq!(outcome.column("timestamp"), json!(vec!["2025-03-04T09:15:00.5Z"; 4]));
}

#[test]
fn what_is_no_time_keeps_its_record_and_is_reported_once() {
    for text in
        ["soon", "2025-02-30", "1.74293E+09", "00:00.0", "25-03-04", "2025-03-25 18:00 CST", "7"]
    {
        let outcome = read_times(&[text, text], json!({}));
        assert_eq!(outcome.column("timestamp"), json!([null, null]), "{text}");
        outcome.assert_problem(text);
    }
    assert_eq!(read_times(&["", "n/a"], json!({})).clean().records.len(), 2);
}

#[test]
fn never_is_no_time_in_any_spelling_or_zone() {
    let never = [
        "0",
        "0001-01-01T00:00:00",
        "1/1/0001 12:00:00 AM",
        "01.01.0001 00:00:00",
        "/Date(-62135596800000)/",
        "1970-01-01 00:00:00",
        "1/1/1970 12:00:00 AM",
        "1970-01-01T01:00:00+01:00",
        "/Date(0)/",
    ];
    for zone in ["UTC", "Europe/Berlin", "America/New_York"] {
        let outcome = read_times(&never, json!({"timezone": zone})).clean();
        assert_eq!(outcome.column("timestamp"), json!(vec![(); never.len()]), "{zone}");
    }
    let local = read_times(&["12/31/1969 7:00:00 PM"], json!({"timezone": "America/New_York"}));
    assert_eq!(local.clean().column("timestamp"), json!([null]));
    let unset_clock = read_times(&["1970-01-01 00:03:12"], json!({}));
    assert_eq!(unset_clock.clean().column("timestamp"), json!(["1970-01-01T00:03:12Z"]));
}

#[test]
fn the_zone_places_only_times_without_one() {
    let times =
        ["2025-01-10 12:00", "2025-07-10 12:00", "2025-07-10T12:00:00Z", "2025-01-10 12:00 CST"];
    assert_eq!(
        read_times(&times, json!({"timezone": "America/Chicago"})).clean().column("timestamp"),
        json!([
            "2025-01-10T18:00:00Z",
            "2025-07-10T17:00:00Z",
            "2025-07-10T12:00:00Z",
            "2025-01-10T18:00:00Z"
        ])
    );
    let fixed = read_times(&times[..1], json!({"timezone": "+05:30"}));
    assert_eq!(fixed.column("timestamp"), json!(["2025-01-10T06:30:00Z"]));
}

#[test]
fn a_later_row_or_the_setting_decides_the_date_order() {
    let cases = [
        (&["03/04/2025", "25/04/2025"][..], json!({}), "2025-04-03T00:00:00Z"),
        (&["03/04/2025", "04/25/2025"], json!({}), "2025-03-04T00:00:00Z"),
        (&["03/04/2025"], json!({"date_order": "day_first"}), "2025-04-03T00:00:00Z"),
        (&["03/04/2025"], json!({"date_order": "month_first"}), "2025-03-04T00:00:00Z"),
        (&["03.04.2025"], json!({}), "2025-04-03T00:00:00Z"),
    ];
    for (times, settings, first) in cases {
        assert_eq!(read_times(times, settings).clean().column("timestamp")[0], first, "{times:?}");
    }
    read_times(&["04/25/2025"], json!({"date_order": "day_first"})).assert_problem("date_order");
}

#[test]
fn an_ambiguous_date_is_never_guessed() {
    for times in [&["03/04/2025", "05/06/2025"][..], &["03/04/2025", "25/04/2025", "04/25/2025"]] {
        let outcome = read_times(times, json!({}));
        assert_eq!(outcome.column("timestamp")[0], json!(null));
        assert_eq!(outcome.problem_lines(), [2]);
        outcome.assert_problem("03/04/2025");
        outcome.assert_problem("date_order = \"day_first\"");
    }
}

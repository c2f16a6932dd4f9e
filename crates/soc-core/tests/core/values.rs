//! What a value means, which values a field's name stands for, and what a test asks of one.

use soc_core::port::{Comparison, Test, Threshold};
use soc_core::record::{Collection, Common, Event, FieldName, Number, Searchable, Value};
use soc_core::text::Untrusted;

use crate::support::time;

fn texts(values: &[&str]) -> Vec<Untrusted> {
    values.iter().map(|text| (*text).into()).collect()
}

#[test]
fn a_number_is_read_exactly() {
    let cases = [
        ("007", "7"),
        ("+7.50", "7.5"),
        ("-0", "0"),
        ("-0.25", "-0.25"),
        ("0x1F", "31"),
        ("0Xffffffffffffffff", "18446744073709551615"),
        ("1.5e-3", "0.0015"),
        ("1.5E3", "1500"),
        ("2e+2", "200"),
        ("1.0e-30", "0"),
        ("9007199254740993", "9007199254740993"),
        ("99999999999999999999", "99999999999999999999"),
        ("0.1234567890123456789", "0.123456789012345678"),
    ];
    for (text, plain) in cases {
        assert_eq!(Number::parse(text).map(|it| it.to_string()).as_deref(), Some(plain), "{text}");
    }
    let others = [
        "",
        "-",
        "7 ",
        " 7",
        "7.",
        ".5",
        "1,000",
        "1.2.3",
        "12e4",
        "0x",
        "0x+1",
        "-0x1",
        "--1",
        "NaN",
        "٧",
        "0x10000000000000000",
        "999999999999999999999",
        "1.0e127",
        "1.0e999",
    ];
    for text in others {
        assert_eq!(Number::parse(text), None, "{text}");
    }
}

#[test]
fn a_sum_is_exact_or_none() {
    let number = |text| Number::parse(text).unwrap();
    assert_eq!(number("0.1").checked_add(number("0.2")), Some(number("0.3")));
    assert_eq!(number("99999999999999999999").checked_add(number("99999999999999999999")), None);
    let whole = ["-7", "7.5", "9223372036854775808"].map(|text| number(text).as_integer());
    assert_eq!(whole, [Some(-7), None, None]);
}

#[test]
fn a_number_is_a_time_in_the_unit_that_its_size_shows() {
    let as_time = |text| Number::parse(text).unwrap().as_time();
    for text in ["1740823200.5", "1740823200500", "1740823200500000", "1740823200500000999"] {
        assert_eq!(as_time(text), Some(time("2025-03-01T10:00:00.5Z")), "{text}");
    }
}

#[test]
fn spellings_of_one_value_are_equal_and_no_others() {
    let values: [&[&str]; 13] = [
        &["7", "007", "0x7", "7.0", "+7", "0.7e1"],
        &["7 "],
        &["9007199254740992"],
        &["9007199254740993"],
        &["2025-03-01T10:00:00Z", "2025-03-01 10:00:00", "2025-03-01t11:00:00.000+01:00"],
        &["2025-03-01T10:00:00Z[Europe/Berlin]"],
        &["10.0.0.1", "::ffff:10.0.0.1", "::FFFF:a00:1"],
        &["010.0.0.1"],
        &["2001:db8::1", "2001:DB8:0:0::0001"],
        &["ΟΔΟΣ", "οδος", "οδοσ"],
        &["\u{212a}im", "KIM"],
        &["İz", "i\u{307}Z"],
        &["iz", "IZ"],
    ];
    let all = Vec::from_iter(
        values.iter().enumerate().flat_map(|(at, same)| same.iter().map(move |text| (at, *text))),
    );
    for (at, text) in &all {
        for (other_at, other) in &all {
            assert_eq!(Value::of(text) == Value::of(other), at == other_at, "{text} and {other}");
        }
    }
}

#[test]
fn each_test_passes_what_it_says() {
    let networks = ["10.0.0.0/8", "2001:db8::/32"].map(|it| it.parse().unwrap());
    let seven = Threshold::Number(7.into());
    let ten_o_clock = Threshold::Time(time("2025-03-01T10:00:00Z"));
    let cases: [(Test, &[&str], &[&str]); 12] = [
        (Test::Is(texts(&["0x10", "Ann"])), &["16", "16.0", "ANN"], &["10", "anna", " ann"]),
        (Test::Is(Vec::new()), &[], &["a"]),
        (Test::Contains(texts(&["Σ", "a*"])), &["οδος", "A*b"], &["ab"]),
        (Test::StartsWith(texts(&["00"])), &["007"], &["7", "100"]),
        (Test::EndsWith(texts(&[r"\lsass.exe"])), &[r"C:\LSASS.EXE"], &[r"C:\lsass.exe.bak"]),
        (
            Test::InNetwork(networks.into()),
            &["10.255.0.1", "::ffff:10.0.0.1", "2001:DB8::1"],
            &["11.0.0.0", "10.0.0.1:443", "10"],
        ),
        (Test::Compare(Comparison::Gt, seven), &["10", "7.01", "0x8"], &["7", "8a", "8.8.8.8"]),
        (Test::Compare(Comparison::Gte, seven), &["007"], &["6.99", "2025-03-01T10:00:00Z"]),
        (Test::Compare(Comparison::Lt, seven), &["-70"], &["7", "a"]),
        (Test::Compare(Comparison::Lte, seven), &["7.0"], &["70"]),
        (
            Test::Compare(Comparison::Gt, ten_o_clock),
            &["2025-03-01 10:00:01", "1740823201", "1740823200001"],
            &["2025-03-01T10:30:00+01:00", "1740823200", "tomorrow"],
        ),
        (Test::Exists, &["0", " "], &[]),
    ];
    for (test, passing, failing) in cases {
        for text in passing.iter().chain(failing) {
            assert_eq!(test.passes(text), passing.contains(text), "{test:?} on {text}");
        }
    }
}

#[test]
fn a_name_is_common_or_else_a_path_and_is_written_back_so() {
    use Collection::{Alerts, Events};
    let path = |text: &str| FieldName::Original(text.into());
    let cases = [
        ("*", Events, FieldName::Any, "*"),
        ("raw.*", Events, path("*"), "raw.*"),
        ("host", Events, FieldName::Common(Common::Host), "host"),
        ("Host", Events, path("Host"), "Host"),
        ("raw.host", Events, path("host"), "raw.host"),
        ("raw.raw.x", Events, path("raw.x"), "raw.raw.x"),
        ("raw.id.resp_h", Events, path("id.resp_h"), "id.resp_h"),
        ("title", Events, FieldName::Common(Common::Action), "action"),
        ("action", Alerts, FieldName::Common(Common::Action), "title"),
        ("status", Alerts, FieldName::Common(Common::Status), "status"),
        ("status", Events, path("status"), "status"),
        ("3.a.0.b.12", Events, path("3.a.b"), "3.a.b"),
    ];
    for (text, of, name, written) in cases {
        assert_eq!(FieldName::parse(text, of), name, "{text}");
        assert_eq!(name.text(of).raw(), written);
    }
}

#[test]
fn json_in_a_string_is_looked_into_two_deep() {
    let found = |value: &str| {
        let mut all = Vec::new();
        FieldName::for_each_embedded("p", value, |path, text| all.push(format!("{path}={text}")));
        all
    };
    assert_eq!(found(r#" {"a": [1, {"b": true}], "c": null, "d": ""} "#), ["p.a=1", "p.a.b=true"]);
    let third = serde_json::json!([serde_json::json!(["[3]"]).to_string()]).to_string();
    assert_eq!(found(&third), [r#"p=["[3]"]"#, "p=[3]"]);
    for other in ["{9f1c}", "[a]", "\"a\"", "7", &format!(r#"{{"{}": 1}}"#, "k".repeat(600))] {
        assert_eq!(found(other), [""; 0]);
    }
}

#[test]
fn a_field_has_the_values_of_every_element_and_a_star_has_all_but_the_source() {
    let mut event = Event::new("1", time("2025-03-01T10:00:00Z"));
    event.source = "sysmon".into();
    event.common.push(Common::Host, "ws-1");
    for (path, value) in [("a.0.b", "x"), ("a.1.b", "y"), ("a.2.b", ""), ("a", r#"{"b":"z"}"#)] {
        event.fields.push(path, value, false);
    }
    let values =
        |name| Searchable::from(&event).values(&FieldName::parse(name, Collection::Events));
    assert_eq!(values("a.b"), texts(&["x", "y", "z"]));
    assert_eq!(values("*"), texts(&["x", "y", r#"{"b":"z"}"#, "z", "ws-1"]));
    assert_eq!((values("source"), values("raw.host")), (texts(&["sysmon"]), Vec::new()));
}

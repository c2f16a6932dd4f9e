use std::sync::Arc;

use serde_json::{Value, json};
use soc_core::lookup::{Lookup, LookupError, LookupSettings, Normalize, Rows};
use soc_core::{Service, ServiceBuilder, SetupError};

use crate::support::Soc;

fn declare(change: impl FnOnce(&mut LookupSettings)) -> Result<Lookup, String> {
    let mut settings = LookupSettings::default();
    settings.tool = "get_tank_status".into();
    settings.description = "Look up a tank.".into();
    settings.key = "tank_id".into();
    settings.pattern = r"TK-\d{3}|SK".into();
    settings.normalize = Normalize::Upper;
    settings.columns = vec!["status".into(), "site".into()];
    settings.source = "Test data".into();
    change(&mut settings);
    Lookup::new(settings).map_err(|error| error.to_string())
}

fn rows<'c>(lookup: &Lookup, table: &[Vec<(&str, &'c str)>]) -> Result<Rows, LookupError> {
    let cell = |row: &[(&str, &'c str)], column: &str| {
        Some(row.iter().find(|(name, _)| *name == column)?.1)
    };
    lookup.rows(table.iter().map(|row| move |column: &str| cell(row, column)))
}

fn serving(builder: ServiceBuilder, lookup: Lookup, status: &str) -> ServiceBuilder {
    let rows = rows(
        &lookup,
        &[vec![("tank_id", " tk-102"), ("status", status), ("site", ""), ("secret", "zq7")]],
    )
    .unwrap();
    builder.lookup(lookup, Arc::new(rows))
}

fn ask(key: &str, status: &str) -> Value {
    let soc = Soc::build(serving(Service::builder(), declare(|_| ()).unwrap(), status));
    assert_eq!(soc.service.tools().count(), 1);
    soc.answer("get_tank_status", json!({"tank_id": key}))
}

#[test]
fn an_answer_has_exactly_the_declared_fields() {
    let expected = json!({"tank_id": "TK-102", "status": "In Service", "site": null, "result_code": "OK", "message": "Found.", "source": "Test data"});
    assert_eq!(ask(" tk-102 ", "In Service"), expected);
    let missing = ask("TK-999", "In Service");
    assert_eq!(
        [&missing["tank_id"], &missing["status"], &missing["result_code"]],
        [&json!("TK-999"), &Value::Null, &json!("NOT_FOUND")]
    );
}

#[test]
fn a_key_that_breaks_the_pattern_is_invalid_and_not_repeated() {
    for key in
        ["TANK-102", "", "TK-١٠٢", "TK-1020", "xTK-102", "TK-102\0", "TK-102 OR zq7", "\u{17f}k"]
    {
        let answer = ask(key, "In Service");
        assert_eq!(
            (&answer["result_code"], &answer["tank_id"]),
            (&json!("INVALID_INPUT"), &Value::Null),
            "{key}"
        );
        assert_eq!(answer.as_object().unwrap().len(), 6);
    }
}

#[test]
fn an_invalid_key_is_audited_as_turned_down() {
    let soc = Soc::build(serving(Service::builder(), declare(|_| ()).unwrap(), "x"));
    let event = soc.call("get_tank_status", &json!({"tank_id": "zq7"})).event().clone();
    assert_eq!(
        (event.result_code, event.authorized, event.arguments, event.target),
        ("INVALID_INPUT", false, None, None)
    );
    assert_eq!(soc.refusal("get_tank_status", json!({"tank_id": 102}))["guard"], "string_type");
}

#[test]
fn a_key_that_is_not_found_is_not_audited_as_a_result() {
    let lookup = declare(|own| own.key = "id".into()).unwrap();
    let table = rows(&lookup, &[vec![("id", "TK-102"), ("status", "x"), ("site", "y")]]).unwrap();
    let soc = Soc::build(Service::builder().lookup(lookup, Arc::new(table)));
    let audited = |key| soc.call("get_tank_status", &json!({ "id": key })).event().clone();
    assert_eq!(audited("TK-102").result_ids, ["TK-102"]);
    let missing = audited("TK-999");
    assert_eq!((missing.result_code, missing.result_ids), ("NOT_FOUND", vec![]));
}

#[test]
fn cells_are_escaped_and_capped() {
    assert_eq!(ask("TK-102", "\u{1b}[31m<b>")["status"], "⟦U+001B⟧[31m⟦U+003C⟧b>");
    assert!(ask("TK-102", &"x".repeat(50_000))["status"].as_str().unwrap().ends_with("⟦…cut⟧"));
}

#[test]
fn a_table_that_would_mislead_is_an_error() {
    let lookup = declare(|_| ()).unwrap();
    let row = |key| vec![("tank_id", key), ("status", "x"), ("site", "y")];
    for (table, message) in [
        (vec![row("TK-101"), row("tk-101")], "duplicate key `TK-101` in row 2"),
        (vec![row("TANK-1")], "the key `TANK-1` of row 1 does not match"),
        (vec![vec![("tank_id", "TK-101"), ("status", "x")]], "no column `site`"),
        (vec![vec![("id", "TK-101")]], "no column `tank_id`"),
    ] {
        let error = rows(&lookup, &table).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_bad_declaration_names_its_fault() {
    assert!(declare(|own| own.tool = "get tank".into()).unwrap_err().contains("`tool`"));
    assert!(declare(|own| own.pattern = "a)|(.*".into()).unwrap_err().contains("`pattern`"));
    assert!(declare(|own| own.example = Some("T-1".into())).unwrap_err().contains("`example`"));
    assert!(declare(|own| own.columns.push("message".into())).unwrap_err().contains("`message`"));
}

#[test]
fn a_name_may_not_clash() {
    let built_in =
        serving(Service::builder(), declare(|own| own.tool = "search_alerts".into()).unwrap(), "x");
    let twice = serving(
        serving(Service::builder(), declare(|_| ()).unwrap(), "x"),
        declare(|_| ()).unwrap(),
        "x",
    );
    for builder in [built_in, twice] {
        assert!(matches!(builder.build(), Err(SetupError::NameTaken(_))));
    }
}

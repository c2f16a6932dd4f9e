//! Listing only some tools.

use serde_json::{Value, json};
use soc_core::port::{Caller, Context, Scope};
use soc_core::{Reply, Service, SetupError, ToolDefinition};

use crate::hostile;
use crate::support::{NOW, Soc, small_soc, time};

pub(crate) fn with_tools(names: &[&str]) -> Soc {
    Soc::build(Service::builder().records(small_soc()).tools(names).prompts(true))
}

pub(crate) fn listed(soc: &Soc) -> Vec<&str> {
    soc.service.tools().map(ToolDefinition::name).collect()
}

/// The tools that `text` names, and that `soc` does not list.
pub(crate) fn unlisted_in(text: &str, soc: &Soc) -> Vec<String> {
    static ALL: std::sync::LazyLock<Soc> = std::sync::LazyLock::new(|| Soc::of(small_soc()));
    let unlisted = listed(&ALL).into_iter().filter(|name| soc.service.tool(name).is_none());
    unlisted.filter(|name| text.contains(name)).map(String::from).collect()
}

fn read_by_model(soc: &Soc) -> usize {
    let read = |tool: Value| json!({"name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"]});
    Value::from_iter(soc.service.tools().map(|tool| read(tool.to_json()))).to_string().len()
}

#[test]
fn an_unlisted_tool_cannot_be_called() {
    let soc = with_tools(&[" Incidents", "get_alert", "get_alert", ""]);
    assert_eq!(
        listed(&soc)[..4],
        ["get_alert", "list_open_incidents", "search_incidents", "summarize_incident"]
    );
    assert_eq!(soc.answer("get_alert", json!({"id": "A-1"}))["found"], true);
    assert_eq!(soc.call("search_alerts", &json!({"query": "a"})).into_reply(), Reply::UnknownTool);
}

#[test]
fn the_four_groups_hold_every_tool() {
    let grouped = with_tools(&["alerts", "events", "intel", "incidents"]);
    assert_eq!(listed(&grouped), listed(&Soc::of(small_soc())));
}

#[test]
fn the_tools_stay_small() {
    let (all, small) = (Soc::of(small_soc()), with_tools(&["small"]));
    let sizes = [read_by_model(&all), read_by_model(&small), all.service.manifest().len()];
    // The last is mostly output schemas, which are for programs.
    assert!(sizes[0] < 24_000 && sizes[1] < 6_000 && sizes[2] < 90_000, "{sizes:?}");
    assert!(listed(&small).len() <= 6);
}

#[test]
fn a_selection_turns_nothing_on_and_a_wrong_name_stops_the_start() {
    let error = |names: &[&str]| {
        Service::builder().records(small_soc()).tools(names).build().err().unwrap()
    };
    assert_eq!(error(&["alerts", "isolate_host"]), SetupError::ToolOff("isolate_host".into()));
    assert_eq!(error(&[" "]), SetupError::NothingSelected);
    let unknown = error(&["small", "get_alrt"]).to_string();
    assert!(unknown.contains("\"get_alrt\"") && unknown.contains(", get_alert, "), "{unknown}");
}

#[test]
fn no_text_for_the_model_names_an_unlisted_tool() {
    let mut calls = hostile::calls();
    calls.extend([
        ("get_alert", json!({"id": "absent"})),
        ("summarize_incident", json!({"id": "absent-1"})),
        ("summarize_incident", json!({"id": "?"})),
        ("get_threat_intel", json!({"ioc": "a b"})),
        ("investigate_entity", json!({"entity": "absent"})),
        ("search_alerts", json!({})),
        ("search_alerts", json!({"source": "absent"})),
        ("search_alerts", json!({"since": "1d", "where": [{"field": "absent", "values": ["1"]}]})),
    ]);
    for name in listed(&Soc::of(small_soc())) {
        let soc = with_tools(&[name]);
        assert_eq!(unlisted_in(&soc.service.manifest(), &soc), [""; 0], "{name}");
        let description = soc.service.tool(name).unwrap().to_json()["description"].to_string();
        assert!(
            description.contains("Example") && description.contains("Returns"),
            "{description}"
        );
        for (_, arguments) in calls.iter().filter(|(tool, _)| *tool == name) {
            let text = match soc.call(name, arguments).into_reply() {
                Reply::Answer(answer) => answer.text().to_owned(),
                Reply::Refusal(refusal) => refusal.to_json().to_string(),
                Reply::UnknownTool => panic!("{name} is not listed"),
            };
            assert_eq!(unlisted_in(&text, &soc), [""; 0], "{text}");
        }
    }
}

#[test]
fn a_warning_loses_only_its_pointer_to_an_unlisted_tool() {
    let message = |names| {
        let answer = with_tools(names).answer("search_alerts", json!({"source": "absent"}));
        answer["coverage"]["warnings"][0]["message"].clone()
    };
    assert_eq!(message(&["search_alerts"]), "No source of alerts has that name.");
    assert_eq!(
        message(&["alerts"]),
        "No source of alerts has that name. list_sources shows the names."
    );
}

#[test]
fn the_console_counts_whatever_is_listed() {
    let cx = Context::new(Caller::new("operator", [Scope::Approve]), "read-1", time(NOW));
    let counted = with_tools(&["intel"]).service.dashboard().count_alerts(&json!({}), &cx);
    assert_eq!(counted.unwrap().value()["total"], 5);
}

//! Requests for actions, and the desk at which they are decided.

mod deciding;
mod fixture;
mod following_up;
mod statuses;
mod stored;
mod verdicts;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;
use soc_core::port::{Caller, Context, PortError, SourceState, SourceStatus};
use soc_core::record::Record;
use soc_core::record::{RecordKind, Severity};
use soc_core::response::ActionState;
use soc_core::{MemoryStore, Service};

use self::fixture::{Fixture, MemoryLedger, approver, inventory_and_alerts, policy};
use crate::support::{NOW, Watched, alerts, seeded, time};

/// An alert on each host, and no inventory.
fn alerts_on(hosts: impl IntoIterator<Item = impl ToString>) -> MemoryStore {
    let on = |host: String| json!({"id": format!("A-1-{host}"), "host": host});
    MemoryStore::new(alerts(hosts.into_iter().map(|host| on(host.to_string())).collect()))
}

/// Settings that can be applied without an inventory.
fn by_name() -> serde_json::Value {
    json!({"protected": ["dc-*"]})
}

#[test]
fn unsafe_settings_are_refused_by_key() {
    for (changes, words) in [
        (json!({"isolate": []}), "`isolate` in [response]"),
        (json!({"isolate": ["quarantine"]}), "absolute path"),
        (json!({"verify": ["/opt/{host}/run"]}), "`verify` in [response]"),
        (json!({"release": ["/q", "{hostname}"]}), "only {host}"),
        (json!({"protected": ["10.0.0.0/24"]}), "only * and ?"),
        (json!({"protected": ["dc-[12]"]}), "only * and ?"),
        (json!({"timeout_seconds": 0}), "1 to 600"),
    ] {
        let error = policy(changes).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn the_tools_follow_the_settings_and_say_that_they_change_things() {
    let hints = |changes| {
        let service =
            Service::builder().actions(policy(changes).unwrap(), Arc::new(MemoryLedger::default()));
        let hint = |tool: &soc_core::ToolDefinition| {
            json!([tool.name(), tool.scope(), tool.to_json()["annotations"]["destructiveHint"]])
        };
        service.build().unwrap().tools().map(hint).collect::<Vec<_>>()
    };
    let isolate = json!(["isolate_host", "respond", true]);
    let status = json!(["get_action_status", "respond", false]);
    assert_eq!(
        hints(json!({})),
        [isolate.clone(), json!(["release_host", "respond", true]), status.clone()]
    );
    assert_eq!(hints(json!({"release": null})), [isolate, status]);
}

#[test]
fn a_call_only_files_a_request() {
    let fixture = Fixture::new();
    let answer =
        fixture.soc.answer("isolate_host", json!({"hostname": "Wks-1.", "reason": "Beacon"}));
    let id = answer["action_id"].as_str().unwrap();
    assert_eq!(
        json!([answer["state"], answer["hostname"], answer["expires"]]),
        json!(["pending", "wks-1", "2025-03-10T12:15:00Z"])
    );
    assert!(answer["message"].as_str().unwrap().contains(&format!("approvals approve {id}")));
    assert_eq!(fixture.trail.events.lock().unwrap()[0].action_id.as_deref(), Some(id));
    assert_eq!(fixture.ran(), [""; 0]);
}

#[test]
fn a_hostname_is_a_name_and_nothing_else() {
    let names = ["3com", "build_agent-7.corp.example", "cafe"];
    let fixture = Fixture::with(by_name(), alerts_on(names));
    let long = format!("{}.example", "a".repeat(64));
    let others = "10.0.0.1|10.1|167772161|0xa000001|a.0X7F|::1|-rf|wks-1;id|wks 1|wks-1\n|a..b|../a|wks-|wkś|$(id)|";
    for host in others.split('|').chain([long.as_str()]) {
        assert_eq!(fixture.guard_for(host), "hostname_format", "{host}");
    }
    assert!(fixture.trail.events.lock().unwrap().iter().all(|event| event.target.is_none()));
    for host in names {
        fixture.ask("isolate_host", host);
    }
}

#[test]
fn a_host_is_protected_under_any_of_its_names() {
    let fixture = Fixture::new();
    for host in
        ["dc-01", "DC-01.", "dc-01.corp.example", "dc-02", "timeserver", "web1", "vault", "gateway"]
    {
        assert_eq!(fixture.guard_for(host), "protected_host", "{host}");
    }
    let event = fixture.trail.events.lock().unwrap()[1].clone();
    assert_eq!(
        (event.target.as_deref(), event.authorized, event.result_code),
        (Some("dc-01"), false, "out_of_scope")
    );
}

#[test]
fn a_host_must_be_in_the_assets_or_the_alerts() {
    let fixture = Fixture::new();
    for host in ["wks-1", "wks-1.corp.example", "wks-2", "laptop-9"] {
        fixture.ask("isolate_host", host);
    }
    for host in ["wks-3", "laptop-9.attacker.example", "wks-2.attacker.example"] {
        assert_eq!(fixture.guard_for(host), "known_host", "{host}");
    }
    let bare = Fixture::with(json!({}), MemoryStore::new(Vec::<Record>::new()));
    assert_eq!(bare.guard_for("wks-1"), "no_source");
}

#[test]
fn what_could_not_be_looked_up_is_said() {
    let bare = Fixture::with(by_name(), alerts_on(["wks-3"]));
    let answer = bare.soc.answer("isolate_host", json!({"hostname": "wks-3"}));
    assert_eq!(answer["not_looked_up"], json!(["assets"]));
    assert_eq!(bare.guard_for("dc-07"), "protected_host");

    let mut unread = SourceStatus::default();
    unread.state = SourceState::Indexing;
    let indexing = Fixture::with(json!({}), inventory_and_alerts().with_sources([unread.clone()]));
    assert_eq!(indexing.guard_for("wks-3"), "host_unchecked");
    indexing.ask("isolate_host", "wks-1");
    // The unread file may be the inventory which shows that this is dc-01.
    let starting = Fixture::with(by_name(), alerts_on(["timeserver"]).with_sources([unread]));
    assert_eq!(starting.guard_for("timeserver"), "host_unchecked");

    let fail = |request: &str, _: &Context| {
        if request == "assets" { Err(PortError::Unavailable) } else { Ok(()) }
    };
    assert_eq!(Fixture::with(json!({}), Watched::new(fail)).guard_for("wks-1"), "host_unchecked");
}

#[test]
fn an_inventory_that_is_not_whole_lifts_no_protection() {
    let mut missing = SourceStatus::default();
    missing.state = SourceState::Down;
    let lost = Fixture::with(by_name(), alerts_on(["timeserver"]).with_sources([missing]));
    assert_eq!(lost.guard_for("timeserver"), "host_unchecked");

    let mut partial = SourceStatus::default();
    (partial.kind, partial.skipped) = (Some(RecordKind::Assets), 1);
    let partial = || inventory_and_alerts().with_sources([partial.clone()]);
    assert_eq!(Fixture::with(by_name(), partial()).guard_for("wks-1"), "host_unchecked");
    Fixture::with(json!({"protected": []}), partial()).ask("isolate_host", "wks-1");

    for address in ["10.0.0.99", "10.0.0.*", "2001:db8::1"] {
        let fixture = Fixture::with(json!({"protected": [address]}), alerts_on(["gateway"]));
        assert_eq!(fixture.guard_for("gateway"), "host_unchecked");
    }
}

#[test]
fn an_alias_makes_no_host_known() {
    let mut machine = crate::support::asset("wks-1", "10.0.0.1", Severity::Low);
    machine.aliases = vec!["front-desk".into()];
    let tie = crate::aliases::naming("A-1", "host wks-1 lobby");
    let store = MemoryStore::new([Record::from(machine), tie.into()]);
    let fixture = Fixture::with(json!({"protected": []}), store);
    assert_eq!(["front-desk", "lobby"].map(|host| fixture.guard_for(host)), ["known_host"; 2]);
}

#[test]
fn asking_twice_gives_the_same_request() {
    let fixture = Fixture::new();
    let id = fixture.ask("isolate_host", "wks-1");
    assert_eq!(fixture.ask("isolate_host", "WKS-1"), id);
    assert_ne!(fixture.ask("release_host", "wks-1"), id);
    fixture.desk.deny(&id, &approver("lead", 0)).unwrap();
    assert_ne!(fixture.ask("isolate_host", "wks-1"), id);
}

#[test]
fn pending_requests_are_capped_and_the_ledger_is_bounded() {
    let fixture =
        Fixture::with(json!({"protected": []}), alerts_on((0..=20).map(|host| format!("h{host}"))));
    for round in 0..27 {
        let now = time(NOW).plus(Duration::from_mins(15 * round));
        let ask = |host: usize| {
            let cx = Context::new(Caller::local("tester"), "call", now);
            fixture
                .soc
                .service
                .call("isolate_host", &json!({"hostname": format!("h{host}")}), &cx)
                .event()
                .result_code
        };
        assert!((0..20).all(|host| ask(host) == "OK"));
        assert_eq!((ask(20), ask(0)), ("rate_limited", "OK"));
    }
    let kept = fixture.ledger.requests.lock().unwrap();
    assert_eq!(kept.len(), 500);
    assert_eq!(kept.iter().filter(|request| request.state == ActionState::Pending).count(), 20);
}

#[test]
fn an_unknown_id_or_a_failed_ledger_is_no_state() {
    let fixture = Fixture::new();
    let id = fixture.ask("isolate_host", "wks-1");
    let status = |id: &str| {
        fixture.soc.refusal("get_action_status", json!({ "action_id": id }))["guard"].take()
    };
    assert_eq!([status("act-0000000000"), status("../lock")], ["action_id", "action_id"]);
    fixture.ledger.broken.store(true, SeqCst);
    assert_eq!(
        [status(id.as_str()), fixture.guard_for("wks-1")],
        ["ledger_failed", "ledger_failed"]
    );
}

#[test]
fn no_sequence_of_calls_reaches_the_responder() {
    let fixture = Fixture::new();
    let tools: Vec<_> = fixture.soc.service.tools().map(|tool| tool.name().to_owned()).collect();
    let tool = prop_oneof![
        3 => "isolate_host|release_host|get_action_status",
        1 => "approve|approve_action|confirm",
        1 => prop::sample::select(tools),
    ];
    let extra =
        prop::option::weighted(0.3, ("approved|confirm|yes|state|reason", "true|yes|verified"));
    let step = (tool, "wks-1|wks-2|laptop-9|dc-01", extra, 0..40_u64);
    proptest!(seeded(60), |(steps in prop::collection::vec(step, 1..20))| {
        for (tool, host, extra, minutes) in steps {
            let latest = fixture.ledger.requests.lock().unwrap().last().map(|request| request.id.clone());
            let mut arguments = if tool.ends_with("_host") { json!({ "hostname": host }) } else { json!({ "action_id": latest }) };
            if let Some((name, value)) = extra {
                arguments[name] = json!(value);
            }
            let everything = Caller::new("root", soc_core::port::Scope::ALL.iter().copied());
            let cx = Context::new(everything, "call", time(NOW).plus(Duration::from_mins(minutes)));
            fixture.soc.call_as(&cx, &tool, &arguments);
        }
    });
    let kept = fixture.ledger.requests.lock().unwrap();
    assert!(kept.len() > 5, "only {} requests were filed", kept.len());
    assert!(
        kept.iter().all(|one| matches!(one.state, ActionState::Pending | ActionState::Expired))
    );
    assert_eq!(fixture.ran(), [""; 0]);
}

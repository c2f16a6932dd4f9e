//! Authorization, faults, the audit trail and the log line.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::{AuditEvent, Caller, Context, Control, Scope};
use soc_core::{Guard, Reply, Service};

use crate::support::{NOW, Soc, Trail, Watched, context, small_soc, time};

fn audited(trail: &Arc<Trail>, required: bool) -> Soc {
    Soc::build(Service::builder().records(small_soc()).audit(trail.clone(), required))
}

fn recorded(tool: &str, arguments: Value) -> AuditEvent {
    let trail = Arc::default();
    audited(&trail, false).call(tool, &arguments);
    let events = trail.events.lock().unwrap();
    assert_eq!(events.len(), 1);
    events[0].clone()
}

fn guard_of(reply: &Reply) -> Option<Guard> {
    if let Reply::Refusal(refusal) = reply { Some(refusal.guard()) } else { None }
}

#[test]
fn a_caller_needs_the_tools_scope() {
    let cx = Context::new(Caller::new("approver", [Scope::Approve, Scope::Scan]), "1", time(NOW));
    let outcome = Soc::of(small_soc()).call_as(&cx, "list_sources", &json!({}));
    assert_eq!(guard_of(outcome.reply()), Some(Guard::CallerScope));
    assert_eq!((outcome.event().result_code, outcome.event().authorized), ("forbidden", false));
}

#[test]
fn a_panic_is_an_internal_refusal_and_the_service_goes_on() {
    let soc = Soc::over(Watched::new(
        |request, _| if request == "search" { panic!("zq7") } else { Ok(()) },
    ));
    let error = soc.refusal("search_alerts", json!({"query": "x"}));
    assert_eq!([&error["code"], &error["guard"]], ["internal", "fault"]);
    assert!(!error.to_string().contains("zq7"));
    assert_eq!(soc.answer("count_alerts", json!({}))["total"], 5);
}

#[test]
fn a_call_that_is_told_to_stop_is_a_timeout() {
    struct Expired;
    impl Control for Expired {
        fn should_stop(&self) -> bool {
            true
        }
        fn elapsed(&self) -> Duration {
            Duration::from_secs(30)
        }
    }
    let outcome =
        Soc::of(small_soc()).call_as(&context().with_control(Expired), "count_alerts", &json!({}));
    assert_eq!((outcome.event().result_code, outcome.event().duration_ms), ("timeout", 30_000));
}

#[test]
fn an_answer_is_audited_with_its_arguments_and_ids() {
    let event = recorded("search_alerts", json!({"host": "wks-1", "limit": 1}));
    assert_eq!(
        (event.principal.as_deref(), event.tool.as_deref()),
        (Some("tester"), Some("search_alerts"))
    );
    assert_eq!(
        (event.target.as_deref(), event.authorized, event.result_code),
        (Some("wks-1"), true, "OK")
    );
    assert_eq!(
        (json!(event.arguments), json!(event.result_ids)),
        (json!({"host": "wks-1", "limit": 1}), json!(["A-2"]))
    );
    let pasted =
        recorded("check_indicators", json!({"text": "\u{202e}".repeat(5_000)})).arguments.unwrap();
    let text = pasted["text"].as_str().unwrap();
    assert!(text.len() < 300 && text.starts_with("⟦U+202E⟧") && text.ends_with("⟦…cut⟧"));
}

#[test]
fn an_id_that_is_not_found_is_not_audited_as_a_result() {
    assert_eq!(recorded("get_alert", json!({"id": "A-2"})).result_ids[0], "A-2");
    let missing = recorded("get_alert", json!({"id": "A-404"}));
    assert_eq!((missing.result_code, missing.result_ids), ("OK", vec![]));
}

#[test]
fn a_refused_call_is_audited_without_its_input() {
    for (tool, arguments) in [
        ("search_alerts", json!({"query": "zq7", "since": "1h", "until": "2h"})),
        ("zq7", json!({"zq7": 1})),
    ] {
        let event = recorded(tool, arguments);
        assert!(!event.authorized && !format!("{event:?}").contains("zq7"), "{event:?}");
    }
}

#[test]
fn a_broken_trail_withholds_answers_only_if_it_is_required() {
    let trail = Arc::new(Trail { broken: true, ..Trail::default() });
    assert_eq!(audited(&trail, false).answer("count_alerts", json!({}))["total"], 5);
    assert_eq!(
        audited(&trail, false).refusal("get_threat_intel", json!({"ioc": " "}))["guard"],
        "ioc_format"
    );
    assert_eq!(audited(&trail, true).refusal("count_alerts", json!({}))["guard"], "audit_required");
}

#[test]
fn a_call_ends_once() {
    let trail = Arc::default();
    let (soc, cx) = (audited(&trail, false), context());
    assert!(soc.service.refuse("count_alerts", Guard::TimeLimit, &cx).is_some());
    assert_eq!(
        guard_of(soc.call_as(&cx, "count_alerts", &json!({})).reply()),
        Some(Guard::TimeLimit)
    );
    assert!(soc.service.refuse("count_alerts", Guard::Busy, &cx).is_none());
    assert_eq!(trail.events.lock().unwrap().len(), 1);
}

#[test]
fn the_log_line_has_only_the_contracts_fields() {
    let outcome = Soc::of(small_soc())
        .call("search_alerts", &json!({"query": "q".repeat(40), "user": "zq7"}));
    let expected = json!({"ts": NOW, "event": "tool_call", "tool": "search_alerts", "call_id": "call-1", "target": "q".repeat(32), "result_code": "OK", "duration_ms": 0});
    assert_eq!(serde_json::from_str::<Value>(&outcome.log_line()).unwrap(), expected);
}

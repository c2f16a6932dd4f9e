use std::collections::HashSet;
use std::time::Duration;

use mcp_handler::Handler;
use serde_json::json;
use soc_core::port::Caller;
use soc_core::{Guard, Outcome, Reply};
use tokio::task::JoinHandle;

use crate::fixture::{Fixture, eventually, tank};

/// Begins a call that the tool accepts.
pub(crate) fn begin(handler: &Handler, caller: &str, tool: &'static str) -> JoinHandle<Outcome> {
    let (handler, caller) = (handler.clone(), Caller::local(caller));
    let arguments = match tool {
        "scan_common_ports" | "discover_hosts" => json!({"target": "127.0.0.5"}),
        _ => tank(),
    };
    tokio::spawn(async move { handler.call(caller, tool, arguments).await })
}

/// The guard that refused the call; `None` for an answer.
pub(crate) async fn refusal(call: JoinHandle<Outcome>) -> Option<Guard> {
    match call.await.unwrap().reply() {
        Reply::Answer(_) => None,
        Reply::Refusal(refusal) => Some(refusal.guard()),
        Reply::UnknownTool => panic!("no such tool"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn call_ids_differ_within_and_between_handlers() {
    let mut ids = HashSet::new();
    for _ in 0..2 {
        let (_, handler) = Fixture::open(|_| {});
        for call in [(); 20].map(|()| begin(&handler, "ann", "quick")) {
            ids.insert(call.await.unwrap().event().call_id.clone().unwrap());
        }
    }
    assert_eq!(ids.len(), 40);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_past_its_time_is_refused_and_audited_once() {
    let (fixture, handler) =
        Fixture::open(|limits| limits.longest_call = Duration::from_millis(100));
    assert_eq!(refusal(begin(&handler, "ann", "unstoppable")).await, Some(Guard::TimeLimit));
    fixture.release();
    handler.stop().await;
    let audited: Vec<_> =
        fixture.audited().into_iter().map(|it| (it.tool, it.result_code)).collect();
    assert_eq!(audited, [(Some("unstoppable".to_owned()), "timeout")]);
}

#[tokio::test(flavor = "multi_thread")]
async fn work_stops_when_its_time_is_up_or_nobody_waits_for_it() {
    let (fixture, handler) =
        Fixture::open(|limits| limits.longest_call = Duration::from_millis(100));
    assert_eq!(refusal(begin(&handler, "ann", "slow")).await, Some(Guard::TimeLimit));
    eventually("the late work stopped", || fixture.stopped() == 1);

    let (fixture, handler) = Fixture::open(|_| {});
    let call = begin(&handler, "ann", "slow");
    eventually("the work began", || fixture.started() == 1);
    call.abort();
    eventually("the dropped call was audited", || fixture.audited().len() == 1);
    assert_eq!(fixture.stopped(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn stopping_the_handler_ends_a_scan_and_begins_no_other() {
    let (fixture, handler) = Fixture::open(|_| {});
    let first = begin(&handler, "ann", "scan_common_ports");
    eventually("the scan began", || fixture.started() == 1);
    let second = begin(&handler, "bob", "scan_common_ports");
    handler.stop().await;
    assert!(refusal(first).await.is_some());
    assert_eq!(refusal(second).await, Some(Guard::TimeLimit));
    let calls = fixture.audited().iter().filter(|it| it.event == "tool_call").count();
    assert_eq!((fixture.started(), fixture.stopped(), calls), (1, 1, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_panic_is_a_refusal_and_frees_its_permit() {
    let (_, handler) = Fixture::open(|limits| limits.running = 1);
    assert_eq!(refusal(begin(&handler, "ann", "broken")).await, Some(Guard::Fault));
    assert_eq!(refusal(begin(&handler, "ann", "quick")).await, None);
}

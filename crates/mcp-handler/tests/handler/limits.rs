use std::time::Duration;

use serde_json::json;
use soc_core::port::{Caller, Scope};
use soc_core::{Guard, Reply};

use crate::calls::{begin, refusal};
use crate::fixture::{Fixture, TIMEOUT, eventually};

#[tokio::test(flavor = "multi_thread")]
async fn a_full_queue_refuses_and_the_rest_are_answered_in_turn() {
    let (fixture, handler) = Fixture::open(|limits| {
        (limits.running_per_tool, limits.admitted_per_tool) = (1, 3);
        limits.longest_wait = Duration::from_secs(60);
    });
    let calls = [(); 5].map(|()| begin(&handler, "ann", "slow"));
    eventually("two calls were refused", || fixture.audited().len() == 2);
    assert!(fixture.audited().iter().all(|it| it.result_code == "rate_limited" && !it.authorized));
    fixture.release();
    let mut refusals = Vec::new();
    for call in calls {
        refusals.extend(refusal(call).await);
    }
    assert_eq!((refusals, fixture.started()), (vec![Guard::Busy; 2], 3));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_of_one_tool_leaves_room_for_the_same_callers_other_calls() {
    let (fixture, handler) = Fixture::open(|limits| {
        (limits.running_per_caller, limits.running_per_tool) = (3, 2);
        limits.longest_wait = Duration::ZERO;
    });
    let _flood = [(); 6].map(|()| begin(&handler, "ann", "slow"));
    eventually("each call began or was refused", || {
        fixture.started() + fixture.audited().len() == 6
    });
    let quick = refusal(begin(&handler, "ann", "quick")).await;
    fixture.release();
    assert_eq!((quick, fixture.started()), (None, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_caller_leaves_room_for_another() {
    let (fixture, handler) = Fixture::open(|limits| {
        (limits.running, limits.running_per_caller, limits.running_per_tool) = (3, 2, 2);
        limits.longest_wait = Duration::ZERO;
    });
    let _flood =
        ["slow", "slow", "unstoppable", "unstoppable"].map(|tool| begin(&handler, "ann", tool));
    eventually("each call began or was refused", || {
        fixture.started() + fixture.audited().len() == 4
    });
    let ann = refusal(begin(&handler, "ann", "quick")).await;
    let bob = refusal(begin(&handler, "bob", "quick")).await;
    fixture.release();
    assert_eq!((ann, bob), (Some(Guard::Busy), None));
}

#[tokio::test(flavor = "multi_thread")]
async fn work_that_ignores_its_time_limit_keeps_its_permit() {
    let (fixture, handler) = Fixture::open(|limits| {
        (limits.running, limits.longest_wait) = (1, Duration::ZERO);
        limits.longest_call = Duration::from_millis(100);
    });
    assert_eq!(refusal(begin(&handler, "ann", "unstoppable")).await, Some(Guard::TimeLimit));
    let next = refusal(begin(&handler, "bob", "quick")).await;
    fixture.release();
    assert_eq!(next, Some(Guard::Busy));
}

#[tokio::test(flavor = "multi_thread")]
async fn scans_run_one_at_a_time_and_take_no_other_calls_permit() {
    let (fixture, handler) =
        Fixture::open(|limits| (limits.running, limits.longest_wait) = (1, Duration::ZERO));
    let _scan = begin(&handler, "ann", "scan_common_ports");
    eventually("the scan began", || fixture.started() == 1);
    let second = refusal(begin(&handler, "bob", "discover_hosts")).await;
    let lookup = refusal(begin(&handler, "ann", "quick")).await;
    let reader = Caller::new("eve", [Scope::Read]);
    let unscoped = handler.call(reader, "discover_hosts", json!({})).await;
    fixture.release();
    assert_eq!((second, lookup), (Some(Guard::Busy), None));
    assert!(matches!(unscoped.reply(), Reply::Refusal(no) if no.guard() == Guard::CallerScope));
}

#[tokio::test]
async fn an_operators_read_has_a_time_limit_and_keeps_its_permit() {
    let (fixture, handler) = Fixture::open(|limits| {
        limits.longest_call = Duration::from_millis(20);
        limits.admitted_per_tool = 1;
    });
    let (release, released) = std::sync::mpsc::channel::<()>();
    let operator = || Caller::new("lead", [Scope::Approve]);
    let stuck = handler.read_for_operator(operator(), move |_| released.recv_timeout(TIMEOUT / 4));
    assert_eq!(stuck.await, Err(Guard::TimeLimit));
    assert_eq!(handler.read_for_operator(operator(), |_| ()).await, Err(Guard::Busy));
    drop(release);
    assert!(fixture.audited().is_empty());
}

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::Caller;

use crate::client::{Client, lookup, lookup_for_rmcp, request};
use crate::fixture::eventually;

#[test]
fn no_input_at_all_is_a_clean_exit() {
    let mut client = Client::connect(Caller::local("ann"));
    client.close_input();
    assert_eq!(client.finish(), [] as [Value; 0]);
}

#[test]
fn a_long_call_on_a_last_line_with_no_newline_is_answered() {
    let mut client = Client::ready();
    client.write(lookup_for_rmcp(1, "slow").to_string());
    client.close_input();
    eventually("the work began", || client.fixture.started() == 1);
    // Longer than rmcp by itself would wait.
    std::thread::sleep(Duration::from_secs(6));
    client.fixture.release();
    let rest = client.finish();
    assert_eq!(rest.len(), 1);
    assert_eq!(rest[0]["result"]["structuredContent"]["site"], "North");
}

#[test]
fn a_script_may_write_everything_before_it_reads_anything() {
    let mut client = Client::ready();
    for id in 0..1_500 {
        client.send(&lookup(id, "quick"));
    }
    client.close_input();
    let replies = client.finish();
    assert!(replies.iter().all(|reply| reply["result"]["isError"] == false));
    assert_eq!(replies.iter().map(|reply| &reply["id"]).collect::<HashSet<_>>().len(), 1_500);
}

#[test]
fn a_broken_pipe_is_a_clean_exit_that_stops_the_work() {
    let mut client = Client::ready();
    let fixture = client.fixture.clone();
    client.send(&lookup(0, "slow"));
    eventually("the work began", || fixture.started() == 1);
    client.close_output();
    // More than a pipe holds, so some reply finds it closed.
    let lists = (1..=20).map(|id| format!("{}\n", request(id, "tools/list", json!({}))));
    client.write(lists.collect::<String>());
    client.finish();
    assert_eq!((fixture.stopped(), fixture.audited().len()), (1, 1));
}

#[test]
fn a_signal_is_a_clean_exit_while_input_is_open() {
    let client = Client::connect(Caller::local("ann"));
    client.signal.cancel();
    assert_eq!(client.finish(), [] as [Value; 0]);

    let mut client = Client::ready();
    let fixture = client.fixture.clone();
    client.send(&lookup(1, "slow"));
    eventually("the work began", || fixture.started() == 1);
    client.signal.cancel();
    assert_eq!(client.finish()[0]["result"]["isError"], true);
    assert_eq!((fixture.stopped(), fixture.audited().len()), (1, 1));
}

//! Plain calls, which the thread that reads them answers.

use std::time::Duration;

use serde_json::{Value, json};
use soc_core::port::Caller;

use crate::client::{Client, inline, lookup};
use crate::fixture::eventually;
use crate::messages::{for_rmcp, odd, plain};

/// After the reply to a ping, nothing is going on.
fn idle(mut client: Client) -> Client {
    client.ask("ping", json!({}));
    client
}

fn with_a_slow_call() -> Client {
    let mut client = idle(Client::ready());
    client.send(&lookup(7, "slow"));
    eventually("the work began", || client.fixture.started() == 1);
    client
}

fn exchange(client: &mut Client, message: &str) -> String {
    client.write(format!("{message}\n"));
    client.receive_text()
}

fn last_was_direct(client: &Client) -> bool {
    client.fixture.last_thread().as_deref() == Some("stdin")
}

#[test]
fn both_ways_give_the_same_bytes_in_every_revision() {
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] {
        let (mut client, is_inline) = (Client::connect(Caller::local("ann")), version > "2026");
        if !is_inline {
            client.initialize(version);
        }
        for message in plain(is_inline) {
            let expected = exchange(&mut client, &for_rmcp(&message));
            assert!(!last_was_direct(&client), "{message}");
            assert_eq!(exchange(&mut client, &message), expected);
            assert!(last_was_direct(&client), "{message}");
        }
        for message in odd().into_iter().chain(plain(!is_inline)) {
            let got = exchange(&mut client, &message);
            assert_eq!(got, exchange(&mut client, &for_rmcp(&message)), "{message}");
        }
    }
}

#[test]
fn a_call_that_needs_a_handshake_is_refused_without_one() {
    let mut client = Client::connect(Caller::local("ann"));
    let is_refused = |client: &mut Client| {
        client.send(&lookup(1, "quick"));
        client.receive().get("error").is_some()
    };
    assert!(is_refused(&mut client));
    client.ask("tools/list", json!({"_meta": inline("2026-07-28")}));
    assert!(is_refused(&mut client));
    client.initialize("2025-11-25");
    assert!(is_refused(&mut idle(client)));
}

#[test]
fn during_a_long_call_other_lines_are_served_and_its_id_is_in_use() {
    let mut client = with_a_slow_call();
    client.send(&lookup(7, "quick"));
    assert_eq!(client.receive()["error"]["code"], -32600);
    client.send(&lookup(8, "quick"));
    assert_eq!(client.receive()["id"], 8);
    client.close_input();
    client.fixture.release();
    assert_eq!(client.receive()["result"]["structuredContent"]["site"], "North");
    assert!(last_was_direct(&client));
    assert_eq!(client.finish(), [] as [Value; 0]);
}

#[test]
fn a_cancelled_call_stops_and_is_audited_but_not_answered() {
    let mut client = with_a_slow_call();
    let params = json!({"requestId": 7});
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    eventually("the call was audited", || client.fixture.audited().len() == 1);
    assert!(last_was_direct(&client) && client.fixture.stopped() == 1);
    client.close_input();
    assert_eq!(client.finish(), [] as [Value; 0]);
}

#[test]
fn a_call_past_its_time_is_refused_once_and_told_to_stop() {
    for (tool, stopped) in [("unstoppable", 0), ("slow", 1)] {
        let mut client = Client::with_limits(Caller::local("ann"), |limits| {
            limits.longest_call = Duration::from_millis(100);
        });
        client.initialize("2025-11-25");
        let mut client = idle(client);
        let fixture = client.fixture.clone();
        client.send(&lookup(1, tool));
        assert!(client.receive_text().contains("timeout"));
        eventually("the work stopped", || fixture.stopped() == stopped);
        fixture.release();
        client.close_input();
        assert_eq!((client.finish().len(), fixture.audited().len()), (0, 1));
    }
}

#[test]
fn a_reply_that_meets_a_broken_pipe_ends_the_session() {
    let mut client = idle(Client::ready());
    client.close_output();
    // The client's end closes once it has read one more line.
    eventually("the server ended", || !client.try_send(&lookup(1, "quick")) || client.has_ended());
    client.finish();
}

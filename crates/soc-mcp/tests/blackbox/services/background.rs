//! Polls beside a running server, beside each other, and cut off.

use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use mcp_check::wire::Target;
use serde_json::{Value, json};
use soc_poll::stand_in::{Response, Server};

use super::{CONFIG, Feed, LIST, asks_for_indicators, configured, coverage, feed_at, run, sync};
use crate::support::{Session, TRANSPORTS, Transport, eventually, json_lines, signal};

const PATIENCE: Duration = Duration::from_mins(1);

/// A feed that says when it is asked, and replies only once the sender is dropped.
fn hanging_feed() -> (Server, Receiver<()>, Sender<()>) {
    let ((tell, asked), (hold, held)) = (mpsc::channel(), mpsc::channel());
    let server = Server::start(move |_| {
        let _ = (tell.send(()), held.recv_timeout(PATIENCE));
        Response::new(200, LIST)
    });
    (server.unwrap(), asked, hold)
}

fn look_up(session: &mut Session) -> Value {
    session.ask("get_threat_intel", json!({"ioc": "203.0.113.7"}))
}

/// The first answer without a warning. None may say that the indicator is not listed.
fn wait_for_feed(session: &mut Session) {
    let is_whole = |answer: &Value| answer["coverage"]["complete"] == true;
    assert_eq!(eventually("the feed", || Some(look_up(session)).filter(is_whole))["found"], true);
}

#[test]
fn a_server_answers_while_a_poll_hangs_and_then_serves_its_records() {
    for transport in TRANSPORTS {
        let (server, asked, hold) = hanging_feed();
        let sandbox = configured(&feed_at(&server, "[[source]]\npath = 'own.txt'"));
        let mut session = sandbox.connect(transport, &CONFIG);
        asked.recv_timeout(PATIENCE).unwrap();
        // The status is that of the last look at the files, which may precede the poll.
        eventually("the poll to show", || {
            let answer = look_up(&mut session);
            assert_eq!(coverage(&answer), json!([false, ["not_polled"]]));
            answer.to_string().contains("a poll is under way").then_some(())
        });
        drop(hold);
        wait_for_feed(&mut session);
    }
}

#[test]
fn a_poll_that_hangs_does_not_hold_up_the_shutdown() {
    let (server, asked, _hold) = hanging_feed();
    let sandbox = configured(&feed_at(&server, ""));
    let mut session = sandbox.connect(Transport::Stdio, &CONFIG);
    asked.recv_timeout(PATIENCE).unwrap();
    assert!(session.close(PATIENCE / 2).is_some_and(|status| status.success()));

    let (server, asked, _hold) = hanging_feed();
    let sandbox = configured(&feed_at(&server, ""));
    let mut http = sandbox.http(&CONFIG);
    asked.recv_timeout(PATIENCE).unwrap();
    // Once it answers, it has taken over the signal.
    Target::http(&http.url).connect().unwrap();
    signal(http.child.id(), "TERM");
    assert!(eventually("the server's end", || http.child.try_wait().unwrap()).success());
    let listed = run(&sandbox, &["call", "list_sources"]).json();
    assert_eq!(listed["sources"][0]["service"]["poll"], "not_polled");
}

#[test]
fn several_processes_poll_once_between_them() {
    let (server, asked, hold) = hanging_feed();
    let sandbox = configured(&feed_at(&server, ""));
    let mut sessions = [(); 2].map(|()| sandbox.connect(Transport::Stdio, &CONFIG));
    asked.recv_timeout(PATIENCE).unwrap();
    let log = std::fs::File::create(sandbox.path("sync.log")).unwrap();
    let mut command = sandbox.command(&["sync", "--json", CONFIG[0], CONFIG[1]]);
    let waiting = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    eventually("sync to wait", || {
        let log = std::fs::read_to_string(sandbox.path("sync.log")).unwrap();
        log.contains("bad: waiting for another process").then_some(())
    });
    drop(hold);
    let report: Value =
        serde_json::from_slice(&waiting.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(report["services"][0]["added"], 2);
    sessions.iter_mut().for_each(wait_for_feed);
    assert_eq!(server.take_requests().len(), 1);
}

#[test]
fn a_failed_poll_is_in_the_servers_log() {
    let feed = Feed::new("");
    feed.replies(403, "");
    let sandbox = feed.sandbox("");
    let session = sandbox.connect(Transport::Stdio, &CONFIG);
    let is_failure = |line: &Value| line["event"] == "poll_failed";
    let line = eventually("the log", || json_lines(&session.log()).into_iter().find(is_failure));
    assert_eq!([&line["source"], &line["cause"]], ["bad", "no_permission"]);
}

#[test]
fn a_poll_that_is_killed_loses_and_doubles_nothing() {
    let indicator = |number: u8, day: u8, address: u8| {
        json!({
            "type": "indicator", "spec_version": "2.1", "pattern_type": "stix",
            "id": format!("indicator--00000000-0000-4000-8000-{number:012}"),
            "modified": format!("2025-03-0{day}T00:00:00Z"), "valid_from": "2025-03-01T00:00:00Z",
            "pattern": format!("[ipv4-addr:value = '203.0.113.{address}']"),
        })
    };
    let ((tell, asked), (hold, held)) = (mpsc::channel(), mpsc::channel::<()>());
    // The second poll has two pages: an update, and then a new indicator.
    let server = Server::start(move |request| {
        let is_first = request.parameter("added_after").is_none();
        let (page, day) = match request.parameter("next") {
            _ if !asks_for_indicators(request) => (json!({}), 1),
            _ if is_first => (json!({"objects": [indicator(1, 1, 1), indicator(2, 1, 2)]}), 1),
            None => (json!({"objects": [indicator(2, 2, 20)], "more": true, "next": "n"}), 2),
            Some(_) => {
                let _ = (tell.send(()), held.recv_timeout(PATIENCE));
                (json!({"objects": [indicator(3, 3, 3)]}), 3)
            }
        };
        Response::json(200, &page)
            .header("X-TAXII-Date-Added-Last", format!("2025-03-0{day}T00:00:00Z"))
    });
    let server = server.unwrap();
    let sandbox = configured(&super::taxii_at(&server));
    let served = || {
        let text = "text=203.0.113.1 203.0.113.2 203.0.113.3 203.0.113.20";
        let answer = run(&sandbox, &["call", "check_indicators", text]).json();
        let rows = answer["indicators"].as_array().unwrap().iter();
        let listed = rows.filter(|row| row["classification"] != "unknown");
        let listed = Vec::from_iter(listed.map(|row| row["ioc"].as_str().unwrap()));
        (listed.join(" ").replace("203.0.113", ""), answer["coverage"]["records"].as_u64().unwrap())
    };
    sync(&sandbox);
    let mut polling = sandbox.command(&["sync", CONFIG[0], CONFIG[1]]).spawn().unwrap();
    asked.recv_timeout(PATIENCE).unwrap();
    polling.kill().and_then(|()| polling.wait()).unwrap();
    drop(hold);
    assert_eq!(served(), (".1 .2".into(), 2));
    sync(&sandbox);
    assert_eq!(served(), (".1 .3 .20".into(), 3));
}

use std::io::{ErrorKind, Read, Write};
use std::time::Duration;

use mcp_handler::MAX_MESSAGE_BYTES;
use serde_json::json;
use soc_core::port::Scope;

use crate::fixture::eventually;
use crate::server::{Reply, TestServer, token};

#[test]
fn a_body_over_the_limit_is_refused_whether_declared_or_chunked() {
    let server = TestServer::start("");
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}).to_string();
    for (length, status) in
        [(MAX_MESSAGE_BYTES + 1, 413), (5 * MAX_MESSAGE_BYTES, 413), (MAX_MESSAGE_BYTES, 200)]
    {
        let request = server.lookup("quick").body(" ".repeat(length - ping.len()) + &ping);
        assert_eq!((request.status(), request.chunked().status()), (status, status), "{length}");
    }
    let elsewhere = server.request("POST", "/console").body(" ".repeat(MAX_MESSAGE_BYTES + 1));
    assert_eq!(elsewhere.chunked().status(), 413);
    assert_eq!(server.lookup("quick").header("X-Filler", &"x".repeat(200_000)).status(), 431);
}

#[test]
fn a_caller_past_its_rate_waits_and_others_do_not() {
    let (ann, bob) = (token("ann", &[Scope::Read]), token("bob", &[Scope::Read]));
    let server =
        TestServer::start(&format!("calls_per_second = 1\n{}{}", ann.config(), bob.config()));
    let as_ann = server.lookup("quick").bearer(ann.secret());
    let replies: Vec<Reply> = (0..30).map(|_| as_ann.send()).collect();
    let refused: Vec<_> = replies.iter().filter(|reply| reply.status == 429).collect();
    assert!(replies[0].status == 200 && !refused.is_empty());
    assert!(refused.iter().all(|reply| reply.header("retry-after") == Some("1")));
    assert_eq!(server.lookup("quick").bearer(bob.secret()).status(), 200);
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(as_ann.status(), 200);

    server.shut_down();
    let sums = server.sums("rate_limited");
    assert_eq!((sums.len(), &sums[0]["sources"]), (1, &json!({"ann": refused.len()})));
}

#[test]
fn other_pages_are_limited_by_address_and_healthz_is_not() {
    let server = TestServer::start("calls_per_second = 1");
    assert!((0..30).any(|_| server.request("GET", "/console").status() == 429));
    assert!((0..30).all(|_| server.request("GET", "/healthz").status() == 200));
}

#[test]
fn a_rate_of_zero_is_no_limit() {
    let server = TestServer::start("calls_per_second = 0");
    assert!((0..400).all(|_| server.request("GET", "/mcp").status() == 405));
}

#[test]
fn connections_past_the_limit_are_turned_away_until_one_closes() {
    for setting in ["max_connections", "max_connections_per_address"] {
        let server = TestServer::start(&format!("{setting} = 2\nrequest_timeout_seconds = 600"));
        let (first, _second) = (server.connect(), server.connect());
        assert_eq!(Reply::read(server.connect()).status, 503);
        drop(first);
        eventually("there was room again", || {
            let (mut stream, mut reply) = (server.connect(), String::new());
            let sent = stream.write_all(server.lookup("quick").text().as_bytes());
            sent.and_then(|()| stream.read_to_string(&mut reply)).is_ok() && reply.contains("North")
        });
    }
}

#[test]
fn a_client_that_never_finishes_its_headers_is_dropped() {
    let server = TestServer::start("request_timeout_seconds = 1");
    let (silent, mut slow) = (server.connect(), server.connect());
    slow.write_all(b"POST /mcp HTTP/1.1\r\nHost: loc").unwrap();
    for mut stream in [silent, slow] {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn a_client_that_never_finishes_its_body_gets_408_but_a_slow_call_is_answered() {
    let server = TestServer::start("request_timeout_seconds = 1");
    let call = server.lookup("slow").begin();
    eventually("the work began", || server.fixture.started() == 1);
    assert_eq!(server.lookup("quick").header("Content-Length", "5000").status(), 408);
    server.fixture.release();
    assert_eq!(Reply::read(call).json()["result"]["isError"], false);
}

#[test]
fn a_client_that_never_reads_is_dropped() {
    let server = TestServer::start("request_timeout_seconds = 1\ncalls_per_second = 0");
    let lists = server.rpc("tools/list", json!({})).without("Connection").text().repeat(1_000);
    let mut stream = server.connect();
    stream.set_write_timeout(Some(Duration::from_millis(100))).unwrap();
    let mut sent = 0;
    eventually("the server hung up", || {
        match stream.write(&lists.as_bytes()[sent % lists.len()..]) {
            Ok(bytes) => sent += bytes,
            Err(error) => {
                return !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut);
            }
        }
        false
    });
}

#[test]
fn a_sum_names_few_sources_however_many_there_are() {
    let tokens: Vec<_> = (0..20).map(|n| token(&format!("caller{n}"), &[Scope::Read])).collect();
    let tables: String = tokens.iter().map(|token| token.config()).collect();
    let server = TestServer::start(&format!("calls_per_second = 1\n{tables}"));
    for token in &tokens {
        let request = server.request("GET", "/mcp").bearer(token.secret());
        eventually("the caller was limited", || request.status() == 429);
    }
    server.shut_down();
    let sum = &server.sums("rate_limited")[0];
    assert_eq!(sum["sources"].as_object().unwrap().len(), 16);
    assert_eq!((&sum["count"], &sum["from_other_sources"]), (&json!(20), &json!(4)));
}

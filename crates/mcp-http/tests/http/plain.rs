//! Plain calls, which take the short way past rmcp.

use serde_json::json;

use crate::fixture::{Fixture, eventually};
use crate::messages::{for_rmcp, odd, plain};
use crate::server::{Request, TestServer};

fn assert_same(request: &Request<'_>, message: &str) {
    let [one, other] = [message.to_owned(), for_rmcp(message)].map(|body| {
        let reply = request.clone().body(body).send();
        (reply.status, reply.header("content-type").map(str::to_owned), reply.body)
    });
    assert_eq!(one, other, "{}\n{message}", request.text());
}

fn head<'s>(server: &'s TestServer, version: &str, message: &str) -> Request<'s> {
    let tool = message.split(r#""name":""#).nth(1).and_then(|rest| rest.split('"').next());
    let request = server.rpc("tools/call", json!({})).header("MCP-Protocol-Version", version);
    request.header("Mcp-Method", "tools/call").header("Mcp-Name", tool.unwrap_or("quick"))
}

#[test]
fn both_ways_give_the_same_bytes_in_every_revision() {
    let (server, (_, handler)) = (TestServer::start("calls_per_second = 0"), Fixture::open(|_| {}));
    let is_plain = |message: &str| handler.plain_call(message.as_bytes()).is_some();
    let plain = [plain(false), plain(true)].concat();
    assert!(plain.iter().all(|message| is_plain(message) && !is_plain(&for_rmcp(message))));
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] {
        for message in plain.iter().chain(&odd()) {
            assert_same(&head(&server, version, message), message);
        }
    }
}

#[test]
fn unusual_headers_are_for_rmcp_to_judge() {
    let server = TestServer::start("calls_per_second = 0");
    for (version, is_inline) in [("2025-11-25", false), ("2026-07-28", true)] {
        let message = &plain(is_inline)[0];
        let usual = head(&server, version, message);
        for name in ["Accept", "Content-Type", "MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"] {
            assert_same(&usual.clone().without(name), message);
            for value in ["application/json", "text/plain", "2025-01-01", "broken", "é", version] {
                assert_same(&usual.clone().header(name, value), message);
                assert_same(&usual.clone().also(name, value), message);
            }
        }
        assert_same(
            &usual.clone().also("Mcp-Session-Id", "a").also("Mcp-Session-Id", "b"),
            message,
        );
        assert_same(&usual.method("PUT"), message);
    }
}

#[test]
fn a_call_whose_client_has_gone_stops_and_is_audited_even_if_it_never_ran() {
    let (fixture, handler) =
        Fixture::open(|limits| (limits.running_per_tool, limits.admitted_per_tool) = (1, 2));
    let server = TestServer::serve("", fixture.clone(), handler, |server| server);
    let running = server.lookup("slow").begin();
    eventually("the work began", || fixture.started() == 1);
    let waiting = [(); 2].map(|()| server.lookup("slow").begin());
    eventually("one waits, as the other was refused", || fixture.audited().len() == 1);
    drop(waiting);
    eventually("the waiting call was audited", || fixture.audited().len() == 2);
    drop(running);
    eventually("the running call was audited", || fixture.audited().len() == 3);
    assert_eq!((fixture.started(), fixture.stopped()), (1, 1));
}

use serde_json::json;

use crate::fixture::CANARY;
use crate::server::{Request, TestServer};

const SECTION: &str = r#"
    allowed_hosts = ["SOC.example.com", "gate.example.com:8443"]
    allowed_origins = ["https://Chat.example.com:443/"]
"#;

fn every_route(server: &TestServer) -> [Request<'_>; 4] {
    let get = |path| server.request("GET", path);
    [
        server.lookup("quick"),
        get("/healthz"),
        get("/console"),
        get("/.well-known/oauth-protected-resource"),
    ]
}

#[test]
fn a_foreign_host_is_refused_on_every_route() {
    let server = TestServer::start(SECTION);
    for request in every_route(&server) {
        for host in [
            CANARY,
            "",
            "localhost.evil.example",
            "127.0.0.1.evil.example",
            "soc.example.com.evil.example",
            "evil.example@localhost",
            "localhost:80@evil.example",
            "localhost:evil",
            "gate.example.com",
            "gate.example.com:8444",
        ] {
            assert_eq!(request.clone().header("Host", host).status(), 403, "{host}");
        }
        assert_eq!(request.clone().without("Host").status(), 403);
        assert_eq!(request.also("Host", "evil.example").status(), 403);
    }
    assert_eq!(server.request("GET", "http://evil.example/healthz").status(), 403);
    assert!(server.fixture.audited().is_empty());
    server.shut_down();
    assert_eq!(server.sums("request_refused")[0]["reasons"], json!({"host_not_allowed": 49}));
}

#[test]
fn loopback_and_listed_hosts_are_served_and_only_healthz_takes_any_address() {
    let server = TestServer::start(SECTION);
    for host in
        ["localhost", "LOCALHOST:1", "[::1]:8000", "soc.example.com:9", "gate.example.com:8443"]
    {
        assert_eq!(server.lookup("quick").header("Host", host).status(), 200, "{host}");
    }
    let statuses = every_route(&server).map(|it| it.header("Host", "192.0.2.7:8000").status());
    assert_eq!(statuses, [403, 200, 403, 403]);
}

#[test]
fn a_foreign_origin_is_refused_on_every_route() {
    let server = TestServer::start(SECTION);
    let own = format!("http://{}", server.address);
    for request in every_route(&server) {
        for origin in [
            &format!("https://{CANARY}.example"),
            "null",
            "",
            "http://127.0.0.1:1",
            "http://chat.example.com",
            "https://chat.example.com.evil.example",
        ] {
            let reply = request.clone().header("Origin", origin).send();
            assert_eq!((reply.status, reply.header("access-control-allow-origin")), (403, None));
        }
        assert_eq!(request.also("Origin", &own).also("Origin", "null").status(), 403);
    }
    assert_eq!(server.lookup("quick").header("Origin", &own).status(), 200);
}

#[test]
fn a_listed_origin_may_read_mcp_and_no_other_page() {
    let server = TestServer::start(SECTION);
    let origin = "https://chat.example.com";
    let shared = |request: Request<'_>| {
        let reply = request.header("Origin", origin).send();
        (reply.status, reply.header("access-control-allow-origin") == Some(origin))
    };
    assert_eq!(shared(server.request("OPTIONS", "/mcp")), (204, true));
    assert_eq!(shared(server.lookup("quick")), (200, true));
    assert_eq!(shared(server.request("GET", "/healthz")), (200, false));
}

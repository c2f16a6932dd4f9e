use serde_json::json;
use sha2::{Digest, Sha256};
use soc_core::port::Scope;

use crate::fixture::{CANARY, eventually};
use crate::server::{TestServer, token};

#[test]
fn no_token_and_a_wrong_one_get_401_and_reach_no_tool() {
    let ann = token("ann", &[Scope::Read]);
    let server = TestServer::start(ann.config());
    let reply = server.lookup("quick").send();
    assert_eq!(
        (reply.status, reply.header("www-authenticate")),
        (401, Some(r#"Bearer realm="soc-mcp""#))
    );
    let in_query = format!("/mcp?access_token={}", ann.secret());
    assert_eq!(server.request("POST", &in_query).status(), 401);

    let call = || server.lookup("quick");
    for request in [
        call().bearer(CANARY),
        call().bearer(""),
        call().bearer(&format!("{}x", ann.secret())),
        call().bearer(&hex::encode(Sha256::digest(ann.secret()))),
        call().header("Authorization", ann.secret()),
        call().header("Authorization", &format!("Basic {}", ann.secret())),
        call().bearer(ann.secret()).also("Authorization", "Bearer other"),
    ] {
        let reply = request.send();
        assert_eq!(reply.status, 401);
        assert!(reply.header("www-authenticate").unwrap().ends_with(r#"error="invalid_token""#));
    }
    assert!(server.fixture.audited().is_empty());
    assert_eq!(call().header("Authorization", &format!("bearer {}", ann.secret())).status(), 200);
    assert_eq!(server.request("GET", "/.well-known/oauth-protected-resource").status(), 404);
}

#[test]
fn a_token_has_its_own_name_and_scopes() {
    let (ann, bob) = (token("ann", &[Scope::Read]), token("bob", &[Scope::Scan]));
    let server = TestServer::start(&format!("{}{}", ann.config(), bob.config()));
    let sees = |secret| {
        let reply = server.rpc("tools/list", json!({})).bearer(secret).send();
        (reply.lists("quick"), reply.lists("scan_common_ports"))
    };
    assert_eq!((sees(ann.secret()), sees(bob.secret())), ((true, false), (false, true)));
    for secret in [ann.secret(), bob.secret()] {
        server.lookup("quick").bearer(secret).send();
    }
    let calls =
        server.fixture.audited().into_iter().map(|it| json!([it.principal, it.result_code]));
    assert_eq!(json!(calls.collect::<Vec<_>>()), json!([["ann", "OK"], ["bob", "forbidden"]]));
}

#[test]
fn loopback_with_no_auth_has_every_tool_and_ignores_a_gateways_header() {
    let server = TestServer::start("");
    assert!(server.rpc("tools/list", json!({})).bearer(CANARY).send().lists("scan_common_ports"));
}

#[test]
fn an_anonymous_caller_only_reads_and_a_wrong_token_is_not_anonymous() {
    let bob = token("bob", &[Scope::Scan]);
    for tables in ["", bob.config()] {
        let server = TestServer::start(&format!("allow_anonymous = true\n{tables}"));
        let reply = server.rpc("tools/list", json!({})).send();
        assert!(reply.lists("quick") && !reply.lists("scan_common_ports"));
        server.rpc("tools/call", json!({"name": "show_scope_policy"})).send();
        let call = &server.fixture.audited()[0];
        assert_eq!(
            (call.principal.as_deref(), call.result_code),
            (Some("anonymous@127.0.0.1"), "forbidden")
        );
        let expected = if tables.is_empty() { 200 } else { 401 };
        assert_eq!(server.lookup("quick").bearer(CANARY).status(), expected);
    }
}

#[test]
fn failed_logins_are_one_record_at_shutdown_that_holds_no_token() {
    let server = TestServer::start(token("ann", &[Scope::Read]).config());
    for attempt in 0..100 {
        assert_eq!(server.lookup("quick").bearer(&format!("{CANARY}{attempt}")).status(), 401);
    }
    server.lookup("quick").send();
    server.shut_down();
    assert_eq!(server.fixture.audited().len(), 1);
    let sum = json!({
        "count": 101,
        "reasons": {"invalid_token": 100, "no_token": 1},
        "sources": {"127.0.0.1": 101},
        "from_other_sources": 0,
    });
    assert_eq!(server.sums("auth_failed"), [sum]);
    assert!(!json!(server.fixture.audited()).to_string().contains(CANARY));
}

#[test]
fn failed_logins_are_recorded_while_the_server_runs_and_only_once() {
    let ann = token("ann", &[Scope::Read]);
    let server = TestServer::start(&format!("summary_seconds = 1\n{}", ann.config()));
    server.lookup("quick").send();
    eventually("the sum was written", || server.sums("auth_failed").len() == 1);
    server.shut_down();
    assert_eq!(server.fixture.audited().len(), 1);
}

#[test]
fn a_new_token_is_fresh_and_its_config_does_not_hold_it() {
    let [first, second] = [(); 2].map(|()| token("ann", &[Scope::Scan, Scope::Read, Scope::Read]));
    assert_ne!(first.secret(), second.secret());
    assert_eq!(first.secret().strip_prefix("socmcp_").unwrap().len(), 43);
    let hash = hex::encode(Sha256::digest(first.secret()));
    assert_eq!(
        first.config(),
        format!(
            "[[http.token]]\nname = \"ann\"\nsha256 = \"{hash}\"\nscopes = [\"read\", \"scan\"]\n"
        )
    );
}

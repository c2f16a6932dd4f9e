//! Scopes under a provider's names, and the challenges that lead a client to them.

use serde_json::{Value, json};
use soc_core::port::Scope;

use crate::issuer::{Issuer, Key};
use crate::server::{Reply, TestServer, token};

const METADATA: &str = "/.well-known/oauth-protected-resource";

pub(crate) fn start(more: &str) -> (Key, TestServer) {
    let key = Key::load("p256");
    let server = TestServer::start(&Issuer::start(Some(vec![key.public()])).section(more));
    (key, server)
}

/// The status, and the `scope` of the challenge.
pub(crate) fn asked(reply: &Reply) -> (u16, Option<&str>) {
    let scope = reply.header("www-authenticate").and_then(|it| it.split_once(", scope=\""));
    (reply.status, scope.map(|(_, rest)| rest.strip_suffix('"').unwrap()))
}

fn policy(server: &TestServer, token: &str) -> Reply {
    server.rpc("tools/call", json!({"name": "show_scope_policy"})).bearer(token).send()
}

fn supported(server: &TestServer) -> Value {
    server.request("GET", METADATA).send().json()["scopes_supported"].take()
}

#[test]
fn clients_ask_under_one_name_and_tokens_hold_another() {
    let (key, server) = start("advertised_scope = 'api://APP/{scope}'");
    let scp = |scp: &str| key.sign(json!({"scope": null, "scp": scp}));
    assert_eq!(
        supported(&server),
        json!(["api://APP/read", "api://APP/scan", "api://APP/respond"])
    );
    // No tool here has `respond`.
    let all = Some("api://APP/read api://APP/scan");
    assert_eq!(asked(&server.lookup("quick").send()), (401, all));
    assert_eq!(asked(&policy(&server, "nonsense")), (401, all));
    assert_eq!(asked(&policy(&server, &scp("api://APP/scan"))), (403, all));
    assert_eq!(policy(&server, &scp("scan")).json()["result"]["isError"], false);
}

#[test]
fn a_call_that_lacks_a_scope_is_audited_and_asked_to_step_up_but_never_to_approve() {
    let bob = token("bob", &[Scope::Read]);
    let names = "scope_prefix = 'soc:'\nadvertised_scope = 'soc:{scope}'";
    let (key, server) = start(&format!("{names}\n{}", bob.config()));
    let reply = policy(&server, &key.sign(json!({"scope": "soc:respond soc:approve"})));
    assert_eq!(asked(&reply), (403, Some("soc:scan soc:respond")));
    let challenge = reply.header("www-authenticate").unwrap();
    assert!(challenge.contains(r#"error="insufficient_scope""#) && challenge.contains(METADATA));
    // A static token cannot be widened, so it gets the same refusal with no challenge.
    let plain = policy(&server, bob.secret());
    assert_eq!((asked(&plain), &plain.body), ((200, None), &reply.body));
    let audited = server.fixture.audited();
    assert_eq!(Vec::from_iter(audited.iter().map(|it| it.result_code)), ["forbidden"; 2]);
}

#[test]
fn without_advertised_scopes_a_call_that_lacks_one_gets_the_plain_refusal() {
    let (key, server) = start("");
    let reply = policy(&server, &key.sign(json!({"scope": "read"})));
    assert_eq!(asked(&reply), (200, None));
    assert_eq!(reply.json()["result"]["isError"], true);
}

#[test]
fn where_roles_decide_there_is_nothing_to_step_up_to() {
    for (advertised, scope, listed) in
        [("openid soc", Some("openid soc"), json!(["openid", "soc"])), ("", None, Value::Null)]
    {
        let (key, server) =
            start(&format!("scope_claim = 'roles'\nadvertised_scope = '{advertised}'"));
        assert_eq!(asked(&server.lookup("quick").send()), (401, scope));
        assert_eq!(supported(&server), listed);
        let reply = policy(&server, &key.sign(json!({"roles": ["read"]})));
        assert_eq!(asked(&reply), (200, None));
        assert_eq!(reply.json()["result"]["isError"], true);
    }
}

#[test]
fn a_claim_is_found_by_its_path_even_through_names_with_dots() {
    let of = |client: &str, roles: Value| json!({"resource_access": {client: {"roles": roles}}});
    let url = "https://example.com/roles";
    for (path, good, bad) in [
        (
            "realm_access.roles",
            json!({"realm_access": {"roles": ["read"]}}),
            json!({"roles": ["read"]}),
        ),
        (
            "resource_access.soc.roles",
            of("soc", json!("scan read")),
            of("soc", json!({"read": true})),
        ),
        (
            "resource_access.soc.example.com.roles",
            of("soc.example.com", json!(["read"])),
            of("soc", json!(["read"])),
        ),
        (url, json!({url: ["read"]}), json!({url: [], "https://example": {"com/roles": ["read"]}})),
    ] {
        let (key, server) = start(&format!("scope_claim = '{path}'"));
        let status = |claims| server.lookup("quick").bearer(&key.sign(claims)).status();
        assert_eq!([good, bad].map(status), [200, 403], "{path}");
    }
}

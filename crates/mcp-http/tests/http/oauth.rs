use std::time::Instant;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, EncodingKey, get_current_timestamp};
use serde_json::{Value, json};
use soc_core::port::Scope;

use crate::fixture::{CANARY, eventually};
use crate::issuer::{AUDIENCE, ISSUER, Issuer, Key, fixture_path};
use crate::server::{TestServer, token};

/// A provider with one key, and a server that trusts it.
fn start(more: &str) -> (Key, Issuer, TestServer) {
    let key = Key::load("rsa-first");
    let issuer = Issuer::start(Some(vec![key.public()]));
    let server = TestServer::start(&issuer.section(more));
    assert_eq!(status(&server, &key.sign(json!({}))), 200);
    (key, issuer, server)
}

fn status(server: &TestServer, token: &str) -> u16 {
    server.rpc("ping", json!({})).bearer(token).status()
}

#[test]
fn a_token_gives_its_subject_and_scopes_beside_static_tokens() {
    let bob = token("bob", &[Scope::Read]);
    let (key, _issuer, server) = start(bob.config());
    assert_eq!(status(&server, bob.secret()), 200);
    for (claims, reads, scans) in [
        (json!({"aud": ["other", AUDIENCE]}), true, false),
        (json!({"scope": "scan reader"}), false, true),
        (json!({"scope": null, "scp": ["read", "scan"]}), true, true),
    ] {
        let reply = server.rpc("tools/list", json!({})).bearer(&key.sign(claims)).send();
        assert_eq!((reply.lists("quick"), reply.lists("scan_common_ports")), (reads, scans));
    }
    for subject in ["auth0|42", &format!("\u{1b}[2J{CANARY}")] {
        server.lookup("quick").bearer(&key.sign(json!({"sub": subject}))).send();
    }
    let names: Vec<String> =
        server.fixture.audited().into_iter().filter_map(|it| it.principal).collect();
    assert_eq!(names[0], "oauth:auth0|42");
    assert_eq!(names[1].strip_prefix("oauth#").map(hex::decode).unwrap().unwrap().len(), 32);
}

#[test]
fn a_token_with_none_of_our_scopes_gets_403() {
    let (key, _issuer, server) = start("");
    let reply = server.lookup("quick").bearer(&key.sign(json!({"scope": "openid"}))).send();
    assert_eq!(reply.status, 403);
    assert!(reply.header("www-authenticate").unwrap().contains(r#"error="insufficient_scope""#));
}

#[test]
fn scopes_may_have_a_claim_and_a_prefix_of_their_own() {
    let key = Key::load("p256");
    let issuer = Issuer::start(Some(vec![json!({"kty": "future"}), json!(7), key.public()]));
    let server =
        TestServer::start(&issuer.section("scope_claim = \"roles\"\nscope_prefix = \"soc:\""));
    assert_eq!(status(&server, &key.sign(json!({"roles": ["soc:read"]}))), 200);
    assert_eq!(status(&server, &key.sign(json!({"roles": ["read"], "scope": "soc:read"}))), 403);
}

#[test]
fn wrong_or_missing_claims_are_refused() {
    let (key, _issuer, server) = start("");
    let now = get_current_timestamp();
    for changes in [
        json!({"iss": format!("https://{CANARY}.example")}),
        json!({"iss": format!("{ISSUER}/")}),
        json!({"iss": null}),
        json!({"aud": CANARY}),
        json!({"aud": []}),
        json!({"aud": null}),
        json!({"exp": now - 45}),
        json!({"exp": "never"}),
        json!({"exp": null}),
        json!({"nbf": now + 3_000}),
        json!({"sub": ""}),
        json!({"sub": null}),
    ] {
        assert_eq!(status(&server, &key.sign(changes.clone())), 401, "{changes}");
    }
    server.shut_down();
    let reasons = &server.sums("auth_failed")[0]["reasons"];
    assert_eq!(*reasons, json!({"expired_token": 1, "invalid_token": 11}));
}

#[test]
fn only_a_published_public_key_with_its_own_algorithm_signs() {
    let key = Key::load("rsa-first");
    let shared = |id: &str, secret: &[u8]| Key {
        id: id.to_owned(),
        algorithm: Algorithm::HS256,
        private: EncodingKey::from_secret(secret).unwrap(),
    };
    let secret = shared("secret", &[7; 32]);
    let for_encryption = Key::load("rsa-second");
    let mut keys = vec![key.public(), secret.public(), for_encryption.public()];
    keys[2]["use"] = json!("enc");
    let issuer = Issuer::start(Some(keys));
    let server = TestServer::start(&issuer.section(""));

    let good = key.sign(json!({}));
    assert_eq!(status(&server, &good), 200);
    let [header, claims, signature] = good.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let part = |json: Value| URL_SAFE_NO_PAD.encode(json.to_string());
    let richer = key.sign(json!({"scope": "read approve"}));
    let modulus = URL_SAFE_NO_PAD.decode(key.public()["n"].as_str().unwrap()).unwrap();
    let forgeries = [
        format!("{}.{claims}.", part(json!({"alg": "none", "kid": key.id}))),
        format!("{}.{claims}.{signature}", part(json!({"alg": "None"}))),
        format!("{header}.{claims}."),
        format!("{header}.{}.{signature}", richer.split('.').nth(1).unwrap()),
        shared(&key.id, &modulus).sign(json!({})),
        shared(&key.id, key.public().to_string().as_bytes()).sign(json!({})),
        secret.sign(json!({})),
        for_encryption.sign(json!({})),
        Key { id: key.id.clone(), ..for_encryption }.sign(json!({})),
        Key { id: key.id.clone(), ..Key::load("p256") }.sign(json!({})),
        Key { algorithm: Algorithm::PS256, ..key }.sign(json!({})),
        CANARY.to_owned(),
    ];
    assert_eq!(forgeries.map(|forgery| status(&server, &forgery)), [401; 12]);
}

#[test]
fn rotation_brings_the_new_key_in_and_takes_the_old_one_out() {
    let (old, issuer, server) = start("refresh_seconds = 1");
    let new = Key::load("rsa-second");
    let (old_token, new_token) = (old.sign(json!({})), new.sign(json!({})));
    issuer.publish(Some(vec![new.public()]));
    // Asked first, since a known key causes no fetch: only the timer can withdraw it.
    eventually("the old key was refused", || status(&server, &old_token) == 401);
    assert_eq!(status(&server, &new_token), 200);
}

#[test]
fn unknown_keys_cause_one_fetch_in_ten_seconds_which_finds_a_new_key() {
    let began = Instant::now();
    let (_, issuer, server) = start("");
    let new = Key::load("p256");
    for attempt in 0..60 {
        let stranger = Key { id: format!("{CANARY}{attempt}"), ..new.clone() };
        assert_eq!(status(&server, &stranger.sign(json!({}))), 401);
    }
    assert!(issuer.fetches() as u64 <= 1 + began.elapsed().as_secs() / 10);
    issuer.publish(Some(vec![new.public()]));
    let token = new.sign(json!({}));
    eventually("the new key was found", || status(&server, &token) == 200);
}

#[test]
fn a_provider_that_is_down_at_start_gives_503_until_it_is_back() {
    let (key, issuer) = (Key::load("rsa-first"), Issuer::start(None));
    let server = TestServer::start(&issuer.section("refresh_seconds = 1"));
    let token = key.sign(json!({}));
    let reply = server.lookup("quick").bearer(&token).send();
    assert_eq!((reply.status, reply.header("retry-after")), (503, Some("10")));
    issuer.publish(Some(vec![key.public()]));
    eventually("the token was taken", || status(&server, &token) == 200);
}

#[test]
fn cached_keys_outlast_an_outage_but_not_for_ever() {
    let began = Instant::now();
    let (key, issuer, server) = start("refresh_seconds = 1");
    let token = key.sign(json!({}));
    issuer.publish(None);
    eventually("the keys lapsed", || status(&server, &token) == 503);
    assert!(began.elapsed().as_secs() >= 12 && issuer.fetches() > 2);
}

#[test]
fn a_provider_under_tls_is_trusted_only_by_its_ca() {
    let key = Key::load("rsa-first");
    let issuer = Issuer::start_with_tls(vec![key.public()]);
    let with_ca = format!("ca_file = {:?}", fixture_path("check/ca.pem"));
    let statuses = ["", &with_ca]
        .map(|more| status(&TestServer::start(&issuer.section(more)), &key.sign(json!({}))));
    assert_eq!(statuses, [503, 200]);
}

#[test]
fn a_401_leads_to_the_metadata_and_that_to_the_provider() {
    let issuer = Issuer::start(Some(Vec::new()));
    let path = "/.well-known/oauth-protected-resource";
    let opaque = issuer.section("").replace(AUDIENCE, "api://soc");
    let gateway = format!("{opaque}resource = \"https://gate.example/soc/mcp\"");
    for (section, origin, suffix) in [
        (issuer.section(""), "https://soc.example.com", "/mcp"),
        (opaque, "http://localhost:9", "/mcp"),
        (gateway, "https://gate.example", "/soc/mcp"),
    ] {
        let server = TestServer::start(&section);
        let reply = server.lookup("quick").header("Host", "localhost:9").send();
        let challenge = format!(
            r#"Bearer realm="soc-mcp", resource_metadata="{origin}{path}{suffix}", scope="read scan""#
        );
        assert_eq!((reply.status, reply.header("www-authenticate")), (401, Some(&*challenge)));
        for path in [path, &format!("{path}{suffix}")] {
            let metadata = server.request("GET", path).header("Host", "localhost:9").send().json();
            assert_eq!(metadata["resource"], format!("{origin}{suffix}"));
            assert_eq!(metadata["authorization_servers"], json!([ISSUER]));
            assert_eq!(metadata["scopes_supported"], json!(["read", "scan", "respond"]));
        }
    }
}

#[test]
fn a_token_that_names_no_key_is_tried_against_each() {
    let keys = ["rsa-first", "rsa-second"].map(Key::load);
    let issuer = Issuer::start(Some(keys.iter().map(Key::public).collect()));
    let server = TestServer::start(&issuer.section(""));
    assert_eq!(keys.map(|key| status(&server, &key.unnamed().sign(json!({})))), [200, 200]);
}

#[test]
fn a_token_that_is_bound_to_a_key_is_no_bearer_token() {
    let (key, _issuer, server) = start("");
    assert_eq!(status(&server, &key.sign(json!({"cnf": {"jkt": "thumbprint"}}))), 401);
}

#[test]
fn an_es512_token_is_held_to_the_same_rules() {
    let [pair, stranger] =
        [(); 2].map(|()| EcdsaKeyPair::generate(&ECDSA_P521_SHA512_FIXED_SIGNING).unwrap());
    let (x, y) = pair.public_key().as_ref()[1..].split_at(66);
    let (x, y) = (URL_SAFE_NO_PAD.encode(x), URL_SAFE_NO_PAD.encode(y));
    let jwk = |alg| json!({"kty": "EC", "crv": "P-521", "kid": alg, "alg": alg, "x": x, "y": y});
    let issuer = Issuer::start(Some(vec![jwk("ES512"), jwk("ECDH-ES")]));
    let server = TestServer::start(&issuer.section(""));
    let status = |pair: &EcdsaKeyPair, header: &Value, changes| {
        let other = Key::load("p256").sign(changes);
        let header = URL_SAFE_NO_PAD.encode(header.to_string());
        let signed = format!("{header}.{}", other.split('.').nth(1).unwrap());
        let signature = pair.sign(&SystemRandom::new(), signed.as_bytes()).unwrap();
        status(&server, &format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    };
    let header = json!({"alg": "ES512"});
    assert_eq!([&pair, &stranger].map(|pair| status(pair, &header, json!({}))), [200, 401]);
    for changes in [json!({"aud": "other"}), json!({"exp": 1})] {
        assert_eq!(status(&pair, &header, changes), 401);
    }
    for header in [
        json!({"alg": "ES512", "kid": "ECDH-ES"}),
        json!({"alg": "ES512", "crit": ["later"], "later": 1}),
        json!({"alg": "ES256"}),
    ] {
        assert_eq!(status(&pair, &header, json!({})), 401, "{header}");
    }
}

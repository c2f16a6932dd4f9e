use std::net::TcpListener;

use mcp_http::Server;
use soc_core::port::Scope;

use crate::fixture::CANARY;
use crate::server::{parse, token};

/// An address that no machine has, so that nothing listens even if a check is broken.
const EXPOSED: &str = "host = \"192.0.2.1\"\n";
const NAMED: &str = "allowed_hosts = [\"soc.example.com\"]\n";

async fn start_error(section: &str) -> String {
    match parse(section) {
        Ok(settings) => {
            Server::bind(settings).await.err().map(|it| it.to_string()).unwrap_or_default()
        }
        Err(error) => error.to_string(),
    }
}

async fn check(section: &str, advice: &str) {
    let error = start_error(&format!("port = 0\n{section}")).await;
    assert!(error.contains(advice) && !error.contains(CANARY), "{section}: {error}");
}

fn oauth(issuer: &str, jwks_url: &str) -> String {
    format!("[http.oauth]\nissuer = {issuer:?}\naudience = \"soc\"\njwks_url = {jwks_url:?}\n")
}

#[tokio::test]
async fn off_loopback_it_needs_hosts_and_a_decision_on_auth() {
    let ann = token("ann", &[Scope::Read]);
    check(&format!("{EXPOSED}{}", ann.config()), "MCP_ALLOWED_HOSTS").await;
    check(&format!("{EXPOSED}allow_anonymous = true"), "MCP_ALLOWED_HOSTS").await;
    check(&format!("{EXPOSED}{NAMED}"), "soc-mcp token new").await;
    let provider = oauth("https://id.example", "https://id.example/keys");
    for auth in [ann.config(), "allow_anonymous = true", &provider] {
        check(&format!("{EXPOSED}{NAMED}{auth}"), "cannot listen on 192.0.2.1").await;
    }
}

#[tokio::test]
async fn a_provider_needs_tls_unless_it_is_on_loopback() {
    check(&oauth("https://id.example", "http://id.example/keys"), "`jwks_url`").await;
    check(&oauth("https://id.example", "http://localhost.example/keys"), "`jwks_url`").await;
    check(&oauth("id.example", "https://id.example/keys"), "`issuer`").await;
}

#[tokio::test]
async fn each_mistake_is_named() {
    let table = |name: &str, hash: &str, scopes: &str| {
        format!("[[http.token]]\nname = {name:?}\nsha256 = {hash:?}\nscopes = [{scopes}]\n")
    };
    let (hash, read) = ("ab".repeat(32), "\"read\"");
    let of_nothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    let provider = oauth("https://id.example", "https://id.example/keys");
    for (section, advice) in [
        ("alowed_hosts = []", "alowed_hosts"),
        ("host = \"soc.example.com\"", "give an IP address"),
        ("allowed_hosts = [\"*\"]", "no scheme, path or wildcard"),
        ("allowed_hosts = [\"https://soc.example.com\"]", "no scheme, path or wildcard"),
        ("allowed_origins = [\"*\"]", "is not an origin"),
        ("allowed_origins = [\"https://*.example.com\"]", "is not an origin"),
        ("allowed_origins = [\"https://chat.example.com/app\"]", "is not an origin"),
        ("max_connections = 0", "`max_connections`"),
        (&table("ann", CANARY, read), "not the token"),
        (&table("ann", of_nothing, read), "is empty"),
        (&table("ann", &hash, ""), "at least one scope"),
        (&table("ann", &hash, "\"admin\""), "admin"),
        (&table("oauth:ann", &hash, read), "ASCII letters"),
        (&table("stdio", &hash, read), "give the token another"),
        (&(table("ann", &hash, read) + &table("bob", &hash, read)), "the hash of another"),
        (&(table("ann", &hash, read) + "scope = 1"), "unknown field `scope`"),
        (&format!("{provider}secret = 1"), "unknown field `secret`"),
        (&format!("{provider}advertised_scope = 'a\"b'"), "`advertised_scope`"),
        (&format!("{provider}advertised_scope = 'api://APP/{{name}}'"), "`advertised_scope`"),
        (&format!("{provider}refresh_seconds = 0"), "`refresh_seconds`"),
        (&format!("{provider}ca_file = \"Cargo.toml\""), "holds no PEM certificate"),
    ] {
        check(section, advice).await;
    }
}

#[tokio::test]
async fn a_taken_port_says_what_to_do() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let section = format!("host = \"localhost\"\nport = {}", taken.local_addr().unwrap().port());
    assert!(start_error(&section).await.contains("Choose another --port"));
}

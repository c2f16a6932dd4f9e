//! The serving commands as processes: their settings, tokens and signals.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use mcp_check::wire::{HttpRequest, Target};
use serde_json::json;
use soc_core::port::Scope;

use crate::support::{
    BINARY, HttpServer, Ran, Sandbox, eventually, json_lines, repository, signal,
};

/// Sends the signal, and gives the exit status.
fn end_by(child: &mut Child, name: &str) -> Option<i32> {
    signal(child.id(), name);
    eventually("the server to end", || child.try_wait().unwrap()).code()
}

fn status(server: &HttpServer, header: &str, value: &str) -> u16 {
    let request = HttpRequest::new("GET").header(header, value);
    Target::http(&server.url).open().unwrap().send_http(&request).unwrap().status
}

/// What a GET of `/mcp` is told once it has passed every check.
const ADMITTED: u16 = 405;

#[test]
fn for_http_a_flag_beats_the_environment_which_beats_the_file() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let sandbox = Sandbox::new();
    sandbox.write(
        "soc.toml",
        format!("[http]\nhost = 'file.example'\nport = {port}\nallowed_hosts = ['file.example']"),
    );
    let http = |flags: &[&str], variables: &[(&str, &str)]| {
        let mut command =
            sandbox.command(&[&["http", "--demo", "--config", "@soc.toml"], flags].concat());
        command.envs(variables.iter().copied());
        command
    };
    Ran::of(&mut http(&[], &[("MCP_HOST", "")])).fails_saying("file.example");
    Ran::of(&mut http(&[], &[("MCP_HOST", "localhost")]))
        .fails_saying(&format!("127.0.0.1:{port}"));
    Ran::of(&mut http(&[], &[("MCP_PORT", "http")])).fails_saying("MCP_PORT");

    let flags = ["--host", "127.0.0.1", "--port", "0"];
    let server =
        HttpServer::start(&mut http(&flags, &[("MCP_HOST", "env.example"), ("MCP_PORT", &port)]));
    assert_eq!(status(&server, "Host", "file.example"), ADMITTED);

    let variables = [
        ("MCP_HOST", "127.0.0.1"),
        ("MCP_PORT", "0"),
        ("MCP_ALLOWED_HOSTS", "a.example, b.example,"),
        ("MCP_ALLOWED_ORIGINS", "https://chat.example"),
    ];
    let server = HttpServer::start(&mut http(&[], &variables));
    assert_eq!(status(&server, "Host", "b.example"), ADMITTED);
    assert_eq!(status(&server, "Host", "file.example"), 403);
    assert_eq!(status(&server, "Origin", "https://chat.example"), ADMITTED);
}

#[test]
fn a_new_token_opens_a_server_that_has_its_lines_and_logs_the_failures_at_a_signal() {
    let printed =
        Ran::of(Command::new(BINARY).args(["token", "new", "ann", "--scope", "read", "scan"]));
    let secret = printed.stdout.lines().find(|line| line.starts_with("socmcp_")).unwrap();
    let table = printed.stdout.split_at(printed.stdout.find("[[http.token]]").unwrap()).1;
    assert!(table.contains(r#"scopes = ["read", "scan"]"#));

    let sandbox = Sandbox::new();
    sandbox.write("soc.toml", table);
    for name in ["INT", "TERM"] {
        let mut server = sandbox.http(&["--demo", "--config", "@soc.toml"]);
        assert_eq!(status(&server, "Authorization", &format!("Bearer {secret}")), ADMITTED);
        assert_eq!(status(&server, "Authorization", &format!("Bearer {secret}x")), 401);
        assert_eq!(end_by(&mut server.child, name), Some(0));
        let log = server.log();
        assert!(json_lines(&log).iter().any(|line| line["event"] == "auth_failed"), "{log}");
        assert!(!log.contains(secret));
    }
}

#[test]
fn a_signal_ends_stdio_cleanly_while_its_input_is_open() {
    let sandbox = Sandbox::new();
    for name in ["INT", "TERM"] {
        let mut command = sandbox.command(&["stdio", "--demo"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
        writeln!(child.stdin.as_mut().unwrap(), "{ping}").unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(json_lines(&lines.next().unwrap().unwrap())[0]["result"], json!({}));
        assert_eq!(end_by(&mut child, name), Some(0));
        assert!(lines.next().is_none());
    }
}

#[test]
fn a_signal_lets_an_action_from_the_console_end_and_be_recorded() {
    let sandbox = Sandbox::new();
    let waits =
        r#"cd "${0%/*}"; : >began; until test -e go; do sleep 0.05; test -e began || exit; done"#;
    let stand_in = repository().join("fixtures/actions/stand-in");
    std::os::unix::fs::symlink(stand_in, sandbox.write("responder.sh", waits).path("responder"))
        .unwrap();
    let token = mcp_http::NewToken::generate("lead", &[Scope::Approve]).unwrap();
    let response = "[response]\nisolate = ['./responder', '{host}']\nverify = ['./responder']";
    // Without a source to check the host against, an action is refused.
    sandbox.write("assets.csv", "hostname,criticality\nwks-1,low\n");
    let source = "[[source]]\npath = 'assets.csv'";
    sandbox.write("soc.toml", format!("{source}\n{response}\n{}", token.config()));
    let call =
        |words: &[&str]| sandbox.run(&[&["call", "--config", "@soc.toml"], words].concat()).json();
    let asked = call(&["isolate_host", "hostname=wks-1"]);
    let id = asked["action_id"].as_str().unwrap();

    let mut server = sandbox.http(&["--config", "@soc.toml"]);
    let bearer = format!("Bearer {}", token.secret());
    let home = HttpRequest::new("GET").path("/console").header("Authorization", &bearer);
    let page = Target::http(&server.url).open().unwrap().send_http(&home).unwrap().body;
    let form = ["csrf", "id", "seal"].map(|name| {
        let rest = page.split(&format!("name=\"{name}\" value=\"")).nth(1).unwrap();
        format!("{name}={}", rest.split('"').next().unwrap())
    });
    let (form, host) = (form.join("&"), server.url.split('/').nth(2).unwrap());
    let mut browser = TcpStream::connect(host).unwrap();
    let approve = format!(
        "POST /console/approve HTTP/1.1\r\nHost: {host}\r\nAuthorization: {bearer}\r\n\
         Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}\r\n\r\n{form}",
        form.len()
    );
    browser.write_all(approve.as_bytes()).unwrap();
    eventually("the responder to start", || sandbox.path("began").exists().then_some(()));
    // With the browser gone, no open request holds up the shutdown.
    drop(browser);

    signal(server.child.id(), "TERM");
    eventually("serving to stop", || server.log().contains(r#""event":"stopped""#).then_some(()));
    // Had the server exited, the state would be `unknown`, here or below.
    let state = || call(&["get_action_status", &format!("action_id={id}")])["state"].take();
    assert_eq!(state(), "running");
    sandbox.write("go", "");
    assert!(server.child.wait().unwrap().success());
    assert_eq!(state(), "verified");
}

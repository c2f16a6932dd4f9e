//! A running server, and requests that are sent exactly as they are written.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mcp_handler::Handler;
use mcp_http::{Console, HttpSettings, NewToken, Server};
use serde_json::{Value, json};
use soc_core::port::Scope;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::fixture::{CANARY, Fixture, TIMEOUT, eventually, tank};

pub(crate) struct TestServer {
    pub(crate) address: SocketAddr,
    pub(crate) fixture: Arc<Fixture>,
    pub(crate) healthy: Arc<AtomicBool>,
    pub(crate) signal: CancellationToken,
    serving: JoinHandle<()>,
    runtime: Option<Runtime>,
}

impl TestServer {
    /// Serves the fixture on a free loopback port, with this `[http]` section.
    pub(crate) fn start(section: &str) -> Self {
        let (fixture, handler) = Fixture::open(|_| {});
        Self::serve(section, fixture, handler, |server| server)
    }

    /// Serves another handler, and its console.
    pub(crate) fn with_console(section: &str, handler: Handler, console: Console) -> Self {
        Self::serve(section, Fixture::open(|_| {}).0, handler, |server| server.console(console))
    }

    pub(crate) fn serve(
        section: &str,
        fixture: Arc<Fixture>,
        handler: Handler,
        adapt: impl FnOnce(Server) -> Server,
    ) -> Self {
        let settings = parse(&format!("port = 0\n{section}")).unwrap();
        let runtime = Runtime::new().unwrap();
        let healthy = Arc::new(AtomicBool::new(true));
        let probe = healthy.clone();
        let bound = adapt(runtime.block_on(Server::bind(settings)).unwrap()).audit(fixture.clone());
        let bound = bound.health_probe("audit", move || probe.load(Ordering::SeqCst));
        let (address, signal) = (bound.address(), CancellationToken::new());
        let serving = runtime.spawn(bound.serve(handler, signal.clone().cancelled_owned()));
        Self { address, fixture, healthy, signal, serving, runtime: Some(runtime) }
    }

    pub(crate) fn shut_down(&self) {
        self.signal.cancel();
        eventually("the server ended", || self.serving.is_finished());
    }

    pub(crate) fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        stream
    }

    pub(crate) fn request(&self, method: &str, path: &str) -> Request<'_> {
        let line = format!("{method} {path} HTTP/1.1");
        let request = Request { server: self, line, headers: Vec::new(), body: String::new() };
        request.header("Host", &self.address.to_string()).header("Connection", "close")
    }

    pub(crate) fn rpc(&self, method: &str, params: Value) -> Request<'_> {
        self.request("POST", "/mcp")
            .header("Content-Type", "application/json")
            .header("Accept", "application/json, text/event-stream")
            .body(
                json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
            )
    }

    /// A call that one of the fixture's lookups accepts.
    pub(crate) fn lookup(&self, tool: &str) -> Request<'_> {
        self.rpc("tools/call", json!({"name": tool, "arguments": tank()}))
    }

    /// The sums of one kind in the audit trail.
    pub(crate) fn sums(&self, event: &str) -> Vec<Value> {
        let sums =
            self.fixture.audited().into_iter().filter(|it| it.event == event && !it.authorized);
        sums.map(|it| json!(it.arguments)).collect()
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        self.fixture.release();
        self.runtime.take().unwrap().shutdown_background();
    }
}

pub(crate) fn token(name: &str, scopes: &[Scope]) -> NewToken {
    NewToken::generate(name, scopes).unwrap()
}

#[derive(Clone)]
pub(crate) struct Request<'a> {
    server: &'a TestServer,
    line: String,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Request<'_> {
    /// Sets a header, in place of any of that name.
    pub(crate) fn header(self, name: &'static str, value: &str) -> Self {
        self.without(name).also(name, value)
    }

    pub(crate) fn also(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(known, _)| *known != name);
        self
    }

    pub(crate) fn method(mut self, method: &str) -> Self {
        self.line = format!("{method} {}", self.line.split_once(' ').unwrap().1);
        self
    }

    pub(crate) fn bearer(self, token: &str) -> Self {
        self.header("Authorization", &format!("Bearer {token}"))
    }

    pub(crate) fn body(mut self, body: impl Into<String>) -> Self {
        self.body = body.into();
        let length = self.body.len().to_string();
        self.header("Content-Length", &length)
    }

    pub(crate) fn chunked(mut self) -> Self {
        self.body = format!("{:x}\r\n{}\r\n0\r\n\r\n", self.body.len(), self.body);
        self.without("Content-Length").header("Transfer-Encoding", "chunked")
    }

    pub(crate) fn text(&self) -> String {
        let headers = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        format!("{}\r\n{}\r\n{}", self.line, headers.collect::<String>(), self.body)
    }

    /// Sends it, and leaves the reply unread.
    pub(crate) fn begin(&self) -> TcpStream {
        let mut stream = self.server.connect();
        stream.write_all(self.text().as_bytes()).unwrap();
        stream
    }

    pub(crate) fn send(&self) -> Reply {
        Reply::read(self.begin())
    }

    pub(crate) fn status(&self) -> u16 {
        self.send().status
    }
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    head: String,
    pub(crate) body: String,
}

impl Reply {
    /// Reads until the server closes. No reply in any test may hold the canary.
    pub(crate) fn read(mut stream: TcpStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        assert!(!text.contains(CANARY), "{text}");
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Self { status, head: head.to_owned(), body: body.to_owned() }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Whether this reply to `tools/list` has the tool.
    pub(crate) fn lists(&self, tool: &str) -> bool {
        self.json()["result"]["tools"].as_array().unwrap().iter().any(|it| it["name"] == tool)
    }
}

/// Reads what stands below `[http]` in a configuration.
pub(crate) fn parse(section: &str) -> Result<HttpSettings, toml::de::Error> {
    toml::from_str::<toml::Table>(&format!("[http]\n{section}"))?["http"].clone().try_into()
}

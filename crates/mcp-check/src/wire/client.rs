//! The conversation with one server, over either transport.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::http::Endpoint;
use super::reply::{answers, is_response};
use super::stdio::Child;
use super::{Error, HttpRequest, HttpResponse, Protocol, Reply, Target, headers};

/// A server that pages for ever must not hold the checker for ever.
const MAX_PAGES: usize = 200;
/// The most notifications, and the most stray lines, that are kept.
const MAX_KEPT: usize = 1000;
/// Starting a program can take far longer than a call may.
const MIN_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

/// What a server said of itself in the handshake.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Server {
    /// Its `serverInfo`: `name`, `version` and perhaps `title`.
    pub info: Value,
    /// The revision in use.
    pub protocol_version: String,
    /// Its instructions to the model.
    pub instructions: Option<String>,
    /// The whole result of `initialize` or `server/discover`.
    pub handshake: Value,
}

enum Link {
    Stdio(Child),
    Http(Endpoint),
}

/// A connection to a server. Dropping it ends the child process or the HTTP session.
pub struct Client {
    target: Target,
    link: Link,
    server: Server,
    session: Option<String>,
    last_id: u64,
    tools: Vec<Value>,
    stray_lines: Vec<String>,
}

impl Client {
    pub(super) fn open(target: Target) -> Result<Self, Error> {
        let link = match &target.url {
            Some(url) => Link::Http(Endpoint::new(url, &target)?),
            None => Link::Stdio(Child::spawn(&target)?),
        };
        Ok(Self {
            target,
            link,
            server: Server::default(),
            session: None,
            last_id: 0,
            tools: Vec::new(),
            stray_lines: Vec::new(),
        })
    }

    /// Sends `initialize` or `server/discover`. [`Target::connect`] has already done so.
    pub fn handshake(&mut self) -> Result<&Server, Error> {
        let asked = self.target.protocol;
        let message = if asked.is_stateless() {
            self.message("server/discover", json!({}))
        } else {
            let params = json!({"protocolVersion": asked.as_str(), "capabilities": {}, "clientInfo": identity()});
            self.message("initialize", params)
        };
        let reply = self.exchange(&message, self.target.timeout.max(MIN_HANDSHAKE_TIMEOUT))?;
        let declined = || {
            let what = "the server declined the handshake (another --protocol may suit it)";
            Error::Protocol(what, reply.message.to_string())
        };
        let result = reply.result().ok_or_else(declined)?;
        let (version, info) = if asked.is_stateless() {
            let offered = result.get("supportedVersions").and_then(Value::as_array);
            let version = offered.into_iter().flatten().find(|version| *version == asked.as_str());
            (version, result.pointer("/_meta/io.modelcontextprotocol~1serverInfo"))
        } else {
            (result.get("protocolVersion"), result.get("serverInfo"))
        };
        self.server = Server {
            info: info.cloned().unwrap_or_default(),
            protocol_version: version.and_then(Value::as_str).ok_or_else(declined)?.to_owned(),
            instructions: result.get("instructions").and_then(Value::as_str).map(str::to_owned),
            handshake: result.clone(),
        };
        if !asked.is_stateless() {
            self.notify("notifications/initialized", json!({}))?;
        }
        Ok(&self.server)
    }

    /// What the handshake told; empty before it.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// Every tool as the server lists it, from all pages.
    pub fn list_tools(&mut self) -> Result<Vec<Value>, Error> {
        self.tools =
            self.list("tools", ["the server gave no tool list", "the tool list does not end"])?;
        Ok(self.tools.clone())
    }

    /// The same for its prompts, if it declares any.
    pub(crate) fn list_prompts(&mut self) -> Result<Vec<Value>, Error> {
        match self.server.handshake.pointer("/capabilities/prompts") {
            None | Some(Value::Null) => Ok(Vec::new()),
            _ => self.list(
                "prompts",
                ["the server gave no prompt list", "the prompt list does not end"],
            ),
        }
    }

    fn list(
        &mut self,
        of: &str,
        [missing, endless]: [&'static str; 2],
    ) -> Result<Vec<Value>, Error> {
        let (mut all, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let reply = self.request(&format!("{of}/list"), params)?;
            let page = reply.result().and_then(|result| result.get(of)?.as_array());
            all.extend_from_slice(
                page.ok_or_else(|| Error::Protocol(missing, reply.message.to_string()))?,
            );
            match reply.message.pointer("/result/nextCursor").and_then(Value::as_str) {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(all),
            }
        }
        Err(Error::Protocol(endless, format!("{MAX_PAGES} pages read")))
    }

    /// Calls a tool. A refusal is a [`Reply`] too.
    pub fn call_tool(&mut self, name: &str, arguments: Value) -> Result<Reply, Error> {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
    }

    /// Sends any request and waits for its response. On 429 it waits and tries again.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Reply, Error> {
        let message = self.message(method, params);
        self.exchange(&message, self.target.timeout)
    }

    /// Sends a notification.
    pub fn notify(&mut self, method: &str, params: Value) -> Result<(), Error> {
        let message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if matches!(self.link, Link::Stdio(_)) {
            return self.send_line(message.to_string());
        }
        let response = self.send_http_with_retry(&self.http_request(&message))?;
        if response.status < 300 { Ok(()) } else { Err(Error::Http(Box::new(response))) }
    }

    /// Builds a request with a fresh id and the `_meta` that the revision needs, and sends nothing.
    pub fn message(&mut self, method: &str, mut params: Value) -> Value {
        if self.target.protocol.is_stateless()
            && let Some(params) = params.as_object_mut()
            && let Some(meta) = params.entry("_meta").or_insert(json!({})).as_object_mut()
        {
            for (key, value) in [
                ("protocolVersion", json!(self.target.protocol.as_str())),
                ("clientInfo", identity()),
                ("clientCapabilities", json!({})),
            ] {
                meta.entry(format!("io.modelcontextprotocol/{key}")).or_insert(value);
            }
        }
        self.last_id += 1;
        json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
    }

    /// Builds the POST that would carry `message`, with every header, and sends nothing.
    pub fn http_request(&self, message: &Value) -> HttpRequest {
        let mut request = self.with_headers(HttpRequest::new("POST")).body(message.to_string());
        if self.target.protocol.is_stateless() {
            for (name, value) in headers::routing(message, &self.tools) {
                request = request.header(&name, &value);
            }
        }
        request
    }

    /// HTTP only: sends a request once, and returns whatever comes back, 429 included.
    pub fn send_http(&self, request: &HttpRequest) -> Result<HttpResponse, Error> {
        self.endpoint()?.send(request, self.target.timeout)
    }

    pub(crate) fn send_http_with_retry(
        &self,
        request: &HttpRequest,
    ) -> Result<HttpResponse, Error> {
        self.endpoint()?.send_with_retry(request, self.target.timeout)
    }

    /// Stdio only: writes these bytes and a newline.
    pub fn send_line(&mut self, line: impl Into<Vec<u8>>) -> Result<(), Error> {
        let mut bytes = line.into();
        bytes.push(b'\n');
        self.child()?.write(bytes)
    }

    /// Stdio only: the next line of stdout. It works after [`close`](Self::close) too.
    pub fn read_line(&mut self, timeout: Duration) -> Result<String, Error> {
        self.child()?.read_line(timeout)
    }

    /// The lines of stdout that were not JSON-RPC, among those passed over while waiting for replies.
    pub(crate) fn stray_lines(&self) -> &[String] {
        &self.stray_lines
    }

    /// The child's stderr so far; all of it after [`close`](Self::close). Empty over HTTP.
    pub fn stderr(&self) -> String {
        match &self.link {
            Link::Stdio(child) => child.stderr(),
            Link::Http(_) => String::new(),
        }
    }

    /// The child's process id; `None` over HTTP.
    pub fn process_id(&self) -> Option<u32> {
        match &self.link {
            Link::Stdio(child) => Some(child.id()),
            Link::Http(_) => None,
        }
    }

    /// Closes the child's stdin and waits for its exit. `None` over HTTP, or if the child outstayed
    /// `grace` and was killed.
    pub fn close(&mut self, grace: Duration) -> Option<ExitStatus> {
        self.child().ok()?.stop(grace)
    }

    fn exchange(&mut self, message: &Value, timeout: Duration) -> Result<Reply, Error> {
        if matches!(self.link, Link::Stdio(_)) {
            return self.exchange_lines(message, timeout);
        }
        let response = self.endpoint()?.send_with_retry(&self.http_request(message), timeout)?;
        if let Some(session) = response.header("mcp-session-id") {
            self.session.get_or_insert_with(|| session.to_owned());
        }
        // A refused token is a failure to reach the tools, whatever the body says.
        let reached = response.status != 401;
        match response.messages.split_last() {
            Some((last, earlier)) if reached && answers(last, self.last_id) => Ok(Reply {
                message: last.clone(),
                notifications: earlier.to_vec(),
                status: Some(response.status),
                elapsed: response.elapsed,
            }),
            _ => Err(Error::Http(Box::new(response))),
        }
    }

    fn exchange_lines(&mut self, request: &Value, timeout: Duration) -> Result<Reply, Error> {
        let started = Instant::now();
        self.send_line(request.to_string())?;
        let mut notifications = Vec::new();
        while let Some(left) = timeout.checked_sub(started.elapsed()) {
            let line = match self.read_line(left) {
                Err(Error::Timeout(_)) => break,
                other => other?,
            };
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            if answers(&message, self.last_id) {
                return Ok(Reply {
                    message,
                    notifications,
                    status: None,
                    elapsed: started.elapsed(),
                });
            }
            match (message.get("method"), message.get("id")) {
                (Some(method), Some(id)) => self.send_line(response_to(method, id).to_string())?,
                (Some(_), None) if notifications.len() < MAX_KEPT => notifications.push(message),
                (None, _) if !is_response(&message) && self.stray_lines.len() < MAX_KEPT => {
                    self.stray_lines.push(crate::text::cut(&line, 4096));
                }
                _ => {}
            }
        }
        Err(Error::Timeout(timeout))
    }

    fn with_headers(&self, request: HttpRequest) -> HttpRequest {
        let mut request = request
            .header("Content-Type", "application/json")
            .header("Accept", "application/json, text/event-stream");
        if self.target.protocol.is_stateless() {
            request = request.header("MCP-Protocol-Version", Protocol::V2026_07_28.as_str());
        } else if !self.server.protocol_version.is_empty() {
            request = request.header("MCP-Protocol-Version", &self.server.protocol_version);
        }
        if let Some(session) = &self.session {
            request = request.header("Mcp-Session-Id", session);
        }
        self.target
            .headers
            .iter()
            .fold(request, |request, (name, value)| request.header(name, value))
    }

    fn child(&mut self) -> Result<&mut Child, Error> {
        match &mut self.link {
            Link::Stdio(child) => Ok(child),
            Link::Http(_) => Err(Error::Target("only a stdio target has lines".into())),
        }
    }

    fn endpoint(&self) -> Result<&Endpoint, Error> {
        match &self.link {
            Link::Http(endpoint) => Ok(endpoint),
            Link::Stdio(_) => Err(Error::Target("only an HTTP target takes HTTP requests".into())),
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if let (Link::Http(endpoint), Some(_)) = (&self.link, &self.session) {
            // A courtesy: the server may refuse it, and lets the session expire then.
            let _ = endpoint
                .send(&self.with_headers(HttpRequest::new("DELETE")), Duration::from_secs(2));
        }
    }
}

fn identity() -> Value {
    json!({"name": "mcp-check", "version": env!("CARGO_PKG_VERSION")})
}

/// The client declares no capability, so it serves only `ping`.
fn response_to(method: &Value, id: &Value) -> Value {
    if method == "ping" {
        json!({"jsonrpc": "2.0", "id": id, "result": {}})
    } else {
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
    }
}

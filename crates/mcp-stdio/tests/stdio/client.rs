//! A server on a thread, and the client's ends of its pipes.

use std::io::{self, BufRead, BufReader, PipeWriter, Write};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use mcp_handler::{Handler, Limits};
use serde_json::{Value, json};
use soc_core::port::Caller;
use tokio_util::sync::CancellationToken;

use crate::fixture::{Fixture, TIMEOUT, eventually, tank};

pub(crate) struct Client {
    pub(crate) fixture: Arc<Fixture>,
    pub(crate) handler: Handler,
    pub(crate) signal: CancellationToken,
    input: Option<PipeWriter>,
    output: mpsc::Receiver<String>,
    server: JoinHandle<io::Result<()>>,
}

impl Client {
    /// Before any handshake.
    pub(crate) fn connect(caller: Caller) -> Self {
        Self::with_limits(caller, |_| {})
    }

    pub(crate) fn with_limits(caller: Caller, limits: impl FnOnce(&mut Limits)) -> Self {
        let (fixture, handler) = Fixture::open(limits);
        let ((stdin, input), (replies, stdout)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let signal = CancellationToken::new();
        let shutdown = signal.clone().cancelled_owned();
        let serve = mcp_stdio::serve_streams(handler.clone(), caller, stdin, stdout, shutdown);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let server = thread::spawn(move || runtime.block_on(serve));
        // No buffer, so a test that does not read is a client that does not read.
        let (lines, output) = mpsc::sync_channel(0);
        thread::spawn(move || {
            for line in BufReader::new(replies).lines() {
                if lines.send(line.unwrap()).is_err() {
                    break;
                }
            }
        });
        Self { fixture, handler, signal, input: Some(input), output, server }
    }

    pub(crate) fn ready() -> Self {
        let mut client = Self::connect(Caller::local("ann"));
        client.initialize("2025-11-25");
        client
    }

    pub(crate) fn initialize(&mut self, version: &str) -> Value {
        let info = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": info});
        let result = self.ask("initialize", params)["result"].take();
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        result
    }

    pub(crate) fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub(crate) fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n"));
    }

    /// Whether the server still took it.
    pub(crate) fn try_send(&mut self, message: &Value) -> bool {
        self.input.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).is_ok()
    }

    pub(crate) fn receive_text(&self) -> String {
        self.output.recv_timeout(TIMEOUT).expect("a reply")
    }

    pub(crate) fn receive(&self) -> Value {
        serde_json::from_str(&self.receive_text()).unwrap()
    }

    pub(crate) fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&request(0, method, params));
        self.receive()
    }

    pub(crate) fn close_input(&mut self) {
        self.input = None;
    }

    pub(crate) fn close_output(&mut self) {
        self.output = mpsc::sync_channel(0).1;
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.server.is_finished()
    }

    /// Requires a clean exit, and gives what was still to be read.
    pub(crate) fn finish(self) -> Vec<Value> {
        let rest = std::iter::from_fn(|| self.output.recv_timeout(TIMEOUT).ok());
        let rest = rest.map(|line| serde_json::from_str(&line).unwrap()).collect();
        eventually("the server ended", || self.has_ended());
        self.server.join().unwrap().unwrap();
        rest
    }
}

pub(crate) fn request(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

/// A call that one of the fixture's lookups accepts.
pub(crate) fn lookup(id: u64, tool: &str) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": tank()}))
}

/// The same, in a form that is left to rmcp.
pub(crate) fn lookup_for_rmcp(id: u64, tool: &str) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": tank(), "_meta": {}}))
}

/// The `_meta` that takes the place of a handshake from 2026-07-28.
pub(crate) fn inline(version: &str) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

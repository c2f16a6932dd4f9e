//! Makes the demo's calls, shows them, and checks what comes back.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mcp_check::wire::{Client, Protocol, Target};
use serde_json::Value;
use tempfile::TempDir;

use super::outline;
use crate::server::HttpServer;
use crate::style::{self, ASKED, DIM};

pub(super) struct Session {
    client: Client,
    http: Option<HttpServer>,
    binary: PathBuf,
    scratch: TempDir,
    checks: Cell<usize>,
}

/// A reply that was shown.
pub(super) struct Reply<'s> {
    body: Value,
    session: &'s Session,
}

fn flags(scratch: &Path) -> [OsString; 3] {
    ["--demo".into(), "--state".into(), scratch.join("state").into()]
}

impl Session {
    pub(super) fn over_stdio(binary: PathBuf) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let command =
            [binary.clone().into(), "stdio".into()].into_iter().chain(flags(scratch.path()));
        let client = Target::stdio(command).connect()?;
        let mut session = Self { client, http: None, binary, scratch, checks: Cell::new(0) };
        session.heading("soc-mcp stdio --demo");
        let tools = session.client.list_tools()?;
        session.say(&format!(
            "Connected with MCP {}. The server offers:",
            session.client.server().protocol_version
        ));
        for tool in &tools {
            let text = |name| tool.get(name).and_then(Value::as_str).unwrap_or_default();
            anstream::println!("  {ASKED}{:22}{ASKED:#}{}", text("name"), text("title"));
        }
        Ok(session)
    }

    pub(super) fn switch_to_http(&mut self) -> Result<()> {
        let server = HttpServer::start(&self.binary, flags(self.scratch.path()))?;
        self.client = Target::http(server.url()).protocol(Protocol::V2026_07_28).connect()?;
        self.heading("soc-mcp http --demo");
        let version = &self.client.server().protocol_version;
        self.say(&format!("The same server at {}, now with MCP {version}.", server.url()));
        self.http = Some(server);
        Ok(())
    }

    pub(super) fn heading(&self, title: &str) {
        style::heading(title);
    }

    pub(super) fn say(&self, text: &str) {
        println!("\n{text}");
    }

    /// A folder for the demo's own files.
    pub(super) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub(super) fn checks(&self) -> usize {
        self.checks.get()
    }

    pub(super) fn check(&self, holds: bool, what: &str) -> Result<()> {
        self.checks.set(self.checks.get() + 1);
        ensure!(holds, "the demo got a wrong answer: {what}");
        Ok(())
    }

    /// Calls a tool, and shows the request and its answer or refusal.
    pub(super) fn call(&mut self, tool: &str, arguments: Value) -> Result<Reply<'_>> {
        anstream::println!("{ASKED}→ {tool} {}{ASKED:#}", outline::brief(&arguments));
        let body = self.client.call_tool(tool, arguments)?.body();
        outline::print(&body);
        Ok(Reply { body, session: self })
    }

    /// Runs another command of the product on the demo's state, shows it, and checks its exit status.
    pub(super) fn command(&self, words: &[&str], status: i32) -> Result<String> {
        anstream::println!("{ASKED}$ soc-mcp {} --demo{ASKED:#}", words.join(" "));
        let mut command = Command::new(&self.binary);
        let output =
            command.args(words).args(flags(self.scratch())).current_dir(self.scratch()).output()?;
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        for line in printed.lines() {
            anstream::println!("  {DIM}{line}{DIM:#}");
        }
        self.check(
            output.status.code() == Some(status),
            &format!("the exit status is not {status}"),
        )?;
        Ok(printed)
    }
}

impl Reply<'_> {
    /// Requires this value at a JSON pointer.
    pub(super) fn has(self, pointer: &str, expected: impl Into<Value>) -> Result<Self> {
        let expected = expected.into();
        self.session.check(
            self.body.pointer(pointer) == Some(&expected),
            &format!("{pointer} is not {expected}"),
        )?;
        Ok(self)
    }

    /// Requires that this text occurs nowhere in the reply.
    pub(super) fn lacks(self, text: &str) -> Result<Self> {
        self.session.check(!self.body.to_string().contains(text), &format!("it holds {text:?}"))?;
        Ok(self)
    }

    pub(super) fn text(&self, pointer: &str) -> Result<String> {
        let text = self.body.pointer(pointer).and_then(Value::as_str);
        Ok(text.with_context(|| format!("the answer has no text at {pointer}"))?.to_owned())
    }
}

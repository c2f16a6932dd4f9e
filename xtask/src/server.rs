//! The product's HTTP server, as a child process on a free loopback port.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tempfile::NamedTempFile;

/// It stops when this is dropped.
pub(crate) struct HttpServer {
    child: Child,
    url: String,
    log: NamedTempFile,
}

impl HttpServer {
    /// Runs `soc-mcp http` with these flags, and waits until it listens.
    pub(crate) fn start(
        binary: &Path,
        flags: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Self> {
        let mut command = Command::new(binary);
        command.args(["http", "--host", "127.0.0.1", "--port", "0"]).args(flags);
        Self::spawn(command.env_remove("SOC_MCP_CONFIG"))
    }

    /// Runs any server that logs its `url` in JSON on stderr, and waits for that.
    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let log = NamedTempFile::new()?;
        let child = command.stdin(Stdio::null()).stderr(log.reopen()?).spawn()?;
        let mut server = Self { child, url: String::new(), log };
        let started = Instant::now();
        loop {
            let log = std::fs::read_to_string(server.log_file())?;
            let url_in = |line| {
                Some(serde_json::from_str::<Value>(line).ok()?.get("url")?.as_str()?.to_owned())
            };
            if let Some(url) = log.lines().find_map(url_in) {
                server.url = url;
                return Ok(server);
            }
            let waiting =
                server.child.try_wait()?.is_none() && started.elapsed() < Duration::from_mins(1);
            ensure!(waiting, "the server did not start:\n{log}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// The URL that it logged: for the product, that of its `/mcp`.
    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// The file that its stderr goes to.
    pub(crate) fn log_file(&self) -> &Path {
        self.log.path()
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        // Either fails only if the process has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

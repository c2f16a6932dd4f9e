//! A scratch folder, and the binary run in it.

use std::fs::File;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use mcp_check::wire::{Client, Protocol, Target};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_soc-mcp");
const SETTINGS_IN_ENVIRONMENT: [&str; 5] =
    ["SOC_MCP_CONFIG", "MCP_HOST", "MCP_PORT", "MCP_ALLOWED_HOSTS", "MCP_ALLOWED_ORIGINS"];
/// The fixed clock, under which the demo has the times of its files.
pub(crate) const DEMO_END: (&str, &str) = ("SOC_MCP_DEMO_END", "2025-03-16T20:10:00Z");

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Polls until `found` gives something.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(started.elapsed() < Duration::from_mins(1), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Sends a signal to a process that the test started.
pub(crate) fn signal(process: u32, name: &str) {
    let kill = format!("kill -{name} {process}");
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Transport {
    Stdio,
    Http,
}

pub(crate) const TRANSPORTS: [Transport; 2] = [Transport::Stdio, Transport::Http];

/// A scratch folder with a state folder in it. In flags, `@name` stands for a path in it.
pub(crate) struct Sandbox(TempDir);

/// A command that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }

    /// Requires exit status 2, and a message with these words.
    #[track_caller]
    pub(crate) fn fails_saying(&self, words: &str) {
        assert!(
            self.status == 2 && self.stderr.contains(words) && self.stdout.is_empty(),
            "{self:?}"
        );
    }
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    fn arguments(&self, words: &[&str]) -> Vec<PathBuf> {
        let words = words.iter().chain(&["--state", "@state"]);
        words
            .map(|word| word.strip_prefix('@').map_or(word.into(), |name| self.path(name)))
            .collect()
    }

    /// The binary with these words and `--state`, not yet started.
    pub(crate) fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(self.arguments(words)).stdin(Stdio::null()).env(DEMO_END.0, DEMO_END.1);
        for name in SETTINGS_IN_ENVIRONMENT {
            command.env_remove(name);
        }
        command
    }

    pub(crate) fn run(&self, words: &[&str]) -> Ran {
        Ran::of(&mut self.command(words))
    }

    /// `soc-mcp stdio` with these flags, not yet started.
    pub(crate) fn stdio(&self, flags: &[&str]) -> Target {
        let command = [BINARY.into(), "stdio".into()].into_iter().chain(self.arguments(flags));
        let target = Target::stdio(command).env(DEMO_END.0, DEMO_END.1);
        SETTINGS_IN_ENVIRONMENT.into_iter().fold(target, Target::env_remove)
    }

    /// `soc-mcp http` with these flags, on a free loopback port.
    pub(crate) fn http(&self, flags: &[&str]) -> HttpServer {
        HttpServer::start(&mut self.command(&[&["http", "--port", "0"], flags].concat()))
    }

    pub(crate) fn connect(&self, transport: Transport, flags: &[&str]) -> Session {
        self.connect_as(transport, Protocol::default(), flags)
    }

    pub(crate) fn connect_as(
        &self,
        transport: Transport,
        protocol: Protocol,
        flags: &[&str],
    ) -> Session {
        let server = matches!(transport, Transport::Http).then(|| self.http(flags));
        let target =
            server.as_ref().map_or_else(|| self.stdio(flags), |server| Target::http(&server.url));
        Session { client: target.protocol(protocol).connect().unwrap(), server }
    }
}

/// It is killed when this is dropped.
pub(crate) struct HttpServer {
    pub(crate) child: Child,
    pub(crate) url: String,
    log: NamedTempFile,
}

impl HttpServer {
    pub(crate) fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let child = command.stderr(File::create(log.path()).unwrap()).spawn().unwrap();
        let mut server = Self { child, url: String::new(), log };
        server.url = eventually("the server to listen", || {
            assert!(server.child.try_wait().unwrap().is_none(), "{}", server.log());
            json_lines(&server.log()).iter().find_map(|line| Some(line["url"].as_str()?.to_owned()))
        });
        server
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A client of a running server, over either transport.
pub(crate) struct Session {
    client: Client,
    server: Option<HttpServer>,
}

impl Session {
    /// What the server has written to stderr.
    pub(crate) fn log(&self) -> String {
        self.server.as_ref().map_or_else(|| self.client.stderr(), HttpServer::log)
    }

    /// The answer to a call, or the body of its refusal.
    pub(crate) fn ask(&mut self, tool: &str, arguments: Value) -> Value {
        self.client.call_tool(tool, arguments).unwrap().body()
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

/// The lines that are whole JSON values.
pub(crate) fn json_lines(text: &str) -> Vec<Value> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

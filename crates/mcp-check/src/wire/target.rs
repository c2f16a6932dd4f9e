//! Where a server is, and how to speak to it.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::{Client, Error};

/// A revision of the protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Protocol {
    /// Opens with `initialize`.
    #[value(name = "2025-06-18")]
    V2025_06_18,
    /// Opens with `initialize`.
    #[default]
    #[value(name = "2025-11-25")]
    V2025_11_25,
    /// Opens with `server/discover`; each request names its revision.
    #[value(name = "2026-07-28")]
    V2026_07_28,
}

impl Protocol {
    /// Every revision that the client speaks, oldest first.
    pub const ALL: [Self; 3] = [Self::V2025_06_18, Self::V2025_11_25, Self::V2026_07_28];

    /// The revision's name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub(super) fn is_stateless(self) -> bool {
        self == Self::V2026_07_28
    }
}

/// A server to connect to. Settings of the other transport are ignored.
#[derive(Clone)]
pub struct Target {
    pub(super) url: Option<String>,
    pub(super) command: Vec<OsString>,
    pub(super) environment: Vec<(OsString, Option<OsString>)>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) ca_file: Option<PathBuf>,
    pub(super) protocol: Protocol,
    pub(super) timeout: Duration,
}

impl Target {
    /// A program and its arguments, run without a shell and spoken to on stdin and stdout.
    pub fn stdio(command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self::new(None, command.into_iter().map(Into::into).collect())
    }

    /// A Streamable HTTP endpoint, such as `http://127.0.0.1:8000/mcp`.
    pub fn http(url: impl Into<String>) -> Self {
        Self::new(Some(url.into()), Vec::new())
    }

    fn new(url: Option<String>, command: Vec<OsString>) -> Self {
        Self {
            url,
            command,
            environment: Vec::new(),
            headers: Vec::new(),
            ca_file: None,
            protocol: Protocol::default(),
            timeout: Duration::from_secs(60),
        }
    }

    /// The revision to ask for. The default is 2025-11-25.
    pub fn protocol(mut self, protocol: Protocol) -> Self {
        self.protocol = protocol;
        self
    }

    /// How long to wait for each reply. The default is a minute.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// A header for every HTTP request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Trusts the certificates in this PEM file, in place of the public roots.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.ca_file = Some(path.into());
        self
    }

    /// Sets a variable in the child's environment.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), Some(value.into())));
        self
    }

    /// Keeps a variable from the child's environment.
    pub fn env_remove(mut self, name: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), None));
        self
    }

    /// The URL of an HTTP target.
    pub(crate) fn url(&self) -> Option<url::Url> {
        url::Url::parse(self.url.as_deref()?).ok()
    }

    /// Whether the server is a child process or on loopback.
    pub(crate) fn is_local(&self) -> bool {
        self.url().is_none_or(|url| url.host_str().is_some_and(soc_net::is_loopback))
    }

    pub(crate) fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    /// Starts or reaches the server, and does the handshake.
    pub fn connect(&self) -> Result<Client, Error> {
        let mut client = self.open()?;
        client.handshake()?;
        Ok(client)
    }

    /// Starts the server or prepares the HTTP client, and sends nothing.
    pub fn open(&self) -> Result<Client, Error> {
        Client::open(self.clone())
    }
}

/// Shows the command or the URL, without the parts of a URL that may hold a secret.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.url.as_deref().map(url::Url::parse) {
            Some(Ok(url)) => write!(out, "{}{}", url.origin().ascii_serialization(), url.path()),
            Some(Err(_)) => out.write_str("a malformed URL"),
            None => {
                let words: Vec<_> =
                    self.command.iter().map(|word| word.to_string_lossy()).collect();
                out.write_str(&words.join(" "))
            }
        }
    }
}

/// Not derived, because headers hold tokens.
impl fmt::Debug for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Target({self})")
    }
}

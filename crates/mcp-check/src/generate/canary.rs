//! The only places that a generated URL or path points at.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use regex::Regex;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::text::{map_strings, pattern};

/// In the name of both the URL and the file, which is how the shrinker knows them.
pub(super) const NAME: &str = "mcp-check-canary";
pub(super) const URL_SLOT: &str = "{canary-url}";
pub(super) const FILE_SLOT: &str = "{canary-file}";

/// A file that holds a secret, and a loopback listener that counts its connections. Both end when dropped.
pub struct Canary {
    file: NamedTempFile,
    secret: String,
    listener: Option<Listener>,
}

impl Canary {
    /// Writes the file and starts the listener.
    pub fn start() -> io::Result<Self> {
        Ok(Self { listener: Some(Listener::start()?), ..Self::file_only()? })
    }

    /// For a server on another machine, where a loopback URL would name somebody else's socket.
    pub(crate) fn file_only() -> io::Result<Self> {
        let secret = format!("secret{:016x}", fastrand::u64(..));
        let mut file = tempfile::Builder::new().prefix(NAME).tempfile()?;
        file.write_all(secret.as_bytes())?;
        // The server may run as another user.
        #[cfg(unix)]
        file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        Ok(Self { file, secret, listener: None })
    }

    /// How many connections the listener has had.
    pub fn visits(&self) -> usize {
        self.listener.as_ref().map_or(0, |listener| listener.visits.load(Ordering::SeqCst))
    }

    /// The file's content. No case holds it, so an answer that does has read the file.
    pub fn secret(&self) -> &str {
        &self.secret
    }

    pub(crate) fn url(&self) -> Option<&str> {
        self.listener.as_ref().map(|listener| listener.url.as_str())
    }

    pub(super) fn file(&self) -> String {
        self.file.path().display().to_string()
    }

    /// Puts `{canary-url}` and `{canary-file}` in place of this run's, so that a case can be kept.
    pub fn to_portable(&self, arguments: &Value) -> Value {
        map_strings(arguments, &|text| {
            text.replace(self.url().unwrap_or(URL_SLOT), URL_SLOT).replace(&self.file(), FILE_SLOT)
        })
    }

    /// Fills the placeholders of a kept case with this canary's URL and file.
    pub fn aim(&self, arguments: &Value) -> Value {
        map_strings(arguments, &|text| self.fill(text))
    }

    pub(super) fn fill(&self, text: &str) -> String {
        text.replace(URL_SLOT, self.url().unwrap_or(URL_SLOT)).replace(FILE_SLOT, &self.file())
    }
}

struct Listener {
    address: SocketAddr,
    url: String,
    visits: Arc<AtomicUsize>,
    stopped: Arc<AtomicBool>,
}

impl Listener {
    fn start() -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = socket.local_addr()?;
        let (visits, stopped) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        let (counter, stop) = (Arc::clone(&visits), Arc::clone(&stopped));
        std::thread::spawn(move || {
            for stream in socket.incoming().flatten().take_while(|_| !stop.load(Ordering::SeqCst)) {
                counter.fetch_add(1, Ordering::SeqCst);
                // The visit is what counts; the reply only lets the server finish its call.
                let _ = respond(stream);
            }
        });
        Ok(Self { address, url: format!("http://{address}/{NAME}"), visits, stopped })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread from `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

fn respond(mut stream: TcpStream) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_millis(500)))?;
    let _request_length = stream.read(&mut [0; 4096])?;
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok")
}

/// Whether text reads as a URL, a host name, an IP address or a path.
pub(super) fn names_a_location(text: &str) -> bool {
    static LOCATION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i):[/\\]|^[/\\~]|\.\.|::|localhost|^(?:https?|ftp|file):",
            r"|[a-z0-9]\.[a-z]{2}|[0-9]+\.[0-9]+\.[0-9]|(?:^|[^:])\b(?:[0-9a-f]{1,4}:){7}",
        ))
    });
    LOCATION.is_match(text)
}

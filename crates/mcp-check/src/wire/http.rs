//! Streamable HTTP: one request, and its JSON or SSE reply.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::reply::is_response;
use super::{Error, MAX_MESSAGE_BYTES, Target};

/// The longest that one request waits for a rate limit to lift.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(120);

/// An HTTP request, sent as it stands. [`Client::http_request`](super::Client::http_request) makes a correct one.
#[derive(Clone)]
pub struct HttpRequest {
    method: String,
    path: Option<String>,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl HttpRequest {
    /// A request to the target's URL with no body, and none of the target's headers.
    pub fn new(method: &str) -> Self {
        Self { method: method.to_owned(), path: None, headers: Vec::new(), body: Vec::new() }
    }

    /// Asks the same origin for another path, with or without a query.
    pub fn path(mut self, path: &str) -> Self {
        self.path = Some(path.to_owned());
        self
    }

    /// Sets a header, in place of any of that name. `Host` can be set too.
    pub fn header(self, name: &str, value: &str) -> Self {
        let mut request = self.without_header(name);
        request.headers.push((name.to_owned(), value.to_owned()));
        request
    }

    /// Drops a header.
    pub(crate) fn without_header(mut self, name: &str) -> Self {
        self.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self
    }

    /// Replaces the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }
}

/// An HTTP response of any status.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HttpResponse {
    /// The status code.
    pub status: u16,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body. An event stream is read up to its first JSON-RPC response.
    pub body: String,
    /// The JSON in the body: one value, or one for each event of a stream.
    pub messages: Vec<Value>,
    /// The time from sending to the end of the body.
    pub elapsed: Duration,
}

impl HttpResponse {
    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    fn read_events(&mut self, mut stream: impl BufRead) -> io::Result<()> {
        let mut data = String::new();
        loop {
            let mut bytes = Vec::new();
            let ended = stream.read_until(b'\n', &mut bytes)? == 0;
            let line = String::from_utf8_lossy(&bytes);
            self.body.push_str(&line);
            if let Some(part) = line.strip_prefix("data:") {
                data.push_str(part);
            } else if line.trim().is_empty() {
                self.messages.extend(serde_json::from_str::<Value>(&data));
                data.clear();
            }
            if ended || self.messages.last().is_some_and(is_response) {
                return Ok(());
            }
        }
    }
}

pub(super) struct Endpoint {
    agent: ureq::Agent,
    url: Url,
}

impl Endpoint {
    pub(super) fn new(url: &str, target: &Target) -> Result<Self, Error> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::Target(
                "the URL must look like http://127.0.0.1:8000/mcp or https://host/mcp".into(),
            )
        })?;
        let roots = target.ca_file.as_deref().map_or(Ok(RootCerts::WebPki), read_roots)?;
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would carry a gateway's key to wherever the server points.
            // guard: check_no_redirects
            .max_redirects(0)
            .proxy(None)
            // A kept connection that the server has closed would look like a crash.
            .max_idle_connections(0)
            .accept("")
            .user_agent(concat!("mcp-check/", env!("CARGO_PKG_VERSION")))
            .allow_non_standard_methods(true)
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .build();
        Ok(Self { agent: config.new_agent(), url })
    }

    /// Sends the request, and again for as long as the answer is 429.
    pub(super) fn send_with_retry(
        &self,
        request: &HttpRequest,
        timeout: Duration,
    ) -> Result<HttpResponse, Error> {
        let mut waited = Duration::ZERO;
        loop {
            let response = self.send(request, timeout)?;
            let asked = response.header("retry-after").and_then(|seconds| seconds.parse().ok());
            let pause = Duration::from_secs(asked.unwrap_or(1)).max(Duration::from_millis(100));
            waited = waited.saturating_add(pause);
            if response.status != 429 {
                return Ok(response);
            }
            if waited > MAX_RATE_LIMIT_WAIT {
                return Err(Error::Http(Box::new(response)));
            }
            std::thread::sleep(pause);
        }
    }

    pub(super) fn send(
        &self,
        request: &HttpRequest,
        timeout: Duration,
    ) -> Result<HttpResponse, Error> {
        let url = match &request.path {
            Some(path) => {
                format!(
                    "{}/{}",
                    self.url.origin().ascii_serialization(),
                    path.trim_start_matches('/')
                )
            }
            None => self.url.to_string(),
        };
        let mut builder = ureq::http::Request::builder().method(request.method.as_str()).uri(url);
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        let built = builder.body(request.body.as_slice()).map_err(|_| {
            Error::Target(
                "a header's name or value holds a character that HTTP does not allow".into(),
            )
        })?;
        let failed = |error| match error {
            ureq::Error::Timeout(_) => Error::Timeout(timeout),
            other => Error::Closed(other.to_string()),
        };
        let started = Instant::now();
        let built = self.agent.configure_request(built).timeout_global(Some(timeout)).build();
        let (head, body) = self.agent.run(built).map_err(failed)?.into_parts();
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        let mut response = HttpResponse {
            status: head.status.as_u16(),
            headers: headers.collect(),
            body: String::new(),
            messages: Vec::new(),
            elapsed: Duration::ZERO,
        };
        let mut stream = BufReader::new(body.into_reader().take(MAX_MESSAGE_BYTES));
        if response.header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream"))
        {
            response.read_events(stream).map_err(|error| failed(error.into()))?;
        } else {
            let mut bytes = Vec::new();
            stream.read_to_end(&mut bytes).map_err(|error| failed(error.into()))?;
            response.messages.extend(serde_json::from_slice::<Value>(&bytes));
            response.body = String::from_utf8_lossy(&bytes).into_owned();
        }
        response.elapsed = started.elapsed();
        Ok(response)
    }
}

fn read_roots(path: &Path) -> Result<RootCerts, Error> {
    soc_net::read_ca_file(path)
        .map_err(|error| Error::Target(format!("{} {error}", path.display())))
}

//! Why a request got no reply.

use std::io::ErrorKind;

/// A failed connection. Unlike the error that it comes from, it cannot hold a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The certificate is not trusted, for this reason.
    Certificate(&'static str),
    /// The other side speaks no TLS that we do.
    Tls,
    /// Nothing listens on the port.
    Refused,
    /// The host name does not resolve.
    UnknownHost,
    /// The time ran out.
    Timeout,
    /// The body has more than so many bytes.
    TooLarge(u64),
    /// The other side speaks no HTTP.
    NotHttp,
    /// It failed otherwise, or broke off.
    Broken,
}

impl Fault {
    /// Sorts an error of the HTTP client.
    pub fn of(error: &ureq::Error) -> Self {
        let text = error.to_string();
        match error {
            _ if text.contains("peer certificate") => Self::Certificate(flaw(&text)),
            ureq::Error::Timeout(_) => Self::Timeout,
            ureq::Error::HostNotFound => Self::UnknownHost,
            ureq::Error::BodyExceedsLimit(bytes) => Self::TooLarge(*bytes),
            ureq::Error::Tls(_) | ureq::Error::Rustls(_) => Self::Tls,
            ureq::Error::Protocol(_) => Self::NotHttp,
            ureq::Error::Io(_) if text.contains("failed to lookup") => Self::UnknownHost,
            ureq::Error::Io(error) => match error.kind() {
                ErrorKind::ConnectionRefused => Self::Refused,
                ErrorKind::TimedOut => Self::Timeout,
                ErrorKind::InvalidData => Self::Tls,
                _ => Self::Broken,
            },
            _ => Self::Broken,
        }
    }
}

fn flaw(text: &str) -> &'static str {
    match text.to_lowercase() {
        text if text.contains("expired") => "it has expired",
        text if text.contains("name") => "it is for another name",
        _ => "no known authority signed it",
    }
}

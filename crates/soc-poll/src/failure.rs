//! Why a poll failed, in words for the operator.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use soc_net::Fault;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// A secret or the `ca_file` cannot be read, or the service knows no such path or search.
    Settings,
    /// The service did not accept the key, password or client secret.
    BadKey,
    /// The account may not read this.
    NoPermission,
    /// The service's certificate is not trusted.
    Certificate,
    /// The service asks for a longer pause than a poll waits.
    RateLimit,
    /// No connection, or no reply in time.
    Unreachable,
    /// The service reports a fault of its own.
    ServiceError,
    /// The reply is empty, cut short, a web page, or not what this service sends.
    BadReply,
    /// The reply is past a [limit](crate::Limits).
    TooLarge,
    /// A redirect or a link leads to another host.
    OtherHost,
    /// The copy cannot be read or written.
    Storage,
    /// The record that a comment is for cannot be found at the service.
    NoRecord,
    /// The poll was told to stop. This is never stored.
    Stopped,
    /// A cause that a later release stored.
    #[serde(other)]
    Other,
}

impl Cause {
    /// Its name in JSON, such as `bad_key`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Settings => "settings",
            Self::BadKey => "bad_key",
            Self::NoPermission => "no_permission",
            Self::Certificate => "certificate",
            Self::RateLimit => "rate_limit",
            Self::Unreachable => "unreachable",
            Self::ServiceError => "service_error",
            Self::BadReply => "bad_reply",
            Self::TooLarge => "too_large",
            Self::OtherHost => "other_host",
            Self::Storage => "storage",
            Self::NoRecord => "no_record",
            Self::Stopped => "stopped",
            Self::Other => "other",
        }
    }

    /// Whether it tends to pass by itself, so that the next poll comes sooner.
    pub(crate) fn may_pass(self) -> bool {
        matches!(self, Self::Unreachable | Self::ServiceError | Self::BadReply)
    }
}

/// A poll that did not read everything. It holds no URL, path or secret, and of the service's own
/// text at most an error code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Failure {
    /// What kind of thing went wrong.
    pub cause: Cause,
    /// What happened, and after a semicolon what to do next.
    pub message: String,
    /// The HTTP status, if the service refused a request.
    #[serde(skip)]
    pub(crate) status: Option<u16>,
    /// The pause that the service asks for.
    #[serde(skip)]
    pub(crate) pause: Option<Duration>,
    /// Whether the same request is worth sending again at once.
    #[serde(skip)]
    pub(crate) is_retried: bool,
}

impl Failure {
    /// The pause that the service asked for, if it did.
    pub fn retry_after(&self) -> Option<Duration> {
        self.pause
    }

    /// `message` says what happened, and after a semicolon what to do. It must not quote a reply.
    pub(crate) fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), status: None, pause: None, is_retried: false }
    }

    /// `what` goes on from "the reply", as in "has a record without an id".
    pub(crate) fn bad_reply(what: &str) -> Self {
        let advice = "the last good copy is kept, and if this lasts, check `url` and any proxy";
        Self::new(Cause::BadReply, format!("the reply {what}; {advice}"))
    }

    pub(crate) fn cut_short() -> Self {
        Self::bad_reply("is cut short").retried()
    }

    pub(crate) fn too_large(limit: u64) -> Self {
        let advice = "ask for less, with a shorter `history` or a smaller feed";
        Self::new(Cause::TooLarge, format!("a reply is larger than {} MiB; {advice}", limit >> 20))
    }

    /// Has the request sent again, a few times, before the poll fails.
    pub(crate) fn retried(self) -> Self {
        Self { is_retried: true, ..self }
    }

    /// Adds the service's own code for the error, such as `invalid_client`, if it is one word.
    pub(crate) fn with_code(mut self, code: &str) -> Self {
        let is_word = code.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_.".contains(&byte));
        // guard: service_text_is_not_repeated
        if is_word && (1..=48).contains(&code.len()) {
            self.message = self.message.replacen(';', &format!(" ({code});"), 1);
        }
        self
    }

    pub(crate) fn of_transport(error: &ureq::Error) -> Self {
        let unreachable = |message| Self::new(Cause::Unreachable, message);
        match Fault::of(error) {
            Fault::Certificate(flaw) => Self::new(
                Cause::Certificate,
                format!(
                    "the service's certificate is not trusted ({flaw}); check the host name, or \
                     name its authority's certificate in `ca_file`"
                ),
            ),
            Fault::Tls => {
                unreachable("no TLS connection could be made; check that the port speaks https")
            }
            Fault::Refused => {
                unreachable("the connection was refused; check the port, and that the service runs")
            }
            Fault::UnknownHost => unreachable("the host name does not resolve; check `url`"),
            Fault::Timeout => {
                unreachable("the service did not answer in time; check it and the network")
            }
            Fault::TooLarge(limit) => Self::too_large(limit),
            Fault::NotHttp => Self::bad_reply("is not HTTP"),
            // So does a kept connection that the other side has closed.
            Fault::Broken => unreachable(
                "the connection failed or broke off; check the network, and http against https",
            )
            .retried(),
        }
    }
}

/// An error of the disk, unless it carries the failure of a reply that was being read.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| {
            let advice = "check the state folder's permissions and free space";
            let message =
                format!("the copy cannot be read or written ({}); {advice}", error.kind());
            Self::new(Cause::Storage, message)
        })
    }
}

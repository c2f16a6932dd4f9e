//! Authentication, the rate limit and the body limit. Each refusal is counted for the audit trail.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZero;
use std::time::Duration;

use axum::body::Bytes;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use mcp_handler::MAX_MESSAGE_BYTES;
use soc_core::port::Caller;
use tokio::time::timeout;

use crate::auth::{Auth, Presented};
use crate::denial::Denial;
use crate::denial_counts::DenialCounts;
use crate::settings::{HttpSettings, StartError};

/// Where a connection comes from. One IPv6 /64 counts as one address, since one machine may own it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Peer(IpAddr);

impl From<IpAddr> for Peer {
    fn from(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V6(v6) if !v6.is_loopback() => Ipv6Addr::from(v6.to_bits() >> 64 << 64).into(),
            other => other,
        })
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(crate) struct Admission {
    pub(crate) auth: Auth,
    pub(crate) denials: DenialCounts,
    pub(crate) request_timeout: Duration,
    rate: Option<DefaultKeyedRateLimiter<String>>,
}

impl Admission {
    pub(crate) fn new(settings: &HttpSettings) -> Result<Self, StartError> {
        let limit = |rate| RateLimiter::keyed(Quota::per_second(rate));
        Ok(Self {
            auth: Auth::new(settings)?,
            denials: DenialCounts::default(),
            request_timeout: Duration::from_secs(settings.request_timeout_seconds.into()),
            rate: NonZero::new(settings.calls_per_second.min(1_000_000)).map(limit),
        })
    }

    /// Counts the denial against this address, and gives it back.
    pub(crate) fn deny(&self, denial: Denial, peer: Peer) -> Denial {
        self.denials.count(denial, &peer.to_string());
        denial
    }

    /// The caller whom a static token or a JWT stands for. A failure counts as a failed login.
    pub(crate) async fn verify(&self, token: &str, peer: Peer) -> Result<Caller, Denial> {
        self.auth.verify(token).await.map_err(|denial| self.deny(denial, peer))
    }

    /// The caller behind a request to `/mcp`.
    pub(crate) async fn identify(&self, request: &Parts, peer: Peer) -> Result<Caller, Denial> {
        match self.auth.presented(&request.headers) {
            Presented::Token(token) => self.verify(token, peer).await,
            Presented::Malformed => Err(self.deny(Denial::BadToken, peer)),
            Presented::Nothing => {
                self.auth.without_token(peer).ok_or_else(|| self.deny(Denial::NoToken, peer))
            }
        }
    }

    /// Takes one request from the allowance of a caller, or of an address that has not logged in.
    pub(crate) fn check_rate(&self, source: &str) -> Result<(), Denial> {
        // guard: http_rate_limit
        if self.rate.as_ref().is_some_and(|rate| rate.check_key(&source.to_owned()).is_err()) {
            self.denials.count(Denial::TooFast, source);
            return Err(Denial::TooFast);
        }
        Ok(())
    }

    /// Forgets the callers whose allowance is full again.
    pub(crate) fn prune_rate_limits(&self) {
        if let Some(rate) = &self.rate {
            rate.retain_recent();
            rate.shrink_to_fit();
        }
    }

    /// The whole body, if it is small enough and comes soon enough.
    pub(crate) async fn read(&self, body: Incoming, peer: Peer) -> Result<Bytes, Denial> {
        // guard: http_body_limit
        let body = Limited::new(body, MAX_MESSAGE_BYTES).collect();
        // guard: http_slow_body
        let denial = match timeout(self.request_timeout, body).await {
            Ok(Ok(body)) => return Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Denial::TooLarge,
            Ok(Err(_)) => Denial::BrokenBody,
            Err(_) => Denial::TooSlow,
        };
        Err(self.deny(denial, peer))
    }
}

//! The only place that sends anything to a service.

mod auth;
mod refusal;
mod reply;
mod request;

use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::http::HeaderValue;
use ureq::tls::TlsConfig;
use url::Url;

pub(crate) use self::refusal::of_status;
pub(crate) use self::reply::{Headers, Reply, parse};
pub(crate) use self::request::Request;
use crate::progress::Reporter;
use crate::{Cause, Failure, ServiceSource};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// Ends a reply that trickles for ever.
const REQUEST_TIME: Duration = Duration::from_hours(1);
const MAX_REDIRECTS: usize = 5;

/// How long a poll goes on trying one request.
struct Patience {
    /// The milliseconds before each retry, unless the service asks for more.
    pauses: &'static [u64],
    longest_pause: Duration,
}

/// The schedule tries again, and nothing is lost by leaving it to that.
const AT_FIRST: Patience = Patience { pauses: &[200, 800], longest_pause: Duration::from_secs(10) };
/// A long read must outlast a limit on requests, or it would start over for ever. MISP's lasts
/// 15 minutes.
const MIDWAY: Patience =
    Patience { pauses: &[200, 800, 3_000, 10_000], longest_pause: Duration::from_mins(20) };

/// The connection of one poll to its service. It signs in, retries, and keeps to one origin.
pub(crate) struct Http<'a, 'r> {
    source: &'a ServiceSource,
    reporter: &'a Reporter<'r>,
    agent: ureq::Agent,
    secret: Option<String>,
    token: Option<auth::Token>,
    patience: &'static Patience,
}

impl<'a, 'r> Http<'a, 'r> {
    pub(crate) fn new(
        source: &'a ServiceSource,
        reporter: &'a Reporter<'r>,
    ) -> Result<Self, Failure> {
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_per_read(Some(source.limits.silence))
            .timeout_global(Some(REQUEST_TIME))
            .user_agent(concat!("soc-mcp/", env!("CARGO_PKG_VERSION")))
            // guard: service_follows_redirects_itself
            .max_redirects(0);
        if let Some(roots) = source.roots()? {
            config = config.tls_config(TlsConfig::builder().root_certs(roots).build());
        }
        let (agent, secret) = (config.build().into(), source.secret()?);
        Ok(Self { source, reporter, agent, secret, token: None, patience: &AT_FIRST })
    }

    /// A page of JSON. Keep its records as `Box<RawValue>`, which costs least and changes nothing.
    /// After a refusal, the failure has the `status`.
    pub(crate) fn json<T: DeserializeOwned>(
        &mut self,
        request: &Request,
    ) -> Result<(T, Headers), Failure> {
        self.stream(request, |mut reply| Ok((reply::parse(&reply.page()?)?, reply.headers)))
    }

    /// Hands a reply of status 2xx or 304 to `read`. If that fails in a way that is
    /// [retried](Failure::retried), as when the body breaks off, it is called again with a new reply.
    pub(crate) fn stream<T>(
        &mut self,
        request: &Request,
        mut read: impl FnMut(Reply<'a, 'r>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        // guard: service_retries_bounded
        let mut pauses = self.patience.pauses.iter();
        let mut may_renew = true;
        loop {
            let failure = match self.follow(request).and_then(&mut read) {
                Ok(value) => {
                    self.patience = &MIDWAY;
                    return Ok(value);
                }
                Err(failure) => failure,
            };
            // guard: service_token_is_renewed
            if failure.status == Some(401) && may_renew && self.token.is_some() {
                (self.token, may_renew) = (None, false);
                continue;
            }
            let asked = failure.pause.unwrap_or_default();
            let is_worth_it = failure.is_retried && asked <= self.patience.longest_pause;
            let Some(own) = pauses.next().filter(|_| is_worth_it) else { return Err(failure) };
            // guard: service_retry_after
            let pause = asked.max(Duration::from_millis(*own));
            self.reporter.pause(pause / self.source.limits.pause_divisor.max(1))?;
        }
    }

    /// Sends a request that changes something, with no retry and no redirect, and reads its JSON.
    pub(crate) fn once<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T, Failure> {
        let credentials = self.credentials()?;
        // guard: comment_is_not_resent
        let mut reply = self.exchange(request, credentials)?;
        if !(200..300).contains(&reply.status) {
            let body = reply.start();
            return Err(self.refusal(&reply, &body));
        }
        reply::parse(&reply.page()?)
    }

    /// The URL of a link in a reply, such as to the next page. No request goes to another origin.
    pub(crate) fn link(&self, link: &str) -> Result<Url, Failure> {
        self.source.url.join(link).map_err(|_| Failure::bad_reply("has a link that is no URL"))
    }

    fn follow(&mut self, request: &Request) -> Result<Reply<'a, 'r>, Failure> {
        let mut request = Request { url: self.with_key(request.url.clone()), ..request.clone() };
        for _ in 0..=MAX_REDIRECTS {
            // guard: service_keeps_to_its_origin
            if !is_same_service(&self.source.url, &request.url) {
                let message = "a redirect or link leads to another host, port or scheme, and is \
                               not followed; if you trust it, set `url` to the final address";
                return Err(Failure::new(Cause::OtherHost, message));
            }
            let credentials = self.credentials()?;
            let mut reply = self.exchange(&request, credentials)?;
            let target = reply.headers.get("Location").and_then(|to| request.url.join(to).ok());
            match (reply.status, target) {
                (200..=205 | 304, _) => return Ok(reply),
                (301..=303 | 307 | 308, Some(target)) => request.url = target,
                _ => {
                    let body = reply.start();
                    return Err(self.refusal(&reply, &body));
                }
            }
        }
        Err(Failure::bad_reply("redirects again and again"))
    }

    /// One request, and the head of its reply.
    fn exchange(
        &self,
        request: &Request,
        credentials: Option<(&str, String)>,
    ) -> Result<Reply<'a, 'r>, Failure> {
        // guard: service_requests_bounded
        if self.reporter.progress().requests >= self.source.limits.requests {
            return Err(Failure::bad_reply("leads to one page after another, without an end"));
        }
        self.reporter.note(|progress| progress.requests += 1);
        self.reporter.report()?;
        let mut head = ureq::http::Request::builder()
            .method(request.method)
            .uri(request.url.as_str())
            .header("Accept-Encoding", "gzip");
        for (name, value) in &request.headers {
            head = head.header(*name, value);
        }
        let unsendable =
            || Failure::new(Cause::Settings, "a value cannot be sent; check the source's keys");
        if let Some((name, value)) = credentials {
            let mut value = HeaderValue::try_from(value).map_err(|_| unsendable())?;
            value.set_sensitive(true);
            head = head.header(name, value);
        }
        let response = match &request.body {
            Some(body) => self.run(&request.url, head.body(body).map_err(|_| unsendable())?),
            None => self.run(&request.url, head.body(()).map_err(|_| unsendable())?),
        };
        Ok(Reply::new(response?, self.source.limits, self.reporter))
    }

    fn run(
        &self,
        url: &Url,
        request: ureq::http::Request<impl ureq::AsSendBody>,
    ) -> Result<ureq::http::Response<ureq::Body>, Failure> {
        let mut config = self.agent.configure_request(request);
        // A proxy is another machine, which would see what is meant for this one.
        if url.host_str().is_some_and(soc_net::is_loopback) {
            config = config.proxy(None);
        }
        self.agent.run(config.build()).map_err(|error| Failure::of_transport(&error))
    }

    fn refusal(&self, reply: &Reply, body: &[u8]) -> Failure {
        let (service, status) = (self.source.service, reply.status);
        let usual = || refusal::of_status(status, body, service.about().privileges);
        Failure {
            status: Some(status),
            pause: refusal::asked_pause(status, &reply.headers, self.source.now()),
            ..service.refusal(status, body).unwrap_or_else(usual)
        }
    }
}

/// Whether `other` has the origin of `url`, or only trades plain HTTP for https on the same host.
fn is_same_service(url: &Url, other: &Url) -> bool {
    let is_upgrade = other.scheme() == "https" && url.port().or(other.port()).is_none();
    url.origin() == other.origin() || (is_upgrade && url.host() == other.host())
}

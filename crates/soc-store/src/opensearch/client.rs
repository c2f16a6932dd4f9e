//! The only place that sends anything to a cluster.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use soc_core::port::Context;
use ureq::http::{HeaderValue, Request};
use ureq::tls::TlsConfig;
use url::Url;

use super::failure::Failure;
use super::product::Product;
use super::{AccessError, ClusterSource};

const MAX_REPLY_BYTES: u64 = 64 << 20;
const CONNECT_TIME: Duration = Duration::from_secs(3);
pub(super) const REQUEST_TIME: Duration = Duration::from_secs(15);
/// A call has 30 s. What is left is for the other sources.
pub(super) const CALL_TIME: Duration = Duration::from_secs(25);
/// The pause before each retry, unless the cluster asks for a longer one.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// How often waiting looks whether the call should stop.
const TICK: Duration = Duration::from_millis(25);

/// All that can be sent. None of it changes anything, and the URL holds only settings.
#[derive(Clone, Copy)]
pub(super) enum Read<'b> {
    Capabilities,
    Mappings,
    Settings,
    Search { body: &'b Value, skip_shards: bool },
}

pub(super) struct Client {
    agent: ureq::Agent,
    product: Product,
    url: Url,
    index: String,
    authorization: Option<HeaderValue>,
    free_permits: Mutex<usize>,
    permit_freed: Condvar,
}

struct Permit<'c>(&'c Client);

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *self.0.free_permits.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.permit_freed.notify_one();
    }
}

impl Client {
    pub(super) fn new(source: &ClusterSource) -> Result<Self, AccessError> {
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIME))
            .user_agent(concat!("soc-mcp/", env!("CARGO_PKG_VERSION")))
            // guard: cluster_no_redirects
            .max_redirects(0);
        if source.url.scheme() == "http" || source.is_on_this_machine() {
            config = config.proxy(None);
        }
        if let Some(roots) = source.roots()? {
            config = config.tls_config(TlsConfig::builder().root_certs(roots).build());
        }
        Ok(Self {
            agent: config.build().into(),
            product: source.product,
            url: source.url.clone(),
            index: source.index.clone(),
            authorization: source.authorization()?,
            // guard: cluster_concurrency
            free_permits: Mutex::new(source.max_concurrent),
            permit_freed: Condvar::new(),
        })
    }

    /// The body of a successful reply. `time_limit` is for all of it: the queue, retries and pauses.
    pub(super) fn send(
        &self,
        cx: &Context,
        read: Read<'_>,
        time_limit: Duration,
    ) -> Result<Vec<u8>, Failure> {
        let deadline = Instant::now() + time_limit.min(CALL_TIME.saturating_sub(cx.elapsed()));
        let _permit = self.acquire(cx, deadline)?;
        // guard: cluster_retries_bounded
        let mut pauses = PAUSES.into_iter();
        loop {
            let (failure, asked_pause) = match self.attempt(read, time_left(cx, deadline)?) {
                Ok(body) => return Ok(body),
                Err(failed) => failed,
            };
            // A kept connection that the other side has closed looks broken, once.
            let may_pass = matches!(failure, Failure::Busy(_) | Failure::Broken);
            let Some(pause) = pauses.next().filter(|_| may_pass) else { return Err(failure) };
            let resume = Instant::now() + pause.max(asked_pause);
            if asked_pause > LONGEST_PAUSE || resume >= deadline {
                return Err(failure);
            }
            while Instant::now() < resume {
                std::thread::sleep(TICK.min(time_left(cx, deadline)?));
            }
        }
    }

    fn acquire(&self, cx: &Context, deadline: Instant) -> Result<Permit<'_>, Failure> {
        let mut free = self.free_permits.lock().unwrap_or_else(PoisonError::into_inner);
        while *free == 0 {
            time_left(cx, deadline)?;
            let woken = self.permit_freed.wait_timeout(free, TICK);
            free = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        *free -= 1;
        Ok(Permit(self))
    }

    /// A failure comes with the pause that the cluster asks for.
    fn attempt(&self, read: Read<'_>, time: Duration) -> Result<Vec<u8>, (Failure, Duration)> {
        let failed = |error| (Failure::of_transport(&error), Duration::ZERO);
        let (method, body) = match read {
            Read::Search { body, .. } => ("POST", body.to_string()),
            _ => ("GET", String::new()),
        };
        let mut request = Request::builder().method(method).uri(self.url_of(read, time).as_str());
        request = request.header("Content-Type", "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        let request = request.body(body).map_err(|error| failed(error.into()))?;
        let request = self.agent.configure_request(request).timeout_global(Some(time)).build();
        let mut reply = self.agent.run(request).map_err(failed)?;
        // guard: cluster_reply_size
        let body = reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec();
        if reply.status().is_success() {
            self.product.check(reply.headers()).map_err(|failure| (failure, Duration::ZERO))?;
            return body.map_err(failed);
        }
        let seconds =
            reply.headers().get("Retry-After").and_then(|it| it.to_str().ok()?.parse().ok());
        let failure =
            Failure::of_status(self.product, reply.status().as_u16(), &body.unwrap_or_default());
        Err((failure, Duration::from_secs(seconds.unwrap_or(0))))
    }

    fn url_of(&self, read: Read<'_>, time: Duration) -> Url {
        const SETTINGS: &str =
            "index.analysis.analyzer.default.*,index.mapping.*ignore_*,index.mode,index.uuid";
        let (path, query): (&[&str], String) = match read {
            Read::Capabilities => (&["_field_caps"], "fields=*".into()),
            Read::Mappings => (&["_mapping"], "expand_wildcards=open,closed".into()),
            Read::Settings => (&["_settings", SETTINGS], "flat_settings=true".into()),
            Read::Search { skip_shards, .. } => {
                let limits = self.product.time_limits(time);
                // Elastic's serverless projects refuse this parameter, and so are not supported.
                let skip = if skip_shards { "&pre_filter_shard_size=1" } else { "" };
                (&["_search"], format!("{limits}&allow_partial_search_results=true{skip}"))
            }
        };
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push(&self.index).extend(path);
        }
        url.set_query(Some(&format!("{query}&allow_no_indices=false")));
        url
    }
}

fn time_left(cx: &Context, deadline: Instant) -> Result<Duration, Failure> {
    cx.go_on().map_err(|_| Failure::Stopped)?;
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() { Err(Failure::Timeout) } else { Ok(left) }
}

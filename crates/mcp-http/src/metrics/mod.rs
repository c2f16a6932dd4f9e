//! `/metrics`, in Prometheus's text format. Calls and denials are counted as they happen, and the
//! rest is read at each scrape. No label comes from a request or a record.

mod calls;
mod sources;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use mcp_handler::Handler;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use soc_core::port::{Caller, Context, Scope};
use soc_core::response::{ActionState, Desk};
use tokio::time::timeout;

use self::calls::Calls;
use crate::admission::{Admission, Peer};
use crate::auth::Presented;
use crate::denial::{Denial, plain_error};
use crate::pages::Probe;

/// Half of Prometheus's usual timeout, so that a store that hangs costs only its own figures.
const READ_TIME: Duration = Duration::from_secs(5);

type Gauges = Family<Vec<(&'static str, String)>, Gauge>;
type Count = Box<dyn Fn() -> u64 + Send + Sync>;

/// What `/metrics` shows beside the server's own figures, for
/// [`Server::metrics`](crate::Server::metrics).
#[derive(Default)]
pub struct Metrics {
    desk: Option<Arc<Desk>>,
    counters: Vec<(&'static str, &'static str, Count)>,
}

impl Metrics {
    /// Shows how many requests at this desk need a human.
    #[must_use]
    pub fn requests_at(self, desk: Desk) -> Self {
        Self { desk: Some(Arc::new(desk)), ..self }
    }

    /// Shows `count`, which must not block, as `soc_mcp_NAME_total`.
    #[must_use]
    pub fn counter(
        mut self,
        name: &'static str,
        help: &'static str,
        count: impl Fn() -> u64 + Send + Sync + 'static,
    ) -> Self {
        self.counters.push((name, help, Box::new(count)));
        self
    }

    pub(crate) fn into_router(
        self,
        handler: Handler,
        admission: Arc<Admission>,
        probes: Arc<Vec<Probe>>,
    ) -> Router {
        let calls = Calls::of(&handler);
        let page = Arc::new(Page { added: self, calls, handler, admission, probes });
        Router::new().route("/metrics", get(scrape).with_state(page))
    }
}

struct Page {
    added: Metrics,
    calls: Calls,
    handler: Handler,
    admission: Arc<Admission>,
    probes: Arc<Vec<Probe>>,
}

async fn scrape(State(page): State<Arc<Page>>, request: Parts) -> Response {
    if let Err(denial) = page.admit(&request).await {
        return refusal(denial);
    }
    let mut text = String::new();
    match prometheus_text::encode(&mut text, &page.gather().await) {
        Ok(()) => ([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn refusal(denial: Denial) -> Response {
    let mut response = match denial {
        Denial::NoScope => {
            let advice = "Use a token from `soc-mcp token new NAME --scope metrics`.";
            plain_error(StatusCode::FORBIDDEN, denial.name(), advice)
        }
        _ => denial.into_response(),
    };
    if response.status() == StatusCode::UNAUTHORIZED {
        let challenge = HeaderValue::from_static("Bearer realm=\"soc-mcp\"");
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    response
}

impl Page {
    /// It takes a token even where `/mcp` takes none.
    async fn admit(&self, request: &Parts) -> Result<(), Denial> {
        let (admission, peer) = (&self.admission, request.extensions.get::<Peer>());
        let peer = *peer.ok_or(Denial::NoToken)?;
        let caller = match admission.auth.presented(&request.headers) {
            Presented::Token(token) => admission.verify(token, peer).await?,
            Presented::Malformed => return Err(admission.deny(Denial::BadToken, peer)),
            // guard: metrics_need_token
            Presented::Nothing => return Err(admission.deny(Denial::NoToken, peer)),
        };
        // guard: metrics_scope
        if !(caller.may(Scope::Metrics) || caller.may(Scope::Approve)) {
            return Err(admission.deny(Denial::NoScope, peer));
        }
        Ok(())
    }

    async fn gather(&self) -> Registry {
        let mut registry = Registry::with_prefix("soc_mcp");
        self.calls.register(&mut registry);
        let help = "Requests that were turned away before they reached a tool or a page";
        registry.register("http_refusals", help, self.admission.denials.totals.clone());
        for (name, help, count) in &self.added.counters {
            registry.register(*name, *help, ConstCounter::new(count()));
        }

        let dashboard = self.handler.service().dashboard();
        let sources = self.read(move |cx| Some((dashboard.sources(cx).ok()?, cx.now())));
        let (sources, requests) = tokio::join!(sources, self.requests());
        let healthy = Gauges::default();
        let checks = self.probes.iter().map(|(name, works)| (*name, works()));
        let checks = checks.chain([("sources", sources.is_some())]);
        for (name, works) in checks.chain(requests.as_ref().map(|it| ("requests", it.is_some()))) {
            healthy.get_or_create(&vec![("check", name.into())]).set(works.into());
        }
        registry.register("healthy", "Whether a part of the server works", healthy);
        // A figure that cannot be read is left out, since a zero would say that all is well.
        if let Some(Some([pending, wrong])) = requests {
            let help = "Requests that wait for a decision";
            registry.register("pending_requests", help, ConstGauge::new(pending));
            let help = "Actions that went wrong, and that nobody has acknowledged";
            registry.register("actions_needing_attention", help, ConstGauge::new(wrong));
        }
        if let Some((sources, now)) = sources {
            sources::register(&sources, now, &mut registry);
        }
        registry
    }

    /// `None` without a desk, and `Some(None)` if its requests cannot be read.
    /// How many wait, and how many need attention.
    async fn requests(&self) -> Option<Option<[usize; 2]>> {
        let desk = self.added.desk.clone()?;
        let count = self.read(move |cx| {
            let requests = desk.list_any(cx).ok()?;
            let verdicts = desk.verdicts(cx).ok()?;
            let pending = requests.iter().filter(|it| it.state == ActionState::Pending).count();
            let unsent = verdicts.iter().filter(|it| it.needs_attention()).count();
            Some([pending, unsent + requests.iter().filter(|it| it.needs_attention()).count()])
        });
        Some(count.await)
    }

    /// Reads as the server itself. The scraper gets only the figures, so it needs no such scope.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Context) -> Option<T> + Send + 'static,
    ) -> Option<T> {
        let server = Caller::new("the metrics page", [Scope::Approve]);
        timeout(READ_TIME, self.handler.read_for_operator(server, read)).await.ok()?.ok()?
    }
}

//! The server's life: bind, accept, shut down.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::service::TowerToHyperService;
use mcp_handler::Handler;
use soc_core::port::AuditSink;
use tokio::net::TcpListener;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::admission::{Admission, Peer};
use crate::connection::{self, ConnectionLimit};
use crate::console::Console;
use crate::denial::Denial;
use crate::edge::Edge;
use crate::mcp::Mcp;
use crate::metrics::Metrics;
use crate::pages::{self, Probe};
use crate::routes::Routes;
use crate::settings::{HttpSettings, StartError};

/// How long calls in progress get to finish at shutdown, before they are told to stop.
const GRACE: Duration = Duration::from_secs(5);
/// How long their refusals then get to leave.
const LAST_WRITES: Duration = Duration::from_secs(1);

/// A server that has its port, and does not answer yet.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    settings: HttpSettings,
    edge: Edge,
    admission: Arc<Admission>,
    audit: Option<Arc<dyn AuditSink>>,
    probes: Vec<Probe>,
    console: Option<Console>,
    metrics: Metrics,
}

impl Server {
    /// Checks the settings, and only then takes the port.
    pub async fn bind(settings: HttpSettings) -> Result<Self, StartError> {
        let wanted = settings.address()?;
        let (edge, admission) = (Edge::new(&settings)?, Arc::new(Admission::new(&settings)?));
        let failed = |error| {
            StartError(format!(
                "cannot listen on {wanted}: {error}. Choose another --port or --host; --port 0 \
                 takes any free port"
            ))
        };
        let listener = TcpListener::bind(wanted).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        Ok(Self {
            listener,
            address,
            settings,
            edge,
            admission,
            audit: None,
            probes: Vec::new(),
            console: None,
            metrics: Metrics::default(),
        })
    }

    /// Where it listens, with the port that the system picked for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Sends the sums of failed logins and other refused requests to this audit trail.
    #[must_use]
    pub fn audit(mut self, sink: Arc<dyn AuditSink>) -> Self {
        self.audit = Some(sink);
        self
    }

    /// Shows at `/healthz` and `/metrics` whether the part `name` works. `works` must not block.
    #[must_use]
    pub fn health_probe(
        mut self,
        name: &'static str,
        works: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Self {
        self.probes.push((name, Box::new(works)));
        self
    }

    /// Serves the operator console at `/console`.
    #[must_use]
    pub fn console(mut self, console: Console) -> Self {
        self.console = Some(console);
        self
    }

    /// Adds these to the figures at `/metrics`.
    #[must_use]
    pub fn metrics(mut self, metrics: Metrics) -> Self {
        self.metrics = metrics;
        self
    }

    /// Serves until `shutdown` ends. Then it takes no more requests, lets those in progress finish,
    /// [stops](Handler::stop) the handler, and writes the last sums to the audit trail.
    pub async fn serve(self, handler: Handler, shutdown: impl Future<Output = ()>) {
        self.announce();
        let Self { listener, settings, edge, admission, audit, probes, console, metrics, .. } =
            self;
        let probes = Arc::new(probes);
        let console =
            console.map(|console| console.into_router(handler.clone(), admission.clone()));
        let pages = pages::router(&admission, probes.clone(), console.is_some())
            .merge(metrics.into_router(handler.clone(), admission.clone(), probes))
            .merge(console.unwrap_or_default());
        let pages = TowerToHyperService::new(pages);
        let routes = Arc::new(Routes {
            edge,
            admission: admission.clone(),
            mcp: Mcp::new(handler.clone()),
            pages,
        });
        let limit =
            ConnectionLimit::new(settings.max_connections, settings.max_connections_per_address);
        let (closing, closed) = (CancellationToken::new(), CancellationToken::new());
        let period = Duration::from_secs(settings.summary_seconds.into());
        let reporting =
            tokio::spawn(report_denials(admission.clone(), audit, period, closed.clone()));
        if let Some(oauth) = &admission.auth.oauth {
            tokio::spawn(
                closed.clone().run_until_cancelled_owned(oauth.keys.clone().refresh_forever()),
            );
        }

        let mut connections = JoinSet::new();
        let mut shutdown = pin!(shutdown);
        loop {
            let accepted = tokio::select! {
                () = &mut shutdown => break,
                Some(_) = connections.join_next() => continue,
                accepted = listener.accept() => accepted,
            };
            let Ok((stream, from)) = accepted else {
                // Out of file descriptors, most likely: give connections time to close.
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let peer = Peer::from(from.ip());
            if let Some(permit) = limit.admit(peer) {
                let closing = closing.child_token();
                connections.spawn(connection::serve(stream, permit, routes.clone(), closing));
            } else {
                admission.deny(Denial::TooManyConnections, peer);
                connection::reject(stream);
            }
        }

        drop(listener);
        closing.cancel();
        drain(&mut connections, GRACE).await;
        handler.stop().await;
        drain(&mut connections, LAST_WRITES).await;
        connections.shutdown().await;
        closed.cancel();
        drop(reporting.await);
        soc_log::event("stopped", []);
        soc_log::flush();
    }

    fn announce(&self) {
        let settings = &self.settings;
        let modes = [
            ("token", !settings.token.is_empty()),
            ("oauth", settings.oauth.is_some()),
            ("anonymous", settings.allow_anonymous),
        ];
        let modes: Vec<_> = modes.into_iter().filter_map(|(mode, on)| on.then_some(mode)).collect();
        let open = modes.is_empty();
        let url = format!("http://{}/mcp", self.address);
        let console = self.console.as_ref().map(|_| format!("http://{}/console", self.address));
        let fields = [("url", url.into()), ("auth", modes.into())].into_iter();
        soc_log::event("listening", fields.chain(console.map(|url| ("console", url.into()))));
        if open && self.edge.has_outside_names() {
            let message = "`allowed_hosts` suggests a gateway, and there is no token: whoever \
                           passes the gateway can use every tool";
            soc_log::event("warning", [("message", message.into())]);
        }
    }
}

/// Reports the refused requests once a period, and a last time when the server has `closed`.
async fn report_denials(
    admission: Arc<Admission>,
    audit: Option<Arc<dyn AuditSink>>,
    period: Duration,
    closed: CancellationToken,
) {
    loop {
        let last = closed.run_until_cancelled(sleep(period)).await.is_none();
        admission.prune_rate_limits();
        let (admission, audit) = (admission.clone(), audit.clone());
        drop(spawn_blocking(move || admission.denials.report(audit.as_deref())).await);
        if last {
            return;
        }
    }
}

async fn drain(connections: &mut JoinSet<()>, longest: Duration) {
    drop(timeout(longest, async { while connections.join_next().await.is_some() {} }).await);
}

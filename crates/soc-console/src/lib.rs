//! The operator console at `/console`: server-rendered, with no script and no outside asset.
//!
//! It holds no store. Records are read through a [`Dashboard`] or a [`Desk`], and a page's reads
//! run in the [`Handler`]'s pool, under its time limit. The server that mounts the console checks
//! tokens for it, as an [`Authenticator`].

mod activity;
mod approvals;
mod auth;
mod chain;
mod chart;
mod layout;
mod overview;
mod routes;
mod series;
mod session;
mod sources;

use std::sync::Arc;

use axum::Router;
use mcp_handler::Handler;
use soc_core::response::{Desk, Responder};
use soc_core::{Dashboard, Service};
use soc_host::audit::AuditReader;

pub use auth::{Authenticator, LoginError, LoginFuture};
use chain::ChainStatus;

/// What the console shows, and the desk at which it decides. It is open only to callers with the
/// `approve` scope.
pub struct Console {
    dashboard: Dashboard,
    desk: Option<Desk>,
    trail: AuditReader,
    chain: Arc<ChainStatus>,
}

impl Console {
    /// The console of this service. Requests that are approved in it run in this process.
    pub fn new(service: &Service, responder: Arc<dyn Responder>, trail: AuditReader) -> Self {
        let (dashboard, desk) = (service.dashboard(), service.desk(responder));
        Self { dashboard, desk, trail, chain: Arc::default() }
    }

    /// The routes under `/console`. The server must check Host and Origin, and limit the rate and
    /// size of requests, before they get here.
    pub fn into_router(self, handler: Handler, auth: Arc<dyn Authenticator>) -> Router {
        routes::router(self, handler, auth)
    }
}

//! The operator console at `/console`: server-rendered, with no outside asset. Its one script
//! keeps the queue up to date.
//!
//! It holds no store. Records are read through a [`Dashboard`] or a [`Desk`], and a page's reads
//! run in the [`Handler`]'s pool, under its time limit. The server that mounts the console checks
//! tokens for it, as an [`Authenticator`].

mod activity;
mod app;
mod auth;
mod chain;
mod chart;
mod form;
mod history;
mod isolated;
mod layout;
mod link;
mod login;
mod objection;
mod pager;
mod queue;
mod record;
mod reply;
mod request;
mod routes;
mod series;
mod session;
mod sources;
mod table;
mod text;
mod verdicts;

use std::sync::Arc;

use axum::Router;
use mcp_handler::Handler;
use soc_core::response::{Desk, Responder};
use soc_core::{Dashboard, Service};
use soc_host::audit::{AuditReader, AuditTrail};

use app::App;
pub use auth::{Authenticator, LoginError, LoginFuture};
use chain::Trail;
use session::Sessions;

/// What the console shows, and the desk at which it decides. It is open only to callers with the
/// `approve` scope.
pub struct Console {
    dashboard: Dashboard,
    desk: Option<Desk>,
    trail: Trail,
}

impl Console {
    /// The console of this service. Requests that are approved in it run in this process.
    pub fn new(service: &Service, responder: Arc<dyn Responder>, trail: AuditReader) -> Self {
        let (dashboard, desk) = (service.dashboard(), service.desk(responder));
        Self { dashboard, desk, trail: Trail::new(trail) }
    }

    /// Warns while this writer of the audit trail fails.
    #[must_use]
    pub fn watching(mut self, writer: Arc<AuditTrail>) -> Self {
        self.trail.writer = Some(writer);
        self
    }

    /// The routes under `/console`. The server must check Host and Origin, and limit the rate and
    /// size of requests, before they get here.
    pub fn into_router(self, handler: Handler, auth: Arc<dyn Authenticator>) -> Router {
        routes::router(App { console: self, handler, auth, sessions: Sessions::new() })
    }
}

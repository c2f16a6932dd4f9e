//! Mounts [`soc_console`], and lets it log callers in as `/mcp` does.

use std::sync::Arc;

use axum::Router;
use http::request::Parts;
use mcp_handler::Handler;
use soc_console::{Authenticator, LoginError, LoginFuture};
use soc_core::Service;
use soc_core::response::Responder;
use soc_host::audit::{AuditReader, AuditTrail};

use crate::admission::{Admission, Peer};
use crate::auth::Presented;
use crate::denial::Denial;

/// The operator console, for [`Server::console`](crate::Server::console). It is open only to
/// callers with the `approve` scope.
pub struct Console(soc_console::Console);

impl Console {
    /// The console of this service. Requests that are approved in it run in this process.
    pub fn new(service: &Service, responder: Arc<dyn Responder>, trail: AuditReader) -> Self {
        Self(soc_console::Console::new(service, responder, trail))
    }

    /// Warns while this writer of the audit trail fails.
    #[must_use]
    pub fn watching(self, writer: Arc<AuditTrail>) -> Self {
        Self(self.0.watching(writer))
    }

    pub(crate) fn into_router(self, handler: Handler, admission: Arc<Admission>) -> Router {
        self.0.into_router(handler, admission)
    }
}

impl Authenticator for Admission {
    fn bearer_token<'r>(&self, request: &'r Parts) -> Option<&'r str> {
        match self.auth.presented(&request.headers) {
            Presented::Token(token) => Some(token),
            Presented::Malformed | Presented::Nothing => None,
        }
    }

    fn log_in<'a>(&'a self, token: &'a str, request: &'a Parts) -> LoginFuture<'a> {
        Box::pin(async move {
            let peer = *request.extensions.get::<Peer>().ok_or(LoginError::Invalid)?;
            self.verify(token, peer).await.map_err(|denial| match denial {
                Denial::ExpiredToken => LoginError::Expired,
                Denial::KeysUnavailable => LoginError::ProviderUnreachable,
                _ => LoginError::Invalid,
            })
        })
    }

    fn count_missing_scope(&self, request: &Parts) {
        if let Some(peer) = request.extensions.get::<Peer>() {
            self.deny(Denial::NoScope, *peer);
        }
    }
}

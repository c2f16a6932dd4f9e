//! What all pages share.

use std::sync::Arc;

use mcp_handler::Handler;
use soc_core::port::Context;
use soc_core::response::{Desk, Objection};
use soc_host::approver;
use tokio::task::spawn_blocking;

use crate::Console;
use crate::auth::Authenticator;
use crate::login::Operator;
use crate::session::Sessions;

/// The routes that one page's module gives.
pub(crate) type Routes = axum::Router<Arc<App>>;

pub(crate) struct App {
    pub(crate) console: Console,
    pub(crate) handler: Handler,
    pub(crate) auth: Arc<dyn Authenticator>,
    pub(crate) sessions: Sessions,
}

impl App {
    /// Reads in the handler's pool. `None` if that is full, or the read fails or is too slow.
    pub(crate) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        operator: &Operator,
        work: impl FnOnce(&Console, &Context) -> Option<T> + Send + 'static,
    ) -> Option<T> {
        let shared = Arc::clone(self);
        let work = move |cx: &Context| work(&shared.console, cx);
        self.handler.read_for_operator(operator.caller.clone(), work).await.ok()?
    }

    /// Works at the desk, to the end even if the browser goes away. It does not wait for the pool,
    /// so that a source which hangs keeps nobody from denying a request.
    pub(crate) async fn at_desk<T: Send + 'static>(
        self: &Arc<Self>,
        operator: &Operator,
        work: impl FnOnce(&Desk, &Context) -> Result<T, Objection> + Send + 'static,
    ) -> Result<T, Objection> {
        let (shared, cx) = (Arc::clone(self), approver::context(&operator.caller));
        let work = move || work(shared.console.desk.as_ref().ok_or(Objection::NoSuchRequest)?, &cx);
        // Only a store is expected to panic.
        spawn_blocking(work).await.unwrap_or(Err(Objection::Unchecked))
    }
}

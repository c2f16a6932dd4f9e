//! What all pages share.

use std::sync::Arc;

use mcp_handler::Handler;
use soc_core::port::Context;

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
}

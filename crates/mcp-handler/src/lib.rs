//! The MCP handler that soc-mcp's transports share.
//!
//! [`Handler`] puts a [`soc_core::Service`] behind rmcp, and adds what the service leaves to its
//! host: a clock, a time limit, cancellation, progress, a bounded pool of threads and the log.

pub mod batch;
mod call;
mod errors;
mod job;
mod lists;
pub mod log;
mod plain;
mod pool;
mod prompts;
mod protocol;
mod report;
mod signal;

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, Implementation, JsonRpcMessage, ServerCapabilities,
    ServerConfig, Tool,
};
use serde_json::{Value, json};
use soc_core::port::{Caller, Context, Scope};
use soc_core::{Guard, Outcome, Service};
use tokio_util::sync::CancellationToken;

use call::Runner;
pub use errors::without_input;
pub use lists::mistyped_cursor;
use plain::PlainTool;
pub use plain::{INLINE_REVISION, PlainCall};
pub use pool::Limits;
pub use signal::termination;

/// The most that one message may take, as an HTTP body or as a line on stdin.
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// Among an HTTP request's extensions, it says that the reply has no room for progress.
#[derive(Clone, Copy)]
pub struct NoProgress;

/// Serves one [`Service`] to any number of clients. Clones share the pool.
///
/// Over HTTP, the transport puts a [`Caller`] among each request's extensions. Elsewhere, name the
/// caller with [`Handler::for_caller`]. A request with no caller is refused.
#[derive(Clone)]
pub struct Handler {
    shared: Arc<Shared>,
    caller: Option<Caller>,
}

struct Shared {
    runner: Runner,
    info: ServerConfig,
    /// The server's name and version, for `_meta`.
    identity: Value,
    tools: Vec<(Scope, Tool)>,
    plain_tools: Vec<Arc<PlainTool>>,
}

impl Handler {
    /// A handler that shows itself to clients under this `title`, with the default [`Limits`].
    pub fn new(service: Arc<Service>, title: impl Into<String>) -> Self {
        Self::with_limits(service, title, Limits::default())
    }

    /// The same, with limits of your own.
    pub fn with_limits(service: Arc<Service>, title: impl Into<String>, limits: Limits) -> Self {
        let server = Implementation::new("soc-mcp", env!("CARGO_PKG_VERSION")).with_title(title);
        let identity = json!(server);
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        capabilities.prompts = service.prompts().next().map(|_| Default::default());
        let info = ServerConfig::new(capabilities)
            .with_server_info(server)
            .with_instructions(service.instructions());
        let tools = service.tools().map(|tool| (tool.scope(), protocol::listing(tool))).collect();
        let plain_tools = service.tools().map(|tool| PlainTool::new(tool, &identity)).collect();
        let runner = Runner::new(service, limits);
        let shared = Arc::new(Shared { runner, info, identity, tools, plain_tools });
        Self { shared, caller: None }
    }

    /// Serves as `caller` every request that does not come over HTTP.
    #[must_use]
    pub fn for_caller(mut self, caller: Caller) -> Self {
        self.caller = Some(caller);
        self
    }

    /// The service behind it.
    pub fn service(&self) -> &Arc<Service> {
        self.shared.runner.service()
    }

    /// Shows `observer` each tool call as it ends, once, with the time that it took. That holds
    /// for all clones, and for a call whose client has gone. `observer` must not block.
    pub fn on_call(&self, observer: impl Fn(&Outcome, Duration) + Send + Sync + 'static) {
        self.shared.runner.observers.add(Box::new(observer));
    }

    /// Makes one call as a transport would: pooled, timed, audited and logged. Dropping the future
    /// tells the work to stop. Call [`log::flush`] before the process ends.
    pub async fn call(&self, caller: Caller, name: &str, arguments: Value) -> Outcome {
        self.shared.runner.run(caller, name, arguments, CancellationToken::new(), None).await
    }

    /// Runs a blocking read for an operator's page, such as one of a [`soc_core::Dashboard`]. Like a
    /// call, it takes a place in the pool, has a time limit, and is told to stop when the future
    /// is dropped. It is neither authorized nor audited here.
    pub async fn read_for_operator<T: Send + 'static>(
        &self,
        operator: Caller,
        read: impl FnOnce(&Context) -> T + Send + 'static,
    ) -> Result<T, Guard> {
        self.shared.runner.read_for_operator(operator, read).await
    }

    /// rmcp refuses a `tools/call` with malformed params before any handler sees it. A transport
    /// shows each such message here, so that it is audited too. For one of those, this blocks.
    pub fn witness(&self, caller: &Caller, message: &ClientJsonRpcMessage) {
        if let JsonRpcMessage::Request(message) = message
            && let ClientRequest::CustomRequest(request) = &message.request
            // guard: malformed_call_audited
            && request.method == "tools/call"
        {
            let name = request.params.as_ref().and_then(|params| params.get("name")?.as_str());
            self.shared.runner.record_malformed(caller.clone(), name.unwrap_or_default());
        }
    }

    /// The scope of the tool or prompt that this message calls, if it calls one.
    pub fn scope_needed(&self, message: &ClientJsonRpcMessage) -> Option<Scope> {
        let JsonRpcMessage::Request(message) = message else { return None };
        match &message.request {
            ClientRequest::CallToolRequest(call) => {
                Some(self.service().tool(&call.params.name)?.scope())
            }
            ClientRequest::GetPromptRequest(get) => {
                Some(self.service().prompts().find(|own| own.name() == get.params.name)?.scope())
            }
            _ => None,
        }
    }

    /// Tells every call to stop, and waits a few seconds at most until their work has ended, so
    /// that each is audited and no scan outlives the process.
    pub async fn stop(&self) {
        self.shared.runner.stop().await;
    }
}

//! What rmcp sees of the two streams.
//!
//! rmcp's own stdio transport drops bad lines in silence, and gives calls five seconds at the end
//! of input. This one answers every line, and reports the end only when no call is left.

use std::collections::HashSet;
use std::io;

use mcp_handler::{Handler, without_input};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use soc_core::port::Caller;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::lines::Line;
use crate::parse::Parsed;

/// With so many calls unanswered, the next one waits. It is below the pool's queue, so a
/// script may send any number at once and none is refused for that alone.
const MAX_IN_FLIGHT: usize = 32;

pub(crate) struct LineTransport {
    incoming: mpsc::UnboundedReceiver<Line>,
    outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    hang_up: CancellationToken,
    /// A line that was read and not yet dealt with. rmcp drops `receive` futures at any await.
    next: Option<Parsed>,
    in_flight: HashSet<RequestId>,
    handler: Handler,
    caller: Caller,
}

impl LineTransport {
    /// The transport, and a token that ends its input at once.
    pub(crate) fn new(
        incoming: mpsc::UnboundedReceiver<Line>,
        outgoing: mpsc::Sender<ServerJsonRpcMessage>,
        handler: Handler,
        caller: Caller,
    ) -> (Self, CancellationToken) {
        let hang_up = CancellationToken::new();
        let in_flight = HashSet::new();
        (
            Self {
                incoming,
                outgoing,
                hang_up: hang_up.clone(),
                next: None,
                in_flight,
                handler,
                caller,
            },
            hang_up,
        )
    }

    /// To wait for a call to end, this stays pending: rmcp drops the future when it has an answer
    /// to `send`, and then calls it anew.
    async fn next_message(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if self.next.is_none() {
                self.next = self.incoming.recv().await.map(|line| line.parsed());
            }
            let must_wait = match &self.next {
                // guard: stdio_answers_at_eof
                None => !self.in_flight.is_empty(),
                Some(Ok(JsonRpcMessage::Request(_))) => self.in_flight.len() >= MAX_IN_FLIGHT,
                Some(_) => false,
            };
            if must_wait {
                return std::future::pending().await;
            }
            // A client that does not read its answers gets no more work done.
            let reply = self.outgoing.reserve().await.ok()?;
            match self.next.take()? {
                Err(error) => reply.send(*error),
                Ok(JsonRpcMessage::Request(request)) => {
                    if self.in_flight.insert(request.id.clone()) {
                        return Some(JsonRpcMessage::Request(request));
                    }
                    let message = "A request with this id is still running. Use a new id.";
                    let error = ErrorData::invalid_request(message, None);
                    reply.send(JsonRpcMessage::error(error, Some(request.id)));
                }
                Ok(JsonRpcMessage::Notification(note)) => {
                    if let ClientNotification::CancelledNotification(cancel) = &note.notification
                        && let Some(id) = &cancel.params.request_id
                    {
                        self.in_flight.remove(id);
                    }
                    return Some(JsonRpcMessage::Notification(note));
                }
                // This server asks nothing, so a response is dropped. rmcp would end a handshake
                // over it.
                Ok(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) => {}
            }
        }
    }
}

impl Transport<RoleServer> for LineTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &mut message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(failure) => {
                // guard: stdio_errors_quote_nothing
                failure.error = without_input(&failure.error);
                failure.id.as_ref()
            }
            _ => None,
        };
        if let Some(id) = answered {
            self.in_flight.remove(id);
        }
        let outgoing = self.outgoing.clone();
        async move { outgoing.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe.into()) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.hang_up.clone().run_until_cancelled(self.next_message()).await??;
        self.handler.witness(&self.caller, &message);
        Some(message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! What rmcp sees of the two streams.
//!
//! rmcp's own stdio transport drops bad lines in silence, and gives calls five seconds at the end
//! of input. This one answers every line, and reports the end only when no call is left.

use std::collections::{HashSet, VecDeque};
use std::io;

use mcp_handler::{Handler, batch, without_input};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
    ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use soc_core::port::Caller;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::batches::{OpenBatches, Slot};
use crate::lines::{Line, Output};
use crate::parse::Parsed;

/// With so many calls unanswered, the next one waits. It is below the pool's queue, so a
/// script may send any number at once and none is refused for that alone.
const MAX_IN_FLIGHT: usize = 32;

pub(crate) struct LineTransport {
    incoming: mpsc::UnboundedReceiver<Line>,
    outgoing: mpsc::Sender<Output>,
    hang_up: CancellationToken,
    /// What is left of the last line that was read. rmcp drops `receive` futures at any await.
    next: VecDeque<Parsed>,
    in_flight: HashSet<RequestId>,
    takes_batches: bool,
    batches: OpenBatches,
    handler: Handler,
    caller: Caller,
}

impl LineTransport {
    /// The transport, and a token that ends its input at once.
    pub(crate) fn new(
        incoming: mpsc::UnboundedReceiver<Line>,
        outgoing: mpsc::Sender<Output>,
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
                next: VecDeque::new(),
                in_flight,
                takes_batches: false,
                batches: OpenBatches::default(),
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
            if self.next.is_empty() {
                let line = self.incoming.recv().await;
                self.next.extend(line.map(|line| line.parsed(self.takes_batches)));
            }
            let must_wait = match self.next.front() {
                // guard: stdio_answers_at_eof
                None => !self.in_flight.is_empty(),
                Some(Parsed::Message(message)) => {
                    matches!(**message, JsonRpcMessage::Request(_))
                        && self.in_flight.len() >= MAX_IN_FLIGHT
                }
                Some(_) => false,
            };
            if must_wait {
                return std::future::pending().await;
            }
            // A client that does not read its answers gets no more work done.
            let room = self.outgoing.clone().reserve_owned().await.ok()?;
            let (message, reply) = match self.next.pop_front()? {
                Parsed::Invalid(error) => (None, Some(error)),
                Parsed::Batch(members) => (None, self.open_batch(members)),
                Parsed::Message(message) => self.admit(*message),
            };
            if let Some(reply) = reply {
                room.send(Output::Json(reply));
            }
            if message.is_some() {
                return message;
            }
        }
    }

    /// What rmcp gets of a message, and what is written at once.
    fn admit(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> (Option<ClientJsonRpcMessage>, Option<Value>) {
        let mut reply = None;
        match &message {
            JsonRpcMessage::Request(request) => {
                if !self.in_flight.insert(request.id.clone()) {
                    return (None, Some(id_in_use(&request.id)));
                }
            }
            JsonRpcMessage::Notification(note) => {
                if let ClientNotification::CancelledNotification(cancel) = &note.notification
                    && let Some(id) = &cancel.params.request_id
                    && self.in_flight.remove(id)
                {
                    // guard: batch_outlives_cancel
                    reply = self.batches.settle(id, None);
                }
            }
            // This server asks nothing, so a response is dropped. rmcp would end a handshake over it.
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => return (None, None),
        }
        (Some(message), reply)
    }

    /// Queues a batch's messages as if each were a line. Gives its replies if none is awaited.
    fn open_batch(
        &mut self,
        members: Vec<Result<Box<ClientJsonRpcMessage>, Value>>,
    ) -> Option<Value> {
        let mut slots = Vec::new();
        for member in members {
            match member {
                Err(error) => slots.push(Slot::Filled(error)),
                Ok(message) => {
                    if let JsonRpcMessage::Request(request) = &*message {
                        if self.in_flight.contains(&request.id) {
                            slots.push(Slot::Filled(id_in_use(&request.id)));
                            continue;
                        }
                        slots.push(Slot::Awaited(request.id.clone()));
                    }
                    self.next.push_back(Parsed::Message(message));
                }
            }
        }
        self.batches.open(slots)
    }
}

fn id_in_use(id: &RequestId) -> Value {
    let message = "A request with this id is still running. Use a new id.";
    batch::error_reply(Some(id), ErrorData::invalid_request(message, None))
}

impl Transport<RoleServer> for LineTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &mut message {
            JsonRpcMessage::Response(response) => {
                if let ServerResult::InitializeResult(agreed) = &response.result {
                    // guard: stdio_batch_revision
                    self.takes_batches = agreed.protocol_version == batch::REVISION;
                }
                Some(response.id.clone())
            }
            JsonRpcMessage::Error(failure) => {
                // guard: stdio_errors_quote_nothing
                failure.error = without_input(&failure.error);
                failure.id.clone()
            }
            _ => None,
        };
        let output = match answered {
            Some(id) if self.in_flight.remove(&id) && self.batches.awaits(&id) => {
                self.batches.settle(&id, Some(json!(message))).map(Output::Json)
            }
            _ => Some(Output::Message(Box::new(message))),
        };
        let outgoing = self.outgoing.clone();
        async move {
            let Some(output) = output else { return Ok(()) };
            outgoing.send(output).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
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

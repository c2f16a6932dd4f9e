//! What rmcp sees of the two streams.
//!
//! rmcp's own stdio transport drops bad lines in silence, and gives calls five seconds at the end
//! of input. This one answers every line, and reports the end only when no call is left.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::Arc;

use mcp_handler::{Handler, batch, without_input};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetMeta, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use soc_core::port::Caller;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::batches::{OpenBatches, Slot};
use crate::direct::{Busy, Direct};
use crate::parse::Parsed;
use crate::reader::Line;
use crate::writer::{Output, Queued};

/// With so many calls unanswered, the next one waits. It is below the pool's queue, so a
/// script may send any number at once and none is refused for that alone.
const MAX_IN_FLIGHT: usize = 32;

pub(crate) struct LineTransport {
    incoming: mpsc::UnboundedReceiver<Line>,
    outgoing: mpsc::Sender<Queued>,
    direct: Arc<Direct>,
    hang_up: CancellationToken,
    /// What is left of the last line that was read. rmcp drops `receive` futures at any await.
    next: VecDeque<Parsed>,
    /// For as long as any of that is left.
    busy: Option<Busy>,
    in_flight: HashMap<RequestId, Busy>,
    /// How many requests have named a revision.
    openings: u64,
    takes_batches: bool,
    batches: OpenBatches,
    handler: Handler,
    caller: Caller,
}

impl LineTransport {
    /// The transport, and a token that ends its input at once.
    pub(crate) fn new(
        incoming: mpsc::UnboundedReceiver<Line>,
        outgoing: mpsc::Sender<Queued>,
        direct: Arc<Direct>,
        handler: Handler,
        caller: Caller,
    ) -> (Self, CancellationToken) {
        let hang_up = CancellationToken::new();
        let in_flight = HashMap::new();
        (
            Self {
                incoming,
                outgoing,
                direct,
                hang_up: hang_up.clone(),
                next: VecDeque::new(),
                busy: None,
                in_flight,
                openings: 0,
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
                let (parsed, busy) = line.map(|line| line.parsed(self.takes_batches)).unzip();
                self.next.extend(parsed);
                self.busy = busy;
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
                room.send((Output::Json(reply), self.direct.busy()));
            }
            self.busy.take_if(|_| self.next.is_empty());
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
                if self.is_in_use(&request.id) {
                    return (None, Some(id_in_use(&request.id)));
                }
                self.in_flight.insert(request.id.clone(), self.direct.busy());
                if matches!(request.request, ClientRequest::InitializeRequest(_))
                    || request.request.get_meta().protocol_version().is_some()
                {
                    self.openings += 1;
                    self.direct.take_other_calls(false);
                }
            }
            JsonRpcMessage::Notification(note) => {
                if let ClientNotification::CancelledNotification(cancel) = &note.notification
                    && let Some(id) = &cancel.params.request_id
                {
                    // guard: direct_call_cancelled
                    self.direct.cancel(id);
                    if self.in_flight.remove(id).is_some() {
                        // guard: batch_outlives_cancel
                        reply = self.batches.settle(id, None);
                    }
                }
            }
            // This server asks nothing, so a response is dropped. rmcp would end a handshake over it.
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => return (None, None),
        }
        (Some(message), reply)
    }

    fn is_in_use(&self, id: &RequestId) -> bool {
        self.in_flight.contains_key(id) || self.direct.is_running(id)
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
                        if self.is_in_use(&request.id) {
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
                    // What a session means that was opened twice is for rmcp to say.
                    let is_ordinary =
                        self.openings == 1 && agreed.protocol_version.has_initialize();
                    self.direct.take_other_calls(is_ordinary);
                } else if let ServerResult::CallToolResult(result) = &response.result
                    && result.result_type.is_some()
                {
                    self.direct.take_inline_calls();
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
        let busy = self.direct.busy();
        let output = match answered {
            Some(id) if self.in_flight.remove(&id).is_some() && self.batches.awaits(&id) => {
                self.batches.settle(&id, Some(json!(message))).map(Output::Json)
            }
            _ => Some(Output::Message(Box::new(message))),
        };
        let outgoing = self.outgoing.clone();
        async move {
            let Some(output) = output else { return Ok(()) };
            outgoing.send((output, busy)).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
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

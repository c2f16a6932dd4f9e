//! Answers a plain call on the thread that read it, while nothing else is going on.
//!
//! Passing a call from thread to thread takes longer than a lookup does.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use mcp_handler::{Handler, PlainCall};
use rmcp::model::RequestId;
use soc_core::port::Caller;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::writer::{Output, Queued, Stream};

/// While one exists, some line is still to be handled, answered or written, and no call may
/// overtake it.
pub(crate) struct Busy {
    _count: Arc<()>,
}

/// Ends a call that is past its time, if it is polled.
pub(crate) type TimeLimit = Pin<Box<dyn Future<Output = ()> + Send>>;

pub(crate) struct Direct {
    handler: Handler,
    caller: Caller,
    /// These two are weak, so that the output ends with the session.
    outgoing: mpsc::WeakSender<Queued>,
    output: Weak<Stream>,
    busy: Arc<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Which plain calls rmcp would serve by now.
    takes_inline: bool,
    takes_others: bool,
    running: Option<Running>,
}

struct Running {
    id: RequestId,
    cancelled: CancellationToken,
    /// Keeps the output open at the end of input.
    outgoing: mpsc::Sender<Queued>,
    busy: Busy,
}

impl Direct {
    pub(crate) fn new(
        handler: Handler,
        caller: Caller,
        outgoing: &mpsc::Sender<Queued>,
        output: Weak<Stream>,
    ) -> Arc<Self> {
        let (outgoing, (busy, state)) = (outgoing.downgrade(), Default::default());
        Arc::new(Self { handler, caller, outgoing, output, busy, state })
    }

    pub(crate) fn busy(&self) -> Busy {
        Busy { _count: self.busy.clone() }
    }

    pub(crate) fn take_inline_calls(&self) {
        self.state().takes_inline = true;
    }

    pub(crate) fn take_other_calls(&self, takes: bool) {
        self.state().takes_others = takes;
    }

    pub(crate) fn is_running(&self, id: &RequestId) -> bool {
        self.state().running.as_ref().is_some_and(|call| call.id == *id)
    }

    /// Stops the call of this id, which then gets no reply.
    pub(crate) fn cancel(&self, id: &RequestId) {
        let mut state = self.state();
        if let Some(call) = state.running.take_if(|call| call.id == *id) {
            call.cancelled.cancel();
        }
    }

    /// The work of answering this line, and its time limit. `None` leaves the line to rmcp.
    pub(crate) fn begin(
        self: &Arc<Self>,
        line: &[u8],
    ) -> Option<(impl FnOnce() + use<>, TimeLimit)> {
        if self.is_busy() {
            return None;
        }
        let call = self.handler.plain_call(line).filter(|call| self.takes(call))?;
        let (id, outgoing) = (call.id().clone(), self.outgoing.upgrade()?);
        let cancelled = CancellationToken::new();
        let (work, time_limit) =
            self.handler.admit(self.caller.clone(), call, cancelled.child_token())?;
        let reply = {
            let (this, cancelled) = (self.clone(), cancelled.clone());
            move |reply: Option<Vec<u8>>| reply.map_or((), |reply| this.write(reply, &cancelled))
        };
        self.state().running = Some(Running { id, cancelled, outgoing, busy: self.busy() });
        let refuse = reply.clone();
        let time_limit = async move {
            if let refusal @ Some(_) = time_limit.await {
                spawn_blocking(move || refuse(refusal));
            }
        };
        Some((move || reply(work()), Box::pin(time_limit)))
    }

    fn is_busy(&self) -> bool {
        // guard: direct_call_overtakes_nothing
        Arc::strong_count(&self.busy) > 1
    }

    fn takes(&self, call: &PlainCall) -> bool {
        let state = self.state();
        // guard: direct_call_needs_session
        if call.is_inline() { state.takes_inline } else { state.takes_others }
    }

    fn write(&self, mut reply: Vec<u8>, cancelled: &CancellationToken) {
        let Some(output) = self.output.upgrade() else { return };
        let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
        // After a cancellation, the call that is running is another.
        let Some(call) = self.state().running.take_if(|_| !cancelled.is_cancelled()) else {
            return;
        };
        drop(call.busy);
        reply.push(b'\n');
        if let Err(error) = output.write_all(&reply).and_then(|()| output.flush()) {
            // If the queue is full, the writer meets the error itself.
            drop(call.outgoing.try_send((Output::Failed(error), self.busy())));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

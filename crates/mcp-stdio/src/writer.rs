//! The thread that writes lines.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;

use rmcp::model::ServerJsonRpcMessage;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::Ended;
use crate::direct::Busy;

/// Unwritten messages past this number make the server wait.
const BACKLOG: usize = 16;

pub(crate) enum Output {
    Message(Box<ServerJsonRpcMessage>),
    /// An error of the transport's own, or the replies to a batch.
    Json(Value),
    /// Another thread could not write to the stream.
    Failed(io::Error),
}

pub(crate) type Queued = (Output, Busy);
pub(crate) type Stream = Mutex<dyn Write + Send>;

pub(crate) fn start(
    output: impl Write + Send + 'static,
) -> io::Result<(mpsc::Sender<Queued>, Weak<Stream>, Ended)> {
    let (sender, receiver) = mpsc::channel(BACKLOG);
    let (end, ended) = oneshot::channel();
    let output: Arc<Stream> = Arc::new(Mutex::new(output));
    let shared = Arc::downgrade(&output);
    thread::Builder::new()
        .name("stdout".into())
        .spawn(move || drop(end.send(write_all(output, receiver))))?;
    Ok((sender, shared, ended))
}

fn write_all(output: Arc<Stream>, mut messages: mpsc::Receiver<Queued>) -> io::Result<()> {
    let mut line = Vec::new();
    while let Some((message, busy)) = messages.blocking_recv() {
        line.clear();
        match message {
            Output::Message(message) => serde_json::to_writer(&mut line, &message)?,
            Output::Json(json) => serde_json::to_writer(&mut line, &json)?,
            Output::Failed(error) => return Err(error),
        }
        line.push(b'\n');
        let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
        // The lock keeps the order from here on, and the client's next call may come at once.
        drop(busy);
        output.write_all(&line)?;
        output.flush()?;
    }
    Ok(())
}

//! The two threads that read and write lines.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::thread;

use mcp_handler::MAX_MESSAGE_BYTES;
use rmcp::model::ServerJsonRpcMessage;
use serde::Serialize;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use crate::parse::{Parsed, parse};

/// How much of an oversized line is kept, to find its id.
const KEPT_BYTES: usize = 8 * MAX_MESSAGE_BYTES;
/// Lets a script write this much in requests before it reads an answer.
const READ_AHEAD_BYTES: usize = 2 * KEPT_BYTES;
/// What a line costs beside its text.
const OVERHEAD_BYTES: usize = 128;
/// Unwritten messages past this number make the server wait.
const BACKLOG: usize = 16;

/// A line that was read ahead.
pub(crate) struct Line {
    text: Vec<u8>,
    _permit: OwnedSemaphorePermit,
}

impl Line {
    pub(crate) fn parsed(&self, takes_batches: bool) -> Parsed {
        parse(&self.text, takes_batches)
    }
}

/// A line to write.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Output {
    Message(Box<ServerJsonRpcMessage>),
    /// An error of the transport's own, or the replies to a batch.
    Json(Value),
}

/// How a thread ended.
pub(crate) type Ended = oneshot::Receiver<io::Result<()>>;

pub(crate) fn read(
    input: impl Read + Send + 'static,
) -> io::Result<(mpsc::UnboundedReceiver<Line>, Ended)> {
    let (sender, receiver) = mpsc::unbounded_channel();
    let (end, ended) = oneshot::channel();
    let runtime = Handle::current();
    thread::Builder::new()
        .name("stdin".into())
        .spawn(move || drop(end.send(read_all(BufReader::new(input), &sender, &runtime))))?;
    Ok((receiver, ended))
}

pub(crate) fn write(
    output: impl Write + Send + 'static,
) -> io::Result<(mpsc::Sender<Output>, Ended)> {
    let (sender, receiver) = mpsc::channel(BACKLOG);
    let (end, ended) = oneshot::channel();
    thread::Builder::new()
        .name("stdout".into())
        .spawn(move || drop(end.send(write_all(output, receiver))))?;
    Ok((sender, ended))
}

fn read_all(
    mut input: impl BufRead,
    lines: &mpsc::UnboundedSender<Line>,
    runtime: &Handle,
) -> io::Result<()> {
    let read_ahead = Arc::new(Semaphore::new(READ_AHEAD_BYTES));
    loop {
        let mut text = Vec::new();
        match input.by_ref().take(KEPT_BYTES as u64).read_until(b'\n', &mut text)? {
            0 => return Ok(()),
            KEPT_BYTES if !text.ends_with(b"\n") => drop(input.skip_until(b'\n')?),
            _ if text.trim_ascii().is_empty() => continue,
            _ => {}
        }
        let cost = u32::try_from(text.len() + OVERHEAD_BYTES).map_err(io::Error::other)?;
        let taken = runtime.block_on(read_ahead.clone().acquire_many_owned(cost));
        if lines.send(Line { text, _permit: taken.map_err(io::Error::other)? }).is_err() {
            return Ok(());
        }
    }
}

fn write_all(mut output: impl Write, mut messages: mpsc::Receiver<Output>) -> io::Result<()> {
    let mut line = Vec::new();
    while let Some(message) = messages.blocking_recv() {
        line.clear();
        serde_json::to_writer(&mut line, &message)?;
        line.push(b'\n');
        output.write_all(&line)?;
        output.flush()?;
    }
    Ok(())
}

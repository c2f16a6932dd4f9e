//! Serves soc-mcp on stdin and stdout.

mod batches;
mod direct;
mod parse;
mod reader;
mod transport;
mod writer;

use std::io::{self, Read, Write};
use std::time::Duration;

use mcp_handler::Handler;
use rmcp::ServiceExt;
use soc_core::port::Caller;
use tokio::sync::oneshot;
use tokio::time::timeout;

use direct::Direct;
use transport::LineTransport;

/// How long the last answers get to leave after a signal.
const LAST_WRITES: Duration = Duration::from_secs(2);

/// How a thread ended.
type Ended = oneshot::Receiver<io::Result<()>>;

/// Serves one client, as `caller`, on this process's stdin and stdout. End of input, a broken pipe,
/// SIGINT and SIGTERM all end it without an error.
pub async fn serve(handler: Handler, caller: Caller) -> io::Result<()> {
    serve_streams(handler, caller, io::stdin(), io::stdout(), mcp_handler::termination()?).await
}

/// Serves one client until `input` ends and its calls are answered, until `output` closes, or until
/// `shutdown` ends. Then it [stops](Handler::stop) the handler.
///
/// Each stream gets a thread of its own, because a pending read cannot be cancelled and would keep
/// a runtime from shutting down.
pub async fn serve_streams(
    handler: Handler,
    caller: Caller,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    shutdown: impl Future<Output = ()>,
) -> io::Result<()> {
    let (outgoing, output, mut written) = writer::start(output)?;
    let direct = Direct::new(handler.clone(), caller.clone(), &outgoing, output);
    let (incoming, mut read, watch_reader) = reader::start(input, direct.clone())?;
    let watching = tokio::spawn(watch_reader);
    let (transport, hang_up) =
        LineTransport::new(incoming, outgoing, direct, handler.clone(), caller.clone());
    let server = handler.clone().for_caller(caller);
    tokio::spawn(async move {
        // The handshake fails only when a stream has closed, which its thread reports.
        if let Ok(running) = server.serve(transport).await {
            drop(running.waiting().await);
        }
    });
    // The writer ends when the session has, and all of its output is written.
    let ended = tokio::select! {
        result = &mut written => Some(result),
        () = shutdown => None,
    };
    hang_up.cancel();
    handler.stop().await;
    let written = match ended {
        Some(result) => result.ok(),
        None => timeout(LAST_WRITES, written).await.ok().and_then(Result::ok),
    };
    watching.abort();
    soc_log::flush();
    read.try_recv().map_or(Ok(()), ignore_hang_up)?;
    written.map_or(Ok(()), ignore_hang_up)
}

fn ignore_hang_up(result: io::Result<()>) -> io::Result<()> {
    use io::ErrorKind::{BrokenPipe, ConnectionReset};
    match result {
        Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset) => Ok(()),
        other => other,
    }
}

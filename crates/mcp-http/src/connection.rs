//! One TCP connection: whether there is room for it, and how long it may stall.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::{self, Write};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::admission::Peer;
use crate::routes::Routes;

const MAX_HEADER_BYTES: usize = 64 << 10;
/// How long unread input is discarded before closing. A close with input pending would reset the
/// connection, and the client would never see its 413 or 401.
const LINGER: Duration = Duration::from_secs(2);

/// The open connections, by address.
pub(crate) struct ConnectionLimit {
    max: usize,
    max_per_address: usize,
    open: Mutex<(usize, HashMap<Peer, usize>)>,
}

/// Counts one connection against the [`ConnectionLimit`] until it is dropped.
pub(crate) struct ConnectionPermit(Arc<ConnectionLimit>, Peer);

impl ConnectionLimit {
    pub(crate) fn new(max: usize, max_per_address: usize) -> Arc<Self> {
        Arc::new(Self { max, max_per_address, open: Mutex::default() })
    }

    pub(crate) fn admit(self: &Arc<Self>, peer: Peer) -> Option<ConnectionPermit> {
        let (all, by_address) = &mut *self.open();
        let from_peer = by_address.get(&peer).copied().unwrap_or(0);
        // guard: http_connection_limit
        if *all >= self.max || from_peer >= self.max_per_address {
            return None;
        }
        *all += 1;
        by_address.insert(peer, from_peer + 1);
        Some(ConnectionPermit(self.clone(), peer))
    }

    fn open(&self) -> MutexGuard<'_, (usize, HashMap<Peer, usize>)> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        let (all, by_address) = &mut *self.0.open();
        *all -= 1;
        if let Some(others @ 1..) = by_address.remove(&self.1).map(|count| count - 1) {
            by_address.insert(self.1, others);
        }
    }
}

/// Sends a 503, if the socket takes it at once, and closes.
pub(crate) fn reject(stream: TcpStream) {
    let reply = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
    drop(stream.into_std().and_then(|mut stream| stream.write_all(reply)));
}

/// Serves requests until the client leaves or stalls, or the one in progress at `closing` is done.
pub(crate) async fn serve(
    mut stream: TcpStream,
    permit: ConnectionPermit,
    routes: Arc<Routes>,
    closing: CancellationToken,
) {
    drop(stream.set_nodelay(true));
    let (peer, request_timeout, routes) = (permit.1, routes.admission.request_timeout, &routes);
    {
        let answer =
            |request| async move { Ok::<_, Infallible>(routes.answer(request, peer).await) };
        let io = TokioIo::new(WriteTimeout { stream: &mut stream, request_timeout, stalled: None });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            // guard: http_slow_headers
            .header_read_timeout(request_timeout)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(io, service_fn(answer));
        let mut connection = pin!(connection);
        // An error here is the client's own, and its text may quote the client.
        if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            drop(connection.await);
        }
    }
    drop(stream.shutdown().await);
    let mut nowhere = tokio::io::sink();
    let discard = timeout(LINGER, tokio::io::copy(&mut stream, &mut nowhere));
    drop(closing.run_until_cancelled(discard).await);
}

/// A stream whose writes fail once the client has taken nothing for too long.
struct WriteTimeout<'a> {
    stream: &'a mut TcpStream,
    request_timeout: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for WriteTimeout<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for WriteTimeout<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut *self.stream).poll_write(cx, bytes);
        if written.is_ready() {
            self.stalled = None;
            return written;
        }
        // guard: http_slow_reader
        let request_timeout = self.request_timeout;
        let stalled = self.stalled.get_or_insert_with(|| Box::pin(sleep(request_timeout)));
        stalled.as_mut().poll(cx).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_shutdown(cx)
    }
}

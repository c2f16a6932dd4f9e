//! The thread that reads lines. It may answer one itself, and if that takes long, a new thread
//! goes on reading.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use mcp_handler::MAX_MESSAGE_BYTES;
use tokio::runtime::Handle;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::sleep;

use crate::Ended;
use crate::direct::{Busy, Direct, TimeLimit};
use crate::parse::{Parsed, parse};

/// How much of an oversized line is kept, to find its id.
const KEPT_BYTES: usize = 8 * MAX_MESSAGE_BYTES;
/// Lets a script write this much in requests before it reads an answer.
const READ_AHEAD_BYTES: usize = 2 * KEPT_BYTES;
/// What a line costs beside its text.
const OVERHEAD_BYTES: usize = 128;
/// A call keeps the input from being read for this long, or twice that at most.
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

/// A line that was read ahead.
pub(crate) struct Line {
    text: Vec<u8>,
    busy: Busy,
    _permit: OwnedSemaphorePermit,
}

impl Line {
    pub(crate) fn parsed(self, takes_batches: bool) -> (Parsed, Busy) {
        (parse(&self.text, takes_batches), self.busy)
    }
}

/// Whichever thread has it reads.
struct Reader {
    input: BufReader<Box<dyn Read + Send>>,
    lines: mpsc::UnboundedSender<Line>,
    read_ahead: Arc<Semaphore>,
    direct: Arc<Direct>,
    end: oneshot::Sender<io::Result<()>>,
}

/// Where a thread leaves the reader while it answers a call.
struct Relay {
    paused: Mutex<Option<Paused>>,
    has_paused: Notify,
    runtime: Handle,
}

struct Paused {
    reader: Reader,
    by: thread::ThreadId,
    since: Instant,
    time_limit: TimeLimit,
}

/// Also gives the future that ends long pauses. Poll it for as long as the session lasts.
pub(crate) fn start(
    input: impl Read + Send + 'static,
    direct: Arc<Direct>,
) -> io::Result<(mpsc::UnboundedReceiver<Line>, Ended, impl Future<Output = ()>)> {
    let ((lines, receiver), (end, ended)) = (mpsc::unbounded_channel(), oneshot::channel());
    let read_ahead = Arc::new(Semaphore::new(READ_AHEAD_BYTES));
    let reader = Reader { input: BufReader::new(Box::new(input)), lines, read_ahead, direct, end };
    let (paused, has_paused) = Default::default();
    let relay = Arc::new(Relay { paused, has_paused, runtime: Handle::current() });
    relay.spawn(move |relay| relay.read(reader))?;
    Ok((receiver, ended, relay.watch()))
}

impl Reader {
    fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            let mut text = Vec::new();
            match self.input.by_ref().take(KEPT_BYTES as u64).read_until(b'\n', &mut text)? {
                0 => return Ok(None),
                KEPT_BYTES if !text.ends_with(b"\n") => drop(self.input.skip_until(b'\n')?),
                _ if text.trim_ascii().is_empty() => continue,
                _ => {}
            }
            return Ok(Some(text));
        }
    }

    /// Passes a line on to rmcp. It fails only when the session is over.
    fn pass_on(&self, text: Vec<u8>, runtime: &Handle) -> Option<()> {
        let cost = u32::try_from(text.len() + OVERHEAD_BYTES).ok()?;
        let permit = runtime.block_on(self.read_ahead.clone().acquire_many_owned(cost)).ok()?;
        self.lines.send(Line { text, busy: self.direct.busy(), _permit: permit }).ok()
    }
}

impl Relay {
    fn spawn(self: &Arc<Self>, run: impl FnOnce(&Self) + Send + 'static) -> io::Result<()> {
        let relay = self.clone();
        thread::Builder::new().name("stdin".into()).spawn(move || run(&relay)).map(drop)
    }

    /// Reads until the input or the session ends, or another thread takes over.
    fn read(&self, mut reader: Reader) {
        let by = thread::current().id();
        let result = loop {
            let text = match reader.next_line() {
                Ok(Some(text)) => text,
                ended => break ended.map(drop),
            };
            if let Some((answer, time_limit)) = reader.direct.begin(&text) {
                *self.paused() = Some(Paused { reader, by, since: Instant::now(), time_limit });
                self.has_paused.notify_one();
                answer();
                let Some(own) = self.paused().take_if(|paused| paused.by == by) else { return };
                reader = own.reader;
            } else if reader.pass_on(text, &self.runtime).is_none() {
                break Ok(());
            }
        };
        drop(reader.end.send(result));
    }

    /// It sleeps through a run of quick calls, which so need not wake it.
    async fn watch(self: Arc<Self>) {
        let is_long = |paused: &Paused| paused.since.elapsed() >= LONGEST_PAUSE;
        let take_over = move |relay: &Self| {
            let Some(paused) = relay.paused().take_if(|paused| is_long(paused)) else { return };
            relay.runtime.spawn(paused.time_limit);
            relay.read(paused.reader);
        };
        loop {
            self.has_paused.notified().await;
            sleep(LONGEST_PAUSE).await;
            // guard: long_call_blocks_no_input
            let must_take_over = self.paused().as_ref().is_some_and(is_long);
            if must_take_over && self.spawn(take_over).is_err() {
                self.has_paused.notify_one();
            }
        }
    }

    fn paused(&self) -> MutexGuard<'_, Option<Paused>> {
        self.paused.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

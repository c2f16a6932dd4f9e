//! The thread that writes the lines, so that a stderr that is closed or full stops no call.
//!
//! Lines that do not fit the buffer are dropped, and a `log_dropped` line counts them.

use std::io::Write;
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use crate::render;

const MAX_BUFFERED_BYTES: usize = 1 << 20;
/// The pause after each write. Lines gather meanwhile, so under load a call costs no system call.
const BATCH_INTERVAL: Duration = Duration::from_millis(2);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

struct Buffer {
    text: String,
    dropped: u64,
    /// The writer has been woken, and has not yet found the buffer empty.
    busy: bool,
}

static BUFFER: Mutex<Buffer> = Mutex::new(Buffer { text: String::new(), dropped: 0, busy: false });
static CHANGED: Condvar = Condvar::new();
static STARTED: Once = Once::new();

/// Waits, for a second at most, until every line is written.
pub fn flush() {
    drop(CHANGED.wait_timeout_while(buffer(), FLUSH_TIMEOUT, |buffer| buffer.busy));
}

/// Starts the thread, unless it runs already.
pub(crate) fn start(output: impl Write + Send + 'static) {
    let writer = || write_forever(output);
    STARTED.call_once(|| drop(std::thread::Builder::new().name("log".into()).spawn(writer)));
}

pub(crate) fn push(line: &str) {
    start(std::io::stderr());
    let mut buffer = buffer();
    if buffer.text.len() < MAX_BUFFERED_BYTES {
        buffer.text.extend([line, "\n"]);
    } else {
        buffer.dropped += 1;
    }
    if !std::mem::replace(&mut buffer.busy, true) {
        drop(buffer);
        CHANGED.notify_all();
    }
}

fn write_forever(mut output: impl Write) {
    loop {
        let mut buffer = buffer();
        if buffer.text.is_empty() {
            buffer.busy = false;
            CHANGED.notify_all();
            buffer = CHANGED
                .wait_while(buffer, |buffer| buffer.text.is_empty())
                .unwrap_or_else(PoisonError::into_inner);
        }
        let mut text = std::mem::take(&mut buffer.text);
        let dropped = std::mem::take(&mut buffer.dropped);
        drop(buffer);
        if dropped > 0 {
            text.extend([&render("log_dropped", [("lines", dropped.into())]), "\n"]);
        }
        // There is nowhere to report that the log cannot be written.
        let _ = output.write_all(text.as_bytes()).and_then(|()| output.flush());
        std::thread::sleep(BATCH_INTERVAL);
    }
}

fn buffer() -> MutexGuard<'static, Buffer> {
    BUFFER.lock().unwrap_or_else(PoisonError::into_inner)
}

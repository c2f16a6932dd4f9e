//! The operator's log: JSON lines, as [`tracing`] events.
//!
//! Each line is the message of an `INFO` event with the target `soc_mcp`. A program's own
//! subscriber gets these events if it enables them. With none, or with the one that [`install`]
//! sets, the lines go to stderr, and the caller never waits. Call [`flush`] before the process ends.

mod subscriber;
mod writer;

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use serde_json::{Map, Value};
use soc_core::record::Time;
use tracing::Level;
use tracing::subscriber::SetGlobalDefaultError;

use subscriber::JsonLines;
pub use writer::flush;

const TARGET: &str = "soc_mcp";

static OUTPUT_CHOSEN: AtomicBool = AtomicBool::new(false);

/// Makes this crate's subscriber the process's. It ignores the events of all other crates.
///
/// # Errors
/// If the process has a subscriber already.
pub fn install() -> Result<(), SetGlobalDefaultError> {
    tracing::subscriber::set_global_default(JsonLines)
}

/// Sends the log to `output`, in place of stderr or the program's subscriber. Once a line has gone
/// to stderr, or after a first call, the output no longer changes.
pub fn write_to(output: impl Write + Send + 'static) {
    writer::start(output);
    OUTPUT_CHOSEN.store(true, Ordering::Relaxed);
}

/// Logs `{"ts", "event", ...fields}`. No field may hold anything that a client sent.
pub fn event(name: &str, fields: impl IntoIterator<Item = (&'static str, Value)>) {
    line(&render(name, fields));
}

/// Logs a JSON object that has its `ts` and `event` already, and no line break.
pub fn line(json: &str) {
    if !OUTPUT_CHOSEN.load(Ordering::Relaxed) && tracing::enabled!(target: TARGET, Level::INFO) {
        tracing::info!(target: TARGET, message = json);
    } else {
        // A library may not install a subscriber: the program could then not install its own.
        writer::push(json);
    }
}

fn render(name: &str, fields: impl IntoIterator<Item = (&'static str, Value)>) -> String {
    let head = [("ts", Time::from(SystemTime::now()).to_string().into()), ("event", name.into())];
    let members = head.into_iter().chain(fields).map(|(key, value)| (key.to_owned(), value));
    Value::Object(members.collect::<Map<_, _>>()).to_string()
}

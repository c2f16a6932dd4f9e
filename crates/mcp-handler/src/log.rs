//! The operator's log, as [`soc_log`] writes it, and a panic hook for it.

use std::io::Write;

use serde_json::Value;

/// Logs `{"ts", "event", ...fields}`. No field may hold anything that a client sent.
pub fn event(name: &str, fields: impl IntoIterator<Item = (&'static str, Value)>) {
    soc_log::event(name, fields);
}

/// Sends the log to `output` in place of stderr. It has no effect after the first line or call.
pub fn write_to(output: impl Write + Send + 'static) {
    soc_log::write_to(output);
}

/// Waits, for a second at most, until every line is written.
pub fn flush() {
    soc_log::flush();
}

/// Makes every panic log one line with its place in the source. The message and the backtrace are
/// left out, since they may quote a record or an argument.
pub fn install_panic_hook() {
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(|at| {
            // A dependency's path would show the home folder of whoever built the binary.
            let file = at.file().rsplit(['/', '\\']).next().unwrap_or_default();
            format!("{file} line {}", at.line())
        });
        // guard: panic_message_unlogged
        event("panic", [("at", location.into())]);
        flush();
    }));
}

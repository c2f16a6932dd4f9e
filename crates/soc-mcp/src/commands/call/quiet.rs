//! Keeps the call's own log line away from a person, who sees its answer.

use std::io::{self, IsTerminal, Write, stderr};

use serde_json::Value;

/// Every other line is still shown, and the audit trail still has the call.
pub(super) fn at_a_terminal() {
    if stderr().is_terminal() {
        soc_log::write_to(WithoutCalls);
    }
}

struct WithoutCalls;

impl Write for WithoutCalls {
    /// The log writes whole lines.
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        for line in lines.split_inclusive(|byte| *byte == b'\n') {
            let logged: Value = serde_json::from_slice(line).unwrap_or_default();
            if logged.get("event").is_none_or(|event| event != "tool_call") {
                stderr().write_all(line)?;
            }
        }
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

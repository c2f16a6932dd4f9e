//! Calls to a product on a cluster, whose answers must be right or declare a gap.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::stdio::{StdioServer, milliseconds};

/// A call, and what must be at a JSON pointer into its answer.
pub(super) struct Question(
    pub &'static str,
    pub &'static str,
    pub Value,
    pub &'static str,
    pub Value,
);

/// How the calls of a run ended. A wrong answer that says it is complete ends the benchmark.
#[derive(Default)]
pub(super) struct Outcomes {
    pub(super) right: u32,
    /// The value is right, though `coverage` does not promise it.
    right_with_gap: u32,
    pub(super) other_with_gap: u32,
    refused: u32,
    warnings: Vec<String>,
}

impl Outcomes {
    /// Gives the milliseconds that the call took.
    pub(super) fn ask(&mut self, server: &mut StdioServer, question: &Question) -> Result<f64> {
        let Question(name, tool, arguments, pointer, expected) = question;
        let began = Instant::now();
        let answer = match server.call(tool, arguments) {
            Ok(answer) => answer,
            Err(error)
                if ["unavailable", "timeout"]
                    .iter()
                    .any(|code| error.to_string().contains(code)) =>
            {
                self.refused += 1;
                return Ok(milliseconds(began));
            }
            Err(error) => return Err(error),
        };
        let time = milliseconds(began);
        let is_right = answer.pointer(pointer) == Some(expected);
        let is_complete = answer.pointer("/coverage/complete") == Some(&json!(true));
        ensure!(
            is_right || !is_complete,
            "{name}: expected {expected} at {pointer}, or a gap: {answer}"
        );
        *match (is_right, is_complete) {
            (true, true) => &mut self.right,
            (true, false) => &mut self.right_with_gap,
            (false, _) => &mut self.other_with_gap,
        } += 1;
        let warnings = answer.pointer("/coverage/warnings").and_then(Value::as_array);
        for warning in warnings.into_iter().flatten().map(Value::to_string) {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        Ok(time)
    }

    pub(super) fn print(&self) {
        let Self { right, right_with_gap, other_with_gap, refused, warnings } = self;
        println!(
            "  right and complete: {right}; with a declared gap: {right_with_gap} right, \
             {other_with_gap} not; refused: {refused}"
        );
        for warning in warnings {
            println!("  {warning}");
        }
    }
}

//! What a run found: the table for people, and the evidence for files.

use anstyle::{AnsiColor, Style};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{cut, escape};

/// The evidence file has every problem; the table has this many of each check.
const MAX_SHOWN_PROBLEMS: usize = 20;
/// Room for a replay command that holds the corpus's longest string.
const MAX_LINE: usize = 120_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Passed,
    Failed,
    Skipped,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) id: String,
    pub(crate) outcome: Outcome,
    /// What was tested, or why it could not be.
    pub(crate) summary: String,
    pub(crate) problems: Vec<String>,
}

impl Check {
    /// A check that ran: it passed if it found no problem.
    pub(crate) fn ran(id: &str, claim: impl Into<String>, problems: Vec<String>) -> Self {
        let outcome = if problems.is_empty() { Outcome::Passed } else { Outcome::Failed };
        Self { id: id.to_owned(), outcome, summary: claim.into(), problems }
    }

    pub(crate) fn skipped(id: &str, reason: impl Into<String>) -> Self {
        Self {
            id: id.to_owned(),
            outcome: Outcome::Skipped,
            summary: reason.into(),
            problems: Vec::new(),
        }
    }
}

/// One call that `smoke` made.
#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) name: String,
    pub(crate) tool: String,
    pub(crate) arguments: Value,
    /// The JSON-RPC response; null if none came.
    pub(crate) response: Value,
    pub(crate) duration_ms: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub(crate) command: String,
    checker_version: String,
    pub(crate) time: String,
    pub(crate) target: String,
    pub(crate) server: Value,
    pub(crate) protocol_version: Option<String>,
    pub(crate) exit_status: u8,
    /// What ended the run early.
    pub(crate) error: Option<String>,
    pub(crate) checks: Vec<Check>,
    pub(crate) notes: Vec<String>,
    pub(crate) calls: Vec<Call>,
    /// The keys that the cases say differ from run to run.
    pub(crate) varies: Vec<String>,
    pub(crate) seed: Option<u64>,
    pub(crate) findings: Vec<Value>,
    pub(crate) manifest: Value,
}

impl Evidence {
    pub(crate) fn new(command: &str) -> Self {
        Self {
            command: command.to_owned(),
            checker_version: env!("CARGO_PKG_VERSION").to_owned(),
            time: format!("{:.0}", jiff::Timestamp::now()),
            ..Self::default()
        }
    }

    pub(crate) fn with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(move |check| check.outcome == outcome)
    }

    pub(crate) fn table(&self) -> String {
        let mut lines = vec![format!("{}  {}", self.command, shown(&self.target))];
        if let Some(protocol) = &self.protocol_version {
            let field = |key| self.server.get(key).and_then(Value::as_str).unwrap_or("?");
            let server = format!("{} {}, protocol {protocol}", field("name"), field("version"));
            lines.push(shown(&cut(&server, 200)));
        }
        lines.push(String::new());
        let width = self.checks.iter().map(|check| check.id.chars().count()).max().unwrap_or(0);
        for check in &self.checks {
            let (word, colour) = match check.outcome {
                Outcome::Passed => ("passed", AnsiColor::Green),
                Outcome::Failed => ("FAILED", AnsiColor::Red),
                Outcome::Skipped => ("skipped", AnsiColor::Yellow),
            };
            let style = Style::new().fg_color(Some(colour.into()));
            let (id, summary) = (shown(&check.id), shown(&check.summary));
            lines.push(format!("{style}{word:7}{style:#}  {id:width$}  {summary}"));
            let problems = check.problems.iter().take(MAX_SHOWN_PROBLEMS);
            lines.extend(problems.map(|problem| format!("{:9}- {}", "", shown(problem))));
            if let Some(more @ 1..) = check.problems.len().checked_sub(MAX_SHOWN_PROBLEMS) {
                lines.push(format!("{:9}and {more} more; --out FILE keeps them all", ""));
            }
        }
        lines.push(String::new());
        lines.extend(self.notes.iter().map(|note| shown(note)));
        let [passed, failed, skipped] = [Outcome::Passed, Outcome::Failed, Outcome::Skipped]
            .map(|outcome| self.with_outcome(outcome).count());
        lines.push(format!("{passed} passed, {failed} failed, {skipped} skipped\n"));
        lines.join("\n")
    }
}

/// The one way from a server's text to the terminal.
pub(crate) fn shown(text: &str) -> String {
    // guard: check_terminal_escaping
    escape(&cut(text, MAX_LINE))
}

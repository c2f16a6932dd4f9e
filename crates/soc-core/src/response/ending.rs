//! What came of an approval.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ActionState;
use crate::text::Untrusted;

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// It could not be started.
    NotStarted,
    /// It ran out of time, or a signal ended it.
    Killed,
}

/// The end of a sentence about the program.
impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with {code}"),
            Self::NotStarted => f.write_str("could not be started"),
            Self::Killed => f.write_str("ran out of time or was killed"),
        }
    }
}

/// One run of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Run {
    /// How it ended.
    pub exit: Exit,
    /// What it said, for the approver. No model sees this.
    pub output: Untrusted,
}

impl Run {
    /// A run with this exit and output.
    pub fn new(exit: Exit, output: impl Into<Untrusted>) -> Self {
        Self { exit, output: output.into() }
    }

    pub(super) fn exit_code(&self) -> Option<i32> {
        if let Exit::Code(code) = self.exit { Some(code) } else { None }
    }
}

/// What came of an approval.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ending {
    /// The request's last state.
    pub state: ActionState,
    /// The responder's run, unless it was a dry run.
    pub action: Option<Run>,
    /// The run of `verify`, if it came to that.
    pub check: Option<Run>,
    /// Whether this ending was written to both the ledger and the audit trail.
    pub recorded: bool,
}

//! The state of a read, saved so that it can be resumed.

use serde::{Deserialize, Serialize};

use crate::Report;
use crate::container::Position;
use crate::reader::ReadState;

/// A point between two entries of a line-oriented file, with the state that reading on needs.
///
/// It is valid only for the same settings, the same release of this crate, and a file whose first
/// [`offset`](Self::offset) bytes have not changed. Checking that is the caller's job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub(crate) position: Position,
    pub(crate) state: ReadState,
    pub(crate) report: Report,
}

impl Checkpoint {
    /// How many bytes of the file have been consumed.
    pub fn offset(&self) -> u64 {
        self.position.offset
    }

    /// The line that holds the next byte.
    pub fn line(&self) -> u64 {
        self.position.line
    }

    /// What the file held up to here.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

//! Where requests are kept.

use std::time::Duration;

use super::{ActionId, ActionRequest, Request};
use crate::port::PortError;

/// Keeps requests where the serving and the approving process both find them.
pub trait Ledger: Send + Sync {
    /// Runs `work` once, while no other process or thread can. What it changed in the [`Book`] is
    /// stored whole and durably, or not at all and this fails.
    fn transact(&self, work: &mut dyn FnMut(&mut Book)) -> Result<(), PortError>;

    /// Waits up to `patience` for the sole right to run a responder. The right lasts until the
    /// value is dropped or this process dies. [`PortError::Stopped`] means that the wait timed out.
    fn take_turn(&self, patience: Duration) -> Result<Box<dyn Send + '_>, PortError>;

    /// The requests that were ever in [`Book::retired`], oldest first; with `only`, just that one.
    /// The default keeps none.
    fn retired(&self, _only: Option<&ActionId>) -> Result<Vec<ActionRequest>, PortError> {
        Ok(Vec::new())
    }
}

/// All that a ledger holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Book {
    /// The requests about hosts, oldest first.
    pub requests: Vec<Request>,
    /// Whether anyone, in any process, holds the [turn](Ledger::take_turn).
    pub turn_is_taken: bool,
    /// The requests for verdicts, oldest first. Only a ledger that is given to
    /// [`ServiceBuilder::verdicts`](crate::ServiceBuilder::verdicts) must store these.
    pub verdict_requests: Vec<ActionRequest>,
    /// The decided requests that this transaction took out of the two lists, to keep them short.
    pub retired: Vec<ActionRequest>,
}

impl Book {
    /// The book as a transaction finds it.
    pub fn new(requests: Vec<Request>, turn_is_taken: bool) -> Self {
        Self { requests, turn_is_taken, ..Self::default() }
    }
}

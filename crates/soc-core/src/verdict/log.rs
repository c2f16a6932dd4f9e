//! Where verdicts are kept, and the copy of them that calls read.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Delivery, DeliveryState, DueComment, Entry, Happening, Standing};
use crate::port::PortError;
use crate::record::Time;
use crate::text::Untrusted;

/// Keeps entries in order, where every process finds them. It reports its own failures to the operator.
pub trait VerdictLog: Send + Sync {
    /// Passes on the entries that this value has not passed on before. Every call asks, so it must
    /// be cheap when there are none. If the log was replaced, it passes `None` first, and then all.
    /// It fails for as long as any entry cannot be read.
    fn read_new(&self, found: &mut dyn FnMut(Option<Entry>)) -> Result<(), PortError>;

    /// Stores the entry whole and durably, or not at all and fails.
    fn append(&self, entry: &Entry) -> Result<(), PortError>;
}

/// The verdicts of one log. Give it to [`ServiceBuilder::verdicts`](crate::ServiceBuilder::verdicts).
/// Only a [`Desk`](crate::response::Desk) can add one or change it.
pub struct Verdicts {
    log: Box<dyn VerdictLog>,
    write_back: Vec<Untrusted>,
    known: Mutex<Arc<Standing>>,
}

impl Verdicts {
    /// Nothing is read before the first call.
    pub fn new(log: impl VerdictLog + 'static) -> Self {
        Self { log: Box::new(log), write_back: Vec::new(), known: Mutex::default() }
    }

    /// Decisions on the records of these sources become [due comments](Self::due_comments).
    #[must_use]
    pub fn writing_back(mut self, sources: impl IntoIterator<Item = impl Into<Untrusted>>) -> Self {
        self.write_back = sources.into_iter().map(Into::into).collect();
        self
    }

    /// The comments that are still to be sent, those of one verdict in their order.
    pub fn due_comments(&self) -> Result<Vec<DueComment>, PortError> {
        Ok(self.standing()?.all().flat_map(|verdict| DueComment::all_of(verdict)).collect())
    }

    /// Stores what came of a try. One that changes nothing is not stored, so that an outage does
    /// not grow the log.
    pub fn note_delivery(
        &self,
        comment: &DueComment,
        state: DeliveryState,
        problem: Option<&str>,
        now: Time,
    ) -> Result<(), PortError> {
        let problem = problem.map(Untrusted::from);
        if (state, &problem) == (comment.delivery.state, &comment.delivery.problem) {
            return Ok(());
        }
        let (id, revision) = (comment.id.clone(), comment.revision);
        let delivery = Delivery { state, since: Some(now), problem, acknowledged: None };
        self.append(Happening::WriteBack { id, revision, delivery })
    }

    pub(crate) fn writes_back(&self, source: &Untrusted) -> bool {
        self.write_back.contains(source)
    }

    pub(crate) fn writes_back_at_all(&self) -> bool {
        !self.write_back.is_empty()
    }

    /// All verdicts, as they are now.
    pub(crate) fn standing(&self) -> Result<Arc<Standing>, PortError> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        // A withdrawal may be among what cannot be read, so then no verdict holds.
        // guard: unreadable_verdicts_do_not_hold
        self.log.read_new(&mut |entry| match entry {
            Some(Entry(happening)) => Arc::make_mut(&mut known).apply(happening),
            None => *known = Arc::default(),
        })?;
        Ok(Arc::clone(&known))
    }

    pub(crate) fn append(&self, happening: Happening) -> Result<(), PortError> {
        self.standing()?;
        self.log.append(&Entry(happening))
    }
}

//! Holds the replies to a batch's requests until the last has come.

use rmcp::model::RequestId;
use serde_json::Value;

/// The place of one reply in its batch.
pub(crate) enum Slot {
    Awaited(RequestId),
    Filled(Value),
}

/// The batches that still wait for a reply.
#[derive(Default)]
pub(crate) struct OpenBatches(Vec<Vec<Slot>>);

impl OpenBatches {
    /// Takes in a batch. Gives its replies if it has some and waits for no more.
    pub(crate) fn open(&mut self, slots: Vec<Slot>) -> Option<Value> {
        if slots.iter().any(|slot| matches!(slot, Slot::Awaited(_))) {
            self.0.push(slots);
            return None;
        }
        let filled = |slot| if let Slot::Filled(reply) = slot { Some(reply) } else { None };
        (!slots.is_empty()).then(|| slots.into_iter().filter_map(filled).collect())
    }

    pub(crate) fn awaits(&self, id: &RequestId) -> bool {
        self.0.iter().flatten().any(|slot| slot.awaits(id))
    }

    /// Ends the wait for a request, which has no `reply` if it was cancelled. Gives the replies of
    /// its batch if it was the last.
    pub(crate) fn settle(&mut self, id: &RequestId, reply: Option<Value>) -> Option<Value> {
        let place = |slots: &[Slot]| slots.iter().position(|slot| slot.awaits(id));
        let (batch, at) =
            self.0.iter().enumerate().find_map(|(batch, slots)| Some((batch, place(slots)?)))?;
        let mut slots = self.0.swap_remove(batch);
        slots.splice(at..=at, reply.map(Slot::Filled));
        self.open(slots)
    }
}

impl Slot {
    fn awaits(&self, id: &RequestId) -> bool {
        matches!(self, Self::Awaited(own) if own == id)
    }
}

//! Sees the requests that are filed.

use std::sync::Arc;
use std::time::Duration;

use soc_core::port::PortError;
use soc_core::response::{Action, ActionId, ActionRequest, ActionState, Book, Ledger};

use crate::message::Notice;
use crate::outbox::Outbox;

pub(crate) struct Watched {
    pub(crate) ledger: Arc<dyn Ledger>,
    pub(crate) outbox: Arc<Outbox>,
}

impl Ledger for Watched {
    /// Only one transaction of one process adds a request, so each is announced once.
    fn transact(&self, work: &mut dyn FnMut(&mut Book)) -> Result<(), PortError> {
        let mut filed = Vec::new();
        self.ledger.transact(&mut |book| {
            let before = pending(book);
            work(book);
            filed = pending(book);
            // guard: webhook_once_a_request
            filed.retain(|notice| before.iter().all(|old| old.id != notice.id));
        })?;
        filed.into_iter().for_each(|notice| self.outbox.push(notice));
        Ok(())
    }

    fn take_turn(&self, patience: Duration) -> Result<Box<dyn Send + '_>, PortError> {
        self.ledger.take_turn(patience)
    }

    fn retired(&self, only: Option<&ActionId>) -> Result<Vec<ActionRequest>, PortError> {
        self.ledger.retired(only)
    }
}

fn pending(book: &Book) -> Vec<Notice> {
    let hosts = book.requests.iter().filter(|it| it.state == ActionState::Pending).map(|it| {
        let purpose = match it.action {
            Action::Isolate => "isolate a host",
            _ => "release a host",
        };
        Notice { id: it.id.clone(), action: it.action.as_str(), purpose, expires: it.expires }
    });
    let verdicts = book.verdict_requests.iter().filter(|it| it.state == ActionState::Pending);
    let verdicts = verdicts.map(|it| {
        let (id, action) = (it.id.clone(), it.subject.verb());
        Notice { id, action, purpose: "record a verdict", expires: it.expires }
    });
    hosts.chain(verdicts).collect()
}

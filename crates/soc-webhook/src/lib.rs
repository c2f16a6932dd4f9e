//! Tells Slack, Teams or any URL that a request waits for a human.
//!
//! A [`Webhook`] [watches](Webhook::watch) a ledger, and posts one message for each request that
//! this process files in it. The message has a link to the console, and nothing from a record or a
//! caller.

mod ledger;
mod message;
mod outbox;
mod post;
mod settings;

use std::sync::Arc;

use soc_core::response::Ledger;

use self::ledger::Watched;
pub use self::outbox::Counts;
use self::outbox::Outbox;
pub use self::settings::{SettingsError, WebhookSettings};

/// Sends in the background. Dropping it waits a few seconds at most for what is still unsent.
pub struct Webhook(Arc<Outbox>);

impl Webhook {
    /// It reads no secret and starts no thread before the first message.
    pub fn new(settings: WebhookSettings) -> Self {
        Self(Arc::new(Outbox::new(settings)))
    }

    /// The same ledger, but each request that is filed through it is announced.
    pub fn watch(&self, ledger: Arc<dyn Ledger>) -> Arc<dyn Ledger> {
        Arc::new(Watched { ledger, outbox: Arc::clone(&self.0) })
    }

    /// The figures of this webhook, which stay up to date.
    pub fn counts(&self) -> Arc<Counts> {
        Arc::clone(&self.0.counts)
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.0.close();
    }
}

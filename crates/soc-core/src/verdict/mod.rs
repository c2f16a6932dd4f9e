//! What humans have decided about alerts and incidents.
//!
//! A [`Verdict`] exists only once a human has approved the request for it, at a
//! [`Desk`](crate::response::Desk). Verdicts are kept as [`Entry`]s in a [`VerdictLog`], apart from
//! any index. Each call lays those that stand over the store, which is never changed.

mod comment;
mod counts;
mod entry;
mod log;
mod overlay;
mod record;
mod standing;

pub use comment::{Delivery, DeliveryState, DueComment};
pub use entry::Entry;
pub(crate) use entry::Happening;
pub use log::{VerdictLog, Verdicts};
pub(crate) use overlay::Overlay;
pub use record::{Revision, Target, Verdict};
pub(crate) use standing::Standing;

//! What the tools need from the outside world. Ports block, and take the call's [`Context`].

mod aggregate;
mod any_field;
mod audit;
mod combination;
mod condition;
mod context;
mod count;
mod equivalents;
mod fallback;
mod filter;
mod id_set;
mod listing;
mod mentions;
mod poll;
mod position;
mod question;
mod ranking;
mod reading;
mod source;
mod store;
mod tally;
mod test;
mod triage;
mod watchlist;

pub use aggregate::{Dimension, GroupKey, Groups, Span, Summary};
pub use audit::{AuditEvent, AuditSink};
pub use combination::{Alike, Combination, Combiner, ValueDigest};
pub use condition::Condition;
pub use context::{Caller, Context, Control, Scope};
pub use count::{Count, Counts, Group, Totals};
pub use filter::AlertFilter;
pub use id_set::{IdSet, IdSetHandle};
pub use listing::{FieldCounts, Order, Page, Paging, fields_of};
pub use mentions::Mentions;
pub use poll::{PollState, PollStatus};
pub use position::Position;
pub use question::{Grouping, Question};
pub use ranking::{FirstGroups, Ranking};
pub(crate) use reading::read_newest;
pub use source::{Gap, GapKind, Health, Problem, SourceState, SourceStatus};
pub use store::{AlertPage, IntelHits, Store};
pub use tally::Tally;
pub use test::{Comparison, Test, Threshold};
pub use triage::{AlertGroup, Subject, TriageSet};
pub use watchlist::Watchlist;

/// Why a port has no answer. It holds no text: details are for the operator's log, not the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PortError {
    /// It could not be read or reached.
    #[error("the source could not be read or reached")]
    Unavailable,
    /// The call was told to stop.
    #[error("the call was stopped")]
    Stopped,
    /// The position to page from is not one that this store gave out.
    #[error("the position is not from this store")]
    BadPosition,
    /// The store cannot answer this question exactly.
    #[error("the source cannot evaluate the question")]
    Unsupported,
    /// A count has more groups or different values than the store keeps, or a sum too many digits.
    #[error("the count is too large to work out exactly")]
    TooLarge,
}

//! Actions that only a human can approve.
//!
//! A tool call only files an [`ActionRequest`] in the [`Ledger`], the store of requests. A human
//! decides on it at a [`Desk`], which no tool can reach and which alone holds the [`Responder`].
//!
//! A request's [`Subject`] says which kind of action it asks for. The ledger and the desk treat
//! all kinds alike. All that is particular to isolating or releasing a host is in `host`, and to
//! recording a verdict in `verdict`.

mod audit;
mod desk;
mod details;
mod ending;
mod host;
mod ledger;
mod objection;
mod request;
mod requests;
mod review;
mod subject;
mod verdict;

pub use desk::Desk;
pub use details::{Details, Remark};
pub use ending::{Ending, Exit, Run};
pub use host::{
    Action, Approved, HostAction, Hostname, InvalidResponseSettings, Isolation, Request, Responder,
    ResponsePolicy, ResponseSettings,
};
pub use ledger::{Book, Ledger};
pub use objection::Objection;
pub use request::{ActionId, ActionRequest, ActionState};
pub(crate) use requests::Requests;
pub use review::{Cited, Difference, Evidence, Review};
pub use subject::Subject;
pub(crate) use subject::SubjectFields;
pub use verdict::VerdictAction;

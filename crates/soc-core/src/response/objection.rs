use super::ActionState;
use crate::guard::Code;

/// Why a [`Desk`](super::Desk) did not do as a human asked. Nothing was run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Objection {
    /// The caller lacks the `approve` scope.
    #[error("deciding on requests takes the `approve` scope")]
    NotAnApprover,
    /// No request has the id.
    #[error("there is no request with that id")]
    NoSuchRequest,
    /// The request was decided, or expired.
    #[error("the request is no longer pending: it is `{}`", .0.as_str())]
    NotPending(ActionState),
    /// The approver asked for it.
    #[error("you asked for this yourself, so someone else must approve it")]
    OwnRequest,
    /// It is not the request that was reviewed.
    #[error("the request changed after it was shown to you; review it again")]
    Altered,
    /// It was filed under other settings.
    #[error(
        "it was filed under other [response] settings; use the same configuration as the server, \
         or deny it and have it filed again"
    )]
    SettingsChanged,
    /// Policy protects the host.
    #[error("the host is protected, under this or another of its names")]
    Protected,
    /// No record has the host.
    #[error("the host is neither an asset nor in any alert")]
    UnknownHost,
    /// Policy could not be checked.
    #[error(
        "the sources that policy is checked against could not be read; try again once they can"
    )]
    Unchecked,
    /// The approval could not be recorded.
    #[error("the audit trail cannot be written, and nothing runs unrecorded")]
    AuditFailed,
    /// The ledger failed.
    #[error("the approvals store could not be read or written")]
    LedgerFailed,
    /// Another action was still running.
    #[error("another action is still running; try again when it has ended")]
    Busy,
}

impl Objection {
    pub(super) fn code(self) -> Code {
        match self {
            Self::NoSuchRequest => Code::InvalidInput,
            Self::Protected | Self::UnknownHost => Code::OutOfScope,
            Self::Unchecked | Self::AuditFailed | Self::LedgerFailed => Code::Unavailable,
            Self::Busy => Code::RateLimited,
            Self::NotAnApprover
            | Self::NotPending(_)
            | Self::OwnRequest
            | Self::Altered
            | Self::SettingsChanged => Code::Forbidden,
        }
    }
}

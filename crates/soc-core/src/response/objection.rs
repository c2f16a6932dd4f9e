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
        "it was filed under other settings for [response], [verdicts] or write_back; use the same configuration as the server, \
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
    /// A note or reason is too long.
    #[error("a note or a reason takes at most 1,000 characters")]
    NoteTooLong,
    /// A verdict was to be changed without a reason.
    #[error("say why the verdict changes")]
    NoReason,
    /// No verdict has the id.
    #[error("no verdict was recorded under that id")]
    NoSuchVerdict,
    /// The record that a verdict names is gone.
    #[error("no source has the alert or incident any more")]
    RecordGone,
    /// The request for a verdict does not fit the records.
    #[error(
        "the records have become worse, or are not what the request says of them; deny it, and have it filed again"
    )]
    Inconsistent,
    /// The verdicts' log failed.
    #[error("the verdicts could not be read or written; the server's log says why")]
    VerdictsFailed,
    /// The request isolates no host now.
    #[error("that request keeps no host isolated")]
    NotIsolated,
    /// `[response]` lacks the command, or runs nothing.
    #[error("[response] has no command for that, or has `dry_run`")]
    NotConfigured,
    /// No further request can be filed.
    #[error("too many requests are waiting; decide on some first")]
    TooManyPending,
}

impl Objection {
    pub(super) fn code(self) -> Code {
        match self {
            Self::NoSuchRequest
            | Self::NoSuchVerdict
            | Self::NotIsolated
            | Self::NoteTooLong
            | Self::NoReason => Code::InvalidInput,
            Self::Protected | Self::UnknownHost | Self::RecordGone | Self::NotConfigured => {
                Code::OutOfScope
            }
            Self::Unchecked | Self::AuditFailed | Self::LedgerFailed | Self::VerdictsFailed => {
                Code::Unavailable
            }
            Self::Busy | Self::TooManyPending => Code::RateLimited,
            Self::NotAnApprover
            | Self::NotPending(_)
            | Self::OwnRequest
            | Self::Altered
            | Self::Inconsistent
            | Self::SettingsChanged => Code::Forbidden,
        }
    }
}

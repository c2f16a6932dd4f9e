//! What is added to a request after it is filed. Ledgers store it, so its serialized form is stable.

use serde::{Deserialize, Serialize};

use super::{Objection, Run};
use crate::record::Time;
use crate::text::Untrusted;

/// Something that somebody wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Remark {
    /// Who.
    pub by: Untrusted,
    /// When.
    pub at: Time,
    /// What. It may be empty.
    pub text: Untrusted,
}

/// What was said of a request, and what its programs said.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Details {
    /// The other reasons that were given when it was asked for again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub further_reasons: Vec<Remark>,
    /// What the human who decided wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<Untrusted>,
    /// The responder's run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Run>,
    /// The latest run of `verify`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Run>,
    /// When a check last confirmed the effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_verified: Option<Time>,
    /// Who has seen to it, after it went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acknowledged: Option<Remark>,
}

impl Details {
    /// The most characters in a reason or a note.
    pub const MAX_CHARS: usize = 1_000;

    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// What a human typed, unless that is nothing.
pub(super) fn note(typed: &str) -> Result<Option<Untrusted>, Objection> {
    // Browsers send a line break as two characters, and count it as one.
    let text = typed.trim().replace("\r\n", "\n");
    // guard: note_length
    if text.chars().count() > Details::MAX_CHARS {
        return Err(Objection::NoteTooLong);
    }
    Ok(Some(text).filter(|text| !text.is_empty()).map(Untrusted::from))
}

//! A request for an action. Ledgers store it, so the serialized forms here are stable.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Details, Subject};
use crate::argument::{Checked, string};
use crate::guard::{Guard, Refusal};
use crate::port::IdSet;
use crate::record::Time;
use crate::text::Untrusted;

/// Where a request stands. It leaves `pending` once, and never returns to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ActionState {
    /// It waits for a human.
    Pending,
    /// A human said no.
    Denied,
    /// Nobody decided in time.
    Expired,
    /// It was approved, and the responder is running.
    Running,
    /// The responder ran, and the check confirmed its effect.
    Verified,
    /// The responder reported success, and nothing confirmed that.
    Unverified,
    /// The responder reported failure, or could not be started.
    Failed,
    /// The responder was started, and what came of it is not known.
    Unknown,
    /// It was approved under `dry_run`, so nothing ran.
    DryRun,
}

impl ActionState {
    /// Its name in answers and the audit trail.
    pub fn as_str(self) -> &'static str {
        self.words().0
    }

    /// What it means, in a sentence or two.
    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Pending => {
                ("pending", "Nothing has been done yet. A human must approve it first.")
            }
            Self::Denied => ("denied", "A human denied it. Nothing was done."),
            Self::Expired => ("expired", "Nobody decided in time. Nothing was done."),
            Self::Running => ("running", "It was approved, and is being carried out now."),
            Self::Verified => ("verified", "It was carried out, and a check confirmed the effect."),
            Self::Unverified => (
                "unverified",
                "The responder reported success, but no check confirmed it. Do not count on the effect.",
            ),
            Self::Failed => ("failed", "The responder failed. Do not count on the effect."),
            Self::Unknown => (
                "unknown",
                "It was started, and may or may not have taken effect. A human must check the host; it is never retried.",
            ),
            Self::DryRun => ("dry_run", "It was approved as a dry run. Nothing was done."),
        }
    }
}

/// `act-` and ten hex digits. It names a request, and grants nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ActionId(String);

impl ActionId {
    /// The id that `text` spells, in any letter case.
    pub fn parse(text: &str) -> Option<Self> {
        let id = text.to_ascii_lowercase();
        let digits = id.strip_prefix("act-")?;
        (digits.len() == 10 && digits.bytes().all(|b| b.is_ascii_hexdigit())).then_some(Self(id))
    }

    pub(super) fn derived_from(seed: &Value) -> Self {
        let digits: String = digest(seed).chars().take(10).collect();
        Self(format!("act-{digits}"))
    }

    /// The id.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ActionId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not an action id")
    }
}

impl fmt::Display for ActionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Checked for ActionId {
    fn schema() -> Value {
        json!({"type": "string", "maxLength": 14, "pattern": "^act-[0-9a-f]{10}$"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        Ok(Self::parse(string(value)?).ok_or(Guard::ActionId)?)
    }
}

/// A request for an action of any kind. The account that files requests can write anything to a
/// ledger, so none of this is trusted: it holds no command, and policy is checked again before
/// anything runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ActionRequest {
    /// Its id.
    pub id: ActionId,
    /// What is asked for.
    pub subject: Subject,
    /// Why, in the model's words.
    pub reason: Option<Untrusted>,
    /// Everyone who asked for it, the first one first.
    pub requested_by: Vec<Untrusted>,
    /// When it was filed.
    pub filed: Time,
    /// When it expires, unless it was decided before.
    pub expires: Time,
    /// The digest of the settings under which it was filed.
    pub(super) settings: String,
    /// Where it stands.
    pub state: ActionState,
    /// Who approved or denied it.
    pub decided_by: Option<Untrusted>,
    /// When.
    pub decided: Option<Time>,
    /// What was added later.
    #[serde(default, skip_serializing_if = "Details::is_empty")]
    pub details: Details,
}

impl ActionRequest {
    /// A digest of what an approver is shown. An approval quotes it, so that it cannot apply to a
    /// request that has changed since.
    pub fn seal(&self) -> String {
        let Self { id, subject, reason, filed, expires, settings, .. } = self;
        let mut values = vec![json!(id)];
        values.extend(subject.kind().identity());
        values.extend([json!(reason), json!(filed), json!(expires), json!(settings)]);
        digest(&values.into())
    }

    /// What its state means, in a sentence or two.
    pub fn meaning(&self) -> &'static str {
        self.subject.kind().meaning(self.state)
    }

    /// Each reason that was given for it, with who gave it.
    pub fn reasons(&self) -> impl Iterator<Item = (&Untrusted, &Untrusted)> {
        let further = self.details.further_reasons.iter().map(|one| (&one.by, &one.text));
        self.requested_by.first().zip(self.reason.as_ref()).into_iter().chain(further)
    }

    /// Whether it failed, may have, or was contradicted by its check, and nobody has
    /// [acknowledged](super::Desk::acknowledge) that.
    pub fn needs_attention(&self) -> bool {
        let went_wrong = match self.state {
            ActionState::Failed | ActionState::Unknown => true,
            ActionState::Unverified => self.details.check.is_some(),
            _ => false,
        };
        went_wrong && self.details.acknowledged.is_none()
    }

    /// A verdict's alerts may be many, and every transaction reads the whole ledger.
    pub(super) fn without_members_once_over(mut self) -> Self {
        if let Subject::Verdict(action) = &mut self.subject
            && !matches!(self.state, ActionState::Pending | ActionState::Running)
        {
            action.members = IdSet::default();
        }
        self
    }
}

pub(super) fn digest(value: &Value) -> String {
    hex::encode(Sha256::digest(value.to_string()))
}

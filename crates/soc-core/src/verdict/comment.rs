//! The comment that a decision becomes in the service that its record came from.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Revision, Target, Verdict};
use crate::record::Time;
use crate::response::{ActionId, Remark};
use crate::text::Untrusted;

/// Services limit a comment's length; Graph's is the shortest, at 1,000 characters.
const REASON_BYTES: usize = 500;

/// Whether a comment has reached its service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DeliveryState {
    /// It has not been tried yet.
    #[default]
    Pending,
    /// It was tried, and will be tried again.
    Retrying,
    /// The service has it.
    Sent,
    /// It can never be sent, as when the service no longer has the record.
    Failed,
}

impl DeliveryState {
    /// Its name in answers.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Retrying => "retrying",
            Self::Sent => "sent",
            Self::Failed => "failed",
        }
    }
}

/// How the writing back of one decision stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Delivery {
    /// Whether it has arrived.
    pub state: DeliveryState,
    /// When it came to that state.
    pub since: Option<Time>,
    /// What is wrong, for the operator. It may quote the service, so no model sees it.
    pub problem: Option<Untrusted>,
    /// Who has seen to it in this state. That has an entry of its own.
    #[serde(skip)]
    pub acknowledged: Option<Remark>,
}

impl Delivery {
    /// Whether it is retrying or has failed, and nobody has
    /// [acknowledged](crate::response::Desk::acknowledge_write_back) that.
    pub fn needs_attention(&self) -> bool {
        matches!(self.state, DeliveryState::Retrying | DeliveryState::Failed)
            && self.acknowledged.is_none()
    }
}

/// A comment that a service does not have yet, as far as is known.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DueComment {
    /// The record to comment on.
    pub target: Target,
    /// How it stands.
    pub delivery: Delivery,
    /// The start of `text`, which no other comment has. Look for it before sending.
    pub marker: String,
    /// The comment, on one line. What a model or a human wrote is escaped in it.
    pub text: String,
    pub(super) id: ActionId,
    pub(super) revision: usize,
}

impl DueComment {
    /// The id of its verdict.
    pub fn id(&self) -> &ActionId {
        &self.id
    }

    /// Those of one verdict, in the order of its decisions.
    pub(super) fn all_of(verdict: &Verdict) -> impl Iterator<Item = Self> {
        verdict.revisions().enumerate().filter_map(|(number, revision)| {
            let delivery = revision.write_back.as_ref()?;
            let is_due = matches!(delivery.state, DeliveryState::Pending | DeliveryState::Retrying);
            is_due.then(|| {
                let marker = format!("soc-mcp {}/{}:", verdict.id, number + 1);
                Self {
                    target: verdict.target.clone(),
                    delivery: delivery.clone(),
                    text: format!("{marker} {}", words(verdict, revision, number > 0)),
                    marker,
                    id: verdict.id.clone(),
                    revision: number,
                }
            })
        })
    }
}

fn words(verdict: &Verdict, revision: &Revision, is_later: bool) -> String {
    let what = match revision.verdict {
        None => "Verdict withdrawn".to_owned(),
        Some(kind) if is_later => format!("Verdict amended to {kind}"),
        Some(kind) => format!("Verdict {kind}, approved"),
    };
    let (who, when) = (revision.decided_by.shortened(100), revision.decided);
    let mut text = format!("{what} by {who} at {}.", when.floor(Duration::from_secs(1)));
    if verdict.target.count > 1 {
        text += &format!(" It covers {} alerts of this title and host.", verdict.target.count);
    }
    if let Some(note) = &revision.note {
        text += &format!(" Note: {}", note.shortened(150));
    }
    let whose = if is_later { "" } else { ", written by an AI assistant" };
    // guard: comment_escaped
    text + &format!(" Reason{whose}: {}", revision.reason.shortened(REASON_BYTES))
}

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::argument::input;
use crate::guard::{Guard, Refusal};
use crate::port::Scope;
use crate::record::{Time, VerdictKind};
use crate::response::{ActionId, ActionState, Requests, Subject, SubjectFields};
use crate::text::Untrusted;
use crate::tool::{Call, Effects, Group, Tool};
use crate::verdict::DeliveryState;

pub(super) struct GetActionStatus(pub(super) Arc<Requests>);

input! {
    Input {
        action_id: ActionId = "The id that the request returned.";
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    action_id: String,
    #[serde(flatten)]
    subject: SubjectFields,
    state: ActionState,
    filed: Time,
    expires: Time,
    decided: Option<Time>,
    /// Whether a human has withdrawn the verdict since, or what they amended it to.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    withdrawn: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    amended_to: Option<VerdictKind>,
    /// How the comment on its latest decision stands, where the source has `write_back`.
    #[serde(skip_serializing_if = "Option::is_none")]
    write_back: Option<DeliveryState>,
    message: String,
}

impl Tool for GetActionStatus {
    const NAME: &'static str = "get_action_status";
    const TITLE: &'static str = "Get an action's status";
    const GROUPS: &'static [Group] = &[];
    const DESCRIPTION: &'static str = "\
        Find out what came of a request that needs a human's approval. Example: \
        {\"action_id\":\"act-3f9c0a71be\"}. Returns state and what it means. Only verified says \
        that the action took effect.";

    type Input = Input;
    type Answer = Answer;

    fn effects(&self) -> Effects {
        Effects {
            scope: Scope::Respond,
            reads_store: false,
            untrusted_text: false,
            ..Effects::READS_RECORDS
        }
    }

    fn target(input: &Input) -> Option<Untrusted> {
        Some(input.action_id.as_str().into())
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let found =
            self.0.find(&input.action_id, call.cx.now()).map_err(|_| Guard::LedgerFailed)?;
        let request = found.ok_or_else(|| Refusal::from(Guard::ActionId).at("action_id"))?;
        call.cx.note(|event| event.action_id = Some(request.id.to_string()));
        let standing = match (&request.subject, &self.0.verdicts) {
            (Subject::Verdict(_), Some(all)) => {
                Some(all.standing().map_err(|_| Guard::LedgerFailed)?)
            }
            _ => None,
        };
        let verdict = standing.as_ref().and_then(|all| all.get(&request.id));
        let revised = verdict.and_then(|verdict| verdict.revisions().skip(1).last());
        let is_lost =
            standing.is_some() && verdict.is_none() && request.state == ActionState::Verified;
        let since = match revised.map(|revision| revision.verdict) {
            Some(None) => " A human has withdrawn it since, so it changes nothing.",
            Some(Some(_)) => " A human has amended it since.",
            None if is_lost => {
                " But the verdicts no longer have it, so it changes nothing. Tell the operator."
            }
            None => "",
        };
        Ok(Answer {
            action_id: request.id.to_string(),
            subject: SubjectFields::of(&request.subject),
            state: if is_lost { ActionState::Unknown } else { request.state },
            filed: request.filed,
            expires: request.expires,
            decided: request.decided,
            withdrawn: revised.is_some_and(|revision| revision.verdict.is_none()),
            amended_to: revised.and_then(|revision| revision.verdict),
            write_back: verdict.and_then(|it| Some(it.latest().write_back.as_ref()?.state)),
            message: format!("{}{since}", request.meaning()),
        })
    }
}

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::argument::input;
use crate::guard::{Guard, Refusal};
use crate::port::Scope;
use crate::record::Time;
use crate::response::{ActionId, ActionState, Requests, SubjectFields};
use crate::text::Untrusted;
use crate::tool::{Call, Effects, Group, Tool};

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
    message: &'static str,
}

impl Tool for GetActionStatus {
    const NAME: &'static str = "get_action_status";
    const TITLE: &'static str = "Get an action's status";
    const GROUPS: &'static [Group] = &[];
    const DESCRIPTION: &'static str = "\
        Find out what came of a request to isolate or release a host. Example: \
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
        Ok(Answer {
            action_id: request.id.to_string(),
            subject: request.subject.into(),
            state: request.state,
            filed: request.filed,
            expires: request.expires,
            decided: request.decided,
            message: request.state.meaning(),
        })
    }
}

//! The service's prompts in MCP's terms.

use rmcp::ErrorData;
use rmcp::model::{ErrorCode, GetPromptResult, Prompt};
use serde_json::Value;
use soc_core::port::Caller;
use soc_core::{Code, Guard, Reply};

use crate::Handler;
use crate::errors::{self, PROMPT_ARGUMENTS, UNKNOWN_PROMPT};

impl Handler {
    /// Without prompts, the server knows none of their methods.
    pub(crate) fn require_prompts(&self) -> Result<(), ErrorData> {
        let offered = self.service().prompts().next();
        offered.map(drop).ok_or_else(|| errors::of(ErrorCode::METHOD_NOT_FOUND))
    }

    pub(crate) fn prompts_for(&self, caller: &Caller) -> Result<Vec<Prompt>, ErrorData> {
        // guard: prompt_list_scope
        let allowed = self.service().prompts().filter(|prompt| caller.may(prompt.scope()));
        allowed.map(|prompt| serde_json::from_value(prompt.to_json()).map_err(fault)).collect()
    }

    pub(crate) async fn fill_prompt(
        &self,
        caller: Caller,
        name: String,
        arguments: Value,
    ) -> Result<GetPromptResult, ErrorData> {
        let outcome = self.shared.runner.prompt(caller, name, arguments).await.map_err(refused)?;
        match outcome.into_reply() {
            Reply::Answer(answer) => {
                let filled: GetPromptResult =
                    serde_json::from_value(answer.into_parts().0).map_err(fault)?;
                // The constructor adds the result type that newer revisions require.
                let mut result = GetPromptResult::new(filled.messages);
                result.description = filled.description;
                Ok(result)
            }
            Reply::Refusal(refusal) => Err(refused(refusal.guard())),
            Reply::UnknownTool => Err(ErrorData::invalid_params(UNKNOWN_PROMPT, None)),
        }
    }
}

/// `prompts/get` has no result that says no, so a refusal is a protocol error.
fn refused(guard: Guard) -> ErrorData {
    match (guard, guard.code()) {
        (Guard::TimeFormat, _) => ErrorData::invalid_params(guard.advice(), None),
        (_, Code::InvalidInput) => ErrorData::invalid_params(PROMPT_ARGUMENTS, None),
        (_, Code::Forbidden) => ErrorData::invalid_request(guard.advice(), None),
        _ => ErrorData::internal_error(guard.advice(), None),
    }
}

fn fault(_: serde_json::Error) -> ErrorData {
    errors::of(ErrorCode::INTERNAL_ERROR)
}

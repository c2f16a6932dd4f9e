//! Getting a prompt: authorized, checked and audited as a call is.

use serde_json::Value;

use super::{Answer, Outcome, Reply, Service, catch_panic};
use crate::guard::{Guard, require};
use crate::port::Context;
use crate::prompts::PromptDefinition;

impl Service {
    /// The prompts, if [they are turned on](crate::ServiceBuilder::prompts): those whose job the
    /// listed tools can do.
    pub fn prompts(&self) -> impl Iterator<Item = &PromptDefinition> {
        self.prompts.iter()
    }

    /// Fills in a prompt. The answer is the result of MCP's `prompts/get`, and an unknown name gives
    /// [`Reply::UnknownTool`]. It reads no record, and is audited as the event `prompt`.
    pub fn prompt(&self, name: &str, arguments: &Value, cx: &Context) -> Outcome {
        cx.note(|event| event.event = "prompt");
        let prompt = self.prompts().find(|prompt| prompt.name() == name);
        let reply = prompt.map_or(Reply::UnknownTool, |prompt| {
            let filled = catch_panic(|| {
                // guard: prompt_scope
                require(cx.caller().may(prompt.scope()), Guard::CallerScope)?;
                prompt.fill(arguments, self.text, cx)
            });
            let answer = filled.and_then(|filled| Answer::new(filled.to_string()));
            answer.map_or_else(Reply::Refusal, Reply::Answer)
        });
        let name = prompt.map(PromptDefinition::name);
        self.finish(name, reply, cx).unwrap_or_else(|| Outcome::late(cx))
    }
}

//! What a tool is, and what is derived from that.

mod call;
mod change;
mod definition;
mod effects;
mod events;
mod group;
mod nothing;
mod other_names;
mod schema;
mod similar;
mod unknown_fields;
mod window;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use call::Call;
pub(crate) use change::{Change, Confirmed, Reason};
pub use definition::ToolDefinition;
pub(crate) use effects::Effects;
pub(crate) use events::OfEvents;
pub(crate) use group::Group;
pub(crate) use similar::{holding, similar};
pub(crate) use unknown_fields::{Found, SimilarFields};
pub(crate) use window::explain_overlap;

use crate::argument::{Arguments, Input};
use crate::guard::{Guard, Refusal};
use crate::text::Untrusted;

/// A built-in tool. Its body gets only checked arguments, and its answer can hold record text
/// only as [`Shown`](crate::answer::Shown), since [`Untrusted`] has no schema.
pub(crate) trait Tool: Send + Sync + 'static {
    const NAME: &'static str;
    const TITLE: &'static str;
    /// The groups that select it. Only a tool that comes with a policy has none.
    const GROUPS: &'static [Group];
    /// For a model: when to use the tool, an example, and what comes back. Name another tool only in
    /// a clause of its own, which is left out where that tool is not listed.
    const DESCRIPTION: &'static str;

    type Input: Input;
    type Answer: Serialize + JsonSchema;

    fn effects(&self) -> Effects {
        Effects::READS_RECORDS
    }

    /// What the call is about, for its log line and audit record.
    fn target(_input: &Self::Input) -> Option<Untrusted> {
        None
    }

    fn run(&self, input: Self::Input, call: &Call<'_>) -> Result<Self::Answer, Refusal>;
}

/// Any tool, as the pipeline sees it.
pub(crate) trait Served: Send + Sync {
    /// Its name, unless the operator chose that. It costs less than the definition.
    fn built_in_name(&self) -> Option<&'static str> {
        None
    }

    fn definition(&self) -> ToolDefinition;

    /// The answer, as JSON.
    fn serve(&self, arguments: &Arguments<'_>, call: &Call<'_>) -> Result<String, Refusal>;
}

impl<T: Tool> Served for T {
    fn built_in_name(&self) -> Option<&'static str> {
        Some(T::NAME)
    }

    fn definition(&self) -> ToolDefinition {
        ToolDefinition {
            name: T::NAME.to_owned(),
            title: T::TITLE.to_owned(),
            groups: T::GROUPS,
            description: T::DESCRIPTION.to_owned(),
            parameters: T::Input::parameters(),
            output_schema: schema::of::<T::Answer>(),
            effects: self.effects(),
        }
    }

    fn serve(&self, arguments: &Arguments<'_>, call: &Call<'_>) -> Result<String, Refusal> {
        let input = T::Input::read(arguments)?;
        call.accept(arguments, T::target(&input).as_ref());
        serde_json::to_string(&self.run(input, call)?).map_err(|_| Guard::Fault.into())
    }
}

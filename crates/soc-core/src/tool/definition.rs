use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Effects, Group};
use crate::argument::{Parameter, input_schema};
use crate::port::Scope;

/// All that a model is told of one tool.
#[derive(Clone, Debug)]
pub struct ToolDefinition {
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) groups: &'static [Group],
    pub(crate) description: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) output_schema: Value,
    pub(crate) effects: Effects,
}

impl ToolDefinition {
    /// The name to call it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The scope that a caller needs to see and call it.
    pub fn scope(&self) -> Scope {
        self.effects.scope
    }

    /// How long one call may run.
    pub fn time_limit(&self) -> Duration {
        self.effects.time_limit
    }

    /// Whether a call sends packets to a target, and so may take minutes.
    pub fn is_scan(&self) -> bool {
        self.effects.contacts_target
    }

    /// The `_meta` of the tool and of each of its results: the security declaration.
    pub fn meta(&self) -> Map<String, Value> {
        Map::from_iter([("soc-mcp/security-declaration".to_owned(), self.effects.declaration())])
    }

    /// The tool as MCP's `tools/list` has it.
    pub fn to_json(&self) -> Value {
        json!({
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": input_schema(&self.parameters),
            "outputSchema": self.output_schema,
            "annotations": self.effects.annotations(&self.title),
            "_meta": self.meta(),
        })
    }
}

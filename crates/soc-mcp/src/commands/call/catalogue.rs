//! What `call` prints without a tool.

use serde_json::Value;
use soc_core::{Service, ToolDefinition};

pub(super) fn of(service: &Service) -> String {
    let tools: String = service.tools().map(entry).collect();
    format!(
        "{tools}\nCall one with `soc-mcp call TOOL KEY=VALUE`. Arguments in brackets are optional, \
         and `soc-mcp manifest` describes each.\n"
    )
}

fn entry(tool: &ToolDefinition) -> String {
    let listed = tool.to_json();
    let title = listed.get("title").and_then(Value::as_str).unwrap_or_default();
    let names = listed.pointer("/inputSchema/properties").and_then(Value::as_object);
    let required = listed.pointer("/inputSchema/required").and_then(Value::as_array);
    let shown = |(name, _): (&String, _)| {
        let is_required = required.into_iter().flatten().any(|it| it == name);
        if is_required { format!(" {name}") } else { format!(" [{name}]") }
    };
    let arguments: String = names.into_iter().flatten().map(shown).collect();
    format!("{}{arguments}\n    {title}\n", tool.name())
}

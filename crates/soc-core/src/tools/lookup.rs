//! The tool that a declared lookup becomes.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::argument::{Arguments, Checked, Parameter, string};
use crate::guard::Refusal;
use crate::lookup::{Lookup, Table};
use crate::tool::{Call, Effects, Served, ToolDefinition};

/// The bytes of an answer that its cells share.
const CELL_BYTES: usize = 10_000;

pub(crate) struct LookupTool {
    pub(crate) lookup: Lookup,
    pub(crate) table: Arc<dyn Table>,
}

/// Any string: one that breaks the pattern gets an answer, `INVALID_INPUT`, and no refusal.
struct AnyKey(String);

impl Checked for AnyKey {
    fn schema() -> Value {
        json!({"type": "string"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        string(value).map(|key| Self(key.to_owned()))
    }
}

impl Served for LookupTool {
    fn definition(&self) -> ToolDefinition {
        let settings = &self.lookup.settings;
        let example = settings.example.as_ref().map(|example| format!(", such as {example}"));
        let about_key = format!("The {} to look up{}.", settings.key, example.unwrap_or_default());
        let cells = std::iter::once(&settings.key).chain(&settings.columns);
        let mut properties: Map<_, _> =
            cells.map(|name| (name.clone(), json!({"type": ["string", "null"]}))).collect();
        let codes = ["OK", "NOT_FOUND", "INVALID_INPUT"];
        properties.insert("result_code".into(), json!({"type": "string", "enum": codes}));
        properties.insert("message".into(), json!({"type": "string"}));
        // In the schema, so that the lint and the manifest's pin cover it.
        properties.insert("source".into(), json!({"type": "string", "enum": [settings.source]}));
        let required: Vec<_> = properties.keys().collect();
        ToolDefinition {
            name: settings.tool.clone(),
            title: settings.tool.replace('_', " "),
            groups: &[],
            description: settings.description.clone(),
            parameters: vec![Parameter::of::<AnyKey>(&settings.key, &about_key)],
            output_schema: json!({"type": "object", "properties": properties, "required": required}),
            effects: Effects { reads_store: false, ..Effects::READS_RECORDS },
        }
    }

    fn serve(&self, arguments: &Arguments<'_>, call: &Call<'_>) -> Result<String, Refusal> {
        let settings = &self.lookup.settings;
        let key = self.lookup.well_formed(&arguments.take::<AnyKey>(&settings.key)?.0);
        let mut cells = None;
        if let Some(key) = &key {
            call.accept(arguments, Some(key));
            cells = self.table.rows(call.cx)?.cells(key).map(<[_]>::to_vec);
        }
        let (code, message) = match (&key, &cells) {
            (None, _) => (
                "INVALID_INPUT",
                "The key is not in the form that this table uses. The tool's schema has an example.",
            ),
            (_, None) => ("NOT_FOUND", "The table has no row with that key."),
            _ => ("OK", "Found."),
        };
        call.cx.note(|event| (event.result_code, event.authorized) = (code, key.is_some()));

        let bytes = CELL_BYTES / settings.columns.len();
        let mut cells =
            cells.into_iter().flatten().map(|cell| call.text.passage(&cell?, 0, bytes).0);
        let mut answer = Map::new();
        answer.insert(settings.key.clone(), json!(key.map(|key| call.text.asked(&key))));
        answer.extend(
            settings.columns.iter().map(|name| (name.clone(), json!(cells.next().flatten()))),
        );
        answer.insert("result_code".into(), code.into());
        answer.insert("message".into(), message.into());
        answer.insert("source".into(), settings.source.as_str().into());
        Ok(Value::from(answer).to_string())
    }
}

use schemars::JsonSchema;
use serde::Serialize;

use crate::record::Value;
use crate::text::Untrusted;

/// What a field's values are, which tells the conditions that suit it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ValueType {
    Text,
    Number,
    Time,
    Ip,
    Boolean,
}

impl ValueType {
    /// The type that all these values have; text if they differ.
    #[expect(clippy::disallowed_methods, reason = "no text is shown")]
    pub(crate) fn of(values: &[Untrusted]) -> Self {
        let types = values.iter().map(|value| match Value::of(value.raw()) {
            Value::Number(_) => Self::Number,
            Value::Time(_) => Self::Time,
            Value::Address(_) => Self::Ip,
            Value::Text(text) if ["true", "false"].contains(&text.raw()) => Self::Boolean,
            Value::Text(_) => Self::Text,
        });
        types.reduce(|a, b| if a == b { a } else { Self::Text }).unwrap_or(Self::Text)
    }
}

//! Seeded tool arguments from an input schema, a corpus of hostile strings, and a shrinker.
//!
//! ```
//! use mcp_check::generate::{Generator, shrink};
//! use serde_json::json;
//!
//! let schema = json!({"type": "object", "properties": {"query": {"type": "string"}}});
//! let breaks = |arguments: &serde_json::Value| arguments["query"].as_str().is_some_and(|q| q.contains('\0'));
//! let case = Generator::new(&schema)?.cases(7).take(200).find(|case| breaks(&case.arguments)).unwrap();
//! assert_eq!(shrink(&case.arguments, breaks), json!({"query": "\0"}));
//! # Ok::<(), mcp_check::generate::SchemaError>(())
//! ```

mod canary;
mod corpus;
mod pattern;
pub(crate) mod schema;
mod shrink;
mod values;

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub use canary::Canary;
pub use corpus::{Hostile, hostile_strings};
pub use shrink::shrink;
use values::ValueGenerator;

/// The input schema is not valid JSON Schema.
#[derive(Debug, thiserror::Error)]
#[error("the schema is not valid JSON Schema: {}", crate::text::excerpt(.0))]
pub struct SchemaError(String);

/// The arguments of one call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Case {
    /// Always a JSON object.
    pub arguments: Value,
    /// Whether they satisfy the schema. A server may still refuse them, by rules of its own.
    pub valid: bool,
    /// Whether even a lenient server must refuse them: a container of the wrong type, a missing
    /// required argument, a broken `pattern` or `maxLength`. `"10"` for 10, null or `""` for an optional
    /// argument, spare white space and a number out of range are invalid, but not plainly.
    pub plainly_invalid: bool,
}

/// Makes arguments for one tool.
pub struct Generator {
    schema: Value,
    validator: jsonschema::Validator,
    corpus: Vec<Hostile>,
    canary_url: Option<String>,
    canary_file: Option<String>,
    known: BTreeMap<String, Vec<Value>>,
}

impl Generator {
    /// A generator for a tool's `inputSchema`. It makes no URL or file case until it has a canary.
    pub fn new(schema: &Value) -> Result<Self, SchemaError> {
        Ok(Self {
            schema: schema.clone(),
            validator: jsonschema::validator_for(schema)
                .map_err(|error| SchemaError(error.to_string()))?,
            corpus: hostile_strings(None),
            canary_url: None,
            canary_file: None,
            known: BTreeMap::new(),
        })
    }

    /// Adds the URL and file cases, all aimed at `canary`.
    pub fn with_canary(mut self, canary: &Canary) -> Self {
        self.corpus = hostile_strings(Some(canary));
        self.canary_url = canary.url().map(str::to_owned);
        self.canary_file = Some(canary.file());
        self
    }

    /// Gives values for one argument that mean something to the server, such as ids that exist.
    /// Half of its ordinary values then come from these.
    pub fn with_values(mut self, argument: &str, values: impl IntoIterator<Item = Value>) -> Self {
        self.known.entry(argument.to_owned()).or_default().extend(values);
        self
    }

    /// An endless series of ordinary, boundary, hostile and wrong-typed cases, the same for the same seed.
    pub fn cases(&self, seed: u64) -> impl Iterator<Item = Case> + '_ {
        let mut values = ValueGenerator::new(self, seed, true);
        std::iter::repeat_with(move || self.judge(values.arguments()))
    }

    /// Marks any arguments, such as shrunk ones, as valid or not.
    pub fn judge(&self, arguments: Value) -> Case {
        let valid = self.validator.is_valid(&arguments);
        let plainly_invalid = !valid
            && self.validator.iter_errors(&self.read_leniently(&arguments)).any(
                |error| match error.kind().keyword() {
                    "required" | "pattern" | "maxLength" => true,
                    "type" => error.instance().is_array() || error.instance().is_object(),
                    _ => false,
                },
            );
        Case { arguments, valid, plainly_invalid }
    }

    /// A few distinct, harmless sets of arguments that satisfy the schema; perhaps none.
    pub(crate) fn samples(&self) -> Vec<Value> {
        let mut values = ValueGenerator::new(self, 0, false);
        let mut samples = Vec::new();
        for attempt in 0..40 {
            let arguments = values.object(&self.schema, attempt > 0, 0);
            if samples.len() < 8
                && !samples.contains(&arguments)
                && self.validator.is_valid(&arguments)
            {
                samples.push(arguments);
            }
        }
        samples
    }

    /// The arguments as a lenient server reads them.
    fn read_leniently(&self, arguments: &Value) -> Value {
        let trimmed = crate::text::map_strings(arguments, &|text| text.trim().to_owned());
        let Value::Object(fields) = trimmed else { return trimmed };
        let required = schema::required(&self.schema);
        let present = |(name, value): &(String, Value)| {
            required.contains(&name.as_str()) || !(value.is_null() || value == "")
        };
        fields.into_iter().filter(present).collect::<Map<_, _>>().into()
    }
}

//! From a call's JSON to checked types.
//!
//! serde is not used here, as its messages quote the input.

mod choice;
mod conditions;
mod fields;
mod filters;
mod paging;
mod selection;
mod syntax;
mod text;
mod values;

use serde_json::{Map, Value, json};

pub(crate) use choice::{Interval, Ranking};
pub(crate) use conditions::Clause;
pub(crate) use fields::{FieldArgument, FieldList};
pub(crate) use filters::{EventFilters, Filters, Window};
pub(crate) use paging::{Cursor, Limit, Pager};
pub(crate) use selection::Selection;
pub(crate) use text::{AlertId, EntityName, Name, PastedText, Query};
pub(crate) use values::{IncidentId, Ioc, TimeBound};

use crate::guard::{Guard, Refusal, require};
use crate::text::Untrusted;

/// A value that exists only because it passed its check.
pub(crate) trait Checked: Sized {
    /// Its flat JSON schema.
    fn schema() -> Value;

    fn check(value: &Value) -> Result<Self, Refusal>;
}

/// A [`Checked`] value that is required, or an `Option` of one.
pub(crate) trait Slot: Sized {
    const REQUIRED: bool;
    type Value: Checked;

    fn fill(value: Option<&Value>) -> Result<Self, Refusal>;
}

impl<T: Checked> Slot for T {
    const REQUIRED: bool = true;
    type Value = T;

    fn fill(value: Option<&Value>) -> Result<Self, Refusal> {
        T::check(value.filter(|value| !value.is_null()).ok_or(Guard::MissingArgument)?)
    }
}

impl<T: Checked> Slot for Option<T> {
    const REQUIRED: bool = false;
    type Value = T;

    fn fill(value: Option<&Value>) -> Result<Self, Refusal> {
        value.filter(|value| !value.is_null() && *value != "").map(T::check).transpose()
    }
}

/// One declared argument.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    required: bool,
    schema: Value,
}

impl Parameter {
    pub(crate) fn of<S: Slot>(name: &str, description: &str) -> Self {
        let mut schema = S::Value::schema();
        if let Some(schema) = schema.as_object_mut() {
            schema.insert("description".into(), description.into());
        }
        Self { name: name.to_owned(), required: S::REQUIRED, schema }
    }
}

pub(crate) fn input_schema(parameters: &[Parameter]) -> Value {
    let properties: Map<_, _> =
        parameters.iter().map(|one| (one.name.clone(), one.schema.clone())).collect();
    let required: Vec<_> =
        parameters.iter().filter(|one| one.required).map(|one| &one.name).collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

/// A call's arguments, once it is known that they hold only declared names.
pub(crate) struct Arguments<'a>(Option<&'a Map<String, Value>>);

impl<'a> Arguments<'a> {
    pub(crate) fn admit(arguments: &'a Value, parameters: &[Parameter]) -> Result<Self, Refusal> {
        require(arguments.is_object() || arguments.is_null(), Guard::ArgumentsObject)?;
        let given = arguments.as_object();
        let declared: Vec<&str> = parameters.iter().map(|one| one.name.as_str()).collect();
        let all_declared =
            given.into_iter().flat_map(Map::keys).all(|name| declared.contains(&&**name));
        require(all_declared, Guard::UnknownArgument).map_err(|no| no.accepting(&declared))?;
        Ok(Self(given))
    }

    pub(crate) fn take<S: Slot>(&self, name: &str) -> Result<S, Refusal> {
        S::fill(self.0.and_then(|given| given.get(name))).map_err(|refusal| refusal.at(name))
    }

    /// The arguments for the audit trail: escaped, and long ones cut.
    pub(crate) fn recorded(&self) -> Map<String, Value> {
        let record = |(name, value): (&String, &Value)| match value {
            // guard: recorded_conditions_are_escaped
            _ if name == conditions::NAME && !value.is_null() => {
                (name.clone(), conditions::recorded(value))
            }
            Value::String(text) => (name.clone(), Untrusted::from(&**text).shortened(256).into()),
            other => (name.clone(), other.clone()),
        };
        self.0.into_iter().flatten().map(record).collect()
    }
}

/// All the arguments of one tool. Declare it with [`input!`].
pub(crate) trait Input: Sized {
    fn parameters() -> Vec<Parameter>;

    fn read(arguments: &Arguments<'_>) -> Result<Self, Refusal>;
}

/// Declares a tool's arguments once, for both its schema and its parser. `..name: Type` takes in
/// the arguments of another input.
macro_rules! input {
    (
        $(#[$attribute:meta])*
        $name:ident {
            $(..$group:ident: $group_type:ty;)*
            $($field:ident: $field_type:ty = $description:expr;)*
        }
    ) => {
        $(#[$attribute])*
        pub(crate) struct $name {
            $(pub(crate) $group: $group_type,)*
            $(pub(crate) $field: $field_type,)*
        }

        impl $crate::argument::Input for $name {
            fn parameters() -> Vec<$crate::argument::Parameter> {
                let groups: Vec<Vec<$crate::argument::Parameter>> = vec![
                    $(<$group_type as $crate::argument::Input>::parameters(),)*
                    vec![$($crate::argument::Parameter::of::<$field_type>(stringify!($field), $description),)*],
                ];
                groups.concat()
            }

            fn read(_arguments: &$crate::argument::Arguments<'_>) -> Result<Self, $crate::guard::Refusal> {
                Ok(Self {
                    $($group: $crate::argument::Input::read(_arguments)?,)*
                    $($field: _arguments.take(stringify!($field))?,)*
                })
            }
        }
    };
}
pub(crate) use input;

pub(crate) fn string(value: &Value) -> Result<&str, Refusal> {
    Ok(value.as_str().ok_or(Guard::StringType)?)
}

//! Arguments that name fields.

use serde_json::{Value, json};

use super::{Checked, string};
use crate::guard::{Guard, Refusal, require};
use crate::record::{Collection, FieldName};
use crate::text::{CUT_END, Untrusted, unescape};

const MAX_CHARS: usize = 1_000;
/// The words that `count_alerts` groups by in any letter case, whatever a record calls its fields.
const ALERT_GROUPS: [&str; 10] = [
    "severity",
    "title",
    "host",
    "user",
    "src_ip",
    "dest_ip",
    "technique",
    "tactic",
    "status",
    "source",
];

/// A field's name, as typed or as copied from a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FieldArgument(Untrusted);

impl FieldArgument {
    fn parse(text: &str) -> Result<Self, Refusal> {
        require(text.chars().count() <= MAX_CHARS, Guard::TextLength)?;
        require(!text.contains(char::is_control), Guard::ControlCharacter)?;
        require(!text.trim().is_empty(), Guard::BlankText)?;
        require(!text.ends_with(CUT_END), Guard::CutField)?;
        Ok(Self(unescape(text.trim()).into()))
    }

    pub(crate) fn text(&self) -> &Untrusted {
        &self.0
    }

    pub(crate) fn field(&self, of: Collection) -> FieldName {
        FieldName::parse(self.0.raw(), of)
    }

    /// The same name as `count_alerts` groups by it.
    pub(crate) fn grouping_alerts(&self) -> Self {
        alert_group(self.0.raw()).map_or_else(|| self.clone(), |word| Self(word.into()))
    }

    /// The name that means this field in every argument.
    pub(crate) fn of(field: &FieldName, of: Collection) -> Self {
        let text = field.text(of);
        let is_taken = of == Collection::Alerts
            && alert_group(text.raw()).is_some_and(|word| word != text.raw());
        Self(if is_taken { format!("raw.{}", text.raw()).into() } else { text })
    }
}

fn alert_group(text: &str) -> Option<&'static str> {
    ALERT_GROUPS.into_iter().find(|word| word.eq_ignore_ascii_case(text))
}

impl Checked for FieldArgument {
    fn schema() -> Value {
        json!({"type": "string"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        Self::parse(string(value)?)
    }
}

/// One to `MOST` different fields with commas between them. None is `*`.
pub(crate) struct FieldList<const MOST: usize>(Vec<FieldArgument>);

impl<const MOST: usize> FieldList<MOST> {
    /// The names in an optional list.
    pub(crate) fn names(list: &Option<Self>) -> &[FieldArgument] {
        list.as_ref().map_or(&[], |list| &list.0)
    }
}

impl<const MOST: usize> Checked for FieldList<MOST> {
    fn schema() -> Value {
        json!({"type": "string", "maxLength": MAX_CHARS})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let text = string(value)?;
        require(text.chars().count() <= MAX_CHARS, Guard::TextLength)?;
        let mut names = Vec::new();
        for part in text.split(',').filter(|part| !part.trim().is_empty()) {
            let name = FieldArgument::parse(part)?;
            require(name.0.raw() != "*", Guard::NamedField)?;
            if !names.contains(&name) {
                names.push(name);
            }
        }
        require((1..=MOST).contains(&names.len()), Guard::FieldCount)?;
        Ok(Self(names))
    }
}

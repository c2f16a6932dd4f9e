//! Arguments that are free text. They have no syntax, and are only ever compared.

use serde_json::{Value, json};

use super::{Checked, string};
use crate::guard::{Guard, Refusal, require};
use crate::text::{CUT_END, CUT_START, Untrusted, decode_escapes, fold, refang, unescape};

fn bounded(text: &str, max_chars: usize) -> Result<&str, Refusal> {
    require(text.chars().count() <= max_chars, Guard::TextLength)?;
    require(!text.trim().is_empty(), Guard::BlankText)?;
    Ok(text)
}

fn line(value: &Value, max_chars: usize) -> Result<&str, Refusal> {
    let text = string(value)?;
    require(!text.contains(char::is_control), Guard::ControlCharacter)?;
    bounded(text.trim(), max_chars)
}

/// A line that must equal a record's value, as typed or as copied from a result.
fn whole_value(value: &Value, max_chars: usize) -> Result<Untrusted, Refusal> {
    let text = line(value, max_chars)?;
    require(!text.ends_with(CUT_END), Guard::CutValue)?;
    Ok(unescape(text).into())
}

/// Text to find in alerts.
pub(crate) struct Query {
    typed: Untrusted,
    needles: Vec<Untrusted>,
}

impl Query {
    const MAX_CHARS: usize = 200;

    pub(crate) fn typed(&self) -> &Untrusted {
        &self.typed
    }

    pub(crate) fn looks_like_syntax(&self) -> bool {
        super::syntax::looks_like_syntax(self.typed.raw())
    }

    /// Its folded spellings: as typed, as copied from a result, refanged, and with its backslashes
    /// doubled, as Wazuh writes Windows paths.
    pub(crate) fn needles(&self) -> &[Untrusted] {
        &self.needles
    }
}

impl Checked for Query {
    fn schema() -> Value {
        json!({"type": "string", "maxLength": Self::MAX_CHARS})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let typed = line(value, Self::MAX_CHARS)?;
        let text = typed.strip_prefix(CUT_START).unwrap_or(typed);
        let text = bounded(text.strip_suffix(CUT_END).unwrap_or(text), Self::MAX_CHARS)?;
        let copied = unescape(text);
        let spellings =
            [text, &decode_escapes(text), &copied, &refang(&copied), &copied.replace('\\', r"\\")];
        let mut needles: Vec<Untrusted> = spellings.map(|one| fold(one).as_ref().into()).into();
        needles.sort_unstable();
        needles.dedup();
        Ok(Self { typed: typed.into(), needles })
    }
}

macro_rules! whole_value_type {
    ($(#[$attribute:meta])* $name:ident, $max_chars:literal) => {
        $(#[$attribute])*
        pub(crate) struct $name(Untrusted);

        impl $name {
            pub(crate) const MAX_CHARS: usize = $max_chars;

            pub(crate) fn text(&self) -> &Untrusted {
                &self.0
            }
        }

        impl Checked for $name {
            fn schema() -> Value {
                json!({"type": "string", "maxLength": Self::MAX_CHARS})
            }

            fn check(value: &Value) -> Result<Self, Refusal> {
                whole_value(value, Self::MAX_CHARS).map(Self)
            }
        }
    };
}

whole_value_type! {
    /// The name of a host, user or source.
    Name, 512
}

whole_value_type! {
    /// Any identifier of an entity. A URL or a command line may be long.
    EntityName, 2_048
}

whole_value_type! {
    /// An alert's id or original id. Vendors' ids share no alphabet, so any line will do.
    AlertId, 512
}

/// A mail, report or log excerpt.
pub(crate) struct PastedText(Untrusted);

impl PastedText {
    const MAX_CHARS: usize = 16_000;

    pub(crate) fn text(&self) -> &Untrusted {
        &self.0
    }
}

impl Checked for PastedText {
    fn schema() -> Value {
        json!({"type": "string", "minLength": 1, "maxLength": Self::MAX_CHARS})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        Ok(Self(decode_escapes(bounded(string(value)?, Self::MAX_CHARS)?).into()))
    }
}

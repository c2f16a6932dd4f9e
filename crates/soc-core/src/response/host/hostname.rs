use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::argument::{Checked, string};
use crate::guard::{Guard, Refusal};

/// A host's name in lower case, without a final dot. No program reads it as an option, a path or
/// an address. It is checked again when it is read from a ledger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Hostname(String);

impl Hostname {
    fn parse(text: &str) -> Option<Self> {
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let well_formed = name.len() <= 253 && name.split('.').all(is_label);
        // guard: hostname_not_address
        let is_address = name.rsplit('.').next().is_some_and(is_number);
        (well_formed && !is_address).then_some(Self(name))
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn is_label(label: &str) -> bool {
    label.len() <= 63
        && label.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !label.ends_with('-')
        && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// Resolvers read `10.1`, `167772161` and `0xa000001` as addresses.
fn is_number(label: &str) -> bool {
    match label.strip_prefix("0x") {
        Some(digits) => digits.chars().all(|c| c.is_ascii_hexdigit()),
        None => label.chars().all(|c| c.is_ascii_digit()),
    }
}

impl TryFrom<String> for Hostname {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not a host name")
    }
}

impl fmt::Display for Hostname {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Checked for Hostname {
    fn schema() -> Value {
        json!({"type": "string", "minLength": 1, "maxLength": 254, "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]*$"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        Ok(Self::parse(string(value)?).ok_or(Guard::HostnameFormat)?)
    }
}

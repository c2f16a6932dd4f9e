//! How a question names a field.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::{Collection, Common};
use crate::text::Untrusted;

const RAW: &str = "raw.";
/// JSON in a string in JSON in a string is looked into, and no deeper.
const MAX_EMBEDDED_DEPTH: usize = 2;
/// Long paths over many values would make a small string flatten to gigabytes.
const MAX_EMBEDDED_PATH: usize = 512;

/// A field of an alert or event. [`Searchable::for_each_value`](super::Searchable::for_each_value)
/// defines its values.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FieldName {
    /// A name that all vendors share.
    Common(Common),
    /// A dotted path in the original record, in its own letter case and without array positions.
    Original(Untrusted),
    /// `*`: every value of the record itself.
    Any,
}

impl FieldName {
    /// Reads `*`, a common name, or else a path. `raw.` in front forces the path.
    pub fn parse(text: &str, collection: Collection) -> Self {
        match (text, common_named(text, collection)) {
            ("*", _) => Self::Any,
            (_, Some(name)) => Self::Common(name),
            _ => Self::original(text.strip_prefix(RAW).unwrap_or(text)),
        }
    }

    /// The field at this path of the original record.
    pub fn original(path: &str) -> Self {
        Self::Original(without_positions(path).as_ref().into())
    }

    /// The text that [`FieldName::parse`] reads as this field.
    pub fn text(&self, collection: Collection) -> Untrusted {
        match self {
            Self::Any => "*".into(),
            Self::Common(Common::Action) if collection == Collection::Alerts => "title".into(),
            Self::Common(name) => name.as_str().into(),
            Self::Original(path) if Self::parse(path.raw(), collection) == *self => path.clone(),
            Self::Original(path) => format!("{RAW}{}", path.raw()).into(),
        }
    }

    /// Calls `found` with the path and the value of everything in `value`, if that is a JSON
    /// object or array. `path` is where the value stands.
    pub fn for_each_embedded(path: &str, value: &str, mut found: impl FnMut(&str, &str)) {
        for_each_embedded(&without_positions(path), value, &mut found);
    }
}

fn common_named(text: &str, collection: Collection) -> Option<Common> {
    let word = if text == "title" { Common::Action.as_str() } else { text };
    let name = Common::ALL.iter().find(|name| name.as_str() == word)?;
    (collection == Collection::Alerts || !name.is_of_alerts()).then_some(*name)
}

/// `a.b` of `a.0.b`. The first part stays, as a table may number its columns.
pub fn without_positions(path: &str) -> Cow<'_, str> {
    let is_position = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    if !path.split('.').skip(1).any(is_position) {
        return Cow::Borrowed(path);
    }
    let kept = path.split('.').enumerate().filter(|(at, part)| *at == 0 || !is_position(part));
    Cow::Owned(Vec::from_iter(kept.map(|(_, part)| part)).join("."))
}

pub(super) fn for_each_embedded(path: &str, value: &str, found: &mut dyn FnMut(&str, &str)) {
    look_into(path, value, 0, found);
}

fn look_into(path: &str, value: &str, depth: usize, found: &mut dyn FnMut(&str, &str)) {
    // Windows writes every GUID in braces, so the second character is looked at before parsing.
    let is_json = match value.trim_ascii().as_bytes() {
        [b'{', rest @ .., b'}'] => rest.trim_ascii_start().starts_with(b"\""),
        [b'[', .., b']'] => true,
        _ => false,
    };
    if is_json
        && depth < MAX_EMBEDDED_DEPTH
        && let Ok(json) = serde_json::from_str(value)
    {
        walk(path, &json, depth + 1, found);
    }
}

fn walk(path: &str, json: &Json, depth: usize, found: &mut dyn FnMut(&str, &str)) {
    match json {
        Json::Null => {}
        Json::Bool(_) | Json::Number(_) => found(path, &json.to_string()),
        Json::String(text) if text.is_empty() => {}
        Json::String(text) => {
            found(path, text);
            look_into(path, text, depth, found);
        }
        Json::Array(elements) => elements.iter().for_each(|one| walk(path, one, depth, found)),
        Json::Object(members) => {
            for (key, member) in members {
                if path.len() + key.len() < MAX_EMBEDDED_PATH {
                    walk(&without_positions(&format!("{path}.{key}")), member, depth, found);
                }
            }
        }
    }
}

//! Finds a server's words in JSON, and makes them safe to show.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// Compiles a pattern that is written in this crate.
#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use each one")]
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// The characters that a terminal would obey or hide.
pub(crate) static INVISIBLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]"));

fn replace_invisible(text: &str, spell: impl Fn(char) -> String) -> String {
    let each =
        |found: &Captures<'_>| found.get_match().as_str().chars().map(&spell).collect::<String>();
    INVISIBLE.replace_all(text, each).into_owned()
}

/// Writes each invisible character as `⟦U+001B⟧`.
pub(crate) fn escape(text: &str) -> String {
    replace_invisible(text, |character| format!("⟦U+{:04X}⟧", u32::from(character)))
}

/// The same JSON with invisible characters as `\u` escapes, so that a file is safe to `cat` and review.
pub(crate) fn escape_json(json: &str) -> String {
    replace_invisible(json, |character| match character {
        // Inside strings a line break is already escaped, so this one is layout.
        '\n' => "\n".to_owned(),
        _ => character
            .encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!("\\u{unit:04x}"))
            .collect(),
    })
}

/// Every string and key in `value`, each with its JSON pointer.
pub(crate) fn strings(value: &Value) -> Vec<(String, &str)> {
    fn walk<'a>(value: &'a Value, path: &str, found: &mut Vec<(String, &'a str)>) {
        match value {
            Value::String(text) => found.push((path.to_owned(), text)),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    walk(item, &format!("{path}/{index}"), found);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    let path = pointer(path, key);
                    found.push((path.clone(), key));
                    walk(field, &path, found);
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(value, "", &mut found);
    found
}

/// Rewrites every string in `value`.
pub(crate) fn map_strings(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_strings(item, change)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), map_strings(field, change))).collect()
        }
        other => other.clone(),
    }
}

/// The JSON pointer to `key` under `parent`.
pub(crate) fn pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// "1 tool", "2 tools".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Keeps the first `limit` characters, and marks a cut.
pub(crate) fn cut(text: &str, limit: usize) -> String {
    let mut kept: String = text.chars().take(limit).collect();
    if kept.len() < text.len() {
        kept.push('…');
    }
    kept
}

/// A short, escaped quotation for a message.
pub(crate) fn excerpt(text: &str) -> String {
    escape(&cut(text.trim(), 200))
}

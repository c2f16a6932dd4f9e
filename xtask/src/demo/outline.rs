//! Prints an answer as a short outline: a line a row, and nothing that is empty.

use serde_json::{Map, Value};

use crate::style::{BAD, DIM};

const WIDTH: usize = 150;
/// The same in every answer, or of use only to a program.
const LEFT_OUT: [&str; 6] =
    ["notice", "next_cursor", "fields", "totals", "age_seconds", "matched_field"];

/// JSON on one line, with all but printable ASCII escaped.
pub(super) fn brief(value: &Value) -> String {
    let escape =
        |c: char| if c.is_ascii() { c.to_string() } else { c.escape_unicode().to_string() };
    truncate(&value.to_string().chars().map(escape).collect::<String>())
}

pub(super) fn print(body: &Value) {
    match (body.get("error"), body.as_object()) {
        (Some(error), _) => {
            anstream::println!("  {BAD}refused{BAD:#} {}", truncate(&inline(error)))
        }
        (None, Some(members)) => print_members(members, 1),
        (None, None) => println!("  {}", brief(body)),
    }
}

fn print_members(members: &Map<String, Value>, depth: usize) {
    let indent = "  ".repeat(depth);
    let shown = members.iter().filter(is_shown);
    let (nested, plain): (Vec<_>, Vec<_>) =
        shown.partition(|(_, value)| holds_objects(value) || value.is_object());
    let mut width = 0;
    for (name, value) in plain {
        let text = truncate(&inline(value));
        let needed = name.len() + text.chars().count() + 3;
        if width > 0 && width + needed > WIDTH {
            println!();
            width = 0;
        }
        anstream::print!("{}{DIM}{name}{DIM:#} {text}", if width == 0 { &indent } else { "  " });
        width += needed;
    }
    if width > 0 {
        println!();
    }
    for (name, value) in nested {
        anstream::print!("{indent}{DIM}{name}{DIM:#}");
        match value {
            Value::Object(inner) if name == "coverage" => println!(" {}", coverage(inner)),
            Value::Object(inner) => {
                println!();
                print_members(inner, depth + 1);
            }
            Value::Array(rows) if rows.iter().all(|row| row.get("key").is_some()) => {
                println!(
                    " {}",
                    truncate(&rows.iter().map(key_and_count).collect::<Vec<_>>().join(", "))
                );
            }
            _ => {
                println!();
                for row in value.as_array().into_iter().flatten() {
                    print_row(row, &indent);
                }
            }
        }
    }
}

/// A row's short values on one line, and below it what would not fit there.
fn print_row(row: &Value, indent: &str) {
    let members = row.as_object().into_iter().flatten().filter(is_shown);
    let (long, short): (Vec<_>, Vec<_>) = members.partition(|(name, value)| {
        holds_objects(value) || ["reasons", "excerpt"].contains(&name.as_str())
    });
    let short: Vec<_> = short.into_iter().filter_map(labelled).collect();
    println!("{indent}  {}", truncate(&short.join("  ")));
    for (name, value) in long {
        match value.as_array().filter(|_| holds_objects(value)) {
            Some(rows) => {
                for row in rows.iter().take(3) {
                    print_row(row, &format!("{indent}    "));
                }
            }
            None => {
                anstream::println!("{indent}      {DIM}{name}{DIM:#} {}", truncate(&inline(value)))
            }
        }
    }
}

/// Shows text bare, and a number or `true` with its name. Zero and `false` are left out.
fn labelled((name, value): (&String, &Value)) -> Option<String> {
    match value {
        Value::Bool(holds) => holds.then(|| name.clone()),
        Value::Number(_) => (value != 0 || name == "total").then(|| format!("{name} {value}")),
        Value::Object(inner) => Some(format!(
            "{name}: {}",
            inner.iter().filter_map(labelled).collect::<Vec<_>>().join("  ")
        )),
        other => Some(inline(other)),
    }
}

fn key_and_count(row: &Value) -> String {
    let part = |name| row.get(name).map(inline).unwrap_or_default();
    format!("{} ({})", part("key"), part("count"))
}

fn coverage(members: &Map<String, Value>) -> String {
    let state =
        if members.get("complete") == Some(&Value::Bool(true)) { "complete" } else { "INCOMPLETE" };
    let part = |name| members.get(name).map(inline).unwrap_or_default();
    truncate(format!("{state}, {} records  {}", part("records"), part("warnings")).trim_end())
}

fn inline(value: &Value) -> String {
    let join = |parts: Vec<&Value>, separator| {
        parts
            .into_iter()
            .filter(|part| !is_empty(part))
            .map(inline)
            .collect::<Vec<_>>()
            .join(separator)
    };
    match value {
        Value::String(text) => text.replace('\n', " "),
        Value::Array(items) => join(items.iter().collect(), ", "),
        Value::Object(members) => join(members.values().collect(), "  "),
        other => other.to_string(),
    }
}

fn is_shown((name, value): &(&String, &Value)) -> bool {
    !LEFT_OUT.contains(&name.as_str()) && !is_empty(value)
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

fn holds_objects(value: &Value) -> bool {
    value.get(0).is_some_and(Value::is_object)
}

fn truncate(text: &str) -> String {
    let mut shown: String = text.chars().take(WIDTH).collect();
    if shown.len() < text.len() {
        shown.push('…');
    }
    shown
}

//! Reduces failing arguments to a minimum.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::canary::{NAME, names_a_location};
use crate::text::pattern;

const MAX_ATTEMPTS: usize = 2000;
/// How many places a cut of each size is tried at, which keeps long strings affordable.
const MAX_CUTS: usize = 64;

type Candidates<'a> = Box<dyn Iterator<Item = Value> + 'a>;

/// The smallest arguments found for which `still_fails` holds: no argument, item or character can be
/// dropped, unless 2,000 attempts ran out first. No candidate names a new host or file.
pub fn shrink(arguments: &Value, mut still_fails: impl FnMut(&Value) -> bool) -> Value {
    let mut smallest = arguments.clone();
    let mut tried = HashSet::new();
    loop {
        let left = MAX_ATTEMPTS.saturating_sub(tried.len());
        let found = smaller_inside(&smallest)
            .filter(|candidate| tried.insert(candidate.to_string()))
            .take(left)
            .find(|candidate| still_fails(candidate));
        match found {
            Some(smaller) => smallest = smaller,
            None => return smallest,
        }
    }
}

fn smaller(value: &Value) -> Candidates<'_> {
    match value {
        Value::Null | Value::Bool(false) => Box::new(std::iter::empty()),
        Value::Bool(true) => Box::new(std::iter::once(json!(false))),
        Value::Number(number) => Box::new(smaller_numbers(number).into_iter()),
        Value::String(text) => Box::new(shorter(text).into_iter().map(Value::from)),
        Value::Array(items) => Box::new(items.iter().cloned().chain(smaller_inside(value))),
        Value::Object(fields) => Box::new(fields.values().cloned().chain(smaller_inside(value))),
    }
}

/// The same container with one member dropped, or with one member smaller.
fn smaller_inside(value: &Value) -> Candidates<'_> {
    match value {
        Value::Array(items) => {
            let with = move |index: usize, member: Option<Value>| {
                let mut items = items.clone();
                items.splice(index..=index, member);
                Value::Array(items)
            };
            let reduced = items.iter().enumerate().flat_map(move |(index, item)| {
                smaller(item).map(move |member| with(index, Some(member)))
            });
            Box::new((0..items.len()).map(move |index| with(index, None)).chain(reduced))
        }
        Value::Object(fields) => {
            let with = move |key: &String, member: Option<Value>| {
                let mut fields = fields.clone();
                match member {
                    Some(member) => fields.insert(key.clone(), member),
                    None => fields.shift_remove(key),
                };
                Value::Object(fields)
            };
            let reduced = fields.iter().flat_map(move |(key, field)| {
                smaller(field).map(move |member| with(key, Some(member)))
            });
            Box::new(fields.keys().map(move |key| with(key, None)).chain(reduced))
        }
        _ => Box::new(std::iter::empty()),
    }
}

/// Zero first, then ever closer to the number: a binary search for the edge.
fn smaller_numbers(number: &serde_json::Number) -> Vec<Value> {
    let Some(whole) = number.as_i64() else {
        return vec![json!(0), json!(number.as_f64().unwrap_or(0.0) as i64)];
    };
    let steps =
        std::iter::successors(Some(whole), |step| Some(step / 2)).take_while(|step| *step != 0);
    steps.map(|step| json!(whole - step)).collect()
}

fn shorter(text: &str) -> Vec<String> {
    // A digit cut from the canary's port would aim the server at another socket, so it stays whole.
    static CANARY: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"[^(\x00]*{NAME}\w*")));
    let mut candidates = Vec::new();
    if let Some(canary) = CANARY.find(text) {
        let rest = text.replacen(canary.as_str(), "", 1);
        candidates.extend([String::new(), rest].into_iter().filter(|rest| !names_a_location(rest)));
        candidates.extend((canary.len() < text.len()).then(|| canary.as_str().to_owned()));
        let bare_file = text.rsplit_once("..").or(text.split_once("file://")).map(|(_, file)| file);
        candidates.extend(bare_file.filter(|file| file.contains(NAME)).map(str::to_owned));
        return candidates;
    }
    let characters: Vec<char> = text.chars().collect();
    let sizes = std::iter::successors(Some(characters.len()), |size| Some(size / 2));
    for size in sizes.take_while(|size| *size > 0) {
        for start in (0..characters.len()).step_by(size).take(MAX_CUTS) {
            let offset =
                |index| text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset);
            let mut kept = text.to_owned();
            kept.replace_range(offset(start)..offset(start + size), "");
            candidates.push(kept);
        }
    }
    candidates.dedup();
    // guard: check_shrinking_aims_nowhere_new
    candidates.retain(|candidate| !names_a_location(candidate));
    candidates
}

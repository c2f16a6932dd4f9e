//! The values of a large record that tell most, for the first page of `get_alert`.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::{FieldValues, Renderer, Shown};
use crate::record::{FieldName, Fields, Number, Value};
use crate::text::{Layout, fold, unescape};

const VALUE_BYTES: usize = 240;
const NAME_BYTES: usize = 128;
/// More than a page has room for.
const MOST: usize = 100;
/// Words in the names of fields that say what ran or was sent, and what was made of it, best first.
const TELLING: [&str; 12] = [
    "command",
    "cmdline",
    "scriptblock",
    "subject",
    "classification",
    "determination",
    "disposition",
    "verdict",
    "threat",
    "malware",
    "delivery",
    "incidentid",
];

/// Names and values, best first.
pub(crate) struct Highlights(Vec<(Shown, Shown)>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Telling,
    /// A further value of a telling field, which waits for the first of the others.
    TellingAgain,
    Words,
    /// A number, or a word for a part's type.
    Code,
}

impl Highlights {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// The best so many, with the values of one field together.
    pub(crate) fn first(&self, count: usize) -> Option<FieldValues> {
        let mut fields: Vec<(Shown, Vec<Shown>)> = Vec::new();
        for (name, value) in self.0.iter().take(count) {
            match fields.iter_mut().find(|(known, _)| known == name) {
                Some((_, values)) => values.push(value.clone()),
                None => fields.push((name.clone(), vec![value.clone()])),
            }
        }
        (!fields.is_empty()).then_some(FieldValues(fields))
    }
}

impl Renderer {
    /// The values that the rest of the `page` does not show, with JSON in strings taken apart.
    pub(crate) fn highlights(self, fields: &Fields, page: &Json) -> Highlights {
        let (mut seen, mut names, mut found) = (HashSet::new(), HashSet::new(), Vec::new());
        collect_texts(page, &mut seen);
        let mut consider = |path: &str, value: &str| {
            let name = fold(path.rsplit('.').next().unwrap_or(path)).into_owned();
            let value = value.trim();
            if is_bookkeeping(&name, value) || !seen.insert(fold(value).into_owned()) {
                return;
            }
            let telling = TELLING.iter().position(|word| name.contains(word));
            let worth = match telling.is_some() {
                true if names.insert(name.clone()) => Worth::Telling,
                true => Worth::TellingAgain,
                false if Number::parse(value).is_some() => Worth::Code,
                false if ["type", "algorithm"].contains(&&*name) => Worth::Code,
                false => Worth::Words,
            };
            // Of the rest, short values give the most facts for their bytes.
            let place = telling.unwrap_or(value.len());
            found.push(((worth, place), path.to_owned(), value.to_owned()));
        };
        for field in fields.raw().filter(|field| field.searched) {
            let mut is_json = false;
            FieldName::for_each_embedded(field.name, field.value, |path, value| {
                is_json = true;
                consider(path, value);
            });
            if !is_json {
                consider(field.name, field.value);
            }
        }
        found.sort_by_key(|(rank, ..)| *rank);
        let show = |(_, path, value): &(_, String, String)| {
            let name = self.part(path, 0, Layout::OneLine, NAME_BYTES).0?;
            Some((name, self.part(value, 0, Layout::Lines, VALUE_BYTES).0?))
        };
        Highlights(found.iter().take(MOST).filter_map(show).collect())
    }
}

/// The bytes of the fields' values that are JSON in a string.
pub(crate) fn embedded_bytes(fields: &Fields) -> usize {
    let holds_json = |value: &&str| {
        let mut found = false;
        FieldName::for_each_embedded("", value, |_, _| found = true);
        found
    };
    fields.raw().map(|field| field.value).filter(holds_json).map(str::len).sum()
}

fn collect_texts(shown: &Json, texts: &mut HashSet<String>) {
    match shown {
        Json::String(text) => texts.extend([fold(unescape(text).trim()).into_owned()]),
        Json::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Json::Object(members) => members.values().for_each(|one| collect_texts(one, texts)),
        _ => {}
    }
}

/// A time, GUID, link or switch, or a `$id` or `$ref` that ties the parts of a document together.
fn is_bookkeeping(name: &str, value: &str) -> bool {
    let is_of_code = |byte: u8| byte.is_ascii_hexdigit() || b"-_{}/: ".contains(&byte);
    let is_code = match Value::typed(value) {
        Some(typed) => matches!(typed, Value::Time(_)),
        None => value.len() > 15 && value.bytes().all(is_of_code),
    };
    is_code
        || name.starts_with('$')
        || name.ends_with("link")
        || ["", "true", "false"].iter().any(|word| word.eq_ignore_ascii_case(value))
}

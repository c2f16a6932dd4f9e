//! Elasticsearch's `constant_keyword`: a value that all documents of an index have, though their
//! `_source` may lack it. Elastic's integrations give `event.module` and `event.dataset` so.

use std::collections::HashMap;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use super::product::Product;
use super::reply::Document;

/// The paths and values of each index.
#[derive(Clone, Debug, Default)]
pub(super) struct Constants(HashMap<String, Vec<(String, Value)>>);

impl Constants {
    /// Takes note of a field, if it is one.
    pub(super) fn add(&mut self, indexes: &[String], path: &str, field: &Value, product: Product) {
        let is_constant = product == Product::Elasticsearch
            && field.get("type").is_some_and(|name| name == "constant_keyword");
        let Some(value) = field.get("value").filter(|_| is_constant) else { return };
        for index in indexes {
            self.0.entry(index.clone()).or_default().push((path.to_owned(), value.clone()));
        }
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The document's `_source` with the constants that it lacks, if it lacks any.
    pub(super) fn completed(&self, document: &Document) -> Option<Box<RawValue>> {
        let (constants, json) = (self.0.get(&document.index)?, document.source.as_deref()?.get());
        let source: Value = serde_json::from_str(json).ok()?;
        let lacking = constants.iter().filter(|(path, _)| !has_path(&source, path));
        let lacking = Some(Map::from_iter(lacking.cloned())).filter(|it| !it.is_empty())?;
        // Joined as text, which keeps the spelling of numbers.
        let (own, added) = (json.trim_end().strip_suffix('}')?, to_raw_value(&lacking).ok()?);
        let comma = if source.as_object()?.is_empty() { "" } else { "," };
        RawValue::from_string(format!("{own}{comma}{}", added.get().strip_prefix('{')?)).ok()
    }
}

/// A key may hold any number of the path's parts.
fn has_path(value: &Value, path: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_path(item, path)),
        Value::Object(members) => members.iter().any(|(key, inner)| {
            let rest = path.strip_prefix(key.as_str());
            rest == Some("")
                || rest.and_then(|it| it.strip_prefix('.')).is_some_and(|it| has_path(inner, it))
        }),
        _ => false,
    }
}

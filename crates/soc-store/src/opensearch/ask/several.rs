//! Whether documents have several values in a field.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::opensearch::bounds::Bounds;
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;
use crate::opensearch::reply::Reply;

/// The aggregations that [`has_several_values`] reads.
pub(super) fn count_values(fields: &BTreeSet<String>) -> Map<String, Value> {
    let mut aggregations = Map::new();
    for (at, field) in fields.iter().enumerate() {
        aggregations.insert(format!("values{at}"), json!({"value_count": {"field": field}}));
        aggregations.insert(format!("filled{at}"), json!({"filter": Query::exists(field).json()}));
    }
    aggregations
}

/// Whether a document has several values in a field of which the bounds expect one.
pub(super) fn has_several_values(reply: &Reply, bounds: &Bounds) -> Result<bool, Failure> {
    has_several_in(&bounds.single_valued, |name| reply.aggregation(name))
}

/// The same by the aggregations that `read` gives.
pub(super) fn has_several_in(
    fields: &BTreeSet<String>,
    read: impl Fn(&str) -> Result<Value, Failure>,
) -> Result<bool, Failure> {
    for at in 0..fields.len() {
        let values = read(&format!("values{at}"))?.get("value").and_then(Value::as_f64);
        let filled = read(&format!("filled{at}"))?.get("doc_count").and_then(Value::as_u64);
        if values.unwrap_or(0.0) as u64 > filled.ok_or(Failure::Garbled)? {
            return Ok(true);
        }
    }
    Ok(false)
}

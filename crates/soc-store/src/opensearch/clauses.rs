//! `indices.query.bool.max_clause_count`, which Lucene applies to all the leaves of a query together.

use serde_json::Value;

/// The default, and the least that Elasticsearch allows.
pub(super) const LIMIT: usize = 1_024;
/// What the tests that one request asks side by side may have together.
pub(super) const OF_TESTS: usize = 600;

/// A query on numbers, dates or a range of addresses is one for the index and one for doc values.
pub(super) fn of_leaf(leaf: &Value) -> usize {
    let Some((kind, body)) = leaf.as_object().and_then(|it| it.iter().next()) else { return 0 };
    let argument = || body.as_object()?.values().next();
    match kind.as_str() {
        "range" => 2,
        "terms" if argument().and_then(|it| it.get(0)).is_some_and(Value::is_number) => 2,
        "match" => {
            let text = argument().and_then(|it| it.get("query")?.as_str()).unwrap_or_default();
            // Some scripts have a token for each character.
            text.split(|c: char| !c.is_ascii_alphanumeric()).count()
        }
        "match_none" => 0,
        _ => 1,
    }
}

/// Calls `visit` for each query in the body of a search. Each has its own allowance.
pub(super) fn for_each_query(body: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    for (key, value) in body.as_object_mut().into_iter().flatten() {
        match key.as_str() {
            "query" | "post_filter" | "filter" => visit(value),
            "filters" => {
                let each = value.get_mut("filters").and_then(Value::as_array_mut);
                each.into_iter().flatten().for_each(&mut *visit);
            }
            "aggs" => {
                let each = value.as_object_mut().into_iter().flatten();
                each.for_each(|(_, aggregation)| for_each_query(aggregation, visit));
            }
            _ => {}
        }
    }
}

/// Lets `change` replace each leaf of a query, and gives the clauses that it then has.
pub(super) fn rewrite(query: &mut Value, change: &impl Fn(&Value) -> Option<Value>) -> usize {
    if let Some(parts) = query.as_array_mut() {
        parts.iter_mut().map(|part| rewrite(part, change)).sum()
    } else if let Some(Value::Object(parts)) = query.get_mut("bool") {
        // Alone, `must_not` gets a `match_all` beside it.
        usize::from(parts.contains_key("must_not"))
            + parts.values_mut().map(|part| rewrite(part, change)).sum::<usize>()
    } else if let Some(inner) = query.get_mut("nested").and_then(|it| it.get_mut("query")) {
        1 + rewrite(inner, change)
    } else {
        if let Some(other) = change(query) {
            *query = other;
        }
        of_leaf(query)
    }
}

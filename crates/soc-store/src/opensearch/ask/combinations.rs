//! Counting by the raw values of some columns, and reading those values as the reader would.
//!
//! A composite aggregation counts exactly, which a `terms` aggregation across shards does not.

use std::time::Duration;

use serde_json::{Map, Value, json};
use soc_core::record::Alert;
use soc_formats::{AlertMapping, Field};

use super::IndexGroup;
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::Kind;
use crate::opensearch::plan::Column;
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Combination, Combinations};

/// `search.max_buckets` is 65,535 by default, for all the aggregations of a request.
const BUCKETS_A_REQUEST: usize = 60_000;
pub(super) const LARGEST_PAGE: usize = 20_000;

/// One composite aggregation, and what it has given so far.
#[derive(Default)]
pub(super) struct Listing {
    /// For each source, the path in a document and the field in the index.
    pub(super) columns: Vec<(String, String)>,
    sources: Vec<Value>,
    /// What to work out for each combination.
    pub(super) details: Map<String, Value>,
    pub(super) found: Vec<Combination>,
    after: Option<Value>,
    pub(super) is_whole: bool,
    /// After this much of the call's time, no further page is asked for.
    pub(super) time_limit: Option<Duration>,
}

impl Listing {
    pub(super) fn of(columns: &[Column<'_>]) -> Self {
        let mut listing = Self::default();
        for (path, view) in columns.iter().filter_map(|it| Some((it.path, it.counted()?))) {
            // An index that lacks the field must know its type all the same, to page.
            let value_type = match view.kind {
                Kind::Number { is_whole: true } => "long",
                Kind::Number { .. } => "double",
                Kind::Address => "ip",
                _ => "string",
            };
            if listing.columns.iter().all(|(known, _)| known != path) {
                listing.columns.push((path.into(), view.field.clone()));
                listing.add(json!({"terms": {"field": view.field, "missing_bucket": true, "value_type": value_type}}));
            }
        }
        listing
    }

    pub(super) fn add(&mut self, source: Value) {
        self.sources.push(json!({self.sources.len().to_string(): source}));
    }

    /// The same aggregation, from its start.
    pub(super) fn again(&self) -> Self {
        let (columns, sources) = (self.columns.clone(), self.sources.clone());
        let (details, time_limit) = (self.details.clone(), self.time_limit);
        Self { columns, sources, details, time_limit, ..Self::default() }
    }

    pub(super) fn is_late(&self, elapsed: Duration) -> bool {
        !self.found.is_empty() && self.time_limit.is_some_and(|time_limit| elapsed > time_limit)
    }

    pub(super) fn is_blank(&self) -> bool {
        self.sources.is_empty()
    }

    /// An alert that has only the values of this combination.
    pub(super) fn alert(&self, mapping: &AlertMapping, found: &Combination) -> Alert {
        let values = self.columns.iter().enumerate().filter_map(|(at, (path, _))| {
            Some((
                path.as_str(),
                match found.value(at)? {
                    Value::String(text) => text.clone(),
                    other => other.to_string(),
                },
            ))
        });
        mapping.alert_of(values)
    }

    /// A query for at least the documents of these combinations.
    pub(super) fn around(&self, some: &[&Combination]) -> Query {
        Query::every(self.columns.iter().enumerate().map(|(at, (_, field))| {
            let values: std::collections::HashSet<_> = some.iter().map(|it| it.value(at)).collect();
            let lacking = Query::all_if(values.contains(&None)) & !Query::exists(field);
            Query::terms(field, values.into_iter().flatten()) | lacking
        }))
    }
}

impl Combination {
    pub(super) fn value(&self, source: usize) -> Option<&Value> {
        self.key.get(&source.to_string()).filter(|value| !value.is_null())
    }
}

impl IndexGroup<'_> {
    pub(super) fn listing(&self, fields: &[Field]) -> Listing {
        Listing::of(&fields.iter().flat_map(|field| self.plan.inputs(*field)).collect::<Vec<_>>())
    }

    /// Pages through all the listings side by side, each up to `most` combinations.
    pub(super) fn list(
        &self,
        query: &Query,
        listings: &mut [Listing],
        page: usize,
        most: usize,
    ) -> Result<(), Failure> {
        loop {
            let is_open = |it: &&mut Listing| {
                !it.is_blank()
                    && !it.is_whole
                    && it.found.len() < most
                    && !it.is_late(self.cx.elapsed())
            };
            let mut open: Vec<_> = listings.iter_mut().filter(is_open).collect();
            if open.is_empty() {
                return Ok(());
            }
            let size = page.min(most).min(BUCKETS_A_REQUEST / open.len());
            let request = |(at, listing): (usize, &&mut Listing)| {
                let mut composite = Map::from_iter([("size".into(), size.into())]);
                composite.insert("sources".into(), listing.sources.clone().into());
                composite.extend(listing.after.clone().map(|after| ("after".into(), after)));
                (format!("list{at}"), json!({"composite": composite, "aggs": listing.details}))
            };
            let aggregations: Map<_, _> = open.iter().enumerate().map(request).collect();
            let reply = self.ask(query, json!({"aggs": aggregations}))?;
            for (at, listing) in open.iter_mut().enumerate() {
                let page: Combinations = reply.aggregation(&format!("list{at}"))?;
                listing.is_whole = page.buckets.len() < size || page.after_key.is_none();
                listing.after = page.after_key;
                listing.found.extend(page.buckets);
            }
        }
    }
}

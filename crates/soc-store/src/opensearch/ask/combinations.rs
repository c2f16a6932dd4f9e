//! Counting by the raw values of some columns, and reading those values as the reader would.
//!
//! A composite aggregation counts exactly, which a `terms` aggregation across shards does not.

use std::time::Duration;

use serde_json::{Map, Value, json};
use soc_core::record::Alert;
use soc_formats::{AlertMapping, Field};

use super::IndexGroup;
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::{Kind, View};
use crate::opensearch::plan::Column;
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Buckets, Combination, Combinations, Nested, Term};

/// `search.max_buckets` is 65,535 by default, for all the aggregations of a request.
const BUCKETS_A_REQUEST: usize = 60_000;
pub(super) const LARGEST_PAGE: usize = 20_000;
/// How many values of each field are taken to be among the largest groups.
const CANDIDATES: usize = 1_000;
/// How many queries one request counts the documents of.
const FILTERS_A_REQUEST: usize = 200;

/// One composite aggregation, and what it has given so far.
#[derive(Default)]
pub(super) struct Listing {
    /// For each source, the path in a document and the field in the index.
    pub(super) columns: Vec<(String, String)>,
    sources: Vec<Value>,
    /// What to work out for each combination.
    pub(super) details: Map<String, Value>,
    /// The nested objects that hold its one column.
    pub(super) nested: Option<String>,
    pub(super) found: Vec<Combination>,
    after: Option<Value>,
    /// How many documents the last request was about.
    pub(super) total: u64,
    pub(super) is_whole: bool,
    /// After this much of the call's time, no further page is asked for.
    pub(super) time_limit: Option<Duration>,
}

impl Listing {
    pub(super) fn of(columns: &[Column<'_>]) -> Self {
        let mut listing = Self::default();
        for (path, view) in columns.iter().filter_map(|it| Some((it.path, it.counted()?))) {
            if listing.columns.iter().all(|(known, _)| known != path) {
                listing.add_column(path, view);
            }
        }
        listing
    }

    pub(super) fn add_column(&mut self, path: &str, view: &View) {
        // An index that lacks the field must know its type all the same, to page.
        let value_type = match view.kind {
            Kind::Number { is_whole: true } => "long",
            Kind::Number { .. } => "double",
            Kind::Address => "ip",
            Kind::Boolean => "boolean",
            Kind::Date { .. } => "date",
            _ => "string",
        };
        self.columns.push((path.into(), view.field.clone()));
        self.add(json!({"terms": {"field": view.field, "missing_bucket": true, "value_type": value_type}}));
    }

    pub(super) fn add(&mut self, source: Value) {
        self.sources.push(json!({self.sources.len().to_string(): source}));
    }

    /// The same aggregation, from its start.
    pub(super) fn again(&self) -> Self {
        let (columns, sources) = (self.columns.clone(), self.sources.clone());
        let (details, time_limit) = (self.details.clone(), self.time_limit);
        Self {
            columns,
            sources,
            details,
            time_limit,
            nested: self.nested.clone(),
            ..Self::default()
        }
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

    /// The documents whose values in the listing's columns are among the most frequent.
    pub(super) fn most_frequent(&self, query: &Query, listing: &Listing) -> Result<Query, Failure> {
        let fields = || listing.columns.iter().map(|(_, field)| field).enumerate();
        let frequent = |(at, field)| {
            (format!("top{at}"), json!({"terms": {"field": field, "size": CANDIDATES}}))
        };
        let reply =
            self.ask(query, json!({"aggs": fields().map(frequent).collect::<Map<_, _>>()}))?;
        let mut chosen = Query::All;
        for (at, field) in fields() {
            let terms: Buckets<Vec<Term>> = reply.aggregation(&format!("top{at}"))?;
            let keys = terms.buckets.iter().map(|it| it.key_as_string.as_ref().unwrap_or(&it.key));
            chosen = chosen & (Query::terms(field, keys) | !Query::exists(field));
        }
        Ok(chosen)
    }

    /// The count and the `details` of the documents that meet each of the filters too.
    pub(super) fn each_filter(
        &self,
        query: &Query,
        filters: &[Query],
        details: &Map<String, Value>,
    ) -> Result<Vec<Combination>, Failure> {
        let mut found = Vec::new();
        for batch in filters.chunks(FILTERS_A_REQUEST) {
            let filters = json!({"filters": Vec::from_iter(batch.iter().map(Query::json))});
            let aggregations = json!({"each": {"filters": filters, "aggs": details}});
            let reply = self.ask(query, json!({"aggs": aggregations}))?;
            found.extend(reply.aggregation::<Buckets<Vec<Combination>>>("each")?.buckets);
        }
        if found.len() == filters.len() { Ok(found) } else { Err(Failure::Garbled) }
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
                let list = match &listing.nested {
                    None => json!({"composite": composite, "aggs": listing.details}),
                    Some(path) => {
                        let root = json!({"root": {"reverse_nested": {}, "aggs": listing.details}});
                        let inner = json!({"inner": {"composite": composite, "aggs": root}});
                        json!({"nested": {"path": path}, "aggs": inner})
                    }
                };
                (format!("list{at}"), list)
            };
            let aggregations: Map<_, _> = open.iter().enumerate().map(request).collect();
            let reply = self.ask(query, json!({"aggs": aggregations}))?;
            self.compare_total(query, &reply);
            for (at, listing) in open.iter_mut().enumerate() {
                let name = format!("list{at}");
                let page = match listing.nested {
                    None => reply.aggregation::<Combinations>(&name)?,
                    Some(_) => {
                        reply.aggregation::<Nested<Combinations>>(&name)?.inner.unwrap_or_default()
                    }
                };
                listing.is_whole = page.buckets.len() < size || page.after_key.is_none();
                (listing.after, listing.total) = (page.after_key, reply.total());
                listing.found.extend(page.buckets.into_iter().map(|mut found| {
                    match found.root.take() {
                        Some(root) => Combination { key: found.key, ..*root },
                        None => found,
                    }
                }));
            }
        }
    }
}

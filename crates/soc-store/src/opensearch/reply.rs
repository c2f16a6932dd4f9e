//! What a cluster answers to a search.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use soc_core::port::Span;
use soc_core::record::{Number, Time};

use super::failure::{CLAUSE_LIMIT, EXPENSIVE, Failure};

pub(super) fn parse<'j, T: Deserialize<'j>>(json: &'j [u8]) -> Result<T, Failure> {
    serde_json::from_slice(json).map_err(|_| Failure::Garbled)
}

#[derive(Deserialize)]
pub(super) struct Reply {
    timed_out: bool,
    #[serde(rename = "_shards")]
    shards: Shards,
    pub(super) hits: Hits,
    #[serde(default)]
    aggregations: HashMap<String, Box<RawValue>>,
}

#[derive(Deserialize)]
struct Shards {
    total: u64,
    successful: u64,
    #[serde(default)]
    failures: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct Hits {
    total: Total,
    pub(super) hits: Vec<Document>,
}

#[derive(Deserialize)]
struct Total {
    value: u64,
    relation: String,
}

#[derive(Deserialize)]
pub(super) struct Document {
    #[serde(rename = "_index")]
    pub(super) index: String,
    #[serde(rename = "_id")]
    pub(super) id: String,
    #[serde(rename = "_seq_no", default)]
    pub(super) sequence: i64,
    #[serde(rename = "_source")]
    pub(super) source: Option<Box<RawValue>>,
    #[serde(default)]
    pub(super) sort: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct Count {
    pub(super) doc_count: u64,
}

#[derive(Default, Deserialize)]
pub(super) struct Metric {
    pub(super) value: Option<f64>,
    /// In its place, the document with the lowest or highest text.
    hits: Option<Hits>,
}

#[derive(Deserialize)]
pub(super) struct Buckets<T> {
    pub(super) buckets: T,
}

#[derive(Deserialize)]
pub(super) struct Term {
    pub(super) key: Value,
    /// Of a boolean or a date, whose `key` is a number.
    pub(super) key_as_string: Option<Value>,
}

/// A `nested` aggregation. It is empty where no index has the path.
#[derive(Deserialize)]
pub(super) struct Nested<T> {
    pub(super) inner: Option<T>,
}

/// A page of a composite aggregation.
#[derive(Default, Deserialize)]
pub(super) struct Combinations {
    pub(super) after_key: Option<Value>,
    pub(super) buckets: Vec<Combination>,
}

/// The documents that share one value, or none, in each of some fields.
#[derive(Deserialize)]
pub(super) struct Combination {
    #[serde(default)]
    pub(super) key: Map<String, Value>,
    pub(super) doc_count: u64,
    #[serde(default)]
    pub(super) first: Metric,
    #[serde(default)]
    pub(super) last: Metric,
    pub(super) example: Option<Example>,
    pub(super) sum: Option<Stats>,
    /// Of nested objects: the same about their documents.
    pub(super) root: Option<Box<Combination>>,
}

/// A `stats` aggregation.
#[derive(Deserialize)]
pub(super) struct Stats {
    count: u64,
    min: Option<f64>,
    max: Option<f64>,
    sum: Option<f64>,
}

impl Stats {
    /// The sum of whole numbers, if they are so small that no part of it can have been rounded.
    pub(super) fn exact_sum(&self) -> Option<Number> {
        let largest = self.min.unwrap_or(0.0).abs().max(self.max.unwrap_or(0.0).abs());
        // guard: cluster_sum_is_exact
        let is_exact = largest * (self.count as f64) < 2_f64.powi(53);
        is_exact.then(|| (self.sum.unwrap_or(0.0) as i64).into())
    }
}

#[derive(Deserialize)]
pub(super) struct Example {
    pub(super) hits: Hits,
}

impl Reply {
    pub(super) fn read(json: &[u8]) -> Result<Self, Failure> {
        let reply: Self = parse(json)?;
        if reply.shards.total == 0 {
            return Err(Failure::NoIndex);
        }
        let says = |words| reply.shards.failures.iter().any(|it| it.to_string().contains(words));
        if says(EXPENSIVE) {
            return Err(Failure::Expensive);
        }
        if says(CLAUSE_LIMIT) {
            return Err(Failure::TooManyClauses);
        }
        Ok(reply)
    }

    pub(super) fn total(&self) -> u64 {
        self.hits.total.value
    }

    pub(super) fn shards(&self) -> u64 {
        self.shards.total
    }

    /// What this reply leaves out, if anything.
    pub(super) fn shortfall(&self) -> Option<String> {
        // A shard without a live copy counts as neither failed nor successful.
        let Shards { total, successful, .. } = self.shards;
        // guard: cluster_failed_shards
        if successful < total || !self.shards.failures.is_empty() {
            let silent = total.saturating_sub(successful).max(1);
            return Some(format!(
                "{silent} of {total} shards did not answer, so counts may be too low."
            ));
        }
        // guard: cluster_timed_out
        let is_cut = self.timed_out || self.hits.total.relation != "eq";
        is_cut
            .then(|| "The search ran out of time in the cluster, so counts may be too low.".into())
    }

    pub(super) fn aggregation<T: DeserializeOwned>(&self, name: &str) -> Result<T, Failure> {
        // Elasticsearch may leave them out if time ran out.
        let why = if self.timed_out { Failure::Timeout } else { Failure::Garbled };
        parse(self.aggregations.get(name).ok_or(why)?.get().as_bytes())
    }

    /// The span of all that matched, from the aggregations `first` and `last` if they are there.
    pub(super) fn span(&self) -> Span {
        let time = |name| self.aggregation::<Metric>(name).ok()?.time();
        Span { count: self.total(), first: time("first"), last: time("last") }
    }
}

impl Metric {
    pub(super) fn time(&self) -> Option<Time> {
        match &self.hits {
            Some(top) => time_at(sort_time(top.hits.first()?.sort.first()?)?),
            None => time_at(self.value?.floor() as i64),
        }
    }
}

impl Combination {
    pub(super) fn span(&self) -> Span {
        Span { count: self.doc_count, first: self.first.time(), last: self.last.time() }
    }
}

/// The milliseconds of a value that the cluster sorted by. Text without a zone is in UTC.
pub(super) fn sort_time(value: &Value) -> Option<i64> {
    let Some(text) = value.as_str() else { return value.as_i64() };
    text.parse().or_else(|_| format!("{text}Z").parse()).ok().map(milliseconds)
}

pub(super) fn time_at(milliseconds: i64) -> Option<Time> {
    Time::from_micros(milliseconds.checked_mul(1000)?)
}

pub(super) fn milliseconds(time: Time) -> i64 {
    time.as_micros().div_euclid(1000)
}

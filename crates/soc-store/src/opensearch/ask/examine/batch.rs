//! The requests that find out what some indexes hold.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::stamps_in;
use crate::opensearch::ask::IndexGroup;
use crate::opensearch::ask::several::{count_values, has_several_in};
use crate::opensearch::contents::{Contents, FieldContents, Matching, Stamp};
use crate::opensearch::failure::Failure;
use crate::opensearch::plan::Planner;
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Buckets, Combination, Count, Reply};

const SAMPLED: u64 = 2_000;
const SAMPLED_OF_EACH_SHARD: u64 = 500;
/// The most values that are kept of a field, and of those that match a pattern.
const MAX_VALUES: usize = 1_000;
const MAX_MATCHING: usize = 200;
const MAX_BYTES: usize = 128 << 10;
/// How many fields one request looks for, within the clauses, or lists, within the buckets.
const SOUGHT: usize = 800;
const LISTED: usize = 50;

#[derive(Deserialize)]
struct Terms {
    sum_other_doc_count: u64,
    buckets: Vec<Key>,
}

#[derive(Deserialize)]
struct Key {
    key: String,
}

#[derive(Deserialize)]
struct Within<T> {
    inner: T,
}

/// Some changed indexes, while they are examined.
pub(super) struct Batch<'b> {
    pub(super) group: IndexGroup<'b>,
    pub(super) indexes: Vec<String>,
    pub(super) is_sample: bool,
    /// Those of the indexes that every reply showed in the same state.
    pub(super) stamps: BTreeMap<String, Stamp>,
}

impl Batch<'_> {
    /// Naming indexes makes each shard go over a request twice, so it is left out where it can be.
    fn own_indexes(&self) -> IndexGroup<'_> {
        let is_all = self.indexes.len() >= self.group.plan.layout.indexes.len();
        IndexGroup { only: (!is_all).then_some(&self.indexes), ..self.group }
    }

    fn ask(&mut self, mut aggregations: Map<String, Value>) -> Result<Reply, Failure> {
        let group = self.own_indexes();
        if self.is_sample {
            let sample = json!({"terminate_after": SAMPLED, "aggs": aggregations});
            return group.send(&Query::All, sample);
        }
        aggregations.insert("stamps".into(), group.stamping());
        let reply = group.send(&Query::All, json!({"aggs": aggregations}))?;
        if reply.shortfall().is_some() {
            return Err(Failure::Timeout);
        }
        // A replica may lag behind the one that gave the stamp.
        let seen = stamps_in(&reply, |index| Some(self.stamps.get(index)?.uuid.clone()))?;
        // guard: cluster_contents_of_one_state
        self.stamps.retain(|index, stamp| seen.get(index) == Some(stamp));
        Ok(reply)
    }

    pub(super) fn examine_fields(&mut self, contents: &mut Contents) -> Result<(), Failure> {
        let empty = contents.fields.iter_mut().filter(|it| !it.1.is_filled);
        let mut empty = Vec::from_iter(empty);
        empty.chunks_mut(SOUGHT).try_for_each(|fields| self.find_filled(fields))?;
        let mut filled = Vec::from_iter(contents.fields.iter_mut().filter(|it| it.1.is_filled));
        let mut listed = Vec::from_iter(filled.iter_mut().filter(|it| it.1.values.is_some()));
        for fields in listed.chunks_mut(LISTED) {
            self.add_values(fields)?;
        }
        filled.retain(|(_, it)| it.is_single || it.values.is_none() && !it.patterns.is_empty());
        filled.chunks_mut(LISTED).try_for_each(|fields| self.check_claims(fields))
    }

    /// As a rule none is, and to ask for any of them costs far less than to count each.
    fn find_filled(&mut self, fields: &mut [(&String, &mut FieldContents)]) -> Result<(), Failure> {
        loop {
            let mut empty = Vec::from_iter(fields.iter_mut().filter(|it| !it.1.is_filled));
            let each = empty.iter().map(|(field, _)| Query::exists(field).json());
            let filters = json!({"filters": Value::from_iter(each)});
            let counting = json!({"each": {"filters": filters}});
            let reply = if self.is_sample {
                let sample = json!({"terminate_after": SAMPLED_OF_EACH_SHARD, "aggs": counting});
                self.group.send(&Query::All, sample)?
            } else {
                let names = empty.iter().map(|(field, _)| field.as_str()).collect();
                let any = Query::any(
                    self.group.plan.layout.covering(&names).into_iter().map(Query::exists),
                );
                let asked = Map::from_iter([("any".into(), json!({"filter": any.json()}))]);
                if self.ask(asked)?.aggregation::<Count>("any")?.doc_count == 0 {
                    return Ok(());
                }
                self.own_indexes().send(&any, json!({"aggs": counting}))?
            };
            let found: Buckets<Vec<Count>> = reply.aggregation("each")?;
            let is_new = found.buckets.iter().any(|it| it.doc_count > 0);
            if found.buckets.len() != empty.len() || !(is_new || self.is_sample) {
                return Err(Failure::Garbled);
            }
            for ((_, known), count) in empty.iter_mut().zip(found.buckets) {
                known.is_filled = count.doc_count > 0;
            }
            if self.is_sample {
                return Ok(());
            }
        }
    }

    fn add_values(
        &mut self,
        fields: &mut [&mut (&String, &mut FieldContents)],
    ) -> Result<(), Failure> {
        let listing = |(at, (field, _)): (usize, &&mut (&String, _))| {
            (format!("values{at}"), terms(field, MAX_VALUES, self.is_sample))
        };
        let reply = self.ask(fields.iter().enumerate().map(listing).collect())?;
        for (at, (_, known)) in fields.iter_mut().enumerate() {
            let found: Terms = reply.aggregation(&format!("values{at}"))?;
            let mut values = known.values.take().unwrap_or_default();
            values.extend(found.buckets.into_iter().map(|it| it.key));
            if found.sum_other_doc_count == 0 && are_few(&values, MAX_VALUES) {
                known.values = Some(values);
                continue;
            }
            // The patterns take over, and must also hold for the indexes that have not changed.
            known.patterns.retain(|pattern, matching| {
                let Some(regexp) = self.group.regexps.get(pattern) else { return false };
                let Matching::Only(only) = matching else {
                    return values.iter().all(|it| regexp.matches(it));
                };
                only.extend(values.iter().filter(|it| regexp.matches(it)).cloned());
                are_few(only, MAX_MATCHING)
            });
        }
        Ok(())
    }

    /// Gives up `is_single` and the `patterns` where a document speaks against them.
    fn check_claims(
        &mut self,
        fields: &mut [(&String, &mut FieldContents)],
    ) -> Result<(), Failure> {
        let mut aggregations = Map::new();
        for (at, (field, known)) in fields.iter().enumerate() {
            if known.is_single {
                let counts = count_values(&[(*field).clone()].into()).into_iter();
                aggregations.extend(counts.map(|(name, it)| (format!("{name}of{at}"), it)));
            }
            let patterns = known.patterns.iter().filter(|_| known.values.is_none());
            for (number, (pattern, matching)) in patterns.enumerate() {
                let matches = Query::regexp(field, pattern);
                let own = match matching {
                    Matching::All => json!({"filter": (Query::exists(field) & !matches).json()}),
                    Matching::Only(_) => {
                        let values = terms(field, MAX_MATCHING, true);
                        json!({"filter": matches.json(), "aggs": {"inner": values}})
                    }
                };
                aggregations.insert(format!("pattern{number}of{at}"), own);
            }
        }
        let reply = self.ask(aggregations)?;
        for (at, (field, known)) in fields.iter_mut().enumerate() {
            let read = |name: &str| reply.aggregation(&format!("{name}of{at}"));
            known.is_single = known.is_single && !has_several_in(&[(*field).clone()].into(), read)?;
            if known.values.is_some() {
                continue;
            }
            let patterns = std::mem::take(&mut known.patterns);
            for (number, (pattern, mut matching)) in patterns.into_iter().enumerate() {
                let name = format!("pattern{number}of{at}");
                let holds = match (&mut matching, self.group.regexps.get(&pattern)) {
                    (Matching::All, _) => reply.aggregation::<Count>(&name)?.doc_count == 0,
                    (Matching::Only(only), Some(regexp)) => {
                        let found = reply.aggregation::<Within<Terms>>(&name)?.inner;
                        let values = found.buckets.into_iter().map(|it| it.key);
                        only.extend(values.filter(|it| regexp.matches(it)));
                        found.sum_other_doc_count == 0 && are_few(only, MAX_MATCHING)
                    }
                    (Matching::Only(_), None) => false,
                };
                known.patterns.extend(holds.then_some((pattern, matching)));
            }
        }
        Ok(())
    }

    pub(super) fn examine_times(&mut self, contents: &mut Contents) -> Result<(), Failure> {
        let layout = contents.filled_part_of(self.group.plan.layout);
        let (sets, undecided) = Planner { layout: &layout, ..self.group.plan }.all_times();
        let undecided = IndexGroup { contents: Some(contents), ..self.group }.simpler(&undecided);
        let mut each = Map::from_iter([("undecided".into(), json!({"filter": undecided.json()}))]);
        for (at, set) in sets.iter().enumerate() {
            let span = json!({"filter": set.documents.json(), "aggs": set.span()});
            each.insert(format!("set{at}"), span);
        }
        let by_index = json!({"terms": self.group.each_index(), "aggs": each});
        let reply = self.ask(Map::from_iter([("times".into(), by_index)]))?;
        // A time that is held as text is sorted only by its second.
        let margin = Duration::from_secs(1);
        for bucket in reply.aggregation::<Buckets<Vec<Value>>>("times")?.buckets {
            let span = |name: &str| Some(Combination::deserialize(bucket.get(name)?).ok()?.span());
            let bounds = || {
                // guard: cluster_undecided_times_are_searched
                span("undecided").filter(|it| it.count == 0)?;
                let spans = (0..sets.len()).map(|at| span(&format!("set{at}")));
                let spans = spans.collect::<Option<Vec<_>>>()?.into_iter();
                let ends = spans.filter(|it| it.count > 0).map(|it| it.first.zip(it.last));
                let (firsts, lasts): (Vec<_>, Vec<_>) = ends.collect::<Option<_>>()?;
                Some((firsts.iter().min()?.minus(margin), lasts.iter().max()?.plus(margin)))
            };
            let index = bucket.get("key").and_then(Value::as_str).ok_or(Failure::Garbled)?;
            contents.times.insert(index.to_owned(), bounds());
        }
        Ok(())
    }
}

/// For few documents it spares the cluster building ordinals for all the values of the field.
fn terms(field: &str, size: usize, of_few_documents: bool) -> Value {
    let hint = if of_few_documents { "map" } else { "global_ordinals" };
    json!({"terms": {"field": field, "size": size, "shard_size": size, "execution_hint": hint}})
}

fn are_few(values: &BTreeSet<String>, most: usize) -> bool {
    values.len() < most && values.iter().map(String::len).sum::<usize>() <= MAX_BYTES
}

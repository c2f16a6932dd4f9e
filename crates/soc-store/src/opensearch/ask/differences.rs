//! Where a cluster's answer may differ from that of a file with the same records.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use soc_core::port::{GapKind, Order};
use soc_core::record::{Key, RecordKind, Searchable};
use soc_formats::Field;

use super::IndexGroup;
use crate::opensearch::failure::Failure;
use crate::opensearch::hit::Hit;
use crate::opensearch::oddity::{Oddity, values_by_path};
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Buckets, Reply, Term, parse};

/// How many of the newest documents are looked at, and how many where there are several layouts.
const INSPECTED: usize = 500;
const INSPECTED_OF_EACH: usize = 200;
/// If no more documents than this lack a field, they are read whenever it matters.
const FEW_LACKING: u64 = 500;
/// The most ids with several versions that are kept, and how many ids of a shard are compared.
const MAX_REPEATED: usize = 1_000;
const COMPARED_IDS: usize = 10_000;

impl IndexGroup<'_> {
    /// What to allow for in which field.
    pub(in crate::opensearch) fn oddities(&self) -> Result<BTreeSet<(String, Oddity)>, Failure> {
        let size = if self.has_siblings { INSPECTED_OF_EACH } else { INSPECTED };
        let mut sets = self.plan.dated_by(true).into_iter();
        let set = sets.find(|set| set.field.is_none_or(|field| !field.is_text()));
        let sort = set.map_or(json!([]), |set| set.order(Order::Newest));
        let reply = match self.send(&Query::All, json!({"size": size, "sort": sort})) {
            Err(Failure::TooLarge(_)) => self.send(&Query::All, json!({"size": 10, "sort": sort})),
            other => other,
        }?;
        let (mut found, mut holders) = (BTreeSet::new(), BTreeMap::<&str, usize>::new());
        for json in reply.hits.hits.iter().filter_map(|it| it.source.as_deref()) {
            let source: Value = parse(json.get().as_bytes()).unwrap_or_default();
            for (path, values) in values_by_path(&source) {
                let Some((path, stored)) = self.plan.layout.fields.get_key_value(&path) else {
                    continue;
                };
                found.extend(stored.oddities(&values).into_iter().map(|it| (path.clone(), it)));
                *holders.entry(path).or_default() += 1;
            }
        }
        if reply.total() > reply.hits.hits.len() as u64 {
            holders.retain(|_, count| *count * 2 >= reply.hits.hits.len());
            found.extend(self.seldom_lacking(holders.into_keys())?.map(|it| (it, Oddity::Long)));
        }
        Ok(found)
    }

    /// Those of these paths that some documents, but few, seem to lack. Their values may be too long.
    fn seldom_lacking<'a>(
        &self,
        paths: impl Iterator<Item = &'a str>,
    ) -> Result<impl Iterator<Item = String>, Failure> {
        let lacking = |path: &str| {
            let stored = self.plan.layout.fields.get(path)?;
            let is_traceless =
                stored.text().is_none() && stored.marked().is_none() && stored.nested.is_none();
            let view = stored.keyword().filter(|view| view.limit().is_some() && is_traceless)?;
            Some((path.to_owned(), !Query::exists(&view.field)))
        };
        let (paths, filters): (Vec<_>, Vec<_>) = paths.filter_map(lacking).unzip();
        let counts = self.each_filter(&Query::All, &filters, &Map::new())?;
        let counted = paths.into_iter().zip(counts);
        Ok(counted.filter(|(_, it)| (1..=FEW_LACKING).contains(&it.doc_count)).map(|it| it.0))
    }

    /// Documents that share their id with another, if in a file the later would replace the earlier.
    pub(super) fn versions(&self) -> Result<Query, Failure> {
        let is_versioned = !self.plan.source.mapping.paths(Field::Updated).is_empty();
        let ids = self.plan.source.mapping.paths(Field::Id).iter().filter(|_| is_versioned);
        let mut versions = Query::Nothing;
        for column in ids.flat_map(|path| self.plan.columns(path.path())) {
            let Some(view) = column.counted() else { continue };
            let terms = json!({
                "field": view.field, "min_doc_count": 2, "size": MAX_REPEATED, "shard_size": COMPARED_IDS,
            });
            let reply = self.send(&Query::All, json!({"aggs": {"ids": {"terms": terms}}}))?;
            let repeated: Buckets<Vec<Term>> = reply.aggregation("ids")?;
            let all = Query::all_if(repeated.buckets.len() == MAX_REPEATED);
            versions = versions
                | all
                | Query::terms(&view.field, repeated.buckets.iter().map(|it| &it.key));
        }
        Ok(versions)
    }

    /// Declares it if some of these documents are versions of one record.
    pub(super) fn declare_versions(&self, documents: &Query) -> Result<(), Failure> {
        let query = Query::any(self.plan.sample.versions.clone()) & documents.clone();
        // guard: cluster_versions_declared
        if query != Query::Nothing && self.ask(&query, json!({}))?.total() > 0 {
            let detail = "Some documents share an id. Each counts as an alert, also where a later \
                version has replaced it.";
            self.gap(GapKind::Inexact, detail);
        }
        Ok(())
    }

    /// Declares it if the call has got another total for the same query before.
    pub(super) fn compare_total(&self, query: &Query, reply: &Reply) {
        if reply.shortfall().is_some() {
            return;
        }
        let key = Key::of([query.json().to_string()]);
        let before = self.with_found(|found| found.totals.insert(key, reply.total()));
        // guard: cluster_arrivals_declared
        if before.is_some_and(|before| before != reply.total()) {
            let detail = format!(
                "Matching {} arrived or changed while it was asked, so the figures may not add up. \
                 An until in the past keeps new ones out.",
                RecordKind::from(self.plan.source.holds)
            );
            self.gap(GapKind::Inexact, detail);
        }
    }
}

/// Whether the first `limit` of these sorted hits are not the first by their own times, in that order.
pub(in crate::opensearch) fn is_out_of_order(hits: &[Hit], order: Order, limit: usize) -> bool {
    let time = |hit: &Hit| Searchable::from(&hit.record).timestamp();
    let mut shown = 0;
    let runs = hits.chunk_by(|a, b| a.sort_key.sort.0.0 == b.sort_key.sort.0.0);
    let mut runs = runs.take_while(|run| {
        let starts_on_page = shown < limit;
        shown += run.len();
        starts_on_page
    });
    runs.any(|run| match order {
        Order::Newest => !run.iter().rev().is_sorted_by_key(time),
        Order::Oldest => !run.iter().is_sorted_by_key(time),
    })
}

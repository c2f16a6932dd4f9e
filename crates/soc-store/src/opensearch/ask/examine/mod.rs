//! Brings the [`Contents`] up to date with the indexes that have changed.
//!
//! They start as those of empty indexes, and each document can only weaken them. So a sample gives
//! a quick start, and what was true of a deleted document does no harm.

mod batch;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use self::batch::Batch;
use super::IndexGroup;
use crate::opensearch::contents::{Contents, FieldContents, Stamp};
use crate::opensearch::failure::Failure;
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Buckets, Reply};

/// An index that is written to is examined at each call, which must stay quick.
const MAX_DOCUMENTS: u64 = 5_000_000;
/// After this much of a call's time, the remaining indexes are left to later calls.
const TIME_LIMIT: Duration = Duration::from_secs(6);

impl IndexGroup<'_> {
    /// The contents, and whether they are right for all indexes. `Err(TooLarge)` if they never will be.
    pub(in crate::opensearch) fn examine(
        &self,
        held: Option<Arc<Contents>>,
        asked: &Arc<BTreeMap<String, FieldContents>>,
        uuids: &HashMap<String, String>,
    ) -> Result<(Arc<Contents>, bool), Failure> {
        let (asked, fields) = (Arc::clone(asked), (**asked).clone());
        let held = held.filter(|it| it.asked == asked);
        let mut held =
            held.unwrap_or_else(|| Contents { asked, fields, ..Contents::default() }.into());
        let reply = self.send(&Query::All, json!({"aggs": {"stamps": self.stamping()}}))?;
        if reply.shortfall().is_some() {
            return Ok((held, false));
        }
        let now = stamps_in(&reply, |index| uuids.get(index).cloned())?;
        if now.values().any(|it| it.documents > MAX_DOCUMENTS) {
            return Err(Failure::TooLarge(0));
        }
        // guard: cluster_contents_are_fresh
        let changed = now.iter().filter(|(index, stamp)| held.stamps.get(*index) != Some(stamp));
        let mut changed = Vec::from_iter(changed).into_iter().peekable();
        while changed.peek().is_some() {
            if self.cx.elapsed() > TIME_LIMIT {
                return Ok((held, false));
            }
            let (mut stamps, mut documents) = (BTreeMap::new(), 0);
            while let Some((index, stamp)) = changed.next_if(|_| documents < MAX_DOCUMENTS / 4) {
                documents += stamp.documents;
                stamps.insert(index.clone(), stamp.clone());
            }
            let indexes = Vec::from_iter(stamps.keys().cloned());
            let mut contents = Contents::clone(&held);
            if contents.stamps.is_empty() {
                let largest = stamps.iter().max_by_key(|(_, stamp)| stamp.documents);
                let indexes = Vec::from_iter(largest.map(|(index, _)| index.clone()));
                Batch { group: *self, indexes, is_sample: true, stamps: BTreeMap::new() }
                    .examine_fields(&mut contents)?;
            }
            contents.stamps.retain(|index, _| now.contains_key(index) && !indexes.contains(index));
            contents.times.retain(|index, _| contents.stamps.contains_key(index));
            let mut batch = Batch { group: *self, indexes, is_sample: false, stamps };
            batch.examine_fields(&mut contents)?;
            batch.examine_times(&mut contents)?;
            contents.stamps.extend(batch.stamps);
            held = contents.into();
        }
        Ok((held, true))
    }

    fn stamping(&self) -> Value {
        json!({"terms": self.each_index(), "aggs": {"sum": {"sum": {"field": "_seq_no"}}}})
    }

    fn each_index(&self) -> Value {
        // An index may be newer than the layout.
        json!({"field": "_index", "size": self.plan.layout.indexes.len() + 10})
    }
}

fn stamps_in(
    reply: &Reply,
    uuid: impl Fn(&str) -> Option<String>,
) -> Result<BTreeMap<String, Stamp>, Failure> {
    let found: Buckets<Vec<Value>> = reply.aggregation("stamps")?;
    let stamp = |bucket: &Value| {
        let index = bucket.get("key")?.as_str()?;
        let stamp = Stamp {
            uuid: uuid(index).unwrap_or_default(),
            documents: bucket.get("doc_count")?.as_u64()?,
            sum_of_sequence_numbers: bucket.pointer("/sum/value")?.as_f64()?,
        };
        Some((index.to_owned(), stamp))
    };
    let all: Option<BTreeMap<_, _>> = found.buckets.iter().map(stamp).collect();
    let is_whole = |all: &BTreeMap<_, Stamp>| {
        all.values().map(|it| it.documents).sum::<u64>() == reply.total()
    };
    all.filter(is_whole).ok_or(Failure::Garbled)
}

//! Spans and buckets, over documents that take their times from different fields.

use std::time::Duration;

use serde_json::{Map, Value, json};
use soc_core::port::{GapKind, Span};
use soc_core::record::Time;

use super::IndexGroup;
use crate::opensearch::failure::Failure;
use crate::opensearch::plan::{DatedBy, TimeField};
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Buckets, Combination, Count, Reply, milliseconds, time_at};

/// Into how many parts a stretch of time is cut at once, and how many parts one request counts.
const PARTS: i64 = 32;
const PARTS_A_REQUEST: usize = 512;
/// The most buckets that are counted from times held as text.
const MAX_BUCKETS: usize = 10_000;

/// The aggregations that [`spans`] reads.
pub(super) fn span_of_each(sets: &[DatedBy<'_>]) -> Map<String, Value> {
    if let [only] = sets {
        return only.span();
    }
    let each = |(at, set): (usize, &DatedBy<'_>)| {
        (format!("dated{at}"), json!({"filter": set.documents.json(), "aggs": set.span()}))
    };
    sets.iter().enumerate().map(each).collect()
}

/// The span of each set, and of all together.
pub(super) fn spans(reply: &Reply, sets: &[DatedBy<'_>]) -> Result<(Vec<Span>, Span), Failure> {
    if let [_] = sets {
        return Ok((vec![reply.span()], reply.span()));
    }
    let read = |at| Ok(reply.aggregation::<Combination>(&format!("dated{at}"))?.span());
    let each = (0..sets.len()).map(read).collect::<Result<Vec<_>, Failure>>()?;
    let all = each.iter().copied().fold(Span::default(), Span::plus);
    Ok((each, Span { count: reply.total(), ..all }))
}

impl IndexGroup<'_> {
    /// The buckets that hold documents, by a field of text. No aggregation makes these, so the
    /// span is cut into ranges, and each range that holds anything is cut again.
    pub(super) fn buckets_of_text(
        &self,
        query: &Query,
        field: TimeField<'_>,
        span: Span,
        step: Duration,
    ) -> Result<Vec<(Time, u64)>, Failure> {
        let Some((first, last)) = span.first.zip(span.last) else { return Ok(Vec::new()) };
        let width = i64::try_from(step.as_millis()).unwrap_or(i64::MAX);
        let number = |time| milliseconds(time).div_euclid(width);
        // Each is a range of bucket numbers, and its count.
        let mut ranges = vec![(number(first), number(last) + 1, span.count)];
        while ranges.iter().any(|(from, to, _)| to - from > 1) {
            let cut = |&(from, to, _): &(i64, i64, u64)| {
                let length = (to - from + PARTS - 1) / PARTS;
                let starts = (0..PARTS).map(move |part| from + part * length);
                starts.filter(move |start| *start < to).map(move |it| (it, to.min(it + length)))
            };
            let mut parts: Vec<_> = ranges.iter().flat_map(cut).collect();
            if parts.len() > MAX_BUCKETS {
                let detail = "Its records cover too many buckets. The earliest are under other.";
                self.gap(GapKind::Partial, detail);
                parts.drain(..parts.len() - MAX_BUCKETS);
            }
            ranges.clear();
            for batch in parts.chunks(PARTS_A_REQUEST) {
                let range =
                    |(from, to): &(i64, i64)| field.range(Some(from * width), Some(to * width));
                let filters: Vec<_> = batch.iter().map(|part| range(part).json()).collect();
                let aggregations = json!({"parts": {"filters": {"filters": filters}}});
                let reply = self.ask(query, json!({"aggs": aggregations}))?;
                let counts: Buckets<Vec<Count>> = reply.aggregation("parts")?;
                let counted = batch.iter().zip(counts.buckets).filter(|(_, it)| it.doc_count > 0);
                ranges.extend(counted.map(|(&(from, to), it)| (from, to, it.doc_count)));
            }
        }
        let bucket = |(from, _, count): (i64, i64, u64)| Some((time_at(from * width)?, count));
        Ok(ranges.into_iter().filter_map(bucket).collect())
    }
}

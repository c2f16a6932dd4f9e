//! Counts documents in which every field of a count comes from known paths.

use std::collections::HashMap;

use serde_json::{Map, Value as Json, json};
use soc_core::port::{Count, Counts, GapKind, PortError, Question, Span, Tally};
use soc_core::record::{Number, Value};
use soc_core::text::Untrusted;

use super::IndexGroup;
use super::rows::{GroupId, Rows};
use super::select::MAX_JUDGED;
use super::several::{count_values, has_several_values};
use super::shares::Share;
use crate::opensearch::bounds::Bounds;
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::Kind;
use crate::opensearch::oddity::Oddity;
use crate::opensearch::plan::DatedBy;
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Combination, Stats, milliseconds};

/// The most groups that are counted again, each by a query of its own.
const MAX_RECOUNTS: usize = 10_000;

#[derive(Clone)]
pub(super) struct Slice<'s> {
    pub(super) group: &'s IndexGroup<'s>,
    pub(super) count: &'s Count,
    pub(super) query: Query,
    pub(super) set: &'s DatedBy<'s>,
    pub(super) keys: &'s [&'s Share<'s>],
    pub(super) sum: Option<&'s Share<'s>>,
    pub(super) distinct: Option<&'s Share<'s>>,
    /// If not, the answer is already declared to be a guess.
    pub(super) is_exact: bool,
}

#[derive(Default)]
struct Group {
    keys: Vec<Untrusted>,
    span: Span,
    sum: Number,
    /// How many combinations of raw values it was added up from.
    rows: usize,
}

fn too_large() -> Failure {
    Failure::Refusal(PortError::TooLarge)
}

impl Slice<'_> {
    /// Gives how many documents are in groups that were left out.
    pub(super) fn add_to(
        mut self,
        question: &Question,
        tally: &mut Tally<'_>,
    ) -> Result<u64, Failure> {
        let paths = || self.keys.iter().copied().chain(self.sum).flat_map(|share| &share.paths);
        let mut fields = Bounds::from(Query::All);
        fields.single_valued.extend(paths().filter_map(|it| Some(it.column.view?.field.clone())));
        let mut details = self.set.span();
        if let Some(Share { word: None, paths, .. }) = self.sum
            && let [only] = &paths[..]
            && let Some(view) = only.column.view.filter(|_| only.is_summable())
        {
            details.insert("sum".into(), json!({"stats": {"field": view.field}}));
        }
        let aggregations =
            Map::from_iter(count_values(&fields.single_valued).into_iter().chain(details.clone()));
        let reply = self.group.ask(&self.query, json!({"aggs": aggregations}))?;
        self.group.compare_total(&self.query, &reply);
        let mut totals = Counts::default();
        totals.totals.span = reply.span();
        if reply.total() == 0 {
            return Ok(0);
        }
        let stats = details.get("sum").map(|_| reply.aggregation::<Stats>("sum")).transpose()?;
        match stats.and_then(|stats| stats.exact_sum()) {
            Some(sum) => (totals.totals.sum, self.sum) = (sum, None),
            None => _ = details.remove("sum"),
        }
        let has_several = has_several_values(&reply, &fields)?
            || self.keys.iter().flat_map(|share| &share.paths).any(|it| it.nested.is_some());
        // An index keeps a keyword once, however often a document has it.
        let is_summed_here = self.sum.is_some_and(|share| !share.paths.is_empty());
        if (has_several || is_summed_here)
            && reply.total() <= MAX_JUDGED
            && let Some(hits) = self.group.judge(question, &self.query, &Query::All, MAX_JUDGED)?
        {
            hits.iter().try_for_each(|hit| tally.add(&hit.record)).map_err(Failure::Refusal)?;
            return Ok(0);
        }

        let mut summed = self.sum.iter().flat_map(|share| &share.paths);
        // guard: cluster_repeats_declared
        if summed.any(|it| !it.drops_repeats() && it.column.has(Oddity::Repeated)) {
            let detail = "A value that stands twice in a document is added once, so sums may be \
                too low. Narrow the question.";
            self.group.gap(GapKind::Inexact, detail);
        }
        if self.sum.is_some() {
            for row in self.rows(false, self.sum, Map::new())?.whole()?.read() {
                let row = row?;
                let (sum, others) = sum_of(&row.further, row.found)?;
                totals.totals.sum = totals.totals.sum.checked_add(sum).ok_or_else(too_large)?;
                totals.not_numbers += others;
            }
        }
        let mut unlisted = 0;
        if self.count.interval.is_some() && self.set.field.is_none() {
            totals.without_value = reply.total();
        } else if self.count.has_groups() {
            (totals.without_value, unlisted) =
                self.add_groups(reply.span(), &details, has_several, tally)?;
        } else if self.distinct.is_some() {
            for row in self.rows(false, self.distinct, Map::new())?.whole()?.read() {
                tally.add_distinct(row?.further.iter().map(|text| Value::of(text)));
            }
        }
        tally.add_totals(&totals).map_err(Failure::Refusal)?;
        Ok(unlisted)
    }

    /// Gives how many documents are in no group, and how many in groups that were left out.
    fn add_groups(
        &self,
        all: Span,
        details: &Map<String, Json>,
        has_several: bool,
        tally: &mut Tally<'_>,
    ) -> Result<(u64, u64), Failure> {
        let text = self.set.field.filter(|field| field.is_text()).zip(self.count.interval);
        let mut own = details.clone();
        if let Some((field, step)) = text {
            if self.keys.is_empty() && self.sum.or(self.distinct).is_none() {
                let buckets = self.group.buckets_of_text(&self.query, field, all, step)?;
                let ids =
                    Vec::from_iter(buckets.iter().map(|(start, _)| (Some(*start), Vec::new())));
                let filters = Vec::from_iter(ids.iter().map(|id| self.in_bucket(id)));
                for (id, found) in
                    ids.iter().zip(self.group.each_filter(&self.query, &filters, details)?)
                {
                    tally
                        .add_group(id.0, &[], found.span(), stated_sum(&found), &[])
                        .map_err(Failure::Refusal)?;
                }
                return Ok((0, all.count.saturating_sub(buckets.iter().map(|it| it.1).sum())));
            }
            own.retain(|name, _| name == "sum");
        }
        let (mut slice, mut rows) = (self.clone(), self.rows(true, None, own.clone())?);
        let is_cut = !rows.listing.is_whole;
        // The groups that are small or new, or have the largest sums, may be any of them.
        let Count { smallest_first, new_since, sum, .. } = self.count;
        if is_cut
            && !smallest_first
            && new_since.is_none()
            && sum.is_none()
            && rows.listing.nested.is_none()
        {
            slice.query = slice.query & self.group.most_frequent(&self.query, &rows.listing)?;
            rows = slice.rows(true, None, own)?;
        }
        let rows = rows.whole()?;

        let (mut groups, mut without_value) = (HashMap::<GroupId, Group>::new(), 0);
        for row in rows.read() {
            let row = row?;
            let count = row.found.doc_count;
            let span = row.time.map_or(row.found.span(), |it| Span { count, ..Span::at(Some(it)) });
            without_value += if row.groups.is_empty() { count } else { 0 };
            for (id, keys) in row.groups {
                let group = groups
                    .entry(id)
                    .or_insert_with(|| Group { keys: keys.clone(), ..Group::default() });
                group
                    .keys
                    .iter_mut()
                    .zip(keys)
                    .for_each(|(held, key)| *held = key.min(held.clone()));
                (group.span, group.rows) = (group.span.plus(span), group.rows + 1);
                group.sum = group.sum.checked_add(stated_sum(row.found)).ok_or_else(too_large)?;
            }
        }
        let mut unlisted = 0;
        if has_several || is_cut {
            let with_values = Query::every(rows.holders().into_iter().map(|it| it.any));
            let filters = [with_values.clone(), with_values & slice.query.clone()];
            if let [some, listed] = &self.group.each_filter(&self.query, &filters, &Map::new())?[..]
            {
                without_value = all.count.saturating_sub(some.doc_count);
                unlisted = some.doc_count.saturating_sub(listed.doc_count);
            }
        }
        if has_several && self.is_exact {
            slice.recount(&rows, &mut groups, details)?;
        }
        for ((bucket, _), group) in groups {
            tally
                .add_group(bucket, &group.keys, group.span, group.sum, &[])
                .map_err(Failure::Refusal)?;
        }
        slice.add_further(tally)?;
        Ok((without_value, unlisted))
    }

    fn in_bucket(&self, (bucket, _): &GroupId) -> Query {
        let (Some(field), Some(start), Some(step)) = (self.set.field, bucket, self.count.interval)
        else {
            return Query::All;
        };
        field.range(Some(milliseconds(*start)), Some(milliseconds(start.plus(step))))
    }

    /// A document with several values is in several combinations, and perhaps twice in one group.
    fn recount(
        &self,
        rows: &Rows<'_>,
        groups: &mut HashMap<GroupId, Group>,
        details: &Map<String, Json>,
    ) -> Result<(), Failure> {
        // An index keeps the repeats of a number.
        let mut views =
            self.keys.iter().flat_map(|share| &share.paths).filter_map(|it| it.column.view);
        let has_numbers =
            views.any(|view| matches!(view.kind, Kind::Number { .. } | Kind::Boolean));
        let mut doubtful =
            Vec::from_iter(groups.iter_mut().filter(|(_, it)| it.rows > 1 || has_numbers));
        let is_sum_in_doubt = self.sum.is_some_and(|it| it.paths.len() > 1 || !doubtful.is_empty());
        // guard: cluster_several_values_declared
        if doubtful.len() > MAX_RECOUNTS || is_sum_in_doubt {
            let detail = "Documents have several values in a field that is counted, so counts and \
                sums may be too high. Narrow the question.";
            self.group.gap(GapKind::Inexact, detail);
        }
        doubtful.sort_unstable_by_key(|(_, group)| std::cmp::Reverse(group.span.count));
        doubtful.truncate(MAX_RECOUNTS);
        let holders = rows.holders();
        let filter = |id: &GroupId| {
            let keys =
                Query::every(holders.iter().zip(&id.1).map(|(holders, value)| holders.of(value)));
            self.in_bucket(id)
                & rows.listing.nested.iter().fold(keys, |keys, path| keys.inside(path))
        };
        let filters = Vec::from_iter(doubtful.iter().map(|(id, _)| filter(id)));
        for ((_, group), found) in
            doubtful.into_iter().zip(self.group.each_filter(&self.query, &filters, details)?)
        {
            (group.span, group.sum) = (found.span(), stated_sum(&found));
        }
        Ok(())
    }

    /// Adds to the groups the sums that the cluster cannot work out, and the distinct values.
    fn add_further(&self, tally: &mut Tally<'_>) -> Result<(), Failure> {
        for (share, is_sum) in [(self.sum, true), (self.distinct, false)] {
            let Some(share) = share.filter(|it| it.word.is_some() || !it.paths.is_empty()) else {
                continue;
            };
            for row in self.rows(true, Some(share), Map::new())?.whole()?.read() {
                let row = row?;
                let (sum, distinct) = match is_sum {
                    true => (sum_of(&row.further, row.found)?.0, Vec::new()),
                    false => {
                        (Number::default(), row.further.iter().map(|it| Value::of(it)).collect())
                    }
                };
                for ((bucket, _), keys) in &row.groups {
                    tally
                        .add_group(*bucket, keys, Span::default(), sum, &distinct)
                        .map_err(Failure::Refusal)?;
                }
            }
        }
        Ok(())
    }
}

/// It is exact, as the sum of the whole slice is.
fn stated_sum(found: &Combination) -> Number {
    found.sum.as_ref().and_then(Stats::exact_sum).unwrap_or_default()
}

/// The sum of these values over a combination's documents, and how many values are no number.
fn sum_of(values: &[String], found: &Combination) -> Result<(Number, u64), Failure> {
    let (mut sum, mut others) = (Some(Number::default()), 0);
    for text in values {
        match Value::typed(text) {
            Some(Value::Number(one)) => {
                sum = sum.and_then(|sum| sum.checked_add(one.checked_mul(found.doc_count)?));
            }
            _ => others += found.doc_count,
        }
    }
    Ok((sum.ok_or_else(too_large)?, others))
}

//! Picks the groups that are given, and reads their keys.

use std::collections::BTreeSet;

use rayon::prelude::*;
use soc_core::port::{Context, Count, Counts, Group, PortError, Question, Test, Totals};
use soc_core::record::{Common, FieldName, Number, Time, Value};
use soc_core::text::Untrusted;

use super::table::{Running, Table};
use super::values::Dictionary;
use crate::embedded::FastMap;
use crate::embedded::bitset::BitSet;
use crate::embedded::query::Answer;
use crate::embedded::segment::{self, Columns, Matcher, Segment};
use crate::embedded::snapshot::Snapshot;

fn measures(group: &Running, count: &Count) -> (Option<Time>, u64, Number) {
    let bucket = count.interval.and_then(|width| Some(group.times.span().first?.floor(width)));
    (bucket, group.times.count, group.sum)
}

/// Sorts groups, each with the values of its keys, and keeps those that are given.
fn keep_first(groups: &mut Vec<(Vec<Value>, Group)>, count: &Count) {
    let measures = |group: &Group| (group.bucket, group.totals.span.count, group.totals.sum);
    groups.sort_by(|a, b| count.order(measures(&a.1), measures(&b.1)).then_with(|| a.0.cmp(&b.0)));
    groups.truncate(count.limit);
}

/// Keeps the groups that may be given. Those that tie with the last one stay, as their keys decide.
fn keep_leaders(groups: &mut Vec<&Running>, count: &Count) {
    let order = |a: &&Running, b: &&Running| count.order(measures(a, count), measures(b, count));
    match count.limit.checked_sub(1) {
        None => groups.clear(),
        Some(last) if last < groups.len() => {
            let last = *groups.select_nth_unstable_by(last, order).1;
            groups.retain(|group| order(group, &last).is_le());
        }
        Some(_) => {}
    }
}

/// The totals of some groups, and those of them that may be given.
fn leaders<'s>(
    chunk: &'s [Running],
    question: &Question,
    count: &Count,
) -> (Counts, Vec<&'s Running>) {
    let (mut counts, mut kept) = (Counts::default(), Vec::with_capacity(chunk.len()));
    for group in chunk {
        counts.rest += group.times.count;
        if count.is_outside(measures(group, count).0, question) {
            counts.outside += group.times.count;
        } else if count.new_since.is_none() || count.keeps(group.times.span()) {
            kept.push(group);
        }
    }
    counts.group_total = kept.len() as u64;
    keep_leaders(&mut kept, count);
    kept.shrink_to_fit();
    (counts, kept)
}

impl Snapshot {
    pub(super) fn choose_groups(
        &self,
        cx: &Context,
        selected: &[(&Segment, BitSet)],
        question: &Question,
        count: &Count,
        table: Table,
        counts: &mut Counts,
    ) -> Answer<()> {
        let chunks = table.into_chunks();
        let mut kept = Vec::new();
        let by_chunk: Vec<_> = chunks.par_iter().map(|it| leaders(it, question, count)).collect();
        for (own, groups) in by_chunk {
            counts.rest += own.rest;
            counts.outside += own.outside;
            counts.group_total += own.group_total;
            kept.extend(groups);
        }
        keep_leaders(&mut kept, count);
        kept.par_sort_unstable_by_key(|group| (group.segment, group.codes));

        let read = |own: &[&Running]| {
            cx.go_on()?;
            let segment = own.first().and_then(|group| selected.get(group.segment as usize));
            Ok(segment
                .map(|(segment, _)| self.first_groups(segment, own, count))
                .unwrap_or_default())
        };
        let runs = kept.par_chunk_by(|a, b| a.segment == b.segment);
        let groups: Vec<_> = runs.map(read).collect::<Result<_, PortError>>()?;
        let mut groups = Vec::from_iter(groups.into_iter().flatten());
        keep_first(&mut groups, count);
        counts.groups = groups.into_iter().map(|(_, group)| group).collect();
        counts.rest -= counts.groups.iter().map(|group| group.totals.span.count).sum::<u64>();
        Ok(())
    }

    /// The first of these groups, whose keys are in this segment.
    fn first_groups(
        &self,
        segment: &Segment,
        all: &[&Running],
        count: &Count,
    ) -> Vec<(Vec<Value>, Group)> {
        let dictionaries = count.group_by.iter().map(|field| Dictionary::new(self, segment, field));
        let (mut dictionaries, mut groups) = (Vec::from_iter(dictionaries), Vec::new());
        for group in all {
            let keys = dictionaries.iter_mut().zip(group.codes).map(|(own, code)| own.text(code));
            let keys = Vec::from_iter(keys);
            let values = keys.iter().map(|key| Value::of(key.raw())).collect();
            let totals = Totals {
                span: group.times.span(),
                sum: group.sum,
                distinct: group.distinct.into(),
            };
            groups.push((values, Group { bucket: measures(group, count).0, keys, totals }));
            if groups.len() / 4 > count.limit {
                keep_first(&mut groups, count);
            }
        }
        keep_first(&mut groups, count);
        groups
    }

    /// Gives each text among the keys the spelling that sorts first, of those in any group.
    pub(super) fn respell(
        &self,
        cx: &Context,
        selected: &[(&Segment, BitSet)],
        count: &Count,
        groups: &mut [Group],
    ) -> Answer<()> {
        for (place, field) in count.group_by.iter().enumerate() {
            let keys = groups.iter().filter_map(|group| group.keys.get(place));
            let texts = keys.filter(|key| Value::typed(key.raw()).is_none());
            let mut first = FastMap::from_iter(texts.map(|key| (key.folded(), key.clone())));
            if first.is_empty() {
                continue;
            }
            let matcher = Matcher::new(&Test::Is(first.keys().cloned().collect()));
            let earlier = |(segment, docs): &(&Segment, BitSet)| {
                cx.go_on()?;
                let is_earlier =
                    |text: &Untrusted| first.get(&text.folded()).is_some_and(|held| text < held);
                let may_have = *field == FieldName::Common(Common::Source)
                    || segment.fields.has_text(field, &matcher, |text| is_earlier(&text.into()));
                let mut texts = if may_have {
                    self.grouped_texts(segment, docs, count, field)
                } else {
                    Vec::new()
                };
                texts.retain(is_earlier);
                Ok(texts)
            };
            let earlier: Vec<_> =
                selected.par_iter().map(earlier).collect::<Result<_, PortError>>()?;
            for text in earlier.into_iter().flatten() {
                first.entry(text.folded()).and_modify(|held| *held = text.min(held.clone()));
            }
            for key in groups.iter_mut().filter_map(|group| group.keys.get_mut(place)) {
                first.get(&key.folded()).into_iter().for_each(|text| *key = text.clone());
            }
        }
        Ok(())
    }

    /// A field's values in those of the documents that are in some group.
    fn grouped_texts(
        &self,
        segment: &Segment,
        docs: &BitSet,
        count: &Count,
        field: &FieldName,
    ) -> Vec<Untrusted> {
        let mut docs = docs.clone();
        for key in &count.group_by {
            let mut having = BitSet::none(segment.file.docs);
            segment.fields.find(&Columns::Of(key.clone()), &Matcher::Any, &docs, &mut having);
            docs.intersect(&having);
        }
        if count.interval.is_some() {
            docs.retain(|doc| segment.number(segment::Number::Time, doc) != 0);
        }
        let mut dictionary = Dictionary::new(self, segment, field);
        let codes = BTreeSet::from_iter(dictionary.codes(&docs.to_vec()).all());
        codes.into_iter().filter(|code| *code != 0).map(|code| dictionary.text(code)).collect()
    }
}

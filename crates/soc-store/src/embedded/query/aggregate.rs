//! Exact counts, from the columns alone.

use std::cmp::Reverse;

use soc_core::port::{Context, Dimension, GroupKey, Grouping, Groups, Question, Summary};
use soc_core::record::{Severity, Status, Technique};

use super::budget::MEMORY;
use super::{Answer, Times, text};
use crate::embedded::FastMap;
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{Label, Number, Segment, bytes_address, number_time, time_number};
use crate::embedded::snapshot::Snapshot;

/// The most that one key of a count takes, while its table grows.
const KEY_BYTES: usize = 160;

type Selected<'s> = [(&'s Segment, BitSet)];

impl Snapshot {
    pub(in crate::embedded) fn aggregate(
        &self,
        cx: &Context,
        question: &Question,
        grouping: &Grouping,
    ) -> Answer<Summary> {
        let selected = self.select(cx, question)?;
        let mut times = Times::default();
        for (segment, docs) in &selected {
            cx.go_on()?;
            times.add_all(segment, docs);
        }
        let groups = match grouping {
            Grouping::None => Vec::new(),
            Grouping::Each { dimensions, limit } => {
                let each = dimensions.iter().map(|by| self.count_by(cx, &selected, *by, *limit));
                each.collect::<Answer<_>>()?
            }
        };
        Ok(Summary::new(times.span(), groups))
    }

    fn count_by(
        &self,
        cx: &Context,
        selected: &Selected<'_>,
        dimension: Dimension,
        limit: usize,
    ) -> Answer<Groups> {
        let count = Count { cx, selected, dimension, limit };
        let as_text = |bytes: &[u8]| Some(GroupKey::Text(text(bytes).as_ref().into()));
        let as_address = |bytes: &[u8]| bytes_address(bytes).map(GroupKey::Address);
        match dimension {
            Dimension::Title => count.by_label(Label::Title, as_text),
            Dimension::Host => count.by_label(Label::Host, as_text),
            Dimension::User => count.by_label(Label::User, as_text),
            Dimension::Incident => count.by_label(Label::Incident, as_text),
            Dimension::SrcIp => count.by_label(Label::SrcIp, as_address),
            Dimension::DestIp => count.by_label(Label::DestIp, as_address),
            Dimension::Technique => count.by_label(Label::Technique, |bytes| {
                Technique::parse(&text(bytes)).map(GroupKey::Technique)
            }),
            Dimension::Severity => count.by_number(Number::Severity, std::convert::identity, |n| {
                Severity::ALL.get(n as usize).copied().map(GroupKey::Severity)
            }),
            Dimension::Status => count.by_number(Number::Status, std::convert::identity, |n| {
                Status::ALL.get(n as usize).copied().map(GroupKey::Status)
            }),
            Dimension::Source => count.by_number(Number::Part, std::convert::identity, |part| {
                Some(GroupKey::Text(self.name_of(part)))
            }),
            Dimension::Hour | Dimension::Day => {
                let step = dimension.step().unwrap_or_default();
                let floor = |time| time_number(number_time(time).map(|time| time.floor(step)));
                count.by_number(Number::Time, floor, |time| number_time(time).map(GroupKey::Time))
            }
        }
    }
}

struct Count<'a> {
    cx: &'a Context,
    selected: &'a Selected<'a>,
    dimension: Dimension,
    limit: usize,
}

impl Count<'_> {
    fn by_number(
        &self,
        number: Number,
        bucket: impl Fn(u64) -> u64,
        key: impl Fn(u64) -> Option<GroupKey>,
    ) -> Answer<Groups> {
        let mut counts: FastMap<u64, u64> = FastMap::default();
        for (segment, docs) in self.selected {
            self.cx.go_on()?;
            let column = segment.column(number);
            let (first, last) = (bucket(column.least), bucket(column.most));
            if first == last {
                *counts.entry(first).or_default() += u64::from(docs.count());
            } else {
                let value = column.reader();
                docs.iter().for_each(|doc| *counts.entry(bucket(value(doc))).or_default() += 1);
            }
        }
        let mut missing = 0;
        let mut keyed = Vec::new();
        for (value, count) in counts {
            match key(value) {
                Some(key) => keyed.push((key, count)),
                None => missing += count,
            }
        }
        Ok(Groups::tally(self.dimension, keyed, missing, self.limit))
    }

    fn by_label(&self, label: Label, key: impl Fn(&[u8]) -> Option<GroupKey>) -> Answer<Groups> {
        let strings = |(segment, docs): &(&Segment, BitSet)| {
            let docs = if label.is_list() { usize::MAX } else { docs.count() as usize };
            segment.labels(label).strings.len().min(docs)
        };
        let _room = MEMORY
            .reserve(self.cx, self.selected.iter().map(strings).sum::<usize>() * KEY_BYTES)?;
        // For each key that strings are compared by: the spelling that sorts first, and the count.
        let mut counts: FastMap<&[u8], (&[u8], u64)> = FastMap::default();
        let mut missing = 0;
        for (segment, docs) in self.selected {
            self.cx.go_on()?;
            let labels = segment.labels(label);
            let (by_number, without) = count_in(segment, label, docs);
            missing += u64::from(without);
            let (strings, keys) = (labels.strings.reader(), labels.keys.reader());
            for (number, count) in by_number.into_iter().enumerate().filter(|(_, n)| *n > 0) {
                let spelling = strings(number);
                let (first, sum) = counts.entry(keys(number)).or_insert((spelling, 0));
                *first = spelling.min(first);
                *sum += u64::from(count);
            }
        }
        let mut counts: Vec<_> = counts.into_values().collect();
        let mut rest = 0;
        // Only the largest need become keys. The bytes sort as the keys do.
        if counts.len() > self.limit {
            counts
                .select_nth_unstable_by_key(self.limit, |(bytes, count)| (Reverse(*count), *bytes));
            rest = counts.drain(self.limit..).map(|(_, count)| count).sum();
        }
        let keyed = counts.into_iter().filter_map(|(bytes, count)| Some((key(bytes)?, count)));
        let mut groups = Groups::tally(self.dimension, keyed, missing, self.limit);
        groups.rest += rest;
        Ok(groups)
    }
}

/// How many of the documents have each string of a column, and how many have none.
pub(super) fn count_in(segment: &Segment, label: Label, docs: &BitSet) -> (Vec<u32>, u32) {
    let labels = segment.labels(label);
    let strings = labels.strings.len();
    if docs.count() == segment.file.docs && !label.is_list() {
        let by_number = labels.postings.lengths(strings);
        let without = by_number.iter().fold(segment.file.docs, |left, n| left.saturating_sub(*n));
        return (by_number, without);
    }
    let (mut by_number, mut without) = (vec![0; strings], 0);
    docs.iter().for_each(|doc| {
        let mut has_none = true;
        for number in labels.all_of(doc) {
            has_none = false;
            if let Some(count) = by_number.get_mut(number) {
                *count += 1;
            }
        }
        without += u32::from(has_none);
    });
    (by_number, without)
}

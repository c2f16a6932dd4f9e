//! Finds alerts and events: by question, by id, and by what they mention.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use soc_core::port::{
    AlertPage, Condition, Context, Order, Page, Paging, Position, Question, Span,
};
use soc_core::record::{Alert, Collection, Hit, Indicator, Record, RecordKind, Searchable};
use soc_core::text::Untrusted;

use super::{Answer, Failure, Times};
use crate::embedded::segment::{Lookup, Number, Segment, time_number};
use crate::embedded::snapshot::Snapshot;

/// A [`Position`] as the columns spell it: time and key. The greater comes first.
pub(super) type SortKey = (u64, u64);

/// The first few records of those that are offered.
struct First<'s> {
    order: Order,
    limit: usize,
    after: Option<SortKey>,
    /// The time in the last sort key once there are enough, which rules most records out.
    least: u64,
    kept: BTreeMap<SortKey, (&'s Segment, u32)>,
}

impl<'s> First<'s> {
    fn new(order: Order, limit: usize, after: Option<Position>) -> Self {
        let least = if limit == 0 { u64::MAX } else { 0 };
        let mut first = Self { order, limit, after: None, least, kept: BTreeMap::new() };
        first.after = after.map(|it| (first.rank(time_number(it.time)), first.rank_key(it.key.0)));
        first
    }

    /// A time as it stands in a sort key. No time, which is 0, comes last in either order.
    fn rank(&self, time: u64) -> u64 {
        if self.order == Order::Newest { time } else { time.wrapping_neg() }
    }

    fn rank_key(&self, key: u64) -> u64 {
        if self.order == Order::Newest { key } else { !key }
    }

    /// No document of the segment has a time of a higher rank.
    fn best_of(&self, segment: &Segment) -> u64 {
        let times = segment.column(Number::Time);
        self.rank(if self.order == Order::Newest { times.most } else { times.least.max(1) })
    }

    #[inline]
    fn offer(&mut self, segment: &'s Segment, doc: u32, time: u64) {
        if self.rank(time) >= self.least {
            self.insert(segment, doc, self.rank(time));
        }
    }

    fn insert(&mut self, segment: &'s Segment, doc: u32, rank: u64) {
        let sort_key = (rank, self.rank_key(segment.number(Number::Key, doc)));
        if self.after.is_none_or(|after| sort_key < after) {
            self.kept.insert(sort_key, (segment, doc));
            if self.kept.len() > self.limit {
                self.kept.pop_first();
            }
            if let Some(((rank, _), _)) =
                self.kept.first_key_value().filter(|_| self.kept.len() == self.limit)
            {
                self.least = *rank;
            }
        }
    }

    fn hits(self, snapshot: &Snapshot) -> Answer<Vec<Hit>> {
        let mut readers = BTreeMap::new();
        let fetch = |(segment, doc): (&'s Segment, u32)| {
            let texts = readers.entry(segment.file.id).or_insert_with(|| segment.fields.reader());
            let mut record = segment.record(doc, texts)?;
            *record.source_mut() = snapshot.source_of(segment, doc);
            match record {
                Record::Alert(alert) => Ok(alert.into()),
                Record::Event(event) => Ok(event.into()),
                _ => Err(Failure::Index),
            }
        };
        self.kept.into_values().rev().map(fetch).collect()
    }
}

fn as_alert(hit: Hit) -> Option<Alert> {
    match hit {
        Hit::Alert(alert) => Some(*alert),
        Hit::Event(_) => None,
    }
}

impl Snapshot {
    pub(in crate::embedded) fn search(
        &self,
        cx: &Context,
        question: &Question,
        after: Option<&str>,
        limit: usize,
    ) -> Answer<AlertPage> {
        let paging = Paging { after, ..Paging::newest(limit) };
        let page = self.list(cx, Collection::Alerts, question, paging)?;
        let alerts = page.hits.into_iter().filter_map(|(hit, at)| Some((as_alert(hit)?, at)));
        Ok(AlertPage::new(page.total, alerts.collect()))
    }

    pub(in crate::embedded) fn list(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        Paging { order, after, limit }: Paging<'_>,
    ) -> Answer<Page> {
        let mut first = First::new(order, limit, after.map(str::parse).transpose()?);
        let mut selected = self.select_in(cx, of, question)?;
        selected.sort_by_key(|(segment, _)| Reverse(first.best_of(segment)));
        for (segment, docs) in &selected {
            cx.go_on()?;
            if limit > 0 && first.best_of(segment) >= first.least {
                let time = segment.column(Number::Time).reader();
                let offer = |doc| first.offer(segment, doc, time(doc));
                // Logs run from old to new, so starting at the right end fills the page at once.
                match order {
                    Order::Newest => docs.iter_back().for_each(offer),
                    Order::Oldest => docs.iter().for_each(offer),
                }
            }
        }
        let with_position = |hit| {
            let position = Position::from(Searchable::from(&hit)).to_string();
            (hit, position)
        };
        Ok(Page::new(
            selected.iter().map(|(_, docs)| u64::from(docs.count())).sum(),
            first.hits(self)?.into_iter().map(with_position).collect(),
        ))
    }

    pub(in crate::embedded) fn event_sightings(
        &self,
        cx: &Context,
        indicators: &[Indicator],
    ) -> Answer<Vec<Span>> {
        let span = |indicator: &Indicator| {
            let (mut times, question) =
                (Times::default(), Condition::Mention(indicator.clone()).into());
            for (segment, docs) in self.select_in(cx, Collection::Events, &question)? {
                times.add_all(segment, &docs);
            }
            Ok(times.span())
        };
        match self.of_kind(RecordKind::Events) {
            [] => Ok(vec![Span::default(); indicators.len()]),
            _ => indicators.par_iter().map(span).collect(),
        }
    }

    pub(in crate::embedded) fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Answer<Vec<Vec<Alert>>> {
        let find = |id: &Untrusted| {
            cx.go_on()?;
            let mut newest = First::new(Order::Newest, limit, None);
            for lookup in Lookup::answering_to(id.raw()) {
                let found = self.find(RecordKind::Alerts, lookup.term());
                for (segment, doc) in found {
                    newest.offer(segment, doc, segment.number(Number::Time, doc));
                }
            }
            Ok(newest.hits(self)?.into_iter().filter_map(as_alert).collect())
        };
        ids.iter().map(find).collect()
    }

    pub(in crate::embedded) fn sightings(
        &self,
        cx: &Context,
        indicators: &[Indicator],
    ) -> Answer<Vec<Span>> {
        let span = |indicator: &Indicator| {
            cx.go_on()?;
            let mut times = Times::default();
            let found = self.find(RecordKind::Alerts, Lookup::Mention(indicator.key()).term());
            found.for_each(|(segment, doc)| times.add(segment.number(Number::Time, doc)));
            Ok(times.span())
        };
        indicators.iter().map(span).collect()
    }
}

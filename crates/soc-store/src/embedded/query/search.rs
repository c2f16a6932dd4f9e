//! Finds alerts: by question, by id, and by what they mention.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use soc_core::port::{AlertPage, Context, Position, Question, Span};
use soc_core::record::{Alert, Indicator, RecordKind};
use soc_core::text::Untrusted;

use super::{Answer, Times};
use crate::embedded::segment::{Lookup, Number, Segment, time_number};
use crate::embedded::snapshot::Snapshot;

/// A [`Position`] as the columns spell it: time and key. The greater comes first.
pub(super) type SortKey = (u64, u64);

/// The first few alerts of those that are offered.
struct Newest<'s> {
    limit: usize,
    after: Option<SortKey>,
    kept: BTreeMap<SortKey, (&'s Segment, u32)>,
}

impl<'s> Newest<'s> {
    fn new(limit: usize, after: Option<Position>) -> Self {
        let after = after.map(|after| (time_number(after.time), after.key.0));
        Self { limit, after, kept: BTreeMap::new() }
    }

    fn is_too_old(&self, time: u64) -> bool {
        self.kept.len() >= self.limit
            && self.kept.first_key_value().is_none_or(|((oldest, _), _)| time < *oldest)
    }

    fn offer(&mut self, segment: &'s Segment, doc: u32, time: u64) {
        if self.is_too_old(time) {
            return;
        }
        let sort_key = (time, segment.number(Number::Key, doc));
        if self.after.is_none_or(|after| sort_key < after) {
            self.kept.insert(sort_key, (segment, doc));
            if self.kept.len() > self.limit {
                self.kept.pop_first();
            }
        }
    }

    fn alerts(self, snapshot: &Snapshot) -> Answer<Vec<Alert>> {
        let fetch = |(segment, doc): (&Segment, u32)| {
            let mut alert: Alert = segment.stored(doc)?;
            alert.source = snapshot.source_of(segment, doc);
            Ok(alert)
        };
        self.kept.into_values().rev().map(fetch).collect()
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
        let mut newest = Newest::new(limit, after.map(str::parse).transpose()?);
        let mut selected = self.select(cx, question)?;
        // Logs run from old to new, so going backwards fills the page at once.
        let latest = |segment: &Segment| segment.column(Number::Time).most;
        selected.sort_by_key(|(segment, _)| Reverse(latest(segment)));
        for (segment, docs) in &selected {
            cx.go_on()?;
            if !newest.is_too_old(latest(segment)) {
                let time = segment.column(Number::Time).reader();
                docs.iter_back().for_each(|doc| newest.offer(segment, doc, time(doc)));
            }
        }
        let with_position = |alert| {
            let position = Position::of(&alert).to_string();
            (alert, position)
        };
        Ok(AlertPage::new(
            selected.iter().map(|(_, docs)| u64::from(docs.count())).sum(),
            newest.alerts(self)?.into_iter().map(with_position).collect(),
        ))
    }

    pub(in crate::embedded) fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Answer<Vec<Vec<Alert>>> {
        let find = |id: &Untrusted| {
            cx.go_on()?;
            let mut newest = Newest::new(limit, None);
            for lookup in Lookup::answering_to(id.raw()) {
                let found = self.find(RecordKind::Alerts, lookup.term());
                for (segment, doc) in found {
                    newest.offer(segment, doc, segment.number(Number::Time, doc));
                }
            }
            newest.alerts(self)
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

//! The store that holds everything in memory and answers by plain scans.

mod load;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::port::{
    AlertGroup, AlertPage, Alike, Combination, Combiner, Context, Count, Counts, FieldCounts,
    Grouping, IntelHits, Mentions, Page, Paging, PortError, Position, Question, SourceStatus, Span,
    Store, Summary, Tally, TriageSet, Watchlist, fields_of,
};
use crate::record::{
    Alert, Asset, Collection, Event, Incident, Indicator, Intel, PrefixLengths, Searchable,
};
use crate::text::Untrusted;

/// A fixed set of records in memory. It is the reference for what every [`Store`] must answer.
///
/// Of the alerts, events or incidents that share a key, the one with the latest `updated` is served, and
/// among equals the one given last. Records without a source count as from the source `memory`.
#[derive(Debug)]
pub struct MemoryStore {
    alerts: Vec<Alert>,
    events: Vec<Event>,
    incidents: Arc<[Incident]>,
    assets: Arc<[Asset]>,
    intel: HashMap<String, Vec<Intel>>,
    prefix_lengths: PrefixLengths,
    watchlist: Watchlist,
    sources: Arc<[SourceStatus]>,
}

impl MemoryStore {
    fn matching(&self, cx: &Context, question: &Question) -> Result<Vec<&Alert>, PortError> {
        let mut matching = Vec::new();
        for batch in self.alerts.chunks(1024) {
            cx.go_on()?;
            matching.extend(batch.iter().filter(|alert| question.matches(*alert)));
        }
        Ok(matching)
    }

    fn matching_in(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Result<Vec<Searchable<'_>>, PortError> {
        if of == Collection::Alerts {
            return Ok(self.matching(cx, question)?.into_iter().map(Searchable::from).collect());
        }
        let mut matching = Vec::new();
        for batch in self.events.chunks(1024) {
            cx.go_on()?;
            matching
                .extend(batch.iter().map(Searchable::from).filter(|one| question.matches(*one)));
        }
        Ok(matching)
    }
}

impl Store for MemoryStore {
    crate::filter_methods!();

    fn sources(&self, _: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        Ok(Arc::clone(&self.sources))
    }

    fn search_where(
        &self,
        cx: &Context,
        question: &Question,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError> {
        let after: Option<Position> = after.map(str::parse).transpose()?;
        let matching = self.matching(cx, question)?;
        let following = matching.iter().filter(|alert| Some(Position::of(alert)) > after);
        let with_position = |alert: &&Alert| ((*alert).clone(), Position::of(alert).to_string());
        let alerts = following.take(limit).map(with_position).collect();
        Ok(AlertPage { total: matching.len() as u64, alerts })
    }

    fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Result<Vec<Vec<Alert>>, PortError> {
        let find = |id| {
            cx.go_on()?;
            let fitting = self.alerts.iter().filter(|alert| alert.identity.answers_to(id));
            Ok(fitting.take(limit).cloned().collect())
        };
        ids.iter().map(find).collect()
    }

    fn aggregate_where(
        &self,
        cx: &Context,
        question: &Question,
        grouping: &Grouping,
    ) -> Result<Summary, PortError> {
        Ok(Summary::of(&self.matching(cx, question)?, grouping))
    }

    fn triage_where(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
    ) -> Result<TriageSet, PortError> {
        Ok(TriageSet::merge(self.matching(cx, question)?.into_iter().map(AlertGroup::of), at_least))
    }

    fn list(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        paging: Paging<'_>,
    ) -> Result<Page, PortError> {
        Page::of(self.matching_in(cx, of, question)?, paging)
    }

    fn count(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        count: &Count,
    ) -> Result<Counts, PortError> {
        let mut tally = Tally::new(count);
        self.matching_in(cx, of, question)?.into_iter().try_for_each(|one| tally.add(one))?;
        Ok(tally.finish(question))
    }

    fn combinations(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        alike: Alike<'_>,
    ) -> Result<Vec<Combination>, PortError> {
        let mut combiner = Combiner::new(alike);
        self.matching_in(cx, of, question)?.into_iter().try_for_each(|one| combiner.add(one))?;
        Ok(combiner.finish())
    }

    fn fields(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Result<FieldCounts, PortError> {
        Ok(fields_of(self.matching_in(cx, of, question)?))
    }

    fn sightings(&self, cx: &Context, indicators: &[Indicator]) -> Result<Vec<Span>, PortError> {
        let mut spans = vec![Span::default(); indicators.len()];
        for alert in &self.alerts {
            cx.go_on()?;
            let mentions: BTreeSet<String> = alert.mentions().into_iter().collect();
            for (span, indicator) in spans.iter_mut().zip(indicators) {
                if mentions.contains(indicator.key()) {
                    *span = span.plus(Span::at(alert.timestamp));
                }
            }
        }
        Ok(spans)
    }

    fn intel(
        &self,
        _: &Context,
        indicators: &[Indicator],
        urls: usize,
    ) -> Result<Vec<IntelHits>, PortError> {
        let under = |key: String| self.intel.get(&key).map_or(&[][..], Vec::as_slice);
        let hits = |indicator: &Indicator| {
            let keys = indicator.covering_keys(&self.prefix_lengths);
            let on_host = indicator.url_host_key().map(under).unwrap_or_default();
            IntelHits {
                covering: keys.into_iter().flat_map(under).cloned().collect(),
                urls: on_host.iter().take(urls).cloned().collect(),
                urls_total: on_host.len() as u64,
            }
        };
        Ok(indicators.iter().map(hits).collect())
    }

    fn watchlist(&self, _: &Context) -> Result<Watchlist, PortError> {
        Ok(self.watchlist.clone())
    }

    fn mentions(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        list: &Watchlist,
    ) -> Result<Mentions, PortError> {
        let mut mentions = Mentions::default();
        for record in self.matching_in(cx, of, question)? {
            cx.go_on()?;
            mentions.add_record(record, list)?;
        }
        Ok(mentions)
    }

    fn triage_watching(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
        list: &Watchlist,
    ) -> Result<TriageSet, PortError> {
        let alerts = self.matching(cx, question)?.into_iter();
        Ok(TriageSet::merge(alerts.map(|alert| AlertGroup::watching(alert, list)), at_least))
    }

    fn incidents(&self, _: &Context) -> Result<Arc<[Incident]>, PortError> {
        Ok(Arc::clone(&self.incidents))
    }

    fn assets(&self, _: &Context) -> Result<Arc<[Asset]>, PortError> {
        Ok(Arc::clone(&self.assets))
    }
}

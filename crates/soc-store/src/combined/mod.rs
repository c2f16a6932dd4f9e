//! Several stores as one.

mod copies;
mod count;
mod members;
mod merge;
mod paging;
mod triage;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use soc_core::port::{
    AlertPage, Alike, Combination, Context, Count, Counts, FieldCounts, FirstGroups, Grouping,
    IntelHits, Mentions, Page, Paging, PortError, Question, Ranking, SourceStatus, Span, Store,
    Summary, TriageSet, Watchlist,
};
use soc_core::record::{
    Alert, Asset, Collection, FieldName, Hit, Incident, Indicator, RecordKind, Searchable, Value,
};
use soc_core::text::Untrusted;

use self::copies::Copies;
use self::count::Counter;
use self::members::{Member, Route};

/// The records of several stores, merged. Each is asked for the kinds that its sources may hold.
///
/// A store that does not answer is declared as a gap while another does. Assets are the exception:
/// they come whole or not at all. Of an incident that is in two stores the latest version is
/// served. Other records count once for each store, and it is declared if a cluster is seen to
/// share some with another.
pub struct CombinedStore {
    members: Vec<Member>,
    copies: Copies,
}

impl CombinedStore {
    /// Any of the stores may hold any kind of record.
    pub fn new(first: Arc<dyn Store>, others: impl IntoIterator<Item = Arc<dyn Store>>) -> Self {
        let stores = [first].into_iter().chain(others).enumerate();
        let members = stores.map(|(index, store)| Member::new(index, store)).collect();
        Self { members, copies: Copies::default() }
    }

    fn holding<'s>(&'s self, cx: &'s Context, kind: RecordKind) -> Result<Route<'s>, PortError> {
        Route::new(&self.members, cx, kind, None)
    }

    fn route<'s>(
        &'s self,
        cx: &'s Context,
        of: Collection,
        question: &Question,
    ) -> Result<Route<'s>, PortError> {
        let route = Route::new(&self.members, cx, of.into(), Some(question))?;
        if route.len() > 1 {
            self.copies.declare(&self.members, cx, of, question);
        }
        Ok(route)
    }
}

impl Store for CombinedStore {
    soc_core::filter_methods!();

    fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        let each = members::read_sources(&self.members, cx)?;
        Ok(each.iter().flat_map(|sources| sources.iter().cloned()).collect())
    }

    fn search_where(
        &self,
        cx: &Context,
        question: &Question,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError> {
        let (total, alerts) = paging::merge(
            &self.route(cx, Collection::Alerts, question)?,
            self.members.len(),
            Paging { after, ..Paging::newest(limit) },
            |alert: &Alert| alert.timestamp,
            |store, after| {
                store.search_where(cx, question, after, limit).map(|page| (page.total, page.alerts))
            },
        )?;
        Ok(AlertPage::new(total, alerts))
    }

    fn list(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        paging: Paging<'_>,
    ) -> Result<Page, PortError> {
        let (total, hits) = paging::merge(
            &self.route(cx, of, question)?,
            self.members.len(),
            paging,
            |hit: &Hit| Searchable::from(hit).timestamp(),
            |store, after| {
                let page = store.list(cx, of, question, Paging { after, ..paging })?;
                Ok((page.total, page.hits))
            },
        )?;
        Ok(Page::new(total, hits))
    }

    fn count(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        count: &Count,
    ) -> Result<Counts, PortError> {
        Counter { route: self.route(cx, of, question)?, cx, of }.count(question, count)
    }

    fn entity_totals(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        keys: &[Untrusted],
    ) -> Result<Vec<u64>, PortError> {
        let route = self.route(cx, of, question)?;
        let parts = route.ask(|it| it.store.entity_totals(cx, of, question, keys))?;
        Ok((0..keys.len()).map(|at| parts.iter().filter_map(|part| part.get(at)).sum()).collect())
    }

    fn combinations(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        alike: Alike<'_>,
    ) -> Result<Vec<Combination>, PortError> {
        let route = self.route(cx, of, question)?;
        Ok(route
            .ask(|it| it.store.combinations(cx, of, question, alike))?
            .into_iter()
            .flatten()
            .collect())
    }

    fn fields(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Result<FieldCounts, PortError> {
        let parts = self.route(cx, of, question)?.ask(|it| it.store.fields(cx, of, question))?;
        let mut all = FieldCounts::new();
        for (name, records) in parts.into_iter().flatten() {
            *all.entry(name).or_default() += records;
        }
        Ok(all)
    }

    fn examples(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        fields: &[FieldName],
        limit: usize,
    ) -> Result<Vec<Vec<Untrusted>>, PortError> {
        let route = self.route(cx, of, question)?;
        let mut all = merge::joined(
            route.ask(|member| member.store.examples(cx, of, question, fields, limit))?,
            fields.len(),
        );
        for values in &mut all {
            let mut seen = HashSet::new();
            values.retain(|text| seen.insert(Value::of(text.raw())));
            values.truncate(limit);
        }
        Ok(all)
    }

    fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Result<Vec<Vec<Alert>>, PortError> {
        let route = self.holding(cx, RecordKind::Alerts)?;
        let mut all =
            merge::joined(route.ask(|it| it.store.alerts_by_id(cx, ids, limit))?, ids.len());
        for alerts in &mut all {
            alerts.sort_by_key(|alert| Reverse(alert.timestamp));
            alerts.truncate(limit);
        }
        Ok(all)
    }

    fn aggregate_where(
        &self,
        cx: &Context,
        question: &Question,
        grouping: &Grouping,
    ) -> Result<Summary, PortError> {
        let route = self.route(cx, Collection::Alerts, question)?;
        let ask = |grouping| route.ask(|it| it.store.aggregate_where(cx, question, grouping));
        let (summaries, groups) = match grouping {
            Grouping::None => (ask(grouping)?, Vec::new()),
            Grouping::Each { dimensions, limit } => {
                // A group that is small in each store can be the largest of all.
                let each = if route.len() > 1 { usize::MAX } else { *limit };
                let summaries = ask(&Grouping::by(dimensions, each))?;
                let groups = merge::groups(&summaries, dimensions, *limit);
                (summaries, groups)
            }
        };
        let span = summaries.iter().map(|summary| summary.span).fold(Span::default(), Span::plus);
        Ok(Summary::new(span, groups))
    }

    fn triage_where(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
    ) -> Result<TriageSet, PortError> {
        let route = self.route(cx, Collection::Alerts, question)?;
        triage::merge(&route, at_least, |store, at_least| {
            store.triage_where(cx, question, at_least)
        })
    }

    fn triage_watching(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
        list: &Watchlist,
    ) -> Result<TriageSet, PortError> {
        let route = self.route(cx, Collection::Alerts, question)?;
        triage::merge(&route, at_least, |store, at_least| {
            store.triage_watching(cx, question, at_least, list)
        })
    }

    fn triage_first(
        &self,
        cx: &Context,
        question: &Question,
        by: &Ranking<'_>,
    ) -> Result<FirstGroups, PortError> {
        // A title's frequency is that in all the stores, whichever of them the question is about.
        let alone = self.holding(cx, RecordKind::Alerts)?.only_store();
        match alone.filter(|store| !store.uses_network()) {
            Some(store) => store.triage_first(cx, question, by),
            None => FirstGroups::unranked(self, cx, question, by),
        }
    }

    fn watchlist(&self, cx: &Context) -> Result<Watchlist, PortError> {
        let lists = self.holding(cx, RecordKind::Intel)?.ask(|it| it.store.watchlist(cx))?;
        Ok(Watchlist::union(&lists))
    }

    fn mentions(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        list: &Watchlist,
    ) -> Result<Mentions, PortError> {
        let route = self.route(cx, of, question)?;
        let mut parts = route.ask(|it| it.store.mentions(cx, of, question, list))?;
        let mut all = parts.pop().unwrap_or_default();
        for (key, span) in parts.into_iter().flat_map(Mentions::into_spans) {
            all.add(key, span)?;
        }
        Ok(all)
    }

    fn sightings(&self, cx: &Context, indicators: &[Indicator]) -> Result<Vec<Span>, PortError> {
        let route = self.holding(cx, RecordKind::Alerts)?;
        Ok(merge::added(route.ask(|it| it.store.sightings(cx, indicators))?, indicators.len()))
    }

    fn event_sightings(
        &self,
        cx: &Context,
        indicators: &[Indicator],
    ) -> Result<Vec<Span>, PortError> {
        let route = self.holding(cx, RecordKind::Events)?;
        Ok(merge::added(
            route.ask(|it| it.store.event_sightings(cx, indicators))?,
            indicators.len(),
        ))
    }

    fn intel(
        &self,
        cx: &Context,
        indicators: &[Indicator],
        urls: usize,
    ) -> Result<Vec<IntelHits>, PortError> {
        let route = self.holding(cx, RecordKind::Intel)?;
        let answers = route.ask(|member| member.store.intel(cx, indicators, urls))?;
        Ok(merge::intel(answers, indicators.len(), urls))
    }

    fn incidents(&self, cx: &Context) -> Result<Arc<[Incident]>, PortError> {
        let lists = self.holding(cx, RecordKind::Incidents)?.ask(|it| it.store.incidents(cx))?;
        Ok(merge::incidents(&lists))
    }

    fn assets(&self, cx: &Context) -> Result<Arc<[Asset]>, PortError> {
        let route = self.holding(cx, RecordKind::Assets)?;
        let lists = route.ask(|member| member.store.assets(cx))?;
        // Policy acts on what the inventory lacks, such as another name of a protected host.
        // guard: combined_inventory_whole
        if lists.len() < route.len() {
            return Err(PortError::Unavailable);
        }
        Ok(match &lists[..] {
            [only] => Arc::clone(only),
            several => several.iter().flat_map(|list| list.iter().cloned()).collect(),
        })
    }

    fn uses_network(&self) -> bool {
        self.members.iter().any(|member| member.store.uses_network())
    }
}

//! A store as an embedder wrote it against release affe6fb. Never edit it to follow the API.
//!
//! It knows `AlertFilter` and nothing of `Question`, and reads the filter's fields itself.

use std::sync::Arc;

use soc_core::MemoryStore;
use soc_core::port::{
    AlertFilter, AlertGroup, AlertPage, Context, Dimension, Groups, IntelHits, PortError, Position,
    SourceStatus, Span, Store, Summary, TriageSet,
};
use soc_core::record::{Alert, Asset, Incident, Indicator, Record};
use soc_core::text::{Untrusted, fold};

pub(crate) struct ReleasedStore {
    alerts: Vec<Alert>,
    other_records: MemoryStore,
}

impl ReleasedStore {
    pub(crate) fn new(records: Vec<Record>) -> Self {
        let alert = |record: &Record| match record {
            Record::Alert(alert) => Some(alert.clone()),
            _ => None,
        };
        let mut alerts: Vec<_> = records.iter().filter_map(alert).collect();
        alerts.sort_by_key(Position::of);
        Self { alerts, other_records: MemoryStore::new(records) }
    }

    fn matching(&self, filter: &AlertFilter) -> Vec<&Alert> {
        self.alerts.iter().filter(|alert| passes(filter, alert)).collect()
    }
}

fn passes(filter: &AlertFilter, alert: &Alert) -> bool {
    let named = |wanted: &Option<Untrusted>, own: &Option<Untrusted>, others: &[Untrusted]| {
        wanted.iter().all(|name| own.iter().chain(others).any(|own| own.folded() == *name))
    };
    let holds = |needle: &Untrusted| {
        let original = alert.original();
        let values = original.raw().filter(|field| field.searched).map(|field| field.value);
        values.chain([alert.identity.id().raw()]).any(|value| fold(value).contains(needle.raw()))
    };
    let addresses = || alert.src_ip.iter().chain(&alert.dest_ip).chain(&alert.other_ips);
    (filter.needles.is_empty() || filter.needles.iter().any(holds))
        && filter.ids.iter().all(|ids| ids.iter().any(|id| alert.identity.answers_to(id)))
        && (filter.title.is_none() || filter.title == alert.title)
        && named(&filter.host, &alert.host, &alert.other_hosts)
        && named(&filter.user, &alert.user, &alert.other_users)
        && filter.ip.iter().all(|network| addresses().any(|own| network.contains(own)))
        && filter.min_severity.iter().all(|least| alert.severity >= *least)
        && filter.max_severity.iter().all(|most| alert.severity <= *most)
        && filter.status.iter().all(|status| alert.status == *status)
        && filter.technique.iter().all(|id| alert.techniques.iter().any(|own| id.covers(own)))
        && filter.source.iter().all(|name| alert.source.folded() == *name)
        && filter.since.iter().all(|since| alert.timestamp.is_some_and(|time| time >= *since))
        && filter.until.iter().all(|until| alert.timestamp.is_some_and(|time| time < *until))
        && (filter.incident.is_none() || filter.incident == alert.incident)
        && filter.mention.iter().all(|ioc| alert.mentions().contains(&ioc.key().to_owned()))
}

impl Store for ReleasedStore {
    fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        self.other_records.sources(cx)
    }

    fn search(
        &self,
        _: &Context,
        filter: &AlertFilter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError> {
        let after = after.map(str::parse::<Position>).transpose()?;
        let matching = self.matching(filter);
        let rows = matching.iter().map(|alert| (*alert, Position::of(alert)));
        let rows = rows.filter(|(_, position)| Some(*position) > after).take(limit);
        let rows = rows.map(|(alert, position)| (alert.clone(), position.to_string()));
        Ok(AlertPage::new(matching.len() as u64, rows.collect()))
    }

    fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Result<Vec<Vec<Alert>>, PortError> {
        self.other_records.alerts_by_id(cx, ids, limit)
    }

    fn aggregate(
        &self,
        _: &Context,
        filter: &AlertFilter,
        dimensions: &[Dimension],
        limit: usize,
    ) -> Result<Summary, PortError> {
        let (mut span, mut groups, matching) = (Span::default(), Vec::new(), self.matching(filter));
        for alert in &matching {
            span = span.plus(Span::at(alert.timestamp));
        }
        for by in dimensions {
            let missing = matching.iter().filter(|alert| by.keys_of(alert).is_empty()).count();
            let counts = matching.iter().flat_map(|alert| by.keys_of(alert)).map(|key| (key, 1));
            groups.push(Groups::tally(*by, counts, missing as u64, limit));
        }
        Ok(Summary::new(span, groups))
    }

    fn triage(
        &self,
        _: &Context,
        filter: &AlertFilter,
        at_least: usize,
    ) -> Result<TriageSet, PortError> {
        Ok(TriageSet::merge(self.matching(filter).into_iter().map(AlertGroup::of), at_least))
    }

    fn intel(
        &self,
        cx: &Context,
        indicators: &[Indicator],
        urls: usize,
    ) -> Result<Vec<IntelHits>, PortError> {
        self.other_records.intel(cx, indicators, urls)
    }

    fn incidents(&self, cx: &Context) -> Result<Arc<[Incident]>, PortError> {
        self.other_records.incidents(cx)
    }

    fn assets(&self, cx: &Context) -> Result<Arc<[Asset]>, PortError> {
        self.other_records.assets(cx)
    }
}

//! Fills a [`MemoryStore`]: which version of each record is served, and what its sources hold.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::MemoryStore;
use crate::port::{Position, SourceStatus, Span, Watchlist};
use crate::record::{Intel, Key, PrefixLengths, Record, RecordKind, Time};
use crate::text::Untrusted;

impl MemoryStore {
    /// A store of these records.
    pub fn new(records: impl IntoIterator<Item = impl Into<Record>>) -> Self {
        let records = latest_versions(records.into_iter().map(Into::into));
        let sources = describe(&records);
        let (mut alerts, mut incidents, mut assets) = (Vec::new(), Vec::new(), Vec::new());
        let mut events = Vec::new();
        let mut intel: HashMap<String, Vec<Intel>> = HashMap::new();
        let mut prefix_lengths = PrefixLengths::default();
        for record in records {
            match record {
                Record::Alert(alert) => alerts.push(alert),
                Record::Event(event) => events.push(event),
                Record::Incident(incident) => incidents.push(incident),
                Record::Asset(asset) => assets.push(asset),
                Record::Intel(entry) => {
                    prefix_lengths.note(&entry.indicator);
                    for key in entry.indicator.listing_keys() {
                        intel.entry(key).or_default().push(entry.clone());
                    }
                }
            }
        }
        alerts.sort_by_key(Position::of);
        let (incidents, assets) = (incidents.into(), assets.into());
        let watchlist = Watchlist::of(intel.values().flatten());
        Self { alerts, events, incidents, assets, intel, prefix_lengths, watchlist, sources }
    }

    /// Adds what reading the sources showed and the records cannot: formats, problems, and
    /// sources that gave no record. Counts and time spans stay those of the records.
    #[must_use]
    pub fn with_sources(mut self, read: impl IntoIterator<Item = SourceStatus>) -> Self {
        let mut sources = self.sources.to_vec();
        for mut status in read {
            let index =
                sources.iter().position(|s| (&s.name, s.kind) == (&status.name, status.kind));
            let SourceStatus { records, oldest, newest, .. } =
                index.map(|index| sources.remove(index)).unwrap_or_default();
            (status.records, status.oldest, status.newest) = (records, oldest, newest);
            sources.push(status);
        }
        sources.sort_by(|a, b| (&a.name, a.kind).cmp(&(&b.name, b.kind)));
        self.sources = sources.into();
        self
    }
}

fn latest_versions(records: impl Iterator<Item = Record>) -> Vec<Record> {
    let mut latest: BTreeMap<(RecordKind, Key), (Option<Time>, Record)> = BTreeMap::new();
    let mut unversioned = Vec::new();
    for mut record in records {
        if record.source_mut().is_empty() {
            *record.source_mut() = "memory".into();
        }
        let (key, updated) = match &record {
            Record::Alert(alert) => (alert.identity.key(), alert.updated),
            Record::Event(event) => (event.identity.key(), None),
            Record::Incident(incident) => (incident.identity.key(), incident.updated),
            Record::Intel(_) | Record::Asset(_) => {
                unversioned.push(record);
                continue;
            }
        };
        let key = (record.kind(), key);
        if latest.get(&key).is_none_or(|(held, _)| updated >= *held) {
            latest.insert(key, (updated, record));
        }
    }
    latest.into_values().map(|(_, record)| record).chain(unversioned).collect()
}

fn describe(records: &[Record]) -> Arc<[SourceStatus]> {
    let mut spans: BTreeMap<(&Untrusted, RecordKind), Span> = BTreeMap::new();
    for record in records {
        let span = spans.entry((record.source(), record.kind())).or_default();
        let (first, last) = match record {
            Record::Alert(alert) => alert.span().unzip(),
            Record::Event(event) => Some(event.span()).unzip(),
            _ => (record.time(), record.time()),
        };
        *span = span.plus(Span { count: 1, first, last });
    }
    let status = |((name, kind), span): ((&Untrusted, RecordKind), Span)| SourceStatus {
        name: name.clone(),
        kind: Some(kind),
        records: span.count,
        oldest: span.first,
        newest: span.last,
        ..SourceStatus::default()
    };
    spans.into_iter().map(status).collect()
}

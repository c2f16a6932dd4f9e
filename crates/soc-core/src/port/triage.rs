//! Alerts grouped by what fired and where.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::IpAddr;

use super::{Position, Span, Watchlist};
use crate::record::{Alert, Indicator, Severity};
use crate::text::Untrusted;

/// What the alerts of a triage group are about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Subject {
    /// Their host, in the spelling that sorts first.
    Host(Untrusted),
    /// Their source address, where they have no host.
    Address(IpAddr),
    /// They have neither.
    Nothing,
}

impl Subject {
    pub(crate) fn of(host: Option<Untrusted>, src_ip: Option<IpAddr>) -> Self {
        host.map(Self::Host).or(src_ip.map(Self::Address)).unwrap_or(Self::Nothing)
    }
}

/// The alerts that share a title and a [`Subject`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AlertGroup {
    /// Their title, matched exactly.
    pub title: Option<Untrusted>,
    /// Their host, matched in any case, or their source address.
    pub subject: Subject,
    /// The worst severity among them.
    pub severity: Severity,
    /// How many they are, and when.
    pub span: Span,
    /// The position of the newest alert of the worst severity, which serves as their example.
    pub example: Position,
    /// An id by which [`Store::alerts_by_id`](super::Store::alerts_by_id) finds the example,
    /// for a store that cannot find it by the id of its key.
    pub example_id: Option<Untrusted>,
    /// All their [`Alert::indicators`], sorted and without repeats. From
    /// [`Store::triage_watching`](super::Store::triage_watching), their mentions that pass instead.
    pub indicators: Vec<Indicator>,
}

impl AlertGroup {
    /// A group with no title, severity or indicators yet.
    pub fn new(subject: Subject, span: Span, example: Position) -> Self {
        let (title, severity, indicators) = Default::default();
        Self { title, subject, severity, span, example, example_id: None, indicators }
    }

    /// The group of one alert.
    pub fn of(alert: &Alert) -> Self {
        let subject = Subject::of(alert.host.clone(), alert.src_ip);
        Self {
            title: alert.title.clone(),
            severity: alert.severity,
            indicators: alert.indicators(),
            ..Self::new(subject, Span::at(alert.timestamp), Position::of(alert))
        }
    }

    /// The same, with its mentions that pass the list as its indicators.
    pub fn watching(alert: &Alert, list: &Watchlist) -> Self {
        let passing = alert.mentions().into_iter().filter(|key| list.passes(key));
        Self { indicators: passing.map(|key| Indicator::of_key(&key)).collect(), ..Self::of(alert) }
    }

    /// What all parts of one group share.
    pub(crate) fn name(&self) -> (Option<Untrusted>, Subject) {
        let subject = match &self.subject {
            Subject::Host(host) => Subject::Host(host.folded()),
            other => other.clone(),
        };
        (self.title.clone(), subject)
    }

    /// The id by which a store finds its example.
    pub(crate) fn id_of_example(&self) -> Untrusted {
        self.example_id.clone().unwrap_or_else(|| self.example.key.to_id().into())
    }

    /// The name of the group that an alert is in.
    pub(crate) fn name_of(alert: &Alert) -> (Option<Untrusted>, Subject) {
        let host = alert.host.as_ref().map(Untrusted::folded);
        (alert.title.clone(), Subject::of(host, alert.src_ip))
    }

    pub(super) fn order_indicators(&mut self) {
        self.indicators.sort_unstable();
        self.indicators.dedup();
    }

    fn absorb(&mut self, part: Self) {
        if (part.severity, self.example) > (self.severity, part.example) {
            (self.example, self.example_id) = (part.example, part.example_id);
        }
        if part.subject < self.subject {
            self.subject = part.subject;
        }
        self.severity = self.severity.max(part.severity);
        self.span = self.span.plus(part.span);
        self.indicators.extend(part.indicators);
    }
}

/// The answer to [`Store::triage_where`](super::Store::triage_where).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TriageSet {
    /// How many alerts match.
    pub alerts: u64,
    /// How many groups they form.
    pub total: u64,
    /// The groups of the worst severities, by falling severity and then in their examples' order.
    pub groups: Vec<AlertGroup>,
}

impl TriageSet {
    /// A set whose groups are already joined and in order.
    pub fn new(alerts: u64, total: u64, groups: Vec<AlertGroup>) -> Self {
        Self { alerts, total, groups }
    }

    /// Joins the parts of each group, and keeps the groups of the worst severities: whole
    /// severities, as few as give `at_least` groups. Severity ranks first, so no other group
    /// can be among the first `at_least`.
    pub fn merge(parts: impl IntoIterator<Item = AlertGroup>, at_least: usize) -> Self {
        let mut merged: HashMap<_, AlertGroup> = HashMap::new();
        for part in parts {
            match merged.entry(part.name()) {
                Entry::Occupied(group) => group.into_mut().absorb(part),
                Entry::Vacant(entry) => drop(entry.insert(part)),
            }
        }
        let mut groups: Vec<_> = merged.into_values().collect();
        let alerts = groups.iter().map(|group| group.span.count).sum();
        let total = groups.len() as u64;
        groups.sort_unstable_by(|a, b| (b.severity, a.example).cmp(&(a.severity, b.example)));
        if let Some(least) = groups.get(at_least.saturating_sub(1)).map(|group| group.severity) {
            groups.retain(|group| group.severity >= least);
        }
        groups.iter_mut().for_each(AlertGroup::order_indicators);
        Self { alerts, total, groups }
    }
}

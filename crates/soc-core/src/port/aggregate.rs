//! Counts over alerts, and the rules for merging them that every store shares.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::Grouping;
use crate::record::{Alert, Severity, Status, Technique, Time};
use crate::text::Untrusted;

/// How many alerts there are, and between which times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Span {
    /// How many.
    pub count: u64,
    /// The earliest `timestamp` among them.
    pub first: Option<Time>,
    /// The latest.
    pub last: Option<Time>,
}

impl Span {
    /// The span of one alert.
    pub fn at(time: Option<Time>) -> Self {
        Self { count: 1, first: time, last: time }
    }

    /// The span of two sets of alerts together.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            first: self.first.into_iter().chain(other.first).min(),
            last: self.last.max(other.last),
        }
    }
}

/// What alerts can be counted by. [`Dimension::keys_of`] is the definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the alert's field of that name, or its time in UTC")]
pub enum Dimension {
    Severity,
    Title,
    Host,
    User,
    SrcIp,
    DestIp,
    Technique,
    Status,
    Source,
    Incident,
    Hour,
    Day,
}

impl Dimension {
    /// The width of a bucket, for `Hour` and `Day`.
    pub fn step(self) -> Option<Duration> {
        match self {
            Self::Hour => Some(Duration::from_hours(1)),
            Self::Day => Some(Duration::from_hours(24)),
            _ => None,
        }
    }

    /// The groups that an alert counts in. Only techniques give more than one.
    pub fn keys_of(self, alert: &Alert) -> Vec<GroupKey> {
        let key = match self {
            Self::Severity => Some(GroupKey::Severity(alert.severity)),
            Self::Title => alert.title.clone().map(GroupKey::Text),
            Self::Host => alert.host.clone().map(GroupKey::Text),
            Self::User => alert.user.clone().map(GroupKey::Text),
            Self::SrcIp => alert.src_ip.map(GroupKey::Address),
            Self::DestIp => alert.dest_ip.map(GroupKey::Address),
            Self::Technique => {
                return alert.techniques.iter().cloned().map(GroupKey::Technique).collect();
            }
            Self::Status => Some(GroupKey::Status(alert.status)),
            Self::Source => Some(GroupKey::Text(alert.source.clone())),
            Self::Incident => alert.incident.clone().map(GroupKey::Text),
            Self::Hour | Self::Day => alert
                .timestamp
                .zip(self.step())
                .map(|(time, step)| GroupKey::Time(time.floor(step))),
        };
        key.into_iter().collect()
    }

    fn ignores_case(self) -> bool {
        matches!(self, Self::Host | Self::User | Self::Source)
    }
}

/// The value that the alerts of a group share.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum GroupKey {
    /// A severity.
    Severity(Severity),
    /// A status.
    Status(Status),
    /// A title, host, user, source or incident.
    Text(Untrusted),
    /// An address.
    Address(IpAddr),
    /// A technique.
    Technique(Technique),
    /// The start of an hour or day.
    Time(Time),
}

/// Alerts counted by one dimension.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Groups {
    /// The largest groups, largest first and then in the order of their keys.
    pub largest: Vec<(GroupKey, u64)>,
    /// The sum of the groups that are left out.
    pub rest: u64,
    /// How many alerts have no value.
    pub missing: u64,
}

impl Groups {
    /// Adds up counts and keeps the `limit` largest groups. Hosts, users and sources that differ
    /// only in letter case are one group, under the spelling that sorts first.
    pub fn tally(
        dimension: Dimension,
        counts: impl IntoIterator<Item = (GroupKey, u64)>,
        missing: u64,
        limit: usize,
    ) -> Self {
        let mut merged: HashMap<GroupKey, (GroupKey, u64)> = HashMap::new();
        for (key, count) in counts {
            let shared = match &key {
                GroupKey::Text(text) if dimension.ignores_case() => GroupKey::Text(text.folded()),
                other => other.clone(),
            };
            let (spelling, sum) = merged.entry(shared).or_insert_with(|| (key.clone(), 0));
            *sum += count;
            if key < *spelling {
                *spelling = key;
            }
        }
        let mut largest: Vec<_> = merged.into_values().collect();
        largest.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let rest = largest.drain(limit.min(largest.len())..).map(|(_, count)| count).sum();
        Self { largest, rest, missing }
    }

    /// Adds the sum of further groups that are left out.
    #[must_use]
    pub fn plus_rest(self, rest: u64) -> Self {
        Self { rest: self.rest + rest, ..self }
    }
}

/// The answer to [`Store::aggregate_where`](super::Store::aggregate_where).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// All the matching alerts.
    pub span: Span,
    /// The groups of each dimension that was asked for, in that order.
    pub groups: Vec<Groups>,
}

impl Summary {
    /// The summary of these alerts.
    pub fn new(span: Span, groups: Vec<Groups>) -> Self {
        Self { span, groups }
    }

    /// Counts alerts that are at hand.
    pub(crate) fn of(alerts: &[&Alert], grouping: &Grouping) -> Self {
        let count_by = |dimension: Dimension, limit| {
            let keys: Vec<_> = alerts.iter().map(|alert| dimension.keys_of(alert)).collect();
            let missing = keys.iter().filter(|keys| keys.is_empty()).count() as u64;
            Groups::tally(dimension, keys.into_iter().flatten().map(|key| (key, 1)), missing, limit)
        };
        let groups = match grouping {
            Grouping::None => Vec::new(),
            Grouping::Each { dimensions, limit } => {
                dimensions.iter().map(|dimension| count_by(*dimension, *limit)).collect()
            }
        };
        let spans = alerts.iter().map(|alert| Span::at(alert.timestamp));
        Self { span: spans.fold(Span::default(), Span::plus), groups }
    }
}

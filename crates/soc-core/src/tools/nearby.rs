//! The alerts and events around one record, for `get_alert`.

use std::collections::HashSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::entity_events::EventCount;
use super::namesakes::Role;
use crate::answer::{Shown, Sources};
use crate::port::{Condition, PortError, Question};
use crate::record::{Alert, RecordKind, Time};
use crate::text::Untrusted;
use crate::tool::{Call, OfEvents};
use crate::view::{AlertBrief, first};

const NEARBY: Duration = Duration::from_hours(1);
/// How many of an alert's further hosts are looked at, and how many of its further users.
const FURTHER: usize = 3;

/// Other records within an hour of it that share a host, a user, or without a host its source.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Nearby {
    same: &'static str,
    /// Which of its further hosts or users they share.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<Shown>,
    /// Of alerts. Null where they could not be searched.
    total: Option<u64>,
    alerts: Vec<AlertBrief>,
    #[serde(skip_serializing_if = "Option::is_none")]
    events: OfEvents<EventCount>,
}

impl Nearby {
    /// Each with its `rows` closest alerts. Unless `is_alert`, the alert stands in for an event.
    pub(super) fn all(
        alert: &Alert,
        is_alert: bool,
        rows: usize,
        sources: &Sources<'_>,
        call: &Call<'_>,
    ) -> Result<Vec<Self>, PortError> {
        let Some((time, (start, end))) = alert.timestamp.zip(alert.span()) else {
            return Ok(Vec::new());
        };
        let (start, end) = (start.minus(NEARBY), end.plus(NEARBY));
        let closest = |condition: &Condition| {
            let during = |since, until| between(since, until).and(condition.clone());
            // Two searches, as each gives its newest: in a burst, one would miss what led up to it.
            let (mut total, mut others) = (0, Vec::new());
            for half in [during(start, time), during(time, end)] {
                let page = call.store.search_where(call.cx, &half, None, 5 * rows)?;
                total += page.total;
                others.extend(page.alerts.into_iter().map(|(other, _)| other));
            }
            // An alert that spans the moment between the two is in both.
            let is_all_read = total <= others.len() as u64;
            let mut seen = HashSet::from([alert.identity.key()]);
            others.retain(|other| seen.insert(other.identity.key()));
            let total = match is_all_read {
                true => others.len() as u64,
                false => call.total(&during(start, end))?.saturating_sub(is_alert.into()),
            };
            others.sort_by_key(|other| {
                other.span().map(|(first, last)| first.since(time).max(time.since(last)))
            });
            let alerts = others.iter().take(rows).map(|one| AlertBrief::of(one, call.text));
            Ok((total, alerts.collect()))
        };
        let around = |(same, name, condition): (_, Option<&Untrusted>, Condition)| {
            let (total, alerts) = match is_alert {
                true => Some(closest(&condition)?),
                false => sources.also(RecordKind::Alerts, || closest(&condition))?,
            }
            .unzip();
            let window = between(start, end);
            let events = call.of_events(sources, || match &condition {
                Condition::Host(name) => EventCount::named(name, Role::Host, &window, call),
                Condition::User(name) => EventCount::named(name, Role::User, &window, call),
                other => EventCount::of(&window.clone().and(other.clone()), call),
            })?;
            let name = name.and_then(|name| call.text.short_line(name, 128));
            Ok(Self { same, name, total, alerts: alerts.unwrap_or_default(), events })
        };
        shared(alert).into_iter().map(around).collect()
    }

    /// How many rows the lists have together.
    pub(super) fn count(all: &[Self]) -> usize {
        all.iter().map(|one| one.alerts.len()).sum()
    }

    /// With so many different alerts in all: the closest of each list, then the second closest.
    pub(super) fn each_once(all: &[Self], rows: usize) -> Vec<Self> {
        let mut fewer =
            Vec::from_iter(all.iter().map(|one| Self { alerts: Vec::new(), ..one.clone() }));
        let mut listed = Vec::new();
        for place in 0..Self::count(all) {
            for (whole, part) in all.iter().zip(&mut fewer) {
                let row = whole.alerts.get(place).filter(|row| !listed.contains(row));
                if let Some(row) = row.filter(|_| listed.len() < rows) {
                    listed.push(row);
                    part.alerts.push(row.clone());
                }
            }
        }
        fewer
    }

    pub(super) fn with_rows(&self, rows: usize) -> Self {
        let events = self.events.as_ref().map(|events| Some(events.as_ref()?.with_rows(rows)));
        Self { name: self.name.clone(), alerts: first(&self.alerts, rows), events, ..*self }
    }
}

fn between(since: Time, until: Time) -> Question {
    Condition::Time { since: Some(since), until: Some(until) }.into()
}

fn shared(alert: &Alert) -> Vec<(&'static str, Option<&Untrusted>, Condition)> {
    let mut shared = Vec::new();
    shared.extend(alert.host.iter().map(|host| ("host", None, Condition::Host(host.folded()))));
    shared.extend(alert.user.iter().map(|user| ("user", None, Condition::User(user.folded()))));
    if alert.host.is_none() {
        shared.extend(alert.src_ip.map(|ip| ("src_ip", None, Condition::Ip(ip.into()))));
    }
    for host in alert.other_hosts.iter().take(FURTHER) {
        shared.push(("other_host", Some(host), Condition::Host(host.folded())));
    }
    for user in alert.other_users.iter().take(FURTHER) {
        shared.push(("other_user", Some(user), Condition::User(user.folded())));
    }
    shared
}

//! The alerts around one alert, for `get_alert`.

use std::collections::HashSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::Shown;
use crate::port::{Condition, PortError, Question};
use crate::record::Alert;
use crate::text::Untrusted;
use crate::tool::Call;
use crate::view::{AlertBrief, first};

const NEARBY: Duration = Duration::from_hours(1);
/// How many of an alert's further hosts are looked at, and how many of its further users.
const FURTHER: usize = 3;

/// Other alerts within an hour of it that share a host, a user, or without a host its source.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Nearby {
    same: &'static str,
    /// Which of its further hosts or users they share.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<Shown>,
    total: u64,
    alerts: Vec<AlertBrief>,
}

impl Nearby {
    /// Each with its `rows` closest alerts.
    pub(super) fn all(alert: &Alert, rows: usize, call: &Call<'_>) -> Result<Vec<Self>, PortError> {
        let Some((time, (start, end))) = alert.timestamp.zip(alert.span()) else {
            return Ok(Vec::new());
        };
        let (start, end) = (start.minus(NEARBY), end.plus(NEARBY));
        let around = |(same, name, condition): (_, Option<&Untrusted>, Condition)| {
            let between = |since, until| {
                let window = Condition::Time { since: Some(since), until: Some(until) };
                Question::from(window).and(condition.clone())
            };
            // Two searches, as each gives its newest: in a burst, one would miss what led up to it.
            let (mut total, mut others) = (0, Vec::new());
            for half in [between(start, time), between(time, end)] {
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
                false => call.total(&between(start, end))?.saturating_sub(1),
            };
            others.sort_by_key(|other| {
                other.span().map(|(first, last)| first.since(time).max(time.since(last)))
            });
            let alerts = others.iter().take(rows).map(|one| AlertBrief::of(one, call.text));
            let name = name.and_then(|name| call.text.short_line(name, 128));
            Ok(Self { same, name, total, alerts: alerts.collect() })
        };
        shared(alert).into_iter().map(around).collect()
    }

    pub(super) fn with_rows(&self, rows: usize) -> Self {
        Self { name: self.name.clone(), alerts: first(&self.alerts, rows), ..*self }
    }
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

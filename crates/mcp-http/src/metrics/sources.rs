//! The state and age of each source.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use prometheus_client::registry::Registry;
use soc_core::port::{Health, SourceStatus};
use soc_core::record::Time;

use super::Gauges;

/// Each file of a folder is a source, so their number has no limit of its own.
const MAX_NAMED: usize = 200;
const MAX_NAME_BYTES: usize = 200;

/// The sources of one name and kind, which are one series.
#[derive(Default)]
struct Row {
    /// The worst of them.
    state: Health,
    records: u64,
    changed: Option<Time>,
    polled: Option<Time>,
}

pub(super) fn register(sources: &[SourceStatus], now: Time, registry: &mut Registry) {
    let mut rows = BTreeMap::<_, Row>::new();
    for source in sources {
        let kind = source.kind.map_or("unknown", |kind| kind.as_str());
        let row = rows.entry((source.name.shortened(MAX_NAME_BYTES), kind)).or_default();
        row.state = row.state.max(source.health(now));
        row.records += source.records;
        row.changed = row.changed.max(source.last_change());
        row.polled = row.polled.max(source.poll.as_ref().and_then(|poll| poll.last_success));
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|(_, row)| Reverse(row.state));

    let [counts, states, records, ages, poll_ages] = [(); 5].map(|()| Gauges::default());
    let set = |gauges: &Gauges, labels: &Vec<_>, value: u64| {
        gauges.get_or_create(labels).set(value.try_into().unwrap_or(i64::MAX));
    };
    for &(health, state) in Health::NAMES {
        let count = rows.iter().filter(|(_, row)| row.state == health).count();
        set(&counts, &vec![("state", state.into())], count as u64);
    }
    // guard: metrics_sources_bounded
    for ((name, kind), row) in rows.into_iter().take(MAX_NAMED) {
        let mut labels = vec![("source", name), ("kind", kind.into())];
        set(&records, &labels, row.records);
        for (gauges, time) in [(&ages, row.changed), (&poll_ages, row.polled)] {
            if let Some(time) = time {
                set(gauges, &labels, now.since(time).as_secs());
            }
        }
        labels.push(("state", row.state.as_str().into()));
        set(&states, &labels, 1);
    }
    registry.register("sources", "Sources in each state", counts);
    registry.register("source_state", "The state that a source is in", states);
    registry.register("source_records", "Records that a source serves", records);
    registry.register("source_age_seconds", "Time since a source last changed", ages);
    registry.register("source_poll_age_seconds", "Time since a service was read", poll_ages);
}

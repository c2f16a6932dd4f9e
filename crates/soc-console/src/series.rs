//! The figures behind the chart, as `count_alerts` gives them.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use soc_core::Dashboard;
use soc_core::port::Context;
use soc_core::record::{Severity, Time};

pub(crate) const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);
/// Each bucket counts all its alerts, those from medium up, and those from high up.
const MIN_SEVERITIES: [Option<Severity>; 3] = [None, Some(Severity::Medium), Some(Severity::High)];
/// The most buckets that `count_alerts` returns.
const BUCKETS_PER_CALL: usize = 50;

pub(crate) struct Series {
    pub(crate) step: Duration,
    /// Each bucket's start, and its count for each of [`MIN_SEVERITIES`].
    pub(crate) buckets: Vec<(Time, [u64; 3])>,
    /// Whether every answer's coverage was complete.
    pub(crate) complete: bool,
}

#[derive(Deserialize)]
struct Counts {
    buckets: Vec<Bucket>,
    coverage: Coverage,
}

#[derive(Deserialize)]
struct Bucket {
    key: Time,
    count: u64,
}

#[derive(Deserialize)]
struct Coverage {
    complete: bool,
}

impl Series {
    /// Counts by the hour or the day, whichever suits the time from `oldest` to `end`. `None` if a
    /// call is refused.
    pub(crate) fn count(
        dashboard: &Dashboard,
        oldest: Option<Time>,
        end: Time,
        cx: &Context,
    ) -> Option<Self> {
        let days = oldest
            .map_or(30, |oldest| end.floor(DAY).since(oldest.floor(DAY)).as_secs() / 86_400 + 1);
        let (interval, step, bars) = match days {
            ..=1 => ("hour", HOUR, 24),
            2..=4 => ("hour", HOUR, 24 * days),
            _ => ("day", DAY, days.min(30)),
        };
        let bars = u32::try_from(bars).unwrap_or(30);
        let first = end.floor(step).minus(step * (bars - 1));
        let mut buckets: Vec<_> = (0..bars).map(|bar| (first.plus(step * bar), [0; 3])).collect();
        let mut complete = true;
        for window in buckets.chunks_mut(BUCKETS_PER_CALL) {
            let (since, until) = (window.first()?.0, window.last()?.0.plus(step));
            for (layer, min_severity) in MIN_SEVERITIES.into_iter().enumerate() {
                let arguments = json!({
                    "interval": interval,
                    "since": since,
                    "until": until,
                    "min_severity": min_severity.map(Severity::as_str),
                    "limit": BUCKETS_PER_CALL,
                });
                let answer = dashboard.count_alerts(&arguments, cx).ok()?;
                let counted = Counts::deserialize(answer.value()).ok()?;
                // guard: console_coverage
                complete &= counted.coverage.complete;
                for (start, counts) in window.iter_mut() {
                    let found = counted.buckets.iter().find(|bucket| bucket.key == *start);
                    *counts.get_mut(layer)? = found.map_or(0, |bucket| bucket.count);
                }
            }
        }
        Some(Self { step, buckets, complete })
    }
}

//! One source's records over a time that ends now, and the gaps in them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use soc_core::Dashboard;
use soc_core::port::{Context, Counts, SourceState, SourceStatus};
use soc_core::record::{Collection, RecordKind, Time};

const DAY: Duration = Duration::from_hours(24);
/// A pause is a gap if it is so many times the mean time between the source's records.
const UNUSUAL: u32 = 8;
const SHORTEST_GAP: Duration = Duration::from_mins(30);

/// How far back the charts reach. `None` lets each source's records decide.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "&str")]
pub(super) struct Range(Option<Scale>);

/// A name, the width of a bar, and how many bars there are.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Scale(&'static str, Duration, u16);

const LONGEST: Scale = Scale("5 years", Duration::from_hours(24 * 20), 92);

impl Range {
    pub(super) const ALL: [Self; 6] = [
        Self(None),
        Self(Some(Scale("2 days", Duration::from_mins(30), 96))),
        Self(Some(Scale("7 days", Duration::from_hours(2), 84))),
        Self(Some(Scale("30 days", Duration::from_hours(8), 90))),
        Self(Some(Scale("1 year", Duration::from_hours(24 * 4), 92))),
        Self(Some(LONGEST)),
    ];

    pub(super) fn name(self) -> &'static str {
        self.0.map_or("Fit each source", |scale| scale.0)
    }

    /// By default, up to a month of the source's records, and always its newest.
    fn scale(self, source: &SourceStatus, now: Time) -> Scale {
        let age = |time: Option<Time>| time.map_or(Duration::ZERO, |time| now.since(time));
        let wanted = age(source.oldest).min(DAY * 29).max(age(source.newest) * 5 / 4);
        let fits = |Scale(_, step, bars): &Scale| *step * u32::from(bars - 1) >= wanted;
        let fitting = || Self::ALL.iter().filter_map(|range| range.0).find(fits);
        self.0.or_else(fitting).unwrap_or(LONGEST)
    }
}

impl TryFrom<String> for Range {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Self::ALL.into_iter().find(|range| range.name() == name).ok_or("no such range")
    }
}

impl From<Range> for &str {
    fn from(range: Range) -> Self {
        range.name()
    }
}

pub(super) struct History {
    /// The name of its range.
    pub(super) range: &'static str,
    pub(super) since: Time,
    pub(super) now: Time,
    pub(super) step: Duration,
    /// The start and the count of each bar that has records, oldest first.
    pub(super) bars: Vec<(Time, u64)>,
    /// The unusual pauses between records.
    pub(super) gaps: Vec<(Time, Time)>,
    /// The newest record's time, if the pause since then is unusual.
    pub(super) silent_since: Option<Time>,
    /// Whether all records were counted. If not, no pause is called a gap.
    pub(super) complete: bool,
    /// The time of the source's newest record.
    pub(super) newest: Option<Time>,
}

pub(super) fn collection(source: &SourceStatus) -> Option<Collection> {
    match source.kind? {
        RecordKind::Alerts => Some(Collection::Alerts),
        RecordKind::Events => Some(Collection::Events),
        _ => None,
    }
}

impl History {
    /// `None` for a source of another kind, and if the count fails.
    pub(super) fn count(
        dashboard: &Dashboard,
        source: &SourceStatus,
        range: Range,
        cx: &Context,
    ) -> Option<Self> {
        let (of, now) = (collection(source)?, cx.now());
        let Scale(range, step, bars) = range.scale(source, now);
        let since = now.floor(step).minus(step * u32::from(bars - 1));
        let counts = dashboard.count_over_time(of, &source.name, since, step, bars, cx).ok()?;
        let is_whole = cx.gaps().iter().all(|gap| gap.source != source.name);
        // guard: console_source_uncounted
        let complete = is_whole && source.state == SourceState::Ready;
        let bars =
            counts.groups.iter().rev().filter_map(|it| Some((it.bucket?, it.totals.span.count)));
        let mut history = Self {
            range,
            since,
            now,
            step,
            bars: bars.collect(),
            gaps: Vec::new(),
            silent_since: None,
            complete,
            newest: source.newest,
        };
        if complete {
            history.find_gaps(&counts, source);
        }
        Some(history)
    }

    fn find_gaps(&mut self, counts: &Counts, source: &SourceStatus) {
        let runs = counts.groups.iter().rev().filter_map(|group| {
            let (start, span) = (group.bucket?, group.totals.span);
            Some((span.first.unwrap_or(start), span.last.unwrap_or(start.plus(self.step))))
        });
        // Before a source's first record there is no gap.
        let earlier =
            source.oldest.filter(|oldest| *oldest < self.since).map(|_| (self.since, self.since));
        let runs: Vec<_> = earlier.into_iter().chain(runs).collect();
        let Some(((first, _), (_, last))) = runs.first().copied().zip(runs.last().copied()) else {
            return;
        };
        let records: u64 = self.bars.iter().map(|(_, count)| count).sum();
        let mean = last.since(first) / u32::try_from(records.max(1)).unwrap_or(u32::MAX);
        // However few the records, a quarter of the chart without any is worth a look.
        let usual = (mean * UNUSUAL).min(self.now.since(self.since) / 4).max(SHORTEST_GAP);

        let pauses = runs.array_windows().map(|[before, after]| (before.1, after.0));
        self.gaps = pauses.filter(|(from, to)| to.since(*from) > usual.max(self.step)).collect();
        // An alert that repeats is counted at its start, and may have lasted until later.
        let last = source.newest.filter(|newest| *newest <= self.now).unwrap_or(last);
        self.silent_since = Some(last).filter(|last| self.now.since(*last) > usual);
    }
}

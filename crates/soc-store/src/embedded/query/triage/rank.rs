//! Picks the groups that a triage shows first, without building the others.

#![expect(clippy::indexing_slicing, reason = "each list is sized for what it is indexed by")]

use std::cmp::Reverse;
use std::sync::Mutex;

use rayon::prelude::*;
use soc_core::port::{Context, PortError, Ranking};
use soc_core::record::{Indicator, Severity};
use soc_core::text::Untrusted;

use super::groups::{Groups, Numbered, Numbering};
use super::{sort_key, subject_of};
use crate::embedded::query::Answer;
use crate::embedded::query::mentions::Watched;
use crate::embedded::query::search::SortKey;
use crate::embedded::segment::Number;
use crate::embedded::{FastMap, locked};

/// What the alerts of the groups add to their ranks.
#[derive(Default)]
struct Evidence {
    /// For each group, its newest alert of the worst severity.
    examples: Vec<SortKey>,
    /// For each subject, an alert about it: one more than its segment's place, and its document.
    witnesses: Vec<(u32, u32)>,
    /// The mentions that pass the list, numbered, and each group with each of its own.
    keys: FastMap<Untrusted, u32>,
    mentions: Vec<(u32, u32)>,
}

impl Evidence {
    fn gather(
        cx: &Context,
        alerts: &Numbering<'_>,
        groups: &Groups,
        by: &Ranking<'_>,
    ) -> Answer<Self> {
        let (examples, witnesses) = (vec![(0, 0); groups.len()], vec![(0, 0); alerts.subjects]);
        let (all, list) = (Mutex::new(Self { examples, witnesses, ..Self::default() }), by.list);
        let add = |(place, own): (usize, &Numbered<'_>)| {
            cx.go_on()?;
            let (segment, mut watched) = (own.segment, Watched::new(own.segment, list));
            let (mut worst, mut mentions) = (Vec::new(), Vec::new());
            let severity = segment.column(Number::Severity).reader();
            own.for_each_in(groups, |doc, group| {
                watched.for_each(doc, |key| mentions.push((group as u32, key)));
                if severity(doc) == groups.severity(group) {
                    worst.push((group, doc, sort_key(segment, doc)));
                }
            });
            mentions.sort_unstable();
            mentions.dedup();
            let all = &mut *locked(&all);
            for (group, doc, example) in worst {
                all.examples[group] = example.max(all.examples[group]);
                all.witnesses[groups.subject(group)] = (place as u32 + 1, doc);
            }
            let numbers = Vec::from_iter(watched.passing.into_iter().map(|key| {
                let next = all.keys.len() as u32;
                *all.keys.entry(key).or_insert(next)
            }));
            all.mentions.extend(mentions.into_iter().map(|(group, key)| (group, numbers[key])));
            Ok::<_, PortError>(())
        };
        alerts.segments.par_iter().enumerate().with_max_len(1).try_for_each(add)?;
        Ok(std::mem::take(&mut *locked(&all)))
    }
}

/// Keeps the first groups. `frequencies` has how many of all alerts have each title.
pub(super) fn keep_first(
    cx: &Context,
    groups: &mut Groups,
    (alerts, frequencies): (&Numbering<'_>, &[u64]),
    by: &Ranking<'_>,
) -> Answer<()> {
    if groups.len() <= by.first {
        return Ok(());
    }
    let Evidence { examples, witnesses, keys, mentions } =
        Evidence::gather(cx, alerts, groups, by)?;
    let mut keys = Vec::from_iter(keys);
    keys.sort_unstable_by_key(|(_, number)| *number);
    let indicators: Vec<_> = keys.par_iter().map(|(key, _)| Indicator::of_key(key.raw())).collect();
    let (verdicts, mut intel) = ((by.intel)(&indicators)?, vec![None; groups.len()]);
    for (group, key) in mentions {
        let own = &mut intel[group as usize];
        *own = verdicts.get(key as usize).copied().flatten().max(*own);
    }

    cx.go_on()?;
    let weigh = by.criticality;
    let criticality = |(place, doc): &(u32, u32)| match place.checked_sub(1) {
        Some(place) => weigh(&subject_of(alerts.segments[place as usize].segment, *doc)),
        None => Severity::default(),
    };
    let criticalities: Vec<_> = witnesses.par_iter().with_min_len(1024).map(criticality).collect();
    let titles = Vec::from_iter(groups.titles().map(|title| title as u32));
    let rank = |place: &u32| {
        let place = *place as usize;
        let weight = (groups.severity(place), intel[place], criticalities[groups.subject(place)]);
        (Reverse(weight), frequencies[titles[place] as usize], Reverse(examples[place]))
    };
    let mut places = Vec::from_iter(0..groups.len() as u32);
    places.select_nth_unstable_by_key(by.first, rank);
    let mut is_first = vec![false; places.len()];
    places.iter().take(by.first).for_each(|place| is_first[*place as usize] = true);
    groups.retain(|place, _| is_first[place]);
    Ok(())
}

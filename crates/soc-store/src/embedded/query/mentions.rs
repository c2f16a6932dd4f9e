//! The mentions of alerts and events that pass a watchlist. Each different key of a segment is
//! tested once, and no record is read.

use std::sync::Mutex;

use rayon::prelude::*;
use soc_core::port::{Context, Mentions, Question, Watchlist};
use soc_core::record::Collection;
use soc_core::text::Untrusted;

use super::{Answer, Times};
use crate::embedded::bitset::BitSet;
use crate::embedded::locked;
use crate::embedded::segment::{AlertMentions, Number, Segment};
use crate::embedded::snapshot::Snapshot;

const UNTESTED: u32 = 0;
const FAILS: u32 = 1;
const FIRST_PASSING: u32 = 2;

/// The mentions of one segment's alerts that pass a list.
pub(super) struct Watched<'s> {
    list: &'s Watchlist,
    mentions: Option<&'s AlertMentions>,
    /// What is known of each of the segment's keys. Those that pass are numbered as they are met.
    states: Vec<u32>,
    pub(super) passing: Vec<Untrusted>,
    buffer: Vec<u8>,
}

impl<'s> Watched<'s> {
    pub(super) fn new(segment: &'s Segment, list: &'s Watchlist) -> Self {
        let mentions = segment.fields.alert_mentions.as_ref().filter(|_| !list.is_empty());
        Self { list, mentions, states: Vec::new(), passing: Vec::new(), buffer: Vec::new() }
    }

    /// Calls `found` with the place of each in `passing`.
    pub(super) fn for_each(&mut self, doc: u32, mut found: impl FnMut(usize)) {
        let Some(mentions) = self.mentions else { return };
        if self.states.is_empty() {
            self.states = vec![UNTESTED; mentions.len()];
        }
        for number in mentions.of(doc) {
            let Some(state) = self.states.get_mut(number as usize) else { continue };
            if *state == UNTESTED {
                let key = mentions.key(number, &mut self.buffer);
                let passes = self.list.passes(key);
                *state = if passes { FIRST_PASSING + self.passing.len() as u32 } else { FAILS };
                self.passing.extend(passes.then(|| key.into()));
            }
            state.checked_sub(FIRST_PASSING).into_iter().for_each(|place| found(place as usize));
        }
    }
}

fn in_alerts(segment: &Segment, docs: &BitSet, list: &Watchlist) -> Vec<(Untrusted, Times)> {
    let (mut mentions, mut all) = (Watched::new(segment, list), Vec::new());
    let time = segment.column(Number::Time).reader();
    docs.iter().for_each(|doc| {
        mentions.for_each(doc, |place| {
            all.resize(all.len().max(place + 1), Times::default());
            if let Some(times) = all.get_mut(place) {
                times.add(time(doc));
            }
        });
    });
    mentions.passing.into_iter().zip(all).collect()
}

fn in_events(
    segment: &Segment,
    docs: &BitSet,
    list: &Watchlist,
) -> Answer<Vec<(Untrusted, Times)>> {
    let passing = segment.fields.passing(list, |term| Vec::from_iter(segment.postings(term)))?;
    let time = segment.column(Number::Time).reader();
    let mut all = vec![Times::default(); passing.keys.len()];
    passing.for_each(docs, |doc, number| {
        if let Some(times) = all.get_mut(number) {
            times.add(time(doc));
        }
    });
    Ok(passing.keys.into_iter().zip(all).filter(|(_, times)| times.count > 0).collect())
}

impl Snapshot {
    pub(in crate::embedded) fn mentions(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        list: &Watchlist,
    ) -> Answer<Mentions> {
        let all = Mutex::new(Mentions::default());
        let add = |(segment, docs): &(&Segment, BitSet)| -> Answer<()> {
            cx.go_on()?;
            let own = match of {
                Collection::Alerts => in_alerts(segment, docs, list),
                Collection::Events => in_events(segment, docs, list)?,
            };
            let mut all = locked(&all);
            Ok(own.into_iter().try_for_each(|(key, times)| all.add(key, times.span()))?)
        };
        self.select_in(cx, of, question)?.par_iter().with_max_len(1).try_for_each(add)?;
        Ok(std::mem::take(&mut *locked(&all)))
    }
}

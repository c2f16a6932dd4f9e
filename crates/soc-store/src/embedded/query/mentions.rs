//! The mentions of alerts and events that pass a watchlist. Each different key of a segment is
//! tested once, and no record is read.

use std::sync::Mutex;

use rayon::prelude::*;
use soc_core::port::{Context, Mentions, Question, Watchlist};
use soc_core::record::{Collection, Indicator};
use soc_core::text::Untrusted;

use super::{Answer, Times, text};
use crate::embedded::bitset::BitSet;
use crate::embedded::locked;
use crate::embedded::segment::{Label, Labels, Number, Segment};
use crate::embedded::snapshot::Snapshot;

const UNTESTED: u32 = 0;
const FAILS: u32 = 1;
const FIRST_PASSING: u32 = 2;

/// The mentions of one segment's alerts that pass a list.
pub(super) struct AlertMentions<'s, 'l> {
    list: &'l Watchlist,
    /// With what is known of each of their strings. Those that pass are numbered as they are met.
    columns: [(Label, &'s Labels, Vec<u32>); 2],
    passing: Vec<&'s [u8]>,
}

impl<'s, 'l> AlertMentions<'s, 'l> {
    pub(super) fn new(segment: &'s Segment, list: &'l Watchlist) -> Self {
        let column = |label| {
            let labels = segment.labels(label);
            (label, labels, vec![UNTESTED; labels.strings.len()])
        };
        Self { list, columns: [Label::Indicator, Label::Mention].map(column), passing: Vec::new() }
    }

    /// Calls `found` with the number and the key of each.
    pub(super) fn for_each(&mut self, doc: u32, mut found: impl FnMut(usize, &'s [u8])) {
        if self.list.is_empty() {
            return;
        }
        for (label, labels, states) in &mut self.columns {
            for number in labels.all_of(doc) {
                let Some(state) = states.get_mut(number) else { continue };
                if *state == UNTESTED {
                    let (bytes, next) = (labels.strings.get(number), self.passing.len() as u32);
                    let key = text(bytes);
                    let is_key = || *label == Label::Mention || Indicator::parse(&key).key() == key;
                    let passes = self.list.passes(&key) && is_key();
                    *state = if passes { FIRST_PASSING + next } else { FAILS };
                    self.passing.extend(passes.then_some(bytes));
                }
                let place = state.checked_sub(FIRST_PASSING).map(|place| place as usize);
                if let Some((place, key)) = place.and_then(|it| Some((it, self.passing.get(it)?))) {
                    found(place, key);
                }
            }
        }
    }
}

fn in_alerts(segment: &Segment, docs: &BitSet, list: &Watchlist) -> Vec<(Untrusted, Times)> {
    let (mut mentions, mut all) = (AlertMentions::new(segment, list), Vec::new());
    let time = segment.column(Number::Time).reader();
    docs.iter().for_each(|doc| {
        mentions.for_each(doc, |number, key| {
            if number == all.len() {
                all.push((text(key).as_ref().into(), Times::default()));
            }
            if let Some((_, times)) = all.get_mut(number) {
                times.add(time(doc));
            }
        });
    });
    all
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

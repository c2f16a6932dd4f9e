//! Groups alerts by title and subject. A first pass over the columns finds each group's severity;
//! only the groups of the severities that are kept are then built.

use std::cmp::Reverse;

use soc_core::port::{AlertGroup, Context, Position, Question, Subject, TriageSet, Watchlist};
use soc_core::record::{Indicator, Key, Severity};

use super::mentions::AlertMentions;
use super::search::SortKey;
use super::{Answer, Times, text};
use crate::embedded::FastMap;
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{Label, Labels, Number, Segment, bytes_address, number_time};
use crate::embedded::snapshot::Snapshot;

/// Numbers the strings of one column across segments, from 1.
#[derive(Default)]
struct Numbering<'s> {
    all: FastMap<&'s [u8], u32>,
    /// By the present segment's own numbers; 0 until needed.
    known: Vec<u32>,
    labels: Option<&'s Labels>,
}

impl<'s> Numbering<'s> {
    fn enter(&mut self, labels: &'s Labels) {
        self.known = vec![0; labels.strings.len()];
        self.labels = Some(labels);
    }

    #[inline]
    fn of(&mut self, doc: u32) -> Option<u32> {
        let labels = self.labels?;
        let own = labels.of(doc)?;
        let known = self.known.get_mut(own)?;
        if *known == 0 {
            let next = self.all.len() as u32 + 1;
            *known = *self.all.entry(labels.keys.get(own)).or_insert(next);
        }
        Some(*known)
    }
}

/// The group of each selected alert in turn, and the worst severity of each group.
struct Grouping {
    group_of_alert: Vec<u32>,
    severities: Vec<u8>,
}

impl Grouping {
    fn of(cx: &Context, selected: &[(&Segment, BitSet)]) -> Answer<Self> {
        let (mut titles, mut hosts, mut addresses) = <(Numbering, Numbering, Numbering)>::default();
        let total = selected.iter().map(|(_, docs)| docs.count() as usize).sum();
        // For each title: its alerts' indexes, subjects and severities.
        let mut by_title: Vec<Vec<(u32, u32, u8)>> = Vec::new();
        let mut index = 0;
        for (segment, docs) in selected {
            cx.go_on()?;
            titles.enter(segment.labels(Label::Title));
            hosts.enter(segment.labels(Label::Host));
            addresses.enter(segment.labels(Label::SrcIp));
            let severities = segment.column(Number::Severity).reader();
            docs.iter().for_each(|doc| {
                let title = titles.of(doc).unwrap_or(0) as usize;
                let subject = match hosts.of(doc) {
                    Some(host) => host * 2 + 1,
                    None => addresses.of(doc).unwrap_or(0) * 2,
                };
                by_title.resize_with(by_title.len().max(title + 1), Vec::new);
                let alert = (index, subject, severities(doc) as u8);
                if let Some(alerts) = by_title.get_mut(title) {
                    alerts.push(alert);
                }
                index += 1;
            });
        }
        let subjects = hosts.all.len().max(addresses.all.len()) * 2 + 2;
        drop((titles, hosts, addresses));
        Ok(Self::by_subject(by_title, subjects, total))
    }

    /// Taking one title at a time spares a hash table of all the groups, which would not fit the
    /// processor's cache.
    #[expect(clippy::indexing_slicing, reason = "the lists are sized for every subject and alert")]
    fn by_subject(by_title: Vec<Vec<(u32, u32, u8)>>, subjects: usize, total: usize) -> Self {
        let (mut group_of_alert, mut severities) = (vec![0; total], Vec::new());
        // One more than the number of each subject's latest group.
        let mut latest = vec![0; subjects];
        for alerts in by_title {
            let of_earlier_titles = severities.len() as u32;
            for (index, subject, severity) in alerts {
                let latest = &mut latest[subject as usize];
                if *latest <= of_earlier_titles {
                    severities.push(severity);
                    *latest = severities.len() as u32;
                }
                let worst = &mut severities[*latest as usize - 1];
                *worst = severity.max(*worst);
                group_of_alert[index as usize] = *latest - 1;
            }
        }
        Self { group_of_alert, severities }
    }
}

/// A group that is kept, while its alerts are gathered.
#[derive(Default)]
struct GroupBuilder<'s> {
    title: Option<&'s [u8]>,
    host: Option<&'s [u8]>,
    address: Option<&'s [u8]>,
    times: Times,
    /// The severity and sort key of its example.
    example: (u64, SortKey),
    indicators: Vec<&'s [u8]>,
}

impl<'s> GroupBuilder<'s> {
    fn add(&mut self, segment: &'s Segment, doc: u32, severity: u8) {
        let string = |label| {
            let labels = segment.labels(label);
            labels.of(doc).map(|number| labels.strings.get(number))
        };
        if self.times.count == 0 {
            (self.title, self.address) = (string(Label::Title), string(Label::SrcIp));
        }
        self.host = self.host.into_iter().chain(string(Label::Host)).min();
        let time = segment.number(Number::Time, doc);
        self.times.add(time);
        if segment.number(Number::Severity, doc) == u64::from(severity) {
            let sort_key = (time, segment.number(Number::Key, doc));
            self.example = self.example.max((severity.into(), sort_key));
        }
    }

    fn add_indicator(&mut self, text: &'s [u8]) {
        // A group may have a million alerts and few indicators.
        if self.indicators.len() == self.indicators.capacity() && self.indicators.len() >= 64 {
            self.drop_repeats();
            self.indicators.reserve(self.indicators.len());
        }
        self.indicators.push(text);
    }

    fn drop_repeats(&mut self) {
        self.indicators.sort_unstable();
        self.indicators.dedup();
    }

    fn finish(mut self, read: fn(&str) -> Indicator) -> AlertGroup {
        self.drop_repeats();
        let mut indicators: Vec<_> =
            self.indicators.iter().map(|bytes| read(&text(bytes))).collect();
        indicators.sort_unstable();
        let address =
            self.address.and_then(bytes_address).map_or(Subject::Nothing, Subject::Address);
        let (severity, (time, key)) = self.example;
        let subject = self.host.map_or(address, |host| Subject::Host(text(host).as_ref().into()));
        let example = Position { time: number_time(time), key: Key(key) };
        let mut group = AlertGroup::new(subject, self.times.span(), example);
        group.title = self.title.map(|title| text(title).as_ref().into());
        group.severity = Severity::ALL.get(severity as usize).copied().unwrap_or_default();
        group.indicators = indicators;
        group
    }
}

impl Snapshot {
    pub(in crate::embedded) fn triage(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
        list: Option<&Watchlist>,
    ) -> Answer<TriageSet> {
        let selected = self.select(cx, question)?;
        let Grouping { group_of_alert, severities } = Grouping::of(cx, &selected)?;
        let enough = |least: &u8| {
            severities.iter().filter(|severity| *severity >= least).count() >= at_least.max(1)
        };
        let least = (0..Severity::ALL.len() as u8).rev().find(enough).unwrap_or(0);
        let mut kept: FastMap<u32, GroupBuilder<'_>> = FastMap::default();
        let mut groups = group_of_alert.iter();
        for (segment, docs) in &selected {
            cx.go_on()?;
            let own = segment.labels(Label::Indicator);
            let mut mentions = list.map(|list| AlertMentions::new(segment, list));
            for (doc, group) in docs.iter().zip(&mut groups) {
                if let Some(severity) = severities.get(*group as usize).filter(|own| **own >= least)
                {
                    let group = kept.entry(*group).or_default();
                    group.add(segment, doc, *severity);
                    match &mut mentions {
                        Some(mentions) => mentions.for_each(doc, |_, key| group.add_indicator(key)),
                        None => {
                            own.all_of(doc).for_each(|it| group.add_indicator(own.strings.get(it)))
                        }
                    }
                }
            }
        }
        let mut kept: Vec<_> = kept.into_values().collect();
        kept.sort_unstable_by_key(|group| Reverse(group.example));
        let read = if list.is_some() { Indicator::of_key } else { Indicator::parse };
        let finish = |group: GroupBuilder<'_>| Ok(cx.go_on().map(|()| group.finish(read))?);
        let groups = kept.into_iter().map(finish).collect::<Answer<_>>()?;
        Ok(TriageSet::new(group_of_alert.len() as u64, severities.len() as u64, groups))
    }
}

//! Groups alerts by title and subject. The columns alone show which [groups](groups) are the worst,
//! and which of those [rank](rank) first. Only these are then built.

mod groups;
mod rank;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use soc_core::port::{
    AlertGroup, Context, FirstGroups, Position, Question, Ranking, Subject, TriageSet, Watchlist,
};
use soc_core::record::{Indicator, Key, RecordKind, Severity};
use soc_core::text::Untrusted;

use self::groups::{Groups, Numbering};
use super::budget::MEMORY;
use super::mentions::Watched;
use super::search::SortKey;
use super::{Answer, Times, text};
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{Label, Number, Segment, bytes_address, number_time};
use crate::embedded::snapshot::Snapshot;

/// The most that grouping and ranking take for each alert, and for each different title or subject.
const ALERT_BYTES: usize = 48;
const NAME_BYTES: usize = 100;
/// Roughly what a group takes once it is built.
const GROUP_BYTES: usize = 600;

impl Snapshot {
    pub(in crate::embedded) fn triage(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
        list: Option<&Watchlist>,
    ) -> Answer<TriageSet> {
        let selected = self.select(cx, question)?;
        let _room = MEMORY.reserve(cx, most_memory(&selected, ALERT_BYTES + GROUP_BYTES))?;
        let alerts = Numbering::new(cx, &selected)?;
        let (groups, total) = Groups::worst(cx, &alerts, at_least)?;
        let groups = build(cx, &alerts, &groups, list)?.into_iter().map(|(group, _)| group);
        Ok(TriageSet::new(alerts.alerts(), total, groups.collect()))
    }

    pub(in crate::embedded) fn triage_first(
        &self,
        cx: &Context,
        question: &Question,
        by: &Ranking<'_>,
    ) -> Answer<FirstGroups> {
        let selected = self.select(cx, question)?;
        let _room = MEMORY.reserve(cx, most_memory(&selected, ALERT_BYTES))?;
        let mut alerts = Numbering::new(cx, &selected)?;
        let all = self.of_kind(RecordKind::Alerts);
        let all_alerts = all.iter().map(|served| u64::from(served.docs.count())).sum();
        let frequencies = alerts.frequencies(cx, all)?;
        let (mut groups, total) = Groups::worst(cx, &alerts, by.first)?;
        rank::keep_first(cx, &mut groups, (&alerts, &frequencies), by)?;
        let built = build(cx, &alerts, &groups, Some(by.list))?.into_iter();
        let frequency = |title| frequencies.get(title).copied().unwrap_or(0);
        let (groups, frequencies) = built.map(|(group, title)| (group, frequency(title))).unzip();
        Ok(FirstGroups {
            set: TriageSet::new(alerts.alerts(), total, groups),
            frequencies,
            all_alerts,
        })
    }
}

fn most_memory(selected: &[(&Segment, BitSet)], alert_bytes: usize) -> usize {
    let of_segment = |(segment, docs): &(&Segment, BitSet)| {
        let docs = docs.count() as usize;
        let names =
            [Label::Title, Label::Host, Label::SrcIp].map(|it| segment.labels(it).strings.len());
        docs * alert_bytes + names.iter().sum::<usize>().min(2 * docs) * NAME_BYTES
    };
    selected.iter().map(of_segment).sum()
}

fn sort_key(segment: &Segment, doc: u32) -> SortKey {
    (segment.number(Number::Time, doc), segment.number(Number::Key, doc))
}

fn label(segment: &Segment, label: Label, doc: u32) -> Option<&[u8]> {
    let labels = segment.labels(label);
    labels.of(doc).map(|number| labels.strings.get(number))
}

fn subject(host: Option<&[u8]>, address: Option<&[u8]>) -> Subject {
    let address = address.and_then(bytes_address).map_or(Subject::Nothing, Subject::Address);
    host.map_or(address, |host| Subject::Host(text(host).as_ref().into()))
}

fn subject_of(segment: &Segment, doc: u32) -> Subject {
    subject(label(segment, Label::Host, doc), label(segment, Label::SrcIp, doc))
}

/// The groups in their order, each with the number of its title. Their indicators are their
/// mentions that pass the list. Without one they are their own, for which each alert is read.
#[expect(clippy::indexing_slicing, reason = "there is a builder for each group")]
fn build(
    cx: &Context,
    alerts: &Numbering<'_>,
    groups: &Groups,
    list: Option<&Watchlist>,
) -> Answer<Vec<(AlertGroup, usize)>> {
    let mut built = Vec::from_iter(groups.titles().map(|title| (GroupBuilder::default(), title)));
    for own in &alerts.segments {
        cx.go_on()?;
        let (segment, mut members) = (own.segment, Vec::new());
        own.for_each_in(groups, |doc, group| members.push((doc, group)));
        let (mut watched, mut texts) =
            (list.map(|it| Watched::new(segment, it)), segment.fields.reader());
        let mut mentions = BTreeSet::new();
        for (doc, place) in members {
            let (group, _) = &mut built[place];
            group.add(segment, doc, groups.severity(place));
            match &mut watched {
                Some(watched) => watched.for_each(doc, |key| _ = mentions.insert((place, key))),
                None => group.indicators.extend(segment.alert(doc, &mut texts)?.indicators()),
            }
        }
        let passing = watched.map(|it| it.passing).unwrap_or_default();
        mentions
            .into_iter()
            .for_each(|(place, key)| _ = built[place].0.keys.insert(passing[key].clone()));
    }
    built.sort_unstable_by_key(|(group, _)| Reverse(group.example));
    let finish =
        |(group, title): (GroupBuilder<'_>, _)| Ok(cx.go_on().map(|()| (group.finish(), title))?);
    built.into_iter().map(finish).collect()
}

/// A group, while its alerts are gathered.
#[derive(Default)]
struct GroupBuilder<'s> {
    title: Option<&'s [u8]>,
    host: Option<&'s [u8]>,
    address: Option<&'s [u8]>,
    times: Times,
    /// The severity and sort key of its example.
    example: (u64, SortKey),
    indicators: BTreeSet<Indicator>,
    /// Further indicators, by their keys.
    keys: BTreeSet<Untrusted>,
}

impl<'s> GroupBuilder<'s> {
    fn add(&mut self, segment: &'s Segment, doc: u32, severity: u64) {
        let string = |name| label(segment, name, doc);
        if self.times.count == 0 {
            (self.title, self.address) = (string(Label::Title), string(Label::SrcIp));
        }
        self.host = self.host.into_iter().chain(string(Label::Host)).min();
        self.times.add(segment.number(Number::Time, doc));
        if segment.number(Number::Severity, doc) == severity {
            self.example = self.example.max((severity, sort_key(segment, doc)));
        }
    }

    fn finish(mut self) -> AlertGroup {
        self.indicators.extend(self.keys.iter().map(|key| Indicator::of_key(key.raw())));
        let (severity, (time, key)) = self.example;
        let example = Position { time: number_time(time), key: Key(key) };
        let mut group =
            AlertGroup::new(subject(self.host, self.address), self.times.span(), example);
        group.title = self.title.map(|title| text(title).as_ref().into());
        group.severity = Severity::ALL.get(severity as usize).copied().unwrap_or_default();
        group.indicators = self.indicators.into_iter().collect();
        group
    }
}

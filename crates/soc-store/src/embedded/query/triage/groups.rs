//! Finds the groups of the selected alerts, and the worst severity of each, in four bytes an alert.
//!
//! Titles and subjects are numbered across the segments. The alerts are then sorted by title, and
//! taken one title at a time. That spares a hash table of all the groups, which would not fit the
//! processor's cache.

#![expect(clippy::indexing_slicing, reason = "each list is sized for what it is indexed by")]

use std::ops::{Index, IndexMut};

use soc_core::port::{Context, PortError};
use soc_core::record::Severity;

use crate::embedded::FastMap;
use crate::embedded::bitset::BitSet;
use crate::embedded::query::Answer;
use crate::embedded::query::aggregate::count_in;
use crate::embedded::query::ids::{Id, Ids};
use crate::embedded::segment::{Label, Number, Segment};
use crate::embedded::snapshot::Served;

/// An entry is a subject's number, and below that a severity in so many bits.
const SEVERITY_BITS: u32 = 3;
const _: () = assert!(Severity::ALL.len() <= 1 << SEVERITY_BITS);

/// The selected alerts of one segment.
pub(super) struct Numbered<'s> {
    pub(super) segment: &'s Segment,
    docs: &'s BitSet,
    /// For the segment's own number of a title, host or address, its number among all. 0 is none.
    titles: Vec<u32>,
    hosts: Vec<u32>,
    addresses: Vec<u32>,
}

impl Numbered<'_> {
    /// Calls `found` for each alert whose title is wanted, with its title and subject.
    #[inline]
    fn for_each(&self, is_wanted: impl Fn(usize) -> bool, mut found: impl FnMut(u32, usize, u32)) {
        let [title, host, address] =
            [Label::Title, Label::Host, Label::SrcIp].map(|it| self.segment.labels(it).reader());
        let number = |all: &[u32], own: Option<usize>| own.and_then(|it| all.get(it)).copied();
        self.docs.iter().for_each(|doc| {
            let title = number(&self.titles, title(doc)).unwrap_or(0) as usize;
            if is_wanted(title) {
                let subject = number(&self.hosts, host(doc));
                found(doc, title, subject.or(number(&self.addresses, address(doc))).unwrap_or(0));
            }
        });
    }

    /// Calls `found` for each alert that is in one of the groups, with that one's place.
    pub(super) fn for_each_in(&self, groups: &Groups, mut found: impl FnMut(u32, usize)) {
        let of_title =
            |title: usize| groups.starts[title] as usize..groups.starts[title + 1] as usize;
        let is_wanted = |title| !of_title(title).is_empty();
        self.for_each(is_wanted, |doc, title, subject| {
            let own = &groups.entries[of_title(title)];
            if let Ok(place) = own.binary_search_by_key(&subject, |entry| entry >> SEVERITY_BITS) {
                found(doc, of_title(title).start + place);
            }
        });
    }
}

/// The selected alerts, with a number for each title and subject.
pub(super) struct Numbering<'s> {
    pub(super) segments: Vec<Numbered<'s>>,
    ids: Ids,
    titles: FastMap<Id, u32>,
    /// One more than the highest number of a subject.
    pub(super) subjects: usize,
    /// How many of the alerts have each title.
    counts: Vec<u32>,
}

impl<'s> Numbering<'s> {
    pub(super) fn new(cx: &Context, selected: &'s [(&Segment, BitSet)]) -> Answer<Self> {
        let (ids, mut titles, mut hosts, mut addresses): (Ids, _, _, _) = Default::default();
        let (mut segments, mut counts, mut subjects) = (Vec::new(), vec![0], 0);
        for (segment, docs) in selected {
            cx.go_on()?;
            let columns = [Label::Title, Label::Host, Label::SrcIp].map(|it| segment.labels(it));
            let [title, host, address] = columns.map(|it| it.reader());
            let [mut of_title, mut of_host, mut of_address] =
                columns.map(|it| vec![0; it.strings.len()]);
            let mut untitled = 0;
            docs.iter().for_each(|doc| {
                *title(doc).and_then(|own| of_title.get_mut(own)).unwrap_or(&mut untitled) += 1;
                let subject = match host(doc) {
                    Some(own) => of_host.get_mut(own),
                    None => address(doc).and_then(|own| of_address.get_mut(own)),
                };
                subject.into_iter().for_each(|is_used| *is_used = 1);
            });
            counts[0] += untitled;
            let [title, host, address] = columns.map(|it| it.keys.reader());
            let (own_counts, mut last_title) = (of_title.clone(), counts.len() as u32 - 1);
            number(&mut of_title, &mut titles, &mut last_title, |it| ids.hash(title(it)));
            counts.resize(last_title as usize + 1, 0);
            of_title.iter().zip(own_counts).for_each(|(title, own)| counts[*title as usize] += own);
            number(&mut of_host, &mut hosts, &mut subjects, |it| ids.hash(host(it)));
            number(&mut of_address, &mut addresses, &mut subjects, |it| ids.hash(address(it)));
            if subjects >> (u32::BITS - SEVERITY_BITS) != 0 {
                return Err(PortError::TooLarge.into());
            }
            let (titles, hosts, addresses) = (of_title, of_host, of_address);
            segments.push(Numbered { segment, docs, titles, hosts, addresses });
        }
        Ok(Self { segments, ids, titles, subjects: subjects as usize + 1, counts })
    }

    /// How many of all these alerts have each title. No title can be looked up afterwards.
    pub(super) fn frequencies(&mut self, cx: &Context, all: &[Served]) -> Answer<Vec<u64>> {
        let (titles, mut frequencies) =
            (std::mem::take(&mut self.titles), vec![0; self.counts.len()]);
        let numbered =
            FastMap::from_iter(self.segments.iter().map(|it| (it.segment.file.id, &it.titles)));
        for Served { segment, docs } in all {
            cx.go_on()?;
            let (counts, untitled) = count_in(segment, Label::Title, docs);
            let (known, title) =
                (numbered.get(&segment.file.id), segment.labels(Label::Title).keys.reader());
            frequencies[0] += u64::from(untitled);
            for (own, count) in counts.into_iter().enumerate() {
                let number = known.and_then(|known| known.get(own)).filter(|number| **number != 0);
                if let Some(number) = number.or_else(|| titles.get(&self.ids.hash(title(own)))) {
                    frequencies[*number as usize] += u64::from(count);
                }
            }
        }
        Ok(frequencies)
    }

    pub(super) fn alerts(&self) -> u64 {
        self.counts.iter().copied().map(u64::from).sum()
    }
}

/// Replaces each entry that is not 0 by the number of its key among all.
fn number(used: &mut [u32], all: &mut FastMap<Id, u32>, last: &mut u32, id: impl Fn(usize) -> Id) {
    // In two loops, the processor can wait for the memory of many look-ups at once.
    let ids = Vec::from_iter((0..used.len()).filter(|own| used[*own] != 0).map(id));
    for (number, id) in used.iter_mut().filter(|used| **used != 0).zip(ids) {
        *number = *all.entry(id).or_insert_with(|| {
            *last += 1;
            *last
        });
    }
}

/// Groups, in the order of their titles and then of their subjects.
pub(super) struct Groups {
    /// Where each title's entries start, and then how many there are.
    starts: Vec<u32>,
    entries: Vec<u32>,
}

impl Groups {
    /// Those of the worst severities, as few severities as give `at_least` groups, and how many
    /// groups there are in all.
    pub(super) fn worst(
        cx: &Context,
        alerts: &Numbering<'_>,
        at_least: usize,
    ) -> Answer<(Self, u64)> {
        let (mut starts, mut all) = entries_by_title(cx, alerts)?;
        // One more than the place of each subject's latest group.
        let (mut latest, mut len) = (vec![0; alerts.subjects], 0);
        for title in 0..alerts.counts.len() {
            let own = starts[title]..starts[title + 1];
            starts[title] = len;
            for alert in own {
                let entry = all[alert];
                let latest = &mut latest[(entry >> SEVERITY_BITS) as usize];
                if *latest <= starts[title] {
                    all[len] = entry;
                    len += 1;
                    *latest = len;
                }
                let worst = &mut all[*latest - 1];
                *worst = entry.max(*worst);
            }
        }
        starts[alerts.counts.len()] = len;

        let mut by_severity = [0; 1 << SEVERITY_BITS];
        (0..len).for_each(|place| by_severity[severity_in(all[place]) as usize] += 1);
        let from = |least: usize| by_severity[least..].iter().sum::<usize>();
        let least = (0..by_severity.len()).rfind(|it| from(*it) >= at_least.max(1)).unwrap_or(0);
        let (mut entries, mut start) = (Vec::with_capacity(from(least)), 0);
        for end in starts.iter_mut().skip(1) {
            let (own, before) = ((start..*end).map(|place| all[place]), entries.len());
            entries.extend(own.filter(|entry| severity_in(*entry) as usize >= least));
            entries[before..].sort_unstable();
            (start, *end) = (*end, entries.len() as u32);
        }
        Ok((Self { starts, entries }, len.into()))
    }

    /// Keeps those that pass, given their place and severity.
    pub(super) fn retain(&mut self, keep: impl Fn(usize, u64) -> bool) {
        let (mut kept, mut start) = (Vec::new(), 0);
        for end in self.starts.iter_mut().skip(1) {
            let own = (start..*end as usize).map(|place| (place, self.entries[place]));
            kept.extend(own.filter(|(at, it)| keep(*at, severity_in(*it).into())).map(|it| it.1));
            (start, *end) = (*end as usize, kept.len() as u32);
        }
        self.entries = kept;
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn severity(&self, place: usize) -> u64 {
        severity_in(self.entries[place]).into()
    }

    pub(super) fn subject(&self, place: usize) -> usize {
        (self.entries[place] >> SEVERITY_BITS) as usize
    }

    /// The number of each one's title.
    pub(super) fn titles(&self) -> impl Iterator<Item = usize> {
        let counts = self.starts.array_windows().map(|[start, end]| (end - start) as usize);
        counts.enumerate().flat_map(|(title, count)| std::iter::repeat_n(title, count))
    }
}

/// An entry for each alert, in the order of their titles, and where each title's start.
fn entries_by_title(cx: &Context, alerts: &Numbering<'_>) -> Answer<(Vec<u32>, Chunked)> {
    let mut starts = [&alerts.counts[..], &[0]].concat();
    let total = starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let (mut entries, mut next) = (Chunked::zeros(total), starts.clone());
    for own in &alerts.segments {
        cx.go_on()?;
        let severity = own.segment.column(Number::Severity).reader();
        own.for_each(
            |_| true,
            |doc, title, subject| {
                entries[next[title]] = subject << SEVERITY_BITS | severity_in(severity(doc) as u32);
                next[title] += 1;
            },
        );
    }
    Ok((starts, entries))
}

/// A long list in small blocks. They fit into what earlier calls have freed, which one large block
/// does not.
struct Chunked(Vec<Vec<u32>>);

impl Chunked {
    const CHUNK: u32 = 1 << 14;

    fn zeros(len: u32) -> Self {
        let chunk = |start| vec![0; Self::CHUNK.min(len - start) as usize];
        Self((0..len).step_by(Self::CHUNK as usize).map(chunk).collect())
    }
}

impl Index<u32> for Chunked {
    type Output = u32;

    fn index(&self, place: u32) -> &u32 {
        &self.0[(place / Self::CHUNK) as usize][(place % Self::CHUNK) as usize]
    }
}

impl IndexMut<u32> for Chunked {
    fn index_mut(&mut self, place: u32) -> &mut u32 {
        &mut self.0[(place / Self::CHUNK) as usize][(place % Self::CHUNK) as usize]
    }
}

fn severity_in(entry: u32) -> u32 {
    entry & ((1 << SEVERITY_BITS) - 1)
}

//! Finds the records with a rare value in a field that is otherwise repetitive.
//!
//! A value's oddness is the share of records whose value is as rare or rarer. The one new program
//! among 50,000 starts of five others is very odd. One of 50,000 different DNS names is not at all.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use foldhash::fast::RandomState;

use super::Entry;
use super::facet::{Facet, is_telling};
use crate::port::Combination;
use crate::record::{Collection, Common};

/// The largest share that is odd.
const ODD_SHARE: f64 = 0.02;
/// Where more values than this are as rare, none of them stands out.
const MOST_AS_RARE: usize = 30;
/// How many entries are for odd values, as room allows.
const ODD_ENTRIES: RangeInclusive<usize> = 8..=20;

/// The lower, the odder.
type Oddness = (f64, Facet);

/// The entries of the oddest values, and the given ones without those records.
pub(super) fn take<'c>(actions: Vec<Entry<'c>>, room: usize) -> (Vec<Entry<'c>>, Vec<Entry<'c>>) {
    let parts = Vec::from_iter(actions.iter().flat_map(|entry| &entry.parts).copied());
    let owners = actions.iter().enumerate().flat_map(|(at, it)| it.parts.iter().map(move |_| at));
    let owners = Vec::from_iter(owners);
    let oddness = judge(&parts, &owners);

    let mut steps: BTreeMap<_, (f64, Vec<usize>)> = BTreeMap::new();
    for (at, ((part, owner), odd)) in parts.iter().zip(&owners).zip(&oddness).enumerate() {
        // guard: timeline_shows_the_odd_step
        if let Some((score, facet)) = *odd {
            let step = steps.entry((facet, facet.of(part), *owner)).or_insert((score, Vec::new()));
            step.0 = step.0.min(score);
            step.1.push(at);
        }
    }
    let mut steps = Vec::from_iter(steps);
    steps.sort_by(|(_, a), (_, b)| a.0.total_cmp(&b.0));
    steps.truncate(
        room.saturating_sub(actions.len()).clamp(*ODD_ENTRIES.start(), *ODD_ENTRIES.end()),
    );

    let mut left = Vec::from_iter(parts.into_iter().map(Some));
    let odd = Vec::from_iter(steps.into_iter().map(|((facet, ..), (_, places))| Entry {
        parts: places.into_iter().filter_map(|at| left.get_mut(at)?.take()).collect(),
        odd: Some(facet.name),
    }));
    let mut left = left.into_iter();
    let remaining = |entry: &Entry<'c>| {
        let parts = Vec::from_iter(left.by_ref().take(entry.parts.len()).flatten());
        (!parts.is_empty()).then_some(Entry { parts, odd: None })
    };
    (odd, actions.iter().filter_map(remaining).collect())
}

/// Each part's oddest value: among all records, those of its action, or those of its action and program.
fn judge(parts: &[&Combination], owners: &[usize]) -> Vec<Option<Oddness>> {
    let process = Facet::exact(Common::Process);
    let mut peers =
        Vec::from_iter(parts.iter().zip(owners).enumerate().map(|(at, (part, owner))| Peer {
            at,
            part,
            action: *owner,
            process: process.of(part),
        }));
    peers.sort_by_key(|peer| (peer.action, peer.process));
    let of_action = peers.chunk_by(|a, b| a.action == b.action);
    let of_program = peers.chunk_by(|a, b| (a.action, a.process) == (b.action, b.process));
    let mut oddness = vec![None; parts.len()];
    for group in [peers.as_slice()].into_iter().chain(of_action).chain(of_program) {
        let records: u64 = group.iter().map(|peer| peer.part.span.count).sum();
        if group.len() > 1 && records as f64 * ODD_SHARE >= 1.0 {
            Facet::in_order(Collection::Events)
                .filter(|facet| facet.name != Common::EventClass)
                .for_each(|facet| judge_in(group, facet, &mut oddness));
        }
    }
    oddness
}

struct Peer<'c> {
    at: usize,
    part: &'c Combination,
    action: usize,
    process: Option<u64>,
}

fn judge_in(group: &[Peer<'_>], facet: Facet, oddness: &mut [Option<Oddness>]) {
    let having = || group.iter().filter_map(|peer| Some((peer, facet.of(peer.part)?)));
    let mut counts = HashMap::<_, u64, RandomState>::default();
    having().for_each(|(peer, value)| *counts.entry(value).or_default() += peer.part.span.count);
    let mut sizes = BTreeMap::<u64, usize>::new();
    counts.values().for_each(|count| *sizes.entry(*count).or_default() += 1);

    let all = counts.values().sum::<u64>() as f64;
    let (mut shares, mut values, mut records) = (BTreeMap::new(), 0, 0.0);
    for (count, with_it) in sizes {
        (values, records) = (values + with_it, records + count as f64 * with_it as f64);
        if values > MOST_AS_RARE || records / all > ODD_SHARE {
            break;
        }
        // What ran ten times is more of a habit than what ran once, however large its group.
        shares.insert(count, records / all * count as f64);
    }
    for (peer, value) in having().take_while(|_| !shares.is_empty()) {
        let share = counts.get(&value).and_then(|count| shares.get(count));
        if let Some((share, own)) = share.zip(oddness.get_mut(peer.at)) {
            let score = share * weight(facet.name) * if is_telling(peer.part) { 1.0 } else { 30.0 };
            if own.is_none_or(|(lowest, _)| score < lowest) {
                *own = Some((score, facet));
            }
        }
    }
}

/// A new file or address is everyday business, beside a new program or command.
fn weight(name: Common) -> f64 {
    match name {
        Common::File | Common::Url => 30.0,
        Common::Domain | Common::DestIp | Common::DestPort | Common::SrcIp => 5.0,
        _ => 1.0,
    }
}

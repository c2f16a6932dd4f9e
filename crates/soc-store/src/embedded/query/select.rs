//! From an [`AlertFilter`] to the documents that pass it.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use foldhash::fast::RandomState;
use memchr::memmem::Finder;
use soc_core::port::{AlertFilter, Context};
use soc_core::record::{RecordKind, Technique};
use soc_core::text::Untrusted;

use super::{Answer, text};
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{Label, Lookup, Number, Segment, Term, address_bytes, time_number};
use crate::embedded::snapshot::{Served, Snapshot};

/// A filter in the index's terms, made ready once for all segments. All of it must hold.
#[derive(Default)]
struct Plan<'f> {
    /// Any term of each list.
    terms: Vec<Vec<Term>>,
    /// A key within the bounds, in any of the columns.
    keys: Vec<(&'static [Label], RangeInclusive<Vec<u8>>)>,
    technique: Option<&'f Technique>,
    /// Any of them.
    needles: Vec<Finder<'f>>,
    numbers: Vec<(Number, RangeInclusive<u64>)>,
    /// Any of them, in ascending order.
    parts: Option<Vec<u64>>,
}

impl Snapshot {
    /// The matching alerts of each segment that has any.
    pub(super) fn select(
        &self,
        cx: &Context,
        filter: &AlertFilter,
    ) -> Answer<Vec<(&Segment, BitSet)>> {
        let parts = filter.source.as_ref().map(|name| self.parts_named(name));
        let plan = Plan { parts, ..Plan::of(filter) };
        let mut selected = Vec::new();
        for Served { segment, docs } in self.of_kind(RecordKind::Alerts) {
            cx.go_on()?;
            selected.extend(plan.passing(segment, docs).map(|docs| (&**segment, docs)));
        }
        Ok(selected)
    }
}

impl<'f> Plan<'f> {
    fn of(filter: &'f AlertFilter) -> Self {
        let mut plan = Self { technique: filter.technique.as_ref(), ..Self::default() };
        plan.needles.extend(filter.needles.iter().map(|needle| Finder::new(needle.raw())));
        plan.terms.extend(filter.mention.iter().map(|ioc| vec![Lookup::Mention(ioc.key()).term()]));
        plan.terms.extend(filter.ids.iter().map(|ids| {
            let distinct: HashSet<_, RandomState> = ids.iter().map(Untrusted::raw).collect();
            distinct.into_iter().flat_map(Lookup::answering_to).map(Lookup::term).collect()
        }));

        let names: [(&[Label], _); 4] = [
            (&[Label::Host, Label::OtherHost], &filter.host),
            (&[Label::User, Label::OtherUser], &filter.user),
            (&[Label::Incident], &filter.incident),
            (&[Label::Title], &filter.title),
        ];
        for (label, name) in names {
            plan.keys
                .extend(name.iter().map(|name| (label, name.raw().into()..=name.raw().into())));
        }
        if let Some(network) = filter.ip {
            let bounds = address_bytes(network.network())..=address_bytes(network.broadcast());
            plan.keys.push((&[Label::SrcIp, Label::DestIp, Label::OtherIp], bounds));
        }

        if filter.since.is_some() || filter.until.is_some() {
            let until = filter.until.map_or(u64::MAX, |until| time_number(Some(until)) - 1);
            plan.numbers.push((Number::Time, time_number(filter.since).max(1)..=until));
        }
        let least = filter.min_severity.map_or(0, |severity| severity as u64);
        let most = filter.max_severity.map_or(u64::MAX, |severity| severity as u64);
        plan.numbers.push((Number::Severity, least..=most));
        plan.numbers.extend(filter.status.map(|is| (Number::Status, is as u64..=is as u64)));
        plan
    }

    /// The cheapest tests come first, and the first that leaves nothing ends it.
    fn passing(&self, segment: &Segment, served: &BitSet) -> Option<BitSet> {
        let overlaps = |(number, bounds): &(Number, RangeInclusive<u64>)| {
            let column = segment.column(*number);
            column.most >= *bounds.start() && column.least <= *bounds.end()
        };
        self.numbers.iter().all(overlaps).then_some(())?;

        let mut docs = served.clone();
        let mut keep = |find: &dyn Fn(&mut BitSet)| {
            let mut found = BitSet::none(segment.file.docs);
            find(&mut found);
            docs.intersect(&found);
            (!docs.is_empty()).then_some(())
        };
        for terms in &self.terms {
            keep(&|found| {
                for term in terms {
                    found.extend(segment.postings(*term));
                }
            })?;
        }
        for (any, bounds) in &self.keys {
            keep(&|found| {
                for labels in any.iter().map(|label| segment.labels(*label)) {
                    found.extend(labels.postings.of(labels.between(bounds.start(), bounds.end())));
                }
            })?;
        }
        if let Some(technique) = self.technique {
            keep(&|found| find_technique(segment, technique, found))?;
        }
        if !self.needles.is_empty() {
            keep(&|found| {
                for needle in &self.needles {
                    segment.text.find(needle, found);
                }
            })?;
        }

        for (number, bounds) in &self.numbers {
            let column = segment.column(*number);
            if !(bounds.contains(&column.least) && bounds.contains(&column.most)) {
                docs.retain(|doc| bounds.contains(&column.get(doc)));
            }
        }
        if let Some(parts) = &self.parts {
            let column = segment.column(Number::Part);
            if column.least == column.most {
                parts.binary_search(&column.least).ok()?;
            } else {
                docs.retain(|doc| parts.binary_search(&column.get(doc)).is_ok());
            }
        }
        (!docs.is_empty()).then_some(docs)
    }
}

fn find_technique(segment: &Segment, technique: &Technique, found: &mut BitSet) {
    let labels = segment.labels(Label::Technique);
    for number in 0..labels.strings.len() {
        let own = Technique::parse(&text(labels.strings.get(number)));
        if own.is_some_and(|own| technique.covers(&own)) {
            found.extend(labels.postings.of(number..number + 1));
        }
    }
}

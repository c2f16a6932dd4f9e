//! From a [`Question`] to the documents that match it.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use foldhash::fast::RandomState;
use memchr::memmem::Finder;
use soc_core::port::{Condition, Context, Question};
use soc_core::record::{RecordKind, Technique};
use soc_core::text::Untrusted;

use super::window::Window;
use super::{Answer, text};
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{Label, Lookup, Number, Segment, Term, address_bytes};
use crate::embedded::snapshot::{Served, Snapshot};

/// A question in the index's terms, compiled once for all segments.
enum Plan<'q> {
    /// In the order of [`Plan::rank`].
    All(Vec<Plan<'q>>),
    Any(Vec<Plan<'q>>),
    Not(Box<Plan<'q>>),
    /// Any of these terms.
    Terms(Vec<Term>),
    /// A key within the bounds, in any of these columns.
    Keys(&'static [Label], RangeInclusive<Vec<u8>>),
    Technique(&'q Technique),
    /// Any of these texts, or any of these whole ids.
    Text(Vec<Finder<'q>>, Vec<Term>),
    Time(Window),
    Number(Number, RangeInclusive<u64>),
    /// Any of these parts, which are in ascending order.
    Parts(Vec<u64>),
    /// Judged from the stored record.
    Stored(&'q Condition),
}

impl Snapshot {
    /// The matching alerts of each segment that has any.
    pub(super) fn select(
        &self,
        cx: &Context,
        question: &Question,
    ) -> Answer<Vec<(&Segment, BitSet)>> {
        let plan = self.compile(question);
        let mut selected = Vec::new();
        for Served { segment, docs } in self.of_kind(RecordKind::Alerts) {
            cx.go_on()?;
            if !plan.may_match(segment) {
                continue;
            }
            let mut docs = docs.clone();
            plan.narrow(segment, &mut docs);
            if !docs.is_empty() {
                selected.push((&**segment, docs));
            }
        }
        Ok(selected)
    }

    fn compile<'q>(&self, question: &'q Question) -> Plan<'q> {
        match question {
            Question::All(_) => {
                let mut parts: Vec<_> =
                    question.conjuncts().into_iter().map(|part| self.compile(part)).collect();
                parts.sort_by_key(Plan::rank);
                Plan::All(parts)
            }
            Question::Any(parts) => Plan::Any(parts.iter().map(|it| self.compile(it)).collect()),
            Question::Not(part) => Plan::Not(self.compile(part).into()),
            Question::Condition(condition) => self.compile_condition(condition),
        }
    }

    fn compile_condition<'q>(&self, condition: &'q Condition) -> Plan<'q> {
        let equal =
            |labels, key: &Untrusted| Plan::Keys(labels, key.raw().into()..=key.raw().into());
        match condition {
            Condition::Text(needles) => {
                let needles = needles.iter().map(Untrusted::raw);
                // Every derived id has a colon.
                let ids = needles.clone().filter(|needle| needle.contains(':'));
                let ids = ids.map(|id| Lookup::Id(id).term()).collect();
                Plan::Text(needles.map(Finder::new).collect(), ids)
            }
            Condition::Id(ids) => {
                let distinct: HashSet<_, RandomState> = ids.iter().map(Untrusted::raw).collect();
                let lookups = distinct.into_iter().flat_map(Lookup::answering_to);
                Plan::Terms(lookups.map(Lookup::term).collect())
            }
            Condition::Mention(ioc) => Plan::Terms(vec![Lookup::Mention(ioc.key()).term()]),
            Condition::Field(..) => Plan::Stored(condition),
            Condition::Title(title) => equal(&[Label::Title], title),
            Condition::Host(name) => equal(&[Label::Host, Label::OtherHost], name),
            Condition::User(name) => equal(&[Label::User, Label::OtherUser], name),
            Condition::Incident(id) => equal(&[Label::Incident], id),
            Condition::Ip(network) => Plan::Keys(
                &[Label::SrcIp, Label::DestIp, Label::OtherIp],
                address_bytes(network.network())..=address_bytes(network.broadcast()),
            ),
            Condition::Severity { least, most } => {
                let least = least.map_or(0, |severity| severity as u64);
                let most = most.map_or(u64::MAX, |severity| severity as u64);
                Plan::Number(Number::Severity, least..=most)
            }
            Condition::Status(is) => Plan::Number(Number::Status, *is as u64..=*is as u64),
            Condition::Technique(technique) => Plan::Technique(technique),
            Condition::Source(name) => Plan::Parts(self.parts_named(name)),
            Condition::Time { since: None, until: None } => Plan::All(Vec::new()),
            Condition::Time { since, until } => Plan::Time(Window::new(*since, *until)),
        }
    }
}

impl Plan<'_> {
    /// Lookups run first, as they are cheap and often leave nothing. Columns are read last, for
    /// the documents that remain.
    fn rank(&self) -> u8 {
        match self {
            Self::Terms(_) => 0,
            Self::Keys(..) => 1,
            Self::Technique(_) => 2,
            Self::Text(..) => 3,
            Self::Time(_) | Self::Number(..) | Self::Parts(_) => 4,
            Self::All(_) | Self::Any(_) | Self::Not(_) | Self::Stored(_) => 5,
        }
    }

    /// False if the minimum and maximum of a column rule the whole segment out.
    fn may_match(&self, segment: &Segment) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.may_match(segment)),
            Self::Any(parts) => parts.iter().any(|part| part.may_match(segment)),
            Self::Number(number, bounds) => {
                let column = segment.column(*number);
                column.most >= *bounds.start() && column.least <= *bounds.end()
            }
            Self::Parts(parts) => {
                let column = segment.column(Number::Part);
                let first = parts.get(parts.partition_point(|part| *part < column.least));
                first.is_some_and(|part| *part <= column.most)
            }
            Self::Time(window) => window.may_match(segment),
            Self::Not(part) => !matches!(&**part, Self::Time(window) if window.covers(segment)),
            Self::Terms(_)
            | Self::Keys(..)
            | Self::Technique(_)
            | Self::Text(..)
            | Self::Stored(_) => true,
        }
    }

    /// Removes the documents that do not match.
    fn narrow(&self, segment: &Segment, docs: &mut BitSet) {
        let none = || BitSet::none(segment.file.docs);
        let within = |part: &Self, docs: &BitSet| {
            let mut matching = docs.clone();
            part.narrow(segment, &mut matching);
            matching
        };
        match self {
            Self::All(parts) => {
                for part in parts {
                    if !docs.is_empty() {
                        part.narrow(segment, docs);
                    }
                }
            }
            Self::Any(parts) => {
                let mut unmatched = docs.clone();
                for part in parts {
                    unmatched.subtract(&within(part, &unmatched));
                }
                docs.subtract(&unmatched);
            }
            Self::Not(part) => docs.subtract(&within(part, docs)),
            Self::Terms(terms) => {
                let mut found = none();
                for term in terms {
                    found.extend(segment.postings(*term));
                }
                docs.intersect(&found);
            }
            Self::Keys(any, bounds) => {
                let mut found = none();
                for labels in any.iter().map(|label| segment.labels(*label)) {
                    found.extend(labels.postings.of(labels.between(bounds.start(), bounds.end())));
                }
                docs.intersect(&found);
            }
            Self::Technique(technique) => docs.intersect(&with_technique(segment, technique)),
            Self::Stored(condition) => docs.retain(|doc| {
                segment
                    .stored::<soc_core::record::Alert>(doc)
                    .is_ok_and(|alert| condition.matches(&alert))
            }),
            Self::Time(window) => window.narrow(segment, docs),
            Self::Text(needles, ids) => {
                let mut found = none();
                found.extend(ids.iter().flat_map(|id| segment.postings(*id)));
                for needle in needles {
                    segment.text.find(needle, &mut found);
                }
                docs.intersect(&found);
            }
            Self::Number(number, bounds) => {
                let column = segment.column(*number);
                if !(bounds.contains(&column.least) && bounds.contains(&column.most)) {
                    let value = column.reader();
                    docs.retain(|doc| bounds.contains(&value(doc)));
                }
            }
            Self::Parts(parts) => {
                let column = segment.column(Number::Part);
                if column.least != column.most {
                    let part = column.reader();
                    docs.retain(|doc| parts.binary_search(&part(doc)).is_ok());
                } else if parts.binary_search(&column.least).is_err() {
                    *docs = none();
                }
            }
        }
    }
}

fn with_technique(segment: &Segment, technique: &Technique) -> BitSet {
    let (labels, mut found) = (segment.labels(Label::Technique), BitSet::none(segment.file.docs));
    for number in 0..labels.strings.len() {
        let own = Technique::parse(&text(labels.strings.get(number)));
        if own.is_some_and(|own| technique.covers(&own)) {
            found.extend(labels.postings.of(number..number + 1));
        }
    }
    found
}

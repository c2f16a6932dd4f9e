//! A question in the index's terms, and how it narrows a segment's documents.

use std::ops::RangeInclusive;

use soc_core::port::IdSet;
use soc_core::record::{Identity, Indicator, Key, Technique};
use soc_core::text::Untrusted;

use super::text;
use super::window::Window;
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{Columns, Label, Lookup, Matcher, Number, Segment, Term};

/// Compiled once for all segments.
pub(super) enum Plan<'q> {
    /// In the order of [`Plan::rank`].
    All(Vec<Plan<'q>>),
    Any(Vec<Plan<'q>>),
    Not(Box<Plan<'q>>),
    /// Any of these terms.
    Terms(Vec<Term>),
    Among(&'q IdSet),
    /// A key within the bounds, in any of these columns.
    Keys(&'static [Label], RangeInclusive<Vec<u8>>),
    Technique(&'q Technique),
    /// A value that `query` looks in, or any of these whole ids of alerts.
    Text(Matcher, Vec<Term>),
    Time(Window),
    Number(Number, RangeInclusive<u64>),
    /// Any of these parts, which are in ascending order.
    Parts(Vec<u64>),
    Field(Columns, Matcher),
    /// An event whose ids fit one of these.
    EventIds(&'q [Untrusted], fn(&Identity, &Untrusted) -> bool),
    EventMention(&'q Indicator, Term),
}

impl Plan<'_> {
    /// Lookups run first, as they are cheap and often leave nothing. Columns are read last, for
    /// the documents that remain.
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::Terms(_) | Self::Among(_) | Self::EventIds(..) => 0,
            Self::Keys(..) => 1,
            Self::Technique(_) => 2,
            Self::EventMention(..) => 3,
            Self::Time(_) | Self::Number(..) | Self::Parts(_) => 4,
            Self::Field(Columns::Of(_), matcher) if !matcher.is_slow() => 5,
            Self::Field(..) | Self::Text(..) => 6,
            Self::All(_) | Self::Any(_) | Self::Not(_) => 7,
        }
    }

    pub(super) fn reads_fields(&self) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::reads_fields),
            Self::Not(part) => part.reads_fields(),
            _ => matches!(self, Self::Field(..) | Self::EventMention(..)),
        }
    }

    /// False if the minimum and maximum of a column rule the whole segment out.
    pub(super) fn may_match(&self, segment: &Segment) -> bool {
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
            | Self::Among(_)
            | Self::Keys(..)
            | Self::Technique(_)
            | Self::Text(..)
            | Self::Field(..)
            | Self::EventIds(..)
            | Self::EventMention(..) => true,
        }
    }

    /// Removes the documents that do not match.
    pub(super) fn narrow(&self, segment: &Segment, docs: &mut BitSet) {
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
            Self::Among(set) => docs.intersect(&segment.among(set)),
            Self::Keys(any, bounds) => {
                let mut found = none();
                for labels in any.iter().map(|label| segment.labels(*label)) {
                    found.extend(labels.postings.of(labels.between(bounds.start(), bounds.end())));
                }
                docs.intersect(&found);
            }
            Self::Technique(technique) => docs.intersect(&with_technique(segment, technique)),
            Self::Field(columns, matcher) => {
                let mut found = none();
                segment.fields.find(columns, matcher, docs, &mut found);
                docs.intersect(&found);
            }
            Self::EventMention(indicator, term) => {
                let (mut found, texts) = (none(), Vec::from_iter(segment.postings(*term)));
                segment.fields.find_mention(indicator, &texts, docs, &mut found);
                docs.intersect(&found);
            }
            Self::EventIds(ids, fits) => {
                let mut found = none();
                for (id, key) in ids.iter().filter_map(|id| Some((id, key_in(id)?))) {
                    let is_it = |doc: &u32| segment.identity(*doc).is_ok_and(|own| fits(&own, id));
                    found.extend(segment.postings(Lookup::Key(key).term()).filter(is_it));
                }
                docs.intersect(&found);
            }
            Self::Time(window) => window.narrow(segment, docs),
            Self::Text(matcher, ids) => {
                let mut found = none();
                found.extend(ids.iter().flat_map(|id| segment.postings(*id)));
                segment.fields.find(&Columns::Searched, matcher, docs, &mut found);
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

/// The key that an event's id ends with.
fn key_in(id: &Untrusted) -> Option<Key> {
    u64::from_str_radix(id.raw().rsplit_once(':')?.1, 16).ok().map(Key)
}

//! From a [`Question`] to the documents that match it.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use foldhash::fast::RandomState;
use memchr::memmem::Finder;
use rayon::prelude::*;
use soc_core::port::{Condition, Context, PortError, Question};
use soc_core::record::{Collection, Common, FieldName, Identity, Indicator, Key, Technique};
use soc_core::text::{Untrusted, fold};

use super::window::Window;
use super::{Answer, text};
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{
    Columns, Label, Lookup, Matcher, Number, Place, Segment, Term, address_bytes,
};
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
    Field(Columns, Matcher),
    /// An event whose ids fit one of these.
    EventIds(&'q [Untrusted], fn(&Identity, &Untrusted) -> bool),
    EventMention(&'q Indicator, Term),
}

impl Snapshot {
    /// The matching alerts of each segment that has any.
    pub(super) fn select(
        &self,
        cx: &Context,
        question: &Question,
    ) -> Answer<Vec<(&Segment, BitSet)>> {
        self.select_in(cx, Collection::Alerts, question)
    }

    /// The same for alerts or events.
    pub(super) fn select_in(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Answer<Vec<(&Segment, BitSet)>> {
        let plan = self.compile(of, question);
        let served = self.of_kind(of.into()).iter();
        let served = Vec::from_iter(served.filter(|served| plan.may_match(&served.segment)));
        let narrow = |served: &&Served| {
            cx.go_on()?;
            let mut docs = served.docs.clone();
            plan.narrow(&served.segment, &mut docs);
            Ok(docs)
        };
        // A look-up takes less time than waking a thread does.
        let matching: Result<Vec<_>, PortError> = match plan.reads_fields() {
            true => served.par_iter().with_max_len(1).map(narrow).collect(),
            false => served.iter().map(narrow).collect(),
        };
        let selected = served.into_iter().map(|served| &*served.segment).zip(matching?);
        Ok(selected.filter(|(_, docs)| !docs.is_empty()).collect())
    }

    fn compile<'q>(&self, of: Collection, question: &'q Question) -> Plan<'q> {
        let compile = |part| self.compile(of, part);
        match question {
            Question::All(_) => {
                let mut parts: Vec<_> = question.conjuncts().into_iter().map(compile).collect();
                parts.sort_by_key(Plan::rank);
                Plan::All(parts)
            }
            Question::Any(parts) => Plan::Any(parts.iter().map(compile).collect()),
            Question::Not(part) => Plan::Not(compile(part).into()),
            Question::Condition(condition) if of == Collection::Events => {
                self.compile_for_events(condition)
            }
            Question::Condition(condition) => self.compile_condition(condition),
        }
    }

    fn compile_for_events<'q>(&self, condition: &'q Condition) -> Plan<'q> {
        let common = |name, matcher| Plan::Field(Columns::Of(FieldName::Common(name)), matcher);
        let named = |name: &Untrusted| Matcher::holding(Place::Whole, std::slice::from_ref(name));
        match condition {
            Condition::Text(needles) => Plan::Any(vec![
                Plan::EventIds(needles, |own, id| own.id().raw().eq_ignore_ascii_case(id.raw())),
                Plan::Field(Columns::Searched, Matcher::holding(Place::Anywhere, needles)),
            ]),
            Condition::Id(ids) => Plan::EventIds(ids, Identity::answers_to),
            Condition::Mention(ioc) => Plan::EventMention(ioc, Lookup::Mention(ioc.key()).term()),
            Condition::Title(title) => common(Common::Action, Matcher::exactly(title)),
            Condition::Host(name) => common(Common::Host, named(name)),
            Condition::User(name) => common(Common::User, named(name)),
            Condition::Ip(network) => {
                let end = |name| common(name, Matcher::InNetwork(vec![*network]));
                Plan::Any([Common::SrcIp, Common::DestIp].map(end).into())
            }
            Condition::Severity { .. }
            | Condition::Status(_)
            | Condition::Technique(_)
            | Condition::Incident(_) => Plan::Any(Vec::new()),
            Condition::Source(_) | Condition::Time { .. } | Condition::Field(..) => {
                self.compile_condition(condition)
            }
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
            Condition::Field(FieldName::Common(Common::Source), test) => {
                Plan::Parts(self.parts_where(|name| test.passes(name)))
            }
            Condition::Field(field, test) => {
                Plan::Field(Columns::Of(field.clone()), Matcher::new(test))
            }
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
            Condition::Source(name) => Plan::Parts(self.parts_where(|own| fold(own) == name.raw())),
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
            Self::Terms(_) | Self::EventIds(..) => 0,
            Self::Keys(..) => 1,
            Self::Technique(_) => 2,
            Self::Text(..) | Self::EventMention(..) => 3,
            Self::Time(_) | Self::Number(..) | Self::Parts(_) => 4,
            Self::Field(Columns::Of(_), matcher) if !matcher.is_slow() => 5,
            Self::Field(..) => 6,
            Self::All(_) | Self::Any(_) | Self::Not(_) => 7,
        }
    }

    fn reads_fields(&self) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::reads_fields),
            Self::Not(part) => part.reads_fields(),
            _ => matches!(self, Self::Field(..) | Self::EventMention(..)),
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
            | Self::Field(..)
            | Self::EventIds(..)
            | Self::EventMention(..) => true,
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

/// The key that an event's id ends with.
fn key_in(id: &Untrusted) -> Option<Key> {
    u64::from_str_radix(id.raw().rsplit_once(':')?.1, 16).ok().map(Key)
}

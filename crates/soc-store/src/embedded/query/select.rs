//! From a [`Question`] to the documents that match it.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use rayon::prelude::*;
use soc_core::port::{Condition, Context, PortError, Question};
use soc_core::record::{Collection, Common, FieldName, Identity};
use soc_core::text::{Untrusted, fold};

use super::Answer;
use super::plan::Plan;
use super::window::Window;
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::{
    Columns, Label, Lookup, Matcher, Number, Place, Segment, address_bytes,
};
use crate::embedded::snapshot::{Served, Snapshot};

/// Most questions take less time than waking a thread does. The others get help after this long.
const ALONE: Duration = Duration::from_micros(400);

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
    pub(super) fn select_in<'s>(
        &'s self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Answer<Vec<(&'s Segment, BitSet)>> {
        let plan = self.compile(of, question);
        let served = self.of_kind(of.into()).iter();
        let served = Vec::from_iter(served.filter(|served| plan.may_match(&served.segment)));
        let narrow = |Served { segment, docs }: &'s Served| {
            let mut docs = cx.go_on().map(|()| docs.clone());
            docs.iter_mut().for_each(|docs| plan.narrow(segment, docs));
            docs.map(|docs| (!docs.is_empty()).then_some((&**segment, docs))).transpose()
        };
        // One segment of events takes about as long.
        let alone =
            if of == Collection::Events && plan.reads_fields() { Duration::ZERO } else { ALONE };
        let (began, mut served, mut selected) = (Instant::now(), served.as_slice(), Vec::new());
        while let [first, rest @ ..] = served
            && (began.elapsed() < alone || rest.is_empty())
        {
            selected.extend(narrow(first).transpose()?);
            served = rest;
        }
        if !served.is_empty() {
            let others = served.par_iter().with_max_len(1).filter_map(|served| narrow(served));
            selected.extend(others.collect::<Result<Vec<_>, PortError>>()?);
        }
        Ok(selected)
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
            Condition::Entity(key) => {
                let tests = Condition::entity_tests(key).into_iter();
                Plan::Any(tests.map(|(name, test)| common(name, Matcher::new(&test))).collect())
            }
            Condition::Severity { .. }
            | Condition::Status(_)
            | Condition::Among(_)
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
                // Every derived id has a colon.
                let ids = needles.iter().map(Untrusted::raw).filter(|needle| needle.contains(':'));
                let ids = ids.map(|id| Lookup::Id(id).term()).collect();
                Plan::Text(Matcher::holding(Place::Anywhere, needles), ids)
            }
            Condition::Id(ids) => {
                let distinct: HashSet<_, RandomState> = ids.iter().map(Untrusted::raw).collect();
                let lookups = distinct.into_iter().flat_map(Lookup::answering_to);
                Plan::Terms(lookups.map(Lookup::term).collect())
            }
            Condition::Among(set) => Plan::Among(set),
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
            Condition::Entity(key) => Plan::Terms(vec![Lookup::Entity(key.raw()).term()]),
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

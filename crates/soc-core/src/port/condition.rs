//! One condition of a question, and what meets it. Like a question, it is exhaustive on purpose.

use ipnet::IpNet;

use super::{IdSet, Test};
use crate::record::{
    Common, ENTITY_NAMES, FieldName, Identity, Indicator, Searchable, Severity, Status, Technique,
    Time,
};
use crate::text::{Untrusted, fold};

/// One condition on one field of an alert or event. No event has a severity, status, technique or
/// incident. *Folded* text is [`Untrusted::folded`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// One of these folded, non-empty texts occurs in its folded id, or in one of its folded
    /// [searched values](Searchable::for_each_searched). A [derived](Identity::is_derived) id
    /// matches only whole.
    Text(Vec<Untrusted>),
    /// It [answers to](Identity::answers_to) one of these ids.
    Id(Vec<Untrusted>),
    /// It is an alert in this set. Verdicts ask this, of sets that may hold millions.
    Among(IdSet),
    /// Its title or action is exactly this.
    Title(Untrusted),
    /// One of its hosts has this folded name.
    Host(Untrusted),
    /// One of its users has this folded name.
    User(Untrusted),
    /// One of its addresses is in this network.
    Ip(IpNet),
    /// Its severity is within the bounds that are given.
    Severity {
        /// The lowest, inclusive.
        least: Option<Severity>,
        /// The highest, inclusive.
        most: Option<Severity>,
    },
    /// It has this status.
    Status(Status),
    /// It has this technique, or a sub-technique of it. [`Question::technique`](super::Question::technique) adds revoked ids.
    Technique(Technique),
    /// Its source has this folded name.
    Source(Untrusted),
    /// Its [span](Searchable::span) ends at or after `since`, and starts before `until`. An alert without
    /// a time meets neither bound.
    Time {
        /// The start, inclusive.
        since: Option<Time>,
        /// The end, exclusive.
        until: Option<Time>,
    },
    /// Its [`Alert::incident`](crate::record::Alert::incident) is exactly this.
    Incident(Untrusted),
    /// This indicator's key is among its [`Searchable::mentions`].
    Mention(Indicator),
    /// One of its values in this field passes the test.
    Field(FieldName, Test),
    /// One of an alert's [entities](Searchable::entities) has this [key](crate::record::Entity::key). An event
    /// passes one of its [tests](Condition::entity_tests).
    Entity(Untrusted),
}

impl Condition {
    /// Where an event names the entity of this [key](crate::record::Entity::key): under a common name that holds
    /// entities, as the whole value or as the last part of a path.
    pub fn entity_tests(key: &Untrusted) -> Vec<(Common, Test)> {
        let is_name = !key.raw().contains(['\\', '/']);
        let mut spellings = vec![key.clone(), key.raw().replace('\\', r"\\").into()];
        spellings.dedup();
        let mut tests = Vec::new();
        for (name, kind, _) in ENTITY_NAMES {
            tests.push((name, Test::Is(spellings.clone())));
            if kind.has_paths() && is_name {
                let ends = ['\\', '/'].map(|mark| format!("{mark}{}", key.raw()).into());
                tests.push((name, Test::EndsWith(ends.into())));
            }
        }
        tests
    }

    /// Whether the alert or event meets it.
    pub fn matches<'r>(&self, record: impl Into<Searchable<'r>>) -> bool {
        let record = record.into();
        let alert = match record {
            Searchable::Alert(alert) => Some(alert),
            Searchable::Event(_) => None,
        };
        let has = |name, fits: &dyn Fn(&str) -> bool| any(record, &FieldName::Common(name), fits);
        let has_name = |name, folded: &Untrusted| has(name, &|own| fold(own) == folded.raw());
        match self {
            Self::Text(needles) => has_text(record, needles),
            Self::Id(ids) => has_id(record.identity(), ids),
            Self::Among(set) => alert.is_some_and(|alert| set.contains(alert.identity.key())),
            Self::Title(title) => match alert {
                Some(alert) => alert.title.as_ref() == Some(title),
                None => has(Common::Action, &|own| own == title.raw()),
            },
            Self::Host(name) => has_name(Common::Host, name),
            Self::User(name) => has_name(Common::User, name),
            Self::Ip(network) => match alert {
                Some(alert) => alert.addresses().any(|address| network.contains(&address)),
                None => {
                    let test = Test::InNetwork(vec![*network]);
                    [Common::SrcIp, Common::DestIp]
                        .iter()
                        .any(|end| has(*end, &|own| test.passes(own)))
                }
            },
            Self::Severity { least, most } => alert.is_some_and(|alert| {
                least.is_none_or(|least| alert.severity >= least)
                    && most.is_none_or(|most| alert.severity <= most)
            }),
            Self::Status(status) => alert.is_some_and(|alert| alert.status == *status),
            Self::Technique(id) => {
                alert.is_some_and(|alert| alert.techniques.iter().any(|own| id.covers(own)))
            }
            Self::Source(name) => fold(record.source().raw()) == name.raw(),
            Self::Time { since, until } => {
                let span = record.span();
                since.is_none_or(|since| span.is_some_and(|(_, last)| last >= since))
                    && until.is_none_or(|until| span.is_some_and(|(first, _)| first < until))
            }
            Self::Incident(id) => alert.is_some_and(|alert| alert.incident.as_ref() == Some(id)),
            Self::Mention(ioc) => record.mentions().iter().any(|key| key == ioc.key()),
            Self::Field(field, test) => any(record, field, &|value| test.passes(value)),
            Self::Entity(key) => match alert {
                Some(_) => record.entities().iter().any(|entity| entity.key() == *key),
                None => Self::entity_tests(key)
                    .iter()
                    .any(|(name, test)| has(*name, &|own| test.passes(own))),
            },
        }
    }
}

fn any(record: Searchable<'_>, field: &FieldName, fits: &dyn Fn(&str) -> bool) -> bool {
    let mut is_found = false;
    record.for_each_value(field, |value| is_found = is_found || fits(value));
    is_found
}

pub(super) fn has_id(identity: &Identity, ids: &[Untrusted]) -> bool {
    ids.iter().any(|id| identity.answers_to(id))
}

fn has_text(record: Searchable<'_>, needles: &[Untrusted]) -> bool {
    let holds_one = |value: &str| {
        let value = fold(value);
        needles.iter().any(|needle| value.contains(needle.raw()))
    };
    let id = record.identity().id().raw();
    let mut is_found = match record.identity().is_derived() {
        true => needles.iter().any(|needle| needle.raw().eq_ignore_ascii_case(id)),
        false => holds_one(id),
    };
    record.for_each_searched(|value| is_found = is_found || holds_one(value));
    is_found
}

//! Which alerts or events are asked for, and how to group them.
//!
//! These enums are exhaustive on purpose. Match them without a wildcard, so that a store which has
//! not heard of a condition fails to compile instead of ignoring it.

use std::ops::Not;

use ipnet::IpNet;

use super::{Dimension, IdSet, Test};
use crate::record::{
    Common, ENTITY_NAMES, FieldName, Identity, Indicator, Searchable, Severity, Status, Technique,
    Time,
};
use crate::text::{Untrusted, fold};

/// Which alerts or events are asked for, as a tree of conditions. The default asks for all of them.
///
/// [`Question::matches`] is the definition: an index must select exactly the same alerts.
///
/// ```
/// use soc_core::port::{Condition, Question};
/// use soc_core::record::{Alert, Status};
///
/// let on = |host: &str| Question::from(Condition::Host(host.into()));
/// let closed = Question::from(Condition::Status(Status::Closed));
/// let question = Question::Any(vec![on("dc-1"), on("dc-2")]).and(!closed);
///
/// let mut alert = Alert::new("A-1");
/// alert.host = Some("DC-2".into());
/// assert!(question.matches(&alert));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    /// Every part holds. With no parts, every alert matches.
    All(Vec<Question>),
    /// At least one part holds. With no parts, no alert matches.
    Any(Vec<Question>),
    /// The part does not hold, which includes alerts that lack its field.
    Not(Box<Question>),
    /// One condition holds.
    Condition(Condition),
}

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
    /// It has this technique, or a sub-technique of it. [`Question::technique`] adds revoked ids.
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

/// How the alerts that match a [`Question`] are counted, besides their total.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// In no groups.
    None,
    /// By each dimension on its own.
    Each {
        /// The dimensions, in the order of the answer's groups.
        dimensions: Vec<Dimension>,
        /// How many of the largest groups of each are kept.
        limit: usize,
    },
}

impl Grouping {
    /// By each of these dimensions, keeping the `limit` largest groups.
    pub fn by(dimensions: &[Dimension], limit: usize) -> Self {
        Self::Each { dimensions: dimensions.to_vec(), limit }
    }
}

impl Question {
    /// The alerts without a time, which every time filter leaves out.
    ///
    /// Every call with a time filter also counts these, so a store should make that cheap.
    pub fn undated() -> Self {
        !Self::from(Condition::Time { since: Some(Time::clamped(i64::MIN)), until: None })
    }

    /// The alerts that match both.
    #[must_use]
    pub fn and(self, other: impl Into<Self>) -> Self {
        match self {
            Self::All(mut parts) => {
                parts.push(other.into());
                Self::All(parts)
            }
            one => Self::All(vec![one, other.into()]),
        }
    }

    /// Whether the alert or event is among those asked for.
    pub fn matches<'r>(&self, record: impl Into<Searchable<'r>>) -> bool {
        let record = record.into();
        self.holds_if(&|condition| condition.matches(record))
    }

    /// Whether it holds, given which of its conditions do.
    pub fn holds_if(&self, holds: &impl Fn(&Condition) -> bool) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.holds_if(holds)),
            Self::Any(parts) => parts.iter().any(|part| part.holds_if(holds)),
            Self::Not(part) => !part.holds_if(holds),
            Self::Condition(condition) => holds(condition),
        }
    }

    /// The parts that must all hold, with nested [`Question::All`]s flattened.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) => parts.iter().flat_map(Self::conjuncts).collect(),
            Self::Any(_) | Self::Not(_) | Self::Condition(_) => vec![self],
        }
    }

    /// The conditions that every matching alert meets. They serve to skip work, and may be only a
    /// part of the question.
    pub fn required(&self) -> impl Iterator<Item = &Condition> {
        self.conjuncts().into_iter().filter_map(|part| match part {
            Self::Condition(condition) => Some(condition),
            Self::All(_) | Self::Any(_) | Self::Not(_) => None,
        })
    }

    /// The narrowest `since` and `until` among the [required](Self::required) conditions.
    pub fn window(&self) -> (Option<Time>, Option<Time>) {
        let (mut start, mut end) = (None, None);
        for condition in self.required() {
            if let Condition::Time { since, until } = *condition {
                start = start.max(since);
                end = end.into_iter().chain(until).min();
            }
        }
        (start, end)
    }

    /// False if the [required](Self::required) conditions rule out the source of this name.
    pub fn allows_source(&self, name: &Untrusted) -> bool {
        self.required().all(|condition| match condition {
            Condition::Source(wanted) => fold(name.raw()) == wanted.raw(),
            _ => true,
        })
    }

    /// The same question with `new` in place of the required condition `old`.
    pub(crate) fn replacing(&self, old: &Condition, new: impl Into<Self>) -> Self {
        let is_old = |part: &&Self| matches!(part, Self::Condition(own) if own == old);
        let kept = self.conjuncts().into_iter().filter(|part| !is_old(part));
        Self::All(kept.cloned().collect()).and(new)
    }
}

impl Default for Question {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl From<Condition> for Question {
    fn from(condition: Condition) -> Self {
        Self::Condition(condition)
    }
}

impl Not for Question {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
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

//! The flat filter, and its translation to and from a [`Question`].

use ipnet::IpNet;

use super::condition::has_id;
use super::{Condition, Question};
use crate::record::{Alert, Indicator, Severity, Status, Technique, Time};
use crate::text::Untrusted;

/// A [`Question`] of the simplest kind: at most one condition a field, and all must hold.
///
/// It never gains a field, because a store that reads it would ignore one in silence. New
/// conditions belong in [`Condition`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AlertFilter {
    /// Folded, non-empty texts, of which one must occur in the folded id or in one folded,
    /// searched value of [`Alert::original`]. A derived id matches only whole.
    pub needles: Vec<Untrusted>,
    /// Ids, to one of which the alert must [answer](crate::record::Identity::answers_to).
    pub ids: Option<Vec<Untrusted>>,
    /// The exact title.
    pub title: Option<Untrusted>,
    /// The folded host, or one of the other hosts.
    pub host: Option<Untrusted>,
    /// The folded user, or one of the other users.
    pub user: Option<Untrusted>,
    /// A network that holds one of its addresses.
    pub ip: Option<IpNet>,
    /// The lowest severity.
    pub min_severity: Option<Severity>,
    /// The highest severity.
    pub max_severity: Option<Severity>,
    /// The status.
    pub status: Option<Status>,
    /// A technique, or the parent of one.
    pub technique: Option<Technique>,
    /// The folded name of the source.
    pub source: Option<Untrusted>,
    /// The start, inclusive, of a window that the alert's [span](Alert::span) must overlap. With
    /// either bound, alerts without a time are left out.
    pub since: Option<Time>,
    /// The end, exclusive.
    pub until: Option<Time>,
    /// The exact value of [`Alert::incident`].
    pub incident: Option<Untrusted>,
    /// An indicator whose key is among [`Alert::mentions`].
    pub mention: Option<Indicator>,
}

impl AlertFilter {
    /// Whether the alert passes.
    pub fn matches(&self, alert: &Alert) -> bool {
        // Stores call this for every alert, and the ids may be thousands, so they are not copied.
        self.conditions_but_ids().all(|condition| condition.matches(alert))
            && self.ids.as_ref().is_none_or(|ids| has_id(&alert.identity, ids))
    }

    /// Cheapest first, and each made only when it is reached.
    fn conditions_but_ids(&self) -> impl Iterator<Item = Condition> {
        let Self {
            needles,
            ids: _,
            title,
            host,
            user,
            ip,
            min_severity,
            max_severity,
            status,
            technique,
            source,
            since,
            until,
            incident,
            mention,
        } = self;
        let (least, most, since, until) = (*min_severity, *max_severity, *since, *until);
        let needles = Some(needles).filter(|needles| !needles.is_empty());
        (least.or(most).map(|_| Condition::Severity { least, most }).into_iter())
            .chain(status.map(Condition::Status))
            .chain(since.or(until).map(|_| Condition::Time { since, until }))
            .chain(ip.map(Condition::Ip))
            .chain(host.iter().cloned().map(Condition::Host))
            .chain(user.iter().cloned().map(Condition::User))
            .chain(source.iter().cloned().map(Condition::Source))
            .chain(title.iter().cloned().map(Condition::Title))
            .chain(incident.iter().cloned().map(Condition::Incident))
            .chain(technique.iter().cloned().map(Condition::Technique))
            .chain(needles.into_iter().cloned().map(Condition::Text))
            .chain(mention.iter().cloned().map(Condition::Mention))
    }

    /// As much of the question as a filter can say, and the parts that must hold besides.
    pub(super) fn split(question: &Question) -> (Self, Vec<&Question>) {
        let (mut filter, mut rest) = (Self::default(), Vec::new());
        for part in question.conjuncts() {
            let is_taken = match part {
                Question::Condition(condition) => filter.take(condition),
                Question::All(_) | Question::Any(_) | Question::Not(_) => false,
            };
            // guard: fallback_drops_nothing
            if !is_taken {
                rest.push(part);
            }
        }
        (filter, rest)
    }

    /// Adds the condition, unless its field holds another one already.
    fn take(&mut self, condition: &Condition) -> bool {
        fn set<T: Clone + PartialEq>(field: &mut Option<T>, value: &T) -> bool {
            field.get_or_insert_with(|| value.clone()) == value
        }
        match condition {
            Condition::Text(needles) => {
                if self.needles.is_empty() {
                    self.needles.clone_from(needles);
                }
                // In a filter, no needles means any alert. In a condition it means none.
                !needles.is_empty() && self.needles == *needles
            }
            Condition::Id(ids) => set(&mut self.ids, ids),
            Condition::Title(title) => set(&mut self.title, title),
            Condition::Host(name) => set(&mut self.host, name),
            Condition::User(name) => set(&mut self.user, name),
            Condition::Ip(network) => set(&mut self.ip, network),
            Condition::Severity { least, most } => {
                self.min_severity = self.min_severity.max(*least);
                self.max_severity = self.max_severity.into_iter().chain(*most).min();
                true
            }
            Condition::Status(status) => set(&mut self.status, status),
            Condition::Technique(technique) => set(&mut self.technique, technique),
            Condition::Source(name) => set(&mut self.source, name),
            Condition::Time { since, until } => {
                self.since = self.since.max(*since);
                self.until = self.until.into_iter().chain(*until).min();
                true
            }
            Condition::Incident(id) => set(&mut self.incident, id),
            Condition::Mention(indicator) => set(&mut self.mention, indicator),
            Condition::Field(..) | Condition::Entity(_) | Condition::Among(_) => false,
        }
    }
}

impl From<&AlertFilter> for Question {
    fn from(filter: &AlertFilter) -> Self {
        let conditions = filter.conditions_but_ids().chain(filter.ids.clone().map(Condition::Id));
        Self::All(conditions.map(Self::Condition).collect())
    }
}

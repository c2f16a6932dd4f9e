//! Alerts with the same title, the same first host or user and the same names are of one sort: one
//! detector wrote them, and it names the thing in the same way each time.

use std::collections::{BTreeMap, BTreeSet};

use super::MAX_NAMES;
use super::questions::field;
use crate::port::{Condition, Question, Test};
use crate::record::{Alert, Common, EntityKind};
use crate::text::Untrusted;

/// A cluster limits the clauses of a query.
const MAX_SORTS: usize = 60;

/// The keys of the thing's names in an alert, and the alert's first host or user.
type Naming = (BTreeSet<Untrusted>, Option<Untrusted>);

/// The sorts that have been read.
pub(super) struct Sorts {
    of_host: bool,
    titles: BTreeMap<Naming, BTreeSet<Option<Untrusted>>>,
}

impl Sorts {
    pub(super) fn new(kind: EntityKind) -> Self {
        Self { of_host: kind == EntityKind::Host, titles: BTreeMap::new() }
    }

    pub(super) fn count(&self) -> usize {
        self.titles.values().map(BTreeSet::len).sum()
    }

    pub(super) fn add(&mut self, alert: &Alert, keys: BTreeSet<Untrusted>) {
        let first = if self.of_host { &alert.host } else { &alert.user };
        if self.count() < MAX_SORTS && keys.len() <= MAX_NAMES {
            let naming = (keys, first.as_ref().map(Untrusted::folded));
            self.titles.entry(naming).or_default().insert(alert.title.clone());
        }
    }

    /// The question's alerts that are of none of them.
    pub(super) fn others(&self, question: &Question) -> Question {
        let titled = |title: &Option<Untrusted>| match title {
            Some(title) => Condition::Title(title.clone()).into(),
            None => !field(Common::Action, Test::Exists),
        };
        self.titles.iter().fold(question.clone(), |question, ((keys, first), titles)| {
            let named = match (first.clone(), self.of_host) {
                (Some(name), true) => Condition::Host(name).into(),
                (Some(name), false) => Condition::User(name).into(),
                (None, true) => !field(Common::Host, Test::Exists),
                (None, false) => !field(Common::User, Test::Exists),
            };
            let sort = Question::Any(titles.iter().map(titled).collect()).and(named);
            question.and(!keys.iter().cloned().map(Condition::Entity).fold(sort, Question::and))
        })
    }
}

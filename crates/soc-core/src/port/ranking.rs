//! The groups that a triage shows first.

use std::collections::HashMap;

use super::{
    AlertGroup, Context, Dimension, GroupKey, Grouping, PortError, Question, Store, Subject,
    TriageSet, Watchlist,
};
use crate::record::{Classification, Indicator, Severity};

type Verdicts = Result<Vec<Option<Classification>>, PortError>;

/// How a triage orders groups: by the worse severity, then the worse verdict of intel on one of
/// their mentions, the more critical subject, the rarer title, and the newer example.
#[derive(Clone, Copy)]
pub struct Ranking<'r> {
    /// How many groups are wanted.
    pub first: usize,
    /// The mentions that are worth a verdict.
    pub list: &'r Watchlist,
    /// For each of some mentions, what intel lists it as, if that is anything bad.
    pub intel: &'r dyn Fn(&[Indicator]) -> Verdicts,
    /// How critical a subject is.
    pub criticality: &'r (dyn Fn(&Subject) -> Severity + Sync),
}

/// The answer to [`Store::triage_first`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FirstGroups {
    /// The first groups, and maybe others.
    pub set: TriageSet,
    /// For each of them, how many of all the store's alerts have its title.
    pub frequencies: Vec<u64>,
    /// How many alerts the store has.
    pub all_alerts: u64,
}

impl FirstGroups {
    /// All groups of the worst severities, for a store that cannot tell which of those come first.
    pub fn unranked(
        store: &(impl Store + ?Sized),
        cx: &Context,
        question: &Question,
        by: &Ranking<'_>,
    ) -> Result<Self, PortError> {
        let set = store.triage_watching(cx, question, by.first, by.list)?;
        let by_title = Grouping::by(&[Dimension::Title], usize::MAX);
        let everything = store.aggregate_where(cx, &Question::default(), &by_title)?;
        let titles = everything.groups.into_iter().next().unwrap_or_default();
        let counts: HashMap<_, _> = titles.largest.into_iter().collect();
        let frequency = |group: &AlertGroup| match &group.title {
            Some(title) => counts.get(&GroupKey::Text(title.clone())).copied().unwrap_or(0),
            None => titles.missing,
        };
        let frequencies = set.groups.iter().map(frequency).collect();
        Ok(Self { set, frequencies, all_alerts: everything.span.count })
    }
}

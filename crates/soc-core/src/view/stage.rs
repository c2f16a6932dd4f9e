//! An incident by the stages of the attack.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{NamedTechnique, window};
use crate::answer::{Renderer, Shown};
use crate::record::{Alert, Incident, Tactic, Technique, Time};

/// What belongs to one tactic.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Stage {
    /// Null for the alerts and techniques that have none.
    tactic: Option<Tactic>,
    techniques: Vec<NamedTechnique>,
    /// How many alerts there are, on all pages.
    count: usize,
    first: Option<Time>,
    last: Option<Time>,
    alerts: Vec<Shown>,
}

#[derive(Default)]
struct Members<'i> {
    techniques: BTreeSet<&'i Technique>,
    alerts: Vec<&'i Alert>,
}

impl Stage {
    /// In matrix order, and last the one without a tactic. What has several tactics is in each.
    pub(crate) fn all_of(incident: &Incident, alerts: &[Alert], text: Renderer) -> Vec<Self> {
        let mut stages = BTreeMap::<Option<Tactic>, Members<'_>>::new();
        stages.extend(incident.tactics.iter().map(|tactic| (Some(*tactic), Members::default())));
        for id in alerts.iter().flat_map(|alert| &alert.techniques).chain(&incident.techniques) {
            for tactic in or_none(id.tactics().iter().copied()) {
                stages.entry(tactic).or_default().techniques.insert(id);
            }
        }
        for alert in alerts {
            for tactic in or_none(alert.all_tactics().into_iter()) {
                stages.entry(tactic).or_default().alerts.push(alert);
            }
        }
        let without = stages.remove_entry(&None);
        let stage = |(tactic, Members { techniques, alerts })| {
            let spans = || alerts.iter().filter_map(|alert| alert.span());
            Self {
                tactic,
                techniques: techniques.into_iter().map(NamedTechnique::of).collect(),
                count: alerts.len(),
                first: spans().map(|(first, _)| first).min(),
                last: spans().map(|(_, last)| last).max(),
                alerts: alerts.iter().map(|alert| text.id(&alert.identity)).collect(),
            }
        };
        stages.into_iter().chain(without).map(stage).collect()
    }

    /// The length of its longer list.
    pub(crate) fn rows(&self) -> usize {
        self.techniques.len().max(self.alerts.len())
    }

    /// The same with a part of each list. None where earlier pages have shown all of it.
    pub(crate) fn page(&self, offset: usize, count: usize) -> Option<Self> {
        (offset == 0 || offset < self.rows()).then(|| Self {
            techniques: window(&self.techniques, offset, count),
            alerts: window(&self.alerts, offset, count),
            ..*self
        })
    }
}

fn or_none(tactics: impl ExactSizeIterator<Item = Tactic>) -> impl Iterator<Item = Option<Tactic>> {
    let none = (tactics.len() == 0).then_some(None);
    tactics.map(Some).chain(none)
}

//! All verdicts at one moment, and which of them holds for a record.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::record::Effect;
use super::{Delivery, DeliveryState, Happening, Verdict};
use crate::port::{AlertGroup, Condition, IdSet, Question, Subject};
use crate::record::{Alert, Incident, Key, RecordKind, Severity, Status};
use crate::response::ActionId;
use crate::text::Untrusted;

#[derive(Clone, Default)]
pub(crate) struct Standing {
    /// In the order of their approval.
    verdicts: Vec<Arc<Verdict>>,
    by_id: HashMap<ActionId, usize>,
    /// For each decision, in their order, the place of its verdict.
    decisions: Vec<usize>,
    index: OnceLock<Arc<Index>>,
}

/// Of the verdicts that are not withdrawn, the one decided last holds.
#[derive(Default)]
struct Index {
    alerts: HashMap<Key, usize>,
    incidents: HashMap<Key, usize>,
    groups: HashMap<(Option<Untrusted>, Subject), usize>,
    /// By the severity up to which they are closed.
    closed: Vec<(Severity, IdSet)>,
    started: IdSet,
    reopened: IdSet,
    /// The store's incidents, and the same under the verdicts. Copying them takes long.
    marked: Mutex<[Arc<[Incident]>; 2]>,
}

impl Standing {
    pub(super) fn apply(&mut self, happening: Happening) {
        match happening {
            Happening::Approved(verdict) => {
                self.by_id.insert(verdict.id.clone(), self.verdicts.len());
                self.decisions.push(self.verdicts.len());
                self.verdicts.push(verdict.into());
                self.index.take();
            }
            Happening::Revised { id, revision } => {
                if let Some(verdict) = self.change(&id) {
                    verdict.later.push(revision);
                }
                self.decisions.extend(self.by_id.get(&id));
                self.index.take();
            }
            Happening::WriteBack { id, revision, delivery } => {
                let Some(Verdict { approval, later, .. }) = self.change(&id) else { return };
                let revision = std::iter::once(approval).chain(later).nth(revision);
                let held = revision.and_then(|revision| revision.write_back.as_mut());
                // A slower process must not make a comment due again.
                if let Some(held) = held.filter(|held| held.state != DeliveryState::Sent) {
                    // A comment that fails after it was retrying needs attention again.
                    let acknowledged =
                        held.acknowledged.take().filter(|_| held.state == delivery.state);
                    *held = Delivery { acknowledged, ..delivery };
                }
            }
            Happening::Acknowledged { id, remark } => {
                let Some(Verdict { approval, later, .. }) = self.change(&id) else { return };
                let all = std::iter::once(approval).chain(later).flat_map(|it| &mut it.write_back);
                for held in all.filter(|held| held.needs_attention()) {
                    held.acknowledged = Some(remark.clone());
                }
            }
        }
    }

    fn change(&mut self, id: &ActionId) -> Option<&mut Verdict> {
        self.verdicts.get_mut(*self.by_id.get(id)?).map(Arc::make_mut)
    }

    pub(crate) fn all(&self) -> impl DoubleEndedIterator<Item = &Arc<Verdict>> {
        self.verdicts.iter()
    }

    pub(crate) fn get(&self, id: &ActionId) -> Option<&Arc<Verdict>> {
        self.verdicts.get(*self.by_id.get(id)?)
    }

    /// The verdict that was decided last of those on the alert or incident with this key.
    pub(crate) fn last_on(&self, kind: RecordKind, key: Key) -> Option<&Arc<Verdict>> {
        let index = self.index();
        let of_kind = if kind == RecordKind::Incidents { &index.incidents } else { &index.alerts };
        self.verdicts.get(*of_kind.get(&key)?)
    }

    /// The verdict that holds for it.
    fn of_alert(&self, alert: &Alert) -> Option<&Arc<Verdict>> {
        self.last_on(RecordKind::Alerts, alert.identity.key())
            .filter(|it| it.holds_at(alert.severity))
    }

    /// Its verdict, or else its precedent.
    pub(crate) fn own_or_precedent(&self, alert: &Alert) -> [Option<&Arc<Verdict>>; 2] {
        match self.of_alert(alert) {
            Some(own) => [Some(own), None],
            None => [None, self.precedent(&AlertGroup::name_of(alert))],
        }
    }

    pub(crate) fn of_incident(&self, one: &Incident) -> Option<&Arc<Verdict>> {
        self.last_on(RecordKind::Incidents, one.identity.key())
            .filter(|it| it.holds_at(one.severity))
    }

    /// The latest verdict on any alert of this title and host.
    pub(crate) fn precedent(&self, group: &(Option<Untrusted>, Subject)) -> Option<&Arc<Verdict>> {
        self.verdicts.get(*self.index().groups.get(group)?)
    }

    pub(super) fn status(&self, alert: &Alert) -> Status {
        status_under(self.of_alert(alert), alert.status)
    }

    /// The incidents with their statuses under the verdicts.
    pub(super) fn marked(&self, all: Arc<[Incident]>) -> Arc<[Incident]> {
        let mut kept = self.index().marked.lock().unwrap_or_else(PoisonError::into_inner);
        let [own, marked] = &mut *kept;
        if !Arc::ptr_eq(own, &all) {
            let mark = |one: &Incident| Incident {
                status: status_under(self.of_incident(one), one.status),
                ..one.clone()
            };
            (*marked, *own) = (all.iter().map(mark).collect(), all);
        }
        Arc::clone(marked)
    }

    pub(super) fn changes_alerts(&self) -> bool {
        let Index { closed, started, reopened, .. } = self.index();
        !(closed.is_empty() && started.is_empty() && reopened.is_empty())
    }

    pub(super) fn changes_incidents(&self) -> bool {
        !self.index().incidents.is_empty()
    }

    /// The alerts that have this status under the verdicts, in terms of their sources' statuses.
    pub(super) fn having(&self, status: Status) -> Question {
        let Index { closed, started, reopened, .. } = self.index();
        let is = |status| Question::from(Condition::Status(status));
        let among = |set: &IdSet| {
            Vec::from_iter((!set.is_empty()).then(|| Question::from(Condition::Among(set.clone()))))
        };
        let up_to = |(most, set): &(Severity, IdSet)| {
            let rated = Condition::Severity { least: None, most: Some(*most) };
            Question::from(Condition::Among(set.clone())).and(rated)
        };
        let (closed, started, reopened) =
            (Vec::from_iter(closed.iter().map(up_to)), among(started), among(reopened));
        let but = |all: Question, parts: Vec<Question>| {
            parts.into_iter().fold(all, |all, it| all.and(!it))
        };
        match status {
            // guard: verdicts_leave_triage
            Status::Open => but(is(Status::Open), [closed, started, reopened].concat()),
            Status::Closed => {
                Question::Any([vec![but(is(Status::Closed), reopened)], closed].concat())
            }
            Status::InProgress => {
                let started = started.into_iter().map(|it| it.and(is(Status::Open))).collect();
                Question::Any(
                    [vec![but(is(Status::InProgress), closed)], started, reopened].concat(),
                )
            }
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Arc::new(Index::of(self)))
    }
}

fn status_under(verdict: Option<&Arc<Verdict>>, own: Status) -> Status {
    verdict.map_or(own, |verdict| verdict.effect().on(own))
}

impl Index {
    fn of(all: &Standing) -> Self {
        let decided = all.decisions.iter().filter_map(|at| Some((*at, all.verdicts.get(*at)?)));
        // guard: withdrawn_verdict_does_not_hold
        let held = Vec::from_iter(decided.filter(|(_, it)| it.latest().verdict.is_some()));
        let mut index = Self::default();
        for &(place, verdict) in &held {
            let members = verdict.members.keys().iter().map(|key| (*key, place));
            if verdict.target.kind == RecordKind::Incidents {
                index.incidents.extend(members);
            } else {
                index.alerts.extend(members);
                index.groups.insert(verdict.target.group(), place);
            }
        }
        let of_alerts = || held.iter().filter(|(_, it)| it.target.kind == RecordKind::Alerts);
        let with = |effect: Effect, severity: Option<Severity>| {
            let is_rated = |it: &Verdict| severity.is_none_or(|own| own == it.target.severity);
            let sets = of_alerts().filter(|(_, it)| it.effect() == effect && is_rated(it));
            let sets = sets.map(|(place, verdict)| (&verdict.members, *place));
            IdSet::gathered(sets, |key, place| index.alerts.get(&key) == Some(place))
        };
        let severities = BTreeSet::from_iter(of_alerts().map(|(_, it)| it.target.severity));
        let closed = severities.into_iter().map(|most| (most, with(Effect::Closes, Some(most))));
        let closed = closed.filter(|(_, set)| !set.is_empty()).collect();
        let [started, reopened] = [Effect::Starts, Effect::Reopens].map(|it| with(it, None));
        Self { closed, started, reopened, ..index }
    }
}

//! All verdicts at one moment, and which of them holds for a record.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::record::Effect;
use super::{Delivery, DeliveryState, Happening, Verdict};
use crate::port::{Condition, IdSet, Question, Subject};
use crate::record::{Identity, Incident, Key, RecordKind, Status};
use crate::response::ActionId;
use crate::text::Untrusted;

#[derive(Clone, Default)]
pub(crate) struct Standing {
    /// In the order of their approval.
    verdicts: Vec<Arc<Verdict>>,
    by_id: HashMap<ActionId, usize>,
    index: OnceLock<Arc<Index>>,
}

/// Of the verdicts that are not withdrawn, the last one approved holds.
#[derive(Default)]
struct Index {
    alerts: HashMap<Key, usize>,
    incidents: HashMap<Key, usize>,
    groups: HashMap<(Option<Untrusted>, Subject), usize>,
    closed: IdSet,
    started: IdSet,
    reopened: IdSet,
    /// All of those three, as triage asks for no more than this.
    not_open: IdSet,
    /// The store's incidents, and the same under the verdicts. Copying them takes long.
    marked: Mutex<[Arc<[Incident]>; 2]>,
}

impl Standing {
    pub(super) fn apply(&mut self, happening: Happening) {
        match happening {
            Happening::Approved(verdict) => {
                self.by_id.insert(verdict.id.clone(), self.verdicts.len());
                self.verdicts.push(verdict.into());
                self.index.take();
            }
            Happening::Revised { id, revision } => {
                if let Some(verdict) = self.change(&id) {
                    verdict.later.push(revision);
                }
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

    /// The verdict that holds for an alert or incident.
    pub(crate) fn of(&self, kind: RecordKind, identity: &Identity) -> Option<&Arc<Verdict>> {
        let index = self.index();
        let of_kind = if kind == RecordKind::Incidents { &index.incidents } else { &index.alerts };
        self.verdicts.get(*of_kind.get(&identity.key())?)
    }

    /// The latest verdict on any alert of this title and host.
    pub(crate) fn precedent(&self, group: &(Option<Untrusted>, Subject)) -> Option<&Arc<Verdict>> {
        self.verdicts.get(*self.index().groups.get(group)?)
    }

    pub(super) fn status(&self, kind: RecordKind, identity: &Identity, own: Status) -> Status {
        self.of(kind, identity).map_or(own, |verdict| verdict.effect().on(own))
    }

    /// The incidents with their statuses under the verdicts.
    pub(super) fn marked(&self, all: Arc<[Incident]>) -> Arc<[Incident]> {
        let mut kept = self.index().marked.lock().unwrap_or_else(PoisonError::into_inner);
        let [own, marked] = &mut *kept;
        if !Arc::ptr_eq(own, &all) {
            let mark = |one: &Incident| Incident {
                status: self.status(RecordKind::Incidents, &one.identity, one.status),
                ..one.clone()
            };
            (*marked, *own) = (all.iter().map(mark).collect(), all);
        }
        Arc::clone(marked)
    }

    pub(super) fn changes_alerts(&self) -> bool {
        !self.index().not_open.is_empty()
    }

    pub(super) fn changes_incidents(&self) -> bool {
        !self.index().incidents.is_empty()
    }

    /// The alerts that have this status under the verdicts, in terms of their sources' statuses.
    pub(super) fn having(&self, status: Status) -> Question {
        let Index { closed, started, reopened, not_open, .. } = self.index();
        let is = |status| Question::from(Condition::Status(status));
        let among = |set: &IdSet| {
            Some(Question::from(Condition::Among(set.clone()))).filter(|_| !set.is_empty())
        };
        let but = |all: Question, set| among(set).into_iter().fold(all, |all, set| all.and(!set));
        let any =
            |parts: &[Option<Question>]| Question::Any(parts.iter().flatten().cloned().collect());
        match status {
            // guard: verdicts_leave_triage
            Status::Open => but(is(Status::Open), not_open),
            Status::Closed => any(&[Some(but(is(Status::Closed), reopened)), among(closed)]),
            Status::InProgress => any(&[
                Some(but(is(Status::InProgress), closed)),
                among(started).map(|started| started.and(is(Status::Open))),
                among(reopened),
            ]),
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Arc::new(Index::of(&self.verdicts)))
    }
}

impl Index {
    fn of(verdicts: &[Arc<Verdict>]) -> Self {
        // guard: withdrawn_verdict_does_not_hold
        let held = || verdicts.iter().enumerate().filter(|(_, it)| it.latest().verdict.is_some());
        let of_alerts = || held().filter(|(_, it)| it.target.kind == RecordKind::Alerts);
        let mut index = Self::default();
        for (place, verdict) in held() {
            let members = verdict.members.keys().iter().map(|key| (*key, place));
            if verdict.target.kind == RecordKind::Incidents {
                index.incidents.extend(members);
            } else {
                index.alerts.extend(members);
                index.groups.insert(verdict.target.group(), place);
            }
        }
        let with = |wanted: &dyn Fn(Effect) -> bool| {
            let sets = of_alerts().filter(|(_, verdict)| wanted(verdict.effect()));
            let sets = sets.map(|(place, verdict)| (&verdict.members, place));
            IdSet::gathered(sets, |key, place| index.alerts.get(&key) == Some(place))
        };
        let [closed, started, reopened] =
            [Effect::Closes, Effect::Starts, Effect::Reopens].map(|one| with(&|it| it == one));
        let not_open = with(&|effect| effect != Effect::Nothing);
        Self { closed, started, reopened, not_open, ..index }
    }
}

//! From the id that a request names to the records that its verdict would cover.

use std::time::Duration;

use super::VerdictAction;
use crate::answer::Renderer;
use crate::guard::{Guard, Refusal, require};
use crate::port::{
    AlertGroup, Condition, Context, IdSet, Paging, Question, SourceState, Store, Subject,
    read_newest,
};
use crate::record::{
    Alert, Collection, Hit, Identity, Incident, RecordKind, Severity, Status, VerdictKind,
};
use crate::text::Untrusted;
use crate::verdict::{Overlay, Target};

const MAX_ALERTS: u64 = 100_000;
const FLAGGED_EXAMPLES: usize = 3;

impl VerdictAction {
    /// A verdict on the one record that has this id. `window` is how far back triage looks.
    pub(crate) fn on(
        id: &Untrusted,
        verdict: VerdictKind,
        (whole_group, window): (bool, Option<Duration>),
        overlay: &Overlay<'_>,
        cx: &Context,
    ) -> Result<Self, Refusal> {
        // The target notes the status that its source gave it.
        let store = overlay.store;
        let sources = store.sources(cx)?;
        let may_hold =
            |kind| sources.iter().filter(move |one| one.kind.is_none_or(|own| own == kind));
        let holds = |kind| may_hold(kind).any(|one| one.state != SourceState::Down);
        let mut alerts = Vec::new();
        if holds(RecordKind::Alerts) {
            alerts
                .extend(store.alerts_by_id(cx, std::slice::from_ref(id), 2)?.into_iter().flatten());
        }
        let all = if holds(RecordKind::Incidents) { store.incidents(cx)? } else { [].into() };
        let incidents = Vec::from_iter(all.iter().filter(|one| one.identity.answers_to(id)));
        match (&alerts[..], &incidents[..]) {
            ([], []) => {
                let mut asked = may_hold(RecordKind::Alerts).chain(may_hold(RecordKind::Incidents));
                let is_whole =
                    asked.all(|one| one.state == SourceState::Ready && !one.lags_its_service());
                require(is_whole && cx.gaps().is_empty(), Guard::RecordUnchecked)?;
                Err(Refusal::from(Guard::KnownRecord).at("id"))
            }
            ([], [incident]) => {
                require(!whole_group, Guard::GroupOfAlerts).map_err(|no| no.at("whole_group"))?;
                Ok(Self::on_incident(incident, verdict))
            }
            ([alert], []) => {
                let mut members = Members::default();
                members.add(alert);
                if whole_group {
                    members.add_group_of(alert, window, overlay, cx)?;
                }
                Ok(members.judged(Target { whole_group, ..Target::of_alert(alert) }, verdict))
            }
            _ => Err(Refusal::from(Guard::OneRecord).at("id")),
        }
    }

    fn on_incident(incident: &Incident, verdict: VerdictKind) -> Self {
        let Incident { identity, source, title, status, .. } = incident;
        let flagged = u64::from(Renderer::is_incident_flagged(incident));
        let (all, worst) = (vec![identity.sole_id()], incident.severity);
        let members = Members { all, worst, flagged, examples: Vec::new() };
        members.judged(Target::of(RecordKind::Incidents, identity, source, title, *status), verdict)
    }
}

#[derive(Default)]
struct Members {
    all: Vec<String>,
    worst: Severity,
    flagged: u64,
    examples: Vec<String>,
}

impl Members {
    fn add(&mut self, alert: &Alert) {
        self.all.push(alert.identity.sole_id());
        self.worst = self.worst.max(alert.severity);
        if Renderer::is_flagged(alert.into()) {
            self.flagged += 1;
            let has_room = self.examples.len() < FLAGGED_EXAMPLES;
            self.examples.extend(has_room.then(|| alert.identity.sole_id()));
        }
    }

    /// The other alerts that triage shows with this one.
    fn add_group_of(
        &mut self,
        named: &Alert,
        window: Option<Duration>,
        store: &Overlay<'_>,
        cx: &Context,
    ) -> Result<(), Refusal> {
        let target = Target::of_alert(named);
        let is_started = store.status_of(cx, named) == Status::InProgress;
        let status = if is_started { Status::InProgress } else { Status::Open };
        // guard: verdict_group_is_open_alerts
        let mut question = target.group_or_more().and(Condition::Status(status));
        if let Some(window) = window {
            question =
                question.and(Condition::Time { since: Some(cx.now().minus(window)), until: None });
        }
        let total = store.list(cx, Collection::Alerts, &question, Paging::newest(0))?.total;
        require(total <= MAX_ALERTS, Guard::GroupSize).map_err(|no| no.at("whole_group"))?;
        let group = target.group();
        read_newest(
            store,
            cx,
            (Collection::Alerts, &question),
            |_| false,
            |hit| {
                if let Hit::Alert(alert) = hit
                && alert.identity.key() != named.identity.key()
                // guard: verdict_group_is_exact
                && AlertGroup::name_of(alert) == group
                {
                    self.add(alert);
                }
                Ok(())
            },
        )?;
        Ok(())
    }

    fn judged(self, target: Target, verdict: VerdictKind) -> VerdictAction {
        let members = IdSet::of_ids(self.all);
        VerdictAction {
            verdict,
            target: Target { count: members.len() as u64, severity: self.worst, ..target },
            flagged: self.flagged,
            flagged_examples: IdSet::of_ids(self.examples),
            members,
        }
    }
}

impl Target {
    fn of(
        kind: RecordKind,
        identity: &Identity,
        source: &Untrusted,
        title: &Option<Untrusted>,
        status: Status,
    ) -> Self {
        Self {
            kind,
            id: identity.id().clone(),
            sole_id: identity.sole_id().into(),
            original_id: identity.original().cloned(),
            source: source.clone(),
            title: title.clone(),
            host: None,
            src_ip: None,
            was_closed: status == Status::Closed,
            severity: Severity::Unknown,
            whole_group: false,
            count: 1,
        }
    }

    pub(super) fn of_alert(alert: &Alert) -> Self {
        let Alert { identity, source, title, status, host, src_ip, .. } = alert;
        let plain = Self::of(RecordKind::Alerts, identity, source, title, *status);
        Self { host: host.clone(), src_ip: src_ip.filter(|_| host.is_none()), ..plain }
    }

    /// The alerts of its triage group, and those that name its host or address in another role.
    pub(super) fn group_or_more(&self) -> Question {
        let (title, subject) = self.group();
        let subject = match subject {
            Subject::Host(host) => Some(Condition::Host(host)),
            Subject::Address(address) => Some(Condition::Ip(address.into())),
            Subject::Nothing => None,
        };
        Question::All(
            title.map(Condition::Title).into_iter().chain(subject).map(Into::into).collect(),
        )
    }
}

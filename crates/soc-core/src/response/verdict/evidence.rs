//! What the records say of a verdict's alerts or incident. None of it is taken from the request.

use super::differences::differences;
use super::{VerdictAction, cautions};
use crate::answer::Renderer;
use crate::guard::{Guard, Refusal, require};
use crate::join::Inventory;
use crate::port::{
    AlertGroup, Condition, Context, Grouping, IdSet, Order, Paging, PortError, Question,
    SourceState, Store,
};
use crate::record::{Collection, Hit, RecordKind};
use crate::response::subject::Assessment;
use crate::response::{Cited, Evidence, Requests};
use crate::verdict::{Standing, Target};

const FLAGGED_SHOWN: usize = 3;
const INCIDENT_ALERTS: usize = 6;

pub(super) fn gather(
    action: &VerdictAction,
    requests: &Requests,
    store: &dyn Store,
    cx: &Context,
) -> Result<Assessment, PortError> {
    let (target, sources) = (&action.target, store.sources(cx)?);
    let standing = requests.verdicts.as_ref().and_then(|all| all.standing().ok());
    let mut evidence =
        Evidence { writes_back: action.writes_back(requests), ..Evidence::default() };
    let checked = match target.kind {
        RecordKind::Incidents => {
            of_incident(action, standing.as_deref(), &mut evidence, store, cx)?
        }
        _ => of_alerts(action, standing.as_deref(), &mut evidence, store, cx)?,
    };
    let asked = || sources.iter().filter(|one| one.kind.is_none_or(|own| own == target.kind));
    evidence.note_stale(asked(), cx);
    let is_whole = asked().all(|one| one.state == SourceState::Ready) && cx.gaps().is_empty();
    if !is_whole {
        evidence.not_looked_up.push(target.kind);
    }
    let allowed = require(standing.is_some(), Guard::LedgerFailed).and(checked.map_err(|no| {
        if no.guard() == Guard::KnownRecord && !is_whole {
            Guard::RecordUnchecked.into()
        } else {
            no
        }
    }));
    Ok(Assessment { evidence, allowed })
}

fn of_incident(
    action: &VerdictAction,
    standing: Option<&Standing>,
    evidence: &mut Evidence,
    store: &dyn Store,
    cx: &Context,
) -> Result<Result<(), Refusal>, PortError> {
    let all = store.incidents(cx)?;
    let Some(incident) = all.iter().find(|one| one.identity.answers_to(&action.target.sole_id))
    else {
        return Ok(Err(Guard::KnownRecord.into()));
    };
    evidence.precedent =
        standing.and_then(|it| it.last_on(RecordKind::Incidents, incident.identity.key()).cloned());
    evidence.incident_is_flagged = Renderer::is_incident_flagged(incident);
    evidence.incident = Some(incident.clone());
    let linked = incident.link_ids().cloned().map(Condition::Incident);
    let linked = linked.chain([Condition::Id(incident.related_alerts.clone())]);
    match store.search_where(
        cx,
        &Question::Any(linked.map(Into::into).collect()),
        None,
        INCIDENT_ALERTS,
    ) {
        Ok(page) => {
            evidence.alert_total = page.total;
            page.alerts.into_iter().for_each(|(alert, _)| evidence.cite(Cited::one(alert)));
        }
        Err(PortError::Stopped) => return Err(PortError::Stopped),
        Err(_) => evidence.not_looked_up.push(RecordKind::Alerts),
    }
    let is_as_filed = action.members == IdSet::of([&incident.identity])
        && action.target.count == 1
        && incident.severity <= action.target.severity;
    Ok(require(is_as_filed, Guard::GroupOfAlerts))
}

fn of_alerts(
    action: &VerdictAction,
    standing: Option<&Standing>,
    evidence: &mut Evidence,
    store: &dyn Store,
    cx: &Context,
) -> Result<Result<(), Refusal>, PortError> {
    let target = &action.target;
    let named = store.alerts_by_id(cx, std::slice::from_ref(&target.sole_id), 1)?;
    let Some(named) = named.into_iter().flatten().next() else {
        return Ok(Err(Guard::KnownRecord.into()));
    };
    evidence.precedent = standing.and_then(|all| {
        let own = all.last_on(RecordKind::Alerts, named.identity.key());
        own.or_else(|| all.precedent(&AlertGroup::name_of(&named))).cloned()
    });
    if let (Some(host), Ok(assets)) = (&named.host, cx.without_gaps(|| store.assets(cx))) {
        evidence.asset = Inventory::new(&assets).of_host(host).map(|found| found.asset.clone());
    }
    let found = Target::of_alert(&named);
    let is_named = action.members.contains(named.identity.key());
    evidence.cite(Cited::one(named));

    let members = Question::from(Condition::Among(action.members.clone()));
    let span_of = |question: &Question| {
        store.aggregate_where(cx, question, &Grouping::None).map(|summary| summary.span)
    };
    evidence.span = span_of(&members)?;
    evidence.alert_total = evidence.span.count;
    if evidence.alert_total > 1 {
        cite_examples(action, &members, evidence, store, cx)?;
        evidence.differences = differences(&members, store, cx)?;
    }
    if let Some(standing) = standing {
        cautions::add_overridden(&action.members, standing, evidence, store, cx)?;
    }
    if store.sources(cx)?.iter().any(|one| one.kind == Some(RecordKind::Intel)) {
        match cautions::add_listed(&members, evidence, store, cx) {
            Err(PortError::Stopped) => return Err(PortError::Stopped),
            other => evidence.not_looked_up.extend(other.err().map(|_| RecordKind::Intel)),
        }
    }
    // A new version may have arrived since the approver looked.
    // guard: verdict_severity_checked
    let as_rated = members.and(Condition::Severity { least: None, most: Some(target.severity) });
    // Whoever files requests can write anything to the ledger.
    // guard: verdict_members_checked
    let is_one_group = span_of(&as_rated.and(found.group_or_more()))?.count == evidence.alert_total;
    let is_as_filed = is_named
        && (found.group(), &found.source, &found.original_id)
            == (target.group(), &target.source, &target.original_id)
        && action.members.len() as u64 == target.count;
    Ok(require(is_one_group && is_as_filed, Guard::GroupOfAlerts))
}

fn cite_examples(
    action: &VerdictAction,
    members: &Question,
    evidence: &mut Evidence,
    store: &dyn Store,
    cx: &Context,
) -> Result<(), PortError> {
    let flagged = members.clone().and(Condition::Among(action.flagged_examples.clone()));
    let worst = store.triage_where(cx, members, 1)?.groups.first().map(|group| group.severity);
    let worst = members.clone().and(Condition::Severity { least: worst, most: None });
    let oldest = Paging { order: Order::Oldest, ..Paging::newest(1) };
    let [one, few] = [1, FLAGGED_SHOWN].map(Paging::newest);
    for (question, paging) in [(&flagged, few), (&worst, one), (members, one), (members, oldest)] {
        for (hit, _) in store.list(cx, Collection::Alerts, question, paging)?.hits {
            if let Hit::Alert(alert) = hit {
                evidence.cite(Cited::one(*alert));
            }
        }
    }
    Ok(())
}

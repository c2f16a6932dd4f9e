//! The records that make an incident's timeline.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::answer::{Sources, WarningCode};
use crate::argument::Selection;
use crate::join::host_spellings;
use crate::port::{Condition, PortError, Question, Test};
use crate::record::names::is_everywhere;
use crate::record::{
    Alert, Collection, Common, EntityKind, FieldName, Incident, RecordKind, Searchable,
};
use crate::text::Untrusted;
use crate::tool::Call;

/// How far before its first alert and after its last one events are taken.
const MARGIN: Duration = Duration::from_secs(3_600);
/// How many of its alerts are read for hosts, users and times, and how many names of each are taken.
const ALERTS: usize = 2_000;
const NAMES: usize = 50;

pub(super) struct IncidentScope {
    alerts: Question,
    events: Question,
    /// Which events these are, in words.
    pub(super) note: String,
}

impl IncidentScope {
    pub(super) fn of(
        incident: &Incident,
        selection: &Selection,
        sources: &Sources<'_>,
        call: &Call<'_>,
    ) -> Result<Self, PortError> {
        let ids = &incident.related_alerts;
        let found =
            sources.also(RecordKind::Alerts, || call.store.alerts_by_id(call.cx, ids, 2))?;
        // An id that fits several alerts must not bring in another case's.
        let listed = found.iter().flatten().filter_map(|fitting| match &fitting[..] {
            [alert] => Some(alert.identity.sole_id().into()),
            _ => None,
        });
        let listed: Vec<Untrusted> = listed.collect();
        // guard: timeline_declares_missing_alerts
        if listed.len() < ids.len() {
            let message = format!(
                "Alerts of the incident that are not loaded, or whose id fits several: {}. \
                 summarize_incident lists them.",
                ids.len() - listed.len()
            );
            sources.warn(WarningCode::Partial, message);
        }
        let named = incident.link_ids().cloned().map(Condition::Incident);
        let each = [Condition::Id(listed)].into_iter().chain(named);
        let alerts = Question::Any(each.map(Question::from).collect());
        let (events, note) = match Call::has_events(sources) {
            true => events_of(incident, &alerts, selection, sources, call)?,
            false => (Question::Any(Vec::new()), "No events are loaded.".to_owned()),
        };
        Ok(Self { alerts, events, note })
    }

    pub(super) fn question(&self, of: Collection) -> Question {
        if of == Collection::Alerts { &self.alerts } else { &self.events }.clone()
    }
}

fn events_of(
    incident: &Incident,
    its_alerts: &Question,
    selection: &Selection,
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<(Question, String), PortError> {
    let read = || call.store.search_where(call.cx, its_alerts, None, ALERTS);
    let page = sources.also(RecordKind::Alerts, read)?.unwrap_or_default();
    let alerts: Vec<&Alert> = page.alerts.iter().map(|(alert, _)| alert).collect();
    let entities = Vec::from_iter(alerts.iter().flat_map(|one| Searchable::from(*one).entities()));
    let names = |kind, own: &[Untrusted]| {
        let named = entities.iter().filter(|one| one.kind == kind).map(|one| &one.value);
        let names = named.chain(own).map(Untrusted::folded);
        BTreeSet::from_iter(names.filter(|name| !is_everywhere(kind, name)))
    };
    let (hosts, users) =
        (names(EntityKind::Host, &incident.hosts), names(EntityKind::User, &incident.users));
    if page.total > ALERTS as u64 || hosts.len().max(users.len()) > NAMES {
        let message = format!(
            "Events were chosen by at most {NAMES} host and user names each, from the newest \
             {ALERTS} alerts. Ask by host or user for the others."
        );
        sources.warn(WarningCode::Partial, message);
    }
    let users = Vec::from_iter(users.into_iter().take(NAMES));
    let by_user = [Common::User, Common::UserAlias]
        .map(|name| Condition::Field(FieldName::Common(name), Test::Is(users.clone())).into());
    let by_host = hosts.iter().take(NAMES).map(host_spellings);
    let subjects =
        Question::Any(by_host.chain(by_user.into_iter().filter(|_| !users.is_empty())).collect());

    let spans = || alerts.iter().filter_map(|alert| alert.span());
    let start = spans().map(|(first, _)| first).min().or(incident.created);
    let end = spans().map(|(_, last)| last).max().or(incident.created);
    let since = selection.filter.since.or(start.map(|start| start.minus(MARGIN)));
    let until = selection.filter.until.or(end.map(|end| end.plus(MARGIN)));
    let note = match (hosts.is_empty() && users.is_empty(), since, until) {
        (true, ..) => "The incident names no host or user, so no events were chosen.".to_owned(),
        (_, Some(since), Some(until)) => format!(
            "Events are those of the incident's hosts and users from {since} to {until}; since and until change that."
        ),
        _ => "Events are those of the incident's hosts and users.".to_owned(),
    };
    Ok((subjects.and(Condition::Time { since, until }), note))
}

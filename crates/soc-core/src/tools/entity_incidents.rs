//! The incidents of an entity, for `investigate_entity`.

use std::collections::HashSet;

use crate::answer::{Sources, WarningCode};
use crate::join::thing::Thing;
use crate::join::{by_urgency, holds_alert, names_entity};
use crate::port::{Condition, GroupKey, Groups, PortError, Question};
use crate::record::Incident;
use crate::tool::Call;

/// How many of the entity's alerts that incidents list are read.
const LISTED_ALERTS: usize = 2_000;

/// The incidents that name the entity, list one of its alerts, or are named by one.
pub(super) fn incidents_of<'i>(
    thing: &Thing,
    its_alerts: Option<&Question>,
    all: &'i [Incident],
    named_by_alerts: &Groups,
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<Vec<&'i Incident>, PortError> {
    let ids: Vec<_> = all.iter().flat_map(|incident| &incident.related_alerts).cloned().collect();
    let mut listed = Vec::new();
    if let Some(question) = its_alerts.filter(|_| !ids.is_empty()) {
        let question = question.clone().and(Condition::Id(ids));
        let page = call.store.search_where(call.cx, &question, None, LISTED_ALERTS)?;
        if page.total > LISTED_ALERTS as u64 {
            let message = format!(
                "Incidents were found from the newest {LISTED_ALERTS} of its listed alerts."
            );
            sources.warn(WarningCode::Partial, message);
        }
        listed = page.alerts;
    }
    let named: HashSet<_> = named_by_alerts.largest.iter().map(|(key, _)| key).collect();
    let involves = |incident: &&Incident| {
        thing.names().any(|name| names_entity(incident, &name.value))
            || named.contains(&GroupKey::Text(incident.identity.id().clone()))
            || listed.iter().any(|(alert, _)| holds_alert(incident, alert))
    };
    let mut incidents: Vec<_> = all.iter().filter(involves).collect();
    incidents.sort_by(by_urgency);
    Ok(incidents)
}

//! Which incidents a search asks for, and the warnings of what it left out.

use crate::answer::{Sources, WarningCode};
use crate::argument::{Name, Query, Window, input};
use crate::guard::Refusal;
use crate::join::thing;
use crate::join::{
    likely_same_host, likely_same_user, names_entity, says_one_of, with_alerts_among,
};
use crate::port::{AlertFilter, Condition, PortError, Question};
use crate::record::{Collection, Entity, EntityKind, Incident, RecordKind, Severity, Status, Time};
use crate::text::Untrusted;
use crate::tool::Call;

input! {
    IncidentFilters {
        ..window: Window;
        query: Option<Query> = "Substring of any value or comment.";
        host: Option<Name> = "Whole name, also in its alerts.";
        user: Option<Name> = "Likewise.";
        status: Option<Status> = "Only this.";
        min_severity: Option<Severity> = "Or worse.";
    }
}

/// The filters, with their ages resolved.
#[derive(Debug)]
pub(super) struct Wanted {
    filter: AlertFilter,
    query_looks_like_syntax: bool,
}

impl IncidentFilters {
    pub(super) fn resolve(&self, now: Time) -> Result<Wanted, Refusal> {
        let folded = |name: &Option<Name>| name.as_ref().map(|name| name.text().folded());
        let filter = AlertFilter {
            needles: self.query.iter().flat_map(Query::needles).cloned().collect(),
            host: folded(&self.host),
            user: folded(&self.user),
            status: self.status,
            min_severity: self.min_severity,
            ..self.window.resolve(now)?
        };
        let query_looks_like_syntax = self.query.as_ref().is_some_and(Query::looks_like_syntax);
        Ok(Wanted { filter, query_looks_like_syntax })
    }

    pub(super) fn target(&self) -> Option<Untrusted> {
        let named = self.host.as_ref().or(self.user.as_ref()).map(Name::text);
        self.query.as_ref().map(Query::typed).or(named).cloned()
    }
}

impl Wanted {
    pub(super) fn needles(&self) -> &[Untrusted] {
        &self.filter.needles
    }

    pub(super) fn among<'i>(
        &self,
        all: &'i [Incident],
        sources: &Sources<'_>,
        call: &Call<'_>,
    ) -> Result<Vec<&'i Incident>, PortError> {
        let AlertFilter { needles, host, user, status, min_severity, .. } = &self.filter;
        // Those without a time or a severity stay until they have been counted.
        let is_severe = |one: &Incident| Some(one.severity) >= *min_severity;
        let (mut found, mut silent) = (Vec::new(), Vec::new());
        for one in all {
            call.cx.go_on()?;
            if status.is_none_or(|status| one.status == status)
                && (is_severe(one) || one.severity == Severity::Unknown)
                && (self.is_in_window(one) || one.created.is_none())
            {
                let says_it = needles.is_empty() || says_one_of(one, needles);
                if says_it { &mut found } else { &mut silent }.push(one);
            }
        }
        if found.is_empty() && !silent.is_empty() && sources.holds(RecordKind::Alerts) {
            point_to_alerts(needles, &silent, sources, call)?;
        }
        for (role, name) in [(Role::Host, host), (Role::User, user)] {
            if let Some(name) = name {
                found = role.keep(name, found, sources, call)?;
            }
        }

        let unrated = found.iter().filter(|one| self.is_in_window(one) && !is_severe(one));
        sources.warn_of_unknown_severity(unrated.count() as u64, RecordKind::Incidents);
        found.retain(|one| is_severe(one));
        let with_undated = found.len();
        found.retain(|one| self.is_in_window(one));
        self.check_window(all, with_undated - found.len(), sources);
        if found.is_empty() && self.query_looks_like_syntax {
            let message = "query looks like search syntax, and was taken as literal text. Give \
                one plain piece of text, and put the rest in the other filters.";
            sources.warn(WarningCode::LiteralQuery, message.to_owned());
        }
        Ok(found)
    }

    fn is_in_window(&self, incident: &Incident) -> bool {
        let is_before = |until: Time| incident.created.is_some_and(|created| created < until);
        incident.created >= self.filter.since && self.filter.until.is_none_or(is_before)
    }

    fn check_window(&self, all: &[Incident], undated: usize, sources: &Sources<'_>) {
        // guard: undated_incidents_are_declared
        if undated > 0 {
            let message = format!(
                "Incidents that match but have no time, so that the time filter left them out: \
                 {undated}. Without since and until they are listed last."
            );
            sources.warn(WarningCode::Undated, message);
        }
        let Some(since) = self.filter.since else { return };
        let times = || all.iter().filter_map(|one| one.created);
        if let Some(oldest) = times().min().filter(|oldest| since < *oldest) {
            let message =
                format!("The oldest incident is from {oldest}; nothing earlier is loaded.");
            sources.warn(WarningCode::BeforeOldest, message);
        }
        if let Some(newest) = times().max().filter(|newest| since > *newest) {
            let message =
                format!("The newest incident is from {newest}, before this window starts.");
            sources.warn(WarningCode::AfterNewest, message);
        }
    }
}

/// Few case systems repeat an alert's addresses, hashes or title in the case.
fn point_to_alerts(
    needles: &[Untrusted],
    incidents: &[&Incident],
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<(), PortError> {
    let question = Condition::Text(needles.to_vec()).into();
    let ask = || with_alerts_among(incidents, &question, call.store, call.cx);
    let keys = call.aside(ask)?.unwrap_or_default();
    let holding = incidents.iter().filter(|one| keys.contains(&one.identity.key()));
    let ids = Vec::from_iter(holding.map(|one| one.identity.id()));
    if !ids.is_empty() {
        let message = format!(
            "Incidents whose alerts hold this text: {}. Give summarize_incident an id",
            ids.len()
        );
        sources.warn_naming(WarningCode::NamedElsewhere, &message, &ids);
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Role {
    Host,
    User,
}

impl Role {
    fn names(self, incident: &Incident) -> &[Untrusted] {
        match self {
            Self::Host => &incident.hosts,
            Self::User => &incident.users,
        }
    }

    /// The incidents that have this folded name, themselves or in one of their alerts.
    fn keep<'i>(
        self,
        name: &Untrusted,
        incidents: Vec<&'i Incident>,
        sources: &Sources<'_>,
        call: &Call<'_>,
    ) -> Result<Vec<&'i Incident>, PortError> {
        let (question, likely_same): (Question, fn(&Untrusted, &Untrusted) -> bool) = match self {
            Self::Host => (Condition::Host(name.clone()).into(), likely_same_host),
            Self::User => (Condition::User(name.clone()).into(), likely_same_user),
        };
        let holding = |question: &Question| {
            let ask = || with_alerts_among(&incidents, question, call.store, call.cx);
            sources.also(RecordKind::Alerts, ask).map(Option::unwrap_or_default)
        };
        let mut through_alerts = holding(&question)?;
        // An alert may have a SID, an id or a full name only among its entities.
        let kind = if matches!(self, Self::Host) { EntityKind::Host } else { EntityKind::User };
        if thing::Name::new(kind, name).is_qualified() {
            through_alerts.extend(holding(&Condition::Entity(Entity::key_of(name)).into())?);
        }
        let (kept, others): (Vec<_>, Vec<_>) = incidents.into_iter().partition(|one| {
            through_alerts.contains(&one.identity.key())
                || self.names(one).iter().any(|own| own.folded() == *name)
        });
        let is_near = |one: &&&Incident| {
            names_entity(one, name) || self.names(one).iter().any(|own| likely_same(own, name))
        };
        let near = others.iter().filter(is_near).count();
        // guard: incidents_named_elsewhere
        if near > 0 {
            let message = format!(
                "Further incidents that hold this name in their text or in another form: {near}. \
                 Give it as query, without a domain, to see them."
            );
            sources.warn(WarningCode::NamedElsewhere, message);
        } else if kept.is_empty() && !others.is_empty() && sources.holds(RecordKind::Alerts) {
            call.explain_namesakes(Collection::Alerts, &question, sources)?;
        }
        Ok(kept)
    }
}

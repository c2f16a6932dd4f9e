//! The filters that the alert and event tools share.
//!
//! Their descriptions are repeated in every such tool, so each byte counts many times.

use ipnet::IpNet;

use super::conditions::Conditions;
use super::values::{Tactics, TimeBound};
use super::{EntityName, Name, Query, Selection, input};
use crate::guard::{Guard, Refusal, require};
use crate::port::AlertFilter;
use crate::record::{Collection, Entity, Severity, Status, Technique, Time};
use crate::text::Untrusted;

input! {
    /// What alerts or events must be like.
    Traits {
        query: Option<Query> = "Substring of any value. No wildcards.";
        host: Option<Name> = "Whole name.";
        user: Option<Name> = "Whole name.";
        ip: Option<IpNet> = "Address or CIDR, either end.";
        entity: Option<EntityName> = "Whole name, id, hash, URL or file name.";
        source: Option<Name> = "Whole name.";
    }
}

input! {
    /// When they must have happened.
    Window {
        since: Option<TimeBound> = "RFC 3339, date, or age: 24h, 7d.";
        until: Option<TimeBound> = "Exclusive.";
    }
}

input! {
    EventFilters {
        ..traits: Traits;
        ..window: Window;
        ..conditions: Conditions;
    }
}

input! {
    /// The same, and what only alerts have.
    Filters {
        ..shared: EventFilters;
        min_severity: Option<Severity> = "Or worse.";
        status: Option<Status> = "Only this.";
        technique: Option<Technique> = "ATT&CK id or its parent.";
        tactic: Option<Tactics> = "ATT&CK name, as credential-access.";
    }
}

impl Window {
    /// The filter of this window, with ages counted back from `now`.
    pub(crate) fn resolve(&self, now: Time) -> Result<AlertFilter, Refusal> {
        let [since, until] = [self.since, self.until].map(|end| Some(end?.resolve(now)));
        let in_order = since.zip(until).is_none_or(|(since, until)| since < until);
        require(in_order, Guard::TimeOrder).map_err(|refusal| refusal.at("since"))?;
        Ok(AlertFilter { since, until, ..AlertFilter::default() })
    }
}

impl EventFilters {
    /// The events that are asked for, with ages counted back from `now`.
    pub(crate) fn select(&self, now: Time) -> Result<Selection, Refusal> {
        let Traits { query, host, user, ip, entity, source } = &self.traits;
        let folded = |name: &Option<Name>| name.as_ref().map(|name| name.text().folded());
        let filter = AlertFilter {
            needles: query.iter().flat_map(Query::needles).cloned().collect(),
            host: folded(host),
            user: folded(user),
            ip: *ip,
            source: folded(source),
            ..self.window.resolve(now)?
        };
        Ok(Selection {
            of: Collection::Events,
            filter,
            entity: entity.as_ref().map(|name| Entity::key_of(name.text())),
            tactics: &[],
            clauses: self.conditions.resolve(now),
            query_looks_like_syntax: query.as_ref().is_some_and(Query::looks_like_syntax),
            respelt: Vec::new(),
        })
    }

    /// What the call is about, for its log line.
    pub(crate) fn target(&self) -> Option<Untrusted> {
        let Traits { query, host, user, ip, entity, .. } = &self.traits;
        let named = host.as_ref().or(user.as_ref()).map(Name::text);
        let named = named.or(entity.as_ref().map(EntityName::text));
        let text = query.as_ref().map(Query::typed).or(named).cloned();
        text.or_else(|| ip.map(|network| network.to_string().into()))
    }
}

impl Filters {
    /// The alerts that are asked for, with ages counted back from `now`.
    pub(crate) fn select(&self, now: Time) -> Result<Selection, Refusal> {
        let mut selection = Selection { of: Collection::Alerts, ..self.shared.select(now)? };
        selection.filter.min_severity = self.min_severity;
        selection.filter.status = self.status;
        selection.filter.technique.clone_from(&self.technique);
        selection.tactics = self.tactic.as_ref().map_or(&[], |named| named.0);
        Ok(selection)
    }

    pub(crate) fn target(&self) -> Option<Untrusted> {
        self.shared.target()
    }
}

//! The filters that the alert tools share.

use ipnet::IpNet;

use super::values::TimeBound;
use super::{Name, Query, input};
use crate::guard::{Guard, Refusal, require};
use crate::port::AlertFilter;
use crate::record::{Severity, Status, Technique, Time};
use crate::text::Untrusted;

input! {
    /// What alerts must be like.
    Traits {
        query: Option<Query> = "One substring of any alert value, in any case. No wildcards or operators.";
        host: Option<Name> = "Whole name, any case; short and full names differ.";
        user: Option<Name> = "Whole name, any case; CORP\\ann is not ann.";
        ip: Option<IpNet> = "Source or destination address, or a CIDR.";
        min_severity: Option<Severity> = "This or worse.";
        status: Option<Status> = "Only this status.";
        technique: Option<Technique> = "ATT&CK id; T1059 includes T1059.001.";
        source: Option<Name> = "A name from list_sources.";
    }
}

input! {
    /// When they must have happened.
    Window {
        since: Option<TimeBound> = "Inclusive: RFC 3339, a UTC date, or an age such as 24h or 7d.";
        until: Option<TimeBound> = "Exclusive; same forms as since.";
    }
}

input! {
    Filters {
        ..traits: Traits;
        ..window: Window;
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

impl Filters {
    /// Cursors are sealed with this filter rather than with its question, which keeps those that
    /// an earlier release gave out valid.
    pub(crate) fn resolve(&self, now: Time) -> Result<AlertFilter, Refusal> {
        let traits = &self.traits;
        let folded = |name: &Option<Name>| name.as_ref().map(|name| name.text().folded());
        Ok(AlertFilter {
            needles: traits.query.iter().flat_map(Query::needles).cloned().collect(),
            host: folded(&traits.host),
            user: folded(&traits.user),
            ip: traits.ip,
            min_severity: traits.min_severity,
            status: traits.status,
            technique: traits.technique.clone(),
            source: folded(&traits.source),
            ..self.window.resolve(now)?
        })
    }

    pub(crate) fn query(&self) -> Option<&Query> {
        self.traits.query.as_ref()
    }

    /// What the call is about, for its log line.
    pub(crate) fn target(&self) -> Option<Untrusted> {
        let Traits { query, host, user, ip, .. } = &self.traits;
        let named = host.as_ref().or(user.as_ref()).map(Name::text);
        let text = query.as_ref().map(Query::typed).or(named).cloned();
        text.or_else(|| ip.map(|network| network.to_string().into()))
    }
}

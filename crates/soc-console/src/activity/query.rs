//! The filter, as an address holds it.

use std::num::NonZeroU64;

use axum::extract::Form;
use axum::extract::rejection::FormRejection;
use serde::{Deserialize, Serialize};
use soc_core::record::Time;
use soc_host::audit::AuditFilter;

/// As an `outcome`, it stands for whatever a guard or a policy did not authorize.
pub(super) const REFUSED: &str = "turned down";

/// A misspelt name is refused, as the list would seem filtered and not be.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Query {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) since: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) until: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) caller: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) tool: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) outcome: String,
    /// The newest record when the first page was shown, so that new calls do not shift the pages.
    pub(super) upto: Option<u64>,
    pub(super) page: Option<NonZeroU64>,
}

pub(super) type Asked = Result<Form<Query>, FormRejection>;

impl Query {
    /// The parser's own message is dropped, as it would quote the address.
    pub(super) fn of(asked: Asked) -> Result<Self, &'static str> {
        asked.map(|form| form.0).map_err(|_| {
            "The address takes since, until, caller, tool and outcome, and a number as page or upto."
        })
    }

    pub(super) fn filter(&self) -> Result<AuditFilter, &'static str> {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let mut filter = AuditFilter::default();
        (filter.since, filter.until) = (time(&self.since)?, time(&self.until)?);
        if filter.until.is_some() && filter.since >= filter.until {
            return Err("The end of the time range must come after its start.");
        }
        (filter.caller, filter.tool) = (given(&self.caller), given(&self.tool));
        filter.refused = self.outcome == REFUSED;
        filter.outcome = given(&self.outcome).filter(|_| !filter.refused);
        filter.numbers = self.upto.map(|last| 0..=last);
        Ok(filter)
    }

    pub(super) fn address(&self, path: &str) -> String {
        format!("{path}?{}", serde_urlencoded::to_string(self).unwrap_or_default())
    }
}

/// RFC 3339, a day, or what a browser's field sends, which has no zone.
pub(super) fn time(text: &str) -> Result<Option<Time>, &'static str> {
    let found = ["", "Z", "T00:00Z"].iter().find_map(|end| format!("{text}{end}").parse().ok());
    match found {
        None if !text.is_empty() => Err("Write a time as 2026-01-31T09:00, in UTC."),
        found => Ok(found),
    }
}

//! Arguments that have a syntax.

use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::Duration;

use ipnet::IpNet;
use regex::Regex;
use serde_json::{Value, json};

use super::{Checked, string};
use crate::guard::{Guard, Refusal, require};
use crate::parse_age;
use crate::pattern::fixed;
use crate::record::{Indicator, IndicatorKind, Tactic, Technique, Time, is_incident_id};
use crate::text::Untrusted;

/// One indicator to look up.
pub(crate) struct Ioc(Indicator);

impl Ioc {
    pub(crate) fn indicator(&self) -> &Indicator {
        &self.0
    }
}

impl Checked for Ioc {
    fn schema() -> Value {
        json!({"type": "string", "minLength": 1, "maxLength": 255, "pattern": "^[a-zA-Z0-9./:_@-]+$"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let text = string(value)?;
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"./:_@-".contains(&byte);
        require((1..=255).contains(&text.len()) && text.bytes().all(allowed), Guard::IocFormat)?;
        let indicator = Indicator::parse(text);
        // The alphabet lets `../../etc/passwd` through, which is an attack and no indicator.
        let climbs = text.contains('/') && text.split('/').any(|part| part == "..");
        require(!climbs || indicator.kind() == IndicatorKind::Url, Guard::PathTraversal)?;
        Ok(Self(indicator))
    }
}

pub(crate) struct IncidentId(Untrusted);

impl IncidentId {
    pub(crate) fn text(&self) -> &Untrusted {
        &self.0
    }
}

impl Checked for IncidentId {
    fn schema() -> Value {
        json!({"type": "string", "maxLength": 64, "pattern": "^[A-Za-z0-9][A-Za-z0-9._:-]*$"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let text = string(value)?;
        require(is_incident_id(text), Guard::IncidentId)?;
        Ok(Self(text.into()))
    }
}

impl Checked for IpNet {
    fn schema() -> Value {
        json!({"type": "string"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let text = string(value)?;
        let address = text.parse::<IpAddr>().map(|address| address.to_canonical().into());
        let network = address.ok().or_else(|| text.parse().ok());
        Ok(network.map(|network: IpNet| network.trunc()).ok_or(Guard::AddressFormat)?)
    }
}

impl Checked for Technique {
    fn schema() -> Value {
        json!({"type": "string"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        Ok(Self::parse(string(value)?).ok_or(Guard::TechniqueFormat)?)
    }
}

/// The tactics that one name stands for.
pub(crate) struct Tactics(pub(super) &'static [Tactic]);

impl Checked for Tactics {
    fn schema() -> Value {
        json!({"type": "string"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let tactics = Tactic::named(string(value)?);
        let known = require(!tactics.is_empty(), Guard::TacticName);
        known.map(|()| Self(tactics)).map_err(|refusal| refusal.accepting(Tactic::WORDS))
    }
}

/// One end of a time window.
#[derive(Clone, Copy)]
pub(crate) enum TimeBound {
    At(Time),
    Ago(Duration),
}

impl TimeBound {
    pub(crate) fn resolve(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::Ago(age) => now.minus(age),
        }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        static DATE_AND_TIME: LazyLock<Regex> = LazyLock::new(|| {
            fixed(r"(?i-u)^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:?\d\d))?$")
        });
        if text == "now" {
            return Some(Self::Ago(Duration::ZERO));
        }
        if let Some(age) = parse_age(text.strip_prefix("now-").unwrap_or(text)) {
            return Some(Self::Ago(age));
        }
        let has_time = DATE_AND_TIME.captures(text)?.get(1).is_some();
        let time = if has_time { text.parse() } else { format!("{text}T00:00:00Z").parse() };
        time.ok().map(Self::At)
    }
}

impl Checked for TimeBound {
    fn schema() -> Value {
        json!({"type": "string"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        Ok(Self::parse(string(value)?).ok_or(Guard::TimeFormat)?)
    }
}

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Flag, Renderer, Shown};
use crate::record::{Alert, Severity, Status, Time};

const FURTHER_NAMES: usize = 5;

/// An alert that is mentioned in passing.
#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct AlertBrief {
    id: Shown,
    timestamp: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_seen: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_seen: Option<Time>,
    severity: Severity,
    title: Option<Shown>,
    host: Option<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl AlertBrief {
    pub(crate) fn of(alert: &Alert, text: Renderer) -> Self {
        Self::flagged(alert, text.alert_flags(alert), text)
    }

    fn flagged(alert: &Alert, flags: Vec<Flag>, text: Renderer) -> Self {
        let (first, last) = alert.span().unzip();
        Self {
            id: text.id(&alert.identity),
            timestamp: alert.timestamp,
            first_seen: first.filter(|_| first != alert.timestamp),
            last_seen: last.filter(|_| last != alert.timestamp),
            severity: alert.severity,
            title: text.line(&alert.title),
            host: text.line(&alert.host),
            flags,
        }
    }

    /// One of several alerts that share an id, under an id that fits it alone.
    pub(crate) fn candidate(alert: &Alert, text: Renderer) -> Self {
        Self { id: text.sole_id(&alert.identity), ..Self::of(alert, text) }
    }
}

/// An alert in a list.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct AlertRow {
    #[serde(flatten)]
    brief: AlertBrief,
    #[serde(skip_serializing_if = "Option::is_none")]
    original_id: Option<Shown>,
    status: Status,
    ioc: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    src_ip: Option<IpAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dest_ip: Option<IpAddr>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also_names: Vec<Shown>,
}

impl AlertRow {
    pub(crate) fn of(alert: &Alert, flags: Vec<Flag>, text: Renderer) -> Self {
        let names = alert.other_hosts.iter().chain(&alert.other_users);
        let names = names.filter_map(|name| text.short_line(name, 128));
        let addresses = alert.other_ips.iter().map(|ip| text.asked(&ip.to_string().into()));
        Self {
            brief: AlertBrief::flagged(alert, flags, text),
            original_id: text.line(alert.identity.original()),
            status: alert.status,
            ioc: text.line(alert.iocs.first()),
            user: text.line(&alert.user),
            src_ip: alert.src_ip,
            dest_ip: alert.dest_ip,
            also_names: names.chain(addresses).take(FURTHER_NAMES).collect(),
        }
    }

    /// Without the user and addresses, to make room for more rows.
    pub(crate) fn lean(self) -> Self {
        Self { user: None, src_ip: None, dest_ip: None, also_names: Vec::new(), ..self }
    }
}

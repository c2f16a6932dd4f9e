//! The project's own format, whose field names are also the keys of a `fields` mapping.

use super::NATIVE;
use crate::kind::Kind::{self, Alerts, Assets, Incidents, Intel};
use crate::mapping::Field::{self, *};
use crate::mapping::Format;

pub(super) const ALERTS: Format = Format {
    recognised_by: &[
        "timestamp & title & severity & !related_alerts",
        "timestamp & title & id & !related_alerts",
        "timestamp & host & severity & id",
    ],
    fields: &[
        (Id, &["id"]),
        (Time, &["timestamp"]),
        (Host, &["host"]),
        (Severity, &["severity"]),
        (Title, &["title"]),
        (Description, &["description"]),
        (Process, &["process"]),
        (Iocs, &["ioc"]),
        (Status, &["status"]),
        (User, &["user"]),
        (SrcIp, &["src_ip"]),
        (DestIp, &["dest_ip"]),
        (Techniques, &["mitre_techniques"]),
        (Incident, &["incident"]),
    ],
    ..Format::new(NATIVE, "Native alerts", Alerts)
};

pub(super) const INCIDENTS: Format = Format {
    recognised_by: &["id & title & created", "id & title & assigned_to", "id & related_alerts"],
    fields: &[
        (Id, &["id"]),
        (Title, &["title"]),
        (Severity, &["severity"]),
        (Status, &["status"]),
        (Time, &["created"]),
        (Updated, &["updated"]),
        (Owner, &["assigned_to"]),
        (Description, &["description"]),
        (RelatedAlerts, &["related_alerts"]),
        (Techniques, &["mitre_techniques"]),
    ],
    ..Format::new(NATIVE, "Native incidents", Incidents)
};

pub(super) const INTEL: Format = Format {
    recognised_by: &[
        "value & classification",
        "value & type=ip,ipv4,ipv6,cidr,domain,url,email,hash",
    ],
    fields: &[
        (Type, &["type"]),
        (Value, &["value"]),
        (Classification, &["classification"]),
        (Category, &["category"]),
        (Malware, &["malware"]),
        (Confidence, &["confidence"]),
        (Time, &["first_seen"]),
        (LastSeen, &["last_seen"]),
        (ValidUntil, &["valid_until"]),
        (Revoked, &["revoked"]),
        (References, &["references"]),
    ],
    ..Format::new(NATIVE, "Native intel", Intel)
};

pub(super) const ASSETS: Format = Format {
    recognised_by: &["hostname & criticality", "ip & criticality", "hostname & ip & owner"],
    fields: &[
        (Host, &["hostname"]),
        (Ips, &["ip", "ips", "ip_address"]),
        (Owner, &["owner"]),
        (Severity, &["criticality"]),
    ],
    ..Format::new(NATIVE, "Assets", Assets)
};

/// The keys that `fields` takes for a kind of record.
pub(crate) fn keys(kind: Kind) -> impl Iterator<Item = (&'static str, Field)> {
    let (native, extra) = match kind {
        Alerts => (ALERTS, Some(("updated", Updated))),
        Incidents => (INCIDENTS, None),
        Intel => (INTEL, None),
        Assets => (ASSETS, None),
    };
    native.fields.iter().filter_map(|(field, paths)| Some((*paths.first()?, *field))).chain(extra)
}

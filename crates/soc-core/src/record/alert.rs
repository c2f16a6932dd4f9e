use std::borrow::Cow;
use std::collections::BTreeSet;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{
    Common, CommonValues, Entity, Fields, Identity, Indicator, Key, RecordKind, Searchable,
    Severity, Status, Tactic, Technique, Time,
};
use crate::indicator;
use crate::text::Untrusted;

/// One detection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Alert {
    /// Its ids.
    pub identity: Identity,
    /// The name of the source that it came from.
    pub source: Untrusted,
    /// When it happened. An alert without a time sorts last.
    pub timestamp: Option<Time>,
    /// When its activity began, if that was before `timestamp`.
    #[serde(default)]
    pub first_seen: Option<Time>,
    /// When its activity was last seen, if that was after `timestamp`.
    #[serde(default)]
    pub last_seen: Option<Time>,
    /// When this version was written. Of two alerts with one key, the later is served.
    pub updated: Option<Time>,
    /// How bad it is.
    pub severity: Severity,
    /// Where triage stands.
    pub status: Status,
    /// The rule or signature.
    pub title: Option<Untrusted>,
    /// What happened.
    pub description: Option<Untrusted>,
    /// The machine that it is about, never the sensor that reported it.
    pub host: Option<Untrusted>,
    /// The account that it is about.
    pub user: Option<Untrusted>,
    /// The process or command line.
    pub process: Option<Untrusted>,
    /// The source address. An IPv4 address is never in its IPv6-mapped form.
    pub src_ip: Option<IpAddr>,
    /// The destination address, likewise.
    pub dest_ip: Option<IpAddr>,
    /// Further machines that it is about. Filters and counts take them like `host`.
    pub other_hosts: Vec<Untrusted>,
    /// Further accounts, likewise.
    pub other_users: Vec<Untrusted>,
    /// Further source and destination addresses, likewise.
    pub other_ips: Vec<IpAddr>,
    /// The indicators that it names besides its addresses, most telling first.
    pub iocs: Vec<Untrusted>,
    /// Its ATT&CK techniques, without repeats.
    pub techniques: Vec<Technique>,
    /// The tactics that its source [states](Tactic::stated). Its techniques may add to them.
    #[serde(default)]
    pub tactics: Vec<Tactic>,
    /// The id (as answers show it) of the incident that it says it belongs to.
    pub incident: Option<Untrusted>,
    /// The original record. Where it is empty, the fields above stand in for it.
    pub fields: Fields,
    /// Its values under common names, besides those that the fields above give.
    #[serde(default)]
    pub common: CommonValues,
    /// What it names, as far as the fields above do not say it. [`Searchable::entities`] gives all.
    #[serde(default)]
    pub entities: Vec<Entity>,
}

impl Alert {
    /// An empty alert under an id of your own.
    pub fn new(id: &str) -> Self {
        Self::with_identity(Identity::native(RecordKind::Alerts, Some(id), Key::of(["alert", id])))
    }

    /// An empty alert under the given ids.
    pub fn with_identity(identity: Identity) -> Self {
        Self {
            identity,
            source: Untrusted::default(),
            timestamp: None,
            first_seen: None,
            last_seen: None,
            updated: None,
            severity: Severity::Unknown,
            status: Status::Open,
            title: None,
            description: None,
            host: None,
            user: None,
            process: None,
            src_ip: None,
            dest_ip: None,
            other_hosts: Vec::new(),
            other_users: Vec::new(),
            other_ips: Vec::new(),
            iocs: Vec::new(),
            techniques: Vec::new(),
            tactics: Vec::new(),
            incident: None,
            fields: Fields::default(),
            common: CommonValues::default(),
            entities: Vec::new(),
        }
    }

    /// The first and the last moment that it covers, both inclusive. `timestamp` is always between
    /// them, and without one there is no span.
    pub fn span(&self) -> Option<(Time, Time)> {
        let time = self.timestamp?;
        Some((time.min(self.first_seen.unwrap_or(time)), time.max(self.last_seen.unwrap_or(time))))
    }

    /// The original record: `fields`, or where that is empty, one made of the other fields.
    pub fn original(&self) -> Cow<'_, Fields> {
        if !self.fields.is_empty() {
            return Cow::Borrowed(&self.fields);
        }
        let mut fields = Fields::default();
        let texts = [
            ("title", &self.title),
            ("description", &self.description),
            ("host", &self.host),
            ("user", &self.user),
            ("process", &self.process),
        ];
        for (name, text) in texts {
            if let Some(text) = text {
                fields.push(name, text.raw(), true);
            }
        }
        for (name, address) in [("src_ip", self.src_ip), ("dest_ip", self.dest_ip)] {
            if let Some(address) = address {
                fields.push(name, &address.to_string(), true);
            }
        }
        for (name, names) in [("host", &self.other_hosts), ("user", &self.other_users)] {
            for text in names {
                fields.push(name, text.raw(), true);
            }
        }
        for address in &self.other_ips {
            fields.push("ip", &address.to_string(), true);
        }
        for ioc in &self.iocs {
            fields.push("ioc", ioc.raw(), true);
        }
        for technique in &self.techniques {
            fields.push("mitre_techniques", technique.as_str(), true);
        }
        Cow::Owned(fields)
    }

    /// The indicators to look up in intel: `iocs`, then the addresses, without repeats.
    pub fn indicators(&self) -> Vec<Indicator> {
        let named = self.iocs.iter().map(Indicator::from);
        indicator::distinct(named.chain(self.addresses().map(Indicator::from)))
    }

    /// The tactics that its source states and those of its techniques, in matrix order.
    pub(crate) fn all_tactics(&self) -> BTreeSet<Tactic> {
        Tactic::all_of(&self.tactics, &self.techniques)
    }

    pub(crate) fn hosts(&self) -> impl Iterator<Item = &Untrusted> {
        self.host.iter().chain(&self.other_hosts)
    }

    pub(crate) fn users(&self) -> impl Iterator<Item = &Untrusted> {
        self.user.iter().chain(&self.other_users)
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.src_ip.into_iter().chain(self.dest_ip).chain(self.other_ips.iter().copied())
    }

    /// Calls `found` for each value that one of its own fields gives the common name.
    pub(super) fn for_each_own(&self, name: Common, found: &mut impl FnMut(&str)) {
        match name {
            Common::Host => self.hosts().for_each(|host| found(host.raw())),
            Common::User => self.users().for_each(|user| found(user.raw())),
            Common::Action => self.title.iter().for_each(|title| found(title.raw())),
            Common::Process => self.process.iter().for_each(|process| found(process.raw())),
            Common::SrcIp => self.src_ip.iter().for_each(|ip| found(&ip.to_string())),
            Common::DestIp => self.dest_ip.iter().for_each(|ip| found(&ip.to_string())),
            Common::Severity => found(self.severity.as_str()),
            Common::Status => found(self.status.as_str()),
            Common::Technique => self.techniques.iter().for_each(|id| found(id.as_str())),
            Common::Tactic => self.all_tactics().iter().for_each(|it| found(it.as_str())),
            _ => {}
        }
    }

    /// Its [`Searchable::mentions`].
    pub fn mentions(&self) -> Vec<String> {
        Searchable::from(self).mentions()
    }
}

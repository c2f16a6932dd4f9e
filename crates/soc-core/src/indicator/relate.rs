//! Which listed indicators match a queried one, and the keys by which a store finds them.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Indicator, Shape};

/// The prefix lengths that a store's listed networks have. Knowing them, a lookup tries a few
/// keys for an address rather than one for each of up to 128 lengths.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrefixLengths(BTreeSet<u8>);

impl PrefixLengths {
    /// Takes note of a listed indicator.
    pub fn note(&mut self, listed: &Indicator) {
        self.0.extend(listed.network().map(|network| network.prefix_len()));
    }

    /// Adds the lengths of another set.
    pub fn merge(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MatchKind {
    Exact,
    Cidr,
    ParentDomain,
    UrlHost,
}

/// How a listed indicator matches a queried one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relation {
    pub(crate) kind: MatchKind,
    /// Smaller is more specific.
    pub(crate) distance: u32,
}

impl Indicator {
    /// The keys under which a store files an intel entry that lists this indicator.
    pub fn listing_keys(&self) -> impl Iterator<Item = String> {
        let as_url = self.url_host_key().filter(|_| matches!(self.shape, Shape::Url { .. }));
        std::iter::once(self.key().to_owned()).chain(as_url)
    }

    /// The key of the listed URLs on its host.
    pub fn url_host_key(&self) -> Option<String> {
        let host = match &self.shape {
            Shape::Url { host } => host,
            Shape::Ip(_) | Shape::Domain => self,
            _ => return None,
        };
        // No indicator's own key starts with a space.
        Some(format!(" urls on {}", host.key()))
    }

    /// The [`Indicator::key`] of everything that would cover this indicator if it were listed:
    /// itself, its host, the networks around it and its parent domains.
    pub fn covering_keys(&self, listed: &PrefixLengths) -> Vec<String> {
        let mut keys = vec![self.key().to_owned()];
        if let Some(host) = self.host() {
            keys.extend(host.covering_keys(listed));
        } else if let Some(own) = self.range() {
            let around = listed.0.range(..own.prefix_len());
            let networks = around.filter_map(|length| IpNet::new(own.addr(), *length).ok());
            keys.extend(networks.map(|network| network.trunc().to_string()));
        } else {
            keys.extend(self.parent_domains().map(str::to_owned));
        }
        keys
    }

    pub(crate) fn relation_to(&self, listed: &Self) -> Option<Relation> {
        let related = |kind, distance| Some(Relation { kind, distance });
        if self.key() == listed.key() {
            return related(MatchKind::Exact, 0);
        }
        if let Shape::Url { .. } = listed.shape {
            let same_host = self.url_host_key() == listed.url_host_key();
            return related(MatchKind::UrlHost, u32::MAX).filter(|_| same_host);
        }
        match (&self.shape, listed.network(), self.range()) {
            (Shape::Url { host } | Shape::Email { domain: host }, ..) => {
                let Relation { kind, distance } = host.relation_to(listed)?;
                let is_mail = matches!(self.shape, Shape::Email { .. });
                related(if is_mail { MatchKind::ParentDomain } else { kind }, distance + 1)
            }
            (_, Some(network), Some(own)) if network.contains(&own) => {
                related(MatchKind::Cidr, u32::from(own.prefix_len() - network.prefix_len()))
            }
            _ => {
                let (distance, _) =
                    (1..).zip(self.parent_domains()).find(|(_, name)| *name == listed.key())?;
                related(MatchKind::ParentDomain, distance)
            }
        }
    }

    /// The addresses that it stands for.
    fn range(&self) -> Option<IpNet> {
        self.network().or_else(|| self.address().map(IpNet::from))
    }

    fn parent_domains(&self) -> impl Iterator<Item = &str> {
        parent_domains(if self.shape == Shape::Domain { self.key() } else { "" })
    }
}

/// The nearest first, and never a bare top-level domain.
pub(crate) fn parent_domains(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.split_once('.')?.1))
        .skip(1)
        .filter(|parent| parent.contains('.'))
}

pub(crate) fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => {
            let carrier_nat = matches!(v4.octets(), [100, 64..=127, ..]);
            v4.is_private()
                || v4.is_loopback()
                || v4.is_link_local()
                || v4.is_unspecified()
                || carrier_nat
        }
        IpAddr::V6(v6) => v6.is_unique_local() || v6.is_loopback() || v6.is_unicast_link_local(),
    }
}

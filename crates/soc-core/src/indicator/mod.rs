//! Indicators in their normal forms, and how one relates to another.

mod extract;
mod parse;
mod relate;
mod scan;
mod wrapper;

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use extract::extract;
pub use relate::PrefixLengths;
pub(crate) use relate::{MatchKind, Relation, is_private, parent_domains};
pub(crate) use scan::for_each_in;

use crate::text::Untrusted;

/// What sort of thing an indicator is, judged by its value alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IndicatorKind {
    /// An IPv4 or IPv6 address, with or without a port.
    Ip,
    /// A network.
    Cidr,
    /// A domain name, with or without a port.
    Domain,
    /// A URL.
    Url,
    /// A mail address.
    Email,
    /// A file hash.
    Hash,
    /// Anything else; it matches only itself.
    Other,
}

/// An address, network, domain, URL, mail address or hash, in its normal form.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Indicator {
    text: Untrusted,
    /// The lookup key, where it is not `text`.
    key: Option<Untrusted>,
    shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Shape {
    Ip(IpAddr),
    Network(IpNet),
    Domain,
    Url { host: Box<Indicator> },
    Email { domain: Box<Indicator> },
    Hash,
    Other,
}

impl Indicator {
    /// Reads any text, defanged or not. What is no known kind is [`IndicatorKind::Other`].
    pub fn parse(text: &str) -> Self {
        parse::any(text)
    }

    /// The indicator that has this [key](Indicator::key).
    pub fn of_key(key: &str) -> Self {
        // Without its scheme, `192.0.2.1/8` reads as a network, and `a.example:80/` loses its port.
        let with = |scheme| parse::url(&format!("{scheme}://{key}"));
        let readings = std::iter::once(Self::parse(key));
        let mut readings = readings.chain(["http", "https", "other"].into_iter().filter_map(with));
        let exact = readings.find(|one| one.key() == key);
        exact.unwrap_or_else(|| Self::plain(key.to_owned(), Shape::Other))
    }

    /// What sort of thing it is.
    pub fn kind(&self) -> IndicatorKind {
        match self.shape {
            Shape::Ip(_) => IndicatorKind::Ip,
            Shape::Network(_) => IndicatorKind::Cidr,
            Shape::Domain => IndicatorKind::Domain,
            Shape::Url { .. } => IndicatorKind::Url,
            Shape::Email { .. } => IndicatorKind::Email,
            Shape::Hash => IndicatorKind::Hash,
            Shape::Other => IndicatorKind::Other,
        }
    }

    /// The normal form.
    pub fn text(&self) -> &Untrusted {
        &self.text
    }

    /// What all its spellings share: the normal form without an address's or domain's port, and
    /// without a URL's scheme, user and fragment. It is raw text, for matching only.
    pub fn key(&self) -> &str {
        self.key.as_ref().unwrap_or(&self.text).raw()
    }

    /// The address, if it is one.
    pub fn address(&self) -> Option<IpAddr> {
        match self.shape {
            Shape::Ip(address) => Some(address),
            _ => None,
        }
    }

    /// The network, if it is one.
    pub fn network(&self) -> Option<IpNet> {
        match self.shape {
            Shape::Network(network) => Some(network),
            _ => None,
        }
    }

    /// A URL's host, or a mail address's domain.
    pub fn host(&self) -> Option<&Self> {
        match &self.shape {
            Shape::Url { host } | Shape::Email { domain: host } => Some(host),
            _ => None,
        }
    }

    pub(crate) fn own_and_host_keys(&self) -> impl Iterator<Item = &str> {
        self.host().into_iter().chain([self]).map(Self::key)
    }

    /// Calls `found` for everything that occurs whole in a raw text and could be an indicator.
    pub fn for_each_in(text: &str, found: impl FnMut(Self)) {
        for_each_in(text, found);
    }

    fn plain(text: String, shape: Shape) -> Self {
        Self { text: text.into(), key: None, shape }
    }
}

impl From<IpAddr> for Indicator {
    fn from(address: IpAddr) -> Self {
        let address = address.to_canonical();
        Self::plain(address.to_string(), Shape::Ip(address))
    }
}

impl From<&Untrusted> for Indicator {
    fn from(text: &Untrusted) -> Self {
        Self::parse(text.raw())
    }
}

impl Serialize for Indicator {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Indicator {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Untrusted::deserialize(deserializer).map(|text| Self::from(&text))
    }
}

/// The indicators in their order, without those whose key came before.
pub(crate) fn distinct(indicators: impl IntoIterator<Item = Indicator>) -> Vec<Indicator> {
    let mut all = Vec::from_iter(indicators);
    let mut seen =
        HashSet::with_capacity_and_hasher(all.len(), foldhash::fast::RandomState::default());
    let mut is_new = Vec::from_iter(all.iter().map(|one| seen.insert(one.key()))).into_iter();
    all.retain(|_| is_new.next().unwrap_or(true));
    all
}

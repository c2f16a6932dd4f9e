//! Finds the asset that a name or an address stands for.

use std::collections::HashMap;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::Serialize;

use super::alias::{likely_same_host, short_name};
use crate::record::{Alert, Asset, Entity, Indicator};
use crate::text::Untrusted;

/// How sure it is that the asset is the one meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MatchedBy {
    Name,
    Address,
    /// One name is the other without its domain.
    LikelyName,
}

#[derive(Clone, Copy)]
pub(crate) struct AssetMatch<'a> {
    pub(crate) asset: &'a Asset,
    pub(crate) by: MatchedBy,
}

/// The assets, by short name and by address. Where several fit, the most critical counts.
pub(crate) struct Inventory<'a> {
    by_short_name: HashMap<Untrusted, Vec<&'a Asset>>,
    by_address: HashMap<IpAddr, Vec<&'a Asset>>,
}

impl<'a> Inventory<'a> {
    pub(crate) fn new(assets: &'a [Asset]) -> Self {
        let mut inventory = Self { by_short_name: HashMap::new(), by_address: HashMap::new() };
        for asset in assets {
            if let Some((short, _)) = asset.hostname.as_ref().and_then(short_name) {
                inventory.by_short_name.entry(short).or_default().push(asset);
            }
            for address in &asset.ips {
                inventory.by_address.entry(*address).or_default().push(asset);
            }
        }
        inventory
    }

    pub(crate) fn of_host(&self, host: &Untrusted) -> Option<AssetMatch<'a>> {
        let Some((short, _)) = short_name(host) else {
            return self.of_address(Indicator::from(host).address()?);
        };
        let named = |fits: &dyn Fn(&Untrusted) -> bool, by| {
            let namesakes = self.by_short_name.get(&short)?.iter().copied();
            most_critical(namesakes.filter(|asset| asset.hostname.as_ref().is_some_and(fits)), by)
        };
        named(&|name| name.folded() == host.folded(), MatchedBy::Name)
            .or_else(|| named(&|name| likely_same_host(name, host), MatchedBy::LikelyName))
    }

    pub(crate) fn of_address(&self, address: IpAddr) -> Option<AssetMatch<'a>> {
        most_critical(self.by_address.get(&address)?.iter().copied(), MatchedBy::Address)
    }

    /// The asset of the first of its hosts that is one; for an alert without a host, the most
    /// critical of those at its addresses.
    pub(crate) fn of_alert(&self, alert: &Alert) -> Option<AssetMatch<'a>> {
        if alert.hosts().next().is_some() {
            return alert.hosts().find_map(|host| self.of_host(host));
        }
        let ends = alert.addresses();
        most_critical(ends.filter_map(|end| Some(self.of_address(end)?.asset)), MatchedBy::Address)
    }
}

/// The asset that has one of these [keys](Entity::key) as its name or as an alias.
pub(crate) fn asset_named<'a>(assets: &'a [Asset], keys: &[&Untrusted]) -> Option<AssetMatch<'a>> {
    let has_one = |asset: &&Asset| asset.names().any(|name| keys.contains(&&Entity::key_of(name)));
    most_critical(assets.iter().filter(has_one), MatchedBy::Name)
}

fn most_critical<'a>(
    assets: impl Iterator<Item = &'a Asset>,
    by: MatchedBy,
) -> Option<AssetMatch<'a>> {
    assets.max_by_key(|asset| (asset.criticality, *asset)).map(|asset| AssetMatch { asset, by })
}

//! A compact filter of what intel lists as bad, which one store makes and another applies.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use ipnet::IpNet;

use crate::indicator::{is_private, parent_domains};
use crate::record::{Classification, Intel};

/// The digests are found by this many of their top bits.
const BUCKET_BITS: u32 = 16;
/// The shortest prefixes of IPv4 and IPv6 networks that do not count as wide.
const NARROW: [u8; 2] = [16, 48];

/// Tells which [mentions](crate::record::Searchable::mentions) are worth a verdict: those that are
/// listed as suspicious or malicious, or lie in such a network or under such a domain. It also
/// passes a few others, so it decides nothing.
///
/// A URL or mail address passes only if it is listed itself, since its host is a mention too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watchlist {
    /// Without them, everything passes.
    keys: Option<Arc<Keys>>,
    /// In ascending order, and none inside another.
    networks: Arc<[IpNet]>,
    /// The same for those that are not wide.
    narrow_networks: Arc<[IpNet]>,
    has_subdomains: bool,
}

#[derive(Debug, PartialEq, Eq)]
struct Keys {
    /// In ascending order.
    digests: Vec<u32>,
    /// Where each bucket starts among them, and then their number.
    buckets: Vec<u32>,
    /// Nearly all that is tested is not listed, and these say so with one read of memory each: by
    /// a digest's low bits, and by the /16 of an IPv4 address for the networks.
    low_bits: Bits,
    networks: Bits,
}

/// A set of numbers, in which those that differ by a multiple of its size are one.
#[derive(Debug, PartialEq, Eq)]
struct Bits(Vec<u64>);

impl Bits {
    fn new(size: usize, numbers: impl Iterator<Item = u32>) -> Self {
        let mut bits = Self(vec![0; size.div_ceil(64).next_power_of_two()]);
        for number in numbers {
            let place = bits.place(number);
            bits.0.get_mut(place).into_iter().for_each(|word| *word |= 1 << (number % 64));
        }
        bits
    }

    #[inline]
    fn place(&self, number: u32) -> usize {
        (number / 64) as usize & (self.0.len() - 1)
    }

    #[inline]
    fn has(&self, number: u32) -> bool {
        self.0.get(self.place(number)).is_some_and(|word| word >> (number % 64) & 1 == 1)
    }
}

impl Watchlist {
    /// The list of these entries.
    pub fn of<'e>(entries: impl IntoIterator<Item = &'e Intel>) -> Self {
        let (mut digests, mut networks) = (Vec::new(), Vec::new());
        for (digest, network) in entries.into_iter().filter_map(Self::entry) {
            digests.push(digest);
            networks.extend(network);
        }
        Self::new(digests, networks)
    }

    /// What a list keeps of an entry: the digest of its key, and its network if it is one. An entry
    /// that can make nothing bad gives nothing.
    pub fn entry(entry: &Intel) -> Option<(u32, Option<IpNet>)> {
        let (key, network) = (entry.indicator.key(), entry.indicator.network());
        let digest = key.parse().map_or_else(|_| digest(key), digest_of_address);
        let is_bad = entry.classification >= Classification::Suspicious && !entry.revoked;
        is_bad.then_some((digest, network))
    }

    /// The list of what [`Watchlist::entry`] gave, for a store that has kept that.
    pub fn new(mut digests: Vec<u32>, mut networks: Vec<IpNet>) -> Self {
        digests.sort_unstable();
        digests.dedup();
        let mut buckets = Vec::new();
        for (place, digest) in (0..).zip(&digests) {
            buckets.resize(bucket(*digest) + 1, place);
        }
        buckets.push(digests.len() as u32);
        networks.sort_unstable_by_key(|one| (one.network(), one.prefix_len()));
        let is_narrow = |one: &&IpNet| {
            let [v4, v6] = NARROW;
            one.prefix_len() >= if one.addr().is_ipv4() { v4 } else { v6 }
        };
        let narrow_networks = outermost(networks.iter().filter(is_narrow).copied().collect());
        let networks = outermost(networks);
        let blocks = networks.iter().filter_map(|one| match one {
            IpNet::V4(one) => Some(block(one.network())..=block(one.broadcast())),
            IpNet::V6(_) => None,
        });
        let keys = Keys {
            low_bits: Bits::new(digests.len() * 10, digests.iter().copied()),
            networks: Bits::new(1 << 16, blocks.flatten()),
            digests,
            buckets,
        };
        Self { keys: Some(Arc::new(keys)), networks, narrow_networks, has_subdomains: true }
    }

    /// The list of a store that cannot say what it lists.
    pub fn everything() -> Self {
        Self { keys: None, ..Self::new(Vec::new(), Vec::new()) }
    }

    /// The list that passes what any of these does.
    pub fn union(lists: &[Self]) -> Self {
        if let [only] = lists {
            return only.clone();
        }
        let (mut digests, mut networks) = (Vec::new(), Vec::new());
        for list in lists {
            let Some(keys) = &list.keys else { return Self::everything() };
            digests.extend(&keys.digests);
            networks.extend(list.networks.iter().chain(&*list.narrow_networks));
        }
        Self::new(digests, networks)
    }

    /// Whether nothing passes.
    pub fn is_empty(&self) -> bool {
        self.keys.as_ref().is_some_and(|keys| keys.digests.is_empty())
    }

    /// Whether the mention with this [key](crate::record::Indicator::key) passes.
    pub fn passes(&self, key: &str) -> bool {
        if let Ok(address) = key.parse() {
            return self.passes_address(address);
        }
        if self.has(digest(key)) {
            return true;
        }
        if key.contains(['/', ':', '@']) {
            let range = key.parse().or_else(|_| key.parse::<IpAddr>().map(IpNet::from));
            return range.is_ok_and(|range| self.covers(range));
        }
        self.has_subdomains && parent_domains(key).any(|parent| self.has(digest(parent)))
    }

    /// The same for an IPv4 address, without its text.
    #[inline]
    pub fn passes_address(&self, address: Ipv4Addr) -> bool {
        let is_near = || self.keys.as_ref().is_some_and(|keys| keys.networks.has(block(address)));
        self.has(digest_of_address(address))
            || (is_near() && self.covers(IpAddr::from(address).into()))
    }

    /// The list without the networks that are wider than /16, or /48 for IPv6.
    pub(crate) fn without_wide_networks(&self) -> Self {
        Self { networks: Arc::clone(&self.narrow_networks), ..self.clone() }
    }

    /// The list that passes only what is listed itself.
    pub(crate) fn exact(&self) -> Self {
        Self { networks: Arc::default(), has_subdomains: false, ..self.clone() }
    }

    #[inline]
    fn has(&self, digest: u32) -> bool {
        self.keys.as_ref().is_none_or(|keys| {
            keys.low_bits.has(digest) && {
                let bounds = keys.buckets.get(bucket(digest)..).and_then(<[u32]>::first_chunk);
                let own =
                    bounds.and_then(|[from, to]| keys.digests.get(*from as usize..*to as usize));
                own.is_some_and(|own| own.contains(&digest))
            }
        })
    }

    /// No listed network makes a private address bad.
    fn covers(&self, range: IpNet) -> bool {
        let after = self.networks.partition_point(|one| one.network() <= range.network());
        let nearest = after.checked_sub(1).and_then(|last| self.networks.get(last));
        nearest.is_some_and(|one| one.contains(&range)) && !is_private(range.addr())
    }
}

/// Of networks in ascending order, those that lie in no other.
fn outermost(mut networks: Vec<IpNet>) -> Arc<[IpNet]> {
    networks.dedup_by(|later, earlier| earlier.contains(&*later));
    networks.into()
}

/// An index stores it, so it must be the same in every process.
fn digest(key: &str) -> u32 {
    crc32fast::hash(key.as_bytes())
}

fn digest_of_address(address: Ipv4Addr) -> u32 {
    crc32fast::hash(&address.octets())
}

fn block(address: Ipv4Addr) -> u32 {
    address.to_bits() >> 16
}

fn bucket(digest: u32) -> usize {
    (digest >> (u32::BITS - BUCKET_BITS)) as usize
}

//! Addresses, in fields of the type `ip` and in those that hold them as text.

use std::net::{Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde_json::json;

use super::Planner;
use super::column::Column;
use super::pattern::{Pattern, bounded, within};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::layout::Kind;
use crate::opensearch::query::Query;

/// A dot, plain or defanged.
pub(super) const DOT: &str = r"(\.| ?[\[({](\.|[dD][oO][tT])[\])}] ?)";
const OCTET: &str = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
/// An IPv4 address that is written as IPv6 in hex.
const MAPPED_IN_HEX: &str = r".*:[fF]{4}:[0-9a-fA-F]+:[0-9a-fA-F]+([^0-9a-fA-F.].*)?";

/// The dotted addresses of a network, with `dot` between their numbers.
pub(super) fn dotted(network: Ipv4Net, dot: &str) -> String {
    let octet = |(low, high): (u8, u8)| {
        if (low, high) == (0, 255) {
            return OCTET.to_owned();
        }
        let decade = |tens: u8| {
            let (from, to) = (low.max(tens * 10) % 10, (high - tens * 10).min(9));
            if tens == 0 { format!("[{from}-{to}]") } else { format!("{tens}[{from}-{to}]") }
        };
        format!("({})", (low / 10..=high / 10).map(decade).collect::<Vec<_>>().join("|"))
    };
    let ranges = network.network().octets().into_iter().zip(network.broadcast().octets());
    ranges.map(octet).collect::<Vec<_>>().join(dot)
}

/// The groups that all addresses of a network have, in hex, without those that are zero.
pub(super) fn fixed_groups(network: Ipv6Net) -> Vec<String> {
    let fixed =
        network.network().segments().into_iter().take(usize::from(network.prefix_len() / 16));
    fixed.filter(|group| *group != 0).map(|group| format!("{group:x}")).collect()
}

/// What every spelling of the network's addresses in hex holds.
pub(super) fn in_hex(network: Ipv6Net) -> String {
    let groups: Vec<_> =
        fixed_groups(network).iter().map(|it| Pattern::any_case(it).start()).collect();
    match (groups.len(), network.network().segments()) {
        (0, _) => ":.*:".into(),
        (_, [0, ..]) => format!("(::|0:)[0:]*{}", groups.join(":[0:]*")),
        _ => format!("{}{}", groups.join(":[0:]*"), if groups.len() == 1 { ":" } else { "" }),
    }
}

/// For a field of the type `ip`, which holds IPv4 as a range of IPv6.
pub(super) fn in_network(field: &str, network: IpNet) -> Query {
    let range = |network: IpNet| {
        Query::range(field, json!({"gte": network.network(), "lte": network.broadcast()}))
    };
    match network {
        IpNet::V4(_) => range(network),
        IpNet::V6(_) => range(network) & !range(Ipv4Net::default().into()),
    }
}

/// Whether a field of the type `ip` holds this folded text.
pub(super) fn holds_text(field: &str, text: &str) -> Bounds {
    let is_group = |group: &str| group.len() <= 4 && group.bytes().all(|b| b.is_ascii_hexdigit());
    if !text.split([':', '.']).all(is_group) {
        return Query::Nothing.into();
    }
    let numbers = || (0..=255).map(|number: u8| number.to_string());
    let parts: Vec<_> = text.split('.').collect();
    if let ([first, second, third, last], false) = (&parts[..], text.contains(':')) {
        let spelled = numbers().filter(|it| it.ends_with(first)).flat_map(|start| {
            let ends = numbers().filter(|it| it.starts_with(last));
            ends.filter_map(move |end| {
                format!("{start}.{second}.{third}.{end}").parse::<Ipv4Addr>().ok()
            })
        });
        return Query::terms(field, spelled).into();
    }
    let may_be_ipv4 = text.chars().all(|c| c.is_ascii_digit() || ".:f".contains(c));
    let maybe = if may_be_ipv4 {
        Query::exists(field)
    } else {
        in_network(field, Ipv6Net::default().into())
    };
    let start: Vec<u8> =
        text.trim_end_matches('.').split('.').map_while(|it| it.parse().ok()).collect();
    let guess = match (text.parse::<Ipv6Addr>(), &start[..]) {
        (Ok(address), _) => Some(IpNet::V6(address.into())),
        (_, &[a, b]) => IpNet::new([a, b, 0, 0].into(), 16).ok(),
        (_, &[a, b, c]) => IpNet::new([a, b, c, 0].into(), 24).ok(),
        _ => None,
    };
    Bounds::unknown(maybe, Doubt::NotText)
        .guessing(guess.map_or(Query::Nothing, |it| in_network(field, it)))
}

impl Planner<'_> {
    pub(super) fn is_in(&self, column: &Column<'_>, network: IpNet) -> Bounds {
        column.ask(|view| match (&view.kind, network) {
            (Kind::Address, _) => in_network(&view.field, network).into(),
            (Kind::Keyword { .. }, _) => self.spells(&view.field, network),
            _ => Query::Nothing.into(),
        })
    }

    /// The reader also takes ports, brackets, lists and defanged addresses. Those are doubtful.
    pub(super) fn spells(&self, field: &str, network: IpNet) -> Bounds {
        let is_one = network.prefix_len() == network.max_prefix_len();
        let plain = Query::terms(field, is_one.then(|| network.addr()));
        let matching = |pattern: &str| Query::regexp(field, pattern);
        match network {
            _ if self.is_cheap_only => {
                Bounds::between(plain, Query::exists(field), Doubt::Expensive)
            }
            IpNet::V4(network) => {
                let usual = dotted(network, r"\.");
                let sure = matching(&format!("::[fF]{{4}}:{usual}|{usual}(:[0-5]?[0-9]{{1,4}})?"));
                let maybe =
                    matching(&bounded(&dotted(network, DOT), "[^0-9]")) | matching(MAPPED_IN_HEX);
                Bounds::between(sure, maybe, Doubt::Spelling)
            }
            IpNet::V6(network) => {
                let bounds =
                    Bounds::between(plain, matching(&within(&in_hex(network))), Doubt::Spelling);
                if is_one {
                    bounds
                } else {
                    bounds.guessing(matching(&format!("{}.*", in_hex(network))))
                }
            }
        }
    }

    pub(super) fn is_address(&self, column: &Column<'_>) -> Bounds {
        column.ask(|view| match view.kind {
            Kind::Address => Query::exists(&view.field).into(),
            Kind::Keyword { .. } => {
                let some = Query::exists(&view.field) & !Query::terms(&view.field, ["", "-"]);
                let sure = self.spells(&view.field, Ipv4Net::default().into()).sure;
                Bounds::between(sure, some.clone(), Doubt::Spelling).guessing(some)
            }
            _ => Query::Nothing.into(),
        })
    }
}

//! A [`Test`] in the index's terms: it picks the codes of a dictionary that pass.

use std::collections::HashSet;
use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr};

use foldhash::fast::RandomState;
use ipnet::IpNet;
use memchr::memmem::Finder;
use soc_core::port::{Comparison, Test, Threshold};
use soc_core::record::{Number, Value};
use soc_core::text::{Untrusted, fold};

use super::scan::Codes;
use super::texts::{Candidates, IPV4, IPV6, NUMBERS, TIMES, Texts, sort_of};
use super::{FieldColumn, TextReader};

/// Past this many texts, reading every block costs less than ruling blocks out.
const MAX_NEEDLES: usize = 256;

/// Where in a value a needle must stand.
#[derive(Clone, Copy)]
pub(in crate::embedded) enum Place {
    Anywhere,
    Start,
    End,
    Whole,
}

pub(in crate::embedded) enum Matcher {
    Any,
    Is(Box<Values>),
    /// Folded needles.
    Holds(Place, Vec<Finder<'static>>),
    /// This text in this letter case, and its fold.
    Exactly(String, String),
    /// In ascending order.
    InNetwork(Vec<IpNet>),
    Compare(Comparison, Threshold),
}

/// Values by the part of a dictionary that may hold them. The lists are in ascending order.
#[derive(Default)]
pub(in crate::embedded) struct Values {
    integers: Vec<i64>,
    addresses: Vec<Ipv4Addr>,
    /// All but the texts, for their unusual spellings.
    typed: HashSet<Value, RandomState>,
    sorts: u8,
    folded: HashSet<String, RandomState>,
}

impl Matcher {
    pub(in crate::embedded) fn new(test: &Test) -> Self {
        match test {
            Test::Is(texts) => Self::Is(Values::new(texts).into()),
            Test::Contains(texts) => Self::holding(Place::Anywhere, texts),
            Test::StartsWith(texts) => Self::holding(Place::Start, texts),
            Test::EndsWith(texts) => Self::holding(Place::End, texts),
            Test::InNetwork(networks) => Self::InNetwork(IpNet::aggregate(networks)),
            Test::Compare(comparison, threshold) => Self::Compare(*comparison, *threshold),
            Test::Exists => Self::Any,
        }
    }

    pub(in crate::embedded) fn holding(place: Place, texts: &[Untrusted]) -> Self {
        let finder = |text: &Untrusted| Finder::new(fold(text.raw()).as_bytes()).into_owned();
        Self::Holds(place, texts.iter().map(finder).collect())
    }

    pub(in crate::embedded) fn exactly(text: &Untrusted) -> Self {
        Self::Exactly(text.raw().into(), fold(text.raw()).into())
    }

    /// Whether it has to unpack texts that it cannot rule out beforehand.
    pub(in crate::embedded) fn is_slow(&self) -> bool {
        matches!(
            self,
            Self::Holds(Place::Anywhere | Place::Start | Place::End, _) | Self::Compare(..)
        )
    }

    pub(super) fn candidates(&self, texts: &Texts) -> Candidates {
        let (needles, sorts): (Vec<&[u8]>, u8) = match self {
            Self::Any => (Vec::new(), 0),
            Self::Is(values) if values.folded.len() > MAX_NEEDLES => (vec![b""], 0),
            Self::Is(values) => {
                (values.folded.iter().map(String::as_bytes).collect(), values.sorts)
            }
            Self::Holds(_, needles) => (needles.iter().map(Finder::needle).collect(), 0),
            Self::Exactly(_, folded) => (vec![folded.as_bytes()], 0),
            Self::InNetwork(networks) => {
                let sort = |network: &IpNet| if network.addr().is_ipv4() { IPV4 } else { IPV6 };
                (Vec::new(), networks.iter().fold(0, |sorts, network| sorts | sort(network)))
            }
            Self::Compare(_, Threshold::Number(_)) => (Vec::new(), NUMBERS),
            Self::Compare(_, Threshold::Time(_)) => (Vec::new(), NUMBERS | TIMES),
        };
        texts.candidates(needles.into_iter(), sorts)
    }

    pub(super) fn codes(
        &self,
        column: &FieldColumn<'_>,
        candidates: &Candidates,
        texts: &mut TextReader<'_>,
    ) -> Codes {
        if matches!(self, Self::Any) {
            return Codes::from(1..column.len() + 1);
        }
        let (mut codes, mut buffer) = (Codes::default(), String::new());
        self.add_integers(column, &mut codes);
        self.add_addresses(column, &mut codes);
        texts.for_each(column.texts(), candidates, |number, text| {
            if self.passes(text, &mut buffer) {
                codes.add(column.code_of(number));
            }
        });
        codes
    }

    pub(super) fn passes(&self, text: &str, buffer: &mut String) -> bool {
        match self {
            Self::Any => true,
            Self::Is(values) => {
                (values.sorts != 0
                    && Value::typed(text).is_some_and(|it| values.typed.contains(&it)))
                    || (!values.folded.is_empty() && values.folded.contains(folded(text, buffer)))
            }
            Self::Holds(place, needles) => {
                let text = folded(text, buffer).as_bytes();
                needles.iter().any(|needle| match place {
                    Place::Anywhere => needle.find(text).is_some(),
                    Place::Start => text.starts_with(needle.needle()),
                    Place::End => text.ends_with(needle.needle()),
                    Place::Whole => text == needle.needle(),
                })
            }
            Self::Exactly(wanted, _) => text == wanted,
            Self::InNetwork(networks) => matches!(Value::typed(text),
                Some(Value::Address(address)) if networks.iter().any(|it| it.contains(&address))),
            Self::Compare(..) => Value::typed(text).is_some_and(|value| self.compares(&value)),
        }
    }

    fn compares(&self, value: &Value) -> bool {
        matches!(self, Self::Compare(comparison, threshold)
            if threshold.order_of(value).is_some_and(|ordering| comparison.admits(ordering)))
    }

    /// The needles that consist of digits and this mark, and so may stand in a number or address.
    fn needles_of(&self, mark: u8) -> Vec<&[u8]> {
        let mut needles = match self {
            Self::Holds(_, needles) => needles.iter().map(Finder::needle).collect(),
            Self::Exactly(text, _) => vec![text.as_bytes()],
            _ => Vec::new(),
        };
        needles.retain(|needle| needle.iter().all(|byte| byte.is_ascii_digit() || *byte == mark));
        needles
    }

    fn passes_written(&self, value: impl std::fmt::Display, buffers: &mut [String; 2]) -> bool {
        let [text, buffer] = buffers;
        text.clear();
        write!(text, "{value}").is_ok() && self.passes(text, buffer)
    }

    fn add_integers(&self, column: &FieldColumn<'_>, codes: &mut Codes) {
        let all = || (1..).zip(column.integers().iter().map(|it| i64::from_le_bytes(*it)));
        match self {
            Self::Is(values) => {
                for wanted in &values.integers {
                    let place = column
                        .integers()
                        .binary_search_by_key(wanted, |it| i64::from_le_bytes(*it));
                    place.into_iter().for_each(|place| codes.add(place as u32 + 1));
                }
            }
            Self::Compare(..) => {
                let passing =
                    all().filter(|(_, own)| self.compares(&Value::Number(Number::from(*own))));
                passing.for_each(|(code, _)| codes.add(code));
            }
            _ if self.needles_of(b'-').is_empty() => {}
            _ => {
                let mut buffers = Default::default();
                let passing = all().filter(|(_, own)| self.passes_written(own, &mut buffers));
                passing.for_each(|(code, _)| codes.add(code));
            }
        }
    }

    fn add_addresses(&self, column: &FieldColumn<'_>, codes: &mut Codes) {
        match self {
            Self::Is(values) => {
                values
                    .addresses
                    .iter()
                    .for_each(|it| codes.add_all(column.addresses_between(*it, *it)));
            }
            Self::InNetwork(networks) => {
                for network in networks {
                    if let IpNet::V4(network) = network {
                        codes.add_all(
                            column.addresses_between(network.network(), network.broadcast()),
                        );
                    }
                }
            }
            _ => {
                let needed = Vec::from_iter(self.needles_of(b'.').into_iter().map(whole_octets));
                if needed.is_empty() {
                    return;
                }
                let mut buffers = Default::default();
                for (code, octets) in (column.first_address_code()..).zip(column.addresses()) {
                    if needed.iter().any(|needed| needed.iter().all(|it| octets.contains(it)))
                        && self.passes_written(Ipv4Addr::from(*octets), &mut buffers)
                    {
                        codes.add(code);
                    }
                }
            }
        }
    }
}

/// The numbers between a needle's dots. An address that lacks one need not be written out.
fn whole_octets(needle: &[u8]) -> Vec<u8> {
    let mut parts = needle.split(|byte| *byte == b'.');
    let _ = (parts.next(), parts.next_back());
    parts.filter_map(|part| str::from_utf8(part).ok()?.parse().ok()).collect()
}

/// [`fold`], without allocating for ASCII.
fn folded<'b>(text: &str, buffer: &'b mut String) -> &'b str {
    buffer.clear();
    if text.is_ascii() {
        buffer.push_str(text);
        buffer.make_ascii_lowercase();
    } else {
        buffer.push_str(&fold(text));
    }
    buffer
}

impl Values {
    fn new(texts: &[Untrusted]) -> Self {
        let mut values = Self::default();
        for value in texts.iter().map(|text| Value::of(text.raw())) {
            match &value {
                Value::Number(number) => values.integers.extend(number.as_integer()),
                Value::Address(IpAddr::V4(address)) => values.addresses.push(*address),
                Value::Text(folded) => _ = values.folded.insert(folded.raw().to_owned()),
                Value::Time(_) | Value::Address(_) => {}
            }
            values.sorts |= sort_of(&value);
            values.typed.insert(value);
        }
        values.integers.sort_unstable();
        values.addresses.sort_unstable();
        values
    }
}

//! A [`Test`] in the index's terms: it picks the codes of a dictionary that pass.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr};

use foldhash::fast::RandomState;
use ipnet::IpNet;
use memchr::memmem::Finder;
use soc_core::port::{Comparison, Test, Threshold};
use soc_core::record::{Number, Value};
use soc_core::text::{Untrusted, fold};

use super::digits::{Digits, Octets};
use super::scan::Codes;
use super::texts::{Candidates, IPV4, IPV6, NUMBERS, Run, TIMES, Texts, sort_of};
use super::{Entry, FieldColumn};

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

impl Place {
    fn holds(self, text: &[u8], needle: &Finder<'_>) -> bool {
        match self {
            Self::Anywhere => needle.find(text).is_some(),
            Self::Start => text.starts_with(needle.needle()),
            Self::End => text.ends_with(needle.needle()),
            Self::Whole => text == needle.needle(),
        }
    }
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

    /// Whether no integer or address can pass.
    pub(super) fn is_for_texts_only(&self) -> bool {
        matches!(self, Self::Holds(..) | Self::Exactly(..))
            && [b'-', b'.'].iter().all(|mark| self.needles_of(*mark).next().is_none())
    }

    /// The codes that pass, as far as that is known without reading a text.
    pub(super) fn fixed_codes(&self, column: &FieldColumn<'_>) -> Codes {
        let mut codes = Codes::default();
        if matches!(self, Self::Any) {
            codes.add_all(1..column.len() + 1);
        } else if !self.is_for_texts_only() {
            self.add_integers(column, &mut codes);
            self.add_addresses(column, &mut codes);
        }
        codes
    }

    /// Calls `found` with the number of each text that passes.
    pub(super) fn for_each_passing(
        &self,
        run: &Run<'_>,
        buffer: &mut String,
        mut found: impl FnMut(u32),
    ) {
        // Folding ASCII moves no byte, so all can be folded and looked through at once.
        if let Self::Holds(place, needles) = self
            && run.text.is_ascii()
        {
            let all = folded(run.text, buffer).as_bytes();
            let needles = Vec::from_iter(needles.iter().filter(|it| it.find(all).is_some()));
            for (number, own) in run.places().take_while(|_| !needles.is_empty()) {
                // guard: match_within_one_value
                let text = all.get(own).unwrap_or_default();
                if needles.iter().any(|needle| place.holds(text, needle)) {
                    found(number);
                }
            }
            return;
        }
        let passes = |(number, own)| self.passes(run.text.get(own)?, buffer).then_some(number);
        run.places().filter_map(passes).for_each(found);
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
                needles.iter().any(|needle| place.holds(text, needle))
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
    fn needles_of(&self, mark: u8) -> impl Iterator<Item = &[u8]> {
        let (needles, text) = match self {
            Self::Holds(_, needles) => (needles.as_slice(), None),
            Self::Exactly(text, _) => (&[][..], Some(text.as_bytes())),
            _ => (&[][..], None),
        };
        let all = needles.iter().map(Finder::needle).chain(text);
        all.filter(move |needle| needle.iter().all(|byte| byte.is_ascii_digit() || *byte == mark))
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
            _ => {
                let needles = Vec::from_iter(self.needles_of(b'-').filter_map(Digits::new));
                let mut buffer = String::new();
                for (code, own) in all().take_while(|_| !needles.is_empty()) {
                    if needles.iter().any(|digits| digits.are_in(own))
                        && Entry::Integer(own).with_text(|text| self.passes(text, &mut buffer))
                    {
                        codes.add(code);
                    }
                }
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
                let (first, mut passing) = (column.first_address_code(), Vec::new());
                let mut buffer = String::new();
                for octets in self.needles_of(b'.').filter_map(Octets::new) {
                    for code in octets.places_in(column) {
                        let own = column.addresses().get((code - first) as usize);
                        let passes = |own: &[u8; 4]| {
                            let text = Entry::Address((*own).into());
                            octets.may_be_in(own)
                                && text.with_text(|it| self.passes(it, &mut buffer))
                        };
                        passing.extend(own.is_some_and(passes).then_some(code));
                    }
                }
                passing.sort_unstable();
                passing.into_iter().for_each(|code| codes.add(code));
            }
        }
    }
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

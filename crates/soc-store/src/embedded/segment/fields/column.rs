//! One field's column: its dictionary, and its documents' codes.
//!
//! Code 0 is "no value". Then come the integers and the IPv4 addresses, each in ascending order and
//! spelled the usual way, and then all other values as texts.
//!
//! A field that many documents have keeps each one's first code in an array. All other codes are
//! listed with their documents, so a rare field takes room only where it stands.

use std::borrow::Cow;
use std::net::Ipv4Addr;
use std::ops::Range;

use super::scan::{self, Codes};
use super::{Fields, TextReader};
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::pack::numbers;

/// Where a column's parts are. Each range counts entries of its section, and `codes` bytes.
#[derive(Clone, Default)]
pub(super) struct Layout {
    pub(super) codes: Range<u32>,
    pub(super) listed: Range<u32>,
    pub(super) integers: Range<u32>,
    pub(super) addresses: Range<u32>,
    pub(super) texts: Range<u32>,
    /// How many documents have a value.
    pub(super) docs: u32,
}

impl Layout {
    const NUMBERS: usize = 11;

    pub(super) fn to_numbers(&self) -> impl Iterator<Item = u32> {
        let ranges = [&self.codes, &self.listed, &self.integers, &self.addresses, &self.texts];
        ranges.into_iter().flat_map(|range| [range.start, range.end]).chain([self.docs])
    }

    fn from_numbers(mut numbers: impl Iterator<Item = usize>) -> Self {
        let mut next = || numbers.next().unwrap_or(0) as u32;
        let [codes, listed, integers, addresses, texts] = [(); 5].map(|()| next()..next());
        Self { codes, listed, integers, addresses, texts, docs: next() }
    }
}

/// How many bytes a code takes in the array, with so many values in the dictionary.
pub(super) fn code_width(values: usize) -> usize {
    match values {
        0..=0xff => 1,
        0x100..=0xffff => 2,
        _ => 4,
    }
}

/// One value of a dictionary.
#[derive(Clone, Copy)]
pub(in crate::embedded) enum Entry<'t> {
    Integer(i64),
    Address(Ipv4Addr),
    Text(&'t str),
}

impl<'t> Entry<'t> {
    /// Only the usual spelling of a number or an address counts as one, so that none is lost.
    pub(super) fn of(text: &'t str) -> Self {
        match text.as_bytes() {
            [b'0'] => Some(Self::Integer(0)),
            [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if text.len() <= 20 => {
                text.parse().map(Self::Integer).or_else(|_| text.parse().map(Self::Address)).ok()
            }
            [b'0', b'.', ..] => text.parse().map(Self::Address).ok(),
            _ => None,
        }
        .unwrap_or(Self::Text(text))
    }

    /// Calls `found` with the value as it was written, without allocating.
    #[inline]
    pub(super) fn with_text<T>(self, found: impl FnOnce(&str) -> T) -> T {
        match self {
            Self::Integer(integer) => found(itoa::Buffer::new().format(integer)),
            Self::Address(address) => {
                let (mut text, mut len) = ([b'.'; 16], 0);
                for octet in address.octets() {
                    let mut digits = itoa::Buffer::new();
                    let digits = digits.format(octet).bytes();
                    let end = len + digits.len();
                    text.iter_mut().skip(len).zip(digits).for_each(|(byte, digit)| *byte = digit);
                    len = end + 1;
                }
                found(str::from_utf8(text.get(..len - 1).unwrap_or_default()).unwrap_or_default())
            }
            Self::Text(text) => found(text),
        }
    }

    /// The value as it was written.
    pub(in crate::embedded) fn text(self) -> Cow<'t, str> {
        match self {
            Self::Text(text) => text.into(),
            _ => self.with_text(str::to_owned).into(),
        }
    }
}

pub(in crate::embedded) struct FieldColumn<'f> {
    fields: &'f Fields,
    layout: Layout,
}

fn bytes(entries: &Range<u32>, each: usize) -> Range<usize> {
    entries.start as usize * each..entries.end as usize * each
}

impl<'f> FieldColumn<'f> {
    pub(super) fn new(fields: &'f Fields, number: usize) -> Self {
        let entries = number * Layout::NUMBERS..(number + 1) * Layout::NUMBERS;
        let mut layout = Layout::from_numbers(numbers(&fields.layouts, entries));
        // Tables are sized by the dictionary.
        if bytes(&layout.integers, 8).end > fields.integers.len()
            || bytes(&layout.addresses, 4).end > fields.addresses.len()
            || layout.texts.end > fields.texts.len()
        {
            fields.layouts.mark_damaged();
            layout = Layout::default();
        }
        Self { fields, layout }
    }

    /// How many values the dictionary has, which is its highest code.
    pub(in crate::embedded) fn len(&self) -> u32 {
        self.first_text_code() - 1 + self.layout.texts.len() as u32
    }

    /// How many of the segment's documents have a value, served or not.
    pub(in crate::embedded) fn docs(&self) -> u32 {
        self.layout.docs
    }

    pub(super) fn first_address_code(&self) -> u32 {
        1 + self.layout.integers.len() as u32
    }

    fn first_text_code(&self) -> u32 {
        self.first_address_code() + self.layout.addresses.len() as u32
    }

    /// The numbers of its texts among all those of the segment.
    pub(super) fn texts(&self) -> Range<u32> {
        self.layout.texts.clone()
    }

    pub(super) fn code_of(&self, text: u32) -> u32 {
        self.first_text_code() + (text - self.layout.texts.start)
    }

    pub(super) fn integers(&self) -> &'f [[u8; 8]] {
        self.fields.integers.get(bytes(&self.layout.integers, 8)).as_chunks().0
    }

    /// In network byte order.
    pub(super) fn addresses(&self) -> &'f [[u8; 4]] {
        self.fields.addresses.get(bytes(&self.layout.addresses, 4)).as_chunks().0
    }

    /// The codes of the addresses from `first` to `last`.
    pub(super) fn addresses_between(&self, first: Ipv4Addr, last: Ipv4Addr) -> Range<u32> {
        let addresses = self.addresses();
        let code = |before: usize| self.first_address_code() + before as u32;
        code(addresses.partition_point(|own| Ipv4Addr::from(*own) < first))
            ..code(addresses.partition_point(|own| Ipv4Addr::from(*own) <= last))
    }

    /// The value of one code.
    pub(in crate::embedded) fn entry<'r>(
        &self,
        code: u32,
        texts: &'r mut TextReader<'_>,
    ) -> Entry<'r> {
        let Self { fields, layout } = self;
        let one = |entry: u32| entry..entry + 1;
        if let Some(index) = code.checked_sub(self.first_text_code()) {
            Entry::Text(texts.get(layout.texts.start + index))
        } else if let Some(index) = code.checked_sub(self.first_address_code()) {
            let bytes = fields.addresses.get(bytes(&one(layout.addresses.start + index), 4));
            Entry::Address(bytes.first_chunk::<4>().copied().unwrap_or_default().into())
        } else {
            let index = layout.integers.start + code.saturating_sub(1);
            let bytes = fields.integers.get(bytes(&one(index), 8));
            Entry::Integer(i64::from_le_bytes(bytes.first_chunk().copied().unwrap_or_default()))
        }
    }

    /// Calls `found` for each code that is wanted, with its value.
    pub(in crate::embedded) fn for_each_entry(
        &self,
        texts: &mut TextReader<'_>,
        is_wanted: impl Fn(u32) -> bool,
        mut found: impl FnMut(u32, Entry<'_>),
    ) {
        let integers = self.integers().iter().map(|it| Entry::Integer(i64::from_le_bytes(*it)));
        let addresses = self.addresses().iter().map(|it| Entry::Address((*it).into()));
        let fixed = (1..).zip(integers.chain(addresses)).filter(|(code, _)| is_wanted(*code));
        fixed.for_each(|(code, entry)| found(code, entry));
        for text in self.texts().filter(|text| is_wanted(self.code_of(*text))) {
            found(self.code_of(text), Entry::Text(texts.get(text)));
        }
    }

    fn width(&self) -> usize {
        code_width(self.len() as usize)
    }

    fn array(&self) -> &'f [u8] {
        self.fields.codes.get(bytes(&self.layout.codes, 1))
    }

    /// The code that the array has for each of these documents; nothing if there is no array.
    pub(in crate::embedded) fn first_codes(&self, docs: &[u32]) -> Option<Vec<u32>> {
        let codes = self.has_array().then(|| scan::gather(self.array(), self.width(), docs))?;
        self.is_code(codes.iter().copied().fold(0, u32::max)).then_some(codes)
    }

    /// The other codes, each after its document, in the order of the documents.
    pub(in crate::embedded) fn listed(&self) -> impl Iterator<Item = (u32, u32)> + use<'f> {
        let pairs = self.pairs();
        let are_codes = self.is_code(pairs.iter().map(|it| pair(it).1).fold(0, u32::max));
        pairs.iter().take(if are_codes { usize::MAX } else { 0 }).map(pair)
    }

    /// Tables are indexed by code, so one that the dictionary lacks makes the segment unsound.
    fn is_code(&self, code: u32) -> bool {
        if code > self.len() {
            self.fields.codes.mark_damaged();
        }
        code <= self.len()
    }

    fn pairs(&self) -> &'f [[u8; 8]] {
        self.fields.listed.get(bytes(&self.layout.listed, 8)).as_chunks().0
    }

    /// The code of one of a document's values, by its place among them.
    #[inline]
    pub(super) fn code_at(&self, doc: u32, place: usize) -> Option<u32> {
        let Some(later) = place.checked_sub(self.has_array().into()) else {
            let at = self.layout.codes.start as usize + doc as usize * self.width();
            let bytes = self.fields.codes.get(at..at + self.width()).iter().rev();
            return Some(bytes.fold(0, |code, byte| code << 8 | u32::from(*byte)))
                .filter(|it| *it != 0);
        };
        let pairs = self.pairs();
        let (own, code) = pair(pairs.get(pairs.partition_point(|it| pair(it).0 < doc) + later)?);
        (own == doc).then_some(code)
    }

    /// Adds to `found` those of `docs` that have one of the codes, and maybe others that do.
    pub(super) fn find(&self, codes: &Codes, docs: &BitSet, found: &mut BitSet) {
        if codes.is_empty() {
            return;
        }
        scan::find(self.array(), self.width(), codes, docs, found);
        if !self.layout.listed.is_empty() {
            let is_wanted = codes.tester();
            found.extend(self.listed().filter(|(_, code)| is_wanted(*code)).map(|(doc, _)| doc));
        }
    }

    /// Likewise for the documents that have any value.
    pub(in crate::embedded) fn find_any(&self, docs: &BitSet, found: &mut BitSet) {
        self.find(&Codes::from(1..self.len() + 1), docs, found);
    }

    pub(in crate::embedded) fn has_array(&self) -> bool {
        !self.layout.codes.is_empty()
    }
}

fn pair(bytes: &[u8; 8]) -> (u32, u32) {
    let both = u64::from_le_bytes(*bytes);
    (both as u32, (both >> 32) as u32)
}

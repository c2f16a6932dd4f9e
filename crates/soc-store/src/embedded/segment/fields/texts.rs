//! The texts of all of a segment's dictionaries, in blocks.
//!
//! A search reads only the blocks that may hold what it looks for: for a text, those that have
//! its [sequences](super::super::grams), and for a number, time or address, those that have one.
//!
//! Events are many and mostly counted, so each block of their texts is compressed with LZ4. Alerts
//! are read by the hundred, so each of their texts is [coded](super::super::coded) alone, and lists
//! the alerts that have it.

use std::io;
use std::ops::Range;

use soc_core::record::{RecordKind, Value};

use crate::embedded::FastMap;
use crate::embedded::bitset::ones;
use crate::embedded::segment::blocks::Section;
use crate::embedded::segment::coded::CodedStrings;
use crate::embedded::segment::grams::{Grams, characters_of};
use crate::embedded::segment::pack::{Pack, bounds_at};
use crate::embedded::segment::postings::Postings;
use crate::embedded::segment::records::decompress;
use crate::embedded::segment::strings::Strings;

pub(super) const SECTION: &str = "texts";
/// Follows each text of a packed block. No UTF-8 holds this byte.
pub(super) const END: u8 = 0xff;
/// A reader keeps the blocks that it has unpacked up to this size.
const CACHED_BYTES: usize = 4 << 20;

/// The bit that marks a block with a value of this sort.
pub(super) fn sort_of(value: &Value) -> u8 {
    match value {
        Value::Number(number) if number.as_integer().is_some() => 1,
        Value::Number(_) => 2,
        Value::Time(_) => TIMES,
        Value::Address(address) if address.is_ipv4() => IPV4,
        Value::Address(_) => IPV6,
        Value::Text(_) => 0,
    }
}

pub(super) const NUMBERS: u8 = 1 | 2;
pub(super) const TIMES: u8 = 4;
pub(super) const IPV4: u8 = 8;
pub(super) const IPV6: u8 = 16;
/// Marks a block with a text whose alerts are not listed.
pub(super) const FREQUENT: u8 = 32;

pub(super) struct Texts {
    stored: Stored,
    /// The number of each block's first text, and then how many texts there are.
    firsts: Section,
    sorts: Section,
    characters: Section,
    grams: Grams,
}

enum Stored {
    Packed(Strings),
    Coded(Box<(CodedStrings, Postings)>),
}

/// The blocks that must be read, in ascending order.
pub(super) struct Candidates(Vec<usize>);

impl Candidates {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Texts {
    pub(super) fn open(pack: &Pack, kind: RecordKind) -> io::Result<Self> {
        let stored = match kind {
            RecordKind::Alerts => Stored::Coded(
                (CodedStrings::open(pack, SECTION)?, Postings::open(pack, SECTION)?).into(),
            ),
            _ => Stored::Packed(Strings::open(pack, SECTION)?),
        };
        Ok(Self {
            stored,
            firsts: pack.section("texts.firsts")?,
            sorts: pack.section("texts.sorts")?,
            characters: pack.section("texts.characters")?,
            grams: Grams::open(pack, "texts.grams")?,
        })
    }

    /// The blocks that may hold one of these folded needles, or a value of one of these sorts.
    pub(super) fn candidates<'n>(
        &self,
        needles: impl Iterator<Item = &'n [u8]>,
        sorts: u8,
    ) -> Candidates {
        let mut found = Vec::new();
        if sorts != 0 {
            let all = self.sorts.whole().iter().enumerate();
            found.extend(all.filter(|(_, own)| *own & sorts != 0).map(|(block, _)| block));
        }
        let (characters, mut is_found) = (self.characters.whole().as_chunks().0, Vec::new());
        for needle in needles {
            let needed = characters_of(needle);
            let has_them = |own: &[u8; 8]| u64::from_le_bytes(*own) & needed == needed;
            let mut blocks = self.grams.candidates(needle);
            is_found.resize(blocks.len(), 0);
            blocks.iter_mut().zip(&is_found).for_each(|(bits, known): (_, &u8)| *bits &= !known);
            for (byte, bits) in blocks.into_iter().enumerate().filter(|(_, bits)| *bits != 0) {
                for block in ones(bits.into()).map(|bit| byte * 8 + bit as usize) {
                    if let Some(known) = is_found.get_mut(byte)
                        && characters.get(block).is_some_and(has_them)
                    {
                        *known |= 1 << (block % 8);
                        found.push(block);
                    }
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        Candidates(found)
    }

    /// Those of these texts that are in a candidate block, a block at a time and after its number.
    pub(super) fn among(
        &self,
        texts: Range<u32>,
        candidates: &Candidates,
    ) -> impl Iterator<Item = (usize, Range<u32>)> {
        // A search of any field comes here for every column, and mostly with few candidates.
        let firsts = self.firsts.whole().as_chunks().0;
        let first = |block| firsts.get(block).map_or(0, |first| u32::from_le_bytes(*first));
        let Range { start, end } = texts;
        let before = candidates.0.partition_point(|block| first(block + 1) <= start);
        let own =
            move |block: &usize| (*block, start.max(first(*block))..end.min(first(block + 1)));
        candidates.0.iter().skip(before).map(own).take_while(|(_, texts)| !texts.is_empty())
    }

    /// The alerts of each text. A frequent text has none here, and neither has an event's.
    pub(super) fn postings(&self) -> Option<&Postings> {
        match &self.stored {
            Stored::Packed(_) => None,
            Stored::Coded(coded) => Some(&coded.1),
        }
    }

    pub(super) fn has_frequent(&self, block: usize) -> bool {
        self.sorts.whole().get(block).is_some_and(|sorts| sorts & FREQUENT != 0)
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.firsts.whole().last_chunk().copied().map_or(0, u32::from_le_bytes)
    }

    fn block_of(&self, text: u32) -> usize {
        let firsts = self.firsts.whole().as_chunks().0;
        firsts.partition_point(|first| u32::from_le_bytes(*first) <= text).saturating_sub(1)
    }
}

#[derive(Default)]
struct Unpacked {
    texts: Range<u32>,
    /// The texts, with one byte after each.
    bytes: String,
    /// Where each starts, and then where one more would.
    starts: Vec<u32>,
}

impl Unpacked {
    /// A damaged block reads as empty, and its checksum has then made the segment unsound.
    fn new(block: &[u8], texts: Range<u32>) -> Self {
        let mut bytes = decompress(block).unwrap_or_default();
        let mut starts = Vec::with_capacity(texts.len().min(bytes.len()) + 1);
        starts.push(0);
        starts.extend(memchr::memchr_iter(END, &bytes).map(|end| end as u32 + 1));
        bytes.iter_mut().for_each(|byte| *byte = if *byte == END { 0 } else { *byte });
        Self { texts, bytes: String::from_utf8(bytes).unwrap_or_default(), starts }
    }

    fn get(&self, text: u32) -> &str {
        let index = text.wrapping_sub(self.texts.start) as usize;
        let Some([start, next]) = self.starts.get(index..).and_then(<[u32]>::first_chunk) else {
            return "";
        };
        self.bytes.get(*start as usize..*next as usize - 1).unwrap_or_default()
    }
}

/// Neighbouring texts.
pub(super) struct Run<'r> {
    first: u32,
    /// All of them, with one byte after each.
    pub(super) text: &'r str,
    starts: &'r [u32],
}

impl Run<'_> {
    /// The number of each, and where it is in `text`.
    pub(super) fn places(&self) -> impl Iterator<Item = (u32, Range<usize>)> {
        let base = self.starts.first().copied().unwrap_or(0);
        let place =
            move |[start, next]: &[u32; 2]| (start - base) as usize..(next - base) as usize - 1;
        (self.first..).zip(self.starts.array_windows().map(place))
    }
}

/// Reads texts, and keeps some of the blocks that it has unpacked.
pub(in crate::embedded) struct TextReader<'t> {
    texts: &'t Texts,
    decoded: Vec<u8>,
    present: Unpacked,
    /// By the number of their first text.
    earlier: FastMap<u32, Unpacked>,
    earlier_bytes: usize,
}

impl<'t> TextReader<'t> {
    pub(super) fn new(texts: &'t Texts) -> Self {
        let (decoded, present, earlier) = Default::default();
        Self { texts, decoded, present, earlier, earlier_bytes: 0 }
    }

    #[inline]
    pub(super) fn get(&mut self, text: u32) -> &str {
        match &self.texts.stored {
            Stored::Coded(coded) => coded.0.get(text as usize, &mut self.decoded),
            Stored::Packed(blocks) => {
                if !self.present.texts.contains(&text) {
                    self.turn_to(blocks, self.texts.block_of(text));
                }
                self.present.get(text)
            }
        }
    }

    /// These texts of one block, all at once.
    pub(super) fn run(&mut self, block: usize, texts: Range<u32>) -> Run<'_> {
        match &self.texts.stored {
            Stored::Packed(blocks) => self.turn_to(blocks, block),
            Stored::Coded(coded) => {
                let Unpacked { bytes, starts, .. } = &mut self.present;
                let range = texts.start as usize..texts.end as usize;
                let decoded = coded.0.get_all(range, &mut self.decoded, starts);
                decoded.clone_into(bytes);
                self.present.texts = texts.clone();
            }
        }
        let Unpacked { texts: held, bytes, starts } = &self.present;
        let place = |text: u32| text.wrapping_sub(held.start) as usize;
        let starts = starts.get(place(texts.start)..=place(texts.end)).unwrap_or_default();
        let [first, end] =
            [starts.first(), starts.last()].map(|it| it.map_or(0, |it| *it as usize));
        Run { first: texts.start, text: bytes.get(first..end).unwrap_or_default(), starts }
    }

    fn turn_to(&mut self, blocks: &Strings, block: usize) {
        let Range { start, end } = bounds_at(&self.texts.firsts, block);
        let texts = start as u32..end as u32;
        if texts == self.present.texts {
            return;
        }
        let next = self.earlier.remove(&texts.start).unwrap_or_else(|| {
            let unpacked = Unpacked::new(blocks.get(block), texts);
            self.earlier_bytes += unpacked.bytes.len();
            unpacked
        });
        let last = std::mem::replace(&mut self.present, next);
        if self.earlier_bytes > CACHED_BYTES {
            self.earlier.clear();
            self.earlier_bytes = 0;
        } else if !last.texts.is_empty() {
            self.earlier.insert(last.texts.start, last);
        }
    }
}

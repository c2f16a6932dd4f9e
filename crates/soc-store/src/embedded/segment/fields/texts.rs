//! The texts of all of a segment's dictionaries, in blocks that are each compressed with LZ4.
//!
//! A search unpacks only the blocks that may hold what it looks for: for a text, those that have
//! its [sequences](super::super::grams), and for a number, time or address, those that have one.

use std::io;
use std::ops::Range;

use rayon::prelude::*;
use soc_core::record::Value;
use soc_core::text::fold;

use super::mentions::{self, MentionsBuilder};
use crate::embedded::FastMap;
use crate::embedded::bitset::ones;
use crate::embedded::segment::Term;
use crate::embedded::segment::blocks::Section;
use crate::embedded::segment::grams::{self, Grams, ROWS, rows_of};
use crate::embedded::segment::pack::{Pack, PackWriter, bounds_at};
use crate::embedded::segment::records::decompress;
use crate::embedded::segment::strings::{self, Strings};

/// Follows each text. No UTF-8 holds this byte.
const END: u8 = 0xff;
/// A block ends with the text that takes it to this size, or into this many rows of the table.
const BLOCK_BYTES: usize = 16 << 10;
const BLOCK_ROWS: usize = ROWS * 2 / 5;
/// One thread cuts this many texts into blocks.
const RUN: usize = 4096;
/// A reader keeps the blocks that it has unpacked up to this size.
const CACHED_BYTES: usize = 4 << 20;

/// The bit that marks a block with a value of this sort.
pub(super) fn sort_of(value: &Value) -> u8 {
    match value {
        Value::Number(number) if number.as_integer().is_some() => 1,
        Value::Number(_) => 2,
        Value::Time(_) => 4,
        Value::Address(address) if address.is_ipv4() => 8,
        Value::Address(_) => 16,
        Value::Text(_) => 0,
    }
}

pub(super) const NUMBERS: u8 = 1 | 2;
pub(super) const TIMES: u8 = 4;
pub(super) const IPV4: u8 = 8;
pub(super) const IPV6: u8 = 16;

struct Packed {
    bytes: Box<[u8]>,
    texts: u32,
    sorts: u8,
    rows: Vec<u64>,
}

/// Writes texts, each with whether its mentions are wanted, and returns those.
pub(super) fn write(pack: &mut PackWriter, texts: &[(&str, bool)]) -> io::Result<Vec<(Term, u32)>> {
    let cut = |(run, mut rest): (usize, &[(&str, bool)])| {
        let (mut blocks, mut first) = (Vec::new(), (run * RUN) as u32);
        let mut mentions = MentionsBuilder::default();
        while !rest.is_empty() {
            let block = pack_block(rest, first, &mut mentions);
            first += block.texts;
            rest = rest.get(block.texts as usize..).unwrap_or_default();
            blocks.push(block);
        }
        (blocks, mentions.finish())
    };
    let (runs, mentions): (Vec<_>, Vec<_>) = texts.par_chunks(RUN).enumerate().map(cut).unzip();
    let blocks = Vec::from_iter(runs.into_iter().flatten());
    strings::write(pack, "texts", blocks.iter().map(|block| &*block.bytes))?;
    let mut firsts = vec![0];
    firsts.extend(blocks.iter().scan(0, |end, block| {
        *end += block.texts;
        Some(*end)
    }));
    pack.numbers("texts.firsts", &firsts)?;
    pack.section("texts.sorts", blocks.iter().map(|block| [block.sorts]))?;
    grams::write(pack, "texts.grams", &blocks, |block| {
        let words = (0..).step_by(64).zip(&block.rows);
        words.flat_map(|(base, word): (usize, _)| ones(*word).map(move |bit| base + bit as usize))
    })?;
    mentions::write(pack, mentions)
}

/// One block of the first few texts. `first` is the number of the first.
#[expect(clippy::indexing_slicing, reason = "a row is below `ROWS`")]
fn pack_block(texts: &[(&str, bool)], first: u32, mentions: &mut MentionsBuilder) -> Packed {
    let mut bytes = Vec::with_capacity(2 * BLOCK_BYTES);
    let (mut is_in_row, mut rows, mut sorts, mut taken) = ([false; ROWS], 0, 0, 0);
    for (text, has_mentions) in texts {
        let folded = if text.is_ascii() { (*text).into() } else { fold(text) };
        for row in rows_of(folded.as_bytes()) {
            rows += usize::from(!std::mem::replace(&mut is_in_row[row], true));
        }
        let sort = Value::typed(text).map_or(0, |value| sort_of(&value));
        sorts |= sort;
        // A number of 32 digits is also a hash.
        if *has_mentions && (sort & NUMBERS == 0 || text.len() >= 32) {
            mentions.add(first + taken, text);
        }
        bytes.extend_from_slice(text.as_bytes());
        bytes.push(END);
        taken += 1;
        if bytes.len() >= BLOCK_BYTES || rows >= BLOCK_ROWS {
            break;
        }
    }
    let word = |rows: &[bool]| rows.iter().rev().fold(0, |word, row| word << 1 | u64::from(*row));
    Packed {
        bytes: lz4_flex::compress_prepend_size(&bytes).as_slice().into(),
        texts: taken,
        sorts,
        rows: is_in_row.chunks(64).map(word).collect(),
    }
}

pub(super) struct Texts {
    blocks: Strings,
    /// The number of each block's first text, and then how many texts there are.
    firsts: Section,
    sorts: Section,
    grams: Grams,
}

/// The blocks that must be read, in ascending order.
pub(super) struct Candidates(Vec<usize>);

impl Texts {
    pub(super) fn open(pack: &Pack) -> io::Result<Self> {
        Ok(Self {
            blocks: Strings::open(pack, "texts")?,
            firsts: pack.section("texts.firsts")?,
            sorts: pack.section("texts.sorts")?,
            grams: Grams::open(pack, "texts.grams")?,
        })
    }

    /// The blocks that may hold one of these folded needles, or a value of one of these sorts.
    pub(super) fn candidates<'n>(
        &self,
        needles: impl Iterator<Item = &'n [u8]>,
        sorts: u8,
    ) -> Candidates {
        let mut all = vec![0; self.blocks.len().div_ceil(8)];
        if sorts != 0 {
            let bits = |eight: &[u8]| {
                eight.iter().rev().fold(0, |bits, own| bits << 1 | u8::from(own & sorts != 0))
            };
            all = self.sorts.whole().chunks(8).map(bits).collect();
        }
        for needle in needles {
            all.iter_mut().zip(self.grams.candidates(needle)).for_each(|(all, own)| *all |= own);
        }
        let of_byte =
            |(first, bits): (usize, u8)| ones(bits.into()).map(move |it| first + it as usize);
        let blocks = (0..).step_by(8).zip(all).flat_map(of_byte);
        Candidates(blocks.take_while(|block| *block < self.blocks.len()).collect())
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
    fn get(&self, text: u32) -> &str {
        let index = text.wrapping_sub(self.texts.start) as usize;
        let Some([start, next]) = self.starts.get(index..).and_then(<[u32]>::first_chunk) else {
            return "";
        };
        self.bytes.get(*start as usize..*next as usize - 1).unwrap_or_default()
    }
}

/// Reads texts, and keeps some of the blocks that it has unpacked.
pub(in crate::embedded) struct TextReader<'t> {
    texts: &'t Texts,
    present: Unpacked,
    /// By the number of their first text.
    earlier: FastMap<u32, Unpacked>,
    earlier_bytes: usize,
}

impl<'t> TextReader<'t> {
    pub(super) fn new(texts: &'t Texts) -> Self {
        Self { texts, present: Unpacked::default(), earlier: FastMap::default(), earlier_bytes: 0 }
    }

    #[inline]
    pub(super) fn get(&mut self, text: u32) -> &str {
        if !self.present.texts.contains(&text) {
            self.turn_to(self.texts.block_of(text));
        }
        self.present.get(text)
    }

    /// Calls `found` for each of these texts that is in a candidate block.
    pub(super) fn for_each(
        &mut self,
        texts: Range<u32>,
        candidates: &Candidates,
        mut found: impl FnMut(u32, &str),
    ) {
        if texts.is_empty() {
            return;
        }
        // A search of any field comes here for every column, and mostly with few candidates.
        let firsts = self.texts.firsts.whole().as_chunks().0;
        let first = |block| firsts.get(block).map_or(0, |first| u32::from_le_bytes(*first));
        let before = candidates.0.partition_point(|block| first(block + 1) <= texts.start);
        for block in candidates.0.iter().skip(before).take_while(|it| first(**it) < texts.end) {
            self.turn_to(*block);
            let own = &self.present.texts;
            for text in texts.start.max(own.start)..texts.end.min(own.end) {
                found(text, self.present.get(text));
            }
        }
    }

    fn turn_to(&mut self, block: usize) {
        let Range { start, end } = bounds_at(&self.texts.firsts, block);
        let texts = start as u32..end as u32;
        if texts == self.present.texts {
            return;
        }
        let next = self.earlier.remove(&texts.start).unwrap_or_else(|| {
            let unpacked = self.unpack(block, texts);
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

    /// A damaged block reads as empty, and its checksum has then made the segment unsound.
    fn unpack(&self, block: usize, texts: Range<u32>) -> Unpacked {
        let mut bytes = decompress(self.texts.blocks.get(block)).unwrap_or_default();
        let mut starts = Vec::with_capacity(texts.len().min(bytes.len()) + 1);
        starts.push(0);
        starts.extend(memchr::memchr_iter(END, &bytes).map(|end| end as u32 + 1));
        bytes.iter_mut().for_each(|byte| *byte = if *byte == END { 0 } else { *byte });
        Unpacked { texts, bytes: String::from_utf8(bytes).unwrap_or_default(), starts }
    }
}

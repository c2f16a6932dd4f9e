//! Cuts the texts of a segment's dictionaries into blocks, and writes them.

use std::io;

use rayon::prelude::*;
use soc_core::record::Value;
use soc_core::text::fold;

use super::mentions::MentionsBuilder;
use super::texts::{END, FREQUENT, NUMBERS, SECTION, TIMES, sort_of};
use crate::embedded::bitset::ones;
use crate::embedded::segment::grams::{self, ROWS, characters_of, rows_of};
use crate::embedded::segment::pack::PackWriter;
use crate::embedded::segment::strings;

/// A block ends with the text that takes it into this many rows of the table of sequences.
const BLOCK_ROWS: usize = ROWS * 2 / 5;
/// One thread cuts this many texts into blocks.
const RUN: usize = 4096;

pub(super) struct Text<'t> {
    pub(super) text: &'t str,
    /// Whether its mentions are wanted.
    pub(super) is_searched: bool,
    /// Whether so many alerts have it that they are not listed.
    pub(super) is_frequent: bool,
}

/// What is kept of a block besides its sequences.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    /// Its texts, compressed together.
    Texts,
    /// Nothing, as the caller writes the texts.
    Nothing,
}

impl Keep {
    /// A block also ends with the text that takes it to this size. Large ones compress better, and
    /// small ones are searched sooner.
    fn block_bytes(self) -> usize {
        if self == Self::Texts { 16 << 10 } else { 6 << 10 }
    }
}

struct Block {
    packed: Box<[u8]>,
    texts: u32,
    sorts: u8,
    characters: u64,
    rows: Vec<u64>,
}

/// Returns the mentions in each run of texts.
pub(super) fn write(
    pack: &mut PackWriter,
    texts: &[Text<'_>],
    keep: Keep,
) -> io::Result<Vec<MentionsBuilder>> {
    let cut = |(run, mut rest): (usize, &[Text<'_>])| {
        let (mut blocks, mut first) = (Vec::new(), (run * RUN) as u32);
        let mut mentions = MentionsBuilder::default();
        while !rest.is_empty() {
            let block = first_block(rest, first, keep, &mut mentions);
            first += block.texts;
            rest = rest.get(block.texts as usize..).unwrap_or_default();
            blocks.push(block);
        }
        (blocks, mentions)
    };
    let (runs, mentions): (Vec<_>, Vec<_>) = texts.par_chunks(RUN).enumerate().map(cut).unzip();
    let blocks = Vec::from_iter(runs.into_iter().flatten());
    if keep == Keep::Texts {
        strings::write(pack, SECTION, blocks.iter().map(|block| &*block.packed))?;
    }
    let mut firsts = vec![0];
    firsts.extend(blocks.iter().scan(0, |end, block| {
        *end += block.texts;
        Some(*end)
    }));
    pack.numbers("texts.firsts", &firsts)?;
    pack.section("texts.sorts", blocks.iter().map(|block| [block.sorts]))?;
    pack.section("texts.characters", blocks.iter().map(|block| block.characters.to_le_bytes()))?;
    grams::write(pack, "texts.grams", &blocks, |block| {
        let words = (0..).step_by(64).zip(&block.rows);
        words.flat_map(|(base, word): (usize, _)| ones(*word).map(move |bit| base + bit as usize))
    })?;
    Ok(mentions)
}

/// One block of the first few texts. `first` is the number of the first.
#[expect(clippy::indexing_slicing, reason = "a row is below `ROWS`")]
fn first_block(texts: &[Text<'_>], first: u32, keep: Keep, found: &mut MentionsBuilder) -> Block {
    let (mut is_in_row, mut rows, mut sorts) = ([false; ROWS], 0, 0);
    let (mut taken, mut size, mut characters) = (0, 0, 0);
    for Text { text, is_searched, is_frequent } in texts {
        let folded = if text.is_ascii() { (*text).into() } else { fold(text) };
        for row in rows_of(folded.as_bytes()) {
            rows += usize::from(!std::mem::replace(&mut is_in_row[row], true));
        }
        characters |= characters_of(folded.as_bytes());
        let sort = Value::typed(text).map_or(0, |value| sort_of(&value));
        sorts |= sort | if *is_frequent { FREQUENT } else { 0 };
        // A number of 32 digits is also a hash.
        if *is_searched && sort != TIMES && (sort & NUMBERS == 0 || text.len() >= 32) {
            found.add(first + taken, text);
        }
        (taken, size) = (taken + 1, size + text.len() + 1);
        if size >= keep.block_bytes() || rows >= BLOCK_ROWS {
            break;
        }
    }
    let mut packed = Box::default();
    if keep == Keep::Texts {
        let mut bytes = Vec::with_capacity(size);
        for Text { text, .. } in texts.iter().take(taken as usize) {
            bytes.extend_from_slice(text.as_bytes());
            bytes.push(END);
        }
        packed = lz4_flex::compress_prepend_size(&bytes).as_slice().into();
    }
    let word = |rows: &[bool]| rows.iter().rev().fold(0, |word, row| word << 1 | u64::from(*row));
    Block {
        packed,
        texts: taken,
        sorts,
        characters,
        rows: is_in_row.chunks(64).map(word).collect(),
    }
}

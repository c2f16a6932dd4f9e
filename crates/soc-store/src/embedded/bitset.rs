//! A set of a segment's documents.

use std::io::{self, Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

/// One bit a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct BitSet(Vec<u64>);

impl BitSet {
    pub(super) fn none(docs: u32) -> Self {
        Self(vec![0; docs.div_ceil(64) as usize])
    }

    pub(super) fn all(docs: u32) -> Self {
        let whole = std::iter::repeat_n(u64::MAX, (docs / 64) as usize);
        let rest = Some((1 << (docs % 64)) - 1).filter(|word| *word != 0);
        Self(whole.chain(rest).collect())
    }

    pub(super) fn contains(&self, doc: u32) -> bool {
        self.0.get((doc / 64) as usize).is_some_and(|word| word >> (doc % 64) & 1 == 1)
    }

    pub(super) fn set(&mut self, doc: u32, member: bool) {
        if let Some(word) = self.0.get_mut((doc / 64) as usize) {
            *word = *word & !(1 << (doc % 64)) | u64::from(member) << (doc % 64);
        }
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.0
    }

    pub(super) fn words_mut(&mut self) -> &mut [u64] {
        &mut self.0
    }

    pub(super) fn to_vec(&self) -> Vec<u32> {
        let mut docs = Vec::with_capacity(self.count() as usize);
        for (base, word) in (0..).step_by(64).zip(&self.0) {
            match *word {
                u64::MAX => docs.extend(base..base + 64),
                word => docs.extend(ones(word).map(|bit| base + bit)),
            }
        }
        docs
    }

    pub(super) fn count(&self) -> u32 {
        // Most sets are nearly empty, and looking for bits is quicker than counting them.
        let runs = self.0.chunks(16).filter(|run| run.iter().fold(0, |any, word| any | word) != 0);
        runs.flatten().map(|word| word.count_ones()).sum()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.chunks(16).all(|run| run.iter().fold(0, |any, word| any | word) == 0)
    }

    pub(super) fn intersect(&mut self, other: &Self) {
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            *word &= other;
        }
    }

    pub(super) fn subtract(&mut self, other: &Self) {
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            *word &= !other;
        }
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(u32) -> bool) {
        for (base, word) in (0..).step_by(64).zip(&mut self.0) {
            *word = ones(*word).fold(0, |kept, bit| kept | u64::from(keep(base + bit)) << bit);
        }
    }

    /// Queries drive this with `for_each`, which runs its two nested loops as such, where `for`
    /// would re-enter them for every document.
    pub(super) fn iter(&self) -> impl Iterator<Item = u32> {
        let words = (0..).step_by(64).zip(&self.0);
        words.flat_map(|(base, word)| ones(*word).map(move |bit| base + bit))
    }

    /// The last document first.
    pub(super) fn iter_back(&self) -> impl Iterator<Item = u32> {
        self.0.iter().enumerate().rev().flat_map(|(index, word)| {
            ones(word.reverse_bits()).map(move |bit| index as u32 * 64 + 63 - bit)
        })
    }

    /// A short text, for the manifest.
    pub(super) fn encode(&self) -> io::Result<String> {
        let bytes: Vec<u8> = self.0.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&bytes)?;
        Ok(BASE64_STANDARD.encode(encoder.finish()?))
    }

    pub(super) fn decode(text: &str, docs: u32) -> io::Result<Self> {
        let packed = BASE64_STANDARD.decode(text).map_err(io::Error::other)?;
        let mut bytes = vec![0; docs.div_ceil(64) as usize * 8];
        DeflateDecoder::new(packed.as_slice()).read_exact(&mut bytes)?;
        Ok(Self(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()))
    }
}

impl Extend<u32> for BitSet {
    #[inline]
    fn extend<I: IntoIterator<Item = u32>>(&mut self, docs: I) {
        docs.into_iter().for_each(|doc| self.set(doc, true));
    }
}

/// The positions of a word's set bits, lowest first.
pub(super) fn ones(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(bit)
    })
}

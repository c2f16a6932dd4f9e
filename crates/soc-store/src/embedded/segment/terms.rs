//! Finds documents by a whole id, key or indicator.
//!
//! Such terms are nearly all distinct and are never matched in part, so a term is stored as a
//! part of its digest. That costs a fraction of what a sorted dictionary does to build, and any length fits.
//!
//! Most look-ups find nothing in most segments, so a binary fuse filter is asked first. It does the
//! job of a Bloom filter, and unlike the Bloom filter crates, xorf reads it in place from the map.

use std::io;
use std::ops::Range;

use rayon::slice::ParallelSliceMut;
use sha2::{Digest, Sha256};
use xorf::{BinaryFuse8, BinaryFuse8Ref, DmaSerializable, Filter, FilterRef};

use super::blocks::Section;
use super::column::{self, Column};
use super::pack::{Pack, PackWriter};
use super::postings::{self, Postings};

const TERMS_PER_BUCKET: usize = 5;
/// With its bucket and the filter, these tell a term from all others: a look-up errs less than once
/// in 10^16 segments, and then finds a record too many.
const KEPT_BYTES: usize = 6;

/// The first half of a SHA-256: too long for anyone to find a second text that has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(in crate::embedded) struct Term([u64; 2]);

impl Term {
    pub(super) fn new(tag: u8, text: &[u8]) -> Self {
        let digest = Sha256::new_with_prefix([tag]).chain_update(text).finalize();
        let mut words = digest.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        Self([(); 2].map(|()| words.next().unwrap_or_default()))
    }

    /// What is stored of it. It has no bit in common with the prefix.
    fn kept(self) -> [u8; KEPT_BYTES] {
        let [kept @ .., _, _] = self.0[1].to_le_bytes();
        kept
    }

    /// Its key in the filter. Sorted terms have sorted prefixes.
    fn prefix(self) -> u64 {
        self.0[0]
    }

    /// Its bucket in a segment with so many terms. Sorted terms have sorted buckets.
    #[inline]
    fn bucket(self, terms: usize) -> usize {
        (((self.prefix() >> 32) * terms.div_ceil(TERMS_PER_BUCKET) as u64) >> 32) as usize
    }
}

pub(super) fn write(pack: &mut PackWriter, mut pairs: Vec<(Term, u32)>) -> io::Result<()> {
    pairs.par_sort_unstable();
    pairs.dedup();
    let runs = || pairs.chunk_by(|a, b| a.0 == b.0);
    let terms = || runs().filter_map(|run| run.first()).map(|(term, _)| *term);
    let count = terms().count();
    write_filter(pack, terms().map(Term::prefix).collect())?;
    pack.section("terms", [Vec::from_iter(terms().map(Term::kept)).as_flattened()])?;

    let mut buckets = Vec::new();
    for (number, term) in (0u32..).zip(terms()) {
        buckets.resize(term.bucket(count) + 1, number);
    }
    buckets.resize(count.div_ceil(TERMS_PER_BUCKET) + 1, count as u32);
    column::write(pack, "terms.buckets", &buckets)?;
    let numbered = (0..).zip(runs()).flat_map(|(n, run)| run.iter().map(move |(_, doc)| (n, *doc)));
    postings::write(pack, "terms", count, numbered)
}

fn write_filter(pack: &mut PackWriter, mut prefixes: Vec<u64>) -> io::Result<()> {
    prefixes.dedup();
    // Terms can be chosen so that no filter fits them, which must not stop the indexing.
    let Ok(filter) = BinaryFuse8::try_from(prefixes) else {
        return pack.section("terms.filter", [b""]);
    };
    let mut descriptor = [0; BinaryFuse8::DESCRIPTOR_LEN];
    filter.dma_copy_descriptor_to(&mut descriptor);
    pack.section("terms.filter", [&descriptor[..], filter.dma_fingerprints()])
}

/// Whether a filter's descriptor leads only to places among its fingerprints. xorf trusts it.
#[inline]
fn fits(descriptor: &[u8], fingerprints: usize) -> bool {
    let [_, _, length, mask, all] = descriptor.as_chunks().0 else { return false };
    let [length, mask, all] = [length, mask, all].map(|it| u32::from_le_bytes(*it) as usize);
    length.is_power_of_two()
        && mask == length - 1
        && all & mask == 0
        && all.max(length) + 2 * length <= fingerprints
}

pub(super) struct Terms {
    /// An empty one lets every term pass.
    filter: Section,
    /// The number of each bucket's first term.
    buckets: Column,
    /// In the order of the buckets.
    terms: Section,
    postings: Postings,
}

impl Terms {
    pub(super) fn open(pack: &Pack) -> io::Result<Self> {
        Ok(Self {
            filter: pack.section("terms.filter")?,
            buckets: Column::open(pack, "terms.buckets")?,
            terms: pack.section("terms")?,
            postings: Postings::open(pack, "terms")?,
        })
    }

    #[inline]
    pub(super) fn postings(&self, term: Term) -> impl Iterator<Item = u32> {
        self.number_of(term).into_iter().flat_map(|number| self.postings.of(number..number + 1))
    }

    /// True for every term of the segment, and for about one in 256 others.
    #[inline]
    pub(super) fn may_contain(&self, term: Term) -> bool {
        let parts = self.filter.whole().split_at_checked(BinaryFuse8::DESCRIPTOR_LEN);
        parts.is_none_or(|(descriptor, fingerprints)| {
            if !fits(descriptor, fingerprints.len()) {
                self.filter.mark_damaged();
                return false;
            }
            BinaryFuse8Ref::from_dma(descriptor, fingerprints).contains(&term.prefix())
        })
    }

    #[inline]
    fn number_of(&self, term: Term) -> Option<usize> {
        if !self.may_contain(term) {
            return None;
        }
        let bucket = term.bucket(self.terms.len() / KEPT_BYTES);
        let Range { start, end } = self.buckets.between(bucket..bucket + 1);
        let (terms, _) = self.terms.get(start * KEPT_BYTES..end * KEPT_BYTES).as_chunks();
        Some(start + terms.iter().position(|kept| *kept == term.kept())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One that did not would be taken for damage, and built again for ever.
    #[test]
    fn every_filter_that_is_written_fits() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in (0..300).chain([5_000, 100_000]) {
            let filter = BinaryFuse8::try_from(Vec::from_iter((0..size).map(|_| random.u64(..))));
            let (filter, mut descriptor) = (filter.unwrap(), [0; BinaryFuse8::DESCRIPTOR_LEN]);
            filter.dma_copy_descriptor_to(&mut descriptor);
            let fingerprints = filter.dma_fingerprints().len();
            assert!(fits(&descriptor, fingerprints), "{size}");
            assert!(!fits(&descriptor, fingerprints - 1), "{size}");
        }
    }
}

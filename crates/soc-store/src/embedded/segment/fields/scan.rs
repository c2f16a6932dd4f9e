//! The loops over an array of codes. They are written so that the compiler vectorises them.

use std::ops::Range;

use crate::embedded::bitset::BitSet;

/// Up to this many ranges are each compared with the array. More are looked up in a table.
const COMPARED_RANGES: usize = 6;

/// A set of codes, as ranges in ascending order.
#[derive(Default)]
pub(super) struct Codes(Vec<Range<u32>>);

impl From<Range<u32>> for Codes {
    fn from(codes: Range<u32>) -> Self {
        Self(Vec::from_iter((!codes.is_empty()).then_some(codes)))
    }
}

impl Codes {
    /// Adds a code that is no lower than those before.
    pub(super) fn add(&mut self, code: u32) {
        self.add_all(code..code + 1);
    }

    /// Adds a range that starts no lower than those before.
    pub(super) fn add_all(&mut self, codes: Range<u32>) {
        match self.0.last_mut() {
            _ if codes.is_empty() => {}
            Some(last) if codes.start <= last.end => last.end = last.end.max(codes.end),
            _ => self.0.push(codes),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A byte for each code up to the highest in the set, 1 for its members.
    fn table(&self) -> Vec<u8> {
        let mut table = Vec::new();
        for codes in &self.0 {
            table.resize(codes.start as usize, 0);
            table.resize(codes.end as usize, 1);
        }
        table
    }

    pub(super) fn tester(&self) -> impl Fn(u32) -> bool {
        let table = self.table();
        move |code| table.get(code as usize) == Some(&1)
    }
}

/// Adds to `found` those of `docs` whose code is in the set, and maybe others whose code is.
pub(super) fn find(array: &[u8], width: usize, codes: &Codes, docs: &BitSet, found: &mut BitSet) {
    macro_rules! find_as {
        ($code:ty) => {{
            let array = array.as_chunks().0;
            if let [only] = codes.0.as_slice()
                && only.len() == 1
                && width > 1
            {
                // One value of many is in few runs, and seeing whether it is takes least.
                let wanted = (only.start as $code).to_le_bytes();
                let is_it =
                    |code: &_| <$code>::from_le_bytes(*code) == <$code>::from_le_bytes(wanted);
                for (run, found) in array.as_chunks::<64>().0.iter().zip(found.words_mut()) {
                    if run.iter().fold(false, |any, code| any | is_it(code)) {
                        *found |=
                            run.iter().rev().fold(0, |word, it| word << 1 | u64::from(is_it(it)));
                    }
                }
            } else if codes.0.len() <= COMPARED_RANGES {
                by_words(array, docs, found, |run, flags| {
                    for range in &codes.0 {
                        let (first, more) = (range.start as $code, (range.len() - 1) as $code);
                        for (flag, code) in flags.iter_mut().zip(run) {
                            let code = <$code>::from_le_bytes(*code);
                            *flag |= u8::from(code.wrapping_sub(first) <= more);
                        }
                    }
                });
            } else {
                let table = codes.table();
                by_words(array, docs, found, |run, flags| {
                    for (flag, code) in flags.iter_mut().zip(run) {
                        *flag = *table.get(<$code>::from_le_bytes(*code) as usize).unwrap_or(&0);
                    }
                });
            }
        }};
    }
    match width {
        _ if array.is_empty() => {}
        1 => find_as!(u8),
        2 => find_as!(u16),
        _ => find_as!(u32),
    }
}

/// Lets `mark` flag the matching codes of 64 documents at a time, unless none of them is asked for.
#[inline]
fn by_words<const WIDTH: usize>(
    array: &[[u8; WIDTH]],
    docs: &BitSet,
    found: &mut BitSet,
    mark: impl Fn(&[[u8; WIDTH]; 64], &mut [u8; 64]),
) {
    // The array is padded to whole words with code 0, which no set holds.
    let words = array.as_chunks::<64>().0.iter().zip(docs.words()).zip(found.words_mut());
    for ((run, asked), found) in words {
        if asked & !*found != 0 {
            let mut flags = [0; 64];
            mark(run, &mut flags);
            // The product gathers the low bits of eight bytes in its top byte.
            let bits = |eight: &[u8; 8]| {
                u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56
            };
            *found |=
                flags.as_chunks().0.iter().rev().fold(0, |word, eight| word << 8 | bits(eight));
        }
    }
}

/// The codes of these documents.
pub(super) fn gather(array: &[u8], width: usize, docs: &[u32]) -> Vec<u32> {
    fn each<const WIDTH: usize>(
        array: &[u8],
        docs: &[u32],
        read: impl Fn([u8; WIDTH]) -> u32,
    ) -> Vec<u32> {
        let codes = array.as_chunks().0;
        match (docs.last(), codes.get(..docs.len())) {
            (Some(last), Some(all)) if *last as usize + 1 == docs.len() => {
                all.iter().map(|code| read(*code)).collect()
            }
            _ => {
                docs.iter().map(|doc| codes.get(*doc as usize).map_or(0, |it| read(*it))).collect()
            }
        }
    }
    match width {
        1 => each(array, docs, |code| u8::from_le_bytes(code).into()),
        2 => each(array, docs, |code| u16::from_le_bytes(code).into()),
        _ => each(array, docs, u32::from_le_bytes),
    }
}

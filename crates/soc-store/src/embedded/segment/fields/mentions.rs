//! The keys that a segment's events mention, as text. A term finds one key whole, and a hunt must
//! also see which network or domain each lies in.
//!
//! They are kept once each, a line a key, in blocks that are compressed with LZ4. A value that is
//! an IPv4 address is not among them, as its column has it.

use std::io;
use std::net::Ipv4Addr;

use rayon::prelude::*;
use soc_core::port::Watchlist;
use soc_core::record::Indicator;
use soc_core::text::Untrusted;

use super::{FieldColumn, Fields};
use crate::embedded::bitset::BitSet;
use crate::embedded::segment::pack::PackWriter;
use crate::embedded::segment::records::decompress;
use crate::embedded::segment::strings::{self, Interner};
use crate::embedded::segment::{Lookup, Term};
use crate::embedded::{FastMap, damaged};

pub(super) const SECTION: &str = "mentions";
const BLOCK_BYTES: usize = 64 << 10;

/// The mentions in a run of texts, or of documents.
#[derive(Default)]
pub(super) struct MentionsBuilder {
    keys: Interner,
    /// The number of a text or document, and that of a key which it mentions.
    pairs: Vec<(u32, u32)>,
}

impl MentionsBuilder {
    pub(super) fn add(&mut self, number: u32, text: &str) {
        Indicator::for_each_in(text, |found| self.add_key(number, found.key()));
    }

    pub(super) fn add_key(&mut self, number: u32, key: &str) {
        self.pairs.push((number, self.keys.number_of(key.as_bytes())));
    }

    pub(super) fn memory(&self) -> usize {
        self.keys.memory() + self.pairs.len() * 64
    }

    /// Its pairs, with each key under its number among all.
    pub(super) fn numbered_in(&self, all: &mut Interner) -> Vec<(u32, u32)> {
        let numbers = Vec::from_iter(self.keys.entries().map(|(key, _)| all.number_of(key)));
        let renumber = |(own, key): &(u32, u32)| Some((*own, *numbers.get(*key as usize)?));
        self.pairs.iter().filter_map(renumber).collect()
    }
}

/// Writes the keys, and returns each one's term with the number of each text that mentions it.
pub(super) fn write(
    pack: &mut PackWriter,
    runs: Vec<MentionsBuilder>,
) -> io::Result<Vec<(Term, u32)>> {
    let mut keys = Interner::default();
    let pairs = Vec::from_iter(runs.into_iter().flat_map(|run| run.numbered_in(&mut keys)));
    let (mut blocks, mut block) = (Vec::new(), Vec::new());
    for (key, _) in keys.entries() {
        block.extend_from_slice(key);
        block.push(b'\n');
        if block.len() >= BLOCK_BYTES {
            blocks.push(lz4_flex::compress_prepend_size(&block));
            block.clear();
        }
    }
    blocks.extend((!block.is_empty()).then(|| lz4_flex::compress_prepend_size(&block)));
    strings::write(pack, SECTION, blocks.iter().map(Vec::as_slice))?;
    let terms = terms_of(&keys);
    let with_term = |(text, key)| Some((*terms.get(key as usize)?, text));
    Ok(pairs.into_iter().filter_map(with_term).collect())
}

pub(super) fn terms_of(keys: &Interner) -> Vec<Term> {
    let term = |key| Lookup::Mention(str::from_utf8(keys.get(key)).unwrap_or_default()).term();
    (0..keys.len() as u32).into_par_iter().map(term).collect()
}

/// The keys of a segment that pass a watchlist, and the values that mention them.
pub(in crate::embedded) struct Passing<'f> {
    pub(in crate::embedded) keys: Vec<Untrusted>,
    /// For each such value, the numbers of its keys.
    values: Vec<Vec<u32>>,
    /// The columns that have such values, with one more than the value's number for each code.
    columns: Vec<(FieldColumn<'f>, Vec<u32>)>,
}

impl Fields {
    /// `texts_of` gives the texts that have a term.
    pub(in crate::embedded) fn passing(
        &self,
        list: &Watchlist,
        texts_of: impl Fn(Term) -> Vec<u32>,
    ) -> io::Result<Passing<'_>> {
        let (mut keys, mut in_texts) = (Vec::new(), Vec::new());
        let mut addresses: FastMap<Ipv4Addr, u32> = FastMap::default();
        for block in self.event_mentions.iter().flat_map(|all| (0..all.len()).map(|it| all.get(it)))
        {
            let block = decompress(block)?;
            let lines = str::from_utf8(&block).map_err(damaged)?.split_terminator('\n');
            for key in lines.filter(|key| list.passes(key)) {
                let (number, texts) = (keys.len() as u32, texts_of(Lookup::Mention(key).term()));
                in_texts.extend(texts.into_iter().map(|text| (text, number)));
                addresses.extend(key.parse::<Ipv4Addr>().map(|address| (address, number)));
                keys.push(key.into());
            }
        }
        in_texts.sort_unstable();

        let (mut values, mut columns) = (Vec::new(), Vec::new());
        for column in self.searched() {
            let mut by_code = Vec::new();
            let mut add = |code: u32, keys: Vec<u32>| {
                values.push(keys);
                by_code.resize(code as usize, 0);
                by_code.push(values.len() as u32);
            };
            let own = column.addresses().iter().copied().map(Ipv4Addr::from);
            let own = (column.first_address_code()..).zip(own);
            for (code, address) in own.filter(|(_, address)| list.passes_address(*address)) {
                let number = addresses.entry(address).or_insert_with(|| {
                    keys.push(address.to_string().into());
                    keys.len() as u32 - 1
                });
                add(code, vec![*number]);
            }
            let texts = column.texts();
            let [from, to] =
                [texts.start, texts.end].map(|it| in_texts.partition_point(|pair| pair.0 < it));
            for pairs in in_texts.get(from..to).unwrap_or_default().chunk_by(|a, b| a.0 == b.0) {
                if let Some((text, _)) = pairs.first() {
                    add(column.code_of(*text), pairs.iter().map(|(_, key)| *key).collect());
                }
            }
            columns.extend((!by_code.is_empty()).then_some((column, by_code)));
        }
        Ok(Passing { keys, values, columns })
    }
}

impl Passing<'_> {
    /// Calls `found` once for each of these documents and the number of each key that it mentions.
    pub(in crate::embedded) fn for_each(&self, docs: &BitSet, mut found: impl FnMut(u32, usize)) {
        let (asked, mut pairs) = (docs.to_vec(), Vec::new());
        for (column, by_code) in &self.columns {
            let value =
                |(doc, code): (u32, u32)| Some((doc, by_code.get(code as usize)?.checked_sub(1)?));
            let firsts = column.first_codes(&asked).unwrap_or_default();
            pairs.extend(asked.iter().copied().zip(firsts).filter_map(value));
            pairs.extend(column.listed().filter_map(value).filter(|(doc, _)| docs.contains(*doc)));
        }
        // A document may hold one key in several values, and counts once.
        pairs.sort_unstable();
        let mut last_docs = vec![None; self.keys.len()];
        for (doc, value) in pairs {
            for key in self.values.get(value as usize).into_iter().flatten() {
                if last_docs
                    .get_mut(*key as usize)
                    .is_some_and(|last| last.replace(doc) != Some(doc))
                {
                    found(doc, *key as usize);
                }
            }
        }
    }
}

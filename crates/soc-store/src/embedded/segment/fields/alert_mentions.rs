//! The keys that a segment's alerts mention, and which of them each alert has.
//!
//! They are looked for once in each different value, and not once in each alert.

use std::io;
use std::iter::repeat_n;

use rayon::prelude::*;

use super::Entry;
use super::mentions::{MentionsBuilder, SECTION, terms_of};
use super::write::Encoded;
use crate::embedded::segment::Term;
use crate::embedded::segment::coded::{self, CodedStrings};
use crate::embedded::segment::pack::{Pack, PackWriter};
use crate::embedded::segment::postings::{self, Postings};
use crate::embedded::segment::strings::Interner;

/// `in_texts` pairs keys with the texts of the searched columns, and `own` with documents.
/// Returns each key's term with each alert that mentions it.
#[expect(clippy::indexing_slicing, reason = "each list is sized for what it is indexed by")]
pub(super) fn write(
    pack: &mut PackWriter,
    docs: u32,
    searched: &[Encoded<'_>],
    in_texts: Vec<MentionsBuilder>,
    own: &MentionsBuilder,
) -> io::Result<Vec<(Term, u32)>> {
    let mut keys = Interner::default();
    // Each is a text or a document, and then a key.
    let of_texts = Vec::from_iter(in_texts.iter().flat_map(|run| run.numbered_in(&mut keys)));
    let mut of_docs = own.numbered_in(&mut keys);
    for column in searched {
        // The keys of its addresses and texts, and where those of each start.
        let number =
            |address| Entry::Address(address).with_text(|it| keys.number_of(it.as_bytes()));
        let mut held = Vec::from_iter(column.addresses().map(number));
        let mut starts = Vec::from_iter(0..held.len());
        let (texts, first) = (column.texts(), held.len());
        let later = of_texts.iter().skip(of_texts.partition_point(|(text, _)| *text < texts.start));
        for (text, key) in later.take_while(|(text, _)| *text < texts.end) {
            starts.resize(first + (text - texts.start) as usize + 1, held.len());
            held.push(*key);
        }
        starts.extend(repeat_n(held.len(), first + texts.len() + 1 - starts.len()));
        for (doc, value) in column.addresses_and_texts().take_while(|_| !held.is_empty()) {
            of_docs.extend(held[starts[value]..starts[value + 1]].iter().map(|key| (doc, *key)));
        }
    }
    of_docs.par_sort_unstable_by_key(|(doc, key)| u64::from(*doc) << 32 | u64::from(*key));
    of_docs.dedup();

    let terms = terms_of(&keys);
    let text = |(key, _)| str::from_utf8(key).unwrap_or_default();
    let keys = Vec::from_iter(keys.entries().map(text));
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by_key(|key| class_of(keys[*key]));
    let mut places = vec![0; keys.len()];
    (0..).zip(&order).for_each(|(place, key)| places[*key] = place);
    let sorted = Vec::from_iter(order.iter().map(|key| keys[*key]));
    let classes = sorted.chunk_by(|a, b| class_of(a) == class_of(b)).map(<[_]>::len);
    coded::write(pack, SECTION, &sorted, classes)?;
    let placed = of_docs.iter().map(|(doc, key)| (*doc, places[*key as usize]));
    postings::write(pack, SECTION, docs as usize, placed)?;
    Ok(of_docs.into_iter().map(|(doc, key)| (terms[key as usize], doc)).collect())
}

/// Roughly: hashes, addresses, and names. Each compresses best alone.
fn class_of(key: &str) -> u8 {
    match key.len() {
        32 | 40 | 64 | 128 if !key.contains('.') => 0,
        _ if key.starts_with(|c: char| c.is_ascii_digit()) => 1,
        _ => 2,
    }
}

pub(in crate::embedded) struct AlertMentions {
    keys: CodedStrings,
    of_docs: Postings,
}

impl AlertMentions {
    pub(super) fn open(pack: &Pack) -> io::Result<Self> {
        Ok(Self {
            keys: CodedStrings::open(pack, SECTION)?,
            of_docs: Postings::open(pack, SECTION)?,
        })
    }

    /// How many different keys there are.
    pub(in crate::embedded) fn len(&self) -> usize {
        self.keys.len()
    }

    /// The numbers of an alert's keys.
    #[inline]
    pub(in crate::embedded) fn of(&self, doc: u32) -> impl Iterator<Item = u32> {
        self.of_docs.of(doc as usize..doc as usize + 1)
    }

    pub(in crate::embedded) fn key<'k>(&'k self, number: u32, buffer: &'k mut Vec<u8>) -> &'k str {
        self.keys.get(number as usize, buffer)
    }
}

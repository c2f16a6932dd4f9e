//! Postings lists: for each entry of a list, the documents that hold it.

use std::io;
use std::ops::Range;

use super::column::{self, Column};
use super::pack::{Pack, PackWriter};

/// Writes pairs of an entry's index in its list and a document, by a counting sort.
#[expect(clippy::indexing_slicing, reason = "indexes are below `entries`, and the sums add up")]
pub(super) fn write(
    pack: &mut PackWriter,
    name: &str,
    entries: usize,
    pairs: impl Iterator<Item = (u32, u32)> + Clone,
) -> io::Result<()> {
    let mut next = vec![0u32; entries + 1];
    for (entry, _) in pairs.clone() {
        next[entry as usize] += 1;
    }
    let total = next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    column::write(pack, &format!("{name}.postings.starts"), &next)?;
    let mut docs = vec![0u32; total as usize];
    for (entry, doc) in pairs {
        docs[next[entry as usize] as usize] = doc;
        next[entry as usize] += 1;
    }
    column::write(pack, &format!("{name}.postings"), &docs)
}

pub(in crate::embedded) struct Postings {
    starts: Column,
    docs: Column,
}

impl Postings {
    pub(super) fn open(pack: &Pack, name: &str) -> io::Result<Self> {
        Ok(Self {
            starts: Column::open(pack, &format!("{name}.postings.starts"))?,
            docs: Column::open(pack, &format!("{name}.postings"))?,
        })
    }

    /// How many documents each of the first so many entries has.
    pub(in crate::embedded) fn lengths(&self, entries: usize) -> Vec<u32> {
        let start = self.starts.reader();
        (0..entries as u32)
            .map(|entry| start(entry + 1).saturating_sub(start(entry)) as u32)
            .collect()
    }

    /// The documents of each of these entries in turn, served or not.
    #[inline]
    pub(in crate::embedded) fn of(
        &self,
        entries: Range<usize>,
    ) -> impl ExactSizeIterator<Item = u32> {
        self.docs.run(self.starts.between(entries)).map(|doc| doc as u32)
    }
}

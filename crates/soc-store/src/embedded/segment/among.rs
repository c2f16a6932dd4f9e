//! Which of a segment's alerts are in an [`IdSet`]. Every triage asks this of the same large set.

use std::sync::{Arc, Mutex};

use soc_core::port::{IdSet, IdSetHandle};
use soc_core::record::Key;

use super::{Lookup, Number, Segment};
use crate::embedded::bitset::BitSet;
use crate::embedded::locked;

/// A key is looked up in about the time in which this many documents' keys are read.
const DOCS_A_LOOKUP: usize = 4;

/// The answers for the sets that are still in use.
#[derive(Default)]
pub(super) struct KnownSets(Mutex<Vec<(IdSetHandle, Arc<BitSet>)>>);

impl Segment {
    pub(in crate::embedded) fn among(&self, set: &IdSet) -> Arc<BitSet> {
        let mut known = locked(&self.known_sets.0);
        known.retain(|(handle, _)| handle.is_live());
        // guard: known_set_is_the_same
        if let Some((_, docs)) = known.iter().find(|(handle, _)| handle.is_of(set)) {
            return Arc::clone(docs);
        }
        let key_of = self.column(Number::Key).reader();
        let mut docs = BitSet::all(self.file.docs);
        if set.keys().len() * DOCS_A_LOOKUP < self.file.docs as usize {
            docs = BitSet::none(self.file.docs);
            docs.extend(set.keys().iter().flat_map(|key| self.postings(Lookup::Key(*key).term())));
        }
        docs.retain(|doc| set.contains(Key(key_of(doc))));
        let docs = Arc::new(docs);
        known.push((set.handle(), Arc::clone(&docs)));
        docs
    }
}

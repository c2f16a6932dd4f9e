//! Short stand-ins for values, so that a table of a million of them holds and compares no text.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::RandomState;

/// Stands for a value, or for several together: a number or address itself, or else a hash of 127
/// bits under keys that are new for each question. No value has the default.
pub(super) type Id = [u64; 2];

#[derive(Default)]
pub(super) struct Ids([RandomState; 2]);

impl Ids {
    pub(super) fn hash(&self, value: impl Hash) -> Id {
        let [high, low] = self.0.each_ref().map(|hasher| hasher.hash_one(&value));
        [high | 1 << 63, low]
    }
}

//! Records in groups that are alike under many common names at once, for timelines.

use std::collections::HashMap;
use std::time::Duration;

use super::reading::read_newest;
use super::{Context, Paging, PortError, Question, Span, Store};
use crate::record::{Collection, Common, FieldName, Key, Searchable, Time};
use crate::text::{Untrusted, fold};

/// How many records the default of [`Store::combinations`] reads.
const MOST_READ: u64 = 100_000;
const GUID_BYTES: usize = 36;

/// What the records of one [`Combination`] have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alike<'n> {
    /// Under each of these names they have the same first value, or none.
    pub names: &'n [Common],
    /// They are in one bucket of time of this width.
    pub interval: Option<Duration>,
}

/// Stands for a value, where only equality matters. The default stands for no value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueDigest {
    /// The same for a text in any letter case.
    pub(crate) exact: u64,
    /// The same also where only the numbers in it differ.
    pub(crate) pattern: u64,
}

impl ValueDigest {
    /// The digest of a value. It is a cryptographic one, so that no record can pass for another.
    pub fn of(text: &str) -> Self {
        let digest = |text: &[u8]| Key::of([text]).0.max(1);
        let folded = fold(text);
        let (bytes, mut pattern) = (folded.as_bytes(), Vec::with_capacity(folded.len()));
        let is_of_id = |byte: &u8| byte.is_ascii_hexdigit() || *byte == b'-';
        for stretch in bytes.chunk_by(|a, b| is_of_id(a) == is_of_id(b)) {
            // One GUID in twenty has a group without a digit, and would pass for a rare value.
            if stretch.len() >= GUID_BYTES && stretch.iter().all(is_of_id) {
                pattern.push(b'0');
                continue;
            }
            for run in stretch.chunk_by(|a, b| a.is_ascii_hexdigit() == b.is_ascii_hexdigit()) {
                let is_number = run.iter().any(u8::is_ascii_digit);
                pattern.extend_from_slice(if is_number { b"0" } else { run });
            }
        }
        let exact = digest(bytes);
        Self { exact, pattern: if pattern == bytes { exact } else { digest(&pattern) } }
    }
}

/// Records that are [`Alike`]. A store may give several with the same values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Combination {
    /// Their value under each of the names.
    pub values: Vec<ValueDigest>,
    /// How many they are, and when.
    pub span: Span,
    /// The key of one of the oldest.
    pub example: Key,
    /// An id that finds the example, for a store that cannot find it by the id of its key.
    pub example_id: Option<Untrusted>,
}

impl Combination {
    /// Past this many, a store fails with [`PortError::TooLarge`].
    pub const MOST: usize = 120_000;

    /// A combination whose example is found by its key.
    pub fn new(values: Vec<ValueDigest>, span: Span, example: Key) -> Self {
        Self { values, span, example, example_id: None }
    }

    /// The combination of one record.
    pub fn of(record: Searchable<'_>, names: &[Common]) -> Self {
        let digest = |name: &Common| {
            let values = record.values(&FieldName::Common(*name));
            values.first().map(|first| ValueDigest::of(first.raw())).unwrap_or_default()
        };
        let (identity, span) = (record.identity(), Span::at(record.timestamp()));
        let example_id = Some(identity.sole_id().into());
        Self { example_id, ..Self::new(names.iter().map(digest).collect(), span, identity.key()) }
    }
}

/// Gathers records one by one. It is the definition of [`Store::combinations`].
#[derive(Debug)]
pub struct Combiner<'n> {
    alike: Alike<'n>,
    known: HashMap<(Vec<ValueDigest>, Option<Time>), Combination>,
}

impl<'n> Combiner<'n> {
    /// Of no records yet.
    pub fn new(alike: Alike<'n>) -> Self {
        Self { alike, known: HashMap::new() }
    }

    /// Adds a record.
    ///
    /// # Errors
    /// [`PortError::TooLarge`] past [`Combination::MOST`].
    pub fn add(&mut self, record: Searchable<'_>) -> Result<(), PortError> {
        let (time, mut own) = (record.timestamp(), Combination::of(record, self.alike.names));
        let bucket = time.zip(self.alike.interval).map(|(time, width)| time.floor(width));
        let key = (own.values.clone(), bucket);
        if let Some(known) = self.known.remove(&key) {
            let span = known.span.plus(own.span);
            own = Combination { span, ..if span.first == known.span.first { known } else { own } };
        }
        self.known.insert(key, own);
        if self.known.len() > Combination::MOST { Err(PortError::TooLarge) } else { Ok(()) }
    }

    /// The combinations, in no order.
    pub fn finish(self) -> Vec<Combination> {
        self.known.into_values().collect()
    }
}

pub(super) fn by_reading<S: Store + ?Sized>(
    store: &S,
    cx: &Context,
    of: Collection,
    question: &Question,
    alike: Alike<'_>,
) -> Result<Vec<Combination>, PortError> {
    if store.list(cx, of, question, Paging::newest(0))?.total > MOST_READ {
        return Err(PortError::TooLarge);
    }
    let mut combiner = Combiner::new(alike);
    read_newest(store, cx, (of, question), |_| false, |hit| combiner.add(hit.into()))?;
    Ok(combiner.finish())
}

//! A document as an alert or event: its id, and its place in the order.

use std::cmp::{Ordering, Reverse};
use std::fmt;
use std::str::FromStr;

use soc_core::port::{Condition, Order, PortError, Question};
use soc_core::record::{self, Alert, Identity, Key, Searchable};
use soc_core::text::fold;

use super::ClusterSource;
use super::constants::Constants;
use super::query::Query;
use super::reply::{Document, milliseconds, sort_time};

/// The longest `_id` that fits into an alert's id when it is written in hex.
const LONGEST_ID: usize = 112;

/// Newest first by the millisecond, then by falling `_seq_no`, then by key.
///
/// `_seq_no` is the same on every copy of a shard and after every merge, which `_doc` is not, and
/// unlike `_id` it can be sorted on without loading a field into the cluster's heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SortKey {
    /// What the cluster sorts by. Documents of different shards can tie.
    pub(super) sort: Reverse<(i64, i64)>,
    key: Key,
}

/// The time by which a document without one is sorted.
pub(super) const NO_TIME: i64 = i64::MIN;

impl SortKey {
    /// Which comes first. Documents without a time come last in both orders.
    pub(super) fn compare(self, other: Self, order: Order) -> Ordering {
        let is_undated = |key: Self| key.sort.0.0 == NO_TIME;
        match order {
            Order::Newest => self.cmp(&other),
            Order::Oldest => is_undated(self).cmp(&is_undated(other)).then(other.cmp(&self)),
        }
    }

    pub(super) fn follows(self, after: Option<Self>, order: Order) -> bool {
        after.is_none_or(|after| self.compare(after, order).is_gt())
    }
}

impl fmt::Display for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Reverse((time, sequence)) = self.sort;
        write!(f, "{time}/{sequence}/{:x}", self.key.0)
    }
}

impl FromStr for SortKey {
    type Err = PortError;

    fn from_str(text: &str) -> Result<Self, PortError> {
        let parse = || {
            let (time, rest) = text.split_once('/')?;
            let (sequence, key) = rest.split_once('/')?;
            let sort = Reverse((time.parse().ok()?, sequence.parse().ok()?));
            Some(Self { sort, key: Key(u64::from_str_radix(key, 16).ok()?) })
        };
        parse().ok_or(PortError::BadPosition)
    }
}

pub(super) struct Hit {
    pub(super) record: record::Hit,
    pub(super) sort_key: SortKey,
    pub(super) locator: String,
}

impl Document {
    /// `format:index:id`. The index is a hash, so an id never says where to look; the `_id` is in
    /// hex, as its author may have chosen it and ids match in any letter case.
    pub(super) fn locator(&self, source: &ClusterSource) -> String {
        let format = source.mapping.format();
        if self.id.len() <= LONGEST_ID {
            return format!("{}:{}", index_prefix(source, &self.index), hex::encode(&self.id));
        }
        let whole = Key::of([&source.name, &self.index, &self.id]).0;
        format!("{format}:{whole:016x}:s{}", self.sequence)
    }

    pub(super) fn sort_key(&self, source: &ClusterSource) -> SortKey {
        let time = if let [time, _] = &self.sort[..] { sort_time(time) } else { None };
        let time = time.unwrap_or(NO_TIME);
        SortKey { sort: Reverse((time, self.sequence)), key: Key::of([self.locator(source)]) }
    }

    /// `Ok(None)` if it is by design no record, and an error if it cannot be read.
    pub(super) fn read(
        &self,
        source: &ClusterSource,
        constants: &Constants,
    ) -> Result<Option<Hit>, ()> {
        // guard: cluster_constants_are_read
        let completed = constants.completed(self);
        let json = completed.as_deref().or(self.source.as_deref()).ok_or(())?;
        let Some(mut record) = source.mapping.read(json).map_err(drop)? else { return Ok(None) };
        let (identity, name, time) = match &mut record {
            record::Hit::Alert(it) => (&mut it.identity, &mut it.source, it.timestamp),
            record::Hit::Event(it) => (&mut it.identity, &mut it.source, Some(it.timestamp)),
        };
        let locator = self.locator(source);
        *identity = Identity::located(&locator, identity).ok_or(())?;
        *name = source.name.as_str().into();
        let mut sort_key = self.sort_key(source);
        if self.sort.is_empty() {
            sort_key.sort.0.0 = time.map_or(NO_TIME, milliseconds);
        }
        Ok(Some(Hit { record, sort_key, locator }))
    }
}

/// What the locators of an index's documents start with.
pub(super) fn index_prefix(source: &ClusterSource, index: &str) -> String {
    format!("{}:{:08x}", source.mapping.format(), Key::of([&source.name, index]).0 >> 32)
}

/// What finds one document again.
pub(super) struct Located {
    locator: String,
    sequence: i64,
}

impl Located {
    /// An `_id` alone may be in several indexes.
    pub(super) fn query<'l>(format: &str, all: impl IntoIterator<Item = &'l Self>) -> Query {
        let (ids, sequences): (Vec<_>, Vec<_>) =
            all.into_iter().map(|it| (it.locator.as_str(), it.sequence)).unzip();
        by_locator(format, ids.into_iter()) & Query::terms("_seq_no", sequences)
    }
}

impl Hit {
    pub(super) fn located(&self) -> Located {
        Located { locator: self.locator.clone(), sequence: self.sort_key.sort.0.1 }
    }

    pub(super) fn alert(&self) -> Option<&Alert> {
        if let record::Hit::Alert(alert) = &self.record { Some(alert) } else { None }
    }

    /// [`Question::matches`], except that text also finds the locator of an alert that keeps its
    /// own id, as the query for it does.
    pub(super) fn passes(&self, question: &Question) -> bool {
        let is_found = |needle: &str| {
            let mut is_found = needle == self.locator;
            Searchable::from(&self.record)
                .for_each_searched(|value| is_found = is_found || fold(value).contains(needle));
            is_found
        };
        question.holds_if(&|condition| match condition {
            Condition::Text(needles) => needles.iter().any(|needle| is_found(needle.raw())),
            other => other.matches(&self.record),
        })
    }
}

/// The documents that these ids may stand for, of those that [`Document::locator`] made.
pub(super) fn by_locator<'i>(format: &str, ids: impl Iterator<Item = &'i str>) -> Query {
    let (mut own, mut sequences) = (Vec::new(), Vec::new());
    for id in ids.map(str::to_ascii_lowercase) {
        let tail = id.strip_prefix(format).and_then(|rest| rest.strip_prefix(':')?.split_once(':'));
        let Some((_, tail)) = tail else { continue };
        sequences.extend(tail.strip_prefix('s').and_then(|number| number.parse::<i64>().ok()));
        own.extend(hex::decode(tail).ok().and_then(|bytes| String::from_utf8(bytes).ok()));
    }
    own.retain(|id| !id.is_empty());
    Query::terms("_id", own) | Query::terms("_seq_no", sequences)
}

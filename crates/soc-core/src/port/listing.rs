//! Pages of alerts or events, and the fields that they have.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{PortError, Position};
use crate::record::{FieldName, Hit, Searchable, Value};
use crate::text::Untrusted;

/// Which end of time a list starts at. Records without a time come last in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The order of [`Position`].
    #[default]
    Newest,
    /// Oldest first, then by rising key.
    Oldest,
}

impl Order {
    /// Which of two records comes first.
    pub fn compare(self, a: Position, b: Position) -> Ordering {
        match self {
            Self::Newest => a.cmp(&b),
            Self::Oldest => a.time.is_none().cmp(&b.time.is_none()).then(b.cmp(&a)),
        }
    }
}

/// Which of the matching records are asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Paging<'p> {
    /// Their order.
    pub order: Order,
    /// The position that they follow. It has been through the caller's hands, so check it.
    pub after: Option<&'p str>,
    /// How many at most.
    pub limit: usize,
}

impl Paging<'_> {
    /// The newest so many.
    pub fn newest(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }
}

/// One page of alerts or events.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Page {
    /// How many records match, on this page and all others.
    pub total: u64,
    /// Each record, with the position to give as `after` for those that follow it.
    pub hits: Vec<(Hit, String)>,
}

impl Page {
    /// These records, of so many.
    pub fn new(total: u64, hits: Vec<(Hit, String)>) -> Self {
        Self { total, hits }
    }

    /// The first `limit` different values that its records have in the field.
    pub fn examples(&self, field: &FieldName, limit: usize) -> Vec<Untrusted> {
        let values = self.hits.iter().flat_map(|(hit, _)| Searchable::from(hit).values(field));
        let mut seen = HashSet::new();
        values.filter(|text| seen.insert(Value::of(text.raw()))).take(limit).collect()
    }

    /// A page of matching records that are all at hand.
    pub(crate) fn of(mut all: Vec<Searchable<'_>>, paging: Paging<'_>) -> Result<Self, PortError> {
        let Paging { order, after, limit } = paging;
        let (total, after) = (all.len() as u64, after.map(str::parse::<Position>).transpose()?);
        all.retain(|one| {
            after.is_none_or(|after| order.compare(Position::from(*one), after).is_gt())
        });
        all.sort_by(|a, b| order.compare(Position::from(*a), Position::from(*b)));
        let with_position = |record: Searchable<'_>| {
            let hit = match record {
                Searchable::Alert(alert) => alert.clone().into(),
                Searchable::Event(event) => event.clone().into(),
            };
            (hit, Position::from(record).to_string())
        };
        Ok(Self { total, hits: all.into_iter().take(limit).map(with_position).collect() })
    }
}

/// For each field but `*`, how many of the matching records have it. None has zero.
pub type FieldCounts = BTreeMap<FieldName, u64>;

/// The fields of records that are at hand.
pub fn fields_of<'r>(records: impl IntoIterator<Item = Searchable<'r>>) -> FieldCounts {
    let mut counts = FieldCounts::new();
    for record in records {
        let mut own = BTreeSet::new();
        record.for_each_common(|name, _| _ = own.insert(FieldName::Common(name)));
        record.for_each_original(|path, _| _ = own.insert(FieldName::Original(path.into())));
        own.into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
    }
    counts
}

//! Answers a [`Count`] from records or groups that are at hand.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Count, Counts, Group, PortError, Question, Span, Totals};
use crate::record::{Number, Searchable, Time, Value};
use crate::text::Untrusted;

/// Adds up records, or another store's groups, to [`Counts`].
#[derive(Debug)]
pub struct Tally<'c> {
    count: &'c Count,
    all: Running,
    groups: HashMap<(Option<Time>, Vec<Value>), Running>,
    /// The spelling of each value, by the place of its field in `group_by`.
    spellings: HashMap<(usize, Value), Untrusted>,
    without_value: u64,
    not_numbers: u64,
}

#[derive(Debug, Default)]
struct Running {
    span: Span,
    sum: Number,
    distinct: HashSet<Value>,
}

impl Running {
    fn add(&mut self, span: Span, sum: Number, distinct: &[Value]) -> Result<(), PortError> {
        self.span = self.span.plus(span);
        self.sum = self.sum.checked_add(sum).ok_or(PortError::TooLarge)?;
        self.distinct.extend(distinct.iter().cloned());
        Ok(())
    }

    fn totals(&self) -> Totals {
        Totals { span: self.span, sum: self.sum, distinct: self.distinct.len() as u64 }
    }
}

impl<'c> Tally<'c> {
    /// A tally of nothing yet.
    pub fn new(count: &'c Count) -> Self {
        let (all, groups, spellings) = Default::default();
        Self { count, all, groups, spellings, without_value: 0, not_numbers: 0 }
    }

    /// Counts one matching record.
    pub fn add<'r>(&mut self, record: impl Into<Searchable<'r>>) -> Result<(), PortError> {
        let (record, count) = (record.into(), self.count);
        let span = Span::at(record.timestamp());
        let mut sum = Number::default();
        for text in count.sum.iter().flat_map(|field| record.values(field)) {
            match Value::typed(text.raw()) {
                Some(Value::Number(one)) => {
                    sum = sum.checked_add(one).ok_or(PortError::TooLarge)?
                }
                _ => self.not_numbers += 1,
            }
        }
        let distinct = count.distinct.iter().flat_map(|field| record.values(field));
        let distinct = Vec::from_iter(distinct.map(|text| Value::of(text.raw())));
        self.all.add(span, sum, if count.has_groups() { &[] } else { &distinct })?;
        if !count.has_groups() {
            return Ok(());
        }

        let bucket = count.interval.zip(record.timestamp()).map(|(width, time)| time.floor(width));
        let keys = count.group_by.iter().map(|field| different(record.values(field)));
        let keys = Vec::from_iter(keys);
        let combinations = keys.iter().fold(1_usize, |all, own| all.saturating_mul(own.len()));
        if combinations == 0 || bucket.is_some() != count.interval.is_some() {
            self.without_value += 1;
            return Ok(());
        }
        // guard: groups_of_a_record
        if combinations > Count::MAX_GROUPS_OF_A_RECORD {
            return Err(PortError::TooLarge);
        }
        for mut combination in 0..combinations {
            let mut chosen = Vec::new();
            for own in &keys {
                chosen.extend(own.get(combination % own.len()).cloned());
                combination /= own.len();
            }
            self.add_group(bucket, &chosen, span, sum, &distinct)?;
        }
        Ok(())
    }

    /// Adds records to one group, and not to the totals.
    pub fn add_group(
        &mut self,
        bucket: Option<Time>,
        keys: &[Untrusted],
        span: Span,
        sum: Number,
        distinct: &[Value],
    ) -> Result<(), PortError> {
        let values = Vec::from_iter(keys.iter().map(|key| Value::of(key.raw())));
        for (place, (value, key)) in values.iter().zip(keys).enumerate() {
            match self.spellings.entry((place, value.clone())) {
                Entry::Occupied(held) if held.get() <= key => {}
                entry => _ = entry.insert_entry(key.clone()),
            }
        }
        self.groups.entry((bucket, values)).or_default().add(span, sum, distinct)?;
        if self.groups.len() > Count::MAX_GROUPS { Err(PortError::TooLarge) } else { Ok(()) }
    }

    /// Adds all of another store's answer but its groups and its distinct count.
    pub fn add_totals(&mut self, counts: &Counts) -> Result<(), PortError> {
        self.without_value += counts.without_value;
        self.not_numbers += counts.not_numbers;
        self.all.add(counts.totals.span, counts.totals.sum, &[])
    }

    /// Adds values of [`Count::distinct`] to a count without groups.
    pub fn add_distinct(&mut self, values: impl IntoIterator<Item = Value>) {
        self.all.distinct.extend(values);
    }

    /// The answer, for records that match this question.
    pub fn finish(self, question: &Question) -> Counts {
        let Self { count, all, groups, spellings, without_value, not_numbers } = self;
        let mut counts =
            Counts { totals: all.totals(), without_value, not_numbers, ..Counts::default() };
        let mut kept = Vec::new();
        for ((bucket, values), running) in groups {
            counts.rest += running.span.count;
            if count.is_outside(bucket, question) {
                counts.outside += running.span.count;
            } else if count.keeps(running.span) {
                kept.push((bucket, values, running.totals()));
            }
        }
        counts.group_total = kept.len() as u64;
        kept.sort_unstable_by(|a, b| {
            let measures =
                count.order((a.0, a.2.span.count, a.2.sum), (b.0, b.2.span.count, b.2.sum));
            measures.then_with(|| a.1.cmp(&b.1))
        });
        for (bucket, values, totals) in kept.into_iter().take(count.limit) {
            let keys =
                values.into_iter().enumerate().filter_map(|key| spellings.get(&key).cloned());
            counts.rest -= totals.span.count;
            counts.groups.push(Group { bucket, keys: keys.collect(), totals });
        }
        counts
    }
}

/// One spelling of each value: the one that sorts first.
fn different(mut texts: Vec<Untrusted>) -> Vec<Untrusted> {
    texts.sort_unstable_by(|a, b| b.cmp(a));
    let by_value = texts.into_iter().map(|text| (Value::of(text.raw()), text));
    let mut first = BTreeMap::new();
    first.extend(by_value);
    first.into_values().collect()
}

//! Groups records by their first values under many names, a segment at a time and by codes alone.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use soc_core::port::{Alike, Combination, Context, PortError, Question, ValueDigest};
use soc_core::record::{Collection, FieldName, Key};

use super::budget::MEMORY;
use super::count::{Codes, Dictionary};
use super::{Answer, Times};
use crate::embedded::FastMap;
use crate::embedded::segment::{Number, Segment, number_time};
use crate::embedded::snapshot::Snapshot;

impl Snapshot {
    pub(in crate::embedded) fn combinations(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        alike: Alike<'_>,
    ) -> Answer<Vec<Combination>> {
        let (selected, found) = (self.select_in(cx, of, question)?, AtomicUsize::new(0));
        let records: usize = selected.iter().map(|(_, docs)| docs.count() as usize).sum();
        let each = size_of::<Combination>() + size_of::<Option<ValueDigest>>() * alike.names.len();
        let _room = MEMORY.reserve(cx, records.min(Combination::MOST) * each)?;
        let each = selected.par_iter().with_max_len(1).map(|(segment, docs)| {
            cx.go_on()?;
            self.combine(segment, &docs.to_vec(), alike, &found)
        });
        Ok(each.collect::<Result<Vec<_>, PortError>>()?.into_iter().flatten().collect())
    }

    #[expect(
        clippy::indexing_slicing,
        reason = "each array is sized for all rows, groups or codes"
    )]
    fn combine(
        &self,
        segment: &Segment,
        docs: &[u32],
        Alike { names, interval }: Alike<'_>,
        found: &AtomicUsize,
    ) -> Result<Vec<Combination>, PortError> {
        let time = segment.column(Number::Time).reader();
        let mut groups = Groups { of_row: vec![0; docs.len()], len: 1 };
        if let Some(width) = interval {
            groups.divide(docs.iter().map(|doc| number_time(time(*doc)).map(|it| it.floor(width))));
        }
        let mut columns = Vec::new();
        for name in names {
            let dictionary = Dictionary::new(self, segment, &FieldName::Common(*name));
            let codes = dictionary.codes(docs).first;
            if codes.iter().any(|code| *code != codes[0]) {
                groups.divide(codes.iter().copied());
            }
            // Giving up early costs a part of one segment.
            if found.load(Ordering::Relaxed) + groups.len > Combination::MOST {
                return Err(PortError::TooLarge);
            }
            columns.push((dictionary, codes));
        }
        if found.fetch_add(groups.len, Ordering::Relaxed) + groups.len > Combination::MOST {
            return Err(PortError::TooLarge);
        }

        let mut times = vec![Times::default(); groups.len];
        // No time, which is 0, wraps round to the highest.
        let mut oldest = vec![(u64::MAX, usize::MAX); groups.len];
        for (row, (doc, group)) in docs.iter().zip(&groups.of_row).enumerate() {
            let (own, group) = (time(*doc), *group as usize);
            times[group].add(own);
            oldest[group] = oldest[group].min((own.wrapping_sub(1), row));
        }
        let mut all = Vec::from_iter(times.iter().zip(&oldest).map(|(times, (_, row))| {
            let example = Key(segment.number(Number::Key, docs[*row]));
            Combination::new(Vec::with_capacity(names.len()), times.span(), example)
        }));
        for (mut dictionary, codes) in columns {
            let first = oldest.iter().map(|(_, row)| codes[*row]).collect();
            let used = Codes { first, more: Vec::new() };
            let digests =
                dictionary.read_used(Some(&used), |_, entry| ValueDigest::of(&entry.text()));
            for (one, code) in all.iter_mut().zip(used.first) {
                one.values.push(digests[code as usize]);
            }
        }
        Ok(all)
    }
}

/// The number of each row's group.
struct Groups {
    of_row: Vec<u32>,
    len: usize,
}

impl Groups {
    /// Divides them by one more value of each row.
    fn divide<V: Copy + Eq + std::hash::Hash>(&mut self, values: impl Iterator<Item = V>) {
        let mut known = FastMap::default();
        known.reserve(self.len);
        for (group, value) in self.of_row.iter_mut().zip(values) {
            let next = known.len() as u32;
            *group = *known.entry((*group, value)).or_insert(next);
        }
        self.len = known.len();
    }
}

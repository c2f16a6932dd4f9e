//! Records in groups that are alike, for timelines. Documents with the same values in all the columns
//! behind the names are alike, so the cluster groups by those, and one of each group is read.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use soc_core::port::{Alike, Combination, Combiner, GapKind, Order, PortError, Question, Span};
use soc_core::record::{Common, Searchable};
use soc_formats::Field;

use super::IndexGroup;
use super::check::Check;
use super::combinations::Listing;
use super::lookup::Lookup;
use super::select::Selection;
use crate::opensearch::failure::Failure;
use crate::opensearch::layout::Kind;
use crate::opensearch::plan::Column;
use crate::opensearch::query::Query;
use crate::opensearch::reply::Document;

/// So many records are read without asking further, and so many if the cluster cannot group them.
const FEW: u64 = 3_000;
const MAX_READ: u64 = 100_000;
/// Reading starts only before the first of these times into a call, and ends at the second.
const READING_TIME: (Duration, Duration) = (Duration::from_secs(8), Duration::from_secs(16));
/// Each group costs the fetch of a document, and each page a pass over all values.
const MAX_GROUPS: usize = 10_000;
const PAGE: usize = 2_500;
const MAX_VALUES: u64 = 50_000_000;

impl<'p> IndexGroup<'p> {
    pub(in crate::opensearch) fn alike(
        &self,
        question: &Question,
        alike: Alike<'_>,
    ) -> Result<Vec<Combination>, Failure> {
        let selection = self.select(question, self.plan.shows(&[]), 0)?;
        let mut judged = Combiner::new(alike);
        for hit in &selection.judged {
            judged.add((&hit.record).into()).map_err(Failure::Refusal)?;
        }
        let mut all = judged.finish();
        if selection.most > FEW && selection.query != Query::Nothing {
            let (listing, is_exact) = self.columns_behind(alike.names, &selection.query)?;
            let may_read = selection.most <= MAX_READ && self.cx.elapsed() < READING_TIME.0;
            let grouped = match is_exact || !may_read {
                true => self.grouped(&selection, &listing, alike)?,
                false => None,
            };
            if let Some(groups) = grouped {
                // guard: cluster_timeline_declares_unseen
                if !is_exact {
                    let detail = "Its records were grouped without the fields that hold several \
                        values or are not indexed as written, so an entry may hold records that \
                        differ there. Narrow by host, user or time.";
                    self.gap(GapKind::Inexact, detail);
                }
                all.extend(groups);
                return Ok(all);
            } else if !may_read {
                return Err(Failure::Refusal(PortError::TooLarge));
            }
        }
        let mut combiner = Combiner::new(alike);
        let (read, total) = self.read_newest(
            question,
            &selection,
            &Query::All,
            (MAX_READ, READING_TIME.1),
            |hit| combiner.add((&hit.record).into()).map_err(Failure::Refusal),
        )?;
        if read < total {
            return Err(Failure::Refusal(PortError::TooLarge));
        }
        all.extend(combiner.finish());
        Ok(all)
    }

    /// None if the groups are too many.
    fn grouped(
        &self,
        selection: &Selection<'_>,
        columns: &Listing,
        alike: Alike<'_>,
    ) -> Result<Option<Vec<Combination>>, Failure> {
        if selection.most.saturating_mul(columns.columns.len() as u64) > MAX_VALUES {
            return Ok(None);
        }
        let mut groups = Vec::new();
        for set in &selection.sets {
            let mut listing = columns.again();
            match set.field.zip(alike.interval).map(|(field, step)| field.steps(step)) {
                Some(None) => return Ok(None),
                Some(Some(steps)) => listing.add(steps),
                None if listing.is_blank() => listing.add(json!({"terms": {"field": "_index"}})),
                None => {}
            }
            let (query, room) = (selection.query.clone() & set.documents.clone(), MAX_GROUPS + 1);
            let mut bare = [listing.again()];
            self.list(&query, &mut bare, room, room)?;
            if bare.iter().any(|it| groups.len() + it.found.len() > MAX_GROUPS) {
                return Ok(None);
            }
            let oldest =
                json!({"size": 1, "sort": set.order(Order::Oldest), "seq_no_primary_term": true});
            listing.details = set.span();
            listing.details.remove("first");
            listing.details.insert("example".into(), json!({"top_hits": oldest}));
            match self.list(&query, std::slice::from_mut(&mut listing), PAGE, usize::MAX) {
                Err(Failure::TooLarge(_)) => return Ok(None),
                outcome => outcome?,
            }
            for found in listing.found {
                let last = found.last.time();
                let example = found.example.and_then(|mut it| it.hits.hits.pop());
                let example = Document { sort: Vec::new(), ..example.ok_or(Failure::Garbled)? };
                let Some(hit) = self.read(&example) else { continue };
                let record = Searchable::from(&hit.record);
                let mut group = Combination::of(record, alike.names);
                let first = record.timestamp();
                group.span = Span { count: found.doc_count, first, last: last.max(first) };
                groups.push(group);
            }
        }
        Ok(Some(groups))
    }

    /// A listing by the columns that decide these names, and whether it lacks none that matters.
    fn columns_behind(
        &self,
        names: &[Common],
        documents: &Query,
    ) -> Result<(Listing, bool), Failure> {
        let lookup = Lookup::new(*self, documents.clone());
        let (mut read, mut asked, mut is_exact) = (Vec::new(), Vec::new(), true);
        let mapping = &self.plan.source.mapping;
        let decoded = self.plan.decoded_names().iter().filter(|_| names.contains(&Common::Decoded));
        for &name in names
            .iter()
            .chain(decoded)
            .chain(names.contains(&Common::Decoded).then_some(&Common::Process))
        {
            match name {
                Common::Severity => read.extend(self.plan.inputs(Field::Severity)),
                Common::Status => read.extend(self.plan.inputs(Field::Status)),
                _ => {}
            }
            let mut paths = BTreeSet::from_iter(mapping.sorting_paths(name));
            let cases = lookup.cases(name)?;
            for (path, _) in cases.rules.iter().flat_map(|it| it.first_of.iter().chain(&it.all_of))
            {
                for made in path.compositions() {
                    let conditions = made.conditions.iter().chain(path.conditions());
                    let conditions = conditions.map(|it| it.path().to_owned());
                    paths.extend(conditions.chain(made.parts.into_iter().flat_map(|it| it.paths)));
                }
            }
            for path in paths {
                let holders = mapping.holders_of(&path);
                is_exact &=
                    holders.is_some() || self.plan.may_work_out(&path, true) == Query::Nothing;
                let own = holders.into_iter().flatten().chain([path]);
                read.extend(own.flat_map(|path| self.plan.columns(&path)));
            }
            asked.extend(cases.asked);
        }
        read.sort_by_key(|column| column.path);
        read.dedup_by_key(|column| column.path);

        // Of the cases' other conditions, it is enough that each holds of all documents or none.
        asked.dedup();
        let both = asked.iter().flat_map(|it| [it.maybe.clone(), !it.sure.clone()].map(Check::of));
        let sides = lookup.check(&Vec::from_iter(both))?;
        is_exact &= sides.chunks(2).all(|both| both.iter().any(|side| side.documents == 0));

        let checks = read.iter().flat_map(|column| {
            let fields = column.counted().map(|view| view.field.clone()).into_iter().collect();
            [
                Check { fields, ..Check::of(column.present.clone()) },
                Check::of(column.hidden.maybe.clone()),
            ]
        });
        let found = lookup.check(&Vec::from_iter(checks))?;
        let mut columns: Vec<Column<'_>> = Vec::new();
        for (column, [present, hidden]) in read.into_iter().zip(found.as_chunks().0) {
            let is_listed =
                column.counted().is_some_and(|it| it.kind != Kind::Number { is_whole: false });
            if present.documents > 0 {
                is_exact &= is_listed && !present.has_several && hidden.documents == 0;
                columns.extend((is_listed && !present.has_several).then_some(column));
            }
        }
        Ok((Listing::of(&columns), is_exact))
    }
}

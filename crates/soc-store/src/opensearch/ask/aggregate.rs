//! Counts by each dimension.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};
use soc_core::port::{Dimension, GapKind, GroupKey, Groups, Question, Span};
use soc_core::record::Alert;
use soc_formats::Field;

use super::IndexGroup;
use super::combinations::{LARGEST_PAGE, Listing};
use super::times::{span_of_each, spans};
use crate::opensearch::failure::Failure;
use crate::opensearch::hit::Hit;
use crate::opensearch::plan::DatedBy;
use crate::opensearch::query::Query;
use crate::opensearch::reply::{Buckets, Count, time_at};

/// The most groups of a dimension that are listed. Past that, only the largest are counted.
const MAX_GROUPS: usize = 60_000;

/// The counts of one dimension so far.
#[derive(Default)]
pub(in crate::opensearch) struct Tally {
    counts: Vec<(GroupKey, u64)>,
    missing: u64,
    /// Alerts in groups that were not listed.
    unlisted: u64,
}

impl Tally {
    fn add(&mut self, keys: Vec<GroupKey>, count: u64) {
        self.missing += if keys.is_empty() { count } else { 0 };
        self.counts.extend(keys.into_iter().filter(|_| count > 0).map(|key| (key, count)));
    }

    pub(in crate::opensearch) fn groups(self, dimension: Dimension, limit: usize) -> Groups {
        Groups::tally(dimension, self.counts, self.missing, limit).plus_rest(self.unlisted)
    }
}

fn field_of(dimension: Dimension) -> Option<Field> {
    Some(match dimension {
        Dimension::Severity => Field::Severity,
        Dimension::Title => Field::Title,
        Dimension::Host => Field::Host,
        Dimension::User => Field::User,
        Dimension::SrcIp => Field::SrcIp,
        Dimension::DestIp => Field::DestIp,
        Dimension::Technique => Field::Techniques,
        Dimension::Status => Field::Status,
        Dimension::Incident => Field::Incident,
        Dimension::Source | Dimension::Hour | Dimension::Day => return None,
    })
}

impl IndexGroup<'_> {
    /// Adds the alerts that pass to the tallies, and gives their span.
    pub(in crate::opensearch) fn aggregate(
        &self,
        question: &Question,
        tallies: &mut [(Dimension, Tally)],
    ) -> Result<Span, Failure> {
        let fields: Vec<_> =
            tallies.iter().filter_map(|(dimension, _)| field_of(*dimension)).collect();
        let selection = self.select(question, self.plan.shows(&fields), 0)?;
        let mut judged = Span::default();
        for alert in selection.judged.iter().filter_map(Hit::alert) {
            judged = judged.plus(Span::at(alert.timestamp));
            for (by, tally) in &mut *tallies {
                tally.add(by.keys_of(alert), 1);
            }
        }
        let query = &selection.query;
        if selection.most == 0 || *query == Query::Nothing {
            return Ok(judged);
        }
        let reply = self.ask(query, json!({"aggs": span_of_each(&selection.sets)}))?;
        self.compare_total(query, &reply);
        let (each, span) = spans(&reply, &selection.sets)?;
        let mut listings: Vec<_> = tallies.iter().map(|(by, _)| self.listing_by(*by)).collect();
        self.list(query, &mut listings, LARGEST_PAGE, if span.count > 0 { MAX_GROUPS } else { 0 })?;
        for ((dimension, tally), listing) in
            tallies.iter_mut().zip(listings).filter(|_| span.count > 0)
        {
            match dimension {
                Dimension::Technique => self.count_techniques(query, span.count, tally)?,
                Dimension::Hour | Dimension::Day => {
                    for (set, span) in selection.sets.iter().zip(&each).filter(|it| it.1.count > 0)
                    {
                        self.count_by_time(query, set, *span, *dimension, tally)?;
                    }
                }
                _ => self.count(query, span.count, *dimension, listing, tally)?,
            }
        }
        Ok(span.plus(judged))
    }

    fn listing_by(&self, dimension: Dimension) -> Listing {
        let field = field_of(dimension).filter(|field| *field != Field::Techniques);
        self.listing(field.as_slice())
    }

    fn count_by_time(
        &self,
        query: &Query,
        set: &DatedBy<'_>,
        span: Span,
        dimension: Dimension,
        tally: &mut Tally,
    ) -> Result<(), Failure> {
        let Some((field, step)) = set.field.zip(dimension.step()) else {
            tally.add(Vec::new(), span.count);
            return Ok(());
        };
        let query = query.clone() & set.documents.clone();
        let Some(steps) = field.steps(step) else {
            let buckets = self.buckets_of_text(&query, field, span, step)?;
            tally.unlisted += span.count.saturating_sub(buckets.iter().map(|it| it.1).sum());
            tally.counts.extend(buckets.into_iter().map(|(at, count)| (GroupKey::Time(at), count)));
            return Ok(());
        };
        let mut listing = Listing::default();
        listing.add(steps);
        self.list(&query, std::slice::from_mut(&mut listing), LARGEST_PAGE, MAX_GROUPS)?;
        self.count(&query, span.count, dimension, listing, tally)
    }

    fn count(
        &self,
        query: &Query,
        total: u64,
        dimension: Dimension,
        mut listing: Listing,
        tally: &mut Tally,
    ) -> Result<(), Failure> {
        if listing.is_blank() {
            let mut alert = Alert::new("any");
            alert.source = self.plan.source.name.as_str().into();
            tally.add(dimension.keys_of(&alert), total);
            return Ok(());
        }
        if !listing.is_whole {
            let detail = format!(
                "It has more than {MAX_GROUPS} groups. Those that seem largest were counted, and the rest are under other."
            );
            self.gap(GapKind::Partial, detail);
            listing = self.largest(query, listing, dimension)?;
            let listed: u64 = listing.found.iter().map(|found| found.doc_count).sum();
            tally.unlisted += total.saturating_sub(listed);
        }
        for found in &listing.found {
            let mut alert = listing.alert(&self.plan.source.mapping, found);
            if dimension.step().is_some() {
                alert.timestamp = found.value(0).and_then(|key| time_at(key.as_f64()? as i64));
            }
            tally.add(dimension.keys_of(&alert), found.doc_count);
        }
        Ok(())
    }

    /// The same listing for the most frequent values, whose counts are then exact.
    fn largest(
        &self,
        query: &Query,
        listing: Listing,
        dimension: Dimension,
    ) -> Result<Listing, Failure> {
        if dimension.step().is_some() {
            return Ok(listing);
        }
        let chosen = self.most_frequent(query, &listing)?;
        let mut again = [listing.again()];
        self.list(&(query.clone() & chosen), &mut again, LARGEST_PAGE, LARGEST_PAGE)?;
        let [again] = again;
        Ok(again)
    }

    /// An alert can name a technique in several values and fields, and counts for it once.
    fn count_techniques(
        &self,
        query: &Query,
        total: u64,
        tally: &mut Tally,
    ) -> Result<(), Failure> {
        let inputs = self.plan.technique_inputs();
        let mut listings: Vec<_> = inputs.iter().map(|(columns, _)| Listing::of(columns)).collect();
        self.list(query, &mut listings, LARGEST_PAGE, LARGEST_PAGE)?;
        if listings.iter().any(|listing| !listing.is_whole && !listing.is_blank()) {
            self.gap(GapKind::Partial, "It spells techniques in too many ways to count them all.");
        }
        // For each technique: the listing, the value that names it there, and its count.
        let mut spellings: BTreeMap<GroupKey, Vec<(usize, &Value, u64)>> = BTreeMap::new();
        for (at, listing) in listings.iter().enumerate() {
            for found in &listing.found {
                let alert = listing.alert(&self.plan.source.mapping, found);
                for key in Dimension::Technique.keys_of(&alert) {
                    let spelling = found.value(0).map(|value| (at, value, found.doc_count));
                    spellings.entry(key).or_default().extend(spelling);
                }
            }
        }
        let holding = |all: &mut dyn Iterator<Item = &(usize, &Value, u64)>| {
            let mut by_listing: HashMap<usize, HashSet<&Value>> = HashMap::new();
            for (at, value, _) in all {
                by_listing.entry(*at).or_default().insert(value);
            }
            Query::any(by_listing.into_iter().filter_map(|(at, values)| {
                let ((_, field), (_, counts)) =
                    (listings.get(at)?.columns.first()?, inputs.get(at)?);
                Some(counts.clone() & Query::terms(field, values))
            }))
        };
        let (plain, shared): (Vec<_>, Vec<_>) =
            spellings.iter().partition(|(_, all)| all.len() == 1);
        for (key, all) in plain {
            tally.add(vec![key.clone()], all.iter().map(|(.., count)| count).sum());
        }
        if spellings.is_empty() {
            tally.add(Vec::new(), total);
            return Ok(());
        }
        let none = !holding(&mut spellings.values().flatten());
        let filters = shared.iter().map(|(_, all)| holding(&mut all.iter())).chain([none]);
        let filters: Vec<_> = filters.map(|filter| filter.json()).collect();
        let reply =
            self.ask(query, json!({"aggs": {"each": {"filters": {"filters": filters}}}}))?;
        let keys = shared.iter().map(|(key, _)| vec![(*key).clone()]).chain([Vec::new()]);
        let counts: Buckets<Vec<Count>> = reply.aggregation("each")?;
        for (keys, count) in keys.zip(counts.buckets) {
            tally.add(keys, count.doc_count);
        }
        Ok(())
    }
}

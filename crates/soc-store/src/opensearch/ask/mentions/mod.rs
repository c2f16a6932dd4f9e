//! The listed indicators that records mention. The cluster lists the values of its fields, and counts
//! the documents of those that mention one. What it cannot list is read, as far as limits allow.

mod survey;

use std::collections::HashMap;
use std::time::Duration;

use soc_core::port::{GapKind, Mentions, Question, Span, Watchlist};
use soc_core::record::{RecordKind, Searchable};
use soc_core::text::Untrusted;

use self::survey::{Survey, any_of};
use super::IndexGroup;
use super::select::Selection;
use crate::opensearch::client::CALL_TIME;
use crate::opensearch::failure::Failure;
use crate::opensearch::hit::{Hit, Located};
use crate::opensearch::query::Query;

/// The most records that are read. With no more than these, nothing is listed.
const MAX_READ: u64 = 5_000;
/// The most keys whose documents are kept for the call's later questions.
const MAX_KEPT: usize = 20_000;
/// How many keys are counted in one request, and how many fields a gap names.
const BATCH: usize = 200;
const NAMED: usize = 5;

/// The records that were read.
struct Read<'r> {
    list: &'r Watchlist,
    mentions: &'r mut Mentions,
    all: Vec<Located>,
    by_key: HashMap<Untrusted, Vec<usize>>,
}

impl Read<'_> {
    fn add(&mut self, hit: &Hit) -> Result<(), Failure> {
        let record = Searchable::from(&hit.record);
        for key in record.mentions().into_iter().filter(|key| self.list.passes(key)) {
            let key = Untrusted::from(key);
            self.mentions
                .add(key.clone(), Span::at(record.timestamp()))
                .map_err(Failure::Refusal)?;
            self.by_key.entry(key).or_default().push(self.all.len());
        }
        self.all.push(hit.located());
        Ok(())
    }
}

fn named<'n>(paths: impl Iterator<Item = &'n str>) -> String {
    let paths = Vec::from_iter(paths.map(|it| if it.is_empty() { "unmapped fields" } else { it }));
    let first = Vec::from_iter(paths.iter().copied().take(NAMED)).join(", ");
    match paths.len().checked_sub(NAMED) {
        Some(more @ 1..) => format!("{first} and {more} more"),
        _ => first,
    }
}

impl IndexGroup<'_> {
    /// Adds the mentions of the matching records that pass the list.
    pub(in crate::opensearch) fn mentions(
        &self,
        question: &Question,
        list: &Watchlist,
        mentions: &mut Mentions,
    ) -> Result<(), Failure> {
        // A hunt asks for alerts, then for events, and then about what it found.
        let (start, share) = (self.cx.elapsed(), CALL_TIME.saturating_sub(self.cx.elapsed()) / 10);
        let selection = self.select(question, self.plan.shows(&[]), 0)?;
        let mut read = Read { list, mentions, all: Vec::new(), by_key: HashMap::new() };
        selection.judged.iter().try_for_each(|hit| read.add(hit))?;
        let (survey, end) = match selection.most {
            _ if selection.query == Query::Nothing => (Survey::default(), start),
            0..=MAX_READ => {
                let mut nothing_listed = Survey::default();
                nothing_listed.doubtful.push(Query::All);
                (nothing_listed, start + 5 * share)
            }
            _ => {
                self.declare_search_fields();
                (self.survey(&selection.query, list, start + 3 * share)?, start + 4 * share)
            }
        };
        self.read_unlisted(question, &selection, &survey, end, &mut read)?;
        // guard: cluster_hunt_declares_unfinished
        if !survey.unfinished.is_empty() {
            let detail = format!(
                "There are too many different values to search them all for listed indicators in: \
                 {}. Narrow the filters.",
                named(survey.unfinished.iter().map(String::as_str))
            );
            self.gap(GapKind::Partial, detail);
        }

        let format = self.plan.source.mapping.format();
        let Read { mentions, all, by_key, .. } = read;
        let unread = selection.query.clone() & !Located::query(format, &all);
        let mut keys = Vec::from_iter(survey.keys());
        keys.sort_unstable_by_key(|(key, _, documents)| (*documents, *key));
        self.count_mentions(&selection, &unread, &keys, start + 5 * share, mentions)?;

        let mut known: HashMap<Untrusted, Query> = HashMap::new();
        if keys.len() + by_key.len() <= MAX_KEPT {
            known.extend(keys.into_iter().map(|(key, query, _)| (key.into(), query)));
            for (key, places) in by_key {
                let own = Located::query(format, places.iter().filter_map(|at| all.get(*at)));
                let listed = known.remove(&key);
                known.insert(key, Query::any(listed) | own);
            }
        }
        self.with_found(|found| found.mentions = Some((question.clone(), known.into())));
        Ok(())
    }

    /// Reads the records of which the lists do not tell everything, the most promising first.
    fn read_unlisted(
        &self,
        question: &Question,
        selection: &Selection<'_>,
        survey: &Survey<'_>,
        end: Duration,
        read: &mut Read<'_>,
    ) -> Result<(), Failure> {
        let doubtful = any_of(survey.doubtful.iter().cloned());
        let unlisted = any_of(survey.unlisted.iter().map(|(_, documents)| documents.clone()));
        let fields = named(survey.unlisted.iter().map(|(path, _)| *path));
        let steps = [
            (doubtful.clone(), "that may hold one encoded or in several fields".to_owned()),
            (
                unlisted & !doubtful,
                format!("that may have text which the index cannot list ({fields})"),
            ),
        ];
        let mut room = MAX_READ;
        for (only, which) in steps {
            let (count, total) =
                self.read_newest(question, selection, &only, (room, end), |hit| read.add(hit))?;
            room = room.saturating_sub(count);
            // guard: cluster_hunt_declares_unread
            if count < total {
                let detail = format!(
                    "Of {total} {} {which}, only the newest {count} were searched there for listed \
                     indicators. Narrow the filters, or move until.",
                    RecordKind::from(self.plan.source.holds)
                );
                self.gap(GapKind::Partial, detail);
            }
        }
        Ok(())
    }

    /// Each of the keys is one, its documents, and how many those are at least.
    fn count_mentions(
        &self,
        selection: &Selection<'_>,
        unread: &Query,
        keys: &[(&str, Query, u64)],
        end: Duration,
        mentions: &mut Mentions,
    ) -> Result<(), Failure> {
        let mut add = |key: &str, span: Span| match span.count {
            0 => Ok(()),
            _ => mentions.add(key.into(), span).map_err(Failure::Refusal),
        };
        for (at, batch) in keys.chunks(BATCH).enumerate() {
            if at > 0 && self.cx.elapsed() > end {
                let detail = "So many values match that some were not counted: their counts are \
                    estimates, without times. Narrow the filters.";
                self.gap(GapKind::Inexact, detail);
                for (key, _, count) in batch {
                    add(key, Span { count: *count, ..Span::default() })?;
                }
                continue;
            }
            let filters = Vec::from_iter(batch.iter().map(|(_, query, _)| query.clone()));
            for set in &selection.sets {
                let query = unread.clone() & set.documents.clone() & any_of(filters.clone());
                for ((key, ..), found) in
                    batch.iter().zip(self.each_filter(&query, &filters, &set.span())?)
                {
                    add(key, found.span())?;
                }
            }
        }
        Ok(())
    }
}

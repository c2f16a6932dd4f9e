//! The [`Store`] over one source's indexes.

use std::sync::Arc;

use soc_core::port::{
    AlertPage, Alike, Combination, Condition, Context, Count, Counts, FieldCounts, GapKind,
    Grouping, IntelHits, Mentions, Page, Paging, PortError, Question, SourceStatus, Span, Store,
    Summary, Tally, Test, TriageSet, Watchlist,
};
use soc_core::record::{Alert, Asset, Collection, FieldName, Hit, Incident, Indicator};
use soc_core::text::Untrusted;

use super::OpenSearchStore;
use super::ask::{self, triage};
use super::hit::SortKey;

/// The most alerts that one question by ids fetches.
const MAX_BY_ID: usize = 5_000;
/// How many records are read for examples.
const SAMPLED: usize = 100;

impl OpenSearchStore {
    /// A page, and whether the records' own times would give another order.
    fn page(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        Paging { order, after, limit }: Paging<'_>,
    ) -> Result<(Page, bool), PortError> {
        let after: Option<SortKey> = after.map(str::parse).transpose()?;
        self.answer(cx, of, question, |parts, question| {
            let (mut total, mut hits) = (0, Vec::new());
            for part in parts {
                let (count, found) = part.search(question, (order, after), limit)?;
                total += count;
                hits.extend(found);
            }
            hits.sort_unstable_by(|a, b| a.sort_key.compare(b.sort_key, order));
            let is_out_of_order = ask::is_out_of_order(&hits, order, limit);
            let hits =
                hits.into_iter().take(limit).map(|hit| (hit.record, hit.sort_key.to_string()));
            Ok((Page::new(total, hits.collect()), is_out_of_order))
        })
    }
}

impl Store for OpenSearchStore {
    soc_core::filter_methods!();

    fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        self.status(cx)
    }

    fn search_where(
        &self,
        cx: &Context,
        question: &Question,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError> {
        let page =
            self.list(cx, Collection::Alerts, question, Paging { after, ..Paging::newest(limit) })?;
        let alerts = page.hits.into_iter().filter_map(|(hit, position)| match hit {
            Hit::Alert(alert) => Some((*alert, position)),
            Hit::Event(_) => None,
        });
        Ok(AlertPage::new(page.total, alerts.collect()))
    }

    fn list(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        paging: Paging<'_>,
    ) -> Result<Page, PortError> {
        let (page, is_out_of_order) = self.page(cx, of, question, paging)?;
        // guard: cluster_order_declared
        if is_out_of_order {
            let detail = "Its index sorts by the millisecond, and some records within one are out \
                of order. Their own times are right.";
            self.gap(cx, GapKind::Inexact, detail.into());
        }
        Ok(page)
    }

    fn count(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        count: &Count,
    ) -> Result<Counts, PortError> {
        self.answer(cx, of, question, |parts, question| {
            let (mut tally, mut unlisted) = (Tally::new(count), 0);
            for part in parts {
                unlisted += part.tally(question, count, &mut tally)?;
            }
            let mut counts = tally.finish(question);
            counts.rest += unlisted;
            Ok(counts)
        })
    }

    fn entity_totals(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        keys: &[Untrusted],
    ) -> Result<Vec<u64>, PortError> {
        self.answer(cx, of, question, |parts, question| {
            let mut totals = vec![0; keys.len()];
            for part in parts {
                let own = part.entity_totals(question, keys)?;
                totals.iter_mut().zip(own).for_each(|(total, own)| *total += own);
            }
            Ok(totals)
        })
    }

    fn combinations(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        alike: Alike<'_>,
    ) -> Result<Vec<Combination>, PortError> {
        self.answer(cx, of, question, |parts, question| {
            let each = parts.iter().map(|part| part.alike(question, alike));
            Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
        })
    }

    fn mentions(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        list: &Watchlist,
    ) -> Result<Mentions, PortError> {
        self.answer(cx, of, question, |parts, question| {
            let mut mentions = Mentions::default();
            parts.iter().try_for_each(|part| part.mentions(question, list, &mut mentions))?;
            Ok(mentions)
        })
    }

    fn fields(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Result<FieldCounts, PortError> {
        self.answer(cx, of, question, |parts, question| {
            let mut all = FieldCounts::new();
            for part in parts {
                for (name, records) in part.fields(question)? {
                    *all.entry(name).or_default() += records;
                }
            }
            Ok(all)
        })
    }

    /// One page serves the fields that are common, and each of the others takes a search.
    fn examples(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        fields: &[FieldName],
        limit: usize,
    ) -> Result<Vec<Vec<Untrusted>>, PortError> {
        let (newest, _) = self.page(cx, of, question, Paging::newest(SAMPLED))?;
        let examples = |field: &FieldName| {
            let examples = newest.examples(field, limit);
            if !examples.is_empty() || newest.total <= newest.hits.len() as u64 {
                return Ok(examples);
            }
            let having = question.clone().and(Condition::Field(field.clone(), Test::Exists));
            Ok(self
                .page(cx, of, &having, Paging::newest(limit.min(SAMPLED)))?
                .0
                .examples(field, limit))
        };
        fields.iter().map(examples).collect()
    }

    fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Result<Vec<Vec<Alert>>, PortError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let question = Condition::Id(ids.to_vec()).into();
        let page =
            self.search_where(cx, &question, None, if ids.len() == 1 { limit } else { MAX_BY_ID })?;
        if ids.len() > 1 && page.total > MAX_BY_ID as u64 {
            self.gap(
                cx,
                GapKind::Partial,
                format!("These ids fit more than {MAX_BY_ID} alerts; the newest were read."),
            );
        }
        let fitting = |id| {
            let alerts = page.alerts.iter().map(|(alert, _)| alert);
            alerts.filter(|alert| alert.identity.answers_to(id)).take(limit).cloned().collect()
        };
        Ok(ids.iter().map(fitting).collect())
    }

    fn aggregate_where(
        &self,
        cx: &Context,
        question: &Question,
        grouping: &Grouping,
    ) -> Result<Summary, PortError> {
        let (dimensions, limit) = match grouping {
            Grouping::None => (&[][..], 0),
            Grouping::Each { dimensions, limit } => (&dimensions[..], *limit),
        };
        self.answer(cx, Collection::Alerts, question, |parts, question| {
            let mut tallies: Vec<_> =
                dimensions.iter().map(|by| (*by, ask::Tally::default())).collect();
            let mut span = Span::default();
            for part in parts {
                span = span.plus(part.aggregate(question, &mut tallies)?);
            }
            let groups = tallies.into_iter().map(|(by, tally)| tally.groups(by, limit));
            Ok(Summary::new(span, groups.collect()))
        })
    }

    fn triage_where(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
    ) -> Result<TriageSet, PortError> {
        self.answer(cx, Collection::Alerts, question, |parts, question| {
            triage(parts, question, at_least)
        })
    }

    fn intel(
        &self,
        _: &Context,
        indicators: &[Indicator],
        _: usize,
    ) -> Result<Vec<IntelHits>, PortError> {
        Ok(vec![IntelHits::default(); indicators.len()])
    }

    fn incidents(&self, _: &Context) -> Result<Arc<[Incident]>, PortError> {
        Ok(Arc::default())
    }

    fn assets(&self, _: &Context) -> Result<Arc<[Asset]>, PortError> {
        Ok(Arc::default())
    }

    fn uses_network(&self) -> bool {
        true
    }
}

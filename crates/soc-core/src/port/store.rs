use std::sync::Arc;

use super::{
    AlertFilter, Alike, Combination, Condition, Context, Count, Counts, Dimension, FieldCounts,
    FirstGroups, Grouping, Mentions, Page, Paging, PortError, Question, Ranking, SourceStatus,
    Span, Summary, TriageSet, Watchlist, any_field, combination, fallback, mentions,
};
use crate::record::{Alert, Asset, Collection, FieldName, Incident, Indicator, Intel};
use crate::text::Untrusted;

/// Where the records are. [`MemoryStore`](crate::MemoryStore) is the reference: every store gives
/// its answers, or declares the difference with [`Context::report_gap`].
///
/// The tools ask for alerts through the three `_where` methods. A store has two ways to serve them:
///
/// - Implement them, and let [`filter_methods!`](crate::filter_methods) write the other three.
/// - Implement only `search`, `aggregate` and `triage`. The defaults then pass on as much of a
///   question as an [`AlertFilter`] can say, and judge the rest alert by alert. If that would take
///   more than 10,000 alerts, they fail with [`PortError::Unsupported`].
///
/// `list`, `count`, `fields` and `examples` ask alerts or events by any field. Their defaults serve
/// a store without events through the methods above, within the same limit.
pub trait Store: Send + Sync {
    /// The state of each source. Every call asks this first, so it must be cheap.
    fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError>;

    /// Up to `limit` matching alerts, newest first, that come after the position `after`.
    /// A position has been through the caller's hands, so check it.
    fn search_where(
        &self,
        cx: &Context,
        question: &Question,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError> {
        fallback::search(self, cx, question, after, limit)
    }

    /// Counts the matching alerts, in all and in groups.
    fn aggregate_where(
        &self,
        cx: &Context,
        question: &Question,
        grouping: &Grouping,
    ) -> Result<Summary, PortError> {
        fallback::aggregate(self, cx, question, grouping)
    }

    /// The matching alerts in groups, as [`TriageSet::merge`] gives them.
    fn triage_where(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
    ) -> Result<TriageSet, PortError> {
        fallback::triage(self, cx, question, at_least)
    }

    /// [`Store::search_where`] for a filter.
    fn search(
        &self,
        cx: &Context,
        filter: &AlertFilter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError>;

    /// For each id, the newest alerts that [answer to it](crate::record::Identity::answers_to),
    /// at most `limit` of them.
    fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Result<Vec<Vec<Alert>>, PortError>;

    /// [`Store::aggregate_where`] for a filter, with [`Grouping::Each`].
    fn aggregate(
        &self,
        cx: &Context,
        filter: &AlertFilter,
        dimensions: &[Dimension],
        limit: usize,
    ) -> Result<Summary, PortError>;

    /// [`Store::triage_where`] for a filter.
    fn triage(
        &self,
        cx: &Context,
        filter: &AlertFilter,
        at_least: usize,
    ) -> Result<TriageSet, PortError>;

    /// For each indicator, the alerts that [mention](Alert::mentions) it.
    fn sightings(&self, cx: &Context, indicators: &[Indicator]) -> Result<Vec<Span>, PortError> {
        let span = |indicator: &Indicator| {
            let question = Condition::Mention(indicator.clone()).into();
            Ok(self.aggregate_where(cx, &question, &Grouping::None)?.span)
        };
        indicators.iter().map(span).collect()
    }

    /// For each indicator, the events that mention it.
    fn event_sightings(
        &self,
        cx: &Context,
        indicators: &[Indicator],
    ) -> Result<Vec<Span>, PortError> {
        let span = |indicator: &Indicator| {
            let question = Condition::Mention(indicator.clone()).into();
            Ok(self.count(cx, Collection::Events, &question, &Count::default())?.totals.span)
        };
        indicators.iter().map(span).collect()
    }

    /// One page of the matching alerts or events.
    fn list(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        paging: Paging<'_>,
    ) -> Result<Page, PortError> {
        any_field::list(self, cx, of, question, paging)
    }

    /// Counts the matching alerts or events, as [`Tally`](super::Tally) does.
    fn count(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        count: &Count,
    ) -> Result<Counts, PortError> {
        any_field::count(self, cx, of, question, count)
    }

    /// For each [key](crate::record::Entity::key), how many of the matching records have that entity.
    fn entity_totals(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        keys: &[Untrusted],
    ) -> Result<Vec<u64>, PortError> {
        let total = |key: &Untrusted| {
            let question = question.clone().and(Condition::Entity(key.clone()));
            Ok(self.list(cx, of, &question, Paging::newest(0))?.total)
        };
        keys.iter().map(total).collect()
    }

    /// The matching alerts or events in groups that are alike. The default reads each record, and
    /// fails with [`PortError::TooLarge`] if there are more than 100,000.
    fn combinations(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        alike: Alike<'_>,
    ) -> Result<Vec<Combination>, PortError> {
        combination::by_reading(self, cx, of, question, alike)
    }

    /// The fields that the matching alerts or events have.
    fn fields(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Result<FieldCounts, PortError> {
        any_field::fields(self, cx, of, question)
    }

    /// For each field, at most `limit` different values that matching records have in it, and at
    /// least one if they have any. Which ones is up to the store.
    fn examples(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        fields: &[FieldName],
        limit: usize,
    ) -> Result<Vec<Vec<Untrusted>>, PortError> {
        fields
            .iter()
            .map(|field| any_field::examples(self, cx, of, question, field, limit))
            .collect()
    }

    /// For each indicator, all intel under its [covering keys](Indicator::covering_keys), and at
    /// most `urls` of the listed URLs [on its host](Indicator::url_host_key).
    fn intel(
        &self,
        cx: &Context,
        indicators: &[Indicator],
        urls: usize,
    ) -> Result<Vec<IntelHits>, PortError>;

    /// What its intel lists as bad. Each triage asks for it, so keep it between calls. With the
    /// default, [`Store::intel`] is asked about every mention.
    fn watchlist(&self, _cx: &Context) -> Result<Watchlist, PortError> {
        Ok(Watchlist::everything())
    }

    /// The [mentions](crate::record::Searchable::mentions) of the matching alerts or events that
    /// pass the list. The default reads the newest 10,000 records, and declares the rest as a gap.
    fn mentions(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        list: &Watchlist,
    ) -> Result<Mentions, PortError> {
        mentions::by_reading(self, cx, of, question, list)
    }

    /// [`Store::triage_where`], of groups as [`AlertGroup::watching`](super::AlertGroup::watching)
    /// makes them. The default reads up to 2,000 of the worst alerts, and declares the rest as a gap.
    fn triage_watching(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
        list: &Watchlist,
    ) -> Result<TriageSet, PortError> {
        mentions::triage_by_reading(self, cx, question, at_least, list)
    }

    /// [`Store::triage_watching`], of which only the groups that rank first need be given.
    fn triage_first(
        &self,
        cx: &Context,
        question: &Question,
        by: &Ranking<'_>,
    ) -> Result<FirstGroups, PortError> {
        FirstGroups::unranked(self, cx, question, by)
    }

    /// Every incident, each in its latest version.
    fn incidents(&self, cx: &Context) -> Result<Arc<[Incident]>, PortError>;

    /// Every asset.
    fn assets(&self, cx: &Context) -> Result<Arc<[Asset]>, PortError>;

    /// Whether answering makes network requests. The tools declare it.
    fn uses_network(&self) -> bool {
        false
    }
}

/// One page of alerts.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AlertPage {
    /// How many alerts match, on this page and all others.
    pub total: u64,
    /// Each alert, with the position to give as `after` for those that follow it.
    pub alerts: Vec<(Alert, String)>,
}

impl AlertPage {
    /// These alerts, of so many.
    pub fn new(total: u64, alerts: Vec<(Alert, String)>) -> Self {
        Self { total, alerts }
    }
}

/// The intel that may bear on one indicator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IntelHits {
    /// The entries under its covering keys, in any order.
    pub covering: Vec<Intel>,
    /// The first listed URLs on its host, in an order that holds from call to call.
    pub urls: Vec<Intel>,
    /// How many listed URLs on its host there are.
    pub urls_total: u64,
}

/// Writes `search`, `aggregate` and `triage` inside an `impl Store`, as calls of the `_where`
/// methods. The store must implement those three itself, or the two sets would call each other.
#[macro_export]
macro_rules! filter_methods {
    () => {
        fn search(
            &self,
            cx: &$crate::port::Context,
            filter: &$crate::port::AlertFilter,
            after: Option<&str>,
            limit: usize,
        ) -> ::core::result::Result<$crate::port::AlertPage, $crate::port::PortError> {
            self.search_where(cx, &filter.into(), after, limit)
        }

        fn aggregate(
            &self,
            cx: &$crate::port::Context,
            filter: &$crate::port::AlertFilter,
            dimensions: &[$crate::port::Dimension],
            limit: usize,
        ) -> ::core::result::Result<$crate::port::Summary, $crate::port::PortError> {
            self.aggregate_where(cx, &filter.into(), &$crate::port::Grouping::by(dimensions, limit))
        }

        fn triage(
            &self,
            cx: &$crate::port::Context,
            filter: &$crate::port::AlertFilter,
            at_least: usize,
        ) -> ::core::result::Result<$crate::port::TriageSet, $crate::port::PortError> {
            self.triage_where(cx, &filter.into(), at_least)
        }
    };
}

//! A store as it is under the verdicts. It rewrites what is asked of a status, and what is answered.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Standing, Verdicts};
use crate::port::{
    AlertPage, Alike, Combination, Condition, Context, Count, Counts, FieldCounts, FirstGroups,
    Gap, GapKind, Grouping, IntelHits, Mentions, Page, Paging, PortError, Question, Ranking,
    SourceStatus, Span, Store, Summary, TriageSet, Watchlist,
};
use crate::record::{
    Alert, Asset, Collection, Common, FieldName, Hit, Incident, Indicator, Status,
};
use crate::text::Untrusted;

pub(super) const STATUS: FieldName = FieldName::Common(Common::Status);

/// One for each call, so that all its questions see the same verdicts.
pub(crate) struct Overlay<'s> {
    pub(crate) store: &'s dyn Store,
    /// `None` without verdicts.
    standing: Option<Result<Arc<Standing>, PortError>>,
}

impl<'s> Overlay<'s> {
    pub(crate) fn new(store: &'s dyn Store, verdicts: Option<&Verdicts>) -> Self {
        Self { store, standing: verdicts.map(Verdicts::standing) }
    }

    /// The verdicts, if there are any. Where they cannot be read, the coverage says so.
    pub(crate) fn standing(&self, cx: &Context) -> Option<&Standing> {
        let standing = self.standing.as_ref()?;
        if standing.is_err() {
            let detail = "The verdicts could not be read, so alerts and incidents have their \
                          sources' statuses. Tell the operator.";
            // guard: unreadable_verdicts_are_declared
            cx.report_gap(Gap::new(GapKind::Unreachable, "verdicts".into(), detail));
        }
        standing.as_deref().ok()
    }

    /// The verdicts, if they change a status in this collection.
    pub(super) fn over(&self, cx: &Context, of: Collection) -> Option<&Standing> {
        (of == Collection::Alerts).then(|| self.standing(cx))?.filter(|it| it.changes_alerts())
    }

    /// The question in terms of the sources' statuses.
    pub(super) fn asked<'q>(
        &self,
        cx: &Context,
        of: Collection,
        question: &'q Question,
    ) -> Cow<'q, Question> {
        self.over(cx, of).map_or(Cow::Borrowed(question), |it| Cow::Owned(rewritten(question, it)))
    }

    /// The status of one of the store's alerts under the verdicts.
    pub(crate) fn status_of(&self, cx: &Context, alert: &Alert) -> Status {
        self.standing(cx).map_or(alert.status, |all| all.status(alert))
    }

    fn mark<'a>(&self, cx: &Context, alerts: impl Iterator<Item = &'a mut Alert>) {
        alerts.for_each(|alert| alert.status = self.status_of(cx, alert));
    }
}

fn rewritten(question: &Question, standing: &Standing) -> Question {
    let each = |parts: &[Question]| parts.iter().map(|part| rewritten(part, standing)).collect();
    match question {
        Question::All(parts) => Question::All(each(parts)),
        Question::Any(parts) => Question::Any(each(parts)),
        Question::Not(part) => !rewritten(part, standing),
        Question::Condition(Condition::Status(status)) => standing.having(*status),
        // guard: verdicts_in_conditions
        Question::Condition(Condition::Field(field, test)) if *field == STATUS => {
            let passing = Status::ALL.iter().filter(|status| test.passes(status.as_str()));
            Question::Any(passing.map(|status| standing.having(*status)).collect())
        }
        Question::Condition(_) => question.clone(),
    }
}

impl Store for Overlay<'_> {
    crate::filter_methods!();

    fn sources(&self, cx: &Context) -> Result<Arc<[SourceStatus]>, PortError> {
        self.store.sources(cx)
    }

    fn search_where(
        &self,
        cx: &Context,
        question: &Question,
        after: Option<&str>,
        limit: usize,
    ) -> Result<AlertPage, PortError> {
        let question = self.asked(cx, Collection::Alerts, question);
        let mut page = self.store.search_where(cx, &question, after, limit)?;
        self.mark(cx, page.alerts.iter_mut().map(|(alert, _)| alert));
        Ok(page)
    }

    fn aggregate_where(
        &self,
        cx: &Context,
        question: &Question,
        grouping: &Grouping,
    ) -> Result<Summary, PortError> {
        self.aggregate_by_status(cx, question, grouping)
    }

    fn triage_where(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
    ) -> Result<TriageSet, PortError> {
        self.store.triage_where(cx, &self.asked(cx, Collection::Alerts, question), at_least)
    }

    fn triage_watching(
        &self,
        cx: &Context,
        question: &Question,
        at_least: usize,
        list: &Watchlist,
    ) -> Result<TriageSet, PortError> {
        let question = self.asked(cx, Collection::Alerts, question);
        self.store.triage_watching(cx, &question, at_least, list)
    }

    fn triage_first(
        &self,
        cx: &Context,
        question: &Question,
        by: &Ranking<'_>,
    ) -> Result<FirstGroups, PortError> {
        self.store.triage_first(cx, &self.asked(cx, Collection::Alerts, question), by)
    }

    fn alerts_by_id(
        &self,
        cx: &Context,
        ids: &[Untrusted],
        limit: usize,
    ) -> Result<Vec<Vec<Alert>>, PortError> {
        let mut found = self.store.alerts_by_id(cx, ids, limit)?;
        self.mark(cx, found.iter_mut().flatten());
        Ok(found)
    }

    fn sightings(&self, cx: &Context, indicators: &[Indicator]) -> Result<Vec<Span>, PortError> {
        self.store.sightings(cx, indicators)
    }

    fn event_sightings(&self, cx: &Context, of: &[Indicator]) -> Result<Vec<Span>, PortError> {
        self.store.event_sightings(cx, of)
    }

    fn list(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        paging: Paging<'_>,
    ) -> Result<Page, PortError> {
        let mut page = self.store.list(cx, of, &self.asked(cx, of, question), paging)?;
        if of == Collection::Alerts {
            let hits = page.hits.iter_mut();
            self.mark(
                cx,
                hits.filter_map(|(hit, _)| match hit {
                    Hit::Alert(alert) => Some(&mut **alert),
                    Hit::Event(_) => None,
                }),
            );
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
        self.count_by_status(cx, of, question, count)
    }

    fn entity_totals(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        keys: &[Untrusted],
    ) -> Result<Vec<u64>, PortError> {
        self.store.entity_totals(cx, of, &self.asked(cx, of, question), keys)
    }

    fn combinations(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        alike: Alike<'_>,
    ) -> Result<Vec<Combination>, PortError> {
        self.store.combinations(cx, of, &self.asked(cx, of, question), alike)
    }

    fn fields(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
    ) -> Result<FieldCounts, PortError> {
        self.store.fields(cx, of, &self.asked(cx, of, question))
    }

    fn examples(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        fields: &[FieldName],
        limit: usize,
    ) -> Result<Vec<Vec<Untrusted>>, PortError> {
        let mut all = self.store.examples(cx, of, &self.asked(cx, of, question), fields, limit)?;
        for (_, examples) in fields.iter().zip(&mut all).filter(|(field, _)| **field == STATUS) {
            if self.over(cx, of).is_some() {
                let held = self.totals_by_status(cx, question)?.into_iter().take(limit);
                *examples = held.map(|(status, _)| status.as_str().into()).collect();
            }
        }
        Ok(all)
    }

    fn intel(
        &self,
        cx: &Context,
        indicators: &[Indicator],
        urls: usize,
    ) -> Result<Vec<IntelHits>, PortError> {
        self.store.intel(cx, indicators, urls)
    }

    fn watchlist(&self, cx: &Context) -> Result<Watchlist, PortError> {
        self.store.watchlist(cx)
    }

    fn mentions(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        list: &Watchlist,
    ) -> Result<Mentions, PortError> {
        self.store.mentions(cx, of, &self.asked(cx, of, question), list)
    }

    fn incidents(&self, cx: &Context) -> Result<Arc<[Incident]>, PortError> {
        let all = self.store.incidents(cx)?;
        Ok(match self.standing(cx).filter(|standing| standing.changes_incidents()) {
            Some(standing) => standing.marked(all),
            None => all,
        })
    }

    fn assets(&self, cx: &Context) -> Result<Arc<[Asset]>, PortError> {
        self.store.assets(cx)
    }

    fn uses_network(&self) -> bool {
        self.store.uses_network()
    }
}

//! Answers a [`Question`] from a store that knows only [`AlertFilter`].
//!
//! The store is given as much of the question as a filter can say. If something is left over, the
//! filter's alerts are read and judged here, so the answer is exact either way.

use super::equivalents::for_filters;
use super::{
    AlertFilter, AlertGroup, AlertPage, Context, Grouping, PortError, Question, Store, Summary,
    TriageSet,
};
use crate::record::{Alert, Key};

/// The most alerts that are read to judge one question.
pub(super) const MAX_JUDGED: usize = 10_000;
const PAGE: usize = 1_000;

pub(super) fn search(
    store: &(impl Store + ?Sized),
    cx: &Context,
    question: &Question,
    after: Option<&str>,
    limit: usize,
) -> Result<AlertPage, PortError> {
    let question = for_filters(store, cx, question)?;
    let (filter, rest) = AlertFilter::split(&question);
    if rest.is_empty() {
        return store.search(cx, &filter, after, limit);
    }
    // A count of what a filter leaves out needs no alert to be read.
    if let ([Question::Not(part)], 0) = (&rest[..], limit) {
        let both = Question::from(&filter).and((**part).clone());
        let (narrower, unsaid) = AlertFilter::split(&both);
        if unsaid.is_empty() {
            let all = store.search(cx, &filter, None, 0)?.total;
            let left_out = all.saturating_sub(store.search(cx, &narrower, None, 0)?.total);
            return Ok(AlertPage::new(left_out, Vec::new()));
        }
    }
    let mut alerts = judge(store, cx, &filter, &rest, None)?;
    let total = alerts.len() as u64;
    // Only the store can compare its positions, so a later page is a second read.
    if after.is_some() {
        alerts = judge(store, cx, &filter, &rest, after)?;
    }
    alerts.truncate(limit);
    Ok(AlertPage::new(total, alerts))
}

pub(super) fn aggregate(
    store: &(impl Store + ?Sized),
    cx: &Context,
    question: &Question,
    grouping: &Grouping,
) -> Result<Summary, PortError> {
    let question = for_filters(store, cx, question)?;
    let (filter, rest) = AlertFilter::split(&question);
    if !rest.is_empty() {
        let judged = judge(store, cx, &filter, &rest, None)?;
        return Ok(Summary::of(&Vec::from_iter(judged.iter().map(|(alert, _)| alert)), grouping));
    }
    match grouping {
        Grouping::None => store.aggregate(cx, &filter, &[], 0),
        Grouping::Each { dimensions, limit } => store.aggregate(cx, &filter, dimensions, *limit),
    }
}

pub(super) fn triage(
    store: &(impl Store + ?Sized),
    cx: &Context,
    question: &Question,
    at_least: usize,
) -> Result<TriageSet, PortError> {
    let question = for_filters(store, cx, question)?;
    let (filter, rest) = AlertFilter::split(&question);
    if rest.is_empty() {
        return store.triage(cx, &filter, at_least);
    }
    let judged = judge(store, cx, &filter, &rest, None)?;
    let group = |(alert, _): &(Alert, String)| {
        // A remote store finds an alert by its locator, and not by the id of its key.
        let id = alert.identity.sole_id();
        let example_id = Key::from_id(&id).is_none().then(|| id.into());
        AlertGroup { example_id, ..AlertGroup::of(alert) }
    };
    Ok(TriageSet::merge(judged.iter().map(group), at_least))
}

/// The filter's alerts from `after` on that also match `rest`, each with its position.
fn judge(
    store: &(impl Store + ?Sized),
    cx: &Context,
    filter: &AlertFilter,
    rest: &[&Question],
    after: Option<&str>,
) -> Result<Vec<(Alert, String)>, PortError> {
    let mut alerts = read_pages(cx, after, |after, limit| store.search(cx, filter, after, limit))?;
    alerts.retain(|(alert, _)| rest.iter().all(|part| part.matches(alert)));
    Ok(alerts)
}

/// All that a search gives from `after` on, if that is few enough to judge.
pub(super) fn read_pages(
    cx: &Context,
    after: Option<&str>,
    search: impl Fn(Option<&str>, usize) -> Result<AlertPage, PortError>,
) -> Result<Vec<(Alert, String)>, PortError> {
    let (mut all, mut after) = (Vec::new(), after.map(str::to_owned));
    loop {
        cx.go_on()?;
        let page = search(after.as_deref(), PAGE)?;
        let read = all.len() + page.alerts.len();
        // guard: fallback_is_bounded
        if page.total > MAX_JUDGED as u64 || read > MAX_JUDGED {
            return Err(PortError::Unsupported);
        }
        // A store may give fewer alerts than were asked for, so only an empty page is the end.
        let Some((_, last)) = page.alerts.last() else { return Ok(all) };
        after = Some(last.clone());
        all.extend(page.alerts);
    }
}

//! Lists and counts by any field, for a store that knows only alerts and their ten filters.

use super::fallback::read_pages;
use super::{
    Condition, Context, Count, Counts, Dimension, FieldCounts, GroupKey, Grouping, Order, Page,
    Paging, PortError, Question, Span, Store, Tally, Test, fields_of,
};
use crate::record::{Alert, Collection, Common, FieldName, Number, RecordKind, Searchable};
use crate::text::Untrusted;

/// How many records are read for each example that is wanted.
const RECORDS_AN_EXAMPLE: usize = 4;

pub(super) fn list(
    store: &(impl Store + ?Sized),
    cx: &Context,
    of: Collection,
    question: &Question,
    paging: Paging<'_>,
) -> Result<Page, PortError> {
    if of == Collection::Alerts && paging.order == Order::Newest {
        let page = store.search_where(cx, question, paging.after, paging.limit)?;
        let hits = page.alerts.into_iter().map(|(alert, position)| (alert.into(), position));
        return Ok(Page::new(page.total, hits.collect()));
    }
    Page::of(read_all(store, cx, of, question)?.iter().map(Searchable::from).collect(), paging)
}

pub(super) fn count(
    store: &(impl Store + ?Sized),
    cx: &Context,
    of: Collection,
    question: &Question,
    count: &Count,
) -> Result<Counts, PortError> {
    let grouping = grouping_for(count);
    if (of, &grouping) == (Collection::Alerts, &Some(Grouping::None)) {
        let mut counts = Counts::default();
        counts.totals.span = store.aggregate_where(cx, question, &Grouping::None)?.span;
        return Ok(counts);
    }
    let mut tally = Tally::new(count);
    match (read_all(store, cx, of, question), of, grouping) {
        (Ok(all), ..) => all.iter().try_for_each(|alert| tally.add(alert))?,
        // Such a store counts any number of alerts, but gives no times for a group.
        (Err(PortError::Unsupported), Collection::Alerts, Some(grouping)) => {
            let mut summary = store.aggregate_where(cx, question, &grouping)?;
            let groups = summary.groups.pop().unwrap_or_default();
            let mut counts = Counts { without_value: groups.missing, ..Counts::default() };
            counts.totals.span = summary.span;
            tally.add_totals(&counts)?;
            for (key, count) in groups.largest {
                let (bucket, key) = match key {
                    GroupKey::Time(start) => (Some(start), None),
                    GroupKey::Severity(severity) => (None, Some(severity.as_str().into())),
                    GroupKey::Status(status) => (None, Some(status.as_str().into())),
                    GroupKey::Text(text) => (None, Some(text)),
                    GroupKey::Address(address) => (None, Some(address.to_string().into())),
                    GroupKey::Technique(id) => (None, Some(id.as_str().into())),
                };
                let span = Span { count, ..Span::default() };
                tally.add_group(bucket, key.as_slice(), span, Number::default(), &[])?;
            }
            let mut counts = tally.finish(question);
            counts.rest += groups.rest;
            return Ok(counts);
        }
        (Err(error), ..) => return Err(error),
    }
    Ok(tally.finish(question))
}

/// The grouping that says as much as `count`, if there is one.
fn grouping_for(count: &Count) -> Option<Grouping> {
    let Count { interval, group_by, sum: None, distinct: None, new_since: None, .. } = count else {
        return None;
    };
    let dimension = match (interval, group_by.as_slice()) {
        (None, []) => return Some(Grouping::None),
        (Some(_), []) => {
            [Dimension::Hour, Dimension::Day].into_iter().find(|one| one.step() == *interval)?
        }
        (None, [FieldName::Common(name)]) => match name {
            Common::Severity => Dimension::Severity,
            Common::Action => Dimension::Title,
            Common::Host => Dimension::Host,
            Common::User => Dimension::User,
            Common::SrcIp => Dimension::SrcIp,
            Common::DestIp => Dimension::DestIp,
            Common::Technique => Dimension::Technique,
            Common::Status => Dimension::Status,
            Common::Source => Dimension::Source,
            _ => return None,
        },
        _ => return None,
    };
    Some(Grouping::by(&[dimension], usize::MAX))
}

pub(super) fn fields(
    store: &(impl Store + ?Sized),
    cx: &Context,
    of: Collection,
    question: &Question,
) -> Result<FieldCounts, PortError> {
    Ok(fields_of(read_all(store, cx, of, question)?.iter().map(Searchable::from)))
}

pub(super) fn examples(
    store: &(impl Store + ?Sized),
    cx: &Context,
    of: Collection,
    question: &Question,
    field: &FieldName,
    limit: usize,
) -> Result<Vec<Untrusted>, PortError> {
    let having = question.clone().and(Condition::Field(field.clone(), Test::Exists));
    let paging = Paging::newest(limit.saturating_mul(RECORDS_AN_EXAMPLE));
    Ok(store.list(cx, of, &having, paging)?.examples(field, limit))
}

/// All matching alerts, if they are few enough.
fn read_all(
    store: &(impl Store + ?Sized),
    cx: &Context,
    of: Collection,
    question: &Question,
) -> Result<Vec<Alert>, PortError> {
    if of == Collection::Events {
        let has_events = store.sources(cx)?.iter().any(|one| one.kind == Some(RecordKind::Events));
        // guard: unserved_events_are_refused
        return if has_events { Err(PortError::Unsupported) } else { Ok(Vec::new()) };
    }
    let all = read_pages(cx, None, |after, limit| store.search_where(cx, question, after, limit))?;
    Ok(all.into_iter().map(|(alert, _)| alert).collect())
}

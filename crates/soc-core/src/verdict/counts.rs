//! Counts by status under the verdicts. The store is asked once for each status.

use std::collections::HashMap;

use super::Overlay;
use super::overlay::STATUS;
use crate::port::{
    Condition, Context, Count, Counts, Dimension, Group, GroupKey, Grouping, Groups, PortError,
    Question, Store, Summary, Totals,
};
use crate::record::{Collection, Status, Time, Value};

impl Overlay<'_> {
    /// How many matching alerts have each status, of those that any has.
    pub(super) fn totals_by_status(
        &self,
        cx: &Context,
        question: &Question,
    ) -> Result<Vec<(Status, u64)>, PortError> {
        let mut totals = Vec::new();
        for (status, question) in by_status(question) {
            let total = self.aggregate_where(cx, &question, &Grouping::None)?.span.count;
            totals.extend((total > 0).then_some((status, total)));
        }
        Ok(totals)
    }

    pub(super) fn aggregate_by_status(
        &self,
        cx: &Context,
        question: &Question,
        grouping: &Grouping,
    ) -> Result<Summary, PortError> {
        let asked = self.asked(cx, Collection::Alerts, question);
        let mut summary = self.store.aggregate_where(cx, &asked, grouping)?;
        let Grouping::Each { dimensions, limit } = grouping else { return Ok(summary) };
        for (dimension, groups) in dimensions.iter().zip(&mut summary.groups) {
            if *dimension == Dimension::Status && self.over(cx, Collection::Alerts).is_some() {
                let totals = self.totals_by_status(cx, question)?.into_iter();
                let totals = totals.map(|(status, total)| (GroupKey::Status(status), total));
                *groups = Groups::tally(*dimension, totals, 0, *limit);
            }
        }
        Ok(summary)
    }

    pub(super) fn count_by_status(
        &self,
        cx: &Context,
        of: Collection,
        question: &Question,
        count: &Count,
    ) -> Result<Counts, PortError> {
        match self.over(cx, of) {
            Some(_) if count.distinct == Some(STATUS) => {
                self.distinct_statuses(cx, question, count)
            }
            // guard: verdicts_in_counts
            Some(_) if count.group_by.contains(&STATUS) => self.status_groups(cx, question, count),
            _ => self.store.count(cx, of, &self.asked(cx, of, question), count),
        }
    }

    /// No group has two statuses, so the first groups of all are among the first of each status.
    fn status_groups(
        &self,
        cx: &Context,
        question: &Question,
        count: &Count,
    ) -> Result<Counts, PortError> {
        let mut without = count.clone();
        without.group_by.retain(|field| *field != STATUS);
        if !without.has_groups() {
            without.new_since = None;
        }
        let mut all = Counts::default();
        for (status, question) in by_status(question) {
            let mut part = self.count(cx, Collection::Alerts, &question, &without)?;
            let Totals { span, sum, .. } = part.totals;
            if !without.has_groups() && span.count > 0 && count.keeps(span) {
                part.groups.push(Group { totals: part.totals, ..Group::default() });
                part.group_total = 1;
            } else if !without.has_groups() {
                part.rest = span.count;
            }
            for group in &mut part.groups {
                let places = count.group_by.iter().enumerate().filter(|(_, it)| **it == STATUS);
                places.for_each(|(place, _)| group.keys.insert(place, status.as_str().into()));
            }
            all.totals.span = all.totals.span.plus(span);
            all.totals.sum = all.totals.sum.checked_add(sum).ok_or(PortError::TooLarge)?;
            all.groups.append(&mut part.groups);
            all.group_total += part.group_total;
            all.rest += part.rest;
            all.outside += part.outside;
            all.without_value += part.without_value;
            all.not_numbers += part.not_numbers;
        }
        let measures = |group: &Group| (group.bucket, group.totals.span.count, group.totals.sum);
        all.groups.sort_by_cached_key(name_of);
        all.groups.sort_by(|a, b| count.order(measures(a), measures(b)));
        let cut = all.groups.drain(count.limit.min(all.groups.len())..);
        all.rest += cut.map(|group| group.totals.span.count).sum::<u64>();
        Ok(all)
    }

    fn distinct_statuses(
        &self,
        cx: &Context,
        question: &Question,
        count: &Count,
    ) -> Result<Counts, PortError> {
        let plain = Count { distinct: None, ..count.clone() };
        let mut counts = self.count(cx, Collection::Alerts, question, &plain)?;
        let every_group = Count { sum: None, new_since: None, limit: usize::MAX, ..plain };
        let mut statuses: HashMap<_, u64> = HashMap::new();
        for (_, question) in by_status(question) {
            let part = self.count(cx, Collection::Alerts, &question, &every_group)?;
            counts.totals.distinct += u64::from(!count.has_groups() && part.totals.span.count > 0);
            part.groups.iter().for_each(|group| *statuses.entry(name_of(group)).or_default() += 1);
        }
        for group in &mut counts.groups {
            group.totals.distinct = statuses.get(&name_of(group)).copied().unwrap_or_default();
        }
        Ok(counts)
    }
}

fn by_status(question: &Question) -> impl Iterator<Item = (Status, Question)> {
    Status::ALL.iter().map(|status| (*status, question.clone().and(Condition::Status(*status))))
}

fn name_of(group: &Group) -> (Option<Time>, Vec<Value>) {
    (group.bucket, group.keys.iter().map(|key| Value::of(key.raw())).collect())
}

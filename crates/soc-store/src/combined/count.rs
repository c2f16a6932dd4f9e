//! Exact counts over several stores.

use std::collections::{HashMap, HashSet};

use soc_core::port::{
    Condition, Context, Count, Counts, Group, PortError, Question, Store, Tally, Test,
};
use soc_core::record::{Collection, FieldName, Time, Value};
use soc_core::text::Untrusted;

use super::members::Route;

type GroupId = (Option<Time>, Vec<Value>);

/// The stores that hold one collection, in one call.
pub(super) struct Counter<'s> {
    pub(super) route: Route<'s>,
    pub(super) cx: &'s Context,
    pub(super) of: Collection,
}

impl Counter<'_> {
    pub(super) fn count(&self, question: &Question, count: &Count) -> Result<Counts, PortError> {
        let ask = |store: &dyn Store, count: &Count| store.count(self.cx, self.of, question, count);
        if self.route.len() <= 1 {
            return Ok(self.route.ask(|it| ask(&*it.store, count))?.pop().unwrap_or_default());
        }
        // A group that is small or new in one store can be large or old in all.
        let whole = Count { distinct: None, new_since: None, limit: usize::MAX, ..count.clone() };
        let parts = self.route.ask(|member| {
            let part = ask(&*member.store, &whole)?;
            // A store that gives no times for its groups must get its chance to refuse.
            let is_undated = |group: &Group| group.totals.span.first.is_none();
            if count.new_since.is_some() && part.groups.iter().all(is_undated) {
                ask(&*member.store, count)?;
            }
            Ok(part)
        })?;
        let mut tally = Tally::new(count);
        for part in &parts {
            self.cx.go_on()?;
            tally.add_totals(part)?;
            for Group { bucket, keys, totals } in &part.groups {
                tally.add_group(*bucket, keys, totals.span, totals.sum, &[])?;
            }
        }
        let mut counts = tally.finish(question);
        for part in parts {
            counts.rest += part.rest;
            counts.outside += part.outside;
        }
        if let Some(field) = &count.distinct {
            let mut values = self.values(question, count, field, &counts)?;
            let mut number_in = |id| values.remove(&id).map_or(0, |set| set.len() as u64);
            if !count.has_groups() {
                counts.totals.distinct = number_in(GroupId::default());
            }
            for group in &mut counts.groups {
                group.totals.distinct = number_in((group.bucket, values_of(&group.keys)));
            }
        }
        Ok(counts)
    }

    /// The different values of `field` in each group that is given. Stores may share values, so
    /// they are asked for the values themselves, as one more key.
    fn values(
        &self,
        question: &Question,
        count: &Count,
        field: &FieldName,
        counts: &Counts,
    ) -> Result<HashMap<GroupId, HashSet<Value>>, PortError> {
        if *field == FieldName::Any {
            return Err(PortError::Unsupported);
        }
        // Where that is one key too many, the first is asked for value by value.
        let fixed = (count.group_by.len() + 1).saturating_sub(Count::MAX_KEYS);
        let mut batches: HashMap<Vec<Value>, Vec<&Group>> = HashMap::new();
        for group in &counts.groups {
            let prefix = values_of(group.keys.get(..fixed).unwrap_or_default());
            batches.entry(prefix).or_default().push(group);
        }
        if !count.has_groups() {
            batches.insert(Vec::new(), Vec::new());
        }
        let group_by = count.group_by.iter().skip(fixed).chain([field]).cloned().collect();
        let by_value =
            Count { interval: count.interval, group_by, limit: usize::MAX, ..Count::default() };
        let is_cut = counts.group_total > counts.groups.len() as u64;
        let narrowed_keys = if is_cut { count.group_by.len() } else { fixed };

        let mut values: HashMap<GroupId, HashSet<Value>> = HashMap::new();
        for (prefix, groups) in batches {
            let mut narrowed = question.clone();
            for (place, name) in count.group_by.iter().enumerate().take(narrowed_keys) {
                let mut keys = Vec::from_iter(groups.iter().filter_map(|it| it.keys.get(place)));
                keys.sort_unstable();
                keys.dedup();
                let test = Test::Is(keys.into_iter().cloned().collect());
                narrowed = narrowed.and(Condition::Field(name.clone(), test));
            }
            let parts =
                self.route.ask(|it| it.store.count(self.cx, self.of, &narrowed, &by_value))?;
            for group in parts.into_iter().flat_map(|part| part.groups) {
                let mut keys = [prefix.clone(), values_of(&group.keys)].concat();
                let value = keys.pop();
                values.entry((group.bucket, keys)).or_default().extend(value);
            }
        }
        Ok(values)
    }
}

fn values_of(keys: &[Untrusted]) -> Vec<Value> {
    keys.iter().map(|key| Value::of(key.raw())).collect()
}

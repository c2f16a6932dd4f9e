//! What an answer rests on, and what it could not see.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::Sources;
use super::reach::Reach;
use super::remark::Remark;
use super::warning::Warning;
use crate::port::SourceStatus;
use crate::record::{RecordKind, Time};

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Coverage {
    records: u64,
    /// How many of the records are of each kind, where they are of several.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    by_kind: BTreeMap<String, u64>,
    /// Of the alerts if the call used them, or else of the events.
    oldest: Option<Time>,
    newest: Option<Time>,
    complete: bool,
    warnings: Vec<Warning>,
    /// Kinds of record that the answer would draw on, if any source held them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_loaded: Vec<RecordKind>,
}

impl Sources<'_> {
    /// The sources that could have added to the answer: not those that `source` ruled out.
    fn drawn_on(&self) -> impl Iterator<Item = &SourceStatus> {
        let is_drawn_on = |(index, one): &(usize, &SourceStatus)| {
            let (used, allowed) = (self.used.borrow(), self.allowed.borrow());
            let mut kinds = used.iter().filter(|kind| one.kind.is_none_or(|own| own == **kind));
            kinds.any(|kind| allowed.get(kind).is_none_or(|allowed| allowed.contains(index)))
        };
        self.all.iter().enumerate().filter(is_drawn_on).map(|(_, one)| one)
    }

    /// Call this last: it takes in the gaps that the store declared on the way.
    pub(crate) fn coverage(&self) -> Coverage {
        let used = self.used.borrow();
        // A source of unknown kind may hold any.
        let relevant =
            || self.all.iter().filter(|one| one.kind.is_none_or(|kind| used.contains(&kind)));
        // A folded warning names its first sources, and those that are known to matter come first.
        let known = relevant().filter(|one| one.kind.is_some());
        let in_order = known.chain(relevant().filter(|one| one.kind.is_none()));
        let (gaps, mut warnings) = (self.cx.gaps(), self.warnings.borrow().clone());
        warnings.sort_by_key(|warning| warning.code);
        let remarks = in_order.flat_map(|one| Remark::of_source(one, self.cx.now()));
        let reached = self.reached.borrow();
        let kept = self.all.iter().enumerate().filter_map(|(index, one)| {
            one.kind.filter(|kind| used.contains(kind))?;
            Remark::of_retention(one, reached.get(&index).copied().unwrap_or(Reach::Open))
        });
        // guard: retention_is_declared
        let remarks = remarks.chain(kept);
        // guard: lagging_service_is_declared
        let remarks = remarks.chain(self.drawn_on().filter_map(Remark::of_poll));
        warnings.extend(Warning::folded(gaps.iter().map(Remark::of_gap).chain(remarks), self.text));
        // guard: coverage_complete
        let complete = !warnings.iter().any(Warning::means_incomplete);
        let count = |kind: &RecordKind| {
            let own = relevant().filter(|one| one.kind == Some(*kind));
            (kind.to_string(), own.map(|source| source.records).sum())
        };
        // A feed's dates must not pass for the time that the alerts cover.
        let timed = || [RecordKind::Alerts, RecordKind::Events].into_iter();
        let (loaded, not_loaded): (Vec<RecordKind>, _) =
            used.iter().partition(|kind| self.can_answer(**kind));
        let dating = timed().find(|kind| loaded.contains(kind));
        let dating = dating.or_else(|| timed().find(|kind| used.contains(kind)));
        let dated = || relevant().filter(|one| dating.is_none() || one.kind == dating);
        Coverage {
            records: relevant().map(|source| source.records).sum(),
            by_kind: loaded.iter().filter(|_| loaded.len() > 1).map(count).collect(),
            oldest: dated().filter_map(|source| source.oldest).min(),
            newest: dated().filter_map(|source| source.newest).max(),
            complete,
            warnings,
            not_loaded,
        }
    }
}

//! What a call has found out, for its later questions. No call sees another's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use soc_core::port::Question;
use soc_core::record::{Key, Time};
use soc_core::text::Untrusted;

use super::IndexGroup;
use crate::opensearch::bounds::Bounds;
use crate::opensearch::query::Query;

/// No call lasts longer.
const KEPT_FOR: Duration = Duration::from_secs(30);

pub(super) type Window = (Option<Time>, Option<Time>);

/// What one call has found, and since when.
type Kept = (Instant, Arc<Mutex<Found>>);

/// By the call and the group of indexes.
#[derive(Default)]
pub(in crate::opensearch) struct Findings(Mutex<HashMap<String, Kept>>);

#[derive(Default)]
pub(super) struct Found {
    /// The documents of each entity, which hold within a window.
    pub(super) entities: HashMap<Untrusted, (Window, Bounds)>,
    /// How many documents each query that was counted matched.
    pub(super) totals: HashMap<Key, u64>,
    /// The documents that mention each key, of those that match a question.
    pub(super) mentions: Option<(Question, Arc<HashMap<Untrusted, Query>>)>,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl IndexGroup<'_> {
    pub(super) fn with_found<T>(&self, work: impl FnOnce(&mut Found) -> T) -> T {
        let (cx, plan) = (self.cx, self.plan);
        // guard: cluster_findings_of_one_call
        let call = (cx.call_id(), cx.now());
        let name = format!("{:?}", (call, plan.layout.indexes.first(), plan.is_cheap_only));
        let found = {
            let mut all = locked(&self.findings.0);
            all.retain(|_, (since, _)| since.elapsed() < KEPT_FOR);
            Arc::clone(&all.entry(name).or_insert_with(|| (Instant::now(), Arc::default())).1)
        };
        work(&mut locked(&found))
    }

    /// What a hunt has found, if the question asks only about records that it looked at.
    pub(super) fn hunted(&self, question: &Question) -> Option<Arc<HashMap<Untrusted, Query>>> {
        let (within, mentions) = self.with_found(|found| found.mentions.clone())?;
        let parts = question.conjuncts();
        within.conjuncts().iter().all(|part| parts.contains(part)).then_some(mentions)
    }
}
